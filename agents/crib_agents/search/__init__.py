"""Look-ahead at decision time, from what the seat may know. docs/search.md describes the method."""

from typing import NamedTuple

import numpy as np

from crib_agents.policy.agent import PolicyAgent
from crib_agents.search.kernels.pegging import WORK
from crib_agents.search.kernels.values import fill_values
from crib_env.agent import Agent
from crib_env.core.actions import masks_of
from crib_env.core.jit import Array
from crib_env.core.view import all_sound
from crib_env.encoders import FEATURES
from crib_env.encoders.feature_layout import LEVERAGE, LEVERAGE_SCALE
from crib_env.encoders.observation import VIEW_SIZE
from crib_env.errors import CribError
from crib_env.model import Model
from crib_env.seat import SeatView

# What one logit of the policy is worth beside the search, in points. Each errs in its own way, so together
# they beat either.
DISCARD_TRUST, PLAY_TRUST = 0.03, 0.015
# Far from the finish, a move this many logits behind the policy's best is not searched. The opening lead has
# by far the largest tree, and the least to learn from the opponent's cards.
HOPELESS, HOPELESS_LEAD = 12.0, 3.0
NEAR_FINISH = 30


class SearchResult(NamedTuple):
    """What a search found for n views."""

    values: Array  # (n, 28): the board value after each move; NaN where it is illegal or was not searched
    prior: Array  # (n, 28): the policy's logits less the highest; minus infinity where illegal
    actions: Array  # (n,)


def move_values(views: Array, model: Model, wanted: Array | None = None) -> Array:
    """The value after each legal move, or each `wanted` one, and NaN for the rest: shape (n, 28).

    It is the chance to win, or the expected game points mapped onto 0..1 if those are the model's stakes.
    """
    masks = masks_of(views) if all_sound(views) else None
    if masks is None or not masks.any(axis=1).all():
        raise CribError("The search needs the view of a player who has a move to make.")
    values = np.where(masks if wanted is None else masks & wanted, 0.0, np.nan)
    fill_values(values, np.ascontiguousarray(views), np.empty(1, WORK), model.packed, model.packed_opponent)
    return values.clip(0, 1)


class SearchAgent(Agent):
    """A policy with look-ahead, under the policy's own model and stakes unless it is given another."""

    def __init__(self, agent: PolicyAgent, model: Model | None = None) -> None:
        self.agent, self.model, self.name = agent, model or agent.model, f"{agent.name}+search"
        # Load the compiled code now, so that no real move waits for it.
        laid = [("opp", "4C"), ("me", "KD"), ("opp", "3C")]
        SeatView.build(
            "2D 5H 7C", dealer=True, my_score=110, discards="AS 9S", starter="6D", played=laid
        ).ask(self)

    def act(self, views: Array, keys: Array) -> Array:
        return self.search(views).actions

    def search(self, views: Array) -> SearchResult:
        prior = self.agent.logits(views)
        prior -= prior.max(axis=1, keepdims=True)
        near = views["target"] - np.maximum(views["my_score"], views["opp_score"]) <= NEAR_FINISH
        leading = (views["starter"] >= 0) & (views["n_played"] == 0)
        behind = np.where(near, np.inf, np.where(leading, HOPELESS_LEAD, HOPELESS))
        wanted = prior > -behind[:, None]
        result = SearchResult(np.full(prior.shape, np.nan), prior, prior.argmax(axis=1))

        close = wanted.sum(axis=1) > 1
        views, prior, wanted = views[close], prior[close], wanted[close]
        result.values[close] = values = move_values(views, self.model, wanted)
        point = FEATURES.encode(views, self.model)[:, VIEW_SIZE + LEVERAGE] / LEVERAGE_SCALE
        trust = point * np.where(views["starter"] < 0, DISCARD_TRUST, PLAY_TRUST)
        scores = values + trust[:, None] * prior.clip(min=-HOPELESS)
        result.actions[close] = np.where(wanted, scores, -np.inf).argmax(axis=1)
        return result
