"""Steps a second through `make_vec` against `heuristic`, on one thread and on two."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle

import gymnasium as gym
import numpy as np

from benchmarks import openspiel
from benchmarks.environments import ENV, random_actions
from benchmarks.figure import Figure, compared, in_turns, rate

NUM_ENVS = 4096
TARGETS = {"features": 250, "cards": 700}
ROUNDS, SECONDS = 9, 0.3


def measure() -> Iterator[Figure]:
    alone = {observation: _stepper(observation, 1) for observation in TARGETS}
    workloads = openspiel.random_games, *alone.values()
    games, *steps = in_turns(
        *(partial(rate, w, SECONDS, time.process_time) for w in workloads), rounds=ROUNDS
    )
    for (observation, target), speeds in zip(TARGETS.items(), steps, strict=True):
        yield compared(f"make_vec, {observation}", speeds, "steps/s", games, "OpenSpiel", at_least=target)
    for observation in TARGETS:
        pair = _stepper(observation, 2), alone[observation]
        two, one = in_turns(*(partial(rate, work, SECONDS) for work in pair), rounds=ROUNDS)
        yield compared(f"two threads, {observation}", two, "steps/s", one, "one thread", at_least=1.5)


def _stepper(observation: str, threads: int) -> Callable[[], int]:
    envs = gym.make_vec(ENV, NUM_ENVS, opponent="heuristic", observation=observation, threads=threads)
    keys = cycle(np.random.default_rng(0).integers(2**32, size=(7, NUM_ENVS)))
    _, info = envs.reset(seed=0)

    def step() -> int:
        nonlocal info
        *_, info = envs.step(random_actions(info["action_mask"], next(keys)))
        return NUM_ENVS

    for _ in range(100):  # longer than a game, so that the games are out of step with each other
        step()
    return step
