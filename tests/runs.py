"""A run that takes about a second, yet has a league with several turns, and several evaluations."""

from crib_agents.training.config import Config
from crib_agents.training.config_file import read_config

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


def tiny(*changes):
    return read_config(Config, "smoke", [*TINY, *changes])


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
