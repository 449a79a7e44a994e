"""Gymnasium's single and vector environments, written once over a batch of either game.

An observation is a bare array, or a dict that holds the action mask too.
"""

import math
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Box, Discrete, MultiDiscrete, Space
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from crib_env.agent import forbidden
from crib_env.envs.options import SharedOptions, option
from crib_env.envs.render import RENDER_MODES, checked_render_mode, render
from crib_env.errors import CribError, FixedOptions, IllegalMoveError
from crib_env.jit import Array, Record
from crib_env.rules import is_whole

# By `on_illegal`: how many illegal actions forfeit, before one raises. Gymnasium's checker takes two, since
# it samples before it resets. Many more mean a mask that is not used, and every result would be a forfeit's.
FORFEITS = {None: 4, "forfeit": math.inf, "raise": 0}
NO_LIMIT = -1  # of steps, as gymnasium.make spells it

_USE_THE_MASK = (
    " That makes five illegal actions or more, so the mask is probably not in use. Choose among the "
    "actions that info['action_mask'] or action_masks() allows. With Stable-Baselines3, use "
    "MaskablePPO and sb3_contrib.common.maskable.evaluation.evaluate_policy. To let every illegal "
    "action lose its game instead, make the environment with on_illegal='forfeit'."
)

Observation: TypeAlias = Any  # an array, or a dict of them; for one game or for a batch
Info: TypeAlias = dict[str, Any]


class NotResetError(CribError, ResetNeeded):
    """A step or a picture was asked for with no episode under way."""


class EnvBatch(ABC):
    """A batch of episodes. Where one has ended, the next step ignores its action and begins another."""

    masks: Array  # int8, with a row for each game; all zero where the episode is over
    ended: Array  # which episodes have ended; writing to it ends others
    rewards: Array  # what the last step paid the learner

    def __init__(self, options: SharedOptions, box: Box) -> None:
        """`box` is the space of an observation without its mask."""
        self.options, self.started = options, False
        self.n_actions = self.masks.shape[1]
        self.observation_space = space_with_mask(box, self.n_actions) if options.mask_in_observation else box
        self._forfeits_left = FORFEITS[options.on_illegal]  # for all the games; no reset restores them

    # What each game defines

    @abstractmethod
    def set_opponents(self, opponent: Any) -> None: ...

    @abstractmethod
    def opening(self, options: Any) -> Any:
        """The start that `reset(options=...)` asks for, or None. A bad one raises."""

    @abstractmethod
    def reset(self, rng: np.random.Generator, openings: Sequence[Any], chosen: Array | None = None) -> None:
        """Begin an episode in the `chosen` games (bool; by default all), each from its opening, if any."""

    @abstractmethod
    def begin(self, chosen: Array) -> None:
        """Begin the next episode in the `chosen` games (bool), and play up to the learner's turn."""

    @abstractmethod
    def step(self, actions: Array) -> None:
        """Play `actions` and the opponents' answers. If they are refused, nothing changes."""

    @abstractmethod
    def encode(self, chosen: Array | None = None) -> Array:
        """A new array, with an observation for the seat to act in each of the `chosen` games."""

    @abstractmethod
    def info(self) -> Info:
        """New arrays, with what goes with each observation."""

    def ending(self) -> Info:
        """New arrays, with what the last step of an episode adds to `info`."""
        return {}

    @abstractmethod
    def position(self, index: int) -> tuple[Record, int]:
        """One game's GAME record, and the seat that the learner must act for, or last acted for."""

    @abstractmethod
    def why_illegal(self, index: int, action: int) -> str: ...

    # What they share

    def observations(self) -> Observation:
        """New arrays, in the form of `observation_space`."""
        return with_mask(self.encode(), self.masks) if self.options.mask_in_observation else self.encode()

    def action_masks(self) -> Array:
        return self.masks.astype(np.bool_)

    def restart_finished(self, observations: Observation) -> None:
        """Begin a new episode wherever one has ended, and overwrite those `observations`."""
        ended = self.ended.copy()
        self.begin(ended)
        if self.options.mask_in_observation:
            observations["action_mask"][ended] = self.masks[ended]
            observations = observations["observation"]
        observations[ended] = self.encode(ended)

    def render(self, index: int, mode: str | None) -> str | Array | None:
        if not self.started:
            raise NotResetError("Call reset() before render().")
        return render(*self.position(index), mode)

    def _check_step(self, actions: Array, illegal: int) -> None:
        """Raise unless a step may be taken in which so many `actions` are `illegal`."""
        if not self.started:
            raise NotResetError("No episode is under way. Call reset() before step().")
        if illegal > self._forfeits_left:
            i = int((forbidden(actions, self.masks) & ~self.ended).argmax())
            where = f" in game {i}" if len(actions) > 1 else ""
            raise IllegalMoveError(
                f"Action {actions[i]} is illegal{where}: {self.why_illegal(i, int(actions[i]))}. "
                f"The action mask allows {np.flatnonzero(self.masks[i]).tolist()}."
                + (_USE_THE_MASK if self.options.on_illegal is None else "")
            )


class _Adapter(FixedOptions):
    metadata: dict[str, Any] = {"render_modes": RENDER_MODES, "render_fps": 1}  # noqa: RUF012 (Gymnasium's)
    action_space: Any

    def __init__(self, n: int, render_mode: str | None, options: dict[str, Any]) -> None:
        self.render_mode = checked_render_mode(render_mode)
        self._batch = self._make_batch(n, **options)
        self._fix(**vars(self._batch.options))

    def _make_batch(self, n: int, **options: Any) -> Any:
        """The `EnvBatch` of the subclass's game."""
        raise NotImplementedError

    def set_opponents(self, opponent: Any) -> None:
        """Change the `opponent` option between steps. The new ones take over the games under way."""
        self._batch.set_opponents(opponent)
        self._batch.options = replace(self._batch.options, opponent=opponent)
        self._fix(opponent=opponent)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A copy ties its action space to its own games."""
        vars(self).update(state)
        self.action_space = sampling_legally(self.action_space, self._batch.action_masks)


class SingleEnv(_Adapter, gymnasium.Env[Observation, Any]):
    """A batch of one."""

    def __init__(self, *, render_mode: str | None = None, **options: Any) -> None:
        super().__init__(1, render_mode, options)
        self.observation_space = self._batch.observation_space
        self.action_space = sampling_legally(Discrete(self._batch.n_actions), self._batch.action_masks)
        self._actions, self._running = np.zeros(1, np.int64), False

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observation, Info]:
        opening = self._batch.opening(options)
        super().reset(seed=seed)
        self._batch.reset(self.np_random, [opening])
        self._running = True
        return self._shown(self._batch.info())

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, Info]:
        if not self._running:
            raise NotResetError("No episode is under way. Call reset() before step().")
        batch = self._batch
        self._actions[0] = whole_action(action, batch.n_actions)
        batch.step(self._actions)
        done = batch.ended.item()
        if done:
            self._running = False
        observation, info = self._shown(batch.info() | batch.ending() if done else batch.info())
        return observation, batch.rewards.item(), done, False, info

    def action_masks(self) -> Array:
        """Which actions are legal, as bool. This is the method that sb3-contrib looks for."""
        return self._batch.action_masks()[0]

    def render(self) -> Any:
        return self._batch.render(0, self.render_mode)

    def _shown(self, info: Info) -> tuple[Observation, Info]:
        """The observation and the `info` of the batch's one game."""
        if self.render_mode == "human":
            self.render()
        observations = self._batch.observations()
        for key, rows in info.items():
            info[key] = rows[0] if rows.ndim > 1 else rows.item()
        return row_of(observations, 0) if isinstance(observations, dict) else observations[0], info


class VectorEnv(_Adapter, gymnasium.vector.VectorEnv):
    """Many games, stepped together. It is what `gymnasium.make_vec` builds."""

    def __init__(
        self,
        num_envs: int = 1,
        *,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        **options: Any,
    ) -> None:
        mode = autoreset_mode.value if isinstance(autoreset_mode, AutoresetMode) else autoreset_mode
        option("autoreset_mode", mode, [known.value for known in AutoresetMode])
        if max_episode_steps not in (None, NO_LIMIT) and not is_whole(max_episode_steps, 1, 10**18):
            raise CribError(
                f"max_episode_steps must be a whole number above 0, not {max_episode_steps!r:.40}."
            )
        super().__init__(num_envs, render_mode, options)
        self.autoreset_mode, self.max_episode_steps = AutoresetMode(mode), max_episode_steps
        self._fix(
            num_envs=int(num_envs), autoreset_mode=self.autoreset_mode, max_episode_steps=max_episode_steps
        )
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        self.single_observation_space = self._batch.observation_space
        self.single_action_space = Discrete(self._batch.n_actions)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        actions = batch_space(self.single_action_space, self.num_envs)
        self.action_space = sampling_legally(actions, self._batch.action_masks)
        self._steps = np.zeros(self.num_envs, np.int64)  # of each episode, if there is a limit
        self._all = np.ones(self.num_envs, bool)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observation, Info]:
        """One seed serves all the games. `options["reset_mask"]` resets only some of them."""
        if isinstance(seed, list | tuple):
            raise CribError("Give one seed for all the games, not a list.")
        chosen = self._all
        if isinstance(options, Mapping) and "reset_mask" in options:
            options = dict(options)
            chosen = one_each("reset_mask", options.pop("reset_mask"), self.num_envs, "b", "bools")
        if not chosen.all() and (seed is not None or not self._batch.started):
            raise CribError("reset_mask is for games under way: first reset them all, and seed only then.")
        opening = self._batch.opening(options)
        super().reset(seed=seed)
        self._batch.reset(self.np_random, [opening] * self.num_envs if opening else (), chosen)
        self._steps[chosen] = 0
        return self._batch.observations(), self._info()

    def step(self, actions: Any) -> tuple[Observation, Array, Array, Array, Info]:
        actions = one_each("actions", actions, self.num_envs, "iu", "whole numbers")
        batch, restarting = self._batch, self._batch.ended.copy()
        if self.autoreset_mode is AutoresetMode.DISABLED and batch.started and restarting.any():
            raise NotResetError(
                f"Game {restarting.argmax()} has ended, and autoreset is disabled. "
                "First call reset(options={'reset_mask': terminated | truncated})."
            )
        rewards, more = self._play(actions)
        observations, terminated = batch.observations(), batch.ended.copy()
        truncated = self._truncate(restarting)
        ending = _info_where(terminated, **batch.ending()) if np.count_nonzero(terminated) else {}
        if self.autoreset_mode is AutoresetMode.SAME_STEP and batch.ended.any():
            ending = self._restart(observations, ending)
        return observations, rewards, terminated, truncated, self._info(**more) | ending

    def action_masks(self) -> Array:
        """Which actions are legal: bool, with a row for each game."""
        return self._batch.action_masks()

    def render(self) -> Any:
        frames = tuple(self._batch.render(index, self.render_mode) for index in range(self.num_envs))
        return None if frames[0] is None else frames

    def _play(self, actions: Array) -> tuple[Array, Info]:
        """Step the batch. Returns the rewards, and any more entries for `info`."""
        self._batch.step(actions)
        return self._batch.rewards.copy(), {}

    def _truncate(self, restarted: Array) -> Array:
        """Gymnasium's `TimeLimit`. A step does not count where it only `restarted` an episode."""
        if self.max_episode_steps in (None, NO_LIMIT):
            return np.zeros(self.num_envs, bool)
        self._steps += ~restarted
        truncated = self._steps == self.max_episode_steps
        self._batch.ended[truncated] = True
        self._steps[self._batch.ended] = 0
        return truncated

    def _restart(self, observations: Observation, ending: Info) -> Info:
        """Begin new episodes in place of those that have ended, and return the info on how they did."""
        ended, final_obs = self._batch.ended.copy(), np.full(self.num_envs, None, object)
        for index in np.flatnonzero(ended).tolist():
            final_obs[index] = row_of(observations, index)
        last = {key: (rows.T * ended).T for key, rows in self._batch.info().items()}  # zero in other games
        self._batch.restart_finished(observations)
        return _info_where(ended, final_obs=final_obs, final_info=ending | _info_where(ended, **last))

    def _info(self, **more: Array) -> Info:
        if self.render_mode == "human":
            self.render()
        return _info_where(self._all, **self._batch.info(), **more)


def whole_action(action: Any, n_actions: int) -> int:
    """`action` as an integer that fits in 64 bits. The batch decides later whether it is legal."""
    try:
        number = operator.index(action)
        if number.bit_length() < 64:
            return number
    except TypeError:
        pass
    raise CribError(f"An action must be one whole number from 0 to {n_actions - 1}, not {action!r:.60}.")


def one_each(what: str, given: Any, n: int, kinds: str, described: str) -> Array:
    """`given` as an array of `n` values, of one of NumPy's `kinds`."""
    array = np.asarray(given)
    if array.shape != (n,) or array.dtype.kind not in kinds:
        raise CribError(
            f"{what} must be {n} {described}, one for each game, not {array.dtype} of shape {array.shape}."
        )
    return array


def _info_where(present: Array, **entries: Any) -> Info:
    """Entries of a vector `info`. Gymnasium pairs each key with `_key`, to mark the games that have it."""
    return entries | {f"_{key}": present.copy() for key in entries}


# Spaces


class _Legal(Space[Any]):
    """An action space whose `sample()`, given no mask, draws among the actions that are legal now."""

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


def space_with_mask(space: Box, n_actions: int) -> spaces.Dict:
    return spaces.Dict(observation=space, action_mask=Box(0, 1, (n_actions,), np.int8))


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
