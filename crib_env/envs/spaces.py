"""Gymnasium's spaces, as the environments use them.

An action space's `sample()`, given no mask, draws among the actions that are legal now. An observation is a
bare array, or a dict that holds the action mask too.
"""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces
from gymnasium.spaces import Discrete, MultiDiscrete, Space

from crib_env.jit import Array

Observation: TypeAlias = Any  # an array, or a dict of them; for one game or for a batch


class _Legal(Space[Any]):
    masks: Callable[[], Array]

    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        if mask is not None or probability is not None:
            return super().sample(mask, probability)
        masks = self.masks()  # a legal action outbids the others; where there is none, any may win
        return (masks + self.np_random.random(masks.shape)).argmax(axis=-1).reshape(self.shape)[()]

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is the plain space, so a saved model holds neither the games nor this class."""
        plain = Discrete if isinstance(self, Discrete) else MultiDiscrete
        return object.__new__, (plain,), {key: value for key, value in vars(self).items() if key != "masks"}


class LegalDiscrete(_Legal, Discrete):
    pass


class LegalMultiDiscrete(_Legal, MultiDiscrete):
    pass


def sampling_legally(space: Space[Any], masks: Callable[[], Array]) -> Space[Any]:
    """`space`, tied to a function that gives the present masks."""
    legal = object.__new__(LegalDiscrete if isinstance(space, Discrete) else LegalMultiDiscrete)
    vars(legal).update(vars(space), masks=masks)
    return legal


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
