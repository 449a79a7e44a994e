"""The options of the environments, each as one object. docs/environment.md describes them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any, Self, TypeAlias

import numpy as np

from crib_env.agent import Agent, Baseline
from crib_env.envs.rewards import REWARDS
from crib_env.errors import CribError, switch, unknown
from crib_env.jit import Array
from crib_env.rules import RulesLike, is_whole
from crib_env.statistics import Statistics
from crib_env.statistics.baselines import BASELINES

MAX_ENVS = 1 << 20
BOARDS = ("solved", "measured")  # the board values that rewards read
STAKES = ("win", "game_points")
SELF = "self"  # as an opponent: the caller, who then plays both seats

Opponent: TypeAlias = str | Agent
Opponents: TypeAlias = Opponent | Sequence[Opponent] | Mapping[Any, float]  # a dict's values are shares


@dataclass(frozen=True, kw_only=True)
class SharedOptions:
    """Those of both games."""

    on_illegal: str | None = None
    labels: bool = False
    mask_in_observation: bool = False

    @classmethod
    def of(cls, **keywords: Any) -> Self:
        """From a user's arguments. An unknown keyword is a TypeError in Python's usual words.

        Stable-Baselines3 and TorchRL pass keywords unasked, and try again without them on that error.
        """
        names = [field.name for field in fields(cls)]
        for name in keywords.keys() - names:
            raise TypeError(f"Got an unexpected keyword argument {name!r}. {unknown('option', name, names)}")
        return cls(**keywords)

    def __post_init__(self) -> None:
        if self.on_illegal is not None:
            option("on_illegal", self.on_illegal, ("forfeit", "raise"))
        for field in fields(self):
            if field.type is bool:
                switch(field.name, getattr(self, field.name))


@dataclass(frozen=True)
class Options(SharedOptions):
    """Those of `Cribbage-v0`. A field added here becomes a keyword of all its forms except PettingZoo's.

    The opponent, the rules and the observation are checked where they are looked up.
    """

    opponent: Opponents = "heuristic"
    rules: RulesLike = "standard"
    reward: str = "win"
    episode: str = "game"
    observation: str = "features"
    late_starts: float = 0.0
    stakes: str = "win"
    point_bonus: float = 0.0
    scale_rewards: bool = False
    level_rewards: bool = False
    model: Statistics | None = None
    board: str = "measured"

    @classmethod
    def of(cls, **keywords: Any) -> Self:
        """It also refuses options that the reward would ignore."""
        options = super().of(**keywords)
        by_board = options.reward in ("win_chance", "luck_free")
        if options.point_bonus and not by_board:
            raise CribError("point_bonus needs the reward win_chance or luck_free. Set one, or leave it out.")
        if options.level_rewards and not (by_board and options.episode == "deal"):
            raise CribError(
                "level_rewards needs episode='deal', and the reward win_chance or luck_free. Set those, or "
                "leave it out."
            )
        return options

    def __post_init__(self) -> None:
        super().__post_init__()
        option("reward", self.reward, REWARDS)
        option("episode", self.episode, ("game", "deal"))
        option("stakes", self.stakes, STAKES)
        option("board", self.board, BOARDS)
        for name, share in (("late_starts", self.late_starts), ("point_bonus", self.point_bonus)):
            if not (isinstance(share, Real) and 0 <= float(share) <= 1):
                raise CribError(f"{name} must be a number from 0 to 1, not {share!r:.40}.")
        if not isinstance(self.model, Statistics | None):
            raise CribError(f"model must be a trained agent's .model, not {self.model!r:.40}.")
        if self.reward == "luck_free" and self.episode != "deal":
            raise CribError(
                "The luck_free reward is a fair judge only of single deals. Set episode to 'deal'."
            )


def option(what: str, given: object, valid: Sequence[str]) -> int:
    """The index of `given` among the `valid` names, or a CribError that suggests the nearest."""
    if not isinstance(given, str) or given not in valid:
        raise unknown(what, given, valid)
    return valid.index(given)


def whole_option(what: str, given: Any, most: int) -> int:
    if not is_whole(given, 1, most):
        raise CribError(f"{what} must be a whole number from 1 to {most}, not {given!r:.40}.")
    return int(given)


def mix_of(given: Opponents, games: int) -> tuple[list[Agent | None], Array]:
    """The players, with None for the caller, and the index of each game's opponent among them."""
    if isinstance(given, Mapping):
        opponents, shares = list(given), list(given.values())
    else:
        opponents = list(given) if isinstance(given, list | tuple) else [given]
        shares = [1.0] * len(opponents)
    if not (all(isinstance(share, Real) and 0 <= share <= 1e9 for share in shares) and any(shares)):
        raise CribError(
            "A mix of opponents is a list of them, or a dict from each to its share of the games, such as "
            f"{{'self': 3, 'greedy': 1}}; not {given!r:.80}."
        )
    players, choice = [player_for(opponent) for opponent in opponents], share_out(shares, games)
    for i, share in enumerate(shares):
        if share and i not in choice:
            raise CribError(
                f"Each game keeps one opponent, and {games} leave none for {opponents[i]!r:.60}. "
                "Use gymnasium.make_vec with a higher num_envs."
            )
    return players, choice


def share_out(shares: Sequence[float], games: int) -> Array:
    """For each game, the index of the share that it falls to. Each share gets consecutive games."""
    edges = np.cumsum(shares)
    return np.searchsorted(edges / edges[-1], (np.arange(games) + 0.5) / games)


def player_for(opponent: object) -> Agent | None:
    """The agent that one opponent stands for, or None for the caller."""
    if isinstance(opponent, Agent):
        return opponent
    if not isinstance(opponent, str):
        raise CribError(
            f"An opponent must be a baseline's name or a crib_env.Agent, not {opponent!r:.80}. "
            "crib_agents.wrap makes an agent of a function or a network."
        )
    if opponent not in (*BASELINES, SELF):
        raise CribError(
            f"{unknown('baseline', opponent, BASELINES)} "
            f"For any other agent, pass opponent=crib_agents.load({opponent!r:.100})."
        )
    return None if opponent == SELF else Baseline(opponent)
