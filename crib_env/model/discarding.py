"""What each discard is worth in points, from the six cards alone."""

from crib_env.core.actions import KEPT, N_DISCARDS, THROWN
from crib_env.core.deck import FULL_PACK, JACK, copies, hand_index, rank_of, suit_of, tally_of
from crib_env.core.jit import Array, Record, kernel
from crib_env.core.scoring import RANK_POINTS, suit_points

STARTERS = 46  # the cards that six in hand leave unseen
SUITED_THROW = 0.04  # the mean worth of the crib flush that two cards of one suit allow


@kernel
def kept_cards(six: Array, option: int) -> tuple[int, int, int, int]:
    return six[KEPT[option, 0]], six[KEPT[option, 1]], six[KEPT[option, 2]], six[KEPT[option, 3]]


@kernel
def suit_left(six: Array, suit: int) -> int:
    """How many cards of `suit` are not among the six."""
    left = 13
    for i in range(6):
        left -= suit_of(six[i]) == suit
    return left


@kernel
def hand_mean(six: Array, unseen: int, option: int) -> float:
    """The exact mean count of the cards kept. `unseen` is the tally of the other 46."""
    a, b, c, d = kept_cards(six, option)
    row, total = hand_index(a, b, c, d), 0
    for rank in range(13):
        total += copies(unseen, rank) * RANK_POINTS[row, rank]
    for suit in range(4):
        points = suit_points(a, b, c, d, suit, False)
        if points:
            total += points * suit_left(six, suit)
    return total / STARTERS


@kernel
def crib_extra(six: Array, option: int, role: int, model: Record) -> float:
    """What `crib_means` leaves out: suits, and that the opponent cannot throw the cards that I keep."""
    x, y = six[THROWN[option, 0]], six[THROWN[option, 1]]
    extra = SUITED_THROW if suit_of(x) == suit_of(y) else 0.0
    for card in (x, y):
        if rank_of(card) == JACK:
            extra += suit_left(six, suit_of(card)) / STARTERS
    for card in kept_cards(six, option):
        extra += model["crib_shifts"][role, rank_of(x), rank_of(y), rank_of(card)]
    return extra


@kernel
def crib_mean(six: Array, unseen: int, option: int, role: int, model: Record) -> float:
    """The mean count of the crib, if the opponent throws as sound players do."""
    x, y = rank_of(six[THROWN[option, 0]]), rank_of(six[THROWN[option, 1]])
    total = 0.0
    for rank in range(13):
        total += copies(unseen, rank) * model["crib_means"][role, x, y, rank]
    return total / STARTERS + crib_extra(six, option, role, model)


@kernel
def best_mean_discard(six: Array, dealer: bool, model: Record) -> int:
    """The discard with the best mean hand, plus the mean crib for the dealer or less it for the pone."""
    unseen, best, best_worth = FULL_PACK - tally_of(six), 0, -99.0
    for option in range(N_DISCARDS):
        crib = crib_mean(six, unseen, option, int(dealer), model)
        worth = hand_mean(six, unseen, option) + (crib if dealer else -crib)
        if worth > best_worth:
            best, best_worth = option, worth
    return best
