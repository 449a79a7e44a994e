"""`+search`: a trained policy that checks its move by roll-outs. docs/search.md describes it."""

import numpy as np

from crib_agents.players.panel import against, close_margin, shortlist, warm_up
from crib_agents.policy.agent import PolicyAgent
from crib_env.agent import Agent, one_hot
from crib_env.jit import Array

# The trials that a rival must pass, the cheapest first: the opponent, the hands, and by how many standard
# errors it must lead the policy's move. The first only spares the others most of their work.
TRIALS = (
    ("champion", 128, 0.0),
    ("heuristic", 1024, 2.0),
    ("champion", 1024, 2.0),
    ("champion-3", 1024, 2.0),
)


class SearchAgent(Agent):
    """It makes the policy's likeliest move, unless another is clearly better against the whole panel."""

    def __init__(self, agent: PolicyAgent) -> None:
        self.agent, self.model, self.name = agent, agent.model, f"{agent.name}+search"
        self.own_rules, self.keyed = agent.own_rules, agent.keyed
        warm_up(agent)

    def act(self, views: Array, keys: Array) -> Array:
        return self.improve(views, self.agent.logits(views).argmax(axis=1))

    def improve(self, views: Array, own: Array) -> Array:
        """Of the rivals to the `own` action that pass every trial, the one whose least gain is greatest."""
        stakes = self.model.stakes
        least = np.where(shortlist(views) & (one_hot(own) == 0), np.inf, 0)  # 0 for a move that is out
        for opponent, hands, errors_ahead in TRIALS:
            if not len(rows := np.flatnonzero(least.any(axis=1))):
                break
            wanted = least[rows] + one_hot(own[rows]) > 0
            found = against(opponent, self.agent, hands).roll_out(views[rows], wanted)
            gains, errors = found.gains(own[rows], stakes)
            ahead = gains > np.maximum(
                errors_ahead * errors, close_margin(found.values(stakes).values, stakes)
            )
            least[rows] = np.where(ahead, np.minimum(least[rows], gains), 0)
        return np.where(least.any(axis=1), least.argmax(axis=1), own)
