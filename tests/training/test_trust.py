"""A file runs the code that it names only if the user trusts it."""

import json
import sys
from pathlib import Path

import pytest
from runs import TINIEST

import crib_agents
from crib_env import CribError

CODE = """
import pathlib, crib_agents
from nets import Plain
pathlib.Path("ran").touch()
def bot():
    return crib_agents.load("random")
"""
NAMING_CODE = [
    {"rival": "mine.py:bot"},
    {"rival": "friend = cmd:touch ran"},
    {"opponents": {"self": 1, "mine:bot": 0}},
    {"start_from": "a=b=cmd:touch ran+search"},
    {"network": {"module": "mine.py:Plain"}},
]


@pytest.fixture(autouse=True)
def beside_the_code(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    Path("mine.py").write_text(CODE)


def written(name, settings):
    Path(name).write_text(json.dumps(settings))
    return name


def refused(result):
    return result.status == 2 and "--trust-pickle" in result.err and not Path("ran").exists()


@pytest.mark.parametrize("settings", NAMING_CODE)
def test_code_anywhere_in_a_config_or_a_sweep_file_is_refused(crib, settings):
    assert refused(crib("train", written("theirs.yaml", settings)))
    assert refused(crib("sweep", "theirs.yaml"))
    for sweep in (
        {"config": "theirs.yaml"},
        {"config": settings},
        {"config": "smoke", "set": settings},
        {"variants": {"a": settings}},
        {"grid": {"config": ["smoke", "theirs.yaml"]}},
        {"grid": {key: [value] for key, value in settings.items()}},
    ):
        assert refused(crib("sweep", written("sweep.yaml", sweep), "--set", "steps=1"))
    assert not Path("runs").exists()


def test_a_sweep_file_cannot_score_against_code(crib):
    assert refused(crib("sweep", written("sweep.yaml", {"seeds": 1, "opponents": {"a": "mine.py:bot"}})))


@pytest.mark.filterwarnings("ignore:rival has no effect")
def test_a_runs_own_config_is_a_file_too(crib):
    options = {"seeds": 1, "opponents": "random", "games": 2, "curve_games": 0, "progress": False}
    crib_agents.sweep(TINIEST, "out", set={"rival": "mine.py:bot"}, **options)
    run = Path("out/runs/run/seed-1")
    Path("ran").unlink()
    assert refused(crib("train", run / "config.yaml", "--resume"))
    assert crib("train", run / "config.yaml", "--resume", "--trust-pickle").status == 0
    assert crib("train", run / "config.yaml", "--resume", "--set", "rival=mine.py:bot").status == 0

    (run / "config.yaml").write_text((run / "config.yaml").read_text().replace("mine.py:bot", "cmd:true"))
    with pytest.raises(CribError, match=r"config\.yaml names cmd:true"):
        crib_agents.sweep(TINIEST, "out", set={"rival": "mine.py:bot"}, **options)
