"""The options that say what moves are judged by."""

from typing import Annotated

import typer

AgainstOption = Annotated[
    str,
    typer.Option(
        "--against", metavar="strong|ordinary", help="How well the figures expect the opponent to play."
    ),
]
RankOption = Annotated[
    str,
    typer.Option("--rank", metavar="win|points", help="What the figures play for: the win, or game points."),
]
