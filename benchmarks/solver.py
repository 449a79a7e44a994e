"""Solving the whole play, twice, and checking it against the figures of an independent solver in C."""

import os
import resource
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.figure import Figure
from crib_agents.solver import exploitability
from crib_agents.solver.solution import TARGET, MoveCosts, cache_file, find_equilibrium, solution_of
from crib_agents.solver.strategy import Strategy
from crib_agents.solver.tree import tree_of
from crib_env.envs.play_game import FULL_GAME, PlayGame
from crib_env.jit import Array
from crib_env.statistics.board import PONE

UNIFORM = PlayGame(hands="uniform")
POINTS = "points"


def measure() -> Iterator[Figure]:
    with ProcessPoolExecutor(1, get_context("forkserver")) as pool:  # a child of ours would inherit our peak
        yield from pool.submit(solving).result()

    random = Strategy(UNIFORM, np.ones(tree_of(UNIFORM.pack).size, np.uint8))
    yield _checked(
        "uniform hands, random play: the pone nets", MoveCosts(random, random).values[PONE], -1.0314
    )
    pone, dealer = random.best_response_values()
    yield _checked("  a best response nets, as pone", pone, 0.1837)
    yield _checked("  and as dealer", dealer, 2.6340)
    gain, seconds = _timed(lambda: exploitability(_at_random, hands="uniform"))
    yield _checked("  their mean, with the policy as a function", gain, (0.1837 + 2.6340) / 2)
    yield Figure("  which takes", seconds, "s")
    solution = find_equilibrium(UNIFORM, TARGET, lambda _: None)
    yield _checked("uniform hands, equilibrium: the dealer nets", solution.dealer_net, 1.363, within=0.002)


def solving() -> list[Figure]:
    with TemporaryDirectory() as os.environ["CRIB_CACHE"]:
        solution, seconds = _timed(lambda: solution_of(FULL_GAME, progress=lambda _: None))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        size = cache_file(FULL_GAME).stat().st_size
    _, proving = _timed(lambda: exploitability(solution.strategy))
    return [
        Figure(f"solving, in {solution.iterations} iterations", seconds, "s", at_most=180),
        Figure("  its exploitability", solution.exploitability, POINTS, at_most=TARGET),
        Figure("  the dealer nets", solution.dealer_net, POINTS),
        Figure("  peak memory", peak / 1e9, "GB", at_most=4),
        Figure("  the cached file", size / 1e6, "MB", at_most=100),
        Figure("exact exploitability of a tabular policy", proving, "s", at_most=10),
    ]


def _at_random(observations: Array, masks: Array) -> Array:
    weights = masks.astype(np.float32)
    return weights / np.einsum("ij->i", weights)[:, None]


def _timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def _checked(what: str, value: float, known: float, within: float = 0.0001) -> Figure:
    return Figure(what, value, POINTS, at_least=known - within, at_most=known + within)
