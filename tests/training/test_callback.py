import runpy
import sys
from pathlib import Path
from unittest.mock import MagicMock

import nets
import numpy as np
import pytest
import ranks
import torch
from runs import TINIEST, results
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import crib_agents
from crib_agents.training.run import asks_to_stop
from crib_env import CribError

pytestmark = pytest.mark.filterwarnings("ignore:.*has no effect", "ignore:The snapshots opponent")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def train(out, changes=(), **options):
    return crib_agents.train(TINIEST, out, set=dict(changes), progress=False, **options)


@pytest.mark.parametrize(
    "changes",
    [{"network.module": nets.Awkward}, {"signal.kind": "every_move"}],
    ids=["sampled", "every_move"],
)
def test_a_run_that_its_callback_stops_resumes_to_the_files_of_one_that_had_none(changes):
    seen = []

    def stop(update):
        seen.append(update)
        weights = update.agent.policy.weights
        assert all(np.array_equal(weights[name], t) for name, t in update.network.state_dict().items())
        torch.rand(1)
        return False

    agent = train("run", changes, callback=stop)
    assert agent.steps == 128 and agent.policy.to_bytes() == seen[0].agent.policy.to_bytes()
    assert not Path("run/policy.safetensors").exists()
    assert train("run", changes, callback=stop, resume=True).steps == 256  # the last update ends it as usual
    train("whole", changes)
    assert results(Path("run")) == results(Path("whole"))
    assert [(update.steps, update.total_steps) for update in seen] == [(128, 256), (256, 256)]
    assert isinstance(seen[0].network, changes.get("network.module", torch.nn.Module))


def test_it_sees_each_point_of_the_curves_once_and_the_latest_of_each():
    seen, judged = [], {"evaluation.times": 1, "evaluation.rival_games": 2, "rules": {"target": 20}}
    train("run", judged | {"start_from": train("first")}, callback=seen.append)
    events = EventAccumulator("run/tensorboard").Reload()
    drawn = {tag: {e.step: e.value for e in events.Scalars(tag)} for tag in events.Tags()["scalars"]}
    assert [(update.steps, update.agent.steps) for update in seen] == [(384, 384), (512, 512)]
    for update in seen:
        assert update.figures == pytest.approx(
            {t: at[update.steps] for t, at in drawn.items() if update.steps in at}
        )
    assert seen[0].latest["win_rate/rival"] == drawn["win_rate/rival"][256]
    assert "win_rate/rival" not in seen[0].figures and seen[1].latest.items() >= seen[1].figures.items()


def test_a_callback_that_fails_loses_no_update():
    with pytest.raises(ZeroDivisionError):
        train("run", callback=lambda _: 1 / 0)
    seen = []
    train("run", resume=True, callback=seen.append)
    assert [update.steps for update in seen] == [256]
    with pytest.raises(CribError, match="callback must be a function"):
        train("other", callback=[print])


def test_only_a_false_truth_value_stops():
    assert all(map(asks_to_stop, [False, np.float32(1) < 0, torch.tensor(1.0) < 0]))
    assert not any(map(asks_to_stop, [None, True, 0, "", {}, np.float32(0), torch.zeros(2)]))


def stop_then_fail_then_finish(_):
    calls = []
    assert train("run", {"steps": 768}, callback=lambda update: calls.append(update) or False).steps == 256
    with pytest.raises(ZeroDivisionError if calls else CribError):
        train("run", {"steps": 768}, callback=lambda _: 1 / 0, resume=True)
    train("run", {"steps": 768}, callback=calls.append, resume=True)
    train("whole", {"steps": 768})
    print("called at", [update.steps for update in calls], file=sys.stderr)


@pytest.mark.slow
@pytest.mark.posix
def test_the_callback_of_rank_0_stops_every_rank(tmp_path):
    with ranks.started(None, 2, stop_then_fail_then_finish) as started:
        statuses, errors = ranks.finish(started)
    assert statuses == [0, 0], errors
    assert "called at [256, 768]" in errors[0] and "called at []" in errors[1]
    assert results(Path("run")) == results(Path("whole")) != {}


def test_the_example_logs_to_a_tracker_and_stops_at_its_goal(monkeypatch):
    def tiny(config, out, callback):
        def with_wins(update):
            update.latest["win_rate/greedy"] = update.steps / 400
            return callback(update)

        return real(TINIEST, out, set={"steps": 512}, progress=False, callback=with_wins)

    real = crib_agents.train
    monkeypatch.setattr(crib_agents, "train", tiny, raising=False)
    monkeypatch.setitem(sys.modules, "mlflow", tracker := MagicMock())
    runpy.run_path(str(Path(__file__).parents[2] / "examples/track_with_mlflow.py"))
    assert [call.kwargs["step"] for call in tracker.log_metrics.call_args_list] == [128, 256]
    assert crib_agents.load(tracker.log_artifact.call_args.args[0]).steps == 256
