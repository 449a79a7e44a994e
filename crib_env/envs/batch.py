"""A `Driver` that is set up from `Options`, and gives observations. Each environment wraps one."""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cache
from itertools import compress
from typing import Any, cast

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from crib_env import start
from crib_env.agent import forbidden
from crib_env.core.actions import N_ACTIONS, N_DISCARDS
from crib_env.core.engine import OVER
from crib_env.encoders import get_encoder
from crib_env.encoders.feature_layout import LIMIT
from crib_env.envs import episodes
from crib_env.envs.driver import Driver, Player
from crib_env.envs.options import MAX_GAMES, Forfeits, Opponents, Options, mix_of, whole_option
from crib_env.envs.rewards import LUCK_FREE, REWARDS, SCALES, WIN_CHANCE, RewardScales
from crib_env.envs.spaces import Observation, space_with_mask, with_mask
from crib_env.envs.threads import MAX_THREADS
from crib_env.errors import CribError, IllegalMoveError, unknown
from crib_env.jit import Array, Record, bind
from crib_env.rules import Rules, blank_games, get_rules
from crib_env.statistics import WIN, default_statistics


class NotResetError(CribError, ResetNeeded):
    """A step or a picture was asked for with no episode under way."""


@cache
def _bound_count_illegal() -> Callable[..., int]:
    return bind(episodes.count_illegal, np.empty(0, episodes.SLOT), np.empty(0, np.int64))


class Batch(Driver):
    """`n` games, each between a learner in seat 0 and an opponent.

    A slot whose episode has ended spends its next step on beginning another, unless `restart_at_once`.
    """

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
            whole_option("num_envs", n, MAX_GAMES),
            get_rules(options.rules),
            whole_option("threads", threads, MAX_THREADS),
            reward_kind=reward_kind,
            one_deal=one_deal,
            late_starts=options.late_starts,
            restart_at_once=restart_at_once,
        )
        stakes = self.rules.game_points if options.stakes == "game_points" else WIN
        self.use_statistics(
            (options.model or default_statistics()).with_stakes(stakes), options.point_bonus, options.board
        )
        levels = options.level_rewards and one_deal and reward_kind in (WIN_CHANCE, LUCK_FREE)
        scale = SCALES[options.reward] if options.scale_rewards else 1.0
        board = self.reward_stats["board"][0] if levels else None
        self._scales = RewardScales(scale, board) if levels or scale != 1 else None
        self._forfeits = Forfeits(options.on_illegal)
        self.encoder = get_encoder(options.observation)
        self.gives_labels, self._mask_inside = options.labels, options.mask_in_observation
        box = spaces.Box(-LIMIT, LIMIT, (self.encoder.size,), np.float32)
        self.observation_space: spaces.Space[Any] = (
            space_with_mask(box, N_ACTIONS) if self._mask_inside else box
        )
        self.seeded, self._allows_self_play = False, allows_self_play
        self.set_opponents(options.opponent)

    def set_opponents(self, opponents: Opponents) -> None:
        """Change the opponents, even in games under way. `opponent_of` gives each game's index in the mix."""
        players, choice = mix_of(opponents, len(self.slots))
        if not self._allows_self_play and any(player is None for player in players):
            raise CribError(
                "This environment has one seat. For self-play use gymnasium.make_vec, or PettingZoo."
            )
        self.seat([None, *players], np.column_stack([np.zeros_like(choice), choice + 1]))
        self.opponent_of = choice

    def seat(self, players: Sequence[Player], choice: Array) -> None:
        was_caller = self.slots["players"][:, episodes.OPPONENT] == episodes.CALLER
        super().seat(players, choice)
        taken_over = (self.slots["players"][:, episodes.OPPONENT] == episodes.CALLER) & ~was_caller
        if (taken_over := taken_over & ~self.slots["ended"]).any():
            self.take_up(taken_over)  # that seat's rewards were not being computed

    def seat_caller_twice(self) -> None:
        """From now on, `step` takes the moves of both seats. Each slot's `seat` says which is on turn."""
        self.seat([None], np.zeros((len(self.slots), 2), np.int64))

    def seed(self, rng: np.random.Generator) -> None:
        """Give every slot a new stream of games, and start the first."""
        super().seed(rng)
        self.seeded = True
        self.begin()

    def adopt(self, chosen: Array) -> None:
        """Call this after writing games into the `chosen` slots, with cards dealt and no discard made."""
        self.slots["needs"][chosen] = self.rules.target - self.slots["game"]["score"][chosen]
        self.take_up(chosen)
        self.seeded = True

    def step(self, actions: Array) -> None:
        """Play `actions` (one a slot) and the opponents' answers. An error changes nothing."""
        if not self.seeded:
            raise NotResetError("Call reset() before step().")
        actions = np.ascontiguousarray(actions, np.int64)
        if (illegal := _bound_count_illegal()(self.slots, actions)) > self._forfeits.left:
            raise self._illegal(actions)
        scales = None if self._scales is None else self._scales.of(self.slots)  # before a new deal begins
        self.advance(actions)
        self._forfeits.left -= illegal
        if scales is not None:
            self.slots["rewards"] *= scales[:, None]

    def observations(self) -> Observation:
        """New arrays, with an observation for the seat to act in each game."""
        observations = self.observe(self.encoder)
        return with_mask(observations, self.masks) if self._mask_inside else observations

    def action_masks(self) -> Array:
        """Which actions are legal: a new bool array, shape (n, 28)."""
        return self.masks.astype(np.bool_)

    def info(self) -> dict[str, Array]:
        """New arrays, with what goes with each observation."""
        if self.gives_labels:
            return {"action_mask": self.masks.copy(), "labels": self.labels()}
        return {"action_mask": self.masks.copy()}

    def restart_finished(self, observations: Observation) -> None:
        """Begin a new episode wherever the last step ended one, and overwrite those `observations`."""
        done = self.slots["done"].copy()
        self.begin(done)
        if self._mask_inside:
            observations["action_mask"][done] = self.masks[done]
            observations = observations["observation"]
        observations[done] = self.encoder.encode(self.views[done], self.statistics)

    def _illegal(self, actions: Array) -> IllegalMoveError:
        index = int((forbidden(actions, self.masks) & ~self.slots["ended"]).argmax())
        game, seat, action = self.slots["game"][index], self.slots["seat"][index], actions[index]
        discarding = self.masks[index, 0]
        if not 0 <= action < N_ACTIONS:
            cause = f"actions run from 0 to {N_ACTIONS - 1}"
        elif discarding or action < N_DISCARDS:
            cause = "it is time to discard" if discarding else "the discard is already made"
        elif action - N_DISCARDS in game["held"][seat] >> 2:
            cause = f"it would take the count from {game['count']} past 31"
        else:
            cause = "the hand holds no card of that rank"
        return self._forfeits.error(actions, self.masks, index, cause)


# JOINED
# What callers hand to every environment: actions, and the options of `reset`.
def whole_action(action: Any) -> int:
    """`action` as an integer that fits in 64 bits. The core decides later whether it is legal."""
    try:
        number = operator.index(action)
        if number.bit_length() < 64:
            return number
    except TypeError:
        pass
    raise CribError(f"An action must be one whole number from 0 to {N_ACTIONS - 1}, not {action!r:.60}.")


@dataclass(frozen=True)
class Opening:
    """Where a game starts. Lists are by seat, and whatever is None is left to chance and the rules."""

    scores: Any = None
    dealer: Any = None
    hands: Any = None
    starter: Any = None

    @classmethod
    def from_options(cls, options: Mapping[str, Any] | None, rules: Rules) -> "Opening | None":
        """The opening that `reset(options=...)` asks for, if any. A bad one raises before any change."""
        if options is not None and not isinstance(options, Mapping):
            raise CribError(f"options must be a dict such as {{'scores': [100, 90]}}, not {options!r:.60}.")
        if not options:
            return None
        for key in options.keys() - OPTION_NAMES:
            raise unknown("reset option", key, OPTION_NAMES)
        opening = cls(**options)
        opening.set_up(blank_games(rules, 1)[0], seed=0)
        return opening

    def set_up(self, game: Record, seed: int) -> None:
        """Start `game` here, and deal."""
        start.start(game, seed, self.dealer, self.scores)
        start.deal(game, self.hands, self.starter)


OPTION_NAMES = tuple(field.name for field in fields(Opening))


class Resetter:
    """Resets a batch. It reseeds the games only when it is given a different random generator."""

    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self._rng: np.random.Generator | None = None

    def reset(
        self, rng: np.random.Generator, openings: Sequence[Opening | None] = (), chosen: Array | None = None
    ) -> None:
        """Begin an episode in the `chosen` games (bool; by default all).

        `openings` is empty or has one for each game. An opening, or a new generator, starts a new game.
        """
        batch, slots = self._batch, self._batch.slots
        chosen = np.ones(len(slots), bool) if chosen is None else chosen
        opened = chosen & (np.array([opening is not None for opening in openings]) if openings else False)
        if rng is self._rng:
            slots["game"]["phase"][opened] = OVER
            batch.begin(chosen)
        elif chosen.all():
            batch.seed(rng)
        else:  # the others finish their games first
            slots["stream"], slots["games"] = rng.integers(2**63, size=len(slots)), 0
            batch.begin(chosen, fresh=True)
        self._rng = rng
        if opened.any():
            for game, opening in compress(zip(slots["game"], openings, strict=True), opened):
                cast(Opening, opening).set_up(game, int(game["seed"]))
            batch.adopt(opened)
