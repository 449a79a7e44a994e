"""`crib evaluate`"""

from pathlib import Path
from typing import Annotated

import typer

from crib_agents.arena.contests import Evaluation, Plan
from crib_agents.arena.roster import Entrant, Roster
from crib_agents.arena.stopping import SPRT_MARGIN, Stopping
from crib_agents.cli import contest
from crib_agents.cli.options import JsonOption, RulesOption, SeedOption, parse_rules
from crib_agents.cli.running import run_contest
from crib_agents.players.specs import KINDS, TIMEOUT
from crib_env.errors import CribError
from crib_env.model.baselines import BASELINES

GAMES = 10_000


def command(
    agent: Annotated[str, typer.Argument(help=KINDS)],
    opponents: Annotated[
        list[str] | None, typer.Argument(help="Agents to play against; by default the three baselines.")
    ] = None,
    games: Annotated[int | None, contest.games_option(GAMES)] = None,
    seed: SeedOption = 0,
    rules: RulesOption = "standard",
    workers: contest.WorkersOption = 1,
    precision: contest.PrecisionOption = None,
    sprt: Annotated[
        bool, typer.Option("--sprt", help="Play until a test decides: equal, or stronger by the margin.")
    ] = False,
    margin: Annotated[
        float | None,
        typer.Option(metavar="M", help=f"The win rate above a half for --sprt.  [default: {SPRT_MARGIN}]"),
    ] = None,
    record: Annotated[Path | None, typer.Option(metavar="FILE", help="Write every game's record.")] = None,
    html: contest.HtmlOption = None,
    csv: contest.CsvOption = None,
    as_json: JsonOption = False,
    trust_pickle: contest.TrustOption = False,
    timeout: contest.TimeoutOption = TIMEOUT,
) -> None:
    """Play mirrored pairs of games, and report win and skunk rates with 95% intervals."""
    if margin is not None and not sprt:
        raise CribError("--margin belongs to the sequential test. Add --sprt.")
    stopping = Stopping(precision, SPRT_MARGIN if sprt and margin is None else margin)
    most = games if stopping else games or GAMES
    plan = Plan(parse_rules(rules), seed, most, stopping, record=record is not None)
    entrants = [Entrant(spec, spec) for spec in (agent, *(opponents or BASELINES))]
    roster = Roster(entrants, trust_pickle=trust_pickle, timeout=timeout)
    evaluation = Evaluation(len(entrants), plan)
    run_contest(evaluation, roster, workers, as_json=as_json, html=html, csv=csv, record=record)
