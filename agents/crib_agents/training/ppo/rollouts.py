"""PPO's rollout buffer: the decisions of one update, and their advantages. Either seat may have made each."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from sb3_contrib.common.maskable.buffers import MaskableRolloutBufferSamples

from crib_agents.training.minibatches import Minibatches
from crib_env.core.actions import N_ACTIONS
from crib_env.jit import Array, kernel


class Decisions(NamedTuple):
    """One decision in every game. Each array is by game."""

    seats: Array
    masks: Array
    actions: Array
    log_probs: Array
    values: Array


class Rollout:
    """Arrays are [step, game]. MaskablePPO makes it, with the arguments that it gives its own buffer.

    That buffer follows only one seat, and copies each observation three times.
    """

    def __init__(
        self, steps: int, *_: Any, gamma: float, gae_lambda: float, n_envs: int, minibatches: Minibatches
    ) -> None:
        self._discounts, self._minibatches, shape = (gamma, gae_lambda), minibatches, (steps, n_envs)
        self.masks = np.zeros((*shape, N_ACTIONS), np.bool_)
        self.actions, self.seats = np.zeros((2, *shape), np.int64)
        self.log_probs, self.values, self.advantages, self.returns = np.zeros((4, *shape), np.float32)
        self.rewards, self.ends = np.zeros((*shape, 2), np.float32), np.zeros(shape, np.bool_)

    def add(self, step: int, made: Decisions, rewards: Array, ends: Array) -> None:
        """`rewards` is by game and seat."""
        self.seats[step], self.masks[step], self.actions[step] = made.seats, made.masks, made.actions
        self.log_probs[step], self.values[step] = made.log_probs, made.values
        self.rewards[step], self.ends[step] = rewards, ends

    def finish(self, seats: Array, values: Array) -> None:
        """Work out the advantages. `seats` are now on turn, and the critic gives them `values`."""
        taken = self.seats, self.values, self.rewards, self.ends
        fill_advantages(self.advantages, *taken, seats, values, *self._discounts)
        np.add(self.advantages, self.values, out=self.returns)

    def get(self, _batch_size: int) -> Iterator[MaskableRolloutBufferSamples]:
        arrays = self.actions, self.values, self.log_probs, self.advantages, self.returns, self.masks
        for inputs, tensors in self._minibatches.epoch(arrays):
            self.latest = MaskableRolloutBufferSamples(inputs, *tensors)
            yield self.latest


@kernel
def fill_advantages(
    out: Array,
    seats: Array,
    values: Array,
    rewards: Array,
    ends: Array,
    last_seats: Array,
    last_values: Array,
    gamma: float,
    gae_lambda: float,
) -> None:
    """Generalised advantage estimation (Schulman et al., arXiv 1506.02438), along each seat's own decisions.

    A decision earns all that its seat is paid until that seat's next. Where the rollout stops off a seat's
    turn there is no value to bootstrap from, so that seat's last decision gets an advantage of 0.
    """
    for game in range(out.shape[1]):
        for seat in range(2):
            known, following, earned = last_seats[game] == seat, 1.0 * last_values[game], 0.0
            for step in range(len(out) - 1, -1, -1):
                if ends[step, game]:
                    known, following, earned = True, 0.0, 0.0
                earned += rewards[step, game, seat]
                if seats[step, game] == seat:
                    advantage = earned + gamma * following - values[step, game] if known else 0.0
                    out[step, game] = advantage
                    known, following, earned = True, values[step, game] + gae_lambda * advantage, 0.0
