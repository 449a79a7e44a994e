"""A policy's own model goes with it into a later run. No bundled one is mixed in."""

from dataclasses import replace

import numpy as np
import pytest
from policies import write_policy
from runs import tiny, train

import crib_agents
from crib_agents.policy.file import Policy, model_file
from crib_env.statistics import Statistics, default_statistics


@pytest.fixture(scope="module")
def model():
    statistics = default_statistics().arrays | {"throws": np.ones((2, 13, 13), "f4")}
    return Statistics(statistics)


def policy_file(path, model):
    path.write_bytes(replace(Policy.read(write_policy(path)), statistics=model).to_bytes())
    return path


def trained(folder, *changes):
    train(tiny("steps=128", "evaluation.rival_games=0", *changes), folder)
    return crib_agents.load(folder).policy


def test_a_run_trains_under_the_model_of_its_start_unless_it_names_another(model, tmp_path):
    own, plain = policy_file(tmp_path / "own", model), policy_file(tmp_path / "plain", default_statistics())
    (tmp_path / "model").write_bytes(model_file(model))
    inherited = trained(tmp_path / "1", f"start_from={own}")
    named = trained(tmp_path / "2", f"start_from={plain}", f"model={tmp_path / 'model'}")
    assert model_file(inherited.statistics) == model_file(model) and inherited.to_bytes() == named.to_bytes()
    usual = trained(tmp_path / "3", f"start_from={plain}")
    assert not all(np.array_equal(usual.weights[name], w) for name, w in inherited.weights.items())
