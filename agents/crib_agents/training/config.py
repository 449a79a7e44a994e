"""What a training config may say. docs/training.md describes every key."""

from collections.abc import Callable
from copy import deepcopy
from typing import Annotated, Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
from pydantic import (
    BaseModel,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    ValidationInfo,
    field_validator,
    model_validator,
)

from crib_agents.policy.file import INPUTS, MAX_DEPTH, MAX_WIDTH, RULES
from crib_env.errors import CribError, unknown
from crib_env.rules import get_rules
from crib_env.statistics.baselines import BASELINES

# JOINED
# Bringing the settings of an older config format up to today's, one format at a time.
Settings: TypeAlias = dict[str, Any]  # nested as in a file: without defaults, and not yet checked

# The keys of `signal` that format 3 drops.
TEACHERS = ["solver", "drills", "solver_iterations", "solver_after", "card_removal"]
TEACHERS += ["search_from", "discard_teacher", "hands"]


def _old_section(settings: Settings, name: str) -> Settings:
    """A section to read or change. One that is not a mapping is left for the schema to refuse."""
    section = settings.setdefault(name, {})
    return section if isinstance(section, dict) else {}


def _from_1(settings: Settings) -> None:
    """Format 1 had no keys for the board values, extra inputs or rule. Its other keys implied them."""
    env, network, signal = (_old_section(settings, name) for name in ("env", "network", "signal"))
    env.setdefault("board", "measured" if signal.get("kind") == "every_move" else "solved")
    built_in = network.get("module") is None
    if built_in and network.get("kind") == "afterstate" and env.get("observation") != "cards":
        network.setdefault("inputs", "look_ahead")
        network.setdefault("rule", "count_outs")


def _from_2(settings: Settings) -> None:
    """Format 2 had keys for the teachers of `every_move`, which now learns from its own play-outs alone."""
    for key in TEACHERS if "signal" in settings else ():
        _old_section(settings, "signal").pop(key, None)


# STEPS[n - 1] changes settings of format n, in place, into format n + 1. It may drop or rename keys.
STEPS: list[Callable[[Settings], None]] = [_from_1, _from_2]
FORMAT = len(STEPS) + 1


def migrated(settings: Settings) -> Settings:
    """`settings` in today's format, which is also that of settings with no `format`.

    The last step only drops keys, so it is taken for those too: a file from before formats may have them.
    """
    stated = settings.get("format", FORMAT)
    if stated not in range(1, FORMAT + 1):
        return settings
    settings = deepcopy(settings)
    for step in STEPS[min(int(stated), FORMAT - 1) - 1 :]:
        step(settings)
    return settings | {"format": FORMAT}


MAX_ROLLOUT = 1 << 22  # decisions in memory at once: about 9 GB
SCHEDULES = {"learning_rate": "final_learning_rate", "entropy": "final_entropy"}  # the ends of each

Share = Annotated[float, Field(ge=0, le=1)]
Size = Annotated[float, Field(ge=0, le=1e6)]
# An opponent's share of the games, or its shares at even steps from the start of the run to the end.
Shares = Annotated[
    Annotated[Size, Tag("one")] | Annotated[list[Size], Field(min_length=1), Tag("several")],
    Discriminator(lambda given: "several" if isinstance(given, list) else "one"),
]


def share_at(shares: float | list[float], done: float) -> float:
    """The share once the fraction `done` of the run is over."""
    points = np.atleast_1d(shares)
    return float(np.interp(done, np.linspace(0, 1, len(points)), points))


def turning_points(opponents: dict[str, Shares]) -> list[float]:
    """The fractions of the run at which some share is given. Between them, all follow straight lines."""
    return sorted({done for shares in opponents.values() for done in np.linspace(0, 1, np.size(shares))})


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, validate_default=True)


class EnvConfig(Section):
    games: int = Field(default=2048, ge=1, le=1 << 16)
    reward: Literal["win", "game_points", "points", "win_chance", "luck_free"] = "luck_free"
    episode: Literal["game", "deal"] = "deal"
    observation: Literal["features", "cards"] = "features"
    board: Literal["measured", "solved", "learned"] = "measured"
    stakes: Literal["win", "game_points"] = "win"
    late_starts: Share = 0.3
    point_bonus: Share = 0.001
    level_rewards: bool = True
    threads: int = Field(default=1, ge=1, le=1024)

    @model_validator(mode="after")
    def _luck_free_judges_deals(self) -> Self:
        if self.reward == "luck_free" and self.episode != "deal":
            raise CribError("The luck_free reward is a fair judge only of single deals. Set episode to deal.")
        return self


class NetworkConfig(Section):
    kind: Literal["structured", "mlp", "afterstate", "scoring", "tables"] = "structured"
    width: int = Field(default=128, ge=4, le=MAX_WIDTH)
    depth: int = Field(default=2, ge=1, le=MAX_DEPTH)
    inputs: str | None = None
    rule: str | None = None
    module: str | None = None  # a user's own class, in place of all the above
    args: dict[str, object] = {}

    @field_validator("inputs", "rule")
    @classmethod
    def _known_name(cls, name: str | None, info: ValidationInfo) -> str | None:
        known = INPUTS if info.field_name == "inputs" else RULES
        if name is not None and name not in known:
            raise unknown(str(info.field_name), name, known)
        return name

    @model_validator(mode="after")
    def _args_are_a_modules(self) -> Self:
        if self.args and self.module is None:
            raise CribError("network.args are for a class of your own. Name it as network.module.")
        return self


class SignalConfig(Section):
    kind: Literal["sampled", "every_move"] = "sampled"
    temperature: float = Field(default=0.02, ge=1e-3, le=100)
    discards: int = Field(default=3, ge=2, le=15)


class PpoConfig(Section):
    rollout_steps: int = Field(default=16, ge=1, le=1 << 16)
    batch_size: int = Field(default=2048, ge=2)
    epochs: int = Field(default=1, ge=1, le=100)
    optimizer: Literal["muon", "adam"] = "muon"
    learning_rate: Size = 2e-3
    final_learning_rate: Size = 0.0
    entropy: Size = 0.05
    final_entropy: Size = 0.01
    weight_decay: Share = 0.0
    averaging: Share = 0.0
    gamma: Share = 1.0
    gae_lambda: Share = 0.8
    clip_range: float = Field(default=0.2, gt=0, le=10)
    target_kl: float | None = Field(default=None, gt=0)
    value_weight: Size = 0.5
    max_grad_norm: float = Field(default=1.0, gt=0)

    @model_validator(mode="after")
    def _nothing_rises_unasked(self) -> Self:
        for first, last in SCHEDULES.items():
            if last not in self.model_fields_set:  # it is frozen, but still being built
                vars(self)[last] = min(getattr(self, last), getattr(self, first))
        return self


class LeagueConfig(Section):
    snapshot_steps: int = Field(default=1_000_000, ge=1)
    size: int = Field(default=12, ge=1, le=200)
    both_seats: bool = False
    focus: float = Field(default=50.0, ge=0, le=500)


class EvaluationConfig(Section):
    times: int = Field(default=10, ge=1, le=100_000)
    games: int = Field(default=1000, ge=0, le=10**7, multiple_of=2)
    rival_games: int = Field(default=2000, ge=0, le=10**7, multiple_of=2)
    equilibrium_deals: int = Field(default=0, ge=0, le=10**6)


class Config(Section):
    # What Stable-Baselines3, its zoo and CleanRL call our keys. They are not read, only pointed out.
    OTHER_NAMES: ClassVar[dict[str, tuple[str, ...]]] = {
        "steps": ("total_timesteps", "n_timesteps", "timesteps", "total_steps"),
        "env.games": ("n_envs", "num_envs", "envs"),
        "network.width": ("net_arch", "policy_kwargs", "hidden_size"),
        "ppo.rollout_steps": ("n_steps", "num_steps"),
        "ppo.batch_size": ("minibatch_size",),
        "ppo.epochs": ("n_epochs", "num_epochs", "update_epochs"),
        "ppo.learning_rate": ("lr",),
        "ppo.final_learning_rate": ("anneal_lr",),
        "ppo.entropy": ("ent_coef", "entropy_coef"),
        "ppo.gamma": ("discount",),
        "ppo.gae_lambda": ("lambda", "lam"),
        "ppo.clip_range": ("clip_coef", "clip"),
        "ppo.value_weight": ("vf_coef", "value_coef"),
    }

    format: int = Field(default=FORMAT, ge=1, le=FORMAT)
    seed: int = Field(default=0, ge=0, lt=2**63)
    steps: int = Field(default=10_000_000, ge=1, le=10**15)
    rules: str | dict[str, Any] = "standard"
    start_from: str | None = None
    model: str | None = None
    opponents: dict[str, Shares] = {"heuristic": 0.35, "self": 0.5, "snapshots": 0.15}
    rival: str = "heuristic"
    device: str = "cpu"
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    threads: int = Field(default=1, ge=1, le=1024)
    checkpoint_seconds: float = Field(default=20.0, ge=0)
    env: EnvConfig = EnvConfig()
    network: NetworkConfig = NetworkConfig()
    signal: SignalConfig = SignalConfig()
    ppo: PpoConfig = PpoConfig()
    league: LeagueConfig = LeagueConfig()
    evaluation: EvaluationConfig = EvaluationConfig()

    @field_validator("rules")
    @classmethod
    def _known_rules(cls, rules: str | dict[str, Any]) -> str | dict[str, Any]:
        return get_rules(rules).to_json()

    @field_validator("opponents")
    @classmethod
    def _some_opponent(cls, shares: dict[str, Shares]) -> dict[str, Shares]:
        if not all(any(share_at(s, done) for s in shares.values()) for done in (0, *turning_points(shares))):
            raise CribError("Give at least one opponent a share above 0 at all times, such as {self: 1}.")
        words = ("self", "snapshots", "rival", *BASELINES)
        tidy = {name.lower() if name.lower() in words else name: share for name, share in shares.items()}
        if len(tidy) < len(shares):
            raise CribError("One opponent is named twice, in different letter case. Keep one.")
        return dict(sorted(tidy.items()))  # the order decides which games each plays

    @model_validator(mode="before")
    @classmethod
    def _in_todays_format(cls, settings: Any) -> Any:
        return migrated(settings) if isinstance(settings, dict) else settings

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if (self.network.module or self.network.kind) == "structured" and self.env.observation != "features":
            raise CribError(
                "The structured network needs the features observation. "
                "Set network.kind to afterstate or mlp."
            )
        if (self.network.module or self.network.kind) == "scoring" and self.env.observation != "cards":
            raise CribError("The scoring network reads no features. Set env.observation to cards.")
        if self.env.board == "learned" and self.signal.kind != "every_move":
            raise CribError("Only every_move learns the board values. Set env.board to measured.")
        if self.rollout > MAX_ROLLOUT:
            raise CribError(f"env.games times ppo.rollout_steps must be at most {MAX_ROLLOUT:,}.")
        if self.rollout % self.ppo.batch_size:
            raise CribError(
                f"ppo.batch_size ({self.ppo.batch_size}) must divide env.games times ppo.rollout_steps "
                f"({self.rollout})."
            )
        return self

    @property
    def opponents_met(self) -> list[str]:
        """Those that have a share at some time."""
        return [name for name, shares in self.opponents.items() if np.any(shares)]

    @property
    def takes_extras(self) -> bool:
        """Whether the network is of the one kind that may have `network.inputs` and `network.rule`."""
        network = self.network
        return (network.module, network.kind, self.env.observation) == (None, "afterstate", "features")

    @property
    def method(self) -> str:
        """How the run learns, in one line."""
        if self.signal.kind == "sampled":
            return f"Learning by PPO (sb3-contrib's MaskablePPO), from the {self.env.reward} reward."
        return "Learning by every_move: from play-outs of every legal move."

    @property
    def rollout(self) -> int:
        """The decisions that one rank gathers for one update."""
        return self.env.games * self.ppo.rollout_steps
