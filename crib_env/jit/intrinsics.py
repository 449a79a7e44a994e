"""Single machine instructions, and memory for kernels that run a million times a second.

Each of the first four functions says in Python what a call does. When compiling, it is replaced by the LLVM
code that the private function of the same name emits.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from crib_env.jit import COMPILING, Array, kernel

LANES = 16  # float32 numbers in a line of the processor's cache


def scratch(size: int, dtype: Any) -> Array:
    """Like `np.empty`, on the stack. `size` must be a constant, and the array must not be returned.

    It gives `make_vec` about 13% more steps a second with `features`, and 8% with `cards`.
    """
    return np.empty(size, dtype)


def borrowed(array: Array) -> Array:
    """An argument without its reference count, so that its rows cost nothing to take.

    The caller must keep the array alive. It speeds `make_vec` by about 3%, and the solver's walk by 7%.
    """
    return array


def prefetch(array: Array, index: int) -> None:
    """Start to bring `array[index]` into the processor's cache. Any index is harmless.

    It gives `make_vec` about 20% more steps a second with `features`.
    """


def add_lanes(into: Array, at: int, source: Array, start: int, scale: float) -> None:
    """Add `scale` times LANES numbers of one contiguous float32 array to another, as a single vector.

    It sums the rows of a table about twice as fast as the loop that the compiler would make.
    """
    into.flat[at : at + LANES] += np.float32(scale) * source.flat[start : start + LANES]


def _scratch(_: Any, size: Any, dtype: Any) -> Any:
    if not isinstance(size, types.IntegerLiteral):
        return None
    kind = types.Array(dtype.dtype, 1, "C")

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        item, array = context.get_data_type(kind.dtype), context.make_array(kind)(context, builder)
        length, step = (
            context.get_constant(types.intp, n) for n in (size.literal_value, context.get_abi_sizeof(item))
        )
        data = cgutils.alloca_once(builder, item, size.literal_value)
        data.align = 16
        populate_array(array, data=data, shape=[length], strides=[step], itemsize=step, meminfo=None)
        return array._getvalue()

    return kind(size, dtype), emit


def _borrowed(_: Any, array: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        view = context.make_array(array)(context, builder, arguments[0])
        view.meminfo = cgutils.get_null_value(view.meminfo.type)
        return view._getvalue()

    return array(array), emit


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        options = [cgutils.int32_t(n) for n in (0, 3, 1)]  # to read, into every level, of data
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in (address, *options)])
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), [address, *options]
        )
        return context.get_dummy_value()

    return types.none(array, types.intp), emit


def _add_lanes(_: Any, into: Any, at: Any, source: Any, start: Any, scale: Any) -> Any:
    if not all(array.dtype == types.float32 and array.layout == "C" for array in (into, source)):
        return None

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, places = ir.VectorType(ir.FloatType(), LANES), []
        for kind, array, index in ((into, *arguments[:2]), (source, *arguments[2:4])):
            data = context.make_array(kind)(context, builder, array).data
            places.append(builder.bitcast(builder.gep(data, [index]), vector.as_pointer()))
        scales = vector(ir.Undefined)
        for lane in range(LANES):
            scales = builder.insert_element(scales, arguments[4], cgutils.int32_t(lane))
        old, new = (builder.load(place, align=4) for place in places)
        fused = ["contract"]  # one instruction, where the processor has it
        builder.store(builder.fadd(old, builder.fmul(scales, new, "", fused), "", fused), places[0], align=4)
        return context.get_dummy_value()

    return types.none(into, types.intp, source, types.intp, types.float32), emit


if COMPILING:
    for _emitter in (_scratch, _borrowed, _prefetch, _add_lanes):
        globals()[_emitter.__name__[1:]] = intrinsic(prefer_literal=True)(_emitter)


@kernel
def highest_bit(bits: int) -> int:
    """The largest member of a bit set that is not empty."""
    return 63 - leading_zeros(bits)  # type: ignore[call-arg]


@kernel
def lowest_bit(bits: int) -> int:
    """The smallest member of a bit set that is not empty. `bits & (bits - 1)` is the rest."""
    return trailing_zeros(bits)  # type: ignore[call-arg]


@kernel
def whole(number: float) -> int:
    """Rounded down, as an int64 like other whole numbers. Only a tuple of one type can be looped over."""
    return np.int64(number // 1)  # type: ignore[return-value]
