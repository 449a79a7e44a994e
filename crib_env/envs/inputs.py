"""What callers hand to every environment: actions, and the options of `reset`."""

import operator
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from crib_env import start
from crib_env.core.actions import N_ACTIONS
from crib_env.core.jit import Array, Record
from crib_env.envs.batch import Batch
from crib_env.errors import CribError, unknown
from crib_env.rules import Rules, blank_games


def whole_action(action: Any) -> int:
    """`action` as an integer that the core can hold. Whether it is legal is the core's to say."""
    try:
        number = operator.index(action)
        if number.bit_length() < 64:
            return number
    except TypeError:
        pass
    raise CribError(f"An action must be one whole number from 0 to {N_ACTIONS - 1}, not {action!r:.60}.")


@dataclass(frozen=True)
class Opening:
    """Where a game starts. Lists are by seat, and whatever is None is left to chance and the rules."""

    scores: Any = None
    dealer: Any = None
    hands: Any = None
    starter: Any = None

    @classmethod
    def from_options(cls, options: Mapping[str, Any] | None, rules: Rules) -> "Opening | None":
        """The opening that `reset(options=...)` asks for, if any. A bad one raises before any change."""
        if options is not None and not isinstance(options, Mapping):
            raise CribError(f"options must be a dict such as {{'scores': [100, 90]}}, not {options!r:.60}.")
        if not options:
            return None
        for key in options.keys() - OPTION_NAMES:
            raise unknown("reset option", key, OPTION_NAMES)
        opening = cls(**options)
        opening.set_up(blank_games(rules, 1)[0], seed=0)
        return opening

    def set_up(self, game: Record, seed: int) -> None:
        """Start `game` here, and deal."""
        start.start(game, seed, self.dealer, self.scores)
        start.deal(game, self.hands, self.starter)


OPTION_NAMES = tuple(field.name for field in fields(Opening))


def reset_batch(
    batch: Batch, rng: np.random.Generator, reseed: bool, opening: Opening | None, chosen: Array | None = None
) -> None:
    """Begin an episode in the `chosen` games (bool; by default all). An opening always starts a new game."""
    if reseed or not batch.seeded:
        batch.seed(rng)
    else:
        batch.begin(chosen, fresh=opening is not None)
    if opening is not None:
        chosen = np.ones(len(batch.slots), bool) if chosen is None else chosen.copy()
        games = batch.slots["game"]
        for index in np.flatnonzero(chosen):
            opening.set_up(games[index], int(games[index]["seed"]))
        batch.adopt(chosen)
