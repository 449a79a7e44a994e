"""RLlib's PPO with its action-masking module, in one process: python examples/rllib_ppo.py [STEPS]

It needs `pip install "ray[rllib]"`. maskable_ppo.py explains the environment's options.

This loop stands in for `config.build_algo().train()`, which starts Ray. As Ray starts it asks the cloud
providers' metadata addresses where it is running, even with its usage statistics off.
"""

import os
import sys

os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_AUTO_CONNECT": "0"}  # before Ray is imported

import gymnasium as gym
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module import RLModuleSpec
from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner
from ray.rllib.examples.rl_modules.classes.action_masking_rlm import ActionMaskingTorchRLModule

import crib_agents

steps = int(sys.argv[1]) if len(sys.argv) > 1 else 300_000
torch.set_num_threads(1)


class Cribbage(gym.ObservationWrapper):
    """RLlib's module reads the key `observations`, in the plural."""

    def __init__(self, options):
        super().__init__(gym.make("crib_env:Cribbage-v0", mask_in_observation=True, **options))
        self.observation_space = gym.spaces.Dict(self.observation(self.env.observation_space))

    def observation(self, given):
        return {"observations": given["observation"], "action_mask": given["action_mask"]}


options = {"reward": "luck_free", "episode": "deal", "scale_rewards": True, "level_rewards": True}
config = (
    PPOConfig()
    .environment(Cribbage, env_config=options | {"point_bonus": 0.001, "late_starts": 0.3})
    .env_runners(num_env_runners=0, num_envs_per_env_runner=64)
    .rl_module(
        rl_module_spec=RLModuleSpec(ActionMaskingTorchRLModule),
        model_config={"fcnet_hiddens": [64, 64], "vf_share_layers": False},
    )
    .training(train_batch_size_per_learner=4096, minibatch_size=512, num_epochs=2, grad_clip=0.5)
    .training(lr=[[0, 3e-3], [steps, 0]], gamma=1.0, lambda_=0.7, clip_param=0.2, use_kl_loss=False)
    .debugging(seed=0)
)
runner = SingleAgentEnvRunner(config=config)
learner = config.build_learner(spaces=runner.get_spaces())
for done in range(0, steps, config.total_train_batch_size):
    learner.update(
        episodes=runner.sample(num_timesteps=config.total_train_batch_size),
        timesteps={"num_env_steps_sampled_lifetime": done},
        num_epochs=config.num_epochs,
        minibatch_size=config.minibatch_size,
        shuffle_batch_per_epoch=True,
    )
    runner.module.set_state(learner.module["default_policy"].get_state(inference_only=True))


def logits(observations, masks):
    batch = {"observations": torch.as_tensor(observations), "action_mask": torch.as_tensor(masks)}
    return runner.module.forward_inference({"obs": batch})["action_dist_inputs"]


agent = crib_agents.wrap(logits, outputs="logits")
for opponent in ("greedy", "heuristic"):
    print(f"Against {opponent}:", crib_agents.evaluate(agent, opponent, games=20_000))
