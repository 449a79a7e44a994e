import numpy as np
import pytest
from playing import episode, make, random_steps

from crib_env import CardAgent, CribError, Game, IllegalMoveError, SeatView
from crib_env.core.actions import masks_of
from crib_env.core.view import VIEW, fill_view

POSITION = {
    "hand": "2D 5H 5C",
    "played": [["opp", "4C"], ["me", "KD"], ["opp", "3C"]],
    "discards": "AS 9S",
    "starter": "6D",
    "dealer": True,
}


def test_every_position_of_a_game_converts_both_ways_and_passes_the_checks():
    for seed in range(10):
        for game in random_steps(Game("traditional", seed), seed):
            if game.to_act is None:
                continue
            view, views = game.view(game.to_act), np.zeros(1, VIEW)
            fill_view(views[0], game.core, game.to_act)
            assert view.to_core() == views
            assert SeatView.build(**vars(view)) == view
            actions = np.flatnonzero(masks_of(views)).tolist()
            assert sorted({view.action_for(move) for move in game.legal_moves(game.to_act)}) == actions
            assert [view.action_for(view.cards_for(action)) for action in actions] == actions


def test_count_pile_and_legal_cards_follow_from_the_rest():
    view = SeatView.build(**POSITION)
    assert (view.count, view.pile, view.legal) == (17, ("4C", "KD", "3C"), ("2D", "5C", "5H"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"hand": "2D 5H"}, "must make four"),
        ({"hand": "2D 5H 6D"}, "6D appears twice"),
        ({"discards": "AS"}, "Expected 2 cards for the discards"),
        ({"starter": None}, "needs the starter"),
        ({"dealer": False}, "other player's turn"),
        ({"dealer": "yes"}, "true or false"),
        ({"my_score": 121}, "my_score must be"),
        ({"played": [["opp", "4C"], ["me", "KD"]]}, "opponent's turn"),
        ({"played": [["opp", "KC"], ["me", "KD"], ["opp", "8C"], ["opp", "AC"]]}, "other player's turn"),
        ({"played": [["you", "4C"]]}, "played must list"),
        ({"played": 3}, "played must list"),
        ({"count": 16}, "make it 17"),
        ({"pile": ["3C"]}, "pile disagrees"),
        ({"legal": ["2D"]}, "legal disagrees"),
        ({"played": [], "discards": [], "starter": None}, "Expected 6 cards"),
    ],
)
def test_a_position_that_no_game_reaches_is_refused(change, message):
    with pytest.raises(CribError, match=message):
        SeatView.build(**POSITION | change)


class Dice(CardAgent):
    name = "dice"

    def discard(self, view):
        return self.rng.sample(view.hand, 2)

    def play(self, view):
        return self.rng.choice(view.legal)


def test_a_card_agents_chance_repeats_with_the_seed():
    env = make(opponent=Dice())
    first, second = ([step[0] for step in episode(env, env.reset(seed=1)[1])] for _ in range(2))
    assert np.array_equal(first, second)
    view = SeatView.build("A♠ 2♦ 5♥ 5♣ 9♠ K♦", dealer=True)
    assert len({view.ask(Dice(), key) for key in range(200)}) == 15


def test_a_card_agents_illegal_move_is_put_down_to_it():
    class Cheat(Dice):
        def play(self, view):
            return "JS"

    with pytest.raises(IllegalMoveError, match=r"dice made an illegal move\. Cannot play JS"):
        SeatView.build(**POSITION).ask(Cheat())
