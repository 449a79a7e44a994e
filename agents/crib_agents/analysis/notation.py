"""A position as a person types it: in any spelling, and with what is obvious or unimportant left out."""

import random
import re
from itertools import product
from typing import Any, NamedTuple

from crib_env.cards import DECK, Cards, parse_typed
from crib_env.errors import CribError
from crib_env.rules import Rules
from crib_env.seat import SeatView

GUESSES = 16  # at a starter and discards that were left out

_WHO = {"me": "me", "you": "me", "opp": "opp"}
_LABEL = re.compile(r"\b(me|you|opp)\b\s*[:=]?", re.IGNORECASE)
_SCORE = re.compile(r"\s*(\d{1,9})\s*[:\-–,/ ]\s*(\d{1,9})\s*")


class Position(NamedTuple):
    views: list[SeatView]  # more than one where cards were guessed
    suits_ignored: bool


def parse_score(text: str, rules: Rules) -> tuple[int, int]:
    found = _SCORE.fullmatch(text)
    if not found or max(int(found[1]), int(found[2])) >= rules.target:
        raise CribError(
            f"--score must be MINE:THEIRS, each below {rules.target}, such as 45:52; not {text!r:.40}."
        )
    return int(found[1]), int(found[2])


def discard_position(cards: str, **setting: Any) -> Position:
    """Six cards. `setting` is the dealer, scores and rules, as `SeatView.build` takes them."""
    (hand,), suits_ignored = parse_typed(("the hand before the discard", cards, 6))
    return Position([SeatView.build(hand, **setting)], suits_ignored)


def play_position(
    cards: str, played: str, starter: str | None, discards: str | None, **setting: Any
) -> Position:
    """The cards still held, and all that were `played` in this deal. "me" or "opp" may come before any."""
    (hand, laid, cut, thrown), suits_ignored = parse_typed(
        ("the hand", cards, None),
        ("--played", _LABEL.sub(" ", played), None),
        ("--starter", starter or "", None if starter is None else 1),
        ("--discards", discards or "", None if discards is None else 2),
    )
    if not 1 <= len(hand) <= 4:
        raise CribError(f"In the play, give the 1 to 4 cards that you still hold, not {len(hand)}.")
    if len(laid) > 7:
        raise CribError(f"--played has {len(laid)} cards, but at most 7 are laid before your last.")

    unseen = [card for card in DECK if card not in (*hand, *laid, *cut, *thrown)]
    rng = random.Random(0)
    guesses = [rng.sample(unseen, 3) for _ in range(1 if cut and thrown else GUESSES)]
    settings = [{**setting, "starter": (cut or g)[0], "discards": thrown or g[1:]} for g in guesses]
    plays = _who_laid(hand, laid, _labels(played), settings[0])
    return Position([SeatView.build(hand, played=plays, **each) for each in settings], suits_ignored)


def _labels(played: str) -> list[str | None]:
    """For each card, who is said to have laid it."""
    labels: list[str | None] = []
    parts = _LABEL.split(played)
    for label, text in zip([None, *parts[1::2]], parts[::2], strict=True):
        n = len(parse_typed(("--played", text, None)).groups[0])
        labels += [label and _WHO[label.lower()], *[None] * n][:n]
    return labels


def _who_laid(
    hand: Cards, laid: Cards, labels: list[str | None], setting: dict[str, Any]
) -> list[tuple[str, str]]:
    """Turns and goes nearly always settle whose each card was. The engine tries every reading."""
    readings = []
    for who in product(*(("me", "opp") if label is None else (label,) for label in labels)):
        plays = list(zip(who, laid, strict=True))
        try:
            SeatView.build(hand, played=plays, **setting)
        except CribError:
            if None not in labels and laid:
                raise
        else:
            readings.append(plays)
    if not readings:
        role = "dealer" if setting["dealer"] else "pone, who leads,"
        raise CribError(
            f"The {role} cannot be on turn with {len(hand)} held, after {len(laid)} laid in this order. "
            "Check --dealer or --pone, and give --played every card laid in this deal, yours too."
        )
    if len(readings) > 1:
        example = ", ".join(f"{who} {card[0]}" for who, card in readings[0])
        raise CribError(f'--played can be read in more than one way. Say who laid what, as in "{example}".')
    return readings[0]
