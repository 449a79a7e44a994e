"""The commands that measure agents: evaluate, tournament, benchmark and exploit; and solve."""

import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext, redirect_stdout
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

import crib_agents
from crib_agents.analysis.position import parse_score
from crib_agents.arena.estimates import SPRT_MARGIN
from crib_agents.arena.evaluation import MATCH_GAMES, TOURNAMENT_GAMES
from crib_agents.arena.match import MatchError
from crib_agents.arena.outputs import FILE_KINDS, status_line
from crib_agents.arena.reports import print_report, rules_text
from crib_agents.arena.tables import Json
from crib_agents.benchmarking import SEED, tables_of
from crib_agents.cli import flags
from crib_agents.cli.flags import keywords, print_json, stoppable, whole
from crib_agents.exploiter import PRECISION, exploit_document, print_exploit
from crib_agents.players.specs import KINDS, MAX_WORKERS, TIMEOUT
from crib_agents.solver.solution import TARGET, cache_file, solution_of
from crib_env.cards import RANKS
from crib_env.envs.play_game import PlayGame
from crib_env.errors import CribError
from crib_env.files import descriptor_of
from crib_env.rules import MAX_TARGET, Rules
from crib_env.statistics.baselines import BASELINES

ADVISE_SAMPLES = 2048  # in the commands that `crib exploit` suggests
GAMES = "Games a match, rounded up to pairs; with a rule for stopping, a limit.  [default: {}]"
FIELD = f"{KINDS} NAME= before one gives it a short name. A run folder stands for its result."

NamedAgent = Annotated[str, Argument(help=f"{KINDS} NAME= before it gives it a short name.")]
Workers = Annotated[int, whole(1, MAX_WORKERS, help="Processes to play in. Any N gives the same results.")]
Precision = Annotated[
    float | None,
    Option(metavar="P", help="Play until the win rate without luck is known to ±P, such as 0.005."),
]
Html = Annotated[Path | None, Option(metavar="FILE", help="Write a web page with plots.")]
Csv = Annotated[Path | None, Option(metavar="FILE", help="Write a spreadsheet, one row a match.")]
Markdown = Annotated[Path | None, Option(metavar="FILE", help="Write the tables as Markdown.")]
Latex = Annotated[Path | None, Option(metavar="FILE", help="Write the tables as LaTeX.")]
Timeout = Annotated[
    float, Option(metavar="SECONDS", help="How long a cmd: or module:attribute agent may take over a move.")
]


def evaluate(
    context: Context,
    agent: NamedAgent,
    opponents: Annotated[
        list[str] | None, Argument(help="Agents to play against; by default the three baselines.")
    ] = None,
    games: Annotated[int | None, whole(1, help=GAMES.format(MATCH_GAMES))] = None,
    seed: flags.Seed = 0,
    rules: flags.RulesFlag = None,
    scores: Annotated[
        str | None,
        Option(metavar="MINE:THEIRS", help="Start every game from the agent's and the opponent's scores."),
    ] = None,
    workers: Workers = 1,
    precision: Precision = None,
    sprt: Annotated[
        bool, Option("--sprt", help="Play until a test decides: equal, or stronger by the margin.")
    ] = False,
    margin: Annotated[
        float | None,
        Option(metavar="M", help=f"The win rate above a half for --sprt.  [default: {SPRT_MARGIN}]"),
    ] = None,
    record: Annotated[Path | None, Option(metavar="FILE", help="Write every game's record.")] = None,
    html: Html = None,
    csv: Csv = None,
    force: flags.Force = False,
    as_json: flags.Json = False,
    trust_pickle: flags.Trust = False,
    timeout: Timeout = TIMEOUT,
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
    agents: Annotated[list[str], Argument(help=FIELD)],
    games: Annotated[int | None, whole(1, help=GAMES.format(TOURNAMENT_GAMES))] = None,
    seed: flags.Seed = 0,
    rules: flags.RulesFlag = None,
    workers: Workers = 1,
    precision: Precision = None,
    checkpoints: Annotated[
        int | None, whole(0, help="Also enter up to N checkpoints of each run, evenly spread.")
    ] = None,
    anchor: Annotated[
        str | None, Option(metavar="NAME", help="Rate this agent 0, instead of making the mean 0.")
    ] = None,
    html: Html = None,
    csv: Csv = None,
    markdown: Markdown = None,
    latex: Latex = None,
    force: flags.Force = False,
    as_json: flags.Json = False,
    trust_pickle: flags.Trust = False,
    timeout: Timeout = TIMEOUT,
) -> None:
    """Play a round robin on shared deals, and report ratings and a cross table with 95% intervals."""
    with _reporting(context, print_report) as hooks:
        crib_agents.tournament(**keywords(context), **hooks)


def benchmark(
    context: Context,
    agent: NamedAgent,
    exploit: Annotated[
        bool, Option("--exploit", help="Add exploitability, which takes a few minutes more.")
    ] = False,
    fraction: Annotated[
        float, Option(metavar="F", help="Play only this share of each match, for a slow agent.")
    ] = 1.0,
    seed: flags.Seed = SEED,
    swaps: Annotated[bool, Option(help="Find where the agent loses. The score is the same without.")] = True,
    workers: Workers = 1,
    markdown: Markdown = None,
    latex: Latex = None,
    force: flags.Force = False,
    as_json: flags.Json = False,
    trust_pickle: flags.Trust = False,
    timeout: Timeout = TIMEOUT,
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


def exploit(
    agent: Annotated[str, Argument(help=KINDS)],
    precision: Annotated[
        float,
        Option(
            metavar="P",
            help="Know the win rate to about ±P; every sample is sized to match. The default asks the agent "
            "for about 10 million moves. For a slow one try 0.1, which asks for about 130,000.",
        ),
    ] = PRECISION,
    seed: flags.Seed = 0,
    rules: flags.RulesFlag = None,
    ranks: Annotated[
        str, Option("--ranks", metavar="RANKS", help="The pack for the figures of the play.")
    ] = RANKS,
    as_json: flags.Json = False,
    trust_pickle: flags.Trust = False,
    timeout: Timeout = TIMEOUT,
) -> None:
    """Measure what an agent's pegging loses to perfect play, and how often an exploiter beats it."""
    with closing(crib_agents.load(agent, trust_pickle=trust_pickle, timeout=timeout)) as player:
        result = crib_agents.exploit(
            player, precision=precision, seed=seed, rules=rules, ranks=ranks, progress=True
        )
    for_advise = ["--agent", agent, "--against", agent, "--samples", str(ADVISE_SAMPLES)]
    for_advise += [] if rules is None else ["--rules", rules_text(rules.to_json())]
    for_advise += ["--trust-pickle"] if trust_pickle else []
    if as_json:
        print_json(exploit_document(result, for_advise) | {"precision": precision, "seed": seed})
    else:
        print_exploit(result, for_advise)


def solve(
    target: Annotated[
        float, Option(metavar="POINTS", help="Stop at this exploitability, in points a deal.")
    ] = TARGET,
    ranks: Annotated[str, Option("--ranks", metavar="RANKS", help="The ranks in the pack.")] = RANKS,
    hands: Annotated[
        str, Option(metavar="HOW", help="kept, as sound players keep them; or uniform, as dealt.")
    ] = "kept",
    again: Annotated[bool, Option("--again", help="Solve even if a solution is cached.")] = False,
    as_json: flags.Json = False,
) -> None:
    """Find the equilibrium of the play, prove it with exact best responses, and cache it."""
    game = PlayGame(ranks, hands)
    with status_line() as progress:
        solution = solution_of(game, target, again=again, must_keep=True, progress=progress)
    path = cache_file(game)
    if as_json:
        print_json({**solution.figures(), "ranks": game.ranks, "hands": game.hands, "file": str(path)})
        return
    print(f"With perfect play, the dealer outpegs the pone by {solution.dealer_net:.3f} points a deal.")
    print(
        f"After {solution.iterations} iterations, an exact best response gains "
        f"{solution.exploitability:.5f} points a deal from the solution."
    )
    print(f"It is kept in {path} ({path.stat().st_size / 1e6:.1f} MB).")
