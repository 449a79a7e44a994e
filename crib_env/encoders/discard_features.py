"""Features of each of the 15 discards."""

import numpy as np

from crib_env.core.actions import N_DISCARDS, THROWN
from crib_env.core.deck import FULL_PACK, copies, hand_index, one, rank_of, suit_of
from crib_env.core.jit import Array, Record, kernel
from crib_env.core.scoring import (
    RANK_POINTS,
    suit_points,
)
from crib_env.core.view import unseen_tally
from crib_env.encoders import feature_layout as f
from crib_env.encoders.board_features import clip, needs_of
from crib_env.model.board import UNKNOWN_SHOW
from crib_env.model.discarding import STARTERS, crib_extra, kept_cards
from crib_env.model.statistics import MOST_PEGGED


@kernel
def _suit_outcomes(six: Array, a: int, b: int, c: int, d: int) -> tuple[int, int, int]:
    """The least and most that flush and nobs add to four cards, and the tally of starters that add the most.

    Nothing lies between the two, since a flush can hold only the jack of its own suit.
    """
    low, high, suits = 9, 0, 0
    for suit in range(4):
        points = suit_points(a, b, c, d, suit, False)
        suits = 1 << suit if points > high else suits | (points == high) << suit
        low, high = min(low, points), max(high, points)
    if low == high:
        return low, high, 0
    lucky = 0
    for suit in range(4):
        lucky += (suits >> suit & 1) * (FULL_PACK // 4)
    for i in range(6):
        lucky -= (suits >> suit_of(six[i]) & 1) * one(rank_of(six[i]))
    return low, high, lucky


@kernel
def fill_discards(out: Array, view: Record, model: Record, worth: float) -> None:
    six, role, sign = view["hand"], int(view["dealer"]), 1 if view["dealer"] else -1
    mine, theirs = needs_of(view)
    unseen = unseen_tally(view)
    values, slopes = model["before_play"][role, mine, theirs], model["crib_slope"][role, mine, theirs]
    tails = model["peg_tails"]

    for option in range(N_DISCARDS):
        a, b, c, d = kept_cards(six, option)
        row = hand_index(a, b, c, d)
        x, y = rank_of(six[THROWN[option, 0]]), rank_of(six[THROWN[option, 1]])
        extra = crib_extra(six, option, role, model)
        low, high, lucky = _suit_outcomes(six, a, b, c, d)
        points, cribs = RANK_POINTS[row], model["crib_means"][role, x, y]
        shift = extra - model["mean_crib"]

        # Sums over the starters, by rank: first those that add `low` for their suit, then the lucky ones.
        value = crib = rest = 0.0
        total = squares = reach = nearly = most = 0
        least = 99
        for kind in range(2 if lucky else 1):
            starters, bonus = (lucky, high) if kind else (unseen - lucky, low)
            for rank in range(13):
                n, show = copies(starters, rank), (points[rank] + bonus) & 31
                value += n * (values[show] + slopes[show] * (cribs[rank] + shift))
                crib, total, squares = crib + n * cribs[rank], total + n * show, squares + n * show * show
                least, most = min(least, show if n else 99), max(most, show)
            for rank in range(13 if mine - most < MOST_PEGGED else 0):
                n, short = copies(starters, rank), mine - points[rank] - bonus
                reach, nearly = reach + n * (short <= 0), nearly + n * (short <= 3)
                rest += n * (short < MOST_PEGGED) * tails[role, row, 0, min(max(short, 0), MOST_PEGGED - 1)]

        mean, crib = total / STARTERS, crib / STARTERS + extra
        pegs_for, pegs_against = model["peg_means"][role, row, 0], model["peg_means"][role, row, 1]
        in_points = (value / STARTERS - values[UNKNOWN_SHOW] + f.LEAST_WORTH * (mean + sign * crib)) / worth
        at = f.DISCARDS_AT + option * f.DISCARD_SIZE
        out[at + f.BOARD_GAP] = in_points
        out[at + f.FULL_GAP] = in_points + out[f.MY_GAINS] * pegs_for - out[f.THEIR_GAINS] * pegs_against
        out[at + f.MEAN_GAP] = mean + sign * crib
        out[at + f.HAND_MEAN], out[at + f.HAND_LEAST] = (mean - 8) / 4, (least - 5) / 4
        out[at + f.HAND_SPREAD] = np.sqrt(max(squares / STARTERS - mean * mean, 0.0)) - 2
        out[at + f.CRIB_MEAN] = (crib - 4.75) / 2
        out[at + f.PEGS_FOR], out[at + f.PEGS_AGAINST] = (
            clip(pegs_for - 2 - role),
            clip(pegs_against - 3 + role),
        )
        out[at + f.PEG_OUT] = tails[role, row, 0, mine] if mine < MOST_PEGGED else 0.0
        out[at + f.PEGGED_OUT] = tails[role, row, 1, theirs] if theirs < MOST_PEGGED else 0.0
        out[at + f.REACH], out[at + f.REACH_NEARLY] = reach / STARTERS, nearly / STARTERS
        out[at + f.PEG_THE_REST] = rest / STARTERS

    for gap in (f.BOARD_GAP, f.FULL_GAP, f.MEAN_GAP):
        best = -np.inf
        for at in range(f.DISCARDS_AT + gap, f.RANKS_AT, f.DISCARD_SIZE):
            best = max(best, out[at])
        for at in range(f.DISCARDS_AT + gap, f.RANKS_AT, f.DISCARD_SIZE):
            out[at] = clip(out[at] - best)
