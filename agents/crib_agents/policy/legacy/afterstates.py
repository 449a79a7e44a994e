"""The afterstate network's inputs: a row of bare cards for each move, and rows for what the moves share.

Nothing here knows what a card scores. With the `features` observation, each row has a tail that
`afterstate_features` fills. Trained policies depend on every number of both.
"""

from typing import Any, NamedTuple

import numpy as np

from crib_env.core.actions import KEPT, N_ACTIONS, N_DISCARDS, THROWN, legal_actions
from crib_env.core.deck import NO_CARD, copies, pips, rank_of, suit_of, tally_of
from crib_env.core.scoring import MAX_COUNT
from crib_env.core.view import is_discarding, opp_cards_left, unseen_tally
from crib_env.jit import Array, Record, kernel
from crib_env.jit.intrinsics import borrowed, lowest_bit

# The board: whether I deal, then each player's need, spread over the two nearest knots.
KNOTS = np.array([1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 19, 22, 26, 31, 38, 46, 56, 70, 90, 121])
MY_NEED, THEIR_NEED = 1, 1 + len(KNOTS)
BOARD_SIZE = THEIR_NEED + len(KNOTS)

# The play so far. First by rank: what I hold, have laid and threw, what they laid, the starter and the lead.
HELD, I_LAID, I_THREW, THEY_LAID, STARTER, LEAD = range(0, 78, 13)
# Then the RECENT latest cards, each as its rank, whether it is mine, and whether it is in the count.
RECENT, LATEST = 3, 78
COUNT = LATEST + RECENT * 15
THEY_HAVE_LEFT = COUNT + MAX_COUNT
PLAY_SIZE = THEY_HAVE_LEFT + 5

# A discard: the ranks kept, those kept twice, the ranks thrown, and whether either group is of one suit.
KEPT_RANKS, KEPT_TWICE, THROWN_RANKS, KEPT_SUITED, THROWN_SUITED = 0, 13, 26, 39, 40
DISCARD_SIZE = 41

# A card to lay: its rank, the ranks left in hand, and the new count. The rest is by distance from its rank,
# so that what is learned of one pair or run holds for all: the latest cards, my own, and those unseen.
REACH = 3
SPAN = 2 * REACH + 1
RANK, LEFT, NEW_COUNT = 0, 13, 26
NEAR_LATEST = NEW_COUNT + MAX_COUNT
NEAR_LEFT = NEAR_LATEST + RECENT * SPAN
NEAR_UNSEEN = NEAR_LEFT + SPAN
CARD_SIZE = NEAR_UNSEEN + SPAN

SIZES = (BOARD_SIZE, PLAY_SIZE, DISCARD_SIZE, CARD_SIZE)


class Afterstates(NamedTuple):
    """Arrays or tensors for n decisions, of which d are discards. The discards come first."""

    boards: Any  # (n, size)
    plays: Any  # (n - d, size)
    discards: Any  # (d, 15, size)
    cards: Any  # (c, size): every rank that may be laid
    rows: Any  # (n,): the view that each decision came from
    discard_places: Any  # (d, 15): each move's place in the flattened (n, 28) logits
    card_places: Any  # (c,): the same
    card_owners: Any  # (c,): each card's row of `plays`


def afterstates_of(views: Array, sizes: tuple[int, ...] = SIZES) -> Afterstates:
    """Rows of these `sizes`, with zeros after the bare cards."""
    (d, c), n, (board, play, discard, card) = _count_moves(views), len(views), sizes
    shapes = (n, board), (n - d, play), (d, N_DISCARDS, discard), (c, card)
    x = Afterstates._make(
        [np.zeros(shape, np.float32) for shape in shapes]
        + [np.empty(shape, np.int64) for shape in (n, (d, N_DISCARDS), c, c)]
    )
    _fill(views, *x)
    return x


@kernel
def spread(out: Array, at: int, knots: Array, x: float) -> None:
    """Share a weight of 1 between the two knots on either side of `x`."""
    x, knot = min(max(x, knots[0]), knots[-1]), 1
    while knots[knot] < x:
        knot += 1
    upper = (x - knots[knot - 1]) / (knots[knot] - knots[knot - 1])
    out[at + knot - 1], out[at + knot] = 1 - upper, upper


@kernel
def _count_moves(views: Array) -> tuple[int, int]:
    discards = cards = 0
    for i in range(len(views)):
        discards += is_discarding(views[i])
        ranks = legal_actions(views[i]) >> N_DISCARDS
        while ranks:
            ranks, cards = ranks & (ranks - 1), cards + 1  # clears the lowest bit
    return discards, cards


@kernel
def _fill(
    views: Array,
    boards: Array,
    plays: Array,
    discards: Array,
    cards: Array,
    rows: Array,
    discard_places: Array,
    card_places: Array,
    card_owners: Array,
) -> None:
    boards, plays, discards, cards = borrowed(boards), borrowed(plays), borrowed(discards), borrowed(cards)
    d = p = c = 0
    for i in range(len(views)):
        view = views[i]
        row = d if is_discarding(view) else len(discards) + p
        rows[row], boards[row, 0] = i, view["dealer"]
        spread(boards[row], MY_NEED, KNOTS, 1.0 * (view["target"] - view["my_score"]))
        spread(boards[row], THEIR_NEED, KNOTS, 1.0 * (view["target"] - view["opp_score"]))
        if is_discarding(view):
            for option in range(N_DISCARDS):
                _fill_discard(discards[d, option], view["hand"], option)
                discard_places[d, option] = i * N_ACTIONS + option
            d += 1
            continue
        _fill_play(plays[p], view)
        ranks, hand, unseen = legal_actions(view) >> N_DISCARDS, tally_of(view["hand"]), unseen_tally(view)
        while ranks:
            _fill_card(cards[c], view, lowest_bit(ranks), hand, unseen)
            card_places[c], card_owners[c] = i * N_ACTIONS + N_DISCARDS + lowest_bit(ranks), p
            ranks, c = ranks & (ranks - 1), c + 1  # clears the lowest bit
        p += 1


@kernel
def _fill_discard(out: Array, six: Array, option: int) -> None:
    suits = 0
    for i in range(4):
        card = six[KEPT[option, i]]
        out[KEPT_TWICE + rank_of(card)] = out[KEPT_RANKS + rank_of(card)]
        out[KEPT_RANKS + rank_of(card)] += 1
        suits |= 1 << suit_of(card)
    first, second = six[THROWN[option, 0]], six[THROWN[option, 1]]
    out[THROWN_RANKS + rank_of(first)] += 1
    out[THROWN_RANKS + rank_of(second)] += 1
    out[KEPT_SUITED] = suits & (suits - 1) == 0  # only one bit is set
    out[THROWN_SUITED] = suit_of(first) == suit_of(second)


@kernel
def _add_rank(out: Array, at: int, card: int) -> None:
    if card != NO_CARD:
        out[at + rank_of(card)] += 1


@kernel
def _fill_play(out: Array, view: Record) -> None:
    n = view["n_played"]
    for i in range(4):
        _add_rank(out, HELD, view["hand"][i])
    for i in range(2):
        _add_rank(out, I_THREW, view["discards"][i])
    for i in range(n):
        _add_rank(out, I_LAID if view["mine"][i] else THEY_LAID, view["plays"][i])
    _add_rank(out, STARTER, view["starter"])
    _add_rank(out, LEAD, view["plays"][0])
    for back in range(min(RECENT, n)):
        at, i = LATEST + 15 * back, n - 1 - back
        _add_rank(out, at, view["plays"][i])
        out[at + 13], out[at + 14] = view["mine"][i], i >= view["pile_start"]
    out[COUNT + min(view["count"], MAX_COUNT - 1)] = out[THEY_HAVE_LEFT + opp_cards_left(view)] = 1


@kernel
def _fill_card(out: Array, view: Record, rank: int, hand: int, unseen: int) -> None:
    out[RANK + rank] = out[NEW_COUNT + view["count"] + pips(rank) - 1] = 1
    for other in range(13):
        out[LEFT + other] = copies(hand, other) - (other == rank)
    for back in range(min(RECENT, view["n_played"] - view["pile_start"])):
        distance = rank_of(view["plays"][view["n_played"] - 1 - back]) - rank
        if abs(distance) <= REACH:
            out[NEAR_LATEST + back * SPAN + REACH + distance] = 1
    for other in range(max(rank - REACH, 0), min(rank + REACH + 1, 13)):
        out[NEAR_LEFT + REACH + other - rank] = out[LEFT + other]
        out[NEAR_UNSEEN + REACH + other - rank] = copies(unseen, other) / 4
