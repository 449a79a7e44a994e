"""Charts as a picture: a heat map for each grid, and bars for the leads."""

import io
from collections.abc import Sequence
from math import ceil
from typing import Any

import matplotlib
import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from crib_agents.analysis.charts import ChartGrid, Grids, Leads
from crib_agents.arena.page import WON, styled
from crib_agents.ui.words import UNITS, show
from crib_env.cards import spell

PANEL = 6.4  # inches
TICKS = 13
DARKEST = 0.65  # of the colour map, so that black can be read on it
LABELLED = 16  # the most rows and columns whose cells have room for their figures


def draw(charts: Sequence[Grids | Leads], form: str) -> bytes:
    """One row of two panels for each chart. `form` is png, svg or pdf."""
    out = io.BytesIO()
    with styled():
        figure = Figure((2 * PANEL, 0.8 * PANEL * len(charts)), layout="constrained")
        for chart, row in zip(charts, figure.subplots(len(charts), 2, squeeze=False), strict=True):
            if isinstance(chart, Leads):
                _bars(row, chart)
                continue
            limits = min(grid.values.min() for grid in chart), max(grid.values.max() for grid in chart)
            for axes, grid in zip(row, chart, strict=True):
                _heat_map(axes, grid, limits)
        figure.savefig(out, format=form, dpi=100, metadata={"Title": "cribbage-rl chart"})
    return out.getvalue()


def _heat_map(axes: Any, grid: ChartGrid, limits: tuple[float, float]) -> None:
    colours = ListedColormap(matplotlib.colormaps["YlGn"](np.linspace(0, DARKEST, 256)))
    image = axes.imshow(grid.values, colours, vmin=limits[0], vmax=limits[1], aspect="auto")
    for axis, names in ((axes.xaxis, grid.columns), (axes.yaxis, grid.rows)):
        step = 1 if len(names) <= LABELLED else ceil(len(names) / TICKS)
        axis.set_ticks(range(0, len(names), step), names[::step])
    axes.set(title=grid.title, xlabel=grid.across, ylabel=grid.down)
    if max(grid.values.shape) <= LABELLED:
        for (row, column), value in np.ndenumerate(grid.values):
            axes.text(column, row, grid.show(value), ha="center", va="center", fontsize=8, color="black")
    elif min(grid.values.shape) > 1:
        levels = np.arange(1, 10) / 10 if grid.is_chance else 12
        lines = axes.contour(grid.values, levels, colors="black", linewidths=0.5)
        axes.clabel(lines, fmt=grid.show, fontsize=9)
    axes.figure.colorbar(image, ax=axes, shrink=0.8, format=lambda value, _: grid.show(value))


def _bars(row: Any, leads: Leads) -> None:
    analyst, names = leads.setting.analyst, [spell(led.rank) for led in leads.ranks]
    panels = {
        "How often it is the best lead, when held": [(led.best, f"{led.best:.0%}") for led in leads.ranks],
        f"The {UNITS[analyst.rank]} that leading it gives up": [
            (led.cost, show(analyst.rank, led.cost, finer=1)) for led in leads.ranks
        ],
    }
    for axes, (title, bars) in zip(row, panels.items(), strict=True):
        heights, labels = zip(*bars, strict=True)
        axes.bar_label(axes.bar(names, heights, color=WON), labels, fontsize=8)
        axes.set(title=f"{title}, {leads.setting}", xlabel="card led", yticks=[])
