"""The games that a run learns from."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from crib_agents.training.config import Config
from crib_env.agent import Agent
from crib_env.envs.cribbage import Batch
from crib_env.envs.driver import restore_positions
from crib_env.envs.episodes import LEARNER, SLOT, SLOT_BYTES
from crib_env.envs.options import Options
from crib_env.jit import Array
from crib_env.statistics import Statistics


class TrainingGames(Batch):
    """Its rewards are all of about one size, and it counts each slot's games and wins for the league."""

    def __init__(self, config: Config, model: Statistics | None = None) -> None:
        env = config.env
        options = Options(
            rules=config.rules,
            reward=env.reward,
            episode=env.episode,
            observation=env.observation,
            model=model,
            board="measured" if env.board == "learned" else env.board,
            stakes=env.stakes,
            point_bonus=env.point_bonus,
            late_starts=env.late_starts,
            scale_rewards=True,
            level_rewards=env.level_rewards,
            on_illegal="raise",
        )
        if config.signal.kind == "every_move":  # only the curves read its rewards, and points cost least
            options = replace(options, reward="points", episode="deal", scale_rewards=False)
        super().__init__(env.games, options, threads=env.threads)
        self.reward_stats = self.reward_stats.copy()  # a run may learn its board values
        self.played, self.won = np.zeros((2, env.games), np.int64)
        self.episodes = EpisodeTally(env.games)

    def face(self, opponents: Sequence[Agent | None], choice: Array) -> None:
        """Seat `opponents[choice[i]]` in game i, and start the counts afresh. None is the learner again.

        Where the learner is on turn in the opponent's seat, it keeps that seat until the next call.
        """
        others = np.where(self.slots["seat"] == LEARNER, choice + 1, 0)
        self.seat([None, *opponents], np.column_stack([np.zeros_like(choice), others]))
        self.played[:] = self.won[:] = 0

    def seats(self) -> Array:
        """Which seat the learner must act for in each game."""
        return self.slots["seat"].astype(np.int64)

    def restore(self, positions: Mapping[str, Array]) -> None:
        restore_positions(self, positions)
        self.episodes.skip_running()

    def play(self, actions: Array) -> Array:
        """Returns a copy of the slots as the moves left them. Where one is `done`, a new episode begins."""
        decided = self.slots["seat"] == LEARNER
        self.step(actions)
        self.played += self.slots["margin"] != 0
        self.won += self.slots["margin"] > 0
        after = self.slots.view(SLOT_BYTES).copy().view(SLOT)
        self.episodes.add(after["rewards"][:, LEARNER], decided, after["done"])
        self.begin(after["done"])
        return after


class EpisodeTally:
    """The returns and lengths of seat 0's episodes, for the curves. Checkpoints do not hold it."""

    def __init__(self, games: int) -> None:
        self._running, self._whole = np.zeros((2, games)), np.ones(games, bool)
        self._sums, self._ended = np.zeros(2), 0

    def add(self, rewards: Array, decided: Array, ended: Array) -> None:
        self._running[0] += rewards
        self._running[1] += decided
        counted = ended & self._whole
        self._sums += self._running @ counted
        self._ended += int(counted.sum())
        self._running *= ~ended
        self._whole |= ended

    def skip_running(self) -> None:
        """Leave out the episodes under way, whose beginnings were not seen."""
        self._whole[:] = False

    def take(self) -> dict[str, float]:
        """The means over the episodes that have ended since the last call, if any."""
        sums, ended, self._sums, self._ended = self._sums, self._ended, np.zeros(2), 0
        names = "rollout/ep_rew_mean", "rollout/ep_len_mean"  # Stable-Baselines3's
        return dict(zip(names, (sums / ended).tolist(), strict=True)) if ended else {}
