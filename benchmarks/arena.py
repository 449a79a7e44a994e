"""How fast matches are played. Every figure includes the luck adjustment."""

from collections.abc import Iterator
from functools import partial
from statistics import median

from benchmarks import openspiel
from benchmarks.commands import crib
from benchmarks.figure import Figure, compared, in_turns, rate
from crib_agents import load
from crib_agents.arena.match import play_match

BLOCK, GAMES = 500, 60_000


def measure() -> Iterator[Figure]:
    champion, heuristic = load("champion"), load("heuristic")
    workloads = lambda: play_match(champion, heuristic, games=BLOCK).games, openspiel.random_games
    ours, theirs = in_turns(*(partial(rate, work, 0.3) for work in workloads))
    yield compared("champion against heuristic", ours, "games/s", theirs, "OpenSpiel", at_least=1)
    one, two = in_turns(*(partial(_speed, workers) for workers in (1, 2)), rounds=3)
    yield Figure("10,000 of those games, one worker", 10_000 / median(one), "s", at_most=5)
    yield compared("two workers", two, "games/s", one, "one", at_least=1.7)


def _speed(workers: int) -> float:
    """The difference between a long match and a short one leaves out the start-up."""
    return GAMES / (_seconds(GAMES + 2 * BLOCK, workers) - _seconds(2 * BLOCK, workers))


def _seconds(games: int, workers: int) -> float:
    return crib("evaluate", "champion", "heuristic", "--games", games, "--workers", workers).seconds
