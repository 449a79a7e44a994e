"""Both seats of a game, as a PettingZoo AEC environment."""

from copy import deepcopy
from difflib import get_close_matches
from functools import partial
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.utils.seeding import np_random
from pettingzoo import AECEnv

from crib_env.core.actions import N_ACTIONS
from crib_env.core.view import view_of
from crib_env.encoders.feature_layout import LIMIT
from crib_env.envs.adapters import sampling_legally, whole_action, with_mask
from crib_env.envs.cribbage import OPENING_KEYS, Batch, Opening
from crib_env.envs.driver import LABELS_SIZE, labels_of
from crib_env.envs.options import Options, option
from crib_env.envs.render import RENDER_MODES, checked_render_mode, render
from crib_env.errors import CribError, FixedOptions
from crib_env.jit import Array, Record
from crib_env.rules import Rules, RulesLike

PLAYERS = ("player_0", "player_1")  # by seat


class CribbageAECEnv(FixedOptions, AECEnv):
    """An episode is a game, and rewards sum to zero. A player is asked only where it has a choice."""

    metadata = {  # noqa: RUF012 (PettingZoo's own attribute)
        "name": "cribbage_v0",
        "render_modes": RENDER_MODES,
        "render_fps": 1,
        "is_parallelizable": False,
    }
    rules: Rules

    def __init__(
        self,
        rules: RulesLike = Options.rules,
        reward: str = Options.reward,
        observation: str = Options.observation,
        on_illegal: str | None = Options.on_illegal,
        render_mode: str | None = None,
        labels: bool = Options.labels,
    ) -> None:
        super().__init__()
        self.render_mode = checked_render_mode(render_mode)
        if reward == "luck_free":
            raise CribError(
                "The luck_free reward needs Cribbage-v0's one-deal episodes. Use win_chance here."
            )
        options = Options(
            rules=rules,
            reward=reward,
            observation=observation,
            on_illegal=on_illegal,
            labels=labels,
            mask_in_observation=True,
        )
        self._batch = Batch(1, options)
        self._batch.seat_caller_twice()
        self._fix(**vars(self._batch.options) | {"opponent": None})
        self._rng: np.random.Generator | None = None
        self.possible_agents = list(PLAYERS)
        self.agents: list[str] = []
        self.agent_selection = PLAYERS[0]
        self._tie({player: spaces.Discrete(N_ACTIONS) for player in PLAYERS})
        self.observation_spaces = {player: deepcopy(self._batch.observation_space) for player in PLAYERS}
        seat_size = self._batch.encoder.size + LABELS_SIZE + 1
        self.state_space = spaces.Box(-LIMIT, LIMIT, (len(PLAYERS) * seat_size,), np.float32)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._tie(self.action_spaces)

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        if isinstance(options, dict):  # PettingZoo wants foreign options ignored; misspelt ones still raise
            options = {
                key: value for key, value in options.items() if get_close_matches(str(key), OPENING_KEYS)
            }
        opening = self._batch.opening(options) or Opening()
        if seed is not None or self._rng is None:
            self._rng, _ = np_random(seed)
        opening.set_up(self._started_game(), int(self._rng.integers(2**63)))
        self._batch.adopt(np.ones(1, bool))
        self.agents = list(PLAYERS)
        self.rewards, self._cumulative_rewards = dict.fromkeys(PLAYERS, 0.0), dict.fromkeys(PLAYERS, 0.0)
        self.terminations, self.truncations = dict.fromkeys(PLAYERS, False), dict.fromkeys(PLAYERS, False)
        self.infos: dict[str, dict[str, Any]] = {player: {} for player in PLAYERS}
        self.agent_selection = PLAYERS[self._batch.slots["seat"][0]]
        self._show()

    def observe(self, agent: str) -> dict[str, Array]:
        """What `agent` may know. Its mask is all zero unless it is on turn."""
        game, seat = self._started_game(), option("agent", agent, PLAYERS)
        observations = self._batch.encoder.encode(view_of(game, seat), self._batch.statistics)
        return with_mask(observations[0], self._mask(agent))

    def state(self) -> Array:
        """The whole game, for a central critic. By seat: the observation, the labels, and 1 if on turn."""
        seen = [self.observe(player) for player in PLAYERS]
        parts = [
            (s["observation"], labels, [s["action_mask"].any()])
            for s, labels in zip(seen, self._labels(), strict=True)
        ]
        return np.concatenate([*parts[0], *parts[1]], dtype=np.float32)

    def step(self, action: Any) -> None:
        if not self.agents:
            raise CribError("No game is under way. Call reset() before step().")
        player = self.agent_selection
        if self.terminations[player] or self.truncations[player]:
            self._was_dead_step(action)
            return
        self._batch.step(np.array([whole_action(action, N_ACTIONS)]))
        slot, seat = self._batch.slots[0], PLAYERS.index(player)

        self._cumulative_rewards[player] = 0.0
        self.rewards = dict(zip(PLAYERS, slot["rewards"].tolist(), strict=True))
        self._accumulate_rewards()
        if slot["done"]:
            self.terminations = dict.fromkeys(PLAYERS, True)
            margin = int(slot["margin"]) * (1, -1)[seat]
            self.infos[player] = {"margin": margin, "forfeited": bool(slot["forfeited"])}
            self.infos[PLAYERS[1 - seat]] = {"margin": -margin, "forfeited": False}
        self.agent_selection = PLAYERS[1 - seat if slot["done"] else slot["seat"]]
        self._show()

    def render(self) -> str | Array | None:
        """The game as the player on turn sees it."""
        return render(self._started_game(), PLAYERS.index(self.agent_selection), self.render_mode)

    def close(self) -> None:
        """There is nothing to release. PettingZoo requires this of environments that render."""

    def _tie(self, plain: dict[str, Any]) -> None:
        """Have each player's action space sample the actions that are legal for it."""
        self.action_spaces = {p: sampling_legally(plain[p], partial(self._mask, p)) for p in PLAYERS}

    def _mask(self, player: str) -> Array:
        return self._batch.masks[0] * (player == self.agent_selection)

    def _labels(self) -> Array:
        """By seat."""
        return labels_of(self._batch.slots["game"].repeat(2), np.arange(2))

    def _show(self) -> None:
        """After a reset or a step, give the labels and the picture that were asked for."""
        if self._batch.options.labels:
            for player, labels in zip(PLAYERS, self._labels(), strict=True):
                self.infos[player] = self.infos[player] | {"labels": labels}
        if self.render_mode == "human":
            self.render()

    def _started_game(self) -> Record:
        if self._rng is None:
            raise CribError("No game has begun. Call reset() first.")
        return self._batch.slots["game"][0]


def pettingzoo_env(rules: RulesLike = "standard", **options: Any) -> CribbageAECEnv:
    """The two-player environment. docs/environment.md lists the `options`."""
    return CribbageAECEnv(rules, **options)
