"""`+search`: a trained policy that checks its move by roll-outs; and what makes a move sound, for advice too.

The best response to one opponent feeds on its habits, and can be a trap against any other. So a player's own
move gives way only to one that is clearly better against each of a panel of opponents who play differently.
"""

from functools import cache
from typing import Any, cast

import numpy as np

from crib_agents.players import Wrapper
from crib_agents.policy import BUNDLED
from crib_agents.policy.agent import PolicyAgent
from crib_agents.policy.file import Policy
from crib_agents.rollouts import RolloutEvaluator
from crib_env.agent import Agent, Baseline, one_hot
from crib_env.core.view import least_need
from crib_env.jit import Array
from crib_env.seat import SeatView
from crib_env.statistics import WIN, Stakes
from crib_env.statistics.board import measured_results, result_weights

# Each member of the panel, and the kind of opponent whose board values it is given.
PANEL = {"champion": "strong", "heuristic": "ordinary", "champion-3": "strong"}
FLOOR = 0.01  # the chance that a move which the opponent has made was chosen at random
LAST_DEAL_NEED = 16  # the leader's need from which a deal is likely to be the last
MARGINS = (0.3, 3.0)  # of the shortlist, in points: before the finish, and in it
SHORTLIST_SIZE = 6
# The trials that a rival must pass, the cheapest first: the opponent, the hands, and by how many standard
# errors it must lead the policy's move. The first only spares the others most of their work.
TRIALS = (
    ("champion", 128, 0.0),
    ("heuristic", 1024, 2.0),
    ("champion", 1024, 2.0),
    ("champion-3", 1024, 2.0),
)


class SearchAgent(Wrapper):
    """It makes the policy's likeliest move, unless another is clearly better against the whole panel."""

    inner: PolicyAgent

    def __init__(self, agent: PolicyAgent) -> None:
        super().__init__(agent)
        self.model, self.name = agent.model, f"{agent.name}+search"
        warm_up(agent)

    def act(self, views: Array, keys: Array) -> Array:
        return self.improve(views, self.inner.logits(views).argmax(axis=1))

    def improve(self, views: Array, own: Array) -> Array:
        """Of the rivals to the `own` action that pass every trial, the one whose least gain is greatest."""
        stakes, weights = self.model.stakes, result_weights(self.model.stakes)
        least = np.where(shortlist(views) & (one_hot(own) == 0), np.inf, 0)  # 0 for a move that is out
        for opponent, hands, errors_ahead in TRIALS:
            if not len(rows := np.flatnonzero(least.any(axis=1))):
                break
            wanted = least[rows] + one_hot(own[rows]) > 0
            found = against(opponent, self.inner, hands).roll_out(views[rows], wanted)
            gains, errors = found.gains(own[rows], weights)
            too_close = close_margin(found.values(weights).values, stakes)
            ahead = gains > np.maximum(errors_ahead * errors, too_close)
            least[rows] = np.where(ahead, np.minimum(least[rows], gains), 0)
        return np.where(least.any(axis=1), least.argmax(axis=1), own)


@cache
def member(name: str) -> Agent:
    return PolicyAgent(Policy.read(BUNDLED[name]), name) if name in BUNDLED else Baseline(name)


def against(name: str, player: Agent, samples: int) -> RolloutEvaluator:
    return RolloutEvaluator(player, member(name), measured_results(PANEL[name]), samples, floor=FLOOR)


def shortlist(views: Array) -> Array:
    """Marks the few moves that the champion's network rates as about the best. Its outputs are in points."""
    champion = cast(PolicyAgent, member("champion"))
    points = champion.logits(views) * (champion.policy.temperature or 1)
    ranked, margin = -np.sort(-points, axis=1), np.where(least_need(views) > LAST_DEAL_NEED, *MARGINS)
    return points >= np.maximum(ranked[:, 0] - margin, ranked[:, SHORTLIST_SIZE - 1])[:, None]


def close_margin(value: Any, stakes: Stakes = WIN) -> Any:
    """The gap below a move of this `value` that is too small for the board values to be trusted with."""
    return 0.008 * np.sqrt(value * (1 - value)) * stakes[0] / stakes[2] + 1e-6


def warm_up(player: Agent) -> None:
    """Load the compiled code of the roll-outs and their players, so that no real move waits for it."""
    discard = SeatView.build("AS 2D 5H 7C 9S KD", dealer=True, my_score=110)
    card = SeatView.build("2D 5H 7C KD", dealer=True, discards="AS 9S", starter="6D", played=[("opp", "4C")])
    for name in PANEL:
        against(name, player, 1).roll_out(np.concatenate([discard.to_core(), card.to_core()]))
