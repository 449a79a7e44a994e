"""PPO on every legal move of each decision, in place of the one that was drawn.

The network's outputs z are the moves' values in points. MaskablePPO's loss then has these parts:

- the clipped objective, summed over the moves instead of sampled, for the policy softmax(z / T);
- an entropy bonus of T, so that the best policy is the softmax of the true values, and z is those values;
- in the critic's place, the squared error of z, which also teaches moves that the policy has given up.

Games are played at the far lower `signal.temperature`. No move is sampled for the loss, so nothing has to
correct for that.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from sb3_contrib.common.maskable.buffers import MaskableRolloutBufferSamples
from torch import Tensor

from crib_agents.training.actor_critic import ActorCritic, masked_log_softmax
from crib_agents.training.playouts import MoveValues
from crib_agents.training.rollouts import Minibatches
from crib_env.core.actions import N_ACTIONS
from crib_env.core.jit import Array


class Judged(NamedTuple):
    """What stands in for a minibatch's action masks. Tensors are (n, 28)."""

    played: Tensor
    weights: Tensor
    softness: float  # T


def centred(values: Tensor, weights: Tensor) -> Tensor:
    """Each legal move's distance from its row's mean, scaled so that squares are weighted."""
    mean = (values * weights).sum(dim=1, keepdim=True) / weights.sum(dim=1, keepdim=True)
    return (values - mean) * weights.sqrt()


class MoveScorer(ActorCritic):
    """It has no use for the network's critic."""

    def evaluate_actions(
        self, obs: Any, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """`actions` are the places of the moves that were played out, in the flattened (n, 28) outputs."""
        played, weights, softness = action_masks
        outputs = self.network.logits(self.layers, obs).float()
        log_probs = masked_log_softmax(outputs / softness, played)
        entropy = -(log_probs.exp() * log_probs).sum(dim=1) * weights.amax(dim=1)
        return centred(outputs, weights) * N_ACTIONS**0.5, log_probs.flatten()[actions], entropy


class JudgedRollout(Minibatches):
    """Arrays are [step, game, action]."""

    softness = 1.0

    def __init__(self, steps: int, games: int, *args: Any) -> None:
        super().__init__(steps, games, *args)
        self.values, self.returns, self.weights = np.zeros((3, steps, games, N_ACTIONS), np.float32)
        self.played = np.zeros((steps, games, N_ACTIONS), np.bool_)

    def add(self, step: int, observations: Array, inputs: Any, outputs: Array, moves: MoveValues) -> None:
        self._keep(step, observations, inputs)
        self.played[step], self.weights[step] = moves.played, moves.weights
        weights = torch.as_tensor(moves.weights)
        for kept, values in ((self.values, outputs), (self.returns, moves.values)):
            kept[step] = centred(torch.as_tensor(values), weights).numpy()

    def get(self, batch_size: int) -> Iterator[MaskableRolloutBufferSamples]:
        columns = self.values, self.returns, self.weights, self.played
        for inputs, (old, returns, weights, played) in self._minibatches(batch_size, columns):
            roots = torch.where(played, weights.sqrt(), 1)
            log_probs = masked_log_softmax(old / roots / self.softness, played)
            chances, values = log_probs.exp() * played, returns / roots
            advantages = chances * weights * (values - (chances * values).sum(dim=1, keepdim=True))
            places = played.flatten().nonzero()[:, 0]
            yield MaskableRolloutBufferSamples(
                inputs,
                places,
                old.flatten(),
                log_probs.flatten()[places],
                advantages.flatten()[places] * (len(places) / len(played)),  # SB3 takes a mean over moves
                returns.flatten() * N_ACTIONS**0.5,
                Judged(played, weights, self.softness),  # type: ignore[arg-type]
            )
