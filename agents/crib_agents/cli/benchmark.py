"""`crib benchmark`"""

import sys
from contextlib import nullcontext, redirect_stdout
from typing import Annotated

import typer

from crib_agents.arena.block import MatchError
from crib_agents.arena.outputs import Outputs, status_line
from crib_agents.arena.reports import print_grids
from crib_agents.benchmarking import SEED, benchmark, grids_of
from crib_agents.cli import options as contest
from crib_agents.cli.options import JsonOption, SeedOption, print_json
from crib_agents.cli.running import check_stdout, stoppable, with_record
from crib_agents.players.specs import KINDS, TIMEOUT


def command(
    agent: Annotated[str, typer.Argument(help=f"{KINDS} NAME= before it gives it a short name.")],
    exploit: Annotated[
        bool, typer.Option("--exploit", help="Add exploitability, which takes a few minutes more.")
    ] = False,
    fraction: Annotated[
        float, typer.Option(metavar="F", help="Play only this share of each match, for a slow agent.")
    ] = 1.0,
    seed: SeedOption = SEED,
    swaps: Annotated[
        bool, typer.Option(help="Find where the agent loses. The score is the same without.")
    ] = True,
    workers: contest.WorkersOption = 1,
    markdown: contest.MarkdownOption = None,
    latex: contest.LatexOption = None,
    force: contest.ForceOption = False,
    as_json: JsonOption = False,
    trust_pickle: contest.TrustOption = False,
    timeout: contest.TimeoutOption = TIMEOUT,
) -> None:
    """Play one frozen protocol of opponents and deals, and report a score that can be compared and cited.

    --fraction, --seed and --no-swaps depart from the protocol, and the result then says so.
    """
    outputs = Outputs(force, markdown=markdown, latex=latex)
    check_stdout(outputs, as_json)
    outputs.check([])
    with stoppable() as signals, status_line() as show:

        def progress(line: str) -> None:
            if signals:  # an agent or a library swallowed the interrupt
                raise KeyboardInterrupt
            show(line)

        try:
            result = benchmark(
                agent,
                exploit=exploit,
                fraction=fraction,
                seed=seed,
                swaps=swaps,
                workers=workers,
                trust_pickle=trust_pickle,
                timeout=timeout,
                progress=progress,
            )
        except MatchError as failure:
            raise with_record(failure) from None
    if signals:
        print(
            "Stopped. A benchmark that is cut short has no score; --fraction plays fewer games.",
            file=sys.stderr,
        )
        raise typer.Exit(128 + signals[0])
    try:
        with redirect_stdout(sys.stderr) if outputs.take_stdout else nullcontext():
            print_json(result.to_json()) if as_json else print_grids(grids_of(result.to_json()))
    finally:
        outputs.write(markdown=result.to_markdown, latex=result.to_latex)
