"""Many games stepped by one compiled call, as a Gymnasium vector environment."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from crib_env.core.actions import N_ACTIONS
from crib_env.envs.batch import Batch, NotResetError, Opening, Resetter
from crib_env.envs.episodes import LEARNER
from crib_env.envs.options import SELF, Opponents, Options, option
from crib_env.envs.render import RENDER_MODES, checked_render_mode, render
from crib_env.envs.spaces import GymnasiumAdapter, Observation, row_of, sampling_legally
from crib_env.errors import CribError
from crib_env.jit import Array
from crib_env.rules import Rules, RulesLike, is_whole

# JOINED
# What the vector environments of `Cribbage-v0` and `Pegging-v0` have in common.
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


class CribbageVectorEnv(GymnasiumAdapter, VectorEnv):
    """What `gymnasium.make_vec` builds. It takes the options of `Cribbage-v0`, and a few more."""

    metadata = {"render_modes": RENDER_MODES, "render_fps": 1}  # noqa: RUF012 (Gymnasium's own attribute)
    rules: Rules

    def __init__(
        self,
        num_envs: int = 1,
        opponent: Opponents = Options.opponent,
        rules: RulesLike = Options.rules,
        reward: str = Options.reward,
        episode: str = Options.episode,
        observation: str = Options.observation,
        on_illegal: str | None = Options.on_illegal,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        threads: int = 1,
        max_episode_steps: int | None = None,
        **more: Any,
    ) -> None:
        self.autoreset_mode = checked_autoreset_mode(autoreset_mode)
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        self.render_mode = checked_render_mode(render_mode)
        options = Options.of(opponent, rules, reward, episode, observation, on_illegal, **more)
        self._batch = Batch(num_envs, options, threads=threads, allows_self_play=True)
        self._mixed = isinstance(opponent, list | tuple | Mapping) or opponent == SELF
        self._fix(**vars(options) | {"rules": self._batch.rules}, num_envs=int(num_envs), threads=threads)
        self._fix(autoreset_mode=self.autoreset_mode, max_episode_steps=max_episode_steps)
        self._resetter = Resetter(self._batch)
        self._limit = StepLimit(max_episode_steps, self.num_envs)
        self.single_observation_space = self._batch.observation_space
        self.single_action_space = Discrete(N_ACTIONS)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        actions = batch_space(self.single_action_space, self.num_envs)
        self.action_space = sampling_legally(actions, self._batch.action_masks)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """One seed serves all the games. `options["reset_mask"]` resets only some of them."""
        options, chosen = split_reset_mask(options, seed, self.num_envs, self._batch.seeded)
        opening = Opening.from_options(options, self._batch.rules)
        super().reset(seed=seed)
        self._resetter.reset(self.np_random, [opening] * self.num_envs if opening else (), chosen)
        self._limit.reset(chosen)
        return self._batch.observations(), self._info()

    def step(self, actions: Any) -> tuple[Observation, Array, Array, Array, dict[str, Any]]:
        actions = one_each("actions", actions, self.num_envs, "iu", "whole numbers")
        slots = self._batch.slots
        if self.autoreset_mode is AutoresetMode.DISABLED and self._batch.seeded:
            refuse_ended(slots["ended"])
        restarting = slots["ended"].copy() if self._limit else None
        acting = (np.arange(self.num_envs), slots["seat"].copy()) if self._mixed else (slice(None), LEARNER)
        self._batch.step(actions)
        observations = self._batch.observations()
        rewards, done = slots["rewards"][acting].copy(), slots["done"].copy()
        paid = {"rewards": slots["rewards"].copy()} if self._mixed else {}
        truncated = np.zeros(self.num_envs, np.bool_) if restarting is None else self._truncate(restarting)
        ending: dict[str, Any] = {}
        if done.any():
            ending = info_where(
                done, margin=slots["margin"].astype(np.int64), forfeited=slots["forfeited"].copy()
            )
        if self.autoreset_mode is AutoresetMode.SAME_STEP and (ended := done | truncated).any():
            ending = self._restart(ended, observations, ending)
        return observations, rewards, done, truncated, self._info(**paid) | ending

    def set_opponents(self, opponent: Opponents) -> None:
        super().set_opponents(opponent)
        self._mixed = True

    def action_masks(self) -> Array:
        """Which actions are legal: bool, shape (num_envs, 28)."""
        return self._batch.action_masks()

    def render(self) -> Any:
        if not self._batch.seeded:
            raise NotResetError("Call reset() before render().")
        frames = tuple(render(slot["game"], slot["seat"], self.render_mode) for slot in self._batch.slots)
        return None if frames[0] is None else frames

    def _truncate(self, restarted: Array) -> Array:
        """Count a step, except where it only `restarted` a game, and end each episode at the limit."""
        slots = self._batch.slots
        truncated = self._limit.count(restarted, slots["ended"])
        slots["done"] |= truncated
        slots["ended"] |= truncated
        return truncated

    def _restart(self, done: Array, observations: Observation, ending: dict[str, Any]) -> dict[str, Any]:
        """Begin new episodes in place of the `done` ones, and return the info on how those ended."""
        final_obs = final_observations(observations, done)
        last = {key: rows * done[:, None] for key, rows in self._batch.info().items()}
        final_info = ending | info_where(done, **last)
        self._batch.restart_finished(observations)
        return info_where(done, final_obs=final_obs, final_info=final_info)

    def _info(self, **more: Array) -> dict[str, Any]:
        if self.render_mode == "human":
            self.render()
        if self._mixed:
            more |= {
                "seat": self._batch.slots["seat"].astype(np.int64),
                "opponent": self._batch.opponent_of.copy(),
            }
        return info_where(np.ones(self.num_envs, np.bool_), **self._batch.info(), **more)
