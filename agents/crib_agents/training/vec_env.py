"""The batch of games as a Stable-Baselines3 `VecEnv`."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices

from crib_env.core.actions import N_ACTIONS
from crib_env.envs.adapters import Observation, one_each, row_of
from crib_env.envs.cribbage import Batch
from crib_env.envs.episodes import LEARNER
from crib_env.envs.options import Opponents, Options
from crib_env.errors import CribError, FixedOptions, refusal_to_set
from crib_env.jit import Array


class CribbageVecEnv(FixedOptions, VecEnv):
    """`num_envs` games stepped by one compiled call. The options are those of `Cribbage-v0`."""

    render_mode = None
    metadata = {"render_modes": []}  # noqa: RUF012 (SB3's own attribute)

    def __init__(self, num_envs: int, *, threads: int = 1, **options: Any) -> None:
        checked = Options.of(**options)
        self._batch = batch = Batch(num_envs, checked, threads=threads)
        self._rng = np.random.default_rng()
        super().__init__(len(batch.slots), batch.observation_space, Discrete(N_ACTIONS))
        self._fix(**vars(batch.options), num_envs=self.num_envs, threads=threads)
        self._began = time.monotonic()
        self._returns, self._lengths = np.zeros(self.num_envs), np.zeros(self.num_envs, np.int64)

    def reset(self) -> Observation:
        if len(self._options) != self.num_envs:
            raise CribError(
                f"set_options takes one dict for all the games, or a list of {self.num_envs}, "
                f"not of {len(self._options)}."
            )
        openings = [self._batch.opening(options) for options in self._options]
        if self._seeds[0] is not None:
            self._rng = np.random.default_rng(self._seeds[0])
        self._batch.reset(self._rng, openings)
        self._reset_seeds()
        self._reset_options()
        self._returns[:] = self._lengths[:] = 0
        self.reset_infos = self._infos()
        return self._batch.observations()

    def step_async(self, actions: Array) -> None:
        self._actions = one_each("actions", actions, self.num_envs, "iu", "whole numbers").astype(np.int64)

    def step_wait(self) -> tuple[Observation, Array, Array, list[dict[str, Any]]]:
        self._batch.step(self._actions)
        observations, slots = self._batch.observations(), self._batch.slots
        rewards, done = slots["rewards"][:, LEARNER].astype(np.float32), slots["done"].copy()
        infos = self._infos()
        self._returns += slots["rewards"][:, LEARNER]
        self._lengths += 1
        seconds = round(time.monotonic() - self._began, 6)
        for i in np.flatnonzero(done).tolist():
            infos[i] |= {
                "terminal_observation": row_of(observations, i),
                "TimeLimit.truncated": False,
                "margin": int(slots["margin"][i]),
                "forfeited": bool(slots["forfeited"][i]),
                "episode": {"r": float(self._returns[i]), "l": int(self._lengths[i]), "t": seconds},
            }
        if done.any():
            self._returns[done] = self._lengths[done] = 0
            self._batch.restart_finished(observations)
            if self._batch.options.labels:
                for i, labels in zip(np.flatnonzero(done).tolist(), self._batch.labels()[done], strict=True):
                    self.reset_infos[i] = {"labels": labels}
        return observations, rewards, done, infos

    def set_opponents(self, opponent: Opponents) -> None:
        """Change the `opponent` option between steps. The new ones take over the games under way."""
        self._batch.set_opponents(opponent)
        self._fix(opponent=opponent)

    def action_masks(self) -> Array:
        """Which actions are legal: bool, shape (num_envs, 28)."""
        return self._batch.action_masks()

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> Any:
        if method_name == "action_masks":
            return self.action_masks()[slice(None) if indices is None else list(self._get_indices(indices))]
        if method_name != "set_opponents":
            raise AttributeError(f"The games have no method {method_name!r}.")
        if set(self._get_indices(indices)) != set(range(self.num_envs)):
            raise CribError("set_opponents is for all the games. In place of indices, give it a mix.")
        self.set_opponents(*args, **kwargs)
        return [None] * self.num_envs

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name)] * self._count(indices)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise refusal_to_set(attr_name)

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False] * self._count(indices)

    def get_images(self) -> Sequence[None]:
        return [None] * self.num_envs

    def close(self) -> None:
        """There is nothing to release."""

    def _infos(self) -> list[dict[str, Any]]:
        if self._batch.options.labels:
            return [{"labels": labels} for labels in self._batch.labels()]
        return [{} for _ in range(self.num_envs)]

    def _count(self, indices: VecEnvIndices) -> int:
        return len(list(self._get_indices(indices)))
