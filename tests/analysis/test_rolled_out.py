"""What the roll-outs of advice show, and what they may claim."""

import re
from dataclasses import replace

import numpy as np
import pytest

from crib_agents import advise, load
from crib_agents.analysis.analyst import ORDINARY, Analyst
from crib_agents.analysis.moves import PositionMoves
from crib_agents.analysis.position import read_position
from crib_agents.analysis.valuation import RANKINGS, Valuation
from crib_agents.rollouts import RolloutEvaluator
from crib_agents.ui.reasons import sentences
from crib_agents.ui.words import show
from crib_env import CardAgent

SIX = "5H 5C JD QS 2C 9D"
LEAD = {"dealer": False, "played": "", "starter": "2C", "discards": "7H 8H"}

pytestmark = pytest.mark.usefixtures("few_samples")


class LaysItsLowest(CardAgent):
    name = "low"

    def discard(self, view):
        return view.hand[-2:]

    def play(self, view):
        return view.legal[0]


@pytest.mark.parametrize(
    ("setting", "samples"),
    [
        ({}, 64),
        ({"score": (50, 45), "rules": "short"}, 64),
        ({"samples": 100}, 128),
        ({"score": (70, 119)}, 64),
    ],
)
def test_every_figure_has_an_interval_within_what_is_possible(setting, samples):
    found = advise("4H 5C 9D KS", **LEAD | setting).to_json()
    assert found["samples"] == samples
    for option in found["options"]:
        for name in RANKINGS.values():
            low, high = option[f"{name}_ci"]
            assert low <= option[name] <= high and (name == "game_points" or 0 <= low <= high <= 1)
        assert np.ptp(option["game_points_ci"]) > 0 and np.ptp(option["win_chance_ci"]) > 0


@pytest.mark.parametrize(
    ("cards", "setting", "chance"),
    [
        ("5H 9C 4D", {"dealer": True, "played": "5D 2C 3H", "score": "119:120"}, 1),  # it pegs out
        ("5H 5C", {"dealer": False, "played": "5D 9H 5S KC", "score": "110:80"}, 1),  # it counts out first
        ("5C 5D 7H 7S 8C 8D", {"dealer": False, "score": "109:40", "played": None}, 1),
        ("KD", {"dealer": True, "played": "4C 9D 4D 8H 4S QC 4H", "score": "100:115"}, 0),  # they count out
    ],
)
def test_a_certain_result_has_no_interval(cards, setting, chance):
    known = {"starter": "2S", "discards": "AH 3S"} if setting["played"] else {}
    best = advise(cards, **setting, **known).best
    assert best.figure("win") == (chance, (chance, chance))
    assert show("win", *best.figure("win")) == f"{chance:.1%}"


@pytest.mark.parametrize(
    ("value", "ci", "text"),
    [
        (0.455, (0.434, 0.476), "45.5±2.1%"),
        (1, (0.98, 1), ">98.0%"),
        (0.99, (0.975, 1), ">97.5%"),
        (0.99996, (0.99993, 0.99999), ">99.9%"),
        (0, (0, 0.0019), "<0.2%"),
        (0.00001, (0, 0.00002), "<0.1%"),
        (0.995, (0.99, 1), "99.5±0.5%"),
    ],
)
def test_no_interval_is_printed_past_0_or_100_percent(value, ci, text):
    assert show("win", value, ci) == text


def test_the_same_position_gets_the_same_advice():
    first, again = (advise(cards, **LEAD, score=(117, 116)) for cards in ("4H 5C 9D KS", "KS 9D 5C 4H"))
    assert first.to_json() == again.to_json()


def test_every_rolled_out_chance_is_printed_with_its_interval_within_80_columns(crib):
    out = crib("advise", "TH TC TD TS 2C 9D", "--dealer", "--samples", 64, "--against", "greedy").out
    chances = re.findall(r"\S*\d%", out.replace("95%", ""))
    assert len(chances) >= 45 and all(re.search("[±<>]", chance) for chance in chances)
    assert max(map(len, out.splitlines())) <= 80
    assert "later deals are valued as against an ordinary player" in " ".join(out.split())


def test_any_agent_can_be_the_opponent_and_its_habits_count():
    def chance_after_a_five(against):
        advice = advise("4H 5C 9D KS", **LEAD, against=against, samples=256)
        assert advice.to_json()["board_values"] == "strong"
        return next(option for option in advice.options if option.cards == ("5C",)).win_chance_ci

    assert chance_after_a_five(LaysItsLowest())[0] > chance_after_a_five("strong")[1]
    advice = advise("4H 5C 9D KS", **LEAD, against=LaysItsLowest())
    assert (advice.against, advice.dissent) == ("low", None)
    said = sentences(advice, "")
    assert "low plays only this deal: later deals are valued as against a strong player." in said


def test_a_gap_is_claimed_only_once_the_samples_support_it():
    """One sample in 40 may wrongly rule out the best move, so more than 2 in 12 would not be chance."""
    moves = PositionMoves(read_position("4H 5C 9D KS", **LEAD, score=(117, 116)))
    evaluator = RolloutEvaluator(load("heuristic"), load("heuristic"), ORDINARY.results, 64)
    many = Valuation.of(moves, "win", replace(evaluator, samples=8192), moves.every)
    few = [replace(many, rollouts=[replace(evaluator, seed=n).roll_out(moves.cores)]) for n in range(1, 13)]
    assert many.beats.sum() > np.mean([each.beats.sum() for each in few])
    assert sum(each.beats[:, many.worths.argmax()].any() for each in few) <= 2


def test_the_interval_allows_for_a_starter_that_was_left_out():
    def width(**known):
        moves = PositionMoves(read_position("4H 5C 5D 6S", dealer=False, played="", **known))
        return np.ptp(Analyst(ORDINARY, samples=1024).value(moves, moves.every).figures("win")[0].ci)

    assert width() > 2 * width(starter="2C", discards="9H KH")
