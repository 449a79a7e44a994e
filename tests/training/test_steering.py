"""Shares that change, a curve against each opponent, `ppo.target_kl`, and going on from a stopped run."""

import json
import signal
from contextlib import suppress
from pathlib import Path

import pytest
import ranks
from runs import TINIEST, results

import crib_agents
from crib_agents.training.request import Request
from crib_env import CribError

pytestmark = pytest.mark.filterwarnings("ignore:.*has no effect", "ignore:The snapshots opponent")
LEARNERS = pytest.mark.parametrize(
    "learner", [{}, {"signal.kind": "every_move", "network.kind": "tables"}], ids=["sampled", "every_move"]
)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def train(out, changes, **options):
    return crib_agents.train(TINIEST, out, set=changes, **{"progress": False} | options)


def figures_of(out, changes):
    """Those of each update."""
    seen = []
    train(out, changes, callback=lambda update: seen.append(update.figures))
    return seen


@LEARNERS
def test_shares_follow_their_lists_and_such_a_run_resumes_exactly(learner):
    asked = []
    mine = crib_agents.wrap(lambda _, masks: asked.append(len(masks)) or masks.argmax(axis=1), name="mine")
    shares = {"self": [1, 0, 1], mine: [0, 0, 1, 1, 0], "greedy": [0, 1, 0, 0, 0]}
    changes = learner | {"steps": 8 * 128, "league.both_seats": True, "opponents": shares}
    for _ in range(8):
        train("stopped", changes, resume=True, callback=lambda _: False)
    seen = figures_of("whole", changes)
    assert results(Path("stopped")) == results(Path("whole"))
    for name, expected in (
        ("self", [1, 1 / 3, 0, 1 / 3]),
        ("mine", [0, 0, 1, 2 / 3]),
        ("greedy", [0, 2 / 3, 0, 0]),
    ):
        assert [each[f"league/share/{name}"] for each in seen[::2]] == pytest.approx(expected, abs=1 / 32)

    asked.clear()
    totals = []
    train("again", changes, callback=lambda _: totals.append(sum(asked)))
    assert totals[2] == 0 < totals[3] < totals[4]


@pytest.mark.parametrize(
    ("shares", "message"),
    [
        ("{self: [1, 0]}", "at all times"),
        ("{self: [1, 0, 1], greedy: [1, 1, 0, 1, 1]}", "at all times"),
        ("{}", "at all times"),
        ("{self: [1, -1]}", "greater than or equal to 0, not -1"),
        ("{self: []}", "at least 1 item"),
        ("{self: [1, x]}", "finite number"),
    ],
)
def test_shares_that_cannot_be_followed_are_refused(shares, message):
    with pytest.raises(CribError, match=message):
        Request("smoke", [f"opponents={shares}"]).config()


def test_each_opponent_in_the_mix_has_a_curve():
    mine = crib_agents.wrap(lambda _, masks: masks.argmax(axis=1), name="mine")
    shares = {"self": 1, mine: 1, "old=champion-1": [0, 1], "champion-3": 0, "rival": 1}
    last = figures_of("run", {"opponents": shares, "rival": "champion-2", "evaluation.games": 40})[-1]
    rates = {tag.removeprefix("win_rate/"): rate for tag, rate in last.items() if tag.startswith("win_rate/")}
    assert rates.keys() == {"random", "greedy", "heuristic", "mine", "old", "rival"}
    assert rates["mine"] > rates["old"]


@LEARNERS
def test_target_kl_ends_an_update_early_and_drops_the_gradient_that_it_did_not_use(learner):
    def steps(out, changes):
        whole_batches = {"ppo.batch_size": 128, "ppo.learning_rate": 0.01}
        return [each["train/gradient_steps"] for each in figures_of(out, learner | whole_batches | changes)]

    assert steps("loose", {"ppo.epochs": 3, "ppo.target_kl": 1000}) == [3, 3]
    assert steps("tight", {"ppo.epochs": 3, "ppo.target_kl": 1e-12}) == [1, 1]
    assert steps("once", {}) == [1, 1]
    assert results(Path("tight")) == results(Path("once"))


@pytest.mark.slow
@LEARNERS
def test_ranks_end_an_update_together(learner):
    changes = learner | {"steps": 2048, "ppo.epochs": 6, "ppo.batch_size": 32, "ppo.target_kl": 0.002}
    with ranks.started([Path.cwd(), TINIEST, changes], 2, ranks.save_gradient_steps) as processes:
        assert ranks.finish(processes)[0] == [0, 0]
    assert any(1 < steps < 24 for steps in json.loads(Path("steps.json").read_text()))


@pytest.mark.parametrize("how", ["callback", "error", "signal"])
def test_a_stopped_run_stands_for_the_policy_that_it_stopped_with(how):
    seen = []

    def stop(update):
        seen.append(update.agent.policy.to_bytes())
        if how == "error":
            raise ValueError
        return how == "signal" and signal.raise_signal(signal.SIGINT)

    with suppress(ValueError, KeyboardInterrupt):
        train("run", {}, callback=stop)
    assert seen == [crib_agents.load("run").policy.to_bytes()]
    assert train("next", {"start_from": "run"}).steps == 128 + 256
    train("run", {}, resume=True)
    assert crib_agents.load("run").steps == 256


@pytest.mark.slow
def test_a_quarter_of_the_fine_tuning_recipe_already_gains_against_its_opponent():
    tuned = crib_agents.train(
        "finetune", "run", set={"steps": 500_000, "evaluation.rival_games": 0}, progress=False
    )
    new, old = (
        crib_agents.evaluate(agent, "heuristic", games=20_000, keep_pairs=True)
        for agent in (tuned, "champion")
    )
    assert new.lead_over(old).low > 0
