"""The rewards. Each is the change in a potential, `standing`, that measures how the game stands.

So `win_chance` is potential-based shaping (Ng, Harada and Russell, 1999), with the board values as the
potential. `luck_free` also subtracts control variates for the deal and the cut.

`RewardScales` brings them to about one size, so that one learning rate suits every reward and every score.
"""

import numpy as np

from crib_env.core.actions import THROWN
from crib_env.core.deck import rank_of
from crib_env.core.engine import GAME, OVER, discard, game_points_won
from crib_env.core.scoring import heels_points
from crib_env.jit import Array, Record, kernel
from crib_env.jit.intrinsics import scratch
from crib_env.statistics.board import MAX_NEED, SIZE, game_value, shows_with, value_with_shows
from crib_env.statistics.discarding import best_mean_discard

REWARDS = ("win", "game_points", "points", "win_chance", "luck_free")
GAME_POINTS, POINTS, WIN_CHANCE, LUCK_FREE = range(1, 5)  # their places in REWARDS

# The factor that brings each reward to about 1 in an episode.
SCALES = {"win": 1.0, "game_points": 1.0, "points": 0.1, "win_chance": 5.0, "luck_free": 15.0}
TYPICAL_SLOPE, LEAST_SLOPE = 0.03, 0.006  # in win chance for each point


@kernel
def standing(game: Record, seat: int, reward: int, stats: Record) -> float:
    """The potential of `game` for `seat`. A reward is the change in it."""
    if reward == POINTS:
        return game["score"][seat] - game["score"][1 - seat]
    if reward in (WIN_CHANCE, LUCK_FREE):
        return game_value(game, stats, seat, reward == LUCK_FREE and game["starter_up"])
    if game["phase"] != OVER:
        return 0.0
    return (1 if game["winner"] == seat else -1) * (game_points_won(game) if reward == GAME_POINTS else 1)


@kernel
def forfeit_reward(game: Record, reward: int) -> float:
    """The reward for an illegal action. No legal way of ending the episode pays less."""
    if reward == POINTS:
        return -game["target"]
    if reward == GAME_POINTS:
        return -game["game_points"][2]
    return -2.0 if reward == LUCK_FREE else -1.0


@kernel
def _outcome_of_cut(game: Record, starter: int) -> tuple[int, int, int]:
    """Heels, the pone's show and the dealer's."""
    pone_show, dealer_show = shows_with(game, starter)
    return heels_points(rank_of(starter)), pone_show, dealer_show


@kernel
def _value_of_outcome(
    outcome: tuple[int, int, int], dealing: bool, mine: int, theirs: int, stats: Record
) -> float:
    heels, pone_show, dealer_show = outcome
    dealer, pone = (mine, theirs) if dealing else (theirs, mine)
    value = value_with_shows(stats, dealer - heels, pone, pone_show, dealer_show, 0)
    return value if dealing else 1 - value


@kernel
def value_at_cut(game: Record, starter: int, seat: int, mine: int, theirs: int, stats: Record) -> float:
    """The seat's value with both discards known and ordinary pegging to come, from these needs."""
    return _value_of_outcome(_outcome_of_cut(game, starter), game["dealer"] == seat, mine, theirs, stats)


@kernel
def mean_over_cuts(game: Record, seat: int, mine: int, theirs: int, stats: Record) -> float:
    """The mean of `value_at_cut` over the 40 starters."""
    dealt = 0
    for i in range(6):
        dealt |= 1 << game["dealt"][0, i] | 1 << game["dealt"][1, i]  # the bit set of the twelve cards dealt
    total, value, previous = 0.0, 0.0, (-1, -1, -1)
    for starter in range(52):
        if not dealt >> starter & 1:
            outcome = _outcome_of_cut(game, starter)
            if outcome != previous:  # most starters of one rank give the same points
                value = _value_of_outcome(outcome, game["dealer"] == seat, mine, theirs, stats)
                previous = outcome
            total += value
    return total / 40


@kernel
def luck_free_start(game: Record, seat: int, mine: int, theirs: int, stats: Record) -> float:
    """The standing from which the luck-free reward measures a deal, once both have discarded.

    It is the value with the real cards, less what the seat's discard gained over the heuristic's on average
    over the 40 starters. So the deal's rewards sum to the new value, less terms whose mean no choice can
    move. `mine` and `theirs` are the needs when the deal began.
    """
    start = value_at_cut(game, game["starter"], seat, mine, theirs, stats)
    six = game["dealt"][seat]
    usual = best_mean_discard(six, game["dealer"] == seat, stats)
    first, second = six[THROWN[usual, 0]], six[THROWN[usual, 1]]
    if first == game["discards"][seat, 0] and second == game["discards"][seat, 1]:
        return start
    spare = scratch(1, GAME)[0]
    spare["dealer"] = game["dealer"]
    for player in range(2):
        for i in range(6):
            spare["dealt"][player, i] = game["dealt"][player, i]
    discard(spare, seat, first, second)
    discard(spare, 1 - seat, game["discards"][1 - seat, 0], game["discards"][1 - seat, 1])
    gain = mean_over_cuts(game, seat, mine, theirs, stats) - mean_over_cuts(spare, seat, mine, theirs, stats)
    return start - gain


def point_slopes(board: Array) -> Array:
    """The win chance that a point is worth before a deal, over ±4 points, by [dealer's need, pone's need]."""
    needs = np.arange(SIZE)
    low, high = np.maximum(needs - 4, 0), np.minimum(needs + 4, MAX_NEED)
    return (
        (board[low] - board[high]) / (high - low)[:, None] + (board[:, high] - board[:, low]) / (high - low)
    ) / 2


class RewardScales:
    """The factor by which each deal's rewards are multiplied.

    A point changes the chance to win ten times more in a close finish than in a one-sided game. Given a
    `board`, the factor evens that out. It is known at the start of the deal, so it changes no best move.
    """

    def __init__(self, scale: float, board: Array | None) -> None:
        self._by_needs = np.full((SIZE, SIZE), scale, np.float32)
        if board is not None:
            self._by_needs *= TYPICAL_SLOPE / (np.abs(point_slopes(board)) + LEAST_SLOPE)

    def of(self, slots: Array) -> Array:
        """The factor for the deal that is under way in each slot."""
        first, second = np.minimum(slots["needs"], MAX_NEED).T
        first_deals = slots["game"]["dealer"] == 0
        return np.where(first_deals, self._by_needs[first, second], self._by_needs[second, first])
