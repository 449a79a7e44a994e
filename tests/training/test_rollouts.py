import numpy as np
import pytest
import torch

from crib_agents.training.learner import Minibatches
from crib_agents.training.ppo import Decisions, Rollout
from crib_env.core.view import VIEW

STEPS, GAMES = 12, 64


def prepare(views, observations):
    assert np.array_equal(views["my_score"], observations % 100)
    return -observations


def filled(batch_size, seats=2, gamma=1.0, gae_lambda=1.0):
    """A rollout of noise, but that each observation and action is its own place in the rollout."""
    rng = np.random.default_rng(0)
    minibatches = Minibatches(STEPS, GAMES, batch_size, prepare, torch.device("cpu"))
    rollout = Rollout(STEPS, gamma=gamma, gae_lambda=gae_lambda, n_envs=GAMES, minibatches=minibatches)
    views = np.zeros(GAMES, VIEW)
    for step, places in enumerate(np.arange(STEPS * GAMES).reshape(STEPS, GAMES)):
        views["my_score"] = places % 100  # the games overwrite their views too
        minibatches.add(step, views, places)
        masks, estimates = rng.random((GAMES, 28)) < 0.5, rng.normal(size=(2, GAMES))
        made = Decisions(rng.integers(seats, size=GAMES), masks, places, *estimates)
        rollout.add(step, made, rng.normal(size=(GAMES, 2)), rng.random(GAMES) < 0.15)
    last = rng.integers(seats, size=GAMES), rng.normal(size=GAMES).astype(np.float32)
    rollout.finish(*last)
    return rollout, last


def naive_advantage(step, seats, values, rewards, ends, gamma, gae_lambda):
    """The sum of (gamma lambda)^k times the seat's k-th temporal difference from `step` on, in one game."""
    seat, total, weight = seats[step], 0.0, 1.0
    while step < STEPS:
        earned = 0.0
        for now in range(step, STEPS):
            earned += rewards[now, seat]
            if ends[now]:
                return total + weight * (earned - values[step])
            if seats[now + 1] == seat:
                break
        else:
            return total  # the rollout stops off this seat's turn
        total += weight * (earned + gamma * values[now + 1] - values[step])
        step, weight = now + 1, weight * gamma * gae_lambda
    return total


@pytest.mark.parametrize("seats", [1, 2])
@pytest.mark.parametrize("discounts", [(1.0, 1.0), (0.9, 0.7), (1.0, 0.0)])
def test_advantages_are_those_of_the_formula_along_each_seats_own_decisions(seats, discounts):
    rollout, (last_seats, last_values) = filled(GAMES, seats, *discounts)
    arrays = np.vstack([rollout.seats, last_seats]), np.vstack([rollout.values, last_values])
    arrays += rollout.rewards, rollout.ends
    expected = [
        [naive_advantage(step, *(array[:, game] for array in arrays), *discounts) for game in range(GAMES)]
        for step in range(STEPS)
    ]
    np.testing.assert_allclose(rollout.advantages, expected, atol=1e-5)
    np.testing.assert_allclose(rollout.returns, rollout.values + expected, atol=1e-5)


@pytest.mark.parametrize("batch_size", [GAMES // 2, GAMES, 3 * GAMES])
def test_an_epoch_has_every_decision_once_and_each_minibatch_has_every_opponent(batch_size):
    rollout, _ = filled(batch_size)
    batches = list(rollout.get(batch_size))
    for batch in batches:
        places = batch.actions.numpy()
        assert len(places) == batch_size and np.array_equal(batch.observations, -places)
        assert np.array_equal(batch.advantages, rollout.advantages.ravel()[places])
        assert np.array_equal(batch.action_masks, rollout.masks.reshape(-1, 28)[places])
        assert len(set(places % GAMES * 3 // GAMES)) == 3  # the league gives each opponent a run of games
    order = np.concatenate([batch.actions for batch in batches])
    assert sorted(order) == list(range(STEPS * GAMES))
    assert not np.array_equal(order, np.concatenate([batch.actions for batch in rollout.get(batch_size)]))
