"""The opponent model: how a player keeps, throws and lays cards.

The chance that a card is laid is a softmax over the cards that fit. A card's score is a sum of weights, one
for each of a few facts about it: the count it makes, the cards before it, the other cards in the hand.
"""

from collections.abc import Mapping
from itertools import accumulate

import numpy as np

from crib_env.core.deck import HANDS, copies, one, pips
from crib_env.core.jit import Array, Record, kernel
from crib_env.core.scoring import MAX_COUNT, fits, points_by_rank
from crib_env.errors import CribError
from crib_env.model.statistics import STATISTICS

STAGES = 6  # the role, and whether 4, 3 or 2 cards are held
MOODS = 9  # for each player, whether the finish is far, near or within pegging
COUNTS = MAX_COUNT + 1

# Where each group of weights starts.
BY_COUNT, BY_PILE, BY_POINTS, BY_MOOD, BY_HAND, WITH_COUNT, WITH_LAST, WITH_RANK, N_WEIGHTS = accumulate(
    [
        0,
        STAGES * COUNTS * 13,
        STAGES * 256 * 13,
        STAGES * MOODS * 16,
        STAGES * MOODS * COUNTS,
        STAGES * len(HANDS) * 4,
        STAGES * COUNTS * 13,
        STAGES * 14 * 13 * 13,
        STAGES * 13 * 13,
    ]
)
MOST_TERMS = 5 + 3 * 3
WINS = 15  # in place of the points of a card that ends the game

# `keeps`, `throws` and `pegs` are as in the statistics, but of this player.
SHAPES = {"weights": (N_WEIGHTS,), **{name: STATISTICS[name] for name in ("keeps", "throws", "pegs")}}
OPPONENT_MODEL = np.dtype([(name, np.float32, shape) for name, shape in SHAPES.items()])
MOST_WEIGHT = 40.0  # beyond this, the exponential of a card's score could overflow

# What the player on turn can see, besides their own hand.
TURN = np.dtype(
    [
        ("pile", np.int64),
        ("count", np.int64),
        ("laid", np.int64),  # the tally of the cards that this player has laid
        ("n_laid", np.int64),
        ("role", np.int64),
        ("need", np.int64),
        ("other_need", np.int64),
    ]
)

HAND_TALLIES = (1 << 4 * HANDS.astype(np.int64)).sum(axis=1)


def check_range(opponent: Mapping[str, Array]) -> None:
    """Refuse an opponent model from outside, of the right shapes, under which some play is impossible."""
    least = min(opponent["keeps"].min(), opponent["throws"].min())
    if least <= 0 or opponent["pegs"].min() < 0 or np.abs(opponent["weights"]).max() > MOST_WEIGHT:
        raise CribError("its opponent model is out of range.")


@kernel
def _nearness(need: int) -> int:
    return int(need <= 16) + int(need <= 5)


@kernel
def fill_terms(terms: Array, turn: Record, row: int, place: int, points: int) -> int:
    """List the weights that score laying the rank at `place` in row `row` of HANDS. Returns how many."""
    rank, stage = HANDS[row, place], 3 * turn["role"] + turn["n_laid"]
    count = stage * COUNTS + turn["count"] + pips(rank)
    mood = 3 * _nearness(turn["need"]) + _nearness(turn["other_need"])
    terms[0] = BY_COUNT + count * 13 + rank
    terms[1] = BY_PILE + (stage * 256 + (turn["pile"] & 255)) * 13 + rank
    terms[2] = BY_POINTS + (stage * MOODS + mood) * 16 + (WINS if points >= turn["need"] else points)
    terms[3] = BY_MOOD + count * MOODS + mood
    terms[4] = BY_HAND + (stage * len(HANDS) + row) * 4 + place
    n, others = 5, HAND_TALLIES[row] - turn["laid"] - one(rank)
    for i in range(4):
        other = HANDS[row, i]
        if copies(others, other):
            others -= one(other)
            terms[n] = WITH_COUNT + count * 13 + other
            terms[n + 1] = WITH_LAST + ((stage * 14 + (turn["pile"] & 15)) * 13 + rank) * 13 + other
            terms[n + 2] = WITH_RANK + (stage * 13 + rank) * 13 + other
            n += 3
    return n


@kernel
def playable(turn: Record, row: int) -> int:
    """The places in a row of HANDS whose rank may be laid, as a bit set. A rank has only its first place."""
    left, places = HAND_TALLIES[row] - turn["laid"], 0
    for place in range(4):
        rank = HANDS[row, place]
        first = place == 0 or rank != HANDS[row, place - 1]
        places |= (first and copies(left, rank) > 0 and fits(turn["count"], rank)) << place
    return places


@kernel
def fill_chances(chances: Array, terms: Array, turn: Record, row: int, opponent: Record) -> int:
    """Set `chances[place]` to the chance that a player who kept `row` lays that rank. Returns `playable`."""
    places = playable(turn, row)
    if places & (places - 1) == 0:
        for place in range(4):
            chances[place] = places >> place & 1
        return places
    points, total = points_by_rank(turn["pile"], turn["count"]), 0.0
    for place in range(4):
        chances[place] = 0.0
        if places >> place & 1:
            score = np.float32(0)
            for i in range(fill_terms(terms, turn, row, place, copies(points, HANDS[row, place]))):
                score += opponent["weights"][terms[i]]
            chances[place] = np.exp(score)
            total += chances[place]
    for place in range(4):
        chances[place] /= total
    return places
