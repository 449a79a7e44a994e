"""What the hidden cards may be: the opponent's four ranks, their suits, and the crib."""

from math import comb

import numpy as np

from crib_env.core.deck import HAND_INDEX, HANDS, JACK, copies, one, pips, rank_of, suit_of
from crib_env.core.jit import Array, Record, kernel
from crib_env.core.scoring import EMPTY_PILE, RANK_POINTS, fits, peg_points, push
from crib_env.core.view import opp_go_room, unseen_tally
from crib_env.model.opponent import HAND_TALLIES, MOST_TERMS, TURN, fill_chances

WAYS = np.array([[comb(n, k) for k in range(5)] for n in range(5)], np.float64)
SURPRISE = 0.01  # every legal card keeps this much chance, since no model knows every player
FLUSHES = 0.025  # the share of kept hands that are of one suit


@kernel
def fill_belief(weights: Array, view: Record, opponent: Record) -> None:
    """Set `weights[row]` to the chance that the opponent kept that row of HANDS.

    It is how often players keep it, times the ways to hold it, times the chance of the plays and goes seen.
    """
    role, unseen, room, laid = 1 - int(view["dealer"]), unseen_tally(view), opp_go_room(view), 0
    for i in range(view["n_played"]):
        laid += 0 if view["mine"][i] else one(rank_of(view["plays"][i]))
    for row in range(len(HANDS)):
        weights[row] = opponent["keeps"][role, row] * _ways(row, laid, unseen, room)

    turn = np.zeros(1, TURN)[0]
    chances, terms = np.empty(4), np.empty(MOST_TERMS, np.int64)
    turn["role"], turn["pile"] = role, EMPTY_PILE
    for i in range(view["n_played"]):
        rank = rank_of(view["plays"][i])
        if not fits(turn["count"], rank):
            turn["pile"], turn["count"] = EMPTY_PILE, 0
        if not view["mine"][i]:
            _set_needs(turn, view, i)
            for row in range(len(HANDS)):
                if weights[row] > 0:
                    fill_chances(chances, terms, turn, row, opponent)
                    place = 0
                    while HANDS[row, place] != rank:
                        place += 1
                    weights[row] *= chances[place] + SURPRISE
            turn["laid"], turn["n_laid"] = turn["laid"] + one(rank), turn["n_laid"] + 1
        turn["pile"], turn["count"] = push(turn["pile"], rank), turn["count"] + pips(rank)
    total = weights.sum()
    for row in range(len(HANDS)):
        weights[row] /= total


@kernel
def _ways(row: int, laid: int, unseen: int, room: int) -> float:
    """How many sets of unseen cards complete the cards laid to this row, with none that fits in `room`."""
    guards = 0x8888888888888  # a guard survives the subtraction unless more were laid than the row holds
    if (HAND_TALLIES[row] + guards - laid) & guards != guards:
        return 0.0
    left, ways = HAND_TALLIES[row] - laid, 1.0
    for place in range(4):
        rank = HANDS[row, place]
        n = copies(left, rank)
        if n > 0:
            ways *= WAYS[copies(unseen, rank), n] * (pips(rank) > room)
            left -= n * one(rank)
    return ways


@kernel
def _set_needs(turn: Record, view: Record, since: int) -> None:
    """The needs before the card `since` was laid, but for any points for goes."""
    turn["need"], turn["other_need"] = view["target"] - view["opp_score"], view["target"] - view["my_score"]
    pile, count = EMPTY_PILE, 0
    for i in range(view["n_played"]):
        rank = rank_of(view["plays"][i])
        if not fits(count, rank):
            pile, count = EMPTY_PILE, 0
        pile, count = push(pile, rank), count + pips(rank)
        if i >= since and view["mine"][i]:
            turn["other_need"] += peg_points(pile, count)
        elif i >= since:
            turn["need"] += peg_points(pile, count)


@kernel
def flush_chance(view: Record) -> float:
    """The chance that the opponent's four cards are of one suit, given those they have laid."""
    suits = n = 0
    for i in range(view["n_played"]):
        if not view["mine"][i]:
            suits, n = suits | 1 << suit_of(view["plays"][i]), n + 1
    if suits & (suits - 1):
        return 0.0
    by_accident = (1.0, 1.0, 0.22, 0.04, 0.0)[n]  # the chance that n cards of another hand share a suit
    return FLUSHES / (FLUSHES + (1 - FLUSHES) * by_accident)


@kernel
def nobs_chances(view: Record) -> tuple[float, float]:
    """Whether the opponent has laid the starter's jack, and the chance that any one unseen jack is it."""
    jack = 4 * JACK + suit_of(view["starter"])
    seen, theirs = (
        view["starter"] == jack or view["discards"][0] == jack or view["discards"][1] == jack,
        False,
    )
    for i in range(6):
        seen |= view["hand"][i] == jack
    for i in range(view["n_played"]):
        seen |= view["plays"][i] == jack
        theirs |= view["plays"][i] == jack and not view["mine"][i]
    return 1.0 * theirs, 0.0 if seen else 1 / copies(unseen_tally(view), JACK)


@kernel
def fill_crib(chances: Array, x: int, y: int, starter: int, unseen: int, nobs: float, throws: Array) -> None:
    """Set the chance of each count of a crib, from the ranks that I threw and the starter's.

    The opponent throws from the tally `unseen`, as `throws` says. `nobs` is the chance that a jack of mine
    scores. The rare crib flush is left out.
    """
    chances[:] = 0
    total = 0.0
    for a in range(13):
        for b in range(a, 13):
            ways = WAYS[copies(unseen, a), 2] if a == b else copies(unseen, a) * copies(unseen, b)
            weight = ways * throws[a, b]
            if weight > 0:
                points = RANK_POINTS[HAND_INDEX[x, y, a, b], starter]
                extra = nobs + (1 - nobs) * 0.25 * ((a == JACK) + (b == JACK)) * (starter != JACK)
                chances[points] += weight * (1 - extra)
                chances[points + 1] += weight * extra
                total += weight
    for points in range(len(chances)):
        chances[points] /= total
