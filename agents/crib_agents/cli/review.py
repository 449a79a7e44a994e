"""`crib review`"""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from crib_agents.analysis.review import review
from crib_agents.cli.contest import TrustOption
from crib_agents.cli.options import JsonOption, print_json
from crib_agents.ui.opponents import DEFAULT_AGENT, Opponent, short_name
from crib_agents.ui.saves import games_folder, newest_first
from crib_agents.ui.terminal.reports import print_review
from crib_agents.ui.terminal.screen import Screen
from crib_env.errors import CribError
from crib_env.game import Game
from crib_env.record import GameRecord, read_game, read_games


def command(
    file: Annotated[
        Path | None, typer.Argument(metavar="RECORD", help="A file of game records. By default, your latest.")
    ] = None,
    game: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Only this game of the file, counting from 1.")
    ] = None,
    seat: Annotated[int, typer.Option(min=0, max=1, metavar="SEAT", help="Whose decisions. You are 0.")] = 0,
    agent: Annotated[
        str, typer.Option("--agent", metavar="AGENT", help="Whose moves to set beside them.")
    ] = DEFAULT_AGENT,
    trust_pickle: TrustOption = False,
    as_json: JsonOption = False,
) -> None:
    """List every decision of a game with what it cost, the worst first, and set luck apart from skill."""
    path = file or next(newest_first(games_folder()), None)
    if path is None:
        raise CribError(f"There are no saved games in {games_folder()}. Name a record, or run crib play.")
    adviser, screen, documents = Opponent.load(agent, trust_pickle=trust_pickle), Screen(), []
    with closing(adviser.agent):
        for number, record, played in _games(path, game):
            with screen.thinking():
                reviewed = review(record, seat, adviser.agent)
            if as_json:
                result = {"game": number, "scores": played.scores, "winner": played.winner}
                documents.append(result | reviewed.to_json())
            else:
                screen.heading(f"Game {number}: {_result(record, played, seat)}")
                print_review(screen, reviewed, adviser.name)
    if as_json:
        print_json({"agent": agent, "seat": seat, "games": documents})


def _games(path: Path, wanted: int | None) -> Iterator[tuple[int, GameRecord, Game]]:
    if wanted is not None:
        yield wanted, *read_game(path, wanted)
        return
    for number, (record, game) in enumerate(read_games(path), 1):
        yield number, record, game


def _result(record: GameRecord, game: Game, seat: int) -> str:
    names = record.players or ("seat 0", "seat 1")
    scores = ", ".join(f"{short_name(names[s])} {game.scores[s]}" for s in (seat, 1 - seat))
    return scores + ", unfinished" * (game.winner is None)
