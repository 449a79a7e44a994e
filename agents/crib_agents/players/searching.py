"""`+search`: a trained policy that looks ahead at each decision. docs/search.md describes it."""

import numpy as np

from crib_agents.evaluators.opponent import bundled_opponent
from crib_agents.evaluators.search import Search, close_margin
from crib_agents.policy.agent import PolicyAgent
from crib_env.agent import Agent
from crib_env.jit import Array
from crib_env.model import WIN
from crib_env.model.results import measured_board
from crib_env.seat import SeatView

# Among moves that the search cannot tell apart, the policy helps to choose, since each errs in its own way.
# A move whose logit is this far below the highest loses the whole of `close_margin` from its value.
LOGITS = 12.0


class SearchAgent(Agent):
    """It plays for the policy's stakes, against the opponent model in the policy's file or the strong one."""

    def __init__(self, agent: PolicyAgent) -> None:
        self.agent, self.model, self.name = agent, agent.model, f"{agent.name}+search"
        self.own_rules = agent.own_rules
        opponent, stakes = agent.policy.opponent or bundled_opponent(), agent.model.stakes
        # The model of the player assumes play to win. For other stakes the search takes the best later cards.
        self.evaluator = Search(opponent, measured_board(stakes), agent if stakes == WIN else None)
        # Load the compiled code now, so that no real move waits for it.
        laid = [("opp", "4C"), ("me", "KD"), ("opp", "3C")]
        SeatView.build(
            "2D 5H 7C", dealer=True, my_score=110, discards="AS 9S", starter="6D", played=laid
        ).ask(self)

    def act(self, views: Array, keys: Array) -> Array:
        return self.choose(views)

    def choose(self, views: Array, wanted: Array | bool = True) -> Array:
        """The best of the `wanted` moves. The policy is asked only where some are close."""
        values = self.evaluator.evaluate(views, wanted).values
        best = np.nanmax(values, axis=1, keepdims=True)
        margin = close_margin(best, self.model.stakes)
        if (close := (best - values <= margin).sum(axis=1) > 1).any():
            logits = self.agent.logits(views[close])
            values[close] += margin[close] * np.maximum((logits - logits.max(axis=1)[:, None]) / LOGITS, -1)
        return np.nanargmax(values, axis=1)
