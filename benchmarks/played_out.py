"""The truth that advice is checked against: random positions, and how the games go from each."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from benchmarks.playouts import Decision, margins, reach, worlds
from crib_env import Agent, SeatView
from crib_env.core.actions import masks_of
from crib_env.core.engine import SKUNK_MARGIN
from crib_env.jit import Array
from crib_env.statistics.board import MAX_NEED

SEED = 2718  # advice was tuned on positions from other seeds
CLOSE = 8  # at a close finish, neither player needs more
LATE = 30  # late in the game, the leader needs no more

Rng = np.random.Generator
Setting = tuple[Array, bool, int]  # both needs, whether the player deals, and how many moves they have made


def close_lead(rng: Rng) -> Setting:
    return rng.integers(1, CLOSE + 1, 2), False, 1


def close_other(rng: Rng) -> Setting:
    dealer, turns = [(False, 0), (False, 2), (False, 3), (True, 0), (True, 1), (True, 2)][rng.integers(6)]
    return rng.integers(1, CLOSE + 1, 2), dealer, turns


def close_card(rng: Rng) -> Setting:
    return rng.integers(1, CLOSE + 1, 2), bool(rng.integers(2)), int(rng.integers(1, 4))


def close_discard(rng: Rng) -> Setting:
    return *close_card(rng)[:2], 0


def close_finish(rng: Rng) -> Setting:
    return (close_card, close_discard)[rng.integers(2)](rng)


def skunk_line(rng: Rng) -> Setting:
    """One player is about to go out, and the other is just short of escaping a skunk."""
    needs, dealer, turns = close_finish(rng)
    return needs + rng.permutation([0, SKUNK_MARGIN]), dealer, turns


def elsewhere(rng: Rng) -> Setting:
    """Scores are about as far apart as in real games."""
    while True:
        needs = rng.integers(1, MAX_NEED + 1) + rng.normal(0, 11, 2).round().astype(int)
        if needs.min() >= 1 and CLOSE < needs.max() <= MAX_NEED:
            return needs, bool(rng.integers(2)), int(rng.integers(3))


def late(rng: Rng) -> Setting:
    """The part of `elsewhere` in which the game may end within two deals."""
    while (setting := elsewhere(rng))[0].min() > LATE:
        pass
    return setting


class Kind(NamedTuple):
    setting: Callable[[Rng], Setting]
    positions: int
    moves: int  # that are tried in each position, on the same cards
    games: int  # for each move


KINDS = {
    "leads at a close finish": Kind(close_lead, 40, 4, 1000),
    "other moves at a close finish": Kind(close_other, 80, 3, 1000),
    "moves elsewhere": Kind(elsewhere, 80, 1, 1500),
    "those late in the game": Kind(late, 60, 2, 1000),
}


class Played(NamedTuple):
    """One position. The champion plays on for the player."""

    view: SeatView
    games: int
    actions: list[int]
    chances: Array  # by [move, result]: the share of games not lost by a skunk, won, and won by a skunk
    differing: Array  # by move: the share of games whose winner is not the one after the first move


def decisions(
    player: Agent, opponent: Agent, setting: Callable[[Rng], Setting], rng: Rng
) -> Iterator[Decision]:
    """Those that leave a choice."""
    while True:
        decision = reach(player, opponent, *setting(rng), rng)
        if decision is not None and masks_of(decision.view).sum() > 1:
            yield decision


def positions(
    player: Agent, opponent: Agent, setting: Callable[[Rng], Setting], games: int, rng: Rng
) -> Iterator[tuple[Decision, Array]]:
    """Decisions, each with so many games that stand at it."""
    for decision in decisions(player, opponent, setting, rng):
        if (hidden := worlds(decision, opponent, games, rng)) is not None:
            yield decision, hidden


def play(player: Agent, opponent: Agent, kind: Kind, rng: Rng) -> Played:
    """The champion's move is tried, and others at random. Half of the time, a single move is a random one."""
    decision, hidden = next(positions(player, opponent, kind.setting, kind.games, rng))
    own, legal = player.act(decision.view, rng.integers(2**32, size=1)), masks_of(decision.view)[0]
    others = rng.permutation(np.setdiff1d(np.flatnonzero(legal), own))
    actions = np.r_[own, others][rng.integers(2) if kind.moves == 1 else 0 :][: kind.moves]
    leads = np.array([margins(hidden, action, player, opponent) for action in actions])
    chances = np.mean([leads >= -SKUNK_MARGIN, leads > 0, leads > SKUNK_MARGIN], axis=2).T
    differing = ((leads > 0) != (leads[0] > 0)).mean(axis=1)
    return Played(SeatView.from_core(decision.view[0]), kind.games, actions.tolist(), chances, differing)
