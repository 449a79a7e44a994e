"""Going over a game, a file or a folder: which games, whose side, and totals of where the cost lies."""

import os
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from crib_agents.analysis.analyst import Analyst, expecting
from crib_agents.analysis.game_review import PERSON, Choice, GameReview, review_game
from crib_agents.arena.tables import Row, Table, Tabular, flat
from crib_agents.players import without_controls
from crib_agents.players.specs import opened
from crib_env.agent import Agent
from crib_env.cards import spell
from crib_env.entered import EnteredGame
from crib_env.errors import CribError, unknown
from crib_env.files import PathLike
from crib_env.game import Game
from crib_env.record import AnyRecord, GameRecord, read_any
from crib_env.rules import check_seat, is_whole

MOST_LINES = 5  # of a file's bad lines, in one message

SPANS = 5  # at most, in the trend
FEWEST = 5  # games from which to call a trend
SIGNIFICANT = 0.05
MOST_RECURRING = 5

MOST_SHOWN = 10  # mistakes, in a notebook


@dataclass(frozen=True)
class Subtotal:
    """The mistakes and the cost of one group of decisions, such as the discards as dealer."""

    name: str
    decisions: int
    mistakes: int
    cost_a_decision: float
    cost_a_game: float

    @classmethod
    def of(cls, name: str, choices: Iterable[Choice], games: int) -> "Subtotal":
        chosen = list(choices)
        cost, mistakes = sum(choice.cost for choice in chosen), sum(bool(choice.mistake) for choice in chosen)
        return cls(name, len(chosen), mistakes, cost / max(len(chosen), 1), cost / max(games, 1))


class Recurring(NamedTuple):
    """A kind of mistake that was made more than once, and its costliest case."""

    subtotal: Subtotal
    game: GameReview
    worst: Choice


@dataclass(frozen=True)
class Totals:
    """Totals over the games in which the player made a decision."""

    games: int
    won: int
    lost: int
    whole: Subtotal
    parts: tuple[Subtotal, ...]  # discards and pegging, each as dealer and as pone
    trend: tuple[Subtotal, ...]  # runs of games, the oldest first
    direction: Literal["falling", "rising", "unclear"]  # of the cost a decision
    recurring: tuple[Recurring, ...]  # the costliest first

    @classmethod
    def of(cls, reviews: Sequence[GameReview]) -> "Totals":
        games = [game for game in reviews if game.choices]
        n, choices = len(games), [choice for game in games for choice in game.choices]
        parts = [
            Subtotal.of(
                f"{name} as {role}", (c for c in choices if (c.kind, c.position.dealer) == (kind, dealer)), n
            )
            for kind, name in (("discard", "Discards"), ("play", "Pegging"))
            for dealer, role in ((True, "dealer"), (False, "pone"))
        ]
        won = sum(game.result.winner == game.seat for game in games)
        lost = sum(game.result.winner == 1 - game.seat for game in games)
        whole = Subtotal.of("All", choices, n)
        return cls(n, won, lost, whole, tuple(parts), _trend(games), _direction(games), _recurring(games))

    def to_json(self) -> dict[str, Any]:
        return {
            **{name: getattr(self, name) for name in ("games", "won", "lost", "direction")},
            "whole": asdict(self.whole),
            "parts": [asdict(part) for part in self.parts],
            "trend": [asdict(span) for span in self.trend],
            "recurring": [
                {
                    **asdict(subtotal),
                    "file": game.file and str(game.file),
                    "game": game.number,
                    "worst": worst.to_json(),
                }
                for subtotal, game, worst in self.recurring
            ],
        }


def _trend(games: list[GameReview]) -> tuple[Subtotal, ...]:
    spans = [span.tolist() for span in np.array_split(np.arange(len(games)), SPANS) if len(span)]
    return tuple(
        Subtotal.of(
            f"Games {span[0] + 1} to {span[-1] + 1}" if len(span) > 1 else f"Game {span[0] + 1}",
            (choice for n in span for choice in games[n].choices),
            len(span),
        )
        for span in spans
    )


def _direction(games: list[GameReview]) -> Literal["falling", "rising", "unclear"]:
    """Test the trend by Kendall's rank correlation, so that a single blunder cannot decide it."""
    from scipy.stats import kendalltau  # slow to import

    costs = [game.means["cost_a_decision"] for game in games]
    if len(costs) < FEWEST or not (test := kendalltau(range(len(costs)), costs)).pvalue < SIGNIFICANT:
        return "unclear"
    return "rising" if test.statistic > 0 else "falling"


def _recurring(games: list[GameReview]) -> tuple[Recurring, ...]:
    cases = defaultdict(list)
    for game in games:
        for choice in game.mistakes:
            cases[str(choice.mistake)].append((game, choice))
    recurring = [
        Recurring(
            Subtotal.of(name, (choice for _, choice in found), len(games)),
            *max(found, key=lambda case: case[1].cost),
        )
        for name, found in cases.items()
        if len(found) > 1
    ]
    return tuple(sorted(recurring, key=lambda kind: -kind.subtotal.cost_a_game)[:MOST_RECURRING])


@dataclass(frozen=True, repr=False)
class Review(Tabular):
    games: tuple[GameReview, ...]  # the oldest first
    analyst: Analyst
    skipped: tuple[str, ...] = ()  # what was left out of each damaged file of a folder, and why

    @property
    def player(self) -> str | None:
        """Whose decisions they are, if every game gives the same name."""
        names = {game.player for game in self.games}
        return names.pop() if len(names) == 1 else None

    @property
    def seat(self) -> int | None:
        """The player's seat, if it is the same in every game."""
        seats = {game.seat for game in self.games}
        return seats.pop() if len(seats) == 1 else None

    @cached_property
    def totals(self) -> Totals:
        return Totals.of(self.games)

    def __repr__(self) -> str:
        whole, n = self.totals.whole, len(self.games)
        return (
            f"<Review of {n} game{'s' * (n != 1)}: {whole.mistakes} of {whole.decisions} decisions were "
            f"mistakes, cost {whole.cost_a_decision:.4f} a decision and {whole.cost_a_game:.3f} a game>"
        )

    def rows(self) -> list[Row]:
        """A row for each decision, with the keys of its JSON: game by game, and the costliest first."""
        rows = []
        for game in self.games:
            for choice in game.choices:
                entry = {"file": game.file and str(game.file), "game": game.number, **choice.to_json()}
                entry["my_score"], entry["opp_score"] = entry.pop("scores")
                cards = {key: spell(entry[key]) for key in ("hand", "pile", "played", "agent", "best")}
                rows.append(flat(entry | cards))
        return rows

    def _tables(self) -> list[Table]:
        cost, unit = (".2%", "chance to win") if self.analyst.rank == "win" else (".3f", "game points")
        subtotals = [
            asdict(subtotal) | {"": subtotal.name} for subtotal in (*self.totals.parts, self.totals.whole)
        ]
        forms = {"": "", "decisions": ",", "mistakes": ",", "cost_a_decision": cost, "cost_a_game": cost}
        notes = f"Costs are in {unit}.", *self.skipped
        totals = Table.of_rows("Totals", subtotals, forms, *notes)
        worst = sorted((row for row in self.rows() if row["mistake"]), key=lambda row: -row["cost"])
        forms = dict.fromkeys(("game", "deal", "hand", "pile", "played", "best", "mistake"), "")
        mistakes = Table.of_rows("The costliest mistakes", worst[:MOST_SHOWN], forms | {"cost": cost})
        return [totals, mistakes] if worst else [totals]

    def to_json(self) -> dict[str, Any]:
        games = [game.to_json() for game in self.games]
        return {
            "player": self.player,
            "seat": self.seat,
            **self.analyst.to_json(),
            "games": games,
            "totals": self.totals.to_json(),
            "skipped": self.skipped,
        }


def review(
    games: PathLike | Game | AnyRecord | Iterable[Game | AnyRecord],
    agent: str | Agent = "champion",
    *,
    player: str | None = None,
    seat: int | None = None,
    game: int | None = None,
    against: str | Agent = "strong",
    rank: str = "win",
    samples: int | None = None,
    trust_pickle: bool = False,
    on_game: Callable[[GameReview], object] | None = None,
) -> Review:
    """What each decision of one player cost, beside the move of `agent`, with totals over the games.

    `games` is a file of records, a folder of such files, or games or records themselves. `game` picks one of
    a file, counting from 1. Costs are in chance to win, or with `rank="points"` in game points, `against` a
    "strong" or an "ordinary" opponent, or any agent. A move costs nothing unless another is clearly better
    against both kinds. `samples` sets the number of hands that moves are rolled out on. `on_game` is called
    with each game's review as soon as it is made.

    `player` follows a name from seat to seat, and `seat` takes whoever sat there, with a warning if that
    mixes players. By default it is the player in seat 0; if the games have several, one of them is followed.
    """
    if seat is not None:
        check_seat(seat, "The seat")
    if player is not None and seat is not None:
        raise CribError("A player is followed from seat to seat. Give either the player or the seat.")
    if game is not None and not is_whole(game, 1, 10**12):
        raise CribError(f"game must be a whole number from 1 up, not {game!r:.40}.")
    found, skipped = find_games(games, game)
    sides = take_sides(found, player, seat)
    with (
        expecting(against, trust_pickle=trust_pickle) as opponent,
        opened(agent, trust_pickle=trust_pickle) as adviser,
    ):
        analyst, reviews = Analyst.of_games(opponent, rank, samples), []
        for (record, file, number), side in sides:
            reviews.append(replace(review_game(record, side, adviser, analyst), file=file, number=number))
            if on_game:
                on_game(reviews[-1])
    return Review(tuple(reviews), analyst, tuple(skipped))


# Which games, and whose side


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
