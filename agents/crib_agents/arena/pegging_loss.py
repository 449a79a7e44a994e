"""What an agent's pegging loses a deal to a known strategy, and where.

The points of a deal are mostly luck. So the agent plays deals against the opponent, and each of its choices
is charged its exact cost: how much less it nets than the equilibrium's move would, over all that the opponent
may hold, with the equilibrium playing on. By the performance difference lemma, the costs add up to the loss.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from crib_agents.arena.estimates import Estimate, mean_estimate
from crib_agents.solver.memory import memory_for
from crib_agents.solver.solution import solution_of
from crib_agents.solver.strategy import Strategy, StrategyAgent, all_deals, locate
from crib_agents.solver.walk import COST, WEIGH, Job, walk
from crib_env.agent import Agent, Baseline
from crib_env.cards import RANKS, card_names
from crib_env.core.jit import Array
from crib_env.core.view import VIEW
from crib_env.envs.pegging.deals import Deals
from crib_env.envs.pegging.game import DEALER, FULL_GAME, PONE, ROLES, PlayGame
from crib_env.envs.pegging.observation import observations_of

CARDS = 3  # nobody chooses their last
BATCH = 4096  # deals
LISTED = 3  # positions, for each role and card
WIDEST = 3.0  # points a deal: no mean loss comes near it
OPPONENT, AGENT = 0, 1  # seats

# One choice of the agent's. `weight` is its place in a strategy, and so names the position and the move.
DECISION = np.dtype(
    [("deal", np.int64), ("card", np.int64), ("rank", np.int64), ("weight", np.int64), ("view", VIEW)]
)


class Mistake(NamedTuple):
    """A costly position. Its suits are those of one deal in which it came up."""

    role: str
    card: int  # 1 for the player's first
    hand: tuple[str, ...]
    played: tuple[tuple[str, str], ...]  # ("me" or "opp", card)
    count: int  # type: ignore[assignment]
    lays: str  # a rank
    equilibrium: dict[str, float]  # the chance that the equilibrium lays each rank
    cost: float  # points, each time: exact
    share: float  # of the deals in that role: sampled


@dataclass(frozen=True)
class PeggingLoss:
    """Points a deal, beside what the equilibrium nets against itself. Dicts are by role."""

    total: Estimate  # the mean of both roles
    by_role: dict[str, Estimate]
    by_card: dict[str, list[Estimate]]
    of_equilibrium: dict[str, float]  # what the equilibrium itself loses to this opponent: exact
    played_out: Estimate  # `total` again, from the points that were pegged
    mistakes: list[Mistake]
    deals: int


class Judge:
    """Knows the cost of every move against `opponent`."""

    def __init__(self, equilibrium: Strategy, opponent: Strategy, fair: tuple[float, ...] | None = None):
        """`fair` is the `values` of the equilibrium against itself, if it is not the opponent."""
        self.equilibrium, self.opponent = equilibrium, opponent
        game, tree = equilibrium.game, equilibrium.tree
        mine = equilibrium.weights.astype(np.float32)
        theirs = mine if opponent is equilibrium else opponent.weights.astype(np.float32)
        costs, values = np.zeros(tree.size, np.float32), []
        for role in (PONE, DEALER):
            values.append(walk(tree, Job(COST, role, mine, theirs, costs), game.keeps) / all_deals(game))
            walk(tree, Job(WEIGH, role, mine, theirs, costs), game.keeps)
        self.values = tuple(values)  # what the equilibrium nets in each role
        self._start = np.subtract(fair or values, values)
        self._costs = costs.clip(-1000, 1000, out=costs).astype(np.float16)

    def measure(self, agent: Agent, deals: int, rng: np.random.Generator) -> PeggingLoss:
        """Over `deals` deals in each role."""
        costs, nets, mistakes = np.zeros((2, CARDS, deals)), np.zeros((2, deals)), []
        for role in (PONE, DEALER):
            decisions = np.concatenate(
                [
                    self._play(agent, role, nets[role, at : at + BATCH], at, rng)
                    for at in range(0, deals, BATCH)
                ]
            )
            costs[role, decisions["card"], decisions["deal"]] = self._costs[decisions["weight"]]
            for card in range(CARDS):
                mistakes += self._costliest(decisions[decisions["card"] == card], deals)
        totals = costs.sum(axis=1) + self._start[:, None]
        return PeggingLoss(
            _estimate(totals.mean(axis=0)),
            {role: _estimate(losses) for role, losses in zip(ROLES, totals, strict=True)},
            {role: list(map(_estimate, losses)) for role, losses in zip(ROLES, costs, strict=True)},
            dict(zip(ROLES, self._start.tolist(), strict=True)),
            _estimate(-nets.mean(axis=0)),
            mistakes,
            2 * deals,
        )

    def _play(self, agent: Agent, role: int, nets: Array, first: int, rng: np.random.Generator) -> Array:
        """Play a deal for each of `nets`, and fill them in. Returns the agent's decisions."""
        n, opponent = len(nets), StrategyAgent(self.opponent, Baseline("heuristic"))
        deals, found = Deals(self.opponent.game, n), [np.empty(0, DECISION)]
        deals.deal(np.arange(n), np.full(n, AGENT if role == DEALER else OPPONENT), rng)
        deals.let_play(opponent, OPPONENT)
        while len(where := deals.waiting_for(AGENT)):
            ranks, views, made = deals.ask(agent, where), deals.views[where], np.empty(len(where), DECISION)
            lower = deals.turns["mask"][where] & (np.arange(len(RANKS)) < ranks[:, None])
            made["deal"], made["card"] = first + where, views["mine"].sum(axis=1)
            made["weight"] = locate(self.opponent.tree, observations_of(views))["at"] + lower.sum(axis=1)
            made["rank"], made["view"] = ranks, views
            found.append(made)
            deals.lay(where, ranks)
            deals.let_play(opponent, OPPONENT)
        nets[:] = -deals.turns["net"]
        return np.concatenate(found, dtype=DECISION)

    def _costliest(self, decisions: Array, deals: int) -> list[Mistake]:
        """Those that cost most in all: their cost, times how often they were made."""
        weights, firsts, times = np.unique(decisions["weight"], return_index=True, return_counts=True)
        totals = self._costs[weights] * times
        worst = [i for i in np.argsort(-totals, kind="stable")[:LISTED] if totals[i] > 0]
        return [self._spelled(decisions[firsts[i : i + 1]], times[i] / deals) for i in worst]

    def _spelled(self, decisions: Array, share: float) -> Mistake:
        views, decision = decisions["view"].copy(), decisions[0]
        view, choices = views[0], locate(self.opponent.tree, observations_of(views))
        chances = self.equilibrium.probabilities(choices)[0]
        who = ["me" if mine else "opp" for mine in view["mine"][: view["n_played"]]]
        return Mistake(
            ROLES[int(view["dealer"])],
            int(decision["card"]) + 1,
            card_names(view["hand"]),
            tuple(zip(who, card_names(view["plays"]), strict=True)),
            int(view["count"]),
            RANKS[decision["rank"]],
            {RANKS[rank]: float(chances[rank]) for rank in np.argsort(-chances) if chances[rank]},
            float(self._costs[decision["weight"]]),
            float(share),
        )


def equilibrium_loss(
    agent: Agent, deals: int = 10_000, seed: int = 0, game: PlayGame = FULL_GAME
) -> Estimate:
    """The points a deal that the agent's pegging loses to the equilibrium, over `deals` deals in each role.

    It is meant to be called again and again, as for a training curve. The first call takes some seconds more,
    and solves the play if no solution is cached.
    """
    return _equilibrium_judge(game).measure(agent, deals, np.random.default_rng(seed)).total


@lru_cache(maxsize=1)
def _equilibrium_judge(game: PlayGame) -> Judge:
    equilibrium = solution_of(game).strategy
    with memory_for(equilibrium.tree):
        return Judge(equilibrium, equilibrium)


def _estimate(values: Array) -> Estimate:
    n = len(values)
    return mean_estimate(n, values.mean(), n * values.var(), -WIDEST, WIDEST)
