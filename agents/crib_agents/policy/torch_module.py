"""A torch module, or a Stable-Baselines3 policy, as a function of observations and masks."""

import inspect
from collections import OrderedDict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.distributions import Categorical

from crib_env.agent import seeded as seeded_on_processor
from crib_env.encoders import ENCODERS, Encoder
from crib_env.envs.spaces import Observation
from crib_env.errors import CribError
from crib_env.jit import Array

CPU = torch.device("cpu")


class ModuleFunction:
    """Calls a module in evaluation mode, with the masks too if it `takes_masks`.

    The exporter traces this code, and torch 2.8 cannot trace a union of types, or `next` with a default.
    """

    def __init__(self, module: nn.Module) -> None:
        self.module, self._takes_masks = module, takes_masks(module)

    def __call__(self, observations: Array, masks: Array) -> Any:
        output = self._first_output(observations, masks)
        if isinstance(output, Categorical):
            output = output.logits
        return output.float() if torch.is_tensor(output) and output.is_floating_point() else output

    def inputs(self, observations: Array, masks: Array) -> list[Tensor]:
        floats = [p for p in self.module.parameters() if p.is_floating_point()]
        like = floats[0] if floats else torch.empty(0)
        inputs = [torch.as_tensor(observations, dtype=like.dtype, device=like.device)]
        return [*inputs, torch.as_tensor(masks, device=like.device)] if self._takes_masks else inputs

    def gives_distribution(self, observations: Array, masks: Array) -> bool:
        return isinstance(self._first_output(observations, masks), Categorical)

    def _first_output(self, observations: Array, masks: Array) -> Any:
        output = as_played(self.module, *self.inputs(observations, masks))
        return output[0] if isinstance(output, (tuple, list)) and output else output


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
def seeded(seed: int, device: torch.device = CPU) -> Iterator[None]:
    """Seed the global generators, and that of any GPU, and restore them after."""
    with seeded_on_processor(seed), ExitStack() as stack:
        if device.type != "cpu":
            library = torch.get_device_module(device)
            stack.callback(library.set_rng_state, library.get_rng_state(device), device)
            library.set_rng_state(torch.Generator(device).manual_seed(seed).get_state(), device)
        yield


def as_played(module: nn.Module, *inputs: Any) -> Any:
    with playing(module):
        return module(*inputs)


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


def input_size(module: nn.Module) -> int | None:
    """The number of inputs of its first weight matrix."""
    return next(
        (p.shape[1] for p in module.parameters() if not nn.parameter.is_lazy(p) and p.ndim == 2), None
    )


def encoder_of_size(size: int | None) -> Encoder | None:
    return next((encoder for encoder in ENCODERS if encoder.size == size), None)


def unwrapped(module: nn.Module) -> nn.Module:
    """The module inside `DataParallel`, `DistributedDataParallel` and `torch.compile`."""
    if isinstance(module, nn.DataParallel | nn.parallel.DistributedDataParallel):
        return unwrapped(module.module)
    return unwrapped(cast(nn.Module, module._orig_mod)) if hasattr(module, "_orig_mod") else module


def takes_masks(module: nn.Module) -> bool:
    return wants_masks(unwrapped(module).forward, place=1)


def wants_masks(method: Any, place: int) -> bool:
    """Whether it has a parameter at this place that needs a value, or has "mask" in its name."""
    return any(required or "mask" in name for name, required in parameters_of(method)[place : place + 1])


def parameters_of(method: Any) -> list[tuple[str, bool]]:
    """The name of each positional parameter, and whether it needs a value."""
    if hasattr(method, "schema"):  # TorchScript, which lists `self` first
        return [(a.name, not a.has_default_value()) for a in method.schema.arguments[1:]]
    return [
        (p.name, p.default is p.empty)
        for p in inspect.signature(method).parameters.values()
        if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)
    ]


# JOINED
# The arguments that make a torch module again, as plain data for a policy file.
def arguments_of(module: nn.Module) -> dict[str, Any]:
    """Those that it keeps as attributes of the same name, as torch's layers do. They may not be all.

    A `Sequential` takes modules, so it is given as a list of `layers`, each with its own arguments.
    """
    if type(module) is nn.Sequential:
        return {"layers": [_layer(name, layer) for name, layer in module._modules.items()]}
    names = inspect.signature(type(module)).parameters
    found = {name: value for name, value in vars(module).items() if name in names and is_plain(value)}
    if "bias" in names and "bias" in module._parameters:  # the flag's attribute holds the tensor, or None
        found["bias"] = module.bias is not None
    return found


def is_plain(value: Any) -> bool:
    """Whether JSON holds it. A tuple comes back as a list."""
    if isinstance(value, dict):
        return all(isinstance(key, str) and is_plain(item) for key, item in value.items())
    if isinstance(value, list | tuple):
        return all(map(is_plain, value))
    return isinstance(value, str | int | None) or (isinstance(value, float) and abs(value) < float("inf"))


def sequential_of(layers: Sequence[Mapping[str, Any]]) -> nn.Sequential:
    """The reverse of `arguments_of`. It makes only layers of `torch.nn`, whatever a file names."""
    made: OrderedDict[str, nn.Module] = OrderedDict()
    for layer in layers:
        kind = getattr(nn, layer["class"], None)
        if not (isinstance(kind, type) and issubclass(kind, nn.Module)):
            raise CribError(f"torch.nn has no layer {layer['class']!r:.60}.")
        made[layer["name"]] = (sequential_of if kind is nn.Sequential else kind)(**layer["args"])
    return nn.Sequential(made)


def _layer(name: str, layer: Any) -> dict[str, Any]:
    kind = type(layer)
    if getattr(nn, kind.__name__, None) is not kind:
        raise CribError(
            f"A Sequential can be saved only if all its layers are torch.nn's own, and {kind.__name__} is "
            "not. Build it in the constructor of a class of yours, and wrap an instance of that."
        )
    return {"name": name, "class": kind.__name__, "args": arguments_of(layer)}
