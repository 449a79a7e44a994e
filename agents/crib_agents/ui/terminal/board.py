"""The peg board in text: streets of sixty holes, a lane for each player."""

from rich.text import Text

from crib_agents.ui.calls import Pegs, skunk_lines
from crib_agents.ui.terminal.screen import SEAT_STYLES

STREET = 60
_LANES = ("You  ", "Opp  ")


def board(pegs: Pegs, target: int) -> list[Text]:
    """Lines of at most 80 columns. The front peg is ●, the back peg ○, and a skunk line |."""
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
