"""`evaluate` and `tournament` from Python."""

import json
import threading
from pathlib import Path

import numpy as np
import pytest
from policies import write_run

from crib_agents import evaluate, load, tournament, wrap
from crib_agents.arena.roster import Entrant
from crib_env import CribError, SeatView, read_records

QUICK = {"games": 20, "seed": 3, "rules": "short"}
FLAGS = ("--games", 20, "--seed", 3, "--rules", "short", "--json")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def first_legal():
    return wrap(lambda observations, masks: masks.argmax(1), "cards")


def test_names_and_agents_give_the_commands_results_and_files(crib):
    (printed,) = json.loads(crib("evaluate", "heuristic", "greedy", *FLAGS, "--csv", "a.csv").out)["results"]
    result = evaluate(
        load("heuristic"), "greedy", **QUICK, csv="b.csv", record="games.jsonl", keep_pairs=True
    )
    assert (result.win_rate, list(result.win_rate_ci)) == (printed["win_rate"], printed["win_rate_ci"])
    assert (
        Path("a.csv").read_text() == Path("b.csv").read_text()
        and len(list(read_records("games.jsonl"))) == 20
    )
    assert result.pair_wins.mean() == result.win_rate and f"{result.win_rate:.2%} (" in repr(result)
    several = evaluate("heuristic", {"weak": "random", "fair": load("greedy")}, **QUICK)
    assert list(several) == ["weak", "fair"] and several["fair"].margins == result.margins


def test_a_tournament_is_the_commands_under_short_names(crib):
    printed = json.loads(crib("tournament", "weak=random", "my best=heuristic", *FLAGS).out)
    result = tournament({"weak": "random", "my best": "heuristic"}, **QUICK)
    assert result.to_json() == printed and printed["agents"][0]["spec"] == "random"
    assert list(result.ratings) == ["my best", "weak"] and "1. my best" in repr(result)
    assert result.ratings["weak"].value == printed["ratings"][1]["elo"]
    assert result.results["weak", "my best"].win_rate == printed["results"][0]["win_rate"]


def test_a_path_with_an_equals_sign_stays_a_path_and_a_short_name_covers_a_runs_checkpoints():
    write_run(Path("lr=0.1"), 10, 20)
    assert (load("lr=0.1").name, load("low=lr=0.1").name, load("low=lr=0.1").steps) == ("lr=0.1", "low", 20)
    assert set(tournament(["low=lr=0.1"], games=2, checkpoints=5).ratings) == {"low@10", "low"}


def test_the_callers_agents_are_told_apart_and_left_as_they_were():
    agents = [first_legal(), first_legal()]
    agents[0].close = lambda: pytest.fail("closed")
    assert (
        list(tournament(agents, games=2).results) == [("policy", "policy-2")] and agents[1].name == "policy"
    )


def test_the_callers_agent_keeps_its_probabilities_in_a_roster():
    agent = wrap(lambda observations, masks: -np.arange(28.0) * masks, "cards", outputs="logits")
    borrowed = Entrant.of(agent).load()
    views = SeatView.build("AS 2D 5H 5C 9S KD", dealer=True).to_core().repeat(20)
    keys = np.arange(20) * 2**32 // 20
    assert np.array_equal(borrowed.move_probabilities(views), agent.move_probabilities(views))
    assert np.array_equal(borrowed.act_probabilities(views), agent.act_probabilities(views))
    assert np.array_equal(borrowed.sample(views, keys), agent.sample(views, keys))


def test_a_lambda_goes_to_workers_and_a_lock_is_refused():
    agent = first_legal()
    assert evaluate(agent, "random", **QUICK, workers=2).margins == evaluate(agent, "random", **QUICK).margins
    agent.lock = threading.Lock()
    with pytest.raises(CribError, match="workers=1"):
        evaluate(agent, "random", **QUICK, workers=2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"opponent": lambda o, m: 0}, "crib_agents.wrap"),
        ({"opponent": []}, "at least one opponent"),
        ({"games": 0}, "games must be a whole number"),
        ({"workers": 0}, "workers must be a whole number"),
        ({"margin": 0.1}, "a flag is a keyword"),
    ],
)
def test_a_mistake_is_named(options, message):
    with pytest.raises(CribError, match=message):
        evaluate("random", **options)
