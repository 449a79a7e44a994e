"""What each discard is worth in points, from the six cards alone."""

import numpy as np

from crib_env.core.actions import KEPT, N_DISCARDS, THROWN
from crib_env.core.deck import HAND_INDEX, HANDS, JACK, copies, hand_index, one, rank_of, suit_of
from crib_env.core.scoring import RANK_POINTS, flush_points, is_flush, suit_points
from crib_env.jit import Array, Record, kernel
from crib_env.jit.intrinsics import lowest_bit, scratch

STARTERS = 46  # the cards that six in hand leave unseen
SUITED_THROW = 0.04  # the mean worth of the crib flush that two cards of one suit allow
PACK_POINTS = 4.0 * RANK_POINTS.sum(axis=1)  # by row of HANDS: the sum over a whole pack of starters

# Ignoring suits, a hand's mean count is a sum of terms from its row of KEPT_TERMS. The last column is the
# base. Each card thrown adds the column of its rank, which corrects for its not being a possible starter.
_IN_HAND = np.take_along_axis(RANK_POINTS, HANDS, axis=1).sum(axis=1)
KEPT_TERMS = (np.column_stack([-RANK_POINTS, PACK_POINTS - _IN_HAND]) / STARTERS).astype(np.float32)


def crib_terms(means: Array, shifts: Array) -> Array:
    """Like KEPT_TERMS, for the crib's mean, by role and the ranks thrown. The pone's are negated."""
    thrown = np.einsum("rxyx->rxy", means) + np.einsum("rxyy->rxy", means)
    whole = (4 * means.sum(axis=-1) - thrown) / STARTERS
    terms = np.concatenate([shifts - means / STARTERS, whole[..., None]], axis=-1)
    return terms * np.reshape([-1, 1], (2, 1, 1, 1))


@kernel
def kept_cards(six: Array, option: int) -> tuple[int, int, int, int]:
    return six[KEPT[option, 0]], six[KEPT[option, 1]], six[KEPT[option, 2]], six[KEPT[option, 3]]


@kernel
def suits_left(six: Array) -> int:
    """How many cards of each suit are not among the six, packed like a tally."""
    # 13 cards, or 0xD, of each of the four suits.
    left = 0xDDDD
    for i in range(6):
        left -= one(suit_of(six[i]))
    return left


@kernel
def _over_starters(by_rank: Array, whole_pack: float, six: Array) -> float:
    """The sum of `by_rank` over the 46 possible starters, given its sum over the `whole_pack`."""
    low = high = 0.0
    for i in range(3):
        low, high = low + by_rank[rank_of(six[i])], high + by_rank[rank_of(six[i + 3])]
    return whole_pack - (low + high)


@kernel
def hand_mean(six: Array, option: int) -> float:
    """The exact mean count of the cards kept."""
    a, b, c, d = kept_cards(six, option)
    row, left = hand_index(a, b, c, d), suits_left(six)
    total = _over_starters(RANK_POINTS[row], PACK_POINTS[row], six)
    if is_flush(a, b, c, d) or rank_of(d) >= JACK:
        for suit in range(4):
            total += suit_points(a, b, c, d, suit, False) * copies(left, suit)
    return total / STARTERS


@kernel
def crib_extra(six: Array, option: int, role: int, stats: Record) -> float:
    """What `crib_means` leaves out: suits, and that the opponent cannot throw the cards that I keep."""
    x, y = six[THROWN[option, 0]], six[THROWN[option, 1]]
    extra = SUITED_THROW if suit_of(x) == suit_of(y) else 0.0
    for card in (x, y):
        if rank_of(card) == JACK:
            extra += copies(suits_left(six), suit_of(card)) / STARTERS
    for card in kept_cards(six, option):
        extra += stats["crib_shifts"][role, rank_of(x), rank_of(y), rank_of(card)]
    return extra


@kernel
def crib_by_rank(six: Array, option: int, role: int, stats: Record) -> float:
    """The mean of `crib_means` over the starters."""
    x, y = rank_of(six[THROWN[option, 0]]), rank_of(six[THROWN[option, 1]])
    return _over_starters(stats["crib_means"][role, x, y], stats["crib_sums"][role, x, y], six) / STARTERS


@kernel
def best_mean_discard(six: Array, dealer: bool, stats: Record) -> int:
    """The discard with the best mean hand, plus the mean crib for the dealer or less it for the pone."""
    close, best, best_worth = _candidate_discards(six, int(dealer), stats), 0, -99.0
    if close & (close - 1) == 0:  # only one discard is a candidate
        return lowest_bit(close)
    while close:
        option, close = lowest_bit(close), close & (close - 1)
        crib = crib_by_rank(six, option, int(dealer), stats) + crib_extra(six, option, int(dealer), stats)
        worth = hand_mean(six, option) + (crib if dealer else -crib)
        best, best_worth = option if worth > best_worth else best, max(worth, best_worth)
    return best


@kernel
def _candidate_discards(six: Array, role: int, stats: Record) -> int:
    """The discards that may be the best, as a bit set, by a bound that costs a third of the exact means."""
    ranks, bounds, reached = scratch(6, np.uint8), scratch(N_DISCARDS, np.float32), np.float32(-99)
    jacks = 0
    for i in range(6):
        ranks[i], jacks = rank_of(six[i]), jacks + (rank_of(six[i]) == JACK)
    suits = suits_left(six)
    may_flush = (0xDDDD - suits) & 0x4444 != 0  # a count of 4 to 6 cards in a suit has the bit for 4 set
    for option in range(N_DISCARDS):
        x, y = ranks[THROWN[option, 0]], ranks[THROWN[option, 1]]
        a, b = ranks[KEPT[option, 0]], ranks[KEPT[option, 1]]
        c, d = ranks[KEPT[option, 2]], ranks[KEPT[option, 3]]
        hand, crib = KEPT_TERMS[HAND_INDEX[a, b, c, d]], stats["crib_terms"][role, x, y]
        bounds[option] = hand[13] + hand[x] + hand[y] + crib[13] + crib[a] + crib[b] + crib[c] + crib[d]
    for option in range(N_DISCARDS if may_flush else 0):
        a, b, c, d = kept_cards(six, option)
        bounds[option] += flush_points(a, b, c, d, a ^ 1, False)
    for option in range(N_DISCARDS):
        reached = max(reached, bounds[option])
    # Allow for what the bounds omit: a suited throw, nobs in hand or crib, and a fifth card to a flush.
    reached -= SUITED_THROW + 1e-3 + (2 * jacks + may_flush) * 12 / STARTERS
    close = 0
    for option in range(N_DISCARDS):
        close |= (bounds[option] >= reached) << option
    return close
