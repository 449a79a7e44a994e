"""Building an ONNX graph by arithmetic on tensors, so that a network can run on it as it does on arrays.

Cards, counts, scores and the rows of tables are int32, and become floats as they would in Python. A runtime
may hold floats in 16 bits, and lose whole numbers above 256. A comparison gives 0 or 1.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from crib_agents.policy.rows import UNUSED, to_int8
from crib_env.jit import Array

OPSET, IR_VERSION = 18, 8  # the oldest that torch exports to, so that old runtimes open the file too
FLOAT, INT, INT64, BOOL = TensorProto.FLOAT, TensorProto.INT32, TensorProto.INT64, TensorProto.BOOL
_COPIED = "call_"  # begins every name that comes from another model


class Graph:
    """The nodes and constants so far. Its one input has a row of `size` numbers for each case."""

    def __init__(self, name: str, size: int) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self.input, self._size = Tensor(self, name), size
        self._names: dict[tuple[Any, ...], str] = {}

    def constant(self, value: Any, dtype: type | None = None) -> "Tensor":
        """By default int32 or float32, as its numbers are. Equal constants are stored once."""
        array: Array = np.asarray(value, dtype or (np.int32 if _is_integer(value) else np.float32))
        key = array.shape, array.dtype, array.tobytes()
        if key not in self._names:
            self._names[key] = f"constant_{len(self.constants)}"
            self.constants.append(numpy_helper.from_array(array, self._names[key]))
        return Tensor(self, self._names[key], helper.np_dtype_to_tensor_dtype(array.dtype))

    def whole(self, *numbers: int) -> "Tensor":
        """Axes, bounds or a shape, as operators want them."""
        return self.constant(numbers, np.int64)

    def alike(self, *values: Any) -> list["Tensor"]:
        """As tensors of one type: integers if they all are, and otherwise floats."""
        to, dtype = (INT, np.int32) if all(map(_is_integer, values)) else (FLOAT, np.float32)
        return [x.cast(to) if isinstance(x, Tensor) else self.constant(x, dtype) for x in values]

    def apply(self, operator: str, inputs: Sequence["Tensor"], gives: int, **attributes: Any) -> "Tensor":
        """The result of an ONNX operator, which `gives` numbers of that type. It is worked out only once."""
        names = [x.name for x in inputs]
        key = operator, *names, *attributes.items()
        if key not in self._names:
            output = self._names[key] = f"{operator.lower()}_{len(self.nodes)}"
            self.nodes.append(helper.make_node(operator, names, [output], output, **attributes))
        return Tensor(self, self._names[key], gives)

    def call(self, model: onnx.ModelProto, *inputs: "Tensor") -> "Tensor":
        """The first output of another model, whose nodes and weights are copied in."""
        other = onnx.compose.add_prefix_graph(model.graph, f"{_COPIED}{len(self.nodes)}/")
        _forget_sources(other)
        for given, wanted in zip(inputs, other.input, strict=True):
            cast = given.cast(wanted.type.tensor_type.elem_type)
            self.nodes.append(helper.make_node("Identity", [cast.name], [wanted.name], wanted.name))
        self.nodes += other.node
        self.constants += other.initializer
        return Tensor(self, other.output[0].name, other.output[0].type.tensor_type.elem_type).floats()

    def prune(self, output: "Tensor") -> None:
        """Drop what `output` does not need. A copied model stays whole: its subgraphs may read any of it."""
        needed, nodes = {output.name}, []
        for node in reversed(self.nodes):
            if any(made in needed or made.startswith(_COPIED) for made in node.output):
                needed.update(node.input)
                nodes.append(node)
        self.nodes = nodes[::-1]
        self.constants = [c for c in self.constants if c.name in needed or c.name.startswith(_COPIED)]

    def model(self, output: "Tensor", name: str, size: int) -> onnx.ModelProto:
        """The finished model, whose one output has this name, and a row of `size` for each case."""
        graph = helper.make_graph(
            [*self.nodes, helper.make_node("Identity", [output.name], [name], name)],
            "policy",
            [helper.make_tensor_value_info(self.input.name, FLOAT, ["n", self._size])],
            [helper.make_tensor_value_info(name, FLOAT, ["n", size])],
            self.constants,
        )
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION)


def _is_integer(x: Any) -> bool:
    return x.type != FLOAT if isinstance(x, Tensor) else np.asarray(x).dtype.kind in "biu"


def _forget_sources(part: Any) -> None:
    """torch notes the paths and lines of the user's source on every part of a graph, at any depth."""
    for field, value in part.ListFields():
        if field.name in ("metadata_props", "doc_string"):
            part.ClearField(field.name)
        elif field.message_type:
            for inner in [value] if hasattr(value, "ListFields") else value:
                _forget_sources(inner)


def _arithmetic(operator: str, *, swapped: bool = False, floats: bool = False) -> "Operation":
    def method(self: "Tensor", other: Any) -> "Tensor":
        both = self.graph.alike(self.floats() if floats else self, other)
        return self.graph.apply(operator, both[::-1] if swapped else both, both[0].type)

    return method


def _comparison(operator: str) -> "Operation":
    return lambda self, other: self.graph.apply(operator, self.graph.alike(self, other), BOOL).cast(INT)


def _extreme(operator: str) -> "Operation":
    """Converters to float16 leave Min and Max in float32, with their constants, so none may be shared."""

    def method(self: "Tensor", other: Any) -> "Tensor":
        first, second = self.graph.alike(self, other)
        return first.apply(operator, second.apply("Identity") if second.type == FLOAT else second)

    return method


def _reduction(operator: str) -> Callable[["Tensor", int], "Tensor"]:
    """By way of floats, since OpenVINO 2026 garbles reductions of integers. Those here are small counts."""
    return lambda self, axis: (
        self.floats().apply(operator, self.graph.whole(axis), keepdims=0).cast(self.type)
    )


@dataclass(frozen=True, eq=False)
class Tensor:
    """A value in a graph, with the few operations of a NumPy array that are needed here."""

    graph: Graph
    name: str
    type: int = FLOAT

    __array_ufunc__ = None  # so that `array - tensor` is left to the tensor

    __add__ = __radd__ = _arithmetic("Add")
    __mul__ = __rmul__ = _arithmetic("Mul")
    __sub__, __rsub__ = _arithmetic("Sub"), _arithmetic("Sub", swapped=True)
    __truediv__, __rtruediv__ = _arithmetic("Div", floats=True), _arithmetic("Div", swapped=True, floats=True)
    __pow__, __matmul__ = _arithmetic("Pow", floats=True), _arithmetic("MatMul", floats=True)
    maximum, minimum = _extreme("Max"), _extreme("Min")
    sum, max, min = _reduction("ReduceSum"), _reduction("ReduceMax"), _reduction("ReduceMin")
    __lt__, __le__, equals = _comparison("Less"), _comparison("LessOrEqual"), _comparison("Equal")
    __gt__, __ge__ = _comparison("Greater"), _comparison("GreaterOrEqual")

    def apply(self, operator: str, *others: "Tensor", **attributes: Any) -> "Tensor":
        """An operator whose result has this tensor's type."""
        return self.graph.apply(operator, [self, *others], self.type, **attributes)

    def cast(self, to: int) -> "Tensor":
        if to == self.type:
            return self
        if to == FLOAT:  # converters to float16 change constants, but some overlook the type in a Cast
            return self.graph.apply("CastLike", [self, self.graph.constant(0.0)], to)
        return self.graph.apply("Cast", [self], to, to=to)

    def floats(self) -> "Tensor":
        return self.cast(FLOAT)

    def rounded(self) -> "Tensor":
        return self.apply("Round").cast(INT)

    def __floordiv__(self, other: int) -> "Tensor":
        divisor = self.graph.constant(other)
        return (self - self.apply("Mod", divisor)).apply("Div", divisor)  # Div alone rounds towards 0

    def __abs__(self) -> "Tensor":
        return self.apply("Abs")

    def __getitem__(self, key: Any) -> "Tensor":
        """Index one axis, which colons or `...` choose: by a number, an array, a tensor, a slice or None."""
        *before, index = key if isinstance(key, tuple) else (key,)
        axis, whole = -1 if before == [...] else len(before), self.graph.whole
        if index is None:
            return self.apply("Unsqueeze", whole(axis))
        if isinstance(index, slice):
            stop = np.iinfo(np.int32).max if index.stop is None else index.stop
            return self.apply("Slice", whole(index.start or 0), whole(stop), whole(axis))
        return self.apply(
            "Gather", index if isinstance(index, Tensor) else self.graph.constant(index), axis=axis
        )

    def reshape(self, *shape: int) -> "Tensor":
        return self.apply("Reshape", self.graph.whole(*shape))

    def clip(self, low: float, high: float) -> "Tensor":
        return self.maximum(low).minimum(high)

    def flatten(self) -> "Tensor":
        """One row for each case."""
        return self.apply("Flatten", axis=1)

    def one_hot(self, size: int) -> "Tensor":
        """A new last axis, which is all 0 for a number outside `range(size)`."""
        return self[..., None].equals(np.arange(size))

    def nonzero(self) -> "Tensor":
        """The places that are not 0, as `np.argwhere` gives them."""
        return self.graph.apply("NonZero", [self], INT64).apply("Transpose")

    def put(self, places: "Tensor", values: "Tensor") -> "Tensor":
        """A copy with `values` at `places`, which are as `nonzero` gives them."""
        return self.cast(values.type).apply("ScatterND", places, values)


Operation: TypeAlias = Callable[[Tensor, Any], Tensor]


def where(condition: Tensor, yes: Any, no: Any) -> Tensor:
    both = condition.graph.alike(yes, no)
    return condition.graph.apply("Where", [condition.cast(BOOL), *both], both[0].type)


def look_up(table: Array, first: Tensor, *others: Tensor) -> Tensor:
    """`table[first, *others]`. A table of whole numbers is stored in as few bytes as will hold them."""
    index, graph = first, first.graph
    for size, other in zip(table.shape[1:], others, strict=False):
        index = index * size + other
    rows = table.reshape(-1, *table.shape[1 + len(others) :])
    if table.dtype.kind in "iu" and table.min() >= 0:
        return graph.constant(rows, np.min_scalar_type(table.max()).type).cast(INT)[index]
    return graph.constant(rows)[index]


def join(*blocks: Tensor) -> Tensor:
    """Side by side, along the last axis."""
    first, *others = blocks[0].graph.alike(*blocks)
    return first.apply("Concat", *others, axis=-1)


def total(x: Tensor, axis: int = 1) -> Tensor:
    """The sum over the last axis, which is `axis`, and stays with a length of 1."""
    return x.sum(axis)[..., None]


def columns(x: Tensor, n: int) -> list[Tensor]:
    """The first `n` places of the last axis, which each keeps."""
    return [x[..., [i]] for i in range(n)]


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
        numbers = rows.graph.constant(np.rint(weight / scales), np.int8)[rows].floats()
        return (numbers * look_up(scales, rows)).sum(1)

    def convert(self, array: Array) -> Array:
        return array

    def relu(self, x: Tensor) -> Tensor:
        return x.apply("Relu")

    def take(self, x: Tensor, rows: Tensor) -> Tensor:
        return x[rows]
