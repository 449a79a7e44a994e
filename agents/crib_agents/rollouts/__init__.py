"""Valuing moves by playing them out with the players themselves. docs/methods.md has the method.

posterior.py draws the opponent's cards, and weighs each draw by their probability of the moves that they were
seen to make. playouts.py plays every move to the end of the deal on the same hands. Here the weighted results
become estimates with standard errors.
"""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from crib_agents.rollouts.playouts import endings_of, play_out
from crib_agents.rollouts.posterior import GROUPS, STRATA, Hands, likely_hands, view_keys
from crib_env.agent import Agent, one_hot
from crib_env.core.actions import N_ACTIONS, masks_of
from crib_env.core.engine import OVER
from crib_env.core.rng import derive
from crib_env.core.view import all_sound, least_need
from crib_env.errors import CribError
from crib_env.jit import Array
from crib_env.rules import check_seed, is_whole
from crib_env.statistics import WIN
from crib_env.statistics.board import RESULTS, SIZE, result_weights

TO_WIN = result_weights(WIN)
MOST_SAMPLES = 10**7
AT_ONCE = 8192  # hands in play at one time, over all views; it bounds the memory
MOST_TRACED = 8  # rounds whose endings are kept, for the same reason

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

    @classmethod
    def of(cls, wanted: Array, hands: Hands, played: Hands, moves: Array, results: Array) -> "Rollouts":
        """`played` has a copy of one of the `hands` for each of the `moves`."""
        found, over = cls.empty(wanted), played.games["phase"] == OVER
        np.add.at(found.weights, (hands.owners, hands.groups), hands.weights)
        np.add.at(found.squares, hands.owners, hands.weights**2)
        cells = np.ravel_multi_index((played.owners, played.groups, moves), found.sums.shape[:3])
        for sums, chances in zip(found.sums.reshape(-1, len(RESULTS)).T, results.T, strict=True):
            np.add.at(sums, cells, played.weights * chances)
        found.ends[played.owners[over], moves[over]] = True
        return found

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

    def values(self, weights: Array = TO_WIN) -> MoveValues:
        """Each move's chance to win, or its worth for any weights on the five RESULTS that add up to 1."""
        values, errors = self._estimate(self.sums @ weights)
        return MoveValues(values.clip(0, 1), errors)

    def gains(self, over: Array, weights: Array = TO_WIN) -> MoveValues:
        """How much better each move is than another on the same hands, with the error of that difference.

        `over` is an action for each view, or a mix of actions as probabilities of shape (n, 28).
        """
        mix = one_hot(over) if np.ndim(over) == 1 else np.asarray(over)
        sums = self.sums @ weights
        others = np.where(mix[:, None] > 0, mix[:, None] * sums, 0).sum(axis=2, keepdims=True)
        gains, errors = self._estimate(sums, others)
        return MoveValues(gains, errors * (mix < 1))

    def _estimate(self, sums: Array, less: Array | float = 0.0) -> MoveValues:
        """The weighted mean of `sums - less`. `sums` has the shape (n, GROUPS, 28).

        Its variance is that of a ratio under stratified sampling with two units a stratum (Cochran, Sampling
        Techniques). A unit is a group of hands that was drawn, weighed, thinned and played out on its own, so
        the error covers all four.
        """
        total = self.weights.sum(axis=1)[:, None, None]
        with np.errstate(invalid="ignore"):
            shares, terms = self.weights[..., None] / total, (sums - less) / total
            chances = (sums.sum(axis=1) / total[:, 0]).clip(0, 1)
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


@dataclass(frozen=True, eq=False)
class RolloutEvaluator:
    """What a move is worth when `player` plays the rest of the deal against `opponent`.

    Both are asked only for `act_probabilities`. A view's result depends on the seed and on that view alone.
    """

    player: Agent
    opponent: Agent
    board: Array  # by [result, my role in the coming deal, my need, their need]
    samples: int = 1024  # the most hands that each move is played out on; rounded up to a multiple of GROUPS
    _: KW_ONLY
    floor: float = 0.0  # the chance that a move which the opponent has made was made at random
    seed: int = 0

    def __post_init__(self) -> None:
        check_samples(self.samples)
        if not 0 <= self.floor <= 1:
            raise CribError(f"floor is a probability, so it must be from 0 to 1, not {self.floor!r:.40}.")
        if np.shape(self.board) != (shape := (len(RESULTS), 2, SIZE, SIZE)):
            raise CribError(f"The board values must have the shape {shape}, not {np.shape(self.board)}.")
        check_seed(self.seed)

    @property
    def hands(self) -> int:
        """`samples`, rounded up so that every group of every round has the same number."""
        unit = GROUPS * self._rounds
        return unit * -(-self.samples // unit)

    @property
    def _rounds(self) -> int:
        return -(-self.samples // AT_ONCE)

    def roll_out(self, views: Array, wanted: Array | bool = True) -> Rollouts:
        """Every result's chance after each legal move. `wanted` can mark fewer: it has shape (n, 28)."""
        found = Rollouts.empty(wanted := _legal(views) & wanted)
        for rows, rollouts, _ in self._batches(views, wanted):
            found[rows] += rollouts
        return found

    def trace(self, view: Array, wanted: Array) -> tuple[Rollouts, Array]:
        """Like `roll_out`, for an array of one view. It also gives the ENDINGs, by [hand, wanted move]."""
        found, endings = Rollouts.empty(wanted := _legal(view) & wanted), list[Array]()
        for _, rollouts, played in self._batches(view, wanted):
            found += rollouts
            if len(endings) < MOST_TRACED:
                endings.append(endings_of(played.games, played.weights, view[0]))
        return found, np.concatenate(endings).reshape(-1, wanted.sum())

    def _batches(self, views: Array, wanted: Array) -> Iterator[tuple[Array, Rollouts, Hands]]:
        """For each round of some views: their rows, the tallies, and the games in order of hand and move."""
        samples, board = self.hands // self._rounds, np.ascontiguousarray(self.board, np.float64)
        asked, size = np.flatnonzero(wanted.any(axis=1)), AT_ONCE // samples
        for n, at in product(range(self._rounds), range(0, len(asked), size)):
            some = views[rows := asked[at : at + size]]
            keys = view_keys(some, derive(self.seed, n))
            hands = likely_hands(some, keys, self.opponent, samples, self.floor)
            which, moves = np.nonzero(wanted[rows][hands.owners])
            played = hands.select(which)
            results = play_out(some, played, moves, (self.player, self.opponent), board)
            yield rows, Rollouts.of(wanted[rows], hands, played, moves, results), played


def check_samples(samples: int) -> None:
    if not is_whole(samples, 1, MOST_SAMPLES):
        raise CribError(f"samples must be a whole number from 1 to {MOST_SAMPLES:,}, not {samples!r:.40}.")


def _legal(views: Array) -> Array:
    masks = masks_of(views) if all_sound(views) else None
    if masks is None or not masks.any(axis=1).all():
        raise CribError("Moves can be valued only from the view of a player who has a move to make.")
    if (least_need(views) == 0).any():
        raise CribError("Moves cannot be rolled out in a game that is over.")
    return masks
