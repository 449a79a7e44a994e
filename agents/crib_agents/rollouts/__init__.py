"""Valuing moves by playing them out with the players themselves. docs/exploitability.md has the method.

sampling    draws the opponent's six cards, stratified
posterior   weighs each draw by the opponent's probability of the moves that it was seen to make
playouts    plays every move to the end of the deal, on the same hands, and reads the board values
endings     tells what happened in each play-out, and why one move did better than another
tallies     turns the weighted results into estimates with standard errors
"""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from itertools import product

import numpy as np

from crib_agents.rollouts.playouts import endings_of, play_out
from crib_agents.rollouts.posterior import likely_hands, view_keys
from crib_agents.rollouts.tallies import GROUPS, Rollouts
from crib_env.agent import Agent
from crib_env.core.actions import masks_of
from crib_env.core.rng import derive
from crib_env.core.view import all_sound, least_need
from crib_env.errors import CribError
from crib_env.jit import Array
from crib_env.rules import is_whole
from crib_env.start import check_seed
from crib_env.statistics.board import SIZE
from crib_env.statistics.results import RESULTS

MOST_SAMPLES = 10**7
AT_ONCE = 8192  # hands in play at one time, over all views; it bounds the memory
MOST_TRACED = 8  # rounds whose endings are kept, for the same reason


def check_samples(samples: int) -> None:
    if not is_whole(samples, 1, MOST_SAMPLES):
        raise CribError(f"samples must be a whole number from 1 to {MOST_SAMPLES:,}, not {samples!r:.40}.")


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
        for rows, rollouts, _, _ in self._batches(views, wanted):
            found[rows] += rollouts
        return found

    def trace(self, view: Array, wanted: Array) -> tuple[Rollouts, Array]:
        """Like `roll_out`, for an array of one view. It also gives the ENDINGs, by [hand, wanted move]."""
        found, endings = Rollouts.empty(wanted := _legal(view) & wanted), list[Array]()
        for _, rollouts, games, weights in self._batches(view, wanted):
            found += rollouts
            if len(endings) < MOST_TRACED:
                endings.append(endings_of(games, weights.repeat(wanted.sum()), view[0]))
        return found, np.concatenate(endings).reshape(-1, wanted.sum())

    def _batches(self, views: Array, wanted: Array) -> Iterator[tuple[Array, Rollouts, Array, Array]]:
        """For each round of some views: their rows, the tallies, the games, and the hands' weights."""
        samples, board = self.hands // self._rounds, np.ascontiguousarray(self.board, np.float64)
        asked, size = np.flatnonzero(wanted.any(axis=1)), AT_ONCE // samples
        for n, at in product(range(self._rounds), range(0, len(asked), size)):
            some = views[rows := asked[at : at + size]]
            keys = view_keys(some, derive(self.seed, n))
            hands = likely_hands(some, keys, self.opponent, samples, self.floor)
            yield (
                rows,
                *play_out(some, wanted[rows], hands, (self.player, self.opponent), board),
                hands.weights,
            )


def _legal(views: Array) -> Array:
    masks = masks_of(views) if all_sound(views) else None
    if masks is None or not masks.any(axis=1).all():
        raise CribError("Moves can be valued only from the view of a player who has a move to make.")
    if (least_need(views) == 0).any():
        raise CribError("Moves cannot be rolled out in a game that is over.")
    return masks
