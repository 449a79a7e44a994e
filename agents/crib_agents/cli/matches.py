"""The commands that play matches: evaluate, tournament and benchmark."""

import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout
from pathlib import Path
from typing import Any

from typer import Argument, Context

import crib_agents
from crib_agents.analysis.notation import parse_score
from crib_agents.arena.estimates import SPRT_MARGIN
from crib_agents.arena.evaluation import MATCH_GAMES, TOURNAMENT_GAMES
from crib_agents.arena.match import MatchError
from crib_agents.arena.outputs import FILE_KINDS, status_line
from crib_agents.arena.reports import print_report
from crib_agents.arena.tables import Json
from crib_agents.benchmarking import SEED, tables_of
from crib_agents.cli import flags
from crib_agents.cli.flags import AGENT_KINDS, keywords, option, print_json, stoppable, whole
from crib_agents.players.specs import MAX_WORKERS, TIMEOUT
from crib_env.errors import CribError
from crib_env.files import descriptor_of
from crib_env.rules import MAX_TARGET, Rules
from crib_env.statistics.baselines import BASELINES

GAMES_HELP = "Games a match, rounded up to pairs; with a rule for stopping, a limit.  [default: {}]"
AGENTS_HELP = f"{AGENT_KINDS} NAME= before one gives it a short name. A run folder stands for its result."
NAMED_AGENT = Argument(help=f"{AGENT_KINDS} NAME= before it gives it a short name.")
WORKERS = option(
    "--workers N", "Processes to play in. Any N gives the same results.", 1, parser=whole(1, MAX_WORKERS)
)
UNTIL_PRECISION = option(
    "--precision P", "Play until the win rate without luck is known to ±P, such as 0.005."
)
HTML = option("--html FILE", "Write a web page with plots.")
CSV = option("--csv FILE", "Write a spreadsheet, one row a match.")
MARKDOWN = option("--markdown FILE", "Write the tables as Markdown.")
LATEX = option("--latex FILE", "Write the tables as LaTeX.")


def evaluate(
    context: Context,
    agent: str = NAMED_AGENT,
    opponents: list[str] | None = Argument(
        None, help="Agents to play against; by default the three baselines."
    ),
    games: int | None = option("--games N", GAMES_HELP.format(MATCH_GAMES), parser=whole(1)),
    seed: int = flags.seed(0),
    rules: Rules | None = flags.RULES,
    scores: str | None = option(
        "--scores MINE:THEIRS", "Start every game from the agent's and the opponent's scores."
    ),
    workers: int = WORKERS,
    precision: float | None = UNTIL_PRECISION,
    sprt: bool = option("--sprt", "Play until a test decides: equal, or stronger by the margin."),
    margin: float | None = option(
        "--margin M", f"The win rate above a half for --sprt.  [default: {SPRT_MARGIN}]"
    ),
    record: Path | None = option("--record FILE", "Write every game's record."),
    html: Path | None = HTML,
    csv: Path | None = CSV,
    force: bool = flags.FORCE,
    as_json: bool = flags.JSON,
    trust_pickle: bool = flags.TRUST,
    timeout: float = flags.timeout(TIMEOUT),
) -> None:
    """Play mirrored pairs of games, and report win and skunk rates with 95% intervals."""
    start = None if scores is None else parse_score(scores, rules or Rules(MAX_TARGET), "--scores")
    if start and start.dealer is not None:
        raise CribError(
            "Leave the star out of --scores. The agent deals first in half the games, and the report gives "
            "its wins in each role."
        )
    options = keywords(
        context, "opponents", opponent=opponents or list(BASELINES), scores=start and start[:2]
    )
    with _reporting(context, print_report) as hooks:
        crib_agents.evaluate(**options, **hooks)


def tournament(
    context: Context,
    agents: list[str] = Argument(help=AGENTS_HELP),
    games: int | None = option("--games N", GAMES_HELP.format(TOURNAMENT_GAMES), parser=whole(1)),
    seed: int = flags.seed(0),
    rules: Rules | None = flags.RULES,
    workers: int = WORKERS,
    precision: float | None = UNTIL_PRECISION,
    checkpoints: int | None = option(
        "--checkpoints N", "Also enter up to N checkpoints of each run, evenly spread.", parser=whole(0)
    ),
    anchor: str | None = option("--anchor NAME", "Rate this agent 0, instead of making the mean 0."),
    html: Path | None = HTML,
    csv: Path | None = CSV,
    markdown: Path | None = MARKDOWN,
    latex: Path | None = LATEX,
    force: bool = flags.FORCE,
    as_json: bool = flags.JSON,
    trust_pickle: bool = flags.TRUST,
    timeout: float = flags.timeout(TIMEOUT),
) -> None:
    """Play a round robin on shared deals, and report ratings and a cross table with 95% intervals."""
    with _reporting(context, print_report) as hooks:
        crib_agents.tournament(**keywords(context), **hooks)


def benchmark(
    context: Context,
    agent: str = NAMED_AGENT,
    exploit: bool = option("--exploit", "Add exploitability, which takes a few minutes more."),
    fraction: float = option("--fraction F", "Play only this share of each match, for a slow agent.", 1.0),
    seed: int = flags.seed(SEED),
    swaps: bool = option(
        "--swaps/--no-swaps", "Find where the agent loses. The score is the same without.", True
    ),
    workers: int = WORKERS,
    markdown: Path | None = MARKDOWN,
    latex: Path | None = LATEX,
    force: bool = flags.FORCE,
    as_json: bool = flags.JSON,
    trust_pickle: bool = flags.TRUST,
    timeout: float = flags.timeout(TIMEOUT),
) -> None:
    """Play one frozen protocol of opponents and deals, and report a score that can be compared and cited.

    --fraction, --seed and --no-swaps depart from the protocol, and the result then says so.
    """

    def print_tables(report: Json) -> None:
        for table in tables_of(report):
            table.print()

    no_score = "Stopped. A benchmark that is cut short has no score; --fraction plays fewer games."
    with _reporting(context, print_tables, no_score, logged=True) as hooks:
        crib_agents.benchmark(**keywords(context), **hooks)


@contextmanager
def _reporting(
    context: Context,
    print_text: Callable[[Json], None],
    no_report: str = "Stopped before any block of games was finished.",
    logged: bool = False,
) -> Iterator[dict[str, Any]]:
    """The `progress` and `on_report` of a function that plays matches. Its report is printed afterwards.

    Unless it is `logged`, progress goes only to a terminal.
    """
    as_json, files = context.params["as_json"], filter(None, map(context.params.get, FILE_KINDS))
    takes_stdout = any(descriptor_of(file) == 1 for file in files)
    if as_json and takes_stdout:
        raise CribError(
            "Standard output cannot hold both --json and a file. Leave out --json, or name a file."
        )
    reports: list[Json] = []
    try:
        with status_line(logged) as show, stoppable(show, lambda: "" if reports else no_report) as progress:
            yield {"progress": progress, "on_report": reports.append}
    except MatchError as failure:
        raise CribError(f"{failure}\nRecord: {failure.record}{_saved(failure.record)}") from None
    finally:
        with redirect_stdout(sys.stderr) if takes_stdout else nullcontext():
            for report in reports:
                (print_json if as_json else print_text)(report)


def _saved(record: str) -> str:
    """Save the record of a failed game, and return a line that says where it is."""
    try:
        with tempfile.NamedTemporaryFile("w", prefix="crib-failure-", suffix=".jsonl", delete=False) as file:
            print(record, file=file)
    except OSError:
        return ""
    return f"\nTo see that game: crib replay --moves {file.name}"
