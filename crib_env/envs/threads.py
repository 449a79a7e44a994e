"""Running one job on each part of a batch at once. Kernels release the interpreter's lock."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from itertools import pairwise
from typing import TypeVar

MAX_THREADS = 1024

Part = TypeVar("Part")
Result = TypeVar("Result")


def cores() -> int:
    """How many this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def split(n: int, parts: int) -> list[slice]:
    """`range(n)` in at most `parts` runs of nearly one length."""
    parts = min(parts, n)
    return [slice(*ends) for ends in pairwise(n * i // parts for i in range(parts + 1))]


def run_each(job: Callable[[Part], Result], parts: Sequence[Part]) -> list[Result]:
    """This thread takes the first part. Even after an error, no other is still at work when this returns."""
    futures = []
    try:
        for part in parts[1:]:
            futures.append(_pool(os.getpid()).submit(job, part))
        return [job(parts[0]), *(future.result() for future in futures)]
    except BaseException:
        wait(futures)
        raise


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since a forked child has none of its parent's threads. They start on demand."""
    return ThreadPoolExecutor(MAX_THREADS, "cribbage-rl")
