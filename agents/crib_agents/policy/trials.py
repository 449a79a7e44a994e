"""The views on which a saved module or an exported graph is compared with its agent."""

from functools import cache

import numpy as np

from crib_env.core.actions import N_DISCARDS, masks_of
from crib_env.core.view import least_need
from crib_env.encoders import CARDS
from crib_env.games import Games
from crib_env.jit import Array
from crib_env.model import first_model
from crib_env.rules import MAX_TARGET, PRESETS, Rules

GAMES = 100  # for each set of rules
PER_PILE, PER_STAGE = 6, 200  # views kept of each length and count of the pile, and of each stage of a game


@cache
def varied_views(*more: Rules) -> Array:
    """Both seats' views of random games under many rules, chosen so that rare kinds are well represented."""
    rules = [*PRESETS.values(), Rules(target=12), Rules(target=MAX_TARGET, game_points=(3, 7, 30)), *more]
    rng = np.random.default_rng(0)
    views = rng.permutation(np.concatenate([_views_of_games(some, rng) for some in rules]))
    masks, need = masks_of(views), least_need(views)
    piles = np.column_stack([views["n_played"], views["pile_start"], views["count"]])
    stages = np.column_stack([masks[:, 0], views["dealer"], np.digitize(need, [1, 8, 30])])
    chosen = _first_of_each(piles * masks.any(axis=1, keepdims=True), PER_PILE) | _first_of_each(
        stages, PER_STAGE
    )
    return views[chosen]


def decisions(*more: Rules) -> Array:
    """Those of the `varied_views` that have a move to make."""
    views = varied_views(*more)
    return views[masks_of(views).any(axis=1) & (least_need(views) > 0)]


def observe(views: Array) -> Array:
    return CARDS.encode(views, first_model())


def _views_of_games(rules: Rules, rng: np.random.Generator) -> Array:
    games, views = Games(GAMES, rules, int(rng.integers(2**32))), []
    while (live := games.to_act >= 0).any():
        masks = games.masks()
        preferences = rng.random(masks.shape)
        preferences[::2, N_DISCARDS - 1] = 1  # throwing the highest cards makes long piles, with long runs
        games = games.select(live)
        games.step((masks * preferences)[live].argmax(axis=1))
        views += [games.views(0), games.views(1)]
    return np.concatenate(views)


def _first_of_each(kinds: Array, most: int) -> Array:
    """Which rows are among the first `most` that are equal."""
    keys = np.ravel_multi_index(tuple(kinds.T), tuple(kinds.max(axis=0) + 1))
    order = np.argsort(keys, kind="stable")
    chosen = np.empty(len(keys), bool)
    chosen[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order]) < most
    return chosen
