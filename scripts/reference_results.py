"""Measure the benchmark's reference results, and rewrite docs/benchmark.json and the docs' tables.

python scripts/reference_results.py heuristic ppo plain-2       # a config's name stands for its three seeds
python scripts/reference_results.py champion-2 --minutes 80     # with the processor time that trained it
python scripts/reference_results.py                             # only rewrite the tables
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from statistics import mean, stdev
from typing import NamedTuple

from crib_agents.arena.tables import Cell, Row, Table, figure
from crib_agents.benchmarking import PARTS, summary_row
from crib_agents.policy import BUNDLED, CHAMPIONS, STRONGEST, RunFolder
from crib_agents.policy.file import Policy
from crib_agents.training.folder import read_seconds
from crib_env.files import write_whole

ROOT = Path(__file__).parents[1]
DATA, PAGE = ROOT / "docs/benchmark.json", ROOT / "docs/results.md"
FORMAT = 1
TRACKS = ("cards", "features")
RATES = {  # by the heading of each column
    "score": "score",
    "best response wins": "exploitability/win_rate",
    "against heuristic": "adjusted_win_rate/heuristic",
}
SEEDS = (0, 1, 2)
# The track, and the arguments of `crib train`.
CONFIGS = {
    "ppo-cards": ("cards", "ppo --set env.observation=cards --set network.kind=mlp"),
    "plain": ("features", "plain"),
    "ppo": ("features", "ppo"),
    "quick": ("features", "quick"),
}
ISMCTS = "examples/ismcts.py:with_128_simulations --fraction 0.01 --no-swaps --timeout 600"
_TABLES = re.compile(
    r"(?<=<!-- scripts/reference_results.py writes from here -->\n).*(?=<!-- to here -->)", re.S
)


class Entry(NamedTuple):
    name: str
    track: str
    benchmark: str  # the arguments of `crib benchmark`
    train: str | None = None  # and of `crib train`
    config: str | None = None  # what its seeds have in common
    exploit: str | None = None  # the arguments of `crib exploit`


def entries() -> list[Entry]:
    """Every row that can be measured, in the order of the tables."""
    found = [Entry(name, "cards", name) for name in ("random", "greedy")]
    found += [Entry("ismcts", "cards", ISMCTS), Entry("heuristic", "features", "heuristic")]
    for config, (track, arguments) in CONFIGS.items():
        for seed in SEEDS:
            folder = f"runs/{config}-{seed}"
            train = f"{arguments} --seed {seed} --out {folder}"
            found.append(Entry(f"{config}-{seed}", track, folder, train, config))
    for name in CHAMPIONS:
        track = "features" if Policy.read(BUNDLED[name]).network.reads_observations else "cards"
        precision = 0.004 if name == STRONGEST else 0.006
        found.append(Entry(name, track, name, exploit=f"{name} --precision {precision} --seed 2027"))
    return found


def measure(entry: Entry, seconds: float | None) -> Row:
    """Run the entry's commands. `seconds` is the training time of an agent that is not trained here."""
    if entry.train:
        _crib(f"train {entry.train} --resume")  # a finished run is only checked
        seconds = max(read_seconds(RunFolder(ROOT / entry.benchmark)).values())
    before = sum(os.times()[2:4])  # the processor time of child processes
    report = json.loads(_crib(f"benchmark {entry.benchmark} --json"))
    benchmark_seconds = round(sum(os.times()[2:4]) - before, 1)
    if entry.exploit:
        report["exploitability"] = json.loads(_crib(f"exploit {entry.exploit} --json"))
    return summary_row(report) | {
        "agent": entry.name,
        "track": entry.track,
        "config": entry.config,
        "train_command": entry.train and f"crib train {entry.train}",
        "steps": report["agent"]["steps"],
        "train_seconds": seconds and round(seconds, 1),
        "benchmark_command": f"crib benchmark {entry.benchmark}",
        "benchmark_seconds": benchmark_seconds,
        "exploit_command": entry.exploit and f"crib exploit {entry.exploit}",
        "sha256": report["agent"]["sha256"],
        "release": report["versions"]["cribbage-rl"],
    }


def _crib(arguments: str) -> bytes:
    print(f"crib {arguments}", flush=True)
    command = [sys.executable, "-m", "crib_agents", *shlex.split(arguments)]
    return subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout


def read_rows() -> list[Row]:
    return json.loads(DATA.read_bytes())["rows"]


def page_with(rows: Sequence[Row]) -> str:
    """The page of the docs, with these rows in its tables."""
    parts = [
        f"### The `{track}` track\n\n{_results([r for r in rows if r['track'] == track])}" for track in TRACKS
    ]
    parts.append(f"### Where they lose\n\n{_losses(rows)}")
    return _TABLES.sub(lambda _: "\n".join(["", *parts, ""]), PAGE.read_text("utf-8"))


def _results(rows: Sequence[Row]) -> str:
    lines = []
    for _, group in groupby(rows, lambda row: row["config"] or row["agent"]):
        seeds = list(group)
        for row in seeds:
            costs = figure(row, "steps", ","), Cell(_time(row["train_seconds"]))
            rates = (figure(row, key, "z.1f", scale=100) for key in RATES.values())
            lines.append([row["agent"], *rates, figure(row, "elo", "+z.0f"), *costs])
        if len(seeds) > 1:
            scores = [100 * row["score"] for row in seeds]
            spread = Cell(f"{mean(scores):.1f}", f"s.d. {stdev(scores):.1f}")
            lines.append([f"{seeds[0]['config']}, mean of {len(seeds)} seeds", spread, *[""] * 5])
    notes = [
        f"{row['agent']} is not from the full protocol: {row['departures']}."
        for row in rows
        if row["departures"]
    ]
    return Table("", ("agent", *RATES, "Elo", "steps", "training"), lines, notes).markdown()


def _losses(rows: Sequence[Row]) -> str:
    swapped = [row for row in rows if row[f"gain/{PARTS[0]}"] is not None]
    lines = [
        [row["agent"], *(figure(row, f"gain/{part}", "+z.1f", 100) for part in PARTS)] for row in swapped
    ]
    return Table("", ("agent", *PARTS), lines).markdown()


def _time(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return f"{seconds:.0f} s" if seconds < 600 else f"{seconds / 60:.0f} min"


def main() -> None:
    known = entries()
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help=" ".join(entry.name for entry in known))
    parser.add_argument(
        "--minutes", type=float, help="a champion's processor time in training; it is remembered"
    )
    args, rows = parser.parse_args(), {row["agent"]: row for row in read_rows()}
    if strange := set(args.names) - {name for entry in known for name in (entry.name, entry.config)}:
        parser.error(f"there is no row {min(strange)}; --help lists them.")
    champions = set(args.names) & set(CHAMPIONS)
    if args.minutes is not None and len(champions) != 1:
        parser.error("--minutes is for exactly one champion.")
    if args.minutes is None and champions - rows.keys():
        parser.error(f"give the processor time that trained {min(champions - rows.keys())}, as --minutes.")

    def save() -> None:
        ordered = [rows[entry.name] for entry in known if entry.name in rows]
        write_whole(DATA, (json.dumps({"format": FORMAT, "rows": ordered}, indent=1) + "\n").encode())
        write_whole(PAGE, page_with(ordered).encode())

    save()
    for entry in (entry for entry in known if {entry.name, entry.config} & set(args.names)):
        seconds = None
        if entry.name in champions:
            seconds = rows[entry.name]["train_seconds"] if args.minutes is None else 60 * args.minutes
        rows[entry.name] = measure(entry, seconds)
        save()


if __name__ == "__main__":
    main()
