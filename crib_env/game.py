"""One game of cribbage, move by move, in cards."""

import copy
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from crib_env.agent import Agent
from crib_env.cards import DECK, Cards, CardsLike, Show, card_names, card_number, count_hand
from crib_env.core import engine
from crib_env.core.actions import card_for, legal_in_game
from crib_env.core.deck import pips, rank_of
from crib_env.core.scoring import MAX_COUNT
from crib_env.core.view import decision_key, view_of
from crib_env.errors import FixedOptions, IllegalMoveError, switch
from crib_env.games import resample
from crib_env.jit import Record
from crib_env.rules import RulesLike, blank_games, check_seat, deal_given, get_rules, start_given
from crib_env.seat import SeatView

EventKind: TypeAlias = Literal[
    "three_for_last",
    "deal",  # `seat` deals
    "discard",  # face down, so without cards
    "starter",
    "heels",
    "play",  # a card is laid; what it scores follows
    "fifteen",
    "thirty_one",
    "pair",  # of two, three or four cards
    "run",
    "says_go",  # `seat` holds cards, and cannot lay one
    "go",  # the point for it
    "last_card",
    "hand",
    "crib",
    "win",
]
Phase: TypeAlias = Literal["deal", "discard", "cut", "play", "over"]

_PHASES: tuple[Phase, ...] = ("deal", "discard", "cut", "play", "over")  # in the engine's order
_WAITING: dict[Phase, str] = {
    "deal": "the next deal has not been dealt",
    "discard": "the discards have not both been made",
    "cut": "the starter has not been turned",
    "play": "the play is under way",
    "over": "the game is over",
}


@dataclass(frozen=True)
class Event:
    """One thing that happened to `seat`, as both players see it. No event holds a hidden card."""

    kind: EventKind
    seat: int
    scores: tuple[int, int]  # by seat, after the event
    deal: int  # the first deal is 1, and three for last comes in deal 0
    points: int = 0  # in full, even where they pass the target
    cards: Cards = ()  # the cards turned, laid or scoring
    count: int = 0  # the running count, in the play
    show: Show | None = None  # the combinations of a hand or crib


@dataclass(frozen=True)
class Deal:
    """The cards of one deal as far as it went, hidden ones too. `hands` and `discards` are by seat."""

    hands: tuple[Cards, Cards]
    discards: tuple[Cards | None, Cards | None] = (None, None)
    starter: str | None = None
    plays: Cards = ()

    @classmethod
    def from_core(cls, game: Record) -> "Deal":
        """The latest deal of one GAME record. Take it before the next deal clears the table."""
        hands, discards = game["dealt"].tolist(), game["discards"].tolist()
        return cls(
            (card_names(hands[0]), card_names(hands[1])),
            (card_names(discards[0]) or None, card_names(discards[1]) or None),
            DECK[game["starter"]],
            card_names(game["plays"].tolist()),
        )


class Result(NamedTuple):
    scores: tuple[int, int]
    winner: int | None
    game_points: int

    @classmethod
    def of(cls, game: Record) -> "Result":
        """Where one GAME record stands."""
        winner = int(game["winner"]) if game["phase"] == engine.OVER else None
        return cls(tuple(game["score"].tolist()), winner, int(engine.game_points_won(game)))


class Game(FixedOptions):
    """A game that waits for `deal`, then two calls of `discard`, then each card to `play`, and so on.

    Every step returns its events, and adds them to `events`. Forced cards are not laid for you, but goes
    are called and the show is counted. A step that raises leaves the game as it was.

    The seed decides the cut for deal and every deal's cards. From given `scores` there is no three for last.
    """

    def __init__(
        self,
        rules: RulesLike = "standard",
        seed: int | None = None,
        *,
        first_dealer: int | None = None,
        scores: Sequence[int] | None = None,
    ) -> None:
        self.rules = get_rules(rules)
        self._batch = blank_games(self.rules, 1)
        narrator = Narrator(self.core)
        start_given(self.core, secrets.randbits(32) if seed is None else seed, first_dealer, scores)
        self.start_scores = None if scores is None else self.scores
        self.events: list[Event] = narrator.scored()
        self._earlier_deals: list[Deal] = []
        self._fix(rules=self.rules, start_scores=self.start_scores)

    def __repr__(self) -> str:
        return f"<Game: deal {self.core['deals']}, phase {self.phase!r}, scores {self.scores}>"

    def copy(self) -> "Game":
        """A game that goes on from here on its own, with the same cards to come."""
        twin = object.__new__(type(self))
        vars(twin).update({name: copy.copy(value) for name, value in vars(self).items()})
        return twin

    __copy__ = copy

    def resample(self, seat: int, seed: int | None = None) -> "Game":
        """A copy in which all that `seat` cannot see is drawn afresh: hidden cards, and the cards to come.

        The draw is uniform over the cards that agree with the seat's view, goes included.
        """
        check_seat(seat)
        twin = self.copy()
        resample(twin._batch, np.array([seat], np.int64), seed)
        return twin

    # The state

    @property
    def core(self) -> Record:
        """The engine's GAME record, for kernels to read. It holds the hidden cards."""
        return self._batch[0]

    @property
    def seed(self) -> int:
        return int(self.core["seed"])

    @property
    def phase(self) -> Phase:
        """What the game waits for."""
        return _PHASES[self.core["phase"]]

    @property
    def scores(self) -> tuple[int, int]:
        return tuple(self.core["score"].tolist())

    @property
    def first_dealer(self) -> int:
        return int(self.core["first_dealer"])

    @property
    def dealer(self) -> int:
        """The dealer of the latest deal; before any, the first dealer."""
        return int(self.core["dealer"])

    @property
    def cut(self) -> Cards | None:
        """The cards cut for deal, by seat; None if a given first dealer overruled them."""
        cut = self.core["cut"]
        return card_names(cut) if cut.argmin() == self.first_dealer else None

    @property
    def to_act(self) -> int | None:
        """The seat that must decide next. The discards may come in either order; this names seat 0 first."""
        seat = engine.seat_to_act(self.core)
        return None if seat == engine.NOBODY else seat

    @property
    def winner(self) -> int | None:
        return int(self.core["winner"]) if self.phase == "over" else None

    @property
    def game_points(self) -> int:
        """What the win is worth; 0 while there is no winner."""
        return int(engine.game_points_won(self.core))

    @property
    def deals(self) -> tuple[Deal, ...]:
        """Every deal so far, the latest included. These hold the hidden cards."""
        return (*self._earlier_deals, Deal.from_core(self.core)) if self.core["deals"] else ()

    def can_move(self, seat: int) -> bool:
        check_seat(seat)
        return legal_in_game(self.core, int(seat)) != 0

    def view(self, seat: int) -> SeatView:
        """What `seat` may know. Its `legal` is empty unless the seat can move."""
        on_turn = self.can_move(seat)
        view = SeatView.from_core(view_of(self.core, seat)[0])
        return view if on_turn else replace(view, legal=())

    def legal_moves(self, seat: int) -> list[Cards]:
        """Each pair of cards that `seat` may throw now, or each card that it may lay."""
        view = self.view(seat)
        return list(combinations(view.legal, 2 if view.discarding else 1))

    def ask(self, agent: Agent, seat: int) -> Cards:
        """The move that `agent` would make for `seat`. The game does not change."""
        self._require_turn(seat)
        view = self.view(seat)
        move = view.ask(agent, decision_key(self.core, int(seat)))
        return move if view.discarding else (DECK[card_for(self.core, view.action_for(move))],)

    # The steps

    def deal(
        self, hands: Sequence[CardsLike | None] | None = None, starter: str | None = None
    ) -> list[Event]:
        """Deal the next hands. Any that are given, by seat, and any `starter` replace the seed's."""
        self._require("deal", "deal")
        finished = list(self.deals)
        deal_given(self.core, hands, starter)
        self._earlier_deals = finished
        return self._log([Narrator(self.core).event("deal", self.dealer)])

    def discard(self, seat: int, cards: CardsLike, *, turn_starter: bool = True) -> list[Event]:
        """Lay two cards in the crib. The second discard turns the starter, unless told not to."""
        switch("turn_starter", turn_starter)
        self._require("discard", "discard")
        self._require_turn(seat)
        first, second = map(card_number, self.view(seat).check_move(cards))
        engine.discard(self.core, int(seat), first, second)
        events = self._log([Narrator(self.core).event("discard", int(seat))])
        return events + self.turn_starter() if turn_starter and self.phase == "cut" else events

    def turn_starter(self) -> list[Event]:
        self._require("cut", "turn the starter")
        narrator = Narrator(self.core)
        engine.turn_starter(self.core)
        turned = narrator.event("starter", self.dealer, cards=(DECK[self.core["starter"]],))
        return self._log([turned, *narrator.scored()])

    def play(self, card: CardsLike) -> list[Event]:
        """Lay a card for the seat on turn."""
        self._require("play", "play a card")
        seat = int(self.core["to_play"])
        number = card_number(self.view(seat).check_move(card)[0])
        narrator = Narrator(self.core)
        engine.lay(self.core, number)
        return self._log(narrator.laid(seat, number))

    def move(self, seat: int, cards: CardsLike) -> list[Event]:
        """Discard or play for `seat`, whichever the game waits for."""
        self._require_turn(seat)
        return self.discard(seat, cards) if self.phase == "discard" else self.play(cards)

    def _log(self, events: list[Event]) -> list[Event]:
        self.events += events
        return events

    def _require(self, phase: Phase, verb: str) -> None:
        if self.phase != phase:
            raise IllegalMoveError(f"Cannot {verb} now: {_WAITING[self.phase]}.")

    def _require_turn(self, seat: int) -> None:
        if not self.can_move(seat):
            reasons = {**_WAITING, "discard": "it has discarded already", "play": "it is the other's turn"}
            raise IllegalMoveError(f"Seat {seat} cannot move now: {reasons[self.phase]}.")


class Narrator:
    """Turns a step of the engine into events, by its log of scores. Make it before it, and ask after."""

    def __init__(self, game: Record) -> None:
        self._game = game
        self._scores: list[int] = game["score"].tolist()
        self._logged = int(game["n_events"])
        self._pile_start = int(game["pile_start"])
        self._count = int(game["count"])

    def laid(self, seat: int, card: int) -> list[Event]:
        game = self._game
        self._count += pips(rank_of(card))
        events = [self.event("play", seat, cards=(DECK[card],)), *self.scored()]
        go_scored = [i for i, event in enumerate(events) if event.kind == "go"]
        plays_on = game["phase"] == engine.PLAY and game["count"] > 0 and game["to_play"] == seat
        said_already = game["played_by"][self._pile_start : game["n_played"]][-2:].tolist() == [seat, seat]
        if (go_scored or plays_on) and card_names(game["held"][1 - seat]) and not said_already:
            at = go_scored[0] if go_scored else len(events)
            before = events[at - 1]
            events.insert(at, Event("says_go", 1 - seat, before.scores, before.deal, count=self._count))
        return events

    def scored(self) -> list[Event]:
        game = self._game
        rows = game["events"][self._logged : game["n_events"]].tolist()
        events = [self._score(seat, reason, points) for seat, reason, points, _ in rows]
        if game["phase"] == engine.OVER:
            self._count = 0
            events.append(self.event("win", int(game["winner"])))
        return events

    def _score(self, seat: int, reason: int, points: int) -> Event:
        game = self._game
        self._scores[seat] = min(self._scores[seat] + points, int(game["target"]))
        pile = card_names(game["plays"][self._pile_start :].tolist())
        match reason:
            case engine.THREE_FOR_LAST:
                return self.event("three_for_last", seat, points)
            case engine.HEELS:
                return self.event("heels", seat, points, (DECK[game["starter"]],))
            case engine.PEG_COUNT:
                return self.event("thirty_one" if self._count == MAX_COUNT else "fifteen", seat, points, pile)
            case engine.PEG_PAIR:
                return self.event("pair", seat, points, pile[-{2: 2, 6: 3, 12: 4}[points] :])
            case engine.PEG_RUN:
                return self.event("run", seat, points, pile[-points:])
            case engine.PEG_GO:
                return self.event("last_card" if game["n_played"] == 8 else "go", seat, points, pile[-1:])
        crib = reason == engine.SHOW_CRIB
        cards = card_names(sorted(game["discards"].flat) if crib else game["kept"][seat])
        self._count = 0
        show = count_hand(cards, DECK[game["starter"]], crib=crib)
        return self.event("crib" if crib else "hand", seat, points, cards, show)

    def event(
        self, kind: EventKind, seat: int, points: int = 0, cards: Cards = (), show: Show | None = None
    ) -> Event:
        scores = self._scores[0], self._scores[1]
        return Event(kind, seat, scores, int(self._game["deals"]), points, cards, self._count, show)
