"""A trained policy as a player."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from crib_agents.policy.file import Policy
from crib_agents.policy.network import NumpyBackend
from crib_env.agent import Agent
from crib_env.core.actions import N_ACTIONS, masks_of
from crib_env.core.jit import Array
from crib_env.core.observation import OBSERVATIONS, observe
from crib_env.core.tables import bundled_survey, bundled_tables, derive_tables
from crib_env.textfile import PathLike

CHUNK = 512  # views at a time, so that the network's arrays stay in the processor's cache


class PolicyAgent(Agent):
    """Plays the policy's likeliest move. It works out its own features from the view."""

    def __init__(self, policy: Policy, name: str = "policy") -> None:
        self.policy, self.name = policy, name

    @classmethod
    def load(cls, path: PathLike) -> "PolicyAgent":
        return cls(Policy.read(path), Path(path).stem)

    @property
    def steps(self) -> int:
        """How many decisions it was trained on."""
        return self.policy.steps

    @cached_property
    def tables(self) -> Array:
        survey, bundled = self.policy.survey, bundled_survey()
        if survey is bundled or all(np.array_equal(survey[name], bundled[name]) for name in bundled):
            return bundled_tables(self.policy.stakes)
        return derive_tables(survey, self.policy.stakes)

    def logits(self, views: Array) -> Array:
        """Shape (n, 28), with minus infinity for illegal actions."""
        network, backend = self.policy.network, NumpyBackend(self.policy.weights)
        kind = OBSERVATIONS.index(network.observation)
        logits = np.empty((len(views), N_ACTIONS), np.float32)
        for at in range(0, len(views), CHUNK):
            observations = observe(views[at : at + CHUNK], kind, self.tables)
            logits[at : at + CHUNK] = network.logits(backend, network.prepare(backend, observations))
        return np.where(masks_of(views), logits, -np.inf)

    def act(self, views: Array, keys: Array) -> Array:
        return self.logits(views).argmax(axis=1)

    def sample(self, views: Array, keys: Array) -> Array:
        logits = self.logits(views).astype(np.float64)
        totals = np.exp(logits - logits.max(axis=1, keepdims=True)).cumsum(axis=1)
        return (totals < (np.asarray(keys)[:, None] + 0.5) / 2**32 * totals[:, -1:]).sum(axis=1)

    def __getstate__(self) -> dict[str, Any]:
        return {"policy": self.policy, "name": self.name}
