"""Compiling kernels with Numba.

A kernel is compiled in two forms. Python calls the *entry point*, which is optimised as a whole and cached
on disk. Other kernels call the *inner* form, which has no Python wrapper and is inlined into its callers.
This relies on Numba's internals, so pyproject.toml allows only the releases that were tested.
"""

import gc
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, TypeAlias, TypeVar, cast

import numba
from numba.core import event, types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher
from numpy.typing import NDArray

from crib_env.jit.cache import KernelCache

Array: TypeAlias = NDArray[Any]
Record: TypeAlias = Any  # one element of a structured array; kernels read and write it in place
Callback: TypeAlias = Callable[[], None]
Function = TypeVar("Function", bound=Callable[..., Any])

COMPILING = not vars(numba.config)["DISABLE_JIT"]  # NUMBA_DISABLE_JIT=1 runs kernels as Python, to debug

# Inlining lets the compiler drop most of the reference counting around each call. It gives `make_vec` 16% to
# 20% more steps a second.
_OPTIONS = {"nopython": True, "forceinline": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile `function` on first use. It runs without the interpreter's lock, and checks no bounds."""
    return cast(Function, _EntryPoint(function)) if COMPILING else function


def bind(function: Function, *examples: Any) -> Function:
    """A kernel for arguments of just these types, without the look-up that is most of a short call.

    It gives the single environment about 23% more steps a second.
    """
    return cast(Any, function).compile(tuple(map(numba.typeof, examples))) if COMPILING else function


def on_compile(started: Callback) -> None:
    """From now on, call `started` whenever a kernel that is not in the cache is about to be compiled."""
    event.register("numba:compile", _Listener(started, lambda: None))


def watching_compiler(started: Callback, ended: Callback) -> AbstractContextManager[None]:
    """Call these around each compilation, and each load from the cache. The calls may be nested."""
    return event.install_listener("numba:compiler_lock", _Listener(started, ended))


class _Listener(event.Listener):
    def __init__(self, started: Callback, ended: Callback) -> None:
        self._started, self._ended = started, ended

    def on_start(self, _: Any) -> None:
        self._started()

    def on_end(self, _: Any) -> None:
        self._ended()


class _EntryPoint(CPUDispatcher):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function, {}, {**_OPTIONS, "nogil": True}, _Compiler)
        self._cache, self._inner = KernelCache(function), _Inner(function)

    @property
    def _numba_type_(self) -> Any:
        return types.Dispatcher(self._inner)

    def compile(self, sig: Any) -> Any:
        """Compiling makes millions of small objects, which the garbage collector would search many times."""
        collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile(sig)
        finally:
            if collecting:
                gc.enable()


class _Inner(CPUDispatcher):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function, {}, {**_OPTIONS, "no_cpython_wrapper": True}, _Compiler)

    def get_call_template(self, args: Any, kws: Any) -> Any:
        """Numba would compile a kernel again for each constant, and each width of integer, passed.

        Widening them all to int64 saves about 20% of the time to compile an environment.
        """
        return super().get_call_template(tuple(map(_widened, args)), kws)


def _widened(kind: Any) -> Any:
    if isinstance(kind, types.Integer) and kind != types.uint64:
        return types.int64
    return types.boolean if isinstance(kind, types.Boolean) else kind


class _Compiler(Compiler):
    def compile_extra(self, func: Any) -> Any:
        kind = _InnerCode if self.state.flags.no_cpython_wrapper else JITCodeLibrary
        self.state.library = kind(self.state.targetctx.codegen(), func.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(func)


class _InnerCode(JITCodeLibrary):
    """LLVM code that waits to be linked into an entry point, and is never made machine code by itself.

    Numba would optimise and assemble every kernel, and then all of it again inside each caller. Skipping that
    saves about 30% of the time to compile an environment.
    """

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    @property
    def codegen(self) -> Any:
        """Numba asks for this only to call `set_env`, which would write into the machine code."""
        return self

    def set_env(self, name: str, environment: Any) -> None:
        pass
