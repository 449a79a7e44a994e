"""Advice against games that are played out. `python -m benchmarks calibration` plays many more."""

import json

import numpy as np
import pytest

from benchmarks import calibration, played_out
from benchmarks.playouts import Decision, finished_deals, margins, reach, worlds
from crib_agents import advise, load, review
from crib_agents.analysis.analyst import PLAYED_BY
from crib_env import Agent, Game
from crib_env.agent import Baseline

CLOSE = [kind for name, kind in played_out.KINDS.items() if "close" in name]


class Careless(Baseline):
    """It discards well, but lays any card, so that any line of play is one that it may take."""

    def act(self, views, keys):
        return np.where(views["starter"] < 0, super().act(views, keys), Baseline("random").act(views, keys))

    def move_probabilities(self, views):
        anything = Baseline("random").move_probabilities(views)
        return np.where((views["starter"] < 0)[:, None], super().move_probabilities(views), anything)


def some(n, against, kind):
    players, rng = (load("champion"), load(PLAYED_BY[against])), np.random.default_rng(0)
    return [played_out.play(*players, kind, rng) for _ in range(n)]


def as_dealer(hands, starter, laid, scores, opponent):
    """A game at the dealer's second card, and others like it. Each hand is four to keep and two to throw."""
    game = Game(first_dealer=0, scores=scores)
    game.deal(hands, starter)
    dealt, actions = np.array([game.core]), [game.view(0).action_for(hands[0].split()[4:])]
    for seat, hand in enumerate(hands):
        game.discard(seat, hand.split()[4:])
    for card in laid.split():
        actions += [game.view(0).action_for([card])] if game.to_act == 0 else []
        game.play(card)
    return game, worlds(
        Decision(dealt, actions, game.view(0).to_core()), opponent, 1000, np.random.default_rng(0)
    )


@pytest.mark.slow
def test_chances_at_a_close_finish_agree_with_games_played_out():
    """The target is 1.5 points. The bound adds twice the error of measuring it over 24 positions."""
    trials = [
        calibration.trial(played, against)
        for against in PLAYED_BY
        for kind in CLOSE
        for played in some(6, against, kind)
    ]
    assert calibration.errors(trials)[0, 1] < 0.02


@pytest.mark.slow
def test_the_review_gives_a_card_at_the_finish_the_chance_that_it_really_has():
    """Each figure has a standard error of at most 1.6 points."""
    opponent, hands = Careless("heuristic"), ["3D 5S 6D TH KC QS", "2D 8C 7H 7S KD AS"]
    game, hidden = as_dealer(hands, "9S", "2D TH 8C", (114, 113), opponent)
    won = (margins(hidden, game.view(0).action_for(["5S"]), load("champion"), opponent) > 0).mean()
    game.play("5S")
    [choice] = [c for c in review(game, against=opponent).games[0].choices if c.played == ("5S",)]
    assert choice.win_chance == pytest.approx(won, abs=0.06)


@pytest.mark.slow
def test_the_reply_is_that_of_the_opponent_whom_the_chance_assumes():
    """They take 12 if they hold the last five. The standard error of the gap is about 0.15."""
    opponent, hands = load("heuristic"), ["5S TS QD 5D 2D 6D", "2H 5C 8H 9S KC KH"]
    game, hidden = as_dealer(hands, "3C", "2H 5D 5C", (82, 73), opponent)
    deals = finished_deals(hidden, game.view(0).action_for(["5S"]), load("champion"), opponent)
    options = advise(game.view(0), against="ordinary", samples=4096).options
    [reply] = [option.figures["reply_mean"] for option in options if option.cards == ("5S",)]
    assert reply == pytest.approx(12 * (deals["plays"][:, 4] >> 2 == 4).mean(), abs=0.45)


@pytest.mark.slow
def test_a_five_and_a_six_are_not_said_to_gain_against_an_ordinary_player(crib):
    """Played out, they lose about nine points to the best throw."""
    position = "2-5-5-6-Q-Q", "--score", "115-119*"
    assert "throw 5 6 instead" not in " ".join(crib("advise", *position).out.split())
    best, *others = json.loads(crib("advise", *position, "--against", "ordinary", "--json").out)["options"]
    option = next(option for option in others if option["discard"] == ["5", "6"])
    assert not option["equal"] and option["win_chance"] < best["win_chance"]


def test_the_figures_that_are_checked_are_those_that_advice_gives(few_samples):
    [played] = some(1, "ordinary", played_out.Kind(played_out.close_discard, 1, 3, 10))
    options = advise(played.view, against="ordinary").options
    chances = {played.view.action_for(option.cards): option.win_chance for option in options}
    assert calibration.trial(played, "ordinary").advised[:, 1].tolist() == [
        chances[a] for a in played.actions
    ]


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


@pytest.mark.parametrize("against", PLAYED_BY)
@pytest.mark.slow
def test_the_crib_column_agrees_with_real_cribs(against):
    """The column is a sample, with a standard error of about 0.08 for each hand."""
    assert abs(calibration.crib_errors(against, 24, 2000, np.random.default_rng(0)).mean()) < 0.06
