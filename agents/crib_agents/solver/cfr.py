"""Finding the equilibrium, by discounted counterfactual regret minimisation with alternating updates.

The method is from Brown and Sandholm, "Solving Imperfect-Information Games via Discounted Regret
Minimization" (2019).
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from math import ceil, sqrt

import numpy as np

from crib_agents.solver.strategy import Strategy
from crib_agents.solver.tree import tree_of
from crib_agents.solver.walk import IMPROVE, Walk, share, total_weight, walk
from crib_env.envs.play_game import DEALER, PONE, PlayGame
from crib_env.errors import CribError
from crib_env.jit import Array, kernel

Progress = Callable[[str], None]  # takes a line that says how the work stands

# At iteration t, positive regrets are multiplied by t^1.5 / (t^1.5 + 1), and negative ones by a half.
POSITIVE_POWER, KEEP_NEGATIVE = 1.5, 0.5
# Iteration t has the weight (t - WARM_UP)^2 in the average strategy. The first few are left out, as their
# random play would stay in the average at positions that later iterations never reach.
WARM_UP = 5
FIRST_PROOF, MOST_ITERATIONS = 20, 2000  # a proof measures the exploitability by exact best responses
# A weight is stored in one byte if the tree is this large and the target no tighter, and otherwise in two.
# Rounding to a byte can cost 0.002 points a deal in a small pack, and far less in a large one.
LARGE, TARGET = 10**7, 0.001


@dataclass(frozen=True, eq=False)
class Solution:
    """An approximate equilibrium. The game's value is within `exploitability` of `dealer_net`."""

    strategy: Strategy = field(repr=False)
    dealer_net: float
    exploitability: float
    iterations: int

    def figures(self) -> dict[str, float]:
        return {name: value for name, value in vars(self).items() if name != "strategy"}


def find_equilibrium(game: PlayGame, target: float, progress: Progress) -> Solution:
    """Iterate until exact best responses show that the stored strategy is exploitable by at most `target`."""
    tree, next_proof, proved = tree_of(game.pack), FIRST_PROOF, ""
    regrets, average = np.zeros(tree.size, np.float32), np.zeros(tree.size, np.float32)
    whole = 2**8 - 1 if tree.size > LARGE and target >= TARGET else 2**16 - 1
    stored = np.empty(tree.size, np.min_scalar_type(whole))
    for t in count(1):
        progress(f"Solving the play: iteration {t}{proved}")
        _iterate(game, t, regrets, average, weight=max(t - WARM_UP, 0) ** 2)
        if t < next_proof:
            continue
        _round(stored, whole, average, regrets, tree.nodes, tree.states, tree.moves)
        strategy = Strategy(game, stored)
        pone, dealer = strategy.best_response_values()
        if (exploitability := (pone + dealer) / 2) <= target:
            return Solution(strategy, (dealer - pone) / 2, max(exploitability, 0.0), t)
        if t >= MOST_ITERATIONS:
            break
        proved = f"; exploitability {exploitability:.2g} at {t}, to reach {target:g}"
        next_proof = min(ceil(t * sqrt(exploitability / target)) + 1, 3 * t)  # it falls about as 1 / t^2
    raise CribError(f"{t} iterations got no nearer than {exploitability:.2g}. Ask for a looser target.")


def _iterate(game: PlayGame, t: int, regrets: Array, average: Array, weight: float) -> None:
    discounts = 1 - 1 / (t**POSITIVE_POWER + 1), KEEP_NEGATIVE, float(weight)
    for role in (PONE, DEALER):
        walk(tree_of(game.pack), Walk(IMPROVE, role, regrets, regrets, average, *discounts), game.keeps)


@kernel
def _round(
    out: Array, whole: int, average: Array, regrets: Array, nodes: Array, states: Array, moves: Array
) -> None:
    """The average strategy, in parts of `whole`. Where it never goes, the latest strategy stands in."""
    for n in range(len(nodes)):
        state, i = states[nodes[n]["state"]], 0
        while i < state["n_weights"]:
            at, options = nodes[n]["at"] + i, moves[state["moves_at"] + i]["options"]
            source = average if total_weight(average, at, options) > 0 else regrets
            total = total_weight(source, at, options)
            for option in range(options):
                out[at + option] = int(whole * share(source, at, options, option, total) + 0.5)
            i += options
