"""The options of the rules, their presets, and starting a game under them from given scores or cards.

Input is checked before anything changes.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np

from crib_env.cards import CardsLike, card_number, check_distinct, parse_card, parse_cards
from crib_env.core import engine
from crib_env.core.deck import NO_CARD
from crib_env.core.engine import GAME, THREE_FOR_LAST_POINTS
from crib_env.core.rng import START_STREAM, derive
from crib_env.errors import CribError, unknown
from crib_env.jit import Array, Record, kernel

MAX_TARGET = 500
MAX_GAME_POINTS = 30
MAX_SEED = 2**63 - 1


def is_whole(value: object, low: int, high: int) -> bool:
    """Whether `value` is an integer, and not a bool, from `low` to `high`."""
    return isinstance(value, Integral) and not isinstance(value, bool) and low <= int(value) <= high


def is_pair(value: object) -> bool:
    """Whether `value` is a list of two things, one for each seat."""
    return isinstance(value, list | tuple | np.ndarray) and len(value) == 2


@dataclass(frozen=True)
class Rules:
    """The options of a game. `game_points` is what a win, a skunk and a double skunk are worth."""

    target: int = 121
    three_for_last: bool = False
    game_points: tuple[int, int, int] = (1, 2, 3)

    def __post_init__(self) -> None:
        if not isinstance(self.three_for_last, bool):
            raise CribError(f"three_for_last must be true or false, not {self.three_for_last!r:.60}.")
        lowest = THREE_FOR_LAST_POINTS + 1 if self.three_for_last else 1
        if not is_whole(self.target, lowest, MAX_TARGET):
            raise CribError(
                f"target must be a whole number from {lowest} to {MAX_TARGET}, not {self.target!r:.60}."
            )
        points = self.game_points
        if not (
            isinstance(points, list | tuple)
            and len(points) == 3
            and all(is_whole(p, 1, MAX_GAME_POINTS) for p in points)
            and points[0] <= points[1] <= points[2]
        ):
            raise CribError(
                f"game_points must be three whole numbers from 1 to {MAX_GAME_POINTS}, for a win, a skunk "
                f"and a double skunk, none less than the one before, such as [1, 2, 3]; not {points!r:.60}."
            )
        object.__setattr__(self, "target", int(self.target))
        object.__setattr__(self, "game_points", tuple(int(p) for p in points))

    def to_json(self) -> str | dict[str, Any]:
        """The preset's name, or else an object of options. `get_rules` reads both."""
        for name, preset in PRESETS.items():
            if preset == self:
                return name
        return {**vars(self), "game_points": list(self.game_points)}


RulesLike: TypeAlias = Rules | str | Mapping[str, Any]

PRESETS: Mapping[str, Rules] = {
    "standard": Rules(),
    "tournament": Rules(game_points=(2, 3, 3)),
    "traditional": Rules(three_for_last=True, game_points=(1, 1, 2)),
    "short": Rules(target=61, game_points=(1, 2, 2)),
}


def get_rules(rules: RulesLike = "standard") -> Rules:
    """Rules from a preset's name, or from options that override a `preset` (by default `standard`)."""
    if isinstance(rules, Rules):
        return rules
    if not isinstance(rules, Mapping):
        return _preset(rules)
    options = {str(key).lower(): value for key, value in rules.items()}
    if len(options) < len(rules):
        raise CribError("The rules give one option twice, in different letter case. Keep one.")
    base = _preset(options.pop("preset", "standard"))
    names = [field.name for field in fields(Rules)]
    for key in options.keys() - names:
        raise unknown("rules option", key, ["preset", *names])
    return replace(base, **options)


def _preset(name: object) -> Rules:
    if isinstance(name, str) and name.strip().lower() in PRESETS:
        return PRESETS[name.strip().lower()]
    raise unknown("rules preset", name, PRESETS)


def blank_games(rules: Rules, n: int) -> Array:
    """`n` records of the core's GAME that hold `rules`, ready for `new_game`."""
    games = np.zeros(n, GAME)
    for name, value in vars(rules).items():
        games[name] = value
    return games


def check_seat(seat: object, what: str = "A seat") -> None:
    if not is_whole(seat, 0, 1):
        raise CribError(f"{what} must be 0 or 1, not {seat!r:.40}.")


def check_seed(seed: object) -> None:
    if not is_whole(seed, 0, MAX_SEED):
        raise CribError(f"The seed must be a whole number from 0 to {MAX_SEED}, not {seed!r:.40}.")


def checked_scores(scores: Any, target: int) -> tuple[int, int]:
    """Two scores from which a game can start."""
    if not (is_pair(scores) and all(is_whole(score, 0, target - 1) for score in scores)):
        raise CribError(
            f"The start scores must be two whole numbers from 0 to {target - 1}, not {scores!r:.60}."
        )
    return int(scores[0]), int(scores[1])


def start_given(game: Record, seed: int, first_dealer: int | None, scores: Sequence[int] | None) -> None:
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


def deal_given(game: Record, hands: Sequence[CardsLike | None] | None, starter: str | None) -> None:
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


@kernel
def replay_deal(game: Record, discards: Array, plays: Array) -> bool:
    """Make these moves in a deal that has just been dealt. Returns whether they keep to the rules.

    `discards` has seat 0's two cards and then seat 1's. NO_CARD stands for a move that was not made, and for
    a starter that was not cut.
    """
    for seat in range(2):
        first, second, held = discards[2 * seat], discards[2 * seat + 1], 0
        for i in range(6):
            held += game["dealt"][seat, i] == first or game["dealt"][seat, i] == second
        if held == 2:
            engine.discard(game, seat, first, second)
        elif first != NO_CARD or second != NO_CARD:
            return False
    if game["phase"] == engine.CUT and game["starter"] != NO_CARD:
        engine.turn_starter(game)
    for i in range(len(plays)):
        if engine.may_lay(game, plays[i]):
            engine.lay(game, plays[i])
        elif plays[i] != NO_CARD:
            return False
    return True
