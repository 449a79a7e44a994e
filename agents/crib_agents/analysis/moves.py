"""The moves of a position whose cards may be known only in part, and what the cards alone say of each.

That is its points, and the least and the most that it can come to.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property, reduce
from itertools import combinations
from statistics import fmean

import numpy as np

from crib_agents.analysis.position import Position
from crib_agents.rollouts.playouts import values_after_play
from crib_env.agent import Agent
from crib_env.cards import DECK, RANKS, Cards
from crib_env.core.actions import KEPT, N_DISCARDS
from crib_env.core.deck import HAND_INDEX, pips
from crib_env.core.scoring import (
    EMPTY_PILE,
    MAX_SHOW,
    RANK_POINTS,
    go_points,
    nobs_points,
    peg_points,
    push,
    suit_points,
)
from crib_env.core.view import VIEW
from crib_env.jit import Array
from crib_env.seat import SeatView
from crib_env.statistics.board import WINS, on_board

MOST_A_CARD = 15  # more than any card pegs, with room for heels

Figures = dict[str, float]
Outcome = tuple[int, int, int, int]  # my need and theirs after the play, and my show and theirs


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
                unsuited = [
                    card for card, name in zip(cards, self.position.hand, strict=True) if not name[1:]
                ]
                counts = hand_counts(view, hands_kept(view, row), unsuited)
                found.append(
                    [{"hand_mean": fmean(c), "hand_min": min(c), "hand_max": max(c)} for c in counts]
                )
            else:
                found.append(list(play_figures(view, row)))
        return [merged([guess[i] for guess in found for i in alike]) for alike in self._alike]

    def limits(self, results: Array) -> Array:
        """By [least or most, result, move]: bounds on the chance of each result, whatever is hidden.

        Where the two meet, the result is certain.
        """
        values = values_after_play(results, self.position.dealer, *self._extremes)
        least, most = self.shared(values.swapaxes(2, 3))  # by [guess, result, move]
        return np.stack([least.min(axis=0), most.max(axis=0)])

    @cached_property
    def _extremes(self) -> Array:
        """By [need or show, worst or best, guess, move]."""
        by_guess = zip(self.position.guesses, self.actions.tolist(), strict=True)
        return np.transpose([list(extremes(view, actions)) for (view, _), actions in by_guess], (3, 2, 0, 1))

    def certain_wins(self, results: Array) -> tuple[Array, Array]:
        """Marks the cards that peg out, and all the moves that win whatever is hidden."""
        position = self.position
        need, theirs = (position.rules.target - score for score in (position.my_score, position.opp_score))
        at_best = on_board(need - MOST_A_CARD - MAX_SHOW, theirs)
        if results[WINS, :, *at_best].max() < 1:  # as in most positions, which need no limits worked out
            return ~self.every, ~self.every
        wins = self.limits(results)[0, WINS] == 1
        if position.discarding or not wins.any():
            return ~self.every, wins
        points = np.array([each["points"] for each in self.figures()])
        return wins & (points >= need), wins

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


def hand_counts(view: SeatView, hands: Iterable[Cards], unsuited: Collection[str] = ()) -> list[list[int]]:
    """What each hand of four counts with each possible starter. `unsuited` cards make no flush or nobs."""
    unseen = [number for number, card in enumerate(DECK) if card not in view.hand]
    starters, found = [DECK.index(view.starter)] if view.starter else unseen, []
    for hand in hands:
        a, b, c, d = map(DECK.index, hand)
        by_rank = RANK_POINTS[HAND_INDEX[a // 4, b // 4, c // 4, d // 4]].tolist()
        if len(suited := [DECK.index(card) for card in hand if card not in unsuited]) == 4:
            by_suit = [suit_points(a, b, c, d, suit, False) for suit in range(4)]
        else:
            by_suit = [sum(nobs_points(card, suit) for card in suited) for suit in range(4)]
        found.append([by_rank[starter // 4] + by_suit[starter % 4] for starter in starters])
    return found


def hands_kept(view: SeatView, actions: list[int]) -> list[Cards]:
    """The four cards that the player will count after each action."""
    if view.discarding:
        return [tuple(view.hand[place] for place in places) for places in KEPT[actions].tolist()]
    return [(*view.hand, *(card for who, card in view.played if who == "me"))] * len(actions)


def play_figures(view: SeatView, actions: list[int]) -> Iterator[Figures]:
    pile = reduce(push, (RANKS.index(card[0]) for card in view.pile), EMPTY_PILE)
    for rank in (action - N_DISCARDS for action in actions):
        count = view.count + int(pips(rank))
        yield {"count": count, "points": int(peg_points(push(pile, rank), count))}


def extremes(view: SeatView, actions: list[int]) -> Iterator[tuple[Outcome, Outcome]]:
    """The worst and the best way that the deal can end after each action.

    They come from the points that each player is sure of, and the most that they could possibly score.
    """
    laid = tuple(card for who, card in view.played if who == "opp")
    left, theirs = 4 - len(laid), view.rules.target - view.opp_score
    their_shows = [0, MAX_SHOW] if left else hand_counts(view, [laid])[0]
    my_crib, their_crib = MAX_SHOW * view.dealer, MAX_SHOW * (not view.dealer)
    later, pegged = 4, [(0, 0)] * len(actions)  # my cards still to come; and this one's points, and its go
    if not view.discarding:
        later = len(view.hand) - 1
        pegged = [
            (int(each["points"]), go_points(int(each["count"]))) for each in play_figures(view, actions)
        ]
    for (points, go), shows in zip(pegged, hand_counts(view, hands_kept(view, actions)), strict=True):
        need = view.rules.target - view.my_score - points
        at_worst = need - go * (left == 0)
        their_best = theirs - MOST_A_CARD * left * (at_worst > 0)
        worst = at_worst, their_best, min(shows), max(their_shows) + their_crib
        yield worst, (need - go - MOST_A_CARD * later, theirs, max(shows) + my_crib, min(their_shows))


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
