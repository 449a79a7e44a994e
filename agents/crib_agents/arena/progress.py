"""Progress as one line of text on standard error."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from rich.console import Console
from rich.progress import Progress as Bar
from rich.progress import TextColumn, TimeElapsedColumn

from crib_env.errors import switch

Progress = Callable[[str], None]  # takes a line that says how the work stands
PAUSE = 15.0  # seconds between lines that go to a file


def shown_by(progress: Progress | bool | None) -> AbstractContextManager[Progress]:
    """What a function's `progress` asks for: the caller's own function, a status line, or silence."""
    if callable(progress):
        return nullcontext(progress)
    return (
        status_line()
        if progress is not None and switch("progress", progress)
        else nullcontext(lambda _: None)
    )


@contextmanager
def status_line() -> Iterator[Progress]:
    """A function that shows the latest line: in place on a terminal, and otherwise now and then."""
    console, printed = Console(stderr=True, highlight=False, markup=False), -PAUSE

    def log(line: str) -> None:
        nonlocal printed
        if time.monotonic() - printed >= PAUSE:
            console.print(line, soft_wrap=True)
            printed = time.monotonic()

    if not console.is_terminal:
        yield log
        return
    columns = TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Bar(*columns, console=console, transient=True, redirect_stdout=False, refresh_per_second=2) as bar:
        task = bar.add_task("", total=None)
        yield lambda line: bar.update(task, description=line)
