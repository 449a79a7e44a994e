"""`crib export`"""

from pathlib import Path
from typing import Annotated

import typer

from crib_agents.cli.options import ForceOption, TrustOption
from crib_agents.exporter import write_onnx


def command(
    agent: Annotated[
        str,
        typer.Argument(
            help="A network: a bundled agent, a policy file, a run folder, an sb3-contrib .zip, "
            "or module:attribute for a wrapped module."
        ),
    ],
    file: Annotated[Path, typer.Argument(metavar="FILE.onnx", help="The file to write.")],
    force: ForceOption = False,
    trust_pickle: TrustOption = False,
) -> None:
    """Write an agent as an ONNX graph, which gives the probabilities of its moves without this package."""
    written = write_onnx(agent, file, trust_pickle, force)
    print(f"Wrote {file} ({written.size / 1e6:.2f} MB), having checked it on {written.views:,} views.")
    print(f"Its probabilities differ from the agent's by at most {written.error:.1g}.")
    how = "draw a move from them" if written.mixes else "take the likeliest move"
    print(f"Its input is the {written.input}. To play as the agent does, {how}.")
