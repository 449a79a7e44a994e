"""A disk cache of compiled kernels that cannot go stale, and whose faults cost only time.

Numba's own cache misses edits to a callee in another file, ignores the bounds-check setting, and raises on a
file that is cut off. Here an entry is named by a hash of its module and of every module of this project that
it imports, however indirectly. An entry that cannot be read or written is a miss.
"""

import hashlib
import os
import pickle
import re
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

from crib_env.errors import CribError
from crib_env.files import write_whole

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(r"^(?:from ([\w.]+) import (\([^)]*\)|.*)|import ([\w.]+))", re.MULTILINE)
_DIGEST_SIZE = hashlib.sha256().digest_size


class KernelCache(NullCache):
    """One file for each signature of a kernel: a checksum, then the pickled code."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        # Hashed now, as it is imported: the files may be edited before the first call.
        source = Path(function.__code__.co_filename)
        self._sources = source_digest(source, function.__module__) if source.is_file() else None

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
        if folder is None or self._sources is None:
            raise FileNotFoundError("The cache has no folder, or the kernel has no file.")
        settings = numba.__version__, sys.version, bool(config["BOUNDSCHECK"]), codegen.magic_tuple()
        key = f"{settings} {function.__module__} {sig} {function.__qualname__} {self._sources}"
        return folder / f"{function.__name__}.{hashlib.sha256(key.encode()).hexdigest()[:20]}"


@cache
def source_digest(source: Path, module: str) -> str:
    """A hash of `source` and all that it imports from `crib_env` and from its own package."""
    depth = module.count(".") + (source.name == "__init__.py")
    roots = {"crib_env": _ROOT, module.partition(".")[0]: source.parents[depth]}
    found, waiting = {source}, [source]
    while waiting:
        for name in _imports(waiting.pop()):
            root = roots.get(name.partition(".")[0])
            if root and (file := _file_of(root, name)) and file not in found:
                waiting.append(file)
                found.add(file)
    return hashlib.sha256(b"".join(sorted(map(_read, found)))).hexdigest()


@cache
def _imports(source: Path) -> list[str]:
    """The dotted names that a file imports at its top level. Not all of them are modules."""
    found = []
    for package, names, module in _IMPORT.findall(_read(source).decode()):
        found += [package or module, *(f"{package}.{name}" for name in re.findall(r"\b[a-z]\w*", names))]
    return found


@cache
def _file_of(root: Path, module: str) -> Path | None:
    path = root.joinpath(*module.split("."))
    return next((file for file in (path.with_suffix(".py"), path / "__init__.py") if file.is_file()), None)


@cache
def _read(source: Path) -> bytes:
    return source.read_bytes()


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
