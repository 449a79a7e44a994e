"""Layers in compiled loops, for playing.

Our layers are so narrow that this is quicker than NumPy's matrix product. That also shares each one among
threads, which makes it many times slower while another program has a core.
"""

import numpy as np

from crib_agents.policy.rows import blank_table
from crib_env.jit import Array, kernel
from crib_env.jit.memory import LANES, add_lanes, scratch

CASES = 6  # at a time, so that their sums fill the processor's registers
_BLOCK = CASES * LANES


def by_input(weight: Array, bias: Array) -> Array:
    """A layer as a table: a row for each input, and then the bias. Its width is a multiple of LANES."""
    table = blank_table(weight.shape[1] + 1, len(bias) + -len(bias) % LANES)
    table[:-1, : len(bias)], table[-1, : len(bias)] = weight.T, bias
    return table


@kernel
def weigh_rows(table: Array, x: Array) -> Array:
    """For each case, the rows of `by_input` weighted by its inputs `x[case]`, and summed."""
    (n, inputs), width, totals = x.shape, table.shape[1], scratch(_BLOCK, np.float32)
    sums = np.zeros((n + CASES, width), np.float32)
    for first in range(0, n, CASES):
        for column in range(0, width, LANES):
            totals[:] = 0
            for row in range(inputs):
                for i in range(CASES):
                    weight = x[np.uint64(min(first + i, n - 1)), row]
                    add_lanes(totals, i * LANES, table, row * width + column, weight)
            for i in range(CASES):
                add_lanes(totals, i * LANES, table, inputs * width + column, 1)
                add_lanes(sums, (first + i) * width + column, totals, i * LANES, 1)
    return sums[:n]


@kernel
def rectify(numbers: Array) -> None:
    """ReLU, in place. NaN stays NaN, so that it is noticed."""
    for i in range(len(numbers)):
        numbers[i] = 0 if numbers[i] < 0 else numbers[i]
