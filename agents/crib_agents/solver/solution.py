"""The equilibrium, found once and then kept in the user's cache.

The method is discounted counterfactual regret minimisation with alternating updates: Brown and Sandholm,
"Solving Imperfect-Information Games via Discounted Regret Minimization" (2019). The file is a zip of
`solution.json` and `weights`, one or two bytes each. Its checksums show any damage.
"""

import json
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, field
from functools import lru_cache, partial
from itertools import count
from math import ceil, sqrt
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import numpy as np
import psutil
from filelock import AcquireReturnProxy, BaseFileLock, FileLock, Timeout
from platformdirs import user_cache_path

from crib_agents.solver.strategy import MoveCosts, Strategy
from crib_agents.solver.tree import Tree, tree_of
from crib_agents.solver.walk import IMPROVE, Walk, share, total_weight, walk
from crib_env.envs.play_game import PlayGame
from crib_env.errors import CribError
from crib_env.files import WriteError, writing_whole
from crib_env.jit import Array, kernel
from crib_env.statistics.board import DEALER, PONE

Progress = Callable[[str], None]  # takes a line that says how the work stands

# At iteration t, positive regrets are multiplied by t^1.5 / (t^1.5 + 1), and negative ones by a half.
POSITIVE_POWER, KEEP_NEGATIVE = 1.5, 0.5
# Iteration t has the weight (t - WARM_UP)^2 in the average strategy. The first few are left out, as their
# random play would stay in the average at positions that later iterations never reach.
WARM_UP = 5
FIRST_PROOF, MOST_ITERATIONS = 20, 2000  # a proof measures the exploitability by exact best responses
# A weight is stored in one byte if the tree is this large and the target no tighter, and otherwise in two.
# Rounding to a byte can cost 0.002 points a deal in a small pack, and far less in a large one.
LARGE, TARGET = 10**7, 0.001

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


@dataclass(frozen=True, eq=False)
class Solution:
    """An approximate equilibrium. The game's value is within `exploitability` of `dealer_net`."""

    strategy: Strategy = field(repr=False)
    dealer_net: float
    exploitability: float
    iterations: int

    def figures(self) -> dict[str, float]:
        return {name: value for name, value in vars(self).items() if name != "strategy"}


def find_equilibrium(game: PlayGame, target: float, progress: Progress) -> Solution:
    """Iterate until exact best responses show that the stored strategy is exploitable by at most `target`."""
    tree, next_proof, proved = tree_of(game.pack), FIRST_PROOF, ""
    regrets, average = np.zeros(tree.size, np.float32), np.zeros(tree.size, np.float32)
    whole = 2**8 - 1 if tree.size > LARGE and target >= TARGET else 2**16 - 1
    stored = np.empty(tree.size, np.min_scalar_type(whole))
    for t in count(1):
        progress(f"Solving the play: iteration {t}{proved}")
        _iterate(game, t, regrets, average, weight=max(t - WARM_UP, 0) ** 2)
        if t < next_proof:
            continue
        _round(stored, whole, average, regrets, tree.nodes, tree.states, tree.moves)
        strategy = Strategy(game, stored)
        pone, dealer = strategy.best_response_values()
        if (exploitability := (pone + dealer) / 2) <= target:
            return Solution(strategy, (dealer - pone) / 2, max(exploitability, 0.0), t)
        if t >= MOST_ITERATIONS:
            break
        proved = f"; exploitability {exploitability:.2g} at {t}, to reach {target:g}"
        next_proof = min(ceil(t * sqrt(exploitability / target)) + 1, 3 * t)  # it falls about as 1 / t^2
    raise CribError(f"{t} iterations got no nearer than {exploitability:.2g}. Ask for a looser target.")


def _iterate(game: PlayGame, t: int, regrets: Array, average: Array, weight: float) -> None:
    discounts = 1 - 1 / (t**POSITIVE_POWER + 1), KEEP_NEGATIVE, float(weight)
    for role in (PONE, DEALER):
        walk(tree_of(game.pack), Walk(IMPROVE, role, regrets, regrets, average, *discounts), game.keeps)


@kernel
def _round(
    out: Array, whole: int, average: Array, regrets: Array, nodes: Array, states: Array, moves: Array
) -> None:
    """The average strategy, in parts of `whole`. Where it never goes, the latest strategy stands in."""
    for n in range(len(nodes)):
        state, i = states[nodes[n]["state"]], 0
        while i < state["n_weights"]:
            at, options = nodes[n]["at"] + i, moves[state["moves_at"] + i]["options"]
            source = average if total_weight(average, at, options) > 0 else regrets
            total = total_weight(source, at, options)
            for option in range(options):
                out[at + option] = int(whole * share(source, at, options, option, total) + 0.5)
            i += options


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
