"""`Pegging-v0`: the play game. An action is the rank to lay, and an episode is one deal."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from crib_env.agent import Agent, forbidden
from crib_env.cards import RANKS
from crib_env.envs.adapters import EnvBatch, Info, SingleEnv, VectorEnv
from crib_env.envs.driver import OPPONENT_HAND, labels_of
from crib_env.envs.episodes import OPPONENT
from crib_env.envs.options import MAX_ENVS, SELF, SharedOptions, player_for, whole_option
from crib_env.envs.play_game import (
    N_RANKS,
    OBSERVATION_SIZE,
    PeggingDeals,
    PlayGame,
    Policy,
    PolicyPegger,
    observations_of,
)
from crib_env.errors import CribError
from crib_env.jit import Array, Record

FORFEIT = -40.0  # worse than the rest of any deal


@dataclass(frozen=True)
class PeggingOptions(SharedOptions):
    opponent: str | Agent | Policy = "heuristic"
    ranks: str = RANKS
    hands: str = "kept"


class PeggingEnv(SingleEnv):
    def _make_batch(self, n: int, **options: Any) -> "PeggingBatch":
        return PeggingBatch(n, PeggingOptions.of(**options))


class PeggingVectorEnv(VectorEnv):
    def _make_batch(self, n: int, **options: Any) -> "PeggingBatch":
        return PeggingBatch(n, PeggingOptions.of(**options))


class PeggingBatch(EnvBatch):
    """`n` deals. In self-play seat 0 is the pone, and a step's reward goes to whoever laid its card."""

    def __init__(self, n: int, options: PeggingOptions) -> None:
        n = whole_option("num_envs", n, MAX_ENVS)
        self.deals = PeggingDeals(PlayGame(options.ranks, options.hands), n)
        self.opponent = _opponent(options.opponent)
        self.masks, self.rewards = np.zeros((n, N_RANKS), np.int8), np.zeros(n)
        self._forfeited, self._paid = np.zeros(n, bool), np.zeros(n, np.int64)
        self.ended = self.deals.turns["over"]
        super().__init__(options, Box(0, 4, (OBSERVATION_SIZE,), np.float32))

    def set_opponents(self, opponent: str | Agent | Policy) -> None:
        agent = _opponent(opponent)
        if (agent is None) != (self.opponent is None):
            raise CribError(f"Pegging-v0 cannot change to or from {SELF!r}. Make a new environment.")
        self.opponent = agent

    def opening(self, options: Any) -> None:
        if options:
            raise CribError(f"Pegging-v0 takes no options in reset, and was given {options!r:.60}.")

    def reset(self, rng: np.random.Generator, openings: Sequence[Any], chosen: Array | None = None) -> None:
        self._rng = rng
        self.begin(np.ones(len(self.masks), bool) if chosen is None else chosen)

    def begin(self, chosen: Array) -> None:
        where = np.flatnonzero(chosen)
        dealers = np.ones_like(where) if self.opponent is None else self._rng.integers(2, size=len(where))
        self.deals.deal(where, dealers, self._rng)
        self._forfeited[where], self._paid[where] = False, 0
        self._let_opponent_play()

    def step(self, actions: Array) -> None:
        turns, ended = self.deals.turns, self.deals.turns["over"].copy()
        illegal, signs = forbidden(actions, self.masks) & ~ended, 1 - 2 * turns["seat"]
        forfeits = int(np.count_nonzero(illegal))
        self._check_step(actions, forfeits)
        if forfeits:
            self._forfeits_left -= forfeits
            self._forfeited[illegal], turns["over"][illegal], turns["mask"][illegal] = True, True, 0
        moving = np.flatnonzero(~turns["over"])
        self.deals.lay(moving, actions[moving].astype(np.int64))
        self._let_opponent_play()
        self.rewards = np.where(illegal, FORFEIT, signs * (turns["net"] - self._paid))
        self._paid[:] = turns["net"]
        if ended.any():
            self.begin(ended)

    def encode(self, chosen: Array | None = None) -> Array:
        return observations_of(self.deals.views if chosen is None else self.deals.views[chosen])

    def info(self) -> Info:
        dealer = self.deals.views["dealer"].copy()
        info = {"action_mask": self.masks.copy(), "dealer": dealer, "forfeited": self._forfeited.copy()}
        if self.options.labels:  # only ranks are hidden in this game
            held = labels_of(self.deals.games, self.deals.turns["seat"])[:, OPPONENT_HAND]
            info["labels"] = held.reshape(-1, N_RANKS, 4).sum(axis=2)
        return info

    def position(self, index: int) -> tuple[Record, int]:
        return self.deals.games[index], int(self.deals.turns["seat"][index])

    def why_illegal(self, index: int, action: int) -> str:
        return "lay a rank that is held and fits within 31"

    def _let_opponent_play(self) -> None:
        self.started = False  # an opponent that fails leaves deals that only a reset can mend
        if self.opponent is not None:
            self.deals.let_play(self.opponent, OPPONENT)
        self.masks, self.ended, self.started = self.deals.turns["mask"], self.deals.turns["over"], True


def _opponent(given: object) -> Agent | None:
    if isinstance(given, str | Agent):
        return player_for(given)
    if callable(given):
        return PolicyPegger(given)
    raise CribError(
        f"An opponent must be a baseline's name, {SELF!r}, a crib_env.Agent, or a function from observations "
        f"and masks to probabilities; not {given!r:.80}."
    )
