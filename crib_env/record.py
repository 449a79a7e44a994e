"""Game records: JSON Lines, one game a line. A record holds only cards, and replay works out the scores."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from crib_env.cards import DECK, Cards, sort_cards
from crib_env.core import engine
from crib_env.core.deck import NO_CARD
from crib_env.core.hidden import card_set, size_of
from crib_env.entered import EnteredGame
from crib_env.errors import CribError, switch, within
from crib_env.files import FileKind, PathLike, writing_whole
from crib_env.game import Deal, Game, Result
from crib_env.jit import Array, Record, kernel
from crib_env.jsontext import parse_json, split_records
from crib_env.rules import Rules, blank_games, replay_deal, start_given

FORMAT = 1
MAX_RECORD_CHARS = 1_000_000  # for one game; a file may hold any number of games
RECORDS = FileKind(
    "a file of game records", rb'\W{,99}\{(?=.{,9999}"first_dealer")(?=.{,9999}"deals"\s*:\s*\[)'
)

# For the engine, a deal is a row of card numbers, with NO_CARD for what has not happened. The two hands come
# first, and its other parts begin at:
STARTER, DISCARDS, PLAYS, ROW = 12, 13, 17, 25
_NUMBERS = {None: NO_CARD} | {name: number for number, name in enumerate(DECK)}


class Decision(NamedTuple):
    """A move of a record, with a copy of the game just before it."""

    game: Game
    seat: int
    cards: Cards


@dataclass(frozen=True)
class GameRecord:
    """A game, finished or not. With `start_scores` there is no three for last."""

    rules: Rules
    first_dealer: int
    deals: tuple[Deal, ...]
    start_scores: tuple[int, int] | None = None
    seed: int | None = None
    players: tuple[str, str] | None = None

    @classmethod
    def of(cls, game: Game, players: Sequence[str] | None = None) -> "GameRecord":
        """The record of `game` so far."""
        names = None if players is None else (players[0], players[1])
        deals = game.deals
        if game.phase == "cut":  # after both discards, a starter in a record is one that has been turned
            deals = (*deals[:-1], replace(deals[-1], starter=None))
        return cls(game.rules, game.first_dealer, deals, game.start_scores, game.seed, names)

    @classmethod
    def from_line(cls, text: str) -> "GameRecord":
        """Read one record. This checks its form; `replay` checks that it follows the rules."""
        return cls.from_json(parse_json(text))

    @classmethod
    def from_json(cls, data: Any) -> "GameRecord":
        from crib_env.schemas import DEAL, RECORD

        if isinstance(data, list):
            raise CribError("Expected a game record, not a list. Put one record on each line, with no [ ].")
        if _is_entered(data):
            raise CribError(
                "This game was entered without all its cards, so it cannot be played through. "
                "crib review goes over it, and crib enter --resume goes on with it."
            )
        read, deals = RECORD.read(data), []
        for number, deal in enumerate(read.pop("deals"), 1):
            with within(f"Deal {number}"):
                deals.append(Deal(**DEAL.read(deal)))
        return cls(**read, deals=tuple(deals))

    def to_line(self) -> str:
        """The record as one line of JSON, without a line end."""
        data = {
            "format": FORMAT,
            "rules": self.rules.to_json(),
            "seed": self.seed,
            "players": self.players,
            "first_dealer": self.first_dealer,
            "start_scores": self.start_scores,
            "deals": [vars(deal) for deal in self.deals],
        }
        return json.dumps({key: value for key, value in data.items() if value is not None}, default=int)

    def replay(self) -> Game:
        """The game where the record stops. If it is unfinished it can go on, with the seed's own deals."""
        game = self._new_game()
        for _ in self._steps(game):
            pass
        return game

    def decisions(self) -> Iterator[Decision]:
        """Every move in order, forced cards too."""
        game = self._new_game()
        for seat, cards in self._steps(game):
            yield Decision(game.copy(), seat, cards)

    def _new_game(self) -> Game:
        return Game(self.rules, self.seed, first_dealer=self.first_dealer, scores=self.start_scores)

    def _steps(self, game: Game) -> Iterator[tuple[int, Cards]]:
        """Play the record into `game`, pausing before each move."""
        for number, deal in enumerate(self.deals, 1):
            where = f"Impossible record, deal {number}"
            with within(where):
                if game.phase not in ("deal", "over"):
                    raise CribError(f"Deal {number - 1} is unfinished. Only the last deal may stop early.")
                game.deal(deal.hands, deal.starter or _seeds_starter(game, deal))
            for seat, cards in enumerate(deal.discards):
                if cards is not None:
                    yield seat, cards
                    with within(f"{where}, discards of seat {seat}"):
                        game.discard(seat, cards, turn_starter=deal.starter is not None)
            for card in deal.plays:
                seat = int(game.core["to_play"])
                yield seat, (card,)
                with within(f"{where}, plays, {card} with seat {seat} on turn"):
                    game.play(card)


def _is_entered(data: Any) -> bool:
    return isinstance(data, dict) and "kind" in data


def _seeds_starter(game: Game, deal: Deal) -> str | None:
    """The starter that lies face down, if the hands are those that the game's seed deals next."""
    trial = game.copy()
    trial.deal()
    dealt = trial.deals[-1]
    return dealt.starter if dealt.hands == tuple(map(sort_cards, deal.hands)) else None


AnyRecord: TypeAlias = GameRecord | EnteredGame


def read_any(
    path: PathLike, only: int | None = None, on_error: Callable[[int, CribError], object] | None = None
) -> Iterator[tuple[int, AnyRecord, Result]]:
    """Each game of a file, whole or entered, with its number from 1 and its result.

    With `only`, it yields just that game, and does not check those before it. With `on_error`, it skips a bad
    record, and calls that function with the record's line and error. A file that cannot be divided into
    records still raises.
    """
    for entry in split_records(path, MAX_RECORD_CHARS):
        if only not in (None, entry.number):
            continue
        try:
            data = parse_json(entry.text)
            record = EnteredGame.from_json(data) if _is_entered(data) else GameRecord.from_json(data)
            result = result_of(record)
        except CribError as error:
            if on_error is None:
                raise entry.placed(error) from None
            on_error(entry.line, entry.placed(error))
            continue
        yield entry.number, record, result
        if only:
            return
    if only is not None:
        raise CribError(
            f"There is no game {only}: {path} holds {entry.number} game{'s' * (entry.number > 1)}."
        )


def read_records(path: PathLike) -> Iterator[GameRecord]:
    """Each record of a file, checked against the rules. An error names the file and the line."""
    for entry in split_records(path, MAX_RECORD_CHARS):
        try:
            record = GameRecord.from_line(entry.text)
            result_of(record)
        except CribError as error:
            raise entry.placed(error) from None
        yield record


def write_records(path: PathLike, records: Iterable[AnyRecord], *, force: bool = False) -> None:
    """Write `records` to `path`, whole or not at all. To replace anything but records needs `force`."""
    RECORDS.check(path, switch("force", force))
    with writing_whole(path) as file:
        file.writelines(f"{record.to_line()}\n".encode() for record in records)


def result_of(record: AnyRecord) -> Result:
    """It comes straight from the engine. `Game` is far slower, since it reports each event."""
    if isinstance(record, EnteredGame):
        return record.result
    core = blank_games(record.rules, 1)[0]
    start_given(core, 0 if record.seed is None else record.seed, record.first_dealer, record.start_scores)
    if all(len(deal.plays) <= ROW - PLAYS for deal in record.deals):
        rows = np.array([_row(deal) for deal in record.deals], np.int8).reshape(-1, ROW)
        if _play_rows(core, rows):
            return Result.of(core)
    return Result.of(record.replay().core)  # which says what is impossible


def _row(deal: Deal) -> list[int]:
    number = _NUMBERS.__getitem__
    first, second = (sorted(map(number, hand)) for hand in deal.hands)
    thrown = [card for cards in deal.discards for card in cards or (None, None)]
    row = [*first, *second, *map(number, (deal.starter, *thrown, *deal.plays))]
    return row + [NO_CARD] * (ROW - len(row))


@kernel
def _play_rows(game: Record, rows: Array) -> bool:
    """Play deals into a game that has just started. Returns whether they keep to the rules."""
    for row in rows:
        if game["phase"] != engine.DEAL or size_of(card_set(row[:DISCARDS])) < 12 + (row[STARTER] != NO_CARD):
            return False
        engine.deal_cards(game)
        game["starter"] = row[STARTER]
        for i in range(6):
            game["dealt"][0, i], game["dealt"][1, i] = row[i], row[6 + i]
        if not replay_deal(game, row[DISCARDS:PLAYS], row[PLAYS:]):
            return False
    return True
