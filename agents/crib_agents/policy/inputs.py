"""Rearranging `features` observations for the structured network: a row for each decision and each move."""

from typing import Any, NamedTuple

import numpy as np

from crib_env.core.actions import N_ACTIONS, N_DISCARDS, THROWN
from crib_env.core.deck import pips, rank_of
from crib_env.core.jit import Array, kernel
from crib_env.core.scoring import MAX_COUNT
from crib_env.encoders import feature_layout as f
from crib_env.encoders.observation import CARD_UNIT, HAND_AT, VIEW_SIZE

# A decision: the board and play blocks, the count one-hot, then the blocks of the moves that look best.
COUNT_AT = f.BOARD_SIZE + f.PLAY_SIZE
BEST_RANK_AT = COUNT_AT + MAX_COUNT
BEST_DISCARD_AT = BEST_RANK_AT + f.RANK_SIZE
DECISION_SIZE = BEST_DISCARD_AT + f.DISCARD_SIZE

# A discard: its block, the ranks kept and the ranks thrown.
KEPT_AT = f.DISCARD_SIZE
THROWN_AT = KEPT_AT + 13
DISCARD_SIZE = THROWN_AT + 13

# A card to lay: its block, its rank and the new count one-hot, then who holds each rank from two below it to
# two above.
RANK_AT = f.RANK_SIZE
NEW_COUNT_AT = RANK_AT + 13
NEIGHBOURS_AT = NEW_COUNT_AT + MAX_COUNT
CARD_SIZE = NEIGHBOURS_AT + 10
MOST_CARDS = 4


class Inputs(NamedTuple):
    """Arrays or tensors for n observations, of which d are discards. The discards come first."""

    decisions: Any  # (n, DECISION_SIZE)
    discards: Any  # (d, 15, DISCARD_SIZE)
    cards: Any  # (n - d, MOST_CARDS, CARD_SIZE): the ranks that may be laid, then zeros
    rows: Any  # (n,): the observation that each decision came from
    discard_places: Any  # (d, 15): each move's place in the flattened (n, 28) logits
    card_places: Any  # (n - d, MOST_CARDS): the same; padding points at a discard, which is masked


def arrange(observations: Array) -> Inputs:
    discarding = observations[:, VIEW_SIZE + f.DISCARDING] > 0
    n, d = len(observations), int(discarding.sum())
    inputs = Inputs(
        np.zeros((n, DECISION_SIZE), np.float32),
        np.zeros((d, N_DISCARDS, DISCARD_SIZE), np.float32),
        np.zeros((n - d, MOST_CARDS, CARD_SIZE), np.float32),
        np.argsort(~discarding, kind="stable"),
        np.empty((d, N_DISCARDS), np.int64),
        np.empty((n - d, MOST_CARDS), np.int64),
    )
    _fill(np.ascontiguousarray(observations, np.float32), *inputs)
    return inputs


@kernel
def _fill(
    observations: Array,
    decisions: Array,
    discards: Array,
    cards: Array,
    rows: Array,
    discard_places: Array,
    card_places: Array,
) -> None:
    d = len(discards)
    for i in range(len(rows)):
        observation, first_place = observations[rows[i]], rows[i] * N_ACTIONS
        features, decision = observation[VIEW_SIZE:], decisions[i]
        for k in range(COUNT_AT):
            decision[k] = features[k]
        if i < d:
            _fill_discards(discards[i], decision, observation, features)
            for option in range(N_DISCARDS):
                discard_places[i, option] = first_place + option
        else:
            _fill_cards(cards[i - d], card_places[i - d], first_place, decision, features)


@kernel
def _fill_discards(out: Array, decision: Array, observation: Array, features: Array) -> None:
    best = 0
    for option in range(N_DISCARDS):
        for k in range(f.DISCARD_SIZE):
            out[option, k] = features[f.DISCARDS_AT + option * f.DISCARD_SIZE + k]
        for place in range(6):
            rank = rank_of(int(observation[HAND_AT + place] * CARD_UNIT) - 1)
            thrown = place == THROWN[option, 0] or place == THROWN[option, 1]
            out[option, (THROWN_AT if thrown else KEPT_AT) + rank] += 1
        if out[option, f.FULL_GAP] > out[best, f.FULL_GAP]:
            best = option
    for k in range(f.DISCARD_SIZE):
        decision[BEST_DISCARD_AT + k] = out[best, k]


@kernel
def _fill_cards(out: Array, places: Array, first_place: int, decision: Array, features: Array) -> None:
    count = min(round(features[f.PLAY_AT + f.COUNT] * MAX_COUNT), MAX_COUNT - 1)
    decision[COUNT_AT + count] = 1
    n = best = 0
    for rank in range(13):
        at = f.RANKS_AT + rank * f.RANK_SIZE
        if not features[at + f.LEGAL]:
            continue
        places[n] = first_place + N_DISCARDS + rank
        for k in range(f.RANK_SIZE):
            out[n, k] = features[at + k]
        out[n, RANK_AT + rank] = out[n, NEW_COUNT_AT + count + pips(rank) - 1] = 1
        for other in range(max(rank - 2, 0), min(rank + 3, 13)):
            near = NEIGHBOURS_AT + 2 * (other - rank + 2)
            out[n, near] = features[f.PLAY_AT + f.HELD + other] - (other == rank)
            out[n, near + 1] = features[f.PLAY_AT + f.THEY_HOLD + other]
        if out[n, f.NET] > out[best, f.NET]:
            best = n
        n += 1
    for spare in range(n, MOST_CARDS):
        places[spare] = first_place + spare
    for k in range(f.RANK_SIZE):
        decision[BEST_RANK_AT + k] = out[best, k]
