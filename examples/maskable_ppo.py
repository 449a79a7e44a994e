"""Stock MaskablePPO beats the heuristic after a minute on one core: python examples/maskable_ppo.py [STEPS]

The reward matters most. Luck decides most games, so a win says little about any one move. `luck_free` pays
for each deal with the luck of the cards taken out.
"""

import sys

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.utils import LinearSchedule

import crib_agents
from crib_agents.training.vec_env import CribbageVecEnv

steps = int(sys.argv[1]) if len(sys.argv) > 1 else 2_000_000
torch.set_num_threads(1)  # the network is too small to gain from more

env = CribbageVecEnv(
    512,
    reward="luck_free",
    episode="deal",
    scale_rewards=True,
    level_rewards=True,  # so that a one-sided game teaches as much as a close one
    point_bonus=0.001,
    late_starts=0.3,
)
model = MaskablePPO(
    "MlpPolicy",
    env,
    learning_rate=LinearSchedule(3e-3, 0, end_fraction=1),
    n_steps=16,
    batch_size=1024,
    n_epochs=2,
    gamma=1.0,
    gae_lambda=0.7,
    seed=0,
).learn(steps)

for opponent in ("greedy", "heuristic"):
    print(f"Against {opponent}:", crib_agents.evaluate(crib_agents.wrap(model), opponent, games=20_000))
