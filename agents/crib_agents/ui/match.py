"""A person's games against one agent. The terminal and the web page both show and drive a `Match`."""

from collections.abc import Sequence

from crib_agents.ui import OPPONENT, YOU
from crib_agents.ui.calls import Call, calls_of
from crib_agents.ui.opponents import Opponent
from crib_agents.ui.saves import SaveFile
from crib_env.cards import Cards, CardsLike, pick_cards, scan_cards
from crib_env.core.rng import derive
from crib_env.errors import CribError, IllegalMoveError
from crib_env.game import Game
from crib_env.record import GameRecord
from crib_env.replay import Result
from crib_env.seat import SeatView

_NEXT_GAME_STREAM = 100  # derives the next game's seed; the core's own random streams have other numbers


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
