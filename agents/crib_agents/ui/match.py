"""A person's games against one agent. The terminal and the web page both show and drive a `Match`."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import crib_agents
from crib_agents.analysis.review import played_at
from crib_agents.ui import BUILT_IN, DEFAULT_AGENT, OPPONENT, YOU
from crib_agents.ui.calls import Call, Standing, calls_of
from crib_agents.ui.saves import SaveFile, Sitting, resuming_command, review_command, say_date
from crib_agents.ui.words import short_name
from crib_env.agent import Agent
from crib_env.cards import Cards, CardsLike, pick_cards, scan_cards
from crib_env.core.rng import derive
from crib_env.errors import CribError, IllegalMoveError
from crib_env.game import Game, Result
from crib_env.record import GameRecord
from crib_env.seat import SeatView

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


@cache
def adviser() -> Opponent:
    """Whose moves hints and reviews set beside the person's."""
    return Opponent.load(DEFAULT_AGENT)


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
    def standing(self) -> Standing:
        return Standing(self.games, self.goal, self.opponent.name)

    def standing_at(self, call: Call) -> Standing:
        """The standing once `call` has been made. The latest game counts only from the call of its result."""
        latest = self.game if call.kind == "win" else Result(call.scores, None, 0)
        return Standing([*self.games[:-1], latest], self.goal, self.opponent.name)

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
            while self.game.to_act == OPPONENT:
                self.game.move(OPPONENT, self.game.ask(self.opponent.agent, OPPONENT))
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

    def remember(self) -> None:
        """Make this the match that `--resume` opens next. A finished one keeps its place and date."""
        if not self.standing.finished:
            self.file.make_latest()

    def command_to_resume(self, options: Sequence[str]) -> str:
        """`options` are those that no file holds, such as --web."""
        if not self.file.written:
            return shlex.join(["crib", "play", *options])
        return resuming_command(self.file.path, self.opponent.spec, options, named=True)

    def farewell(self, options: Sequence[str]) -> str:
        """Try again a save that failed. Say if the match is saved, and how to resume or review it."""
        self.retry_save()
        if self.save_problem:
            earlier = f" To go on from the last save:\n{self.command_to_resume(options)}" * self.file.written
            return f"Not saved: {self.unsaved}. {self.save_problem}{earlier}"
        if not self.file.written:
            return "You made no move, so nothing was saved."
        if self.standing.finished:
            return f"Saved. To go over it:\n{review_command(self.file.path)}"
        return f"Saved. To go on:\n{self.command_to_resume(options)}"

    def _next_game(self) -> None:
        if self.standing.winner is not None:
            raise IllegalMoveError("The match is over. Start a new one.")
        self._ended = self.records
        self.games.append(Game(self.game.rules, derive(self.game.seed, _NEXT_GAME_STREAM)))


def resume(path: Path, opponent: Opponent | None, *, even_finished: bool = False) -> Match:
    """The match in the file at `path`, against its own opponent unless another is given."""
    sitting = Sitting.read(path)
    if sitting.finished and not even_finished:
        raise CribError(f"{path} is finished. To go over it: {review_command(path)}")
    spec = sitting.opponent
    if opponent is None and spec not in BUILT_IN:
        raise CribError(
            f"{path} was played against {spec!r:.200}. A saved game may not load a file or run a command "
            f"by itself, so name the opponent again: {resuming_command(path, spec, ())}"
        )
    match = Match(opponent or Opponent.load(spec), sitting.records, sitting.goal, sitting.file)
    match.notes.append(f"This is your game of {say_date(played_at(path))}, against {short_name(spec)}.")
    if match.opponent.spec != spec:
        match.notes.append(f"{match.opponent.name} now takes the place of {short_name(spec)}.")
    return match
