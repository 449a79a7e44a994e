"""The games that a run learns from, and the league of opponents in them.

The learner plays itself, fixed agents, and past snapshots that are drawn by how hard they are to beat.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from crib_agents.players.specs import split_name
from crib_agents.policy.agent import PolicyAgent
from crib_agents.policy.file import Policy
from crib_agents.training.config import SNAPSHOTS, Config, LeagueConfig, Shares, share_at, turning_points
from crib_env.agent import Agent
from crib_env.envs.cribbage import Batch
from crib_env.envs.driver import restore_positions
from crib_env.envs.episodes import LEARNER, SLOT, SLOT_BYTES
from crib_env.envs.options import SELF, Options, share_out
from crib_env.jit import Array
from crib_env.statistics import Statistics

SNAPSHOT_TURN = 16  # updates for which one snapshot is played: enough for several whole games in each slot
RECORD_KEPT = 0.5  # how much of a snapshot's record is kept when its next turn begins
PRIOR_GAMES = 200  # a record starts as this many games, half of them won


class TrainingGames(Batch):
    """Its rewards are all of about one size, and it counts each slot's games and wins for the league."""

    def __init__(self, config: Config, statistics: Statistics | None = None) -> None:
        env = config.env
        options = Options(
            rules=config.rules,
            reward=env.reward,
            episode=env.episode,
            observation=env.observation,
            model=statistics,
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


@dataclass
class Snapshot:
    policy: Policy
    played: float = 0.0
    won: float = 0.0  # by the learner

    @property
    def win_rate(self) -> float:
        return (self.won + PRIOR_GAMES / 2) / (self.played + PRIOR_GAMES)


class League:
    """Each slot of the batch keeps one kind of opponent, until the shares change. All the snapshot slots
    face the same snapshot, so that its moves take one pass of its network.
    """

    def __init__(
        self, shares: Mapping[str, Shares], fixed: Mapping[str, Agent], config: LeagueConfig, slots: int
    ) -> None:
        self.config, self._shares, self._fixed, self._slots = config, shares, fixed, slots
        self.names = [name for name, share in shares.items() if np.any(share)]
        self.choice = self.seating(0)
        self.snapshots: list[Snapshot] = []
        self.playing = 0  # whose turn it is, among the snapshots

    def seating(self, done: float) -> Array:
        """Each slot's place in `names`, once the fraction `done` of the run is over."""
        return share_out([share_at(self._shares[name], done) for name in self.names], self._slots)

    def chances(self) -> Array:
        """With a focus of 50, a snapshot that wins 2 points more often is drawn e times as often."""
        weights = np.exp(self.config.focus * (0.5 - np.array([s.win_rate for s in self.snapshots])))
        return weights / weights.sum()

    def opponents(
        self, policy: Callable[[], Policy], update: int, rng: np.random.Generator
    ) -> list[Agent | None]:
        """The agents for one rollout, in the order of `names`. `policy` copies the learner's.

        None stands for the learner itself, which then plays and learns from both seats.
        """
        agents: dict[str, Agent | None] = dict(self._fixed)
        if SELF in self.names:
            agents[SELF] = None if self.config.both_seats else PolicyAgent(policy())
        if SNAPSHOTS in self.names:
            if update % SNAPSHOT_TURN == 0:
                self._begin_turn(policy(), rng)
            agents[SNAPSHOTS] = PolicyAgent(self.snapshots[self.playing].policy)
        return [agents[name] for name in self.names]

    def snapshot_results(self, played: Array, won: Array) -> tuple[int, int]:
        """The games played and won against the snapshot, from the counts of every slot."""
        slots = np.array(self.names)[self.choice] == SNAPSHOTS
        return int(played[slots].sum()), int(won[slots].sum())

    def record(self, played: int, won: int) -> None:
        if self.snapshots:
            self.snapshots[self.playing].played += played
            self.snapshots[self.playing].won += won

    def figures(self) -> dict[str, float]:
        """For the curves."""
        shares = {
            f"league/share/{split_name(name)[0]}": float(np.mean(self.choice == i))
            for i, name in enumerate(self.names)
        }
        if not self.snapshots:
            return shares
        return shares | {
            "league/size": len(self.snapshots),
            "league/opponent_steps": self.snapshots[self.playing].policy.steps,
            "league/win_rate": self.snapshots[self.playing].win_rate,
            "league/lowest_win_rate": min(snapshot.win_rate for snapshot in self.snapshots),
        }

    def _begin_turn(self, policy: Policy, rng: np.random.Generator) -> None:
        if not self.snapshots or policy.steps - self.snapshots[-1].policy.steps >= self.config.snapshot_steps:
            if len(self.snapshots) == self.config.size:
                del self.snapshots[int(np.argmax([s.win_rate for s in self.snapshots]))]  # the easiest
            self.snapshots.append(Snapshot(policy))
        self.playing = int(rng.choice(len(self.snapshots), p=self.chances()))
        self.snapshots[self.playing].played *= RECORD_KEPT
        self.snapshots[self.playing].won *= RECORD_KEPT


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


def league_warnings(config: Config, ranks: int) -> Iterator[str]:
    """Of the opponents that a run would not really meet."""
    league = League(config.opponents, {}, config.league, config.env.games)
    seated = {i for done in turning_points(config.opponents) for i in league.seating(done).tolist()}
    for name in (name for i, name in enumerate(league.names) if i not in seated):
        yield (
            f"The opponent {name} is never played, because its share of env.games ({config.env.games:,}) "
            "rounds to no game. Raise its share or env.games."
        )
    a_turn = SNAPSHOT_TURN * config.rollout * ranks
    second = a_turn * ceil(config.league.snapshot_steps / a_turn)  # in steps. The first is taken at 0.
    if SNAPSHOTS in league.names and second >= config.total_steps(ranks):
        yield (
            f"The snapshots opponent is only ever the {'starting' if config.start_from else 'untrained'} "
            f"network, because the run ends before the next snapshot, at {second:,} steps "
            f"(league.snapshot_steps, rounded up to a multiple of {SNAPSHOT_TURN} updates). Take snapshots "
            "sooner, train for longer, or leave snapshots out of opponents."
        )
