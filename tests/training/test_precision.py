import numpy as np
import pytest
import torch
from positions import views_from_play
from runs import tiny, train

import crib_agents
from crib_agents.policy.legacy.afterstate import Afterstate
from crib_agents.policy.legacy.scoring import Scoring
from crib_agents.training.backend import TorchBackend, pick_precision
from crib_env.core.actions import masks_of
from crib_env.encoders import CARDS, FEATURES
from crib_env.statistics import default_statistics


def test_auto_is_float32_on_a_processor():
    assert pick_precision("auto", torch.device("cpu")) == torch.float32


def gap(rough, exact):
    return np.linalg.norm(rough - exact) / np.linalg.norm(exact)


def test_logits_and_gradients_in_bfloat16_are_close_to_those_in_float32():
    policy, views, found = crib_agents.load("champion-1").policy, views_from_play(), []
    network, observations = policy.network, policy.network.encoder.encode(views, policy.statistics)
    for precision in (torch.bfloat16, torch.float32):
        layers = TorchBackend(network, torch.device("cpu"), precision)
        layers.restore(policy.weights)
        x = network.prepare(layers, views, observations)
        logits = network.logits(layers, x).float()[torch.as_tensor(masks_of(views))]
        (logits.square().mean() + network.values(layers, x).float().square().mean()).backward()
        found.append((logits.detach(), torch.cat([weight.grad.flatten() for weight in layers.parameters()])))
    for rough, exact in zip(*found, strict=True):
        assert 0 < gap(rough, exact) < 0.02


@pytest.mark.parametrize(("kind", "encoder"), [(Afterstate, FEATURES), (Scoring, CARDS)])
def test_outputs_in_bfloat16_are_close_to_those_of_numpy(kind, encoder):
    network, views = kind(encoder, 16), views_from_play(games=3, steps=17)
    rng, model = np.random.default_rng(0), default_statistics()
    weights = {
        name: rng.normal(0, 0.1, shape).astype("f4") for name, shape in network.weight_shapes().items()
    }
    layers, exact = TorchBackend(network, torch.device("cpu"), torch.bfloat16), network.backend(weights)
    layers.restore(weights)
    outputs = (
        network.outputs(b, network.prepare(b, views, network.observe(views, model))) for b in (layers, exact)
    )
    for rough, right in zip(*outputs, strict=True):
        assert gap(rough.detach().float().numpy(), right) < 0.02


def test_a_run_in_bfloat16_learns_nearly_the_same_and_saves_float32(tmp_path):
    views = views_from_play()

    def logits(precision):
        train(tiny(f"precision={precision}", "steps=128", "evaluation.rival_games=0"), tmp_path / precision)
        agent = crib_agents.load(tmp_path / precision)
        assert {weight.dtype.name for weight in agent.policy.weights.values()} == {"float32"}
        legal = np.ma.masked_invalid(agent.logits(views))
        return (legal - legal.mean(axis=1, keepdims=True)).compressed()  # only their differences matter

    assert 0 < gap(logits("bfloat16"), logits("float32")) < 0.02
