"""The look-ahead's model of the opponent: which ranks it keeps and throws at each score, and `laying`.

The first part is a low-rank log-linear model. Every set of ranks, kept or thrown, has a vector of factors,
and so has every role and pair of needs. The exponential of their dot product is the set's *odds*: how much
likelier it is to be chosen than by chance.
"""

from collections.abc import Mapping
from itertools import accumulate

import numpy as np

from crib_env.core.deck import FULL_PACK, HANDS, copies, one, pips, rank_of
from crib_env.core.scoring import EMPTY_PILE, MAX_COUNT, RANK_POINTS, fits, points_by_rank, push
from crib_env.jit import Array, Record, kernel
from crib_env.statistics import HAND_WAYS
from crib_env.statistics.board import MAX_NEED, SIZE

# JOINED
# The part of the opponent model that says which card a player lays.
#
# The chance is a softmax over the cards that fit. A card's score is a sum of weights, one for each of a few
# facts about it: the count that it makes, the cards before it, the other cards held, and the score.
# Play changes quickly with the need near the finish, and slowly far from it.
KNOTS = np.array([1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 17, 20, 25, 31, 40, 52, 66, 82, 100, MAX_NEED])
LEVELS = len(KNOTS)
LEVEL = np.abs(np.arange(SIZE)[:, None] - KNOTS).argmin(axis=1)  # the nearest knot to each need
SHORTFALLS = 4

STAGES = 6  # the role, and whether 4, 3 or 2 cards are held
COUNTS = MAX_COUNT + 1
# The score enters twice. The coarse form says whether each player is within pegging of the finish, and
# whether the hand counts out. The fine form has more values, and so is crossed with fewer facts.
COARSE_SCORES = 3 * 3 * 2
_STEPS = np.array([0, 1, 2, 3, 3, 4, 4, 4, 5, 5, 5, 6, 6, 6, 7, 7, 7, 8, 8, 8, 8])  # a bin for each level
assert len(_STEPS) == LEVELS
FINE_SCORES = 9 * 9 * SHORTFALLS
# The bins for the points that a card pegs, of which the last is for going out, and for `_outs`.
POINTS, OUTS = 8, 10

_SIZES = [
    STAGES * COARSE_SCORES * COUNTS * 13,
    STAGES * 14 * 14 * 13,
    STAGES * FINE_SCORES * POINTS,
    STAGES * FINE_SCORES * OUTS,
    STAGES * FINE_SCORES * 13,
    STAGES * len(HANDS) * 4,
    STAGES * COARSE_SCORES * COUNTS * 13,
    STAGES * 14 * 13 * 13,
    STAGES * COARSE_SCORES * 13 * 13,
]
# Where each group of weights starts.
BY_COUNT, BY_PILE, BY_POINTS, BY_OUTS, BY_RANK, BY_HAND, WITH_COUNT, WITH_LAST, WITH_RANK, N_WEIGHTS = (
    accumulate([0, *_SIZES])
)
MOST_TERMS = 6 + 3 * 3

# What the player on turn can see, besides their own hand.
TURN = np.dtype(
    [
        ("pile", np.int64),
        ("laid", np.int64),  # the tally of the cards that this player has laid
        ("other_laid", np.int64),
        ("need", np.int16),
        ("other_need", np.int16),
        ("count", np.int8),
        ("n_laid", np.int8),
        ("role", np.int8),
        ("starter", np.int8),  # its rank
    ]
)

HAND_TALLIES = (1 << 4 * HANDS.astype(np.int64)).sum(axis=1)  # the tally of each row of HANDS
_ONES = FULL_PACK >> 2  # the tally of one card of each rank


@kernel
def level(need: int) -> int:
    return LEVEL[min(max(need, 0), MAX_NEED)]


@kernel
def shortfall(need: int, show: int) -> int:
    """How far a hand that counts `show` falls short of `need`, in bins: 0, 1 to 2, 3 to 6, or more."""
    return int(need > show) + int(need > show + 2) + int(need > show + 6)


@kernel
def _outs(turn: Record, row: int, rank: int) -> int:
    """How many unseen cards would answer `rank` by pegging out, or by pegging at all if that is far off."""
    least = turn["other_need"] if 2 <= turn["other_need"] <= 6 else 2
    replies = points_by_rank(push(turn["pile"], rank), turn["count"] + pips(rank))
    # Each rank has four bits. Adding 8 - least sets the top bit of those whose reply pegs at least `least`,
    # and times 15 widens that bit to a mask of the rank.
    enough = ((((replies & 7 * _ONES) + (8 - least) * _ONES) | replies) >> 3 & _ONES) * 15
    unseen = (FULL_PACK - HAND_TALLIES[row] - turn["other_laid"]) & enough
    # The sum of the tally's digits: first within each byte, and then over the bytes.
    by_byte = (unseen + (unseen >> 4)) & 0x0F0F0F0F0F0F0F
    return by_byte % 255


@kernel
def fill_terms(terms: Array, turn: Record, row: int, place: int, points: int) -> int:
    """List the weights that score laying the rank at `place` in row `row` of HANDS. Returns how many."""
    rank, stage = HANDS[row, place], 3 * turn["role"] + turn["n_laid"]
    need, other_need = turn["need"], turn["other_need"]
    short = shortfall(need, RANK_POINTS[row, turn["starter"]])
    near = 3 * (int(need <= 2) + int(need <= 6)) + int(other_need <= 2) + int(other_need <= 6)
    coarse = (2 * near + int(short == 0)) * STAGES + stage
    fine = ((9 * _STEPS[level(need)] + _STEPS[level(other_need)]) * SHORTFALLS + short) * STAGES + stage
    # `pile & 15` is the last card laid, and `pile >> 4 & 15` is the one before it.
    count, last = coarse * COUNTS + turn["count"] + pips(rank), stage * 14 + (turn["pile"] & 15)
    terms[0] = BY_COUNT + count * 13 + rank
    terms[1] = BY_PILE + (last * 14 + (turn["pile"] >> 4 & 15)) * 13 + rank
    terms[2] = BY_POINTS + fine * POINTS + (POINTS - 1 if points >= need else min(points, POINTS - 2))
    terms[3] = BY_OUTS + fine * OUTS + min((_outs(turn, row, rank) + 1) >> 1, OUTS - 1)
    terms[4] = BY_RANK + fine * 13 + rank
    terms[5] = BY_HAND + (stage * len(HANDS) + row) * 4 + place
    n, others = 6, HAND_TALLIES[row] - turn["laid"] - one(rank)
    for i in range(4):
        other = HANDS[row, i]
        if copies(others, other):
            others -= one(other)
            terms[n] = WITH_COUNT + count * 13 + other
            terms[n + 1] = WITH_LAST + (last * 13 + rank) * 13 + other
            terms[n + 2] = WITH_RANK + (coarse * 13 + rank) * 13 + other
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
    if places & (places - 1) == 0:  # at most one bit is set, so there is no choice
        for place in range(4):
            chances[place] = places >> place & 1
        return places
    points, total = points_by_rank(turn["pile"], turn["count"]), 0.0
    for place in range(4):
        chances[place] = 0.0
        if places >> place & 1:
            score = np.float32(0)
            for i in range(fill_terms(terms, turn, row, place, copies(points, HANDS[row, place]))):
                score += opponent["laying"][terms[i]]
            chances[place] = np.exp(min(max(score, np.float32(-80)), np.float32(80)))
            total += chances[place]
    for place in range(4):
        chances[place] /= total
    return places


@kernel
def fill_turns(turns: Array, plays: Array, by: Array, n: int, dealer: int, starter: int) -> None:
    """Set `turns[i]` to what the player `by[i]` saw before laying `plays[i]`. The needs are left unset."""
    pile, count = EMPTY_PILE, 0
    for i in range(n):
        turn, rank = turns[i], rank_of(plays[i])
        if not fits(count, rank):
            pile, count = EMPTY_PILE, 0
        turn["pile"], turn["count"], turn["role"], turn["starter"] = (
            pile,
            count,
            by[i] == dealer,
            rank_of(starter),
        )
        turn["laid"] = turn["other_laid"] = turn["n_laid"] = 0
        for k in range(i):
            if by[k] == by[i]:
                turn["laid"] += one(rank_of(plays[k]))
                turn["n_laid"] += 1
            else:
                turn["other_laid"] += one(rank_of(plays[k]))
        pile, count = push(pile, rank), count + pips(rank)


@kernel
def drop_rare(chances: Array, rare: float) -> None:
    """Set the chances below `rare` to 0, and normalise the rest. The largest is always kept."""
    least, kept = min(rare, max(chances[0], chances[1], chances[2], chances[3])), 0.0
    for place in range(4):
        chances[place] *= chances[place] >= least
        kept += chances[place]
    for place in range(4):
        chances[place] /= kept


PAIRS = np.array([(a, b) for a in range(13) for b in range(a, 13)])
PAIR_WAYS = np.where(PAIRS[:, 0] == PAIRS[:, 1], 6, 16)
# The number of ways to be dealt each set of ranks: those of HANDS, and then those of PAIRS.
WAYS = np.concatenate([HAND_WAYS, PAIR_WAYS]).astype(np.float64)
FLOOR = 0.004  # added to all odds, so that unusual choices stay possible

# A leading 2 is the opponent's role.
_SHAPES = {
    "keep_odds": (2, LEVELS, LEVELS, len(WAYS)),
    "spared": (2, len(PAIRS), 13),  # given the pair thrown, the chance that a card of a rank was not kept
    "laying": (N_WEIGHTS,),
}
OPPONENT_MODEL = np.dtype([(name, np.float32, shape) for name, shape in _SHAPES.items()], align=True)


def packed(arrays: Mapping[str, Array]) -> Array:
    """For kernels: an array of one OPPONENT_MODEL record."""
    model = np.zeros(1, OPPONENT_MODEL)
    model["spared"], model["laying"] = arrays["spared"], arrays["laying"]
    model["keep_odds"] = keep_odds(arrays["score_factors"], arrays["rank_factors"])
    return model


def keep_odds(by_score: Array, by_ranks: Array) -> Array:
    """The odds of every set of ranks, by [role, the level of its need, the level of the other's need]."""
    odds = np.exp((by_score.astype(np.float64) @ by_ranks.astype(np.float64)[:, None]).clip(-80, 80))
    for part in (slice(len(HANDS)), slice(len(HANDS), None)):
        odds[..., part] *= WAYS[part].sum() / (odds[..., part] @ WAYS[part])[..., None]
    return odds + FLOOR


@kernel
def keep_odds_at(role: int, need: int, other_need: int, opponent: Record) -> Array:
    """How much likelier than chance each row of HANDS is to be kept, then each of PAIRS thrown."""
    return opponent["keep_odds"][role, level(need), level(other_need)]


@kernel
def fill_throws(out: Array, odds: Array, role: int, unseen: int, laid: int, opponent: Record) -> None:
    """Set the chance that each of PAIRS was thrown, by a player who has `laid` some cards (a tally).

    The rest of their six came from the tally `unseen`.
    """
    total = 0.0
    for i in range(len(PAIRS)):
        a, b = PAIRS[i, 0], PAIRS[i, 1]
        ways = copies(unseen, a) * (copies(unseen, b) - (a == b)) / (1 + (a == b))
        out[i] = ways * odds[len(HANDS) + i]
        for rank in range(13):
            spared = opponent["spared"][role, i, rank]
            for n in range(4 - copies(unseen, rank)):
                out[i] *= 1 - spared + FLOOR if n < copies(laid, rank) else spared
        total += out[i]
    for i in range(len(PAIRS)):
        out[i] /= total
