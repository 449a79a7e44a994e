"""The equilibrium, solved once and then kept in the user's cache.

The file is a zip of `solution.json` and `weights`, one or two bytes each. Its checksums show any damage.
"""

import json
import os
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict
from functools import lru_cache, partial
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import numpy as np
import psutil
from filelock import AcquireReturnProxy, BaseFileLock, FileLock, Timeout
from platformdirs import user_cache_path

from crib_agents.solver.cfr import TARGET, Progress, Solution, find_equilibrium
from crib_agents.solver.strategy import MoveCosts, Strategy
from crib_agents.solver.tree import Tree, tree_of
from crib_env.envs.play_game import PlayGame
from crib_env.errors import CribError
from crib_env.files import WriteError, writing_whole

BYTES_A_WEIGHT = 20  # three strategies of floats, and a few smaller ones
_CONTAINER = Path("/sys/fs/cgroup")
_QUOTAS = (  # in cgroups 2 and 1: the file of the limit, and the file and key of the memory in use
    ("memory.max", "memory.stat", "anon"),
    ("memory/memory.limit_in_bytes", "memory/memory.stat", "total_rss"),
)

FORMAT = 1  # raise it if the tree's layout or the weights of the hands change
TIGHTEST = 0.00005  # points a deal; single precision proves little less
# What reading a damaged zip can raise.
_DAMAGE = (OSError, EOFError, BadZipFile, zlib.error, KeyError, ValueError, TypeError, RuntimeError)
_UNKEPT: dict[Path, Solution] = {}  # those that the cache would not take, which this process need not redo


def cache_file(game: PlayGame) -> Path:
    """In `CRIB_CACHE`, or else in the user's cache folder."""
    given = os.environ.get("CRIB_CACHE")
    folder = Path(given).expanduser() if given else user_cache_path("cribbage-rl", appauthor=False)
    return folder / f"play-{game.hands}-{game.ranks}-{FORMAT}.zip"


def solution_of(
    game: PlayGame,
    target: float = TARGET,
    *,
    again: bool = False,
    must_keep: bool = False,
    progress: Progress | None = None,
) -> Solution:
    """The cached solution if it is sound and meets `target`, unless asked to solve `again`.

    With no `progress`, a solve says once on standard error that it has begun. A cache that cannot be
    written is an error only with `must_keep`.
    """
    if not TIGHTEST <= target <= 1:
        raise CribError(f"The target must be from {TIGHTEST:.5f} to 1 points a deal, not {target}.")
    path, say = cache_file(game), progress or partial(print, file=sys.stderr)
    solution = None if again else _read(path, game, target)
    if not (solution or again or must_keep):
        solution = _UNKEPT.get(path)
    if solution and solution.exploitability <= target:
        return solution

    def cannot_keep(error: Exception) -> None:
        cause = getattr(error, "strerror", None) or str(error).rstrip(".")
        news = f"Cannot keep the solution in {path.parent}: {cause}. "
        news += "Set CRIB_CACHE to a folder that can be written."
        if must_keep:
            raise CribError(news) from None
        print(f"{news} Until then, each command solves the play again.", file=sys.stderr)

    with ExitStack() as stack:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            keeps = bool(stack.enter_context(_acquired(FileLock(path.with_suffix(".lock")), say)))
        except OSError as error:
            keeps = False
            cannot_keep(error)
        stack.enter_context(memory_for(tree_of(game.pack)))
        if not again and (solution := _read(path, game, target)):  # another process was solving it
            return solution
        if progress is None:
            say("Solving the play, which can take a few minutes." + f" It is kept in {path}." * keeps)
        solution = _UNKEPT[path] = find_equilibrium(game, target, progress or (lambda _: None))
        try:
            if keeps:
                _write(path, solution)
                del _UNKEPT[path]
        except WriteError as error:
            cannot_keep(error)
    return solution


@lru_cache(maxsize=1)
def equilibrium_costs(game: PlayGame) -> MoveCosts:
    """Against the equilibrium itself. It takes some seconds, and solves the play if no solution is cached."""
    equilibrium = solution_of(game).strategy
    with memory_for(equilibrium.tree):
        return MoveCosts(equilibrium, equilibrium)


def _acquired(lock: BaseFileLock, say: Progress) -> AcquireReturnProxy:
    with suppress(Timeout):
        return lock.acquire(blocking=False)
    say("Waiting for another process, which is solving the play.")
    return lock.acquire()


def _write(path: Path, solution: Solution) -> None:
    header = {"format": FORMAT, "game": asdict(solution.strategy.game), "figures": solution.figures()}
    with writing_whole(path) as file, ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("solution.json", json.dumps(header))
        archive.writestr("weights", solution.strategy.weights.view(np.uint8).data)


def _read(path: Path, game: PlayGame, target: float) -> Solution | None:
    """None if the file is missing, damaged, of another game or format, or too rough."""
    with suppress(*_DAMAGE), ZipFile(path) as archive:
        header, size = json.loads(archive.read("solution.json")), tree_of(game.pack).size
        kind = {size: np.uint8, 2 * size: np.uint16}[archive.getinfo("weights").file_size]
        same = (header["format"], header["game"]) == (FORMAT, asdict(game))
        if same and header["figures"]["exploitability"] <= target:
            weights = np.frombuffer(archive.read("weights"), kind)
            return Solution(Strategy(game, weights), **header["figures"])
    return None


@contextmanager
def memory_for(tree: Tree) -> Iterator[None]:
    """Wrap any work on whole strategies. It says that memory is short before the system kills for it."""
    needed, free = BYTES_A_WEIGHT * tree.size, free_memory()
    message = (
        f"Working on the whole play takes about {needed / 1e9:.1f} GB of memory, and {{}}. Close other "
        "programs or raise the limit. A pack of fewer ranks takes far less."
    )
    if free < needed:
        raise CribError(message.format(f"only {free / 1e9:.1f} GB is free"))
    try:
        yield
    except MemoryError:
        raise CribError(message.format("the system refused it")) from None


def free_memory() -> int:
    """In bytes, within any container's limit. Cached files count as free."""
    found = [psutil.virtual_memory().available]
    for limit, stat, key in _QUOTAS:
        with suppress(OSError, IndexError, ValueError):  # the limit may be "max"
            used = re.findall(rf"^{key} (\d+)", (_CONTAINER / stat).read_text(), re.MULTILINE)[0]
            found.append(int((_CONTAINER / limit).read_text()) - int(used))
    return min(found)
