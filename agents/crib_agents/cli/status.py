"""Progress as one line of text on standard error."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress, TextColumn, TimeElapsedColumn

PAUSE = 15.0  # seconds between lines that go to a file


@contextmanager
def status_line() -> Iterator[Callable[[str], None]]:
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
    with Progress(
        *columns, console=console, transient=True, redirect_stdout=False, refresh_per_second=2
    ) as bar:
        task = bar.add_task("", total=None)
        yield lambda line: bar.update(task, description=line)
