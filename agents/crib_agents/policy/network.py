"""What a network is. Each is written once, over a `Backend`: torch to train it, NumPy to play it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from crib_agents.policy.dense import by_input, rectify, weigh_rows
from crib_agents.policy.rows import from_int8, sum_rows, to_int8
from crib_env.encoders import Encoder
from crib_env.jit import Array
from crib_env.model import Model


class Backend(Protocol):
    """The weights, and the few operations that differ between arrays and tensors."""

    def linear(self, layer: str, x: Any) -> Any: ...
    def look_up(self, table: str, rows: Any) -> Any: ...
    def sum_rows(self, table: str, rows: Array) -> Any: ...
    def numbers(self, table: str) -> Array: ...
    def relu(self, x: Any) -> Any: ...
    def take(self, x: Any, rows: Any) -> Any: ...
    def zeros(self, n: int) -> Any: ...
    def convert(self, array: Array) -> Any: ...


@dataclass(frozen=True)
class Network(ABC):
    """A network's shape, without weights."""

    encoder: Encoder
    width: int
    depth: int = 2  # hidden layers on the way to a move's score

    @abstractmethod
    def layers(self) -> dict[str, tuple[int, int]]:
        """The (outputs, inputs) of each linear layer."""

    def tables(self) -> dict[str, tuple[int, int, int]]:
        """The (roles, rows, width) of each table of embeddings. They start at zero."""
        return {}

    def row_tables(self) -> dict[str, tuple[int, int]]:
        """The (rows, width) of each table for `sum_rows`. They start at zero, and are stored as int8."""
        return {}

    def constants(self) -> dict[str, tuple[int, ...]]:
        """The shape of each array that the trainer sets from its board values, and no gradient changes."""
        return {}

    @property
    def reads_observations(self) -> bool:
        """If not, `prepare` needs only the views."""
        return True

    @property
    def reads_labels(self) -> bool:
        """Whether it has `extra_losses`."""
        return False

    def observe(self, views: Array, model: Model) -> Array:
        """The observations that `prepare` needs."""
        return self.encoder.encode(views, model) if self.reads_observations else np.empty((len(views), 0))

    @abstractmethod
    def prepare(self, b: Backend, views: Array, observations: Array) -> Any:
        """The input `x` of `logits` and `values`. `observations` are what the encoder makes of `views`."""

    @abstractmethod
    def logits(self, b: Backend, x: Any) -> Any:
        """Shape (n, 28), not yet masked."""

    @abstractmethod
    def values(self, b: Backend, x: Any) -> Any:
        """Shape (n,)."""

    def outputs(self, b: Backend, x: Any) -> tuple[Any, Any]:
        return self.logits(b, x), self.values(b, x)

    def narrowed(self, x: Any, wanted: Any) -> Any:
        """`x`, for a caller that reads only the `wanted` logits, of shape (n, 28). It may be quicker."""
        return x

    def extra_losses(self, b: Backend, x: Any, labels: Any) -> dict[str, Any]:
        """By name: what it learns from the hidden cards, as in `crib_env.envs.labels`. For torch alone."""
        return {}

    def with_extra_inputs(self, share: float) -> "Network":
        """The same network, but that only a `share` of the decisions get its extra inputs, if it has any."""
        return self

    def backend(self, weights: Mapping[str, Array]) -> Backend:
        """To play with."""
        return NumpyBackend(weights)

    def packed(self, weights: Mapping[str, Array]) -> dict[str, Array]:
        """The tensors of a policy file."""
        tensors = dict(weights)
        for name in self.row_tables():
            tensors[f"{name}.int8"], tensors[f"{name}.exponents"] = to_int8(tensors.pop(f"{name}.weight"))
        return tensors

    def unpacked(self, tensors: Mapping[str, Array]) -> dict[str, Array]:
        weights = dict(tensors)
        for name in self.row_tables():
            weights[f"{name}.weight"] = from_int8(
                weights.pop(f"{name}.int8"), weights.pop(f"{name}.exponents")
            )
        return weights

    def weight_shapes(self) -> dict[str, tuple[int, ...]]:
        shapes = self.layers() | self.tables() | self.row_tables() | self.constants()
        weights = {f"{name}.weight": shape for name, shape in shapes.items()}
        return weights | {f"{name}.bias": shape[:1] for name, shape in self.layers().items()}


class NumpyBackend:
    def __init__(self, weights: Mapping[str, Array]) -> None:
        self.weights = weights
        layers = [name.removesuffix(".bias") for name in weights if name.endswith(".bias")]
        self._layers = {name: by_input(weights[f"{name}.weight"], weights[f"{name}.bias"]) for name in layers}

    def linear(self, layer: str, x: Array) -> Array:
        inputs, size = np.ascontiguousarray(x, np.float32), len(self.weights[f"{layer}.bias"])
        y = weigh_rows(self._layers[layer], inputs.reshape(-1, x.shape[-1]))
        return y[:, :size].reshape(*x.shape[:-1], size)

    def look_up(self, table: str, rows: Array) -> Array:
        weight = self.weights[f"{table}.weight"]
        return weight.reshape(-1, weight.shape[-1]).take(rows, axis=0)

    def sum_rows(self, table: str, rows: Array) -> Array:
        return sum_rows(self.numbers(table), rows)

    def numbers(self, table: str) -> Array:
        return self.weights[f"{table}.weight"]

    def relu(self, x: Array) -> Array:
        x = np.ascontiguousarray(x)
        rectify(x.reshape(-1))
        return x

    def take(self, x: Array, rows: Array) -> Array:
        return x.take(rows, axis=0)

    def zeros(self, n: int) -> Array:
        return np.zeros(n, np.float32)

    def convert(self, array: Array) -> Array:
        return array
