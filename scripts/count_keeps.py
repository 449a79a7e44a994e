"""Count the ranks that an agent keeps at 0:0. `Pegging-v0` deals by `champion-1`'s counts, for ever.

python scripts/count_keeps.py champion-1 crib_env/envs/kept.safetensors
"""

import sys

import numpy as np
from safetensors.numpy import save

from crib_agents import load
from crib_agents.rollouts.fitting import watch
from crib_env.agent import Agent, Baseline
from crib_env.core.deck import HAND_INDEX, HANDS
from crib_env.files import write_whole
from crib_env.jit import Array

DEALS = 500_000


class Discarder(Agent):
    """The agent's discards, with pegging that costs no time."""

    def __init__(self, agent: Agent) -> None:
        self.agent, self.pegger = agent, Baseline("random")

    def act(self, views: Array, keys: Array) -> Array:
        actions, discarding = self.pegger.act(views, keys), views["starter"] < 0
        actions[discarding] = self.agent.act(views[discarding], keys[discarding])
        return actions


def hands_kept(deals: Array) -> Array:
    """How often each row of HANDS was kept in these GAME records, by role."""
    counts = np.zeros((2, len(HANDS)), np.int64)
    for seat in (0, 1):
        roles, rows = (deals["dealer"] == seat).astype(int), HAND_INDEX[tuple(deals["kept"][:, seat].T >> 2)]
        np.add.at(counts, (roles, rows), 1)
    return counts


if __name__ == "__main__":
    spec, path = sys.argv[1:]
    deals = watch(Discarder(load(spec)), DEALS, np.random.default_rng(0))
    write_whole(path, save({"counts": hands_kept(deals).astype(np.int32)}))
