"""What a run does about the settings that its user left alone."""

import weakref
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import ranks
import torch
from runs import TINIEST, tiny

import crib_agents
from crib_agents.training.distributed import join_ranks
from crib_agents.training.optimizers import Muon
from crib_agents.training.recorder import Selection
from crib_agents.training.request import Request


@pytest.mark.parametrize(
    ("config", "changes", "final"),
    [
        ({"ppo": {"entropy": 0}}, {}, 0),
        ("smoke", {"ppo.entropy": 0.001}, 0.001),
        ("smoke", {"ppo.entropy": 0.5}, 0.01),
        ("champion", {"ppo": {"entropy": 0}}, 0),  # it has a final_entropy of its own
        ("smoke", {"ppo.entropy": 0, "ppo.final_entropy": 0.01}, 0.01),
    ],
)
def test_the_entropy_bonus_rises_only_if_the_user_gave_its_end(config, changes, final):
    assert Request.of(config, changes).config().ppo.final_entropy == final


def test_a_fine_tune_is_judged_even_if_its_bundled_config_plays_no_rival():
    assert Request("ppo").config().evaluation.rival_games == 0
    assert Request("ppo", ["start_from=champion-1"]).config().evaluation.rival_games > 0
    assert Request("ppo", ["start_from=a", "evaluation.rival_games=0"]).config().evaluation.rival_games == 0


@pytest.mark.filterwarnings("ignore:network.width has no effect")
@pytest.mark.parametrize("stopped", [False, True])
def test_a_fine_tune_that_ruins_its_policy_gives_the_starting_weights(tmp_path, capsys, stopped):
    ruinous = {"start_from": "champion-1", "ppo.learning_rate": 0.2, "evaluation.rival_games": 100}
    train = partial(crib_agents.train, TINIEST, tmp_path, set=ruinous, progress=False, resume=True)
    if stopped:
        train(callback=lambda _: False)
    result, start = train().policy, crib_agents.load("champion-1").policy
    assert all(np.array_equal(result.weights[name], weight) for name, weight in start.weights.items())
    assert "made the policy worse" in capsys.readouterr().err


def test_a_checkpoint_must_match_the_start_as_well_as_the_best():
    start = crib_agents.load("champion-1").policy
    ruined = replace(start, weights={name: 0 * weight for name, weight in start.weights.items()}, steps=1)
    selection = Selection(tiny("evaluation.rival_games=100"), {"rival": crib_agents.load("heuristic")})
    selection.start, selection.best = start, ruined
    selection.measure(replace(ruined, steps=2))
    assert selection.best is ruined


def average_with_skipped_layers(_):
    with join_ranks(torch.device("cpu")) as group:
        weights = by_one, by_both, by_none = [torch.zeros(n, requires_grad=True) for n in (2, 3, 4)]
        by_both.grad = torch.full((3,), float(group.rank))
        by_one.grad = torch.ones(2) if group.rank else None
        group.average_gradients(weights)
    assert by_one.grad.tolist() == [0.5] * 2 and by_both.grad.tolist() == [0.5] * 3 and by_none.grad is None


@pytest.mark.posix
def test_two_ranks_agree_on_the_gradient_of_a_layer_that_one_skipped():
    with ranks.started([], 2, average_with_skipped_layers) as started:
        statuses, errors = ranks.finish(started)
    assert statuses == [0, 0], errors


def keep_the_ranks_past_the_run(_):
    with join_ranks(torch.device("cpu")) as kept:
        group = weakref.ref(kept.group)
        assert kept.gather(kept.rank) == [0, 1]
    assert group() is None


@pytest.mark.posix
def test_a_runs_group_and_its_threads_end_with_it():
    with ranks.started([], 2, keep_the_ranks_past_the_run) as started:
        statuses, errors = ranks.finish(started)
    assert statuses == [0, 0], errors


def test_adams_first_step_on_a_layer_is_the_learning_rate_however_late_it_comes():
    early, late = torch.zeros(1), torch.zeros(1)
    optimizer = Muon([early, late], matrices=False, weight_decay=0)
    optimizer.param_groups[0]["lr"] = 0.1
    early.grad = torch.ones(1)
    for _ in range(10):
        optimizer.step()
    late.grad = torch.ones(1)
    optimizer.step()
    assert late.item() == pytest.approx(-0.1)
