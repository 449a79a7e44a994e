"""Compiling kernels with Numba, behind a disk cache that cannot go stale.

Numba's own cache misses edits to a callee in another file, and ignores the bounds-check setting. So the
cache folder is named by a hash of the sources and of that setting.
"""

import hashlib
import os
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Record: TypeAlias = Any  # one element of a structured array; kernels read and write it in place
Function = TypeVar("Function", bound=Callable[..., Any])

_CORE = Path(__file__).parent


def kernel(function: Function) -> Function:
    """Compile `function` on first use. It may call kernels of the core and of its own folder."""
    folder = _cache_folder(Path(function.__code__.co_filename).parent)
    config: Any = numba.config
    previous, config.CACHE_DIR = config.CACHE_DIR, folder or ""
    try:
        # Inlining lets the compiler drop most of the reference counting around each call.
        jit = numba.njit(cache=folder is not None, nogil=True, forceinline=True, error_model="numpy")
        return cast(Function, jit(function))
    finally:
        config.CACHE_DIR = previous


@cache
def _cache_folder(sources: Path) -> str | None:
    """Where kernels from the folder `sources` are cached, or None if nowhere can be written."""
    config: Any = numba.config
    digest = hashlib.sha256(f"{numba.__version__} {bool(config.BOUNDSCHECK)}".encode())
    for path in sorted({*_CORE.glob("*.py"), *sources.glob("*.py")}):
        digest.update(path.read_bytes())
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    for root in filter(None, (config.CACHE_DIR, user_cache, sources / "__pycache__")):
        folder = Path(root, "cribbage-rl", digest.hexdigest()[:16])
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError:
            continue
        return str(folder)
    return None
