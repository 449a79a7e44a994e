"""The options of `Cribbage-v0`, as one object that every environment hands to its batch of games."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any

from crib_env.envs.opponents import Opponents
from crib_env.envs.rewards import REWARDS
from crib_env.errors import CribError, switch, unknown
from crib_env.model import Model
from crib_env.rules import RulesLike, is_whole

MAX_GAMES = 1 << 20
BOARDS = ("solved", "measured")  # the board values that rewards read
STAKES = ("win", "game_points")


@dataclass(frozen=True)
class Options:
    """docs/environment.md describes each option.

    A field added here becomes a keyword of every environment except PettingZoo's. The opponent, the rules,
    the observation and `on_illegal` are checked where they are looked up, and the rest are checked here.
    """

    # The environments also take these six by position, in this order.
    opponent: Opponents = "heuristic"
    rules: RulesLike = "standard"
    reward: str = "win"
    episode: str = "game"
    observation: str = "features"
    on_illegal: str | None = None

    late_starts: float = 0.0
    stakes: str = "win"
    point_bonus: float = 0.0
    scale_rewards: bool = False
    level_rewards: bool = False
    model: Model | None = None
    board: str = "measured"
    labels: bool = False
    mask_in_observation: bool = False

    @classmethod
    def of(cls, *by_position: Any, **keywords: Any) -> "Options":
        """From a user's arguments. An unknown keyword is a TypeError in Python's usual words.

        Stable-Baselines3 and TorchRL pass keywords unasked, and try again without them on that error.
        """
        names = [field.name for field in fields(cls)]
        for name in keywords.keys() - names:
            raise TypeError(f"Got an unexpected keyword argument {name!r}. {unknown('option', name, names)}")
        options = cls(*by_position, **keywords)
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
        option("reward", self.reward, REWARDS)
        option("episode", self.episode, ("game", "deal"))
        option("stakes", self.stakes, STAKES)
        option("board", self.board, BOARDS)
        for name, share in (("late_starts", self.late_starts), ("point_bonus", self.point_bonus)):
            if not (isinstance(share, Real) and 0 <= float(share) <= 1):
                raise CribError(f"{name} must be a number from 0 to 1, not {share!r:.40}.")
        for name in ("scale_rewards", "level_rewards", "labels", "mask_in_observation"):
            switch(name, getattr(self, name))
        if not isinstance(self.model, Model | None):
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
