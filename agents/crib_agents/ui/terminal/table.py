"""A match in the terminal: tell what happened, ask for a move, and again."""

from collections.abc import Callable, Sequence
from functools import cached_property

from crib_agents.analysis.advice import advice_for
from crib_agents.analysis.analyst import Analyst
from crib_agents.analysis.game_review import review_game
from crib_agents.analysis.position import Position
from crib_agents.ui import YOU
from crib_agents.ui.calls import Call
from crib_agents.ui.match import Match
from crib_agents.ui.opponents import DEFAULT_AGENT, Opponent
from crib_agents.ui.resume import farewell
from crib_agents.ui.speech import judge_claim, number
from crib_agents.ui.terminal.advice import print_advice
from crib_agents.ui.terminal.narration import Narration
from crib_agents.ui.terminal.reports import print_review
from crib_agents.ui.terminal.screen import Screen
from crib_env.cards import Cards, CardsLike, parse_typed, pick_cards, pretty
from crib_env.core.scoring import MAX_SHOW
from crib_env.errors import CribError
from crib_env.seat import SeatView

HELP = (
    "Type cards as 5H, 10d, js or Q♠, or by rank alone: 5 J. Enter lays your only legal card. "
    "You can also type hint, board, help or quit."
)
_CLAIMS = {text: n for n in range(MAX_SHOW + 1) for text in (str(n), number(n))}
_CLAIMS["zero"] = 0


class TerminalTable:
    def __init__(
        self, match: Match, screen: Screen, options: Sequence[str], analyst: Analyst, *, count_own: bool
    ) -> None:
        """`options` are those of the command that a resumed game would need again."""
        self.match, self.screen, self.options, self.count_own = match, screen, options, count_own
        self.analyst = analyst
        self.narration = Narration(screen, match.opponent.name, match.game.rules.target)
        calls = match.calls
        self._told = max((i for i, call in enumerate(calls) if call.kind == "deal"), default=0)
        self._latest = calls[self._told]
        self._warned = False

    @cached_property
    def adviser(self) -> Opponent:
        return Opponent.load(DEFAULT_AGENT)

    def run(self) -> None:
        """Play until the match ends, the input ends or the person leaves."""
        self.screen.say(
            (f"Cribbage to {self.match.game.rules.target} against {self.match.opponent.name}.", "bold")
        )
        self.screen.say((HELP, "dim"))
        try:
            self._play_game()
            while self._wants_another():
                self.match.go_on()
                self._told = 0
                self._play_game()
        except (EOFError, KeyboardInterrupt):
            self.screen.say()
        finally:
            self.screen.verbatim(farewell(self.match, self.options))

    def _play_game(self) -> None:
        match = self.match
        self.screen.heading(f"Game {len(match.games)}")
        while True:
            self._tell()
            if match.game.phase == "over":
                return
            if view := match.view:
                self._take_turn(view)
                continue
            if match.game.phase == "deal" and self.screen.interactive:
                self._ask("Enter to deal")
            match.go_on()

    def _tell(self) -> None:
        for call in self.match.calls[self._told :]:
            if call.kind != "discard" and (call.kind, call.seat) != ("play", YOU):
                self.screen.pause()
            if self.count_own and call.show and call.seat == YOU:
                self._let_count(call)
            else:
                self.narration.tell(call)
            self._told, self._latest = self._told + 1, call
        if self.match.save_warning and not self._warned:
            self.screen.say((self.match.save_warning, "yellow"))
        self._warned = self.match.save_problem is not None

    def _take_turn(self, view: SeatView) -> None:
        if view.discarding:
            self.screen.say(f"Your cards: {pretty(view.hand)}")
            prompt = "Two for your crib" if view.dealer else f"Two for {self.match.opponent.name}'s crib"
        else:
            pile = f"Count {view.count}: {pretty(view.pile)}" if view.pile else "Your lead"
            self.screen.say((f"{pile}. You hold {pretty(view.hand)}", "dim"))
            prompt = f"Your card [{pretty(view.legal)}]" if len(view.legal) == 1 else "Your card"
        first = ""  # the first discard, when the two are typed on separate lines
        while True:
            typed = self._ask("And one more" if first else prompt, lambda: self._hint(view))
            if typed.lower() == "go":
                self.screen.say("Goes are called for you. You can still move, so you must.")
                continue
            if not typed and len({card[0] for card in view.legal}) == 1:
                typed = view.legal[0][0]
            half = view.discarding and _is_one_of(typed, view.hand)
            if half and not first:
                first = typed
                continue
            move, first = [first, typed] if half else [typed], ""
            try:
                cards = self.match.move(move)
            except CribError as error:
                self.screen.say((str(error), "yellow"))
            else:
                return self._confirm(view, move, cards)

    def _confirm(self, view: SeatView, typed: CardsLike, cards: Cards) -> None:
        if view.discarding:
            had_choice = any(held[0] == card[0] for card in cards for held in view.hand if held not in cards)
            guessed = had_choice and parse_typed(("the crib", typed, 2)).suits_ignored
            note = " Suits were ignored: of equal ranks, the first was taken." if guessed else ""
            self.screen.say(f"You throw {pretty(cards)}.{note}")

    def _hint(self, view: SeatView) -> None:
        with self.screen.thinking():
            advice = advice_for(Position.of(view), self.adviser.agent, self.analyst)
        print_advice(self.screen, advice, self.adviser.name, most=4)

    def _review(self) -> None:
        with self.screen.thinking():
            reviewed = review_game(self.match.record, YOU, self.adviser.agent, self.analyst)
        self.screen.heading("Review")
        print_review(self.screen, reviewed, self.adviser.name)

    def _let_count(self, call: Call) -> None:
        assert call.show is not None
        self.narration.lay_out(call)
        while (claim := _CLAIMS.get(self._ask("Your count").lower().replace(" ", "-"))) is None:
            self.screen.say((f"Type your points as a number from 0 to {MAX_SHOW}.", "yellow"))
        self.screen.say(judge_claim(call.show, claim), indent=2)
        if call.show.total not in (0, claim):
            self.narration.itemise(call)
        self.narration.count(call)

    def _wants_another(self) -> bool:
        match = self.match
        if match.standing:
            self.screen.say((match.standing, "bold"))
        choices = "review or quit" if match.winner is not None else "review, next or quit"
        while True:
            answer = self._ask(f"Type {choices}").lower()
            if answer in ("r", "review"):
                self._review()
            elif answer == "q":  # anywhere else, this is a queen
                return False
            elif answer in ("n", "next") and match.winner is None:
                return True

    def _ask(self, prompt: str, hint: Callable[[], None] | None = None) -> str:
        """The next line that is not one of the words which work at every prompt."""
        while True:
            typed = self.screen.ask(prompt)
            word = typed.lower()
            if word in ("quit", "exit"):
                raise EOFError
            if word in ("help", "?"):
                self.screen.say(HELP)
            elif word in ("board", "b", "score"):
                self.narration.board(self._latest)
            elif word in ("hint", "h") and hint:
                hint()
            elif word in ("hint", "h"):
                self.screen.say("Hints are for when you have cards to choose from.")
            else:
                return typed


def _is_one_of(typed: str, hand: Cards) -> bool:
    try:
        pick_cards(typed, hand, 1)
    except CribError:
        return False
    return True
