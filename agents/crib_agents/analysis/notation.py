"""Scores and the play, as players write them. Cards stay as `scan_cards` reads them: nothing is made up.

Anything in brackets is a note, and is never read as cards. The exception is a list that was pasted from a
program, such as [4C, KD], which has nothing outside its brackets.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import permutations, product
from typing import NamedTuple

from crib_env.cards import MAX_TYPED, Cards, CardsLike, may_be, plain_text, scan_cards
from crib_env.errors import CribError
from crib_env.rules import Rules
from crib_env.seat import Plays, follow_play

_SCORE = re.compile(r"(\*?)\s*(\d{1,9})\s*(\*?)\s*(?:[:\-,/ ]|to)\s*(\*?)\s*(\d{1,9})\s*(\*?)")
_NAMES = {
    **dict.fromkeys(("me", "i"), "me"),
    **dict.fromkeys(("opp", "opponent", "he", "him", "she", "her", "they", "them"), "opp"),
    **{name: name for name in ("you", "dealer", "pone")},
}
_LABEL = re.compile(r"^\s*(?:the\s+)?(?:play|pegging|hand|cut|starter|crib|toss|discards)\s*:", re.IGNORECASE)
_NOTE = re.compile(r"[(\[{]([^()\[\]{}]*)[)\]}]")
_COUNT_NOTE = re.compile(r"\s*(\d{1,2})(?:\s*(?:[-,/:]|for)\s*\d{1,2})?\s*", re.IGNORECASE)  # "18" or "18-2"
_POINTS = r"\d{1,2}(?![\dcdhs♣♦♥♠])"  # a number that does not begin a card with its suit
_MARK = re.compile(
    rf"""(?<![a-z])(?P<who>{"|".join(_NAMES)})(?![a-z])\s*[:=]?
    | (?<![a-z])(?P<go>go)(?![a-z])(?:\s*(?:for|-)?\s*1\b)?
    | [=@]\s*(?P<marked>\d{{1,2}})\b(?:-{_POINTS}(?!-))?
    | \b(?P<called>15|31)\b(?:\s*-\s*{_POINTS})?
    | \b(?P<bare>1[1-9]|2[01]|30)\b(?:-{_POINTS})?  # no cards are spelled so
    | \b(?P<twenties>2[2-9])(?=-{_POINTS}|\s*for\b)(?:-{_POINTS})?
    | \b(?=(?P<maybe>2[2-9])\b)  # without points, 24 is the cards 2 and 4
    | (?P<remark>(?<![a-z])(?:for\s*{_POINTS}|last(?:\s+card)?\b)|(?<=\S)[!?]+|\?\s*$)""",
    re.IGNORECASE | re.VERBOSE,
)


class Score(NamedTuple):
    mine: int
    theirs: int
    dealer: bool | None  # whether a star marks my score; None if there is no star


def parse_score(text: str, rules: Rules, what: str = "the score") -> Score:
    """Mine, then theirs: "45:52", or "72-66*" with a star on the dealer's."""
    found = _SCORE.fullmatch(_without_notes(text, what).strip())
    if not found or max(int(found[2]), int(found[5])) >= rules.target:
        limit = f"each below {rules.target}, " if found else ""
        raise CribError(
            f"Write {what} as MINE:THEIRS, {limit}such as 45:52, "
            f"or 45-52* with a star on the dealer's; not {text!r:.40}."
        )
    mine, theirs = bool(found[1] or found[3]), bool(found[4] or found[6])
    if mine and theirs:
        raise CribError(f"The star marks the dealer, so {what} can have only one; not {text!r:.40}.")
    return Score(int(found[2]), int(found[5]), mine if mine or theirs else None)


@dataclass
class NotedCard:
    """A card of the play, and what was noted with it."""

    card: str
    by: str | None  # "me", "opp", "you", "dealer" or "pone"
    counts: list[int] = field(default_factory=list)
    maybe_count: int | None = None  # a number such as 24 that follows it, and was read as two cards
    goes: list[str | None] = field(default_factory=list)  # who said each, if that was noted


def read_cards(cards: CardsLike, count: int | None, what: str) -> Cards:
    """Like `scan_cards`, but text may have notes in brackets, and a label such as "cut:"."""
    if not isinstance(cards, str):
        return scan_cards(cards, count, what)
    text = _without_notes(cards, what)
    try:
        return scan_cards(text, count, what)
    except CribError as error:
        if _NOTE.search(cards):
            raise CribError(f"{error} What is in brackets beside the cards is a note.") from None
        raise


def _without_notes(text: str, what: str, replace: Callable[[str], str] = lambda _: "") -> str:
    """`text` without its label, and with each note replaced by whatever is to be kept of it."""
    if len(text) > MAX_TYPED:
        raise CribError(f"The text for {what} is over {MAX_TYPED} characters long.")
    text = _LABEL.sub("", plain_text(text))
    if not _NOTE.sub("", text).strip(" ,") and not any(map(replace, _NOTE.findall(text))):
        with suppress(CribError):
            return " ".join(scan_cards(text))
    while _NOTE.search(text):  # the innermost first
        text = _NOTE.sub(lambda note: f" {replace(note[1])} ", text)
    if bracket := re.search(r"[()\[\]{}]", text):
        raise CribError(f"The bracket {bracket[0]} in {what} has no partner. Write a note as in (15-2).")
    return text


def _as_mark(note: str) -> str:
    """A note of the play that is a count or a go, as it is written outside brackets. Both are checked."""
    if count := _COUNT_NOTE.fullmatch(note):
        return f"={count[1]},"
    return "go," if note.strip().lower() == "go" else ""


def parse_played(*lines: str) -> list[NotedCard]:
    """Cards in the order laid. A name may come before any card or "go", and a count such as (24) after."""
    what = "the play"
    text = " ".join(_without_notes(line, what, _as_mark) for line in lines)
    entries: list[NotedCard] = []
    who, start = None, 0
    for mark in (*_MARK.finditer(text), None):
        for card in scan_cards(text[start : mark and mark.start()], None, what):
            entries.append(NotedCard(card, who))
            who = None
        if mark is None:
            break
        start, word = mark.end(), mark[mark.lastgroup or 0].lower()
        if mark["who"]:
            who = _NAMES[word]
        elif mark["remark"] or (not entries and (mark["maybe"] or word == "0")):
            continue
        elif not entries:
            raise CribError(f"{word!r} in {what} comes before any card.")
        elif mark["go"]:
            entries[-1].goes.append(who)
            who = None
        elif mark["maybe"]:
            entries[-1].maybe_count = int(word)
        else:
            entries[-1].counts.append(int(word))
    if len(entries) > 8:
        raise CribError(f"There are {len(entries)} cards in {what}, but only 8 are laid in a deal.")
    return entries


def who_laid(
    entries: list[NotedCard], *, dealer: bool, held: Cards | None = None, kept: Cards | None = None
) -> Plays:
    """Whose each card was. Turns and goes nearly always settle it, and the noted counts are checked.

    Give the cards still `held` if it is my turn, or else the four that I `kept`, if they are known.
    """
    names = {name for entry in entries for name in (entry.by, *entry.goes)}
    # "you" is the user in a line that has "opp", and the opponent in one that has "me". Otherwise try both.
    yous = ["opp"] if "me" in names else ["me"] if "opp" in names or "you" not in names else ["me", "opp"]
    errors: list[CribError] = []
    for you in yous:
        roles = {"dealer": "me", "pone": "opp"} if dealer else {"dealer": "opp", "pone": "me"}
        whose = {"me": "me", "opp": "opp", "you": you, **roles}
        readings = list(_readings(entries, whose, dealer, held, kept, errors))
        if len(readings) == 1:
            return readings[0]
        if readings:
            example = ", ".join(f"{who} {card[0]}" for who, card in readings[0])
            raise CribError(
                f'The play can be read in more than one way. Say who laid what, as in "{example}".'
            )
    if errors:
        raise errors[0]
    role = "dealer" if dealer else "pone, who leads,"
    if held is None:
        raise CribError(f"These cards cannot be laid in this order by the {role} and the other player.")
    raise CribError(
        f"The {role} cannot be on turn with {len(held)} held, after {len(entries)} laid in this order. "
        "Check who deals, and give every card laid in this deal, yours too."
    )


def _readings(
    entries: list[NotedCard],
    whose: dict[str, str],
    dealer: bool,
    held: Cards | None,
    kept: Cards | None,
    errors: list[CribError],
) -> Iterator[Plays]:
    """Each legal way to share the cards between the players. Why others fail is added to `errors`."""
    for by in product(*((whose[entry.by],) if entry.by else ("me", "opp") for entry in entries)):
        plays = tuple(zip(by, (entry.card for entry in entries), strict=True))
        mine = [card for who, card in plays if who == "me"]
        left = held if held is not None else () if kept is None else _left_of(kept, mine)
        if (
            left is None
            or max(len(mine), len(plays) - len(mine)) > 4
            or (held and len(held) + len(mine) != 4)
        ):
            continue
        try:
            steps = follow_play(dealer, left, plays)
        except CribError as error:
            errors += [error] * all(entry.by for entry in entries)
            continue
        if held and not (steps[-1].then == "me" if steps else not dealer):
            continue
        faults = [
            *(
                f"The count after {entry.card}, card {n} of the play, is {step.count}, not {count}. "
                f"Note a count as in ({step.count}), or with its points as in ({step.count}-2)."
                for n, (entry, step) in enumerate(zip(entries, steps, strict=True), 1)
                for count in entry.counts
                if count != step.count and (count or len(step.stuck) < 2)
            ),
            *(
                f"The {step.count} after {entry.card} may be the count, or two cards. "
                f"Write ({step.count}), or {' '.join(str(step.count))}."
                for entry, step in zip(entries, steps, strict=True)
                if entry.maybe_count == step.count
            ),
            *(
                f"There can be no go at {step.count}, after {entry.card}: the player had a card that fits."
                for who, entry, step in zip(by, entries, steps, strict=True)
                for caller in entry.goes
                if not (whose[caller] in step.stuck if caller else step.stuck - {who})
            ),
        ]
        errors += map(CribError, faults)
        if not faults:
            yield plays


def _left_of(kept: Cards, laid: list[str]) -> Cards | None:
    """The cards kept without those laid, or None if they were not all kept."""
    for order in permutations(kept):
        if len(laid) <= len(order) and all(map(may_be, laid, order)):
            return order[len(laid) :]
    return None
