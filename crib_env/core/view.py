"""A view is all that one seat may know. Observations and agents start here, so hidden cards cannot leak."""

import numpy as np

from crib_env.core.deck import FULL_PACK, KING, NO_CARD, one, pips, rank_of, tally_of
from crib_env.core.engine import RULE_FIELDS, has_discarded
from crib_env.core.rng import AGENT_STREAM, derive
from crib_env.core.scoring import EMPTY_PILE, MAX_COUNT, fits, push, show_points
from crib_env.jit import Array, Record, kernel

VIEW = np.dtype(
    [
        *RULE_FIELDS,
        ("my_score", np.int16),
        ("opp_score", np.int16),
        ("dealer", np.bool_),  # whether this seat deals
        ("hand", np.int8, (6,)),  # the cards still held, sorted, then NO_CARD
        ("discards", np.int8, (2,)),  # this seat's own, sorted; NO_CARD until made
        ("starter", np.int8),  # NO_CARD until it is turned
        ("plays", np.int8, (8,)),  # this deal's cards in the order laid, then NO_CARD
        ("mine", np.int8, (8,)),  # 1 for each of `plays` that this seat laid
        ("n_played", np.int8),
        ("pile_start", np.int8),  # where the current count begins in `plays`
        ("count", np.int8),
    ],
    align=True,
)
# Views as plain bytes. NumPy copies records slowly, field by field, and leaves their padding unset.
VIEW_BYTES = f"V{VIEW.itemsize}"


@kernel
def fill_view(view: Record, game: Record, seat: int) -> None:
    """Write what `seat` may know of `game` into `view`."""
    view["target"], view["three_for_last"] = game["target"], game["three_for_last"]
    for i in range(3):
        view["game_points"][i] = game["game_points"][i]
    view["my_score"], view["opp_score"] = game["score"][seat], game["score"][1 - seat]
    view["dealer"] = game["dealer"] == seat
    if has_discarded(game, seat):
        n = 0
        for i in range(6):
            view["hand"][i] = NO_CARD
        for i in range(4):
            view["hand"][n] = game["held"][seat, i]
            n += game["held"][seat, i] != NO_CARD
    else:
        for i in range(6):
            view["hand"][i] = game["dealt"][seat, i]
    view["discards"][0], view["discards"][1] = game["discards"][seat, 0], game["discards"][seat, 1]
    view["starter"] = game["starter"] if game["starter_up"] else NO_CARD
    for i in range(8):
        view["plays"][i], view["mine"][i] = game["plays"][i], game["played_by"][i] == seat
    view["n_played"], view["pile_start"], view["count"] = game["n_played"], game["pile_start"], game["count"]


def view_of(game: Record, seat: int) -> Array:
    """A new array of one VIEW."""
    views = np.zeros(1, VIEW)
    fill_view(views[0], game, int(seat))
    return views


@kernel
def decision_key(game: Record, seat: int) -> int:
    """A random key for the seat's next decision. It is cut to 32 bits, too few to work out the deck from."""
    moment = 32 * game["deals"] + 2 * (game["n_played"] + has_discarded(game, seat)) + seat
    return derive(derive(game["seed"], AGENT_STREAM), moment) & 0xFFFFFFFF


@kernel
def is_discarding(view: Record) -> bool:
    return view["hand"][5] != NO_CARD


@kernel
def pile_of(view: Record) -> int:
    pile = EMPTY_PILE
    for i in range(view["pile_start"], view["n_played"]):
        pile = push(pile, rank_of(view["plays"][i]))
    return pile


@kernel
def unseen_tally(view: Record) -> int:
    """The ranks of the cards that this seat has not seen."""
    seen = tally_of(view["hand"]) + tally_of(view["discards"]) + tally_of(view["plays"])
    if view["starter"] != NO_CARD:
        seen += one(rank_of(view["starter"]))
    return FULL_PACK - seen


@kernel
def opp_laid_tally(view: Record) -> int:
    """The ranks of the cards that the opponent has laid."""
    laid = 0
    for i in range(view["n_played"]):
        laid += 0 if view["mine"][i] else one(rank_of(view["plays"][i]))
    return laid


@kernel
def opp_cards_left(view: Record) -> int:
    left = 4
    for i in range(view["n_played"]):
        left -= not view["mine"][i]
    return left


@kernel
def opp_go_room(view: Record) -> int:
    """The largest room below 31 at which the opponent has said go. Each card that they hold counts more.

    It assumes that the viewer is on turn.
    """
    count = room = 0
    if view["pile_start"] == 0 and fits(view["count"], KING):
        return 0
    for i in range(view["n_played"]):
        count += pips(rank_of(view["plays"][i]))
        last = i + 1 == view["n_played"]
        count_ends = i + 1 == view["pile_start"] or (
            not last and count + pips(rank_of(view["plays"][i + 1])) > MAX_COUNT
        )
        played_on = view["mine"][i] and (last or view["mine"][i + 1])
        if (count_ends or played_on) and not fits(count, KING):
            room = max(room, MAX_COUNT - count)
        if count_ends:
            count = 0
    return room


@kernel
def own_show(view: Record) -> int:
    """What this seat's four cards will count. The starter must be up."""
    cards = 0  # the four cards, packed into six bits each so that no array is needed
    for i in range(4):
        if view["hand"][i] != NO_CARD:
            cards = cards << 6 | view["hand"][i]
    for i in range(view["n_played"]):
        if view["mine"][i]:
            cards = cards << 6 | view["plays"][i]
    return show_points(cards & 63, cards >> 6 & 63, cards >> 12 & 63, cards >> 18, view["starter"], False)


@kernel
def recount(views: Array) -> None:
    """Set each view's count from the cards of its pile."""
    for n in range(len(views)):
        view = views[n]
        view["count"] = 0
        for i in range(max(view["pile_start"], 0), view["n_played"]):
            view["count"] += pips(rank_of(view["plays"][i]))


@kernel
def is_sound(view: Record) -> bool:
    """Whether kernels can safely read a view that came from outside: real cards, in the right numbers."""
    seen = 0
    for cards in (view["hand"][:], view["discards"][:], view["plays"][:]):
        for i in range(len(cards)):
            if cards[i] == NO_CARD:
                continue
            if not 0 <= cards[i] < 52 or seen >> cards[i] & 1 or (i > 0 and cards[i - 1] == NO_CARD):
                return False
            seen |= 1 << cards[i]
    if not (0 <= view["pile_start"] <= view["n_played"] <= 8 and 0 <= view["count"] <= MAX_COUNT):
        return False
    if (
        min(view["my_score"], view["opp_score"]) < 0
        or max(view["my_score"], view["opp_score"]) > view["target"]
    ):
        return False
    if view["starter"] == NO_CARD:
        return view["n_played"] == 0 and view["target"] > 0
    left = opp_cards_left(view)
    mine = view["n_played"] - (4 - left)
    for i in range(6):
        mine += view["hand"][i] != NO_CARD
    return 0 <= view["starter"] < 52 and not seen >> view["starter"] & 1 and mine == 4 and left >= 0


@kernel
def all_sound(views: Array) -> bool:
    for i in range(len(views)):  # noqa: SIM110 (Numba has no generator expressions)
        if not is_sound(views[i]):
            return False
    return True


def least_need(views: Array) -> Array:
    """The points that the leader still needs, in each view."""
    return views["target"] - np.maximum(views["my_score"], views["opp_score"])
