"""How many moves a second `champion-4` makes, beside `champion-2`, on the same positions."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.figure import Figure, compared, in_turns, rate
from crib_agents import load
from crib_agents.benchmarking import FINISH_NEED
from crib_env import Agent
from crib_env.core.view import least_need
from crib_env.envs.cribbage import Batch
from crib_env.envs.options import Options
from crib_env.jit import Array

GAMES, STEPS, BATCH = 256, 200, 1024  # a game takes a player about 35 steps


def measure() -> Iterator[Figure]:
    new, old = load("champion-4"), load("champion-2")
    views = _positions(old)
    stages = ("over whole games", views, 4), ("at the finish", views[least_need(views) <= FINISH_NEED], 10)
    for stage, some, target in stages:
        workloads = (partial(_move, agent, some[: 4 * BATCH]) for agent in (new, old))
        ours, theirs = in_turns(*(partial(rate, work, 0.3) for work in workloads))
        yield compared(f"champion-4, {stage}", ours, "moves/s", theirs, "champion-2", at_least=target)


def _positions(player: Agent) -> Array:
    """The player's views from games against itself, shuffled."""
    games, seen, rng = Batch(GAMES, Options(player), restart_at_once=True), [], np.random.default_rng(0)
    games.seed(rng)
    for _ in range(STEPS):
        seen.append(games.views.copy())
        games.step(player.act(seen[-1], rng.integers(2**32, size=GAMES)))
    return rng.permutation(np.concatenate(seen))


def _move(agent: Agent, views: Array) -> int:
    for at in range(0, len(views), BATCH):
        agent.act(views[at : at + BATCH], np.zeros(BATCH, np.int64))
    return len(views)
