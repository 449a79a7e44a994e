"""A batch of games with no rewards or opponent, for search and for imperfect-information methods."""

import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from crib_env.agent import Agent, as_array, checked_actions
from crib_env.cards import sort_cards
from crib_env.core import engine, hidden
from crib_env.core.actions import N_ACTIONS, fill_mask, is_legal, legal_in_game, take_action
from crib_env.core.engine import DEAL, DISCARD, GAME, NOBODY, PLAY, seat_to_act
from crib_env.core.rng import START_STREAM, derive, derive_each
from crib_env.core.view import VIEW, all_sound, decision_key, fill_view, least_need, recount
from crib_env.encoders import get_encoder
from crib_env.errors import CribError, FixedOptions, IllegalMoveError
from crib_env.jit import Array, kernel
from crib_env.rules import (
    Rules,
    RulesLike,
    blank_games,
    check_seat,
    check_seed,
    get_rules,
    is_whole,
    start_given,
)
from crib_env.seat import SeatView
from crib_env.statistics import default_statistics

MAX_GAMES = 1 << 22  # about 1 GB, and 9 GB more for their `features`


class Games(FixedOptions):
    """`n` games that each wait for a decision, or are over. Actions are those of the environments.

    All that needs no decision is done for you: the deal, the starter, forced cards, goes and the show.
    Every array that a method returns is new, and a call that raises leaves the games as they were.

    `first_dealer` and `scores` are as for `Game`, and apply to every game.
    """

    rules: Rules
    core: Array  # the engine's GAME records, for kernels to read; they hold the hidden cards

    def __init__(
        self,
        n: int,
        rules: RulesLike = "standard",
        seed: int | None = None,
        *,
        first_dealer: int | None = None,
        scores: Sequence[int] | None = None,
    ) -> None:
        seeds = _seeds(seed, _checked_size(n))
        self._fix(rules=get_rules(rules))
        start_given(blank_games(self.rules, 1)[0], 0, first_dealer, scores)  # to check them
        self.core = blank_games(self.rules, n)
        dealer = NOBODY if first_dealer is None else int(first_dealer)
        _start(self.core, seeds, dealer, np.array(() if scores is None else scores, np.int64))

    @classmethod
    def from_view(cls, view: SeatView, n: int, seed: int | None = None) -> "Games":
        """`n` games in which seat 0 sees `view`. What it cannot see is drawn as by `resample`."""
        if not isinstance(view, SeatView):
            raise CribError(
                f"from_view needs a SeatView, not a {type(view).__name__}. "
                "Make one with SeatView.build(...), game.view(seat) or SeatView.from_core(views[i])."
            )
        views = _checked_core(view)
        if least_need(views)[0] == 0 or len(view.played) == 8 or not (view.hand or view.played):
            raise CribError("from_view needs a view of the discard or the play, in a game that is not over.")
        game = np.zeros(1, GAME)
        hidden.set_up(game[0], views[0], bool(view.legal))
        return cls._of(view.rules, game.repeat(_checked_size(n))).resample(0, seed)

    @classmethod
    def _of(cls, rules: Rules, core: Array) -> "Games":
        games = object.__new__(cls)
        games._fix(rules=rules)
        games.core = core
        return games

    def __len__(self) -> int:
        return len(self.core)

    def __repr__(self) -> str:
        return f"<Games: {len(self)}, of which {(self.to_act == NOBODY).sum()} are over>"

    # New batches

    def copy(self) -> "Games":
        """Games that go on from here on their own, with the same cards to come."""
        return self._of(self.rules, self.core.copy())

    __copy__ = copy

    def select(self, which: Any) -> "Games":
        """Copies of some games, by a NumPy index: a number, a slice, a mask, or numbers that may repeat."""
        try:
            rows = np.atleast_1d(np.arange(len(self))[which])
        except (IndexError, TypeError, ValueError) as error:
            raise CribError(f"Cannot select {which!r:.60} from {len(self)} games: {error}.") from None
        if rows.ndim != 1:
            raise CribError(f"Select games with an index of one dimension, not of shape {rows.shape}.")
        _checked_size(max(len(rows), 1))
        return self._of(self.rules, self.core.take(rows))

    def resample(self, seat: int | None = None, seed: int | None = None) -> "Games":
        """Copies in which all that `seat` cannot see is drawn afresh: hidden cards, and the cards to come.

        The draw is uniform over the cards that agree with the seat's view, goes included.
        """
        games = self.copy()
        resample(games.core, self._seats(seat), seed)
        return games

    # The state

    @property
    def to_act(self) -> Array:
        """The seat that must decide in each game, or -1 once it is over. Seat 0 discards first."""
        return seats_to_act(self.core)

    @property
    def scores(self) -> Array:
        """Shape (n, 2), by seat."""
        return self.core["score"].astype(np.int64)

    @property
    def dealer(self) -> Array:
        return self.core["dealer"].astype(np.int64)

    @property
    def deal_number(self) -> Array:
        """Which deal each game is in. The first is 1, as is the deal of a view given to `from_view`."""
        return self.core["deals"].astype(np.int64)

    @property
    def winner(self) -> Array:
        """A seat, or -1 while the game goes on."""
        return self.core["winner"].astype(np.int64)

    @property
    def game_points(self) -> Array:
        """What each win is worth; 0 while there is no winner."""
        return _game_points(self.core)

    def masks(self) -> Array:
        """Bool, shape (n, 28): the legal actions of the seat on turn. A finished game has none."""
        return _masks(self.core)

    def views(self, seat: int | None = None) -> Array:
        """What a seat knows of each game, as `Agent.act` takes it. `SeatView.from_core` puts one in cards.

        The seat is by default the one on turn, and seat 0 in a finished game.
        """
        return views_of(self.core, self._seats(seat))

    def observations(self, kind: str = "features", seat: int | None = None) -> Array:
        """`views` as the environments' observations of that name: float32, with a row for each game."""
        return get_encoder(kind).encode(self.views(seat), default_statistics())

    def ask(self, agent: Agent) -> Array:
        """The action that `agent` takes for the seat on turn in each game, and -1 in a finished one."""
        if not isinstance(agent, Agent):
            raise CribError(f"ask needs an agent, such as crib_agents.load('champion'), not {agent!r:.60}.")
        actions, seats = np.full(len(self), -1), self.to_act
        if (live := seats != NOBODY).any():
            games, seats = self.core[live], seats[live]
            actions[live] = checked_actions(agent, views_of(games, seats), _keys(games, seats))
        return actions

    def _seats(self, seat: int | None) -> Array:
        if seat is None:
            return np.maximum(self.to_act, 0)
        check_seat(seat)
        return np.full(len(self), seat, np.int64)

    # The step

    def step(self, actions: Any) -> None:
        """Take one action in each game, for the seat on turn. That of a finished game is ignored."""
        try:
            given = as_array(actions)
        except ValueError:  # a ragged list
            given = np.array(None)
        if given.shape != (len(self),) or (given.dtype.kind not in "iu" and given.size):
            raise CribError(
                f"step needs {len(self)} whole numbers, one for each game, "
                f"not {given.dtype} of shape {given.shape}."
            )
        if (i := _step(self.core, given.astype(np.int64))) >= 0:
            raise IllegalMoveError(
                f"Action {given[i]} is illegal in game {i}. Its legal actions, which masks() marks, "
                f"are {np.flatnonzero(self.masks()[i]).tolist()}."
            )


def _checked_size(n: int) -> int:
    if not is_whole(n, 1, MAX_GAMES):
        raise CribError(
            f"The number of games must be a whole number from 1 to {MAX_GAMES:,}, not {n!r:.40}. "
            "A batch is held in memory, so play more than that in several."
        )
    return int(n)


def _checked_core(view: SeatView) -> Array:
    """A `SeatView` that was put together field by field may hold anything."""
    with suppress(TypeError, ValueError, OverflowError):
        views = view.to_core()
        recount(views)
        own = len(view.hand) + len(view.discards) + int(views["mine"].sum())
        if all_sound(views) and own in (0, 6):
            again = replace(SeatView.from_core(views[0]), legal=view.legal)
            if again == view and view.hand == sort_cards(view.hand):
                return views
    raise CribError("No game has this view. Make it with SeatView.build, which says what is wrong.")


def _seeds(seed: int | None, n: int) -> Array:
    seed = secrets.randbits(63) if seed is None else seed
    check_seed(seed)
    return derive_each(int(seed), np.arange(n))


def resample(games: Array, seats: Array, seed: int | None) -> None:
    """Draw afresh, in place, all that each GAME record hides from its seat."""
    if not _resample(games, seats, _seeds(seed, len(games))):
        raise CribError("No hidden cards agree with this view. Check the order of the cards played.")


@kernel
def _resample(games: Array, seats: Array, seeds: Array) -> bool:
    scratch = np.empty(1, VIEW)
    for i in range(len(games)):
        # With a stream of its own, even the seed that began these games gives other cards to come.
        game, key = games[i], derive(seeds[i], START_STREAM)
        game["seed"] = derive(key, 0)
        if DISCARD <= game["phase"] <= PLAY and not hidden.redraw(game, seats[i], scratch[0], derive(key, 1)):
            return False
    return True


@kernel
def _start(games: Array, seeds: Array, first_dealer: int, scores: Array) -> None:
    for i in range(len(games)):
        game = games[i]
        engine.new_game(game, seeds[i])
        dealer = game["first_dealer"] if first_dealer == NOBODY else first_dealer
        if len(scores):
            engine.start_at(game, dealer, scores[0], scores[1])
        else:
            engine.start_game(game, dealer)
        engine.deal_cards(game)


@kernel
def _step(games: Array, actions: Array) -> int:
    """The first game whose action is illegal, in which case none is stepped; otherwise -1."""
    for i in range(len(games)):
        seat = seat_to_act(games[i])
        if seat != NOBODY and not is_legal(games[i], seat, actions[i]):
            return i
    for i in range(len(games)):
        game = games[i]
        seat = seat_to_act(game)
        if seat != NOBODY:
            take_action(game, seat, actions[i])
            if game["phase"] == DEAL:
                engine.deal_cards(game)
    return -1


@kernel
def seats_to_act(games: Array) -> Array:
    seats = np.empty(len(games), np.int64)
    for i in range(len(games)):
        seats[i] = seat_to_act(games[i])
    return seats


def views_of(games: Array, seats: Array) -> Array:
    views = np.zeros(len(games), VIEW)
    _fill_views(views, games, seats)
    return views


@kernel
def _fill_views(views: Array, games: Array, seats: Array) -> None:
    for i in range(len(games)):
        fill_view(views[i], games[i], seats[i])


@kernel
def _masks(games: Array) -> Array:
    masks = np.empty((len(games), N_ACTIONS), np.bool_)
    for i in range(len(games)):
        fill_mask(masks[i], legal_in_game(games[i], max(seat_to_act(games[i]), 0)))
    return masks


@kernel
def _keys(games: Array, seats: Array) -> Array:
    keys = np.empty(len(games), np.int64)
    for i in range(len(games)):
        keys[i] = decision_key(games[i], seats[i])
    return keys


@kernel
def _game_points(games: Array) -> Array:
    points = np.empty(len(games), np.int64)
    for i in range(len(games)):
        points[i] = engine.game_points_won(games[i])
    return points
