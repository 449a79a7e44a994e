import json
import random

import naive_play as naive
import numpy as np
import pytest
from naive import RANKS, value

from crib_agents.solver import exploitability, solve
from crib_agents.solver.tabulate import tabulate_policy
from crib_agents.solver.tree import GO, HANDS_OF, NONE, ROOT, tree_of
from crib_env import CribError
from crib_env.envs.play_game import FULL_GAME, PlayGame


def kept(role, hand):
    return float(FULL_GAME.keeps[role, HANDS_OF[4].index(tuple(map(RANKS.index, hand)))])


def best_responses(worlds, policy):
    return [naive.best_response(worlds, role, naive.chances_of(policy)) for role in range(2)]


@pytest.mark.parametrize(
    ("ranks", "hands", "policy"),
    [("456", "uniform", naive.at_random), ("A5K", "kept", naive.whimsical), ("A789", "kept", naive.highest)],
)
@pytest.mark.slow
def test_a_best_response_nets_what_a_naive_walk_finds(ranks, hands, policy):
    expected = best_responses(naive.deals(ranks, kept) if hands == "kept" else naive.deals(ranks), policy)
    assert tabulate_policy(policy, PlayGame(ranks, hands)).best_response_values() == pytest.approx(
        expected, abs=1e-5
    )
    assert exploitability(policy, ranks=ranks, hands=hands) == pytest.approx(np.mean(expected), abs=1e-5)


@pytest.mark.slow
def test_a_naive_walk_agrees_that_the_solution_is_an_equilibrium(solution):
    worlds, chances = naive.deals("A789", kept), naive.chances_of(solution.strategy)
    pone, dealer = (naive.best_response(worlds, role, chances) for role in range(2))
    assert solution.exploitability == pytest.approx((pone + dealer) / 2, abs=1e-5)
    assert 0 <= solution.exploitability <= 0.001
    assert -naive.pone_net(worlds, chances, chances) == pytest.approx(solution.dealer_net, abs=0.001)


def test_the_solution_must_mix(solution):
    def likeliest(observations, masks):
        return np.eye(13)[solution.strategy(observations, masks).argmax(axis=1)]

    assert exploitability(solution.strategy, ranks="A789") == pytest.approx(solution.exploitability)
    assert exploitability(likeliest, ranks="A789") > 10 * solution.exploitability


@pytest.mark.parametrize("reseeds", [False, True])
def test_a_policy_that_returns_its_draws_is_refused(reseeds):
    shared = np.random.default_rng(0)

    def sampled(observations, masks):
        rng = np.random.default_rng(0) if reseeds else shared
        return np.eye(13)[(rng.random(masks.shape) * masks).argmax(axis=1)]

    with pytest.raises(CribError, match="probabilities that it draws from"):
        exploitability(sampled, ranks="A5K")


@pytest.mark.slow
def test_a_rough_solution_does_not_stand_in_for_a_fine_one(crib):
    rough = json.loads(crib("solve", "--ranks", "A5K", "--hands", "uniform", "--target", 0.1, "--json").out)
    assert 0.1 >= rough["exploitability"] > 0.001 >= solve(ranks="A5K", hands="uniform").exploitability


@pytest.mark.parametrize("pack", [RANKS, "A234567"])  # low cards make the long runs
@pytest.mark.slow
def test_the_whole_tree_scores_any_deal_by_the_rules(pack):
    tree, rng = tree_of(FULL_GAME.pack), random.Random(0)
    for _ in range(500):
        cards = "".join(rng.sample(4 * pack, 8))
        play, state, net = naive.Play((cards[:4], cards[4:])), tree.states[ROOT], 0
        while state["ending"] == NONE:
            action = GO
            if play.turn == state["turn"] and value(*play.pile) == state["count"]:
                rank = rng.choice(play.legal(play.turn))
                play, action = play.after(rank), RANKS.index(rank)
            net, state = net + state["points"][action], tree.states[state["child"][action]]
        pones, dealers = (RANKS.index(hand) for hand in play.held)
        while play.turn is not None:
            play = play.after(play.held[play.turn])
        assert net + tree.payoffs[0, state["ending"], dealers, pones] == play.net


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ("heuristic", "use crib exploit"),
        (lambda observations, masks: masks.argmax(axis=1), "a probability for each rank"),
        (lambda observations, masks: masks, "sum to 1"),
        (lambda observations, masks: np.full(masks.shape, 1 / 13), "Apply the mask"),
        (lambda observations, masks: np.full(masks.shape, np.nan), "sum to 1"),
        (lambda observations, masks: "ace", "array of probabilities"),
    ],
)
def test_what_is_not_a_policy_is_refused(policy, message):
    with pytest.raises(CribError, match=message):
        exploitability(policy, ranks="A5K")
