"""The reference for games a second: OpenSpiel's cribbage, driven from Python."""

from functools import cache
from random import Random
from typing import Any

import pyspiel

_RANDOM = Random(0)


@cache
def _game() -> Any:
    return pyspiel.load_game("cribbage")


def random_games(games: int = 50) -> int:
    """Play whole games at random, with no observations, in the fastest Python loop that we found.

    Every chance event of cribbage is uniform, so one list of legal actions serves for cards and moves alike,
    and is empty at the end. That is two calls a step, and nearly twice as fast as the usual loop, which also
    asks `is_terminal`, `is_chance_node` and `chance_outcomes`.
    """
    uniform = _RANDOM.random
    for _ in range(games):
        state = _game().new_initial_state()
        legal_actions, apply_action = state.legal_actions, state.apply_action
        while legal := legal_actions():
            apply_action(legal[int(uniform() * len(legal))])
    return games
