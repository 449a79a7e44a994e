import numpy as np
import pytest
from playing import episode, first_legal, make, make_vec

from crib_env.agent import Baseline
from crib_env.cards import DECK
from crib_env.statistics import default_statistics, packed_with_measured_board
from crib_env.statistics.board import value_before_deal

HANDS = ["AS 2D 5H 5C 9S KD", "3C 4C 7H 8H JD QS"]


def play(reward, seed, **options):
    """The rewards and the margin of a game from 40 all, with the learner dealing."""
    env = make(reward=reward, opponent="greedy" if seed % 2 else "random", **options)
    info = env.reset(seed=seed, options={"scores": [40, 40], "dealer": 0})[1]
    steps = episode(env, info)
    return [step[1] for step in steps], steps[-1][4]["margin"]


@pytest.mark.parametrize("seed", range(12))
def test_each_reward_sums_to_what_it_measures(seed):
    rewards, margin = play("win", seed)
    assert rewards == [0] * (len(rewards) - 1) + [np.sign(margin)]
    assert sum(play("points", seed)[0]) == margin
    assert sum(play("game_points", seed)[0]) == np.sign(margin) * (
        1 + (abs(margin) > 30) + (abs(margin) > 60)
    )
    at_start = value_before_deal(packed_with_measured_board(default_statistics())[0], True, 81, 81)
    assert sum(play("win_chance", seed)[0]) == pytest.approx((margin > 0) - at_start)


def test_one_deal_episodes_pay_what_the_whole_game_does():
    whole, env = play("win_chance", 0)[0], make(reward="win_chance", opponent="random", episode="deal")
    steps = episode(env, env.reset(seed=0, options={"scores": [40, 40], "dealer": 0})[1])
    while steps[-1][4]["margin"] == 0:
        steps += episode(env, env.reset()[1])
    assert [step[1] for step in steps] == pytest.approx(whole)


@pytest.mark.parametrize(("scores", "dealer"), [([0, 0], 0), ([112, 110], 1), ([112, 112], 0)])
def test_over_all_cuts_luck_free_ranks_every_discard_exactly_as_win_chance_does(scores, dealer):
    starters = [card for card in DECK if card not in " ".join(HANDS)]
    means = {}
    for reward in ("luck_free", "win_chance"):
        envs, totals = make_vec(15, reward=reward, episode="deal"), np.zeros(15)
        for starter in starters:
            envs.reset(
                seed=0, options={"scores": scores, "dealer": dealer, "hands": HANDS, "starter": starter}
            )
            actions, running = np.arange(15), np.ones(15, bool)  # a game for each discard
            while running.any():
                _, rewards, terminated, _, info = envs.step(actions)
                totals += rewards * running
                actions, running = first_legal(info), running & ~terminated
        means[reward] = totals / len(starters)
    assert np.ptp(means["win_chance"]) > 0.01
    assert np.ptp(means["luck_free"] - means["win_chance"]) < 1e-6


def test_luck_free_has_far_less_variance_than_win_chance():
    spread, agent = {}, Baseline("heuristic")
    for reward in ("luck_free", "win_chance"):
        envs, totals, running = (
            make_vec(500, reward=reward, episode="deal"),
            np.zeros(500),
            np.ones(500, bool),
        )
        obs, _ = envs.reset(seed=0, options={"scores": [60, 60]})
        while running.any():
            obs, rewards, terminated, _, _ = envs.step(agent.predict(obs)[0])
            totals += rewards * running
            running &= ~terminated
        spread[reward] = totals.std()
    assert spread["luck_free"] < spread["win_chance"] / 2
