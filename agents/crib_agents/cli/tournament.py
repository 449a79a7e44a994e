"""`crib tournament`"""

import sys
from typing import Annotated

import typer

from crib_agents.arena.evaluation import TOURNAMENT_GAMES, Session, tournament_of
from crib_agents.cli import options as contest
from crib_agents.cli.options import JsonOption, OptionalRulesOption, SeedOption, rules_if_given, whole_option
from crib_agents.cli.running import run_session
from crib_agents.players.specs import KINDS, TIMEOUT

MANY_AGENTS = 20
ABOUT_AGENTS = f"{KINDS} NAME= before one gives it a short name. A run folder stands for its result."


def command(
    agents: Annotated[list[str], typer.Argument(help=ABOUT_AGENTS)],
    games: Annotated[int | None, contest.games_option(TOURNAMENT_GAMES)] = None,
    seed: SeedOption = 0,
    rules: OptionalRulesOption = None,
    workers: contest.WorkersOption = 1,
    precision: contest.PrecisionOption = None,
    checkpoints: Annotated[
        int | None, whole_option(low=0, help="Also enter up to N checkpoints of each run, evenly spread.")
    ] = None,
    anchor: Annotated[
        str | None, typer.Option(metavar="NAME", help="Rate this agent 0, instead of making the mean 0.")
    ] = None,
    html: contest.HtmlOption = None,
    csv: contest.CsvOption = None,
    markdown: contest.MarkdownOption = None,
    latex: contest.LatexOption = None,
    force: contest.ForceOption = False,
    as_json: JsonOption = False,
    trust_pickle: contest.TrustOption = False,
    timeout: contest.TimeoutOption = TIMEOUT,
) -> None:
    """Play a round robin on shared deals, and report ratings and a cross table with 95% intervals."""
    tournament, roster = tournament_of(
        agents,
        games=games,
        seed=seed,
        rules=rules_if_given(rules),
        precision=precision,
        checkpoints=checkpoints,
        anchor=anchor,
        trust_pickle=trust_pickle,
        timeout=timeout,
    )
    if (agents_in_all := len(roster.entrants)) > MANY_AGENTS:
        matches = len(tournament.pairings)
        print(f"{agents_in_all} agents make {matches:,} matches.", file=sys.stderr)
    session = Session(
        tournament, roster, workers, html=html, csv=csv, markdown=markdown, latex=latex, force=force
    )
    run_session(session, as_json)
