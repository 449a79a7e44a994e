"""How long short commands take from start to exit, once the compiled code is cached."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial

from benchmarks.figure import Figure, rates

COMMANDS = (
    "--help",
    "count 5H5D5SJC --starter 5C",
    "advise AS2D5H5C9SKD --dealer",
    "evaluate champion heuristic --games 2",
)
MOST_SECONDS = 1.5  # "about a second"


def measure() -> Iterator[Figure]:
    speeds = rates(*(partial(_run, command) for command in COMMANDS), seconds=0)
    for command, speed in zip(COMMANDS, speeds, strict=True):
        yield Figure(f"crib {command}", 1 / speed, "s", at_most=MOST_SECONDS)


def _run(command: str) -> int:
    subprocess.run([sys.executable, "-m", "crib_agents", *command.split()], check=True, capture_output=True)
    return 1
