"""Statistics of good play, and what is derived from them. The rules in `core` use none of this.

Features, rewards and the baselines read a `Statistics`. `default_statistics()` is that of `Cribbage-v0`, and
never changes. A policy file carries the statistics that its features came from, and users know them as its
`model`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache, reduce
from math import comb
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file

from crib_env.core.deck import HAND_INDEX, HANDS, JACK
from crib_env.core.scoring import MAX_SHOW, RANK_POINTS
from crib_env.errors import CribError
from crib_env.jit import Array, kernel
from crib_env.jit.intrinsics import scratch
from crib_env.statistics.board import (
    DEALER,
    SHOWS,
    SIZE,
    WIN,
    Stakes,
    fill_before_play,
    fill_before_show,
    measured_board,
    solve_board,
)
from crib_env.statistics.discarding import crib_terms

MOST_IN_DEAL = 64  # a deal's points are counted up to here
MOST_PEGGED = 12  # and a hand's pegging up to here
NO_RANK = 13

# The arrays that are counted from games; all are float32. A leading 2 is the role: pone, dealer.
ARRAY_SHAPES = {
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


# What kernels look up, all derived from those arrays. One record holds it, so that they pass one pointer.
STATS = np.dtype(
    [
        ("board", np.float64, (SIZE, SIZE)),  # see board.solve_board
        ("before_play", np.float32, (2, SIZE, SIZE, SHOWS)),  # see board.fill_before_play
        # By [role, my hand's count, my need, their need]: the values before the play and before the show. One
        # decision reads many neighbouring needs, and this order keeps them together in the cache.
        ("stage_values", np.float32, (2, SHOWS, SIZE, SIZE, 2)),
        ("crib_slope", np.float32, (2, SIZE, SIZE, SHOWS)),  # how a point in the crib changes before_play
        ("hands", np.float64, ARRAY_SHAPES["hands"]),
        ("mean_crib", np.float32),
        ("crib_means", np.float32, (2, 13, 13, 13)),  # by my role, my two ranks and the starter's
        ("crib_sums", np.float64, (2, 13, 13)),  # crib_means summed over all 52 starters
        ("crib_shifts", np.float32, (2, 13, 13, 13)),  # the change in that mean for a rank that I keep
        ("crib_terms", np.float32, (2, 13, 13, 14)),  # see discarding.crib_terms
        ("holds", np.float32, (2, 14, 14, 14, 13)),  # see _fill_holds
        ("peg_tails", np.float32, ARRAY_SHAPES["pegs"]),  # the chance of each total or more
        ("peg_means", np.float32, ARRAY_SHAPES["pegs"][:-1]),
        ("pegging_left", np.int8, ARRAY_SHAPES["pegging_left"]),
        ("most_pegged", np.int8),  # the largest entry of pegging_left
        ("keeps", np.float32, ARRAY_SHAPES["keeps"]),
        ("throws", np.float32, ARRAY_SHAPES["throws"]),
    ],
    align=True,
)


@dataclass(frozen=True, eq=False, repr=False)
class Statistics:
    """Statistics of good play, and the stakes for which the board values are solved."""

    arrays: Mapping[str, Array]  # see ARRAY_SHAPES
    stakes: Stakes = WIN

    def with_stakes(self, stakes: Stakes) -> "Statistics":
        return self if stakes == self.stakes else replace(self, stakes=stakes)

    @cached_property
    def packed(self) -> Array:
        """For kernels: an array of one STATS record. Equal statistics share it, so do not write to it."""
        return _with_board_values(self._as_bytes(), self.stakes)

    @cached_property
    def packed_without_board(self) -> Array:
        """The same for a reader of no board values, such as a baseline. They take the longest to derive."""
        return _derive(self._as_bytes())

    def _as_bytes(self) -> tuple[bytes, ...]:
        return tuple(self.arrays[name].astype(np.float32).tobytes() for name in ARRAY_SHAPES)

    def __reduce__(self) -> tuple[Any, ...]:
        if self.arrays is default_statistics().arrays:
            return default_statistics, (self.stakes,)
        return Statistics, (self.arrays, self.stakes)


@cache
def default_statistics(stakes: Stakes | None = None) -> Statistics:
    """Those of `Cribbage-v0`, which are of the heuristic's play against itself."""
    if stakes is not None:
        return default_statistics().with_stakes(stakes)
    return Statistics(load_file(Path(__file__).with_name("statistics.safetensors")))


@lru_cache(maxsize=4)
def packed_with_measured_board(statistics: Statistics) -> Array:
    """Like `statistics.packed`, for rewards and luck: its values before a deal are the measured ones."""
    packed = statistics.packed.copy()
    packed["board"] = measured_board(statistics.stakes)[DEALER]
    return packed


def check_range(arrays: Mapping[str, Array]) -> None:
    """Refuse statistics from outside, of the right shapes, that kernels could not safely read."""
    if any(array.min() < 0 or not 0 < array.max() < MOST_IN_DEAL**2 for array in arrays.values()):
        raise CribError("its statistics are out of range.")
    if arrays["pegging_left"].max() > MOST_IN_DEAL:
        raise CribError("its statistics peg more than a deal can.")


def _arrays_in(numbers: tuple[bytes, ...]) -> dict[str, Array]:
    return {
        name: np.frombuffer(data, np.float32).reshape(shape)
        for (name, shape), data in zip(ARRAY_SHAPES.items(), numbers, strict=True)
    }


@lru_cache(maxsize=8)
def _derive(numbers: tuple[bytes, ...]) -> Array:
    """An array of one STATS record. It takes the arrays as bytes, so that the cache can compare them."""
    arrays, out = _arrays_in(numbers), np.zeros(1, STATS)
    stats = out[0]
    for name in ("pegging_left", "keeps", "throws"):
        stats[name] = arrays[name]
    stats["most_pegged"] = stats["pegging_left"].max()
    _fill_crib_means(stats["crib_means"], stats["crib_shifts"], stats["throws"])
    stats["crib_sums"] = 4 * stats["crib_means"].sum(axis=-1, dtype=np.float64)
    stats["crib_terms"] = crib_terms(stats["crib_means"], stats["crib_shifts"])
    _fill_holds(stats["holds"], stats["keeps"] * HAND_WAYS)
    totals = reduce(np.add, np.moveaxis(stats["holds"], -1, 0), np.full(stats["holds"].shape[:-1], 1e-9))
    stats["holds"] *= 13 / totals[..., None]  # each row has a mean of 1
    stats["peg_tails"] = arrays["pegs"][..., ::-1].cumsum(axis=-1)[..., ::-1]
    stats["peg_means"] = stats["peg_tails"][..., 1:].sum(axis=-1)
    return out


@lru_cache(maxsize=8)
def _with_board_values(numbers: tuple[bytes, ...], stakes: Stakes) -> Array:
    arrays, out = _arrays_in(numbers), _derive(numbers).copy()
    stats = out[0]
    total = arrays["totals"].sum(dtype=np.float64)
    stats["board"] = solve_board(arrays["totals"] / total, arrays["goes_out"] / total, np.array(stakes))
    stats["hands"] = arrays["hands"] / arrays["hands"].sum(axis=1, keepdims=True, dtype=np.float64)
    counts, before_show = np.arange(MAX_SHOW + 1), np.zeros_like(stats["before_play"])

    def fill(before_play: Array, crib_weights: Array) -> float:
        cribs = crib_weights / crib_weights.sum()
        fill_before_show(before_show, stats["board"], stats["hands"], cribs)
        fill_before_play(before_play, before_show, stats["pegging_left"][0])
        return float(cribs @ counts)

    # The slope is a finite difference, between ordinary cribs and cribs reweighted towards high counts.
    rich_mean = fill(stats["crib_slope"], arrays["cribs"] * np.exp(0.05 * counts))
    stats["mean_crib"] = fill(stats["before_play"], arrays["cribs"].astype(np.float64))
    stats["crib_slope"] = (stats["crib_slope"] - stats["before_play"]) / (rich_mean - stats["mean_crib"])
    for stage, values in enumerate((stats["before_play"], before_show)):
        stats["stage_values"][..., stage] = values.transpose(0, 3, 1, 2)
    return out


@kernel
def _fill_crib_means(means: Array, shifts: Array, throws: Array) -> None:
    """Fill `crib_means` and `crib_shifts`.

    My own nobs and flushes need suits, and are left out.
    """
    # For each rank, the parts of the points and of the weight that rest on one of its cards.
    its_points, its_weight = scratch(13, np.float64), scratch(13, np.float64)
    for role, a, b, starter in np.ndindex(2, 13, 13, 13):
        points = weight = 0.0
        for c in range(13):
            c_left = 4 - (c == a) - (c == b) - (c == starter)
            its_points[c] = its_weight[c] = 0
            for d in range(13):
                d_left = 4 - (d == a) - (d == b) - (d == starter)
                w = throws[1 - role, c, d] * c_left * (d_left - (c == d))
                nobs = 0.25 * ((c == JACK) + (d == JACK)) * (starter != JACK)
                p = w * (RANK_POINTS[HAND_INDEX[a, b, c, d], starter] + nobs)
                points, weight = points + p, weight + w
                its_points[c] += 2 * p / c_left
                its_weight[c] += 2 * w / c_left
        means[role, a, b, starter] = points / weight
        for kept in range(13):
            shift = (points - its_points[kept]) / (weight - its_weight[kept]) - points / weight
            shifts[role, a, b, kept] += shift / 13


@kernel
def _fill_holds(holds: Array, chances: Array) -> None:
    """Fill `holds[role, a, b, c, rank]`: how likely a player who has shown a, b and c is to hold `rank` too.

    The ranks shown are in rising order, padded with NO_RANK.
    """
    shown = scratch(4, np.int64)
    for role, hand, subset in np.ndindex(2, len(HANDS), 15):
        # `subset` is the bit set of the places in the hand that have been shown.
        shown[0] = shown[1] = shown[2] = NO_RANK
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
