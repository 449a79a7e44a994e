"""Importing this package registers `python_cribbage` and `python_cribbage_pegging` with OpenSpiel.

`to_policy`, `to_bot` and `to_agent` carry players between the two libraries. See docs/libraries.md.
"""

try:
    import pyspiel
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "crib_env.openspiel needs OpenSpiel. Install it with: pip install 'open_spiel>=2'", name=error.name
    ) from None

from crib_env.openspiel.cribbage import CribbageGame
from crib_env.openspiel.pegging import PeggingGame
from crib_env.openspiel.players import to_agent, to_bot, to_policy

__all__ = ["to_agent", "to_bot", "to_policy"]

pyspiel.register_game(CribbageGame.TYPE, CribbageGame)
pyspiel.register_game(PeggingGame.TYPE, PeggingGame)
