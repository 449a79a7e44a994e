"""A disk cache of compiled kernels that cannot go stale, and whose faults cost only time.

Numba's own cache misses edits to a callee in another file, ignores the bounds-check setting, and raises on a
file that is cut off. Here an entry is named by its kernel's `fingerprint`, and an entry that cannot be read
or written is a miss.
"""

import hashlib
import os
import pickle
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

from crib_env.errors import CribError
from crib_env.files import write_whole

_ROOT = Path(__file__).parents[2]
_DIGEST_SIZE = hashlib.sha256().digest_size


class KernelCache(NullCache):
    """One file for each signature of a kernel: a checksum, then the pickled code."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        with suppress(OSError):
            stored = self._path(sig, target_context.codegen()).read_bytes()
            checksum, code = stored[:_DIGEST_SIZE], stored[_DIGEST_SIZE:]
            if hashlib.sha256(code).digest() == checksum:
                return CompileResult._rebuild(target_context, *pickle.loads(code))
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals:  # it holds addresses in this process
            return
        code = dumps(cres._reduce())
        with suppress(OSError, CribError):
            write_whole(self._path(sig, cres.codegen), hashlib.sha256(code).digest() + code)

    def _path(self, sig: Any, codegen: Any) -> Path:
        function, config = self._function, vars(numba.config)
        folder = _folder()
        if folder is None:
            raise FileNotFoundError("The cache has no folder.")
        versions = numba.__version__, np.__version__, sys.version
        settings = bool(config["BOUNDSCHECK"]), codegen.magic_tuple()
        key = f"{versions} {settings} {sig} {fingerprint(function)}"
        return folder / f"{function.__name__}.{hashlib.sha256(key.encode()).hexdigest()[:20]}"


@cache
def _folder() -> Path | None:
    """The first place that can be written."""
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    for root in filter(None, (vars(numba.config)["CACHE_DIR"], user_cache, _ROOT / "crib_env/__pycache__")):
        folder = Path(root, "cribbage-rl", "kernels")
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return folder
    return None


def fingerprint(function: Any) -> str:
    """A hash of all that decides a kernel's machine code.

    Numba builds the kernels that a kernel calls into it, and the values of the globals that they read. So
    this follows the same names. An edit recompiles the kernels that it can change, and no others.
    """
    return hashlib.sha256(_compiler_sources() + b"\0".join(_parts(function, (), set()))).hexdigest()


@cache
def _compiler_sources() -> bytes:
    """This package decides how every kernel is compiled."""
    return b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py")))


def _parts(value: Any, names: tuple[str, ...], seen: set[Any]) -> Iterator[bytes]:
    """`names` are the globals and attributes that are read by the function that reads `value`."""
    if isinstance(value, ModuleType):
        yield value.__name__.encode()
        if value.__name__.partition(".")[0] != "numpy" and (value, names) not in seen:
            seen.add((value, names))
            yield from _parts(_read_from(vars(value), names), names, seen)
    elif hasattr(value, "py_func"):  # a kernel
        yield from _parts(value.py_func, (), seen)
    elif isinstance(value, FunctionType):
        yield f"{value.__module__}.{value.__qualname__}".encode()
        if value not in seen:
            seen.add(value)
            names, cells = _names(value.__code__), [cell.cell_contents for cell in value.__closure__ or ()]
            made_of = value.__code__, value.__defaults__, cells, _read_from(value.__globals__, names)
            yield from _parts(made_of, names, seen)
    elif isinstance(value, CodeType):
        yield from _parts((value.co_code, value.co_argcount, value.co_names, value.co_consts), names, seen)
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype} {value.shape} {value.strides}".encode() + value.tobytes()
    elif isinstance(value, tuple | list):
        yield f"{getattr(value, '_fields', len(value))}".encode()
        for item in value:
            yield from _parts(item, names, seen)
    else:
        yield f"{value!r} {getattr(value, '_fields', '')}".encode()


def _names(code: CodeType) -> tuple[str, ...]:
    nested = (name for inner in code.co_consts if isinstance(inner, CodeType) for name in _names(inner))
    return (*code.co_names, *nested)


def _read_from(namespace: dict[str, Any], names: tuple[str, ...]) -> list[tuple[str, Any]]:
    return [(name, namespace[name]) for name in names if name in namespace]
