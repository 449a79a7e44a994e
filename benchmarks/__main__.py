"""Run the benchmarks, and print each figure beside its target, in tables that are also Markdown."""

import argparse
import os
import platform
import time
import traceback
from contextlib import suppress
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from benchmarks.figure import Figure, SkippedError

# Each is a module of this package, whose `measure()` yields Figures.
SECTIONS = (
    "steps",
    "environments",
    "games",
    "arena",
    "champions",
    "search",
    "records",
    "startup",
    "compiling",
    "throughput",
    "ranks",
    "training",
    "memory",
    "solver",
)
# These take minutes each, and run only when they are named.
LONG_SECTIONS = ("exploit", "board", "calibration", "advice", "reasons", "long_run")
COLUMNS = {"figure": 46, "measured": 22, "compared with": 30, "ratio": 22, "target": 24}  # and their widths


def main() -> int:
    """The exit status is 1 if a section failed. A missed target is only reported, since timings vary."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    choices = f"{', '.join(SECTIONS)}, which are the default; or {', '.join(LONG_SECTIONS)}"
    parser.add_argument("sections", nargs="*", help=f"any of {choices}")
    sections = parser.parse_args().sections or SECTIONS
    if unknown := set(sections) - {*SECTIONS, *LONG_SECTIONS}:
        parser.error(f"no section {unknown.pop()!r}. Choose from {choices}.")
    for library in ("OPENBLAS", "OMP", "MKL"):  # one core a process; NumPy reads these as it is imported
        os.environ[f"{library}_NUM_THREADS"] = "1"

    print(_machine())
    start, verdicts, failed = time.perf_counter(), [], []
    for section in sections:
        print(f"\n{section}\n\n{_row(*COLUMNS)}\n{_row(*('-' * n for n in COLUMNS.values()))}", flush=True)
        try:
            for figure in import_module(f"benchmarks.{section}").measure():
                print(_line(figure), flush=True)
                verdicts += [figure.met] if _target(figure) else []
        except SkippedError as reason:
            print(f"\nSkipped: {reason}", flush=True)
        except Exception:
            traceback.print_exc()
            failed.append(section)
    print(f"\n{sum(verdicts)} of {len(verdicts)} targets met, in {time.perf_counter() - start:.0f} s.")
    if failed:
        print(f"These sections failed: {', '.join(failed)}.")
    return 1 if failed else 0


def _machine() -> str:
    processor = platform.processor() or platform.machine()
    with suppress(OSError, IndexError):
        processor = Path("/proc/cpuinfo").read_text().split("model name")[1].splitlines()[0].strip("\t: ")
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numba", "numpy", "torch", "gymnasium"))
    return f"{processor}, {os.cpu_count()} cores; Python {platform.python_version()}, {libraries}"


def _line(figure: Figure) -> str:
    value, reference, ratio, target = _number(figure.value), "", "", _target(figure)
    if figure.reference is not None:
        reference = f"{figure.against}: {_number(figure.reference)}"
        # The ratio is taken after rounding, so that it is that of the two numbers printed beside it.
        ratio = _number(_rounded(figure.value) / _rounded(figure.reference))
        ratio += " ({} to {})".format(*map(_number, figure.spread)) if figure.spread else ""
    verdict = target and f"{target}: {'met' if figure.met else 'MISSED'}"
    return _row(figure.what, f"{value} {figure.unit}", reference, ratio, verdict)


def _row(*cells: str) -> str:
    return f"| {' | '.join(cell.ljust(width) for cell, width in zip(cells, COLUMNS.values(), strict=True))} |"


def _target(figure: Figure) -> str:
    unit = figure.unit if figure.reference is None else "x"
    bounds = ((">=", figure.at_least), ("<=", figure.at_most))
    return ", ".join(f"{sign} {bound:g} {unit}" for sign, bound in bounds if bound is not None)


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _rounded(value: float) -> float:
    return float(_number(value).replace(",", ""))


if __name__ == "__main__":
    raise SystemExit(main())
