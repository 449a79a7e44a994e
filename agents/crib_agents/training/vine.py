"""Valuing every move of a decision on the same hidden cards, so that their luck cancels.

These are the *vine* roll-outs of Schulman et al. (arXiv 1502.05477). The games as played are the main lines.
Each other move branches off, and is played out to the end of the deal, which the board values judge. The move
that was made needs no play-out: it is worth what the next decision is, by the policy's probabilities there.

A `RolloutEvaluator` may know only a view. These read the opponent's real cards, so one play-out is a
cheap and noisy sample, and only the mean over many decisions is a move's value.
"""

from typing import Any, NamedTuple

import numpy as np

from crib_agents.policy.tables.encoding import point_worths
from crib_agents.training.board import PAST, Board
from crib_env.core.actions import N_ACTIONS, N_DISCARDS, THROWN
from crib_env.core.deck import rank_of
from crib_env.core.engine import DISCARD, discard, has_discarded
from crib_env.core.rng import derive, uniform
from crib_env.core.scoring import four_cards, heels_points, show_of
from crib_env.core.view import decision_key, least_need
from crib_env.envs.driver import Driver
from crib_env.envs.episodes import SLOT, SLOT_BYTES
from crib_env.jit import Array, kernel
from crib_env.jit.intrinsics import borrowed, scratch
from crib_env.statistics.board import game_value, on_board
from crib_env.statistics.discarding import kept_cards

# A move that the network rates this many points behind its best is played out e times less often.
DISCARD_REACH, CARD_REACH = 0.7, 3.0
# The same, for valuing a discard at all. Most are far behind, and little is learned from them.
VALUED_REACH, LEAST_VALUED = 2.0, 0.1
UNPLAYED_TRUST = 0.3  # in a discard that was valued without a play-out
# A decision counts in proportion to what a point is worth there, up to FULL_WORTH.
FULL_WORTH, LEAST_WEIGHT = 0.025, 0.15
# It counts for less as the leader nears the finish, where values are noisy.
NEEDS, WEIGHTS = (12, 36), (0.5, 1)


class Lines(NamedTuple):
    """The main lines: some steps of some games. Each array is by [step, game]."""

    slots: Array  # before the move
    views: Array
    outputs: Array  # the network's, minus infinity where illegal
    actions: Array
    ends: Array  # the slot at the end of the same deal
    is_last: Array  # whether no later decision of that deal is among these

    def part(self, games: slice) -> "Lines":
        """A copy of those games' lines. It copies bytes, since NumPy copies records slowly."""
        return Lines(*(x.view(f"V{x.itemsize}")[:, games].copy().view(x.dtype) for x in self))


class Targets(NamedTuple):
    values: Array  # (..., 28), in points: a change in the chance to win, over what one point is worth
    trust: Array  # (..., 28): how much each value should count; 0 for a move that has none
    weights: Array  # how much each decision should count


def value_moves(lines: Lines, games: Driver, player: Any, board: Board, discards: int, key: int) -> Targets:
    """`player` is the policy, an agent with a `temperature`. At most `discards` of the 15 are played out."""
    shape, slots, ends = lines.actions.shape, lines.slots.ravel(), lines.ends.ravel()
    outputs, actions = lines.outputs.reshape(-1, N_ACTIONS), lines.actions.ravel()
    _tell_discards(slots, ends)
    places, moves = np.nonzero(_worth_playing(outputs, actions, discards, key))
    branches = games.play_out(slots.view(SLOT_BYTES)[places].view(SLOT), moves, player)

    values, trust = np.zeros((2, *outputs.shape), np.float32)
    values[places, moves] = _values(branches, slots["seat"][places], games.reward_stats)
    trust[places, moves] = trust[np.arange(len(actions)), actions] = 1
    finals = _values(ends, np.zeros(len(ends), np.int8), games.reward_stats)
    _back_up(
        values, trust, slots, outputs, actions, finals, lines.is_last.ravel(), shape[1], player.temperature
    )
    _over_all_starters(values, trust, slots, outputs, ends, board.after_shows, key)

    worths = point_worths(lines.views.ravel(), *board.constants.values())
    values = (values - values[np.arange(len(actions)), actions, None]) / worths[:, None] * (trust > 0)
    weights = (worths / FULL_WORTH).clip(LEAST_WEIGHT, 1)
    weights *= np.interp(least_need(lines.views.ravel()), NEEDS, WEIGHTS)
    return Targets(values.reshape(*shape, -1), trust.reshape(*shape, -1), weights.reshape(shape))


@kernel
def keys_of(slots: Array) -> Array:
    """The keys that the play-outs draw their moves by. A main line that does too shares their luck."""
    keys = np.empty(len(slots), np.int64)
    for i in range(len(slots)):
        keys[i] = decision_key(slots[i]["game"], slots[i]["seat"])
    return keys


@kernel
def _tell_discards(slots: Array, ends: Array) -> None:
    """Where the opponent has yet to discard, make the discard that they went on to make. It is unseen."""
    for i in range(len(slots)):
        game, other = slots[i]["game"], 1 - slots[i]["seat"]
        if not has_discarded(game, other):
            discard(game, other, ends[i]["game"]["discards"][other, 0], ends[i]["game"]["discards"][other, 1])


@kernel
def _worth_playing(outputs: Array, actions: Array, discards: int, key: int) -> Array:
    """Which moves branch off. The draw knows only the network's outputs, so it biases no value."""
    chosen, priorities = np.zeros(outputs.shape, np.bool_), scratch(N_ACTIONS, np.float64)
    for i in range(len(outputs)):
        made, best = actions[i], -np.inf
        first, last = (0, N_DISCARDS) if made < N_DISCARDS else (N_DISCARDS, N_ACTIONS)
        reach = DISCARD_REACH if made < N_DISCARDS else CARD_REACH
        for move in range(first, last):
            best = max(best, outputs[i, move])
        for move in range(first, last):
            priorities[move] = (outputs[i, move] - best) / reach
            if move == made or priorities[move] < -8:
                priorities[move] = -1
            else:  # it is then above 0 with the chance that is its exponential now
                priorities[move] -= np.log(1 - uniform(derive(key, N_ACTIONS * i + move)))
        for _ in range(discards - 1 if made < N_DISCARDS else 3):
            move = first + int(np.argmax(priorities[first:last]))
            if priorities[move] < 0:
                break
            chosen[i, move], priorities[move] = True, -1
    return chosen


@kernel
def _values(ends: Array, seats: Array, models: Array) -> Array:
    values = np.empty(len(ends), np.float32)
    for i in range(len(ends)):
        values[i] = game_value(ends[i]["game"], models[0], seats[i], False)
    return values


@kernel
def _back_up(
    values: Array,
    trust: Array,
    slots: Array,
    outputs: Array,
    actions: Array,
    finals: Array,
    is_last: Array,
    games: int,
    temperature: float,
) -> None:
    """Fill in the value of each move that was made, from the last step to the first."""
    following = np.empty(games)  # in each game, seat 0's value after the decision
    for i in range(len(slots) - 1, -1, -1):
        game, seat = i % games, slots[i]["seat"]
        if is_last[i]:
            following[game] = finals[i]
        values[i, actions[i]] = 1 - following[game] if seat else following[game]
        if actions[i] >= N_DISCARDS:
            best, total, mean = -np.inf, 0.0, 0.0
            for move in range(N_DISCARDS, N_ACTIONS):
                best = max(best, outputs[i, move]) if trust[i, move] else best
            for move in range(N_DISCARDS, N_ACTIONS):
                if trust[i, move]:
                    odds = np.exp((outputs[i, move] - best) / temperature)
                    total, mean = total + odds, mean + odds * values[i, move]
            following[game] = 1 - mean / total if seat else mean / total


@kernel
def _over_all_starters(
    values: Array, trust: Array, slots: Array, outputs: Array, ends: Array, after_shows: Array, key: int
) -> None:
    """Take the luck of the starter out of the discards that were played out, and estimate some others.

    The value at the cut is a control variate: its mean over the 40 starters is added, and its value with the
    real one taken away. What remains of a play-out is its pegging, whose mean the other discards get.
    """
    starters, theirs = scratch(40, np.int64), scratch(40, np.int64)
    values, trust = borrowed(values), borrowed(trust)
    for i in range(len(slots)):
        game, seat, end = slots[i]["game"], slots[i]["seat"], ends[i]["game"]
        if game["phase"] != DISCARD:
            continue
        dealt, n, real, dealing = 0, 0, 0, game["dealer"] == seat
        for k in range(6):
            dealt |= 1 << game["dealt"][0, k] | 1 << game["dealt"][1, k]
        kept, thrown = end["kept"][1 - seat], end["discards"][1 - seat]
        my_need, their_need = on_board(slots[i]["needs"][seat], slots[i]["needs"][1 - seat])
        their_hand = four_cards(kept[0], kept[1], kept[2], kept[3], False)
        for starter in range(52):
            if not dealt >> starter & 1:
                real = n if starter == game["starter"] else real
                starters[n], theirs[n], n = starter, their_need - show_of(their_hand, starter), n + 1

        six, pegging, played, best = game["dealt"][seat], 0.0, 0, outputs[i].max()
        for option in range(N_DISCARDS):
            chance = max(np.exp(1 + (outputs[i, option] - best) / VALUED_REACH), LEAST_VALUED)
            if not trust[i, option] and uniform(derive(~key, N_ACTIONS * i + option)) > chance:
                continue
            a, b, c, d = kept_cards(six, option)
            hand = four_cards(a, b, c, d, False)
            crib = four_cards(six[THROWN[option, 0]], six[THROWN[option, 1]], thrown[0], thrown[1], True)
            total = at_cut = np.float32(0)
            for k in range(40):
                mine = my_need - show_of(hand, starters[k])
                extra = show_of(crib, starters[k]) + heels_points(rank_of(starters[k]))
                pone, dealer = (theirs[k], mine - extra) if dealing else (mine, theirs[k] - extra)
                value = after_shows[np.uint64(PAST + pone), np.uint64(PAST + dealer)]
                total, at_cut = total + value, value if k == real else at_cut
            mean, at_cut = (total / 40, at_cut) if dealing else (1 - total / 40, 1 - at_cut)
            if trust[i, option]:
                values[i, option] -= at_cut
                pegging, played = pegging + values[i, option], played + 1
            else:
                trust[i, option] = UNPLAYED_TRUST
            values[i, option] += mean
        for option in range(N_DISCARDS):
            if 0 < trust[i, option] < 1:
                values[i, option] += pegging / played
