"""The command that started a run resumes it, whatever a release does to defaults and bundled configs."""

import shutil
import signal
from pathlib import Path

import pytest
from runs import TINY, results, train

from crib_agents.training import config_file, request
from crib_agents.training.config import Config
from crib_agents.training.folder import TrainingFolder
from crib_agents.training.request import Request
from crib_env import CribError

FIXTURES = Path(__file__).parents[1] / "fixtures"
SMALL = [setting for setting in TINY if not setting.startswith(("opponents", "steps"))] + ["steps=512"]
FLAGS = [f"--set={setting}" for setting in SMALL]


@pytest.fixture
def release(tmp_path, monkeypatch):
    """Changes what the bundled config `smoke` says."""

    def change(text):
        (tmp_path / "smoke.yaml").write_text(text)
        for module in (config_file, request):
            monkeypatch.setattr(module, "bundled_configs", lambda: {"smoke": tmp_path / "smoke.yaml"})

    return change


def start(asked, folder):
    def stop(steps, *_):
        if steps:
            signal.raise_signal(signal.SIGTERM)

    train(asked.config(), folder, watch=stop, request=asked.to_json())
    return TrainingFolder(folder)


def test_a_runs_config_repeats_it_with_the_default_opponents(crib, tmp_path):
    crib("train", "smoke", "--out", tmp_path / "a", *FLAGS)
    crib("train", tmp_path / "a/config.yaml", "--out", tmp_path / "b")
    crib("train", start(Request("smoke", SMALL), tmp_path / "c").config, "--resume")
    assert results(tmp_path / "a") == results(tmp_path / "b") == results(tmp_path / "c") != {}


@pytest.mark.parametrize("kept", [True, False], ids=["request kept", "from before requests were kept"])
def test_a_run_keeps_its_settings_when_a_bundled_config_changes(crib, tmp_path, release, kept):
    crib("train", "smoke", "--out", tmp_path / "whole", *FLAGS)
    folder = start(Request("smoke", SMALL), tmp_path / "run")
    if not kept:
        folder.request.unlink()
    release("ppo: {learning_rate: 0.1}\nopponents: {random: 1}")
    status, _, err = crib("train", "smoke", "--out", folder.path, *FLAGS, "--resume", "--seed=1")
    assert status == 2 and "seed was 0, not 1" in err
    status, _, err = crib("train", "smoke", "--out", folder.path, *FLAGS, "--resume", "--set=env.threads=2")
    assert status == 0 and "keeps its own settings" in err and "learning_rate was 0.005, not 0.1" in err
    assert results(folder.path) == results(tmp_path / "whole")


def test_a_run_resumes_even_if_its_command_could_no_longer_start_one(tmp_path, release):
    asked = Request("smoke", SMALL)
    folder = start(asked, tmp_path / "run")
    release("env: {episode: game}\nthreads: 3")
    assert asked.config_to_resume(folder, print) == folder.read_config(["threads=3"])


def test_a_users_own_file_outlives_a_changed_default_but_not_an_edit(tmp_path):
    mine = tmp_path / "mine.yaml"
    mine.write_text("seed: 4")
    asked = Request(str(mine), SMALL)
    folder = start(asked, tmp_path / "run")
    folder.config.write_text(folder.config.read_text().replace("gamma: 1.0", "gamma: 0.9"))  # an old default
    assert asked.config_to_resume(folder, print).ppo.gamma == 0.9
    mine.write_text("seed: 5")
    with pytest.raises(CribError, match="seed was 4, not 5"):
        asked.config_to_resume(folder, print)


def test_another_bundled_config_is_refused(tmp_path):
    folder = start(Request("smoke", SMALL), tmp_path)
    with pytest.raises(CribError, match="other settings"):
        Request("quick", SMALL).config_to_resume(folder, print)


@pytest.mark.parametrize("order", [["self", "snapshots", "heuristic"], ["heuristic", "self", "snapshots"]])
def test_a_run_of_the_first_release_keeps_its_order_of_opponents(tmp_path, order):
    """It saved the first when started from a bundled name, and the second from a config.yaml."""
    folder = TrainingFolder(Path(shutil.copytree(FIXTURES / "run-format-1", tmp_path / "run")))
    shares = "".join(f"  {name}: {Config().opponents[name]}\n" for name in order)
    text = folder.config.read_text().replace("  random: 1.0\n  self: 1.0\n  snapshots: 2.0\n", shares)
    folder.config.write_text(text)
    for asked in (Request("smoke", [*SMALL, "steps=4608"]), Request(str(folder.config))):
        assert list(folder.claim(asked.config_to_resume(folder, print), resume=True).opponents) == order
        folder.release()


def test_a_request_of_format_1_is_known_again(tmp_path):
    folder = TrainingFolder(Path(shutil.copytree(FIXTURES / "run-format-1", tmp_path / "run")))
    shutil.copy(FIXTURES / "request-format-1.json", folder.request)
    assert Request("smoke", ["steps=4608", "seed=0"]).config_to_resume(folder, print).env.games == 32
    with pytest.raises(CribError, match=r"env\.games was 32"):
        Request("smoke", ["steps=4608"]).config_to_resume(folder, print)
