import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

import crib_agents

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.mark.parametrize(
    ("name", "args", "printed"),
    [
        ("custom_opponent.py", [], "Random moves"),
        ("pettingzoo_loop.py", [], "player_1:"),
        ("pegging_self_play.py", ["5", "A5K"], "Trained: exploitability"),
        ("self_play_ppo.py", ["--total-steps=1", "--num-envs=8", "--games=2"], "Against champion: <Match"),
        ("ismcts.py", ["2", "4"], "of 2 games against greedy"),
        ("openspiel_mccfr.py", ["20", "78"], "by our solver: 0.000"),
        ("load_champion.py", [], "of 50 games"),
    ],
)
@pytest.mark.slow
def test_an_example_runs_to_its_result(name, args, printed, capsys, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "argv", [name, *args])
    monkeypatch.setenv("SB3_LOGDIR", str(tmp_path))
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")
    assert printed in capsys.readouterr().out


@pytest.mark.slow
def test_the_stable_baselines3_recipe_soon_beats_greedy(capsys, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "argv", ["", "150000"])
    monkeypatch.setenv("SB3_LOGDIR", str(tmp_path))
    monkeypatch.setattr("torch.set_num_threads", lambda _: None)  # it would outlast the test
    evaluate, results = crib_agents.evaluate, {}
    monkeypatch.setattr(
        crib_agents,
        "evaluate",
        lambda agent, name, games: results.setdefault(name, evaluate(agent, name, games=1000)),
    )
    runpy.run_path(str(EXAMPLES / "maskable_ppo.py"), run_name="__main__")
    assert results["greedy"].win_rate > 0.55


def test_the_single_file_ppo_has_the_advantages_of_our_own():
    import torch

    from crib_agents.training.ppo import fill_advantages

    rng, ours = np.random.default_rng(0), np.zeros((12, 30), np.float32)
    seats, values = rng.integers(2, size=(13, 30)), rng.normal(size=(13, 30)).astype(np.float32)
    rewards, ends = rng.normal(size=(12, 30, 2)).astype(np.float32), rng.random((12, 30)) < 0.2
    rollout = seats[:-1], values[:-1], rewards, ends, seats[-1], values[-1]
    fill_advantages(ours, *rollout, 1.0, 0.8)
    advantages_of = runpy.run_path(str(EXAMPLES / "self_play_ppo.py"))["advantages_of"]
    assert np.allclose(advantages_of(*map(torch.tensor, rollout), 0.8), ours, atol=1e-5)


def test_a_saved_data_set_holds_the_agents_moves_and_who_won(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "argv", ["", "heuristic", "8", str(tmp_path / "data.npz")])
    runpy.run_path(str(EXAMPLES / "save_decisions.py"))
    with np.load(tmp_path / "data.npz") as data:
        assert np.array_equal(crib_agents.load("heuristic").predict(data["observation"])[0], data["action"])
        mine, theirs = (data["observation"][:, 19:21] * 128).T
        assert data["margin"].all() and (data["margin"][mine > np.maximum(theirs + 20, 105)] > 0).mean() == 1
