"""What the short configs reach and in how long, and how soon `quick` beats `greedy`, beside stock PPO."""

import time
from collections.abc import Iterator
from tempfile import TemporaryDirectory

import gymnasium as gym
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import DummyVecEnv

from benchmarks.figure import Figure
from benchmarks.runs import trained
from benchmarks.throughput import NO_EVALUATION
from crib_agents import load, train, wrap
from crib_agents.arena.match import play_match
from crib_env import Agent

GAMES, SEED = 40_000, 2026
# The percent of games that each config should win against each opponent.
TARGETS: dict[str, dict[str, float]] = {
    "quick": {"heuristic": 56, "champion-1": 49.5},
    "ppo": {"heuristic": 56},
}
GOAL, GOAL_GAMES = 0.55, 4000  # against greedy


def measure() -> Iterator[Figure]:
    for config, targets in TARGETS.items():
        run = trained(config, "float32")
        yield Figure(f"crib train {config}", run.usage.processor_seconds, "processor s", at_most=90)
        for opponent, target in targets.items():
            won = play_match(run.agent, load(opponent), games=GAMES, seed=SEED).estimate("adjusted_win_rate")
            what = f"{config} against {opponent} ({100 * won.low:.1f} to {100 * won.high:.1f})"
            yield Figure(what, 100 * won.value, "% won", at_least=target)

    torch.set_num_threads(1)
    _quick(1)  # loads the compiled code, which neither side is charged for
    ours = _quick_to_goal()
    theirs, reached = _stock_to_goal(limit=10 * ours)
    against = "stock MaskablePPO" if reached >= GOAL else f"stock, stopped at {reached:.0%}"
    yield Figure(
        "quick, until it beats greedy 55%",
        ours,
        "processor s",
        at_most=0.1,
        reference=theirs,
        against=against,
    )


def _against_greedy(agent: Agent) -> float:
    return play_match(agent, load("greedy"), games=GOAL_GAMES, seed=1).win_rate


def _quick(steps: int) -> tuple[Agent, float]:
    with TemporaryDirectory() as out:
        start = time.process_time()
        agent = train("quick", out, set={"steps": steps, "evaluation": NO_EVALUATION}, progress=False)
        return agent, time.process_time() - start


def _quick_to_goal() -> float:
    """The seconds of the shortest run that reaches the goal, where each has twice the steps of the last."""
    for doublings in range(8):
        agent, seconds = _quick(16_384 * 2**doublings)
        if _against_greedy(agent) >= GOAL:
            return seconds
    raise RuntimeError("No run of quick reached the goal.")


def _stock_to_goal(limit: float) -> tuple[float, float]:
    """The seconds spent training, and the win rate reached. It gets to train against `greedy` itself."""
    envs = DummyVecEnv([lambda: gym.make("crib_env:Cribbage-v0", opponent="greedy")] * 8)
    model = MaskablePPO("MlpPolicy", envs, seed=0, device="cpu")
    model.set_logger(Logger(None, []))
    spent = win_rate = 0.0
    while win_rate < GOAL and spent < limit:
        start = time.process_time()
        model.learn(1, reset_num_timesteps=False)  # one whole rollout
        spent += time.process_time() - start
        win_rate = _against_greedy(wrap(model))
    return spent, win_rate
