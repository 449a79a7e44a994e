"""Kinds of mistake, named as a teacher would name them, so that those which recur can be counted."""

from collections.abc import Iterator

from crib_agents.analysis.position import Position
from crib_agents.evaluators.rollouts.endings import Cause
from crib_env.cards import RANKS, Cards, card_number
from crib_env.core.deck import pips
from crib_env.core.scoring import count_points, fits, peg_points, push
from crib_env.core.view import opp_cards_left, pile_of
from crib_env.model.discarding import hand_mean
from crib_env.seat import SeatView


def name_mistake(position: Position, played: Cards, best: Cards, cause: Cause) -> str:
    """The main `cause` of its cost, by the first thing that is true of `played` and not of `best`."""
    view, mine, better = position.guesses[0].view, position.guessed(played), position.guessed(best)
    if view.discarding:
        return next(_discards(view, mine, better, cause))
    return next(_plays(view, mine[0], better[0], cause))


def _only_of(played: list[str], best: list[str]) -> Iterator[str]:
    return (trait for trait in played if trait not in best)


def _discards(view: SeatView, played: Cards, best: Cards, cause: Cause) -> Iterator[str]:
    if cause == "hand":
        kept, better = (
            hand_mean(view.to_core()[0]["hand"], view.action_for(move)) for move in (played, best)
        )
        yield "Keeping a weaker hand" if kept < better else "Keeping the wrong hand for the score"
    if cause == "crib" and not view.dealer:
        yield from (f"Throwing {gift} to their crib" for gift in _only_of(_gifts(played), _gifts(best)))
    yield {
        "crib": "Starving your own crib" if view.dealer else "Giving their crib more",
        "pegging out": "Keeping the wrong cards to peg out",
        "their pegging out": "Keeping cards that let them peg out",
        "pegging": "Keeping cards that peg less",
        "their pegging": "Keeping cards that give more away in the play",
    }[cause]


def _gifts(thrown: Cards) -> list[str]:
    a, b = (RANKS.index(card[0]) for card in thrown)
    gifts = {
        "a five": 5 in (pips(a), pips(b)),
        "a pair": a == b,
        "a fifteen": pips(a) + pips(b) == 15,
        "touching cards": abs(a - b) == 1,
    }
    return [gift for gift, given in gifts.items() if given]


def _plays(view: SeatView, played: str, best: str, cause: Cause) -> Iterator[str]:
    rank, better, pile = card_number(played) // 4, card_number(best) // 4, pile_of(view.to_core()[0])
    pegged, on_offer = (peg_points(push(pile, r), view.count + pips(r)) for r in (rank, better))
    if "pegging out" in cause:
        yield "Missing a chance to peg out" if cause == "pegging out" else "Letting them peg out"
    if cause == "pegging":
        yield "Passing up points in the play" if pegged < on_offer else "Spoiling your own later pegging"
    if not view.pile:
        yield f"Leading {'the wrong' if _lead(rank) == _lead(better) else 'a'} {_lead(rank)}"
    if pegged > on_offer:
        yield "Taking points that cost more later"
    yield from _only_of(_openings(view, rank), _openings(view, better))
    yield "Giving more away in the play"


def _lead(rank: int) -> str:
    if pips(rank) in (5, 10):
        return "five" if pips(rank) == 5 else "ten-card"
    return "low card" if pips(rank) < 5 else "6, 7, 8 or 9"


def _openings(view: SeatView, rank: int) -> list[str]:
    """What laying `rank` lets the opponent do next."""
    core, count = view.to_core()[0], view.count + int(pips(rank))
    pile = push(pile_of(core), rank)
    replies = [r for r in range(len(RANKS)) if opp_cards_left(core) and fits(count, r)]
    # What a reply of another rank pegs, beyond any fifteen or 31, can only be a run.
    totals = {r: count + pips(r) for r in replies if r != rank}
    runs = [r for r, total in totals.items() if peg_points(push(pile, r), total) > count_points(total)]
    openings = {
        "Leaving the count at 5 or 21, for a ten-card": bool(replies) and count in (5, 21),
        "Playing close enough for them to make a run": bool(runs),
    }
    return [opening for opening, given in openings.items() if given]
