import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from positions import views_from_play
from safetensors.numpy import load, save

from crib_agents.policy import RunFolder
from crib_agents.policy.agent import PolicyAgent
from crib_agents.policy.file import INPUTS, Policy
from crib_agents.policy.legacy.afterstate import Afterstate
from crib_agents.policy.network import Mlp
from crib_agents.policy.structured import Structured
from crib_agents.policy.tensorfile import DamagedError, ForeignError
from crib_agents.training.backend import TorchBackend
from crib_env import CribError
from crib_env.core.actions import masks_of
from crib_env.encoders import CARDS, FEATURES
from crib_env.rules import get_rules
from crib_env.statistics import Statistics

FIXTURE = Path(__file__).parents[1] / "fixtures/policy-format-1.safetensors"
NEWEST = FIXTURE.with_name("policy-format-5.safetensors")


def random_policy(network):
    rng, shapes = np.random.default_rng(0), network.weight_shapes()
    return Policy(
        network, {name: rng.normal(0, 0.2, shape).astype(np.float32) for name, shape in shapes.items()}
    )


def altered(header=(), source=FIXTURE, **tensors):
    data = source.read_bytes()
    before = json.loads(
        json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])["__metadata__"]["cribbage-rl"]
    )
    kept = {name: tensor for name, tensor in (load(data) | tensors).items() if tensor is not None}
    return save(kept, {"cribbage-rl": json.dumps(before | dict(header))})


@pytest.mark.parametrize("version", [1, 2, 3, 5])
def test_a_stored_policy_makes_the_moves_that_it_always_made(version):
    recorded = np.load(FIXTURE.with_name("policy-format-1-moves.npz"))
    agent = PolicyAgent(Policy.read(FIXTURE.with_name(f"policy-format-{version}.safetensors")))
    assert agent.predict(recorded["observations"])[0].tolist() == recorded["actions"].tolist()
    assert agent.policy.rules == (get_rules("traditional") if version == 5 else None)
    assert replace(agent.policy, rules=get_rules("traditional")).to_bytes() == NEWEST.read_bytes()


def test_a_flipped_bit_is_found_wherever_it_is(tmp_path):
    data = NEWEST.read_bytes()
    tensors_at = 8 + int.from_bytes(data[:8], "little")
    for at in [*range(tensors_at), *range(tensors_at, len(data), 4999)]:
        (tmp_path / "p").write_bytes(data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :])
        with pytest.raises((DamagedError, ForeignError)):
            Policy.read(tmp_path / "p")


def test_a_checksum_outlasts_another_writer(tmp_path):
    (tmp_path / "p").write_bytes(altered(source=NEWEST))
    assert Policy.read(tmp_path / "p").to_bytes() == NEWEST.read_bytes()


@pytest.mark.parametrize(
    ("config", "rules"),
    [
        ("rules: short\nsteps: 1\n", "short"),
        ("steps: 1\nrules:\n  target: 31\n  game_points:\n  - 1\n  - 2\n  - 3\nenv: {}\n", {"target": 31}),
        ("rules: [\n", None),
    ],
)
def test_an_older_policy_has_the_rules_of_its_run(tmp_path, config, rules):
    run = RunFolder(tmp_path)
    run.checkpoints.mkdir()
    run.config.write_text(config)
    for path in (run.policy, run.stage(5), tmp_path / "another.safetensors"):
        path.write_bytes(FIXTURE.read_bytes())
    assert Policy.read(run.policy).rules == Policy.read(run.stage(5)).rules == (rules and get_rules(rules))
    assert Policy.read(tmp_path / "another.safetensors").rules is None


@pytest.mark.parametrize(
    "network",
    [
        Structured(FEATURES, 16),
        Structured(FEATURES, 8, 1),
        Structured(FEATURES, 8, 3),
        Mlp(FEATURES, 8),
        Mlp(CARDS, 8, 3),
        Afterstate(FEATURES, 8, 3),
        Afterstate(FEATURES, 8, 2, INPUTS["look_ahead"]),
        Afterstate(CARDS, 8),
    ],
)
def test_a_saved_policy_plays_in_numpy_as_it_trained_in_torch(network, tmp_path):
    policy, views, layers = (
        random_policy(network),
        views_from_play(),
        TorchBackend(network, torch.device("cpu")),
    )
    layers.restore(policy.weights)
    (tmp_path / "p").write_bytes(policy.to_bytes())
    agent = pickle.loads(pickle.dumps(PolicyAgent(Policy.read(tmp_path / "p"))))
    x = network.prepare(layers, views, network.encoder.encode(views, agent.model))
    legal, trained = masks_of(views), network.logits(layers, x).detach().numpy()
    np.testing.assert_allclose(agent.logits(views)[legal], trained[legal], atol=1e-3)
    assert np.isneginf(agent.logits(views)[~legal]).all()


def test_a_policy_uses_its_own_model():
    policy, views = random_policy(Structured(FEATURES, 8)), views_from_play()
    other = replace(
        policy,
        statistics=Statistics(policy.statistics.arrays | {"throws": np.ones((2, 13, 13), "f4")}),
    )
    assert not np.allclose(PolicyAgent(policy).logits(views), PolicyAgent(other).logits(views))


def test_a_policy_with_a_temperature_mixes_and_a_key_of_0_draws_the_median_move():
    policy, views = random_policy(Afterstate(CARDS, 8)), views_from_play()
    agent = PolicyAgent(
        replace(policy, temperature=float(PolicyAgent(policy).logits(views[:1])[0, :15].std()))
    )
    chances, keys = agent.move_probabilities(views), np.linspace(0, 2**32 - 1, 1000).astype(np.int64)
    drawn = np.bincount(agent.act(views[:1].repeat(1000), keys), minlength=28) / 1000
    np.testing.assert_allclose(drawn, chances[0], atol=0.003)
    assert (drawn > 0.01).sum() > 2
    made, before = agent.act(views, np.zeros(len(views))), chances.cumsum(axis=1) - chances
    assert (before[np.arange(len(views)), made] < 0.501).all() and (
        made != masks_of(views).argmax(axis=1)
    ).any()


def test_a_whole_temperature_is_read_back(tmp_path):
    (tmp_path / "p").write_bytes(altered({"temperature": 1.0}))
    assert Policy.read(tmp_path / "p").temperature == 1


def test_sampling_follows_the_probabilities():
    agent, views = PolicyAgent(random_policy(Structured(FEATURES, 8))), views_from_play()[8:9]
    chances = np.exp(agent.logits(views)[0])
    drawn = agent.sample(views.repeat(1000), np.linspace(0, 2**32 - 1, 1000).astype(np.int64))
    np.testing.assert_allclose(np.bincount(drawn, minlength=28) / 1000, chances / chances.sum(), atol=0.002)
    assert masks_of(views)[0, drawn].all()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: b"", "empty or cut off"),
        (lambda: FIXTURE.read_bytes()[:100], "cut off"),
        (lambda: FIXTURE.read_bytes()[:-1], "cut off"),
        (lambda: pickle.dumps(print), "not in the safetensors format"),
        (lambda: save({"x": np.zeros(1)}), "from another program"),
        (lambda: altered({"kind": "checkpoint"}), "not a policy file"),
        (lambda: altered({"format": 6}), "policy format 6, newer than format 5. Upgrade"),
        (lambda: altered({"format": 6}, NEWEST), "its checksum. Or else it is in policy format 6, newer"),
        (lambda: altered({"format": 4}, NEWEST), "do not match its checksum"),
        (lambda: altered({"checksum": None}, NEWEST), "its checksum is missing"),
        (lambda: altered({"rules": "long"}), "damaged: Unknown rules preset"),
        (lambda: altered({"features": 2}), "features of version 2"),
        (lambda: altered({"inputs": "look_ahead"}), "inputs"),
        (lambda: altered({"rule": "muggins"}), "rule"),
        (lambda: altered({"outputs": "logits"}), "outputs"),
        (lambda: altered({"width": 10**9}), "width"),
        (lambda: altered({"observation": "cards"}), "observation"),
        (lambda: altered(**{"weights/board.bias": None}), "'board.bias' is missing"),
        (lambda: altered(**{"weights/card_out.bias": np.zeros(2, np.float32)}), r"not float32 \(1,\)"),
        (lambda: altered(**{"weights/card_out.bias": np.full(1, np.nan, np.float32)}), "not finite"),
        (lambda: altered(**{"survey/pegging_left": np.full((9, 32, 2), -3, np.float32)}), "out of range"),
    ],
)
def test_a_bad_policy_file_is_named_as_what_it_is(make, message, tmp_path):
    (tmp_path / "bad").write_bytes(make())
    with pytest.raises(CribError, match=message):
        Policy.read(tmp_path / "bad")


@given(
    st.sampled_from(["kind", "format", "features", "network", "observation", "width", "stakes", "steps"]),
    st.sampled_from([None, True, -1, 0.5, "x", [], {}, [1, 2], [[1]], 1e300]),
)
def test_any_wrong_header_is_refused(tmp_path_factory, key, value):
    path = tmp_path_factory.getbasetemp() / "header.safetensors"
    path.write_bytes(altered({key: value}))
    with pytest.raises(CribError, match=r"header\.safetensors"):
        Policy.read(path)
