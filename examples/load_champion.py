"""Play the bundled champion against the heuristic: python examples/load_champion.py"""

import gymnasium as gym

import crib_agents

GAMES = 50

env = gym.make("crib_env:Cribbage-v0", opponent="heuristic", rules="standard")
agent = crib_agents.load("champion")
wins = 0
for seed in range(GAMES):
    observation, info = env.reset(seed=seed)
    terminated = False
    while not terminated:
        action, _ = agent.predict(observation, action_masks=info["action_mask"], deterministic=True)
        observation, reward, terminated, truncated, info = env.step(action)
    wins += reward == 1
print(f"The champion won {wins} of {GAMES} games")
