"""Which settings of a config do nothing, so that a user who gave one can be warned.

`UNUSED_WHEN` lists every key of the schema, with the cases in which a run ignores it. A test fails if a key
is missing, and another changes the ignored keys and checks that the weights stay the same.
"""

from collections.abc import Callable, Collection, Iterator
from math import ceil
from typing import NamedTuple

from crib_agents.training.config import Config, turning_points
from crib_agents.training.league import SELF, SNAPSHOTS, TURN, League


class Case(NamedTuple):
    """A case in which a key is ignored."""

    applies: Callable[[Config, int], bool]  # given the config and the run's number of updates
    reason: str  # it follows "KEY has no effect, because"


def _has(config: Config, opponent: str) -> bool:
    return opponent in config.opponents_met


def _second_snapshot(config: Config, ranks: int) -> int:
    """The update at which the league takes its second snapshot. The first is taken before any training."""
    return TURN * ceil(config.league.snapshot_steps / (TURN * config.rollout * ranks))


NEVER: list[Case] = []
SAMPLED = Case(lambda c, _: c.signal.kind == "sampled", "only signal.kind every_move reads it")
EVERY_MOVE = Case(
    lambda c, _: c.signal.kind == "every_move",
    "signal.kind every_move learns from the values of moves, and not from rewards",
)
NO_BOARD_VALUES = Case(
    lambda c, _: c.signal.kind == "sampled" and c.env.reward not in ("win_chance", "luck_free"),
    "it applies only to the win_chance and luck_free rewards",
)
WHOLE_GAMES = Case(lambda c, _: c.env.episode == "game", "it applies only when env.episode is deal")
OWN_MODULE = Case(lambda c, _: c.network.module is not None, "network.module replaces the built-in network")
NO_EXTRAS = Case(lambda c, _: not c.takes_extras, "it applies only to the afterstate network over features")
READS_VIEWS = Case(
    lambda c, _: (c.network.module or c.network.kind) == "tables", "the tables network reads only the view"
)
ONE_UPDATE = Case(lambda _, updates: updates == 1, "the run has only one update")
ONE_GRADIENT_STEP = Case(
    lambda c, _: c.ppo.epochs == 1 and c.ppo.batch_size == c.rollout,
    "each update takes one gradient step, and nothing is clipped or stopped before the second",
)
NOTHING_TO_AVERAGE = Case(
    lambda c, updates: 0 < c.ppo.averaging * updates <= 1, "that share of the run is only its last update"
)
NO_SELF = Case(lambda c, _: not _has(c, SELF), "self is not among the opponents")
NO_SNAPSHOTS = Case(lambda c, _: not _has(c, SNAPSHOTS), "snapshots is not among the opponents")
ONE_SNAPSHOT = Case(lambda c, _: c.league.size == 1, "league.size is 1")
NO_RIVAL_GAMES = Case(
    lambda c, _: not (c.evaluation.rival_games or _has(c, "rival")),
    "evaluation.rival_games is 0, and rival is not among the opponents",
)

UNUSED_WHEN: dict[str, list[Case]] = {
    "format": NEVER,
    "seed": NEVER,
    "steps": NEVER,
    "rules": NEVER,
    "start_from": NEVER,
    "model": NEVER,
    "opponents": NEVER,
    "rival": [NO_RIVAL_GAMES],
    "device": NEVER,
    "precision": NEVER,
    "threads": NEVER,
    "checkpoint_seconds": NEVER,
    "env.games": NEVER,
    "env.reward": [EVERY_MOVE],
    "env.episode": [EVERY_MOVE],
    "env.observation": [READS_VIEWS],
    "env.board": [NO_BOARD_VALUES],
    "env.stakes": NEVER,
    "env.late_starts": NEVER,
    "env.point_bonus": [NO_BOARD_VALUES],
    "env.level_rewards": [EVERY_MOVE, NO_BOARD_VALUES, WHOLE_GAMES],
    "env.threads": NEVER,
    "network.kind": [OWN_MODULE],
    "network.width": [OWN_MODULE],
    "network.depth": [OWN_MODULE],
    "network.inputs": [NO_EXTRAS],
    "network.rule": [NO_EXTRAS],
    "network.module": NEVER,
    "network.args": NEVER,
    "signal.kind": NEVER,
    "signal.temperature": [SAMPLED],
    "signal.discards": [SAMPLED],
    "ppo.rollout_steps": NEVER,
    "ppo.batch_size": NEVER,
    "ppo.epochs": NEVER,
    "ppo.optimizer": NEVER,
    "ppo.learning_rate": NEVER,
    "ppo.final_learning_rate": [ONE_UPDATE],
    "ppo.entropy": NEVER,
    "ppo.final_entropy": [ONE_UPDATE],
    "ppo.weight_decay": NEVER,
    "ppo.averaging": [NOTHING_TO_AVERAGE],
    "ppo.gamma": [EVERY_MOVE],
    "ppo.gae_lambda": [EVERY_MOVE],
    "ppo.clip_range": [ONE_GRADIENT_STEP],
    "ppo.target_kl": [ONE_GRADIENT_STEP],
    "ppo.value_weight": NEVER,
    "ppo.max_grad_norm": NEVER,
    "league.snapshot_steps": [NO_SNAPSHOTS],
    "league.size": [NO_SNAPSHOTS],
    "league.both_seats": [NO_SELF],
    "league.focus": [NO_SNAPSHOTS, ONE_SNAPSHOT],
    "evaluation.times": NEVER,
    "evaluation.games": NEVER,
    "evaluation.rival_games": NEVER,
    "evaluation.equilibrium_deals": NEVER,
}
# These keys decide which opponents are really played. Only a user who gave one is warned about opponents.
_SHAPE_THE_LEAGUE = {"steps", "opponents", "env.games", "ppo.rollout_steps"}
_SHAPE_THE_LEAGUE |= {"league.snapshot_steps", "league.size", "league.focus"}


class Notice(NamedTuple):
    key: str | None  # the setting that does nothing, if it is a single one
    text: str

    @classmethod
    def no_effect(cls, key: str, reason: str) -> "Notice":
        return cls(key, f"{key} has no effect, because {reason}.")


def notices(config: Config, given: Collection[str], ranks: int = 1) -> Iterator[Notice]:
    """What to warn of in a run of `config`, where the user gave the keys in `given`."""
    updates = ceil(config.steps / (config.rollout * ranks))
    for key in given:
        if case := next(
            (case for case in UNUSED_WHEN.get(key, NEVER) if case.applies(config, updates)), None
        ):
            yield Notice.no_effect(key, case.reason)
    if _SHAPE_THE_LEAGUE.isdisjoint(given):
        return
    league = League(config.opponents, {}, config.league, config.env.games)
    seated = {i for done in turning_points(config.opponents) for i in league.seating(done).tolist()}
    for name in (name for i, name in enumerate(league.names) if i not in seated):
        yield Notice(
            None,
            f"The opponent {name} is never played, because its share of env.games ({config.env.games:,}) "
            "rounds to no game. Raise its share or env.games.",
        )
    if _has(config, SNAPSHOTS) and (due := _second_snapshot(config, ranks)) >= updates:
        yield Notice(
            None,
            f"The snapshots opponent is only ever the {'starting' if config.start_from else 'untrained'} "
            f"network, because the run ends before the next snapshot, at {due * config.rollout * ranks:,} "
            f"steps (league.snapshot_steps, rounded up to a multiple of {TURN} updates). Take snapshots "
            "sooner, train for longer, or leave snapshots out of opponents.",
        )
