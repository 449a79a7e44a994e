"""Reading text however it was saved, and writing a file whole or not at all, never over the user's own.

All that is stored goes through here.
"""

import mmap
import os
import re
import secrets
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedReader, BufferedWriter, FileIO, TextIOWrapper
from pathlib import Path
from typing import BinaryIO, NamedTuple, TextIO, TypeAlias

from crib_env.errors import CribError

PathLike: TypeAlias = str | os.PathLike[str]

PARTIAL = ".partial"  # ends the name of a file that is still being written
_MOST_LINKS = 40  # as many as Linux follows
_ENCODINGS = ["ascii", "cp1252", "utf-8", "utf-8-sig"]
_ENCODINGS += [f"utf-{bits}{order}" for bits in (16, 32) for order in ("", "-le", "-be")]
_SAMPLE = 1 << 20  # the bytes at the start of a file by which its encoding is told


@contextmanager
def open_text(path: PathLike) -> Iterator[TextIO]:
    """A file as text, with every line end as a line feed."""
    import chardet  # slow to load

    try:
        with BufferedReader(FileIO(path), _SAMPLE) as file:
            head = file.peek()
            encoding = chardet.detect(head, max_bytes=_SAMPLE, include_encodings=_ENCODINGS)["encoding"]
            if encoding is None and b"\0" in head:
                raise CribError(f"{path} is not a text file. Is it the right file?")
            yield TextIOWrapper(file, "utf-8" if encoding in (None, "ascii") else encoding)
    except OSError as error:
        raise CribError(f"Cannot read {path}: {error.strerror or error}. Check the path.") from None
    except UnicodeError:
        raise CribError(f"{path} is cut off or is not text. Save it again as UTF-8.") from None


def read_text(path: PathLike, limit: int) -> str:
    """The whole text of a small file. One of over `limit` characters is refused."""
    with open_text(path) as file:
        text = file.read(limit + 1)
    if len(text) > limit:
        raise CribError(f"{path} is larger than the limit of {limit:,} bytes. Is it the right file?")
    return text


class WriteError(CribError):
    """A file could not be written. Whatever was at its path is still there."""


class FileKind(NamedTuple):
    """A kind of output. It replaces an empty file or an earlier one of its kind, and others only by force."""

    name: str  # such as "a policy file"
    pattern: bytes  # a regular expression that such a file matches from its start

    def check(self, path: PathLike, force: bool = False) -> None:
        """Raise unless `path` may be written. Call it before long work too, so that none is wasted."""
        path, target = Path(path), Path(os.path.realpath(path))
        if path.is_dir():
            raise CribError(f"Cannot write {path}: it is a folder. Give the name of a file.")
        if not path.parent.is_dir():
            raise WriteError(f"Cannot write {path}: there is no folder {path.parent}. Make it first.")
        needed = [path] if is_stream(path) else [target.parent, *filter(Path.exists, [target])]
        if not all(os.access(place, os.W_OK) for place in needed):
            raise WriteError(f"Cannot write {path}: permission denied. Choose another place.")
        if not force and holds_something(path) and not self._is_at(path):
            raise CribError(
                f"That would replace {path}, which is not {self.name}. "
                "Choose another name, or add --force (in Python, force=True)."
            )

    def write(self, path: PathLike, data: bytes, force: bool = False) -> None:
        self.check(path, force)
        write_whole(path, data)

    def _is_at(self, path: Path) -> bool:
        with (
            suppress(OSError),
            path.open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
        ):
            return re.match(self.pattern, data, re.DOTALL) is not None
        return False


def holds_something(path: Path) -> bool:
    return path.exists() and not is_stream(path) and path.stat().st_size > 0


def descriptor_of(path: PathLike) -> int | None:
    """The open file that a name such as /dev/stdout or /dev/fd/3 stands for, through any links to it."""
    place = Path(path)
    for _ in range(_MOST_LINKS):
        if place.name.isdecimal() and os.path.realpath(place.parent) == os.path.realpath("/dev/fd"):
            return int(place.name)
        if not os.path.islink(place):
            break
        place = place.parent / place.readlink()
    return None


def is_stream(path: PathLike) -> bool:
    """Whether `path` is a device, a pipe, or a name such as /dev/stdout for a file that is open already."""
    return descriptor_of(path) is not None or (os.path.exists(path) and not os.path.isfile(path))


def open_output(path: PathLike) -> FileIO:
    """Open `path` for unbuffered writing. A name such as /dev/stdout is written from its current position.

    Its descriptor is duplicated, because on Linux, opening /dev/stdout by name would empty the file behind
    it.
    """
    descriptor = descriptor_of(path)
    if descriptor is None:
        return FileIO(path, "w")
    sys.stdout.flush()  # what was printed earlier comes first
    return FileIO(os.dup(descriptor), "w")


def write_whole(path: PathLike, data: bytes) -> None:
    with writing_whole(path) as file:
        file.write(data)


@contextmanager
def writing_whole(path: PathLike) -> Iterator[BinaryIO]:
    """A file that replaces `path` once the body ends without an error and its bytes are on the disk.

    A link is followed, and the old file's permissions are kept. A stream is written directly.
    """
    try:
        if is_stream(path):
            with BufferedWriter(open_output(path)) as file:
                yield file
            return
        target = Path(os.path.realpath(path))
        partial = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}{PARTIAL}")
        try:
            with partial.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            with suppress(OSError):
                partial.chmod(stat.S_IMODE(target.stat().st_mode))
            partial.replace(target)
        finally:
            with suppress(OSError):
                partial.unlink()
    except OSError as error:
        raise WriteError(f"Cannot write {path}: {error.strerror or error}.") from None
