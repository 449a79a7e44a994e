"""How fast matches are played, and in how much memory. Every figure includes the luck adjustment."""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing

from benchmarks.figure import Figure, rates
from crib_agents import load
from crib_agents.arena.block import BLOCK_PAIRS
from crib_agents.arena.contests import Evaluation, Plan
from crib_agents.arena.match import play_match
from crib_agents.arena.roster import Entrant, Roster
from crib_agents.arena.stopping import Stopping
from crib_agents.arena.workers import Workers
from crib_env.rules import Rules

BLOCK = 2 * BLOCK_PAIRS


def measure(policy: str = "champion") -> Iterator[Figure]:
    """`policy` is any agent's name, such as the folder of a `quick` run."""
    from benchmarks.openspiel import random_games

    agent, opponent = load(policy), load("heuristic")
    ours, theirs = rates(lambda: play_match(agent, opponent, games=BLOCK).games, random_games)
    yield Figure("a policy against heuristic", ours, "games/s", 1, reference=theirs, against="OpenSpiel")
    yield Figure("10,000 of those games, after start-up", seconds_for(policy, 10_000), "s", at_most=5)
    one, two = worker_rates(policy)
    yield Figure("two workers", two, "games/s", at_least=1.7, reference=one, against="one")
    few, many = peak_memory(10_000), peak_memory(500_000)
    yield Figure("memory for 500,000 games", many, "MB", at_most=1.05, reference=few, against="10,000 games")


def games_per_second(policy: str, games: int = 10_000) -> float:
    """Against `heuristic`, on one core."""
    return games / seconds_for(policy, games)


def seconds_for(policy: str, games: int = 10_000) -> float:
    """Against `heuristic`, on one core, after start-up."""
    agent, opponent = load(policy), load("heuristic")
    play_match(agent, opponent, games=2)
    start = time.perf_counter()
    play_match(agent, opponent, games=games)
    return time.perf_counter() - start


def worker_rates(policy: str, games: int = 20_000) -> tuple[float, float]:
    """Games a second against `heuristic` with one worker and with two, once the workers have started."""
    entrants = [Entrant(spec, spec) for spec in (policy, "heuristic")]
    evaluation = Evaluation(len(entrants), Plan(Rules(), 0, games, Stopping()))

    def play(workers: Workers) -> int:
        return sum(block.margins.size for block in evaluation.play(workers))

    with closing(Workers(Roster(entrants), 1)) as single, closing(Workers(Roster(entrants), 2)) as double:
        one, two = rates(lambda: play(single), lambda: play(double), rounds=3)
    return one, two


def peak_memory(games: int, workers: int = 1) -> float:
    """The most megabytes that any process of `crib evaluate greedy greedy` holds."""
    command = [sys.executable, "-m", "crib_agents", "evaluate", "greedy", "greedy", "--json"]
    command += ["--games", str(games), "--workers", str(workers)]
    # A child starts with its parent's peak, so a small process stands between us and the one measured.
    report_peak = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    peak = int(subprocess.check_output([sys.executable, "-c", report_peak, *command]))
    return peak / (2**20 if sys.platform == "darwin" else 2**10)
