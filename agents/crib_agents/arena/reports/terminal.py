"""The report as tables in a terminal. The summary comes first, and then each match."""

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from crib_agents.arena.reports import grids
from crib_agents.arena.reports.document import Json
from crib_agents.arena.tabular import Figure, Grid

MOST_DETAILED = 10  # matches of a round robin
MOST_BESIDE = 3  # columns that fit with their intervals beside their values
LABEL_WIDTH, CELL_WIDTH = 24, 16  # the room that a cross table's names and figures are given


def print_report(report: Json) -> None:
    console = Console(highlight=False, markup=False, emoji=False)
    matches = report["results"]
    if report.get("ratings"):
        _print(console, grids.ratings_grid(report))
        for part in _split(grids.cross_grid(report), max(1, (console.width - LABEL_WIDTH) // CELL_WIDTH)):
            _print(console, part, stacked=True)
    elif len(matches) > 1:
        _print(console, grids.summary_grid(report), stacked=True)
    if "ratings" in report and len(matches) > MOST_DETAILED:
        console.print(f"For the details of all {len(matches):,} matches, use --html, --csv or --json.\n")
    else:
        for match in matches:
            _print(console, grids.match_grid(match))
    console.print(grids.conditions(report))
    console.print(grids.versions_text(report), style="dim")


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


def _cell(figure: Figure, stacked: bool, width: int) -> Text:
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
