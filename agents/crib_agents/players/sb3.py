"""Models that a user trained on `Cribbage-v0` with Stable-Baselines3, live or saved."""

import base64
import io
import json
import pickle
import zipfile
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import torch

from crib_agents.policy.adapter import NO_STATE, refuse_scaled
from crib_agents.policy.torch_module import encoder_of_size
from crib_env.agent import is_unchanged
from crib_env.core.actions import N_ACTIONS
from crib_env.encoders import Encoder
from crib_env.encoders.feature_layout import LIMIT
from crib_env.envs.spaces import without_mask
from crib_env.errors import CribError

_KEPT = ("observation_space", "action_space", "_last_obs", "_last_original_obs")
_UNUSED = ("optimizer_class", "optimizer_kwargs", "device")  # of a policy's keywords


def encoder_of(model: Any, what: str, given: Encoder | None = None, normalized: bool = False) -> Encoder:
    """The observation that `model` takes, which must be the `given` one, if any."""
    shape = without_mask(model.observation_space).shape
    encoder = given or encoder_of_size(shape[0] if shape else None)
    if encoder is None or shape != (encoder.size,) or getattr(model.action_space, "n", 0) != N_ACTIONS:
        raise CribError(
            f"{what} was not trained on {f'the {given.name} of ' if given else ''}Cribbage-v0 as it comes: "
            f"it takes observations in {model.observation_space!s:.200} and acts in {model.action_space}. "
            "Give crib_agents.wrap a function of observations and masks that calls it."
        )
    refuse_scaled(model, what, (-LIMIT, LIMIT), is_unchanged, normalized)
    return encoder


def read_zip(path: Path) -> Any:
    """The model in a file, with only what playing needs. Opening it unpickles, so it must be trusted.

    The algorithm's own `load` would also need the modules of its schedules, buffer and optimiser.
    """
    from sb3_contrib import MaskablePPO

    try:
        with zipfile.ZipFile(path) as archive, torch.random.fork_rng(devices=[]):
            data = json.loads(archive.read("data"))
            kind, keywords = _value(data["policy_class"]), _value(data["policy_kwargs"])
            model = MaskablePPO(kind, None, device="cpu", _init_setup_model=False)  # type: ignore[arg-type]
            vars(model).update({name: _value(data.get(name)) for name in _KEPT})
            keywords = {name: value for name, value in keywords.items() if name not in _UNUSED}
            model.policy = kind(model.observation_space, model.action_space, lambda _: 0.0, **keywords)
            weights = torch.load(io.BytesIO(archive.read("policy.pth")), "cpu", weights_only=True)
            model.policy.load_state_dict(weights)
    except Exception as error:
        raise CribError(f"Cannot open {path} as a Stable-Baselines3 model: {error!s:.300}") from error
    if hasattr(model.policy, "lstm_actor"):
        raise CribError(f"{path} is recurrent: it is a model of RecurrentPPO. {NO_STATE}")
    encoder_of(model, str(path))
    return model


def _value(entry: Any) -> Any:
    """Stable-Baselines3 stores each attribute as JSON if it can, and otherwise as a pickle in base 64."""
    if isinstance(entry, dict) and ":serialized:" in entry:
        return _Unpickler(io.BytesIO(base64.b64decode(entry[":serialized:"]))).load()
    return entry


class _Unpickler(pickle.Unpickler):
    """A class that cannot be imported is an error only if it is called."""

    def find_class(self, module: str, name: str) -> Any:
        try:
            return super().find_class(module, name)
        except (ImportError, AttributeError) as error:
            return partial(_absent, f"it needs {module}.{name}, so put that on Python's path ({error}).")


def _absent(message: str, *_: Any, **__: Any) -> NoReturn:
    raise ImportError(message)
