"""Running `crib evaluate` or `crib tournament`: progress, Ctrl-C, and handing over the reports."""

import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import typer
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn, TimeRemainingColumn
from threadpoolctl import threadpool_limits

from crib_agents.arena.block import MatchError
from crib_agents.arena.contests import Evaluation, Tournament
from crib_agents.arena.reports.document import Json, report_of
from crib_agents.arena.reports.spreadsheet import csv_text
from crib_agents.arena.reports.terminal import print_report
from crib_agents.arena.roster import Roster
from crib_agents.arena.workers import Workers
from crib_agents.cli.options import print_json
from crib_agents.cli.outputs import RecordFile, check_outputs
from crib_env.errors import CribError
from crib_env.files import write_whole


def run_contest(
    contest: Evaluation | Tournament,
    roster: Roster,
    workers: int,
    *,
    as_json: bool,
    html: Path | None,
    csv: Path | None,
    record: Path | None = None,
) -> None:
    """Play and report. After Ctrl-C or an agent's failure, the finished blocks are still reported."""
    failure: Exception | None = None
    with closing(Workers(roster, workers)) as pool:
        agents = roster.describe()
        inputs = (entrant.file for entrant in roster.entrants if entrant.file is not None)
        check_outputs({"--html": html, "--csv": csv, "--record": record}, inputs)
        with threadpool_limits(1), _stoppable() as signals:  # one thread, as in a worker
            try:
                _play(contest, pool, record, signals)
            except (CribError, OSError) as error:
                failure = error
    report = report_of(contest, agents, complete=not (signals or failure))
    if report["results"]:
        _deliver(report, as_json, html, csv)
    if signals:
        if not report["results"]:
            print("Stopped before any block of games was finished.", file=sys.stderr)
        raise typer.Exit(128 + signals[0])
    if isinstance(failure, MatchError):
        raise CribError(f"{failure}\n{_saved(failure.record)}")
    if failure:
        raise failure


def _play(contest: Evaluation | Tournament, pool: Workers, record: Path | None, signals: list[int]) -> None:
    plan, console = contest.plan, Console(stderr=True)
    total = None if plan.stopping or not plan.games else len(contest.pairings) * (plan.games + plan.games % 2)
    columns = BarColumn(), MofNCompleteColumn(), "games", TimeElapsedColumn(), TimeRemainingColumn()
    progress = Progress(
        *columns, console=console, transient=True, redirect_stdout=False, refresh_per_second=2
    )
    task = progress.add_task("", total=total)
    with ExitStack() as stack:
        records = None if record is None else stack.enter_context(closing(RecordFile(record)))
        if console.is_terminal:
            stack.enter_context(progress)
        for block in contest.play(pool):
            if records is not None:
                records.add(block.records.encode())
            progress.advance(task, block.margins.size)
            if signals:  # an agent or a library swallowed the interrupt
                return


@contextmanager
def _stoppable() -> Iterator[list[int]]:
    """Ctrl-C or SIGTERM ends the body quietly, and is noted in the list."""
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


def _deliver(report: Json, as_json: bool, html: Path | None, csv: Path | None) -> None:
    """Each form is attempted even if another fails."""
    with ExitStack() as stack:
        if html is not None:
            from crib_agents.arena.reports.page import html_text  # Matplotlib is slow to import

            stack.callback(lambda: write_whole(html, html_text(report).encode()))
        if csv is not None:
            stack.callback(lambda: write_whole(csv, csv_text(report).encode()))
        (print_json if as_json else print_report)(report)


def _saved(record: str) -> str:
    """Keep the record of a failed game, and say where."""
    try:
        with tempfile.NamedTemporaryFile("w", prefix="crib-failure-", suffix=".jsonl", delete=False) as file:
            print(record, file=file)
    except OSError:
        return f"Record: {record}"
    return f"Record: {record}\nTo see that game: crib replay --moves {file.name}"
