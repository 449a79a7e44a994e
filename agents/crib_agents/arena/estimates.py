"""The statistics of matches, from running sums: estimates with 95% intervals, when to stop, and ratings.

The sample is always the pair of games, never the game. The interval of a mean is Student's, taken after
adding an imaginary pair at each extreme, in the manner of Agresti and Coull. That keeps its coverage at rates
near 0 and 1, and gives it some width when all pairs are alike.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import hypot, log, sqrt
from numbers import Real
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from crib_agents.arena.luck import FOLDS
from crib_env.errors import CribError
from crib_env.jit import Array

Z = NormalDist().inv_cdf(0.975)
MIN_FIT = 50  # pairs in a fold, below which the weights of the luck terms would be mostly noise

SPRT_ERROR = 0.05  # of each kind
SPRT_BOUND = log((1 - SPRT_ERROR) / SPRT_ERROR)
SPRT_MARGIN = 0.01

ELO = 400 / log(10)
PRIOR_PAIRS = 0.5  # one imaginary drawn game for each agent keeps a perfect score's rating finite
PRIOR_SQUARES = 0.5  # the variance of an imaginary won pair and a lost one keeps intervals above zero width


class Estimate(NamedTuple):
    """A value with its 95% interval, and the standard error that the interval rests on."""

    value: float
    low: float
    high: float
    error: float

    @property
    def ci(self) -> tuple[float, float]:
        return self.low, self.high

    @property
    def half_width(self) -> float:
        return (self.high - self.low) / 2

    def as_percent(self, digits: int = 1) -> str:
        """A rate, as in "51.2% (50.3 to 52.1)"."""
        return f"{self.value:.{digits}%} ({100 * self.low:.{digits}f} to {100 * self.high:.{digits}f})"


def with_interval(key: str, estimate: Estimate | None) -> dict[str, Any]:
    """An estimate as the reports give it."""
    return {key: estimate and estimate.value, f"{key}_ci": estimate and list(estimate.ci)}


def mean_estimate(
    n: float, mean: float, squares: float, low: float, high: float, *, step: float = 0.0
) -> Estimate:
    """The mean of `n` values whose squared deviations sum to `squares`, when it must lie in `low`..`high`.

    Values that come in multiples of a `step` get a continuity correction.
    """
    centre = (n * mean + low + high) / (n + 2)
    squares = max(squares, 0) + n * (mean - centre) ** 2 + (low - centre) ** 2 + (high - centre) ** 2
    error = sqrt(squares / (n + 1) / (n + 2))
    student = Z + (Z**3 + Z) / (4 * (n + 1))  # the quantile of t, to first order
    reach = student * error + step / (2 * n)
    ends = min(max(centre - reach, low), mean), max(min(centre + reach, high), mean)
    return Estimate(float(mean), float(ends[0]), float(ends[1]), error)


def pooled(estimates: Sequence[Estimate], weights: Sequence[float]) -> Estimate:
    """The weighted mean of independent estimates. Their errors add in quadrature, on each side."""
    parts = [(weight / sum(weights), each) for weight, each in zip(weights, estimates, strict=True)]
    value = sum(share * each.value for share, each in parts)
    below = hypot(*(share * (each.value - each.low) for share, each in parts))
    above = hypot(*(share * (each.high - each.value) for share, each in parts))
    return Estimate(
        value, value - below, value + above, hypot(*(share * each.error for share, each in parts))
    )


def ratio_sums(totals: Array, counts: Array) -> Array:
    """The sums that `ratio_estimate` needs, from each pair's total and count. Those of two blocks add up."""
    x, k = np.broadcast_arrays(np.asarray(totals, np.int64), np.asarray(counts, np.int64))
    return np.stack([x, k, x * x, x * k, k * k], axis=-1).sum(axis=0)


def ratio_estimate(sums: Array, pairs: int, low: float, high: float) -> Estimate:
    """A ratio of two totals, such as wins a game or points a hand, that lies in `low`..`high`.

    Its variance is by the delta method.
    """
    x, k, xx, xk, kk = sums.tolist()
    mean, usual_count = x / k, k / pairs
    squares = (xx - 2 * mean * xk + mean**2 * kk) / usual_count**2
    return mean_estimate(pairs, mean, squares, low, high, step=1 / usual_count)


def product_sums(columns: Array) -> Array:
    """The sums of products of a column of ones and `columns`: all that means and covariances need."""
    rows = np.column_stack([np.ones(len(columns)), columns])
    return np.einsum("ij,ik->jk", rows, rows)


def luck_sums(outcomes: Array, luck: Array) -> Array:
    """The sums that `adjusted_estimate` needs, from each pair's outcome and luck terms. They too add up."""
    columns = np.column_stack([outcomes, luck])
    return np.stack([product_sums(columns[fold::FOLDS]) for fold in range(FOLDS)])


def adjusted_estimate(sums: Array, low: float = 0.0, high: float = 1.0) -> Estimate:
    """The mean outcome, less a weighted sum of luck terms that have mean zero.

    Each fold's weights are fitted on the other fold. They are independent of the luck that they multiply, so
    the estimate is unbiased; and they fall to zero where the terms explain nothing, as in a one-sided match.
    """
    total = squares = 0.0
    for fold in sums:
        adjusted = np.concatenate([[0, 1], -_luck_weights(sums.sum(axis=0) - fold)])
        total += fold[0] @ adjusted
        squares += adjusted @ fold @ adjusted
    n = sums[:, 0, 0].sum()
    mean = min(max(total / n, low), high)  # in a one-sided match, the adjustment can overshoot
    return mean_estimate(n, mean, squares - total**2 / n, low, high, step=0.5)


def _luck_weights(sums: Array) -> Array:
    """Ridge regression. The small penalty keeps the weight of a term that hardly varies near zero."""
    n, terms = sums[0, 0], len(sums) - 2
    if n < MIN_FIT:
        return np.zeros(terms)
    spread = sums - np.outer(sums[0], sums[0]) / n
    return np.linalg.solve(spread[2:, 2:] + 0.01 * np.eye(terms), spread[2:, 1])


@dataclass(frozen=True)
class Stopping:
    """A rule to stop at an interval of ±`precision`, or when a sequential test of `margin` decides.

    It is judged after each block, on the win rate without luck. With neither, it never stops a match.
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

    def verdict(self, rate: Estimate) -> dict[str, Any]:
        """What a report says of the rule."""
        if self.margin is not None:
            test = {"margin": self.margin, "decision": sprt_decision(rate, self.margin)}
            return {"sprt": test | {"llr": log_likelihood_ratio(rate, self.margin), "bound": SPRT_BOUND}}
        return {"precision": {"wanted": self.precision, "reached": self.reached(rate)}} if self else {}


def log_likelihood_ratio(rate: Estimate, margin: float) -> float:
    """The log-likelihood ratio of a win rate of 0.5 + `margin` to one of 0.5, for a normal estimate."""
    return margin * (rate.value - 0.5 - margin / 2) / rate.error**2


def sprt_decision(rate: Estimate, margin: float) -> str:
    """Wald's sequential probability ratio test."""
    ratio = log_likelihood_ratio(rate, margin)
    return "stronger" if ratio >= SPRT_BOUND else "not_stronger" if ratio <= -SPRT_BOUND else "undecided"


class Ratings:
    """Bradley-Terry ratings on the Elo scale, for a round robin in which every match has the same deals.

    The fit depends only on each agent's total score on each pair, of which `sums` are the `product_sums`.
    The intervals come from the covariance of those totals (the sandwich estimator), so they allow for
    mirroring, shared deals and a badly fitting model. The agent at `anchor` is rated zero, or else the mean.
    """

    def __init__(self, sums: Array, anchor: int | None = None) -> None:
        pairs, totals, n = sums[0, 0], sums[0, 1:], len(sums) - 1
        weight = pairs + PRIOR_PAIRS / (n - 1)
        strengths = _fit((totals + PRIOR_PAIRS / 2) / weight)
        squares = sums[1:, 1:] - np.outer(totals, totals) / pairs
        squares += PRIOR_SQUARES * (n * np.eye(n) - 1) / (n - 1)
        response = np.linalg.inv(_curvature(strengths))
        self.values, self._anchor = ELO * strengths, anchor
        self._covariance = ELO**2 * response @ squares @ response / weight**2

    def rating(self, agent: int) -> Estimate:
        if self._anchor is not None:
            return self.lead(agent, self._anchor)
        return self._contrast(np.eye(len(self.values))[agent])

    def lead(self, agent: int, other: int) -> Estimate:
        """The difference of two ratings. Its interval is often narrower than either of theirs."""
        each = np.eye(len(self.values))
        return self._contrast(each[agent] - each[other])

    def _contrast(self, weights: Array) -> Estimate:
        value, error = float(weights @ self.values), float(np.sqrt(weights @ self._covariance @ weights))
        return Estimate(value, value - Z * error, value + Z * error, error)


def performance_rating(rate: Estimate, opponents: Sequence[float], games: Sequence[int]) -> Estimate:
    """The rating that expects to win `rate` of all the `games`, against opponents whose ratings are fixed.

    Half a game either way keeps the rating of a perfect score finite.
    """
    from scipy.optimize import brentq  # slow to import, and a match does not need it

    ratings, shares, least = np.array(opponents), np.array(games) / sum(games), 0.5 / sum(games)

    def excess(rating: float, wanted: float) -> float:
        return shares @ _logistic((rating - ratings) / ELO) - wanted

    rates = np.clip([rate.value, rate.low, rate.high], least, 1 - least)
    value, low, high = (brentq(excess, -1e4, 1e4, args=(wanted,)) for wanted in rates)
    return Estimate(value, low, high, (high - low) / (2 * Z))


def _fit(scores: Array) -> Array:
    """The log-odds strengths at which each agent expects the score that it made. They sum to zero."""
    from scipy.optimize import minimize

    def loss(strengths: Array) -> tuple[float, Array]:
        gaps, total = strengths[:, None] - strengths, strengths.sum()
        value = np.logaddexp(strengths[:, None], strengths).sum() / 2 - (scores + 0.5) @ strengths
        return value + total**2 / 2, _logistic(gaps).sum(axis=1) - 0.5 - scores + total

    start = np.zeros(len(scores))
    return minimize(loss, start, jac=True, hess=_curvature, method="trust-exact", tol=1e-10).x


def _curvature(strengths: Array) -> Array:
    """The Hessian of the loss. The 1 comes from the term that holds the sum at zero."""
    chances = _logistic(strengths[:, None] - strengths)
    spread = chances * (1 - chances)
    return np.diag(spread.sum(axis=1)) - spread + 1


def _logistic(log_odds: Array) -> Array:
    return 1 / (1 + np.exp(-log_odds))
