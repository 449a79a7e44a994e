import copy
import pickle

import pytest
from playing import finished, in_play, lay

from crib_env import CribError, Game, IllegalMoveError, Rules
from crib_env.agent import Baseline
from crib_env.rules import get_rules

HANDS = ["AS 2D 5H 5C 9S KD", "3C 4C 7H 8H JD QS"]


def dealt():
    game = Game(seed=0, first_dealer=0)
    game.deal(HANDS, "6D")
    return game


def near_31():
    game = in_play("KC 9D AH 9S", "QH 8H 2S 8S")
    lay(game, "KC QH 9D")
    return game


@pytest.mark.parametrize(
    ("make", "step", "message"),
    [
        (dealt, lambda game: game.discard(0, "AS 3C"), "Cannot discard 3C: the hand is AS 2D"),
        (dealt, lambda game: game.discard(0, "AS AS"), "AS appears twice"),
        (dealt, lambda game: game.discard(0, "AS"), "Expected 2 cards"),
        (dealt, lambda game: game.play("AS"), "discards have not both been made"),
        (dealt, lambda game: game.deal(), "Cannot deal now"),
        (Game, lambda game: game.discard(0, "AS 2D"), "has not been dealt"),
        (near_31, lambda game: game.play("8H"), "from 29 past 31. Play one of 2S"),
        (near_31, lambda game: game.play("AH"), "Cannot play AH"),
        (near_31, lambda game: game.move(0, "AH"), "the other's turn"),
        (lambda: finished(Game(seed=0)), lambda game: game.deal(), "the game is over"),
    ],
)
def test_an_illegal_move_is_named_and_changes_nothing(make, step, message):
    game = make()
    before = game.core.tobytes(), list(game.events), game.deals
    with pytest.raises(IllegalMoveError, match=message):
        step(game)
    assert (game.core.tobytes(), game.events, game.deals) == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rules": "standrd"}, "Did you mean 'standard'"),
        ({"rules": {"targt": 61}}, "Did you mean 'target'"),
        ({"rules": {"target": 0}}, "target must be"),
        ({"rules": {"game_points": [3, 2, 1]}}, "game_points must be"),
        ({"scores": (121, 0)}, "from 0 to 120"),
        ({"scores": (-1, 0)}, "from 0 to 120"),
        ({"first_dealer": 2}, "0 or 1"),
        ({"seed": -1}, "seed must be"),
    ],
)
def test_a_bad_set_up_is_named(options, message):
    with pytest.raises(CribError, match=message):
        Game(**options)


def test_options_override_a_preset():
    assert get_rules({"preset": "traditional", "target": 61}) == Rules(61, True, (1, 1, 2))


def test_a_card_cannot_be_dealt_twice():
    game = Game()
    with pytest.raises(CribError, match="KD appears twice, in seat 0's hand and in the starter"):
        game.deal(HANDS, "KD")
    assert (game.phase, game.deals) == ("deal", ())


def test_the_seed_draws_the_cards_that_are_not_given():
    for seed in range(50):
        game = Game(seed=seed)
        game.deal([HANDS[0], None])
        (deal,) = game.deals
        assert deal.hands[0] == ("AS", "2D", "5C", "5H", "9S", "KD")
        assert len({*deal.hands[0], *deal.hands[1], deal.starter}) == 13


def test_discards_come_in_either_order_and_once_each():
    game = dealt()
    assert len(game.legal_moves(1)) == 15
    game.discard(1, "jd qs")
    assert (game.legal_moves(1), game.to_act, game.view(1).starter) == ([], 0, None)
    with pytest.raises(IllegalMoveError, match="discarded already"):
        game.discard(1, "3C 4C")
    assert [(event.kind, event.cards) for event in game.discard(0, "AS 9S")] == [
        ("discard", ()),
        ("starter", ("6D",)),
    ]


def test_a_forced_card_waits_to_be_laid():
    game = near_31()
    assert (game.legal_moves(1), game.legal_moves(0)) == ([("2S",)], [])


def test_events_name_the_cards_that_score():
    events = lay(in_play("4C 5D AH 9S", "6H 5S 2S 8S"), "4C 6H 5D 5S")
    assert [(e.kind, e.cards, e.count, e.scores) for e in events if e.points] == [
        ("fifteen", ("4C", "6H", "5D"), 15, (2, 0)),
        ("run", ("4C", "6H", "5D"), 15, (5, 0)),
        ("pair", ("5D", "5S"), 20, (5, 2)),
    ]


def test_a_seed_gives_the_same_cards_whatever_is_played():
    one, other = finished(Game(seed=5), seed=1), finished(Game(seed=5), seed=2)
    assert one.deals[0].plays != other.deals[0].plays
    assert [(d.hands, d.starter) for d in one.deals[:6]] == [(d.hands, d.starter) for d in other.deals[:6]]


@pytest.mark.parametrize(
    "clone", [Game.copy, copy.copy, copy.deepcopy, lambda g: pickle.loads(pickle.dumps(g))]
)
def test_a_copy_goes_on_alone(clone):
    game = dealt()
    twin = finished(clone(game))
    assert (game.phase, len(game.events), len(game.deals)) == ("discard", 1, 1)
    assert finished(game).events == twin.events


def test_any_agent_can_be_asked_for_its_move():
    game = in_play("5C 9D AH 9S", "KH 8H 2S 8S")
    game.play("5C")
    assert game.ask(Baseline("greedy"), 1) == ("KH",)
    with pytest.raises(IllegalMoveError, match="other's turn"):
        game.ask(Baseline("greedy"), 0)
