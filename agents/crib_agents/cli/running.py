"""Running the commands that play matches: progress, Ctrl-C, and handing over the reports."""

import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout

import typer
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn, TimeRemainingColumn

from crib_agents.arena.block import Block, MatchError
from crib_agents.arena.evaluation import Session
from crib_agents.arena.outputs import Outputs
from crib_agents.arena.reports import print_report
from crib_agents.cli.options import print_json
from crib_env.errors import CribError


def run_session(session: Session, as_json: bool) -> None:
    """Play and report. After Ctrl-C or an agent's failure, the finished blocks are still reported."""
    check_stdout(session.outputs, as_json)
    failure: Exception | None = None
    with session, stoppable() as signals:
        try:
            _play(session, signals)
        except (CribError, OSError) as error:
            failure = error
    report = session.report(complete=not (signals or failure))
    if report["results"]:
        try:
            with redirect_stdout(sys.stderr) if session.outputs.take_stdout else nullcontext():
                (print_json if as_json else print_report)(report)
        finally:
            session.write(report)
    if signals:
        if not report["results"]:
            print("Stopped before any block of games was finished.", file=sys.stderr)
        raise typer.Exit(128 + signals[0])
    if isinstance(failure, MatchError):
        raise with_record(failure)
    if failure:
        raise failure


def check_stdout(outputs: Outputs, as_json: bool) -> None:
    if as_json and outputs.take_stdout:
        raise CribError(
            "Standard output cannot hold both --json and a file. Leave out --json, or name a file."
        )


def _play(session: Session, signals: list[int]) -> None:
    plan, matches, console = session.contest.plan, len(session.contest.pairings), Console(stderr=True)
    total = None if plan.stopping or not plan.games else matches * (plan.games + plan.games % 2)
    columns = BarColumn(), MofNCompleteColumn(), "games", TimeElapsedColumn(), TimeRemainingColumn()
    progress = Progress(
        *columns, console=console, transient=True, redirect_stdout=False, refresh_per_second=2
    )
    task = progress.add_task("", total=total)

    def count(block: Block) -> None:
        progress.advance(task, block.margins.size)
        if signals:  # an agent or a library swallowed the interrupt
            raise KeyboardInterrupt

    with progress if console.is_terminal else nullcontext():
        session.play(count)


@contextmanager
def stoppable() -> Iterator[list[int]]:
    """Ctrl-C or SIGTERM ends the body without an error, and its number is added to the list."""
    signals: list[int] = []

    def stop(number: int, _: object) -> None:
        signals.append(number)
        raise KeyboardInterrupt

    previous = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield signals
    except BaseException:
        if not signals:  # on its way out of compiled code, the interrupt may have become another exception
            raise
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def with_record(failure: MatchError) -> CribError:
    """Save the record of the failed game, and return an error that also says where it is."""
    message = f"{failure}\nRecord: {failure.record}"
    try:
        with tempfile.NamedTemporaryFile("w", prefix="crib-failure-", suffix=".jsonl", delete=False) as file:
            print(failure.record, file=file)
    except OSError:
        return CribError(message)
    return CribError(f"{message}\nTo see that game: crib replay --moves {file.name}")
