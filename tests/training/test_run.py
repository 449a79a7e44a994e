import json
import os
import shutil
import signal
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from runs import read_config, results, tiny, tiny_args, train
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import crib_agents
from crib_agents.arena.match import play_match
from crib_agents.training.checkpoint import CHECKPOINT
from crib_agents.training.config import FIELDS, OTHER_NAMES
from crib_agents.training.config_file import bundled_configs
from crib_agents.training.distributed import pick_device
from crib_agents.training.folder import TrainingFolder
from crib_agents.training.learner import Learner
from crib_env import CribError

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.mark.slow
def test_smoke_learns_and_leaves_a_whole_run_folder(crib, tmp_path):
    status, out, err = crib("train", "smoke", "--out", tmp_path / "run", "--seed", 3, "--json")
    assert status == 0 and "wins:" in err
    assert json.loads(out) == {"policy": str(tmp_path / "run/policy.safetensors"), "steps": 65536}
    assert read_config(str(tmp_path / "run/config.yaml")).seed == 3
    tags = EventAccumulator(str(tmp_path / "run/tensorboard")).Reload().Tags()["scalars"]
    rates = {f"{rate}_rate/{name}" for rate in ("win", "skunk") for name in ("random", "greedy", "heuristic")}
    assert {"train/value_loss", "train/entropy", "speed/decisions_a_second", *rates} <= set(tags)

    train(tiny("ppo.learning_rate=0"), tmp_path / "untaught")
    before, after = (
        play_match(crib_agents.load(tmp_path / name), crib_agents.load("greedy"), games=400).win_rate_ci
        for name in ("untaught", "run")
    )
    assert before[1] < 0.2 and after[0] > 0.55


@pytest.mark.slow
def test_the_seed_decides_the_weights(tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        train(tiny(f"seed={seed}"), tmp_path / name)
    assert results(tmp_path / "a") == results(tmp_path / "b")
    assert results(tmp_path / "a")["policy.safetensors"] != results(tmp_path / "c")["policy.safetensors"]


@pytest.mark.parametrize("name", bundled_configs())
def test_every_bundled_config_trains(name, tmp_path):
    small = ["steps=64", "env.games=4", "ppo.rollout_steps=16", "ppo.batch_size=64"]
    small += ["evaluation.games=0", "evaluation.rival_games=2"]
    train(read_config(name, small), tmp_path)
    policy = crib_agents.load(tmp_path).policy
    assert policy.steps - TrainingFolder(tmp_path).steps_before() == 64
    assert policy.statistics.stakes == ((1, 1, 2) if name == "traditional" else (1, 1, 1))


@pytest.mark.parametrize(
    "changes",
    [
        ["network.kind=mlp", "env.observation=cards", "ppo.optimizer=adam", "ppo.epochs=2"],
        ["env.reward=win", "env.episode=game", "rules={target: 200}"],
        ["env.games=1", "ppo.batch_size=2", "steps=40", "rules=short"],
    ],
)
def test_other_settings_train_a_policy_that_plays(changes, tmp_path):
    train(tiny("steps=256", *changes), tmp_path)
    assert play_match(crib_agents.load(tmp_path), crib_agents.load("random"), games=4).games == 4


def test_a_run_starts_from_a_saved_policy_and_takes_its_network(tmp_path):
    train(tiny("start_from=champion", "ppo.learning_rate=0", "steps=1"), tmp_path)
    champion, copy = crib_agents.load("champion").policy, crib_agents.load(tmp_path).policy
    assert all(np.array_equal(copy.weights[name], weight) for name, weight in champion.weights.items())
    assert read_config(str(tmp_path / "config.yaml")).network.width == champion.network.width


def test_a_run_is_never_overwritten(crib, tmp_path):
    assert crib(*tiny_args(tmp_path, "steps=128")).status == 0
    before = results(tmp_path)
    status, _, err = crib(*tiny_args(tmp_path, "steps=128"))
    assert status == 2 and "already holds a run" in err and "--resume" in err
    status, _, err = crib(*tiny_args(tmp_path, "steps=128", "ppo.entropy=0.5"), "--resume")
    assert status == 2 and "ppo.entropy was 0.05, not 0.5" in err
    assert crib(*tiny_args(tmp_path, "steps=128"), "--resume").status == 0
    assert results(tmp_path) == before


def test_two_runs_cannot_share_a_folder(tmp_path):
    first = TrainingFolder(tmp_path)
    first.claim(tiny(), resume=False)
    with pytest.raises(CribError, match=f"Another run is using .*process {os.getpid()} on"):
        train(tiny(), tmp_path, resume=True)
    first.release()


def test_weights_that_stop_being_finite_end_the_run_at_the_last_good_checkpoint(crib, tmp_path):
    status, _, err = crib(*tiny_args(tmp_path, "ppo.learning_rate=1e6", "ppo.weight_decay=1"))
    assert status == 2 and "no longer finite" in err
    _, tensors = CHECKPOINT.unpack(TrainingFolder(tmp_path).state)
    assert all(np.isfinite(tensor).all() for tensor in tensors.values())
    assert not TrainingFolder(tmp_path).policy.exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("device=abacus", "Cannot use the device 'abacus'"),
        ("device=cuda:99", "Cannot use the device"),
        ("opponents={heuristik: 1}", "Did you mean 'heuristic'"),
        ("opponents={self: 0}", "at least one opponent"),
        ("start_from=greedy", "must name a trained policy"),
        ("n_steps=8", "Here it is ppo.rollout_steps"),
        ("ppo.n_steps=8", "Here it is ppo.rollout_steps"),
        ("n_envs=8", "Here it is env.games"),
        ("ppo.ent_coef=0", "Here it is ppo.entropy"),
        ("LR=0.1", "Here it is ppo.learning_rate"),
        ("ppo.batch_size=50", "must divide"),
        ("env.episode=game", "Set episode to deal"),
        ("env.observation=cards", "Set network.kind to"),
    ],
)
def test_a_bad_setting_is_named_before_any_file_is_made(crib, tmp_path, change, message):
    status, _, err = crib(*tiny_args(tmp_path / "run", change))
    assert status == 2 and message in err
    assert not (tmp_path / "run").exists()


def test_a_run_folder_of_format_1_resumes(tmp_path):
    folder = Path(shutil.copytree(FIXTURES / "run-format-1", tmp_path / "run"))
    seen = []
    train(read_config(str(folder / "config.yaml")), folder, True, lambda steps, *_: seen.append(steps))
    assert seen[0] == 2560 and crib_agents.load(folder).steps > 0 and seen[-1] == 4608


def test_a_run_resumes_from_its_own_config_without_the_policy_it_started_from(crib, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(FIXTURES / "policy-format-1.safetensors", "start.safetensors")
    config = tiny("start_from=start.safetensors", "steps=256", "network.width=4")
    train(config, Path("run"), watch=lambda steps, *_: steps and signal.raise_signal(signal.SIGTERM))
    Path("start.safetensors").unlink()
    assert crib("train", "run/config.yaml", "--resume").status == 0
    before = crib_agents.load(FIXTURES / "policy-format-1.safetensors").steps
    assert before and crib_agents.load("run").steps == before + 256 and not Path("runs").exists()


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("out", "is a file"),
        ("out/run.json", "holds a run"),
        ("out/checkpoints/step-1.safetensors", "holds a run"),
    ],
)
def test_any_part_of_a_run_keeps_its_place(crib, tmp_path, file, message):
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / file).write_text("mine")
    for flags in ([], ["--resume"]):
        status, _, err = crib(*tiny_args(tmp_path / "out"), *flags)
        assert status == 2 and message in err and (tmp_path / file).read_text() == "mine"


@pytest.mark.parametrize("flags", [[], ["--trust-pickle"]])
def test_start_from_says_that_it_cannot_take_an_sb3_model(crib, tmp_path, flags):
    (tmp_path / "model.zip").touch()
    status, _, err = crib(*tiny_args(tmp_path / "run", f"start_from={tmp_path / 'model.zip'}"), *flags)
    assert status == 2 and "is a Stable-Baselines3 model" in err and "--trust-pickle" not in err


@pytest.mark.parametrize(("name", "gpus"), [("cuda", [0, 1]), ("cuda:0", [0, 1]), ("CUDA:2", [2, 3])])
def test_each_rank_takes_its_own_gpu(monkeypatch, name, gpus):
    monkeypatch.setattr(torch, "zeros", Mock())
    for rank, gpu in enumerate(gpus):
        monkeypatch.setenv("LOCAL_RANK", str(rank))
        assert pick_device(name) == torch.device("cuda", gpu)


@pytest.mark.parametrize("library", [np, torch])
def test_running_out_of_memory_names_what_to_lower(crib, tmp_path, monkeypatch, library):
    monkeypatch.setattr(Learner, "update", lambda _: library.empty(2**59))
    status, _, err = crib(*tiny_args(tmp_path))
    assert status == 2 and "Out of memory" in err and "env.games (32)" in err


def test_every_other_name_points_to_a_key():
    assert OTHER_NAMES.keys() <= FIELDS.keys()
