"""The decisions of a record, whole or entered, each as its player saw it."""

from collections.abc import Iterator
from dataclasses import dataclass

from crib_agents.analysis.position import Position, in_order
from crib_env.cards import Cards
from crib_env.entered import EnteredGame
from crib_env.entered_deal import Scores
from crib_env.record import AnyRecord


@dataclass(frozen=True)
class Moment:
    deal: int
    seat: int
    position: Position
    move: Cards


def moments_of(record: AnyRecord) -> Iterator[Moment]:
    """Every move whose position is known, in order, forced cards too."""
    if isinstance(record, EnteredGame):
        return (moment for n in range(len(record.deals)) for moment in _entered(record, n + 1))
    return (
        Moment(len(game.deals), seat, Position.of(game.view(seat)), in_order(cards))
        for game, seat, cards in record.decisions()
    )


def _entered(game: EnteredGame, number: int) -> Iterator[Moment]:
    deal, before, rules = game.deals[number - 1], game.board[number - 1], game.rules

    def setting(seat: int, scores: Scores) -> tuple[bool, int, int]:
        return deal.dealer == seat, scores[seat], scores[1 - seat]

    for seat, (kept, thrown) in enumerate(zip(deal.kept, deal.discards, strict=True)):
        if kept and thrown:
            position = Position((*kept, *thrown), *setting(seat, before), rules)
            yield Moment(number, seat, position, in_order(thrown))
    held = [list(kept) for kept in deal.kept]
    for n, ((seat, card), scores) in enumerate(
        zip(deal.plays, deal.pegging(before, rules.target), strict=False)
    ):
        if held[seat] and rules.target not in scores:
            known = deal.played(seat)[:n], deal.starter, deal.discards[seat]
            yield Moment(
                number, seat, Position(tuple(held[seat]), *setting(seat, scores), rules, *known), (card,)
            )
            held[seat].remove(card)
