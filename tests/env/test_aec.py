import copy
import pickle

import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from pettingzoo.test import api_test, seed_test

from crib_env import CribError, IllegalMoveError, SeatView, pettingzoo_env
from crib_env.encoders import unpack_views

HANDS = ["AS 2D 5H 5C 9S KD", "3C 4C 7H 8H JD QS"]


def turns(env):
    """Play to the end with the lowest legal actions, yielding each player with its `last()`."""
    for player in env.agent_iter():
        observation, _, terminated, _, _ = last = env.last()
        yield player, *last
        env.step(None if terminated else observation["action_mask"].argmax())


def seen(observation):
    return SeatView.from_core(unpack_views(observation["observation"][None])[0])


# PettingZoo excuses only its own games, by name, from these two remarks on observations with masks.
@pytest.mark.filterwarnings(
    "error", "ignore:Observation is not a NumPy array", "ignore:Observation space for"
)
@pytest.mark.parametrize("options", [{}, {"observation": "cards", "reward": "points"}], ids=str)
def test_pettingzoos_own_tests_pass(options):
    api_test(pettingzoo_env(**options), num_cycles=200)
    seed_test(lambda: pettingzoo_env(**options), num_cycles=100)


@pytest.mark.parametrize("seed", range(5))
def test_each_player_is_paid_all_points_scored_on_and_off_its_turn(seed):
    env = pettingzoo_env("traditional", reward="points")
    env.reset(seed=seed, options={"dealer": 0})
    leads = {"player_0": -3, "player_1": 3}
    for player, observation, reward, terminated, _, info in turns(env):
        leads[player] += reward
        view = seen(observation)
        assert leads[player] == view.my_score - view.opp_score
        assert not terminated or info["margin"] == leads[player]


def test_masks_follow_the_rules_and_are_empty_off_turn():
    env = pettingzoo_env()
    for seed in range(5):
        env.reset(seed=seed)
        for player, observation, _, terminated, _, _ in turns(env):
            other = env.observe("player_1" if player == "player_0" else "player_0")
            assert other in env.observation_space(player) and not other["action_mask"].any()
            if not terminated:
                view = SeatView.build(**vars(seen(observation)))
                legal = set(range(15)) if view.discarding else set(map(view.action_for, view.legal))
                assert set(np.flatnonzero(observation["action_mask"])) == legal


def test_the_player_who_did_not_move_can_win():
    env = pettingzoo_env(reward="game_points")
    env.reset(options={"scores": [119, 90], "dealer": 0, "hands": HANDS, "starter": "JC"})
    env.step(0), env.step(0)
    assert env.rewards == {"player_0": 2, "player_1": -2} and all(env.terminations.values())


def test_an_illegal_action_forfeits_or_raises():
    env, strict = pettingzoo_env(), pettingzoo_env(on_illegal="raise")
    env.reset(seed=0), strict.reset(seed=0)
    env.step(20)
    assert env.rewards == {"player_0": -1, "player_1": 1} and all(env.terminations.values())
    assert [info["forfeited"] for info in env.infos.values()] == [True, False]
    before = strict.last()
    with pytest.raises(IllegalMoveError, match="time to discard"):
        strict.step(20)
    assert data_equivalence(strict.last(), before, exact=True)


def test_mistakes_are_named():
    with pytest.raises(CribError, match="Use win_chance"):
        pettingzoo_env(reward="luck_free")
    with pytest.raises(CribError, match="Call reset"):
        pettingzoo_env().step(0)
    with pytest.raises(CribError, match="Did you mean 'scores'"):
        pettingzoo_env().reset(options={"score": [1, 2]})


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_plays_on_alone_and_alike(clone):
    env = pettingzoo_env(render_mode="ansi")
    env.reset(seed=0)
    env.step(4)
    twin = clone(env)
    assert data_equivalence(list(turns(env)), list(turns(twin)), exact=True)
    env.reset(), twin.reset()
    assert env.render() == twin.render()
