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
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def split(n: int, parts: int) -> list[slice]:
    """`range(n)` as at most `parts` slices of nearly equal length."""
    parts = min(parts, n)
    return [slice(*ends) for ends in pairwise(n * i // parts for i in range(parts + 1))]


def run_each(job: Callable[[Part], Result], parts: Sequence[Part]) -> list[Result]:
    """Run `job` on every part at once. It waits for all the threads, even if one fails."""
    futures = []
    try:
        for part in parts[1:]:
            futures.append(_pool(os.getpid()).submit(job, part))
        return [job(parts[0]), *(future.result() for future in futures)]
    except BaseException:
        wait(futures)
        raise


def on_threads(job: Callable[[Part], Result], parts: Sequence[Part], threads: int) -> list[Result]:
    """`job`'s result for each part. Each of so many threads takes the next part as soon as it is free."""
    waiting, results = iter(enumerate(parts)), {}

    def work(_: int) -> None:
        for i, part in waiting:
            results[i] = job(part)

    run_each(work, range(max(min(threads, len(parts)), 1)))
    return [results[i] for i in range(len(parts))]


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """The process's thread pool. A forked child needs its own, as it has none of its parent's threads."""
    return ThreadPoolExecutor(MAX_THREADS, "cribbage-rl")
