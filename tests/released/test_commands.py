"""The released commands and scripts keep their flags and their JSON keys. Each may gain more."""

import io
import json
import re
import runpy
import shlex
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "tests/fixtures"
CONTEST = "games seed rules workers precision html csv json trust-pickle timeout"
FLAGS = {
    "train": "out seed set resume trust-pickle json",
    "sweep": "grid set seeds seconds opponent games curve-games equilibrium out workers trust-pickle json",
    "evaluate": f"{CONTEST} sprt margin record scores",
    "tournament": f"{CONTEST} checkpoints anchor markdown latex",
    "benchmark": "exploit fraction seed no-swaps workers markdown latex json trust-pickle timeout",
    "exploit": "precision seed ranks json trust-pickle timeout",
    "export": "trust-pickle",
    "solve": "target ranks hands again json",
    "play": "web seed rules match count record resume no-color host port no-browser against rank "
    "trust-pickle",
    "advise": "dealer pone score played starter discards against rank agent rules trust-pickle json",
    "review": "all game seat agent against rank trust-pickle json",
    "enter": "rules opponent resume json",
    "chart": "plot score against rank rules hands json",
    "count": "starter crib json",
    "replay": "moves json",
    "bot": "trust-pickle",
}
SCRIPT_FLAGS = {
    "train.py": FLAGS["train"],
    "evaluate.py": FLAGS["evaluate"],
    "scripts/fit_model.py": "deals seed",
    "scripts/install.py": "torch-index isolated",
    "scripts/reference_results.py": "minutes",
}
OTHER_SCRIPTS = """scripts/count_keeps.py scripts/lurch.py scripts/plot_strength.py examples/bot.py
examples/flawed_champion.py"""  # test_examples.py runs the other examples

TINY = "--set steps=32 --set env.games=8 --set 'ppo={rollout_steps: 4, batch_size: 32}' "
TINY += "--set 'evaluation={times: 1, games: 0, rival_games: 0}'"
RECORD = shlex.quote(str(FIXTURES / "record-format-1.jsonl"))
JSON_COMMANDS = {
    "train": f"train smoke {TINY}",
    "sweep": f"sweep smoke {TINY} --grid ppo.epochs=1,2 --seeds 1 --opponent random --games 2 "
    "--curve-games 2 --workers 1",
    "evaluate": "evaluate champion-1 random --games 4 --precision 0.4",
    "sprt": "evaluate greedy random --games 4 --sprt",
    "tournament": "tournament greedy random heuristic --games 4",
    "exploit": "exploit random --precision 0.2 --ranks A789",
    "solve": "solve --ranks A789",
    "discard": "advise 5H 5C JD QS 2C 9D --dealer",
    "play": "advise 2D 5H 8C --dealer --played '4C KD 3C' --starter 6D --discards 'AS 9S'",
    "review": "review random.jsonl",
    "enter": "enter",
    "chart": "chart --hands 10",
    "count": "count 5H 5D 5S JC --starter 5C",
    "replay": f"replay {RECORD}",
}
SLOW = ("sweep", "exploit", "chart", "review")


def typed(text):
    return io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8")


def missing_flags(flags, help_text):
    return set(flags.split()) - set(re.findall(r"--([a-z-]+)", help_text))


def key_paths(value, path=""):
    """The path to every key in a JSON value, such as `results.win_rate`. Lists add nothing to a path."""
    if isinstance(value, list):
        return set().union(*(key_paths(item, path) for item in value))
    if isinstance(value, dict):
        return set().union(*({path + key} | key_paths(item, f"{path}{key}.") for key, item in value.items()))
    return set()


@pytest.mark.parametrize("command", FLAGS)
def test_the_flags_of_a_command(command, crib):
    status, out, _ = crib(command, "--help")
    assert (status, missing_flags(FLAGS[command], out)) == (0, set())


@pytest.mark.parametrize("script", SCRIPT_FLAGS)
def test_the_flags_of_a_script(script, capsys, monkeypatch):
    monkeypatch.setattr(sys, "argv", [script, "--help"])
    with pytest.raises(SystemExit) as stop:
        runpy.run_path(str(ROOT / script), run_name="__main__")
    assert not stop.value.code and missing_flags(SCRIPT_FLAGS[script], capsys.readouterr().out) == set()


@pytest.mark.parametrize("script", OTHER_SCRIPTS.split())
def test_a_script_is_there_and_its_imports_work(script):
    assert runpy.run_path(str(ROOT / script))["__doc__"]


@pytest.mark.parametrize(
    "case", [pytest.param(case, marks=[pytest.mark.slow] * (case in SLOW)) for case in JSON_COMMANDS]
)
def test_the_json_keys_of_a_command(case, crib, tmp_path, monkeypatch, few_samples):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "stdin", typed("me\nA 2 5 5 9 K\nA 9\nquit\n"))  # for crib enter
    if case == "review":  # a game with mistakes in it
        crib("evaluate", "random", "random", "--games=2", "--rules=short", "--record=random.jsonl")
    status, out, err = crib(*shlex.split(JSON_COMMANDS[case]), "--json")
    assert status == 0, err
    found = key_paths(json.loads(out))
    released = json.loads((FIXTURES / "json-keys.json").read_text("utf-8"))[case]
    if json.loads(out).get("dissent"):  # it is null unless the figures call for one
        released += [f"dissent.{key}" for key in ("option", "against", "gain", "cost")]
    assert [path for path in released if path not in found] == []


def test_the_bot_protocol(crib, monkeypatch):
    board = {"dealer": True, "my_score": 0, "opp_score": 0, "target": 121, "rules": "standard"}
    discard = {"op": "discard", "hand": ["AS", "2D", "5C", "5H", "9S", "KD"], **board}
    play = {
        "op": "play",
        "hand": ["2D", "5C", "5H", "KD"],
        "discards": ["AS", "9S"],
        "starter": "6D",
        **board,
    }
    play |= {"legal": play["hand"], "count": 5, "pile": ["5D"], "played": [["opp", "5D"]]}
    monkeypatch.setattr(sys, "stdin", typed(f"{json.dumps(discard)}\n{json.dumps(play)}\n"))
    thrown, laid = map(json.loads, crib("bot", "greedy").out.splitlines())
    assert len(set(thrown["cards"]) & set(discard["hand"])) == 2 and laid["card"] in play["legal"]
