"""What baselines, features and rewards know of cribbage: a survey of sound play, and tables derived from it.

The survey is small, and a policy file carries its own. `scripts/survey.py` makes the bundled one.
"""

from collections.abc import Mapping
from functools import cache
from math import comb
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from crib_env.core.board import SHOWS, SIZE, fill_before_play, fill_before_show, solve_board
from crib_env.core.deck import HAND_INDEX, HANDS, JACK
from crib_env.core.jit import Array, kernel
from crib_env.core.scoring import MAX_SHOW, RANK_POINTS

SURVEY_FILE = Path(__file__).with_name("survey.safetensors")
WIN = (1, 1, 1)  # the stakes of a player who cares only to win
MOST_IN_DEAL = 64  # the survey counts a deal's points up to here
MOST_PEGGED = 12  # and a hand's pegging up to here
NO_RANK = 13

# Name and shape of each array of a survey; all are float32. A leading 2 is the role: pone, dealer.
SURVEY = {
    "totals": (MOST_IN_DEAL, MOST_IN_DEAL),  # see board.solve_board
    "goes_out": (2, MOST_IN_DEAL, MOST_IN_DEAL),  # see board.solve_board
    "hands": (2, MAX_SHOW + 1),  # the chance of each count
    "cribs": (MAX_SHOW + 1,),
    "pegging_left": (9, 32, 2),  # by cards laid: equally likely (pone's, dealer's) points still to be pegged
    "keeps": (2, len(HANDS)),  # how much likelier than chance a role is to keep these ranks
    "throws": (2, 13, 13),  # and to throw these
    "pegs": (2, len(HANDS), 2, MOST_PEGGED),  # by ranks kept: the chance to peg, and to give up, each total
}

# One record holds everything, so that kernels pass a single pointer.
TABLES = np.dtype(
    [
        ("board", np.float64, (SIZE, SIZE)),  # see board.solve_board
        ("before_play", np.float32, (2, SIZE, SIZE, SHOWS)),  # see board.fill_before_play
        # By [role, my hand's count, my need, their need]: the values before the play and before the show. One
        # decision reads many neighbouring needs, and this order keeps them together in the cache.
        ("outlook", np.float32, (2, SHOWS, SIZE, SIZE, 2)),
        ("crib_slope", np.float32, (2, SIZE, SIZE, SHOWS)),  # how a point in the crib changes before_play
        ("mean_crib", np.float32),
        ("crib_means", np.float32, (2, 13, 13, 13)),  # by my role, my two ranks and the starter's
        ("crib_shifts", np.float32, (2, 13, 13, 13)),  # the change in that mean for a rank that I keep
        ("holds", np.float32, (2, 14, 14, 14, 13)),  # `keeps` for one more rank, given up to three shown
        ("peg_tails", np.float32, SURVEY["pegs"]),  # the chance of each total or more
        ("peg_means", np.float32, SURVEY["pegs"][:-1]),
        ("pegging_left", np.int8, SURVEY["pegging_left"]),
        ("keeps", np.float32, SURVEY["keeps"]),
        ("throws", np.float32, SURVEY["throws"]),
    ],
    align=True,
)

# How many copies of each rank each row of HANDS has, and how many sets of cards have those ranks.
HAND_COPIES = (HANDS[:, :, None] == np.arange(13)).sum(axis=1)
HAND_WAYS = np.array([comb(4, k) for k in range(5)])[HAND_COPIES].prod(axis=1)


@cache
def bundled_survey() -> Mapping[str, Array]:
    return load_file(SURVEY_FILE)


@cache
def bundled_tables(stakes: tuple[int, int, int] = WIN) -> Array:
    """The tables of the bundled survey. They are shared: do not write to them."""
    return derive_tables(bundled_survey(), stakes)


def derive_tables(survey: Mapping[str, Array], stakes: tuple[int, int, int]) -> Array:
    """An array of one TABLES record. A win, a skunk and a double skunk are worth `stakes`."""
    out = np.zeros(1, TABLES)
    tables = out[0]
    for name in ("pegging_left", "keeps", "throws"):
        tables[name] = survey[name]
    total = survey["totals"].sum(dtype=np.float64)
    tables["board"] = solve_board(survey["totals"] / total, survey["goes_out"] / total, np.array(stakes))
    hands = survey["hands"] / survey["hands"].sum(axis=1, keepdims=True, dtype=np.float64)
    counts, before_show = np.arange(MAX_SHOW + 1), np.zeros_like(tables["before_play"])

    def fill(before_play: Array, crib_weights: Array) -> float:
        cribs = crib_weights / crib_weights.sum()
        fill_before_show(before_show, tables["board"], hands, cribs)
        fill_before_play(before_play, before_show, tables["pegging_left"][0])
        return float(cribs @ counts)

    # The slope comes from comparing ordinary cribs with ones that lean a little richer.
    rich_mean = fill(tables["crib_slope"], survey["cribs"] * np.exp(0.05 * counts))
    tables["mean_crib"] = fill(tables["before_play"], survey["cribs"].astype(np.float64))
    tables["crib_slope"] = (tables["crib_slope"] - tables["before_play"]) / (rich_mean - tables["mean_crib"])
    for stage, values in enumerate((tables["before_play"], before_show)):
        tables["outlook"][..., stage] = values.transpose(0, 3, 1, 2)

    _fill_crib_means(tables["crib_means"], tables["crib_shifts"], tables["throws"])
    _fill_holds(tables["holds"], tables["keeps"] * HAND_WAYS)
    tables["peg_tails"] = survey["pegs"][..., ::-1].cumsum(axis=-1)[..., ::-1]
    tables["peg_means"] = tables["peg_tails"][..., 1:].sum(axis=-1)
    return out


@kernel
def _fill_crib_means(means: Array, shifts: Array, throws: Array) -> None:
    """Flushes, and nobs for a jack of my own, are left out: they depend on suits."""
    without = np.empty((13, 2))  # for each rank, the part of (points, weight) that rests on one of its cards
    for role, a, b, starter in np.ndindex(2, 13, 13, 13):
        points = weight = 0.0
        without[:] = 0
        for c in range(13):
            c_left = 4 - (c == a) - (c == b) - (c == starter)
            for d in range(13):
                d_left = 4 - (d == a) - (d == b) - (d == starter)
                w = throws[1 - role, c, d] * c_left * (d_left - (c == d))
                nobs = 0.25 * ((c == JACK) + (d == JACK)) * (starter != JACK)
                p = w * (RANK_POINTS[HAND_INDEX[a, b, c, d], starter] + nobs)
                points, weight = points + p, weight + w
                without[c, 0] += 2 * p / c_left
                without[c, 1] += 2 * w / c_left
        means[role, a, b, starter] = points / weight
        for kept in range(13):
            shift = (points - without[kept, 0]) / (weight - without[kept, 1]) - points / weight
            shifts[role, a, b, kept] += shift / 13


@kernel
def _fill_holds(holds: Array, chances: Array) -> None:
    """Index by the ranks shown, in rising order, then NO_RANK. Each row is scaled to a mean of 1."""
    shown = np.empty(4, np.int64)
    for role, hand, subset in np.ndindex(2, len(HANDS), 15):
        shown[:] = NO_RANK
        n = 0
        for i in range(4):
            if subset >> i & 1:
                shown[n] = HANDS[hand, i]
                n += 1
        for i in range(4):
            if not subset >> i & 1:
                rank = HANDS[hand, i]
                left = 4 - (shown[0] == rank) - (shown[1] == rank) - (shown[2] == rank)
                holds[role, shown[0], shown[1], shown[2], rank] += chances[role, hand] / left
    for role, a, b, c in np.ndindex(2, 14, 14, 14):
        total = 1e-9
        for rank in range(13):
            total += holds[role, a, b, c, rank]
        for rank in range(13):
            holds[role, a, b, c, rank] *= 13 / total
