"""The scripted players: random, greedy and heuristic. None of them looks at the board."""

import numpy as np

from crib_env.core.actions import N_ACTIONS, N_DISCARDS, legal_actions, take_action
from crib_env.core.deck import copies, hand_index, pips
from crib_env.core.engine import NOBODY, seat_to_act
from crib_env.core.hidden import size_of
from crib_env.core.rng import below
from crib_env.core.scoring import FOUR_CARD_POINTS, flush_points, peg_points, points_by_rank, push
from crib_env.core.view import decision_key, fill_view, is_discarding, opp_cards_left, pile_of
from crib_env.jit import Array, Record, kernel
from crib_env.jit.intrinsics import lowest_bit, scratch
from crib_env.statistics.discarding import best_mean_discard, kept_cards
from crib_env.statistics.replies import fill_odds, mean_reply

BASELINES = ("random", "greedy", "heuristic")
RANDOM, GREEDY, HEURISTIC = range(3)


@kernel
def pick(actions: int, key: int) -> int:
    """A member of the bit set `actions`, drawn uniformly by `key`."""
    for _ in range(below(key, size_of(actions))):
        actions &= actions - 1  # remove the lowest member
    return lowest_bit(actions) if actions else N_ACTIONS - 1


@kernel
def _points_now(view: Record, action: int) -> int:
    """What a card pegs, or what the four cards kept count without a starter."""
    if action >= N_DISCARDS:
        rank = action - N_DISCARDS
        return peg_points(push(pile_of(view), rank), view["count"] + pips(rank))
    a, b, c, d = kept_cards(view["hand"], action)
    off_suit = a ^ 1  # a starter of another suit, so that a flush counts 4
    return FOUR_CARD_POINTS[hand_index(a, b, c, d)] + flush_points(a, b, c, d, off_suit, False)


@kernel
def greedy_action(view: Record, key: int) -> int:
    """The most points now, with ties broken at random."""
    legal, best, most = legal_actions(view), 0, -1
    for action in range(N_ACTIONS):
        if legal >> action & 1:
            points = _points_now(view, action)
            if points > most:
                best, most = 0, points
            if points == most:
                best |= 1 << action
    return pick(best, key)


@kernel
def heuristic_action(view: Record, stats: Record) -> int:
    """Discard for the best mean hand and crib.

    In the play, lay the card with the most points less the expected reply, and prefer a high card where those
    are nearly equal.
    """
    if is_discarding(view):
        return best_mean_discard(view["hand"], view["dealer"], stats)
    odds = scratch(13, np.float64)
    whole, held = fill_odds(odds, view, stats, 0), opp_cards_left(view)
    legal, best, best_worth, pile = legal_actions(view) >> N_DISCARDS, 0, -99.0, pile_of(view)
    points = points_by_rank(pile, view["count"])
    while legal:
        rank, legal = lowest_bit(legal), legal & (legal - 1)  # take the lowest rank out of the set
        reply = mean_reply(odds, whole, held, push(pile, rank), view["count"] + pips(rank))
        worth = copies(points, rank) + 0.005 * rank - reply
        best, best_worth = rank if worth > best_worth else best, max(worth, best_worth)
    return N_DISCARDS + best


@kernel
def baseline_action(baseline: int, view: Record, key: int, stats: Record) -> int:
    if baseline == RANDOM:
        return pick(legal_actions(view), key)
    if baseline == GREEDY:
        return greedy_action(view, key)
    return heuristic_action(view, stats)


@kernel
def play_baselines(game: Record, player_0: int, player_1: int, view: Record, stats: Record) -> int:
    """Move for the players that are BASELINES. Returns the seat of another, or NOBODY if the deal ends.

    `view` is working space.
    """
    while True:
        seat = seat_to_act(game)
        player = player_1 if seat else player_0
        if seat == NOBODY or player >= len(BASELINES):
            return seat
        fill_view(view, game, seat)
        key = 0 if player == HEURISTIC else decision_key(game, seat)
        take_action(game, seat, baseline_action(player, view, key, stats))


@kernel
def baseline_actions(baseline: int, views: Array, keys: Array, packed: Array) -> Array:
    actions = np.empty(len(views), np.int64)
    for i in range(len(views)):
        actions[i] = baseline_action(baseline, views[i], keys[i], packed[0])
    return actions
