"""Options that take a whole number, however it is spelled: 10000, 10,000, 10_000 or 1e4."""

from typing import Any

import typer

from crib_env.jsontext import unquoted


def whole_option(*names: str, low: int, high: int | None = None, help: str) -> Any:
    def parse(text: str) -> int:
        number = unquoted(str(text))
        if type(number) is not int or number < low or (high is not None and number > high):
            span = f"of {low} or more" if high is None else f"from {low} to {high}"
            raise typer.BadParameter(f"Give a whole number {span}, not {text!r:.40}.")
        return number

    return typer.Option(*names, parser=parse, metavar="N", help=help)
