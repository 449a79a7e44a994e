"""The games that a run learns from: a lean `VecEnv` whose rewards are all of about one size."""

from collections.abc import Mapping, Sequence
from typing import NoReturn

import numpy as np

from crib_agents.training.config import Config
from crib_agents.training.vec_env import BatchVecEnv
from crib_env.agent import Agent
from crib_env.core.jit import Array
from crib_env.envs.batch import Batch
from crib_env.envs.episodes import LEARNER
from crib_env.envs.positions import positions_of, restore_positions
from crib_env.model import Model
from crib_env.model.board import MAX_NEED, SIZE

# What brings each reward to about 1 a deal, or a game.
SCALES = {"win": 1.0, "game_points": 1.0, "points": 0.1, "win_chance": 5.0, "luck_free": 15.0}
USUAL_LEVERAGE, LEAST_LEVERAGE = 0.03, 0.006  # win chance a point


def leverage(board: Array) -> Array:
    """What a point is worth before a deal, by [dealer's need, pone's need]: the slope over ±4 points."""
    needs = np.arange(SIZE)
    low, high = np.maximum(needs - 4, 0), np.minimum(needs + 4, MAX_NEED)
    return (
        (board[low] - board[high]) / (high - low)[:, None] + (board[:, high] - board[:, low]) / (high - low)
    ) / 2


class TrainingGames(BatchVecEnv):
    """It fills no `info`, and counts each slot's games and wins for the league instead."""

    def __init__(self, config: Config, model: Model | None = None) -> None:
        env = config.env
        batch = Batch(
            env.games,
            rules=config.rules,
            reward=env.reward,
            episode=env.episode,
            observation=env.observation,
            threads=env.threads,
            model=model,
            stakes=env.stakes,
            point_bonus=env.point_bonus,
            late_starts=env.late_starts,
            on_illegal="raise",
            restart_at_once=True,
        )
        super().__init__(batch)
        self.driver, self.model, self.slots = batch, batch.model, batch.slots
        self.played, self.won = np.zeros((2, env.games), np.int64)

        # A point is worth ten times more in a close finish than in a rout, and so is its noise. Scaling a
        # whole deal by a number known at its start changes no best move, and lets every deal teach.
        self._scales = np.full((SIZE, SIZE), SCALES[env.reward], np.float32)
        if env.level_rewards and env.episode == "deal" and env.reward in ("win_chance", "luck_free"):
            self._scales *= USUAL_LEVERAGE / (
                np.abs(leverage(batch.reward_model["board"][0])) + LEAST_LEVERAGE
            )

    def seat(self, opponents: Sequence[Agent | None], choice: Array) -> None:
        """Seat `opponents[choice[i]]` in game i, and start the counts afresh. None is the learner again."""
        self._batch.seat([None, *opponents], np.column_stack([np.zeros_like(choice), choice + 1]))
        self.played[:] = self.won[:] = 0

    def seats(self) -> Array:
        """Which seat the learner must act for in each game."""
        return self.slots["seat"].astype(np.int64)

    def observations(self) -> Array:
        return self._batch.observations()

    def positions(self) -> dict[str, Array]:
        return positions_of(self._batch)

    def restore(self, positions: Mapping[str, Array]) -> None:
        restore_positions(self._batch, positions)

    def play(self, actions: Array) -> tuple[Array, Array]:
        """The rewards by game and seat, and which episodes ended."""
        mine, theirs = np.minimum(self.slots["needs"], MAX_NEED).T
        dealing = self.slots["game"]["dealer"] == LEARNER
        scales = np.where(dealing, self._scales[mine, theirs], self._scales[theirs, mine])
        self._batch.step(actions)
        self.played += self.slots["margin"] != 0
        self.won += self.slots["margin"] > 0
        return self.slots["rewards"] * scales[:, None], self.slots["done"].copy()

    def step_wait(self) -> NoReturn:
        raise NotImplementedError("SB3's step has no room for two seats' rewards. Use play.")
