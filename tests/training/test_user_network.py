import json
import pickle
import random
import shutil
import signal
import sys
from dataclasses import replace
from pathlib import Path

import nets
import numpy as np
import pytest
import runs
import torch
from playing import make_vec
from runs import TINIEST, results, tiny, tiny_args

import crib_agents
from crib_agents import load, wrap
from crib_agents.arena.pool import for_a_worker
from crib_agents.policy.adapter import Adapter
from crib_agents.policy.file import Policy
from crib_agents.sweeps.report import SweepResult
from crib_env import CribError

FIXTURES = Path(__file__).parents[1] / "fixtures"
MINE = ["network.module=mine.py:Awkward", "network.args={Hidden: 6, gain: 2.0}", "steps=512"]


@pytest.fixture(autouse=True)
def beside_the_users_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    shutil.copy(nets.__file__, "mine.py")


def train(out, **changes):
    return crib_agents.train(TINIEST, out, set=changes, progress=False)


def observations():
    return make_vec(16).reset(seed=0)[0]


def test_it_gets_the_league_exact_resuming_reports_and_search(crib):
    state = torch.get_rng_state()
    assert crib(*tiny_args("whole", *MINE)).status == 0
    runs.train(
        tiny(*MINE), Path("run"), watch=lambda steps, *_: steps and signal.raise_signal(signal.SIGTERM)
    )
    assert torch.equal(state, torch.get_rng_state())
    torch.rand(1)
    assert crib("train", "run/config.yaml", "--resume", "--trust-pickle").status == 0
    assert results(Path("run")) == results(Path("whole"))
    first, last = (
        Policy.read(path).weights for path in (min(Path("run").glob("*/step-*")), "run/policy.safetensors")
    )
    assert first["body.0.weight"].shape == (6, 521) and (first["gain"] != last["gain"]).all()

    flags = ("--games", 2, "--rules", "target=20", "--json", "--trust-pickle")
    report = json.loads(crib("tournament", "run", "run+search", "--checkpoints", 1, *flags).out)
    assert {agent["name"] for agent in report["agents"]} >= {"run", "run+search"} and report["complete"]


def test_the_agent_plays_as_the_module_does_in_any_process():
    agent = train("run", network={"module": nets.Awkward})
    module = nets.Awkward(521)
    module.load_state_dict({name: torch.tensor(array) for name, array in agent.policy.weights.items()})
    wanted, from_file = wrap(module).probabilities(observations()), load("run", trust_pickle=True)
    for player in (agent, load("run", network=nets.Awkward), pickle.loads(for_a_worker(from_file))):
        assert np.allclose(player.probabilities(observations()), wanted, atol=1e-6)


def test_a_file_runs_no_code_unless_it_is_trusted_and_then_only_a_torch_module(crib):
    Path("trap.py").write_text("open('imported', 'w').close()\ndef Net(**_): open('called', 'w').close()")
    policy = Policy.read(FIXTURES / "policy-format-2-module.safetensors")
    Path("p.safetensors").write_bytes(
        replace(policy, network=replace(policy.network, module="trap.py:Net")).to_bytes()
    )
    for args in (["evaluate", "p.safetensors"], tiny_args("run", "start_from=p.safetensors")):
        status, _, err = crib(*args)
        assert status == 2 and "trap.py:Net" in err and "--trust-pickle" in err
    assert load("p.safetensors", network=nets.NoCritic).steps and not Path("imported").exists()
    status, _, err = crib("evaluate", "p.safetensors", "--trust-pickle")
    assert (
        status == 2 and "torch.nn.Module" in err and Path("imported").exists() and not Path("called").exists()
    )
    with pytest.raises(CribError, match="does not fit the stored weights"):
        load("p.safetensors", network=nets.Awkward)


def test_a_class_that_cannot_be_imported_can_be_swept_and_started_from(monkeypatch):
    class Local(nets.Awkward):
        pass

    monkeypatch.setattr(SweepResult, "write", lambda _: None)
    options = {
        "seeds": 1,
        "opponents": "random",
        "games": 2,
        "curve_games": 0,
        "workers": 1,
        "progress": False,
    }
    ((name, setting),) = crib_agents.sweep(
        TINIEST, grid={"network.module": [Local]}, **options
    ).settings.items()
    folder = setting["runs"][0]["folder"]
    assert name == "network.module=Local"
    assert train("a", start_from=load(folder, network=Local)).steps == 512
    assert train("b", start_from=folder, network={"module": Local}).steps == 512


@pytest.mark.parametrize("module", [nets.NoCritic, nets.Awkward])
def test_it_learns_from_every_move_with_or_without_a_critic(module):
    options = {"signal": {"kind": "every_move"}, "network": {"module": module}, "precision": "bfloat16"}
    train("run", **options)
    first, last = (Policy.read(path).weights for path in sorted(Path("run").glob("*/step-*")))
    assert any((first[name] != last[name]).any() for name in first if name.endswith("weight"))


def test_a_stored_run_that_ends_in_a_bare_softmax_goes_on_as_if_that_were_stated(monkeypatch):
    def chances(module, **options):
        changes = {"network": {"module": module}, "ppo.optimizer": "adam"}
        crib_agents.train(TINIEST, module.__name__, set=changes, progress=False, **options)
        return (
            None
            if "callback" in options
            else load(module.__name__, network=module).probabilities(observations())
        )

    wanted, stated = chances(nets.Plain), chances(nets.Stated)
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(Adapter, "try_module", lambda *_: None)
        chances(nets.Softmax, callback=lambda _: False)
    bare = chances(nets.Softmax, resume=True)
    # The bound allows for rounding, which the optimiser magnifies. A second softmax would flatten the rows.
    assert abs(wanted - 1 / 15)[:, :15].max() > 0.04
    assert abs(bare - wanted).max() < 0.01 and abs(stated - wanted).max() < 0.01


def test_state_that_would_not_be_saved_stops_a_run_and_is_named_in_a_file():
    with pytest.raises(CribError, match="plays differently once it is saved"):
        train("drifts", network={"module": nets.Drifts}, steps=1024)
    train("run", network={"module": nets.Plain})
    with pytest.raises(CribError, match="such as mix"):
        load("run", network=nets.Unsaved)


def test_the_seed_decides_what_a_constructor_draws_from_any_generator():
    def drawn(out, seed):
        np.random.random(), random.random()
        return train(out, network={"module": nets.OtherGenerators}, seed=seed).policy.weights["drawn"]

    first, again, other = drawn("a", 1), drawn("b", 1), drawn("c", 2)
    assert (first == again).all() and (first != other).all()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ("network.module=mine.py:Awkard", "Did you mean 'Awkward'"),
        ("network.module=mine", "file.py:Class"),
        ("network.module=mine.py:torch", "subclass of torch.nn.Module"),
        ("network.module=mine.py:Awkward network.args.width=3", "unexpected keyword argument 'width'"),
        ("network.module=mine.py:NoCritic network.args.outputs=5", "returned [(3, 5)]"),
        ("network.module=mine.py:NoCritic network.args.size=5", "failed. RuntimeError"),
        ("network.module=mine.py:NoCritic", "gives no values"),
        ("network.module=torch.nn:Identity", "returned [(3, 521)]"),
        ("network.args.width=3", "network.module"),
        ("network.module=mine.py:Softmax", "could be probabilities or logits"),
        ("network.module=mine.py:Nan", "gives NaN"),
        ("network.module=mine.py:Unsaved", "not in its state_dict, such as mix"),
        ("network.module=mine.py:ExtraState", "_extra_state is not one"),
        ("network.module=mine.py:Unbounded", "least holds NaN or infinity"),
    ],
)
def test_a_bad_network_is_named_before_any_file_is_made(crib, changes, message):
    status, _, err = crib(*tiny_args("run", *changes.split()))
    assert status == 2 and message in err and not Path("run").exists()
