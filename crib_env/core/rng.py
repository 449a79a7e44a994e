"""Random numbers without state. A key is a 63-bit integer, and new keys are derived from it by index."""

import numpy as np

from crib_env.jit import Array, kernel

# What a game's seed is used for. Each use has a stream of its own.
CUT_STREAM, DECK_STREAM, AGENT_STREAM, START_STREAM, PLAY_GAME_STREAM, SUIT_STREAM = range(6)


@kernel
def derive(key: int, index: int) -> int:
    """The `index`-th output of the SplitMix64 generator seeded with `key`."""
    z = np.uint64(key) + (np.uint64(index) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int(np.int64((z ^ (z >> np.uint64(31))) >> np.uint64(1)))


@kernel
def derive_each(key: int, indices: Array) -> Array:
    keys = np.empty(len(indices), np.int64)
    for i in range(len(indices)):
        keys[i] = derive(key, indices[i])
    return keys


@kernel
def below(key: int, n: int) -> int:
    """A whole number in 0..n-1, from the low 32 bits of `key`."""
    return (key & 0xFFFFFFFF) * n >> 32  # floor(n * x / 2**32), where x is the low 32 bits


@kernel
def uniform(key: int) -> float:
    """A number in [0, 1), from the low 32 bits of `key`."""
    return (key & 0xFFFFFFFF) / 2.0**32


@kernel
def weighted_index(weights: Array, n: int, fraction: float) -> int:
    """One of the first `n` indices, in proportion to its weight, given a uniform `fraction` in [0, 1)."""
    total, chosen = 0.0, 0
    for i in range(n):
        total += weights[i]
    left = fraction * total
    for i in range(n):
        if weights[i] > 0 and left >= 0:
            chosen, left = i, left - weights[i]
    return chosen
