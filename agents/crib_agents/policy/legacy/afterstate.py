"""The `afterstate` network, which is `champion-2`'s.

Over `features`, each row of bare cards has a tail: its part of the features, and how it bears on the finish.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from crib_agents.policy.legacy import bare
from crib_agents.policy.legacy.bare import REACH, SPAN, Afterstates, MoveScorer, Rows, afterstates_of, spread
from crib_agents.policy.legacy.look_ahead import LookAhead
from crib_agents.policy.network import Backend, Network
from crib_agents.policy.parts import UNKNOWN
from crib_env.core.actions import N_ACTIONS, N_DISCARDS
from crib_env.core.deck import HAND_INDEX, rank_of
from crib_env.core.scoring import RANK_POINTS
from crib_env.encoders import FEATURES, VIEW_SIZE, point_worth
from crib_env.encoders import feature_layout as f
from crib_env.jit import Array, Record, kernel
from crib_env.jit.intrinsics import borrowed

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


def _mean_counts() -> Array:
    """By four ranks and the starter's: fifteens, pairs and runs, averaged over the ranks that are UNKNOWN."""
    counts = RANK_POINTS[HAND_INDEX].astype(np.float64)
    for axis in range(4):
        counts = np.concatenate([counts, counts.mean(axis, keepdims=True)], axis)
    return counts.astype(np.float32)


MEAN_COUNTS = _mean_counts()


@dataclass(frozen=True)
class Afterstate(MoveScorer):
    """Scores the position that each move leaves, from bare cards and, with `features`, from those too."""

    OUTCOMES = 8

    extra: LookAhead | None = None  # it adds numbers at the end of the rows

    def with_extra_inputs(self, share: float) -> Network:
        return replace(self, extra=self.extra and LookAhead(share))

    @property
    def reads_observations(self) -> bool:
        return self.encoder is FEATURES

    @property
    def _depths(self) -> dict[str, int]:
        """The features say most of what a discard is worth, and there are 15 to score."""
        return {"discard": max(self.depth - self.reads_observations, 1), "card": self.depth}

    @property
    def _sizes(self) -> tuple[int, ...]:
        sizes = SIZES if self.reads_observations else bare.SIZES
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
        x = afterstates_of(views, self._sizes)
        if self.reads_observations:
            observations = np.ascontiguousarray(observations, np.float32)
            _fill_tails(views, observations, MEAN_COUNTS, x)
            if self.extra:
                self.extra.fill(x, views, observations)
        return Rows.of(b, x)

    def move_scores(self, b: Backend, x: Rows) -> tuple[Any, Any]:
        board, hidden = b.relu(b.linear("discard_board", x.discard_boards)), b.linear("discard_1", x.discards)
        discards = self._scores(b, "discard", x.discards, board, lambda shared: shared[:, None], hidden)
        play = b.relu(b.linear("card_board", x.play_boards) + b.linear("card_play", x.plays))
        hidden = b.linear("card_1", x.cards)
        cards = self._scores(b, "card", x.cards, play, lambda shared: b.take(shared, x.card_owners), hidden)
        return discards, cards


@kernel
def _copy(out: Array, at: int, features: Array, start: int, size: int) -> None:
    for k in range(size):
        out[at + k] = features[VIEW_SIZE + start + k]


@kernel
def _fill_tails(views: Array, observations: Array, mean_counts: Array, x: Afterstates) -> None:
    observations, mean_counts, d = borrowed(observations), borrowed(mean_counts), len(x.discards)
    boards, plays = borrowed(x.boards), borrowed(x.plays)
    discards, cards = borrowed(x.discards), borrowed(x.cards)
    for i in range(len(x.rows)):
        features = observations[x.rows[i]]
        _copy(boards[i], bare.BOARD_SIZE, features, f.BOARD_AT, f.MY_NEED)
        if i >= d:
            _fill_play(plays[i - d], views[x.rows[i]], features, mean_counts)
        else:
            _fill_discards(discards[i], features)
    for c in range(len(cards)):
        row = x.rows[d + x.card_owners[c]]
        _fill_card(cards[c], views[row], observations[row], x.card_places[c] % N_ACTIONS - N_DISCARDS)


@kernel
def _fill_discards(out: Array, features: Array) -> None:
    for option in range(N_DISCARDS):
        start = f.DISCARDS_AT + option * f.DISCARD_SIZE
        _copy(out[option], bare.DISCARD_SIZE, features, start, f.DISCARD_SIZE)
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
