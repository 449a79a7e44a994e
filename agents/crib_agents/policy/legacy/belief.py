"""The belief over the hidden cards: the opponent's four ranks, their suits, and the crib."""

from math import comb

import numpy as np

from crib_agents.policy.legacy.opponent_model import (
    HAND_TALLIES,
    MOST_TERMS,
    PAIRS,
    TURN,
    fill_chances,
    fill_turns,
    keep_odds_at,
)
from crib_env.core.deck import HAND_INDEX, HANDS, JACK, NO_CARD, copies, one, pips, rank_of, suit_of
from crib_env.core.scoring import (
    MAX_SHOW,
    RANK_POINTS,
    fits,
    go_points,
    heels_points,
    nobs_points,
    peg_points,
    push,
)
from crib_env.core.view import opp_go_room, unseen_tally
from crib_env.jit import Array, Record, kernel
from crib_env.jit.intrinsics import scratch

SHOWS = MAX_SHOW + 2  # room for each count, and for an estimate that adds suits to the best
CHOOSE = np.array([[comb(n, k) for k in range(5)] for n in range(5)], np.float64)
LIKELIHOOD_FLOOR = 0.003  # added to the chance of each card laid, so that no odd play rules out a hand
FLUSHES = 0.025  # the share of kept hands that are of one suit
SUITED = 0.044  # the chance that a throw of two ranks completes a flush in the crib


@kernel
def list_hands(rows: Array, weights: Array, view: Record, opponent: Record) -> tuple[int, Array]:
    """List the rows of HANDS that the opponent may have kept, with their posterior probabilities.

    Each is in proportion to how often players keep the row, the ways to hold it, and the likelihood of the
    plays and goes seen. Returns the number of rows, and the result of `keep_odds_at` for this deal.
    """
    unseen, room, laid = unseen_tally(view), opp_go_room(view), their_laid(view)
    turns = np.zeros(8, TURN)
    fill_turns(turns, view["plays"], view["mine"], view["n_played"], int(view["dealer"]), view["starter"])
    mine, theirs = _restore_needs(turns, view)
    odds = keep_odds_at(1 - int(view["dealer"]), theirs, mine, opponent)
    chances, terms, total, n = scratch(4, np.float64), scratch(MOST_TERMS, np.int64), 0.0, 0
    for row in range(len(HANDS)):
        weight = ways_to_hold(row, laid, unseen, room)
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
def their_laid(view: Record) -> int:
    """The tally of the cards that the opponent has laid."""
    laid = 0
    for i in range(view["n_played"]):
        laid += 0 if view["mine"][i] else one(rank_of(view["plays"][i]))
    return laid


@kernel
def ways_to_hold(row: int, laid: int, unseen: int, room: int) -> float:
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
def _restore_needs(turns: Array, view: Record) -> tuple[int, int]:
    """Set the needs of each turn, as the opponent saw them. Returns (mine, theirs) at the discard."""
    mine, theirs = view["target"] - view["my_score"], view["target"] - view["opp_score"]
    for i in range(view["n_played"] - 1, -1, -1):
        turn, rank = turns[i], rank_of(view["plays"][i])
        count = turn["count"] + pips(rank)
        goes_on = (
            view["count"] > 0 if i + 1 == view["n_played"] else fits(count, rank_of(view["plays"][i + 1]))
        )
        points = peg_points(push(turn["pile"], rank), count) + (0 if goes_on else go_points(count))
        mine, theirs = mine + points * view["mine"][i], theirs + points * (1 - view["mine"][i])
        turn["need"], turn["other_need"] = theirs, mine
    heels = 0 if view["starter"] == NO_CARD else heels_points(rank_of(view["starter"]))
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
def fill_crib(chances: Array, x: int, y: int, starter: int, throws: Array, for_a_jack: float) -> None:
    """Set the chance of each count of a crib, from my two cards and the chance of each of their `throws`.

    `for_a_jack` is the chance that any one unseen jack is the starter's.
    """
    for points in range(SHOWS):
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
        chances[min(points + 5, SHOWS - 1)] += throws[i] * flush
