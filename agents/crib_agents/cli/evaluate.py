"""`crib evaluate`"""

from pathlib import Path
from typing import Annotated

import typer

from crib_agents.analysis.position import parse_score
from crib_agents.arena.estimates import SPRT_MARGIN
from crib_agents.arena.evaluation import MATCH_GAMES, Session, evaluation_of
from crib_agents.arena.roster import Entrant, Roster, entrants_of
from crib_agents.cli import options as contest
from crib_agents.cli.options import JsonOption, OptionalRulesOption, SeedOption, rules_if_given
from crib_agents.cli.running import run_session
from crib_agents.players.specs import KINDS, TIMEOUT
from crib_env.errors import CribError
from crib_env.statistics.baselines import BASELINES


def command(
    agent: Annotated[str, typer.Argument(help=f"{KINDS} NAME= before it gives it a short name.")],
    opponents: Annotated[
        list[str] | None, typer.Argument(help="Agents to play against; by default the three baselines.")
    ] = None,
    games: Annotated[int | None, contest.games_option(MATCH_GAMES)] = None,
    seed: SeedOption = 0,
    rules: OptionalRulesOption = None,
    scores: Annotated[
        str | None,
        typer.Option(
            metavar="MINE:THEIRS", help="Start every game from the agent's and the opponent's scores."
        ),
    ] = None,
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
    force: contest.ForceOption = False,
    as_json: JsonOption = False,
    trust_pickle: contest.TrustOption = False,
    timeout: contest.TimeoutOption = TIMEOUT,
) -> None:
    """Play mirrored pairs of games, and report win and skunk rates with 95% intervals."""
    entrants = [Entrant.of(agent), *entrants_of(opponents or BASELINES)]
    roster = Roster(entrants, trust_pickle=trust_pickle, timeout=timeout)
    in_force = roster.rules(rules_if_given(rules))
    start = None if scores is None else parse_score(scores, in_force, "--scores")
    if start and start.dealer is not None:
        raise CribError(
            "Leave the star out of --scores. The agent deals first in half the games, and the report gives "
            "its wins in each role."
        )
    evaluation = evaluation_of(
        roster,
        games=games,
        seed=seed,
        rules=in_force,
        scores=start and (start.mine, start.theirs),
        precision=precision,
        sprt=sprt,
        margin=margin,
        record=record is not None,
    )
    run_session(Session(evaluation, roster, workers, html=html, csv=csv, record=record, force=force), as_json)
