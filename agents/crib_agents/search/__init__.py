"""Look-ahead at decision time, from what the seat may know. docs/search.md describes the method."""

from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from crib_agents.policy.agent import PolicyAgent
from crib_agents.search.kernels.habits import HABITS
from crib_agents.search.kernels.pegging import WORK
from crib_agents.search.kernels.values import fill_values
from crib_env.agent import Agent
from crib_env.core.actions import masks_of
from crib_env.core.feature_layout import LEVERAGE, LEVERAGE_SCALE
from crib_env.core.jit import Array
from crib_env.core.observation import FEATURES, VIEW_SIZE, observe
from crib_env.core.tables import bundled_survey, bundled_tables
from crib_env.core.view import all_sound
from crib_env.errors import CribError
from crib_env.seat import SeatView

HABITS_FILE = Path(__file__).with_name("habits.safetensors")

# What one logit of the policy is worth beside the search, in points. Each errs in its own way, so together
# they beat either.
DISCARD_TRUST, PLAY_TRUST = 0.03, 0.015
# Far from the finish, a move this many logits behind the policy's best is not searched. The opening lead has
# by far the largest tree, and the least to learn from the opponent's cards.
HOPELESS, HOPELESS_LEAD = 12.0, 3.0
NEAR_FINISH = 30


@cache
def bundled_habits() -> Array:
    habits = np.zeros(1, HABITS)
    for name, array in load_file(HABITS_FILE).items():
        habits[name] = array
    return habits


def move_values(views: Array, wanted: Array, tables: Array) -> Array:
    """The board table's value after each `wanted` legal move, and NaN for the rest: shape (n, 28)."""
    values = np.where(wanted, 0.0, np.nan)
    hands = bundled_survey()["hands"].astype(np.float64)
    hands /= hands.sum(axis=1, keepdims=True)
    fill_values(values, np.ascontiguousarray(views), np.empty(1, WORK), hands, tables, bundled_habits())
    return values


def win_chances(views: Array) -> Array:
    """The chance to win the game after each move of seats that are on turn; NaN where it is illegal."""
    masks = masks_of(views) if all_sound(views) else None
    if masks is None or not masks.any(axis=1).all():
        raise CribError("The search needs the view of a player who has a move to make.")
    return move_values(views, masks, bundled_tables()).clip(0, 1)


class SearchAgent(Agent):
    """A policy with look-ahead. It plays for the policy's own stakes: the win, or game points."""

    def __init__(self, agent: PolicyAgent) -> None:
        self.agent, self.name = agent, f"{agent.name}+search"
        # Load the compiled code now, so that no real move waits for it.
        laid = [("opp", "4C"), ("me", "KD"), ("opp", "3C")]
        SeatView.build(
            "2D 5H 7C", dealer=True, my_score=110, discards="AS 9S", starter="6D", played=laid
        ).ask(self)

    def act(self, views: Array, keys: Array) -> Array:
        logits, tables = self.agent.logits(views), self.agent.tables
        logits -= logits.max(axis=1, keepdims=True)
        near = views["target"] - np.maximum(views["my_score"], views["opp_score"]) <= NEAR_FINISH
        leading = (views["starter"] >= 0) & (views["n_played"] == 0)
        wanted = np.where(
            near[:, None], np.isfinite(logits), logits > -np.where(leading, HOPELESS_LEAD, HOPELESS)[:, None]
        )
        actions, close = logits.argmax(axis=1), wanted.sum(axis=1) > 1
        views, logits, wanted = views[close], logits[close], wanted[close]

        point = observe(views, FEATURES, tables)[:, VIEW_SIZE + LEVERAGE] / LEVERAGE_SCALE
        trust = point * np.where(views["starter"] < 0, DISCARD_TRUST, PLAY_TRUST)
        scores = move_values(views, wanted, tables) + trust[:, None] * logits.clip(min=-HOPELESS)
        actions[close] = np.where(wanted, scores, -np.inf).argmax(axis=1)
        return actions
