"""The loss of the `every_move` learner.

For one decision, let z be the network's outputs, Q the moves' values and T the entropy bonus, all in points.
With the policy p = softmax(z / T), the loss is

    - sum p(a) Q(a)  -  T H(p)  +  c sum (z(a) - Q(a))^2

where z and Q are each less their mean. The first two terms are a policy gradient with an entropy bonus,
summed over the moves instead of sampled. Since T log p is z less a constant, their gradient is that of PPO's
clipped objective with the advantage Q - z. The third also teaches moves that the policy has given up. The
gradient is 0 where z = Q. Nothing in that holds the mean of z, which would drift into the hundreds and leave
too few digits for the differences. So the third term also has LEVEL times the square of that mean.

No move is sampled for the loss, so it needs no correction for games being played at another temperature.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from crib_agents.training.backend import ILLEGAL

LEVEL = 0.01


class Minibatch(NamedTuple):
    """The last three are as in `playouts.Targets`."""

    old_outputs: Tensor  # (n, 28): the network's, when the decisions were made
    values: Tensor
    trust: Tensor
    weights: Tensor


class Losses(NamedTuple):
    """Means over the decisions, under the names that Stable-Baselines3 gives its curves."""

    policy_gradient_loss: Tensor
    value_loss: Tensor
    entropy: Tensor  # this and the rest are only for the curves
    approx_kl: Tensor
    clip_fraction: Tensor

    def total(self, value_weight: float) -> Tensor:
        return self.policy_gradient_loss + value_weight * self.value_loss


def losses(outputs: Tensor, batch: Minibatch, entropy_bonus: float, clip_range: float) -> Losses:
    """A move's probability is weighted by the trust in its value, so one with none counts for nothing."""
    n, prior = len(outputs), (batch.trust + 1e-30).log()
    log_probs, old_log_probs = (_log_softmax(z / entropy_bonus + prior) for z in (outputs, batch.old_outputs))
    old_probs, log_ratios = old_log_probs.exp(), log_probs - old_log_probs
    ratios, errors = log_ratios.exp(), batch.values - outputs
    advantages = _centred(errors.detach(), old_probs)
    clipped = torch.min(ratios * advantages, ratios.clamp(1 - clip_range, 1 + clip_range) * advantages)
    shares = batch.trust / batch.trust.sum(1, keepdim=True)
    squares = (batch.trust * _centred(errors, shares).square()).sum(1) + LEVEL * (shares * outputs).sum(
        1
    ) ** 2
    return Losses(
        policy_gradient_loss=-(batch.weights @ (old_probs * clipped)).sum() / n,
        value_loss=batch.weights @ squares / n,
        entropy=-(old_probs * old_log_probs).sum() / n,
        approx_kl=-(old_probs * log_ratios.detach()).sum() / n,
        clip_fraction=(old_probs * ((ratios.detach() - 1).abs() > clip_range)).sum() / n,
    )


def _log_softmax(logits: Tensor) -> Tensor:
    return logits.log_softmax(dim=1).clamp(min=ILLEGAL)


def _centred(x: Tensor, weights: Tensor) -> Tensor:
    """Less each row's weighted mean, since only the differences between moves matter."""
    return x - (x.detach() * weights).sum(dim=1, keepdim=True)
