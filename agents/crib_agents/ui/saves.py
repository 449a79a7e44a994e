"""Where a person's games are kept: a file of game records, and beside it a file with a match's length.

A *sitting* is the games of one file: those played in a row at one table.
"""

import json
import os
import re
import shlex
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import TypeVar

from platformdirs import user_data_path

from crib_agents.ui import BUILT_IN, DEFAULT_AGENT, OPPONENT, YOU
from crib_agents.ui.calls import Standing
from crib_env.errors import CribError
from crib_env.files import read_text, write_whole
from crib_env.jsontext import parse_json
from crib_env.record import AnyRecord, GameRecord, read_any, read_records, result_of, write_records
from crib_env.schemas import JsonObject, Key, whole

MATCH_FORMAT = 1
ENTERED = "-entered"  # follows the date in the name of a file from `crib enter`
MAX_GOAL = 1000  # game points

Item = TypeVar("Item")

_GOAL = Key(whole(1, MAX_GOAL), f"a whole number from 1 to {MAX_GOAL}", required=True)
_MATCH = JsonObject("a match", MATCH_FORMAT, game_points=_GOAL)


def games_folder() -> Path:
    """`CRIB_GAMES`, or else a folder in the user's data folder."""
    given = os.environ.get("CRIB_GAMES")
    return Path(given).expanduser() if given else user_data_path("cribbage-rl", appauthor=False) / "games"


def newest_first(folder: Path) -> Iterator[Path]:
    """The record files in `folder`."""
    if os.path.isdir(folder):
        files = filter(os.path.isfile, folder.glob("*.jsonl"))
        yield from sorted(files, key=lambda path: (path.stat().st_mtime_ns, path), reverse=True)


def sittings(folder: Path) -> list[Path]:
    """The files that a table may have written, the newest first."""
    return [path for path in newest_first(folder) if ENTERED not in path.stem]


def is_dated(path: Path) -> bool:
    """Whether the file has a name that `SaveFile.dated` gives."""
    return re.fullmatch(r"\d{4}-\d\d-\d\d-\d{6}(-\d+)*", path.stem) is not None


def latest_played(folder: Path) -> Path | None:
    """The newest file, passing over those in which the person has made no move."""
    for path in newest_first(folder):
        try:
            if any(deal.discards[YOU] or deal.plays for _, game, _ in read_any(path) for deal in game.deals):
                return path
        except CribError:
            return path  # whoever opens it says what is wrong
    return None


def say_date(moment: datetime) -> str:
    """Such as "25 Dec 2026, 19:30"."""
    return f"{moment:%d %b %Y, %H:%M}".lstrip("0")


class SaveFile:
    """The file of one sitting. It overwrites only what it last read or wrote itself."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._known: bytes | None = None

    @classmethod
    def dated(cls, folder: Path, suffix: str = "") -> "SaveFile":
        return cls(folder / f"{datetime.now():%Y-%m-%d-%H%M%S}{suffix}.jsonl")

    @property
    def written(self) -> bool:
        return self._known is not None

    def read(self, reader: Callable[[Path], Iterable[Item]]) -> list[Item]:
        items = list(reader(self.path))
        self._known = self.path.read_bytes()
        return items

    def write(self, records: Sequence[AnyRecord], goal: int | None) -> None:
        """Save the games, under a new name if something else has written to this one."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            if self.path.exists() and self.path.read_bytes() != self._known:
                others = (self.path.with_stem(f"{self.path.stem}-{n}") for n in count(2))
                self.path, self._known = next(path for path in others if not path.exists()), None
            if not self.path.exists():
                self._write_goal(goal)
            write_records(self.path, records, force=True)
            self._known = self.path.read_bytes()
        except OSError as error:
            raise CribError(f"Cannot write {self.path}: {error.strerror or error}.") from None

    def make_latest(self) -> None:
        """Set the file's time to now, so that `--resume` finds it even before another move is saved."""
        now = time.time_ns()
        with suppress(OSError):  # the next save reports a file that cannot be written
            os.utime(self.path, ns=(now, now))

    @property
    def _goal_path(self) -> Path:
        return self.path.with_name(f"{self.path.name}.match")

    def _write_goal(self, goal: int | None) -> None:
        if goal is None:
            self._goal_path.unlink(missing_ok=True)  # left by a record that was deleted
        else:
            text = json.dumps({"format": MATCH_FORMAT, "game_points": goal})
            write_whole(self._goal_path, f"{text}\n".encode())

    def read_goal(self) -> int | None:
        """The game points that win the match, or None if the games are not a match."""
        if not self._goal_path.exists():
            return None
        try:
            return _MATCH.read(parse_json(read_text(self._goal_path, 10_000)))["game_points"]
        except CribError as error:
            raise CribError(
                f"{self._goal_path}: {error} Without this file, the match has no set end."
            ) from None


@dataclass(frozen=True)
class Sitting:
    file: SaveFile
    records: list[GameRecord]
    goal: int | None

    @classmethod
    def read(cls, path: Path) -> "Sitting":
        file = SaveFile(path)
        return cls(file, file.read(read_records), file.read_goal())

    @property
    def finished(self) -> bool:
        return Standing([result_of(record) for record in self.records], self.goal).finished

    @property
    def opponent(self) -> str:
        players = self.records[-1].players
        return players[OPPONENT] if players else DEFAULT_AGENT


def latest_unfinished(folder: Path) -> Sitting | None:
    """The latest sitting in `folder` that can be read, and is still to be finished."""
    return next((sitting for sitting in _readable(folder) if not sitting.finished), None)


def find_sitting(folder: Path, options: Sequence[str], *, even_finished: bool) -> tuple[Path, list[str]]:
    """The sitting to resume, with a sentence about any other that the person may have meant.

    With `even_finished` it is the latest sitting. Otherwise it is the latest that is unfinished.
    """
    notes, unfinished = list[str](), latest_unfinished(folder)
    offer = "" if unfinished is None else resuming_command(unfinished.file.path, unfinished.opponent, options)
    for path in sittings(folder):
        if unfinished and path == unfinished.file.path:
            return path, notes
        try:
            Sitting.read(path)
        except (CribError, OSError) as error:
            if is_dated(path) and not notes:
                way_on = f"To go on with an earlier one: {offer}" if offer else "Leave out --resume."
                raise CribError(f"Your latest game cannot be opened. {error} {way_on}") from None
            continue
        if even_finished:
            return path, [f"An earlier game is unfinished: {offer}"] if offer else []
        notes = notes or [
            f"Your latest game is finished, so an earlier one is opened. "
            f"To go over it: {review_command(path)}"
        ]
    raise CribError(f"There is no unfinished game in {folder}. Leave out --resume to start one.")


def reminder(folder: Path, options: Sequence[str]) -> list[str]:
    """A note for someone who starts a new game while their latest is unfinished."""
    latest = next(_readable(folder), None)
    if latest is None or latest.finished:
        return []
    command = resuming_command(latest.file.path, latest.opponent, options)
    return [f"Your last game is unfinished. To go on with it instead: {command}"]


def _readable(folder: Path) -> Iterator[Sitting]:
    for path in sittings(folder):
        with suppress(CribError, OSError):  # pass over files that are not game records
            yield Sitting.read(path)


def resuming_command(path: Path, spec: str, options: Sequence[str], *, named: bool = False) -> str:
    """An opponent that is not built in could run code, so it is spelled out only if the person `named` it."""
    agent = [] if spec in BUILT_IN else [spec if named else "AGENT"]
    return shlex.join(["crib", "play", *agent, *options, "--resume", "--record", str(path)])


def review_command(path: Path) -> str:
    return shlex.join(["crib", "review", str(path)])
