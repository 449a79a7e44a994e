"""The calls of a game as lines of text."""

import textwrap

from crib_agents.ui import OPPONENT, YOU
from crib_agents.ui.calls import Call, show_title
from crib_agents.ui.speech import phrases
from crib_agents.ui.terminal.board import board
from crib_agents.ui.terminal.screen import SEAT_STYLES, WIDTH, Screen
from crib_env.cards import pretty


class Narration:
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
                self.count(call)
            case "win":
                screen.heading("Game over")
                self.board(call)
                screen.say((call.words, "bold"))
            case _:
                name = self._names[call.seat].ljust(max(map(len, self._names)))
                card = pretty(call.cards) if call.kind == "play" else ""
                self._scored(call, name, card)

    def board(self, call: Call) -> None:
        for line in board(call.pegs, self.target):
            self.screen.say(line)
        yours, theirs = ((f"{self._names[s]} {call.scores[s]}", SEAT_STYLES[s]) for s in (YOU, OPPONENT))
        self.screen.say(yours, ", ", theirs)
        self.screen.say()

    def lay_out(self, call: Call) -> None:
        assert call.show is not None
        self.screen.say()
        title = show_title(call, self.opponent)
        self.screen.say(
            (title, SEAT_STYLES[call.seat]), f": {pretty(call.cards)} with {pretty(call.show.starter)}"
        )

    def count(self, call: Call) -> None:
        self._scored(call)

    def itemise(self, call: Call) -> None:
        assert call.show is not None
        for phrase in phrases(call.show):
            self.screen.say(f"{phrase.name:<21}{pretty(phrase.cards):<20}{phrase.points:>2}", indent=4)

    def _scored(self, call: Call, name: str = "", card: str = "") -> None:
        """The call's words, with any points and the scores after them at the right."""
        lead = f"  {name} {card:>4}  " if name else "  "
        tail = f" +{call.points:<2} {call.scores[YOU]:>3}-{call.scores[OPPONENT]:<3}" if call.points else ""
        room, style = WIDTH - 1 - len(lead) - len(tail), SEAT_STYLES[call.seat]
        for line in textwrap.wrap(call.words, room):
            self.screen.say((lead, style), line.ljust(room), (tail, style))
            lead, tail = " " * len(lead), ""
