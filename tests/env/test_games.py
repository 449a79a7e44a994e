import pickle
from collections import Counter
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from playing import finished, in_play, lay, make, random_steps
from scipy.stats import chisquare

from crib_env import CribError, Game, GameRecord, Games, IllegalMoveError, SeatView
from crib_env.agent import Baseline
from crib_env.cards import DECK, card_names
from crib_env.game import Deal

VIEW = SeatView.build("AS 2D 5H 5C 9S KD", dealer=True)
UNLIKELY = 1e-4  # a p-value; the seeds are fixed, so a sound draw passes every time


def play_out(games):
    while (games.to_act >= 0).any():
        games.step(games.masks().argmax(axis=1))
    return games


def replayed(deal, game):
    """`deal` played again from the start, by `Game`, which refuses any card that is out of turn."""
    again = Game(first_dealer=game.dealer, seed=0)
    again.deal(deal.hands, deal.starter)
    for seat, cards in enumerate(deal.discards):
        if cards:
            again.discard(seat, cards)
    lay(again, deal.plays)
    return again


@pytest.mark.parametrize("options", [{}, {"first_dealer": 1, "scores": (100, 90)}, {"rules": "traditional"}])
def test_a_batch_plays_the_same_games_as_single_ones(options):
    games, agent = Games(5, seed=3, **options), Baseline("heuristic")
    singles = [Game(seed=seed, **options) for seed in games.core["seed"].tolist()]
    while (games.to_act >= 0).any():
        games.step(games.ask(agent))
    for game in singles:
        while game.winner is None:
            game.deal() if game.phase == "deal" else game.move(game.to_act, game.ask(agent, game.to_act))
    ends = games.scores.tolist(), games.winner, games.game_points, games.dealer, games.deal_number
    assert list(zip(*ends, strict=True)) == [
        (list(game.scores), game.winner, game.game_points, game.dealer, len(game.deals)) for game in singles
    ]
    assert not games.masks().any() and (games.ask(agent) == -1).all()


@pytest.mark.parametrize("kind", ["features", "cards"])
def test_observations_are_those_of_the_environment(kind):
    options = {"hands": [VIEW.hand, None], "dealer": 0, "scores": [0, 0]}
    expected, _ = make(observation=kind).reset(seed=0, options=options)
    games = Games.from_view(VIEW, 3, seed=0)
    assert (games.observations(kind) == expected).all()
    assert len(np.unique(games.observations(kind, seat=1), axis=0)) == 3
    assert np.isfinite(play_out(games).observations(kind, seat=1)).all()


def test_every_resampled_game_is_one_that_the_seat_cannot_tell_from_the_real_one():
    seen = Counter()
    for step, game in enumerate(random_steps(Game(seed=1), 1)):
        for seat in (0, 1) if game.phase != "deal" else ():
            view, twin = game.view(seat), game.resample(seat, step)
            drawn = Games.from_view(view, 2, seed=step)
            assert twin.view(seat) == view and twin.to_act == game.to_act and twin.events == game.events
            assert (drawn.views(seat=0) == view.to_core()).all()
            assert ((drawn.to_act == 0) == bool(view.legal)).all()
            mirrored = [Deal.from_core(core) for core in drawn.core]
            if seat == 1:
                mirrored = [replace(d, hands=d.hands[::-1], discards=d.discards[::-1]) for d in mirrored]
            for deal in (twin.deals[-1], *mirrored):
                again = replayed(deal, game).view(seat)
                assert replace(again, my_score=view.my_score, opp_score=view.opp_score) == view
            seen[game.phase, bool(view.legal)] += 1
            play_out(drawn)
    assert len(seen) == 4


@pytest.mark.parametrize(
    ("laid", "fits"),
    [
        ("KC QH 5D", lambda low: low <= 6),  # they are on turn at 25
        ("KC QH 4D", lambda low: low > 7),  # they have said go at 24
        ("KC QH 4D AH", lambda low: low > 7),
    ],
)
def test_hidden_cards_are_uniform_over_those_that_the_play_allows(laid, fits):
    game = in_play("KC 5D 4D AH", "QH 6S 8H 9S" if "5D" in laid else "QH 8S 8H 9S")
    lay(game, laid)
    view = game.view(0)
    unseen = sorted(set(DECK) - {*view.hand, *view.discards, view.starter, *laid.split()}, key=DECK.index)
    hands = [hand for hand in combinations(unseen, 3) if fits(min(DECK.index(hand[0]) // 4 + 1, 10))]
    core = Games.from_view(view, 10 * len(hands), seed=0).core
    held, counts = np.unique(np.sort(core["held"][:, 1])[:, 1:], axis=0, return_counts=True)
    drawn = Counter(dict(zip(map(card_names, held.tolist()), counts, strict=True)))
    assert set(drawn) <= set(hands) and chisquare([drawn[hand] for hand in hands]).pvalue > UNLIKELY
    in_hand = Counter(card for hand in hands for card in hand)
    expected = np.array([len(hands) - in_hand[card] for card in unseen])
    thrown = np.bincount(core["discards"][:, 1].ravel(), minlength=52)[list(map(DECK.index, unseen))]
    assert chisquare(thrown, expected * thrown.sum() / expected.sum()).pvalue > UNLIKELY


def test_before_the_cut_every_unseen_card_is_as_likely_in_each_place():
    core = Games.from_view(VIEW, 5000, seed=0).core
    for cards in (core["starter"], core["dealt"][:, 1]):
        names, counts = np.unique(cards, return_counts=True)
        assert set(card_names(names)) == set(DECK) - set(VIEW.hand) and chisquare(counts).pvalue > UNLIKELY


@pytest.mark.parametrize("discarded", [(), (0,), (1,), (0, 1)])
def test_a_resampled_game_knows_nothing_of_the_real_hidden_cards_or_those_to_come(discarded):
    def resampled(real_seed, seed):
        game = Game(seed=real_seed, first_dealer=0)
        game.deal([VIEW.hand, None])
        for seat in discarded:
            game.discard(seat, game.legal_moves(seat)[seat * real_seed], turn_starter=False)
        twin = game.resample(0, seed)
        assert [twin.can_move(seat) for seat in (0, 1)] == [seat not in discarded for seat in (0, 1)]
        if twin.phase == "cut":
            twin.turn_starter()
        return finished(twin)

    assert resampled(1, 7).deals == resampled(2, 7).deals != resampled(1, 8).deals
    twin = resampled(1, 7)
    assert GameRecord.from_line(GameRecord.of(twin).to_line()).replay().deals == twin.deals


def test_resampling_with_the_seed_of_the_games_still_changes_the_cards_to_come():
    games = Games(20, seed=0)
    twins = games.resample(seed=0)
    assert (twins.views() == games.views()).all()
    assert not (play_out(twins).core["dealt"] == play_out(games).core["dealt"]).all(axis=(1, 2)).any()


def test_copies_and_selections_go_on_alone():
    games = Games(4, seed=0)
    before = games.core.copy()
    others = games.copy(), games.select(slice(None)), pickle.loads(pickle.dumps(games))
    repeated, masked = games.select([3, 3, 0]), games.select(np.arange(4) > 1)
    ends = [play_out(other).scores.tolist() for other in (*others, repeated, masked, games.select(-1))]
    assert (games.core == before).all()
    end = play_out(games).scores.tolist()
    assert ends == [end, end, end, [end[3], end[3], end[0]], end[2:], end[3:]]
    games.select([]).step([])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda games: games.step([0, 0, 15]), "Action 15 is illegal in game 2"),
        (lambda games: games.step([0, -1, 0]), "Action -1 is illegal in game 1"),
        (lambda games: games.step([0, 0]), "needs 3 whole numbers"),
        (lambda games: games.step([0.0, 0.0, 0.0]), "needs 3 whole numbers"),
        (lambda games: games.step([0, [0, 1], 0]), "needs 3 whole numbers"),
        (lambda games: games.views(seat=2), "must be 0 or 1"),
        (lambda games: games.observations("card"), "Did you mean 'cards'"),
        (lambda games: games.select([3]), "Cannot select"),
        (lambda games: games.select([[0]]), "one dimension"),
        (lambda games: games.ask("champion"), "needs an agent"),
        (lambda games: games.resample(seed=-1), "The seed must be"),
        (lambda games: Games(0), "number of games"),
        (lambda games: Games(10**8), "from 1 to 4,194,304"),
        (lambda games: Games.from_view(VIEW, 10**8), "from 1 to 4,194,304"),
        (lambda games: games.select(np.zeros(2**22 + 1, np.int8)), "from 1 to 4,194,304"),
        (lambda games: Games.from_view(replace(VIEW, hand=None), 1), "No game has this view"),
        (lambda games: Games.from_view(replace(VIEW, hand=VIEW.hand[:1]), 1), "No game has this view"),
        (lambda games: Games.from_view(replace(VIEW, hand=VIEW.hand * 3), 1), "No game has this view"),
        (lambda games: Games.from_view(replace(VIEW, rules="short"), 1), "No game has this view"),
        (lambda games: Games.from_view(replace(VIEW, my_score=10**9), 1), "No game has this view"),
        (lambda games: Games.from_view(replace(VIEW, my_score=1.5), 1), "No game has this view"),
        (lambda games: Games.from_view(replace(VIEW, count=1), 1), "No game has this view"),
        (lambda games: setattr(games, "rules", "short"), "Cannot set 'rules'"),
        (lambda games: setattr(games.copy(), "rules", "short"), "Cannot set 'rules'"),
        (lambda games: setattr(Game().copy(), "rules", "short"), "Cannot set 'rules'"),
        (lambda games: Games(1, scores=(121, 0)), "start scores"),
        (lambda games: Games.from_view(games.views(), 1), "needs a SeatView"),
        (lambda games: Games.from_view(replace(VIEW, hand=("AS",) * 6), 1), "No game has this view"),
        (lambda games: Games.from_view(Game().view(0), 1), "discard or the play"),
        (lambda games: Games.from_view(finished(Game(seed=0)).view(0), 1), "not over"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(call, message):
    games = Games(3, seed=0)
    before = games.core.copy()
    with pytest.raises(IllegalMoveError if "illegal" in message else CribError, match=message):
        call(games)
    assert (games.core == before).all()
