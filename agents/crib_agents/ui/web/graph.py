"""The line of the web table's graph."""

from crib_agents.analysis.win_chances import chance_after, chance_before_deal
from crib_agents.ui import YOU
from crib_agents.ui.calls import Call
from crib_env.record import GameRecord


def chance_line(record: GameRecord, calls: list[Call]) -> dict[int, float]:
    """The person's chance to win, by index in `calls`: after each of their moves, and between deals."""
    moves = (chance_after(game.view(YOU), cards) for game, seat, cards in record.decisions() if seat == YOU)
    line = {}
    for index, call in enumerate(calls):
        if call.kind in ("discard", "play") and call.seat == YOU:
            line[index] = next(moves)
        elif call.kind in ("cut", "three_for_last", "crib", "win"):
            next_dealer = (record.first_dealer + call.deal) % 2
            line[index] = chance_before_deal(record.rules.target, *call.scores, next_dealer == YOU)
    return line
