"""The options that say what moves are judged by."""

from typing import Annotated

import typer

from crib_agents.cli.numbers import whole_option
from crib_agents.evaluators.rollouts import MOST_SAMPLES

AgainstOption = Annotated[
    str,
    typer.Option(
        "--against",
        metavar="strong|ordinary|AGENT",
        help="The opponent that the figures expect. For any but strong, the best move is the best response.",
    ),
]
RankOption = Annotated[
    str,
    typer.Option("--rank", metavar="win|points", help="What the figures play for: the win, or game points."),
]
SamplesOption = Annotated[
    int | None,
    whole_option(
        "--samples", low=1, high=MOST_SAMPLES, help="Roll moves out on N hands, in place of the usual number."
    ),
]
