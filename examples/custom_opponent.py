"""Write an opponent in cards, and seat it in the environment: python examples/custom_opponent.py"""

import gymnasium as gym

from crib_env import CardAgent, SeatView


class LowCards(CardAgent):
    """Throws its two highest cards, and lays its lowest."""

    name = "low-cards"

    def discard(self, view: SeatView) -> tuple[str, ...]:
        return view.hand[-2:]

    def play(self, view: SeatView) -> str:
        return view.legal[0]


if __name__ == "__main__":
    env = gym.make("crib_env:Cribbage-v0", opponent=LowCards())
    env.action_space.seed(0)
    observation, info = env.reset(seed=0)
    terminated = False
    while not terminated:
        action = env.action_space.sample(info["action_mask"])
        observation, reward, terminated, truncated, info = env.step(action)
    print(f"Random moves {'won' if reward == 1 else 'lost'} by {abs(info['margin'])} points")
