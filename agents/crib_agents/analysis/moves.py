"""The moves of a position whose cards may be known only in part, and what the cards alone say of each.

That is its points, and the least and the most that it can come to.
"""

from collections.abc import Collection, Sequence
from itertools import combinations
from statistics import fmean

import numpy as np

from crib_agents.analysis.position import Position
from crib_agents.rollouts.playouts import after_show
from crib_env.agent import Agent
from crib_env.cards import DECK, Cards, card_number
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
from crib_env.core.view import VIEW, opp_cards_left, pile_of
from crib_env.jit import Array, Record, kernel
from crib_env.seat import SeatView
from crib_env.statistics.board import WINS

MOST_A_CARD = 15  # more than any card pegs, with room for heels

Figures = dict[str, float]


class PositionMoves:
    """All 15 discards, or one card of each rank that may be laid. Moves of the same name share figures."""

    def __init__(self, position: Position) -> None:
        self.position, hand, first = position, position.hand, position.guesses[0]
        ranks = [card[0] for card in hand]
        places: Sequence[tuple[int, ...]] = list(combinations(range(len(hand)), 2))
        if not position.discarding:
            places = [(i,) for i in sorted(set(map(ranks.index, ranks))) if first.hand[i] in first.view.legal]
        self.cards: list[Cards] = [tuple(hand[i] for i in move) for move in places]
        self.kept: list[Cards] = [tuple(c for i, c in enumerate(hand) if i not in move) for move in places]
        made = ((view, [cards[i] for i in move]) for view, cards in position.guesses for move in places)
        actions = [view.action_for(cards) for view, cards in made]
        self.actions = np.reshape(actions, (-1, len(places)))  # by [guess, move]
        self.cores = np.concatenate([guess.view.to_core() for guess in position.guesses], dtype=VIEW)
        self.every = np.ones(len(places), bool)
        self._alike = [[i for i, other in enumerate(self.cards) if other == move] for move in self.cards]

    def index(self, move: Cards) -> int:
        """Suits mean nothing in the play, so there the first card of a rank stands for all."""
        if self.position.discarding:
            return self.cards.index(move)
        return [cards[0][0] for cards in self.cards].index(move[0][0])

    def named(self, move: int) -> Array:
        """Marks the moves that have this one's name."""
        return np.array([cards == self.cards[move] for cards in self.cards])

    def by_move(self, by_guess: Sequence[Array] | Array) -> Array:
        """For each of the first guesses, an array whose last axis is the action. That becomes the move."""
        return self.shared(
            np.array([each[..., row] for each, row in zip(by_guess, self.actions, strict=False)])
        )

    def shared(self, by_move: Array) -> Array:
        """Along the last axis, moves of the same name get their mean."""
        if len(set(self.cards)) == len(self.cards):
            return by_move
        return np.stack([by_move[..., alike].mean(axis=-1) for alike in self._alike], axis=-1)

    def figures(self) -> list[Figures]:
        """Those that need no roll-out."""
        found = []
        for (view, cards), row in zip(self.position.guesses, self.actions.tolist(), strict=True):
            if view.discarding:
                suited = [card for card, name in zip(cards, self.position.hand, strict=True) if name[1:]]
                found.append([discard_figures(view, action, suited) for action in row])
            else:
                found.append([play_figures(view, action) for action in row])
        return [merged([guess[i] for guess in found for i in alike]) for alike in self._alike]

    def certain_wins(self, results: Array) -> tuple[Array, Array]:
        """Marks the cards that peg out, and all the moves that win whatever is hidden."""
        position = self.position
        wins = self.by_move(limits(self.cores, results))[:, 0, WINS].min(axis=0) == 1
        if position.discarding or not wins.any():
            return ~self.every, wins
        points = np.array([each["points"] for each in self.figures()])
        return wins & (points >= position.rules.target - position.my_score), wins

    def choice_of(self, agent: Agent) -> tuple[Array, int]:
        """The chance that `agent` makes each move, and the likeliest one. Its own choice breaks a tie."""
        twins = (self.actions[:, :, None] == self.actions[:, None]).sum(axis=2)  # an X may match a card named
        by_guess = np.take_along_axis(agent.move_probabilities(self.cores), self.actions, 1) / twins
        chances = self.shared(by_guess.mean(axis=0))
        by_name = np.array([chances[alike].sum() for alike in self._alike]).round(9)
        likeliest = np.flatnonzero(by_name == by_name.max())
        if len({self.cards[i] for i in likeliest}) > 1:
            view = self.position.guesses[0].view
            made = likeliest[self.actions[0, likeliest] == view.action_for(view.ask(agent))]
            likeliest = made if len(made) else likeliest
        return chances, self._alike[likeliest[0]][0]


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
