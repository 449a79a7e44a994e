from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from runs import tiny

import crib_agents
from crib_agents.training.config import LeagueConfig
from crib_agents.training.games import SNAPSHOT_TURN, League
from crib_agents.training.recorder import Selection


def at(steps):
    return replace(crib_agents.load("champion-2").policy, steps=steps)


def test_slots_are_shared_out_as_the_config_says():
    greedy = crib_agents.load("greedy")
    league = League({"greedy": 1, "random": 0, "self": 3}, {"greedy": greedy}, LeagueConfig(), 100)
    first, second = league.opponents(partial(at, 7), 0, np.random.default_rng(0))
    assert np.bincount(league.choice).tolist() == [25, 75]
    assert first is greedy and second.steps == 7


def test_hard_snapshots_are_drawn_more_and_the_easiest_makes_room():
    league = League({"snapshots": 1}, {}, LeagueConfig(snapshot_steps=10, size=3), 4)
    rng, win_rates, drawn = np.random.default_rng(0), {0: 0.54, 10: 0.58, 20: 0.50}, []
    for turn in range(200):
        (opponent,) = league.opponents(partial(at, min(10 * turn, 20)), turn * SNAPSHOT_TURN, rng)
        league.record(10_000, 10_000 * win_rates[opponent.steps])
        drawn.append(opponent.steps)
    assert drawn.count(20) > 3 * drawn.count(0) > 3 * drawn.count(10) > 0
    league.opponents(partial(at, 30), 0, rng)
    assert [snapshot.policy.steps for snapshot in league.snapshots] == [0, 20, 30]


@pytest.mark.parametrize("stakes", ["win", "game_points"])
def test_a_later_checkpoint_is_kept_unless_it_is_surely_worse(stakes):
    evaluator = Selection(
        tiny("evaluation.rival_games=100", f"env.stakes={stakes}"), {"rival": crib_agents.load("heuristic")}
    )
    blank = replace(at(3), weights={name: 0 * weight for name, weight in at(3).weights.items()})
    for policy, best in ((at(1), 1), (at(2), 2), (blank, 2), (at(4), 4)):
        evaluator.measure(policy)
        assert evaluator.best.steps == best
