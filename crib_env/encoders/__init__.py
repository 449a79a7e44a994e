"""Encoders, which turn views into observations for a network. Each has a name and a version.

Trained policies depend on every number that an encoder gives. To improve one, add a version beside it.
Each observation begins with the whole view, packed, so that any agent can read it back.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from crib_env.core.deck import NO_CARD, rank_of, suit_of
from crib_env.core.scoring import MAX_COUNT
from crib_env.core.view import VIEW, is_discarding, own_show, recount
from crib_env.encoders.feature_layout import FEATURES_SIZE, LEVERAGE, LEVERAGE_SCALE
from crib_env.encoders.features import fetch_board, fill_board, fill_discards, fill_play
from crib_env.errors import unknown
from crib_env.jit import Array, Record, bind, kernel
from crib_env.jit.intrinsics import borrowed, prefetch
from crib_env.statistics import STATS, Statistics
from crib_env.statistics.board import UNKNOWN_SHOW

# The packed view. A card is (card + 1) / 64, so no card is 0; the opponent's plays are negative.
HAND_AT, DISCARDS_AT, STARTER_AT, PLAYS_AT, PILE_START_AT, DEALER_AT = 0, 6, 8, 9, 17, 18
MY_SCORE_AT, OPP_SCORE_AT, TARGET_AT, THREE_FOR_LAST_AT, GAME_POINTS_AT = 19, 20, 21, 22, 23
VIEW_SIZE = 26
CARD_UNIT, SCORE_UNIT, SMALL_UNIT = 64, 128, 8

# Multiplied by these units, the numbers of a packed view are all whole.
UNITS = np.full(VIEW_SIZE, SMALL_UNIT, np.float32)
UNITS[:PILE_START_AT], UNITS[MY_SCORE_AT:THREE_FOR_LAST_AT] = CARD_UNIT, SCORE_UNIT
UNITS[[DEALER_AT, THREE_FOR_LAST_AT]] = 1

# `cards`: rank and suit one-hot for each of the 17 places above, then who laid each play, which plays are in
# the current count, and the count one-hot.
CARD_SIZE = 13 + 4
MINE_AT = VIEW_SIZE + PILE_START_AT * CARD_SIZE
IN_PILE_AT = MINE_AT + 8
COUNT_AT = IN_PILE_AT + 8

CARDS_SIZE = COUNT_AT + MAX_COUNT + 1


@dataclass(frozen=True)
class Encoder:
    name: str
    version: int
    size: int
    fill: Callable[[Array, Array, Array], None] = field(repr=False)  # (out, views, `Statistics.packed`)

    def encode(self, views: Array, statistics: Statistics) -> Array:
        """A new float32 array with one observation for each view."""
        out = np.empty((len(views), self.size), np.float32)
        self.fill(out, np.ascontiguousarray(views), statistics.packed)
        return out

    @cached_property
    def bound(self) -> Callable[[Array, Array, Array], None]:
        """`fill` without its type dispatch. The arrays must be contiguous and of exactly the right types."""
        return bind(self.fill, np.empty((0, 0), np.float32), np.empty(0, VIEW), np.empty(0, STATS))

    def __reduce__(self) -> tuple[Callable[..., "Encoder"], tuple[str, int]]:
        return get_encoder, (self.name, self.version)


@kernel
def fill_features(out: Array, views: Array, packed: Array) -> None:
    """Write a `features` observation for each view. While one is encoded, the next is prefetched."""
    out, following = borrowed(out), 0
    for i in range(-1, len(views)):
        show = following
        if i + 1 < len(views):
            following = own_show(views[i + 1]) if views[i + 1]["starter"] != NO_CARD else UNKNOWN_SHOW
            fetch_board(views[i + 1], packed[0], following)
        if i >= 0:
            _pack_view(out[i], views[i])
            _fill_features(out[i, VIEW_SIZE:], views[i], packed[0], show)


@kernel
def fill_cards(out: Array, views: Array, packed: Array) -> None:
    out = borrowed(out)
    for i in range(len(views)):
        _pack_view(out[i], views[i])
        _prefetch_range(out[i], CARDS_SIZE, 2 * CARDS_SIZE)
        _fill_cards(out[i], views[i])


@kernel
def _prefetch_range(row: Array, start: int, stop: int) -> None:
    """Indices past the end of `row` reach the next row. A cache line holds 16 numbers."""
    for at in range(start, stop, 16):
        prefetch(row, at)


@kernel
def _pack_view(out: Array, view: Record) -> None:
    """Clear an observation, and write the view at its start."""
    for i in range(len(out)):
        out[i] = 0
    for i in range(6):
        out[HAND_AT + i] = (view["hand"][i] + 1) / CARD_UNIT
    for i in range(2):
        out[DISCARDS_AT + i] = (view["discards"][i] + 1) / CARD_UNIT
    out[STARTER_AT] = (view["starter"] + 1) / CARD_UNIT
    for i in range(view["n_played"]):
        out[PLAYS_AT + i] = (view["plays"][i] + 1) / (CARD_UNIT if view["mine"][i] else -CARD_UNIT)
    out[PILE_START_AT], out[DEALER_AT] = view["pile_start"] / SMALL_UNIT, view["dealer"]
    out[MY_SCORE_AT], out[OPP_SCORE_AT] = view["my_score"] / SCORE_UNIT, view["opp_score"] / SCORE_UNIT
    out[TARGET_AT], out[THREE_FOR_LAST_AT] = view["target"] / SCORE_UNIT, view["three_for_last"]
    for i in range(3):
        out[GAME_POINTS_AT + i] = view["game_points"][i] / SMALL_UNIT


@kernel
def _fill_features(out: Array, view: Record, stats: Record, show: int) -> None:
    """Write the features of `view` into `out`, which must hold zeros."""
    # The next row is fetched in two halves, as the processor would stall on so many fetches at once.
    halfway = FEATURES_SIZE + 17 * 16
    _prefetch_range(out, FEATURES_SIZE, halfway)
    worth = fill_board(out, view, stats, show)
    _prefetch_range(out, halfway, 2 * FEATURES_SIZE + VIEW_SIZE)
    if is_discarding(view):
        fill_discards(out, view, stats, worth)
    elif show != UNKNOWN_SHOW:
        fill_play(out, view, stats, show, worth)


@kernel
def _fill_cards(out: Array, view: Record) -> None:
    for place in range(PILE_START_AT):
        card = int(abs(out[place]) * CARD_UNIT) - 1
        if card != NO_CARD:
            out[VIEW_SIZE + place * CARD_SIZE + rank_of(card)] = 1
            out[VIEW_SIZE + place * CARD_SIZE + 13 + suit_of(card)] = 1
    for i in range(view["n_played"]):
        out[MINE_AT + i], out[IN_PILE_AT + i] = view["mine"][i], i >= view["pile_start"]
    out[COUNT_AT + view["count"]] = 1


def unpack_views(observations: Array) -> Array:
    """The views that observations of either kind hold. Check them with `is_sound` before use."""
    packed = observations[:, :VIEW_SIZE]
    cards = np.rint(np.abs(packed[:, :PILE_START_AT]) * CARD_UNIT).clip(0, 100) - 1
    small, scores = np.rint(packed * SMALL_UNIT).clip(-1, 100), np.rint(packed * SCORE_UNIT).clip(-1, 1000)
    views = np.zeros(len(packed), VIEW)
    views["hand"], views["discards"] = cards[:, HAND_AT:DISCARDS_AT], cards[:, DISCARDS_AT:STARTER_AT]
    views["starter"], views["plays"] = cards[:, STARTER_AT], cards[:, PLAYS_AT:]
    views["mine"] = packed[:, PLAYS_AT:PILE_START_AT] > 0
    views["n_played"] = (views["plays"] != NO_CARD).sum(axis=1)
    views["pile_start"], views["dealer"] = small[:, PILE_START_AT], packed[:, DEALER_AT] > 0
    views["my_score"], views["opp_score"] = scores[:, MY_SCORE_AT], scores[:, OPP_SCORE_AT]
    views["target"], views["three_for_last"] = scores[:, TARGET_AT], packed[:, THREE_FOR_LAST_AT] > 0
    views["game_points"] = small[:, GAME_POINTS_AT:]
    recount(views)
    return views


@kernel
def point_worth(features: Array) -> float:
    """How much one point changes the chance to win, read from a `features` observation. It is above 0."""
    return features[VIEW_SIZE + LEVERAGE] / LEVERAGE_SCALE + 0.001


FEATURES = Encoder("features", 1, VIEW_SIZE + FEATURES_SIZE, fill_features)
CARDS = Encoder("cards", 1, CARDS_SIZE, fill_cards)
ENCODERS = (FEATURES, CARDS)


def get_encoder(name: object, version: int = 1) -> Encoder:
    for encoder in ENCODERS:
        if isinstance(name, str) and (name, version) == (encoder.name, encoder.version):
            return encoder
    raise unknown("observation", name, dict.fromkeys(e.name for e in ENCODERS if e.version == version))
