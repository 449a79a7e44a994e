"""Save an agent's decisions in self-play as arrays, for imitation or offline learning.

python examples/save_decisions.py [AGENT] [GAMES] [FILE]
"""

import sys

import gymnasium as gym
import numpy as np

import crib_agents

name, games, file = sys.argv[1:] + ["champion", "1000", "decisions.npz"][len(sys.argv) - 1 :]
agent, games = crib_agents.load(name), int(games)
envs = gym.make_vec("crib_env:Cribbage-v0", num_envs=games, opponent="self", observation="cards")
observations, info = envs.reset(seed=0)

steps, playing, margins = [], np.ones(games, bool), np.zeros(games, int)
while playing.any():  # only each slot's first game counts, or short games would be favoured
    actions, _ = agent.predict(observations)
    step = {
        "game": np.arange(games),
        "seat": info["seat"],
        "observation": observations,
        "mask": info["action_mask"] > 0,
        "action": actions,
        "probabilities": agent.probabilities(observations).astype(np.float32),
    }
    steps.append({key: column[playing] for key, column in step.items()})
    observations, _, ended, _, info = envs.step(actions)
    margins += playing * info.get("margin", 0)
    playing &= ~ended

data = {key: np.concatenate([step[key] for step in steps]) for key in steps[0]}
data["margin"] = margins[data["game"]] * (1 - 2 * data["seat"])  # the final lead of whoever decided
np.savez_compressed(file, **data)
print(f"Saved {len(data['action']):,} decisions from {games:,} games to {file}")
