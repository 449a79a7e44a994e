"""The networks that only stored policies need: `afterstate` for `champion-2`, and `scoring` for `champion-3`.

They must give the same numbers for ever, and their stopped runs still resume. New work belongs in `tables`.
`champion-2` also has a look-ahead among its inputs, and a rule. A policy file names those as in INPUTS and
RULES.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from crib_agents.policy.legacy.look_ahead import LookAhead
from crib_env.core.actions import N_DISCARDS
from crib_env.encoders import VIEW_SIZE
from crib_env.encoders import feature_layout as f
from crib_env.jit import Array

# The rule applies if the dealer needs at least this. Otherwise it can be better to keep defensive cards.
SAFE_NEED = 10
PENALTY = 10.0  # in points, taken from the output of every other discard

_REACHES = VIEW_SIZE + f.DISCARDS_AT + f.DISCARD_SIZE * np.arange(N_DISCARDS) + f.REACH


@dataclass(frozen=True)
class CountOuts:
    """The rule that the pone keeps a hand that is sure to count out.

    Hands in which another discard looks better are too rare for training to get every one right.
    """

    name: ClassVar[str] = "count_outs"

    def apply(self, logits: Array, views: Array, observations: Array) -> None:
        rows = np.flatnonzero((views["starter"] < 0) & ~views["dealer"])
        rows = rows[views["target"][rows] - views["opp_score"][rows] >= SAFE_NEED]
        sure = observations[rows[:, None], _REACHES] == 1
        logits[rows, :N_DISCARDS] -= PENALTY * (sure.any(axis=1, keepdims=True) & ~sure)


INPUTS = {LookAhead.name: LookAhead()}
RULES = {CountOuts.name: CountOuts()}
