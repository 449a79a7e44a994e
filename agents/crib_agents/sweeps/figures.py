"""A sweep's figures: learning curves with bands, and each setting's mean beside the results of its seeds."""

import io
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from crib_agents.arena.page import COLOURS, INK, labelled_rows, styled
from crib_agents.arena.tables import Json
from crib_agents.players import printable
from crib_agents.sweeps.jobs import EQUILIBRIUM_LOSS

PANEL_WIDTH, PANEL_HEIGHT = 4.8, 3.6  # inches
DASHES = ("-", "--", ":", "-.")
AXES = {"steps": "training steps", "seconds": "processor seconds of training"}
LOG_RANGE = 40  # a wider ratio between the first and the last point gets a logarithmic axis


def figure_of(report: Json, titles: dict[str, str], kind: str) -> Figure:
    """`titles` names the measures to show, by key."""
    with styled():
        figure = Figure((PANEL_WIDTH * len(titles) + 2.4, PANEL_HEIGHT), layout="constrained")
        if kind == "results":
            names = [entry["name"] for entry in report["settings"]]
            panels = labelled_rows(figure, names, 0.36, ncols=len(titles))
        else:
            panels = figure.subplots(ncols=len(titles), squeeze=False)[0]
        for axes, (key, title) in zip(panels, titles.items(), strict=True):
            scale = 1 if key == EQUILIBRIUM_LOSS else 100
            if kind == "results":
                _results(axes, report["settings"], key, scale)
                axes.set_xlabel(title)
            else:
                lines = _curves(axes, report["settings"], key, scale, kind)
                axes.set(xlabel=AXES[kind], ylabel=title)
        if kind != "results":
            figure.legend(lines.values(), map(printable, lines), loc="outside right upper")
        figure.draw_without_rendering()  # ticks are made on demand, and must be made in this style
    return figure


def images_of(figure: Figure) -> dict[str, bytes]:
    """The figure as a PDF and as a PNG, by suffix."""
    files = {}
    with styled({"pdf.fonttype": 42}):  # publishers refuse Type 3 fonts
        for suffix, metadata in (("pdf", {"CreationDate": None}), ("png", {})):
            figure.savefig(out := io.BytesIO(), format=suffix, dpi=150, metadata=metadata)
            files[suffix] = out.getvalue()
    return files


def _curves(axes: Any, settings: list[Json], key: str, scale: float, x: str) -> dict[str, Line2D]:
    lines, places = {}, []
    for i, entry in enumerate(settings):
        points = [point for point in entry["curve"] if point[x] is not None]
        if not points:
            continue
        colour, dashes = COLOURS[i % len(COLOURS)], DASHES[i // len(COLOURS) % len(DASHES)]
        at, means = [point[x] for point in points], [scale * point[key]["mean"] for point in points]
        ends = scale * np.array([point[key]["ci"] or (np.nan, np.nan) for point in points])
        ends = ends if key == EQUILIBRIUM_LOSS else ends.clip(0, scale)
        (lines[entry["name"]],) = axes.plot(at, means, marker="o", ms=3, color=colour, linestyle=dashes)
        axes.fill_between(at, *ends.T, color=colour, alpha=0.15, linewidth=0)
        places += at
    if places and max(places) > LOG_RANGE * min(places):
        axes.set_xscale("log")
    axes.xaxis.set_major_formatter(EngFormatter(sep="") if x == "steps" else "{x:g}")
    axes.grid()
    return lines


def _results(axes: Any, settings: list[Json], key: str, scale: float) -> None:
    for row, entry in enumerate(settings):
        if (mean := entry[key]["mean"]) is None:
            continue
        reach = scale * (entry[key]["ci"][1] - mean) if entry[key]["ci"] else None
        axes.errorbar(scale * mean, row, xerr=reach, fmt="o", ms=5, capsize=3, color=COLOURS[0])
        seeds = [scale * run[key] for run in entry["runs"]]
        axes.plot(seeds, [row + 0.22] * len(seeds), "|", ms=5, color=INK, alpha=0.6)
