"""A torch module, or a Stable-Baselines3 policy, as a function of observations and masks."""

import inspect
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.distributions import Categorical

from crib_env.agent import seeded
from crib_env.envs.adapters import Observation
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
