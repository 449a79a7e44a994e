"""An agent is played under the rules that it was trained for, unless others are given."""

import io
import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from policies import write_policy
from runs import TINIEST

from crib_agents import advise, equilibrium_loss, evaluate, exploit, load, tournament, train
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


def test_a_run_records_its_rules_and_one_that_starts_from_it_keeps_them():
    def rules(out, **changes):
        train(TINIEST, out, set=changes, progress=False)
        assert train(TINIEST, out, set=changes, progress=False, resume=True).own_rules == load(out).own_rules
        return load(out).own_rules

    assert rules("a", rules="short") == rules("b", start_from="a") == PRESETS["short"]
    assert rules("c", start_from="a", rules="standard") == Rules()


def test_the_bot_takes_a_request_without_rules_to_be_under_them(crib, monkeypatch):
    request = {"op": "discard", "hand": SIX.split(), "dealer": True, "my_score": 90, "opp_score": 0}
    for more, status in (({}, 2), ({"rules": "standard"}, 0)):  # a game to 61 has no such score
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(json.dumps(request | more).encode())))
        assert crib("bot", "short").status == status
