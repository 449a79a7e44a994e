"""Running a workload under this checkout or under the first release, in a process of its own."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_cache_path

from benchmarks.figure import SkippedError

FIRST = "998d68f"
CHECKOUT = Path(__file__).resolve().parents[1]


def first_release() -> Path:
    """Its source, unpacked from the history. It is kept, since it compiles again at each new path."""
    tree = user_cache_path("cribbage-rl") / f"release-{FIRST}"
    if not tree.is_dir():
        tree.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=tree.parent) as work:
            unpacked = Path(work, "tree")
            unpacked.mkdir()
            try:
                archive = subprocess.check_output(
                    ["git", "archive", FIRST], cwd=CHECKOUT, stderr=subprocess.PIPE
                )
            except (OSError, subprocess.CalledProcessError):
                raise SkippedError(
                    f"it needs git, and a clone whose history reaches back to {FIRST}."
                ) from None
            subprocess.run(["tar", "-x"], input=archive, cwd=unpacked, check=True)
            unpacked.rename(tree)
    return tree


@contextmanager
def running(tree: Path, *workload: str) -> Iterator[Callable[[], float]]:
    """`workload` is a name in workloads.py, and its arguments. A call runs one round, and gives its rate."""
    command = [sys.executable, "-P", str(Path(__file__).with_name("workloads.py")), *workload]
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(tree), str(tree / "agents")])}
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env, bufsize=0
    ) as child:

        def one_round() -> float:
            assert child.stdin and child.stdout
            child.stdin.write(b"\n")
            if not (line := child.stdout.readline()):
                raise RuntimeError(f"The workload {workload[0]} failed under {tree}.")
            return float(line)

        yield one_round
