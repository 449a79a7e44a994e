import random

import numpy as np
import pytest
from playing import in_play, lay, random_steps
from positions import in_the_play, search_values, views_from_play

import crib_agents
from crib_agents.evaluators.opponent import bundled_opponent
from crib_agents.evaluators.search.belief import list_hands
from crib_agents.policy.agent import PolicyAgent
from crib_env import CribError, Game, SeatView, count_hand
from crib_env.cards import DECK, RANKS
from crib_env.core.actions import masks_of
from crib_env.core.deck import HANDS
from crib_env.model.results import measured_board


def chance_held(view, rank):
    rows, weights = np.zeros(len(HANDS), np.int64), np.zeros(len(HANDS))
    list_hands(rows, weights, view.to_core()[0], bundled_opponent().packed[0])
    assert weights.sum() == pytest.approx(1)
    return weights[(RANKS.index(rank) == HANDS[rows]).any(axis=1)].sum()


def chances(view):
    values = search_values(view.to_core())[0]
    return {" ".join(view.cards_for(action)): values[action] for action in np.flatnonzero(~np.isnan(values))}


@pytest.mark.parametrize("rules", ["standard", "short", {"target": 9}, {"target": 300}])
@pytest.mark.slow
def test_every_legal_move_gets_a_chance_and_no_other(rules):
    views = views_from_play(games=3, rules=rules)
    assert np.array_equal(np.isfinite(search_values(views)), masks_of(views))
    agent = crib_agents.load("champion+search")
    actions = agent.act(views, np.zeros(len(views)))
    assert np.array_equal(actions[::3], agent.choose(views[::3]))
    assert masks_of(views)[np.arange(len(views)), actions].all()


def test_hidden_cards_change_nothing():
    agent, seen = crib_agents.load("champion+search"), []
    for dealer, crib in (("8C 2D 2H 2S", "KC KD 3C 3D"), ("8C 5D 5H JS", "KC KD 9C TD")):
        game = in_play("4C 7D 7H 9S", dealer, "QS", crib, seed=len(seen))
        lay(game, "4C 8C")
        seen.append((chances(game.view(0)), game.ask(agent, 0)[0][0]))  # the seed draws the suit
    assert seen[0] == seen[1]


def test_a_go_rules_cards_out_and_a_missed_fifteen_makes_them_unlikely():
    after_go = in_the_play("AC 2D", "me TC, opp 9D, me 7H", False, 0, 0)
    assert chance_held(after_go, "5") == 0 < chance_held(after_go, "6")
    before, after = (
        in_the_play("AC 2D 7H TC", "", False, 0, 0),
        in_the_play("AC 2D 7H", "me TC, opp 9D", False, 0, 0),
    )
    assert chance_held(after, "5") < chance_held(before, "5") / 3


def test_the_dealer_is_not_told_what_the_pone_holds():
    # Both need two. With open cards one reply would nearly always be safe; blind, each risks a pair.
    assert max(chances(in_the_play("7D 8H 9S JC", "opp 4C", True, 119, 119)).values()) < 0.85


def test_a_sure_win_is_worth_one_and_a_sure_count_out_nearly():
    assert chances(in_the_play("2D 8H 9S JC", "opp 7C", True, 119, 120))["8H"] == pytest.approx(1, abs=1e-4)
    # The pone counts out unless the dealer pegs 16.
    options = chances(SeatView.build("5C 5D 7H 7S 8C 8D", dealer=False, my_score=109, opp_score=105))
    assert options["5C 5D"] > 0.995 and max(options, key=options.get) == "5C 5D"


def test_the_first_dealer_is_the_favourite():
    rng = random.Random(0)
    hands = [rng.sample(DECK, 6) for _ in range(150)]
    dealer, pone = (
        np.mean([max(chances(SeatView.build(hand, dealer=deals)).values()) for hand in hands])
        for deals in (True, False)
    )
    assert 0.54 < dealer < 0.58 and 0.42 < pone < 0.46


def pegs_out(game, seat):
    """Whether `seat` can go out in the play by the engine, when the other has no card left."""
    if game.winner is not None or game.phase != "play":
        return any(e.kind == "win" and game.events[i - 1].show is None for i, e in enumerate(game.events))
    return any(pegs_out(after(game, card), seat) for (card,) in game.legal_moves(seat))


def pone_counts_out(game):
    deal, pone = game.deals[-1], 1 - game.dealer
    return count_hand(set(deal.hands[pone]) - set(deal.discards[pone]), deal.starter).total > 0


def after(game, card):
    twin = game.copy()
    twin.play(card)
    return twin


def test_the_search_calls_goes_and_pegs_as_the_engine_does():
    sure = unsure = 0
    for seed in range(150):
        for game in random_steps(Game(seed=seed, scores=(100, 100)), seed):
            seat = game.to_act
            if game.phase == "play" and sum(who == "opp" for who, _ in game.view(seat).played) == 4:
                for need in (1, 2, 3, 4):
                    close = game.copy()
                    close.core["score"][seat], close.core["score"][1 - seat] = 121 - need, 120
                    shown = search_values(close.view(seat).to_core())[0]
                    for (card,) in close.legal_moves(seat):
                        if pegs_out(after(close, card), seat):
                            assert shown[15 + RANKS.index(card[0])] > 0.9999
                            sure += 1
                        elif seat == game.dealer and pone_counts_out(close):
                            assert shown[15 + RANKS.index(card[0])] < 0.9999
                            unsure += 1
            if len(game.deals) > 1:
                break
    assert sure > 50 and unsure > 50


def test_a_seat_with_no_move_is_refused():
    game = Game(seed=0)
    game.deal()
    game.discard(0, game.legal_moves(0)[0])
    with pytest.raises(CribError, match="has a move to make"):
        search_values(game.view(0).to_core())


def test_the_dealers_sure_peg_escapes_the_skunk_though_the_pone_counts_out():
    views = SeatView.build("AS 2D 3H 4C 9S KD", dealer=True, my_score=90, opp_score=115).to_core()
    game_points = 6 * np.nanmax(search_values(views, board=measured_board((1, 2, 3)))) - 3
    assert game_points == pytest.approx(-1, abs=0.05)


class LaysHighest(PolicyAgent):
    """It notes the views that it is asked about."""

    def move_probabilities(self, views):
        self.asked = views.copy()
        masks = masks_of(views)
        return np.eye(masks.shape[1])[(masks * np.arange(masks.shape[1])).argmax(axis=1)]


def test_near_the_finish_the_policy_is_asked_for_my_later_cards():
    champion = crib_agents.load("champion")
    player, lead = LaysHighest(champion.policy), in_the_play("AC 4D 4H 9S", "", False, 116, 116).to_core()
    highest, best = search_values(lead, player=player), search_values(lead)
    assert np.nanmax(highest - best) < 1e-6 and np.nanmin(highest - best) < -0.02
    assert not np.allclose(highest, search_values(lead, player=champion), equal_nan=True)
    assert len(player.asked) > 100
    for core in player.asked[::7]:  # each is a position that the engine can reach, with its count and scores
        view = SeatView.from_core(core)
        game_view = in_the_play(view.hand, ", ".join(map(" ".join, view.played)), False, 0, 0)
        assert (view.count, view.pile, view.legal) == (game_view.count, game_view.pile, game_view.legal)
        if view.played[0][1][0] == view.played[1][1][0]:
            assert view.opp_score >= 118


@pytest.mark.parametrize("score", [60, 116])
def test_no_chance_is_lost_on_the_way(score):
    lead, board = in_the_play("AC 4D 4H 9S", "", False, score, score).to_core(), np.full((2, 122, 122), 0.5)
    values = search_values(lead, None, board, crib_agents.load("champion"))
    assert values[masks_of(lead)] == pytest.approx(0.5, abs=1e-5)
