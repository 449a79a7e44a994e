"""What a network is. Each is written once, over a `Backend`: torch to train it, NumPy to play it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from crib_agents.policy.rows import blank_table, from_int8, sum_rows, to_int8
from crib_env.core.actions import N_ACTIONS
from crib_env.encoders import Encoder
from crib_env.jit import Array, kernel
from crib_env.jit.intrinsics import LANES, add_lanes, scratch
from crib_env.statistics import Statistics

GAIN = 4.0  # on the logits, so that a policy can become decisive in few updates
CASES = 6  # that `weigh_rows` takes at a time, so that their sums fill the processor's registers
_BLOCK = CASES * LANES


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
        """The (roles, rows, width) of each table of embeddings, for `look_up`. They start at zero."""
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

    def observe(self, views: Array, statistics: Statistics) -> Array:
        """The observations that `prepare` needs."""
        reads = self.reads_observations
        return self.encoder.encode(views, statistics) if reads else np.empty((len(views), 0))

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
        """By name: what it learns from the hidden cards, as in `crib_env.envs.driver`. For torch alone."""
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
            stored = weights.pop(f"{name}.int8"), weights.pop(f"{name}.exponents")
            weights[f"{name}.weight"] = from_int8(*stored)
        return weights

    def weight_shapes(self) -> dict[str, tuple[int, ...]]:
        shapes = self.layers() | self.tables() | self.row_tables() | self.constants()
        weights = {f"{name}.weight": shape for name, shape in shapes.items()}
        return weights | {f"{name}.bias": shape[:1] for name, shape in self.layers().items()}


class Mlp(Network):
    """The `mlp` network: plain layers over the whole observation, of either kind."""

    def layers(self) -> dict[str, tuple[int, int]]:
        size = self.encoder.size
        layers: dict[str, tuple[int, int]] = {}
        for name, width, outputs in (("actor", self.width, N_ACTIONS), ("critic", self.width // 2, 1)):
            layers |= {f"{name}_{i}": (width, size if i == 1 else width) for i in range(1, self.depth + 1)}
            layers[f"{name}_out"] = (outputs, width)
        return layers

    def prepare(self, b: Backend, views: Array, observations: Array) -> Any:
        return b.convert(observations)

    def logits(self, b: Backend, x: Any) -> Any:
        return GAIN * perceptron(b, "actor", x, self.depth)

    def values(self, b: Backend, x: Any) -> Any:
        return perceptron(b, "critic", x, self.depth)[:, 0]


@dataclass(frozen=True)
class UserNetwork(Network):
    """A user's own torch module, which is its whole backend.

    A policy file names its class, which only a caller supplies. Without that `factory`, it cannot be run.
    """

    width: int = 0
    depth: int = 0
    module: str = ""  # as in nets.py:Small
    args: Mapping[str, Any] = field(default_factory=dict)
    factory: type | None = None
    reading: str | None = None  # of a module that was wrapped: which of `adapter.OUTPUTS` it returns

    def layers(self) -> dict[str, tuple[int, int]]:
        return {}

    def prepare(self, b: Any, views: Array, observations: Array) -> Any:
        return b.inputs(observations)

    def outputs(self, b: Any, x: Any) -> tuple[Any, Any]:
        return b(x)

    def logits(self, b: Any, x: Any) -> Any:
        return b(x)[0]

    def values(self, b: Any, x: Any) -> Any:
        return b(x)[1]

    def extra_losses(self, b: Any, x: Any, labels: Any) -> dict[str, Any]:
        return b.extra_losses(x, labels)

    def backend(self, weights: Mapping[str, Array]) -> Any:
        from crib_agents.policy.user_backend import UserBackend  # only such a policy needs torch

        backend = UserBackend(self)
        backend.restore(weights)
        return backend.eval().requires_grad_(False)


def perceptron(b: Backend, name: str, x: Any, depth: int) -> Any:
    return from_hidden(b, name, b.linear(f"{name}_1", x), depth)


def from_hidden(b: Backend, name: str, hidden: Any, depth: int) -> Any:
    for i in range(2, depth + 1):
        hidden = b.linear(f"{name}_{i}", b.relu(hidden))
    return b.linear(f"{name}_out", b.relu(hidden))


def by_action(b: Backend, x: Any, discards: Any, cards: Any) -> Any:
    """The moves' scores as logits, shape (n, 28). `x` has the `rows`, and each move's place in them."""
    logits = b.zeros(len(x.rows) * N_ACTIONS)
    logits[x.discard_places] = GAIN * discards[: len(x.discard_places)]
    logits[x.card_places] = GAIN * cards[: len(x.card_places)]
    return logits.reshape(len(x.rows), N_ACTIONS)


class NumpyBackend:
    """For playing. Our layers are so narrow that compiled loops are quicker than NumPy's matrix product.

    That also shares each one among threads, which is many times slower while another program has a core.
    """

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


def by_input(weight: Array, bias: Array) -> Array:
    """A layer as a table: a row for each input, and then the bias. Its width is a multiple of LANES."""
    table = blank_table(weight.shape[1] + 1, len(bias) + -len(bias) % LANES)
    table[:-1, : len(bias)], table[-1, : len(bias)] = weight.T, bias
    return table


@kernel
def weigh_rows(table: Array, x: Array) -> Array:
    """For each case, the rows of `by_input` weighted by its inputs `x[case]`, and summed."""
    (n, inputs), width, totals = x.shape, table.shape[1], scratch(_BLOCK, np.float32)
    sums = np.zeros((n + CASES, width), np.float32)
    for first in range(0, n, CASES):
        for column in range(0, width, LANES):
            totals[:] = 0
            for row in range(inputs):
                for i in range(CASES):
                    weight = x[np.uint64(min(first + i, n - 1)), row]
                    add_lanes(totals, i * LANES, table, row * width + column, weight)
            for i in range(CASES):
                add_lanes(totals, i * LANES, table, inputs * width + column, 1)
                add_lanes(sums, (first + i) * width + column, totals, i * LANES, 1)
    return sums[:n]


@kernel
def rectify(numbers: Array) -> None:
    """ReLU, in place. NaN stays NaN, so that it is noticed."""
    for i in range(len(numbers)):
        numbers[i] = 0 if numbers[i] < 0 else numbers[i]
