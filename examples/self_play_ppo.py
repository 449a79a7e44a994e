"""Masked PPO in one file, in CleanRL's manner. It learns by self-play, and then plays the champion.

python examples/self_play_ppo.py --total-steps 2000000
"""

import argparse

import gymnasium as gym
import numpy as np
import torch
from torch import nn
from torch.distributions import Categorical

import crib_agents


def parse_args():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--total-steps", type=int, default=2_000_000)
    parser.add_argument("--num-envs", type=int, default=512)
    parser.add_argument("--num-steps", type=int, default=32, help="in each game, between updates")
    parser.add_argument("--num-minibatches", type=int, default=16)
    parser.add_argument("--update-epochs", type=int, default=1)
    parser.add_argument("--width", type=int, default=128)
    parser.add_argument("--learning-rate", type=float, default=2e-3)
    parser.add_argument("--gae-lambda", type=float, default=0.8)
    parser.add_argument("--clip-coef", type=float, default=0.2)
    parser.add_argument("--ent-coef", type=float, default=0.02)
    parser.add_argument("--vf-coef", type=float, default=0.5)
    parser.add_argument("--max-grad-norm", type=float, default=1.0)
    parser.add_argument("--games", type=int, default=4000, help="against each opponent, at the end")
    return parser.parse_args()


def perceptron(inputs, width, outputs):
    last = nn.Linear(width, outputs)
    nn.init.zeros_(last.weight)
    return nn.Sequential(nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU(), last)


class ActorCritic(nn.Module):
    def __init__(self, inputs, width, actions):
        super().__init__()
        self.actor, self.critic = perceptron(inputs, width, actions), perceptron(inputs, width // 2, 1)

    def forward(self, observations, masks):
        logits = self.actor(observations).masked_fill(~masks, -1e8)
        return Categorical(logits=logits, validate_args=False), self.critic(observations)[:, 0]


def advantages_of(seats, values, rewards, ends, next_seats, next_values, gae_lambda):
    """GAE along each seat's own decisions, undiscounted. Arrays are [step, game], and rewards also by seat.

    Seats do not alternate, and a seat also scores off its turn. So a decision earns all that its seat is paid
    until that seat's next decision. A seat that is off turn when the rollout stops has no value to bootstrap
    from, so its last decision gets an advantage of 0.
    """
    advantages = torch.zeros_like(values)
    for seat in (0, 1):
        known, target = next_seats == seat, next_values
        for step in reversed(range(len(values))):
            known, mine = known | ends[step], seats[step] == seat
            target = rewards[step, :, seat] + torch.where(ends[step], 0, target)
            advantage = torch.where(known, target - values[step], 0)
            advantages[step] += torch.where(mine, advantage, 0)
            known, target = known | mine, torch.where(mine, values[step] + gae_lambda * advantage, target)
    return advantages


def main():
    args = parse_args()
    torch.manual_seed(args.seed)
    envs = gym.make_vec(  # with the default `env` settings of `crib train`
        "crib_env:Cribbage-v0",
        num_envs=args.num_envs,
        opponent="self",
        reward="luck_free",
        episode="deal",
        late_starts=0.3,
        point_bonus=0.001,
        scale_rewards=True,
        level_rewards=True,
        autoreset_mode="SameStep",
    )
    network = ActorCritic(envs.single_observation_space.shape[0], args.width, envs.single_action_space.n)
    optimizer = torch.optim.Adam(network.parameters(), args.learning_rate, eps=1e-5)
    agent = crib_agents.wrap(network)  # it plays with whatever weights the network has by then

    batch_size = args.num_envs * args.num_steps
    updates = max(args.total_steps // batch_size, 1)
    observation, info = envs.reset(seed=args.seed)
    for update in range(updates):
        optimizer.param_groups[0]["lr"] = args.learning_rate * (1 - update / updates)

        rollout = []
        with torch.no_grad():
            for _ in range(args.num_steps):
                seen, mask, seat = observation, info["action_mask"] > 0, info["seat"]
                policy, value = network(torch.as_tensor(seen), torch.as_tensor(mask))
                action = policy.sample()
                observation, _, ended, _, info = envs.step(action.numpy())
                reward = info["rewards"].astype(np.float32)
                rollout.append((seen, mask, action, policy.log_prob(action), seat, value, reward, ended))
            _, next_values = network(torch.as_tensor(observation), torch.as_tensor(info["action_mask"] > 0))
        *taken, seats, values, rewards, ends = (
            torch.as_tensor(np.stack(x)) for x in zip(*rollout, strict=True)
        )
        next_seats = torch.as_tensor(info["seat"])
        advantages = advantages_of(seats, values, rewards, ends, next_seats, next_values, args.gae_lambda)
        batch = [x.flatten(0, 1) for x in (*taken, advantages, advantages + values)]

        for _ in range(args.update_epochs):
            for rows in torch.randperm(batch_size).chunk(args.num_minibatches):
                seen, mask, action, old_log_prob, advantage, target = (x[rows] for x in batch)
                policy, value = network(seen, mask)
                ratio = (policy.log_prob(action) - old_log_prob).exp()
                advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
                clipped = ratio.clamp(1 - args.clip_coef, 1 + args.clip_coef)
                policy_loss = -torch.minimum(ratio * advantage, clipped * advantage).mean()
                value_loss, entropy = (value - target).square().mean(), policy.entropy().mean()
                optimizer.zero_grad()
                (policy_loss + args.vf_coef * value_loss - args.ent_coef * entropy).backward()
                nn.utils.clip_grad_norm_(network.parameters(), args.max_grad_norm)
                optimizer.step()

        if (update + 1) % 20 == 0:
            wins = crib_agents.evaluate(agent, "heuristic", games=500, seed=1).win_rate
            print(
                f"{(update + 1) * batch_size:>10,} steps  entropy {entropy:.2f}  {wins:.1%} against heuristic"
            )

    for opponent, result in crib_agents.evaluate(agent, ["heuristic", "champion"], games=args.games).items():
        print(f"Against {opponent}: {result}")


if __name__ == "__main__":
    main()
