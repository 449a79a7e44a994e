"""What is known of good play, as a value to pass in. The rules in `core` know none of it.

`first_model()` is the one that `Cribbage-v0`, the baselines and the first champion use for ever.
`crib_env.envs.fitting.fit_model` fits another to any agent's play, and a policy file carries its own.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file

from crib_env.core.jit import Array
from crib_env.model.derived import derive
from crib_env.model.opponent import OPPONENT_MODEL

Stakes = tuple[int, int, int]  # what a win, a skunk and a double skunk are worth
WIN: Stakes = (1, 1, 1)  # the stakes of a player who cares only to win

_FIRST = Path(__file__).with_name("first")


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Statistics of sound play, a model of the opponent's choices, and the stakes to solve the board for."""

    statistics: Mapping[str, Array]  # see statistics.STATISTICS
    opponent: Mapping[str, Array]  # see opponent.OPPONENT_MODEL
    stakes: Stakes = WIN

    def with_stakes(self, stakes: Stakes) -> "Model":
        return self if stakes == self.stakes else replace(self, stakes=stakes)

    @cached_property
    def packed(self) -> Array:
        """For kernels: an array of one derived.MODEL record. Equal models share it, so do not write to it."""
        return _derived(_Statistics(self.statistics), self.stakes)

    @cached_property
    def packed_opponent(self) -> Array:
        """For kernels: an array of one OPPONENT_MODEL record."""
        packed = np.zeros(1, OPPONENT_MODEL)
        for name, array in self.opponent.items():
            packed[name] = array
        return packed

    def __reduce__(self) -> tuple[Any, ...]:
        if self.statistics is first_model().statistics and self.opponent is first_model().opponent:
            return first_model, (self.stakes,)
        return Model, (self.statistics, self.opponent, self.stakes)


@cache
def first_model(stakes: Stakes | None = None) -> Model:
    """Its statistics are of the heuristic's play, and its opponent is mostly the first champion."""
    if stakes is not None:
        return first_model().with_stakes(stakes)
    return Model(load_file(_FIRST / "statistics.safetensors"), load_file(_FIRST / "opponent.safetensors"))


class _Statistics:
    """Statistics that compare by their numbers, as the key of a cache."""

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self.arrays = arrays
        self.digest = hashlib.sha256(b"".join(arrays[name].tobytes() for name in sorted(arrays))).digest()

    def __hash__(self) -> int:
        return hash(self.digest)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Statistics) and self.digest == other.digest


@lru_cache(maxsize=8)
def _derived(statistics: _Statistics, stakes: Stakes) -> Array:
    return derive(statistics.arrays, stakes)
