"""Running our networks in torch, as both learners do."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from crib_agents.policy.network import Network
from crib_env.errors import CribError
from crib_env.jit import Array

ILLEGAL = -50.0  # an illegal move's logit, less the best. Any lower and its exponential is a slow denormal


class DivergedError(CribError):
    """The network's numbers are no longer finite."""


def finite(outputs: Tensor) -> Array:
    """A network's outputs as an array, to play by."""
    array = outputs.float().cpu().numpy()
    if not np.isfinite(array.sum()):
        raise DivergedError("The network's outputs are no longer finite.")
    return array


class TorchBackend(nn.ModuleDict):
    """The layers of a `Network`, by name. Weights are float32, whatever the `precision` of the sums."""

    def __init__(
        self, network: Network, device: torch.device, precision: torch.dtype = torch.float32
    ) -> None:
        super().__init__({name: nn.Linear(n_in, n_out) for name, (n_out, n_in) in network.layers().items()})
        for name, weight in self.named_parameters():
            if name.endswith(("bias", "out.weight")):
                nn.init.zeros_(weight)
            else:
                nn.init.normal_(weight, std=weight.shape[1] ** -0.5)
        for name, shape in network.tables().items():
            self[name] = nn.ParameterDict({"weight": torch.zeros(shape)})
        self.device, self.precision = device, precision
        self.to(device)

    def linear(self, layer: str, x: Tensor) -> Tensor:
        weights: Any = self[layer]
        return nn.functional.linear(x, weights.weight.to(self.precision), weights.bias.to(self.precision))

    def look_up(self, table: str, rows: Tensor) -> Tensor:
        weights: Any = self[table]
        found = weights.weight.flatten(0, 1).index_select(0, rows.flatten())
        return found.to(self.precision).unflatten(0, rows.shape)

    def relu(self, x: Tensor) -> Tensor:
        return x.relu_()

    def take(self, x: Tensor, rows: Tensor) -> Tensor:
        return x.index_select(0, rows)

    def zeros(self, n: int) -> Tensor:
        return torch.zeros(n, dtype=self.precision, device=self.device)

    def convert(self, array: Array) -> Tensor:
        return torch.as_tensor(
            array, dtype=self.precision if array.dtype.kind == "f" else None, device=self.device
        )

    padded = convert

    def export(self) -> dict[str, Array]:
        return {name: tensor.detach().cpu().numpy().copy() for name, tensor in self.state_dict().items()}

    def restore(self, weights: Mapping[str, Array]) -> None:
        self.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})


def pick_precision(name: str, device: torch.device) -> torch.dtype:
    """`auto` is bfloat16 on a GPU that has instructions for it. On a processor, float32 is the faster."""
    if name != "auto":
        return getattr(torch, name)
    native = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.bfloat16 if native else torch.float32


def masked_log_softmax(logits: Tensor, masks: Tensor) -> Tensor:
    logits = torch.where(masks, logits, -np.inf)
    return (logits - logits.detach().amax(dim=1, keepdim=True)).clamp(min=ILLEGAL).log_softmax(dim=1)
