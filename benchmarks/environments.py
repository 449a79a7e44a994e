"""Whole random games a second on one core: in the engine, through `make_vec`, and in a single environment."""

from collections.abc import Callable, Iterator
from itertools import count
from random import Random

import gymnasium as gym
import numba
import numpy as np

from benchmarks import openspiel
from benchmarks.figure import Figure, rates
from crib_env.core.actions import N_ACTIONS, legal_in_game, take_action
from crib_env.core.engine import DEAL, OVER, deal_cards, new_game, seat_to_act
from crib_env.core.view import decision_key
from crib_env.jit import Array
from crib_env.rules import Rules, blank_games
from crib_env.statistics.baselines import pick

ENV = "crib_env:Cribbage-v0"
NUM_ENVS = 1024


def measure() -> Iterator[Figure]:
    workloads = {
        "Random games in the core": (_core(), 30),
        f"make_vec, {NUM_ENVS} games, features": (_vector("random"), 3),
        "Cribbage-v0, features": (_single("random"), 1),
        "make_vec against heuristic": (_vector("heuristic"), None),
        "Cribbage-v0 against heuristic": (_single("heuristic"), None),
    }
    reference, *speeds = rates(openspiel.random_games, *(work for work, _ in workloads.values()))
    for (what, (_, target)), speed in zip(workloads.items(), speeds, strict=True):
        yield Figure(what, speed, "games/s", at_least=target, reference=reference, against="OpenSpiel")


@numba.njit
def _play_out(games: Array, first_seed: int) -> None:
    for i in range(len(games)):
        game = games[i]
        new_game(game, first_seed + i)
        while game["phase"] != OVER:
            if game["phase"] == DEAL:
                deal_cards(game)
            seat = seat_to_act(game)
            take_action(game, seat, pick(legal_in_game(game, seat), decision_key(game, seat)))


def _core() -> Callable[[], int]:
    games = blank_games(Rules(), 2000)
    seeds = count(0, len(games))

    def work() -> int:
        _play_out(games, next(seeds))
        return int((games["phase"] == OVER).sum())

    return work


@numba.njit
def random_actions(masks: Array, keys: Array) -> Array:
    """A random legal action for each game. It is compiled, so that the time is the environment's."""
    actions = np.empty(len(masks), np.int64)
    for i in range(len(masks)):
        legal = 0
        for action in range(N_ACTIONS):
            legal |= masks[i, action] << action
        actions[i] = pick(legal, keys[i])
    return actions


def _vector(opponent: str) -> Callable[[], int]:
    envs, rng = gym.make_vec(ENV, NUM_ENVS, opponent=opponent, on_illegal="raise"), np.random.default_rng(0)
    _, info = envs.reset(seed=0)

    def work() -> int:
        nonlocal info
        games = 0
        for _ in range(100):  # longer than a game, so that the games are out of step after the warm-up
            actions = random_actions(info["action_mask"], rng.integers(2**32, size=NUM_ENVS))
            _, _, terminated, _, info = envs.step(actions)
            games += int(terminated.sum())
        return games

    return work


def _single(opponent: str) -> Callable[[], int]:
    env, uniform = gym.make(ENV, opponent=opponent), Random(0).random
    env.reset(seed=0)

    def work(games: int = 50) -> int:
        for _ in range(games):
            _, info = env.reset()
            terminated = False
            while not terminated:
                legal = info["action_mask"].nonzero()[0]
                _, _, terminated, _, info = env.step(legal[int(uniform() * len(legal))])
        return games

    return work
