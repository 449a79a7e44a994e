"""What cards score, in the show and in the play."""

import numpy as np

from crib_env.core.deck import HANDS, JACK, hand_index, one, pips, rank_of, suit_of
from crib_env.jit import Array, kernel
from crib_env.jit.intrinsics import whole

MAX_COUNT = 31
MAX_SHOW = 29
GO_POINTS = 1
HEELS_POINTS = 2


def _subset_sums(values: Array) -> Array:
    """The sum over each subset of each row, by [subset, row]. A subset is the bit set of its places."""
    sums = np.zeros((1, len(values)), np.int32)
    for column in values.T.astype(np.int32):
        sums = np.concatenate([sums, sums + column])
    return sums


def combination_points(hands: Array) -> Array:
    """What each subset of each row of ranks scores: by [fifteen or pair or run, subset, row]."""
    sizes, counts = _subset_sums(np.ones_like(hands[:1])), _subset_sums(np.minimum(hands + 1, 10))
    # Each rank adds its own bit. So a pair carries into a single bit, and a run makes a row of them.
    bits = _subset_sums(1 << hands.astype(np.int32))
    lowest = bits & -bits
    pairs = (sizes == 2) & (bits == lowest)
    runs = (sizes >= 3) & (bits == lowest * (2**sizes - 1))
    lengths, two = runs * sizes.astype(np.int8), np.int8(2)
    return np.stack([two * (counts == 15), two * pairs, lengths * (lengths == lengths.max(axis=0))])


def _five_card_points() -> Array:
    fives = np.column_stack([HANDS.repeat(13, axis=0), np.tile(np.arange(13), len(HANDS))])
    keys = np.sort(fives, axis=1) @ 13 ** np.arange(5)
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return combination_points(fives[first]).sum(axis=(0, 1), dtype=np.int8)[inverse].reshape(len(HANDS), 13)


# Fifteens, pairs and runs, by row of HANDS and the starter's rank: shape (1820, 13).
RANK_POINTS = _five_card_points()
# The same without a starter: shape (1820,).
FOUR_CARD_POINTS = combination_points(HANDS).sum(axis=(0, 1), dtype=np.int8)


@kernel
def is_flush(a: int, b: int, c: int, d: int) -> bool:
    # XOR leaves the suit bits 0 where two suits match.
    return suit_of((a ^ b) | (a ^ c) | (a ^ d)) == 0


@kernel
def flush_points(a: int, b: int, c: int, d: int, starter: int, crib: bool) -> int:
    if not is_flush(a, b, c, d):
        return 0
    if suit_of(starter) == suit_of(a):
        return 5
    return 0 if crib else 4


@kernel
def nobs_points(card: int, starter: int) -> int:
    return 1 if card == 4 * JACK + suit_of(starter) else 0


@kernel
def suit_points(a: int, b: int, c: int, d: int, starter: int, crib: bool) -> int:
    """Flush and nobs. Only the starter's suit matters."""
    nobs = nobs_points(a, starter) + nobs_points(b, starter)
    nobs += nobs_points(c, starter) + nobs_points(d, starter)
    return nobs + flush_points(a, b, c, d, starter, crib)


@kernel
def show_points(a: int, b: int, c: int, d: int, starter: int, crib: bool) -> int:
    """What four cards count with the starter."""
    return RANK_POINTS[hand_index(a, b, c, d), rank_of(starter)] + suit_points(a, b, c, d, starter, crib)


@kernel
def four_cards(a: int, b: int, c: int, d: int, crib: bool) -> tuple[int, int]:
    """Ready to count with many starters: their row of HANDS, and what each suit adds, in four bits."""
    by_suit = 0
    for suit in range(4):
        by_suit |= suit_points(a, b, c, d, suit, crib) << 4 * suit
    return whole(hand_index(a, b, c, d)), by_suit


@kernel
def show_of(four: tuple[int, int], starter: int) -> int:
    """`show_points`, for `four_cards`."""
    return RANK_POINTS[np.uint64(four[0]), rank_of(starter)] + (four[1] >> 4 * suit_of(starter) & 15)


@kernel
def heels_points(starter_rank: int) -> int:
    return HEELS_POINTS if starter_rank == JACK else 0


# A pile is the ranks of the current count in one integer: four bits each, the last card lowest.
# Each is stored as rank + 1, so that 0 marks the end. `pile & 15` reads the last card; `pile >> 4` drops it.
EMPTY_PILE = 0


@kernel
def push(pile: int, rank: int) -> int:
    return pile << 4 | (rank + 1)


@kernel
def fits(count: int, rank: int) -> bool:
    """Whether a card of `rank` may be laid on `count`."""
    return count + pips(rank) <= MAX_COUNT


@kernel
def count_points(count: int) -> int:
    return 2 if count == 15 or count == MAX_COUNT else 0


@kernel
def pair_points(pile: int) -> int:
    alike = 1
    while (pile >> (4 * alike)) & 15 == pile & 15 and alike < 4:  # while the card before is the same rank
        alike += 1
    return alike * (alike - 1)


@kernel
def _is_consecutive(present: int, n: int) -> bool:
    """Whether the bit set `present` is exactly `n` neighbouring ranks."""
    # `present & -present` is its lowest bit, and the product is a row of n bits that starts there.
    return present == (present & -present) * ((1 << n) - 1)


@kernel
def run_points(pile: int) -> int:
    longest = present = n = 0
    # Go back from the last card until a rank repeats. `present` is the bit set of the ranks passed.
    while pile != EMPTY_PILE and not present >> (pile & 15) & 1:
        present |= 1 << (pile & 15)
        pile >>= 4
        n += 1
        if n >= 3 and _is_consecutive(present, n):
            longest = n
    return longest


@kernel
def peg_points(pile: int, count: int) -> int:
    """What the last card of `pile` pegs, having made `count`, before any point for the go."""
    return count_points(count) + pair_points(pile) + run_points(pile)


@kernel
def go_points(count: int) -> int:
    """What the last card of a count pegs on top, when neither player can follow it."""
    return GO_POINTS if count < MAX_COUNT else 0


@kernel
def _pair_and_run_points(pile: int) -> int:
    points = 0
    for rank in range(13):
        points += (pair_points(push(pile, rank)) + run_points(push(pile, rank))) * one(rank)
    return points


@kernel
def _fill_next_card_points(by_pile: Array, by_count: Array, fitting: Array) -> None:
    for pile in range(len(by_pile)):
        by_pile[pile] = _pair_and_run_points(pile)
    for count in range(MAX_COUNT + 1):
        for rank in range(13):
            by_count[count] += count_points(count + pips(rank)) * one(rank)
            fitting[count] += fits(count, rank) * 15 * one(rank)


# What each rank would peg next, packed like a tally: for pairs and runs by the last three cards, and for
# fifteen or 31 by the count. `tally & FITTING[count]` keeps only the ranks that may be laid on that count.
_BY_PILE, _BY_COUNT, FITTING = (np.zeros(n, np.int64) for n in (16**3, MAX_COUNT + 1, MAX_COUNT + 1))
_fill_next_card_points(_BY_PILE, _BY_COUNT, FITTING)
# FITTING as bit sets, with one bit for each rank in place of four.
RANKS_THAT_FIT = (FITTING[:, None] >> 4 * np.arange(13) & 1) @ (1 << np.arange(13))


@kernel
def _may_run_long(pile: int) -> bool:
    """Whether one more card may make a run of five or more. Within 31, such a run has nothing above an 8."""
    a, b, c, d = pile & 15, pile >> 4 & 15, pile >> 8 & 15, pile >> 12 & 15  # the last four cards
    differ = (a != b) & (a != c) & (a != d) & (b != c) & (b != d) & (c != d)
    return differ & (max(a, b, c, d) <= 8)


@kernel
def points_by_rank(pile: int, count: int) -> int:
    """The `peg_points` of each rank as the next card, packed like a tally; 0 where it does not fit."""
    points = _BY_PILE[pile & 0xFFF]  # look up the last three cards
    if pile > 0xFFF and _may_run_long(pile):  # there are more than three, and they may matter
        points = _pair_and_run_points(pile)
    return (points + _BY_COUNT[count]) & FITTING[count]


def _points_after_each() -> Array:
    nibbles = 4 * np.arange(13)
    by_between = _BY_PILE.reshape(256, 16)[:, 1:14]
    # Unpack the four bits of each rank to come, and pack them again by the rank in between.
    return (by_between[:, None, :] >> nibbles[:, None] & 15) @ (1 << nibbles)


# _BY_PILE transposed: it is indexed by the last two cards and the rank to come.
_AFTER_EACH = _points_after_each()


@kernel
def points_after_each(pile: int, count: int, rank: int) -> int:
    """The `peg_points` of `rank` with one card in between, by that card's rank, as in `points_by_rank`."""
    points, total = _AFTER_EACH[pile & 0xFF, rank], min(count + pips(rank), MAX_COUNT)
    if pile > 0xFF and _may_run_long(push(pile, rank)):  # there are more than two cards, and they may matter
        points = 0
        for between in range(13):
            longer = push(push(pile, between), rank)
            points += (pair_points(longer) + run_points(longer)) * one(between)
    return (points + _BY_COUNT[total]) & FITTING[total]
