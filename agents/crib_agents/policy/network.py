"""The networks. Each is written once, over a `Backend`: torch to train it, NumPy to play it.

The actor and the critic share no weights. Layers whose names end in `out` start at zero.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from crib_agents.policy import inputs
from crib_env.core.actions import N_ACTIONS
from crib_env.core.jit import Array
from crib_env.encoders import Encoder
from crib_env.encoders.feature_layout import BOARD_SIZE

GAIN = 4.0  # on the logits, so that a policy can become decisive in few updates


class Backend(Protocol):
    """The weights, and the few operations that differ between arrays and tensors."""

    def linear(self, layer: str, x: Any) -> Any: ...
    def relu(self, x: Any) -> Any: ...
    def take(self, x: Any, rows: Any) -> Any: ...
    def zeros(self, n: int) -> Any: ...
    def convert(self, array: Array) -> Any: ...


@dataclass(frozen=True)
class Network(ABC):
    """A network's shape, without weights."""

    encoder: Encoder
    width: int

    @abstractmethod
    def layers(self) -> dict[str, tuple[int, int]]:
        """The (outputs, inputs) of each linear layer."""

    @abstractmethod
    def prepare(self, b: Backend, observations: Array) -> Any:
        """The input `x` of `logits` and `values`."""

    @abstractmethod
    def logits(self, b: Backend, x: Any) -> Any:
        """Shape (n, 28), not yet masked."""

    @abstractmethod
    def values(self, b: Backend, x: Any) -> Any:
        """Shape (n,)."""

    def weight_shapes(self) -> dict[str, tuple[int, ...]]:
        layers = self.layers().items()
        return {f"{name}.weight": shape for name, shape in layers} | {
            f"{name}.bias": shape[:1] for name, shape in layers
        }


class Structured(Network):
    """Scores every move with one small network, so what it learns of one move holds for the rest.

    A move's score depends on its own features and on a summary of the position. A linear path from the
    features to the score lets the first updates find "take the points".
    """

    def layers(self) -> dict[str, tuple[int, int]]:
        full, half, quarter = self.width, self.width // 2, self.width // 4
        return {
            "board": (quarter, BOARD_SIZE),
            "discard_1": (quarter, inputs.DISCARD_SIZE),
            "discard_out": (1, quarter),
            "discard_direct_out": (1, inputs.DISCARD_SIZE),
            "position_1": (full, inputs.BEST_DISCARD_AT),
            "position_2": (half, full),
            "card_1": (half, inputs.CARD_SIZE),
            "card_2": (quarter, half),
            "card_out": (1, quarter),
            "card_direct_out": (1, inputs.CARD_SIZE),
            "critic_1": (half, inputs.DECISION_SIZE),
            "critic_2": (quarter, half),
            "critic_out": (1, quarter),
        }

    def prepare(self, b: Backend, observations: Array) -> inputs.Inputs:
        return inputs.Inputs(*map(b.convert, inputs.arrange(observations)))

    def logits(self, b: Backend, x: inputs.Inputs) -> Any:
        n, d = len(x.rows), len(x.discards)

        board = b.linear("board", x.decisions[:d, :BOARD_SIZE])
        hidden = b.linear("discard_1", x.discards) + board[:, None]
        discards = b.linear("discard_out", b.relu(hidden)) + b.linear("discard_direct_out", x.discards)

        position = b.relu(b.linear("position_1", x.decisions[d:, : inputs.BEST_DISCARD_AT]))
        hidden = b.linear("card_1", x.cards)
        hidden += b.take(b.linear("position_2", position), x.card_owners)
        hidden = b.relu(b.linear("card_2", b.relu(hidden)))
        cards = b.linear("card_out", hidden) + b.linear("card_direct_out", x.cards)

        logits = b.zeros(n * N_ACTIONS)
        logits[x.discard_places] = GAIN * discards[..., 0]
        logits[x.card_places] = GAIN * cards[..., 0]
        return logits.reshape(n, N_ACTIONS)

    def values(self, b: Backend, x: inputs.Inputs) -> Any:
        values = b.zeros(len(x.rows))
        values[x.rows] = _two_layers(b, "critic", x.decisions)[:, 0]
        return values


class Mlp(Network):
    """Two hidden layers over the whole observation, of either kind."""

    def layers(self) -> dict[str, tuple[int, int]]:
        size = self.encoder.size
        layers: dict[str, tuple[int, int]] = {}
        for name, width, outputs in (("actor", self.width, N_ACTIONS), ("critic", self.width // 2, 1)):
            layers |= {
                f"{name}_1": (width, size),
                f"{name}_2": (width, width),
                f"{name}_out": (outputs, width),
            }
        return layers

    def prepare(self, b: Backend, observations: Array) -> Any:
        return b.convert(observations)

    def logits(self, b: Backend, x: Any) -> Any:
        return GAIN * _two_layers(b, "actor", x)

    def values(self, b: Backend, x: Any) -> Any:
        return _two_layers(b, "critic", x)[:, 0]


NETWORKS: Mapping[str, type[Structured | Mlp]] = {"structured": Structured, "mlp": Mlp}


def _two_layers(b: Backend, name: str, x: Any) -> Any:
    return b.linear(f"{name}_out", b.relu(b.linear(f"{name}_2", b.relu(b.linear(f"{name}_1", x)))))


class NumpyBackend:
    def __init__(self, weights: Mapping[str, Array]) -> None:
        self.weights = weights

    def linear(self, layer: str, x: Array) -> Array:
        weight = self.weights[f"{layer}.weight"]
        y = x.reshape(-1, x.shape[-1]) @ weight.T
        y += self.weights[f"{layer}.bias"]
        return y.reshape(*x.shape[:-1], len(weight))

    def relu(self, x: Array) -> Array:
        return np.maximum(x, 0, out=x)

    def take(self, x: Array, rows: Array) -> Array:
        return x.take(rows, axis=0)

    def zeros(self, n: int) -> Array:
        return np.zeros(n, np.float32)

    def convert(self, array: Array) -> Array:
        return array
