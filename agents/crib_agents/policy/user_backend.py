"""A user's torch module as a backend: made from its class and arguments, given weights, and run."""

import inspect
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.distributions import Categorical

from crib_agents.policy.adapter import PROBABILITIES, are_probabilities, blamed, trial_positions, tried
from crib_agents.policy.torch_module import CPU, playing, takes_masks, torch_seeded
from crib_env.core.actions import N_ACTIONS, masks_of
from crib_env.encoders import unpack_views
from crib_env.errors import CribError
from crib_env.jit import Array


class UserBackend(nn.Module):
    """The constructor tries the module on three positions, which also initialises any lazy layers.

    A module that was wrapped comes with the `reading` of its outputs, and only the first of them is read.
    """

    def __init__(self, network: Any, seed: int = 0, device: torch.device = CPU, half: bool = False) -> None:
        """`network` is a `UserNetwork`, and the `seed` decides its first weights."""
        super().__init__()
        self.network, self.name, self.device, self._half = network, network.module, device, half
        with torch_seeded(seed, device):
            self.module = _new_module(network).float().to(device)
            self._takes_masks = takes_masks(self.module)
            with tried(self.module, self.name), playing(self):
                first, values = self._run(self._trial_inputs())
        self.has_values = values is not None
        if isinstance(first, Categorical):
            self.gives_probabilities = False
        elif network.reading:
            self.gives_probabilities = network.reading == PROBABILITIES
        else:  # a stored run may end in a bare softmax, which a new one may not: it still plays and resumes
            self.gives_probabilities = are_probabilities(first.float().cpu().numpy())

    def inputs(self, observations: Array) -> list[Tensor]:
        masks = [masks_of(unpack_views(observations))] if self._takes_masks else []
        return [torch.as_tensor(array, device=self.device) for array in (observations, *masks)]

    def forward(self, x: list[Tensor]) -> tuple[Tensor, Tensor | None]:
        """The logits, and the values if the module gives any."""
        first, values = self._run(x)
        logits = (first.logits if isinstance(first, Categorical) else first).float()
        if self.gives_probabilities:
            logits = logits.clamp(min=torch.finfo(logits.dtype).tiny).log()
        if self._takes_masks:  # it may have put minus infinity there, which a squared error cannot take
            logits = torch.where(x[1], logits, 0)
        return logits, None if values is None else values.float().reshape(-1)

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, self._half)

    def restore(self, weights: Mapping[str, Array]) -> None:
        with blamed(self.name, "does not fit the stored weights"):
            scalars = {name for name, tensor in self.module.state_dict().items() if tensor.ndim == 0}
            self.module.load_state_dict(  # a file holds a scalar as an array of one
                {name: torch.tensor(np.squeeze(a) if name in scalars else a) for name, a in weights.items()}
            )

    def saving_fault(self) -> str | None:
        """What is wrong, if a new module with these weights would not give the outputs that this one does."""
        weights = weights_of(self.module, self.name)
        copy = UserBackend(self.network, 1, self.device, self._half)  # not the seed that a loaded one has
        copy.restore(weights)
        same = np.allclose(self.trial_outputs(), copy.trial_outputs(), 1e-3, 1e-5, equal_nan=True)
        self.restore(weights)  # in case the trial moved a running statistic
        if same:
            return None
        return (
            f"The network {self.name} plays differently once it is saved and loaded, as it depends on "
            f"something that is not in its state_dict{unsaved_tensors(self.module)}. "
            "Keep tensors with register_buffer or nn.Parameter, and lists of layers in nn.ModuleList."
        )

    def trial_outputs(self) -> Array:
        with torch_seeded(0, self.device), playing(self):  # a module may add noise even as it plays
            outputs = self(self._trial_inputs())
        return torch.cat([output.ravel() for output in outputs if output is not None]).cpu().numpy()

    def _run(self, x: list[Tensor]) -> tuple[Any, Tensor | None]:
        """The module's two outputs as it gave them, with their shapes checked."""
        with blamed(self.name, "failed"), self.autocast():
            output = self.module(*x)
        parts, n = list(output) if isinstance(output, tuple | list) else [output], len(x[0])
        parts = parts[:1] if self.network.reading else parts
        tensors = [part.logits if isinstance(part, Categorical) else part for part in parts[:1]] + parts[1:]
        shapes: list[Any] = [tuple(t.shape) if torch.is_tensor(t) else type(t).__name__ for t in tensors]
        if shapes not in ([(n, N_ACTIONS)], [(n, N_ACTIONS), (n,)], [(n, N_ACTIONS), (n, 1)]):
            raise CribError(
                f"The network {self.name} must return logits of shape (n, {N_ACTIONS}) and "
                f"values of shape (n,). For n = {n} it returned {shapes!r:.200}."
            )
        return parts[0], parts[1] if len(parts) > 1 else None

    def _trial_inputs(self) -> list[Tensor]:
        return self.inputs(trial_positions(self.network.encoder)[0])


def _new_module(network: Any) -> nn.Module:
    """A constructor's first parameter gets the size of an observation, if nothing else gives it a value."""
    if network.factory is None:
        raise CribError(f"This policy needs the class {network.module}. Open it with crib_agents.load.")
    factory: Any = _sequential_of if network.factory is nn.Sequential else network.factory
    first = next(iter(inspect.signature(factory).parameters.values()), None)
    is_required = first and first.kind <= first.POSITIONAL_OR_KEYWORD and first.default is first.empty
    size = [network.encoder.size] if first and is_required and first.name not in network.args else []
    with blamed(network.module, f"could not be made from the arguments {dict(network.args)!r:.200}"):
        return factory(*size, **network.args)


def arguments_of(module: nn.Module) -> dict[str, Any]:
    """Those of its constructor that it keeps as attributes of the same name, as torch's layers do.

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


def _sequential_of(layers: Sequence[Mapping[str, Any]]) -> nn.Sequential:
    """The reverse of `arguments_of`. It makes only layers of `torch.nn`, whatever a file names."""
    made: OrderedDict[str, nn.Module] = OrderedDict()
    for layer in layers:
        kind = getattr(nn, layer["class"], None)
        if not (isinstance(kind, type) and issubclass(kind, nn.Module)):
            raise CribError(f"torch.nn has no layer {layer['class']!r:.60}.")
        made[layer["name"]] = (_sequential_of if kind is nn.Sequential else kind)(**layer["args"])
    return nn.Sequential(made)


def _layer(name: str, layer: Any) -> dict[str, Any]:
    kind = type(layer)
    if getattr(nn, kind.__name__, None) is not kind:
        raise CribError(
            f"A Sequential can be saved only if all its layers are torch.nn's own, and {kind.__name__} is "
            "not. Build it in the constructor of a class of yours, and wrap an instance of that."
        )
    return {"name": name, "class": kind.__name__, "args": arguments_of(layer)}


def weights_of(module: nn.Module, name: str) -> dict[str, Array]:
    """A copy of its `state_dict`, with real numbers as float32."""
    with blamed(name, "cannot be saved"):
        state = module.state_dict()
        for key, value in state.items():
            if not torch.is_tensor(value) or value.is_complex():
                raise CribError(
                    f"The network {name} cannot be saved, as a policy file holds only real tensors "
                    f"and {key} is not one. Keep it with register_buffer, in place of get_extra_state."
                )
        return {
            key: (t.float() if t.is_floating_point() else t).detach().cpu().numpy().copy()
            for key, t in state.items()
        }


def check_finite(weights: Mapping[str, Array], name: str) -> None:
    for key, array in weights.items():
        if not np.isfinite(array).all():
            raise CribError(
                f"The network {name} cannot be saved, as {key} holds NaN or infinity. "
                "Use a large finite number, or register a constant with persistent=False."
            )


def unsaved_tensors(module: nn.Module) -> str:
    """For a message: ", such as" and the tensors and arrays that are outside its `state_dict`, if any."""
    loose = [
        f"{path}.{name}".lstrip(".")
        for path, part in module.named_modules()
        for name, value in vars(part).items()
        if isinstance(value, Tensor | np.ndarray)
    ]
    return f", such as {', '.join(loose):.200}" if loose else ""
