"""The 28 actions: 15 pairs of places in the sorted hand to discard, then 13 ranks to lay."""

from itertools import combinations

import numpy as np

from crib_env.core.deck import NO_CARD, rank_of
from crib_env.core.engine import DISCARD, PLAY, discard, has_discarded, lay, layable, turn_starter
from crib_env.core.rng import SUIT_STREAM, derive
from crib_env.core.view import is_discarding
from crib_env.jit import Array, Record, kernel
from crib_env.jit.intrinsics import lowest_bit

N_DISCARDS = 15
N_ACTIONS = N_DISCARDS + 13  # action N_DISCARDS + r lays rank r

# For each discard, the places thrown, shape (15, 2), and the places kept, shape (15, 4).
THROWN = np.array(list(combinations(range(6), 2)), dtype=np.uint8)
KEPT = np.array([[place for place in range(6) if place not in pair] for pair in THROWN], dtype=np.uint8)


@kernel
def legal_actions(view: Record) -> int:
    """The actions open to a seat that is on turn, as a bit set."""
    if is_discarding(view):
        return (1 << N_DISCARDS) - 1
    if view["starter"] == NO_CARD:
        return 0
    return layable(view["hand"], view["count"]) << N_DISCARDS


@kernel
def legal_in_game(game: Record, seat: int) -> int:
    """The actions open to `seat`, as a bit set: none unless it may move now."""
    if game["phase"] == DISCARD and not has_discarded(game, seat):
        return (1 << N_DISCARDS) - 1
    if game["phase"] == PLAY and game["to_play"] == seat:
        return layable(game["held"][seat], game["count"]) << N_DISCARDS
    return 0


@kernel
def is_legal(game: Record, seat: int, action: int) -> bool:
    return 0 <= action < N_ACTIONS and legal_in_game(game, seat) >> action & 1 == 1


@kernel
def fill_mask(mask: Array, legal: int) -> None:
    for action in range(N_ACTIONS):
        mask[action] = legal >> action & 1


def masks_of(views: Array) -> Array:
    """Which actions are legal for seats that are on turn: bool, shape (n, 28)."""
    masks = np.empty((len(views), N_ACTIONS), np.bool_)
    _fill_masks(masks, views)
    return masks


@kernel
def _fill_masks(masks: Array, views: Array) -> None:
    for i in range(len(views)):
        fill_mask(masks[i], legal_actions(views[i]))


@kernel
def card_for(game: Record, action: int) -> int:
    """The card that a laying action names in the hand on turn.

    Among cards of one rank the game's seed draws it, by a stream that no player sees. Any fixed order of the
    suits would tell the opponent what else the hand may hold.
    """
    key, card = derive(derive(game["seed"], SUIT_STREAM), game["deals"]), NO_CARD
    for i in range(4):
        held = game["held"][game["to_play"], i]
        if rank_of(held) == action - N_DISCARDS and (
            card == NO_CARD or derive(key, held) < derive(key, card)
        ):
            card = held
    return card


@kernel
def take_action(game: Record, seat: int, action: int) -> None:
    """Make a legal move, then all that needs no decision: the starter, and cards that are forced.

    It stops at the end of the deal.
    """
    if action < N_DISCARDS:
        discard(game, seat, game["dealt"][seat, THROWN[action, 0]], game["dealt"][seat, THROWN[action, 1]])
        if has_discarded(game, 1 - seat):
            turn_starter(game)
        action = _forced_action(game)
    while action >= N_DISCARDS:
        lay(game, card_for(game, action))
        action = _forced_action(game)


@kernel
def _forced_action(game: Record) -> int:
    """The action of the seat on turn if it has only one rank to lay, and otherwise -1."""
    ranks = layable(game["held"][game["to_play"] & 1], game["count"])
    # `ranks & (ranks - 1)` drops the lowest rank, so it is 0 if there is no other.
    return N_DISCARDS + lowest_bit(ranks) if game["phase"] == PLAY and ranks & (ranks - 1) == 0 else -1
