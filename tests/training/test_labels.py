"""A user's network that learns from the hidden cards."""

import runpy
from pathlib import Path

import nets
import numpy as np
import pytest
import torch
from runs import TINIEST, results
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch import nn

import crib_agents
from crib_agents.training.games import TrainingGames
from crib_env import CribError
from crib_env.core.actions import masks_of
from crib_env.encoders import unpack_views

pytestmark = pytest.mark.filterwarnings("ignore:.*has no effect", "ignore:The snapshots opponent")
both_learners = pytest.mark.parametrize("kind", ["sampled", "every_move"])


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def train(out, module, kind="sampled", changes=(), **options):
    changes = {"network.module": module, "signal.kind": kind, **dict(changes)}
    return crib_agents.train(TINIEST, out, set=changes, progress=False, **options)


class Apart(nets.Plain):
    """Its belief head shares nothing with its policy."""

    def __init__(self, size):
        super().__init__(size)
        self.belief = nn.LazyLinear(156)

    def extra_loss(self, observations, labels):
        return nn.functional.binary_cross_entropy_with_logits(self.belief(observations), labels)


@pytest.mark.parametrize(("kind", "batch"), [("sampled", 64), ("sampled", 32), ("every_move", 64)])
def test_each_observation_comes_with_the_labels_and_masks_of_its_own_position(kind, batch, monkeypatch):
    shown, given, observe = set(), [], TrainingGames.observations

    def noted(games):
        observations = observe(games)
        shown.update(map(bytes, np.hstack([observations, games.labels()])))
        return observations

    class Watching(Apart):
        def extra_loss(self, observations, labels, masks):
            assert np.array_equal(masks, masks_of(unpack_views(observations.numpy())))
            given.extend(map(bytes, np.hstack([observations, labels])))
            return super().extra_loss(observations, labels)

        def privileged_values(self, observations, labels):
            given.extend(map(bytes, np.hstack([observations, labels])))
            return self.belief(observations)[:, 0]

    monkeypatch.setattr(TrainingGames, "observations", noted)
    train("run", Watching, kind, {"ppo.batch_size": batch, "league.both_seats": True})
    assert len(set(given)) >= 256 and set(given) <= shown


@both_learners
def test_labels_never_reach_a_move(kind, monkeypatch):
    """With false labels the head learns something else, and the games and the policy are just the same."""

    def run(out):
        moves, play = [], TrainingGames.play
        with monkeypatch.context() as patch:
            patch.setattr(TrainingGames, "play", lambda games, a: moves.append(a.tolist()) or play(games, a))
            return moves, train(out, Apart, kind, {"ppo.max_grad_norm": 1e6}).policy.weights  # never clipped

    moves, weights = run("true")
    monkeypatch.setattr(
        TrainingGames, "labels", lambda games, *_: np.ones((len(games.slots), 156), np.float32)
    )
    other_moves, other_weights = run("false")
    assert moves == other_moves != [] and np.array_equal(weights["weight"], other_weights["weight"])
    assert not np.allclose(weights["belief.weight"], other_weights["belief.weight"])

    class Playing(Apart):
        def extra_loss(self, *_):
            raise AssertionError

        privileged_values = extra_loss

    assert crib_agents.evaluate(crib_agents.load("true", network=Playing), games=2).games == 2


def test_a_loss_may_be_set_on_the_instance():
    class Optional(Apart):
        extra_loss = None

        def __init__(self, size):
            super().__init__(size)
            self.extra_loss = super().extra_loss

    weights, wanted = (train(kind.__name__, kind).policy.weights for kind in (Optional, Apart))
    assert np.array_equal(weights["belief.weight"], wanted["belief.weight"])


@both_learners
def test_its_loss_falls_in_the_curves(kind):
    """Few labels are 1, which even 256 positions teach. The opponent's actual cards take far more."""
    train("run", Apart, kind)
    before, after = EventAccumulator("run/tensorboard").Reload().Scalars("extra_loss/total")
    assert after.value < before.value


@both_learners
def test_the_example_trains_its_head_and_its_critic_and_resumes_exactly(kind):
    module = runpy.run_path(str(Path(__file__).parents[2] / "examples/belief_head.py"))["Believer"]
    changes = {"network.args.width": 8}
    train("whole", module, kind, changes)
    first = train("run", module, kind, changes, callback=lambda _: False).policy.weights
    last = train("run", module, kind, changes, resume=True).policy.weights
    assert results(Path("run")) == results(Path("whole"))
    assert (first["belief.weight"] != last["belief.weight"]).any()
    assert (first["critic.0.weight"][:, -156:] != last["critic.0.weight"][:, -156:]).any() == (
        kind == "sampled"
    )


def test_a_critic_that_every_move_would_ignore_gets_a_warning():
    class Critic(nets.Plain):
        def privileged_values(self, observations, labels):
            raise AssertionError

    with pytest.warns(UserWarning, match="privileged_values of .*Critic has no effect"):
        train("run", Critic, "every_move", {"steps": 1})


@pytest.mark.parametrize(
    ("name", "method", "message"),
    [
        ("extra_loss", lambda net, x, labels: net(x)[1], r"one number as a tensor.*shape \(3,\)"),
        ("extra_loss", lambda net, x, labels: {"a": 0.5}, "one number as a tensor.*not 0.5"),
        ("extra_loss", lambda net, x, labels: labels.mean(), "no gradient"),
        ("extra_loss", lambda net, x, labels: {"a": net.bias.sum() * torch.nan}, "not nan as a"),
        ("extra_loss", lambda net, x: 0, "failed in extra_loss. TypeError"),
        ("privileged_values", lambda net, x, labels: labels, r"values of shape \(3,\)"),
    ],
)
def test_a_faulty_method_is_named_before_any_file_is_made(name, method, message):
    with pytest.raises(CribError, match=message):
        train("run", type("Faulty", (nets.Plain,), {name: method}))
    assert not Path("run").exists()
