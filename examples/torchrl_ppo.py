"""PPO from TorchRL's parts, on the vector environment: python examples/torchrl_ppo.py [STEPS]

It needs `pip install torchrl`. maskable_ppo.py explains the environment's options.
"""

import sys

import gymnasium as gym
import torch
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.envs import DTypeCastTransform, GymWrapper, TransformedEnv
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

import crib_agents

GAMES, ROLLOUT, MINIBATCH, EPOCHS = 512, 8192, 1024, 2
updates = max(int(sys.argv[1]) // ROLLOUT, 1) if len(sys.argv) > 1 else 150
torch.set_num_threads(1)
torch.manual_seed(0)

games = gym.make_vec(
    "crib_env:Cribbage-v0",
    GAMES,
    reward="luck_free",
    episode="deal",
    scale_rewards=True,
    level_rewards=True,
    point_bonus=0.001,
    late_starts=0.3,
    mask_in_observation=True,
    autoreset_mode="Disabled",  # TorchRL resets each finished game itself
)
bool_mask = DTypeCastTransform(torch.int8, torch.bool, in_keys=["action_mask"])
env = TransformedEnv(GymWrapper(games, categorical_action_encoding=True), bool_mask)
env.set_seed(0)

network = MLP(521, 28, num_cells=[64, 64])
actor = ProbabilisticActor(
    TensorDictModule(network, ["observation"], ["logits"]),
    in_keys={"logits": "logits", "mask": "action_mask"},
    distribution_class=MaskedCategorical,
    return_log_prob=True,
)
critic = ValueOperator(MLP(521, 1, num_cells=[64, 64]), ["observation"])
add_advantages = GAE(gamma=1.0, lmbda=0.7, value_network=critic)
losses = ClipPPOLoss(actor, critic, entropy_bonus=False, normalize_advantage=True)
optimizer = torch.optim.Adam(losses.parameters(), 3e-3)
schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, updates)

collector = Collector(
    env,
    actor,
    frames_per_batch=ROLLOUT,
    total_frames=updates * ROLLOUT,
    auto_register_policy_transforms=False,
)
for rollout in collector:
    with torch.no_grad():
        steps = add_advantages(rollout).exclude("next").reshape(-1)
    for _ in range(EPOCHS):
        for rows in torch.randperm(ROLLOUT).split(MINIBATCH):
            loss = losses(steps[rows])
            optimizer.zero_grad()
            (loss["loss_objective"] + loss["loss_critic"]).backward()
            torch.nn.utils.clip_grad_norm_(losses.parameters(), 0.5)
            optimizer.step()
    schedule.step()

agent = crib_agents.wrap(network, outputs="logits")
for opponent in ("greedy", "heuristic"):
    print(f"Against {opponent}:", crib_agents.evaluate(agent, opponent, games=20_000))
