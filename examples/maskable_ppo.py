"""Train sb3-contrib's MaskablePPO as it comes, with no wrapper: python examples/maskable_ppo.py [STEPS]"""

import sys

import gymnasium as gym
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy

steps = int(sys.argv[1]) if len(sys.argv) > 1 else 20_000

env = gym.make("crib_env:Cribbage-v0", opponent="random")
model = MaskablePPO("MlpPolicy", env, n_steps=512, seed=0).learn(steps)

mean_reward, _ = evaluate_policy(model, model.get_env(), n_eval_episodes=20)
print(f"Won {(mean_reward + 1) / 2:.0%} of 20 games against random")
