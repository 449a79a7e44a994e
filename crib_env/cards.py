"""Cards as text, and the count of a hand, combination by combination.

The Python API names a card by rank then suit, such as "5H"; the core numbers it.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from crib_env.core import scoring
from crib_env.errors import CribError, switch

RANKS = "A23456789TJQK"
SUITS = "CDHS"
SUIT_SIGNS = "♣♦♥♠"
DECK = tuple(rank + suit for rank in RANKS for suit in SUITS)  # indexed by the core's card numbers
TEN_CARD, TEN_CARDS = "X", "TJQK"  # players write X for any of these
MAX_TYPED = 1000  # characters in one list of cards

Cards: TypeAlias = tuple[str, ...]
CardsLike: TypeAlias = str | Iterable[str]  # "5H 10d", or ["5H", "10d"]
CombinationKind: TypeAlias = Literal["fifteen", "pair", "run", "flush", "nobs"]

_NUMBERS = {name: number for number, name in enumerate(DECK)}
_KINDS: tuple[CombinationKind, ...] = ("fifteen", "pair", "run")  # as `combination_points` orders them
_PARTS = {"fifteens": "fifteen", "pairs": "pair", "runs": "run", "flush": "flush", "nobs": "nobs"}
_HOW_TO_TYPE = "Write each card as a rank (A 2-9 T J Q K) and a suit (C D H S), such as 5H, 10d or J♠."

# Suit signs, solid and hollow, and the selectors that turn a sign into an emoji.
_SIGNS = str.maketrans("♣♦♥♠♧♢♡♤❤", "CDHSCDHSH", "\ufe0e\ufe0f\ufeff\u200b")
_DASHES = "\u2212\u2043\u00ad"  # the minus sign and two hyphens, which Unicode does not class as dashes
_SEPARATORS = re.compile(r"""[\s,;/|+.\-\[\](){}"']+""")
_RANK_FIRST = re.compile(f"([{RANKS}{TEN_CARD}])([{SUITS}]?)")
_SUIT_FIRST = re.compile(f"([{SUITS}])([{RANKS}{TEN_CARD}])")
_RANK_WORDS = "ACE TWO|DEUCE THREE|TREY FOUR FIVE SIX SEVEN EIGHT NINE TEN JACK|KNAVE QUEEN KING"
_SUIT_WORDS = "CLUBS? DIAMONDS? HEARTS? SPADES?"
_WORDS = [
    (re.compile(f"(?<![A-Z])(?:{word})(?![A-Z])"), letter)
    for word, letter in zip(f"{_RANK_WORDS} {_SUIT_WORDS} OF".split(), [*RANKS, *SUITS, ""], strict=True)
]


class TypedCards(NamedTuple):
    """Lists of typed cards. If `suits_ignored`, their suits are made up and must not score."""

    groups: tuple[Cards, ...]
    suits_ignored: bool


def card_names(numbers: Iterable[int]) -> Cards:
    """The names of the core's card numbers, passing over empty places."""
    return tuple(DECK[number] for number in numbers if number >= 0)


def card_number(card: str) -> int:
    """The core's number for a card in any spelling."""
    return _NUMBERS[parse_card(card)]


def sort_cards(cards: Iterable[str]) -> Cards:
    """By rank, then suit."""
    return tuple(sorted(cards, key=card_number))


def pretty(cards: CardsLike) -> str:
    """Cards as they are printed on a pack: "10♥ J♠"."""
    return spell(parse_cards(cards))


def spell(names: Iterable[str]) -> str:
    """Like `pretty`, for what `scan_cards` returns: "10♥ J X"."""
    return " ".join(names).replace("T", "10").translate(str.maketrans(SUITS, SUIT_SIGNS))


def spell_play(plays: Iterable[tuple[str, str]]) -> str:
    """Such as "opp 4♣, me K"."""
    return ", ".join(f"{who} {spell([card])}" for who, card in plays)


def may_be(a: str, b: str) -> bool:
    """Whether two names, such as "J", "XH" or "JH", may stand for the same card."""
    ranks = {a[0], b[0]}
    same_rank = len(ranks) == 1 or (TEN_CARD in ranks and not ranks.isdisjoint(TEN_CARDS))
    return same_rank and len({*a[1:], *b[1:]}) < 2


def parse_card(card: str, what: str = "the card") -> str:
    """The name of one card in any spelling."""
    if isinstance(card, str) and card in _NUMBERS:
        return card
    return parse_cards(card, 1, what)[0]


def parse_cards(cards: CardsLike, count: int | None = None, what: str = "the cards") -> Cards:
    """The names of different cards in any spelling, in the order given. Each must have its suit."""
    if type(cards) is list and count in (None, len(cards)):  # a short cut for cards as records spell them
        with suppress(TypeError):  # it holds a list or a dict
            if len(_NUMBERS.keys() & cards) == len(cards):
                return tuple(cards)
    names = scan_cards(cards, count, what)
    for name in names:
        if name not in _NUMBERS:
            lacks = "rank" if name[0] == TEN_CARD else "suit"
            raise CribError(f"The {name} in {what} has no {lacks}. {_HOW_TO_TYPE}")
    check_distinct({what: names})
    return names


def parse_typed(*groups: tuple[str, CardsLike, int | None]) -> TypedCards:
    """Read lists of cards from one pack, each given as (what it is, the cards, how many or None).

    Ranks alone are allowed. If any card lacks a suit, every suit is replaced, and spread so that no flush
    appears.
    """
    scanned = {what: scan_cards(cards, count, what) for what, cards, count in groups}
    check_pack(scanned)
    everything = [name for names in scanned.values() for name in names]
    if any(name[0] == TEN_CARD for name in everything):
        raise CribError("X may be any ten-card, and here its rank matters. Write T, J, Q or K.")
    if all(name in _NUMBERS for name in everything):
        return TypedCards(tuple(scanned.values()), suits_ignored=False)
    made_up = iter(_spread_suits([name[0] for name in everything]))
    return TypedCards(tuple(tuple(next(made_up) for _ in names) for names in scanned.values()), True)


def pick_cards(cards: CardsLike, held: Sequence[str], count: int, what: str = "the move") -> Cards:
    """The cards of `held` that were typed. A rank alone means the first card held of that rank."""
    names = scan_cards(cards, count, what)
    check_distinct({what: [name for name in names if name in _NUMBERS]})
    free = [card for card in held if card not in names]
    picked = []
    for name in names:
        matches = [name] if name in held else [card for card in free if may_be(name, card)]
        if not matches:
            another = "another " if any(may_be(name, card) for card in held) else ""
            raise CribError(f"The hand does not hold {another}{name}. It holds {' '.join(held)}.")
        if len({card[0] for card in matches}) > 1 and len(matches) > names.count(name):
            raise CribError(f"{name} may be any of {' '.join(matches)}. Say which.")
        card = matches[0]
        if card in free:
            free.remove(card)
        picked.append(card)
    return tuple(picked)


def check_distinct(groups: Mapping[str, Sequence[str]]) -> None:
    """Refuse a card that appears twice among named lists of cards."""
    seen: dict[str, str] = {}
    for what, names in groups.items():
        for name in names:
            if name in seen:
                where = f"twice in {what}" if seen[name] == what else f"twice, in {seen[name]} and in {what}"
                raise CribError(f"{name} appears {where}. A pack has only one of each card.")
            seen[name] = what


def check_pack(groups: Mapping[str, Sequence[str]]) -> None:
    """Refuse named lists, as `scan_cards` returns them, that one pack cannot supply."""
    check_distinct({what: [name for name in names if name in _NUMBERS] for what, names in groups.items()})
    typed = [name for names in groups.values() for name in names]
    for rank, n in Counter(name[0] for name in typed).items():
        if n > 4 and rank != TEN_CARD:
            raise CribError(f"The rank {rank} appears {n} times. A pack has only four.")
    for suit, n in Counter(name[1] for name in typed if name[0] in TEN_CARDS + TEN_CARD and name[1:]).items():
        if n > 4:
            raise CribError(f"The suit {suit} has {n} ten-cards here. A pack has only four.")


def scan_cards(cards: CardsLike, count: int | None = None, what: str = "the cards") -> Cards:
    """The cards typed, with nothing added: each is a name ("5H"), a rank alone ("5"), or "X" or "XH"."""
    if isinstance(cards, str):
        names = _scan_text(cards, what)
    elif isinstance(cards, Iterable) and not isinstance(cards, dict | bytes):
        names = []
        for item in cards:
            if not isinstance(item, str):
                raise CribError(f"{item!r:.40} in {what} is not a card. {_HOW_TO_TYPE}")
            names += [item] if item in _NUMBERS else _scan_text(item, what)
    else:
        raise CribError(f"Expected cards for {what}, not {cards!r:.40}. {_HOW_TO_TYPE}")
    if count is not None and len(names) != count:
        listed = f": {' '.join(names):.60}" if names else ""
        raise CribError(
            f"Expected {count} card{'s' * (count != 1)} for {what}, but got {len(names)}{listed}."
        )
    return tuple(names)


def plain_text(text: str) -> str:
    """Text from a web page or a word processor, with ordinary spaces and digits, and "-" for every dash."""
    if text.isascii():
        return text
    signs = unicodedata.normalize("NFKC", text)
    return "".join("-" if unicodedata.category(sign) == "Pd" or sign in _DASHES else sign for sign in signs)


def _scan_text(text: str, what: str) -> list[str]:
    if len(text) > MAX_TYPED:
        raise CribError(f"The text for {what} is over {MAX_TYPED} characters long. {_HOW_TO_TYPE}")
    plain = plain_text(text).upper()
    for pattern, letter in _WORDS:
        plain = pattern.sub(letter, plain)
    words = _SEPARATORS.split(plain.translate(_SIGNS).replace("10", "T"))
    if any(word in tuple(SUITS) for word in words):  # a suit stands apart from its rank, as in "5 ♥"
        words = ["".join(words)]
    names = []
    for word in words:
        if not _RANK_FIRST.sub("", word):
            names += [rank + suit for rank, suit in _RANK_FIRST.findall(word)]
        elif not _SUIT_FIRST.sub("", word):
            names += [rank + suit for suit, rank in _SUIT_FIRST.findall(word)]
        else:
            raise CribError(f"Cannot read {word!r:.40} in {what} as cards. {_HOW_TO_TYPE}")
    return names


def _spread_suits(ranks: Sequence[str]) -> list[str]:
    """Different cards of these ranks, each in the suit that is least used so far."""
    cards: list[str] = []
    for rank in ranks:
        free = [suit for suit in SUITS if rank + suit not in cards]
        used = Counter(card[1] for card in cards)
        cards.append(rank + min(free, key=used.__getitem__))
    return cards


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
    return [
        Combination(kind, tuple(five[place] for place in places), points)
        for kind, places, points in _scoring_places("".join(card[0] for card in five))
    ]


@cache
def _scoring_places(ranks: str) -> list[tuple[CombinationKind, list[int], int]]:
    """The kind, places and points of each combination. Within a kind, the larger ones come first."""
    points = scoring.combination_points(np.array([[RANKS.index(rank) for rank in ranks]]))[..., 0]
    found = sorted(np.argwhere(points).tolist(), key=lambda each: (each[0], -each[1].bit_count()))
    return [
        (_KINDS[kind], [i for i in range(len(ranks)) if subset >> i & 1], int(points[kind, subset]))
        for kind, subset in found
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
