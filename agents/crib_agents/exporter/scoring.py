"""What cards score, inside a graph. Every number comes from the engine's own scoring, as a table."""

from dataclasses import dataclass
from functools import cache, reduce
from itertools import product

import numpy as np

from crib_agents.exporter.graph import Tensor, join, look_up, where
from crib_agents.exporter.views import FITS, PIPS, RANK, SUIT, Views
from crib_agents.policy.parts import COUNTS, PART_INDEX, UNKNOWN, count_chances
from crib_env.core.deck import HAND_INDEX, KING, copies
from crib_env.core.scoring import (
    EMPTY_PILE,
    MAX_COUNT,
    RANK_POINTS,
    flush_points,
    nobs_points,
    points_by_rank,
    push,
)
from crib_env.encoders.observation import PILE_START_AT, STARTER_AT
from crib_env.jit import Array

LONG_RUNS = range(5, 8)  # the lengths of run that the last four cards do not show; eight cards pass 31
BITS = np.array([*2 ** np.arange(13), 0])  # by rank


def columns(x: Tensor, n: int) -> list[Tensor]:
    """The first `n` places of the last axis, which each keeps."""
    return [x[..., [i]] for i in range(n)]


@cache
def _suit_tables() -> tuple[Array, Array]:
    """Nobs by a card's number and the starter's suit; and a flush by four suits and the starter's."""
    nobs = [[0] * 4] + [[nobs_points(card, suit) for suit in range(4)] for card in range(52)]
    flushes = [flush_points(a, b, c, d, starter, False) for a, b, c, d, starter in np.ndindex((4,) * 5)]
    return np.array(nobs), np.reshape(flushes, (4,) * 5)


def nobs(cards: Tensor, starter: Tensor) -> Tensor:
    """Of each card."""
    return look_up(_suit_tables()[0], cards, look_up(SUIT, starter))


def hand_row(hand: Tensor) -> Tensor:
    """`hand_index`, from shape (..., 4) to (..., 1)."""
    return look_up(HAND_INDEX, *columns(look_up(RANK, hand), 4))


def show_points(hand: Tensor, starters: Tensor) -> Tensor:
    """What a hand of shape (..., 4) counts with each of the `starters`, which are along the last axis."""
    points = look_up(RANK_POINTS, hand_row(hand), look_up(RANK, starters))
    by_suit = look_up(_suit_tables()[1], *columns(look_up(SUIT, hand), 4), look_up(SUIT, starters))
    return sum((nobs(card, starters) for card in columns(hand, 4)), points + by_suit)


def _next_points(ranks: tuple[int, ...], count: int = 0) -> list[int]:
    """What each rank, and then UNKNOWN, would peg after these ranks. On a count of 0, none makes fifteen."""
    points = points_by_rank(reduce(push, [rank for rank in ranks if rank != UNKNOWN], EMPTY_PILE), count)
    return [copies(points, rank) for rank in range(UNKNOWN + 1)]


@cache
def _peg_tables() -> tuple[Array, Array, dict[int, Array]]:
    """Points by the count and a rank; by the last four ranks; and by the sum of the BITS of a longer run.

    A sum of n BITS has n bits set only if the ranks all differ, so the sum is enough to tell a run.
    """
    by_count = [_next_points((), count) for count in range(MAX_COUNT + 1)]
    by_ranks = [_next_points(three) for three in product(range(UNKNOWN + 1), repeat=3)]
    by_bits = {length: np.zeros(BITS.sum() + 1, int) for length in LONG_RUNS}
    for length, table in by_bits.items():
        for low in range(13 - length + 1):
            *before, last = run = range(low, low + length)
            table[BITS[run].sum()] = _next_points(tuple(before))[last]
    return np.array(by_count), np.reshape(by_ranks, (UNKNOWN + 1,) * 4), by_bits


@dataclass(frozen=True)
class Pile:
    """The current count and its latest ranks, in the order laid, after as many UNKNOWN as make six or more.

    The tensors broadcast, so laying a tensor of ranks makes a pile for each.
    """

    ranks: list[Tensor]
    count: Tensor

    def after(self, rank: Tensor) -> "Pile":
        """If the rank does not fit, then no other does after it."""
        return Pile([*self.ranks, rank], (self.count + look_up(PIPS, rank)).clip(0, MAX_COUNT))

    def fits(self, rank: Tensor) -> Tensor:
        return look_up(FITS, self.count, rank)

    def pegs(self, rank: Tensor) -> Tensor:
        """What `rank` would peg next, before any point for the go; 0 where it does not fit."""
        by_count, by_ranks, by_bits = _peg_tables()
        points = look_up(by_ranks, *self.ranks[-3:], rank)
        bits = [look_up(BITS, each) for each in (*self.ranks[1 - max(LONG_RUNS) :], rank)]
        for length, table in by_bits.items():
            first, *rest = bits[-length:]
            points = points.maximum(look_up(table, sum(rest, first).clip(0, len(table) - 1)))
        return (points + look_up(by_count, self.count, rank)) * self.fits(rank)


@cache
def _chance_tables() -> tuple[Array, Array, Array]:
    """`count_chances` with no row twice: the row of each part and starter, each row's mean, and the rows."""
    chances = count_chances()
    as_bytes = chances.reshape(-1, COUNTS).view(f"V{chances[0, 0].nbytes}").ravel()
    rows, index = np.unique(as_bytes, return_inverse=True)
    at_least = rows.view(chances.dtype).reshape(-1, COUNTS)
    means, at_least[:, 0] = at_least[:, 0].copy(), 1
    return index.reshape(chances.shape[:2]), means, at_least


def chance_row(part: Tensor, starter_rank: Tensor) -> Tensor:
    """The row that `mean_count` and `reaches` read."""
    return look_up(_chance_tables()[0], part, starter_rank)


def mean_count(chances: Tensor) -> Tensor:
    return look_up(_chance_tables()[1], chances)


def reaches(chances: Tensor, need: Tensor) -> Tensor:
    return look_up(_chance_tables()[2], chances, need.clip(0, COUNTS - 1))


def part_of(*ranks: Tensor) -> Tensor:
    return look_up(PART_INDEX[(UNKNOWN,) * (4 - len(ranks))], *ranks)


def last_of(cards: Tensor, chosen: Tensor, places: int, n: int) -> Tensor:
    """The last `n` of the `chosen` among so many `places`, the latest first, and then no card."""
    from_the_end = (chosen @ np.tri(places)).rounded() * chosen - 1
    return (from_the_end.one_hot(n) * cards[..., None]).sum(1)


def go_room(views: Views) -> Tensor:
    """`opp_go_room`, for a seat that has a card left."""
    pips, start = columns(look_up(PIPS[RANK], views.plays), 8), views.numbers[:, [PILE_START_AT]]
    count = room = 0 * start
    for i in range(7):
        count = count + pips[i]
        ends = start.equals(i + 1).maximum(count + pips[i + 1] > MAX_COUNT)
        played_on = views.mine[:, [i]] * (1 - views.theirs[:, [i + 1]])
        said_go = ends.maximum(played_on) * (1 - look_up(FITS[:, KING], count))
        room, count = room.maximum(said_go * (MAX_COUNT - count)), count * (1 - ends)
    return room


def most_pegged(pile: Pile, ranks: list[Tensor]) -> Tensor:
    """The most that any of the three ranks would peg."""
    first, second, third = map(pile.pegs, ranks)
    return first.maximum(second).maximum(third)


def own_show(views: Views) -> Tensor:
    """What the four cards that were kept will count."""
    hand, starter = views.cards[:, :4], views.cards[:, [STARTER_AT]]
    return show_points(last_of(join(hand, views.plays), join(hand > 0, views.mine), 12, 4), starter)


def pile_of(views: Views) -> Pile:
    latest = columns(look_up(RANK, last_of(views.plays, views.in_pile, 8, 6)), 6)
    return Pile(latest[::-1], views.count[:, None])


def left_after(views: Views, rank: Tensor) -> list[Tensor]:
    """The three ranks, or UNKNOWN, that a hand has left once it has laid `rank`."""
    hand = look_up(RANK, views.cards[:, :4])
    return columns(where(hand[:, :3] < rank, hand[:, :3], hand[:, 1:]), 3)
