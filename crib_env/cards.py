"""Cards as text. The Python API names a card by rank then suit, such as "5H"; the core numbers it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from crib_env.errors import CribError

RANKS = "A23456789TJQK"
SUITS = "CDHS"
SUIT_SIGNS = "♣♦♥♠"
DECK = tuple(rank + suit for rank in RANKS for suit in SUITS)  # indexed by the core's card numbers
MAX_TYPED = 1000  # characters in one list of cards

Cards: TypeAlias = tuple[str, ...]
CardsLike: TypeAlias = str | Iterable[str]  # "5H 10d", or ["5H", "10d"]

_NUMBERS = {name: number for number, name in enumerate(DECK)}
_HOW_TO_TYPE = "Write each card as a rank (A 2-9 T J Q K) and a suit (C D H S), such as 5H, 10d or J♠."

# Suit signs, solid and hollow, and the selectors that turn a sign into an emoji.
_SIGNS = str.maketrans("♣♦♥♠♧♢♡♤❤", "CDHSCDHSH", "\ufe0e\ufe0f\ufeff\u200b")
_SEPARATORS = re.compile(r"""[\s,;/|+.\-\[\](){}"']+""")
_RANK_FIRST = re.compile(f"([{RANKS}])([{SUITS}]?)")
_SUIT_FIRST = re.compile(f"([{SUITS}])([{RANKS}])")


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
    return " ".join(c[0].replace("T", "10") + SUIT_SIGNS[SUITS.index(c[1])] for c in parse_cards(cards))


def parse_card(card: str, what: str = "the card") -> str:
    """The name of one card in any spelling."""
    if isinstance(card, str) and card in _NUMBERS:
        return card
    return parse_cards(card, 1, what)[0]


def parse_cards(cards: CardsLike, count: int | None = None, what: str = "the cards") -> Cards:
    """The names of different cards in any spelling, in the order given. Each must have its suit."""
    names = _scan(cards, count, what)
    for name in names:
        if name not in _NUMBERS:
            raise CribError(f"The {name} in {what} has no suit. {_HOW_TO_TYPE}")
    check_distinct({what: names})
    return names


def parse_typed(*groups: tuple[str, CardsLike, int | None]) -> TypedCards:
    """Read lists of cards from one pack, each given as (what it is, the cards, how many or None).

    Ranks alone are allowed. If any card lacks a suit, every suit is replaced, and spread so that no flush
    appears.
    """
    scanned = {what: _scan(cards, count, what) for what, cards, count in groups}
    check_distinct({what: [name for name in names if name in _NUMBERS] for what, names in scanned.items()})
    everything = [name for names in scanned.values() for name in names]
    if all(name in _NUMBERS for name in everything):
        return TypedCards(tuple(scanned.values()), suits_ignored=False)
    made_up = iter(_spread_suits([name[0] for name in everything]))
    return TypedCards(tuple(tuple(next(made_up) for _ in names) for names in scanned.values()), True)


def pick_cards(cards: CardsLike, held: Sequence[str], count: int, what: str = "the move") -> Cards:
    """Which cards of `held` were typed. A rank alone means the first one held of that rank."""
    names = _scan(cards, count, what)
    check_distinct({what: [name for name in names if name in _NUMBERS]})
    free = [card for card in held if card not in names]
    picked = []
    for name in names:
        card = name if name in held else next((card for card in free if card[0] == name), None)
        if card is None:
            another = "another " if any(card[0] == name for card in held) else ""
            raise CribError(f"The hand does not hold {another}{name}. It holds {' '.join(held)}.")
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


def _scan(cards: CardsLike, count: int | None, what: str) -> Cards:
    """The cards typed, each as a name or as a rank alone."""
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


def _scan_text(text: str, what: str) -> list[str]:
    if len(text) > MAX_TYPED:
        raise CribError(f"The text for {what} is over {MAX_TYPED} characters long. {_HOW_TO_TYPE}")
    plain = unicodedata.normalize("NFKC", text).translate(_SIGNS).upper().replace("10", "T")
    words = _SEPARATORS.split(plain)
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
        if not free:
            raise CribError(f"The rank {rank} appears {ranks.count(rank)} times. A pack has only four.")
        used = Counter(card[1] for card in cards)
        cards.append(rank + min(free, key=used.__getitem__))
    return cards
