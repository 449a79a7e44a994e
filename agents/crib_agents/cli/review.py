"""`crib review`"""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from crib_agents.analysis.finding import printable
from crib_agents.analysis.game_review import GameReview
from crib_agents.analysis.review import review
from crib_agents.cli.options import (
    AgainstOption,
    JsonOption,
    RankOption,
    SamplesOption,
    TrustOption,
    print_json,
)
from crib_agents.ui.match import DEFAULT_AGENT, short_name
from crib_agents.ui.saves import games_folder, latest_played
from crib_agents.ui.terminal import Screen
from crib_agents.ui.terminal.reports import GAMES_HEADER, print_game_line, print_review, print_totals
from crib_agents.ui.words import title
from crib_env.errors import CribError


def command(
    file: Annotated[
        Path | None,
        typer.Argument(
            metavar="RECORD", help="A file of games, or a folder of them. By default, your latest."
        ),
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="The folder of all your saved games.")] = False,
    game: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Only this game of the file, counting from 1.")
    ] = None,
    player: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Whose decisions, in whichever seat. By default, yours."),
    ] = None,
    seat: Annotated[
        int | None, typer.Option(min=0, max=1, metavar="SEAT", help="Whose decisions, by seat. You are 0.")
    ] = None,
    totals_only: Annotated[
        bool, typer.Option("--totals", help="Only the totals, and not each game.")
    ] = False,
    agent: Annotated[
        str, typer.Option("--agent", metavar="AGENT", help="Whose moves to set beside them.")
    ] = DEFAULT_AGENT,
    against: AgainstOption = "strong",
    rank: RankOption = "win",
    samples: SamplesOption = None,
    trust_pickle: TrustOption = False,
    as_json: JsonOption = False,
) -> None:
    """List each decision with what it cost, and set luck apart from skill. Several games end with totals."""
    path, screen, told = _path(file, everything), Screen(), list[GameReview]()

    def tell(reviewed: GameReview) -> None:
        if not path.is_dir():
            screen.heading(title(reviewed))
            return print_review(screen, reviewed, short_name(agent))
        if not told:
            screen.say((GAMES_HEADER, "dim"))
        print_game_line(screen, reviewed)
        told.append(reviewed)

    run = partial(
        review,
        path,
        agent,
        player=player,
        seat=seat,
        game=game,
        against=against,
        rank=rank,
        samples=samples,
        trust_pickle=trust_pickle,
    )
    if as_json:
        document = {"agent": agent, **run().to_json()}
        if totals_only:
            del document["games"]
        return print_json(document)
    with screen.thinking():
        found = run(on_game=None if totals_only else tell)
    for reason in found.skipped:
        screen.say((f"Left out: {printable(reason)}", "yellow"))
    if totals_only or path.is_dir() or len(found.games) > 1:
        print_totals(screen, found)


def _path(file: Path | None, everything: bool) -> Path:
    if file and everything:
        raise CribError("--all is the folder of your saved games. Give either that or RECORD.")
    path = file or latest_played(games_folder())
    if path is None:
        raise CribError(f"There are no saved games in {games_folder()}. Name a record, or run crib play.")
    return games_folder() if everything else path
