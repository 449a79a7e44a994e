"""What a command puts out as it works: the files that it was told to write, and a line of progress.

No file may overwrite an unrelated one of the user's.
"""

import filecmp
import os
import re
import secrets
import shutil
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from datetime import timedelta
from io import FileIO
from itertools import count
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout
from rich.console import Console
from rich.progress import Progress as Bar
from rich.progress import TextColumn, TimeElapsedColumn

from crib_agents.arena.tables import LATEX_ENDS, MARKDOWN_ENDS
from crib_env.errors import CribError, switch
from crib_env.files import PARTIAL, FileKind, PathLike, WriteError, holds_something, is_stream, open_output
from crib_env.record import RECORDS

Progress = Callable[[str], None]  # takes a line that says how the work stands
PAUSE = 15.0  # seconds between lines of progress that go to a file


def _between(ends: tuple[str, str]) -> bytes:
    return "{}\r?\n.*{}\r?\n\\Z".format(*map(re.escape, ends)).encode()


FILE_KINDS: Mapping[str, FileKind] = {  # by option
    "html": FileKind("an HTML report", rb'.*<p class="note">cribbage-rl [^<]*</p>\s*</section>.{,99}\Z'),
    "csv": FileKind("a CSV report", rb'\W{,3}"agent","opponent",[^\n]*"versions","format"\r?\n'),
    "markdown": FileKind("a Markdown report", _between(MARKDOWN_ENDS)),
    "latex": FileKind("a LaTeX report", _between(LATEX_ENDS)),
    "record": RECORDS,
}


class Outputs:
    """The files that a command was given, by the names of their options: `Outputs(html=..., csv=None)`."""

    def __init__(self, force: bool = False, **paths: PathLike | None) -> None:
        for name, path in paths.items():
            if not isinstance(path, str | os.PathLike | None):
                raise CribError(f"{name} must be the path of a file, not {path!r:.60}.")
        self.paths = {name: Path(path).expanduser() for name, path in paths.items() if path is not None}
        self._force = force

    def check(self, inputs: Iterable[Path]) -> None:
        """Find out before the work whether each file may be written."""
        taken = {os.path.realpath(path) for path in inputs}
        for name, path in self.paths.items():
            if (target := os.path.realpath(path)) in taken:
                raise CribError(
                    f"{path} is already an agent or another report of this run. Choose another name."
                )
            taken.add(target)
            FILE_KINDS[name].check(path, self._force)

    def write(self, **texts: Callable[[], str]) -> None:
        """Make and write each of these texts that has a file. Each is attempted even if another fails."""

        def write(name: str) -> None:
            FILE_KINDS[name].write(self.paths[name], texts[name]().encode(), self._force)

        with ExitStack() as stack:
            for name in (name for name in texts if name in self.paths):
                stack.callback(write, name)


def take_lock(path: Path, refusal: str) -> BaseFileLock:
    """Refuse to wait for it. The system frees it however this process ends."""
    try:
        return FileLock(path, timeout=0).acquire().lock
    except Timeout:
        raise CribError(refusal) from None


class RecordFile:
    """A file of records that is written as games finish, and holds only whole blocks of them.

    An existing file stays in place until `close`, and is then kept under another name. Only one
    command at a time may write it.
    """

    def __init__(self, path: Path) -> None:
        self._path, self._target = path, Path(os.path.realpath(path))
        self._draft: Path | None = None
        self._file: FileIO | None = None
        self._size, self._lock = 0, None
        if not is_stream(path):
            refusal = f"Another command is writing {path}. Wait for it, or choose another name."
            with self._writing():
                self._lock = take_lock(self._target.with_name(f".{self._target.name[:100]}.lock"), refusal)
        if holds_something(path):
            self._draft = self._target.with_name(f"{self._target.name[:100]}.{secrets.token_hex(4)}{PARTIAL}")

    def add(self, block: bytes) -> None:
        with self._writing():
            self._file = self._file or open_output(self._draft or self._path)
            try:
                rest = memoryview(block)
                while rest:
                    rest = rest[self._file.write(rest) or 0 :]
            except BaseException:
                if not is_stream(self._path):  # the file behind a stream may hold more than our records
                    with suppress(OSError):
                        self._file.truncate(self._size)
                raise
            self._size += len(block)

    def close(self) -> None:
        try:
            self._finish()
        finally:
            if self._lock:
                with suppress(OSError):
                    os.unlink(self._lock.lock_file)  # while it is held, so that nobody else has this one
                self._lock.release()

    def _finish(self) -> None:
        if self._file is None:
            return
        with self._writing(), self._file:
            if self._draft is None:
                return
            os.fsync(self._file.fileno())
            self._file.close()
            if self._size and not filecmp.cmp(self._draft, self._target, shallow=False):
                self._replace(self._draft)
            self._draft.unlink(missing_ok=True)

    def _replace(self, draft: Path) -> None:
        names = (
            self._target.with_name(f"{self._target.stem}.old-{n}{self._target.suffix}") for n in count(1)
        )
        kept = next(name for name in names if not os.path.lexists(name))
        with suppress(OSError):
            shutil.copymode(self._target, draft)
        self._target.rename(kept)
        print(f"The games that were in {self._path} are now in {kept}", file=sys.stderr)
        draft.rename(self._target)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            file, self._file = self._file, None
            with suppress(OSError):
                if file is not None:
                    file.close()
                if self._draft is not None:
                    self._draft.unlink()
            raise WriteError(f"Cannot write {self._path}: {error.strerror or error}.") from None


def shown_by(progress: Progress | bool | None) -> AbstractContextManager[Progress]:
    """What a function's `progress` asks for: the caller's own function, a status line, or silence."""
    if callable(progress):
        return nullcontext(progress)
    wanted = progress is not None and switch("progress", progress)
    return status_line() if wanted else nullcontext(lambda _: None)


def games_counter(progress: Progress, total: int | None) -> Callable[[int], None]:
    """A function that takes a number of games just played, and shows how many of `total` that makes."""
    start, played = time.monotonic(), 0

    def count_in(games: int) -> None:
        nonlocal played
        played += games
        if total is None:
            return progress(f"{played:,} games")
        left = timedelta(seconds=round((time.monotonic() - start) * (total - played) / played))
        progress(f"{played:,} of {total:,} games, {left} to go")

    return count_in


@contextmanager
def status_line(logged: bool = True) -> Iterator[Progress]:
    """Shows the latest line in place on a terminal. Elsewhere it is printed now and then, if `logged`."""
    console, printed = Console(stderr=True, highlight=False, markup=False), -PAUSE

    def log(line: str) -> None:
        nonlocal printed
        if logged and time.monotonic() - printed >= PAUSE:
            console.print(line, soft_wrap=True)
            printed = time.monotonic()

    if not console.is_terminal:
        yield log
        return
    columns = TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Bar(*columns, console=console, transient=True, redirect_stdout=False, refresh_per_second=2) as bar:
        task = bar.add_task("", total=None)
        yield lambda line: bar.update(task, description=line)
