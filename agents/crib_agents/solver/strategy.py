"""A strategy as something to play by, and to measure."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from crib_agents.solver.tree import GO, NONE, ROOT, WITH_RANK, Tree, tree_of
from crib_agents.solver.walk import COST, RECORD, REPEATS, RESPOND, WEIGH, Walk, share, total_weight, walk
from crib_env.agent import Agent, draw
from crib_env.core.actions import N_DISCARDS
from crib_env.core.scoring import fits
from crib_env.envs.play_game import (
    DEALING,
    HAND,
    I_LAID,
    N_RANKS,
    OBSERVATION_SIZE,
    THEY_LAID,
    PlayGame,
    observations_of,
)
from crib_env.errors import CribError
from crib_env.jit import Array, kernel
from crib_env.statistics import HAND_COPIES
from crib_env.statistics.board import DEALER, PONE

# Where a hand's choice is: its first weight in a strategy, and its first move in `Tree.moves`.
CHOICE = np.dtype([("at", np.int64), ("move", np.int64)])
MOST_COST = 30  # points; only rounding, where the opponent almost never leads, gives more


@dataclass(frozen=True, eq=False, repr=False)
class Strategy:
    """Both roles' play in `game`, with `weights` laid out as tree.py says: a policy for `Pegging-v0`."""

    game: PlayGame
    weights: Array

    @property
    def tree(self) -> Tree:
        return tree_of(self.game.pack)

    def __call__(self, observations: Array, masks: Array) -> Array:
        """A probability for each rank. Where the tree holds no choice, the legal ranks are alike."""
        observations, masks = np.ascontiguousarray(observations, np.float32), np.asarray(masks, bool)
        if observations.shape[1:] != (OBSERVATION_SIZE,) or masks.shape != (len(observations), N_RANKS):
            raise CribError(
                f"Give observations and masks of Pegging-v0, in shapes (n, {OBSERVATION_SIZE}) and "
                f"(n, {N_RANKS}); not {observations.shape} and {masks.shape}."
            )
        choices = _choices_in(self.tree, observations)
        probabilities, missing = self.probabilities(choices), choices["at"] == NONE
        probabilities[missing] = masks[missing] / masks[missing].sum(axis=1, keepdims=True).clip(min=1)
        return probabilities

    def probabilities(self, choices: Array) -> Array:
        return _probabilities(choices, self.weights, self.tree.moves)

    def best_response_values(self) -> tuple[float, float]:
        """What a best response nets a deal, as pone and as dealer."""
        weights = np.asarray(self.weights, np.float32)
        jobs = (Walk(RESPOND, role, weights, weights, weights) for role in (PONE, DEALER))
        pone, dealer = (walk(self.tree, job, self.game.keeps) / all_deals(self.game) for job in jobs)
        return pone, dealer

    def exploitability(self) -> float:
        """The mean of those two, which is 0 only for an equilibrium."""
        return sum(self.best_response_values()) / 2

    def best_response(self, keeps: Array, otherwise: "Strategy") -> "Strategy":
        """To a player whose hands follow `keeps`. It plays as `otherwise` where that player never leads."""
        weights, response = np.asarray(self.weights, np.float32), otherwise.weights.astype(np.float32)
        for role in (PONE, DEALER):
            walk(self.tree, Walk(RECORD, role, weights, weights, response), keeps)
        return Strategy(self.game, response.astype(otherwise.weights.dtype))


@cache
def all_deals(game: PlayGame) -> float:
    """The total weight of the deals, which turns the value of a walk into a mean."""
    rows = np.flatnonzero(game.keeps[PONE])
    ways = np.ones((len(rows), len(rows)), np.float32)
    for held in HAND_COPIES[rows].T.astype(np.int8):
        ways *= _DRAWS[held[:, None] + held]
    pone, dealer = (game.keeps / REPEATS)[:, rows]
    return float(pone @ ways @ dealer)


_DRAWS = np.cumprod([1, 4, 3, 2, 1, 0, 0, 0, 0], dtype=np.float32)  # the ways to draw n of a rank, in order


class StrategyAgent(Agent):
    """Pegs by a strategy, mixing as it says. `otherwise` discards, and pegs ranks that the pack lacks."""

    def __init__(self, strategy: Strategy, otherwise: Agent) -> None:
        self.strategy, self.otherwise = strategy, otherwise

    def act(self, views: Array, keys: Array) -> Array:
        keys, (chances, rest) = np.asarray(keys, np.int64), self._chances(views)
        actions = N_DISCARDS + draw(chances, keys)
        if len(rest):
            actions[rest] = self.otherwise.act(views[rest], keys[rest])
        return actions

    def move_probabilities(self, views: Array) -> Array:
        return self._all_chances(views, self.otherwise.move_probabilities)

    def act_probabilities(self, views: Array) -> Array:
        return self._all_chances(views, self.otherwise.act_probabilities)

    def _all_chances(self, views: Array, otherwise: Callable[[Array], Array]) -> Array:
        chances, rest = self._chances(views)
        chances = np.pad(chances.astype(np.float64), [(0, 0), (N_DISCARDS, 0)])
        if len(rest):
            chances[rest] = otherwise(views[rest])
        return chances / chances.sum(axis=1, keepdims=True)

    def _chances(self, views: Array) -> tuple[Array, Array]:
        """The chance of each rank, and the indices of the views that are left to `otherwise`."""
        choices = locate(self.strategy.tree, views)
        return self.strategy.probabilities(choices), np.flatnonzero(choices["at"] == NONE)


class MoveCosts:
    """The exact cost of every move against a known opponent, which is the negative of its advantage.

    That is how much less it nets than the equilibrium's own mix would, over all that the opponent may hold,
    with the equilibrium playing on. `costs` is laid out as a strategy is, with NaN where the opponent never
    leads. `values` is what the equilibrium nets, by role.
    """

    def __init__(self, equilibrium: Strategy, opponent: Strategy) -> None:
        self.equilibrium, self.opponent = equilibrium, opponent
        keeps, tree = equilibrium.game.keeps, equilibrium.tree
        mine = np.asarray(equilibrium.weights, np.float32)
        theirs = mine if opponent is equilibrium else opponent.weights.astype(np.float32)
        costs, self.values = np.full(tree.size, np.nan, np.float32), np.empty(2)
        for role in (PONE, DEALER):
            self.values[role] = walk(tree, Walk(COST, role, mine, theirs, costs), keeps)
            walk(tree, Walk(WEIGH, role, mine, theirs, costs), keeps)
        self.values /= all_deals(equilibrium.game)
        self.costs = costs.clip(-MOST_COST, MOST_COST, out=costs).astype(np.float16)

    def move_costs(self, views: Array) -> tuple[Array, Array]:
        """Each rank's cost, and the chance that the equilibrium lays it: both float32, in shape (n, 13).

        Both rows are all 0 for a view that has no choice of rank, or that the opponent never leads to.
        """
        tree = self.equilibrium.tree
        choices, costs = locate(tree, views), np.zeros((len(views), N_RANKS), np.float32)
        rows, probabilities = np.flatnonzero(choices["at"] != NONE), self.equilibrium.probabilities(choices)
        for option in range(4):
            rows = rows[tree.moves["options"][choices["move"][rows]] > option]
            ranks = tree.moves["action"][choices["move"][rows] + option]
            costs[rows, ranks] = self.costs[choices["at"][rows] + option]
        unknown = np.isnan(costs).any(axis=1)
        costs[unknown] = probabilities[unknown] = 0
        return costs, probabilities


def locate(tree: Tree, views: Array) -> Array:
    """The CHOICE that each view poses. Its `at` is NONE if there is no choice, or none in this tree."""
    choices = _choices_in(tree, observations_of(views))
    choices[views["starter"] < 0] = NONE, NONE
    return choices


def _choices_in(tree: Tree, observations: Array) -> Array:
    choices = np.full(len(observations), np.array((NONE, NONE), CHOICE))
    _locate(choices, observations, tree.states, tree.moves, tree.first_moves)
    return choices


@kernel
def _laid(observation: Array, start: int, n: int) -> int:
    """The rank of a player's card number `n`, or GO if it is not yet laid."""
    for rank in range(N_RANKS if n < 4 else 0):
        if observation[start + n * N_RANKS + rank] > 0:
            return rank
    return GO


@kernel
def _locate(choices: Array, observations: Array, states: Array, moves: Array, first_moves: Array) -> None:
    """Follow each player's cards down the tree. One whose next card does not fit must have said go."""
    for i in range(len(observations)):
        observation, hand, held, lowest = observations[i], 0, 0, GO
        for rank in range(N_RANKS):
            for _ in range(min(int(observation[HAND + rank]), 4 - held)):
                hand, held, lowest = WITH_RANK[held, hand, rank], held + 1, min(lowest, rank)
        role, number, at = int(observation[DEALING] > 0), ROOT, 0
        while number != NONE and states[number]["ending"] == NONE:
            state = states[number]
            mine = state["turn"] == role
            action = _laid(observation, I_LAID if mine else THEY_LAID, 4 - state["held"][state["turn"]])
            if mine and state["held"][role] == held and fits(state["count"], lowest):
                first = first_moves[state["menu"], hand]
                if 0 <= first < state["n_weights"]:
                    choices[i]["at"], choices[i]["move"] = at + first, state["moves_at"] + first
                break
            if not fits(state["count"], action):
                action = GO
            number, at = state["child"][action], at + state["offset"][action]


@kernel
def _probabilities(choices: Array, weights: Array, moves: Array) -> Array:
    out = np.zeros((len(choices), N_RANKS), np.float32)
    for i in range(len(choices)):
        at, first = choices[i]["at"], choices[i]["move"]
        if at != NONE:
            options = moves[first]["options"]
            total = total_weight(weights, at, options)
            for option in range(options):
                out[i, moves[first + option]["action"]] = share(weights, at, options, option, total)
    return out
