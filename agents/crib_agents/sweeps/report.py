"""A sweep's results by setting. Intervals are across training seeds, so they describe the recipe."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean, stdev
from typing import TYPE_CHECKING

from crib_agents.arena.reports import as_text, spreadsheet, versions
from crib_agents.arena.tables import Cell, Json, Reported, Row, Table, flat
from crib_agents.players import printable
from crib_agents.sweeps.jobs import EQUILIBRIUM_LOSS, MATCH_MEASURES
from crib_agents.sweeps.plan import Setting, SweepPlan, label
from crib_env.envs.options import option
from crib_env.errors import CribError
from crib_env.files import write_whole

if TYPE_CHECKING:
    from matplotlib.figure import Figure

REPORT_FORMAT = 1
ROWS = ("settings", "runs", "curves")
PLOTS = ("steps", "seconds", "results")

Outcomes = dict[tuple[str, int], Json | CribError]  # each run's scores or failure, by its setting and seed


@dataclass(frozen=True, repr=False)
class SweepResult(Reported):
    folder: Path

    @property
    def settings(self) -> dict[str, Json]:
        """Each setting's part of the report, by name."""
        return {entry["name"]: entry for entry in self._report["settings"]}

    @property
    def failures(self) -> list[str]:
        return [f"{f['setting']}, seed {f['seed']}: {f['error']}" for f in self._report["failures"]]

    def rows(self, kind: str = "settings") -> list[Row]:
        """A row for each of the "settings", of the "runs", or of the points on the settings' "curves"."""
        option("kind of row", kind, ROWS)
        return [
            {"setting": entry["name"]} | _row(point, self._report["measures"])
            for entry in self._report["settings"]
            for point in {"settings": [entry], "runs": entry["runs"], "curves": entry["curve"]}[kind]
        ]

    def _tables(self) -> list[Table]:
        table = table_of(self._report)
        return [replace(table, notes=[*table.notes, *(f"Failed: {text}" for text in self.failures)])]

    def plot(self, kind: str = "steps") -> "Figure":
        """Learning curves against `steps` or processor `seconds`, or each setting's `results`."""
        from crib_agents.sweeps.figures import figure_of  # Matplotlib is slow to import

        option("plot", kind, PLOTS)
        return figure_of(self._report, shown(self._report), kind)

    def write(self) -> None:
        from crib_agents.sweeps.figures import images_of

        (folder := self.folder / "report").mkdir(exist_ok=True)
        table = table_of(self._report)
        comments = (f"% {printable(note)}" for note in (r"Needs \usepackage{booktabs}.", *table.notes))
        write_whole(folder / "report.json", json.dumps(self._report, indent=2, allow_nan=False).encode())
        write_whole(folder / "table.tex", "\n".join([*comments, table.latex(), ""]).encode())
        write_whole(folder / "table.md", table.markdown().encode())
        for kind in ROWS:
            if rows := [row | {"setting": as_text(row["setting"])} for row in self.rows(kind)]:
                write_whole(folder / f"{kind}.csv", spreadsheet(rows).encode())
        for kind in PLOTS if self._report["curve_games"] else PLOTS[-1:]:
            for suffix, data in images_of(self.plot(kind)).items():
                write_whole(folder / f"{kind}.{suffix}", data)

    def __repr__(self) -> str:
        return table_of(self._report).text()


def report_of(
    plan: SweepPlan,
    settings: Sequence[Setting],
    opponents: Sequence[Json],
    done: Outcomes,
    warnings: Sequence[str],
) -> Json:
    measures = [f"{measure}/{opponent['name']}" for measure in MATCH_MEASURES for opponent in opponents]
    measures += [EQUILIBRIUM_LOSS] * plan.equilibrium
    entries: list[Json] = []
    failures = []
    for setting in settings:
        runs = []
        for seed in plan.seeds:
            if isinstance(outcome := done[setting.name, seed], CribError):
                failures.append({"setting": setting.name, "seed": seed, "error": str(outcome)})
            else:
                runs.append(outcome)
        first = {run["seed"]: run for run in entries[0]["runs"]} if entries else {}
        paired = [(run, first[run["seed"]]) for run in runs if run["seed"] in first]
        stages = sorted({point["steps"] for run in runs for point in run["curve"]})
        entries.append(
            {
                "name": setting.name,
                "config": label(setting.config),
                "changes": {key: label(value) for key, value in setting.changes.items()},
                **_summary(runs, measures),
                "lead": {key: across_seeds([a[key] - b[key] for a, b in paired]) for key in measures},
                "curve": [
                    _summary([p for run in runs for p in run["curve"] if p["steps"] == steps], measures)
                    for steps in stages
                ],
                "runs": runs,
            }
        )
    return {
        "format": REPORT_FORMAT,
        "set": {key: label(value) for key, value in plan.set.items()},
        "seeds": plan.seeds,
        "seconds": plan.seconds,
        "opponents": list(opponents),
        "games": plan.games,
        "curve_games": plan.curve_games,
        "measures": measures,
        "settings": entries,
        "failures": failures,
        "warnings": list(warnings),
        "versions": versions(),
    }


def _summary(points: Sequence[Json], measures: Sequence[str]) -> Json:
    """One result or one point of a curve, over its seeds."""
    seconds = [point["seconds"] for point in points]
    return {
        "seeds": len(points),
        "steps": max((point["steps"] for point in points if point["steps"]), default=None),
        "seconds": fmean(seconds) if seconds and None not in seconds else None,
        **{key: across_seeds([point[key] for point in points]) for key in measures},
    }


def across_seeds(values: Sequence[float]) -> Json:
    """The mean, with Student's 95% interval. A mean needs one seed, and an interval two that differ."""
    from scipy.special import stdtrit  # slow to import

    n = len(values)
    if len(set(values)) < 2:
        return {"mean": values[0] if n else None, "ci": None}
    mean, reach = fmean(values), float(stdtrit(n - 1, 0.975)) * stdev(values) / n**0.5
    return {"mean": mean, "ci": [mean - reach, mean + reach]}


def shown(report: Json) -> dict[str, str]:
    """The measures that the table and the figures show, with their titles."""
    titles = {
        f"{MATCH_MEASURES[0]}/{o['name']}": f"% won against {printable(o['name'])}"
        for o in report["opponents"]
    }
    if EQUILIBRIUM_LOSS in report["measures"]:
        titles[EQUILIBRIUM_LOSS] = "points a deal lost to the equilibrium"
    return titles


def table_of(report: Json) -> Table:
    titles, settings = shown(report), report["settings"]
    main, compared = next(iter(titles)), len(settings) > 1
    rows = []
    for entry in settings:
        cells = [
            str(entry["seeds"]),
            "-" if entry["steps"] is None else f"{entry['steps']:,}",
            "-" if entry["seconds"] is None else f"{entry['seconds']:,.{int(entry['seconds'] < 10)}f}",
            *(_cell(entry[key], key) for key in titles),
        ]
        if compared:
            cells.insert(4, "" if entry is settings[0] else _cell(entry["lead"][main], main, "+z"))
        rows.append([entry["name"], *map(Cell, cells)])
    head = ["setting", "seeds", "steps", "seconds", *titles.values()]
    notes = [
        f"Means with 95% intervals across training seeds. Win rates are without luck, over "
        f"{report['games']:,} games a run. Seconds are a run's processor time in training."
    ]
    if compared:
        head.insert(5, "lead")
        notes.append("The lead is over the first row, paired by seed.")
    notes += [f"Warning: {text}" for text in report.get("warnings", ())]
    return Table("Sweep", head, rows, notes)


def _cell(estimate: Json, key: str, sign: str = "") -> str:
    scale, digits = (1, 3) if key == EQUILIBRIUM_LOSS else (100, 1)
    mean, ci = estimate["mean"], estimate["ci"]
    if mean is None:
        return "-"
    return f"{scale * mean:{sign}.{digits}f}" + (f" ± {scale * (ci[1] - mean):.{digits}f}" if ci else "")


def _row(point: Json, measures: Sequence[str]) -> Row:
    row: Json = {key: point[key] for key in ("seed", "seeds", "steps", "seconds") if key in point}
    for key in measures:
        found = point[key]
        row |= {key: found["mean"], f"{key}_ci": found["ci"]} if isinstance(found, dict) else {key: found}
    return flat(row)
