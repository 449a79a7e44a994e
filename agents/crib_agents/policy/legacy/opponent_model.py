"""The look-ahead's fixed model of the opponent, and the belief over the hidden cards that follows from it.

Which ranks it keeps and throws is a low-rank log-linear model. Every set of ranks has a vector of factors,
and so has every role and pair of needs. The exponential of their dot product is the set's *odds*: how much
likelier it is to be chosen than by chance.

Which card it lays is a softmax over the cards that fit. A card's score is a sum of weights, one for each of a
few facts about it: the count that it makes, the cards before it, the other cards held, and the score.
"""

from collections.abc import Mapping
from itertools import accumulate
from math import comb

import numpy as np

from crib_env.core.deck import FULL_PACK, HAND_INDEX, HANDS, JACK, copies, one, pips, rank_of, suit_of
from crib_env.core.hidden import laid_by, unseen_cards
from crib_env.core.scoring import (
    EMPTY_PILE,
    MAX_COUNT,
    MAX_SHOW,
    RANK_POINTS,
    fits,
    go_points,
    heels_points,
    nobs_points,
    peg_points,
    points_by_rank,
    push,
)
from crib_env.core.view import opp_go_room, opp_laid_tally, unseen_tally
from crib_env.jit import Array, Record, kernel
from crib_env.jit.intrinsics import scratch
from crib_env.statistics import HAND_WAYS
from crib_env.statistics.board import MAX_NEED, SIZE

# Play changes quickly with the need near the finish, and slowly far from it.
KNOTS = np.array([1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 17, 20, 25, 31, 40, 52, 66, 82, 100, MAX_NEED])
LEVELS = len(KNOTS)
LEVEL = np.abs(np.arange(SIZE)[:, None] - KNOTS).argmin(axis=1)  # the nearest knot to each need
SHORTFALLS = 4  # bins for how far a hand falls short of the need: 0, 1 to 2, 3 to 6, or more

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

# What the opponent can see at its turn, besides its own hand.
TURN = np.dtype(
    [
        ("pile", np.int64),
        ("laid", np.int64),  # the tally of the cards that it has laid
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

PAIRS = np.array([(a, b) for a in range(13) for b in range(a, 13)])
PAIR_WAYS = np.where(PAIRS[:, 0] == PAIRS[:, 1], 6, 16)
# The number of ways to be dealt each set of ranks: those of HANDS, and then those of PAIRS.
WAYS = np.concatenate([HAND_WAYS, PAIR_WAYS]).astype(np.float64)
FLOOR = 0.004  # added to all odds, so that unusual choices stay possible

# A leading 2 is its role. `spared` is the chance, given a throw, that a card of a rank was not kept.
OPPONENT_MODEL = np.dtype(
    [
        ("keep_odds", np.float32, (2, LEVELS, LEVELS, len(WAYS))),  # by the levels of its need and of mine
        ("spared", np.float32, (2, len(PAIRS), 13)),
        ("laying", np.float32, (N_WEIGHTS,)),
    ],
    align=True,
)

SHOW_COUNTS = MAX_SHOW + 2  # room for each count, and for an estimate that adds suits to the best
CHOOSE = np.array([[comb(n, k) for k in range(5)] for n in range(5)], np.float64)
LIKELIHOOD_FLOOR = 0.003  # added to the chance of each card laid, so that no odd play rules out a hand
FLUSHES = 0.025  # the share of kept hands that are of one suit
SUITED = 0.044  # the chance that a throw of two ranks completes a flush in the crib


def packed(arrays: Mapping[str, Array]) -> Array:
    """For kernels: an array of one OPPONENT_MODEL record."""
    by_score, by_ranks = (arrays[name].astype(np.float64) for name in ("score_factors", "rank_factors"))
    odds = np.exp((by_score @ by_ranks[:, None]).clip(-80, 80))
    for part in (slice(len(HANDS)), slice(len(HANDS), None)):
        odds[..., part] *= WAYS[part].sum() / (odds[..., part] @ WAYS[part])[..., None]
    model = np.zeros(1, OPPONENT_MODEL)
    model["keep_odds"], model["spared"], model["laying"] = odds + FLOOR, arrays["spared"], arrays["laying"]
    return model


# Which card it lays


@kernel
def _level(need: int) -> int:
    return LEVEL[min(max(need, 0), MAX_NEED)]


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
def _fill_terms(terms: Array, turn: Record, row: int, place: int, points: int) -> int:
    """List the weights that score laying the rank at `place` in row `row` of HANDS. Returns how many."""
    rank, stage = HANDS[row, place], 3 * turn["role"] + turn["n_laid"]
    need, other_need = turn["need"], turn["other_need"]
    show = RANK_POINTS[row, turn["starter"]]
    short = int(need > show) + int(need > show + 2) + int(need > show + 6)
    near = 3 * (int(need <= 2) + int(need <= 6)) + int(other_need <= 2) + int(other_need <= 6)
    coarse = (2 * near + int(short == 0)) * STAGES + stage
    fine = ((9 * _STEPS[_level(need)] + _STEPS[_level(other_need)]) * SHORTFALLS + short) * STAGES + stage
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
def _playable(turn: Record, row: int) -> int:
    """The places in a row of HANDS whose rank may be laid, as a bit set. A rank has only its first place."""
    left, places = HAND_TALLIES[row] - turn["laid"], 0
    for place in range(4):
        rank = HANDS[row, place]
        first = place == 0 or rank != HANDS[row, place - 1]
        places |= (first and copies(left, rank) > 0 and fits(turn["count"], rank)) << place
    return places


@kernel
def fill_chances(chances: Array, terms: Array, turn: Record, row: int, opponent: Record) -> int:
    """Set `chances[place]` to the chance that a player who kept `row` lays that rank. Returns `_playable`."""
    places = _playable(turn, row)
    if places & (places - 1) == 0:  # at most one bit is set, so there is no choice
        for place in range(4):
            chances[place] = places >> place & 1
        return places
    points, total = points_by_rank(turn["pile"], turn["count"]), 0.0
    for place in range(4):
        chances[place] = 0.0
        if places >> place & 1:
            score = np.float32(0)
            for i in range(_fill_terms(terms, turn, row, place, copies(points, HANDS[row, place]))):
                score += opponent["laying"][terms[i]]
            chances[place] = np.exp(min(max(score, np.float32(-80)), np.float32(80)))
            total += chances[place]
    for place in range(4):
        chances[place] /= total
    return places


@kernel
def drop_rare(chances: Array, rare: float) -> None:
    """Set the chances below `rare` to 0, and normalise the rest. The largest is always kept."""
    least, kept = min(rare, max(chances[0], chances[1], chances[2], chances[3])), 0.0
    for place in range(4):
        chances[place] *= chances[place] >= least
        kept += chances[place]
    for place in range(4):
        chances[place] /= kept


# What it holds: its four ranks, their suits, and the crib


@kernel
def list_hands(rows: Array, weights: Array, view: Record, opponent: Record) -> tuple[int, Array]:
    """List the rows of HANDS that the opponent may have kept, with their posterior probabilities.

    Each is in proportion to how often players keep the row, the ways to hold it, and the likelihood of the
    plays and goes seen. Returns the number of rows, and this deal's odds of each keep and throw.
    """
    unseen, room, laid = unseen_tally(view), opp_go_room(view), opp_laid_tally(view)
    turns = np.zeros(8, TURN)
    mine, theirs = _fill_turns(turns, view)
    odds = opponent["keep_odds"][1 - int(view["dealer"]), _level(theirs), _level(mine)]
    chances, terms, total, n = scratch(4, np.float64), scratch(MOST_TERMS, np.int64), 0.0, 0
    for row in range(len(HANDS)):
        weight = _ways_to_hold(row, laid, unseen, room)
        if weight == 0:
            continue
        for i in range(view["n_played"]):
            if not view["mine"][i]:
                fill_chances(chances, terms, turns[i], row, opponent)
                place = 0
                while HANDS[row, place] != rank_of(view["plays"][i]):
                    place += 1
                weight *= chances[place] + LIKELIHOOD_FLOOR
        rows[n], weights[n] = row, weight * odds[row]
        total, n = total + weights[n], n + 1
    for i in range(n):
        weights[i] /= total
    return n, odds


@kernel
def _ways_to_hold(row: int, laid: int, unseen: int, room: int) -> float:
    """How many sets of unseen cards complete the cards laid to this row, with none that fits in `room`."""
    # Set the top bit of each rank's four bits. The subtraction clears it only if more cards of that rank were
    # laid than the row holds.
    guards = 0x8888888888888
    if (HAND_TALLIES[row] + guards - laid) & guards != guards:
        return 0.0
    left, ways = HAND_TALLIES[row] - laid, 1.0
    for place in range(4):
        rank = HANDS[row, place]
        n = copies(left, rank)
        if n > 0:
            ways *= CHOOSE[copies(unseen, rank), n] * (pips(rank) > room)
            left -= n * one(rank)
    return ways


@kernel
def _fill_turns(turns: Array, view: Record) -> tuple[int, int]:
    """Set `turns[i]` to what the opponent saw before play i. Returns my need and theirs at the discard."""
    pile, count, n = EMPTY_PILE, 0, view["n_played"]
    my_cards = their_cards = n_laid = 0
    for i in range(n):
        turn, rank = turns[i], rank_of(view["plays"][i])
        if not fits(count, rank):
            pile, count = EMPTY_PILE, 0
        turn["pile"], turn["count"] = pile, count
        turn["role"], turn["starter"] = not view["dealer"], rank_of(view["starter"])
        turn["laid"], turn["other_laid"], turn["n_laid"] = their_cards, my_cards, n_laid
        if view["mine"][i]:
            my_cards += one(rank)
        else:
            their_cards, n_laid = their_cards + one(rank), n_laid + 1
        pile, count = push(pile, rank), count + pips(rank)

    mine, theirs = view["target"] - view["my_score"], view["target"] - view["opp_score"]
    for i in range(n - 1, -1, -1):  # take back the points of each card
        turn, rank = turns[i], rank_of(view["plays"][i])
        count = turn["count"] + pips(rank)
        goes_on = view["count"] > 0 if i + 1 == n else fits(count, rank_of(view["plays"][i + 1]))
        points = peg_points(push(turn["pile"], rank), count) + (0 if goes_on else go_points(count))
        mine, theirs = mine + points * view["mine"][i], theirs + points * (1 - view["mine"][i])
        turn["need"], turn["other_need"] = theirs, mine
    heels = heels_points(rank_of(view["starter"]))
    return mine + heels * view["dealer"], theirs + heels * (not view["dealer"])


@kernel
def flush_chance(view: Record) -> float:
    """The chance that the opponent's four cards are of one suit, given those they have laid."""
    suits = n = 0
    for i in range(view["n_played"]):
        if not view["mine"][i]:
            suits, n = suits | 1 << suit_of(view["plays"][i]), n + 1
    if suits & (suits - 1):  # they have laid more than one suit
        return 0.0
    by_accident = (1.0, 1.0, 0.22, 0.04, 0.0)[n]  # the chance that n cards of another hand share a suit
    return FLUSHES / (FLUSHES + (1 - FLUSHES) * by_accident)


@kernel
def nobs_chances(view: Record) -> tuple[float, float]:
    """Whether the opponent has laid the starter's jack, and the chance that any one unseen jack is it."""
    jack = 4 * JACK + suit_of(view["starter"])
    theirs, unseen = laid_by(view, False) >> jack & 1, unseen_cards(view) >> jack & 1
    return 1.0 * theirs, 1 / copies(unseen_tally(view), JACK) if unseen else 0.0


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


@kernel
def fill_crib(chances: Array, x: int, y: int, starter: int, throws: Array, for_a_jack: float) -> None:
    """Set the chance of each count of a crib, from my two cards and the chance of each of their `throws`.

    `for_a_jack` is the chance that any one unseen jack is the starter's.
    """
    for points in range(SHOW_COUNTS):
        chances[points] = 0.0
    nobs = nobs_points(x, starter) + nobs_points(y, starter)
    suited = SUITED if suit_of(x) == suit_of(y) == suit_of(starter) else 0.0
    for i in range(len(PAIRS)):
        if throws[i] == 0:  # it may need a fifth five, which would count more than there is room for
            continue
        a, b = PAIRS[i, 0], PAIRS[i, 1]
        points = RANK_POINTS[HAND_INDEX[rank_of(x), rank_of(y), a, b], rank_of(starter)] + nobs
        their_nobs = for_a_jack * ((a == JACK) + (b == JACK))
        flush = suited * (a != b)
        chances[points] += throws[i] * (1 - their_nobs) * (1 - flush)
        chances[points + 1] += throws[i] * their_nobs * (1 - flush)
        chances[min(points + 5, SHOW_COUNTS - 1)] += throws[i] * flush
