"""Game records: JSON Lines, one game a line. A record holds only cards, and replay works out the scores."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

from crib_env import start
from crib_env.cards import DECK, Cards, parse_card, parse_cards, sort_cards
from crib_env.entered import EnteredGame
from crib_env.errors import CribError, switch, within
from crib_env.files import FileKind, PathLike, writing_whole
from crib_env.game import Deal, Game, Result, play_deals
from crib_env.jsontext import check_keys, check_version, parse_json, placed, split_json, unquoted
from crib_env.rules import Rules, blank_games, get_rules
from crib_env.start import is_pair, read_players

FORMAT = 1
MAX_RECORD_CHARS = 1_000_000  # for one game; a file may hold any number of games

_NAMES = frozenset(DECK)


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
        if isinstance(data, list):
            raise CribError("Expected a game record, not a list. Put one record on each line, with no [ ].")
        if _is_entered(data):
            raise CribError(
                "This game was entered without all its cards, so it cannot be played through. "
                "crib review goes over it, and crib enter --resume goes on with it."
            )
        check_version(data, FORMAT)
        required = ("format", "rules", "first_dealer", "deals")
        check_keys(data, "a game record", required, optional=("start_scores", "seed", "players"))
        if not isinstance(data["deals"], list):
            raise CribError(f"deals must be a list, not {data['deals']!r:.40}.")
        players, scores = read_players(data.get("players")), unquoted(data.get("start_scores"))
        with within("rules"):
            rules = get_rules(unquoted(data["rules"]))
        return cls(
            rules,
            unquoted(data["first_dealer"]),
            tuple(_read_deal(deal, number) for number, deal in enumerate(data["deals"], 1)),
            tuple(scores) if isinstance(scores, list) else scores,
            unquoted(data.get("seed")),
            players,
        )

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


AnyRecord: TypeAlias = GameRecord | EnteredGame


def read_any(
    path: PathLike, only: int | None = None, on_error: Callable[[int, CribError], object] | None = None
) -> Iterator[tuple[int, AnyRecord, Result]]:
    """Each game of a file, whole or entered, with its number from 1 and its result.

    With `only`, it yields just that game, and does not check those before it. With `on_error`, it skips a bad
    record, and calls that function with the record's line and error. A file that cannot be divided into
    records still raises.
    """
    for entry in _entries(path):
        if only in (None, entry.number):
            try:
                with entry.placing():
                    data = parse_json(entry.text)
                    record = EnteredGame.from_json(data) if _is_entered(data) else GameRecord.from_json(data)
                    result = result_of(record)
            except CribError as error:
                if on_error is None:
                    raise
                on_error(entry.line, error)
                continue
            yield entry.number, record, result
            if only:
                return
    if only is not None:
        raise CribError(
            f"There is no game {only}: {path} holds {entry.number} game{'s' * (entry.number > 1)}."
        )


def read_game(path: PathLike, number: int) -> tuple[AnyRecord, Result]:
    """One game of a file, counting from 1."""
    return next(read_any(path, number))[1:]


def read_records(path: PathLike) -> Iterator[GameRecord]:
    """Each record of a file, checked against the rules. An error names the file and the line."""
    for entry in _entries(path):
        with entry.placing():
            record = GameRecord.from_line(entry.text)
            result_of(record)
        yield record


RECORDS = FileKind(
    "a file of game records", rb'\W{,99}\{(?=.{,9999}"first_dealer")(?=.{,9999}"deals"\s*:\s*\[)'
)


def write_records(path: PathLike, records: Iterable[AnyRecord], *, force: bool = False) -> None:
    """Write `records` to `path`, whole or not at all. To replace anything but records needs `force`."""
    RECORDS.check(path, switch("force", force))
    with writing_whole(path) as file:
        file.writelines(f"{record.to_line()}\n".encode() for record in records)


class _Entry(NamedTuple):
    """The text of one record, and where it is."""

    path: PathLike
    line: int
    shares_line: bool
    number: int
    text: str

    @contextmanager
    def placing(self) -> Iterator[None]:
        """Add the record's file and line to any error."""
        try:
            yield
        except CribError as error:
            raise placed(error, self.path, self.line, f", game {self.number}" * self.shares_line) from None


def _entries(path: PathLike) -> Iterator[_Entry]:
    last_line = 0
    for number, (line, text) in enumerate(split_json(path, MAX_RECORD_CHARS), 1):
        yield _Entry(path, line, line == last_line, number, text)
        last_line = line
    if not last_line:
        raise CribError(f"{path} holds no game records. Expected one JSON object a line.")


def result_of(record: AnyRecord) -> Result:
    if isinstance(record, EnteredGame):
        return record.result
    core = blank_games(record.rules, 1)[0]
    start.start(core, 0 if record.seed is None else record.seed, record.first_dealer, record.start_scores)
    if result := play_deals(core, record.deals):
        return result
    game = record.replay()  # which says what is impossible
    return Result(game.scores, game.winner, game.game_points)


def _is_entered(data: Any) -> bool:
    return isinstance(data, dict) and "kind" in data


def _seeds_starter(game: Game, deal: Deal) -> str | None:
    """The starter that lies face down, if the hands are those that the game's seed deals next."""
    trial = game.copy()
    trial.deal()
    dealt = trial.deals[-1]
    return dealt.starter if dealt.hands == tuple(map(sort_cards, deal.hands)) else None


def _read_deal(data: Any, number: int) -> Deal:
    with within(f"Deal {number}"):
        check_keys(data, "a deal", required=("hands",), optional=("discards", "starter", "plays"))
        given = {key: value for key, value in data.items() if value not in (None, "", [])}
        hands, discards = data["hands"], given.get("discards", [None, None])
        for key, value in (("hands", hands), ("discards", discards)):
            if not is_pair(value):
                raise CribError(f"{key} must be two lists of cards, one for each seat, not {value!r:.60}.")

        def hand(seat: int) -> Cards:
            return _read_cards(hands[seat], 6, f"hands of seat {seat}")

        def thrown(seat: int) -> Cards | None:
            cards = discards[seat]
            return None if cards in (None, []) else _read_cards(cards, 2, f"discards of seat {seat}")

        return Deal(
            (hand(0), hand(1)),
            (thrown(0), thrown(1)),
            parse_card(given["starter"], "starter") if "starter" in given else None,
            _read_cards(given.get("plays", ()), None, "plays"),
        )


def _read_cards(cards: Any, count: int | None, what: str) -> Cards:
    """`parse_cards`, with a short cut for a list that is spelled as we write it."""
    if type(cards) is list and count in (None, len(cards)):
        with suppress(TypeError):  # it holds a list or an object
            if len(_NAMES.intersection(cards)) == len(cards):
                return tuple(cards)
    return parse_cards(cards, count, what)
