"""A program written against the first release, which uses every Python name that its docs showed."""

import random

import gymnasium as gym
import numpy as np
import pytest

import crib_agents
import crib_env
from crib_agents.arena.match import play_match
from crib_agents.training.vec_env import CribbageVecEnv
from crib_env import (
    Agent,
    CardAgent,
    CribError,
    Game,
    GameRecord,
    IllegalMoveError,
    Rules,
    SeatView,
    count_hand,
    read_records,
    write_records,
)
from crib_env.core.actions import N_ACTIONS, masks_of
from crib_env.core.view import VIEW
from crib_env.encoders import feature_layout

VIEW_FIELDS = """target three_for_last game_points my_score opp_score dealer hand discards starter plays mine
n_played pile_start count"""


class InArrays(Agent):
    def act(self, views, keys):
        assert views.dtype == VIEW and keys.shape == views.shape
        return (masks_of(views) * np.arange(1, N_ACTIONS + 1)).argmax(axis=1)


class InCards(CardAgent):
    def discard(self, view):
        assert isinstance(self.rng, random.Random) and view.starter is None and not view.discards
        return view.hand[-2:]

    def play(self, view):
        assert len(view.pile) <= len(view.played) and view.count < 31 and view.dealer in (True, False)
        assert max(view.my_score, view.opp_score) < view.rules.target
        return view.legal[-1]


def test_the_layouts_of_views_and_features():
    assert list(VIEW.names) == VIEW_FIELDS.split() and VIEW.itemsize == 40 and N_ACTIONS == 28
    starts = (feature_layout.BOARD_AT, feature_layout.PLAY_AT, feature_layout.DISCARDS_AT)
    assert [26 + at for at in (*starts, feature_layout.RANKS_AT)] == [26, 69, 155, 365]


def test_matches():
    heuristic = crib_agents.load("heuristic", trust_pickle=False, timeout=30.0)
    first = play_match(InArrays(), heuristic, games=20, seed=1, rules="standard", keep_pairs=True)
    second = play_match(InCards(), heuristic, games=20, seed=1, keep_pairs=True)
    assert first.win_rate_ci[0] <= first.win_rate == first.pair_wins.mean() <= first.win_rate_ci[1]
    assert first.skunk_rate <= first.win_rate < first.estimate("adjusted_win_rate").ci[1]
    assert first.lead_over(second).ci[0] <= 0 <= first.lead_over(second).ci[1]  # they make the same moves
    heuristic.close()


def test_environments():
    options = {"opponent": InCards(), "rules": Rules(61, False, (1, 2, 2)), "reward": "points"}
    options |= {"episode": "deal", "observation": "cards", "on_illegal": "raise"}
    agent = crib_agents.load("champion")
    env = gym.make("crib_env:Cribbage-v0", render_mode="ansi", **options)
    start = {"scores": [50, 55], "dealer": 1, "hands": ["AS 2D 5H 5C 9S KD", None], "starter": "6D"}
    observation, info = env.reset(seed=0, options=start)
    assert "AS 2D 5C 5H 9S KD" in env.render() and env.unwrapped.action_masks().sum() == 15
    with pytest.raises(IllegalMoveError):
        env.step(27)
    env.step(agent.predict(observation, action_masks=info["action_mask"], deterministic=True)[0])

    envs = gym.make_vec("crib_env:Cribbage-v0", num_envs=3, autoreset_mode="SameStep", **options)
    envs.reset(seed=0)
    assert envs.reset(options={"reset_mask": np.array([True, False, False])})[0].shape == (3, 363)
    games = CribbageVecEnv(3, **options)
    assert games.step(agent.predict(games.reset())[0])[1].shape == (3,)

    both = crib_env.pettingzoo_env(
        rules="short", reward="win", observation="cards", on_illegal="raise", render_mode=None
    )
    both.reset(seed=0, options=start)
    assert both.agents == ["player_0", "player_1"] and both.last()[0]["action_mask"].sum() == 15


def test_games_and_records(tmp_path):
    agent = crib_agents.load("heuristic")
    game = Game("standard", 1, first_dealer=0, scores=[110, 110])
    game.deal(hands=["AS 2D 5H 5C 9S KD", "3C 4C 7H 8H JD QS"], starter="6D")
    assert game.view(0) == SeatView.build("AS 2D 5H 5C 9S KD", dealer=True, my_score=110, opp_score=110)
    assert game.view(0).ask(agent) in game.legal_moves(0)
    game.discard(0, "AS 9S")
    game.discard(1, "JD QS", turn_starter=False)
    assert game.phase == "cut" and game.turn_starter()[0].cards == ("6D",)
    (event,) = game.copy().play("4C")
    assert (event.kind, event.seat, event.points, event.count, event.deal) == ("play", 1, 0, 4, 1)
    while game.winner is None:
        game.deal() if game.phase == "deal" else game.move(game.to_act, game.ask(agent, game.to_act))
    assert game.events[-1].scores == game.scores and game.game_points == 1 and game.dealer in (0, 1)
    assert all(event.show.total == event.points for event in game.events if event.kind == "hand")

    write_records(tmp_path / "games.jsonl", [GameRecord.of(game, players=["north", "south"])])
    (record,) = read_records(tmp_path / "games.jsonl")
    assert record.replay().events == game.events and record.deals == game.deals
    assert next(record.decisions()).cards == ("AS", "9S")


def test_counting():
    show = count_hand("5H 5D 5S JC", "5C")
    assert show.total == sum(show.parts.values()) == sum(c.points for c in show.combinations) == 29
    assert issubclass(IllegalMoveError, CribError) and issubclass(CribError, ValueError)
