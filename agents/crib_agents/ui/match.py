"""A person's games against one agent. The terminal and the web page both show and drive a `Match`.

A *sitting* is the games of one saved file. The second half of this module finds and resumes one.
"""

import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import crib_agents
from crib_agents.analysis.review import played_at
from crib_agents.players import without_controls
from crib_agents.ui import OPPONENT, YOU
from crib_agents.ui.calls import Call, calls_of
from crib_agents.ui.saves import SaveFile, is_dated, say_date, sittings
from crib_env.agent import Agent
from crib_env.cards import Cards, CardsLike, pick_cards, scan_cards
from crib_env.core.rng import derive
from crib_env.errors import CribError, IllegalMoveError
from crib_env.game import Game, Result
from crib_env.record import GameRecord
from crib_env.seat import SeatView
from crib_env.statistics.baselines import BASELINES

DEFAULT_AGENT = "champion"  # the opponent, and the adviser in hints and reviews
MAX_NAME = 15

# All that a web page or a saved game may choose. Any other name could load a file or run a command.
BUILT_IN = (*BASELINES, "champion", "champion+search")

_NEXT_GAME_STREAM = 100  # derives the next game's seed; the core's own random streams have other numbers


@dataclass(frozen=True)
class Opponent:
    spec: str  # as it was typed, and as records name it
    agent: Agent

    @classmethod
    def load(cls, spec: str, *, trust_pickle: bool = False) -> "Opponent":
        return cls(spec, crib_agents.load(spec, trust_pickle=trust_pickle))

    @property
    def name(self) -> str:
        return short_name(self.spec)


def short_name(spec: str) -> str:
    """A name that fits a column and has no control characters. A long path or command keeps its last part."""
    name = without_controls(spec)
    if name in BUILT_IN:
        return name.capitalize()
    if len(name) > MAX_NAME:
        name = re.split(r"[\s/\\]", name.rstrip(" /\\'\""))[-1].replace(".safetensors", "")
    return name[:MAX_NAME] or "Opponent"


def game_points(games: Sequence[Game | Result]) -> tuple[int, int]:
    """The game points that each seat has won."""
    yours, theirs = (sum(g.game_points for g in games if g.winner == seat) for seat in (YOU, OPPONENT))
    return yours, theirs


def match_winner(games: Sequence[Game | Result], goal: int | None) -> int | None:
    """The seat that has reached the `goal` in game points."""
    points = game_points(games)
    return points.index(max(points)) if goal is not None and max(points) >= goal else None


def is_finished(games: Sequence[Game | Result], goal: int | None) -> bool:
    """Whether the match is won. With no goal, whether the latest game is over."""
    return (games[-1].winner if goal is None else match_winner(games, goal)) is not None


def say_standing(games: Sequence[Game | Result], goal: int | None, opponent: str) -> str:
    """The game points in words. It is empty for a single game that is not part of a match."""
    yours, theirs = game_points(games)
    points, winner = f"you {yours}, {opponent} {theirs}", match_winner(games, goal)
    if goal is None:
        return f"Game points: {points}." if len(games) > 1 else ""
    if winner is None:
        return f"Match to {goal}: {points}."
    return f"{'You win' if winner == YOU else f'{opponent} wins'} the match: {points}."


class Match:
    """Games until someone has `goal` game points, or with no goal for as long as the person likes.

    It waits for the person's `move` whenever `view` is not None, and otherwise for `go_on`. Every step is
    saved, from the person's first move on. If saving fails the game goes on, and `save_problem` says why.
    """

    def __init__(
        self, opponent: Opponent, records: Sequence[GameRecord], goal: int | None, file: SaveFile
    ) -> None:
        self.opponent, self.goal, self.file = opponent, goal, file
        self.games = [record.replay() for record in records]
        self.save_problem: str | None = None
        self.notes: list[str] = []  # shown once, when a saved match is opened
        self._ended = list(records if self.game.phase == "over" else records[:-1])  # the finished games

    @classmethod
    def new(cls, opponent: Opponent, game: Game, goal: int | None, file: SaveFile) -> "Match":
        return cls(opponent, [GameRecord.of(game, ("you", opponent.spec))], goal, file)

    @property
    def game(self) -> Game:
        return self.games[-1]

    @property
    def record(self) -> GameRecord:
        if len(self._ended) == len(self.games):
            return self._ended[-1]
        return GameRecord.of(self.game, ("you", self.opponent.spec))

    @property
    def records(self) -> list[GameRecord]:
        return [*self._ended[: len(self.games) - 1], self.record]

    @property
    def calls(self) -> list[Call]:
        return calls_of(self.game, self.opponent.name)

    @property
    def view(self) -> SeatView | None:
        """What the person knows, when it is their turn."""
        return self.game.view(YOU) if self.game.can_move(YOU) else None

    @property
    def winner(self) -> int | None:
        return match_winner(self.games, self.goal)

    @property
    def standing(self) -> str:
        return say_standing(self.games, self.goal, self.opponent.name)

    def standing_at(self, call: Call) -> str:
        """The standing once `call` has been made. The latest game counts only from the call of its result."""
        latest = self.game if call.kind == "win" else Result(call.scores, None, 0)
        return say_standing([*self.games[:-1], latest], self.goal, self.opponent.name)

    def move(self, typed: CardsLike) -> Cards:
        """Throw or lay the person's cards, in any spelling, and return their names."""
        view = self.view
        if view is None:
            raise IllegalMoveError("It is not your turn.")
        n, what = (2, "the crib") if view.discarding else (1, "the play")
        cards = pick_cards(typed, view.hand, n, what)
        if not view.discarding and cards[0] in view.legal and not scan_cards(typed)[0][1:]:
            cards = view.cards_for(view.action_for(cards))  # a rank alone leaves the suit to chance
        self.game.move(YOU, cards)
        self.save_if_possible()
        return cards

    def go_on(self) -> None:
        """Do what comes next: the opponent's moves up to the person's turn, a deal, or another game."""
        game = self.game
        if game.phase == "over":
            self._next_game()
        elif game.phase == "deal":
            game.deal()
        elif game.phase == "cut":  # a record from another program may stop before the starter is turned
            game.turn_starter()
        try:
            self._opponent_moves()
        finally:
            if self.file.written or self.save_problem:
                self.save_if_possible()

    @property
    def opponent_is_due(self) -> bool:
        return self.game.phase == "cut" or self.game.to_act == OPPONENT

    def save(self) -> None:
        self.file.write(self.records, self.goal)

    def save_if_possible(self) -> None:
        try:
            self.save()
            self.save_problem = None
        except CribError as error:
            self.save_problem = f"{error} CRIB_GAMES names another folder for games."

    def retry_save(self) -> None:
        """If the last save failed, try once more. Call this before the match is left."""
        if self.save_problem:
            self.save_if_possible()

    @property
    def save_warning(self) -> str | None:
        """What to tell the person as they play on."""
        return self.save_problem and f"The game goes on unsaved. {self.save_problem}"

    @property
    def unsaved(self) -> str:
        """The part of the match that is not in its file, in words, for when saving has failed."""
        return "your latest moves" if self.file.written else "all that you have played here"

    def _opponent_moves(self) -> None:
        while self.game.to_act == OPPONENT:
            self.game.move(OPPONENT, self.game.ask(self.opponent.agent, OPPONENT))

    def _next_game(self) -> None:
        if self.winner is not None:
            raise IllegalMoveError("The match is over. Start a new one.")
        self._ended = self.records
        self.games.append(Game(self.game.rules, derive(self.game.seed, _NEXT_GAME_STREAM)))


@dataclass(frozen=True)
class Sitting:
    """The games of one file."""

    file: SaveFile
    records: list[GameRecord]
    goal: int | None

    @classmethod
    def read(cls, path: Path) -> "Sitting":
        file = SaveFile(path)
        return cls(file, *file.read())

    @property
    def finished(self) -> bool:
        return is_finished([record.replay() for record in self.records], self.goal)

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
    offer = "" if unfinished is None else _command(unfinished.file.path, unfinished.opponent, options)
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
        notes = notes or [f"Your latest game is finished, so an earlier one is opened. {_to_review(path)}"]
    raise CribError(f"There is no unfinished game in {folder}. Leave out --resume to start one.")


def resume(path: Path, opponent: Opponent | None, *, even_finished: bool = False) -> Match:
    """The match in the file at `path`, against its own opponent unless another is given."""
    sitting = Sitting.read(path)
    if sitting.finished and not even_finished:
        raise CribError(f"{path} is finished. {_to_review(path)}")
    spec = sitting.opponent
    if opponent is None and spec not in BUILT_IN:
        raise CribError(
            f"{path} was played against {spec!r:.200}. A saved game may not load a file or run a command "
            f"by itself, so name the opponent again: crib play AGENT --resume --record {_quoted(path)}"
        )
    match = Match(opponent or Opponent.load(spec), sitting.records, sitting.goal, sitting.file)
    match.notes.append(f"This is your game of {say_date(played_at(path))}, against {short_name(spec)}.")
    if match.opponent.spec != spec:
        match.notes.append(f"{match.opponent.name} now takes the place of {short_name(spec)}.")
    return match


def remember(match: Match) -> None:
    """Make a resumed match the one that `--resume` opens next. A finished one keeps its place and date."""
    if not is_finished(match.games, match.goal):
        match.file.make_latest()


def command_to_resume(match: Match, options: Sequence[str]) -> str:
    """The command that reopens `match`. `options` are those that no file holds, such as --web."""
    if not match.file.written:
        return shlex.join(["crib", "play", *options])
    return _command(match.file.path, match.opponent.spec, options, named=True)


def farewell(match: Match, options: Sequence[str]) -> str:
    """Try again a save that failed. Say if the match is saved, and how to resume or review it."""
    match.retry_save()
    if match.save_problem:
        earlier = f" To go on from the last save:\n{command_to_resume(match, options)}" * match.file.written
        return f"Not saved: {match.unsaved}. {match.save_problem}{earlier}"
    if not match.file.written:
        return "You made no move, so nothing was saved."
    if is_finished(match.games, match.goal):
        return f"Saved. To go over it:\ncrib review {_quoted(match.file.path)}"
    return f"Saved. To go on:\n{command_to_resume(match, options)}"


def reminder(folder: Path, options: Sequence[str]) -> list[str]:
    """A note for someone who starts a new game while their latest is unfinished."""
    latest = next(_readable(folder), None)
    if latest is None or latest.finished:
        return []
    command = _command(latest.file.path, latest.opponent, options)
    return [f"Your last game is unfinished. To go on with it instead: {command}"]


def _readable(folder: Path) -> Iterator[Sitting]:
    for path in sittings(folder):
        with suppress(CribError, OSError):  # pass over files that are not game records
            yield Sitting.read(path)


def _command(path: Path, spec: str, options: Sequence[str], *, named: bool = False) -> str:
    """An opponent that is not built in could run code, so it is spelled out only if the person `named` it."""
    agent = [] if spec in BUILT_IN else [spec if named else "AGENT"]
    return shlex.join(["crib", "play", *agent, *options, "--resume", "--record", str(path)])


def _to_review(path: Path) -> str:
    return f"To go over it: crib review {_quoted(path)}"


def _quoted(path: Path) -> str:
    return shlex.quote(str(path))
