"""Which games a review goes over, and whose side it takes in each."""

import os
import re
import warnings
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from crib_env.entered import EnteredGame
from crib_env.errors import CribError, unknown
from crib_env.game import Game
from crib_env.record import AnyRecord, GameRecord, read_any

PERSON = "you"  # the name under which the tables and `crib enter` record the user
MOST_LINES = 5  # of a file's bad lines, in one message


def without_controls(text: str) -> str:
    """`text` with a plain space for every kind of space, and nothing that could steer a terminal."""
    return "".join(filter(str.isprintable, re.sub(r"\s", " ", text)))


class Found(NamedTuple):
    record: AnyRecord
    file: Path | None
    number: int  # in the file, from 1

    def name(self, seat: int) -> str | None:
        return self.record.players and without_controls(self.record.players[seat])


def find_games(games: Any, only: int | None) -> tuple[list[Found], list[str]]:
    """The games, the oldest first, and what was left out of each damaged file of a folder."""
    is_path = isinstance(games, str | os.PathLike)
    if is_path and not os.path.isdir(games):
        return [Found(record, Path(games), number) for number, record, _ in read_any(games, only)], []
    if only is not None:
        raise CribError("A game's number counts within one file. Name that file, or leave the number out.")
    if is_path:
        return _in_folder(Path(games))
    given = games if isinstance(games, Iterable) else [games]
    return [Found(_record(each), None, number) for number, each in enumerate(given, 1)], []


def played_at(path: Path) -> datetime:
    """The date that begins a saved game's name, which survives copying; or else when it was written."""
    found = re.match(r"\d{4}-\d\d-\d\d(-\d{6})?", path.name)
    try:
        return datetime.strptime(found[0] if found else "", "%Y-%m-%d" + "-%H%M%S" * bool(found and found[1]))
    except ValueError:
        return datetime.fromtimestamp(path.stat().st_mtime)


def take_sides(games: Sequence[Found], player: str | None, seat: int | None) -> list[tuple[Found, int]]:
    """The games of one player, each with that player's seat. Only a `seat` can mix players, and it warns.

    With neither `player` nor `seat`, it is seat 0. If that holds several players, as in the record of a
    match, one of them is followed: the user, or else the first.
    """
    if player is not None:
        return _of_player(games, _known(without_controls(str(player)), games))
    names = list(dict.fromkeys(name for game in games if (name := game.name(seat or 0)) is not None))
    if len(names) > 1:
        several = f"Seat {seat or 0} holds several players ({', '.join(names):.100})"
        if seat is None:
            player = PERSON if PERSON in names else names[0]
            _warn(f"{several}, so this review follows {player}. Choose whom to follow with --player.")
            return _of_player(games, player)
        _warn(
            f"{several}, and this review mixes them. To follow one, give the player's name instead of a seat."
        )
    return [(game, seat or 0) for game in games]


def _known(player: str, games: Sequence[Found]) -> str:
    """The name as the records spell it. Letter case matters only where it tells two names apart."""
    names = sorted({name for game in games for seat in (0, 1) if (name := game.name(seat)) is not None})
    if not names:
        raise CribError("These records name no players. Choose a side with --seat instead of --player.")
    alike = [player] if player in names else [n for n in names if n.casefold() == player.casefold()]
    if len(alike) != 1:
        raise unknown("player", player, names)
    return alike[0]


def _of_player(games: Sequence[Found], player: str) -> list[tuple[Found, int]]:
    """An agent that played itself is taken in seat 0."""
    sides = [(game, int(game.name(0) != player)) for game in games if player in (game.name(0), game.name(1))]
    if len(sides) < len(games):
        _warn(f"Only {len(sides)} of the {len(games)} games name {player}. The rest are left out.")
    return sides


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=4)


def _record(game: object) -> AnyRecord:
    if isinstance(game, GameRecord | EnteredGame):
        return game
    if isinstance(game, Game):
        return GameRecord.of(game)
    raise CribError(f"Expected a path, a Game or a GameRecord to review, not {game!r:.60}.")


def _in_folder(folder: Path) -> tuple[list[Found], list[str]]:
    files = [
        path for path in folder.iterdir() if path.suffix.lower() in (".jsonl", ".json") and path.is_file()
    ]
    read = [_in_file(path) for path in sorted(files, key=lambda path: (played_at(path), path.stem))]
    games, skipped = [game for found, _ in read for game in found], [why for _, why in read if why]
    if not games:
        raise CribError(" ".join([f"{folder} holds no .jsonl or .json file of game records.", *skipped[:1]]))
    return games, skipped


def _in_file(path: Path) -> tuple[list[Found], str]:
    """Every game that can be read, and what was left out, if anything."""
    games: list[Found] = []
    bad: list[tuple[int, CribError]] = []
    notes = []
    try:
        for number, record, _ in read_any(path, on_error=lambda line, error: bad.append((line, error))):
            games.append(Found(record, path, number))
    except CribError as error:
        notes.append(f"{error} Nothing after game {games[-1].number} could be read." if games else str(error))
    if len(bad) > 1:
        lines = ", ".join(str(line) for line, _ in bad[:MOST_LINES]) + ", ..." * (len(bad) > MOST_LINES)
        notes.insert(0, f"In all, {len(bad)} records are left out, at lines {lines}.")
    return games, " ".join([*(str(error) for _, error in bad[:1]), *notes])
