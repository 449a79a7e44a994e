"""What a benchmark reports, and fair ways to time it."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median


@dataclass(frozen=True)
class Figure:
    """One measurement. With a `reference`, the target bounds value / reference; otherwise the value."""

    what: str
    value: float
    unit: str
    at_least: float | None = None
    at_most: float | None = None
    reference: float | None = None  # in the same unit, and measured in the same run
    against: str = ""  # what the reference is

    @property
    def judged(self) -> float:
        return self.value if self.reference is None else self.value / self.reference

    @property
    def met(self) -> bool:
        """False for a figure that misses its target, or that is not a number."""
        low, high = self.at_least, self.at_most
        return (low is None or self.judged >= low) and (high is None or self.judged <= high)


def rates(*workloads: Callable[[], float], rounds: int = 5, seconds: float = 0.5) -> list[float]:
    """How much each workload does a second: the median of `rounds`. A call returns how much it did.

    Each is called once beforehand, to compile and warm up. They then take turns, so that a machine whose
    speed drifts treats them alike.
    """
    for work in workloads:
        work()
    taken = [[_rate(work, seconds) for work in workloads] for _ in range(rounds)]
    return [median(column) for column in zip(*taken, strict=True)]


def _rate(work: Callable[[], float], seconds: float) -> float:
    start, done = time.perf_counter(), work()
    while time.perf_counter() - start < seconds:
        done += work()
    return done / (time.perf_counter() - start)
