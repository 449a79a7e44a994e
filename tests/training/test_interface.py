"""`crib_agents.train`, extending a run, and what a run records."""

import json
import random
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numba
import numpy as np
import pytest
import ranks
import torch
import yaml
from runs import TINIEST, results
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import crib_agents
from crib_agents import load, wrap
from crib_agents.training import recorder
from crib_agents.training.config import Config
from crib_agents.training.folder import TrainingFolder, read_seconds
from crib_agents.training.games import EpisodeTally
from crib_agents.training.learner import Stream, seed_for
from crib_agents.training.run import Stopwatch
from crib_env import CribError


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def train(out, changes=(), **options):
    return crib_agents.train(TINIEST, out, set=dict(changes), **{"progress": False, **options})


def curves(folder):
    events = EventAccumulator(f"{folder}/tensorboard").Reload()
    return {tag: {e.step: e.value for e in events.Scalars(tag)} for tag in events.Tags()["scalars"]}


def test_importing_the_package_loads_nothing_and_every_name_is_there():
    code = "import crib_agents, sys; print({'numpy', 'numba', 'torch'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
    assert [getattr(crib_agents, name).__name__ for name in crib_agents.__all__] == crib_agents.__all__


def test_a_dict_a_file_and_the_command_train_the_same_weights_on_any_thread(crib):
    Path("mine.yaml").write_text(yaml.dump(TINIEST))
    assert crib("train", "mine.yaml", "--seed", 5, "--out", "command").status == 0
    with ThreadPoolExecutor(1) as pool:
        agent = pool.submit(train, "dict", seed=5).result()
    crib_agents.train("mine.yaml", seed=np.int64(5), progress=False)
    assert results(Path("command")) == results(Path("dict")) == results(Path("runs/mine"))
    assert agent.policy.to_bytes() == Path("dict/policy.safetensors").read_bytes()


@pytest.mark.slow
@pytest.mark.posix
def test_a_script_under_torchrun_can_train_again_and_again():
    Path("script.py").write_text(
        "import crib_agents, warnings\n"
        "warnings.simplefilter('always', UserWarning)\n"
        f"for out in 'abc': crib_agents.train({TINIEST}, out, progress=False)"
    )
    with ranks.torchrun([], program=["script.py"]) as launcher:
        _, err = launcher.communicate(timeout=300)
    assert launcher.returncode == 0, err
    assert results(Path("a")) == results(Path("b")) == results(Path("c")) != {}
    assert err.count("UserWarning: The snapshots opponent") == 3  # once a run, from rank 0 alone


def test_the_callers_state_is_left_as_it_was():
    def state():
        generators = random.getstate(), str(np.random.get_state()), torch.get_rng_state().tolist()
        return generators, torch.get_num_threads(), [signal.getsignal(n) for n in signal.valid_signals()]

    before = state()
    agent = train("run", {"threads": torch.get_num_threads() + 1, "steps": 1})
    crib_agents.tournament([agent, "random"], games=2)
    assert state() == before


def test_ctrl_c_saves_and_then_reaches_the_caller():
    with pytest.raises(KeyboardInterrupt):
        train("run", progress=lambda steps, *_: steps and signal.raise_signal(signal.SIGINT))
    with pytest.raises(CribError, match="resume=True"):
        train("run")
    seen = []
    assert train("run", resume=True, progress=lambda steps, *_: seen.append(steps)).steps == 256
    assert seen == [128, 256]


def test_the_callers_agents_can_be_opponents_and_the_start():
    asked, first = [], train("first")
    mine = wrap(lambda observations, masks: asked.append(len(masks)) or masks.argmax(1), name="mine")
    second = train("second", {"opponents": {mine: 1}, "start_from": first})
    config = TrainingFolder(Path("second")).read_config()
    assert asked and (config.opponents, config.start_from) == ({"mine": 1}, "first")
    assert second.steps == 512 and list(TrainingFolder(Path("second")).stages()) == [384, 512]
    assert list(curves("second")["train/entropy"]) == [384, 512]


@pytest.mark.parametrize(
    ("config", "message"),
    [({"stepz": 1}, "Did you mean 'steps'"), ({"rival": len}, "crib_agents.wrap"), (3, "a dict of settings")],
)
def test_a_bad_config_is_named_before_any_file_is_made(config, message):
    with pytest.raises(CribError, match=message):
        crib_agents.train(config, "run")
    assert not Path("run").exists()


def test_more_steps_extend_a_run_exactly_and_fewer_are_refused(crib):
    level = {"ppo.final_learning_rate": 0.01, "ppo.learning_rate": 0.01, "ppo.final_entropy": 0.05}
    whole = train("whole", level | {"steps": 640})
    train("run", level)
    assert train("run", level | {"steps": 384}, resume=True).steps == 384
    assert crib("train", "run/config.yaml", "--resume", "--set", "steps=512").status == 0
    Path("run/config.yaml").write_text(
        Path("run/config.yaml").read_text().replace("steps: 512", "steps: 640")
    )
    assert crib("train", "run/config.yaml", "--resume").status == 0
    assert load("run").policy.to_bytes() == whole.policy.to_bytes()
    assert [e["at"] for e in json.loads(Path("run/run.json").read_text())["extensions"]] == [256, 384, 512]
    seconds = list(curves("run")["speed/processor_seconds"].values())
    assert len(seconds) == 5 and np.diff([0, *seconds]).min() > 0
    assert read_seconds(TrainingFolder(Path("run")))[640] == pytest.approx(seconds[-1], abs=1e-5)

    assert train("run", level, resume=True).steps == 640  # the call that started it still knows it
    for changes, message in [
        ({"steps": 300}, "steps was 640, not 300"),
        ({"steps": 999, "seed": 1}, "seed was"),
    ]:
        with pytest.raises(CribError, match=message):
            train("run", level | changes, resume=True)
    for state in TrainingFolder(Path("run")).states():
        state.unlink()
    with pytest.raises(CribError, match="start_from=run"):
        train("run", level | {"steps": 999}, resume=True)
    assert load("run").steps == 640


def test_the_curves_begin_at_step_0_and_draw_each_opponent_once():
    judged = {"evaluation": {"times": 1, "games": 2, "rival_games": 2}, "rules": "short", "rival": "greedy"}
    train("a", judged)
    train("b", judged | {"rival": "champion-1", "evaluation.games": 0})
    measures = ("win_rate", "adjusted_win_rate", "skunk_rate", "net_game_points")
    for folder, names in (("a", ("random", "greedy", "heuristic")), ("b", ("rival",))):
        drawn = {tag: list(points) for tag, points in curves(folder).items() if tag.startswith(measures)}
        assert drawn == {f"{measure}/{name}": [0, 256] for measure in measures for name in names}
    events = EventAccumulator("a/tensorboard").Reload()
    assert b"rival: greedy" in events.Tensors("config")[0].tensor_proto.string_val[0]
    assert b"ppo.batch_size" in events.PluginTagToContent("hparams")["_hparams_/session_start_info"]


def test_processor_seconds_leave_out_compiling():
    began = time.process_time()
    with Stopwatch.running() as stopwatch:
        numba.njit(lambda: 1)()
        compiled = time.process_time()
        while time.process_time() < compiled + 0.02:
            pass
    assert 0.02 <= stopwatch.seconds < 0.02 + (compiled - began) / 2


def test_the_curves_hold_episodes_the_league_and_on_request_the_loss_to_the_equilibrium(monkeypatch):
    measured = partial(crib_agents.equilibrium_loss, ranks="A5TJ")
    monkeypatch.setenv("CRIB_CACHE", "cache")
    monkeypatch.setattr(recorder, "equilibrium_loss", measured)
    agent = train("run", {"evaluation.equilibrium_deals": 50, "steps": 512, "evaluation.times": 1})
    drawn, seed = curves("run"), seed_for(Config(), Stream.CURVES)
    assert list(drawn["equilibrium/loss"]) == [0, 512] and set(drawn["league/size"].values()) == {1}
    assert drawn["equilibrium/loss"][512] == pytest.approx(measured(agent, 50, seed).value)
    assert all(1 <= length <= 4 for length in drawn["rollout/ep_len_mean"].values())  # a discard, three cards
    assert drawn["rollout/ep_len_mean"].keys() == drawn["rollout/ep_rew_mean"].keys() >= {256, 512}


def test_a_tally_spans_updates_and_leaves_out_episodes_that_it_joined_late():
    tally = EpisodeTally(2)
    tally.skip_running()
    for rewards, ended in [([9, 9], [True, False]), ([1, 9], [False, True])]:
        tally.add(np.array(rewards), np.ones(2, bool), np.array(ended))
        assert tally.take() == {}
    tally.add(np.array([2, 5]), np.array([True, False]), np.ones(2, bool))
    assert tally.take() == {"rollout/ep_rew_mean": 4, "rollout/ep_len_mean": 1}


def test_a_run_of_both_seats_resumes_exactly():
    both = {
        "league.both_seats": True,
        "opponents": {"self": 1},
        "env.reward": "luck_free",
        "signal.kind": "sampled",
    }
    with pytest.raises(KeyboardInterrupt):
        train("run", both, progress=lambda steps, *_: steps and signal.raise_signal(signal.SIGINT))
    assert train("run", both, resume=True).policy.to_bytes() == train("whole", both).policy.to_bytes()
