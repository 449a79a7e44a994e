"""Views inside a graph: reading them, their legal actions, and the `cards` observation.

What a card is and where it may be laid come from the engine, as tables.
"""

from functools import cached_property

import numpy as np

from crib_agents.exporter.graph import INT, Tensor, join, laid_out, look_up, where
from crib_agents.policy.parts import UNKNOWN
from crib_env.core.actions import N_DISCARDS
from crib_env.core.deck import pips, rank_of, suit_of
from crib_env.core.scoring import MAX_COUNT, RANKS_THAT_FIT
from crib_env.encoders import observation as at
from crib_env.encoders.observation import UNITS
from crib_env.rules import MAX_GAME_POINTS, MAX_TARGET

# A view numbers the cards from 1, and 0 is no card. These tables have a row for each of those numbers.
RANK = np.array([UNKNOWN, *map(rank_of, range(52))])
SUIT = np.array([4, *map(suit_of, range(52))])
# And these have a column for each rank, and a last one of zeros for UNKNOWN.
PIPS = np.array([*map(pips, range(13)), 0])
FITS = RANKS_THAT_FIT[:, None] >> np.arange(UNKNOWN + 1) & 1  # by the count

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
    """n views, from their 26 numbers made whole. Each part joins the graph when it is first used."""

    def __init__(self, numbers: Tensor, given: Tensor) -> None:
        """`given` is the graph's input, in which features may follow the view."""
        self.numbers, self.given = numbers, given

    def __getitem__(self, rows: Tensor) -> "Views":
        return Views(self.numbers[rows], self.given[rows])

    def features(self, start: int, size: int = 1) -> Tensor:
        """(n, size)"""
        return self.given[:, at.VIEW_SIZE + start : at.VIEW_SIZE + start + size]

    @cached_property
    def cards(self) -> Tensor:
        """(n, 17): the hand, the discards, the starter and the plays."""
        return abs(self.numbers[:, : at.PILE_START_AT])

    @cached_property
    def ranks(self) -> Tensor:
        """(n, 17, 13): the `cards` one-hot."""
        return look_up(RANK, self.cards).one_hot(13)

    @cached_property
    def suits(self) -> Tensor:
        """(n, 17, 4)"""
        return look_up(SUIT, self.cards).one_hot(4)

    @cached_property
    def held(self) -> Tensor:
        """(n, 13): how many of each rank are in the hand."""
        return self.ranks[:, : at.DISCARDS_AT].sum(1)

    @cached_property
    def plays(self) -> Tensor:
        """(n, 8)"""
        return self.cards[:, at.PLAYS_AT :]

    @cached_property
    def laid(self) -> Tensor:
        """(n, 8): which places of the plays have a card."""
        return self.plays > 0

    @cached_property
    def mine(self) -> Tensor:
        """(n, 8)"""
        return self.numbers[:, at.PLAYS_AT : at.PILE_START_AT] > 0

    @cached_property
    def theirs(self) -> Tensor:
        """(n, 8)"""
        return self.laid - self.mine

    @cached_property
    def unseen(self) -> Tensor:
        """(n, 13): how many of each rank."""
        return 4 - self.ranks.sum(1)

    @cached_property
    def in_pile(self) -> Tensor:
        """(n, 8): which plays are in the current count."""
        return self.laid * (self.numbers[:, [at.PILE_START_AT]] <= np.arange(8))

    @cached_property
    def count(self) -> Tensor:
        """(n,)"""
        return (look_up(PIPS[RANK], self.plays) * self.in_pile).sum(1)

    @cached_property
    def dealer(self) -> Tensor:
        """(n, 1)"""
        return self.numbers[:, [at.DEALER_AT]]

    @cached_property
    def my_need(self) -> Tensor:
        """(n, 1)"""
        return self.numbers[:, [at.TARGET_AT]] - self.numbers[:, [at.MY_SCORE_AT]]

    @cached_property
    def their_need(self) -> Tensor:
        """(n, 1)"""
        return self.numbers[:, [at.TARGET_AT]] - self.numbers[:, [at.OPP_SCORE_AT]]

    @cached_property
    def discarding(self) -> Tensor:
        """(n,)"""
        return self.cards[:, at.DISCARDS_AT - 1] > 0

    @cached_property
    def layable(self) -> Tensor:
        """(n, 13): the ranks that may be laid."""
        playing = (1 - self.discarding) * (self.cards[:, at.STARTER_AT] > 0)
        return (self.held > 0) * look_up(FITS[:, :13], self.count) * playing[:, None]

    @cached_property
    def masks(self) -> Tensor:
        """(n, 28): the legal actions. A finished game has none."""
        legal = join(self.discarding[:, None] * np.ones(N_DISCARDS, int), self.layable)
        return legal * (self.my_need > 0) * (self.their_need > 0)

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
