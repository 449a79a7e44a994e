"""Look-ahead at decision time, from what the seat may know. docs/search.md describes the method."""

from typing import NamedTuple

import numpy as np

from crib_agents.policy.agent import PolicyAgent
from crib_agents.search.kernels.discarding import DISCARD_WORK, fill_crib_means
from crib_agents.search.kernels.values import WORK, fill_values
from crib_env.agent import Agent
from crib_env.core.actions import N_DISCARDS, masks_of
from crib_env.core.jit import Array
from crib_env.core.view import all_sound
from crib_env.errors import CribError
from crib_env.model import WIN, Model
from crib_env.model.results import close_margin
from crib_env.seat import SeatView

# Among moves that the search cannot tell apart, the policy helps to choose, since each errs in its own way.
# This many of its logits are worth the whole of the margin.
LOGITS = 12.0


class SearchResult(NamedTuple):
    """What a search found for n views."""

    values: Array  # (n, 28): the board value after each move; NaN where it is illegal or not wanted
    prior: Array  # (n, 28): the policy's logits less the highest; minus infinity where illegal
    actions: Array  # (n,)


def move_values(
    views: Array,
    model: Model,
    board: Array | None = None,
    player: Model | None = None,
    wanted: Array | bool = True,
) -> Array:
    """The value after each legal move that is `wanted`, and NaN for the rest: shape (n, 28).

    It is the chance to win, or the expected game points mapped onto 0..1 if those are the model's stakes.
    A `board` takes the place of `model.values`. The seat's later cards are the best against the opponent of
    `model`, or else those that the opponent of `player` would lay.
    """
    masks = masks_of(views) if all_sound(views) else None
    if masks is None or not masks.any(axis=1).all():
        raise CribError("The search needs the view of a player who has a move to make.")
    values, work = np.where(masks & wanted, 0.0, np.nan), np.empty(1, WORK)
    work["play"]["follows"] = player is not None
    models = model.packed_opponent, (player or model).packed_opponent
    fill_values(values, np.ascontiguousarray(views), work, model.values if board is None else board, *models)
    return values.clip(0, 1)


def crib_means(views: Array, model: Model) -> Array:
    """The mean count of the crib after each discard: shape (n, 15)."""
    if not all_sound(views) or not masks_of(views)[:, 0].all():
        raise CribError("The crib's mean needs the view of a player who has yet to discard.")
    means = np.zeros((len(views), N_DISCARDS))
    fill_crib_means(means, np.ascontiguousarray(views), np.empty(1, DISCARD_WORK), model.packed_opponent)
    return means


class SearchAgent(Agent):
    """A policy with look-ahead, under the policy's own model and stakes.

    Given another `model`, it plays to exploit that opponent: it plans its later cards against their habits.
    """

    def __init__(self, agent: PolicyAgent, model: Model | None = None) -> None:
        self.agent, self.model, self.name = agent, model or agent.model, f"{agent.name}+search"
        # The modelled player plays to win, so it cannot stand for one who plays for skunks.
        self._player = agent.model if model is None and agent.model.stakes == WIN else None
        # Load the compiled code now, so that no real move waits for it.
        laid = [("opp", "4C"), ("me", "KD"), ("opp", "3C")]
        SeatView.build(
            "2D 5H 7C", dealer=True, my_score=110, discards="AS 9S", starter="6D", played=laid
        ).ask(self)

    def act(self, views: Array, keys: Array) -> Array:
        return self.search(views).actions

    def search(self, views: Array, wanted: Array | bool = True) -> SearchResult:
        values, prior = (
            move_values(views, self.model, player=self._player, wanted=wanted),
            self.agent.logits(views),
        )
        prior -= prior.max(axis=1, keepdims=True)
        margin = close_margin(np.nanmax(values, axis=1, keepdims=True), self.model.stakes)
        return SearchResult(
            values, prior, np.nanargmax(values + margin * np.maximum(prior / LOGITS, -1), axis=1)
        )
