"""Going over a game, a file of games or a folder of them."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from crib_agents.analysis.evaluator import Evaluator
from crib_agents.analysis.game_review import GameReview, review_game
from crib_agents.analysis.totals import Totals
from crib_agents.players.specs import opened
from crib_env.agent import Agent
from crib_env.entered import EnteredGame
from crib_env.errors import CribError
from crib_env.game import Game
from crib_env.record import AnyRecord, GameRecord, read_any
from crib_env.rules import is_whole
from crib_env.start import check_seat
from crib_env.textfile import PathLike

_Found = tuple[Path | None, int, AnyRecord]  # a game, with its file and its number there


@dataclass(frozen=True, repr=False)
class Review:
    games: tuple[GameReview, ...]  # the oldest first
    evaluator: Evaluator
    skipped: tuple[str, ...] = ()  # why, for each file of a folder that could not be read to its end

    @cached_property
    def totals(self) -> Totals:
        return Totals.of(self.games)

    def __repr__(self) -> str:
        whole, n = self.totals.whole, len(self.games)
        return (
            f"<Review of {n} game{'s' * (n != 1)}: {whole.mistakes} of {whole.decisions} decisions were "
            f"mistakes, cost {whole.cost_a_decision:.4f} a decision and {whole.cost_a_game:.3f} a game>"
        )

    def to_json(self) -> dict[str, Any]:
        games = [game.to_json() for game in self.games]
        return {
            **vars(self.evaluator),
            "games": games,
            "totals": self.totals.to_json(),
            "skipped": self.skipped,
        }


def review(
    games: PathLike | Game | AnyRecord | Iterable[Game | AnyRecord],
    agent: str | Agent = "champion",
    *,
    seat: int = 0,
    game: int | None = None,
    against: str = "strong",
    rank: str = "win",
    trust_pickle: bool = False,
    on_game: Callable[[GameReview], object] | None = None,
) -> Review:
    """What each decision of `seat` cost, beside the move of `agent`, with totals over the games.

    `games` is a file of records, a folder of such files, or games or records themselves. `game` picks one of
    a file, counting from 1. Costs are in chance to win, or with `rank="points"` in game points, `against` a
    "strong" or an "ordinary" opponent. `on_game` is called with each game's review as soon as it is made.
    """
    check_seat(seat, "The seat")
    if game is not None and not is_whole(game, 1, 10**12):
        raise CribError(f"game must be a whole number from 1 up, not {game!r:.40}.")
    evaluator, reviews, skipped = Evaluator(against, rank), [], list[str]()
    with opened(agent, trust_pickle=trust_pickle) as adviser:
        for file, number, record in _find(games, game, skipped):
            reviews.append(replace(review_game(record, seat, adviser, evaluator), file=file, number=number))
            if on_game:
                on_game(reviews[-1])
    return Review(tuple(reviews), evaluator, tuple(skipped))


def played_at(path: Path) -> datetime:
    """From the date that begins a saved game's name, which survives copying; or else from the file."""
    found = re.match(r"\d{4}-\d\d-\d\d(-\d{6})?", path.name)
    try:
        return datetime.strptime(found[0] if found else "", "%Y-%m-%d" + "-%H%M%S" * bool(found and found[1]))
    except ValueError:
        return datetime.fromtimestamp(path.stat().st_mtime)


def _find(games: Any, only: int | None, skipped: list[str]) -> Iterator[_Found]:
    is_path = isinstance(games, str | os.PathLike)
    if is_path and not os.path.isdir(games):
        return ((Path(games), number, record) for number, record, _ in read_any(games, only))
    if only is not None:
        raise CribError("A game's number counts within one file. Name that file, or leave the number out.")
    if is_path:
        return _in_folder(Path(games), skipped)
    given = games if isinstance(games, Iterable) else [games]
    return ((None, number, _record(each)) for number, each in enumerate(given, 1))


def _record(game: object) -> AnyRecord:
    if isinstance(game, GameRecord | EnteredGame):
        return game
    if isinstance(game, Game):
        return GameRecord.of(game)
    raise CribError(f"Expected a path, a Game or a GameRecord to review, not {game!r:.60}.")


def _in_folder(folder: Path, skipped: list[str]) -> Iterator[_Found]:
    files = [
        path for path in folder.iterdir() if path.suffix.lower() in (".jsonl", ".json") and path.is_file()
    ]
    found = False
    for path in sorted(files, key=lambda path: (played_at(path), path.stem)):
        try:
            for number, record, _ in read_any(path):
                found = True
                yield path, number, record
        except CribError as error:
            skipped.append(str(error))
    if not found:
        raise CribError(" ".join([f"{folder} holds no .jsonl or .json file of game records.", *skipped[:1]]))
