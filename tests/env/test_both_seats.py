"""The driver with the caller in both seats, as in self-play, and its games stored as positions."""

import numpy as np
import pytest

from crib_env import CribError
from crib_env.agent import Baseline
from crib_env.cards import DECK
from crib_env.core.deck import NO_CARD
from crib_env.core.engine import OVER
from crib_env.envs.cribbage import Batch
from crib_env.envs.driver import positions_of, restore_positions
from crib_env.envs.options import Options
from crib_env.envs.rewards import REWARDS

HEURISTIC = Baseline("heuristic")
HANDS = ["AS 2D 5H 5C 9S KD", "3C 4C 7H 8H JD QS"]


def batch_of(n, both=True, seed=0, restart_at_once=False, **options):
    batch = Batch(n, Options(on_illegal="raise", **options), restart_at_once=restart_at_once)
    if both:
        batch.seat_caller_twice()
    batch.seed(np.random.default_rng(seed))
    return batch


def sound_moves(batch):
    return HEURISTIC.act(batch.views, np.zeros(len(batch.views), np.int64))


def returns(batch, choose=sound_moves):
    """What each seat is paid in each slot's present episode: shape (n, 2)."""
    totals, running = np.zeros((len(batch.slots), 2)), np.ones(len(batch.slots), bool)
    while running.any():
        batch.advance(choose(batch), running)
        totals += batch.slots["rewards"] * running[:, None]
        running &= ~batch.slots["done"]
    return totals


@pytest.mark.parametrize("reward", REWARDS)
def test_moving_for_seat_1_gives_the_games_and_pay_of_seating_the_same_player_there(reward):
    options = {"reward": reward, "episode": "deal" if reward == "luck_free" else "game", "late_starts": 0.5}
    both, one = batch_of(40, **options), batch_of(40, both=False, **options)
    paid = returns(both)
    np.testing.assert_allclose(paid[:, 0], returns(one)[:, 0], atol=1e-9)
    np.testing.assert_allclose(paid[:, 1], -paid[:, 0], atol=1e-9)
    assert np.array_equal(both.copy_games(), one.copy_games()) and paid.std() > 0


def test_an_illegal_move_by_seat_1_forfeits_for_seat_1():
    batch = batch_of(1)
    batch.advance(sound_moves(batch))
    assert batch.slots["seat"] == 1 and batch.masks[0, :15].all()
    batch.advance(np.array([20]))
    assert batch.slots["rewards"].tolist() == [[1, -1]] and batch.slots["game"]["phase"] == OVER


@pytest.mark.parametrize("seat", [0, 1])
@pytest.mark.parametrize("scores", [[0, 0], [112, 110]])
def test_over_all_cuts_luck_free_ranks_either_seats_discards_as_win_chance_does(seat, scores):
    starters = [card for card in DECK if card not in " ".join(HANDS)]
    discards = np.arange(15).repeat(len(starters))

    def choose(batch):
        return np.where(
            (batch.slots["seat"] == seat) & (batch.masks[:, 0] == 1), discards, sound_moves(batch)
        )

    paid = {}
    for reward in ("luck_free", "win_chance"):
        batch = batch_of(len(discards), reward=reward, episode="deal")
        options = {"scores": scores, "dealer": 0, "hands": HANDS}
        openings = [batch.opening(options | {"starter": card}) for card in starters]
        batch.reset(np.random.default_rng(0), openings * 15)
        paid[reward] = returns(batch, choose)[:, seat].reshape(15, -1)
    free, plain = paid["luck_free"], paid["win_chance"]
    assert np.ptp(plain.mean(axis=1)) > 0.01 and np.ptp((free - plain).mean(axis=1)) < 1e-6


def test_luck_free_has_far_less_variance_for_both_seats():
    free, plain = (returns(batch_of(500, reward=r, episode="deal")) for r in ("luck_free", "win_chance"))
    assert (free.std(axis=0) < plain.std(axis=0) / 2).all()


def under_way(seed, **options):
    """Games at every stage of a deal, with moves that the heuristic would not make."""
    batch = batch_of(32, seed=seed, late_starts=0.3, restart_at_once=True, **options)
    rng = np.random.default_rng(0)
    for _ in range(30):
        batch.step((rng.random(batch.masks.shape) * batch.masks).argmax(axis=1))
    return batch


@pytest.mark.parametrize("both", [True, False])
@pytest.mark.parametrize(
    "options", [{"reward": "luck_free", "episode": "deal"}, {"reward": "win_chance", "rules": "traditional"}]
)
def test_restored_positions_play_on_alike_into_later_games(both, options):
    first, second = under_way(0, both=both, **options), under_way(1, both=both, **options)
    restore_positions(second, positions_of(first))
    began = first.slots["games"].copy()
    while (first.slots["games"] == began).any():
        assert np.array_equal(first.views, second.views) and np.array_equal(first.masks, second.masks)
        for batch in (first, second):
            batch.step(sound_moves(batch))
        assert np.array_equal(first.slots["rewards"], second.slots["rewards"])


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("seed", lambda seed: seed + 1),
        ("deals", lambda deals: deals + 1),
        ("first_dealer", lambda _: 2),
        ("needs", lambda _: [0, 50]),
        ("needs", lambda _: [50, 122]),
        ("discards", lambda discards: discards[::-1]),
        ("discards", lambda discards: discards[:, :1]),
        ("discards", lambda _: NO_CARD),
        ("plays", lambda plays: plays[0]),
        ("plays", lambda plays: np.where(plays == NO_CARD, plays, 999)),
    ],
)
def test_a_damaged_position_is_named(name, damage):
    batch = under_way(0)
    positions, game = positions_of(batch), batch.views["n_played"].argmax()
    positions[name][game] = damage(positions[name][game])
    with pytest.raises(CribError, match=f"Game {game} in progress"):
        restore_positions(batch, positions)
