"""Board values as the chance of each result of the game, and the ones that were measured from real play.

An array of *results* is indexed by [result, my role in the coming deal, my need, their need].
"""

from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from crib_env.core.engine import DOUBLE_SKUNK_MARGIN, SKUNK_MARGIN
from crib_env.errors import unknown
from crib_env.jit import Array
from crib_env.statistics import WIN, Stakes, Statistics
from crib_env.statistics.board import DEALER, SIZE

# The results are cumulative: each means doing at least that well, so their chances fall from first to last.
NO_DOUBLE_SKUNK, NO_SKUNK, WINS, SKUNKS, DOUBLE_SKUNKS = RESULTS = range(5)
_MARGINS = (-DOUBLE_SKUNK_MARGIN, -SKUNK_MARGIN, 0, SKUNK_MARGIN, DOUBLE_SKUNK_MARGIN)

OPPONENTS = ("strong", "ordinary")  # champion-2 and the heuristic, each as champion-2's opponent
MEASURED = Path(__file__).with_name("measured")  # scripts/measure_board.py writes it


@cache
def measured_results(against: str = "strong") -> Array:
    """champion-2's results against one of OPPONENTS. All callers share the array, so do not write to it."""
    if against not in OPPONENTS:
        raise unknown("opponent", against, OPPONENTS)
    return load_file(MEASURED / f"{against}.safetensors")["results"].astype(np.float64)


@cache
def measured_board(stakes: Stakes = WIN, against: str = "strong") -> Array:
    """What those results are worth at `stakes`, by [my role in the coming deal, my need, their need]."""
    return np.tensordot(result_weights(stakes), measured_results(against), 1)


@lru_cache(maxsize=4)
def packed_with_measured_board(statistics: Statistics) -> Array:
    """Like `statistics.packed`, for rewards and luck: its values before a deal are the measured ones."""
    packed = statistics.packed.copy()
    packed["board"] = measured_board(statistics.stakes)[DEALER]
    return packed


def result_weights(stakes: Stakes) -> Array:
    """What each result adds to the game points, where those are mapped onto 0..1."""
    win, skunk, double = stakes
    return np.array([double - skunk, skunk - win, 2 * win, skunk - win, double - skunk]) / (2 * double)


def results_ignoring_the_score(board: Array) -> Array:
    """The results of two equal players who ignore the score, from the dealer's chances to win.

    To skunk is then to win a race in which the opponent's line is 30 points nearer.
    """
    wins, needs = np.stack([1 - board.T, board]).astype(np.float64), np.arange(SIZE)
    results = np.empty((len(RESULTS), 2, SIZE, SIZE))
    for result, margin in zip(results, _MARGINS, strict=True):
        mine, theirs = (needs - max(-margin, 0)).clip(0), (needs - max(margin, 0)).clip(0)
        result[:] = wins[:, mine[:, None], theirs]
        result[:, (mine[:, None] == 0) & (theirs == 0)] = margin < 0
    return results
