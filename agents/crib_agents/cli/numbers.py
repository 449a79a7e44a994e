"""Options that take a whole number, however it is spelled: 10000, 10,000, 10_000 or 1e4."""

from typing import Any

import typer

from crib_env.jsontext import unquoted


def whole_option(*names: str, low: int, high: int = 10**18, help: str) -> Any:
    def parse(text: str) -> int:
        number = unquoted(str(text))
        if type(number) is not int or not low <= number <= high:
            raise typer.BadParameter(f"Give a whole number from {low} to {high:,}, not {text!r:.40}.")
        return number

    return typer.Option(*names, parser=parse, metavar="N", help=help)
