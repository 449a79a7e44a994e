"""Version 1 of the benchmark's protocol, and the reference results. If a pin here fails, mend the code."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

import crib_agents
from crib_agents.arena.match import BLOCK_PAIRS
from crib_agents.benchmarking import OPPONENTS, BenchmarkOptions, parts_of
from crib_env import SeatView
from scripts import reference_results

FIXTURE = Path(__file__).parents[1] / "fixtures/benchmark-format-1.json"
PROTOCOL = [  # opponent, games, seed and Elo
    ("champion-2", 10_000, 121000000, 0),
    ("champion-1", 10_000, 121000001, -10),
    ("heuristic", 4_000, 121000002, -42),
    ("greedy", 2_000, 121000003, -163),
    ("random", 1_000, 121000004, -905),
]
FRACTION = 0.05  # a whole block against each champion, and enough games against the heuristic to fit the luck


@pytest.fixture(scope="module")
def result():
    return crib_agents.benchmark("greedy", fraction=FRACTION)


def test_the_opponents_games_and_seeds_in_the_code_and_in_the_docs():
    full = BenchmarkOptions()
    assert [(o.name, full.games_against(o), full.seed_against(o), o.elo) for o in OPPONENTS] == PROTOCOL
    assert full.departures == [] and BLOCK_PAIRS == 250  # each block draws its own deals to measure luck by
    page = reference_results.PAGE.with_name("evaluation.md").read_text("utf-8")
    assert all("| `{}` | {:,} | {} | {} |".format(*row) in page for row in PROTOCOL)


def test_the_parts_of_the_game():
    play = {"hand": "2D 5H 5C KD", "discards": "AS 9S", "starter": "6D"}
    views = [
        SeatView.build(**cards, dealer=False, my_score=mine, opp_score=theirs).to_core()
        for mine, theirs in ((104, 104), (105, 0), (0, 105))
        for cards in ({"hand": "AS 2D 5H 5C 9S KD"}, play)
    ]
    assert parts_of(np.concatenate(views, dtype=views[0].dtype)).tolist() == [0, 1, 2, 2, 2, 2]


@pytest.mark.slow
def test_the_first_games_give_the_stored_figures(result):
    """Another processor may round a champion's sums differently. So those matches may differ by one game."""
    stored, today = json.loads(FIXTURE.read_bytes()), result.to_json()
    assert today.keys() >= stored.keys() and today["agent"] == stored["agent"]
    assert (today["format"], today["version"], today["rules"]) == (1, 1, "standard")
    game = 1.1 / (FRACTION * 10_000)  # with a little for the luck that moves with it
    for old, new in zip(stored["results"], today["results"], strict=True):
        assert new.keys() >= old.keys() and (new["opponent"], new["seed"]) == (old["opponent"], old["seed"])
        slack = game if old["opponent"].startswith("champion") else 1e-6
        for key in ("win_rate", "adjusted_win_rate", "adjusted_win_rate_ci", "skunked_rate"):
            assert new[key] == pytest.approx(old[key], abs=slack), (old["opponent"], key)
    for old, new in zip(stored["swaps"], today["swaps"], strict=True):
        assert new["part"] == old["part"] and new["gain_ci"] == pytest.approx(old["gain_ci"], abs=game)
    assert today["score_ci"] == pytest.approx(stored["score_ci"], abs=game)
    assert today["elo_ci"] == pytest.approx(stored["elo_ci"], abs=1)  # one game is 0.7 Elo here


@pytest.mark.slow
def test_the_names_of_the_result(result):
    champions = [result.matches[name].estimate("adjusted_win_rate") for name in ("champion-1", "champion-2")]
    assert result.score_ci[0] < result.score < result.score_ci[1]
    assert result.score == pytest.approx(np.mean([rate.value for rate in champions]))
    assert (result.version, result.full_protocol, result.exploitability) == (1, False, None)
    assert result.elo.high < 0 and list(result.swaps) == ["discards", "pegging", "finish"]
    (row,) = result.rows()
    assert row.keys() <= reference_results.read_rows()[0].keys()
    assert (row["score_low"], row["gain/finish"]) == (result.score_ci[0], result.swaps["finish"].value)
    assert [row["games"] for row in result.rows("matches")] == [500, 500, 200, 100, 50]
    assert result.rows("swaps")[1]["gain_high"] == result.swaps["pegging"].high
    for text in (repr(result), result._repr_html_(), result.to_markdown(), result.to_latex()):
        assert f"{100 * result.score:.1f}" in text and text.count("(not the full protocol)") == 3
        assert re.search(r"only 5\\?% of the games", text)


def test_the_docs_tables_are_those_of_the_data():
    rows, page = reference_results.read_rows(), reference_results.PAGE.read_text("utf-8")
    assert reference_results.page_with(rows) == page != reference_results.page_with(rows[1:])
    commands = {entry.name: entry for entry in reference_results.entries()}
    for row in rows:
        entry = commands[row["agent"]]
        assert (row["version"], row["benchmark_command"]) == (1, f"crib benchmark {entry.benchmark}")
        assert row["train_command"] == (entry.train and f"crib train {entry.train}")
