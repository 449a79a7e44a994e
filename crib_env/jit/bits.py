"""The ends of a bit set, each in one machine instruction; and whole numbers of one width."""

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros

from crib_env.jit import kernel


@kernel
def highest_bit(bits: int) -> int:
    """The largest member of a bit set that is not empty."""
    return 63 - leading_zeros(bits)  # type: ignore[call-arg]


@kernel
def lowest_bit(bits: int) -> int:
    """The smallest member of a bit set that is not empty. `bits & (bits - 1)` is the rest."""
    return trailing_zeros(bits)  # type: ignore[call-arg]


@kernel
def whole(number: float) -> int:
    """Rounded down, as an int64 like other whole numbers. Only a tuple of one type can be looped over."""
    return np.int64(number // 1)  # type: ignore[return-value]
