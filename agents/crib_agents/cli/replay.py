"""`crib replay`"""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from crib_agents.cli.options import JsonOption, print_json
from crib_env.cards import pretty
from crib_env.events import Event
from crib_env.game import Game
from crib_env.record import GameRecord, read_games, read_results
from crib_env.replay import Result


def command(
    file: Annotated[Path, typer.Argument(help="Game records: one game a line, or one JSON list.")],
    moves: Annotated[bool, typer.Option("--moves", help="List every card laid and point scored.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Check game records against the rules, and work out their scores."""
    if as_json:
        print_json({"games": [result._asdict() for _, result in read_results(file)]})
        return
    games: Iterator[tuple[GameRecord, Game | Result]] = read_games(file) if moves else read_results(file)
    for number, (record, game) in enumerate(games, 1):
        names = _names(record)
        print(f"Game {number}: {_result(game, names)}")
        for event in game.events if isinstance(game, Game) else ():
            print(_line(event, names))


def _names(record: GameRecord) -> list[str]:
    """Names from a file must not be able to steer the terminal."""
    names = ["".join(filter(str.isprintable, name)) for name in record.players or ("seat 0", "seat 1")]
    return names if names[0] != names[1] else [f"{name} (seat {seat})" for seat, name in enumerate(names)]


def _result(game: Game | Result, names: list[str]) -> str:
    scores = ", ".join(f"{name} {score}" for name, score in zip(names, game.scores, strict=True))
    if game.winner is None:
        return f"{scores}; unfinished."
    return f"{scores}; {names[game.winner]} wins {game.game_points} game point{'s' * (game.game_points > 1)}."


def _line(event: Event, names: list[str]) -> str:
    if event.kind == "deal":
        return f"  Deal {event.deal}, dealt by {names[event.seat]}"
    what = f"{event.kind.replace('_', ' ')} {pretty(event.cards)}"
    if event.kind == "play":
        what += f" ({event.count})"
    score = f"+{event.points:<3}{event.scores[0]}-{event.scores[1]}" if event.points or event.show else ""
    return f"    {names[event.seat]:<{max(map(len, names))}}  {what:<36} {score}".rstrip()
