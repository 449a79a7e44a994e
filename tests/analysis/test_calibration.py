"""Advice against games that were played out by `python -m benchmarks.played_out`."""

import json

import numpy as np
import pytest

from benchmarks import calibration, played_out
from benchmarks.playouts import reach, worlds
from crib_agents import advise
from crib_agents.analysis.opponents import PLAYED_BY
from crib_env import Agent

CLOSE = [kind for kind in played_out.KINDS if "close" in kind]


def first(n, against, kind):
    return [played for played in played_out.read() if (played.against, played.kind) == (against, kind)][:n]


def test_the_games_were_played_by_the_champion_that_advice_rolls_out():
    assert PLAYED_BY["strong"] == played_out.PLAYER


@pytest.mark.slow
def test_chances_at_a_close_finish_agree_with_games_played_out_as_those_of_the_search_do_not():
    """The target is 1.5 points. The bound adds twice the error of measuring it over 24 positions."""
    sample = [
        played for against in played_out.OPPONENTS for kind in CLOSE for played in first(6, against, kind)
    ]
    advised, searched = (
        calibration.errors([calibration.trial(played, search=search) for played in sample])[0, 1]
        for search in (False, True)
    )
    assert advised < 0.02 < searched


@pytest.mark.slow
def test_a_five_and_a_six_are_not_said_to_gain_against_an_ordinary_player(crib):
    """The search alone says that they do. Played out, they lose about nine points to the best throw."""
    position = "2-5-5-6-Q-Q", "--score", "115-119*"
    assert "throw 5 6 instead" not in " ".join(crib("advise", *position).out.split())
    best, *others = json.loads(crib("advise", *position, "--against", "ordinary", "--json").out)["options"]
    option = next(option for option in others if option["discard"] == ["5", "6"])
    assert not option["equal"] and option["win_chance"] < best["win_chance"]


def test_the_figures_that_are_checked_are_those_that_advice_gives(few_samples):
    played = next(played for played in first(20, "ordinary", CLOSE[1]) if played.view.discarding)
    options = advise(played.view, against="ordinary").options
    chances = {played.view.action_for(option.cards): option.win_chance for option in options}
    assert calibration.trial(played).advised[:, 1].tolist() == [chances[action] for action in played.actions]


class LeadsAnyCard(Agent):
    def act(self, views, keys):
        led = views["hand"][np.arange(len(views)), keys % 4]
        return np.where(views["starter"] < 0, keys % 15, 15 + led // 4)


@pytest.mark.slow
def test_the_hidden_hands_hold_a_second_card_of_the_rank_led_as_often_as_dealt_hands_do():
    opponent, rng = LeadsAnyCard(), np.random.default_rng(0)
    decision = reach(opponent, opponent, np.array([60, 60]), True, 1, rng)
    view, hands = decision.view[0], worlds(decision, opponent, 4000, rng)["dealt"][:, 1]
    rank = view["plays"][0] >> 2
    unseen = 3 - np.sum(np.r_[view["hand"][:4], view["discards"], view["starter"]] >> 2 == rank)
    # A random lead says nothing of the other five cards, which come from 44. The standard error is 0.009.
    assert np.mean((hands >> 2 == rank).sum(axis=1) - 1) == pytest.approx(5 * unseen / 44, abs=0.035)


@pytest.mark.parametrize("against", played_out.OPPONENTS)
@pytest.mark.slow
def test_the_crib_column_agrees_with_real_cribs(against):
    assert abs(calibration.crib_errors(against, 6, 2000, np.random.default_rng(0)).mean()) < 0.06
