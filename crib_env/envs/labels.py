"""The cards that a seat cannot see, as labels for a privileged critic or a belief head.

Labels are made from the game, and observations from a view, so nothing here can reach a move. Trained
networks depend on this layout, which docs/environment.md gives.
"""

import numpy as np

from crib_env.core.deck import NO_CARD
from crib_env.core.engine import has_discarded
from crib_env.jit import Array, kernel

# Three planes of 52, each with a 1 at `4 * rank + suit` for a card that is there.
OPPONENT_HAND, OPPONENT_DISCARDS, STARTER = slice(0, 52), slice(52, 104), slice(104, 156)
LABELS_SIZE = STARTER.stop
_HAND, _DISCARDS, _STARTER = OPPONENT_HAND.start, OPPONENT_DISCARDS.start, STARTER.start


@kernel
def labels_of(games: Array, seats: Array) -> Array:
    """What is hidden from `seats[i]` in `games[i]`: a new float32 array of shape (n, LABELS_SIZE).

    The players discard unseen by each other, and the engine asks them in turn only for convenience. So until
    both have discarded, the opponent's hand is all its six cards, and labels mean the same in either seat.
    """
    labels = np.zeros((len(games), LABELS_SIZE), np.float32)
    for i in range(len(games)):
        game, other = games[i], 1 - seats[i]
        thrown = has_discarded(game, 0) and has_discarded(game, 1)
        for card in game["held"][other] if thrown else game["dealt"][other]:
            _mark(labels, i, _HAND, card)
        for k in range(2 if thrown else 0):
            _mark(labels, i, _DISCARDS, game["discards"][other, k])
        _mark(labels, i, _STARTER, game["starter"])
    return labels


@kernel
def _mark(labels: Array, i: int, plane: int, card: int) -> None:
    if card != NO_CARD:
        labels[i, plane + card] = 1


def rank_labels_of(games: Array, seats: Array) -> Array:
    """How many of each rank the opponent holds, shape (n, 13). Nothing else is hidden in the play game."""
    return labels_of(games, seats)[:, OPPONENT_HAND].reshape(-1, 13, 4).sum(axis=2)
