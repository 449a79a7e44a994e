"""Results as tables: for a terminal, a notebook, a README or a paper, and as rows for a data frame.

    table = Table("Results", ("against", "wins"), [("greedy", Cell("71.2%", "70.3 to 72.1"))])
    table.print(), table.text(), table.markdown(), table.latex(), table.html()

Cells may hold users' names, so every form escapes them.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any, NamedTuple, Self

import rich.box
import rich.table
from rich.console import Console
from rich.text import Text

from crib_agents.players import printable
from crib_env.errors import unknown

Json = dict[str, Any]  # a report, or an entry of one. The interval of KEY is KEY_ci
Row = dict[str, Any]  # of numbers, text and None. The interval of KEY is KEY_low and KEY_high

MOST_BESIDE = 2  # columns that fit a terminal with their intervals beside their values
# The first and last lines of a report. They tell an earlier one, which may be replaced, from a user's text.
MARKDOWN_ENDS = "<!-- cribbage-rl report -->", "<!-- end of cribbage-rl report -->"
LATEX_ENDS = r"% cribbage-rl report. Needs \usepackage{booktabs}.", "% end of cribbage-rl report"

# What Markdown would read as markup, or GitHub as a link, a formula or an emoji. A _ inside a word is text.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&$@#]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.")
_LATEX = {sign: f"\\{sign}" for sign in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after a row's end it would begin an option
    "*": "{*}",
    "`": r"\textasciigrave{}",
    "'": r"\textquotesingle{}",
    '"': r"\texttt{\char34}",
    "±": r"$\pm$",
}


class Cell(NamedTuple):
    """A number as it is printed, and its interval."""

    value: str
    interval: str = ""

    def __str__(self) -> str:
        return f"{self.value} ({self.interval})" if self.interval else self.value


def figure(entry: Mapping[str, Any], key: str, form: str, scale: int = 1) -> Cell:
    """A number of a row or a report in the format `form`, with any interval. None is blank."""
    ends = entry.get(f"{key}_ci") or (entry.get(f"{key}_low"), entry.get(f"{key}_high"))
    value, low, high = ("" if x is None else f"{scale * x:{form}}" for x in (entry[key], *ends))
    return Cell(value, low and f"{low} to {high}")


def percent(entry: Json, key: str) -> Cell:
    """A rate of a report. A narrow interval gets a second decimal."""
    low, high = entry[f"{key}_ci"]
    value, interval = figure(entry, key, ".1f" if high - low >= 0.005 else ".2f", scale=100)
    return Cell(f"{value}%", interval)


def flat(entry: Json) -> Row:
    """An entry of a report as a row. An interval becomes two columns, and a dict one for each part."""
    row: Row = {}
    for key, value in entry.items():
        if key.endswith("_ci"):
            row[f"{key[:-3]}_low"], row[f"{key[:-3]}_high"] = value or (None, None)
        elif isinstance(value, dict):
            row |= {f"{key}_{part}": item for part, item in value.items()}
        else:
            row[key] = value
    return row


@dataclass(frozen=True)
class Table:
    title: str
    head: Sequence[str]
    rows: Sequence[Sequence[str | Cell]]  # each begins with its label
    notes: Sequence[str] = ()

    @classmethod
    def of_rows(cls, title: str, rows: Iterable[Row], forms: Mapping[str, str], *notes: str) -> Self:
        """The columns that `forms` names, each in its format. Text has the format ""."""
        cells = [[figure(row, key, form) for key, form in forms.items()] for row in rows]
        return cls(title, [key.replace("_", " ") for key in forms], cells, notes)

    def print(self) -> None:
        """Fit it to the terminal. With many intervals, they go under their values to save width."""
        columns = [[row[i] for row in self.rows] for i in range(len(self.head))]
        with_intervals = [any(isinstance(c, Cell) and c.interval for c in column) for column in columns]
        stacked = sum(with_intervals) > MOST_BESIDE
        shown = rich.table.Table(
            box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True
        )
        for name, column, has_intervals in zip(self.head, columns, with_intervals, strict=True):
            right = any(isinstance(cell, Cell) for cell in column) and (stacked or not has_intervals)
            shown.add_column(Text(printable(name)), justify="right" if right else "left", overflow="fold")
        for row in zip(*(_for_terminal(column, stacked) for column in columns), strict=True):
            shown.add_row(*row)
        print_line(self.title, "bold")
        Console().print(shown)
        for line in (*self.notes, ""):
            print_line(line)

    def text(self) -> str:
        """Aligned columns and then the notes, for a result's `repr`."""
        return "\n".join([self._laid_out("plain", _for_text), *map(printable, self.notes)])

    def markdown(self) -> str:
        """The table, and then its notes."""
        lines = self._laid_out("github", _for_markdown, stralign=None)
        return "\n\n".join([lines, *map(_for_markdown, self.notes)]) + "\n"

    def latex(self) -> str:
        """A bare `tabular`, for the booktabs package."""
        lines = self._laid_out("latex_raw", _for_latex, colglobalalign="right", colalign=["left"])
        for rule in ("toprule", "midrule", "bottomrule"):
            lines = lines.replace(r"\hline", f"\\{rule}", 1)
        return lines

    def html(self) -> str:
        title, *notes = (escape(printable(text)) for text in (self.title, *self.notes))
        lines = self._laid_out("html", _for_text, stralign=None)
        table = lines.replace("<table>", f"<table><caption>{title}</caption>")
        below = "".join(f"<p><small>{note}</small></p>" for note in notes)
        # The classes keep MathJax from reading the dollar signs of a name as a formula.
        return f'<div class="tex2jax_ignore mathjax_ignore">{table}{below}</div>'

    def _laid_out(self, form: str, escaped: Callable[[str | Cell], str], **alignment: Any) -> str:
        from tabulate import tabulate  # a command that only prints need not import it

        cells = [list(map(escaped, row)) for row in (self.head, *self.rows)]
        return tabulate(cells, "firstrow", form, disable_numparse=True, **alignment)


def print_line(line: str, style: str = "") -> None:
    """Print a line unbroken, so that a name or a command in it can be copied."""
    Console().print(Text(printable(line), style), soft_wrap=True)


class Tabular(ABC):
    """A result as tables, for a notebook, a README or a paper; and as rows, for `pandas.DataFrame`."""

    @abstractmethod
    def rows(self) -> list[Row]:
        """Dicts with the same keys, of numbers, text and None. An interval is `KEY_low` and `KEY_high`."""

    @abstractmethod
    def _tables(self) -> Sequence[Table]:
        """What a notebook shows, and what the two forms below hold."""

    def _repr_html_(self) -> str:
        return "\n".join(table.html() for table in self._tables())

    def to_markdown(self) -> str:
        """What `--markdown` writes."""
        return markdown_report(self._tables())

    def to_latex(self) -> str:
        """What `--latex` writes: a `table` for each table. It needs the booktabs package."""
        return latex_report(self._tables())


@dataclass(frozen=True, repr=False)
class Reported(Tabular):
    """A result whose rows and tables are made from its JSON report."""

    _report: Json

    def to_json(self) -> Json:
        """What its command prints with `--json`."""
        return self._report


def rows_of_kind(kind: str, **entries: Iterable[Json]) -> list[Row]:
    """For a result that has several kinds of row, each from some entries of its report."""
    if kind not in entries:
        raise unknown("kind of row", kind, entries)
    return [flat(entry) for entry in entries[kind]]


def markdown_report(tables: Iterable[Table]) -> str:
    parts = (f"### {_for_markdown(table.title)}\n\n{table.markdown()}" for table in tables)
    return "\n".join([MARKDOWN_ENDS[0], "", *parts, MARKDOWN_ENDS[1], ""])


def latex_report(tables: Iterable[Table]) -> str:
    lines = [LATEX_ENDS[0]]
    for table in tables:
        caption = _for_latex(" ".join([f"{table.title}.", *table.notes]))
        lines += [r"\begin{table}", r"\centering\small", rf"\caption{{{caption}}}"]
        lines += [table.latex(), r"\end{table}"]
    return "\n".join([*lines, LATEX_ENDS[1], ""])


def _for_terminal(column: Sequence[str | Cell], stacked: bool) -> Iterable[Text]:
    width = max((len(cell.value) for cell in column if isinstance(cell, Cell)), default=0)
    for cell in column:
        if not isinstance(cell, Cell):
            yield Text(printable(cell))
            continue
        interval = f"\n{cell.interval}" if stacked else f" ({cell.interval})"
        yield Text.assemble(printable(cell.value).rjust(width), (cell.interval and interval, "dim"))


def _for_text(cell: str | Cell) -> str:
    return printable(str(cell))


def _for_markdown(cell: str | Cell) -> str:
    return _MARKUP.sub(r"\\\g<0>", _for_text(cell))


def _for_latex(cell: str | Cell) -> str:
    """An interval goes under its value, so that a table fits the page."""
    if not isinstance(cell, Cell):
        text = printable(cell).translate(str.maketrans(_LATEX))
        return re.sub("-(?=-)", "-{}", text)  # two hyphens would make a dash
    value, interval = (re.sub(r"(?<!\S)-(?=\d)", "$-$", _for_latex(text)) for text in cell)  # minus signs
    stack = rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{value}\\{{\scriptsize {interval}}}\end{{tabular}}"
    return stack if interval else value
