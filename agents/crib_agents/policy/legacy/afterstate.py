"""The `afterstate` network, which is `champion-2`'s."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from crib_agents.policy.legacy import afterstates
from crib_agents.policy.legacy import afterstates as bare
from crib_agents.policy.legacy.afterstates import REACH, SPAN, Afterstates, afterstates_of, spread
from crib_agents.policy.network import Backend, Network, by_action, residual
from crib_env.core.actions import N_ACTIONS, N_DISCARDS
from crib_env.core.deck import HAND_INDEX, rank_of
from crib_env.core.scoring import RANK_POINTS
from crib_env.encoders import FEATURES, VIEW_SIZE, point_worth
from crib_env.encoders import feature_layout as f
from crib_env.jit import Array, Record, kernel
from crib_env.jit.intrinsics import borrowed

# JOINED
# The hand-made tail of each afterstate row: its part of `features`, and how it bears on the finish.
BOARD_SIZE = bare.BOARD_SIZE + f.MY_NEED  # the board block, up to its own copy of the needs

# The play: what they may hold, their go, and how far short of the finish each show is likely to leave each.
SHORT = np.array([-8, -4, -1, 1, 2, 3, 4, 6, 9, 13, 20])
THEY_HOLD, THEY_SAID_GO = bare.PLAY_SIZE, bare.PLAY_SIZE + 13
AFTER_MY_HAND, AFTER_THEIR_HAND, AFTER_THE_CRIB = (THEY_SAID_GO + 1 + i * len(SHORT) for i in range(3))
PLAY_SIZE = AFTER_THE_CRIB + len(SHORT)

# A discard: its block; whether it is sure to count out, or gives up another that is; and how far behind the
# best it is in each of the chances to go out, in points.
SURE = bare.DISCARD_SIZE + f.DISCARD_SIZE
GIVES_UP, GOING_OUT_GAPS, GOING_OUT = SURE + 1, SURE + 2, (f.REACH, f.PEG_THE_REST)
DISCARD_SIZE = GOING_OUT_GAPS + len(GOING_OUT)

# A card: its block; what they may hold, by distance from its rank; and whether my hand will then count out.
NEAR_THEIRS = bare.CARD_SIZE + f.RANK_SIZE
ENOUGH = NEAR_THEIRS + SPAN
CARD_SIZE = ENOUGH + 1

SIZES = (BOARD_SIZE, PLAY_SIZE, DISCARD_SIZE, CARD_SIZE)
UNKNOWN = 13  # as a rank


def _mean_counts() -> Array:
    """By four ranks and the starter's: fifteens, pairs and runs, averaged over the ranks that are UNKNOWN."""
    counts = RANK_POINTS[HAND_INDEX].astype(np.float64)
    for axis in range(4):
        counts = np.concatenate([counts, counts.mean(axis, keepdims=True)], axis)
    return counts.astype(np.float32)


MEAN_COUNTS = _mean_counts()


def with_features(views: Array, observations: Array, sizes: tuple[int, ...] = SIZES) -> Afterstates:
    """Rows of these `sizes`, with zeros after the features."""
    x = afterstates_of(views, sizes)
    _fill(views, observations, MEAN_COUNTS, *x)
    return x


@kernel
def _copy(out: Array, at: int, features: Array, start: int, size: int) -> None:
    for k in range(size):
        out[at + k] = features[VIEW_SIZE + start + k]


@kernel
def _fill(
    views: Array,
    observations: Array,
    mean_counts: Array,
    boards: Array,
    plays: Array,
    discards: Array,
    cards: Array,
    rows: Array,
    discard_places: Array,
    card_places: Array,
    card_owners: Array,
) -> None:
    observations, boards, plays = borrowed(observations), borrowed(boards), borrowed(plays)
    discards, cards, mean_counts, d = (
        borrowed(discards),
        borrowed(cards),
        borrowed(mean_counts),
        len(discards),
    )
    for i in range(len(rows)):
        features = observations[rows[i]]
        _copy(boards[i], bare.BOARD_SIZE, features, f.BOARD_AT, f.MY_NEED)
        if i >= d:
            _fill_play(plays[i - d], views[rows[i]], features, mean_counts)
        else:
            _fill_discards(discards[i], features)
    for c in range(len(cards)):
        row = rows[d + card_owners[c]]
        _fill_card(cards[c], views[row], observations[row], card_places[c] % N_ACTIONS - N_DISCARDS)


@kernel
def _fill_discards(out: Array, features: Array) -> None:
    for option in range(N_DISCARDS):
        _copy(
            out[option], bare.DISCARD_SIZE, features, f.DISCARDS_AT + option * f.DISCARD_SIZE, f.DISCARD_SIZE
        )
    for k, chance in enumerate(GOING_OUT):
        best = 0.0
        for option in range(N_DISCARDS):
            best = max(best, out[option, bare.DISCARD_SIZE + chance])
        for option in range(N_DISCARDS):
            behind = best - out[option, bare.DISCARD_SIZE + chance]
            out[option, GOING_OUT_GAPS + k] = min(behind / point_worth(features), 4) / 2
            if chance == f.REACH and best == 1:
                out[option, GIVES_UP if behind else SURE] = 1


@kernel
def _short_after_my_hand(view: Record, features: Array) -> int:
    return view["target"] - view["my_score"] - round(12 * features[VIEW_SIZE + f.MY_SHOW])


@kernel
def _fill_play(out: Array, view: Record, features: Array, mean_counts: Array) -> None:
    _copy(out, THEY_HOLD, features, f.PLAY_AT + f.THEY_HOLD, 13)
    _copy(out, THEY_SAID_GO, features, f.PLAY_AT + f.THEY_SAID_GO, 1)
    a = b = c = d = UNKNOWN
    for i in range(view["n_played"]):
        if not view["mine"][i]:
            a, b, c, d = rank_of(view["plays"][i]), a, b, c
    starter, thrown = min(rank_of(view["starter"]), 12), view["discards"]
    x, y = min(rank_of(thrown[0]), UNKNOWN), min(rank_of(thrown[1]), UNKNOWN)
    mine = 1.0 * _short_after_my_hand(view, features)
    theirs = 1.0 * (view["target"] - view["opp_score"] - mean_counts[a, b, c, d, starter])
    crib = mean_counts[x, y, UNKNOWN, UNKNOWN, starter]
    spread(out, AFTER_MY_HAND, SHORT, mine)
    spread(out, AFTER_THEIR_HAND, SHORT, theirs)
    spread(out, AFTER_THE_CRIB, SHORT, (mine if view["dealer"] else theirs) - crib)


@kernel
def _fill_card(out: Array, view: Record, features: Array, rank: int) -> None:
    _copy(out, bare.CARD_SIZE, features, f.RANKS_AT + rank * f.RANK_SIZE, f.RANK_SIZE)
    for other in range(max(rank - REACH, 0), min(rank + REACH + 1, 13)):
        out[NEAR_THEIRS + REACH + other - rank] = features[VIEW_SIZE + f.PLAY_AT + f.THEY_HOLD + other]
    out[ENOUGH] = 0 < _short_after_my_hand(view, features) <= 2 * out[bare.CARD_SIZE + f.POINTS]


class ExtraInputs(Protocol):
    """Numbers that an `Afterstate` network over `features` reads at the end of each of its rows."""

    @property
    def name(self) -> str: ...
    @property
    def sizes(self) -> tuple[int, ...]: ...
    def fill(self, x: afterstates.Afterstates, views: Array, observations: Array) -> None: ...
    def at_share(self, share: float) -> "ExtraInputs": ...


class Rows(NamedTuple):
    """`Afterstates` as a backend holds them, with the boards apart."""

    discard_boards: Any
    play_boards: Any
    plays: Any
    discards: Any
    cards: Any
    card_owners: Any
    rows: Any
    discard_places: Any
    card_places: Any

    @classmethod
    def of(cls, b: Backend, x: afterstates.Afterstates) -> "Rows":
        d = len(x.discards)
        moves = map(b.convert, (x.boards[:d], x.boards[d:], x.plays, x.discards, x.cards, x.card_owners))
        return cls(*moves, *map(b.convert, (x.rows, x.discard_places, x.card_places)))


@dataclass(frozen=True)
class Afterstate(Network):
    """Scores the position that each move leaves, from bare cards and, with `features`, from those too.

    Residual layers give each move a few OUTCOMES, which the position weighs. So "points for me" and
    "points for them" can be learned once, and traded off by the score.
    """

    OUTCOMES = 8

    extra: ExtraInputs | None = None

    def with_extra_inputs(self, share: float) -> Network:
        return replace(self, extra=self.extra and self.extra.at_share(share))

    @property
    def reads_observations(self) -> bool:
        return self.encoder is FEATURES

    @property
    def _depths(self) -> dict[str, int]:
        """The features say most of what a discard is worth, and there are 15 to score."""
        return {"discard": max(self.depth - self.reads_observations, 1), "card": self.depth}

    @property
    def _sizes(self) -> tuple[int, ...]:
        sizes = SIZES if self.reads_observations else afterstates.SIZES
        return tuple(map(sum, zip(sizes, self.extra.sizes, strict=True))) if self.extra else sizes

    def layers(self) -> dict[str, tuple[int, int]]:
        board, play, *sizes = self._sizes
        width = self.width
        layers = {"discard_board": (width, board), "card_board": (width, board), "card_play": (width, play)}
        for (name, depth), size in zip(self._depths.items(), sizes, strict=True):
            layers |= {f"{name}_{i}": (width, size if i == 1 else width) for i in range(1, depth + 1)}
            layers |= {f"{name}_position": (width, width), f"{name}_weights": (self.OUTCOMES, width)}
            layers |= {f"{name}_out": (self.OUTCOMES, width), f"{name}_direct_out": (self.OUTCOMES, size)}
        return layers | {"critic_board": (32, board), "critic_play": (32, play), "critic_out": (1, 32)}

    def prepare(self, b: Backend, views: Array, observations: Array) -> Rows:
        if self.reads_observations:
            observations = np.ascontiguousarray(observations, np.float32)
            x = with_features(views, observations, self._sizes)
            if self.extra:
                self.extra.fill(x, views, observations)
        else:
            x = afterstates.afterstates_of(views)
        return Rows.of(b, x)

    def logits(self, b: Backend, x: Rows) -> Any:
        return by_action(b, x, *self.move_scores(b, x))

    def move_scores(self, b: Backend, x: Rows) -> tuple[Any, Any]:
        """A score for each row of the discards, and for each of the cards."""
        board = b.linear("discard_board", x.discard_boards)
        play = b.linear("card_board", x.play_boards) + b.linear("card_play", x.plays)
        discards = self._scores(b, "discard", x.discards, board, lambda shared: shared[:, None])
        cards = self._scores(b, "card", x.cards, play, lambda shared: b.take(shared, x.card_owners))
        return discards, cards

    def _scores(
        self, b: Backend, name: str, moves: Any, position: Any, to_moves: Callable[[Any], Any]
    ) -> Any:
        position, hidden = b.relu(position), b.linear(f"{name}_1", moves)
        hidden += to_moves(b.linear(f"{name}_position", position))
        hidden = residual(b, name, hidden, self._depths[name])
        outcomes = b.linear(f"{name}_out", hidden) + b.linear(f"{name}_direct_out", moves)
        return (outcomes * to_moves(1 + b.linear(f"{name}_weights", position))).sum(-1) / self.OUTCOMES

    def values(self, b: Backend, x: Rows) -> Any:
        return critic(b, x)


def critic(b: Backend, x: Rows) -> Any:
    d, n, values = len(x.discard_places), len(x.rows), b.zeros(len(x.rows))
    discards = b.linear("critic_board", x.discard_boards)
    plays = b.linear("critic_board", x.play_boards) + b.linear("critic_play", x.plays)
    values[x.rows[:d]] = b.linear("critic_out", b.relu(discards))[:d, 0]
    values[x.rows[d:]] = b.linear("critic_out", b.relu(plays))[: n - d, 0]
    return values
