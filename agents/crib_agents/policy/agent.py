"""A trained policy as a player."""

from functools import cached_property

import numpy as np

from crib_agents.policy.file import Policy
from crib_agents.policy.network import Backend, UserNetwork
from crib_env.agent import Agent, one_hot, softmax
from crib_env.core.actions import N_ACTIONS, masks_of
from crib_env.core.rng import weighted_index
from crib_env.errors import IllegalMoveError
from crib_env.jit import Array, kernel
from crib_env.statistics import Statistics

CHUNK = 512  # views at a time, so that the network's arrays stay in the processor's cache


class PolicyAgent(Agent):
    """Plays the policy's likeliest move, or mixes if it has a temperature. It works out its own features."""

    def __init__(self, policy: Policy, name: str = "policy") -> None:
        self.policy, self.name, self.own_rules = policy, name, policy.rules
        self.keyed = type(self) is PolicyAgent and not isinstance(policy.network, UserNetwork)

    @property
    def steps(self) -> int:
        """How many decisions it was trained on."""
        return self.policy.steps

    @property
    def model(self) -> Statistics:
        """Its statistics, under the name that the environments' option has."""
        return self.policy.statistics

    @cached_property
    def backend(self) -> Backend:
        return self.policy.network.backend(self.policy.weights)

    def logits(self, views: Array) -> Array:
        """Shape (n, 28), with minus infinity for illegal actions."""
        network, backend, rule = self.policy.network, self.backend, self.policy.rule
        logits = np.empty((len(views), N_ACTIONS), np.float32)
        for at in range(0, len(views), CHUNK):
            some = views[at : at + CHUNK]
            observations = network.observe(some, self.model)
            inputs = network.prepare(backend, some, observations)
            logits[at : at + CHUNK] = np.asarray(network.logits(backend, inputs))
            if rule:
                rule.apply(logits[at : at + CHUNK], some, observations)
        masks = masks_of(views)
        logits = np.where(masks, logits / np.float32(self.policy.temperature or 1), -np.inf)
        if masks[~np.isfinite(logits.max(axis=1))].any():
            raise IllegalMoveError(f"The network of {self.name} gave NaN or infinity for a legal move.")
        return logits

    def act(self, views: Array, keys: Array) -> Array:
        if self.policy.temperature is None:
            return self.logits(views).argmax(axis=1)
        if self.policy.reading:  # it was wrapped, and goes on playing the same games
            return self.sample(views, keys)
        # The key's top bit is flipped. That changes no probability, but the games of a seed depend on it.
        return self.sample(views, np.asarray(keys, np.int64) ^ 1 << 31)

    def move_probabilities(self, views: Array) -> Array:
        return softmax(self.logits(views))

    def act_probabilities(self, views: Array) -> Array:
        if self.policy.temperature is None:
            return one_hot(self.logits(views).argmax(axis=1))
        return self.move_probabilities(views)

    def sample(self, views: Array, keys: Array) -> Array:
        return draw_legal(self.logits(views), masks_of(views), (np.asarray(keys) + 0.5) / 2**32)[0]


def draw_legal(logits: Array, masks: Array, uniforms: Array) -> tuple[Array, Array]:
    """An action from the softmax over each row's legal ones, and the log of its probability.

    Few are legal, so this is several times quicker than NumPy or torch.
    """
    actions, log_probs = np.empty(len(masks), np.int64), np.empty(len(masks), np.float32)
    _draw(actions, log_probs, np.ascontiguousarray(logits, np.float32), masks, uniforms)
    return actions, log_probs


@kernel
def _draw(actions: Array, log_probs: Array, logits: Array, masks: Array, uniforms: Array) -> None:
    weights, legal = np.empty(logits.shape[1], np.float32), np.zeros(logits.shape[1] + 1, np.int64)
    for i in range(len(logits)):
        n, most, total = 0, np.float32(-np.inf), 0.0
        for action in range(logits.shape[1]):  # list the legal actions, without a branch
            legal[n] = action
            n += masks[i, action] != 0
        for k in range(n):
            most = max(most, logits[i, legal[k]])
        for k in range(n):
            weights[k] = np.exp(logits[i, legal[k]] - most)
            total += weights[k]
        k = weighted_index(weights, n, uniforms[i])
        actions[i], log_probs[i] = legal[k], logits[i, legal[k]] - most - np.log(total)
