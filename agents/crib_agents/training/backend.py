"""Running our networks in torch, as both learners do."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from crib_agents.policy.network import Backend, Network, NumpyBackend
from crib_agents.policy.rows import blank_table, sum_rows
from crib_env.errors import CribError
from crib_env.jit import Array

ILLEGAL = -50.0  # an illegal move's logit, less the best. Any lower and its exponential is a slow denormal


class DivergedError(CribError):
    """The network's numbers are no longer finite."""


def finite(outputs: Tensor | Array) -> Array:
    """A network's outputs as an array, to play by."""
    array = outputs.float().cpu().numpy() if isinstance(outputs, Tensor) else outputs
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
        self.device, self.precision, self.row_tables = device, precision, list(network.row_tables())
        self.to(device)
        arrays = {name: blank_table(*shape) for name, shape in network.row_tables().items()}
        arrays |= {name: np.zeros(shape, np.float32) for name, shape in network.constants().items()}
        for name, array in arrays.items():  # kernels read these, so they stay on the processor
            weight = nn.Parameter(torch.from_numpy(array), requires_grad=False)
            self[name] = nn.ParameterDict({"weight": weight})
        self.sums: list[tuple[str, Array, Tensor]] = []  # of rows, for `RowSteps`: (table, rows, sums)

    def linear(self, layer: str, x: Tensor) -> Tensor:
        weights: Any = self[layer]
        return nn.functional.linear(x, weights.weight.to(self.precision), weights.bias.to(self.precision))

    def look_up(self, table: str, rows: Tensor) -> Tensor:
        found = self.weight(table).flatten(0, 1).index_select(0, rows.flatten())
        return found.to(self.precision).unflatten(0, rows.shape)

    def sum_rows(self, table: str, rows: Array) -> Tensor:
        sums = torch.from_numpy(sum_rows(self.numbers(table), rows))
        if torch.is_grad_enabled():
            self.sums.append((table, rows, sums.requires_grad_()))
        return sums.to(self.device, self.precision)

    def weight(self, table: str) -> Tensor:
        weights: Any = self[table]
        return weights.weight

    def numbers(self, table: str) -> Array:
        return self.weight(table).numpy()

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

    def to_play(self) -> Backend:
        """The weights as they are now, for moves that need no gradient. On a processor, torch is slower."""
        if self.device.type != "cpu":
            return self
        return NumpyBackend({name: tensor.numpy() for name, tensor in self.state_dict().items()})

    def twin(self) -> "TorchBackend":
        """The same weights with gradients of their own, for another thread."""
        shared = {id(weight): nn.Parameter(weight.data, weight.requires_grad) for weight in self.parameters()}
        return copy.deepcopy(self, shared)

    def take_gradients(self, twin: "TorchBackend") -> None:
        """Move the twin's gradients onto these."""
        for mine, theirs in zip(self.parameters(), twin.parameters(), strict=True):
            if theirs.grad is not None:
                mine.grad = theirs.grad if mine.grad is None else mine.grad.add_(theirs.grad)
                theirs.grad = None
        self.sums += twin.sums
        twin.sums = []

    def export(self) -> dict[str, Array]:
        return {name: tensor.detach().cpu().numpy().copy() for name, tensor in self.state_dict().items()}

    def restore(self, weights: Mapping[str, Array]) -> None:
        self.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})


def pick_precision(name: str, device: torch.device) -> torch.dtype:
    """`auto` is bfloat16 on a GPU that has instructions for it. On a processor, float32 is the faster."""
    if name != "auto":
        return getattr(torch, name)
    if device.type == "cuda":
        with torch.cuda.device(device):  # torch answers for the current GPU, which may not be the run's
            if torch.cuda.is_bf16_supported(including_emulation=False):
                return torch.bfloat16
    return torch.float32


def masked_log_softmax(logits: Tensor, masks: Tensor) -> Tensor:
    logits = torch.where(masks, logits, -np.inf)
    return (logits - logits.detach().amax(dim=1, keepdim=True)).clamp(min=ILLEGAL).log_softmax(dim=1)
