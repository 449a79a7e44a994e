"""`Cribbage-v0`: whole games, or their deals, against an opponent. See docs/environment.md."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cache
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from crib_env.core.engine import OVER
from crib_env.encoders import get_encoder
from crib_env.encoders.feature_layout import LIMIT
from crib_env.envs.adapters import EnvBatch, Info, SingleEnv, VectorEnv
from crib_env.envs.driver import Driver, Player
from crib_env.envs.episodes import CALLER, LEARNER, OPPONENT, SLOT, count_illegal
from crib_env.envs.options import MAX_ENVS, SELF, Opponents, Options, mix_of, whole_option
from crib_env.envs.rewards import LUCK_FREE, REWARDS, SCALES, WIN_CHANCE, RewardScales
from crib_env.envs.threads import MAX_THREADS
from crib_env.errors import CribError, unknown
from crib_env.jit import Array, Record, bind
from crib_env.rules import blank_games, deal_given, get_rules, start_given
from crib_env.seat import SeatView, why_illegal
from crib_env.statistics import WIN, default_statistics


class CribbageEnv(SingleEnv):
    """The learner sits in seat 0, and is asked only where it has a choice. It takes `Options`."""

    def _make_batch(self, n: int, **options: Any) -> "Batch":
        return Batch(n, Options.of(**options))


class CribbageVectorEnv(VectorEnv):
    """It also takes `threads`, and a mix of opponents that may include the learner itself."""

    def _make_batch(self, n: int, threads: int = 1, **options: Any) -> "Batch":
        batch = Batch(n, Options.of(**options), threads=threads, allows_self_play=True)
        opponent = options.get("opponent")
        self._mixed = isinstance(opponent, list | tuple | Mapping) or opponent == SELF
        self._fix(threads=threads)
        return batch

    def set_opponents(self, opponent: Opponents) -> None:
        super().set_opponents(opponent)
        self._mixed = True

    def _play(self, actions: Array) -> tuple[Array, Info]:
        if not self._mixed:
            return super()._play(actions)
        slots, seats = self._batch.slots, self._batch.slots["seat"].copy()
        self._batch.step(actions)
        return slots["rewards"][np.arange(self.num_envs), seats], {"rewards": slots["rewards"].copy()}

    def _info(self, **more: Array) -> Info:
        if self._mixed:
            more["seat"] = self._batch.slots["seat"].astype(np.int64)
            more["opponent"] = self._batch.opponent_of.copy()
        return super()._info(**more)


@dataclass(frozen=True)
class Opening:
    """Where a game starts. Lists are by seat, and whatever is None is left to chance and the rules."""

    scores: Any = None
    dealer: Any = None
    hands: Any = None
    starter: Any = None

    def set_up(self, game: Record, seed: int) -> None:
        """Start `game` here, and deal."""
        start_given(game, seed, self.dealer, self.scores)
        deal_given(game, self.hands, self.starter)


OPENING_KEYS = tuple(field.name for field in fields(Opening))


class Batch(Driver, EnvBatch):
    """A `Driver` that is set up from `Options`: `n` games between a learner in seat 0 and an opponent."""

    def __init__(
        self,
        n: int,
        options: Options,
        *,
        threads: int = 1,
        restart_at_once: bool = False,
        allows_self_play: bool = False,
    ) -> None:
        reward_kind, one_deal = REWARDS.index(options.reward), options.episode == "deal"
        super().__init__(
            whole_option("num_envs", n, MAX_ENVS),
            get_rules(options.rules),
            whole_option("threads", threads, MAX_THREADS),
            reward_kind=reward_kind,
            one_deal=one_deal,
            late_starts=options.late_starts,
            restart_at_once=restart_at_once,
        )
        self._view_fields()
        self.encoder = get_encoder(options.observation)
        box = Box(-LIMIT, LIMIT, (self.encoder.size,), np.float32)
        EnvBatch.__init__(self, replace(options, rules=self.rules), box)

        stakes = self.rules.game_points if options.stakes == "game_points" else WIN
        statistics = (options.model or default_statistics()).with_stakes(stakes)
        self.use_statistics(statistics, options.point_bonus, options.board)
        levels = options.level_rewards and one_deal and reward_kind in (WIN_CHANCE, LUCK_FREE)
        scale = SCALES[options.reward] if options.scale_rewards else 1.0
        board = self.reward_stats["board"][0] if levels else None
        self._scales = RewardScales(scale, board) if levels or scale != 1 else None

        self._rng: np.random.Generator | None = None  # the one that seeded the games
        self._allows_self_play = allows_self_play
        self.set_opponents(options.opponent)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._view_fields()

    def _view_fields(self) -> None:
        """NumPy is slow to make a view of a field, so these are kept. A copy of the batch needs its own."""
        self.ended, self.rewards = self.slots["ended"], self.slots["rewards"][:, LEARNER]

    # Who plays

    def set_opponents(self, opponent: Opponents) -> None:
        """Change the opponents, even in games under way. `opponent_of` gives each game's index in the mix."""
        players, choice = mix_of(opponent, len(self.slots))
        if not self._allows_self_play and any(player is None for player in players):
            raise CribError(
                "This environment has one seat. For self-play use gymnasium.make_vec, or PettingZoo."
            )
        self.seat([None, *players], np.column_stack([np.zeros_like(choice), choice + 1]))
        self.opponent_of = choice

    def seat(self, players: Sequence[Player], choice: Array) -> None:
        was_caller = self.slots["players"][:, OPPONENT] == CALLER
        super().seat(players, choice)
        taken_over = (self.slots["players"][:, OPPONENT] == CALLER) & ~was_caller & ~self.ended
        if taken_over.any():
            self.take_up(taken_over)  # that seat's rewards were not being computed

    def seat_caller_twice(self) -> None:
        """From now on, `step` takes the moves of both seats. Each slot's `seat` says which is on turn."""
        self.seat([None], np.zeros((len(self.slots), 2), np.int64))

    # Starting

    def seed(self, rng: np.random.Generator) -> None:
        """Give every slot a new stream of games, and start the first."""
        super().seed(rng)
        self.started = True
        self.begin()

    def opening(self, options: Any) -> Opening | None:
        if options is not None and not isinstance(options, Mapping):
            raise CribError(f"options must be a dict such as {{'scores': [100, 90]}}, not {options!r:.60}.")
        if not options:
            return None
        for key in options.keys() - OPENING_KEYS:
            raise unknown("reset option", key, OPENING_KEYS)
        opening = Opening(**options)
        opening.set_up(blank_games(self.rules, 1)[0], seed=0)  # to check it
        return opening

    def reset(
        self, rng: np.random.Generator, openings: Sequence[Opening | None], chosen: Array | None = None
    ) -> None:
        """An opening, or another generator than the last, starts a new game. Else a game deals again."""
        slots = self.slots
        chosen = np.ones(len(slots), bool) if chosen is None else chosen
        opened = {i: opening for i, opening in enumerate(openings) if opening and chosen[i]}
        if rng is self._rng:
            slots["game"]["phase"][list(opened)] = OVER
            self.begin(chosen)
        elif chosen.all():
            self.seed(rng)
        else:  # the others finish their games first
            slots["stream"], slots["games"] = rng.integers(2**63, size=len(slots)), 0
            self.begin(chosen, fresh=True)
        self._rng = rng
        for i, opening in opened.items():
            opening.set_up(slots["game"][i], int(slots["game"]["seed"][i]))
        if opened:
            self.adopt(np.isin(np.arange(len(slots)), list(opened)))

    def adopt(self, chosen: Array) -> None:
        """Call this after writing games into the `chosen` slots, with cards dealt and no discard made."""
        self.slots["needs"][chosen] = self.rules.target - self.slots["game"]["score"][chosen]
        self.take_up(chosen)
        self.started = True

    # A step, and what it gives

    def step(self, actions: Array) -> None:
        actions = np.ascontiguousarray(actions, np.int64)
        illegal = _bound_count_illegal()(self.slots, actions)
        if illegal or not self.started:
            self._check_step(actions, illegal)
        scales = None if self._scales is None else self._scales.of(self.slots)  # before a new deal begins
        self.advance(actions)
        self._forfeits_left -= illegal
        if scales is not None:
            self.slots["rewards"] *= scales[:, None]

    def encode(self, chosen: Array | None = None) -> Array:
        if chosen is None:
            return self.observe(self.encoder)
        return self.encoder.encode(self.views[chosen], self.statistics)

    def info(self) -> Info:
        if self.options.labels:
            return {"action_mask": self.masks.copy(), "labels": self.labels()}
        return {"action_mask": self.masks.copy()}

    def ending(self) -> Info:
        return {"margin": self.slots["margin"].astype(np.int64), "forfeited": self.slots["forfeited"].copy()}

    def position(self, index: int) -> tuple[Record, int]:
        return self.slots["game"][index], int(self.slots["seat"][index])

    def why_illegal(self, index: int, action: int) -> str:
        return why_illegal(SeatView.from_core(self.views[index]), action)


@cache
def _bound_count_illegal() -> Callable[..., int]:
    return bind(count_illegal, np.empty(0, SLOT), np.empty(0, np.int64))
