"""A MaskablePPO model that a user trained on `Cribbage-v0` and saved with sb3-contrib."""

from pathlib import Path

import numpy as np
import torch
from sb3_contrib import MaskablePPO

from crib_env.agent import Agent
from crib_env.core.actions import N_ACTIONS, masks_of
from crib_env.core.jit import Array
from crib_env.encoders import ENCODERS
from crib_env.errors import CribError
from crib_env.model import first_model


class ZipAgent(Agent):
    """Plays the model's likeliest legal action. Opening the file unpickles it, so it must be trusted."""

    def __init__(self, path: Path) -> None:
        try:
            with path.open("rb") as file, torch.random.fork_rng(devices=[]):
                # Without `seed`, loading would reseed the caller's random generators.
                model = MaskablePPO.load(file, device="cpu", custom_objects={"seed": None})
        except Exception as error:
            raise CribError(
                f"Cannot open {path} as a model saved by sb3-contrib's MaskablePPO: {error!s:.300}"
            ) from error
        shapes = [(encoder.size,) for encoder in ENCODERS]
        if model.observation_space.shape not in shapes or getattr(model.action_space, "n", 0) != N_ACTIONS:
            raise CribError(
                f"{path} was not trained on Cribbage-v0 as it comes: it takes observations of shape "
                f"{model.observation_space.shape} and acts in {model.action_space}. "
                "Wrap it in a crib_env.Agent, and name that as module:attribute."
            )
        self._encoder = ENCODERS[shapes.index(model.observation_space.shape)]
        self._policy = model.policy

    def act(self, views: Array, keys: Array) -> Array:
        observations = self._encoder.encode(views, first_model())
        actions, _ = self._policy.predict(observations, action_masks=masks_of(views), deterministic=True)
        return np.asarray(actions, np.int64)
