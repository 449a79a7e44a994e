import hashlib
from collections import Counter

import gymnasium as gym
import naive_play as naive
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from naive import RANKS

from crib_env import CribError, IllegalMoveError
from crib_env.envs.play_game import FULL_GAME

ID = "crib_env:Pegging-v0"


def hand_in(observation):
    """All four of a player's cards, from any observation of theirs."""
    counts = observation[:13] + observation[13:65].reshape(4, 13).sum(axis=0)
    return "".join(rank * int(n) for rank, n in zip(RANKS, counts, strict=True))


def play_one_deal_each(envs, policy, seed=0):
    """The (observations, info, actions, rewards, live) of each step, and each deal's last observation."""
    (observations, info), steps = envs.reset(seed=seed), []
    live, last = np.ones(envs.num_envs, bool), np.zeros_like(observations)
    while live.any():
        actions = policy(observations, info["action_mask"]).argmax(axis=1)
        after, rewards, done, _, next_info = envs.step(actions)
        steps.append((observations, info, actions, rewards, live))
        last[live], observations, info, live = after[live], after, next_info, live & ~done
    return steps, last


@pytest.mark.parametrize("opponent", ["heuristic", "self", naive.whimsical])
def test_it_passes_the_checks_of_gymnasium(opponent):
    check_env(gym.make(ID, opponent=opponent).unwrapped)


def test_self_play_follows_the_rules_and_pays_whoever_moved():
    steps, last = play_one_deal_each(gym.make_vec(ID, num_envs=300, opponent="self"), naive.highest)
    for i, seen in enumerate(last):
        play = naive.Play((hand_in(seen), hand_in(seen[52:] * (np.arange(150) >= 13))))
        for observations, info, actions, rewards, _ in filter(lambda step: step[-1][i], steps):
            assert observations[i].tolist() == naive.observation(*play.seen()).tolist()
            assert [RANKS[rank] for rank in np.flatnonzero(info["action_mask"][i])] == play.legal(play.turn)
            assert info["dealer"][i] == play.turn
            before, play = play, play.after(RANKS[actions[i]])
            while play.turn is not None and len(play.legal(play.turn)) == 1:
                play = play.after(*play.legal(play.turn))
            assert rewards[i] == (play.net - before.net) * (-1 if before.turn else 1)
        assert play.turn is None


def test_hands_and_returns_against_an_opponent_are_as_a_naive_walk_expects():
    envs = gym.make_vec(ID, num_envs=20_000, opponent=naive.whimsical, ranks="A5K", hands="uniform")
    steps, last = play_one_deal_each(envs, naive.highest)
    returns, dealer = sum(rewards * live for *_, rewards, live in steps), steps[0][1]["dealer"]
    worlds, mine, theirs = naive.deals("A5K"), *map(naive.chances_of, (naive.highest, naive.whimsical))
    assert dealer.mean() == pytest.approx(0.5, abs=0.015)
    assert returns[~dealer].mean() == pytest.approx(naive.pone_net(worlds, mine, theirs), abs=0.15)
    assert returns[dealer].mean() == pytest.approx(-naive.pone_net(worlds, theirs, mine), abs=0.15)
    for hand, times in Counter(map(hand_in, last[:5000])).items():
        chance = sum(chance for chance, play in worlds if play.held[0] == hand)
        assert times / 5000 == pytest.approx(chance, abs=0.02)


def test_the_dealer_keeps_fives_less_often_than_the_pone():
    _, last = play_one_deal_each(gym.make_vec(ID, num_envs=5000, opponent="self"), naive.highest)
    pones, dealers = (last[:, at : at + 52].reshape(-1, 4, 13).sum(axis=1).mean(axis=0) for at in (13, 65))
    assert pones[4] > dealers[4] + 0.03 > 4 / 13 > pones[12] + 0.05


def test_version_0_never_changes():
    steps, last = play_one_deal_each(gym.make_vec(ID, num_envs=200), naive.highest, seed=5)
    arrays = [array for observations, _, _, rewards, _ in steps for array in (observations, rewards)]
    numbers = np.concatenate([array.ravel() for array in (*arrays, last, 1000 * FULL_GAME.keeps)])
    assert hashlib.sha256(numbers.astype("<i4").tobytes()).hexdigest()[:16] == "82005a64af311463"


def test_a_single_environment_is_a_vector_of_one():
    env, envs = gym.make(ID, render_mode="ansi"), gym.make_vec(ID, num_envs=1)
    for seed in range(20):
        observation, info = env.reset(seed=seed)
        assert "play one of" in env.render()
        for observations, _, actions, rewards, _ in play_one_deal_each(envs, naive.highest, seed)[0]:
            assert observation.tolist() == observations[0].tolist()
            assert env.unwrapped.action_masks().tolist() == info["action_mask"].tolist()
            observation, reward, done, _, info = env.step(actions[0])
            assert reward == rewards[0]
        assert done
    with pytest.raises(CribError, match="Call reset"):
        env.step(0)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_deals_restart_by_themselves(mode):
    envs = gym.make_vec(ID, num_envs=8, autoreset_mode=mode)
    _, info = envs.reset(seed=0)
    ended, deals = np.zeros(8, bool), 0
    for _ in range(20):
        observations, rewards, done, _, info = envs.step(info["action_mask"].argmax(axis=1))
        fresh, deals = ended if mode == "NextStep" else done, deals + done.sum()
        assert (observations[fresh, :13].sum(axis=1) == 4).all()
        if mode == "NextStep":
            assert not rewards[ended].any()
        elif done.any():
            assert not any(final[:13].any() for final in info["final_obs"][done])
        ended = done
    assert deals >= 40


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_a_limit_of_steps_truncates_as_time_limit_does(mode):
    native = gym.make_vec(ID, 1, max_episode_steps=2, autoreset_mode=mode)
    wrapped = gym.make_vec(ID, 1, "sync", {"autoreset_mode": mode}, max_episode_steps=2)
    info, truncations = native.reset(seed=0)[1], 0
    wrapped.reset(seed=0)
    for _ in range(30):
        actions = info["action_mask"].argmax(axis=1)
        *ours, info = native.step(actions)
        assert all(map(np.array_equal, ours, wrapped.step(actions)[:4]))
        truncations += (ours[3] & ~ours[2]).sum()
    assert truncations


def test_an_illegal_rank_forfeits_or_raises():
    env = gym.make(ID, ranks="A5K")
    env.reset(seed=0)
    _, reward, done, _, info = env.step(1)
    assert (reward, done, info["forfeited"]) == (-40, True, True)
    env = gym.make(ID, ranks="A5K", on_illegal="raise")
    _, info = env.reset(seed=0)
    with pytest.raises(IllegalMoveError, match="mask allows"):
        env.step(1)
    assert not env.step(info["action_mask"].argmax())[4]["forfeited"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ranks": "A"}, "two or more"),
        ({"ranks": "AA5"}, "each once"),
        ({"ranks": "A5X"}, "ranks must be"),
        ({"ranks": 13}, "ranks must be"),
        ({"hands": "best"}, "kept"),
        ({"opponent": "champion"}, "crib_agents.load"),
        ({"opponent": 3}, "An opponent must be"),
        ({"on_illegal": "skip"}, "forfeit"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(CribError, match=message):
        gym.make(ID, **options)


@pytest.mark.parametrize("actions", [[0], [0.0, 1.0], "A5", None])
def test_actions_of_the_wrong_kind_are_refused(actions):
    envs = gym.make_vec(ID, num_envs=2)
    envs.reset(seed=0)
    with pytest.raises(CribError, match="2 whole numbers"):
        envs.step(actions)
