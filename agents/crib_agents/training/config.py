"""What a training config may say, and what older formats meant. docs/training.md describes every key.

A key that a run may ignore has an `Unused` beside it for each such case, so that a user who gave it can be
warned. A test changes the ignored keys, and checks that the weights stay the same.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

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
from crib_env.envs.options import SELF
from crib_env.errors import CribError, unknown
from crib_env.rules import get_rules
from crib_env.statistics.baselines import BASELINES

CONFIG_FORMAT = 3
SNAPSHOTS, RIVAL = "snapshots", "rival"  # with SELF, the opponents that are not the names of agents
MAX_ROLLOUT = 1 << 22  # decisions in memory at once: about 9 GB

Reward = Literal["win", "game_points", "points", "win_chance", "luck_free"]
NetworkKind = Literal["structured", "mlp", "afterstate", "scoring", "tables"]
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


@dataclass(frozen=True)
class Unused:
    """A case in which a key is ignored."""

    applies: Callable[["Config", int], bool]  # given the config and the run's number of updates
    reason: str  # it follows "KEY has no effect, because"


BY_PPO = Unused(lambda c, _: c.signal.kind == "sampled", "only signal.kind every_move reads it")
BY_EVERY_MOVE = Unused(
    lambda c, _: c.signal.kind == "every_move",
    "signal.kind every_move learns from the values of moves, and not from rewards",
)
NO_BOARD_VALUES = Unused(
    lambda c, _: c.signal.kind == "sampled" and c.env.reward not in ("win_chance", "luck_free"),
    "it applies only to the win_chance and luck_free rewards",
)
WHOLE_GAMES = Unused(lambda c, _: c.env.episode == "game", "it applies only when env.episode is deal")
OWN_MODULE = Unused(lambda c, _: c.network.module is not None, "network.module replaces the built-in network")
NO_EXTRAS = Unused(lambda c, _: not c.takes_extras, "it applies only to the afterstate network over features")
READS_VIEWS = Unused(lambda c, _: c.network.name == "tables", "the tables network reads only the view")
ONE_UPDATE = Unused(lambda _, updates: updates == 1, "the run has only one update")
ONE_GRADIENT_STEP = Unused(
    lambda c, _: c.ppo.epochs == 1 and c.ppo.batch_size == c.rollout,
    "each update takes one gradient step, and nothing is clipped or stopped before the second",
)
NOTHING_TO_AVERAGE = Unused(
    lambda c, updates: 0 < c.ppo.averaging * updates <= 1, "that share of the run is only its last update"
)
NO_SELF = Unused(lambda c, _: SELF not in c.opponents_met, "self is not among the opponents")
NO_SNAPSHOTS = Unused(lambda c, _: SNAPSHOTS not in c.opponents_met, "snapshots is not among the opponents")
ONE_SNAPSHOT = Unused(lambda c, _: c.league.size == 1, "league.size is 1")
NO_RIVAL_GAMES = Unused(
    lambda c, _: not c.evaluation.rival_games and RIVAL not in c.opponents_met,
    "evaluation.rival_games is 0, and rival is not among the opponents",
)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, validate_default=True)


class EnvConfig(Section):
    games: int = Field(default=2048, ge=1, le=1 << 16)
    reward: Annotated[Reward, BY_EVERY_MOVE] = "luck_free"
    episode: Annotated[Literal["game", "deal"], BY_EVERY_MOVE] = "deal"
    observation: Annotated[Literal["features", "cards"], READS_VIEWS] = "features"
    board: Annotated[Literal["measured", "solved", "learned"], NO_BOARD_VALUES] = "measured"
    stakes: Literal["win", "game_points"] = "win"
    late_starts: Share = 0.3
    point_bonus: Annotated[Share, NO_BOARD_VALUES] = 0.001
    level_rewards: Annotated[bool, BY_EVERY_MOVE, NO_BOARD_VALUES, WHOLE_GAMES] = True
    threads: int = Field(default=1, ge=1, le=1024)

    @model_validator(mode="after")
    def _luck_free_judges_deals(self) -> Self:
        if self.reward == "luck_free" and self.episode != "deal":
            raise CribError("The luck_free reward is a fair judge only of single deals. Set episode to deal.")
        return self


class NetworkConfig(Section):
    kind: Annotated[NetworkKind, OWN_MODULE] = "structured"
    width: Annotated[int, OWN_MODULE] = Field(default=128, ge=4, le=MAX_WIDTH)
    depth: Annotated[int, OWN_MODULE] = Field(default=2, ge=1, le=MAX_DEPTH)
    inputs: Annotated[str | None, NO_EXTRAS] = None
    rule: Annotated[str | None, NO_EXTRAS] = None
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

    @property
    def name(self) -> str:
        return self.module or self.kind


class SignalConfig(Section):
    kind: Literal["sampled", "every_move"] = "sampled"
    temperature: Annotated[float, BY_PPO] = Field(default=0.02, ge=1e-3, le=100)
    discards: Annotated[int, BY_PPO] = Field(default=3, ge=2, le=15)


class PpoConfig(Section):
    rollout_steps: int = Field(default=16, ge=1, le=1 << 16)
    batch_size: int = Field(default=2048, ge=2)
    epochs: int = Field(default=1, ge=1, le=100)
    optimizer: Literal["muon", "adam"] = "muon"
    learning_rate: Size = 2e-3
    final_learning_rate: Annotated[Size, ONE_UPDATE] = 0.0
    entropy: Size = 0.05
    final_entropy: Annotated[Size, ONE_UPDATE] = 0.01
    weight_decay: Share = 0.0
    averaging: Annotated[Share, NOTHING_TO_AVERAGE] = 0.0
    gamma: Annotated[Share, BY_EVERY_MOVE] = 1.0
    gae_lambda: Annotated[Share, BY_EVERY_MOVE] = 0.8
    clip_range: Annotated[float, ONE_GRADIENT_STEP] = Field(default=0.2, gt=0, le=10)
    target_kl: Annotated[float | None, ONE_GRADIENT_STEP] = Field(default=None, gt=0)
    value_weight: Size = 0.5
    max_grad_norm: float = Field(default=1.0, gt=0)


class LeagueConfig(Section):
    snapshot_steps: Annotated[int, NO_SNAPSHOTS] = Field(default=1_000_000, ge=1)
    size: Annotated[int, NO_SNAPSHOTS] = Field(default=12, ge=1, le=200)
    both_seats: Annotated[bool, NO_SELF] = False
    focus: Annotated[float, NO_SNAPSHOTS, ONE_SNAPSHOT] = Field(default=50.0, ge=0, le=500)


class EvaluationConfig(Section):
    times: int = Field(default=10, ge=1, le=100_000)
    games: int = Field(default=1000, ge=0, le=10**7, multiple_of=2)
    rival_games: int = Field(default=2000, ge=0, le=10**7, multiple_of=2)
    equilibrium_deals: int = Field(default=0, ge=0, le=10**6)


class Config(Section):
    format: int = Field(default=CONFIG_FORMAT, ge=1, le=CONFIG_FORMAT)
    seed: int = Field(default=0, ge=0, lt=2**63)
    steps: int = Field(default=10_000_000, ge=1, le=10**15)
    rules: str | dict[str, Any] = "standard"
    start_from: str | None = None
    model: str | None = None
    opponents: dict[str, Shares] = {"heuristic": 0.35, SELF: 0.5, SNAPSHOTS: 0.15}
    rival: Annotated[str, NO_RIVAL_GAMES] = "heuristic"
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
        words = (SELF, SNAPSHOTS, RIVAL, *BASELINES)
        tidy = {name.lower() if name.lower() in words else name: share for name, share in shares.items()}
        if len(tidy) < len(shares):
            raise CribError("One opponent is named twice, in different letter case. Keep one.")
        return dict(sorted(tidy.items()))  # the order decides which games each plays

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if self.network.name == "structured" and self.env.observation != "features":
            raise CribError(
                "The structured network needs the features observation. "
                "Set network.kind to afterstate or mlp."
            )
        if self.network.name == "scoring" and self.env.observation != "cards":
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

    def updates(self, ranks: int) -> int:
        """How many a run on so many ranks takes. The last one is whole, so it may pass `steps`."""
        return -(-self.steps // (self.rollout * ranks))

    def total_steps(self, ranks: int) -> int:
        return self.updates(ranks) * self.rollout * ranks

    def why_unused(self, key: str, ranks: int) -> str | None:
        cases = (case for case in FIELDS[key].metadata if isinstance(case, Unused))
        return next((case.reason for case in cases if case.applies(self, self.updates(ranks))), None)


def flat(config: Config, of: Callable[[Section], dict[str, Any]] = dict) -> dict[str, Any]:
    """The settings by their whole names, such as ppo.entropy; or something else `of` each section's keys."""
    found = {key: item for key, item in of(config).items() if key not in SECTIONS}
    for section in SECTIONS:
        found |= {f"{section}.{key}": item for key, item in of(getattr(config, section)).items()}
    return found


SECTIONS = [key for key, value in Config() if isinstance(value, Section)]
FIELDS = flat(Config(), lambda section: type(section).model_fields)
DEFAULTS = flat(Config())

# What Stable-Baselines3, its zoo and CleanRL call our keys. They are not read, only pointed out.
OTHER_NAMES = {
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

# The keys for teachers of `every_move`, which has learned from its own play-outs alone since format 3.
TEACHERS = ["signal.solver", "signal.drills", "signal.solver_iterations", "signal.solver_after"]
TEACHERS += ["signal.card_removal", "signal.search_from", "signal.discard_teacher", "signal.hands"]


def _state_what_was_implied(settings: dict[str, Any]) -> None:
    """Format 1 had no keys for the board values, extra inputs or rule. Its other keys implied them."""
    settings.setdefault("env.board", "measured" if settings.get("signal.kind") == "every_move" else "solved")
    network = settings.get("network.module") or settings.get("network.kind")
    if network == "afterstate" and settings.get("env.observation") != "cards":
        settings.setdefault("network.inputs", "look_ahead")
        settings.setdefault("network.rule", "count_outs")


def _drop_teachers(settings: dict[str, Any]) -> None:
    for key in TEACHERS:
        settings.pop(key, None)


# Each changes settings in place, given by their whole names, if their format is this one or an earlier one.
# Teachers go even from format 3, which is that of a file that states none and may be older than formats.
MIGRATIONS = {1: _state_what_was_implied, 3: _drop_teachers}


def migrated(settings: dict[str, Any], unstated: int | None = None) -> dict[str, Any]:
    """`settings` in today's format. Those with no `format` are in the `unstated` one, or else in today's."""
    stated = settings.get("format", unstated or CONFIG_FORMAT)
    if stated not in range(1, CONFIG_FORMAT + 1):
        return settings  # for the schema to refuse
    settings = settings | {"format": CONFIG_FORMAT}
    for latest, migrate in MIGRATIONS.items():
        if stated <= latest:
            migrate(settings)
    return settings
