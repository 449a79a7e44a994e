"""A torch module as a function of observations and masks; and a Stable-Baselines3 model, and its file."""

import base64
import inspect
import io
import json
import pickle
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NoReturn, cast

import torch
from torch import Tensor, nn
from torch.distributions import Categorical

from crib_env.agent import seeded
from crib_env.envs.adapters import Observation
from crib_env.errors import CribError
from crib_env.jit import Array

CPU = torch.device("cpu")
_KEPT = ("observation_space", "action_space", "_last_obs", "_last_original_obs")  # of a saved model
_UNUSED = ("optimizer_class", "optimizer_kwargs", "device")  # of its policy's keywords


class ModuleFunction:
    """Calls a module in evaluation mode, with the masks too if it `takes_masks`.

    The exporter traces this code, and torch 2.8 cannot trace a union of types, or `next` with a default.
    """

    def __init__(self, module: nn.Module) -> None:
        self.module, self._takes_masks = module, takes_masks(module)

    def __call__(self, observations: Array, masks: Array) -> Any:
        output = self.outputs(observations, masks)[0]
        if isinstance(output, Categorical):
            output = output.logits
        return output.float() if torch.is_tensor(output) and output.is_floating_point() else output

    def outputs(self, observations: Array, masks: Array) -> Sequence[Any]:
        """All that the module returns, as it returned it."""
        floats = [p for p in self.module.parameters() if p.is_floating_point()]
        like = floats[0] if floats else torch.empty(0)
        inputs = [torch.as_tensor(observations, dtype=like.dtype, device=like.device)]
        if self._takes_masks:
            inputs.append(torch.as_tensor(masks, device=like.device))
        with playing(self.module):
            output = self.module(*inputs)
        return output if isinstance(output, (tuple, list)) and output else [output]


class Sb3Function:
    """The logits of an actor-critic, or the action values of a DQN. The caller applies the masks."""

    def __init__(self, policy: Any) -> None:
        self.module, self.gives_values = policy, hasattr(policy, "q_net")
        if not (self.gives_values or hasattr(policy, "get_distribution")):
            raise CribError(
                f"Cannot play a {type(policy).__name__}: only actor-critics and DQN are known. "
                "Give in its place a function of observations and masks that calls it."
            )

    def __call__(self, observations: Observation, masks: Array) -> Tensor:
        policy = self.module
        if policy.observation_space.shape is None:  # a dict, since it learned with `mask_in_observation`
            if not isinstance(observations, dict):
                observations = {"observation": observations, "action_mask": masks}
            inputs: Any = {k: torch.as_tensor(v, device=policy.device) for k, v in observations.items()}
        else:
            inputs = torch.as_tensor(observations, device=policy.device)
        with playing(policy):
            if self.gives_values:
                return policy.q_net(inputs)
            return policy.get_distribution(inputs).distribution.logits


@contextmanager
def torch_seeded(seed: int, device: torch.device = CPU) -> Iterator[None]:
    """Seed the global generators, and that of any GPU, and restore them after."""
    with seeded(seed), ExitStack() as stack:
        if device.type != "cpu":
            library = torch.get_device_module(device)
            stack.callback(library.set_rng_state, library.get_rng_state(device), device)
            library.set_rng_state(torch.Generator(device).manual_seed(seed).get_state(), device)
        yield


@contextmanager
def playing(module: nn.Module) -> Iterator[None]:
    """No gradients and no dropout. Every part of the module then goes back to the mode that it was in."""
    modes = [(part, part.training) for part in module.modules() if hasattr(part, "training")]
    for part, _ in modes:
        part.training = False
    try:
        with torch.no_grad():
            yield
    finally:
        for part, mode in modes:
            part.training = mode


def unwrapped(module: nn.Module) -> nn.Module:
    """The module inside `DataParallel`, `DistributedDataParallel` and `torch.compile`."""
    if isinstance(module, nn.DataParallel | nn.parallel.DistributedDataParallel):
        return unwrapped(module.module)
    return unwrapped(cast(nn.Module, module._orig_mod)) if hasattr(module, "_orig_mod") else module


def takes_masks(module: nn.Module) -> bool:
    return wants_masks(unwrapped(module).forward, place=1)


def wants_masks(method: Any, place: int) -> bool:
    """Whether it has a parameter at this place that needs a value, or has "mask" in its name."""
    if hasattr(method, "schema"):  # TorchScript, which lists `self` first
        required = {a.name: not a.has_default_value() for a in method.schema.arguments[1:]}
    else:
        parameters = inspect.signature(method).parameters.values()
        required = {p.name: p.default is p.empty for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD}
    return any(required[name] or "mask" in name for name in list(required)[place : place + 1])


def read_sb3_model(path: Path) -> Any:
    """The model in a file, with only what playing needs. Opening it unpickles, so it must be trusted.

    The algorithm's own `load` would also need the modules of its schedules, buffer and optimiser.
    """
    from sb3_contrib import MaskablePPO  # slow to import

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
