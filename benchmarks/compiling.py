"""What compiling adds to a first `crib train smoke` and `crib evaluate`."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from tempfile import TemporaryDirectory

from benchmarks.figure import Figure, compared

ROUNDS = 2


def measure() -> Iterator[Figure]:
    cold, warm = [], []
    for _ in range(ROUNDS):
        with TemporaryDirectory() as cache:
            cold.append(_seconds(cache))
            warm.append(_seconds(cache))
    yield compared("train smoke and evaluate, nothing compiled", cold, "s", warm, "the same again", at_most=4)


def _seconds(cache: str) -> float:
    env, start = os.environ | {"NUMBA_CACHE_DIR": cache}, time.perf_counter()
    with TemporaryDirectory() as out:
        for args in (["train", "smoke", "--out", out], ["evaluate", out]):
            subprocess.run(
                [sys.executable, "-m", "crib_agents", *args], check=True, capture_output=True, env=env
            )
        return time.perf_counter() - start
