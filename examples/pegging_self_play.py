"""Learn to peg by self-play, and print the exact distance from perfect play.

python examples/pegging_self_play.py [UPDATES] [RANKS]

The method is REINFORCE with a learned baseline and an entropy bonus. The default pack has six ranks, which
takes about a minute. The whole pack is A23456789TJQK; measuring a network on that takes minutes.
"""

import sys

import gymnasium as gym
import numpy as np
import torch
from torch import nn

from crib_agents.solver import exploitability

updates = int(sys.argv[1]) if len(sys.argv) > 1 else 1500
ranks = sys.argv[2] if len(sys.argv) > 2 else "A456TK"

torch.manual_seed(0)
envs = gym.make_vec("crib_env:Pegging-v0", num_envs=512, opponent="self", ranks=ranks)
envs.reset(seed=0)
(inputs,), actions = envs.single_observation_space.shape, envs.single_action_space.n
network = nn.Sequential(
    nn.Linear(inputs, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, actions + 1)
)
optimizer = torch.optim.Adam(network.parameters())


def forward(observations: np.ndarray, masks: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
    """The log probability of each rank, and the value."""
    out = network(torch.as_tensor(observations))
    return out[:, 1:].masked_fill(torch.as_tensor(masks == 0), -1e9).log_softmax(1), out[:, 0]


@torch.no_grad()
def policy(observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
    return forward(observations, masks)[0].exp().numpy()


def play_deals() -> list[np.ndarray]:
    """One deal in each environment. Returns every move's observation, mask, action and return."""
    observations, info = envs.reset()
    live, steps = np.ones(envs.num_envs, bool), []
    while live.any():
        masks, signs = info["action_mask"], np.where(info["dealer"], -1, 1)
        chosen = torch.multinomial(torch.as_tensor(policy(observations, masks)), 1)[:, 0].numpy()
        after, rewards, done, _, info = envs.step(chosen)
        steps.append((observations, masks, chosen, signs, signs * rewards * live, live))
        observations, live = after, live & ~done
    observations, masks, chosen, signs, pones_rewards, live = map(np.array, zip(*steps, strict=True))
    returns = signs * pones_rewards[::-1].cumsum(axis=0)[::-1]  # what one side gains, the other loses
    return [array[live] for array in (observations, masks, chosen, returns.astype(np.float32))]


print(f"Untrained: exploitability {exploitability(policy, ranks=ranks):.3f} points a deal")
for update in range(updates):
    left = 1 - update / updates
    optimizer.param_groups[0]["lr"] = 0.005 * left
    observations, masks, chosen, returns = play_deals()
    logs, values = forward(observations, masks)
    advantages = torch.as_tensor(returns) - values
    entropy = -(logs.exp() * logs).sum(1)
    gain = advantages.detach() * logs[range(len(chosen)), chosen] + (0.05 + 0.3 * left) * entropy
    optimizer.zero_grad()
    (0.1 * advantages**2 - gain).mean().backward()
    optimizer.step()
print(f"Trained: exploitability {exploitability(policy, ranks=ranks):.3f} points a deal")
