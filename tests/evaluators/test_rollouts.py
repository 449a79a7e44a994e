from dataclasses import replace
from functools import cache
from itertools import combinations
from math import perm

import bots
import numpy as np
import pytest
from playing import in_play, lay

import crib_agents
from crib_agents.rollouts import MoveValues, RolloutEvaluator
from crib_env import Agent, CribError, Game, Games, IllegalMoveError, SeatView
from crib_env.agent import Baseline, draw, softmax
from crib_env.cards import card_number
from crib_env.core.actions import N_ACTIONS, N_DISCARDS, masks_of
from crib_env.statistics import default_statistics
from crib_env.statistics.board import WINS, result_weights, results_ignoring_the_score

BOARD = results_ignoring_the_score(default_statistics().packed["board"][0].clip(0, 1))
HEURISTIC = Baseline("heuristic")
PAIRS = list(combinations(range(6), 2))


class Telling(Agent):
    """It mixes by the ranks that it holds and by its score, so every move says much about its hand."""

    def __init__(self, seed):
        self.table, self.asked = np.random.default_rng(seed).normal(size=(14, 3, N_ACTIONS)), []

    def move_probabilities(self, views):
        self.asked.append(views)
        return softmax(self.table[views["hand"] >> 2, views["my_score"][:, None] % 3].sum(1), masks_of(views))

    def act(self, views, keys):
        return draw(self.move_probabilities(views), keys)


AGENTS = Telling(0), Telling(1)


def position(name):
    """A view in which the opponent has laid three cards, and the scores at which its deal began."""
    pone, dealer, laid, seat, scores = {
        "finish": ("7C 4D 2H 9S", "8H 3S 5D 7S", "7C 8H 4D 3S 2H", 1, (112, 109)),
        "pair": ("5C 5D 2H 9S", "8H 3S AD 4S", "5C 8H 5D 3S 2H", 1, (60, 88)),
        "go": ("KC 2D AH 9S", "QH 3S 9D 8S", "KC QH 2D 3S AH", 1, (111, 104)),
    }[name]
    game = in_play(pone, dealer, "JD", "AC 6D TC QS", scores=scores)
    lay(game, laid)
    return game.view(seat), (scores[seat], scores[1 - seat])


def board_results(games):
    """Seat 0's, for games that are over or have begun their second deal."""
    needs = 121 - games.scores
    role = np.where(games.winner >= 0, 0, games.dealer == 0)
    return BOARD[:, role, needs[:, 0], needs[:, 1]].T


def asked(games, agents):
    chances = np.zeros((len(games), N_ACTIONS))
    for seat, agent in enumerate(agents):
        chances[games.to_act == seat] = agent.act_probabilities(games.views()[games.to_act == seat])
    return chances


@cache
def exact(name):
    """By move and result. Every hand that the opponent can have been dealt plays the deal from its start."""
    view, scores = position(name)
    plays = np.array([card_number(card) for _, card in view.played])
    by = np.array([who == "opp" for who, _ in view.played])
    mine = sorted([*map(card_number, view.hand + view.discards), *plays[~by]])
    unseen = sorted(set(range(52)) - {*mine, *plays, card_number(view.starter)})
    sixes = np.sort([[*plays[by], *rest] for rest in combinations(unseen, 6 - by.sum())])
    games = Games(len(sixes), seed=0, first_dealer=int(not view.dealer), scores=scores)
    games.core["dealt"][:, 0], games.core["dealt"][:, 1] = mine, sixes
    games.core["starter"] = card_number(view.starter)
    games.step(np.full(len(games), PAIRS.index(tuple(mine.index(card_number(c)) for c in view.discards))))

    chances = asked(games, AGENTS)
    rows, actions = np.nonzero(chances)
    games, weights = games.select(rows), chances[rows, actions]
    games.step(actions)
    possible = np.isin(games.core["kept"][:, 1], plays[by]).sum(axis=1) == by.sum()
    for turn, card in enumerate(plays):
        games, weights = games.select(possible), weights[possible]
        # A game that has laid a forced card is ahead, and waits: it is stepped in a copy that is thrown away.
        due = (games.core["n_played"] == turn) & (games.to_act == by[turn]) & (games.deal_number == 1)
        due &= games.masks()[:, N_DISCARDS + card // 4]
        stepped = games.select(due)
        weights[due] *= asked(stepped, AGENTS)[:, N_DISCARDS + card // 4] if by[turn] else 1
        stepped.step(np.full(len(stepped), N_DISCARDS + card // 4))
        games.core[due] = stepped.core
        possible = (games.core["plays"][:, turn] >> 2 == card // 4) & (
            games.core["played_by"][:, turn] == by[turn]
        )
    possible &= (games.to_act == 0) & (games.core["n_played"] == len(plays))
    games, weights = games.select(possible), weights[possible]
    for rank, laid in enumerate(np.bincount(plays[by] // 4)):  # the chance of just these suits
        weights /= [perm(kept, laid) for kept in (games.core["kept"][:, 1] >> 2 == rank).sum(axis=1)]

    def expected(games, weights, actions):
        games.step(actions)
        done = (games.winner >= 0) | (games.deal_number == 2)
        total, games = weights[done] @ board_results(games.select(done)), games.select(~done)
        if len(games):
            rows, actions = np.nonzero(chances := asked(games, AGENTS))
            total += expected(games.select(rows), weights[~done][rows] * chances[rows, actions], actions)
        return total

    found = np.full((N_ACTIONS, len(BOARD)), np.nan)
    for action in np.flatnonzero(games.masks()[0]):
        found[action] = expected(games.copy(), weights / weights.sum(), np.full(len(games), action))
    return found


def is_within(found, truth, errors=3.5):
    """A miss of 3.5 standard errors comes once in 2,000 estimates."""
    return (
        np.array_equal(np.isnan(found.values[0]), np.isnan(truth))
        and not (abs(found.values[0] - truth) > errors * found.errors[0] + 1e-12).any()
    )


def results(found):
    """The chance of each of the five results, along the last axis."""
    return MoveValues(*np.stack([found.values(weights) for weights in np.eye(5)], axis=-1))


@pytest.mark.parametrize("name", ["finish", "pair", "go"])
@pytest.mark.slow
def test_the_estimates_are_those_of_exact_enumeration(name):
    views, truth = position(name)[0].to_core(), exact(name)
    found = RolloutEvaluator(*AGENTS, BOARD, 10_000).roll_out(views)
    first = masks_of(views).argmax(axis=1)
    assert is_within(results(found), truth) and np.nanmax(results(found).errors) < 0.005
    assert is_within(found.values(result_weights((1, 2, 3))), truth @ result_weights((1, 2, 3)))
    assert is_within(found.gains(first), truth[:, WINS] - truth[first, WINS])
    # The weights matter: if the opponent's moves are taken for random ones, the answer is another.
    assert not is_within(results(RolloutEvaluator(*AGENTS, BOARD, 10_000, floor=1).roll_out(views)), truth)


@pytest.mark.parametrize(("name", "samples"), [("finish", 64), ("go", 256), ("pair", 64)])
@pytest.mark.slow
def test_the_intervals_cover_the_exact_values(name, samples):
    views, truth = position(name)[0].to_core(), exact(name)[:, WINS]
    one, other = np.flatnonzero(masks_of(views)[0])[:2]
    misses = []
    for seed in range(100):
        found = RolloutEvaluator(*AGENTS, BOARD, samples, seed=seed).roll_out(views)
        pairs = (found.values(), truth[one]), (found.gains(np.array([other])), truth[one] - truth[other])
        misses.append([(values[0, one] - true) / errors[0, one] for (values, errors), true in pairs])
    # At a true coverage of 95%, more than 12 of 100 miss once in 700 times.
    assert ((np.abs(misses) > 1.96).sum(axis=0) <= 12).all()
    assert np.std(misses, axis=0)[0] > 0.5, "the errors are more than twice too wide"


@pytest.mark.parametrize(
    "view",
    [
        SeatView.build("2C 5D 5H 6S JC QD", dealer=False, my_score=111, opp_score=112),
        SeatView.build("AC 4D 7H 8S 9C KD", dealer=True, my_score=50, opp_score=61),
    ],
)
def test_discards_are_worth_what_plain_play_outs_say(view):
    wanted = np.isin(np.arange(N_ACTIONS), [0, 9])[None]
    values, errors = (
        RolloutEvaluator(HEURISTIC, HEURISTIC, BOARD, 2048).roll_out(view.to_core(), wanted).values()
    )
    assert np.array_equal(np.isfinite(values), wanted)
    for action in (0, 9):
        games, wins = Games.from_view(view, 20_000, seed=action), []
        games.step(np.full(len(games), action))
        while len(games):
            games.step(games.ask(HEURISTIC))
            done = (games.winner >= 0) | (games.deal_number == 2)
            wins, games = [*wins, *board_results(games.select(done))[:, WINS]], games.select(~done)
        error = np.hypot(errors[0, action], np.std(wins) / len(wins) ** 0.5)
        assert abs(values[0, action] - np.mean(wins)) < 3.5 * error
        assert errors[0, action] < 0.8 * np.std(wins) / 2048**0.5, "no luck was taken out"


def test_it_cannot_read_the_real_hidden_cards():
    """The two games differ in every hidden card and in the cards to come, and one hand can pair the lead."""
    games = (
        in_play("7C 4D 2H 9S", "8H 4S 4C 4H", "JD", "AC 6D TC QS", seed=1),
        in_play("7C 4D 2H 9S", "8H KS KC QH", "JD", "AC 6D 3C 3S", seed=2),
    )
    for game in games:
        lay(game, "7C 8H")
    evaluator = RolloutEvaluator(*AGENTS, BOARD, 64)
    first, second = (evaluator.roll_out(game.view(0).to_core()).values() for game in games)
    assert np.array_equal(first, second, equal_nan=True) and np.isfinite(first).sum() == 6


def test_a_view_has_the_same_values_in_any_batch_and_others_with_another_seed():
    games, views = Games(3, seed=0), []
    for _ in range(7):
        views.append(games.views())
        games.step(games.ask(HEURISTIC))
    views, evaluator = np.concatenate(views), RolloutEvaluator(HEURISTIC, AGENTS[1], BOARD, 64)
    together = np.array(evaluator.roll_out(views).values())
    alone = np.concatenate([evaluator.roll_out(view[None]).values() for view in views], axis=1)
    assert np.allclose(together, alone, equal_nan=True, rtol=0, atol=1e-12)
    assert not np.allclose(together, replace(evaluator, seed=1).roll_out(views).values(), equal_nan=True)


def test_agents_are_asked_only_real_choices_and_each_view_once():
    agents = Telling(0), Telling(1)
    view = SeatView.build("2C 5D 5H 6S JC QD", dealer=False)
    RolloutEvaluator(*agents, BOARD, 256).roll_out(view.to_core()).values()
    for agent in agents:
        views = np.concatenate(agent.asked)
        assert len(np.unique(views)) == len(views) > 256 and (masks_of(views).sum(axis=1) > 1).all()


def test_a_move_that_the_opponent_never_makes_is_no_evidence():
    """One opponent lays its lowest card and the other its highest, but the king before the ace is neither."""
    lowest = crib_agents.wrap(lambda _, masks: masks.argmax(axis=1))
    played = [("opp", "KS"), ("me", "2C"), ("opp", "AS")]
    view = SeatView.build("4D 7H 9S", dealer=True, discards="6C 6D", starter="3H", played=played)
    values, errors = RolloutEvaluator(HEURISTIC, lowest, BOARD, 256).roll_out(view.to_core()).values()
    assert np.isfinite(values).sum() == 3 and np.nanmax(errors) < 0.02


def test_cards_that_the_opponent_would_hardly_lay_still_leave_enough_hands():
    """It lays its highest card, so only the few hands of aces and twos agree with a three and then a two."""
    highest = crib_agents.wrap(lambda _, masks: (masks * np.arange(N_ACTIONS)).argmax(axis=1))
    played = [("opp", "3S"), ("me", "9C"), ("opp", "2S")]
    view = SeatView.build("4D 7H 9S", dealer=True, discards="6C 6D", starter="3H", played=played)
    found = RolloutEvaluator(HEURISTIC, highest, BOARD, 1024, floor=0.001).roll_out(view.to_core())
    assert found.effective_samples > 50


def test_a_seat_with_no_move_is_refused():
    game = Game(seed=0)
    game.deal()
    game.discard(0, game.legal_moves(0)[0])
    with pytest.raises(CribError, match="has a move to make"):
        RolloutEvaluator(*AGENTS, BOARD, 64).roll_out(game.view(0).to_core())


def test_a_wrapped_network_is_taken_to_play_as_it_acts():
    logits = np.linspace(0, 0.1, N_ACTIONS)
    network = crib_agents.wrap(lambda _, masks: np.tile(logits, (len(masks), 1)), outputs="logits")
    highest = crib_agents.wrap(lambda _, masks: (masks * np.arange(N_ACTIONS)).argmax(axis=1))
    views = position("finish")[0].to_core()
    found = (
        RolloutEvaluator(agent, agent, BOARD, 64).roll_out(views).values() for agent in (network, highest)
    )
    assert np.array_equal(*found, equal_nan=True)


@pytest.mark.posix
def test_a_program_can_be_either_player():
    program = crib_agents.load(bots.spec("none"))
    try:
        values, _ = (
            RolloutEvaluator(program, program, BOARD, 1).roll_out(position("pair")[0].to_core()).values()
        )
    finally:
        program.close()
    assert np.isfinite(values).sum() == 2


def test_bad_input_is_refused():
    evaluator, views = RolloutEvaluator(*AGENTS, BOARD, 64), position("finish")[0].to_core()
    for options in ({"samples": 0}, {"floor": 2}, {"seed": -1}, {"board": BOARD[WINS]}):
        with pytest.raises(CribError, match=next(iter(options))):
            replace(evaluator, **options)
    for name, value, message in (("opp_score", 121, "is over"), ("dealer", False, "No game has this view")):
        changed = views.copy()
        changed[name] = value
        with pytest.raises(CribError, match=message):
            evaluator.roll_out(changed).values()
    broken = Telling(0)
    broken.move_probabilities = lambda views: np.ones((len(views), N_ACTIONS))
    with pytest.raises(IllegalMoveError, match="add up to 1"):
        replace(evaluator, opponent=broken).roll_out(views).values()
