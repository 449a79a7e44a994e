"""`benchmark`, which plays the protocol."""

from contextlib import closing
from functools import partial
from math import sqrt

from threadpoolctl import threadpool_limits

from crib_agents.arena.contests import Plan
from crib_agents.arena.outputs import Outputs
from crib_agents.arena.progress import Progress, shown_by
from crib_agents.arena.result import MatchResult, MatchResults
from crib_agents.arena.roster import Entrant, Roster
from crib_agents.arena.stopping import Stopping
from crib_agents.arena.workers import Job, Workers
from crib_agents.benchmarking.protocol import BOARD, OPPONENTS, PARTS, REFERENCE, RULES, SEED, Settings
from crib_agents.benchmarking.result import BenchmarkResult
from crib_agents.benchmarking.swaps import Swapped
from crib_agents.exploiter import measuring
from crib_agents.players.specs import MAX_WORKERS, TIMEOUT, AgentLike
from crib_env.envs.options import whole_option
from crib_env.errors import flags_as_keywords
from crib_env.rules import get_rules
from crib_env.textfile import PathLike

# The roster holds the agent, then the opponents, and then the agent with each swap.
AGENT = 0
PLACES = {opponent: place for place, opponent in enumerate(OPPONENTS, 1)}


@flags_as_keywords()
def benchmark(
    agent: AgentLike,
    *,
    exploit: bool = False,
    fraction: float = 1.0,
    seed: int = SEED,
    swaps: bool = True,
    workers: int = 1,
    markdown: PathLike | None = None,
    latex: PathLike | None = None,
    force: bool = False,
    trust_pickle: bool = False,
    timeout: float = TIMEOUT,
    progress: Progress | bool | None = None,
) -> BenchmarkResult:
    """Play the benchmark's frozen protocol, as `crib benchmark` does. Its flags are the keywords here.

    `exploit` adds exploitability. `fraction`, `seed` and `swaps` depart from the protocol, and the result
    then says so. `progress` is True for a line on standard error, or a function to call often with that line.
    """
    settings, outputs = Settings(fraction, seed, swaps), Outputs(force, markdown=markdown, latex=latex)
    workers = whole_option("workers", workers, MAX_WORKERS)
    entrants = [Entrant.of(agent), *(Entrant.of(opponent.name) for opponent in OPPONENTS)]
    roster = Roster(entrants, trust_pickle=trust_pickle, timeout=timeout)
    with closing(roster), shown_by(progress) as show, threadpool_limits(1):  # one thread, as in a worker
        about = roster.describe()[AGENT]
        outputs.check(roster.files)
        matches, swapped = _play(roster, settings, workers, show)
        found = None
        if exploit:
            precision = min(measuring.PRECISION / sqrt(fraction), measuring.ROUGHEST)
            found = measuring.exploit(
                roster[AGENT], precision=precision, seed=seed, rules=RULES, progress=show
            )
    gains = {part: result.lead_over(matches[REFERENCE.name]) for part, result in swapped.items()}
    result = BenchmarkResult(about, settings, matches, gains, found)
    outputs.write(markdown=result.to_markdown, latex=result.to_latex)
    return result


def _play(
    roster: Roster, settings: Settings, workers: int, progress: Progress
) -> tuple[MatchResults, dict[str, MatchResult]]:
    """The agent's matches, by opponent; and its match against the reference with each part swapped."""
    swaps = {}
    for part in PARTS if settings.swaps else ():
        player = Swapped(roster.agents[AGENT], roster.agents[PLACES[REFERENCE]], part)
        swaps[part] = roster.add(Entrant(roster.entrants[AGENT].name, player))
    pairings = [(AGENT, opponent) for opponent in OPPONENTS] + [(at, REFERENCE) for at in swaps.values()]
    plan = partial(Plan, get_rules(RULES), stopping=Stopping())
    jobs = [
        Job(place, PLACES[opponent], deals, board=BOARD)
        for place, opponent in pairings
        for deals in plan(settings.seed_against(opponent), settings.games_against(opponent)).deals()
    ]
    results: dict[tuple[int, int], MatchResult] = {}
    played, total = 0, sum(2 * job.deals.pairs for job in jobs)
    with closing(Workers(roster, workers)) as pool:
        for job, block in zip(jobs, pool.play(jobs), strict=True):
            pairing, result = (job.agent, job.opponent), MatchResult.of(block, keep=True)
            results[pairing] = results[pairing] + result if pairing in results else result
            played += result.games
            progress(f"{played:,} of {total:,} games")
    matches = MatchResults({opponent.name: results[AGENT, place] for opponent, place in PLACES.items()})
    return matches, {part: results[place, PLACES[REFERENCE]] for part, place in swaps.items()}
