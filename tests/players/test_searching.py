import numpy as np
import pytest
from playing import in_play, lay
from policies import write_policy
from positions import in_the_play, views_from_play

import crib_agents
from crib_agents.rollouts import RolloutEvaluator
from crib_env import SeatView
from crib_env.agent import one_hot
from crib_env.core.actions import masks_of
from crib_env.statistics.board import measured_results


@pytest.mark.parametrize("rules", ["standard", "short", {"target": 9}, {"target": 300}])
@pytest.mark.slow
def test_every_move_is_legal_and_the_same_in_any_batch(rules):
    views, agent = views_from_play(games=2, steps=15, rules=rules), crib_agents.load("champion+search")
    keys = np.arange(len(views)) * 2**26
    actions = agent.act(views, keys)
    assert np.array_equal(actions[::3], agent.act(views[::3], keys[::3]))
    assert masks_of(views)[np.arange(len(views)), actions].all()


def test_hidden_cards_change_nothing():
    agent, seen = crib_agents.load("champion+search"), []
    for dealer, crib in (("8C 2D 2H 2S", "KC KD 3C 3D"), ("8C 5D 5H JS", "KC KD 9C TD")):
        game = in_play("4C 7D 7H 9S", dealer, "QS", crib, seed=len(seen), scores=(116, 116))
        lay(game, "4C 8C")
        seen.append(agent.probabilities(game.view(0)).tolist())
    assert seen[0] == seen[1]


def test_it_mends_the_blunders_of_an_untrained_policy(tmp_path):
    agent = crib_agents.load(f"{write_policy(tmp_path / 'policy.safetensors')}+search")
    pegs_out = in_the_play("2D 8H 9S JC", "opp 7C", True, 119, 120)
    fives = SeatView.build("5H 5C 5D JS 2C 9D", dealer=False)
    for view, blunder, right in (pegs_out, ["9S"], ["8H"]), (fives, ["5H", "5C"], ["2C", "9D"]):
        assert agent.improve(view.to_core(), np.array([view.action_for(blunder)])) == view.action_for(right)


def test_it_does_not_lead_a_five_that_only_one_opponent_lets_pass():
    view = in_the_play("JH 5C 6D 7S", "", False, 113, 117, "KD AS", "QC")
    own = np.array([view.action_for(["6D"])])
    assert crib_agents.load("champion+search").improve(view.to_core(), own) != view.action_for(["5C"])


@pytest.mark.slow
def test_its_changes_gain_against_an_opponent_that_it_does_not_expect():
    agent, unexpected = crib_agents.load("champion-1+search"), crib_agents.load("greedy")
    views = views_from_play(games=144, steps=4, late_starts=1)
    own = agent.inner.act(views, np.zeros(len(views)))
    made = agent.improve(views, own)
    rows = np.flatnonzero(made != own)
    judge = RolloutEvaluator(agent.inner, unexpected, measured_results("ordinary"), 512, seed=1)
    found = judge.roll_out(views[rows], (one_hot(own) + one_hot(made))[rows] > 0)
    assert len(rows) > 3 and found.gains(own[rows]).values[np.arange(len(rows)), made[rows]].sum() > 0
