"""What the cards alone say of a move: its points, and the least and the most that it can come to."""

from collections.abc import Collection
from statistics import fmean

import numpy as np

from crib_agents.evaluators.board import after_show
from crib_env.cards import DECK, card_number
from crib_env.core import hidden
from crib_env.core.actions import N_ACTIONS, N_DISCARDS, THROWN, legal_actions
from crib_env.core.deck import hand_index, pips, rank_of
from crib_env.core.scoring import (
    MAX_SHOW,
    RANK_POINTS,
    flush_points,
    go_points,
    nobs_points,
    peg_points,
    push,
    show_points,
)
from crib_env.core.view import opp_cards_left, pile_of
from crib_env.jit import Array, Record, kernel
from crib_env.seat import SeatView

MOST_A_CARD = 15  # more than any card pegs, with room for heels

Figures = dict[str, float]


def discard_figures(view: SeatView, action: int, suited: Collection[str]) -> Figures:
    """What the cards kept count over the starters. Only those in `suited` may make a flush or nobs."""
    kept = [card for card in view.hand if card not in view.cards_for(action)]
    a, b, c, d = map(card_number, kept)
    known, row = [card_number(card) for card in kept if card in suited], hand_index(a, b, c, d)
    counts = [
        int(RANK_POINTS[row, rank_of(starter)])
        + sum(nobs_points(card, starter) for card in known)
        + (flush_points(a, b, c, d, starter, False) if len(known) == len(kept) else 0)
        for starter, name in enumerate(DECK)
        if name not in view.hand
    ]
    return {"hand_mean": fmean(counts), "hand_min": min(counts), "hand_max": max(counts)}


def play_figures(view: SeatView, action: int) -> Figures:
    rank = action - N_DISCARDS
    pile, count = push(pile_of(view.to_core()[0]), rank), view.count + int(pips(rank))
    return {"count": count, "points": int(peg_points(pile, count))}


@kernel
def limits(views: Array, results: Array) -> Array:
    """By [view, least or most, result, action]: bounds on the chance of each result, whatever is hidden.

    They come from the points that each player is sure of, and the most that they could possibly score. Where
    the two meet, the result is certain.
    """
    found = np.zeros((len(views), 2, len(results), N_ACTIONS))
    for i, view in enumerate(views):
        dealer, left, theirs = view["dealer"], opp_cards_left(view), view["target"] - view["opp_score"]
        their_least, their_most = _shows(hidden.laid_by(view, False), view)
        for action in range(N_ACTIONS):
            if not legal_actions(view) >> action & 1:
                continue
            kept, pegs, go = hidden.card_set(view["hand"]) | hidden.laid_by(view, True), 0, 0
            if action < N_DISCARDS:
                kept &= ~(1 << view["hand"][THROWN[action, 0]] | 1 << view["hand"][THROWN[action, 1]])
                later = 4
            else:
                count = view["count"] + pips(action - N_DISCARDS)
                pegs, go = peg_points(push(pile_of(view), action - N_DISCARDS), count), go_points(count)
                later = hidden.size_of(hidden.card_set(view["hand"])) - 1
            need, (least, most) = view["target"] - view["my_score"] - pegs, _shows(kept, view)
            at_worst, at_best = need - go * (left == 0), need - go - MOST_A_CARD * later
            against = theirs - MOST_A_CARD * left * (at_worst > 0), their_most + MAX_SHOW * (not dealer)
            for n, board in enumerate(results):
                found[i, 0, n, action] = after_show(board, dealer, at_worst, against[0], least, against[1])
                with_crib = most + MAX_SHOW * dealer
                found[i, 1, n, action] = after_show(board, dealer, at_best, theirs, with_crib, their_least)
    return found


@kernel
def _shows(known: int, view: Record) -> tuple[int, int]:
    """The least and the most that a hand can count, from the set of its cards that are `known`."""
    if hidden.size_of(known) < 4:
        return 0, MAX_SHOW
    four, least, most = np.empty(4, np.int8), MAX_SHOW, 0
    hidden.write_cards(four, known)
    for starter in range(52):
        if starter == view["starter"] or (view["starter"] < 0 and hidden.unseen_cards(view) >> starter & 1):
            count = show_points(four[0], four[1], four[2], four[3], starter, False)
            least, most = min(least, count), max(most, count)
    return least, most


def merged(guesses: list[Figures]) -> Figures:
    """One move's figures over several guesses at the cards. A figure that all share stays a whole number."""
    columns = {key: [figures[key] for figures in guesses] for key in guesses[0]}
    merge = {"hand_min": min, "hand_max": max}
    return {
        key: column[0] if len(set(column)) == 1 else merge[key](column) if key in merge else fmean(column)
        for key, column in columns.items()
    }


def net_mean(figures: Figures, dealer: bool) -> float:
    """The hand plus my crib or less theirs; or the points pegged less the reply."""
    if "points" in figures:
        return figures["points"] - figures["reply_mean"]
    return figures["hand_mean"] + figures["crib_mean"] * (1 if dealer else -1)
