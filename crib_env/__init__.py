"""Cribbage for reinforcement learning. Importing this package registers `Cribbage-v0` and `Pegging-v0`.

The names in `__all__` are the stable interface. They load on first use, since most need the compiled engine.
"""

from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

import gymnasium

if TYPE_CHECKING:
    from crib_env.agent import Agent
    from crib_env.cards import count_hand
    from crib_env.envs.aec import pettingzoo_env
    from crib_env.errors import CribError, IllegalMoveError
    from crib_env.game import Game
    from crib_env.games import Games
    from crib_env.record import GameRecord, read_records, write_records
    from crib_env.rules import Rules
    from crib_env.seat import CardAgent, SeatView

__version__ = "0.3.0"  # of the whole distribution; docs/architecture.md says when it moves

__all__ = [
    "Agent",
    "CardAgent",
    "CribError",
    "Game",
    "GameRecord",
    "Games",
    "IllegalMoveError",
    "Rules",
    "SeatView",
    "count_hand",
    "pettingzoo_env",
    "read_records",
    "write_records",
]

# Where those names are. Each module comes after those that it imports, so the search loads little else.
_MODULES = ("errors", "cards", "rules", "agent", "seat", "games", "game", "record", "envs.aec")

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
    if name in __all__:
        modules = (import_module(f"{__name__}.{module}") for module in _MODULES)
        return next(getattr(module, name) for module in modules if hasattr(module, name))
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
