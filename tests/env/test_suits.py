"""Of two cards of one rank, each is as likely to be laid, so a suit tells the opponent nothing."""

import json

import gymnasium as gym
import numpy as np
import pytest
from scipy.stats import binomtest

from crib_agents.players.program import reply_for
from crib_env import CardAgent, Game, Games, SeatView, pettingzoo_env
from crib_env.agent import Baseline
from crib_env.cards import DECK
from crib_env.core.view import decision_key
from crib_env.encoders import unpack_views

N = 400
LAY_FIVE, LAY_KING, THROW_FIRST_TWO = 19, 27, 0
FIVES, OTHER = "AC 2C 5C 5S 8D 9D", "AD 2D TC JC QC KC"
OPENING = {"hands": [FIVES, OTHER], "starter": "3H", "dealer": 1}
PLAYED = [("me", "AH"), ("opp", "2H")]


class Fives(CardAgent):
    """Throws its two lowest cards, and always names the lowest card that it can lay."""

    def discard(self, view):
        return view.hand[:2]

    def play(self, view):
        return view.legal[0]


def assert_fair(heads):
    assert len(heads) >= 100 and binomtest(int(np.sum(heads)), len(heads)).pvalue > 0.001


def at_the_lead(seed):
    game = Game(seed=seed, first_dealer=1)
    game.deal([FIVES, OTHER], "3H")
    game.discard(0, "AC 2C")
    game.discard(1, "AD 2D")
    return game


def test_game_draws_for_an_agent_whatever_its_key_and_lays_the_card_that_it_is_given():
    games = [at_the_lead(seed) for seed in range(N)]
    clubs = np.array([game.ask(Fives(), 0) == ("5C",) for game in games])
    assert_fair(clubs)
    for seat in range(2):
        keys = np.array([decision_key(game.core, seat) for game in games])
        assert_fair(clubs == keys & 1)
        assert_fair(clubs == keys >> 31)
    for game, card in zip(games, ["5C", "5S"] * 10, strict=False):
        game.play(card)
        assert game.view(1).pile == (card,)


@pytest.mark.parametrize("seat", [0, 1])
def test_the_learner_and_the_opponent_of_cribbage_v0(seat):
    envs = gym.make_vec("crib_env:Cribbage-v0", N, opponent=Fives())
    envs.reset(seed=0, options=OPENING | {"hands": [FIVES, OTHER][:: 1 - 2 * seat], "dealer": 1 - seat})
    observations = envs.step(np.full(N, THROW_FIRST_TWO))[0]
    if seat == 0:
        observations = envs.step(np.full(N, LAY_FIVE))[0]
    assert_fair(unpack_views(observations)["plays"][:, 0] == DECK.index("5C"))


def test_pettingzoo():
    env, led = pettingzoo_env(), []
    for seed in range(N):
        env.reset(seed=seed, options=OPENING)
        for action in (THROW_FIRST_TWO, THROW_FIRST_TWO, LAY_FIVE):
            env.step(action)
        led.append(unpack_views(env.observe("player_1")["observation"][None])["plays"][0, 0])
    assert_fair(np.array(led) == DECK.index("5C"))


def test_a_forced_card_in_a_batch_of_games():
    view = SeatView.build("5C 5S KC", dealer=False, discards="AC 2C", starter="3H", played=PLAYED)
    games = Games.from_view(view, N, seed=0)
    games.step(np.full(N, LAY_KING))  # which leaves only the fives
    games.step(games.ask(Baseline("random")))
    views = games.views(0)[games.deal_number == 1]
    third = [view["plays"][view["mine"] == 1][2:3].tolist() for view in views]
    assert_fair([cards == [DECK.index("5C")] for cards in third if cards])


def test_the_opponent_in_pegging_v0_sees_every_suit_led_as_often():
    class Watcher(Baseline):
        def act(self, views, keys):
            led.extend(views["plays"][views["n_played"] == 1, 0])
            return super().act(views, keys)

    led = []
    envs = gym.make_vec(
        "crib_env:Pegging-v0", 4 * N, opponent=Watcher("random"), ranks="A23", hands="uniform"
    )
    envs.step(envs.reset(seed=0)[1]["action_mask"].argmax(axis=1))
    assert_fair(np.array(led) % 4 < 2)


def test_a_view_alone_draws_by_what_only_its_seat_knows():
    """This is how `crib bot` answers, which has no game."""
    throws = [(a, b) for a in DECK[:16] for b in DECK[36:] if a != "3H"]
    views = [SeatView.build("5C 5S 8D 9D", dealer=False, discards=cards, starter="3H") for cards in throws]
    replies = [json.loads(reply_for(view.ask(Fives()), view.legal))["card"] for view in views]
    assert_fair(np.array(replies) == "5C")
    assert replies == [view.cards_for(LAY_FIVE)[0] for view in views]
    assert {reply_for(view.ask(Fives()), ("5S", "8D")) for view in views} == {'{"card": "5S"}'}
