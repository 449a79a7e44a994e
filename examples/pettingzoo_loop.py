"""Play both seats at random through PettingZoo: python examples/pettingzoo_loop.py"""

import crib_env

env = crib_env.pettingzoo_env(rules="traditional", reward="game_points")
env.reset(seed=0)
for player in env.agent_iter():
    observation, reward, terminated, truncated, info = env.last()
    if terminated or truncated:
        print(f"{player}: {reward:+.0f} game points, with a margin of {info['margin']:+}")
        env.step(None)
    else:
        env.step(env.action_space(player).sample(observation["action_mask"]))
