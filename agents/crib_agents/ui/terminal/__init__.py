"""Text in and out, for a terminal or a pipe, with or without colour and suit signs."""

import io
import re
import sys
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from itertools import zip_longest
from typing import Any

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text
from tabulate import simple_separated_format, tabulate

from crib_agents.players import without_controls

WIDTH = 80
SEAT_STYLES = ("bold green", "bold magenta")
BEAT = 0.45  # seconds before each call, so that a person can follow the play

_CARD = re.compile(r"(?:10|[A2-9JQK])[♣♦♥♠]")
_SIGNS, _PLAIN = "♣♦♥♠·●○─±", "CDHS.Oo-~"


def laid_out(rows: Sequence[Sequence[object]], left: int) -> list[str]:
    """Lines with two spaces between the columns, or one if they would not fit."""
    options: Any = {"colalign": ["left"] * left, "colglobalalign": "right", "disable_numparse": True}
    wide, narrow = (tabulate(rows, (), simple_separated_format(gap), **options) for gap in ("  ", " "))
    return (wide if max(map(len, wide.split("\n"))) <= WIDTH else narrow).split("\n")


class Screen:
    def __init__(self, colour: bool = True) -> None:
        self._console = Console(color_system="auto" if colour else None, highlight=False, markup=False)
        self._console.width = min(self._console.width, WIDTH)
        self.interactive = sys.stdin is not None and sys.stdin.isatty() and sys.stdout.isatty()
        if self.interactive:
            with suppress(ImportError):
                import readline  # noqa: F401 (importing it gives `input` its arrow keys)
        if isinstance(sys.stdin, io.TextIOWrapper):
            with suppress(io.UnsupportedOperation):
                sys.stdin.reconfigure(errors="replace")  # a stray byte is one more typing mistake

    def say(self, *parts: str | Text | tuple[str, str], indent: int = 0) -> None:
        """Print a paragraph, wrapped at words. Every card in it gets its colour."""
        text = Text.assemble(*parts)
        for card in _CARD.finditer(text.plain):
            ink = "red3" if card[0][-1] in "♦♥" else "grey0"
            text.stylize(f"not dim bold {ink} on bright_white", *card.span())
        text.plain = self._printable(text.plain)
        for line in text.wrap(self._console, self._console.width - indent):
            line.rstrip()
            self._console.print(Text(" " * indent * bool(line)) + line, soft_wrap=True)

    def table(self, rows: Sequence[Sequence[object]], left: int = 1, styles: Sequence[str] = ()) -> None:
        """The first row has the headings. The first `left` columns are text, and the rest figures."""
        for line, style in zip_longest(laid_out(rows, left), ["dim", *styles], fillvalue=""):
            self.say((line, style))

    def verbatim(self, line: str) -> None:
        """Print a line unbroken, so that a path or a command in it can be copied."""
        self._console.print(line, soft_wrap=True)

    def heading(self, title: str) -> None:
        self.say()
        self.say(
            ("── ", "dim"), (title, "bold"), (" " + "─" * (self._console.width - cell_len(title) - 5), "dim")
        )

    def ask(self, prompt: str) -> str:
        """One line of input. Piped input is echoed, so that the output reads as the game went."""
        line = input(self._printable(f"{prompt} > ")).lstrip("\ufeff").strip()
        if not self.interactive:
            print(without_controls(line)[: WIDTH - len(prompt) - 3])
        return line

    def thinking(self) -> AbstractContextManager[object]:
        """A spinner on a terminal, while the look-ahead loads."""
        if not self.interactive:
            return nullcontext()
        return self._console.status("Looking ahead. The first time, this has to compile.", spinner="line")

    def pause(self) -> None:
        if self.interactive:
            time.sleep(BEAT)

    def _printable(self, text: str) -> str:
        try:
            _SIGNS.encode(self._console.encoding)
        except (UnicodeError, LookupError):
            return text.translate(str.maketrans(_SIGNS, _PLAIN))
        return text
