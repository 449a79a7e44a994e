"""`crib solve`"""

from typing import Annotated

import typer

from crib_agents.arena.outputs import status_line
from crib_agents.cli.options import JsonOption, print_json
from crib_agents.solver.solution import TARGET, cache_file, solution_of
from crib_env.cards import RANKS
from crib_env.envs.play_game import PlayGame


def command(
    target: Annotated[
        float, typer.Option(metavar="POINTS", help="Stop at this exploitability, in points a deal.")
    ] = TARGET,
    ranks: Annotated[str, typer.Option("--ranks", metavar="RANKS", help="The ranks in the pack.")] = RANKS,
    hands: Annotated[
        str, typer.Option(metavar="HOW", help="kept, as sound players keep them; or uniform, as dealt.")
    ] = "kept",
    again: Annotated[bool, typer.Option("--again", help="Solve even if a solution is cached.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Find the equilibrium of the play, prove it with exact best responses, and cache it."""
    game = PlayGame(ranks, hands)
    with status_line() as progress:
        solution = solution_of(game, target, again=again, must_keep=True, progress=progress)
    path = cache_file(game)
    if as_json:
        print_json({**solution.figures(), "ranks": game.ranks, "hands": game.hands, "file": str(path)})
        return
    print(f"With perfect play, the dealer outpegs the pone by {solution.dealer_net:.3f} points a deal.")
    print(
        f"After {solution.iterations} iterations, an exact best response gains "
        f"{solution.exploitability:.5f} points a deal from the solution."
    )
    print(f"It is kept in {path} ({path.stat().st_size / 1e6:.1f} MB).")
