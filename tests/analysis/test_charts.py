import json
import random
from statistics import fmean

import naive
import numpy as np
import pytest

from crib_agents import advise, load
from crib_env import SeatView
from crib_env.cards import DECK, RANKS
from crib_env.statistics.board import PONE, measured_board


@pytest.fixture(autouse=True)
def few_hands(monkeypatch):
    monkeypatch.setattr("crib_agents.analysis.charts.CRIB_HANDS", 8000)
    monkeypatch.setattr("crib_agents.analysis.charts.COMMON_HANDS", 1)


@pytest.fixture
def chart(crib):
    def chart(name, *args):
        outcome = crib("chart", name, *args, "--json")
        assert outcome.status == 0, outcome.err
        return json.loads(outcome.out)[name]

    return chart


@pytest.mark.slow
def test_the_crib_means_are_those_of_cribs_dealt_out(chart):
    cribs, rng, opponent = chart("cribs", "--against", "ordinary"), random.Random(1), load("heuristic")
    for role, thrown in ("dealer", ["5H", "5C"]), ("pone", ["TH", "KC"]), ("dealer", ["2H", "3C"]):
        counts = []
        for _ in range(300):
            cards = rng.sample([card for card in DECK if card not in thrown], 11)
            theirs = SeatView.build(cards[:6], dealer=role == "pone").ask(opponent)
            counts += [sum(naive.show([*thrown, *theirs], cut, True).values()) for cut in cards[6:]]
        a, b = (RANKS.index(card[0]) for card in thrown)
        assert cribs[role][a][b] == cribs[role][b][a] == pytest.approx(fmean(counts), abs=0.3)
    assert np.mean(cribs["pone"]) > np.mean(cribs["dealer"]) + 0.3  # a dealer feeds their own crib


def test_the_board_has_every_score_from_the_one_given_with_mine_down(chart):
    board = chart("board", "--score", "100:90")
    assert (board["rows"][0], board["columns"][0], np.shape(board["pone"])) == ("100", "90", (21, 31))
    assert board["pone"][15][4] == pytest.approx(measured_board()[PONE, 6, 27], abs=1e-4)
    assert board["dealer"][20][25] > 0.9 > board["pone"][20][29]  # the dealer is sure to peg one
    assert (
        chart("board", "--score", "100:90", "--against", "ordinary")["dealer"][0][0] > board["dealer"][0][0]
    )


def test_the_board_in_game_points_counts_the_skunk_of_the_rules(chart):
    points = chart("board", "--score", "120:60", "--rank", "points", "--rules", "tournament")["dealer"][0]
    assert (points[0], points[40]) == pytest.approx((3, 2), abs=0.01)


@pytest.mark.slow
def test_a_five_is_the_worst_lead_and_every_hand_has_one_best(chart):
    leads = chart("leads", "--hands", 40)
    ranks = {led["rank"]: led for led in leads["ranks"]}
    assert max(ranks, key=lambda rank: ranks[rank]["cost"]) == "5"
    assert ranks["4"]["best"] > ranks["5"]["best"]
    assert sum(led["best"] * led["held"] for led in ranks.values()) == pytest.approx(leads["hands"])
    [common] = leads["common"]
    options = advise(common["hand"], "heuristic", dealer=False, played="").options
    assert common["costs"] == pytest.approx(
        {o.cards[0]: options[0].win_chance - o.win_chance for o in options}
    )


@pytest.mark.slow
def test_all_are_printed_within_80_columns_and_drawn(crib, tmp_path):
    path = tmp_path / "charts.svg"
    out = crib("chart", "--hands", 10, "--rank", "points", "--plot", path).out
    assert max(map(len, out.splitlines())) <= 80
    for words in "your own crib", "their crib", "when they deal next", "game points that leading it gives up":
        assert words in " ".join(out.split())
        assert words in path.read_text()


@pytest.mark.parametrize("name", ["chart.png", "chart.SVG", "chart.pdf"])
@pytest.mark.slow
def test_a_plot_replaces_an_earlier_one_and_nothing_else(crib, tmp_path, name):
    path = tmp_path / name
    command = "chart", "board", "--score", "120:119", "--plot", path
    assert [crib(*command).status for _ in range(2)] == [0, 0]
    path.write_text("a photograph")
    assert "not a chart" in crib(*command).err
    assert path.read_text() == "a photograph"


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["crib"], "Did you mean 'cribs'"),
        (["--plot", "chart.jpg"], ".png, .svg, .pdf"),
        (["--against", "weak"], "strong, ordinary"),
        (["--against", "greedy"], "take no agent"),
        (["--rank", "point"], "Did you mean 'points'"),
        (["--score", "61:0", "--rules", "short"], "each below 61"),
    ],
)
def test_a_bad_command_is_explained_before_any_work(crib, args, message):
    outcome = crib("chart", *args)
    assert (outcome.status, outcome.out, message in outcome.err) == (2, "", True)
