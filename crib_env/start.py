"""Starting a game or a deal from given scores, dealer or cards. Input is checked before anything changes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from crib_env.cards import CardsLike, card_number, check_distinct, parse_card, parse_cards
from crib_env.core import engine
from crib_env.core.rng import START_STREAM, derive
from crib_env.errors import CribError
from crib_env.jit import Record
from crib_env.rules import is_whole

MAX_SEED = 2**63 - 1


def check_seat(seat: object, what: str = "A seat") -> None:
    if not is_whole(seat, 0, 1):
        raise CribError(f"{what} must be 0 or 1, not {seat!r:.40}.")


def check_seed(seed: object) -> None:
    if not is_whole(seed, 0, MAX_SEED):
        raise CribError(f"The seed must be a whole number from 0 to {MAX_SEED}, not {seed!r:.40}.")


def is_pair(value: object) -> bool:
    """Whether `value` is a list of two things, one for each seat."""
    return isinstance(value, list | tuple | np.ndarray) and len(value) == 2


def checked_scores(scores: Any, target: int) -> tuple[int, int]:
    """Two scores from which a game can start."""
    if not (is_pair(scores) and all(is_whole(score, 0, target - 1) for score in scores)):
        raise CribError(
            f"The start scores must be two whole numbers from 0 to {target - 1}, not {scores!r:.60}."
        )
    return int(scores[0]), int(scores[1])


def start(game: Record, seed: int, first_dealer: int | None, scores: Sequence[int] | None) -> None:
    """Start a game under the rules that `game` holds. From given `scores`, there is no three for last."""
    check_seed(seed)
    if first_dealer is not None:
        check_seat(first_dealer, "The first dealer")
    if scores is not None:
        scores = checked_scores(scores, int(game["target"]))

    engine.new_game(game, int(seed))
    dealer = int(game["first_dealer"] if first_dealer is None else first_dealer)
    if scores is None:
        engine.start_game(game, dealer)
    else:
        engine.start_at(game, dealer, *scores)


def deal(game: Record, hands: Sequence[CardsLike | None] | None, starter: str | None) -> None:
    """Begin the next deal with any given `hands`, by seat, and `starter`. The seed draws the rest."""
    if hands is None:
        hands = (None, None)
    if not is_pair(hands):
        raise CribError(f"The hands must be two lists of six cards, one for each seat, not {hands!r:.60}.")
    given = {
        f"seat {seat}'s hand": () if hand is None else parse_cards(hand, 6, f"seat {seat}'s hand")
        for seat, hand in enumerate(hands)
    }
    given["the starter"] = () if starter is None else (parse_card(starter, "the starter"),)
    check_distinct(given)

    engine.deal_cards(game)
    first, second, cut = ([card_number(card) for card in cards] for cards in given.values())
    if not (first or second or cut):
        return
    if not (first and second and cut):
        rng = np.random.default_rng([derive(game["seed"], START_STREAM), game["deals"]])
        rest = [card for card in rng.permutation(52).tolist() if card not in first + second + cut]
        first, second, cut = first or rest[:6], second or rest[6:12], cut or rest[12:13]
    game["dealt"], game["starter"] = [sorted(first), sorted(second)], cut[0]
