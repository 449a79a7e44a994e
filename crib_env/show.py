"""Counting a hand or a crib, combination by combination."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from crib_env.cards import RANKS, Cards, CardsLike, card_number, parse_typed, sort_cards
from crib_env.core import scoring
from crib_env.errors import switch

CombinationKind: TypeAlias = Literal["fifteen", "pair", "run", "flush", "nobs"]

_KINDS: dict[int, CombinationKind] = {scoring.FIFTEEN: "fifteen", scoring.PAIR: "pair", scoring.RUN: "run"}
_PARTS = {"fifteens": "fifteen", "pairs": "pair", "runs": "run", "flush": "flush", "nobs": "nobs"}


@dataclass(frozen=True)
class Combination:
    """Cards that score together. Three of a kind is three pairs, and a double run is two runs."""

    kind: CombinationKind
    cards: Cards
    points: int


@dataclass(frozen=True)
class Show:
    """Four cards counted with the starter. Combinations come in the order that players call them."""

    cards: Cards
    starter: str
    crib: bool
    combinations: tuple[Combination, ...]
    suits_ignored: bool = False  # the cards were given as ranks alone, so flush and nobs are not counted

    @property
    def total(self) -> int:
        return sum(combination.points for combination in self.combinations)

    @property
    def parts(self) -> dict[str, int]:
        """The points for `fifteens`, `pairs`, `runs`, `flush` and `nobs`."""
        return {
            part: sum(c.points for c in self.combinations if c.kind == kind) for part, kind in _PARTS.items()
        }


def count_hand(cards: CardsLike, starter: str, *, crib: bool = False) -> Show:
    """Count four cards with the starter. Any spelling will do, ranks alone too."""
    crib = switch("crib", crib)
    typed = parse_typed(("the crib" if crib else "the hand", cards, 4), ("the starter", starter, 1))
    hand, (starter,) = typed.groups
    found = _by_rank(sort_cards((*hand, starter)))
    if not typed.suits_ignored:
        found += _by_suit(sort_cards(hand), starter, crib)
    return Show(hand, starter, crib, tuple(found), typed.suits_ignored)


def _by_rank(five: Cards) -> list[Combination]:
    rows = scoring.rank_combinations(np.array([RANKS.index(card[0]) for card in five]))
    return [
        Combination(_KINDS[kind], tuple(card for i, card in enumerate(five) if members >> i & 1), points)
        for kind, members, points in rows.tolist()
    ]


def _by_suit(hand: Cards, starter: str, crib: bool) -> list[Combination]:
    a, b, c, d, cut = map(card_number, (*hand, starter))
    found = []
    if points := scoring.flush_points(a, b, c, d, cut, crib):
        found.append(Combination("flush", (*hand, starter)[:points], points))
    for card in hand:
        if points := scoring.nobs_points(card_number(card), cut):
            found.append(Combination("nobs", (card,), points))
    return found
