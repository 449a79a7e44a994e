"""The sums that a roll-out leaves, and estimates from them.

A value is a weighted mean over hands. Its variance is that of a ratio under stratified sampling with two
units a stratum (Cochran, Sampling Techniques). A unit is a group of hands that was drawn, weighed, thinned
and played out on its own, so the error covers all four.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crib_env.agent import one_hot
from crib_env.core.actions import N_ACTIONS
from crib_env.jit import Array
from crib_env.statistics import WIN, Stakes
from crib_env.statistics.results import RESULTS, result_weights

STRATA = 32
GROUPS = 2 * STRATA
RARE_ODDS = 7  # about what a hand of 20 points more than usual does to the odds of winning, in mid-game


class MoveValues(NamedTuple):
    """Both arrays have shape (n, 28), with NaN for a move that is illegal or was not wanted."""

    values: Array
    errors: Array  # the standard error of each value


@dataclass(eq=False)
class Rollouts:
    """The play-outs of n views. Those of the same views with another seed can be added to them.

    Every estimate is NaN for a move that was not played out. The true value is within 1.96 standard errors
    about 95% of the time, given the board values.
    """

    sums: Array  # (n, GROUPS, 28, 5): each result's chance times the hand's weight
    weights: Array  # (n, GROUPS)
    squares: Array  # (n,): the sum of the hands' squared weights
    ends: Array  # (n, 28): whether any play-out ended the game

    @classmethod
    def empty(cls, wanted: Array) -> "Rollouts":
        n = len(wanted)
        sums = np.zeros((n, GROUPS, N_ACTIONS, len(RESULTS))) + np.where(wanted, 0, np.nan)[:, None, :, None]
        return cls(sums, np.zeros((n, GROUPS)), np.zeros(n), np.zeros_like(wanted))

    def __add__(self, other: "Rollouts") -> "Rollouts":
        return Rollouts(*(mine + vars(other)[name] for name, mine in vars(self).items()))

    def __getitem__(self, rows: Array | slice) -> "Rollouts":
        return Rollouts(*(array[rows] for array in vars(self).values()))

    def __setitem__(self, rows: Array | slice, other: "Rollouts") -> None:
        for name, array in vars(self).items():
            array[rows] = vars(other)[name]

    @property
    def effective_samples(self) -> Array:
        """Shape (n,): how many hands of equal weight the weighted ones are worth."""
        with np.errstate(invalid="ignore"):
            return self.weights.sum(axis=1) ** 2 / self.squares

    def values(self, stakes: Stakes = WIN) -> MoveValues:
        """Each move's chance to win, or its game points mapped onto 0..1."""
        return self.weighted_values(result_weights(stakes))

    def weighted_values(self, weights: Array) -> MoveValues:
        """Like `values`, for any weights on the five RESULTS that add up to 1."""
        values, errors = self._estimate(self.sums @ weights)
        return MoveValues(values.clip(0, 1), errors)

    def results(self) -> MoveValues:
        """Shape (n, 28, 5): the chance of doing at least as well as each of the five RESULTS."""
        values, errors = zip(*(self._estimate(self.sums[..., result]) for result in RESULTS), strict=True)
        return MoveValues(np.stack(values, axis=-1).clip(0, 1), np.stack(errors, axis=-1))

    def gains(self, over: Array, stakes: Stakes = WIN) -> MoveValues:
        """How much better each move is than another on the same hands, with the error of that difference.

        `over` is an action for each view, or a mix of actions as probabilities of shape (n, 28).
        """
        return self.weighted_gains(over, result_weights(stakes))

    def weighted_gains(self, over: Array, weights: Array) -> MoveValues:
        """Like `gains`, for any weights on the five RESULTS."""
        mix = one_hot(over) if np.ndim(over) == 1 else np.asarray(over)
        sums = self.sums @ weights
        others = np.where(mix[:, None] > 0, mix[:, None] * sums, 0).sum(axis=2, keepdims=True)
        gains, errors = self._estimate(sums, others)
        return MoveValues(gains, errors * (mix < 1))

    def _estimate(self, sums: Array, less: Array | float = 0.0) -> MoveValues:
        """The weighted mean of `sums - less`. `sums` has the shape (n, GROUPS, 28)."""
        weights = self.weights[..., None]
        with np.errstate(invalid="ignore"):
            shares, terms = (
                weights / weights.sum(axis=1)[:, None],
                (sums - less) / weights.sum(axis=1)[:, None],
            )
            chances = (sums.sum(axis=1) / weights.sum(axis=1)).clip(0, 1)
        residuals = terms - shares * terms.sum(axis=1, keepdims=True)
        squares = (residuals[:, ::2] - residuals[:, 1::2]) ** 2
        variances = squares.sum(axis=1)
        # The variance may rest on few strata. Widen it as Student's t would, to first order, with the degrees
        # of freedom of Satterthwaite's rule.
        freedom = (3 * variances**2 / ((squares**2).sum(axis=1) + 1e-300) - 2).clip(1, STRATA)
        # A rare hand may not have been drawn at all, so allow for one more. It may reverse the result of a
        # game that can end in this deal. Elsewhere it multiplies the odds of the less likely result.
        lesser = np.minimum(chances, 1 - chances)
        swing = np.where(self.ends, 1, RARE_ODDS * lesser / (RARE_ODDS * lesser + 1 - lesser) - lesser)
        missed = swing / self.effective_samples[:, None]
        return MoveValues(terms.sum(axis=1), np.hypot(np.sqrt(variances) * (1 + 1.2 / freedom), missed))
