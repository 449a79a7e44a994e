"""The exact cost of every move against a known opponent.

A move's cost is how much less it nets than the equilibrium's own mix would, over all that the opponent may
hold, with the equilibrium playing on. It is the negative of the move's advantage.
"""

from functools import lru_cache

import numpy as np

from crib_agents.solver.memory import memory_for
from crib_agents.solver.solution import solution_of
from crib_agents.solver.strategy import Strategy, all_deals, by_rank, locate
from crib_agents.solver.tree import tree_of
from crib_agents.solver.walk import COST, WEIGH, Job, walk
from crib_env.envs.pegging.game import DEALER, PONE, PlayGame
from crib_env.jit import Array

MOST = 30  # points; only rounding, where the opponent almost never leads, gives more


class MoveCosts:
    """`costs` is laid out as a strategy is. It is NaN where the opponent never leads."""

    def __init__(self, equilibrium: Strategy, opponent: Strategy) -> None:
        self.equilibrium, self.opponent = equilibrium, opponent
        mine = np.asarray(equilibrium.weights, np.float32)
        theirs = mine if opponent is equilibrium else opponent.weights.astype(np.float32)
        costs, self.values = _costs(equilibrium.game, mine, theirs)  # the equilibrium's nets, by role
        self.costs = costs.astype(np.float16)

    def move_costs(self, views: Array) -> tuple[Array, Array]:
        """Each rank's cost, and the chance that the equilibrium lays it: both float32, in shape (n, 13).

        Both rows are all 0 for a view that has no choice of rank, or that the opponent never leads to.
        """
        return _look_up(self.equilibrium, self.costs, views)


@lru_cache(maxsize=1)
def equilibrium_costs(game: PlayGame) -> MoveCosts:
    """Against the equilibrium itself. It takes some seconds, and solves the play if no solution is cached."""
    equilibrium = solution_of(game).strategy
    with memory_for(equilibrium.tree):
        return MoveCosts(equilibrium, equilibrium)


def _costs(game: PlayGame, mine: Array, theirs: Array) -> tuple[Array, Array]:
    """The float32 costs of the moves, and what each role nets."""
    tree = tree_of(game.pack)
    costs, nets = np.full(tree.size, np.nan, np.float32), []
    for role in (PONE, DEALER):
        nets.append(walk(tree, Job(COST, role, mine, theirs, costs), game.keeps) / all_deals(game))
        walk(tree, Job(WEIGH, role, mine, theirs, costs), game.keeps)
    return costs.clip(-MOST, MOST, out=costs), np.array(nets)


def _look_up(strategy: Strategy, table: Array, views: Array) -> tuple[Array, Array]:
    choices = locate(strategy.tree, views)
    costs, probabilities = by_rank(strategy.tree, choices, table), strategy.probabilities(choices)
    unknown = np.isnan(costs).any(axis=1)
    costs[unknown] = probabilities[unknown] = 0
    return costs, probabilities
