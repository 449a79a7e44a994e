"""What one seat knows, in cards, and agents that think in cards rather than arrays."""

import random
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import TypeAlias

import numpy as np

from crib_env.agent import Agent, checked_actions, keys_for, likeliest, next_draws, seeded
from crib_env.cards import (
    DECK,
    RANKS,
    TEN_CARD,
    Cards,
    CardsLike,
    card_names,
    card_number,
    check_distinct,
    parse_card,
    parse_cards,
    sort_cards,
)
from crib_env.core import engine
from crib_env.core.actions import N_ACTIONS, N_DISCARDS, THROWN, legal_actions
from crib_env.core.deck import NO_CARD, pips
from crib_env.core.scoring import fits
from crib_env.core.view import VIEW
from crib_env.errors import CribError, IllegalMoveError
from crib_env.jit import Array, Record
from crib_env.rules import MAX_TARGET, Rules, RulesLike, blank_games, get_rules, is_whole

Plays: TypeAlias = tuple[tuple[str, str], ...]  # ("me" or "opp", card) for each card laid

DRAWS = 16  # how often a CardAgent that mixes is asked, to estimate its probabilities

_WHO = ("me", "opp")  # by seat, where the engine replays a position
_PLAYED_FORM = 'played must list up to 8 cards, each with who laid it, such as [["opp", "4C"], ["me", "KD"]]'
_THROWN = [tuple(pair) for pair in THROWN.tolist()]
_rules = cache(Rules)


@dataclass(frozen=True)
class SeatView:
    """All that a player may know of a deal. Make one from outside input with `SeatView.build`."""

    hand: Cards  # still held, sorted
    legal: Cards  # the cards of `hand` that may be thrown or laid now
    count: int
    pile: Cards  # the cards of the current count, in order
    played: Plays  # in this deal
    discards: Cards  # the player's own; empty until made
    starter: str | None  # None until it is turned
    dealer: bool  # whether this player deals
    my_score: int
    opp_score: int
    rules: Rules

    @property
    def discarding(self) -> bool:
        """Whether the player has yet to discard."""
        return len(self.hand) == 6

    @classmethod
    def build(
        cls,
        hand: CardsLike,
        *,
        dealer: bool,
        my_score: int = 0,
        opp_score: int = 0,
        rules: RulesLike = "standard",
        discards: CardsLike = (),
        starter: str | None = None,
        played: Iterable[Sequence[str]] = (),
        pile: CardsLike | None = None,
        count: int | None = None,
        legal: CardsLike | None = None,
    ) -> "SeatView":
        """The view of a player on turn, or a CribError if no game can reach it.

        `pile`, `count` and `legal` follow from the rest. Where given, they must agree with it.
        """
        rules = get_rules(rules)
        for name, score in (("my_score", my_score), ("opp_score", opp_score)):
            if not is_whole(score, 0, rules.target - 1):
                raise CribError(
                    f"{name} must be a whole number from 0 to {rules.target - 1}, not {score!r:.40}."
                )
        if not isinstance(dealer, bool | np.bool_):
            raise CribError(f"dealer must be true or false, not {dealer!r:.40}.")

        view = cls((), (), 0, (), (), (), None, bool(dealer), int(my_score), int(opp_score), rules)
        thrown, plays = parse_cards(discards, what="the discards"), _parse_played(played)
        if thrown or plays or starter is not None:
            view = _in_play(view, parse_cards(hand, what="the hand"), thrown, starter, plays)
        else:
            six = sort_cards(parse_cards(hand, 6, "the hand before the discard"))
            view = replace(view, hand=six, legal=six)

        if pile is not None and set(parse_cards(pile, what="the pile")) != set(view.pile):
            raise CribError(f"pile disagrees with the cards played, which leave {list(view.pile)} on it.")
        if count is not None and not is_whole(count, view.count, view.count):
            raise CribError(f"count is {count!r:.40}, but the cards played make it {view.count}.")
        if legal is not None:
            given = parse_cards(legal, what="the legal cards")
            if not set(given) <= set(view.legal) or {c[0] for c in given} != {c[0] for c in view.legal}:
                raise CribError(f"legal disagrees with the hand and count, which allow {list(view.legal)}.")
        return view

    @classmethod
    def from_core(cls, view: Record) -> "SeatView":
        """From one VIEW record of a seat that is on turn."""
        hand, plays = card_names(view["hand"].tolist()), card_names(view["plays"].tolist())
        actions = legal_actions(view)
        who = ["me" if mine else "opp" for mine in view["mine"].tolist()]
        return cls(
            hand=hand,
            legal=hand if len(hand) == 6 else tuple(c for c in hand if actions >> _lay_action(c) & 1),
            count=int(view["count"]),
            pile=plays[view["pile_start"] :],
            played=tuple(zip(who, plays, strict=False)),
            discards=card_names(view["discards"].tolist()),
            starter=None if view["starter"] == NO_CARD else DECK[view["starter"]],
            dealer=bool(view["dealer"]),
            my_score=int(view["my_score"]),
            opp_score=int(view["opp_score"]),
            rules=_rules(int(view["target"]), bool(view["three_for_last"]), (*view["game_points"].tolist(),)),
        )

    def to_core(self) -> Array:
        """An array of one VIEW, as `Agent.act` takes it."""
        views = np.zeros(1, VIEW)
        view = views[0]
        for name, value in vars(self.rules).items():
            view[name] = value
        for name in ("my_score", "opp_score", "dealer", "count"):
            view[name] = getattr(self, name)
        plays = [card for _, card in self.played]
        for name, cards in (("hand", self.hand), ("discards", self.discards), ("plays", plays)):
            view[name] = NO_CARD
            view[name][: len(cards)] = [card_number(card) for card in cards]
        view["starter"] = NO_CARD if self.starter is None else card_number(self.starter)
        view["mine"][: len(plays)] = [who == "me" for who, _ in self.played]
        view["n_played"], view["pile_start"] = len(plays), len(plays) - len(self.pile)
        return views

    def check_move(self, cards: CardsLike) -> Cards:
        """The names of two cards to throw or one to lay, or an IllegalMoveError."""
        verb, n, what = ("discard", 2, "a discard") if self.discarding else ("play", 1, "a play")
        try:
            move = parse_cards(cards, n, what)
        except CribError as error:
            raise IllegalMoveError(str(error)) from None
        for card in move:
            if card not in self.hand:
                raise IllegalMoveError(f"Cannot {verb} {card}: the hand is {' '.join(self.hand)}.")
            if card not in self.legal:
                raise IllegalMoveError(
                    f"Cannot play {card}: it would take the count from {self.count} past 31. "
                    f"Play one of {' '.join(self.legal)}."
                )
        return sort_cards(move)

    def action_for(self, cards: CardsLike) -> int:
        """The action that makes a legal move."""
        move = self.check_move(cards)
        return _THROWN.index(tuple(map(self.hand.index, move))) if self.discarding else _lay_action(move[0])

    def cards_for(self, action: int) -> Cards:
        """The two cards that a legal action throws, or the one that it lays.

        Among cards of one rank the whole view seeds a draw, so the suit tells the opponent nothing.
        """
        if cause := why_illegal(self, action):
            legal = range(N_DISCARDS) if self.discarding else sorted(set(map(_lay_action, self.legal)))
            raise IllegalMoveError(f"Action {action!s:.40} is illegal: {cause}. Choose from {list(legal)}.")
        if self.discarding:
            return tuple(self.hand[place] for place in _THROWN[action])
        return (
            random.Random(repr(self)).choice([card for card in self.hand if _lay_action(card) == action]),
        )

    def ask(self, agent: Agent, key: int | None = None) -> Cards:
        """The move that `agent` makes here, in cards: its likeliest, or the one that it draws by `key`."""
        views, keys = self.to_core(), np.array([key or 0], np.int64)
        return self.cards_for((likeliest if key is None else checked_actions)(agent, views, keys)[0])


class CardAgent(Agent):
    """An agent written in cards: subclass it and define `discard` and `play`.

    `self.rng` is seeded before each decision, and the global generators of `random`, NumPy and torch before
    each batch of them, so that games can be repeated.
    """

    rng: random.Random

    @abstractmethod
    def discard(self, view: SeatView) -> CardsLike:
        """Two cards of `view.hand` to lay in the crib."""

    @abstractmethod
    def play(self, view: SeatView) -> str:
        """One card of `view.legal` to lay. Only its rank matters: the game draws among the suits held."""

    def act(self, views: Array, keys: Array) -> Array:
        asked = zip(map(SeatView.from_core, views), keys.tolist(), strict=True)
        return np.array([self._action_at(view, key) for view, key in asked], np.int64)

    def move_probabilities(self, views: Array) -> Array:
        """They are exact where the agent draws no random number.

        Elsewhere, they are estimated from DRAWS moves.
        """
        chances = np.zeros((len(views), N_ACTIONS))
        for i, key in enumerate(keys_for(views).tolist()):
            view = SeatView.from_core(views[i])
            with seeded(key):
                unused = random.Random(key).random(), next_draws()
            with seeded(key):
                actions = [self._action_at(view, key)]
                if (self.rng.random(), next_draws()) != unused:  # a generator has moved on
                    actions += [self._action_at(view, key + n) for n in range(1, DRAWS)]
            chances[i] = np.bincount(actions, minlength=N_ACTIONS) / len(actions)
        return chances

    def _action_at(self, view: SeatView, key: int) -> int:
        self.rng = random.Random(key)
        move = self.discard(view) if view.discarding else self.play(view)
        try:
            return view.action_for(move)
        except IllegalMoveError as error:
            raise IllegalMoveError(f"{self.name} made an illegal move. {error}") from None


def why_illegal(view: SeatView, action: int) -> str:
    """What is wrong with `action`; empty if it is legal."""
    if not is_whole(action, 0, N_ACTIONS - 1):
        return f"actions are whole numbers from 0 to {N_ACTIONS - 1}"
    if view.discarding:
        return "" if action < N_DISCARDS else "it is time to discard"
    if action < N_DISCARDS:
        return "the discard is already made"
    if action not in map(_lay_action, view.hand):
        return "the hand holds no card of that rank"
    return (
        "" if action in map(_lay_action, view.legal) else f"it would take the count from {view.count} past 31"
    )


def _lay_action(card: str) -> int:
    return N_DISCARDS + RANKS.index(card[0])


def _parse_played(played: Iterable[Sequence[str]]) -> Plays:
    if isinstance(played, str | dict) or not isinstance(played, Iterable):
        raise CribError(f"{_PLAYED_FORM}; not {played!r:.60}.")
    plays: list[tuple[str, str]] = []
    for entry in played:
        well_formed = isinstance(entry, list | tuple) and len(entry) == 2 and str(entry[0]).lower() in _WHO
        if not well_formed or len(plays) == 8:
            raise CribError(f"{_PLAYED_FORM}; not {entry!r:.60} as card {len(plays) + 1}.")
        plays.append((entry[0].lower(), parse_card(entry[1], "a card played")))
    return tuple(plays)


def _in_play(view: SeatView, hand: Cards, thrown: Cards, starter: str | None, plays: Plays) -> SeatView:
    """`view` with these cards, or a CribError unless a game can reach them with its player on turn."""
    if starter is None:
        raise CribError("A position in the play needs the starter.")
    starter, thrown = parse_card(starter, "the starter"), parse_cards(thrown, 2, "the discards")
    laid, mine = tuple(card for _, card in plays), sum(who == "me" for who, _ in plays)
    check_distinct({"the hand": hand, "the discards": thrown, "the starter": [starter], "the play": laid})
    if not hand or len(hand) + mine != 4:
        raise CribError(
            f"The player holds {len(hand)} cards and has laid {mine}. "
            "These must make four, with at least one left to lay."
        )
    if len(laid) - mine > 4:
        raise CribError(f"The opponent has laid {len(laid) - mine} cards, but keeps only four.")

    count, pile_start, turn = 0, 0, "opp" if view.dealer else "me"
    for n, step in enumerate(follow_play(view.dealer, hand, plays), 1):
        count, turn = step.count, step.then
        if len(step.stuck) == 2:
            count, pile_start = 0, n
    if turn != "me":
        raise CribError("It is the opponent's turn in this position. Check who deals, and the cards played.")
    hand = sort_cards(hand)
    legal = tuple(card for card in hand if fits(count, RANKS.index(card[0])))
    view = replace(view, hand=hand, legal=legal, discards=sort_cards(thrown), starter=starter)
    return replace(view, played=plays, pile=laid[pile_start:], count=count)


@dataclass(frozen=True)
class Laid:
    """What followed from laying a card."""

    count: int  # that it made
    stuck: frozenset[str]  # who can lay nothing more on that count
    then: str  # whose turn it is next


def follow_play(dealer: bool, held: Cards, plays: Sequence[tuple[str, str]]) -> list[Laid]:
    """Replay up to four cards a player, by rank alone, or raise a CribError. "me" still holds `held`.

    The cards are as `scan_cards` returns them. Unknown cards are taken to be kings, which allows any go.
    """
    game, numbers = blank_games(Rules(MAX_TARGET), 1)[0], dict[int, int]()  # nobody can go out
    engine.start_at(game, 0 if dealer else 1, 0, 0)
    engine.deal_cards(game)
    for seat, who in enumerate(_WHO):
        laid = [i for i, (by, _) in enumerate(plays) if by == who]
        four = [*(plays[i][1] for i in laid), *(held if who == "me" else ()), *"KKKK"][:4]
        cards = [4 * RANKS.index(card[0].replace(TEN_CARD, "K")) + i for i, card in enumerate(four)]
        numbers.update(zip(laid, cards, strict=False))
        game["held"][seat] = game["kept"][seat] = sorted(cards)
    game["discards"] = 0
    engine.turn_starter(game)
    steps = []
    for i, (who, card) in enumerate(plays):
        count, rank = int(game["count"]), numbers[i] // 4
        if who != _WHO[game["to_play"]]:
            raise CribError(
                f"{card} cannot have been laid by {who!r}: it was the other player's turn. "
                "Check who deals, and the order of the cards played."
            )
        if not fits(count, rank):
            raise CribError(f"{card} cannot have been laid: it takes the count from {count} past 31.")
        engine.lay(game, numbers[i])
        stuck = (by for seat, by in enumerate(_WHO) if game["count"] == 0 or not engine.can_lay(game, seat))
        steps.append(Laid(count + pips(rank), frozenset(stuck), _WHO[game["to_play"]]))
    return steps
