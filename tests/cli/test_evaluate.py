import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import bots
import pytest
from policies import write_policy

SCRIPT = Path(__file__).parents[2] / "evaluate.py"
RATES = ("win_rate", "skunk_rate", "skunked_rate", "double_skunk_rate", "double_skunked_rate")


@pytest.fixture
def evaluate(crib):
    def run(*args):
        status, out, err = crib("evaluate", *args, "--json")
        assert status == 0, err
        return json.loads(out)["results"]

    return run


def test_with_no_opponent_it_plays_the_baselines(evaluate):
    results = evaluate("greedy", "--games", 199)
    assert [(r["opponent"], r["games"]) for r in results] == [
        ("random", 200),
        ("greedy", 200),
        ("heuristic", 200),
    ]
    assert results[0]["win_rate"] > results[1]["win_rate"] > results[2]["win_rate"]
    for result in results:
        for key in RATES:
            low, high = result[f"{key}_ci"]
            assert 0 <= low <= result[key] <= high <= 1 and low < high


@pytest.mark.slow
def test_workers_change_neither_results_nor_records(evaluate, tmp_path):
    args = (write_policy(tmp_path / "p.safetensors"), "random", "greedy", "--games", 1200, "--rules", "short")
    one, three = (evaluate(*args, "--workers", n, "--record", tmp_path / str(n)) for n in (1, 3))
    assert one == three
    records = (tmp_path / "1").read_text()
    assert records == (tmp_path / "3").read_text() and records.count("\n") == 2400


@pytest.mark.slow
def test_workers_do_not_change_where_a_match_stops(evaluate):
    args = ("heuristic", "greedy", "random", "--precision", 0.02)
    assert evaluate(*args) == evaluate(*args, "--workers", 2)


def test_precision_stops_at_the_first_block_that_is_narrow_enough(evaluate):
    (result,) = evaluate("heuristic", "greedy", "--precision", 0.015)
    (fewer,) = evaluate("heuristic", "greedy", "--precision", 0.015, "--games", result["games"] - 500)
    widths = [r["adjusted_win_rate_ci"][1] - r["adjusted_win_rate_ci"][0] for r in (result, fewer)]
    assert widths[0] <= 0.03 < widths[1]
    assert result["precision"]["reached"] and not fewer["precision"]["reached"]


def test_the_sequential_test_decides_or_says_that_it_has_not(evaluate, crib):
    results = evaluate("greedy", "random", "greedy", "heuristic", "--sprt")
    assert [r["sprt"]["decision"] for r in results] == ["stronger", "not_stronger", "not_stronger"]
    assert results[0]["sprt"]["margin"] == 0.01
    out = crib("evaluate", "greedy", "greedy", "--sprt", "--margin", 0.02, "--games", 4).out
    assert "50% against 52%: undecided" in out


def test_a_game_too_short_for_a_show_has_no_hand_figures(evaluate, tmp_path):
    (result,) = evaluate(
        "greedy", "random", "--games", 4, "--rules", "target=1", "--html", tmp_path / "r.html"
    )
    assert result["dealer_crib"] is None and result["dealer_pegging"] is not None


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("--games 0", "--games"),
        ("--workers 0", "--workers"),
        ("--precision 5", "fraction"),
        ("--precision nan", "fraction"),
        ("--sprt --margin 0", "fraction"),
        ("--margin 0.02", "Add --sprt"),
        ("--sprt --precision 0.01", "Choose one"),
        ("--timeout 0", "timeout"),
        ("--html none/r.html", "no folder none"),
        ("--csv .", "is a folder"),
        ("--csv r --html r", "Choose another name"),
        ("p.safetensors --record p.safetensors", "Choose another name"),
        ("--games 2.5", "whole number"),
        ("--html old", "not an HTML report"),
        ("--csv old", "not a CSV report"),
        ("--record old", "not a file of game records"),
        ("gredy --record old", "Did you mean 'greedy'"),
    ],
)
def test_a_mistake_stops_it_before_any_game_or_file(crib, args, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("old").write_text("kept")
    write_policy(tmp_path / "p.safetensors")
    status, out, err = crib("evaluate", "greedy", "random", *args.split())
    assert (status, out) == (2, "") and message in err
    assert Path("old").read_text() == "kept" and len(os.listdir()) == 2


def start(*args):
    command = [sys.executable, SCRIPT, *map(str, args)]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, process_group=0
    )


def wait_for(file, process):
    while not (file.exists() and file.stat().st_size):
        assert process.poll() is None, process.communicate()
        time.sleep(0.05)


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.posix
@pytest.mark.slow
def test_ctrl_c_reports_the_finished_blocks_and_ends_the_bots(workers, evaluate, tmp_path):
    pids, record, rules = tmp_path / "pids", tmp_path / "games", ("--rules", "target=10")
    options = ("--games", 10**9, "--workers", workers, "--record", record, "--json", *rules)
    process = start("greedy", bots.spec("none", 0, pids), *options)
    wait_for(record, process)
    os.killpg(process.pid, signal.SIGINT)  # as a terminal does
    out, err = process.communicate(timeout=60)
    report = json.loads(out)
    assert (process.returncode, err, report["complete"]) == (130, "", False)
    assert report["games"] % 500 == 0 and report["games"] == record.read_text().count("\n")
    (whole,) = evaluate("greedy", bots.spec(), "--games", report["games"], *rules)
    assert report["results"] == [whole | {"opponent": report["agents"][1]["name"]}]
    assert not bots.running(pids)


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.posix
@pytest.mark.slow
def test_a_hung_bot_does_not_outlive_a_killed_match(workers, tmp_path):
    process = start("greedy", bots.spec("hang", 0, tmp_path / "pids"), "--games", 2, "--workers", workers)
    wait_for(tmp_path / "pids", process)
    process.kill()
    process.communicate(timeout=60)
    assert not bots.running(tmp_path / "pids")


@pytest.mark.parametrize("games", ["1e3", "1,000", "1_000"])
def test_a_number_may_be_spelled_in_any_usual_way(evaluate, games):
    assert evaluate("random", "random", "--games", games, "--seed", games)[0]["games"] == 1000


def test_the_summary_comes_first(crib):
    assert crib("evaluate", "greedy", "--games", 4).out.startswith("Results of greedy")
    assert crib("tournament", "greedy", "random", "--games", 4).out.startswith("Ratings")
