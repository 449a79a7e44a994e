"""The `structured` network, over the hand-made features."""

from typing import Any, NamedTuple

import numpy as np

from crib_agents.policy.network import Backend, Network, by_action, from_hidden, perceptron
from crib_env.core.actions import KEPT, N_ACTIONS, N_DISCARDS, THROWN
from crib_env.core.deck import pips, rank_of
from crib_env.core.scoring import MAX_COUNT
from crib_env.encoders import CARD_UNIT, HAND_AT, VIEW_SIZE
from crib_env.encoders import feature_layout as f
from crib_env.encoders.feature_layout import BOARD_SIZE
from crib_env.jit import Array, kernel
from crib_env.jit.intrinsics import borrowed, lowest_bit, scratch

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


class StructuredInputs(NamedTuple):
    """Arrays or tensors for n observations, of which d are discards. The discards come first."""

    decisions: Any  # (n, DECISION_SIZE)
    discards: Any  # (d, 15, DISCARD_SIZE)
    cards: Any  # (c, CARD_SIZE): every rank that may be laid, in every other decision
    rows: Any  # (n,): the observation that each decision came from
    discard_places: Any  # (d, 15): each move's place in the flattened (n, 28) logits
    card_places: Any  # (c,): the same
    card_owners: Any  # (c,): each card's decision, counted from the first that is not a discard


class Structured(Network):
    """Scores every move with one small network, so what it learns of one move holds for the rest.

    A move's score depends on its own features and on a summary of the position. A linear path from the
    features to the score lets the first updates find "take the points".
    """

    def layers(self) -> dict[str, tuple[int, int]]:
        full, half, quarter = self.width, self.width // 2, self.width // 4
        return {
            "board": (quarter, BOARD_SIZE),
            "discard_1": (quarter, DISCARD_SIZE),
            "discard_out": (1, quarter),
            "discard_direct_out": (1, DISCARD_SIZE),
            "position_1": (full, BEST_DISCARD_AT),
            "position_2": (half, full),
            "card_1": (half, CARD_SIZE),
            **{f"card_{i}": (quarter, half if i == 2 else quarter) for i in range(2, self.depth + 1)},
            "card_out": (1, quarter if self.depth > 1 else half),
            "card_direct_out": (1, CARD_SIZE),
            "critic_1": (half, DECISION_SIZE),
            "critic_2": (quarter, half),
            "critic_out": (1, quarter),
        }

    def prepare(self, b: Backend, views: Array, observations: Array) -> StructuredInputs:
        return StructuredInputs(*map(b.convert, arrange(observations)))

    def logits(self, b: Backend, x: StructuredInputs) -> Any:
        d = len(x.discards)
        boards, plays = x.decisions[:d, :BOARD_SIZE], x.decisions[d:, :BEST_DISCARD_AT]
        return by_action(b, x, *self.move_scores(b, (boards, plays, x.discards, x.cards, x.card_owners)))

    def move_scores(self, b: Backend, rows: tuple[Any, ...]) -> tuple[Any, Any]:
        """A score for each row of the discards, and for each of the cards."""
        boards, plays, discards, cards, owners = rows
        board = b.linear("board", boards)
        hidden = b.linear("discard_1", discards) + board[:, None]
        by_discard = b.linear("discard_out", b.relu(hidden)) + b.linear("discard_direct_out", discards)

        position = b.relu(b.linear("position_1", plays))
        hidden = b.linear("card_1", cards)
        hidden += b.take(b.linear("position_2", position), owners)
        by_card = from_hidden(b, "card", hidden, self.depth) + b.linear("card_direct_out", cards)
        return by_discard[..., 0], by_card[..., 0]

    def values(self, b: Backend, x: StructuredInputs) -> Any:
        values = b.zeros(len(x.rows))
        values[x.rows] = perceptron(b, "critic", x.decisions, 2)[:, 0]
        return values


def arrange(observations: Array) -> StructuredInputs:
    """`features` observations as a row for each decision and each move."""
    observations = np.ascontiguousarray(observations, np.float32)
    discarding = observations[:, VIEW_SIZE + f.DISCARDING] > 0
    n, d, c = len(observations), int(discarding.sum()), _count_cards(observations)
    inputs = StructuredInputs(
        np.zeros((n, DECISION_SIZE), np.float32),
        np.zeros((d, N_DISCARDS, DISCARD_SIZE), np.float32),
        np.zeros((c, CARD_SIZE), np.float32),
        np.argsort(~discarding, kind="stable"),
        np.empty((d, N_DISCARDS), np.int64),
        *np.empty((2, c), np.int64),
    )
    _fill(observations, *inputs)
    return inputs


@kernel
def _count_cards(observations: Array) -> int:
    cards = 0
    for i in range(len(observations)):
        if not observations[i, VIEW_SIZE + f.DISCARDING] > 0:
            for rank in range(13):
                cards += observations[i, VIEW_SIZE + f.RANKS_AT + rank * f.RANK_SIZE + f.LEGAL] != 0
    return cards


@kernel
def _fill(
    observations: Array,
    decisions: Array,
    discards: Array,
    cards: Array,
    rows: Array,
    discard_places: Array,
    card_places: Array,
    card_owners: Array,
) -> None:
    observations, decisions = borrowed(observations), borrowed(decisions)
    discards, cards, d, c = borrowed(discards), borrowed(cards), len(discards), 0
    for i in range(len(rows)):
        observation, first_place = observations[rows[i]], rows[i] * N_ACTIONS
        features, decision = observation[VIEW_SIZE:], decisions[i]
        for k in range(COUNT_AT):
            decision[k] = features[k]
        if i < d:
            _fill_discards(discards[i], decision, observation, features)
            for option in range(N_DISCARDS):
                discard_places[i, option] = first_place + option
            continue
        ranks = _fill_cards(cards[c:], decision, features)
        while ranks:
            card_places[c], card_owners[c] = first_place + N_DISCARDS + lowest_bit(ranks), i - d
            ranks, c = ranks & (ranks - 1), c + 1  # clears the lowest bit


@kernel
def _fill_discards(out: Array, decision: Array, observation: Array, features: Array) -> None:
    ranks, best = scratch(6, np.uint8), 0
    for place in range(6):
        ranks[place] = rank_of(int(observation[HAND_AT + place] * CARD_UNIT) - 1)
    for option in range(N_DISCARDS):
        for k in range(f.DISCARD_SIZE):
            out[option, k] = features[f.DISCARDS_AT + option * f.DISCARD_SIZE + k]
        for i in range(4):
            out[option, KEPT_AT + ranks[KEPT[option, i]]] += 1
        for i in range(2):
            out[option, THROWN_AT + ranks[THROWN[option, i]]] += 1
        if out[option, f.FULL_GAP] > out[best, f.FULL_GAP]:
            best = option
    for k in range(f.DISCARD_SIZE):
        decision[BEST_DISCARD_AT + k] = out[best, k]


@kernel
def _fill_cards(out: Array, decision: Array, features: Array) -> int:
    """Returns the ranks that may be laid, as a bit set."""
    count = min(round(features[f.PLAY_AT + f.COUNT] * MAX_COUNT), MAX_COUNT - 1)
    decision[COUNT_AT + count] = 1
    ranks = n = best = 0
    for rank in range(13):
        at = f.RANKS_AT + rank * f.RANK_SIZE
        if not features[at + f.LEGAL]:
            continue
        ranks |= 1 << rank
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
    for k in range(f.RANK_SIZE if n else 0):
        decision[BEST_RANK_AT + k] = out[best, k]
    return ranks
