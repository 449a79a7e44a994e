"""The solved play as a teacher: it takes the luck of the opponent's cards out of each move's value.

Far from the finish, a move's value is mostly the points that it goes on to peg, less the opponent's. The solver
knows the mean of those over all that the opponent may hold, so its mean replaces what one play-out pegged.
What the score adds to that is still learned from the play-out.
"""

import numpy as np

from crib_agents.solver.costs import equilibrium_costs
from crib_agents.training.config import SignalConfig
from crib_agents.training.playouts import MoveValues
from crib_env.core.actions import N_DISCARDS
from crib_env.core.jit import Array
from crib_env.envs.pegging.game import FULL_GAME

# The teacher ignores the board. It counts in full where both need FAR, and not at all where one needs NEAR.
NEAR, FAR = 16, 40
RARE = 0.02  # added to each probability, so that a move which the equilibrium never makes has a logarithm


def with_teacher(moves: MoveValues, views: Array, config: SignalConfig) -> MoveValues:
    """The moves that an equilibrium mixes are all worth the same. A term of t log p gives them its odds too."""
    least_need = views["target"] - np.maximum(views["my_score"], views["opp_score"])
    rows = np.flatnonzero((least_need > NEAR) & (views["starter"] >= 0))
    costs, chances = equilibrium_costs(FULL_GAME).move_costs(views[rows])
    trust = np.minimum((least_need[rows] - NEAR) / (FAR - NEAR), 1) * chances.any(axis=1)
    change = config.temperature * np.log(chances + RARE)
    change -= config.solver * (costs + moves.pegged[rows, N_DISCARDS:])
    values = moves.values.copy()
    values[rows, N_DISCARDS:] += trust[:, None] * change
    return moves._replace(values=values)
