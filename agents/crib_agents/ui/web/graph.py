"""The person's chance to win through a game, for the web table's graph."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import groupby

from crib_agents.analysis.analyst import Analyst, Judgement
from crib_agents.analysis.moves import Moves
from crib_agents.analysis.opponents import KINDS
from crib_agents.analysis.position import Position, in_order
from crib_agents.ui import YOU
from crib_agents.ui.calls import Call
from crib_agents.ui.match import Match
from crib_env.cards import Cards
from crib_env.seat import SeatView

POINTS_A_DEAL = 11  # points on the graph: two for each of the five moves, and one for the show


def chance_line(match: Match, calls: list[Call], analyst: Analyst) -> list[dict[str, float]]:
    """The person's chance to win, with each point's index in `calls`, and its place along the deals."""
    # An agent that is expected may be slow, and would hold up every move. Its kind stands in for it.
    line = dict(_points(match, calls, replace(analyst, opponent=KINDS[analyst.opponent.kind])))
    return [
        {"frame": index, "x": deal and deal - 1 + min(n / POINTS_A_DEAL, 1), "chance": line[index]}
        for deal, indices in groupby(line, lambda index: calls[index].deal)
        for n, index in enumerate(indices, 1)
    ]


def _points(match: Match, calls: list[Call], analyst: Analyst) -> Iterator[tuple[int, float]]:
    """The chance between deals, and before and after each of the person's moves, by the index of the call."""
    record, by_chance = match.record, replace(analyst, rank="win")
    decisions = ((game.view(YOU), cards) for game, seat, cards in record.decisions() if seat == YOU)
    for index, call in enumerate(calls):
        if call.kind in ("discard", "play") and call.seat == YOU:
            view, cards = next(decisions)
            yield index - 1, _chance(view, None, analyst)
            yield index, _chance(view, in_order(cards), analyst)
        elif call.kind in ("cut", "three_for_last", "crib", "win"):
            next_dealer = (record.first_dealer + call.deal) % 2
            yield index, by_chance.before_deal(record.rules, *call.scores, next_dealer == YOU)
    if match.view:
        yield len(calls) - 1, _chance(match.view, None, analyst)


@lru_cache(maxsize=1024)
def _chance(view: SeatView, cards: Cards | None, analyst: Analyst) -> float:
    """After the move of these `cards`, or else after the best move."""
    judgement = _judgement(view, analyst)
    return judgement.figure(judgement.moves.index(cards) if cards else judgement.best, "win").value


@lru_cache(maxsize=4)
def _judgement(view: SeatView, analyst: Analyst) -> Judgement:
    return Judgement(analyst, Moves(Position.of(view)))
