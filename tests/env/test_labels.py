"""Hidden cards as labels, and the mask inside the observation."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from pettingzoo.test.state_test import test_state_space as check_state_space

import crib_agents
from crib_agents.training.vec_env import CribbageVecEnv
from crib_env import CribError, pettingzoo_env
from crib_env.cards import DECK
from crib_env.encoders import unpack_views

IDS = ["crib_env:Cribbage-v0", "crib_env:Pegging-v0"]
OPENING = {"hands": ["AS 2D 5H 5C 9S KD", "3C 4C 7H 8H JD QS"], "starter": "6D", "dealer": 0}
BOTH = {"labels": True, "mask_in_observation": True}


def named(labels):
    return [" ".join(DECK[card] for card in np.flatnonzero(plane)) for plane in labels.reshape(3, 52)]


def assert_belong_together(observations, labels):
    """The labels hold as many cards as the views lack, and none that they show, except the starter."""
    for view, (hand, thrown, starter) in zip(
        unpack_views(observations), labels.reshape(-1, 3, 52), strict=True
    ):
        seen = [card for part in ("hand", "discards", "plays") for card in view[part] if card >= 0]
        assert not (hand + thrown + starter)[seen].any()
        if view["starter"] < 0:
            assert (hand.sum(), thrown.sum(), starter.sum()) == (6, 0, 1)
        else:
            laid = view["n_played"] - view["mine"].sum()
            assert (hand.sum(), thrown.sum(), starter.argmax()) == (4 - laid, 2, view["starter"])


def test_labels_follow_the_cards_through_a_deal():
    env = pettingzoo_env(labels=True)
    env.reset(seed=0, options=OPENING)
    seen = []
    for action in (0, 14, 15 + 2):  # AS 2D and JD QS go to the crib, and the pone leads its three
        env.step(action)
        seen.append([named(env.infos[player]["labels"]) for player in env.agents])
    assert seen == [
        [["3C 4C 7H 8H JD QS", "", "6D"], ["AS 2D 5C 5H 9S KD", "", "6D"]],
        [["3C 4C 7H 8H", "JD QS", "6D"], ["5C 5H 9S KD", "AS 2D", "6D"]],
        [["4C 7H 8H", "JD QS", "6D"], ["5C 5H 9S KD", "AS 2D", "6D"]],
    ]
    _, info = gym.make(IDS[0], labels=True).reset(seed=0, options=OPENING)
    assert named(info["labels"]) == seen[0][0] and info["labels"].dtype == np.float32


def test_the_state_is_each_seats_observation_labels_and_turn():
    env = pettingzoo_env(labels=True, observation="cards", rules="short")
    with pytest.raises(CribError, match="reset"):
        env.state()
    env.reset(seed=0, options=OPENING)
    env.step(0)
    for player, row in zip(env.agents, env.state().reshape(2, -1), strict=True):
        parts = env.observe(player)["observation"], env.infos[player]["labels"], [player == "player_1"]
        assert np.array_equal(row, np.concatenate(parts))
    check_state_space(env)
    assert env.state() in env.state_space


@pytest.mark.parametrize("name", IDS)
def test_the_options_change_nothing_else(name):
    plain, full = (
        gym.make_vec(name, 8, opponent="self", autoreset_mode="SameStep", **options) for options in ({}, BOTH)
    )
    (_, info), _, endings = plain.reset(seed=0), full.reset(seed=0), 0
    for _ in range(100):
        actions = info["action_mask"].argmax(axis=1)
        (*step, info), (both, *rest, full_info) = plain.step(actions), full.step(actions)
        assert both in full.observation_space and np.array_equal(both["action_mask"], info["action_mask"])
        assert data_equivalence(step, [both["observation"], *rest], exact=True)
        assert full_info.keys() - info.keys() == {"labels", "_labels"}
        for i in np.flatnonzero(step[2]):
            final, endings = full_info["final_obs"][i], endings + 1
            assert (
                np.array_equal(final["observation"], info["final_obs"][i]) and not final["action_mask"].any()
            )
    assert endings


def test_labels_go_with_their_observation_in_either_seat_and_across_restarts():
    envs = gym.make_vec(
        IDS[0], 8, opponent=["self", "greedy"], episode="deal", autoreset_mode="SameStep", labels=True
    )
    _, info = envs.reset(seed=0)
    for _ in range(20):
        observations, _, done, _, info = envs.step(info["action_mask"].argmax(axis=1))
        assert_belong_together(observations, info["labels"])
        if done.any():
            assert_belong_together(np.stack(info["final_obs"][done]), info["final_info"]["labels"][done])


def test_the_sb3_environment_takes_both_options():
    env, agent, endings = CribbageVecEnv(4, episode="deal", **BOTH), crib_agents.load("heuristic"), 0
    env.seed(0)
    observations = env.reset()
    assert_belong_together(
        observations["observation"], np.stack([info["labels"] for info in env.reset_infos])
    )
    for _ in range(12):
        observations, _, done, infos = env.step(agent.predict(observations)[0])
        assert np.array_equal(observations["action_mask"], env.action_masks())
        for i, info in enumerate(infos):
            latest = env.reset_infos[i] if done[i] else info
            assert_belong_together(observations["observation"][i : i + 1], latest["labels"])
            if done[i]:
                endings += 1
                assert_belong_together(info["terminal_observation"]["observation"][None], info["labels"])
    assert endings


def test_pegging_labels_are_the_ranks_that_the_other_player_holds():
    envs = gym.make_vec(IDS[1], 32, opponent="self", labels=True)
    _, first = envs.reset(seed=0)
    observations, *_, info = envs.step(first["action_mask"].argmax(axis=1))
    answering = info["dealer"] & (observations[:, :13].sum(axis=1) == 4)
    assert answering.any() and np.array_equal(observations[answering, :13], first["labels"][answering])


@pytest.mark.parametrize("name", IDS)
def test_the_single_environments_pass_the_checker_with_both_options(name):
    check_env(gym.make(name, **BOTH).unwrapped, skip_render_check=True)


@pytest.mark.parametrize("name", IDS)
@pytest.mark.parametrize("option", BOTH)
def test_an_option_that_is_not_a_bool_is_refused(name, option):
    with pytest.raises(CribError, match=f"{option} must be True or False"):
        gym.make(name, **{option: "no"})
