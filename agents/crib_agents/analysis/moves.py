"""The moves of a position whose cards may be known only in part, and their figures over its guesses."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from crib_agents.analysis.figures import Figures, discard_figures, limits, merged, play_figures
from crib_agents.analysis.position import Position
from crib_env.agent import Agent
from crib_env.cards import Cards
from crib_env.core.view import VIEW
from crib_env.jit import Array
from crib_env.model.results import WINS


class Moves:
    """All 15 discards, or one card of each rank that may be laid. Moves of the same name share figures."""

    def __init__(self, position: Position) -> None:
        self.position, hand, first = position, position.hand, position.guesses[0]
        ranks = [card[0] for card in hand]
        places: Sequence[tuple[int, ...]] = list(combinations(range(len(hand)), 2))
        if not position.discarding:
            places = [(i,) for i in sorted(set(map(ranks.index, ranks))) if first.hand[i] in first.view.legal]
        self.cards: list[Cards] = [tuple(hand[i] for i in move) for move in places]
        self.kept: list[Cards] = [tuple(c for i, c in enumerate(hand) if i not in move) for move in places]
        self.actions = np.array(  # by [guess, move]
            [
                [view.action_for([cards[i] for i in move]) for move in places]
                for view, cards in position.guesses
            ]
        )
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
