"""Playing blocks on an executor. They come back in the order asked for, so the workers change no result."""

import hashlib
import os
import shlex
import socket
import sys
import sysconfig
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import BrokenExecutor, Executor
from contextlib import suppress
from functools import partial
from importlib.machinery import PathFinder
from importlib.metadata import version
from importlib.resources import files
from itertools import tee
from pathlib import Path
from typing import NamedTuple, TypeAlias, cast

from crib_agents.arena.block import Block, Deals, play_block
from crib_agents.arena.pool import Relay, check_executor, executor_for, in_order
from crib_agents.arena.roster import Entrant, LazyAgent, Roster, digest
from crib_agents.players.specs import EQUILIBRIUM, PROGRAM
from crib_agents.policy import BUNDLED
from crib_env.errors import CribError

# JOINED
# What a result depends on besides its job: code, libraries and files. A worker elsewhere must match them.
#
# A *probe* is a function that looks at one of these. It is called here, and again in the worker.
Probes: TypeAlias = Mapping[str, Callable[[], object]]  # by what a worker lacks if it sees something else
PACKAGES = ("crib_env", "crib_agents")


class Surroundings:
    """This process's, as they are now."""

    def __init__(self, probes: Probes) -> None:
        usual = {
            "Python {}.{}".format(*sys.version_info): _python,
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


def of_agents(entrants: Iterable[Entrant]) -> Probes:
    """The files that these names load, or that a program's command mentions."""
    probes: dict[str, Callable[[], object]] = {}
    for entrant in entrants:
        spec = entrant.spec or ""
        if spec.lower() == EQUILIBRIUM:
            probes |= of_solution()
        paths = [spec.rpartition(":")[0]]  # as in bot.py:Bot
        if spec.startswith(PROGRAM):
            paths = shlex.split(spec.removeprefix(PROGRAM))
        elif entrant.file and entrant.file not in BUNDLED.values():
            paths = [str(entrant.file)]
        for path in map(os.path.expanduser, paths):
            if os.path.isfile(path):
                probes[f"the same file {path}"] = partial(digest, Path(path))
    return probes


def of_solution() -> Probes:
    """Solutions to different targets differ. If the caller has none, each worker finds the usual one."""
    return {"the same solution of the play in its cache, which CRIB_CACHE names": _solution}


def own_folders() -> list[str]:
    """The folders on Python's path that hold the user's code, and not installed libraries."""
    return [folder for folder in map(os.path.abspath, sys.path) if not _is_installed(folder)]


def _look(probe: Callable[[], object]) -> object:
    with suppress(OSError, ImportError, CribError):
        return probe()
    return None


def _python() -> tuple[int, int]:
    return sys.version_info[:2]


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


AHEAD = 8  # blocks that may be submitted for each worker, which bounds the memory
RELAYED = 64  # the same in all, for an executor whose size is unknown


class Job(NamedTuple):
    agent: int  # places in the roster
    opponent: int
    deals: Deals
    record: bool = False
    board: str = "measured"  # see `play_block`


class Workers:
    """`n` processes, each started when there is work for it. With `n` of 1, this process plays.

    An `executor` of the caller's takes their place, and an `n` above 1 is then how many blocks it is given.
    """

    def __init__(self, roster: Roster, n: int = 1, executor: Executor | None = None) -> None:
        check_executor(executor)
        self.roster, self._agents, self._given = roster, roster.agents, executor
        self._executor = executor_for(n) if executor is None else None
        self._ahead = AHEAD * n if executor is None else n if n > 1 else RELAYED

    def play(self, jobs: Iterable[Job]) -> Iterator[Block]:
        """The block of each job. `jobs` may be endless, and the caller may stop at any point."""
        if self._executor is None:  # only now are the agents loaded, and their modules known
            self._agents = [agent.portable() for agent in self.roster.agents]
            surroundings = Surroundings(of_agents(agent.entrant for agent in self._agents))
            self._executor = Relay(cast(Executor, self._given), surroundings.check, own_folders())
        (sent, awaited), agents = tee(jobs), self._agents
        calls = (partial(_play, agents[job.agent], agents[job.opponent], job) for job in sent)
        for job, future in zip(awaited, in_order(self._executor, calls, self._ahead), strict=True):
            try:
                yield future.result()
            except MemoryError:
                raise CribError("A match ran out of memory. Free some, or use fewer --workers.") from None
            except BrokenExecutor as error:
                names = " against ".join(self.roster.entrants[i].name for i in (job.agent, job.opponent))
                raise CribError(
                    f"{error} while it played {names}. If memory ran out, use fewer --workers. "
                    "Run an agent that crashes Python as a cmd: agent."
                ) from None

    def close(self) -> None:
        """End the workers and every agent."""
        try:
            if self._executor is not None:
                self._executor.shutdown(cancel_futures=True)
        finally:
            self.roster.close()


def _play(agent: LazyAgent, opponent: LazyAgent, job: Job) -> Block:
    return play_block(agent.get(), opponent.get(), job.deals, record=job.record, board=job.board)
