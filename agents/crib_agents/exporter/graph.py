"""Building an ONNX graph by arithmetic on tensors, so that a network can run on it as it does on arrays.

Every tensor is float32, which holds cards, counts and scores exactly. A comparison gives 0 or 1.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from crib_agents.policy.rows import UNUSED, to_int8
from crib_env.jit import Array

OPSET, IR_VERSION = 18, 8  # the oldest that torch exports to, so that old runtimes open the file too


class Graph:
    """The nodes and constants so far. Its one input has a row of `size` numbers for each case."""

    def __init__(self, name: str, size: int) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self.input, self._size = Tensor(self, name), size
        self._names: dict[tuple[Any, ...], str] = {}

    def constant(self, value: Any, dtype: type = np.float32) -> "Tensor":
        """Equal constants are stored once."""
        array: Array = np.asarray(value, dtype)
        key = array.shape, dtype, array.tobytes()
        if key not in self._names:
            self._names[key] = f"constant_{len(self.constants)}"
            self.constants.append(numpy_helper.from_array(array, self._names[key]))
        return Tensor(self, self._names[key])

    def whole(self, *numbers: int) -> "Tensor":
        """Axes, bounds or a shape, as operators want them."""
        return self.constant(numbers, np.int64)

    def apply(self, operator: str, *inputs: Any, **attributes: Any) -> "Tensor":
        """The result of an ONNX operator. Inputs that are not tensors become constants."""
        names = [(x if isinstance(x, Tensor) else self.constant(x)).name for x in inputs]
        output = f"{operator.lower()}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return Tensor(self, output)

    def call(self, model: onnx.ModelProto, *inputs: "Tensor") -> "Tensor":
        """The first output of another model, whose nodes and weights are copied in."""
        other = onnx.compose.add_prefix_graph(model.graph, f"call_{len(self.nodes)}/")
        for given, wanted in zip(inputs, other.input, strict=True):
            cast = given.cast(wanted.type.tensor_type.elem_type)
            self.nodes.append(helper.make_node("Identity", [cast.name], [wanted.name]))
        for node in other.node:
            del node.metadata_props[:]  # torch notes the paths and lines of the user's source there
        self.nodes += other.node
        self.constants += other.initializer
        return Tensor(self, other.output[0].name).cast(TensorProto.FLOAT)

    def model(self, output: "Tensor", name: str, size: int) -> onnx.ModelProto:
        """The finished model, whose one output has this name, and a row of `size` for each case."""
        graph = helper.make_graph(
            [*self.nodes, helper.make_node("Identity", [output.name], [name])],
            "policy",
            [helper.make_tensor_value_info(self.input.name, TensorProto.FLOAT, ["n", self._size])],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["n", size])],
            self.constants,
        )
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION)


class Tensor:
    """A value in a graph, with the few operations of a NumPy array that are needed here."""

    __array_ufunc__ = None  # so that `array @ tensor` is left to the tensor

    def __init__(self, graph: Graph, name: str) -> None:
        self.graph, self.name = graph, name

    def apply(self, operator: str, *others: Any, **attributes: Any) -> "Tensor":
        return self.graph.apply(operator, self, *others, **attributes)

    def cast(self, to: int) -> "Tensor":
        return self.apply("Cast", to=to)

    def __add__(self, other: Any) -> "Tensor":
        return self.apply("Add", other)

    def __sub__(self, other: Any) -> "Tensor":
        return self.apply("Sub", other)

    def __rsub__(self, other: Any) -> "Tensor":
        return self.graph.apply("Sub", other, self)

    def __mul__(self, other: Any) -> "Tensor":
        return self.apply("Mul", other)

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: Any) -> "Tensor":
        return self.apply("Div", other)

    def __rtruediv__(self, other: Any) -> "Tensor":
        return self.graph.apply("Div", other, self)

    def __floordiv__(self, other: Any) -> "Tensor":
        return (self / other).apply("Floor")

    def __pow__(self, other: Any) -> "Tensor":
        return self.apply("Pow", other)

    def __matmul__(self, other: Any) -> "Tensor":
        return self.apply("MatMul", other)

    def __abs__(self) -> "Tensor":
        return self.apply("Abs")

    def __lt__(self, other: Any) -> "Tensor":
        return self.apply("Less", other).cast(TensorProto.FLOAT)

    def __gt__(self, other: Any) -> "Tensor":
        return self.apply("Greater", other).cast(TensorProto.FLOAT)

    def __le__(self, other: Any) -> "Tensor":
        return self.apply("LessOrEqual", other).cast(TensorProto.FLOAT)

    def __ge__(self, other: Any) -> "Tensor":
        return self.apply("GreaterOrEqual", other).cast(TensorProto.FLOAT)

    def equals(self, other: Any) -> "Tensor":
        return self.apply("Equal", other).cast(TensorProto.FLOAT)

    def __getitem__(self, key: Any) -> "Tensor":
        """Index one axis, which colons or `...` choose: by a number, an array, a tensor, a slice or None."""
        *before, index = key if isinstance(key, tuple) else (key,)
        axis, whole = -1 if before == [...] else len(before), self.graph.whole
        if index is None:
            return self.apply("Unsqueeze", whole(axis))
        if isinstance(index, slice):
            stop = np.iinfo(np.int32).max if index.stop is None else index.stop
            return self.apply("Slice", whole(index.start or 0), whole(stop), whole(axis))
        index = index if isinstance(index, Tensor) else self.graph.constant(index, np.int64)
        return self.apply("Gather", index.cast(TensorProto.INT64), axis=axis)

    def sum(self, axis: int) -> "Tensor":
        return self.apply("ReduceSum", self.graph.whole(axis), keepdims=0)

    def max(self, axis: int) -> "Tensor":
        return self.apply("ReduceMax", self.graph.whole(axis), keepdims=0)

    def min(self, axis: int) -> "Tensor":
        return self.apply("ReduceMin", self.graph.whole(axis), keepdims=0)

    def clip(self, low: float, high: float) -> "Tensor":
        return self.apply("Clip", low, high)

    def flatten(self) -> "Tensor":
        """One row for each case."""
        return self.apply("Flatten", axis=1)

    def maximum(self, other: Any) -> "Tensor":
        return self.apply("Max", other)

    def minimum(self, other: Any) -> "Tensor":
        return self.apply("Min", other)

    def one_hot(self, size: int) -> "Tensor":
        """A new last axis, which is all 0 for a number outside `range(size)`."""
        return self[..., None].equals(np.arange(size))

    def nonzero(self) -> "Tensor":
        """The places that are not 0, as `np.argwhere` gives them. They are int64, for indexing."""
        return self.apply("NonZero").apply("Transpose")

    def put(self, places: "Tensor", values: "Tensor") -> "Tensor":
        """A copy with `values` at `places`, which are as `nonzero` gives them."""
        return self.apply("ScatterND", places, values)


def where(condition: Tensor, yes: Any, no: Any) -> Tensor:
    return condition.cast(TensorProto.BOOL).apply("Where", yes, no)


def look_up(table: Array, first: Tensor, *others: Tensor) -> Tensor:
    """`table[first, *others]`. A table of whole numbers is stored in as few bytes as will hold them."""
    index, graph = first, first.graph
    for size, other in zip(table.shape[1:], others, strict=False):
        index = index * size + other
    rows = table.reshape(-1, *table.shape[1 + len(others) :])
    if table.dtype.kind in "iu" and table.min() >= 0:
        return graph.constant(rows, np.min_scalar_type(table.max()).type).cast(TensorProto.FLOAT)[index]
    return graph.constant(rows)[index]


def join(*blocks: Tensor) -> Tensor:
    """Side by side, along the last axis."""
    return blocks[0].apply("Concat", *blocks[1:], axis=-1)


def laid_out(blocks: Mapping[int, Tensor]) -> Tensor:
    """A row from all its blocks, each under the index at which it starts."""
    return join(*(blocks[start] for start in sorted(blocks)))


class GraphBackend:
    """As much of a `Backend` as a network needs to score moves, which adds its layers to a graph."""

    def __init__(self, weights: Mapping[str, Array]) -> None:
        self.weights = weights

    def linear(self, layer: str, x: Tensor) -> Tensor:
        return x @ self.weights[f"{layer}.weight"].T + self.weights[f"{layer}.bias"]

    def look_up(self, table: str, rows: Tensor) -> Tensor:
        weight = self.weights[f"{table}.weight"]
        return look_up(weight.reshape(-1, weight.shape[-1]), rows)

    def sum_rows(self, table: str, rows: Tensor) -> Tensor:
        """`rows` is by [case, look-up]. The table is stored as int8, as in a policy file."""
        weight = self.weights[f"{table}.weight"]
        exponents = to_int8(weight)[1]
        scales = np.ldexp(1.0, np.where(exponents == UNUSED, 0, exponents))[:, None]
        numbers = rows.graph.constant(np.rint(weight / scales), np.int8)[rows].cast(TensorProto.FLOAT)
        return (numbers * look_up(scales, rows)).sum(1)

    def convert(self, array: Array) -> Array:
        return array

    def relu(self, x: Tensor) -> Tensor:
        return x.apply("Relu")

    def take(self, x: Tensor, rows: Tensor) -> Tensor:
        return x[rows]
