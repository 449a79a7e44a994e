"""When a match has been played for long enough. It is judged after each block, on the luck-adjusted rate."""

from dataclasses import dataclass
from math import log
from numbers import Real

from crib_agents.arena.estimates import Estimate
from crib_env.errors import CribError

SPRT_ERROR = 0.05  # of each kind
SPRT_BOUND = log((1 - SPRT_ERROR) / SPRT_ERROR)
SPRT_MARGIN = 0.01


@dataclass(frozen=True)
class Stopping:
    """A rule to stop at an interval of ±`precision`, or when a sequential test of `margin` decides.

    With neither, it never stops a match.
    """

    precision: float | None = None
    margin: float | None = None

    def __post_init__(self) -> None:
        if self.precision is not None and self.margin is not None:
            raise CribError("--precision and --sprt are two ways to stop. Choose one.")
        for flag, value in (("--precision", self.precision), ("--margin", self.margin)):
            if value is not None and not (isinstance(value, Real) and 0 < value < 0.5):
                raise CribError(
                    f"{flag} is a fraction above 0 and below 0.5, such as 0.01 for one point; "
                    f"not {value!r:.40}."
                )

    def __bool__(self) -> bool:
        """Whether there is a rule."""
        return self.precision is not None or self.margin is not None

    def reached(self, rate: Estimate) -> bool:
        if self.margin is not None:
            return sprt_decision(rate, self.margin) != "undecided"
        return self.precision is not None and rate.half_width <= self.precision


def log_likelihood_ratio(rate: Estimate, margin: float) -> float:
    """The log-likelihood ratio of a win rate of 0.5 + `margin` to one of 0.5, for a normal estimate."""
    return margin * (rate.value - 0.5 - margin / 2) / rate.error**2


def sprt_decision(rate: Estimate, margin: float) -> str:
    """Wald's sequential probability ratio test."""
    ratio = log_likelihood_ratio(rate, margin)
    return "stronger" if ratio >= SPRT_BOUND else "not_stronger" if ratio <= -SPRT_BOUND else "undecided"
