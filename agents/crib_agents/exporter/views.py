"""Views inside a graph: reading them, their moves, the `cards` observation, and what cards score.

Every number comes from the engine, as a table. Where a number for each case has the shape (n, 1), that is so
that it broadcasts over ranks or starters.
"""

from dataclasses import dataclass
from functools import cache, cached_property, reduce
from itertools import product
from typing import NamedTuple

import numpy as np

from crib_agents.exporter.graph import INT, Tensor, columns, join, laid_out, look_up, total, where
from crib_agents.policy.parts import COUNTS, PART_INDEX, UNKNOWN, count_chances
from crib_env import encoders as at
from crib_env.core.actions import KEPT, N_DISCARDS, THROWN
from crib_env.core.deck import HAND_INDEX, KING, copies, pips, rank_of, suit_of
from crib_env.core.scoring import (
    EMPTY_PILE,
    MAX_COUNT,
    RANK_POINTS,
    RANKS_THAT_FIT,
    flush_points,
    nobs_points,
    points_by_rank,
    push,
)
from crib_env.encoders import UNITS
from crib_env.jit import Array
from crib_env.rules import MAX_GAME_POINTS, MAX_TARGET
from crib_env.statistics.discarding import STARTERS

# A view numbers the cards from 1, and 0 is no card. These tables have a row for each of those numbers.
RANK = np.array([UNKNOWN, *map(rank_of, range(52))])
SUIT = np.array([4, *map(suit_of, range(52))])
# And these have a column for each rank, and a last one of zeros for UNKNOWN.
PIPS = np.array([*map(pips, range(13)), 0])
FITS = RANKS_THAT_FIT[:, None] >> np.arange(UNKNOWN + 1) & 1  # by the count
LONG_RUNS = range(5, 8)  # the lengths of run that the last four cards do not show; eight cards pass 31
BITS = np.array([*2 ** np.arange(13), 0])  # by rank

# Each field of a view: its name, where it starts, and its lowest and highest values as whole numbers.
FIELDS = (
    ("hand", at.HAND_AT, 0, 52),
    ("discards", at.DISCARDS_AT, 0, 52),
    ("starter", at.STARTER_AT, 0, 52),
    ("plays", at.PLAYS_AT, -52, 52),
    ("pile_start", at.PILE_START_AT, 0, 8),
    ("dealer", at.DEALER_AT, 0, 1),
    ("my_score", at.MY_SCORE_AT, 0, MAX_TARGET),
    ("opp_score", at.OPP_SCORE_AT, 0, MAX_TARGET),
    ("target", at.TARGET_AT, 1, MAX_TARGET),
    ("three_for_last", at.THREE_FOR_LAST_AT, 0, 1),
    ("game_points", at.GAME_POINTS_AT, 1, MAX_GAME_POINTS),
)
_, _STARTS, *_LIMITS = zip(*FIELDS, strict=True)
SIZES = np.diff([*_STARTS, at.VIEW_SIZE])
LOWEST, HIGHEST = np.repeat(_LIMITS, SIZES, axis=1)


class Views:
    """n views, from their 26 numbers made whole. Only the parts that are used end up in the model."""

    def __init__(self, numbers: Tensor, given: Tensor) -> None:
        """`given` is the graph's input, in which features may follow the view."""
        self.numbers, self.given = numbers, given

        # The hand, the discards, the starter and the plays: (n, 17), and one-hot by rank and by suit.
        self.cards = cards = abs(numbers[:, : at.PILE_START_AT])
        self.ranks, self.suits = look_up(RANK, cards).one_hot(13), look_up(SUIT, cards).one_hot(4)
        self.held = self.ranks[:, : at.DISCARDS_AT].sum(1)  # (n, 13): how many of each rank
        self.unseen = 4 - self.ranks.sum(1)  # likewise

        # By place in the play: (n, 8).
        self.plays = cards[:, at.PLAYS_AT :]
        self.laid = self.plays > 0
        self.mine = numbers[:, at.PLAYS_AT : at.PILE_START_AT] > 0
        self.theirs = self.laid - self.mine
        self.in_pile = self.laid * (numbers[:, [at.PILE_START_AT]] <= np.arange(8))  # in the current count

        # (n, 1)
        self.dealer, self.starter = numbers[:, [at.DEALER_AT]], cards[:, [at.STARTER_AT]]
        self.my_need = numbers[:, [at.TARGET_AT]] - numbers[:, [at.MY_SCORE_AT]]
        self.their_need = numbers[:, [at.TARGET_AT]] - numbers[:, [at.OPP_SCORE_AT]]
        self.thrown = part_of(*ranks_of(cards[:, at.DISCARDS_AT : at.STARTER_AT], 2))

        # (n,)
        self.count = (look_up(PIPS[RANK], self.plays) * self.in_pile).sum(1)
        self.discarding = cards[:, at.DISCARDS_AT - 1] > 0
        playing = (1 - self.discarding) * (cards[:, at.STARTER_AT] > 0)

        # The ranks that may be laid, (n, 13), and the legal actions, (n, 28). A finished game has none.
        self.layable = (self.held > 0) * look_up(FITS[:, :13], self.count) * playing[:, None]
        legal = join(self.discarding[:, None] * np.ones(N_DISCARDS, int), self.layable)
        self.masks = legal * (self.my_need > 0) * (self.their_need > 0)

    def __getitem__(self, rows: Tensor) -> "Views":
        return Views(self.numbers[rows], self.given[rows])

    def features(self, start: int, size: int = 1) -> Tensor:
        """(n, size)"""
        return self.given[:, at.VIEW_SIZE + start : at.VIEW_SIZE + start + size]

    @cached_property
    def show(self) -> Tensor:
        """(n, 1): what the four cards that were kept will count."""
        hand = self.cards[:, :4]
        return show_points(last_of(join(hand, self.plays), join(hand > 0, self.mine), 12, 4), self.starter)

    @cached_property
    def possible(self) -> Tensor:
        """(n, 13): the `unseen` cards that no go rules out. As `opp_go_room`, for a seat with a card left."""
        pips, start = columns(look_up(PIPS[RANK], self.plays), 8), self.numbers[:, [at.PILE_START_AT]]
        count = room = 0 * start
        for i in range(7):
            count = count + pips[i]
            ends = start.equals(i + 1).maximum(count + pips[i + 1] > MAX_COUNT)
            played_on = self.mine[:, [i]] * (1 - self.theirs[:, [i + 1]])
            said_go = ends.maximum(played_on) * (1 - look_up(FITS[:, KING], count))
            room, count = room.maximum(said_go * (MAX_COUNT - count)), count * (1 - ends)
        return self.unseen * (room < PIPS[:13])

    @cached_property
    def pile(self) -> "Pile":
        latest = ranks_of(last_of(self.plays, self.in_pile, 8, 6), 6)
        return Pile(latest[::-1], self.count[:, None])

    def left_after(self, rank: Tensor) -> list[Tensor]:
        """The three ranks, or UNKNOWN, that a hand has left once it has laid `rank`."""
        hand = look_up(RANK, self.cards[:, :4])
        return columns(where(hand[:, :3] < rank, hand[:, :3], hand[:, 1:]), 3)

    def observations(self) -> Tensor:
        """As the `cards` encoder makes them."""
        return laid_out(
            {
                0: self.numbers / UNITS,
                at.VIEW_SIZE: join(self.ranks, self.suits).flatten(),
                at.MINE_AT: self.mine,
                at.IN_PILE_AT: self.in_pile,
                at.COUNT_AT: self.count.one_hot(MAX_COUNT + 1),
            }
        )


def read_views(given: Tensor) -> tuple[Views, Tensor]:
    """The views in the input, and which of its rows really are views. The others are made safe to read."""
    scaled = given[:, : at.VIEW_SIZE] * UNITS
    numbers = scaled.apply("Round")
    in_range = ((abs(scaled - numbers) < 0.01) * (numbers >= LOWEST) * (numbers <= HIGHEST)).min(1)
    numbers = where(in_range[:, None], numbers, 0).cast(INT)
    sound = in_range * _are_sound(Views(numbers, given))
    return Views(numbers * sound[:, None], given), sound


def _are_sound(views: Views) -> Tensor:
    """No card twice, each group in order, and as many cards as the stage of the deal calls for."""
    cards, present = views.cards, views.cards > 0
    distinct = cards[:, :, None].equals(cards[:, None]).sum(2) * present <= 1
    # The places that follow another of their group. The plays are not sorted, but they have no gaps.
    places = np.r_[1 : at.DISCARDS_AT, at.DISCARDS_AT + 1, at.PLAYS_AT + 1 : at.PILE_START_AT]
    in_order = (cards[:, places] > cards[:, places - 1]) + (places > at.PLAYS_AT) > 0
    follows = present[:, places] <= present[:, places - 1] * in_order

    kept, thrown = views.held.sum(1) + views.mine.sum(1), present[:, at.DISCARDS_AT : at.STARTER_AT].sum(1)
    n_played, starter = views.laid.sum(1), present[:, at.STARTER_AT]
    conditions = (
        where(starter, kept.equals(4) * (views.theirs.sum(1) <= 4), n_played.equals(0)),
        where(views.discarding, thrown.equals(0), kept.equals(4) * thrown.equals(2)),
        views.numbers[:, at.PILE_START_AT] <= n_played,
        views.count <= MAX_COUNT,
    )
    on_board = join(views.my_need, views.their_need) >= 0
    return join(distinct, follows, on_board, *(met[:, None] for met in conditions)).min(1)


class GraphMoves:
    """A batch sorted into d discards, and p plays that have c legal ranks among them."""

    def __init__(self, views: Views) -> None:
        self._views = views
        self._discarding, self._playing = views.discarding.nonzero(), views.layable.max(1).nonzero()
        self.dealt, self.in_play = views[self._discarding[:, 0]], views[self._playing[:, 0]]
        self._legal = self.in_play.layable.nonzero()
        self.owners = self._legal[:, 0]  # (c,): each card's row of `in_play`
        self.ranks = self._legal[:, 1].cast(INT)  # (c,)
        self.by_card = self.in_play[self.owners]
        self.every_rank = views.numbers.graph.constant(np.arange(13))

    def by_action(self, discards: Tensor, cards: Tensor) -> Tensor:
        """Scores of shape (d, 15) and (c,) as one of shape (n, 28), not yet masked."""
        by_discard = self._views.masks[:, :N_DISCARDS].put(self._discarding, discards)
        by_rank = self._views.layable.put(self._playing, self.in_play.layable.put(self._legal, cards))
        return join(by_discard, by_rank)


class Discards(NamedTuple):
    """Each discard of each view with each starter. The axes are [view, discard, starter or card]."""

    hands: Tensor  # the four cards kept
    pairs: Tensor  # the two thrown
    thrown: Tensor  # those as a part
    unseen: Tensor  # whether the starter is possible
    shows: Tensor  # what the hand counts
    cribs: Tensor  # the crib's `chance_row`

    @classmethod
    def of(cls, views: Views) -> "Discards":
        six, starters = views.cards[:, : at.DISCARDS_AT], views.numbers.graph.constant(np.arange(1, 53))
        hands, pairs = six[:, KEPT], six[:, THROWN]
        thrown, unseen = part_of(*ranks_of(pairs, 2)), 1 - six[..., None].equals(starters).sum(1)[:, None]
        return cls(hands, pairs, thrown, unseen, show_points(hands, starters), chance_row(thrown, starters))

    def mean(self, by_starter: Tensor) -> Tensor:
        return total(by_starter.floats() * self.unseen, 2) / STARTERS


def ranks_of(cards: Tensor, n: int) -> list[Tensor]:
    """The ranks of the first `n` cards along the last axis, which each keeps."""
    return columns(look_up(RANK, cards), n)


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
    return look_up(HAND_INDEX, *ranks_of(hand, 4))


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

    def most_pegged(self, ranks: list[Tensor]) -> Tensor:
        """The most that any of the three ranks would peg."""
        first, second, third = map(self.pegs, ranks)
        return first.maximum(second).maximum(third)


@cache
def _chance_tables() -> tuple[Array, Array, Array]:
    """`count_chances` with no row twice: the row of each part and starter, each row's mean, and the rows."""
    chances = count_chances()
    as_bytes = chances.reshape(-1, COUNTS).view(f"V{chances[0, 0].nbytes}").ravel()
    rows, index = np.unique(as_bytes, return_inverse=True)
    at_least = rows.view(chances.dtype).reshape(-1, COUNTS)
    means, at_least[:, 0] = at_least[:, 0].copy(), 1
    return index.reshape(chances.shape[:2]), means, at_least


def chance_row(part: Tensor, starter: Tensor) -> Tensor:
    """The row that `mean_count` and `reaches` read, for a part of a hand and the starter's card."""
    return look_up(_chance_tables()[0], part, look_up(RANK, starter))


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
