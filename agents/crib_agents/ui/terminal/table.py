"""A match at the terminal: the prompts, and the calls and the board as text."""

import textwrap
from collections.abc import Callable, Sequence

from rich.text import Text

from crib_agents.analysis.advice import advice_for
from crib_agents.analysis.analyst import Analyst
from crib_agents.analysis.game_review import review_game
from crib_agents.analysis.position import Position
from crib_agents.ui import OPPONENT, YOU
from crib_agents.ui.calls import Call, Pegs, judge_claim, number, phrases, show_title, skunk_lines
from crib_agents.ui.match import Match, adviser
from crib_agents.ui.terminal import SEAT_STYLES, WIDTH, Screen
from crib_agents.ui.terminal.reports import print_advice, print_review
from crib_env.cards import Cards, CardsLike, pick_cards, pretty, scan_cards
from crib_env.core.scoring import MAX_SHOW
from crib_env.errors import CribError
from crib_env.seat import SeatView

STREET = 60
_LANES = ("You  ", "Opp  ")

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

    def run(self) -> None:
        """Play until the match ends, the input ends or the person leaves."""
        self.screen.say((f"Cribbage to {self.narration.target} against {self.narration.opponent}.", "bold"))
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
            self.screen.verbatim(self.match.farewell(self.options))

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
            guessed = had_choice and any(len(name) == 1 for name in scan_cards(typed))
            note = " Suits were ignored: of equal ranks, the first was taken." if guessed else ""
            self.screen.say(f"You throw {pretty(cards)}.{note}")

    def _hint(self, view: SeatView) -> None:
        with self.screen.thinking():
            advice = advice_for(Position.of(view), adviser().agent, self.analyst)
        print_advice(self.screen, advice, adviser().name, most=4)

    def _review(self) -> None:
        with self.screen.thinking():
            reviewed = review_game(self.match.record, YOU, adviser().agent, self.analyst)
        self.screen.heading("Review")
        print_review(self.screen, reviewed, adviser().name)

    def _let_count(self, call: Call) -> None:
        assert call.show is not None
        self.narration.lay_out(call)
        while (claim := _CLAIMS.get(self._ask("Your count").lower().replace(" ", "-"))) is None:
            self.screen.say((f"Type your points as a number from 0 to {MAX_SHOW}.", "yellow"))
        self.screen.say(judge_claim(call.show, claim), indent=2)
        if call.show.total not in (0, claim):
            self.narration.itemise(call)
        self.narration.scored(call)

    def _wants_another(self) -> bool:
        standing = self.match.standing
        if standing.words:
            self.screen.say((standing.words, "bold"))
        choices = "review or quit" if standing.winner is not None else "review, next or quit"
        while True:
            answer = self._ask(f"Type {choices}").lower()
            if answer in ("r", "review"):
                self._review()
            elif answer == "q":  # anywhere else, this is a queen
                return False
            elif answer in ("n", "next") and standing.winner is None:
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


class Narration:
    """The calls of a game as lines of text."""

    def __init__(self, screen: Screen, opponent: str, target: int) -> None:
        self.screen, self.opponent, self.target = screen, opponent, target
        self._names = ("You", opponent)

    def tell(self, call: Call) -> None:
        screen = self.screen
        match call.kind:
            case "cut":
                if call.cards:
                    yours, theirs = map(pretty, call.cards)
                    screen.say(f"The cut for deal: you cut {yours}, and {self.opponent} cuts {theirs}.")
                screen.say(call.words)
            case "deal":
                screen.heading(f"Deal {call.deal}: {call.words[:-1]}")
                self.board(call)
            case "discard":
                pass
            case "starter":
                screen.say(f"The starter is {pretty(call.cards)}")
            case "hand" | "crib":
                self.lay_out(call)
                self.scored(call)
            case "win":
                screen.heading("Game over")
                self.board(call)
                screen.say((call.words, "bold"))
            case _:
                name = self._names[call.seat].ljust(max(map(len, self._names)))
                card = pretty(call.cards) if call.kind == "play" else ""
                self.scored(call, name, card)

    def board(self, call: Call) -> None:
        for line in board(call.pegs, self.target):
            self.screen.say(line)
        yours, theirs = ((f"{self._names[s]} {call.scores[s]}", SEAT_STYLES[s]) for s in (YOU, OPPONENT))
        self.screen.say(yours, ", ", theirs)
        self.screen.say()

    def lay_out(self, call: Call) -> None:
        assert call.show is not None
        title = show_title(call, self.opponent), SEAT_STYLES[call.seat]
        self.screen.say()
        self.screen.say(title, f": {pretty(call.cards)} with {pretty(call.show.starter)}")

    def itemise(self, call: Call) -> None:
        assert call.show is not None
        for phrase in phrases(call.show):
            self.screen.say(f"{phrase.name:<21}{pretty(phrase.cards):<20}{phrase.points:>2}", indent=4)

    def scored(self, call: Call, name: str = "", card: str = "") -> None:
        """The call's words, with any points and the scores after them at the right."""
        lead = f"  {name} {card:>4}  " if name else "  "
        tail = f" +{call.points:<2} {call.scores[YOU]:>3}-{call.scores[OPPONENT]:<3}" if call.points else ""
        room, style = WIDTH - 1 - len(lead) - len(tail), SEAT_STYLES[call.seat]
        for line in textwrap.wrap(call.words, room):
            self.screen.say((lead, style), line.ljust(room), (tail, style))
            lead, tail = " " * len(lead), ""


def board(pegs: Pegs, target: int) -> list[Text]:
    """Streets of sixty holes, a lane a player. The front peg is ●, the back peg ○, and a skunk line |."""
    lines = []
    for first in range(1, max(target, 2), STREET):
        holes = range(first, min(first + STREET, target))
        lines.append(_ruler(holes, target))
        lines += [_lane(seat, pegs[seat], holes, target) for seat in range(2)]
    return lines


def _gap_after(hole: int, target: int) -> str:
    if hole in skunk_lines(target).values():
        return "|"
    return " " if hole % 5 == 0 else ""


def _ruler(holes: range, target: int) -> Text:
    text, column = "", len(_LANES[0])
    for hole in holes:
        column += 1
        if hole % 10 == 0:
            text += str(hole).rjust(column - len(text))
        column += len(_gap_after(hole, target))
    return Text(text, "dim")


def _lane(seat: int, pegs: tuple[int, int], holes: range, target: int) -> Text:
    def mark(hole: int) -> tuple[str, str]:
        if hole in pegs:
            return "●" if hole == max(pegs) else "○", SEAT_STYLES[seat]
        return "·", "dim"

    lane = Text.assemble((_LANES[seat], SEAT_STYLES[seat]))
    for hole in holes:
        lane.append(*mark(hole)).append(_gap_after(hole, target), "yellow")
    if holes.stop == target:
        lane.append("(", "dim").append(*mark(target)).append(")", "dim")
    return lane
