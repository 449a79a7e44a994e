"""The board values of a run, and the tables that follow from them."""

import numpy as np
import pytest
import torch
from runs import tiny

from crib_agents.policy.tables.inputs import SPARE
from crib_agents.training.board import PAST, Board, summaries
from crib_agents.training.distributed import ProcessGroup
from crib_agents.training.every_move import EveryMoveLearner
from crib_agents.training.games import TrainingGames
from crib_env.agent import Baseline
from crib_env.statistics import default_statistics
from crib_env.statistics.board import DEALER, PONE, measured_board


def games_of(board, *changes):
    config = tiny("signal.kind=every_move", f"env.board={board}", "env.point_bonus=0", *changes)
    games = TrainingGames(config)
    games.seed(np.random.default_rng(0))
    return games


@pytest.mark.slow
def test_values_learned_from_the_heuristics_deals_near_those_solved_for_it():
    games, heuristic = games_of("learned", "env.games=8192", "env.late_starts=0.2"), Baseline("heuristic")
    board, solved = Board(games, learned=True), default_statistics().packed["board"][0]
    games.face([heuristic], np.zeros(8192, np.int64))
    close = np.abs(np.subtract(*np.indices(solved.shape))) <= 12

    def error():
        return np.sqrt(np.mean((board.values - solved)[close] ** 2))

    guessed = error()
    for _ in range(500):
        after = games.play(heuristic.act(games.views, np.zeros(8192)))
        board.learn(summaries(after[after["done"]]))
    assert error() < 0.02 < guessed / 3
    assert np.shares_memory(board.values, games.reward_stats)


def test_a_fine_tunes_learned_values_stay_near_the_measured_ones():
    changes = "signal.kind=every_move", "env.board=learned", "env.point_bonus=0", "env.games=1024"
    config = tiny(*changes, "network.kind=tables", "start_from=champion", "opponents={self: 1}")
    learner = EveryMoveLearner(config, {}, ProcessGroup(), torch.device("cpu"))
    for _ in range(3):
        learner.update()
    assert 0 < np.abs(learner.board.values - measured_board()[DEALER]).max() < 0.05


def test_the_pone_counts_first_and_the_dealer_may_peg_out_before_that():
    board = Board(games_of("measured"), learned=False)
    outlook = board.constants["outlook"]
    assert board.after_shows[PAST, PAST - 20] == pytest.approx(0)  # both hands reach the finish
    assert board.after_shows[PAST + 40, PAST] == pytest.approx(1)
    assert outlook[PONE, SPARE, 40] == pytest.approx(1) and outlook[PONE, SPARE, 1] == pytest.approx(0)
    assert 0.3 < outlook[DEALER, SPARE, 10] < 0.7


def test_the_outlook_over_ordinary_hands_is_the_value_before_the_deal():
    games = games_of("solved")
    board, hands = Board(games, learned=False), games.statistics.packed["hands"][0]
    shorts = SPARE + 70 - np.arange(hands.shape[1])
    assert hands[DEALER] @ board.constants["outlook"][DEALER, shorts, 65] == pytest.approx(
        board.values[70, 65], abs=0.02
    )
    assert hands[PONE] @ board.constants["outlook"][PONE, shorts, 65] == pytest.approx(
        1 - board.values[65, 70], abs=0.02
    )
