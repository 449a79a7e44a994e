"""Positions with one right answer, for the champion with and without search."""

import random
from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from playing import make
from positions import in_the_play, views_from_play

import crib_agents
from crib_agents.policy import BUNDLED
from crib_agents.policy.file import Policy
from crib_agents.policy.legacy import CountOuts
from crib_env import CribError, SeatView
from crib_env.cards import card_names
from crib_env.core.scoring import show_points
from crib_env.encoders import FEATURES, VIEW_SIZE, unpack_views
from crib_env.encoders import feature_layout as features
from crib_env.jit import kernel
from crib_env.statistics import default_statistics


@pytest.fixture(params=["champion", "champion+search"])
def agent(request):
    return crib_agents.load(request.param)


@pytest.mark.parametrize("name", ["champion-1", "champion-2", "champion-3"])
def test_each_earlier_champion_is_under_5_mb(name):
    assert BUNDLED[name].stat().st_size < 5_000_000


def test_the_fourth_champion_is_under_6_mb():
    assert BUNDLED["champion-4"].stat().st_size < 6_000_000


def test_the_fourth_champion_is_a_bare_tables_network_that_plays_under_any_rules():
    policy = Policy.read(BUNDLED["champion-4"])
    assert (policy.kind, policy.rule, policy.rules) == ("tables", None, None)


def test_the_third_champion_is_only_a_network_over_the_cards():
    policy = Policy.read(BUNDLED["champion-3"])
    assert (policy.kind, policy.network.encoder.name, policy.rule) == ("scoring", "cards", None)


def test_the_second_champion_values_moves_as_it_always_did():
    """This holds every input of the afterstate network. The fixture never changes."""
    pinned = np.load(Path(__file__).parents[1] / "fixtures" / "champion-2-logits.npz")
    logits = crib_agents.load("champion-2").logits(unpack_views(pinned["views"]))
    np.testing.assert_allclose(logits, pinned["logits"], atol=0.01)


@pytest.mark.parametrize(
    ("hand", "played", "dealer", "my_score", "card"),
    [
        ("2D 8H 9S JC", "opp 7C", True, 119, "8H"),
        ("3D 4H 9S JC", "opp 4C", True, 119, "4H"),
        ("AD 5H 9S", "me 3C, opp 4D", False, 118, "5H"),
        ("AD 3H 4S", "opp TC, me 8D, opp 9H", True, 119, "4S"),
    ],
)
def test_it_pegs_out_when_it_can(agent, hand, played, dealer, my_score, card):
    assert in_the_play(hand, played, dealer, my_score, 118).ask(agent) == (card,)


@kernel
def shows_with_each(a, b, c, d, starters):
    shows = np.empty(len(starters), np.int64)
    for i in range(len(starters)):
        shows[i] = show_points(a, b, c, d, starters[i], False)
    return shows


@cache
def tempting_hands(seed=0):
    """Hands whose best mean is not sure of the points needed, though another discard is."""
    rng, found = random.Random(seed), []
    while len(found) < 300:
        six = rng.sample(range(52), 6)
        starters = np.delete(np.arange(52), six)
        counts = {kept: shows_with_each(*kept, starters).tolist() for kept in combinations(six, 4)}
        need = max(map(min, counts.values()))
        if min(max(counts.values(), key=sum)) < need - 1 and need >= 4:
            sure = [set(card_names(kept)) for kept, shows in counts.items() if min(shows) == need]
            found.append((card_names(six), need, sure))
    return found


def count_outs_given_up(agent, hands):
    """The dealer needs 12: too many to peg, but likely to count if given the chance."""
    given_up = 0
    for hand, need, sure in hands:
        view = SeatView.build(hand, dealer=False, my_score=121 - need, opp_score=109)
        given_up += set(hand) - set(view.ask(agent)) not in sure
    return given_up


@pytest.mark.slow
def test_the_pone_keeps_the_sure_count_out(agent):
    assert count_outs_given_up(agent, tempting_hands()) == 0


@pytest.mark.slow
def test_the_third_champion_keeps_sure_count_outs_without_a_rule():
    """One in a hundred is allowed, since it has no rule, and a keep that is nearly sure loses little."""
    assert count_outs_given_up(crib_agents.load("champion-3"), tempting_hands()) <= 3


@pytest.mark.parametrize(
    ("dealer", "my_need", "their_need", "risks"),
    [(False, 8, 10, 12), (False, 8, 9, 0), (True, 8, 10, 0), (False, 9, 10, 0)],
)
def test_the_count_out_rule_binds_only_a_pone_who_is_sure_and_safe(dealer, my_need, their_need, risks):
    scores = {"my_score": 121 - my_need, "opp_score": 121 - their_need}
    views = SeatView.build("5C 5D 5H 2S 8C 9D", dealer=dealer, **scores).to_core()
    logits = np.zeros((1, 28))
    CountOuts().apply(logits, views, FEATURES.encode(views, default_statistics()))
    assert (logits < 0).sum() == risks


def test_the_pone_who_will_count_out_gives_the_crib_away(agent):
    view = SeatView.build("5C 5D 7H 7S 8C 8D", dealer=False, my_score=109, opp_score=112)
    assert view.ask(agent) == ("5C", "5D")


def test_the_champion_takes_more_risk_in_the_play_when_behind_than_when_ahead():
    agent, views = crib_agents.load("champion"), views_from_play(games=128)
    views, risks = views[views["starter"] >= 0], []
    for mine, theirs in ((80, 100), (100, 80)):
        views["my_score"], views["opp_score"] = mine, theirs
        ranks = agent.act(views, np.zeros(len(views))) - 15
        columns = VIEW_SIZE + features.RANKS_AT + ranks * features.RANK_SIZE + features.REPLY
        risks.append(FEATURES.encode(views, agent.model)[np.arange(len(views)), columns])
    extra = risks[0] - risks[1]
    assert extra.mean() > 3 * extra.std() / len(extra) ** 0.5


def test_predict_refuses_to_go_against_a_narrowed_mask():
    agent = crib_agents.load("champion")
    observation, info = make().reset(seed=0)
    info["action_mask"][agent.predict(observation)[0]] = 0
    with pytest.raises(CribError, match="forbids a legal move"):
        agent.predict(observation, action_masks=info["action_mask"])
