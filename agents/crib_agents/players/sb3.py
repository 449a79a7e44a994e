"""Models that a user trained on `Cribbage-v0` with Stable-Baselines3, live or saved."""

import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch

from crib_agents.policy.adapter import NO_STATE, refuse_scaled
from crib_agents.policy.torch_module import encoder_of_size
from crib_env.agent import is_unchanged
from crib_env.core.actions import N_ACTIONS
from crib_env.encoders import Encoder
from crib_env.encoders.feature_layout import LIMIT
from crib_env.errors import CribError


def encoder_of(model: Any, what: str, given: Encoder | None = None, normalized: bool = False) -> Encoder:
    """The observation that `model` takes, which must be the `given` one, if any."""
    shape = model.observation_space.shape
    encoder = given or encoder_of_size(shape[0] if shape else None)
    if encoder is None or shape != (encoder.size,) or getattr(model.action_space, "n", 0) != N_ACTIONS:
        raise CribError(
            f"{what} was not trained on {f'the {given.name} of ' if given else ''}Cribbage-v0 as it comes: "
            f"it takes observations of shape {shape} and acts in {model.action_space}. "
            "Give crib_agents.wrap a function of observations and masks that calls it."
        )
    refuse_scaled(model, what, (-LIMIT, LIMIT), is_unchanged, normalized)
    return encoder


def read_zip(path: Path) -> Any:
    """The MaskablePPO model in a file. Opening the file unpickles it, so it must be trusted."""
    from sb3_contrib import MaskablePPO

    if _is_recurrent(path):
        raise CribError(f"{path} is recurrent: it is a model of RecurrentPPO. {NO_STATE}")
    try:
        with path.open("rb") as file, torch.random.fork_rng(devices=[]):
            # Without `seed`, loading would reseed the caller's random generators.
            model = MaskablePPO.load(file, device="cpu", custom_objects={"seed": None})
    except Exception as error:
        raise CribError(
            f"Cannot open {path} as a model saved by sb3-contrib's MaskablePPO: {error!s:.300}"
        ) from error
    encoder_of(model, str(path))
    return model


def _is_recurrent(path: Path) -> bool:
    """By the names of its weights, which can be seen without unpickling them."""
    with suppress(Exception), zipfile.ZipFile(path) as archive:  # loading it will say what else is wrong
        return b"lstm_actor.weight" in archive.read("policy.pth")
    return False
