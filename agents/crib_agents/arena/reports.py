"""The report of an evaluation or a tournament, as words and tables, in a terminal, and as CSV.

Each form is made from the JSON alone. docs/evaluation.md lists its keys.
"""

import csv
import io
import json
import platform
import re
import sys
from dataclasses import replace
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from rich.console import Console

from crib_agents.arena.result import RATES, SCORINGS, SIDES, start_note
from crib_agents.arena.tables import Cell, Json, Row, Table, figure, flat, percent, print_line
from crib_agents.players import printable
from crib_env import __version__

MOST_DETAILED = 10  # matches of a round robin, in a terminal
LABEL_WIDTH, CELL_WIDTH = 24, 16  # the room there for a cross table's names and figures
# A spreadsheet leaves a word or a path as it is, unless the word is a truth value or begins a date.
_PLAIN = re.compile(r"[^\W\d]|[.~]*/")
_CONVERTED = re.compile(
    r"(true|false)\s*$|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W*\d", re.I
)


def print_report(report: Json) -> None:
    """The summary comes first, and then each match."""
    matches = report["results"]
    if "ratings" in report:
        ratings_table(report).print()
        _print_in_parts(cross_table(report), max(1, (Console().width - LABEL_WIDTH) // CELL_WIDTH))
    elif len(matches) > 1:
        summary_table(report).print()
    if "ratings" in report and len(matches) > MOST_DETAILED:
        print(f"For the details of all {len(matches):,} matches, use --html, --csv or --json.\n")
    else:
        for match in matches:
            match_table(match).print()
    Console().print(conditions(report), markup=False, highlight=False, emoji=False)
    print_line(versions_text(report), "dim")


def _print_in_parts(table: Table, columns: int) -> None:
    """A wide table as several, each with the labels and up to `columns` columns of figures."""
    starts = range(1, len(table.head), columns)
    for at in starts:
        head, *rows = ([row[0], *row[at : at + columns]] for row in (table.head, *table.rows))
        title = table.title + (", continued" if at > 1 else "")
        Table(title, list(map(str, head)), rows, table.notes if at == starts[-1] else ()).print()


def summary_table(report: Json) -> Table:
    """An evaluation at a glance."""
    rows = [
        [match["opponent"], figure(match, "games", ","), *(percent(match, key) for key in RATES)]
        for match in report["results"]
    ]
    return Table(f"Results of {report['agents'][0]['name']}", ("against", "games", *RATES.values()), rows)


def ratings_table(report: Json) -> Table:
    rows = [
        (f"{rank}. {entry['agent']}", figure(entry, "elo", "+z.0f"), figure(entry, "lead_over_next", "+z.1f"))
        for rank, entry in enumerate(report["ratings"], 1)
    ]
    zero = f"{report['anchor']} at 0" if report.get("anchor") else "a mean of 0"
    note = f"Bradley-Terry, with {zero}. Near even, 7 Elo is one point of win rate."
    return Table("Ratings", ("agent", "Elo", "lead over the next"), rows, [note])


def cross_table(report: Json) -> Table:
    wins = {(side["agent"], side["opponent"]): percent(side, "win_rate") for side in both_sides(report)}
    names = [entry["agent"] for entry in report["ratings"]]
    rows: list[list[str | Cell]] = [
        [f"{rank}. {name}", *(wins.get((name, other), Cell("")) for other in names)]
        for rank, name in enumerate(names, 1)
    ]
    note = f"How often the row beats the column, in {report['results'][0]['games']:,} games."
    return Table("Cross table", ("agent", *map(str, range(1, len(names) + 1))), rows, [note])


def tournament_tables(report: Json) -> list[Table]:
    """The ratings and the cross table. Each states the conditions, since it may be printed alone."""
    about = conditions(report), f"{versions_text(report)}."
    tables = ratings_table(report), cross_table(report)
    return [replace(table, notes=[*table.notes, *about]) for table in tables]


def match_table(match: Json) -> Table:
    """Everything about one match, for both sides."""

    def points(side: Json, key: str) -> Cell:
        return Cell("-") if side[key] is None else figure(side, key, ".2f")  # no such hand was counted

    def column(side: Json) -> dict[str, Cell]:
        return {
            "wins": percent(side, "win_rate"),
            "  without luck": percent(side, "adjusted_win_rate"),
            "  as first dealer": percent(side, "first_dealer_win_rate"),
            "  as first pone": percent(side, "first_pone_win_rate"),
            "skunks": percent(side, "skunk_rate"),
            "double skunks": percent(side, "double_skunk_rate"),
            "game points a game": figure(side, "game_points", ".3f"),
            "  net": figure(side, "net_game_points", "+z.3f"),
            "mean margin": figure(side, "margin", "+z.2f"),
            "points a deal": Cell(""),
            **{f"  {role}'s {source}": points(side, f"{role}_{source}") for role, source in SCORINGS},
        }

    mine, theirs = column(match), column(other_side(match))
    names = match["agent"], match["opponent"]
    title = f"{names[0]} against {names[1]}, {match['games']:,} games"
    notes = f"Without luck, each game is worth {match['luck_gain']:.1f} mirrored games.", *_verdicts(match)
    return Table(title, ("", *names), [(label, mine[label], theirs[label]) for label in mine], notes)


def _verdicts(match: Json) -> list[str]:
    if "precision" in match:
        outcome = "reached" if match["precision"]["reached"] else "not reached: play more games"
        return [f"Precision of ±{100 * match['precision']['wanted']:g}% without luck: {outcome}."]
    if "sprt" not in match:
        return []
    test = match["sprt"]
    outcome = {
        "stronger": f"{match['agent']} is stronger",
        "not_stronger": f"{match['agent']} is not stronger by that margin",
        "undecided": "undecided, so play more games",
    }[test["decision"]]
    return [
        f"Sequential test of 50% against {50 + 100 * test['margin']:g}%: {outcome} "
        f"(log-likelihood ratio {test['llr']:+.2f}, bounds ±{test['bound']:.2f})."
    ]


def both_sides(report: Json) -> list[Json]:
    return [side for match in report["results"] for side in (match, other_side(match))]


def other_side(match: Json) -> Json:
    """A match's figures as the opponent sees them."""
    side: Json = match | {"margins": {str(-int(margin)): games for margin, games in match["margins"].items()}}
    exchanged = [SIDES, ("first_dealer_win_rate", "first_pone_win_rate")]
    exchanged += [("skunk_rate", "skunked_rate"), ("double_skunk_rate", "double_skunked_rate")]
    exchanged += [(key.removeprefix("opponent_"), key) for key in match if key.startswith("opponent_")]
    exchanged += [(f"{one}_ci", f"{other}_ci") for one, other in exchanged if f"{one}_ci" in match]
    for one, other in exchanged:
        side[one], side[other] = match[other], match[one]
    for key in match:
        if key.endswith("win_rate") or key in ("net_game_points", "margin"):
            total = 1 if key.endswith("win_rate") else 0  # of the two sides' figures
            side[key], side[f"{key}_ci"] = total - side[key], [total - end for end in side[f"{key}_ci"][::-1]]
    return side


def conditions(report: Json) -> str:
    early = "" if report["complete"] else " Stopped early: these are the finished blocks of games."
    return (
        f"Rules {rules_text(report['rules'])}, seed {report['seed']}, {report['games']:,} games in mirrored "
        f"pairs. Intervals are 95%.{start_note(report['results'][0])}{early}"
    )


def rules_text(rules: str | dict[str, Any]) -> str:
    return rules if isinstance(rules, str) else json.dumps(rules)


def versions() -> dict[str, str]:
    found = {"cribbage-rl": __version__}
    for package in ("numpy", "numba", *(["torch", "sb3-contrib"] * ("torch" in sys.modules))):
        try:
            found[package] = version(package)
        except PackageNotFoundError:
            found[package] = "unknown"
    return {**found, "python": platform.python_version()}


def versions_text(report: Json) -> str:
    return ", ".join(f"{package} {version}" for package, version in report["versions"].items())


def csv_text(report: Json) -> str:
    """One row a match, each complete in itself."""
    about = {agent["name"]: {key: agent[key] for key in ("steps", "sha256")} for agent in report["agents"]}
    for entry in report.get("ratings", ()):
        about[entry["agent"]] |= {key: entry[key] for key in ("elo", "elo_ci")}
    shared = {"rules": rules_text(report["rules"]), "seed": report["seed"], "complete": report["complete"]}
    shared |= {"versions": versions_text(report), "format": report["format"]}
    rows = [
        {key: value for key, value in match.items() if key != "margins"}
        | {side: as_text(match[side]) for side in SIDES}
        | {f"{side}_{key}": value for side in SIDES for key, value in about[match[side]].items()}
        for match in report["results"]
    ]
    return spreadsheet([flat(row | shared) for row in rows])


def spreadsheet(rows: list[Row]) -> str:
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
