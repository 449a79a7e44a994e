"""The peak memory of training and of evaluating. Nothing here is timed, so two commands run at once."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from benchmarks.commands import crib
from benchmarks.figure import Figure
from benchmarks.runs import trained

MOST_GIGABYTES = {("quick", "float32"): 0.8, ("ppo", "float32"): 1.0}


def measure() -> Iterator[Figure]:
    _evaluating(2)  # compiles
    with ThreadPoolExecutor(2) as pool:
        runs = pool.map(lambda key: trained(*key), MOST_GIGABYTES)
        matches = pool.map(_evaluating, (500_000, 10_000))
        for ((config, precision), most), run in zip(MOST_GIGABYTES.items(), runs, strict=True):
            what = f"crib train {config}, {precision}"
            yield Figure(what, run.usage.gigabytes, "GB", at_most=most)
            if run.first.compiled:
                yield Figure(f"{what}, while compiling", run.first.gigabytes, "GB", at_most=most)
        many, few = matches
    yield Figure(
        "crib evaluate, 500,000 games", many, "GB", at_most=1.05, reference=few, against="10,000 games"
    )


def _evaluating(games: int) -> float:
    return crib("evaluate", "greedy", "greedy", "--games", games).gigabytes
