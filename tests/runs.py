"""A run that takes about a second, yet has a league with several turns, and several evaluations."""

import signal
from typing import NamedTuple

from crib_agents.policy.file import Policy
from crib_agents.training.folder import TrainingFolder
from crib_agents.training.request import Request, RunSpec
from crib_agents.training.run import carry_out

TINY = [
    "steps=4608",
    "checkpoint_seconds=0",
    "env.games=32",
    "network.width=8",
    "ppo.rollout_steps=4",
    "ppo.batch_size=64",
    "league.snapshot_steps=1000",
    "league.size=2",
    "opponents={self: 1, snapshots: 2, random: 1}",
    "evaluation={times: 3, games: 0, rival_games: 20}",
]


class Outcome(NamedTuple):
    steps: int
    stopped_by: int  # the number of a signal, or 0
    policy: Policy | None


def read_config(source, overrides=()):
    return Request(source and str(source), overrides).config()


def tiny(*changes):
    return read_config("smoke", [*TINY, *changes])


def train(config, folder, resume=False, watch=lambda *_: None, request=None):
    """Run a `Config`, as a caller who outlives the signals that stop it."""
    steps, signals = [config.total_steps(1)], [0]

    def watching(done, *more):
        steps.append(done)
        watch(done, *more)

    before = {n: signal.signal(n, lambda n, _: signals.append(n)) for n in (signal.SIGINT, signal.SIGTERM)}
    try:
        policy = carry_out(RunSpec(config, TrainingFolder(folder), resume, request=request), watching)
    except KeyboardInterrupt:
        policy = None
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    return Outcome(steps[-1], signals[-1], policy)


def tiny_args(out, *changes):
    return ["train", "smoke", "--out", str(out), *(f"--set={change}" for change in (*TINY, *changes))]


def results(folder):
    """Every safetensors file of a run, by name."""
    return {path.name: path.read_bytes() for path in folder.rglob("*.safetensors")}


# The same in Python's terms, and shorter still: two updates.
TINIEST = {
    "steps": 256,
    "env": {"games": 32},
    "network": {"width": 8},
    "ppo": {"rollout_steps": 4, "batch_size": 64},
    "evaluation": {"times": 2, "games": 0, "rival_games": 0},
}
