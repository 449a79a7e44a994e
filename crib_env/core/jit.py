"""Compiling kernels with Numba.

A kernel is compiled in two forms. Python calls the *entry point*, which is optimised as a whole and cached
on disk. Other kernels call the *inner* form, which has no Python wrapper and is inlined into its callers.
"""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
from numba.core import types
from numba.core.registry import CPUDispatcher
from numpy.typing import NDArray

from crib_env.core.jit_cache import KernelCache

Array: TypeAlias = NDArray[Any]
Record: TypeAlias = Any  # one element of a structured array; kernels read and write it in place
Function = TypeVar("Function", bound=Callable[..., Any])

# Inlining lets the compiler drop most of the reference counting around each call.
_OPTIONS = {"nopython": True, "forceinline": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile `function` on first use. It runs without the interpreter's lock, and checks no bounds."""
    if cast(Any, numba.config).DISABLE_JIT:
        return function
    return cast(Function, _EntryPoint(function))


class _EntryPoint(CPUDispatcher):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function, targetoptions={**_OPTIONS, "nogil": True})
        self._cache = KernelCache(function)
        self._inner = _Inner(function, targetoptions={**_OPTIONS, "no_cpython_wrapper": True})

    @property
    def _numba_type_(self) -> Any:
        return types.Dispatcher(self._inner)


class _Inner(CPUDispatcher):
    def get_call_template(self, args: Any, kws: Any) -> Any:
        """Numba would compile a kernel again for each constant, and each width of integer, passed."""
        return super().get_call_template(tuple(map(_widened, args)), kws)


def _widened(kind: Any) -> Any:
    if isinstance(kind, types.Integer) and kind != types.uint64:
        return types.int64
    return types.boolean if isinstance(kind, types.Boolean) else kind
