"""Statistics of good play, and what is derived from them. The rules in `core` use none of this.

Features, rewards and the baselines read a `Statistics`. `first_model()` is that of `Cribbage-v0`, and never
changes. A policy file carries the model that its features came from.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from math import comb
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file

from crib_env.core.deck import HAND_INDEX, HANDS, JACK
from crib_env.core.scoring import MAX_SHOW, RANK_POINTS
from crib_env.errors import CribError
from crib_env.jit import Array, kernel
from crib_env.statistics.board import SHOWS, SIZE, fill_before_play, fill_before_show, solve_board
from crib_env.statistics.discarding import crib_terms

# JOINED
# The statistics of good play that a model holds. Everything else in a model is derived from them.
MOST_IN_DEAL = 64  # a deal's points are counted up to here
MOST_PEGGED = 12  # and a hand's pegging up to here

# Name and shape of each array; all are float32. A leading 2 is the role: pone, dealer.
STATISTICS = {
    "totals": (MOST_IN_DEAL, MOST_IN_DEAL),  # see board.solve_board
    "goes_out": (2, MOST_IN_DEAL, MOST_IN_DEAL),  # see board.solve_board
    "hands": (2, MAX_SHOW + 1),  # the chance of each count
    "cribs": (MAX_SHOW + 1,),
    "pegging_left": (9, 32, 2),  # by cards laid: equally likely (pone's, dealer's) points still to be pegged
    "keeps": (2, len(HANDS)),  # how much likelier than chance a role is to keep these ranks
    "throws": (2, 13, 13),  # and to throw these
    "pegs": (2, len(HANDS), 2, MOST_PEGGED),  # by ranks kept: the chance to peg, and to give up, each total
}

# How many copies of each rank each row of HANDS has, and how many sets of cards have those ranks.
HAND_COPIES = (HANDS[:, :, None] == np.arange(13)).sum(axis=1)
HAND_WAYS = np.array([comb(4, k) for k in range(5)])[HAND_COPIES].prod(axis=1)


def check_range(statistics: Mapping[str, Array]) -> None:
    """Refuse statistics from outside, of the right shapes, that kernels could not safely read."""
    if any(array.min() < 0 or not 0 < array.max() < MOST_IN_DEAL**2 for array in statistics.values()):
        raise CribError("its statistics are out of range.")
    if statistics["pegging_left"].max() > MOST_IN_DEAL:
        raise CribError("its statistics peg more than a deal can.")


# JOINED
# What kernels look up in a model: board values, mean cribs and the like, derived from its statistics.
NO_RANK = 13

# One record holds everything, so that kernels pass a single pointer.
MODEL = np.dtype(
    [
        ("board", np.float64, (SIZE, SIZE)),  # see board.solve_board
        ("before_play", np.float32, (2, SIZE, SIZE, SHOWS)),  # see board.fill_before_play
        # By [role, my hand's count, my need, their need]: the values before the play and before the show. One
        # decision reads many neighbouring needs, and this order keeps them together in the cache.
        ("stage_values", np.float32, (2, SHOWS, SIZE, SIZE, 2)),
        ("crib_slope", np.float32, (2, SIZE, SIZE, SHOWS)),  # how a point in the crib changes before_play
        ("hands", np.float64, STATISTICS["hands"]),
        ("mean_crib", np.float32),
        ("crib_means", np.float32, (2, 13, 13, 13)),  # by my role, my two ranks and the starter's
        ("crib_sums", np.float64, (2, 13, 13)),  # crib_means summed over all 52 starters
        ("crib_shifts", np.float32, (2, 13, 13, 13)),  # the change in that mean for a rank that I keep
        ("crib_terms", np.float32, (2, 13, 13, 14)),  # see discarding.crib_terms
        ("holds", np.float32, (2, 14, 14, 14, 13)),  # see _fill_holds
        ("peg_tails", np.float32, STATISTICS["pegs"]),  # the chance of each total or more
        ("peg_means", np.float32, STATISTICS["pegs"][:-1]),
        ("pegging_left", np.int8, STATISTICS["pegging_left"]),
        ("most_pegged", np.int8),  # the largest entry of pegging_left
        ("keeps", np.float32, STATISTICS["keeps"]),
        ("throws", np.float32, STATISTICS["throws"]),
    ],
    align=True,
)


def derive(statistics: Mapping[str, Array], stakes: tuple[int, int, int]) -> Array:
    """An array of one MODEL record. A win, a skunk and a double skunk are worth `stakes`."""
    out = np.zeros(1, MODEL)
    model = out[0]
    for name in ("pegging_left", "keeps", "throws"):
        model[name] = statistics[name]
    model["most_pegged"] = model["pegging_left"].max()
    total = statistics["totals"].sum(dtype=np.float64)
    model["board"] = solve_board(
        statistics["totals"] / total, statistics["goes_out"] / total, np.array(stakes)
    )
    model["hands"] = statistics["hands"] / statistics["hands"].sum(axis=1, keepdims=True, dtype=np.float64)
    counts, before_show = np.arange(MAX_SHOW + 1), np.zeros_like(model["before_play"])

    def fill(before_play: Array, crib_weights: Array) -> float:
        cribs = crib_weights / crib_weights.sum()
        fill_before_show(before_show, model["board"], model["hands"], cribs)
        fill_before_play(before_play, before_show, model["pegging_left"][0])
        return float(cribs @ counts)

    # The slope is a finite difference, between ordinary cribs and cribs reweighted towards high counts.
    rich_mean = fill(model["crib_slope"], statistics["cribs"] * np.exp(0.05 * counts))
    model["mean_crib"] = fill(model["before_play"], statistics["cribs"].astype(np.float64))
    model["crib_slope"] = (model["crib_slope"] - model["before_play"]) / (rich_mean - model["mean_crib"])
    for stage, values in enumerate((model["before_play"], before_show)):
        model["stage_values"][..., stage] = values.transpose(0, 3, 1, 2)

    _fill_crib_means(model["crib_means"], model["crib_shifts"], model["throws"])
    model["crib_sums"] = 4 * model["crib_means"].sum(axis=-1, dtype=np.float64)
    model["crib_terms"] = crib_terms(model["crib_means"], model["crib_shifts"])
    _fill_holds(model["holds"], model["keeps"] * HAND_WAYS)
    model["peg_tails"] = statistics["pegs"][..., ::-1].cumsum(axis=-1)[..., ::-1]
    model["peg_means"] = model["peg_tails"][..., 1:].sum(axis=-1)
    return out


@kernel
def _fill_crib_means(means: Array, shifts: Array, throws: Array) -> None:
    """Fill the model's `crib_means` and `crib_shifts`.

    My own nobs and flushes need suits, and are left out.
    """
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
    """Fill `holds[role, a, b, c, rank]`: how likely a player who has shown a, b and c is to hold `rank` too.

    The ranks shown are in rising order, padded with NO_RANK. Each row is scaled to a mean of 1.
    """
    shown = np.empty(4, np.int64)
    for role, hand, subset in np.ndindex(2, len(HANDS), 15):
        # `subset` is the bit set of the places in the hand that have been shown.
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


Stakes = tuple[int, int, int]  # what a win, a skunk and a double skunk are worth
WIN: Stakes = (1, 1, 1)  # the stakes of a player who cares only to win


@dataclass(frozen=True, eq=False, repr=False)
class Statistics:
    """Statistics of good play, and the stakes for which the board values are solved."""

    statistics: Mapping[str, Array]  # see statistics.STATISTICS
    stakes: Stakes = WIN

    def with_stakes(self, stakes: Stakes) -> "Statistics":
        return self if stakes == self.stakes else replace(self, stakes=stakes)

    @cached_property
    def packed(self) -> Array:
        """For kernels: an array of one derived.MODEL record. Equal models share it, so do not write to it."""
        return _derived(_Statistics(self.statistics), self.stakes)

    def __reduce__(self) -> tuple[Any, ...]:
        if self.statistics is first_model().statistics:
            return first_model, (self.stakes,)
        return Statistics, (self.statistics, self.stakes)


@cache
def first_model(stakes: Stakes | None = None) -> Statistics:
    """The model of `Cribbage-v0`, whose statistics are of the heuristic's play against itself."""
    if stakes is not None:
        return first_model().with_stakes(stakes)
    return Statistics(load_file(Path(__file__).with_name("statistics.safetensors")))


class _Statistics:
    """Statistics that compare by their numbers, as the key of a cache."""

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self.arrays = arrays
        self.digest = hashlib.sha256(b"".join(arrays[name].tobytes() for name in sorted(arrays))).digest()

    def __hash__(self) -> int:
        return hash(self.digest)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Statistics) and self.digest == other.digest


@lru_cache(maxsize=8)
def _derived(statistics: _Statistics, stakes: Stakes) -> Array:
    return derive(statistics.arrays, stakes)
