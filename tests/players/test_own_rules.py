"""An agent is played under the rules that it was trained for, unless others are given."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from policies import write_policy

from crib_agents import advise, equilibrium_loss, evaluate, exploit, load, tournament
from crib_agents.arena.match import play_match
from crib_agents.policy.file import Policy
from crib_env import Agent, CribError, read_records
from crib_env.agent import Baseline
from crib_env.rules import PRESETS, Rules

SIX = "AS 2D 5H 5C 9S KD"


@pytest.fixture(autouse=True)
def policies(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("short", "traditional"):
        Path(name).write_bytes(replace(Policy.read(write_policy(Path(name))), rules=PRESETS[name]).to_bytes())


@pytest.mark.parametrize(
    "command",
    [
        "evaluate short greedy --games=2",
        "evaluate greedy short --games=2",
        "evaluate short champion-1 --games=2",
        "evaluate traditional short --games=2 --rules=short",
        "tournament greedy short --games=2",
        f"advise {SIX} --dealer --agent=short",
    ],
)
def test_a_command_uses_them(crib, command):
    status, out, err = crib(*command.split(), "--json")
    assert status == 0 and '"rules": "short"' in out, err


def test_python_uses_them():
    agent, short = load("short"), PRESETS["short"]
    assert evaluate(agent, games=2).rules == play_match(Baseline("random"), agent, games=2).rules == short
    assert tournament([agent, "greedy"], games=2).to_json()["rules"] == "short"
    assert advise(SIX, agent, dealer=True).position.rules == load("short+search").own_rules == short
    assert (
        evaluate(agent, games=2, rules="standard").rules == evaluate("champion-1", games=2).rules == Rules()
    )


def test_a_person_plays_under_them(crib):
    crib("play", "short", "--record=game.jsonl")
    assert [record.rules for record in read_records("game.jsonl")] == [PRESETS["short"]]


@pytest.mark.parametrize(
    "command",
    [
        "evaluate short traditional",
        "tournament short greedy traditional",
        f"advise {SIX} --dealer --agent=short --against=traditional",
    ],
)
def test_rules_that_differ_must_be_chosen_between(crib, command):
    status, _, err = crib(*command.split())
    assert status == 2 and 'short for "short"' in err and "--rules" in err


class Watching(Agent):
    own_rules = Rules(target=31, three_for_last=True)

    def __init__(self):
        self.targets = set()

    def act(self, views, keys):
        self.targets |= set(np.unique(views["target"]).tolist())
        return Baseline("greedy").act(views, keys)


@pytest.mark.slow
def test_the_exploiter_shows_an_agent_no_other_rules(crib):
    agent, options = Watching(), {"precision": 0.2, "ranks": "A789"}
    equilibrium_loss(agent, 10, ranks="A789")
    assert exploit(agent, **options).match.rules == agent.own_rules and agent.targets == {31}
    agent = Watching()
    assert exploit(agent, rules="short", **options).match.rules == PRESETS["short"] and agent.targets == {61}
    report = json.loads(crib("exploit", "short", "--precision=0.2", "--ranks=A789", "--json").out)
    assert report["rules"] == "short"
    with pytest.raises(CribError, match="only to a target of 121"):
        exploit(agent, rules={"target": 200}, **options)
