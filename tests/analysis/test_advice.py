"""Advice from Python. Every test should hold for any strong champion."""

import json
from itertools import islice

import numpy as np
import pytest

from benchmarks.played_out import close_card, decisions
from crib_agents import advise, load
from crib_env import CribError, SeatView

LOST = {"dealer": False, "score": (84, 118), "rules": "tournament"}
FIVE_TO_LEAD = {"dealer": False, "played": "", "score": "113:117", "starter": "QC", "discards": "KD AS"}
SIX_ON_OFFER = {"dealer": True, "score": "82:75", "played": "2H 5D 5C", "starter": "3C", "discards": "2D 6D"}

pytestmark = pytest.mark.usefixtures("few_samples")


def test_a_lost_game_is_played_to_escape_the_skunk():
    advice = advise("5H 5C 7D 8S 8H 2C", **LOST, samples=1024)
    assert advice.rank == "points" and advice.skunks_matter
    assert advice.best.skunked_chance < advice.options[-1].skunked_chance - 0.1
    for option in advice.options:  # a loss costs 2, and a skunk 3
        assert option.win_chance < 0.001 and option.skunk_chance == 0
        assert option.game_points == pytest.approx(-2 - option.skunked_chance, abs=0.005)
    assert advise("5H 5C 7D 8S 8H 2C", **LOST, rank="skunked", samples=1024).best.cards == advice.best.cards
    assert advise("5H 5C 7D 8S 8H 2C", **LOST | {"rules": {"game_points": [1, 1, 1]}}).rank == "win"


@pytest.mark.parametrize(
    ("rank", "key"), [("win", "win_chance"), ("points", "game_points"), ("skunk", "skunk_chance")]
)
@pytest.mark.slow
def test_each_ranking_orders_by_its_own_figure(rank, key):
    figures = [
        getattr(o, key) for o in advise("5S TS QD", **SIX_ON_OFFER, rank=rank, against="ordinary").options
    ]
    assert figures == pytest.approx(sorted(figures, reverse=True), abs=1e-5) and figures[0] > figures[-1]


def test_the_results_of_a_move_in_the_play_add_up_to_its_game_points():
    setting = SIX_ON_OFFER | {"score": (100, 72), "rules": "tournament"}
    for o in advise("5S TS QD", **setting).options:
        assert o.skunk_chance > 0.1
        assert o.game_points == pytest.approx(
            4 * o.win_chance - 2 + o.skunk_chance - o.skunked_chance, abs=1e-4
        )


def test_an_ordinary_opponent_pairs_without_a_plan_so_the_six_points_are_safe():
    assert advise("5S TS QD", **SIX_ON_OFFER, against="ordinary", samples=512).best.cards == ("5S",)


def test_a_lead_that_only_one_opponent_lets_pass_is_advised_only_against_that_one():
    def lead(**options):
        return advise("JH 5C 6D 7S", **FIVE_TO_LEAD, samples=512, **options)

    assert lead().best.cards != ("5C",) == lead(against="champion-2").best.cards


@pytest.mark.slow
def test_the_champions_move_gives_way_only_to_one_that_is_better_against_each_kind():
    champion, changed, dissents = load("champion"), 0, 0
    for decision in islice(decisions(champion, champion, close_card, np.random.default_rng(0)), 100):
        view = SeatView.from_core(decision.view[0])
        advice = advise(view, rank="win", samples=512)
        if advice.best is not advice.chosen:
            changed += 1
            for against in "champion", "heuristic", "champion-3":
                there = {o.cards: o.win_chance for o in advise(view, against=against, samples=512).options}
                assert there[advice.best.cards] > there[advice.chosen.cards]
        if dissent := advice.dissent:
            dissents += 1
            there = {
                o.cards: o.win_chance for o in advise(view, against=dissent.against, samples=512).options
            }
            assert dissent.gain == pytest.approx(
                there[dissent.option.cards] - there[advice.best.cards], abs=1e-5
            )
    assert 0 < changed < 20 and dissents


def test_moves_that_differ_only_by_a_suit_are_equal_and_no_others():
    advice = advise("5H 5C 5D 9S KC KD", dealer=False, samples=512)
    assert {option.cards for option in advice.equals} == {("9S", "KC"), ("9S", "KD")}
    assert len(advise("4H 5C 5D 6S KC 9D", dealer=False, samples=512).equals) == 1


def test_the_order_of_typing_changes_nothing():
    lead = {"dealer": False, "played": "", "score": "118:115", "discards": "K 6", "starter": "9"}
    assert advise("J 2 4 8", **lead).options == advise("2 4 8 J", **lead).options


@pytest.mark.slow
def test_suits_count_where_they_were_given():
    lead = {"dealer": False, "played": "", "score": "60:60", "discards": "2 7", "starter": "A"}
    assert advise("3S 5S 9S KS", **lead).best.win_chance > advise("3 5 9 K", **lead).best.win_chance + 0.05

    def hand_mean(cards):
        return next(o for o in advise(cards, dealer=True).options if o.cards == ("2", "7")).figures[
            "hand_mean"
        ]

    assert 4 < hand_mean("3S 5S 9S KS 2 7") - hand_mean("3 5 9 K 2 7") < 4.25
    assert hand_mean("3S 5S 9S K 2 7") == pytest.approx(hand_mean("3 5 9 K 2 7"))


def test_an_x_is_the_mean_of_the_ten_cards():
    def chance(ten):
        options = advise(
            f"{ten} 9 4", dealer=False, played="2 7", starter="3", discards="A A", samples=8192
        ).options
        return next(option for option in options if option.cards == ("9",)).win_chance

    assert chance("x") == pytest.approx(np.mean([chance(ten) for ten in "TJQK"]), abs=0.005)


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (["2 4 Q", "--dealer", "--played", "5 9 K (24)"], "The count is 24."),
        (["7 8", "--dealer", "--played", "3 9 Q 2 5 go"], "me 2, opp 5. The count is 0."),
        (["9 10 Q", "--pone", "--played", "me 4, you 2"], "Played: me 4, opp 2."),
        (["9 10 Q", "--pone", "--played", "me 4, him 2"], "Played: me 4, opp 2."),
        (["King ace x 5 5 2", "--score", "72-66*"], "A 2 5 5 K X as pone, with 72 against 66."),
    ],
)
def test_positions_as_players_write_them(crib, args, said):
    outcome = crib("advise", *args)
    assert outcome.status == 0 and said in outcome.out


def test_each_choice_is_printed_once_and_json_has_all_with_the_agents_probabilities(crib):
    rows = [line for line in crib("advise", "5 5 9 9 9 J", "--dealer").out.splitlines() if "%" in line[30:]]
    assert sum(line.lstrip("*= ")[0] in "59" for line in rows) == 5
    assert len(json.loads(crib("advise", "5 5 9 9 9 J", "--dealer", "--json").out)["options"]) == 15

    view = SeatView.build("2C 3D 7H 8S 9C KD", dealer=False)
    options = json.loads(crib("advise", *view.hand, "--pone", "--json").out)["options"]
    expected = load("champion").probabilities(view)
    assert [o["probability"] for o in options] == pytest.approx(
        [expected[view.action_for(o["discard"])] for o in options]
    )
    assert max(options, key=lambda option: option["probability"])["agent_choice"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"against": "weak"}, "opponent 'weak': give strong, ordinary or an agent"),
        ({"against": ["strong"]}, "Expected an agent"),
        ({"samples": 0}, "samples must be a whole number"),
        ({"samples": 2.5}, "samples must be a whole number"),
        ({"rank": "point"}, "Did you mean 'points'"),
        ({"dealer": "yes"}, "True or False"),
        ({"score": (1, 2, 3)}, "MINE:THEIRS"),
        ({"played": 4}, "must be text"),
        ({"agent": 3}, "Expected an agent"),
        ({"position": SeatView.build("2C 3D 7H 8S 9C KD", dealer=False)}, "Leave out dealer"),
    ],
)
def test_bad_arguments_are_named(given, message):
    with pytest.raises(CribError, match=message):
        advise(**{"position": "2C 3D 7H 8S 9C KD", "dealer": True} | given)
