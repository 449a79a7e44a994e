"""The `on_illegal` option: how many illegal actions forfeit, before one raises instead."""

import math

import numpy as np

from crib_env.envs.options import option
from crib_env.errors import IllegalMoveError
from crib_env.jit import Array

# Gymnasium's checker takes two illegal actions, since it samples before it resets. Many more than that mean
# a mask that is not used, and then every result would be the reward for a forfeit.
ALLOWED = {None: 4, "forfeit": math.inf, "raise": 0}


class Forfeits:
    """The count is of all an environment's games together, and no reset clears it."""

    def __init__(self, on_illegal: str | None) -> None:
        if on_illegal is not None:
            option("on_illegal", on_illegal, ("forfeit", "raise"))
        self.left, self._by_default = ALLOWED[on_illegal], on_illegal is None

    def error(self, actions: Array, masks: Array, index: int, cause: str) -> IllegalMoveError:
        """For the illegal action in game `index`, when no forfeit is left for it."""
        where, legal = f" in game {index}" * (len(masks) > 1), np.flatnonzero(masks[index]).tolist()
        advice = (
            " That makes five illegal actions or more, so the mask is probably not in use. Choose among the "
            "actions that info['action_mask'] or action_masks() allows. With Stable-Baselines3, use "
            "MaskablePPO and sb3_contrib.common.maskable.evaluation.evaluate_policy. To let every illegal "
            "action lose its game instead, make the environment with on_illegal='forfeit'."
        )
        return IllegalMoveError(
            f"Action {actions[index]} is illegal{where}: {cause}. The action mask allows {legal}."
            + advice * self._by_default
        )
