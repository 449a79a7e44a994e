"""The measured board values, and the method that measures them."""

import gymnasium as gym
import numpy as np
import pytest

from benchmarks.board import win_rate
from crib_agents.rollouts.fitting import measure
from crib_env.agent import Baseline
from crib_env.statistics import default_statistics
from crib_env.statistics.board import DEALER, OPPONENTS, PONE, WINS, measured_results


@pytest.mark.parametrize("name", OPPONENTS)
def test_results_are_ordered_and_exact_at_the_end(name):
    results = measured_results(name)
    assert (np.diff(results, axis=0) <= 0).all() and 0 <= results.min() <= results.max() <= 1
    assert results[:, 0, 0, [30, 31, 61]].T.tolist() == [[1, 1, 1, 0, 0], [1, 1, 1, 1, 0], [1] * 5]
    assert results[:, 0, [30, 31, 61], 0].T.tolist() == [[1, 1, 0, 0, 0], [1, 0, 0, 0, 0], [0] * 5]


@pytest.mark.parametrize("name", OPPONENTS)
def test_a_point_never_lowers_the_chance_of_any_result(name):
    results = measured_results(name)
    assert (np.diff(results[:, :, :, 1:], axis=2) <= 0).all()
    assert (np.diff(results[:, :, 1:], axis=3) >= 0).all()


def test_the_strong_opponent_is_an_equal_and_the_ordinary_one_is_weaker():
    strong, ordinary = (measured_results(name) for name in OPPONENTS)
    mirrored = 1 - strong[::-1, ::-1].swapaxes(2, 3)
    assert abs(strong - mirrored)[..., 1:, 1:].max() < 0.001
    assert 0.55 < ordinary[WINS, :, 121, 121].mean() < 0.62


@pytest.mark.slow
def test_values_measured_for_unequal_players_agree_with_whole_games():
    players, n = (Baseline("greedy"), Baseline("heuristic")), 20_000
    results = measure(*players, 200_000, np.random.default_rng(0))
    for role, mine, theirs in [
        (DEALER, 3, 7),
        (PONE, 8, 10),
        (DEALER, 12, 10),
        (PONE, 30, 41),
        (DEALER, 121, 121),
    ]:
        won = win_rate(*players, n, role, mine, theirs)
        # The games have a standard error of 0.35 points, and so few deals leave about 0.8 in a value.
        assert results[WINS, role, mine, theirs] == pytest.approx(won, abs=0.025)


@pytest.mark.parametrize("board", ["solved", "measured"])
def test_the_option_board_chooses_the_values_that_rewards_follow(board):
    values = {"solved": default_statistics().packed["board"][0], "measured": measured_results()[WINS, DEALER]}
    envs = gym.make_vec(
        "crib_env:Cribbage-v0", 8, reward="win_chance", board=board, autoreset_mode="SameStep"
    )
    seen, info = envs.reset(seed=0, options={"scores": (118, 114), "dealer": 0})
    usual = gym.make_vec("crib_env:Cribbage-v0", 8).reset(seed=0, options={"scores": (118, 114), "dealer": 0})
    assert np.array_equal(seen, usual[0])
    earned, live = np.zeros(8), np.ones(8, bool)
    while live.any():
        _, rewards, ended, _, info = envs.step(info["action_mask"].argmax(axis=1))
        earned, live = earned + live * rewards, live & ~ended
    won = earned > 0
    assert earned == pytest.approx(won - values[board][3, 7], abs=1e-6)
    assert abs(values["solved"][3, 7] - values["measured"][3, 7]) > 0.05
