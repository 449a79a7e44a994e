"""A Stable-Baselines3 model that learned on scaled observations is never played on raw ones."""

import runpy
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from positions import views_from_play
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from crib_agents import export, load, wrap
from crib_agents.solver import exploitability
from crib_env import CribError
from crib_env.core.actions import masks_of
from crib_env.encoders import CARDS
from crib_env.statistics import default_statistics

# Each way to scale, and the source of the agent that the refusal describes.
IMPORTS = """
import gymnasium as gym, torch, crib_agents
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize
from torch import nn
model = MaskablePPO.load("model.zip")
"""
WITH_STATISTICS = """
env = DummyVecEnv([lambda: gym.make("crib_env:Cribbage-v0", observation="cards")])
agent = crib_agents.wrap(model, vec_normalize=VecNormalize.load("statistics.pkl", env))
"""
WITH_A_SCALE = """
class Scale(nn.Module):
    def forward(self, observations):
        return observations / 5
p = model.policy
agent = crib_agents.wrap(nn.Sequential(Scale(), p.mlp_extractor.policy_net, p.action_net), outputs="logits")
"""
SCALED = {
    "VecNormalize": lambda env: VecNormalize(DummyVecEnv([lambda: env])),
    "NormalizeObservation": wrappers.NormalizeObservation,
    "RescaleObservation": lambda env: wrappers.RescaleObservation(env, np.float32(-1), np.float32(1)),
    "scaled": lambda env: wrappers.TransformObservation(env, lambda x: x / 5, env.observation_space),
}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setenv("SB3_LOGDIR", str(tmp_path))


def trained(scale, game="Cribbage", **options):
    env = scale(gym.make(f"crib_env:{game}-v0", **options or {"observation": "cards"}))
    policy = "MultiInputPolicy" if options.get("mask_in_observation") else "MlpPolicy"
    model = MaskablePPO(policy, env, n_steps=64, n_epochs=1, seed=0).learn(64)
    model.save("model.zip")
    return model


@pytest.mark.parametrize("kind", SCALED)
def test_it_is_refused_wherever_it_comes_in(kind, crib):
    trained(SCALED[kind])
    for command in (["evaluate", "model.zip"], ["export", "model.zip", "a.onnx"]):
        status, _, err = crib(*command, "--trust-pickle")
        assert status == 2 and kind in err and "crib_agents.wrap(" in err
    with pytest.raises(CribError, match=kind):
        wrap(MaskablePPO.load("model.zip"))
    trained(SCALED[kind], "Pegging", ranks="A5K")
    with pytest.raises(CribError, match=kind):
        exploitability(MaskablePPO.load("model.zip"), ranks="A5K")


@pytest.mark.parametrize(
    "scale", [lambda env: env, lambda env: VecNormalize(DummyVecEnv([lambda: env]), norm_obs=False)]
)
def test_raw_observations_are_not_refused_even_if_rewards_were_scaled(scale):
    model, views = trained(scale), views_from_play()
    found = load("model.zip", trust_pickle=True).move_probabilities(views)
    assert np.allclose(found, wrap(model).move_probabilities(views))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "source"),
    [("VecNormalize", WITH_STATISTICS), ("RescaleObservation", WITH_A_SCALE)],
    ids=["statistics", "scale"],
)
def test_the_way_out_plays_and_exports_as_the_model_was_trained(kind, source, crib):
    model, views = trained(SCALED[kind]), views_from_play()
    raw = CARDS.encode(views, default_statistics())
    if env := model.get_vec_normalize_env():
        env.save("statistics.pkl")
    scaled = env.normalize_obs(raw) if env else model.env.envs[0].get_wrapper_attr("observation")(raw)
    wanted = model.predict(scaled, action_masks=masks_of(views), deterministic=True)[0]
    Path("mine.py").write_text(IMPORTS + source)
    assert np.array_equal(runpy.run_path("mine.py")["agent"].predict(raw)[0], wanted)
    assert crib("evaluate", "mine.py:agent", "greedy", "--games=2").status == 0
    export("mine.py:agent", "a.onnx")  # which checks the graph against the agent


@pytest.mark.parametrize("keys", [None, ["observation"]])
def test_a_model_with_the_mask_in_its_observation_plays_through_its_statistics(keys):
    def scale(env):
        return VecNormalize(DummyVecEnv([lambda: env]), norm_obs_keys=keys)

    model, views = trained(scale, observation="cards", mask_in_observation=True), views_from_play()
    raw = {
        "observation": CARDS.encode(views, default_statistics()),
        "action_mask": masks_of(views).astype(np.int8),
    }
    wanted = model.predict(model.env.normalize_obs(raw), action_masks=masks_of(views), deterministic=True)[0]
    assert np.array_equal(wrap(model).predict(raw)[0], wanted)
    with pytest.raises(CribError, match="VecNormalize"):
        load("model.zip", trust_pickle=True)
    assert exploitability(trained(scale, "Pegging", ranks="A5K", mask_in_observation=True), ranks="A5K") > 0


def test_features_for_other_stakes_are_refused_until_wrap_is_told():
    model = trained(lambda env: env, stakes="game_points", rules="traditional")
    with pytest.raises(CribError, match=r"other features.*stakes"):
        load("model.zip", trust_pickle=True)
    assert wrap(model, stakes="game_points").for_game_points
    trained(lambda env: env, rules="short", board="solved")
    assert not load("model.zip", trust_pickle=True).for_game_points
