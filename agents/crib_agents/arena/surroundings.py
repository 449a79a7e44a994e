"""What a result depends on besides its job: code, libraries and files. A worker elsewhere must match them.

A *probe* is a function that looks at one of these. It is called here, and again in the worker.
"""

import hashlib
import os
import socket
import sys
import sysconfig
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.machinery import PathFinder
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

from crib_env.errors import CribError

Probes = dict[str, Callable[[], object]]  # by what a worker lacks if it sees something else
PACKAGES = ("crib_env", "crib_agents")


class Surroundings:
    """This process's, as they are now."""

    def __init__(self, probes: Probes) -> None:
        usual = {
            "Python {}.{}".format(*sys.version_info): lambda: sys.version_info[:2],
            "the same code of cribbage-rl": _our_code,
            **of_libraries("numpy", "numba"),
        }
        self._seen = {need: (probe, _look(probe)) for need, probe in {**usual, **probes}.items()}
        sources = {name: _source(name) for name in _own_modules()}
        self._modules = {name: source for name, source in sources.items() if source}

    def check(self) -> None:
        """In a worker: raise if anything differs. A module that it cannot find may never be needed."""
        lacks = [need for need, (probe, seen) in self._seen.items() if seen not in (None, _look(probe))]
        lacks += [
            f"the same code in the module {name}"
            for name, source in self._modules.items()
            if _source(name) not in (None, source)
        ]
        if lacks:
            raise CribError(
                f"The executor's worker on {socket.gethostname()} needs {'; '.join(lacks)}. "
                "Give every worker what the caller has, or leave out the executor."
            )


def of_libraries(*names: str) -> Probes:
    return {f"{name} {_release(name)}": partial(_release, name) for name in names}


def of_solution() -> Probes:
    """Solutions to different targets differ. If the caller has none, each worker finds the usual one."""
    return {"the same solution of the play in its cache, which CRIB_CACHE names": _solution}


def own_folders() -> list[str]:
    """The folders on Python's path that hold the user's code, and not installed libraries."""
    return [folder for folder in map(os.path.abspath, sys.path) if not _is_installed(folder)]


def digest(path: Path) -> str:
    """Its SHA-256. Text is the same whichever line ends git has checked it out with."""
    with path.open("rb") as file:
        if b"\0" not in file.peek():  # which is how git tells text
            return hashlib.sha256(file.read().replace(b"\r\n", b"\n")).hexdigest()
        return hashlib.file_digest(file, "sha256").hexdigest()


def _look(probe: Callable[[], object]) -> object:
    with suppress(OSError, ImportError, CribError):
        return probe()
    return None


def _release(library: str) -> str:
    return version(library).partition("+")[0]  # a build such as +cpu may differ


def _our_code() -> str:
    """A version number would miss an edit to a checkout."""
    whole = hashlib.sha256()
    for package in PACKAGES:
        for path in sorted(Path(str(files(package))).rglob("*")):
            if path.suffix in (".py", ".safetensors"):
                whole.update(digest(path).encode())
    return whole.hexdigest()


def _solution() -> str:
    from crib_agents.solver.solution import cache_file  # slow to import
    from crib_env.envs.play_game import FULL_GAME

    return digest(cache_file(FULL_GAME))


def _is_installed(path: str) -> bool:
    return "-packages" in path or path.startswith(sysconfig.get_path("stdlib"))


def _own_modules() -> list[str]:
    """A pickle names the classes and functions of these modules, and does not carry their code."""
    return [
        name
        for name, module in sys.modules.copy().items()
        if isinstance(file := getattr(module, "__dict__", {}).get("__file__"), str)
        and not _is_installed(file)
        and name.partition(".")[0] not in (*PACKAGES, "__main__")
    ]


def _source(module: str) -> str | None:
    """The digest of the file that importing `module` would run. Nothing is imported."""
    folders, spec = sys.path, None
    for part in module.split("."):
        if (spec := PathFinder.find_spec(part, folders)) is None:
            return None
        folders = list(spec.submodule_search_locations or ())
    return digest(Path(spec.origin)) if spec and spec.origin and os.path.isfile(spec.origin) else None
