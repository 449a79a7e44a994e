"""Train a network that also guesses the opponent's cards, and whose critic is shown them.

python examples/belief_head.py [STEPS] [sampled|every_move]

The guess shares its hidden layers with the policy. Its loss is the cross-entropy of a card in the opponent's
hand, in nats: an even guess among all 52 cards scores 3.95.
"""

import sys

import torch
from torch import nn

import crib_agents


class Believer(nn.Module):
    def __init__(self, inputs, width=128):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU())
        self.actor, self.belief = nn.Linear(width, 28), nn.Linear(width, 52)
        self.critic = nn.Sequential(nn.Linear(inputs + 156, width), nn.ReLU(), nn.Linear(width, 1))

    def forward(self, observations):
        return self.actor(self.body(observations))

    def extra_loss(self, observations, labels):
        hand, guess = labels[:, :52], self.belief(self.body(observations)).log_softmax(dim=1)
        return {"belief": -(hand * guess).sum() / hand.sum()}

    def privileged_values(self, observations, labels):
        return self.critic(torch.cat([observations, labels], dim=1))


def show(update):
    print(f"{update.steps:>9,} steps  belief loss {update.figures['extra_loss/belief']:.3f}")


if __name__ == "__main__":
    steps = int(sys.argv[1]) if len(sys.argv) > 1 else 300_000
    method = sys.argv[2] if len(sys.argv) > 2 else "sampled"
    config = {
        "steps": steps,
        "network": {"module": Believer},
        "signal": {"kind": method},
        "opponents": {"heuristic": 1},
        "env": {"games": 1024, "observation": "cards"},
        "ppo": {"batch_size": 1024},
        "evaluation": {"times": 1, "games": 0, "rival_games": 0},
    }
    crib_agents.train(config, f"runs/belief-{method}", progress=False, callback=show)
