"""What both networks share: a row of bare cards for each move, and the layers that score such rows.

Nothing here knows what a card scores. Each network adds its own tail to the rows.
"""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import numpy as np

from crib_agents.policy.network import Backend, Network, by_action
from crib_env.core.actions import KEPT, N_ACTIONS, N_DISCARDS, THROWN, legal_actions
from crib_env.core.deck import NO_CARD, copies, pips, rank_of, suit_of, tally_of
from crib_env.core.hidden import size_of
from crib_env.core.scoring import MAX_COUNT
from crib_env.core.view import is_discarding, opp_cards_left, unseen_tally
from crib_env.jit import Array, Record, kernel
from crib_env.jit.intrinsics import borrowed, lowest_bit

# The board: whether I deal, then each player's need, spread over the two nearest knots.
KNOTS = np.array([1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 19, 22, 26, 31, 38, 46, 56, 70, 90, 121])
MY_NEED, THEIR_NEED = 1, 1 + len(KNOTS)
BOARD_SIZE = THEIR_NEED + len(KNOTS)

# The play so far. First by rank: what I hold, have laid and threw, what they laid, the starter and the lead.
HELD, I_LAID, I_THREW, THEY_LAID, STARTER, LEAD = range(0, 78, 13)
# Then the RECENT latest cards, each as its rank, whether it is mine, and whether it is in the count.
RECENT, LATEST = 3, 78
COUNT = LATEST + RECENT * 15
THEY_HAVE_LEFT = COUNT + MAX_COUNT
PLAY_SIZE = THEY_HAVE_LEFT + 5

# A discard: the ranks kept, those kept twice, the ranks thrown, and whether either group is of one suit.
KEPT_RANKS, KEPT_TWICE, THROWN_RANKS, KEPT_SUITED, THROWN_SUITED = 0, 13, 26, 39, 40
DISCARD_SIZE = 41

# A card to lay: its rank, the ranks left in hand, and the new count. The rest is by distance from its rank,
# so that what is learned of one pair or run holds for all: the latest cards, my own, and those unseen.
REACH = 3
SPAN = 2 * REACH + 1
RANK, LEFT, NEW_COUNT = 0, 13, 26
NEAR_LATEST = NEW_COUNT + MAX_COUNT
NEAR_LEFT = NEAR_LATEST + RECENT * SPAN
NEAR_UNSEEN = NEAR_LEFT + SPAN
CARD_SIZE = NEAR_UNSEEN + SPAN

SIZES = (BOARD_SIZE, PLAY_SIZE, DISCARD_SIZE, CARD_SIZE)


class Afterstates(NamedTuple):
    """Arrays or tensors for n decisions, of which d are discards. The discards come first."""

    boards: Any  # (n, size)
    plays: Any  # (n - d, size)
    discards: Any  # (d, 15, size)
    cards: Any  # (c, size): every rank that may be laid
    rows: Any  # (n,): the view that each decision came from
    discard_places: Any  # (d, 15): each move's place in the flattened (n, 28) logits
    card_places: Any  # (c,): the same
    card_owners: Any  # (c,): each card's row of `plays`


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
    def of(cls, b: Backend, x: Afterstates) -> "Rows":
        d = len(x.discards)
        moves = map(b.convert, (x.boards[:d], x.boards[d:], x.plays, x.discards, x.cards, x.card_owners))
        return cls(*moves, *map(b.convert, (x.rows, x.discard_places, x.card_places)))


class MoveScorer(Network):
    """Residual layers give each move a few OUTCOMES, which the position weighs.

    So "points for me" and "points for them" can be learned once, and traded off by the score.
    """

    OUTCOMES: ClassVar[int]

    @property
    @abstractmethod
    def _depths(self) -> dict[str, int]:
        """How many layers a discard has, and a card."""

    @abstractmethod
    def move_scores(self, b: Backend, x: Any) -> tuple[Any, Any]:
        """A score for each row of the discards, and for each of the cards."""

    def rows_of(self, x: Any) -> Rows:
        """Those among what `prepare` gave."""
        return x

    def logits(self, b: Backend, x: Any) -> Any:
        return by_action(b, self.rows_of(x), *self.move_scores(b, x))

    def values(self, b: Backend, x: Any) -> Any:
        x = self.rows_of(x)
        d, n, values = len(x.discard_places), len(x.rows), b.zeros(len(x.rows))
        discards = b.linear("critic_board", x.discard_boards)
        plays = b.linear("critic_board", x.play_boards) + b.linear("critic_play", x.plays)
        values[x.rows[:d]] = b.linear("critic_out", b.relu(discards))[:d, 0]
        values[x.rows[d:]] = b.linear("critic_out", b.relu(plays))[: n - d, 0]
        return values

    def _scores(
        self, b: Backend, name: str, moves: Any, position: Any, to_moves: Callable, hidden: Any, more: Any = 0
    ) -> Any:
        """`hidden` is the moves' first layer, and `more` is what their other inputs add to the outcomes."""
        hidden += to_moves(b.linear(f"{name}_position", position))
        hidden = residual(b, name, hidden, self._depths[name])
        outcomes = more + b.linear(f"{name}_out", hidden) + b.linear(f"{name}_direct_out", moves)
        return (outcomes * to_moves(1 + b.linear(f"{name}_weights", position))).sum(-1) / self.OUTCOMES


def afterstates_of(views: Array, sizes: tuple[int, ...]) -> Afterstates:
    """Rows of these `sizes`, with zeros after the bare cards."""
    (d, c), n, (board, play, discard, card) = _count_moves(views), len(views), sizes
    shapes = (n, board), (n - d, play), (d, N_DISCARDS, discard), (c, card)
    x = Afterstates._make(
        [np.zeros(shape, np.float32) for shape in shapes]
        + [np.empty(shape, np.int64) for shape in (n, (d, N_DISCARDS), c, c)]
    )
    _fill(views, x)
    return x


@kernel
def spread(out: Array, at: int, knots: Array, x: float) -> None:
    """Share a weight of 1 between the two knots on either side of `x`."""
    x, knot = min(max(x, knots[0]), knots[-1]), 1
    while knots[knot] < x:
        knot += 1
    upper = (x - knots[knot - 1]) / (knots[knot] - knots[knot - 1])
    out[at + knot - 1], out[at + knot] = 1 - upper, upper


@kernel
def _count_moves(views: Array) -> tuple[int, int]:
    discards = cards = 0
    for i in range(len(views)):
        discards += is_discarding(views[i])
        cards += size_of(legal_actions(views[i]) >> N_DISCARDS)
    return discards, cards


@kernel
def _fill(views: Array, x: Afterstates) -> None:
    boards, plays = borrowed(x.boards), borrowed(x.plays)
    discards, cards = borrowed(x.discards), borrowed(x.cards)
    d = p = c = 0
    for i in range(len(views)):
        view = views[i]
        row = d if is_discarding(view) else len(discards) + p
        x.rows[row], boards[row, 0] = i, view["dealer"]
        spread(boards[row], MY_NEED, KNOTS, 1.0 * (view["target"] - view["my_score"]))
        spread(boards[row], THEIR_NEED, KNOTS, 1.0 * (view["target"] - view["opp_score"]))
        if is_discarding(view):
            for option in range(N_DISCARDS):
                _fill_discard(discards[d, option], view["hand"], option)
                x.discard_places[d, option] = i * N_ACTIONS + option
            d += 1
            continue
        _fill_play(plays[p], view)
        ranks, hand, unseen = legal_actions(view) >> N_DISCARDS, tally_of(view["hand"]), unseen_tally(view)
        while ranks:
            _fill_card(cards[c], view, lowest_bit(ranks), hand, unseen)
            x.card_places[c], x.card_owners[c] = i * N_ACTIONS + N_DISCARDS + lowest_bit(ranks), p
            ranks, c = ranks & (ranks - 1), c + 1  # clears the lowest bit
        p += 1


@kernel
def _fill_discard(out: Array, six: Array, option: int) -> None:
    suits = 0
    for i in range(4):
        card = six[KEPT[option, i]]
        out[KEPT_TWICE + rank_of(card)] = out[KEPT_RANKS + rank_of(card)]
        out[KEPT_RANKS + rank_of(card)] += 1
        suits |= 1 << suit_of(card)
    first, second = six[THROWN[option, 0]], six[THROWN[option, 1]]
    out[THROWN_RANKS + rank_of(first)] += 1
    out[THROWN_RANKS + rank_of(second)] += 1
    out[KEPT_SUITED] = suits & (suits - 1) == 0  # only one bit is set
    out[THROWN_SUITED] = suit_of(first) == suit_of(second)


@kernel
def _add_rank(out: Array, at: int, card: int) -> None:
    if card != NO_CARD:
        out[at + rank_of(card)] += 1


@kernel
def _fill_play(out: Array, view: Record) -> None:
    n = view["n_played"]
    for i in range(4):
        _add_rank(out, HELD, view["hand"][i])
    for i in range(2):
        _add_rank(out, I_THREW, view["discards"][i])
    for i in range(n):
        _add_rank(out, I_LAID if view["mine"][i] else THEY_LAID, view["plays"][i])
    _add_rank(out, STARTER, view["starter"])
    _add_rank(out, LEAD, view["plays"][0])
    for back in range(min(RECENT, n)):
        at, i = LATEST + 15 * back, n - 1 - back
        _add_rank(out, at, view["plays"][i])
        out[at + 13], out[at + 14] = view["mine"][i], i >= view["pile_start"]
    out[COUNT + min(view["count"], MAX_COUNT - 1)] = out[THEY_HAVE_LEFT + opp_cards_left(view)] = 1


@kernel
def _fill_card(out: Array, view: Record, rank: int, hand: int, unseen: int) -> None:
    out[RANK + rank] = out[NEW_COUNT + view["count"] + pips(rank) - 1] = 1
    for other in range(13):
        out[LEFT + other] = copies(hand, other) - (other == rank)
    for back in range(min(RECENT, view["n_played"] - view["pile_start"])):
        distance = rank_of(view["plays"][view["n_played"] - 1 - back]) - rank
        if abs(distance) <= REACH:
            out[NEAR_LATEST + back * SPAN + REACH + distance] = 1
    for other in range(max(rank - REACH, 0), min(rank + REACH + 1, 13)):
        out[NEAR_LEFT + REACH + other - rank] = out[LEFT + other]
        out[NEAR_UNSEEN + REACH + other - rank] = copies(unseen, other) / 4


def residual(b: Backend, name: str, hidden: Any, depth: int) -> Any:
    """Layers 2 to `depth` of a stack, each added to its input."""
    hidden = b.relu(hidden)
    for i in range(2, depth + 1):
        hidden = hidden + b.relu(b.linear(f"{name}_{i}", hidden))
    return hidden
