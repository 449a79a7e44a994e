"""Results as tables: rows of plain values for a data frame, and HTML for a notebook."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any, NamedTuple

from crib_agents.players import printable

Row = dict[str, Any]


class Cell(NamedTuple):
    """A number as it is printed, and its interval."""

    value: str
    interval: str = ""

    def __str__(self) -> str:
        return f"{self.value} ({self.interval})" if self.interval else self.value


class Grid(NamedTuple):
    title: str
    head: Sequence[str]
    rows: Sequence[tuple[str, Sequence[Cell]]]  # a label, then figures
    notes: Sequence[str] = ()


class Tabular(ABC):
    """A result that a notebook shows as tables, and that `pandas.DataFrame(result.rows())` takes."""

    @abstractmethod
    def rows(self) -> list[Row]:
        """Dicts with the same keys, of numbers, text and None. An interval is `KEY_low` and `KEY_high`."""

    @abstractmethod
    def _grids(self) -> Sequence[Grid]:
        """What a notebook shows."""

    def _repr_html_(self) -> str:
        return "\n".join(map(_html, self._grids()))


def flat(entry: Mapping[str, Any]) -> Row:
    """An entry of a JSON report as a row. `KEY_ci` becomes two columns, and a dict one for each part."""
    row: Row = {}
    for key, value in entry.items():
        if key.endswith("_ci"):
            row[f"{key[:-3]}_low"], row[f"{key[:-3]}_high"] = value or (None, None)
        elif isinstance(value, dict):
            row |= {f"{key}_{part}": item for part, item in value.items()}
        else:
            row[key] = value
    return row


def grid_of_rows(title: str, rows: Sequence[Row], forms: Mapping[str, str], *notes: str) -> Grid:
    """The columns that `forms` names, each in its format and with any interval. The first is the label."""
    figures = [[figure_of(row, key, form) for key, form in forms.items()] for row in rows]
    head = [key.replace("_", " ") for key in forms]
    return Grid(title, head, [(label.value, rest) for label, *rest in figures], notes)


def figure_of(row: Row, key: str, form: str) -> Cell:
    value, low, high = row[key], row.get(f"{key}_low"), row.get(f"{key}_high")
    if value is None:
        return Cell("")
    return Cell(f"{value:{form}}", "" if low is None else f"{low:{form}} to {high:{form}}")


def _html(grid: Grid) -> str:
    def tag(name: str, text: str) -> str:
        return f"<{name}>{escape(printable(text))}</{name}>"

    lines = ["".join(tag("th", name) for name in grid.head)]
    lines += [tag("th", label) + "".join(tag("td", str(f)) for f in figures) for label, figures in grid.rows]
    head, *body = (f"<tr>{line}</tr>" for line in lines)
    table = f"{tag('caption', grid.title)}<thead>{head}</thead><tbody>{''.join(body)}</tbody>"
    notes = "".join(f"<p>{tag('small', note)}</p>" for note in grid.notes)
    # The classes keep MathJax from reading the dollar signs of a name as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore"><table>{table}</table>{notes}</div>'


# JOINED
# Tables as Markdown and LaTeX, for a README or a paper.
# The first and last lines of a report. They tell an earlier one, which may be replaced, from a user's text.
MARKDOWN_ENDS = "<!-- cribbage-rl report -->", "<!-- end of cribbage-rl report -->"
LATEX_ENDS = r"% cribbage-rl report. Needs \usepackage{booktabs}.", "% end of cribbage-rl report"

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
# What Markdown would read as markup, or GitHub as a link, a formula or an emoji. A _ inside a word is text.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&$@#]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.")


class Publishable(Tabular):
    """A result whose tables can go into a README or a paper."""

    def to_markdown(self) -> str:
        """What `--markdown` writes."""
        return markdown_text(self._grids())

    def to_latex(self) -> str:
        """What `--latex` writes: a `table` for each table. It needs the booktabs package."""
        return latex_text(self._grids())


def markdown_text(grids: Sequence[Grid]) -> str:
    parts = (f"### {_for_markdown(grid.title)}\n\n{markdown_table(grid)}" for grid in grids)
    return "\n".join([MARKDOWN_ENDS[0], "", *parts, MARKDOWN_ENDS[1], ""])


def markdown_table(grid: Grid) -> str:
    """The table, and then its notes."""
    cells = [grid.head, ["---"] * len(grid.head), *([label, *map(str, row)] for label, row in grid.rows)]
    lines = [f"| {' | '.join(map(_for_markdown, row))} |" for row in cells]
    return "\n\n".join(["\n".join(lines), *map(_for_markdown, grid.notes)]) + "\n"


def latex_text(grids: Sequence[Grid]) -> str:
    lines = [LATEX_ENDS[0]]
    for grid in grids:
        caption = _for_latex(" ".join([f"{grid.title}.", *grid.notes]))
        lines += [r"\begin{table}", r"\centering\small", rf"\caption{{{caption}}}"]
        lines += [*_tabular(grid), r"\end{table}"]
    return "\n".join([*lines, LATEX_ENDS[1], ""])


def latex_table(grid: Grid) -> str:
    """A bare `tabular`, with its notes as comments."""
    comments = (f"% {note}" for note in (r"Needs \usepackage{booktabs}.", *grid.notes))
    return "\n".join([*comments, *_tabular(grid), ""])


def _tabular(grid: Grid) -> list[str]:
    cells = [
        map(_for_latex, grid.head),
        *([_for_latex(label), *map(_stack, row)] for label, row in grid.rows),
    ]
    head, *rows = (" & ".join(row) + r" \\" for row in cells)
    begin = rf"\begin{{tabular}}{{l{'r' * (len(grid.head) - 1)}}}"
    return [begin, r"\toprule", head, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}"]


def _stack(figure: Cell) -> str:
    """The interval goes under the value, so that a table fits the page. Hyphens become minus signs."""
    value, interval = (re.sub(r"(?<!\S)-(?=\d)", "$-$", _for_latex(text)) for text in figure)
    if not interval:
        return value
    return rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{value}\\{{\scriptsize {interval}}}\end{{tabular}}"


def _for_latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", text.translate(str.maketrans(_LATEX)))  # two hyphens would make a dash


def _for_markdown(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)
