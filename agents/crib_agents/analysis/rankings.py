"""What a player may play for.

A move's *worth* is on 0..1, and more is better. Its *figure* is the chance or the game points that are shown.
"""

from functools import lru_cache

import numpy as np

from crib_env.jit import Array
from crib_env.model import WIN, Stakes
from crib_env.model.results import NO_SKUNK, RESULTS, SKUNKS, WINS, measured_results, result_weights
from crib_env.rules import Rules

# Each ranking's figure, by its name in `Option`. A player plays to avoid the last.
RANKINGS = {
    "win": "win_chance",
    "points": "game_points",
    "skunk": "skunk_chance",
    "skunked": "skunked_chance",
}
_RESULT_OF = {"win": WINS, "skunk": SKUNKS, "skunked": NO_SKUNK}


def stakes_for(rank: str, rules: Rules) -> Stakes:
    return rules.game_points if rank == "points" else WIN


def result_weights_for(rank: str, rules: Rules) -> Array:
    """What the chance of each of RESULTS adds to the worth."""
    return result_weights(rules.game_points) if rank == "points" else np.eye(len(RESULTS))[_RESULT_OF[rank]]


@lru_cache(maxsize=32)
def board_for(rank: str, rules: Rules, kind: str) -> Array:
    """The worth between deals against a kind of opponent, by [my role in the next, my need, their need]."""
    return np.tensordot(result_weights_for(rank, rules), measured_results(kind), 1)


def figure_of(worths: Array, rank: str, rules: Rules) -> Array:
    """A chance, or the game points to expect: those won less those lost."""
    if rank == "points":
        return (2 * worths - 1) * rules.game_points[2]
    return 1 - worths if rank == "skunked" else worths
