"""Saying that memory is short before the system kills the process for it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from crib_agents.solver.tree import Tree
from crib_env.errors import CribError

BYTES_A_WEIGHT = 20  # three strategies of floats, and a few smaller ones
_CONTAINER = Path("/sys/fs/cgroup")
_QUOTAS = (  # in cgroups 2 and 1: the file of the limit, and the file and key of the memory in use
    ("memory.max", "memory.stat", "anon"),
    ("memory/memory.limit_in_bytes", "memory/memory.stat", "total_rss"),
)


@contextmanager
def memory_for(tree: Tree) -> Iterator[None]:
    """Wrap any work on whole strategies."""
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
