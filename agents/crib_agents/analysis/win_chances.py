"""Chances to win the game, from the look-ahead and the board values."""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from crib_env.cards import Cards
from crib_env.model import first_model
from crib_env.model.board import value_before_deal
from crib_env.seat import SeatView

DIGITS = 6  # moves that differ by less are equal


@lru_cache(maxsize=1024)
def move_chances(view: SeatView) -> Mapping[int, float]:
    """The chance to win after each legal action, from only what the seat knows."""
    from crib_agents.search import move_values  # a game without hints need not wait for it to load

    chances = move_values(view.to_core(), first_model())[0]
    return {
        int(action): round(float(chances[action]), DIGITS) for action in np.flatnonzero(~np.isnan(chances))
    }


def warm_up() -> None:
    """Load the look-ahead, or compile it, so that no move has to wait for that."""
    move_chances(SeatView.build("AC 2C 3C 4C 5C 6C", dealer=True))


def chance_after(view: SeatView, move: Cards) -> float:
    return move_chances(view)[view.action_for(move)]


def chance_before_deal(target: int, my_score: int, opp_score: int, dealer: bool) -> float:
    """The chance to win from the scores alone; 1 or 0 once the game is over."""
    return float(value_before_deal(first_model().packed[0], dealer, target - my_score, target - opp_score))
