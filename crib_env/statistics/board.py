"""Board values: what each position on the board is worth, as measured from real play, or solved.

A position is given by each player's *need*, the points that they lack to win, so one array serves every
target. A value is the chance to win or, when game points are at stake, the expected game points mapped onto
0..1. Values are solved by dynamic programming, from the chances of each deal's points in a `Statistics`.

An array of *results* holds the chance of each result of the game. It is indexed by [result, my role in the
coming deal, my need, their need].
"""

from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from crib_env.core.engine import (
    DEAL,
    DOUBLE_SKUNK_MARGIN,
    OVER,
    SKUNK_MARGIN,
    crib_points,
    game_points_for,
    hand_points,
)
from crib_env.core.scoring import MAX_SHOW
from crib_env.errors import unknown
from crib_env.jit import Array, Record, kernel

MAX_NEED = 121
SIZE = MAX_NEED + 1  # row and column 0 hold finished games
ROLES = ("pone", "dealer")
PONE, DEALER = range(len(ROLES))
UNKNOWN_SHOW = MAX_SHOW + 1  # in place of a hand's count: the mean over hands
SHOWS = 32  # room for every count and UNKNOWN_SHOW

Stakes = tuple[int, int, int]  # what a win, a skunk and a double skunk are worth
WIN: Stakes = (1, 1, 1)  # the stakes of a player who cares only to win

# The results are cumulative: each means doing at least that well, so their chances fall from first to last.
NO_DOUBLE_SKUNK, NO_SKUNK, WINS, SKUNKS, DOUBLE_SKUNKS = RESULTS = range(5)
_MARGINS = (-DOUBLE_SKUNK_MARGIN, -SKUNK_MARGIN, 0, SKUNK_MARGIN, DOUBLE_SKUNK_MARGIN)

OPPONENTS = ("strong", "ordinary")  # champion-2 and the heuristic, each as champion-2's opponent
MEASURED = Path(__file__).with_name("measured")  # scripts/measure_board.py writes it


# Measured values


@cache
def measured_results(against: str = "strong") -> Array:
    """champion-2's results against one of OPPONENTS. All callers share the array, so do not write to it."""
    if against not in OPPONENTS:
        raise unknown("opponent", against, OPPONENTS)
    return load_file(MEASURED / f"{against}.safetensors")["results"].astype(np.float64)


@cache
def measured_board(stakes: Stakes = WIN, against: str = "strong") -> Array:
    """What those results are worth at `stakes`, by [my role in the coming deal, my need, their need]."""
    return np.tensordot(result_weights(stakes), measured_results(against), 1)


def result_weights(stakes: Stakes) -> Array:
    """What each result adds to the game points, where those are mapped onto 0..1."""
    win, skunk, double = stakes
    return np.array([double - skunk, skunk - win, 2 * win, skunk - win, double - skunk]) / (2 * double)


def results_ignoring_the_score(board: Array) -> Array:
    """The results of two equal players who ignore the score, from the dealer's chances to win.

    To skunk is then to win a race in which the opponent's line is 30 points nearer.
    """
    wins, needs = np.stack([1 - board.T, board]).astype(np.float64), np.arange(SIZE)
    results = np.empty((len(RESULTS), 2, SIZE, SIZE))
    for result, margin in zip(results, _MARGINS, strict=True):
        mine, theirs = (needs - max(-margin, 0)).clip(0), (needs - max(margin, 0)).clip(0)
        result[:] = wins[:, mine[:, None], theirs]
        result[:, (mine[:, None] == 0) & (theirs == 0)] = margin < 0
    return results


# Solved values


@kernel
def on_board(mine: int, theirs: int) -> tuple[int, int]:
    """Two needs as array indices. If one is above MAX_NEED, both are lowered equally to keep the lead."""
    excess = max(mine, theirs) - MAX_NEED
    if excess <= 0:
        return max(mine, 0), max(theirs, 0)
    return max(mine - excess, min(max(mine, 0), 1)), max(theirs - excess, min(max(theirs, 0), 1))


@kernel
def solve_board(totals: Array, goes_out: Array, stakes: Array) -> Array:
    """The dealer's value before a deal, by [dealer's need, pone's need].

    `totals[p, d]` is the chance that a deal gives the pone p and the dealer d. `goes_out[role, n, k]` is the
    chance that the role reaches n points in a deal at a moment when the other has k.
    """
    board = np.full((SIZE, SIZE), 0.5)
    for need in range(1, SIZE):
        board[0, need] = 0.5 + 0.5 * game_points_for(stakes, need) / stakes[2]
        board[need, 0] = 1 - board[0, need]
    most = len(totals)
    for both in range(2, 2 * SIZE):  # the dealer always pegs, so a deal leads to a smaller sum of needs
        for dealer in range(max(1, both - MAX_NEED), min(both, SIZE)):
            pone = both - dealer
            value = 0.0
            for p in range(min(pone, most)):
                if dealer < most:
                    value += goes_out[DEALER, dealer, p] * board[0, pone - p]
                for d in range(1, min(dealer, most)):
                    value += totals[p, d] * (1 - board[pone - p, dealer - d])
            if pone < most:
                for d in range(min(dealer, most)):
                    value += goes_out[PONE, pone, d] * board[dealer - d, 0]
            board[dealer, pone] = value
    return board


@kernel
def after_show(board: Array, dealer: int, pone: int, pone_show: int, dealer_show: int) -> float:
    """The dealer's value when the play leaves these needs. `dealer_show` is hand and crib together."""
    if dealer <= 0 or pone <= pone_show:
        return board[on_board(dealer, pone if dealer <= 0 else 0)]
    if dealer <= dealer_show:
        return board[on_board(0, pone - pone_show)]
    return 1 - board[on_board(pone - pone_show, dealer - dealer_show)]


@kernel
def after_pegging(dealer: int, pone: int, pone_pegs: int, dealer_pegs: int) -> tuple[int, int]:
    """The (dealer's, pone's) needs after pegging. If both would go out, the one with more to spare does."""
    if dealer_pegs < dealer or pone_pegs < pone:
        return max(dealer - dealer_pegs, 0), max(pone - pone_pegs, 0)
    return (0, 1) if dealer * pone_pegs < pone * dealer_pegs else (1, 0)


@kernel
def fill_before_show(out: Array, board: Array, hands: Array, cribs: Array) -> None:
    """Fill `out[role, my need, their need, my hand's count]` with my value just before the show.

    `hands[role]` and `cribs` are the chances of each count for the cards that I cannot see.
    """
    dealer_shows = np.zeros(2 * MAX_SHOW + 1)
    for hand in range(MAX_SHOW + 1):
        for crib in range(MAX_SHOW + 1):
            dealer_shows[hand + crib] += hands[DEALER, hand] * cribs[crib]

    # Values with only the dealer's show, and only the crib, left to count.
    pone_waits, crib_left = np.zeros((SIZE, SIZE)), np.zeros((SIZE, SIZE))
    for mine in range(SIZE):
        for theirs in range(1, SIZE):
            for show in range(len(dealer_shows)):
                pone_waits[mine, theirs] += dealer_shows[show] * (
                    1 - after_show(board, theirs, mine, 0, show)
                )
            for crib in range(MAX_SHOW + 1):
                crib_left[mine, theirs] += cribs[crib] * after_show(board, mine, theirs, 0, crib)

    for mine in range(SIZE):
        for theirs in range(SIZE):
            for show in range(SHOWS):
                out[PONE, mine, theirs, show] = out[DEALER, mine, theirs, show] = board[mine, theirs]
            if mine == 0 or theirs == 0:
                continue
            for show in range(MAX_SHOW + 1):
                left, value = max(mine - show, 0), 0.0
                for other in range(MAX_SHOW + 1):
                    ends = board[mine, 0] if other >= theirs else crib_left[left, theirs - other]
                    value += hands[PONE, other] * ends
                out[DEALER, mine, theirs, show] = value
                out[PONE, mine, theirs, show] = pone_waits[left, theirs]
            for role in (PONE, DEALER):
                value = 0.0
                for show in range(MAX_SHOW + 1):
                    value += hands[role, show] * out[role, mine, theirs, show]
                out[role, mine, theirs, UNKNOWN_SHOW] = value


@kernel
def fill_before_play(out: Array, before_show: Array, pegging: Array) -> None:
    """Fill `out` like `before_show`, with the play to come. The rows of `pegging` are equally likely."""
    share = np.float32(1 / len(pegging))
    for dealer in range(SIZE):
        for pone in range(SIZE):
            as_dealer, as_pone = out[DEALER, dealer, pone], out[PONE, pone, dealer]
            as_dealer[:] = as_pone[:] = 0
            for i in range(len(pegging)):
                d, p = dealer, pone
                if d > 0 and p > 0:
                    d, p = after_pegging(d, p, pegging[i, PONE], pegging[i, DEALER])
                for show in range(SHOWS):
                    as_dealer[show] += share * before_show[DEALER, d, p, show]
                    as_pone[show] += share * before_show[PONE, p, d, show]


@kernel
def value_before_deal(stats: Record, dealer: bool, my_need: int, their_need: int) -> float:
    """My value before a deal, or at the end of the game if a need is 0."""
    if dealer:
        return stats["board"][on_board(my_need, their_need)]
    return 1 - stats["board"][on_board(their_need, my_need)]


@kernel
def shows_with(game: Record, starter: int) -> tuple[int, int]:
    """What the pone will count, and the dealer with the crib."""
    dealer_show = hand_points(game, game["dealer"], starter) + crib_points(game, starter)
    return hand_points(game, 1 - game["dealer"], starter), dealer_show


@kernel
def value_with_shows(
    stats: Record, dealer: int, pone: int, pone_show: int, dealer_show: int, played: int
) -> float:
    """The dealer's value at these needs, with `played` cards laid and ordinary pegging to come."""
    board, pegging, value = stats["board"], stats["pegging_left"], 0.0
    if dealer <= 0:
        return board[on_board(0, pone)]
    if max(dealer, pone) <= MAX_NEED and min(dealer - dealer_show, pone - pone_show) > stats["most_pegged"]:
        for i in range(pegging.shape[1]):  # nobody can go out, so the checks below are not needed
            p = pone - pone_show - pegging[played, i, PONE]
            d = dealer - dealer_show - pegging[played, i, DEALER]
            # Both are in range already. The mask tells the compiler that neither index is negative.
            value += 1 - board[p & 127, d & 127]
        return value / pegging.shape[1]
    for i in range(pegging.shape[1]):
        d, p = after_pegging(dealer, pone, pegging[played, i, PONE], pegging[played, i, DEALER])
        value += after_show(board, d, p, pone_show, dealer_show)
    return value / pegging.shape[1]


@kernel
def game_value(game: Record, stats: Record, seat: int, see_cards: bool) -> float:
    """What the game is worth to `seat`. Within a deal, `see_cards` needs the starter to be up.

    It then reads hidden cards: it may judge play, but never inform it.
    """
    mine, theirs = game["target"] - game["score"][seat], game["target"] - game["score"][1 - seat]
    if game["phase"] == DEAL or game["phase"] == OVER:
        return value_before_deal(stats, (game["first_dealer"] + game["deals"]) & 1 == seat, mine, theirs)
    if not see_cards:
        return value_before_deal(stats, game["dealer"] == seat, mine, theirs)
    pone_show, dealer_show = shows_with(game, game["starter"])
    if game["dealer"] == seat:
        return value_with_shows(stats, mine, theirs, pone_show, dealer_show, game["n_played"])
    return 1 - value_with_shows(stats, theirs, mine, pone_show, dealer_show, game["n_played"])
