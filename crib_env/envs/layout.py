"""The two forms of an observation: a bare array, or a dict that holds the action mask too."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces

from crib_env.jit import Array

Observation: TypeAlias = Any  # an array, or a dict of them; for one game or for a batch


def space_with_mask(space: spaces.Box, n_actions: int) -> spaces.Dict:
    return spaces.Dict(observation=space, action_mask=spaces.Box(0, 1, (n_actions,), np.int8))


def with_mask(observation: Array, mask: Array) -> dict[str, Array]:
    """PettingZoo's layout. It copies the mask."""
    return {"observation": observation, "action_mask": mask.copy()}


def without_mask(given: Any) -> Any:
    """The bare part of an observation, or of a space, in either form."""
    has_mask = isinstance(given, Mapping) and given.keys() == {"observation", "action_mask"}
    return given["observation"] if has_mask else given


def row_of(observations: Observation, index: int) -> Observation:
    """A copy of one game's observation, from a batch in either form."""
    if isinstance(observations, dict):
        return {key: rows[index].copy() for key, rows in observations.items()}
    return observations[index].copy()
