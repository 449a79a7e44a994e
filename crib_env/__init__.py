"""Cribbage for reinforcement learning. Importing this package registers `Cribbage-v0` and `Pegging-v0`.

The names in `__all__` are the stable interface. They load on first use, since most need the compiled engine.
"""

from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

import gymnasium

if TYPE_CHECKING:
    from crib_env.agent import Agent as Agent
    from crib_env.cards import count_hand as count_hand
    from crib_env.envs.aec import pettingzoo_env as pettingzoo_env
    from crib_env.errors import CribError as CribError
    from crib_env.errors import IllegalMoveError as IllegalMoveError
    from crib_env.game import Game as Game
    from crib_env.games import Games as Games
    from crib_env.record import GameRecord as GameRecord
    from crib_env.record import read_records as read_records
    from crib_env.record import write_records as write_records
    from crib_env.rules import Rules as Rules
    from crib_env.seat import CardAgent as CardAgent
    from crib_env.seat import SeatView as SeatView

__version__ = "0.3.0"  # of the whole distribution; docs/architecture.md says when it moves

_HOMES = {
    "Agent": "agent",
    "CardAgent": "seat",
    "CribError": "errors",
    "Game": "game",
    "GameRecord": "record",
    "Games": "games",
    "IllegalMoveError": "errors",
    "Rules": "rules",
    "SeatView": "seat",
    "count_hand": "cards",
    "pettingzoo_env": "envs.aec",
    "read_records": "record",
    "write_records": "record",
}
__all__ = list(_HOMES)

# Each wrapper slows every step. The tests run the full checker, and the environments keep order themselves.
_register = partial(gymnasium.register, disable_env_checker=True, order_enforce=False)
_register(
    "Cribbage-v0",
    "crib_env.envs.cribbage:CribbageEnv",
    vector_entry_point="crib_env.envs.cribbage:CribbageVectorEnv",
)
_register(
    "Pegging-v0",
    "crib_env.envs.pegging:PeggingEnv",
    vector_entry_point="crib_env.envs.pegging:PeggingVectorEnv",
)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
