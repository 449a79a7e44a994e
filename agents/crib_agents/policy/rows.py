"""Tables whose rows are summed, as in the first layer of the NNUE networks of chess engines.

A *fact* is a small whole number, such as the count or a rank. A table has a row for each combination of a few
facts, and a position or a move looks up one row for each such combination. Summing them is a linear layer
over a very wide one-hot input, at the cost of a few additions.
"""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from crib_env.jit import Array, kernel
from crib_env.jit.intrinsics import LANES, add_lanes, prefetch, scratch

AHEAD = 8  # cases. The rows of a large table are seldom in the cache, so they are asked for early.
SMALLEST = 2.0**-9  # a row with no number this large has hardly been trained, and is stored as zeros
UNUSED = -128  # in place of the exponent of a stored row that is all zeros


class Layout:
    """Which rows of a table a case looks up.

    Each of `combinations` names some of the `facts`. A fact runs from 0 up to its entry in `sizes`, or is
    clipped to a range that follows its name, as in `need:0..11`. With `#` in its names, a combination is
    looked up for # = 1, 2 and so on, in the same rows.
    """

    def __init__(self, facts: Sequence[str], sizes: Mapping[str, int], *combinations: str) -> None:
        self.size, starts, terms = 0, list[int](), []
        for combination in combinations:
            parts = [_part(word, sizes) for word in combination.split()]
            each = [name.removesuffix("#") for name, *_ in parts if "#" in name]
            for n in range(sum(fact.rstrip("123456789") == each[0] for fact in facts) if each else 1):
                stride = 1
                for name, low, high in parts:
                    terms.append((len(starts), facts.index(name.replace("#", str(n + 1))), low, high, stride))
                    stride *= high - low + 1
                starts.append(self.size)
            self.size += stride
        self.starts = np.array(starts, np.int32)  # of each look-up's rows
        self.terms = np.array(terms, np.int32)  # (look-up, fact, lowest, highest, stride)

    def rows(self, facts: Array) -> Array:
        """From `facts[fact, case]` to `rows[look-up, case]`."""
        return _rows(facts, self.starts, self.terms)


def _part(word: str, sizes: Mapping[str, int]) -> tuple[str, int, int]:
    name, *limits = re.split(r":|\.\.", word)
    low, high = map(int, limits) if limits else (0, sizes[name.rstrip("#123456789")] - 1)
    return name, low, high


@kernel
def _rows(facts: Array, starts: Array, terms: Array) -> Array:
    rows = np.empty((len(starts), facts.shape[1]), np.int32)
    for look_up in range(len(starts)):
        rows[look_up] = starts[look_up]
    for term in terms:
        row, fact, low, high, stride = rows[term[0]], facts[term[1]], term[2], term[3], term[4]
        for case in range(len(row)):
            row[case] += np.int32(min(max(fact[case], low), high) - low) * stride
    return rows


def blank_table(rows: int, width: int) -> Array:
    """Zeros whose rows are aligned with the processor's cache. NumPy gives a large array large pages, too."""
    spare = np.zeros(rows * width + LANES, np.float32)
    start = -spare.ctypes.data // spare.itemsize % LANES
    return spare[start : start + rows * width].reshape(rows, width)


@kernel
def sum_rows(table: Array, rows: Array) -> Array:
    """For each case, the sum of its rows of `table`, whose width is a multiple of LANES."""
    n, width, total = rows.shape[1], table.shape[1], scratch(LANES, np.float32)
    sums = np.zeros((n, width), np.float32)
    for case in range(n):
        later = np.uint64(min(case + AHEAD, n - 1))
        for column in range(0, width, LANES):
            total[:] = 0
            for look_up in range(len(rows)):
                prefetch(table, rows[look_up, later] * width + column)
                add_lanes(total, 0, table, rows[look_up, case] * width + column, 1)
            add_lanes(sums, case * width + column, total, 0, 1)
    return sums


def to_int8(table: Array) -> tuple[Array, Array]:
    """The rows that are not all zeros, as int8; and every row's scale, as a power of two.

    A table plays the same like this, in a quarter of the space. Rounding it again changes nothing.
    """
    largest = abs(table).max(axis=1)
    used = largest >= SMALLEST
    exponents = np.ceil(np.log2(np.where(used, largest / 127, 1))).astype(np.int8)
    numbers = np.rint(np.ldexp(table[used], -exponents[used, None])).astype(np.int8)
    return numbers, np.where(used, exponents, np.int8(UNUSED))


def from_int8(numbers: Array, exponents: Array) -> Array:
    table, used = blank_table(len(exponents), numbers.shape[1]), exponents != UNUSED
    table[used] = np.ldexp(numbers.astype(np.float32), exponents[used, None])
    return table
