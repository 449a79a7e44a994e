"""What the vector environments of `Cribbage-v0` and `Pegging-v0` have in common."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from crib_env.envs.batch import NotResetError
from crib_env.envs.layout import Observation, row_of
from crib_env.envs.options import option
from crib_env.errors import CribError
from crib_env.jit import Array
from crib_env.rules import is_whole

NO_LIMIT = -1  # as gymnasium.make spells it


class StepLimit:
    """Gymnasium's `TimeLimit`, for `n` episodes at once."""

    def __init__(self, limit: int | None, n: int) -> None:
        if limit not in (None, NO_LIMIT) and not is_whole(limit, 1, 10**18):
            raise CribError(f"max_episode_steps must be a whole number above 0, not {limit!r:.40}.")
        self._limit = None if limit == NO_LIMIT else limit
        self._steps = np.zeros(n, np.int64)

    def __bool__(self) -> bool:
        return self._limit is not None

    def reset(self, chosen: Array | None = None) -> None:
        self._steps[slice(None) if chosen is None else chosen] = 0

    def count(self, restarted: Array, terminated: Array) -> Array:
        """Count a step, except where it only `restarted` an episode. Returns which are at the limit."""
        self._steps += ~restarted
        truncated = self._steps == self._limit
        self._steps[terminated | truncated] = 0
        return truncated


def checked_autoreset_mode(given: AutoresetMode | str) -> AutoresetMode:
    name = given.value if isinstance(given, AutoresetMode) else given
    option("autoreset_mode", name, [mode.value for mode in AutoresetMode])
    return AutoresetMode(name)


def split_reset_mask(options: Any, seed: Any, n: int, started: bool) -> tuple[Any, Array | None]:
    """From the arguments of `reset`: its other options, and which games it is for, or None for all."""
    if isinstance(seed, list | tuple):
        raise CribError("Give one seed for all the games, not a list.")
    if not (isinstance(options, Mapping) and "reset_mask" in options):
        return options, None
    options = dict(options)
    chosen = one_each("reset_mask", options.pop("reset_mask"), n, "b", "bools")
    if chosen.all():
        return options, None
    if seed is not None or not started:
        raise CribError("reset_mask is for games under way: first reset them all, and seed only then.")
    return options, chosen


def refuse_ended(ended: Array) -> None:
    """Before a step with autoreset disabled."""
    if ended.any():
        raise NotResetError(
            f"Game {ended.argmax()} has ended, and autoreset is disabled. "
            "First call reset(options={'reset_mask': terminated | truncated})."
        )


def one_each(what: str, given: Any, n: int, kinds: str, described: str) -> Array:
    array = np.asarray(given)
    if array.shape != (n,) or array.dtype.kind not in kinds:
        raise CribError(
            f"{what} must be {n} {described}, one for each game, not {array.dtype} of shape {array.shape}."
        )
    return array


def info_where(present: Array, **entries: Any) -> dict[str, Any]:
    """Entries of a vector `info`. Gymnasium pairs each key with `_key`, to mark the games that have it."""
    return entries | {f"_{key}": present.copy() for key in entries}


def final_observations(observations: Observation, ended: Array) -> Array:
    """`info["final_obs"]`: a copy of the observation where an episode has `ended`, and None elsewhere."""
    final = np.full(len(ended), None, object)
    for index in np.flatnonzero(ended).tolist():
        final[index] = row_of(observations, index)
    return final
