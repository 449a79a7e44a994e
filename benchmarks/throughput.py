"""The decisions that each learner trains on in a second, and what a second thread adds."""

import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.figure import Figure, compared, in_turns
from crib_agents import train

NO_EVALUATION = {"times": 1, "games": 0, "rival_games": 0}


def measure() -> Iterator[Figure]:
    yield Figure("PPO at the default settings", _speed({}, 400_000), "decisions/s")
    for config, steps in (("quick", 250_000), ("champion", 400_000)):
        one, two = in_turns(*(partial(_speed, config, steps, n, time.perf_counter) for n in (1, 2)), rounds=3)
        yield Figure(f"every_move, as in {config}", median(one), "decisions/s")
        yield compared(f"{config} on two threads", two, "decisions/s", one, "one", at_least=1.7)


def _speed(
    config: str | dict[str, str], steps: int, threads: int = 1, clock: Callable[[], float] = time.process_time
) -> float:
    marks: dict[int, float] = {}  # the time at each number of steps

    def mark(steps: int, total: int, figures: dict[str, float]) -> None:
        marks.setdefault(steps, clock())

    with TemporaryDirectory() as out, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The snapshots opponent")  # the run is only timed
        changes = {"steps": steps, "env.threads": threads, "evaluation": NO_EVALUATION}
        train(config, out, set=changes, progress=mark)
    # The median leaves out the first update, which may compile, and the last, which saves the run.
    return median((after - before) / (marks[after] - marks[before]) for before, after in pairwise(marks))
