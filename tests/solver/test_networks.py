"""`exploitability` of a network is that of the function which a user would write for it."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from torch import nn
from torch.distributions import Categorical

from crib_agents.solver import exploitability
from crib_env import CribError

PACK = {"ranks": "A5K"}


def by_hand(logits, sample):
    @torch.no_grad()
    def policy(observations, masks):
        masked = logits(torch.tensor(observations)).masked_fill(torch.tensor(masks) == 0, -torch.inf)
        return masked.softmax(1).numpy() if sample else np.eye(13)[masked.argmax(1)]

    return pytest.approx(exploitability(policy, **PACK), abs=1e-5)


class Head(nn.Module):
    def __init__(self, finish):
        super().__init__()
        torch.manual_seed(0)
        self.body, self.dropout, self.finish = nn.Linear(202, 13), nn.Dropout(), finish

    def forward(self, observations):
        return self.finish(5 * self.dropout(self.body(observations)))


@pytest.mark.parametrize(
    ("make", "options", "mixes"),
    [
        (lambda: Head(lambda x: x), {"sample": True}, True),
        (lambda: Head(lambda x: (x, x[:, 0])), {"sample": False}, False),
        (lambda: Head(lambda x: x.softmax(1)), {"outputs": "probabilities"}, True),
        (lambda: Head(lambda x: x.exp() / 99), {"outputs": "probabilities"}, True),
        (lambda: Head(lambda x: Categorical(logits=x)), {}, True),
        (lambda: Head(lambda x: Categorical(logits=x)), {"sample": False}, False),
    ],
)
def test_a_module_is_measured_as_it_is_said_to_play(make, options, mixes):
    module = make()
    drawn, highest = (by_hand(lambda x: 5 * module.body(x), sample) for sample in (True, False))
    assert exploitability(module, **PACK, **options) == (drawn if mixes else highest)
    assert drawn != highest.expected and module.training


@pytest.mark.parametrize(
    ("finish", "options", "message"),
    [
        (lambda x: x, {}, "sample=True.*sample=False"),
        (lambda x: x, {"outputs": "logits"}, "sample=True.*sample=False"),
        (torch.sigmoid, {"sample": True}, "could be probabilities or logits"),
        (lambda x: x, {"outputs": "probabilities"}, "negative probability"),
        (lambda x: x.softmax(1), {}, "could be probabilities or logits"),
        (lambda x: x.argmax(1), {}, "chose action"),
        (nn.Linear(521, 28), {}, "failed.*crib exploit"),
        (lambda x: x, {"outputs": "logit"}, "Did you mean 'logits'"),
    ],
)
def test_what_is_in_doubt_or_wrong_is_refused(finish, options, message):
    with pytest.raises(CribError, match=message):
        exploitability(Head(finish), **PACK, **options)


def test_an_actor_critic_draws_its_moves_through_its_normaliser_and_a_dqn_is_greedy():
    from sb3_contrib import MaskablePPO
    from stable_baselines3 import DQN
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    env = VecNormalize(DummyVecEnv([lambda: gym.make("crib_env:Pegging-v0", **PACK)]))
    env.obs_rms.var[:] = 0.04
    model = MaskablePPO("MlpPolicy", env, policy_kwargs={"net_arch": [], "ortho_init": False}, seed=0)
    for sample in (None, False):
        wanted = by_hand(lambda x: model.policy.action_net((5 * x).clamp(max=env.clip_obs)), sample is None)
        assert exploitability(model, **PACK, sample=sample) == wanted
    dqn = DQN("MlpPolicy", gym.make("crib_env:Pegging-v0", **PACK), buffer_size=1, seed=0)
    assert exploitability(dqn, **PACK) == by_hand(dqn.q_net, sample=False)
    with pytest.raises(CribError, match="not trained on Pegging-v0"):
        exploitability(DQN("MlpPolicy", gym.make("crib_env:Cribbage-v0"), buffer_size=1), **PACK)
