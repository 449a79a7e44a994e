"""Both seats of a game, as a PettingZoo AEC environment."""

from difflib import get_close_matches
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.utils.seeding import np_random
from pettingzoo import AECEnv

from crib_env.core import engine
from crib_env.core.actions import N_ACTIONS, fill_mask, is_legal, legal_in_game, take_action
from crib_env.core.jit import Array, Record
from crib_env.core.observation import OBSERVATIONS, observe
from crib_env.core.rewards import LUCK_FREE, REWARDS, forfeit_reward, standing
from crib_env.core.tables import bundled_tables
from crib_env.core.view import VIEW, fill_view
from crib_env.envs.batch import observation_space, option
from crib_env.envs.inputs import OPTION_NAMES, Opening, whole_action
from crib_env.envs.render import RENDER_MODES, checked_render_mode, render, seat_view
from crib_env.errors import CribError
from crib_env.rules import RulesLike, blank_games, get_rules

PLAYERS = ("player_0", "player_1")  # by seat


class CribbageAECEnv(AECEnv):
    """An episode is a game, and rewards sum to zero. A player is asked only where it has a choice."""

    metadata = {  # noqa: RUF012 (PettingZoo's own attribute)
        "name": "cribbage_v0",
        "render_modes": RENDER_MODES,
        "render_fps": 1,
        "is_parallelizable": False,
    }

    def __init__(
        self,
        rules: RulesLike = "standard",
        reward: str = "win",
        observation: str = "features",
        on_illegal: str = "forfeit",
        render_mode: str | None = None,
    ) -> None:
        super().__init__()
        self.rules = get_rules(rules)
        self.render_mode = checked_render_mode(render_mode)
        self._reward = option("reward", reward, REWARDS)
        if self._reward == LUCK_FREE:
            raise CribError(
                "The luck_free reward needs Cribbage-v0's one-deal episodes. Use win_chance here."
            )
        self._observation = option("observation", observation, OBSERVATIONS)
        self._raises = option("on_illegal", on_illegal, ("forfeit", "raise")) == 1
        self._games = blank_games(self.rules, 1)
        self._rng: np.random.Generator | None = None
        self.possible_agents = list(PLAYERS)
        self.agents: list[str] = []
        self.action_spaces = {player: spaces.Discrete(N_ACTIONS) for player in PLAYERS}
        self.observation_spaces = {
            player: spaces.Dict(
                observation=observation_space(self._observation),
                action_mask=spaces.Box(0, 1, (N_ACTIONS,), np.int8),
            )
            for player in PLAYERS
        }

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        if isinstance(options, dict):  # PettingZoo wants foreign options ignored; misspelt ones still raise
            options = {
                key: value for key, value in options.items() if get_close_matches(str(key), OPTION_NAMES)
            }
        opening = Opening.from_options(options, self.rules) or Opening()
        if seed is not None or self._rng is None:
            self._rng, _ = np_random(seed)
        opening.set_up(self._games[0], int(self._rng.integers(2**63)))
        self._paid = self._standing()
        self.agents = list(PLAYERS)
        self.rewards, self._cumulative_rewards = dict.fromkeys(PLAYERS, 0.0), dict.fromkeys(PLAYERS, 0.0)
        self.terminations, self.truncations = dict.fromkeys(PLAYERS, False), dict.fromkeys(PLAYERS, False)
        self.infos: dict[str, dict[str, Any]] = {player: {} for player in PLAYERS}
        self.agent_selection = PLAYERS[engine.seat_to_act(self._games[0])]
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> dict[str, Array]:
        """What `agent` may know. Its mask is all zero unless it is on turn."""
        game, seat = self._started_game(), option("agent", agent, PLAYERS)
        views, mask = np.zeros(1, VIEW), np.zeros(N_ACTIONS, np.int8)
        fill_view(views[0], game, seat)
        if agent == self.agent_selection:
            fill_mask(mask, legal_in_game(game, seat))
        return {"observation": observe(views, self._observation, bundled_tables())[0], "action_mask": mask}

    def step(self, action: Any) -> None:
        if not self.agents:
            raise CribError("No game is under way. Call reset() before step().")
        player = self.agent_selection
        if self.terminations[player] or self.truncations[player]:
            self._was_dead_step(action)
            return
        game, seat, action = self._games[0], PLAYERS.index(player), whole_action(action)
        legal = is_legal(game, seat, action)
        reward = self._move(seat, action) if legal else self._forfeit(seat, action)

        self._cumulative_rewards[player] = 0.0
        self.rewards = {player: reward, PLAYERS[1 - seat]: 0.0 - reward}
        self._accumulate_rewards()
        if game["phase"] == engine.OVER:
            self.terminations = dict.fromkeys(PLAYERS, True)
            margin = int(game["score"][seat] - game["score"][1 - seat])
            self.infos[player] = {"margin": margin, "forfeited": not legal}
            self.infos[PLAYERS[1 - seat]] = {"margin": -margin, "forfeited": False}
            self.agent_selection = PLAYERS[1 - seat]
        else:
            self.agent_selection = PLAYERS[engine.seat_to_act(game)]
        if self.render_mode == "human":
            self.render()

    def render(self) -> str | None:
        """The game as the player on turn sees it."""
        return render(self._started_game(), PLAYERS.index(self.agent_selection), self.render_mode)

    def close(self) -> None:
        """There is nothing to release. PettingZoo requires this of environments that render."""

    def _move(self, seat: int, action: int) -> float:
        """Make a legal move, and return the mover's reward."""
        game = self._games[0]
        take_action(game, seat, action)
        before, self._paid = self._paid, self._standing()
        if game["phase"] == engine.DEAL:
            engine.deal_cards(game)
        return self._paid - before if seat == 0 else before - self._paid

    def _forfeit(self, seat: int, action: int) -> float:
        game = self._games[0]
        if self._raises:
            seat_view(game, seat).cards_for(action)  # raises, naming the cause
        game["winner"], game["phase"], game["score"][1 - seat] = 1 - seat, engine.OVER, game["target"]
        return float(forfeit_reward(game, self._reward))

    def _standing(self) -> float:
        """Seat 0's, as in `rewards.standing`."""
        return float(standing(self._games[0], 0, self._reward, bundled_tables()[0]))

    def _started_game(self) -> Record:
        if self._rng is None:
            raise CribError("No game has begun. Call reset() first.")
        return self._games[0]


def pettingzoo_env(rules: RulesLike = "standard", **options: Any) -> CribbageAECEnv:
    """The two-player environment. `options` are `reward`, `observation`, `on_illegal` and `render_mode`."""
    return CribbageAECEnv(rules, **options)
