import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import nets
import numpy as np
import pytest
import torch
from playing import make
from positions import views_from_play
from runs import TINIEST
from torch import nn

from crib_agents import evaluate, load, save, train, wrap
from crib_agents.policy.file import Policy
from crib_env import CribError
from crib_env.encoders import unpack_views
from crib_env.rules import PRESETS

FIXTURE = Path(__file__).parents[1] / "fixtures/policy-format-4.safetensors"
FILE = "p.safetensors"
pytestmark = pytest.mark.filterwarnings("ignore:network.width has no effect")


@pytest.fixture(autouse=True)
def seeded_in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    torch.manual_seed(0)


def layers(*last, size=521):
    relu = nn.LeakyReLU(0.3)
    body = nn.Sequential(nn.Linear(size, 6, bias=False), nn.LayerNorm(6, eps=0.5), relu, nn.Dropout())
    return nn.Sequential(body, nn.Linear(6, 6), relu, nn.Linear(6, 28), *last)


class Tempered(nn.Linear):
    """Its gain is in no attribute of that name, and it returns a third part."""

    def __init__(self, size, gain=1.0):
        super().__init__(size, 28)
        self.scale = gain

    def forward(self, observations):
        return self.scale * super().forward(observations), None, "more"


class ByTarget(nn.Linear):
    """Something outside its state_dict matters only in games to 61."""

    sign = 1

    def __init__(self, size):
        super().__init__(size, 28)

    def forward(self, observations):
        short = torch.as_tensor(unpack_views(observations.numpy())["target"] == 61)
        return torch.where(short, self.sign, 1)[:, None] * super().forward(observations)

    def turned(self):
        self.sign = -1
        return self


class Acting(nn.Linear):
    def forward(self, observations, masks):
        return masks.int().argmax(1)


@pytest.mark.parametrize(
    ("build", "wrapping", "saving"),
    [
        (layers, {}, {}),
        (lambda: layers(size=363).double(), {"sample": True}, {}),
        (lambda: layers(nn.Softmax(1)), {"outputs": "probabilities"}, {}),
        (lambda: layers(nn.Softmax(1)), {"outputs": "probabilities", "sample": False}, {}),
        (lambda: layers(nn.Softmax(1)), {"outputs": "logits", "sample": True}, {}),
        (lambda: layers(nn.Sigmoid()), {"outputs": "probabilities"}, {}),
        (lambda: nets.Stated(521), {"sample": True}, {}),
        (lambda: nn.DataParallel(nets.Awkward(521, 5)), {}, {"args": {"Hidden": 5}}),
        (
            lambda: Tempered(521, 3.0),
            {"stakes": "game_points"},
            {"args": {"gain": 3.0}, "rules": "traditional"},
        ),
    ],
)
@pytest.mark.filterwarnings("error")
def test_a_saved_module_plays_as_it_did_when_wrapped(build, wrapping, saving):
    agent = wrap(build(), **wrapping)
    state = torch.get_rng_state()
    save(agent, FILE, **saving)
    assert torch.equal(state, torch.get_rng_state())
    saved, views = load(FILE, trust_pickle=True), views_from_play(rules=saving.get("rules", "standard"))
    assert saved.own_rules == PRESETS.get(saving.get("rules"))
    keys = np.random.default_rng(0).integers(2**32, size=len(views))
    assert np.allclose(saved.move_probabilities(views), agent.move_probabilities(views), atol=1e-6)
    assert np.allclose(saved.act_probabilities(views), agent.act_probabilities(views), atol=1e-6)
    assert np.array_equal(saved.act(views, keys), agent.act(views, keys))


@pytest.mark.slow
def test_commands_open_it_once_it_is_trusted_and_it_can_search_and_train_on(crib):
    shutil.copy(nets.__file__, "mine.py")
    agent = wrap(nets.Plain(521), sample=True)
    save(agent, FILE, module="mine.py:Plain", steps=1000)
    status, _, err = crib("evaluate", FILE)
    assert status == 2 and "mine.py:Plain" in err and "--trust-pickle" in err
    flags = ("--games", 2, "--rules", "target=20", "--json", "--trust-pickle")
    assert json.loads(crib("evaluate", f"{FILE}+search", *flags).out)["complete"]
    assert evaluate(FILE, games=10, trust_pickle=True).margins == evaluate(agent, games=10).margins
    more = train(TINIEST, "run", set={"start_from": FILE}, trust_pickle=True, progress=False)
    save(more, "again.safetensors")
    assert more.steps == 1256 and Path("again.safetensors").read_bytes() == more.policy.to_bytes()


def test_training_does_not_start_from_a_module_that_it_would_read_in_another_way():
    save(wrap(nets.Softmax(521), outputs="logits"), FILE)
    with pytest.raises(CribError, match="could be probabilities or logits"):
        train(TINIEST, "run", set={"start_from": FILE}, trust_pickle=True, progress=False)
    assert not Path("run").exists()


def test_a_stable_baselines3_model_is_refused_and_its_actors_layers_are_not():
    from sb3_contrib import MaskablePPO

    model, views = MaskablePPO("MlpPolicy", make(), policy_kwargs={"net_arch": [4]}), views_from_play()
    with pytest.raises(CribError, match=r"nn.Sequential\(policy.mlp_extractor"):
        save(wrap(model), FILE)
    save(wrap(nn.Sequential(model.policy.mlp_extractor.policy_net, model.policy.action_net)), FILE)
    saved = load(FILE, network=nn.Sequential)
    assert np.allclose(saved.move_probabilities(views), wrap(model).move_probabilities(views), atol=1e-6)


def test_a_class_that_no_one_else_can_import_must_be_given():
    class Local(nets.Plain):
        pass

    save(wrap(Local(521)), FILE)
    with pytest.raises(CribError, match=r"network=.*module='file.py:Class'"):
        load(FILE, trust_pickle=True)
    assert load(FILE, network=Local).steps == 0


def test_a_class_that_was_imported_by_its_path_is_named_by_it():
    Path("mine.py").write_text(
        Path(nets.__file__).read_text() + "from crib_agents import wrap\nagent = wrap(Plain(521))"
    )
    save(load("mine.py:agent"), FILE)
    assert load(FILE, trust_pickle=True).policy.network.module == f"{Path('mine.py').resolve()}:Plain"


@pytest.mark.parametrize(
    ("build", "saving", "message"),
    [
        (lambda: wrap(lambda o, m: m), {}, "name any other agent as file.py:attribute"),
        (layers, {}, "once crib_agents.wrap has made it an agent"),
        (lambda: wrap(layers(nn.Sigmoid())), {}, "could be probabilities or logits"),
        (lambda: wrap(Acting(521, 1)), {}, "returns actions"),
        (lambda: wrap(layers(nets.NoCritic(28))), {}, "NoCritic is not"),
        (lambda: wrap(nets.Awkward(521, 5)), {}, "(?s)does not fit the stored weights.*as args="),
        (lambda: wrap(Tempered(521, 1.1)), {}, "play differently"),
        (lambda: wrap(ByTarget(521).turned()), {}, "play differently"),
        (lambda: wrap(nets.Unsaved(521)), {}, "play differently.*such as mix"),
        (lambda: wrap(layers().bfloat16()), {}, "play differently.*float32"),
        (lambda: wrap(nets.Unbounded(521)), {}, "least holds NaN or infinity"),
        (lambda: wrap(layers(), "cards"), {}, "failed. RuntimeError"),
        (lambda: wrap(layers(), stakes="game_points"), {}, "rules='standard'"),
        (lambda: wrap(layers(), vec_normalize=type("V", (), {"normalize_obs": abs})), {}, "VecNormalize"),
        (lambda: wrap(layers()), {"args": {"activation": nn.ReLU}}, "args must be a dict of numbers"),
        (lambda: wrap(layers()), {"steps": -1}, "whole number"),
        (lambda: wrap(nets.Plain(521)), {"module": "nets:Softmax"}, "play differently"),
        (lambda: load("champion-1"), {"rules": "short"}, "for a wrapped module"),
    ],
)
def test_what_cannot_be_saved_is_refused_and_the_old_file_is_kept(build, saving, message):
    Path(FILE).write_text("old")
    with pytest.raises(CribError, match=message):
        save(build(), FILE, **saving)
    assert Path(FILE).read_text() == "old"


def test_a_stored_sequential_still_opens_and_can_name_only_torchs_layers():
    agent, views = load(FIXTURE, network=nn.Sequential), views_from_play()
    module = nn.Sequential(nn.Linear(363, 2), nn.Tanh(), nn.Linear(2, 28), nn.Sigmoid())
    module.load_state_dict({name: torch.tensor(array) for name, array in agent.policy.weights.items()})
    wanted = wrap(module, outputs="probabilities").act_probabilities(views)
    assert np.allclose(agent.act_probabilities(views), wanted, atol=1e-6)
    policy = Policy.read(FIXTURE)
    other = replace(policy.network, args={"layers": [{"name": "0", "class": "init", "args": {}}]})
    Path(FILE).write_bytes(replace(policy, network=other).to_bytes())
    with pytest.raises(CribError, match="has no layer 'init'"):
        load(FILE, trust_pickle=True)
