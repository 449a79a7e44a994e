"""Options of the commands that load agents and play matches. This module is quick to import."""

from pathlib import Path
from typing import Annotated

import typer

from crib_agents.cli.numbers import whole_option
from crib_agents.players.specs import MAX_WORKERS

WorkersOption = Annotated[
    int, whole_option(low=1, high=MAX_WORKERS, help="Processes to play in. Any N gives the same results.")
]
PrecisionOption = Annotated[
    float | None,
    typer.Option(metavar="P", help="Play until the win rate without luck is known to ±P, such as 0.005."),
]
HtmlOption = Annotated[Path | None, typer.Option(metavar="FILE", help="Write a web page with plots.")]
CsvOption = Annotated[Path | None, typer.Option(metavar="FILE", help="Write a spreadsheet, one row a match.")]
MarkdownOption = Annotated[Path | None, typer.Option(metavar="FILE", help="Write the tables as Markdown.")]
LatexOption = Annotated[Path | None, typer.Option(metavar="FILE", help="Write the tables as LaTeX.")]
ForceOption = Annotated[
    bool, typer.Option("--force", help="Replace a file even if it is not an earlier output of the same kind.")
]
TrustOption = Annotated[
    bool,
    typer.Option(
        "--trust-pickle",
        help="Let files run code: an sb3-contrib .zip, or a policy, config or sweep file that names some.",
    ),
]
TimeoutOption = Annotated[
    float,
    typer.Option(metavar="SECONDS", help="How long a cmd: or module:attribute agent may take over a move."),
]


def games_option(default: int) -> typer.models.OptionInfo:
    about = f"Games a match, rounded up to pairs; with a rule for stopping, a limit.  [default: {default}]"
    return whole_option(low=1, help=about)
