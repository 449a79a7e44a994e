"""Asking an agent about many games."""

import numpy as np

from crib_env.agent import Agent, seeded_for
from crib_env.core.actions import N_ACTIONS, masks_of
from crib_env.core.rng import derive
from crib_env.errors import IllegalMoveError
from crib_env.jit import Array, Record, kernel


def probabilities(agent: Agent, views: Array) -> Array:
    """The agent's `act_probabilities`. It is asked each distinct view once, and never for a forced move."""
    keys, first, inverse = np.unique(view_keys(views, 0), return_index=True, return_inverse=True)
    distinct = views.take(first)
    masks = masks_of(distinct)
    chances, choice = masks.astype(np.float64), masks.sum(axis=1) > 1
    if choice.any():
        with seeded_for(agent, keys):
            given, masks = np.asarray(agent.act_probabilities(distinct.compress(choice))), masks[choice]
        if given.shape != masks.shape or not (
            (given >= 0).all() and (abs((given * masks).sum(axis=1) - 1) < 0.01).all()
        ):
            raise IllegalMoveError(
                f"{agent.name} must give {N_ACTIONS} probabilities for each view, "
                "which add up to 1 over the legal actions."
            )
        chances[choice] = given * masks
    return chances[inverse]


@kernel
def view_keys(views: Array, key: int) -> Array:
    """A 63-bit hash of each view, which serves as its name and as its source of random numbers."""
    keys = np.empty(len(views), np.int64)
    for n in range(len(views)):
        view = views[n]
        mixed = derive(key, view["target"] << 32 | view["my_score"] << 16 | view["opp_score"])
        mixed = derive(
            mixed, _packed(view["game_points"]) << 2 | view["three_for_last"] << 1 | view["dealer"]
        )
        mixed = derive(mixed, _packed(view["hand"]) << 14 | _packed(view["discards"]))
        mixed = derive(mixed, _packed(view["plays"]) << 7 | view["starter"] & 127)
        keys[n] = derive(mixed, _packed(view["mine"]) << 4 | view["pile_start"])
    return keys


@kernel
def _packed(numbers: Record) -> int:
    """Up to eight small numbers in one integer, seven bits each."""
    packed = 0
    for i in range(len(numbers)):
        packed = packed << 7 | numbers[i] & 127
    return packed
