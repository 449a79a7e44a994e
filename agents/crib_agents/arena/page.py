"""The report as one web page, which needs no other file, no script and no network.

Its plots are SVG whose text stays text, so the browser draws it and can search it.
"""

import io
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from math import ceil, tanh
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from jinja2 import Environment, StrictUndefined
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from crib_agents.arena import reports
from crib_agents.arena.result import SCORINGS
from crib_agents.arena.tables import Cell, Json
from crib_agents.players import printable
from crib_env.core.engine import DOUBLE_SKUNK_MARGIN, SKUNK_MARGIN

TEMPLATE = Path(__file__).with_name("page.html")
PLOT_WIDTH = 9.6  # inches
MOST_PANELS = 12
LABEL_CHARS = 36
INK, FAINT, WON, LOST = "#22302b", "#e6e3da", "#1f7a5c", "#c2593b"
COLOURS = (WON, "#3567a8", LOST, "#8a5ba6", "#b8901c", "#4aa3ad")
STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "crib",  # the same results give the same file
    "text.parse_math": False,  # a name may hold dollar signs
    "font.size": 10,
    "axes.titlesize": 10,
    "axes.prop_cycle": f"cycler(color={COLOURS})",
    "axes.axisbelow": True,
    "axes.edgecolor": "#b9b5a9",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": FAINT,
    "legend.frameon": False,
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), INK),
}


class Plot(NamedTuple):
    title: str
    caption: str
    svg: str


# One player's matches, each from that player's side, under a name.
Panel = tuple[str, Sequence[Json]]


def html_text(report: Json) -> str:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(printable=printable, shade=_shade)
    rated = "ratings" in report
    title = f"Round robin of {len(report['agents'])} agents"
    return environment.from_string(TEMPLATE.read_text(encoding="utf-8")).render(
        title=title if rated else f"Evaluation of {report['agents'][0]['name']}",
        conditions=reports.conditions(report),
        versions=reports.versions_text(report),
        agents=report["agents"],
        summary=reports.ratings_table(report) if rated else reports.summary_table(report),
        cross=reports.cross_table(report) if rated else None,
        matches=[reports.match_table(match) for match in report["results"]],
        plots=_plots(report),
    )


def _shade(rate: Cell) -> str:
    """The colour of a win rate. It changes fastest near a half, where sound players differ."""
    lead = float(rate.value.rstrip("%") or 50) - 50
    return f"rgb({'31 122 92' if lead > 0 else '194 89 59'} / {0.42 * tanh(abs(lead) / 12):.2f})"


def _plots(report: Json) -> dict[str, Plot]:
    """Those that the report has the data for, by name."""
    matches, everyone = report["results"], list[Panel]()
    if "ratings" in report:
        scope, sides = "over all its matches", reports.both_sides(report)
        for entry in report["ratings"]:
            everyone.append((entry["agent"], [side for side in sides if side["agent"] == entry["agent"]]))
        spread = np.linspace(0, len(everyone) - 1, min(len(everyone), MOST_PANELS)).round().astype(int)
        panels = [everyone[i] for i in spread]
        plots = {"strength": _plot("Ratings", "Elo, with 95% intervals.", _ratings, report["ratings"])}
        if sum(agent["run"] is not None for agent in report["agents"]) > 1:
            caption = "Each checkpoint's rating, with its 95% interval. Dashed lines are the other agents."
            plots["curve"] = _plot("Learning curve", caption, _curve, report)
    else:
        scope, panels = "in each match", [(f"against {match['opponent']}", [match]) for match in matches]
        for match in matches:
            everyone.append((f"{match['agent']} against {match['opponent']}", [match]))
            everyone.append((match["opponent"], [reports.other_side(match)]))
        plots = {"strength": _plot("Win rates", "With 95% intervals.", _win_rates, matches)}
    caption = f"How an agent's games ended, {scope}. Beyond the dashed lines lie skunks and double skunks."
    plots["margins"] = _plot("Margins", caption, _margins, panels)
    caption = f"An agent's mean points a deal, {scope}. Pegging includes heels."
    plots["points"] = _plot("Points by source", caption, _points, everyone)
    return plots


@contextmanager
def styled(more: Any = ()) -> Iterator[None]:
    """Our own style, whatever the user's is."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(STYLE | dict(more))
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a browser has fonts that Matplotlib lacks
        yield


def _plot(title: str, caption: str, draw: Callable[[Figure, Any], None], data: Any) -> Plot:
    out = io.StringIO()
    with styled():
        figure = Figure((PLOT_WIDTH, 3.6), layout="constrained")
        draw(figure, data)
        no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(out, format="svg", transparent=True, metadata=no_metadata)
    return Plot(title, caption, "<svg" + out.getvalue().split("<svg", 1)[1])


def _label(name: str) -> str:
    text, half = printable(name), LABEL_CHARS // 2
    return text if len(text) <= LABEL_CHARS else f"{text[:half]}…{text[1 - half :]}"


def labelled_rows(figure: Figure, names: Sequence[str], row_height: float, **options: Any) -> Any:
    """Axes with a labelled row for each name, the first on top."""
    figure.set_figheight(1.0 + row_height * len(names))
    all_axes = figure.subplots(sharey=True, squeeze=False, **options)[0]
    for axes in all_axes:
        axes.set_yticks(range(len(names)), [_label(name) for name in names])
        axes.set_ylim(len(names) - 0.4, -0.6)
        axes.tick_params(axis="y", length=0)
        axes.grid(axis="x")
    return all_axes


def _dots(axes: Any, entries: Sequence[Json], key: str, shift: float = 0, **style: Any) -> None:
    values, ends = np.array([e[key] for e in entries]), np.array([e[f"{key}_ci"] for e in entries])
    axes.errorbar(
        values, np.arange(len(values)) + shift, xerr=abs(ends.T - values), fmt="o", ms=4, capsize=3, **style
    )


def _ratings(figure: Figure, ratings: Sequence[Json]) -> None:
    (axes,) = labelled_rows(figure, [entry["agent"] for entry in ratings], 0.28)
    _dots(axes, ratings, "elo")
    axes.grid(axis="y")
    axes.set_xlabel("Elo")


def _win_rates(figure: Figure, matches: Sequence[Json]) -> None:
    (axes,) = labelled_rows(figure, [f"against {match['opponent']}" for match in matches], 0.5)
    axes.axvline(0.5, color=INK, linewidth=0.8)
    _dots(axes, matches, "win_rate", -0.14, label="games won")
    _dots(axes, matches, "adjusted_win_rate", 0.14, label="without luck")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside upper right", ncols=2)


def _curve(figure: Figure, report: Json) -> None:
    axes, ratings = figure.subplots(), {entry["agent"]: entry for entry in report["ratings"]}
    lines, runs = [], list(dict.fromkeys(agent["run"] for agent in report["agents"] if agent["run"]))
    for run in runs:
        stages = sorted((a["steps"], a["name"]) for a in report["agents"] if a["run"] == run)
        steps, entries = [steps for steps, _ in stages], [ratings[name] for _, name in stages]
        lines += axes.plot(steps, [entry["elo"] for entry in entries], "o-", ms=4)
        low, high = zip(*(entry["elo_ci"] for entry in entries), strict=True)
        axes.fill_between(steps, low, high, color=lines[-1].get_color(), alpha=0.18, linewidth=0)
    others = [ratings[agent["name"]] for agent in report["agents"] if not agent["run"]]
    for entry in sorted(others, key=lambda entry: -entry["elo"]):
        colour = COLOURS[len(lines) % len(COLOURS)]
        lines.append(axes.axhline(entry["elo"], color=colour, linestyle="--", linewidth=1))
        runs.append(entry["agent"])
    figure.legend(lines, [_label(name) for name in runs], loc="outside right upper")
    axes.set(xlabel="training steps", ylabel="Elo")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.grid()


def _margins(figure: Figure, panels: Sequence[Panel]) -> None:
    columns = 2 if len(panels) == 4 else min(3, len(panels))
    rows = ceil(len(panels) / columns)
    figure.set_figheight(0.7 + 1.8 * rows)
    margins = (abs(int(margin)) for _, matches in panels for match in matches for margin in match["margins"])
    reach = max(DOUBLE_SKUNK_MARGIN + 10, *margins)
    edges = np.arange(0, reach + 5, 5) + 0.5  # bars end exactly on the skunk lines
    lines = [-DOUBLE_SKUNK_MARGIN, -SKUNK_MARGIN, SKUNK_MARGIN, DOUBLE_SKUNK_MARGIN]
    first = None
    for place, (name, matches) in enumerate(panels, 1):
        games = sum((Counter(match["margins"]) for match in matches), Counter[str]())
        axes = figure.add_subplot(rows, columns, place, sharey=first)
        first = first or axes
        for sign, colour in ((1, WON), (-1, LOST)):
            shares, _ = np.histogram([sign * int(m) for m in games], edges, weights=list(games.values()))
            axes.bar(sign * (edges[:-1] + 2.5), shares / games.total(), 4.4, color=colour)
        for line in lines:
            axes.axvline(line + np.sign(line) / 2, color=INK, linestyle="--", linewidth=0.7, alpha=0.6)
        axes.set(title=_label(name), xticks=[0, *lines])
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    figure.supxlabel("own score less the opponent's", fontsize=10)
    figure.supylabel("share of games", fontsize=10)


def _points(figure: Figure, panels: Sequence[Panel]) -> None:
    dealer, pone = labelled_rows(figure, [name for name, _ in panels], 0.32, ncols=2, width_ratios=(8, 5))
    reached = {"dealer": np.zeros(len(panels)), "pone": np.zeros(len(panels))}
    colours = {"pegging": "#a9c7e8", "hand": "#a5d6bf", "crib": "#f0d58c"}
    for role, source in SCORINGS:
        found = [[match[f"{role}_{source}"] for match in matches] for _, matches in panels]
        means = [np.mean([x for x in values if x is not None] or 0) for values in found]
        axes = dealer if role == "dealer" else pone
        bars = axes.barh(range(len(panels)), means, 0.75, reached[role], color=colours[source], label=source)
        axes.bar_label(bars, fmt=lambda x: f"{x:.2f}" if x else "", label_type="center", fontsize=9)
        axes.set_title(f"as {role}")
        reached[role] = reached[role] + means
    figure.legend(*dealer.get_legend_handles_labels(), loc="outside lower right", ncols=3)
