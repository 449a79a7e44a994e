"""`Cribbage-v0`: one game against an opponent, as a Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np

from crib_env.core.actions import N_ACTIONS
from crib_env.envs.batch import Batch, NotResetError, Opening, Resetter, whole_action
from crib_env.envs.episodes import LEARNER
from crib_env.envs.options import Opponents, Options
from crib_env.envs.render import RENDER_MODES, checked_render_mode, render
from crib_env.envs.spaces import GymnasiumAdapter, Observation, row_of, sampling_legally
from crib_env.jit import Array
from crib_env.rules import Rules, RulesLike


class CribbageEnv(GymnasiumAdapter, gymnasium.Env[Observation, Any]):
    """The learner sits in seat 0, and is asked only where it has a choice. See docs/environment.md."""

    metadata = {"render_modes": RENDER_MODES, "render_fps": 1}  # noqa: RUF012 (Gymnasium's own attribute)
    rules: Rules

    def __init__(
        self,
        opponent: Opponents = Options.opponent,
        rules: RulesLike = Options.rules,
        reward: str = Options.reward,
        episode: str = Options.episode,
        observation: str = Options.observation,
        on_illegal: str | None = Options.on_illegal,
        render_mode: str | None = None,
        **more: Any,
    ) -> None:
        self.render_mode = checked_render_mode(render_mode)
        options = Options.of(opponent, rules, reward, episode, observation, on_illegal, **more)
        self._batch = Batch(1, options)
        self._fix(**vars(options) | {"rules": self._batch.rules})
        self.observation_space = self._batch.observation_space
        self.action_space = sampling_legally(gymnasium.spaces.Discrete(N_ACTIONS), self._batch.action_masks)
        self._resetter = Resetter(self._batch)
        self._actions = np.zeros(1, np.int64)
        self._running = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start a new game. With one-deal episodes and no seed or options, go on to the game's next deal."""
        opening = Opening.from_options(options, self._batch.rules)
        super().reset(seed=seed)
        self._resetter.reset(self.np_random, [opening])
        self._running = True
        if self.render_mode == "human":
            self.render()
        return row_of(self._batch.observations(), 0), self._info()

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if not self._running:
            raise NotResetError("No episode is under way. Call reset() before step().")
        self._actions[0] = whole_action(action)
        batch, slots = self._batch, self._batch.slots
        batch.step(self._actions)
        info = self._info()
        if done := slots["done"].item():
            self._running = False
            info["margin"], info["forfeited"] = slots["margin"].item(), slots["forfeited"].item()
        if self.render_mode == "human":
            self.render()
        return row_of(batch.observations(), 0), slots["rewards"].item(LEARNER), done, False, info

    def action_masks(self) -> Array:
        """Which actions are legal, as bool. This is the method that sb3-contrib looks for."""
        return self._batch.masks[0].astype(np.bool_)

    def render(self) -> Any:
        if not self._batch.seeded:
            raise NotResetError("Call reset() before render().")
        return render(self._batch.slots["game"][0], LEARNER, self.render_mode)

    def _info(self) -> dict[str, Any]:
        info = {"action_mask": self._batch.masks.flatten()}
        if self._batch.gives_labels:
            info["labels"] = self._batch.labels()[0]
        return info
