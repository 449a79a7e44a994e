"""The JSON report. docs/evaluation.md lists its keys, which are kept for as long as `format` is."""

import csv
import io
import json
import platform
import re
import sys
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from crib_agents.arena.estimates import (
    SPRT_BOUND,
    Stopping,
    log_likelihood_ratio,
    sprt_decision,
    with_interval,
)
from crib_agents.arena.match import Evaluation, Tournament
from crib_agents.arena.result import POINTS, MatchResult, points_key, start_note
from crib_agents.arena.tables import Cell, Grid, flat
from crib_agents.players import printable
from crib_env import __version__
from crib_env.jit import Array

FORMAT = 1

Json = dict[str, Any]


def report_of(contest: Evaluation | Tournament, agents: list[Json], *, complete: bool) -> Json:
    """`agents` is the roster's description. `complete` is false if Ctrl-C or a failure cut the play short."""
    plan, (results, scores) = contest.plan, contest.standings
    names = [agent["name"] for agent in agents]
    report = {
        "format": FORMAT,
        "agents": agents,
        "rules": plan.rules.to_json(),
        "seed": plan.seed,
        "games": sum(result.games for result in results.values()),
        "complete": complete,
        "versions": versions(),
        "results": [
            {"agent": names[i], "opponent": names[j], **_match(result, plan.stopping)}
            for (i, j), result in results.items()
        ],
    }
    if scores is not None:
        report["anchor"] = None if plan.anchor is None else names[plan.anchor]
        report["ratings"] = _ratings(scores, names, plan.anchor) if results else []
    return report


def _match(result: MatchResult, stopping: Stopping) -> Json:
    match = result.figures()
    rate = result.estimate("adjusted_win_rate")
    if stopping.precision is not None:
        match["precision"] = {"wanted": stopping.precision, "reached": stopping.reached(rate)}
    if stopping.margin is not None:
        match["sprt"] = {
            "margin": stopping.margin,
            "decision": sprt_decision(rate, stopping.margin),
            "llr": log_likelihood_ratio(rate, stopping.margin),
            "bound": SPRT_BOUND,
        }
    return match | {"margins": {str(margin): games for margin, games in result.margins.items()}}


def _ratings(scores: Array, names: list[str], anchor: int | None) -> list[Json]:
    from crib_agents.arena.ratings import Ratings  # SciPy is slow to import, and only a tournament needs it

    ratings = Ratings(scores, anchor)
    order = sorted(range(len(names)), key=lambda i: -round(ratings.rating(i).value, 6))
    return [
        {
            "agent": names[i],
            **with_interval("elo", ratings.rating(i)),
            **with_interval("lead_over_next", None if below is None else ratings.lead(i, below)),
        }
        for i, below in zip(order, [*order[1:], None], strict=True)
    ]


def versions() -> dict[str, str]:
    found = {"cribbage-rl": __version__}
    for package in ("numpy", "numba", *(["torch", "sb3-contrib"] * ("torch" in sys.modules))):
        try:
            found[package] = version(package)
        except PackageNotFoundError:
            found[package] = "unknown"
    return {**found, "python": platform.python_version()}


# JOINED
# The words and tables of a report, as plain text. The terminal and the web page both lay these out.
def plain_text(grid: Grid) -> str:
    """The table in aligned columns, for a result's `repr`."""
    cells = [list(grid.head)] + [[label, *map(str, figures)] for label, figures in grid.rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def rate(entry: Json, key: str, *, flipped: bool = False) -> Cell:
    """A rate as a percentage; if `flipped`, as the opponent sees it."""
    value, *ends = (100 * (1 - x if flipped else x) for x in (entry[key], *entry[f"{key}_ci"]))
    digits = 1 if abs(ends[1] - ends[0]) >= 0.5 else 2
    return Cell(f"{value:.{digits}f}%", f"{min(ends):.{digits}f} to {max(ends):.{digits}f}")


def mean(entry: Json, key: str, form: str, *, flipped: bool = False) -> Cell:
    if entry[key] is None:
        return Cell("-")
    value, *ends = (-x if flipped else x for x in (entry[key], *entry[f"{key}_ci"]))
    return Cell(f"{value:{form}}", f"{min(ends):{form}} to {max(ends):{form}}")


def title(report: Json) -> str:
    if "ratings" in report:
        return f"Round robin of {len(report['agents'])} agents"
    return f"Evaluation of {printable(report['agents'][0]['name'])}"


def rules_text(report: Json) -> str:
    return report["rules"] if isinstance(report["rules"], str) else json.dumps(report["rules"])


def versions_text(report: Json) -> str:
    return ", ".join(f"{package} {version}" for package, version in report["versions"].items())


def conditions(report: Json) -> str:
    early = "" if report["complete"] else " Stopped early: these are the finished blocks of games."
    start = start_note(report["results"][0]) if report["results"] else ""
    return (
        f"Rules {rules_text(report)}, seed {report['seed']}, {report['games']:,} games in mirrored pairs. "
        f"Intervals are 95%.{start}{early}"
    )


def summary_grid(report: Json) -> Grid:
    """An evaluation at a glance."""
    keys = ("win_rate", "adjusted_win_rate", "skunk_rate", "skunked_rate")
    rows = [
        (printable(match["opponent"]), [Cell(f"{match['games']:,}"), *(rate(match, key) for key in keys)])
        for match in report["results"]
    ]
    head = ("against", "games", "wins", "without luck", "skunks", "skunked")
    return Grid(f"Results of {printable(report['agents'][0]['name'])}", head, rows)


def ratings_grid(report: Json) -> Grid:
    rows = [
        (label, [mean(entry, "elo", "+z.0f"), mean(entry, "lead_over_next", "+z.1f")])
        for label, entry in zip(_ranked(report), report["ratings"], strict=True)
    ]
    zero = f"{printable(report['anchor'])} at 0" if report.get("anchor") else "a mean of 0"
    note = f"Bradley-Terry, with {zero}. Near even, 7 Elo is one point of win rate."
    return Grid("Ratings", ("agent", "Elo", "lead over the next"), rows, [note])


def cross_grid(report: Json) -> Grid:
    cells = {}
    for match in report["results"]:
        cells[match["agent"], match["opponent"]] = rate(match, "win_rate")
        cells[match["opponent"], match["agent"]] = rate(match, "win_rate", flipped=True)
    names = [entry["agent"] for entry in report["ratings"]]
    rows = [
        (label, [cells.get((name, other), Cell("")) for other in names])
        for label, name in zip(_ranked(report), names, strict=True)
    ]
    note = f"How often the row beats the column, in {report['results'][0]['games']:,} games."
    return Grid("Cross table", ("agent", *map(str, range(1, len(names) + 1))), rows, [note])


def tournament_grids(report: Json) -> list[Grid]:
    """The ratings and the cross table. Each states the conditions, since it may be printed alone."""
    about = conditions(report), f"{versions_text(report)}."
    return [grid._replace(notes=[*grid.notes, *about]) for grid in (ratings_grid(report), cross_grid(report))]


def match_grid(match: Json) -> Grid:
    """Everything about one match, for both sides."""

    def shared(mine: str, theirs: str) -> list[Cell]:
        return [rate(match, mine), rate(match, theirs, flipped=True)]

    rows = [
        ("wins", shared("win_rate", "win_rate")),
        ("  without luck", shared("adjusted_win_rate", "adjusted_win_rate")),
        ("  as first dealer", shared("first_dealer_win_rate", "first_pone_win_rate")),
        ("  as first pone", shared("first_pone_win_rate", "first_dealer_win_rate")),
        ("skunks", [rate(match, "skunk_rate"), rate(match, "skunked_rate")]),
        ("double skunks", [rate(match, "double_skunk_rate"), rate(match, "double_skunked_rate")]),
        ("game points a game", [mean(match, key, ".3f") for key in ("game_points", "opponent_game_points")]),
        ("  net", [mean(match, "net_game_points", "+z.3f", flipped=f) for f in (False, True)]),
        ("mean margin", [mean(match, "margin", "+z.2f", flipped=f) for f in (False, True)]),
        ("points a deal", [Cell(""), Cell("")]),
    ]
    for _, role, source in POINTS[: len(POINTS) // 2]:
        figures = [mean(match, points_key(side, role, source), ".2f") for side in ("agent", "opponent")]
        rows.append((f"  {role}'s {source}", figures))
    names = printable(match["agent"]), printable(match["opponent"])
    gain = f"Without luck, each game is worth {match['luck_gain']:.1f} mirrored games."
    heading = f"{names[0]} against {names[1]}, {match['games']:,} games"
    return Grid(heading, ("", *names), rows, [gain, *_verdicts(match)])


def _verdicts(match: Json) -> list[str]:
    if "precision" in match:
        outcome = "reached" if match["precision"]["reached"] else "not reached: play more games"
        return [f"Precision of ±{100 * match['precision']['wanted']:g}% without luck: {outcome}."]
    if "sprt" not in match:
        return []
    test, name = match["sprt"], printable(match["agent"])
    outcome = {
        "stronger": f"{name} is stronger",
        "not_stronger": f"{name} is not stronger by that margin",
        "undecided": "undecided, so play more games",
    }[test["decision"]]
    return [
        f"Sequential test of 50% against {50 + 100 * test['margin']:g}%: {outcome} "
        f"(log-likelihood ratio {test['llr']:+.2f}, bounds ±{test['bound']:.2f})."
    ]


def _ranked(report: Json) -> list[str]:
    return [f"{rank}. {printable(entry['agent'])}" for rank, entry in enumerate(report["ratings"], 1)]


# JOINED
# The report as CSV: one row a match, each complete in itself.
# A spreadsheet leaves a word or a path as it is, unless the word is a truth value or begins a date.
_PLAIN = re.compile(r"[^\W\d]|[.~]*/")
_CONVERTED = re.compile(
    r"(true|false)\s*$|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W*\d", re.I
)


def csv_text(report: Json) -> str:
    about = {agent["name"]: {key: agent[key] for key in ("steps", "sha256")} for agent in report["agents"]}
    for entry in report.get("ratings", ()):
        about[entry["agent"]] |= {key: entry[key] for key in ("elo", "elo_ci")}
    shared = {
        "rules": rules_text(report),
        "seed": report["seed"],
        "complete": report["complete"],
        "versions": versions_text(report),
        "format": report["format"],
    }
    rows = [
        flat(
            {key: value for key, value in match.items() if key != "margins"}
            | {side: as_text(match[side]) for side in ("agent", "opponent")}
            | {f"{side}_{key}": v for side in ("agent", "opponent") for key, v in about[match[side]].items()}
            | shared
        )
        for match in report["results"]
    ]
    return rows_text(rows)


def rows_text(rows: list[Json]) -> str:
    out = io.StringIO()
    writer = csv.DictWriter(out, list(rows[0]), quoting=csv.QUOTE_NONNUMERIC)
    writer.writeheader()
    writer.writerows(rows)
    text = out.getvalue()
    return text if text.isascii() else "\ufeff" + text  # Excel needs the mark to see UTF-8


def as_text(name: str) -> str:
    """`name`, with an apostrophe first if a spreadsheet could take it for a formula, a number or a date."""
    name = printable(name)
    return name if _PLAIN.match(name) and not _CONVERTED.match(name) else f"'{name}"


# JOINED
# The report as tables in a terminal. The summary comes first, and then each match.
MOST_DETAILED = 10  # matches of a round robin
MOST_BESIDE = 3  # columns that fit with their intervals beside their values
LABEL_WIDTH, CELL_WIDTH = 24, 16  # the room that a cross table's names and figures are given


def print_report(report: Json) -> None:
    console = Console(highlight=False, markup=False, emoji=False)
    matches = report["results"]
    if report.get("ratings"):
        _print(console, ratings_grid(report))
        for part in _split(cross_grid(report), max(1, (console.width - LABEL_WIDTH) // CELL_WIDTH)):
            _print(console, part, stacked=True)
    elif len(matches) > 1:
        _print(console, summary_grid(report), stacked=True)
    if "ratings" in report and len(matches) > MOST_DETAILED:
        console.print(f"For the details of all {len(matches):,} matches, use --html, --csv or --json.\n")
    else:
        for match in matches:
            _print(console, match_grid(match))
    console.print(conditions(report))
    console.print(versions_text(report), style="dim")


def print_grids(tables: list[Grid]) -> None:
    console = Console(highlight=False, markup=False, emoji=False)
    for grid in tables:
        _print(console, grid, stacked=len(grid.head) > MOST_BESIDE)


def _print(console: Console, grid: Grid, *, stacked: bool = False) -> None:
    """If `stacked`, intervals go under their values, to save width."""
    shown = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for i, name in enumerate(grid.head):
        shown.add_column(Text(name), justify="right" if i and stacked else "left", overflow="fold")
    width = max(len(figure.value) for _, figures in grid.rows for figure in figures)
    for label, figures in grid.rows:
        shown.add_row(Text(label), *(_cell(figure, stacked, width) for figure in figures))
    console.print(grid.title, style="bold", soft_wrap=True)
    console.print(shown)
    for note in grid.notes:
        console.print(note, soft_wrap=True)
    console.print()


def _cell(figure: Cell, stacked: bool, width: int) -> Text:
    if stacked:
        return Text.assemble(figure.value, (f"\n{figure.interval}", "dim"))
    return Text.assemble(figure.value.rjust(width), (figure.interval and f" ({figure.interval})", "dim"))


def _split(grid: Grid, columns: int) -> list[Grid]:
    """A wide table as several, each with the labels and up to `columns` columns of figures."""
    starts = range(0, len(grid.head) - 1, columns)
    return [
        Grid(
            grid.title + (", continued" if at else ""),
            (grid.head[0], *grid.head[1:][at : at + columns]),
            [(label, figures[at : at + columns]) for label, figures in grid.rows],
            grid.notes if at == starts[-1] else (),
        )
        for at in starts
    ]
