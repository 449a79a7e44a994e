"""A position in which some cards are known only in part, and the whole positions that stand for it.

A suit that was not given scores nothing that the player could have seen: no flush, and no nobs with a starter
that is up. An X, and a starter or discards that were left out, are averaged over fixed guesses.
"""

import random
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from crib_agents.analysis.notation import parse_played, parse_score, read_cards, who_laid
from crib_env.cards import DECK, RANKS, TEN_CARD, TEN_CARDS, Cards, CardsLike, check_pack, may_be
from crib_env.errors import CribError
from crib_env.rules import Rules, RulesLike, get_rules
from crib_env.seat import Plays, SeatView

GUESSES = 16
TRIES = 300  # at suits that score nothing; the cards given may leave none, as four jacks do


class Guess(NamedTuple):
    view: SeatView
    hand: Cards  # the cards of `view.hand`, in the order of the position's


@dataclass(frozen=True)
class Position:
    """What a player on turn knows. Each card is as `scan_cards` returns it: "5H", "5", "X" or "XH"."""

    hand: Cards
    dealer: bool
    my_score: int
    opp_score: int
    rules: Rules
    played: Plays = ()
    starter: str | None = None
    discards: Cards = ()

    def __post_init__(self) -> None:
        for name in ("hand", "discards"):  # so that the order of typing changes nothing
            object.__setattr__(self, name, in_order(getattr(self, name)))

    @classmethod
    def of(cls, view: SeatView) -> "Position":
        setting = view.dealer, view.my_score, view.opp_score, view.rules
        position = cls(view.hand, *setting, view.played, view.starter, view.discards)
        if view.legal:  # then it is its own guess, and building that again would take much of a review's time
            vars(position)["guesses"] = (Guess(view, position.hand),)
        return position

    @property
    def discarding(self) -> bool:
        return len(self.hand) == 6

    @property
    def least_need(self) -> int:
        """The points that the leader still needs."""
        return self.rules.target - max(self.my_score, self.opp_score)

    @property
    def cards(self) -> Cards:
        """All that were given."""
        starter = (self.starter,) if self.starter else ()
        return (*self.hand, *(card for _, card in self.played), *self.discards, *starter)

    @property
    def suits_missing(self) -> bool:
        return any(len(card) == 1 for card in self.cards)

    @property
    def cards_missing(self) -> bool:
        """Whether the starter or the discards were left out of a position in the play."""
        return not self.discarding and not (self.starter and self.discards)

    @property
    def ranks_missing(self) -> bool:
        return self.cards_missing or any(card[0] == TEN_CARD for card in self.cards)

    @property
    def guesses_are_a_sample(self) -> bool:
        """Whether the unknown ranks can fall in more ways than there are guesses."""
        return self.cards_missing or len(TEN_CARDS) ** sum(c[0] == TEN_CARD for c in self.cards) > GUESSES

    @cached_property
    def guesses(self) -> tuple[Guess, ...]:
        """Equally likely whole positions; only one if nothing that matters is unknown."""
        rng = random.Random(0)
        tens = list(product(TEN_CARDS, repeat=sum(card[0] == TEN_CARD for card in self.cards)))
        rng.shuffle(tens)
        vague = len(tens) > 1 or self.cards_missing or (self.discarding and self.suits_missing)
        found: list[Guess] = []
        while len(found) < (GUESSES if vague else 1):
            if not tens:
                raise CribError("A pack does not hold all these cards. Check the ten-cards.")
            ranks = tens.pop()
            if cards := self._draw(ranks, rng):
                tens.insert(0, ranks)
                found.append(self._guess(cards, rng))
        return tuple(found)

    def guessed(self, names: Cards) -> Cards:
        """The cards that stand for these of the hand, in the first guess."""
        left = list(zip(self.hand, self.guesses[0].hand, strict=True))
        return tuple(left.pop([name for name, _ in left].index(wanted))[1] for wanted in names)

    def _draw(self, tens: Iterable[str], rng: random.Random) -> list[str] | None:
        """A card of the pack for each of `cards`, with these ranks for the Xs; None if there are too few."""
        ranks = iter(tens)
        names = [next(ranks) + name[1:] if name[0] == TEN_CARD else name for name in self.cards]
        try:
            check_pack({"the cards": names})
        except CribError:
            return None
        best, fewest = names, len(names)
        for _ in range(TRIES):
            free, cards = [card for card in rng.sample(DECK, len(DECK)) if card not in names], []
            for name in names:
                cards.append(name if len(name) == 2 else next(card for card in free if may_be(name, card)))
                free = [card for card in free if card != cards[-1]]
            if (invented := self._invented(cards)) < fewest:
                best, fewest = cards, invented
            if not fewest:
                break
        return best

    def _invented(self, cards: list[str]) -> int:
        """How many flushes and nobs, made or in the making, rest on a suit that was not given."""
        made_up = {card for card, name in zip(cards, self.cards, strict=True) if len(name) == 1}
        hand, played, discards, starter = self._parts(cards)
        if self.discarding:
            suited = [[card for card in hand if card[1] == other[1]] for other in made_up]
            return sum(len(cards) >= 4 for cards in suited)
        mine = [*hand, *(card for who, card in played if who == "me")]
        groups = [mine, [card for who, card in played if who == "opp"]]
        for cut in starter:
            groups += [[*mine, cut], [*discards, cut], *([c, cut] for c in cards if c[0] == "J" != cut[0])]
        suited = [group for group in groups if len(group) > 1 and len({card[1] for card in group}) == 1]
        return sum(not made_up.isdisjoint(group) for group in suited)

    def _parts(self, cards: list[str]) -> tuple[Cards, Plays, Cards, Cards]:
        """Whole cards in the order of `cards`, as the hand, the plays, the discards and the starter."""
        each = iter(cards)
        hand = tuple(next(each) for _ in self.hand)
        played = tuple((who, next(each)) for who, _ in self.played)
        return hand, played, tuple(next(each) for _ in self.discards), tuple(each)

    def _guess(self, cards: list[str], rng: random.Random) -> Guess:
        hand, played, discards, starter = self._parts(cards)
        if not self.discarding:
            drawn = rng.sample([card for card in DECK if card not in cards], 3)
            starter, discards = starter or (drawn[0],), discards or (drawn[1], drawn[2])
        view = SeatView.build(
            hand,
            dealer=self.dealer,
            my_score=self.my_score,
            opp_score=self.opp_score,
            rules=self.rules,
            discards=discards,
            starter=starter[0] if starter else None,
            played=played,
        )
        return Guess(view, hand)


def in_order(names: Iterable[str]) -> Cards:
    """By rank with X last, then by suit."""
    return tuple(sorted(names, key=lambda name: ((RANKS + TEN_CARD).index(name[0]), name[1:])))


def read_position(
    cards: CardsLike,
    *,
    dealer: bool | None = None,
    score: str | tuple[int, int] = "0:0",
    played: str | None = None,
    starter: str | None = None,
    discards: CardsLike | None = None,
    rules: RulesLike = "standard",
) -> Position:
    """Six cards; or, with any of `played`, `starter` and `discards`, the cards still held in the play."""
    rules = get_rules(rules)
    if not isinstance(dealer, bool | np.bool_ | None):
        raise CribError(f"dealer must be True or False, not {dealer!r:.40}.")
    if not isinstance(played, str | None):
        raise CribError(f'played must be text, such as "4C KD 3C", not {played!r:.60}.')
    score = ":".join(map(str, score)) if isinstance(score, tuple | list) else str(score)
    mine, theirs, starred = parse_score(score, rules)
    if dealer is None and (dealer := starred) is None:
        raise CribError(
            "Say whose crib it is: --dealer (yours) or --pone (the opponent's), "
            "or put a star on the dealer's score, as in 72-66*."
        )
    if starred not in (None, dealer):
        raise CribError(
            f"The star in {score!r} makes you the {'dealer' if starred else 'pone'}, but you are said to be "
            f"the {'dealer' if dealer else 'pone'}. Your score comes first, and the star marks the dealer's."
        )
    if played is None and starter is None and discards is None:
        hand = read_cards(cards, 6, "the hand before the discard")
        check_pack({"the hand": hand})
        return Position(hand, bool(dealer), mine, theirs, rules)

    hand, entries = read_cards(cards, None, "the hand"), parse_played(played or "")
    cut = () if starter is None else read_cards(starter, 1, "the starter")
    thrown = () if discards is None else read_cards(discards, 2, "the discards")
    if not 1 <= len(hand) <= 4:
        raise CribError(f"In the play, give the 1 to 4 cards that you still hold, not {len(hand)}.")
    laid = [entry.card for entry in entries]
    check_pack({"the hand": hand, "the play": laid, "the starter": cut, "the discards": thrown})
    plays = who_laid(entries, dealer=dealer, held=hand)
    return Position(hand, bool(dealer), mine, theirs, rules, plays, cut[0] if cut else None, thrown)
