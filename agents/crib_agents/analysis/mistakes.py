"""Kinds of mistake, named as a teacher would name them, so that those which recur can be counted."""

from collections.abc import Iterator

from crib_agents.analysis.position import Position
from crib_env.cards import RANKS, Cards, card_number
from crib_env.core.deck import pips
from crib_env.core.scoring import peg_points, push
from crib_env.core.view import pile_of
from crib_env.model.discarding import hand_mean
from crib_env.seat import SeatView

FINISH = 15  # holes from the target, within which the board decides more than the cards
CLEARLY = 0.25  # points of a hand's mean


def name_mistake(position: Position, played: Cards, best: Cards) -> str:
    """The first thing that is true of the move `played`, and not of the `best`."""
    guess = position.guesses[0]
    view = guess.view
    mine, better = (_guessed(move, position.hand, guess.hand) for move in (played, best))
    if view.rules.target - max(view.my_score, view.opp_score) <= FINISH:
        return f"{'Discarding' if view.discarding else 'Pegging'} without regard to the finish"
    return next(_discards(view, mine, better) if view.discarding else _plays(view, mine[0], better[0]))


def _guessed(move: Cards, hand: Cards, guessed: Cards) -> Cards:
    first = hand.index(move[0])
    return tuple(guessed[hand.index(card, first + n)] for n, card in enumerate(move))


def _discards(view: SeatView, played: Cards, best: Cards) -> Iterator[str]:
    if not view.dealer:
        for gift in _gifts(played):
            if gift not in _gifts(best):
                yield f"Throwing {gift} to their crib"
    six = view.to_core()[0]["hand"]
    kept, better = (hand_mean(six, view.action_for(move)) for move in (played, best))
    if kept < better - CLEARLY:
        yield "Keeping a weaker hand"
    if kept > better + CLEARLY:
        yield "Starving your own crib" if view.dealer else "Keeping the most, whatever their crib gets"
    yield "Choosing between like hands, where the crib or the pegging decides"


def _gifts(thrown: Cards) -> list[str]:
    a, b = (RANKS.index(card[0]) for card in thrown)
    gifts = {
        "a five": 5 in (pips(a), pips(b)),
        "a pair": a == b,
        "a fifteen": pips(a) + pips(b) == 15,
        "touching cards": abs(a - b) == 1,
    }
    return [gift for gift, given in gifts.items() if given]


def _plays(view: SeatView, played: str, best: str) -> Iterator[str]:
    rank, better = card_number(played) // 4, card_number(best) // 4
    if not view.pile:
        kinds = {"a five": pips(rank) == 5, "a ten-card": pips(rank) == 10, "a 6, 7, 8 or 9": pips(rank) > 5}
        yield f"Leading {next((kind for kind, so in kinds.items() if so), 'the wrong low card')}"
    pile, last = pile_of(view.to_core()[0]), card_number(view.pile[-1]) // 4
    pegged, on_offer = (peg_points(push(pile, r), view.count + pips(r)) for r in (rank, better))
    if pegged < on_offer:
        yield "Passing up points in the play"
    if pegged > on_offer:
        yield "Taking points that give more back"
    if view.count + pips(rank) in (5, 21):
        yield "Leaving the count at 5 or 21, for a ten-card"
    if 0 < abs(rank - last) <= 2 < abs(better - last):
        yield "Playing close enough for them to make a run"
    yield "Laying the wrong card for the count or the go"
