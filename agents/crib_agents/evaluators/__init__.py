"""What each move is worth. Play, advice, review and the exploiter all ask an `Evaluator`."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from crib_env.core.actions import masks_of
from crib_env.core.view import all_sound
from crib_env.errors import CribError
from crib_env.jit import Array


class MoveValues(NamedTuple):
    """Both arrays have shape (n, 28), with NaN for a move that is illegal or was not wanted."""

    values: Array
    errors: Array  # the standard error of each value; 0 where the method draws no samples


class Evaluator(ABC):
    """It values moves for the player who makes them, so more is better.

    An evaluator of whole games gives the chance to win, or game points mapped onto 0..1 if its board values
    are for those. One that knows no board, such as the solver, gives points.
    """

    def evaluate(self, views: Array, wanted: Array | bool = True) -> MoveValues:
        """The value of each legal move. To save time, `wanted` can mark fewer: it has shape (n, 28)."""
        return self._evaluate(np.ascontiguousarray(views), legal_and_wanted(views, wanted))

    @abstractmethod
    def _evaluate(self, views: Array, wanted: Array) -> MoveValues:
        """The views have been checked, and `wanted` marks only legal moves."""


def legal_and_wanted(views: Array, wanted: Array | bool) -> Array:
    masks = masks_of(views) if all_sound(views) else None
    if masks is None or not masks.any(axis=1).all():
        raise CribError("Moves can be valued only from the view of a player who has a move to make.")
    return masks & wanted
