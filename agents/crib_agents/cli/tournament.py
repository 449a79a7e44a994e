"""`crib tournament`"""

import sys
from collections import Counter
from typing import Annotated

import typer

from crib_agents.arena.contests import Plan, Tournament
from crib_agents.arena.roster import Roster, with_checkpoints
from crib_agents.arena.stopping import Stopping
from crib_agents.cli import contest
from crib_agents.cli.numbers import whole_option
from crib_agents.cli.options import JsonOption, RulesOption, SeedOption, parse_rules
from crib_agents.cli.running import run_contest
from crib_agents.players.specs import KINDS, TIMEOUT
from crib_env.errors import CribError

GAMES = 4_000
MANY_AGENTS, MAX_AGENTS = 20, 200


def command(
    agents: Annotated[
        list[str], typer.Argument(help=f"{KINDS} A run folder stands for all its checkpoints too.")
    ],
    games: Annotated[int | None, contest.games_option(GAMES)] = None,
    seed: SeedOption = 0,
    rules: RulesOption = "standard",
    workers: contest.WorkersOption = 1,
    precision: contest.PrecisionOption = None,
    checkpoints: Annotated[
        int | None, whole_option(low=0, help="Take only N of each run's, evenly spread.")
    ] = None,
    html: contest.HtmlOption = None,
    csv: contest.CsvOption = None,
    as_json: JsonOption = False,
    trust_pickle: contest.TrustOption = False,
    timeout: contest.TimeoutOption = TIMEOUT,
) -> None:
    """Play a round robin on shared deals, and report ratings and a cross table with 95% intervals."""
    stopping = Stopping(precision)
    plan = Plan(parse_rules(rules), seed, games if stopping else games or GAMES, stopping)
    entrants = [entrant for spec in agents for entrant in with_checkpoints(spec, checkpoints)]
    name, times = Counter(entrant.name for entrant in entrants).most_common(1)[0]
    if times > 1:
        raise CribError(f"{name} is entered {times} times. Name each agent once.")
    if len(entrants) < 2:
        raise CribError(f"A tournament needs two agents or more, as in: crib tournament {name} greedy random")
    if len(entrants) > MAX_AGENTS:
        raise CribError(f"{len(entrants)} agents are over the limit of {MAX_AGENTS}. Try --checkpoints 10.")
    tournament = Tournament(len(entrants), plan)
    if len(entrants) > MANY_AGENTS:
        matches = len(tournament.pairings)
        print(
            f"{len(entrants)} agents make {matches:,} matches. --checkpoints N takes fewer.", file=sys.stderr
        )
    roster = Roster(entrants, trust_pickle=trust_pickle, timeout=timeout)
    run_contest(tournament, roster, workers, as_json=as_json, html=html, csv=csv)
