"""The `tables` network inside a graph. This follows `policy/tables/encoding.py`, without its loops.

The rows and the formulas are not written again: they are those of `policy/tables/inputs.py`.
"""

from collections.abc import Mapping, Sequence
from itertools import combinations
from types import FunctionType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from crib_agents.exporter.graph import INT, GraphBackend, Tensor, columns, join, look_up, total, where
from crib_agents.exporter.views import (
    FITS,
    PIPS,
    RANK,
    SUIT,
    Discards,
    GraphMoves,
    Pile,
    Views,
    chance_row,
    hand_row,
    mean_count,
    nobs,
    part_of,
    ranks_of,
    reaches,
)
from crib_agents.policy.parts import COUNTS, UNKNOWN
from crib_agents.policy.rows import Layout
from crib_agents.policy.tables import Tables, belief_of, encoding, inputs
from crib_env.core.actions import N_DISCARDS
from crib_env.core.scoring import MAX_COUNT
from crib_env.jit import Array
from crib_env.jit.intrinsics import LANES
from crib_env.statistics.board import MAX_NEED

COARSE = 128  # bfloat16 holds every multiple of 1/128 up to 2


def _on_tensors() -> Any:
    """The module `inputs`, with each kernel as its Python source, and the built-ins for tensors."""
    names: dict[str, Any] = vars(inputs) | {"min": Tensor.minimum, "max": Tensor.maximum}
    names["whole"] = lambda x: x.apply("Floor").cast(INT) if isinstance(x, Tensor) else int(x)
    for name, value in vars(inputs).items():
        source = getattr(value, "py_func", value)
        if isinstance(source, FunctionType) and source.__module__ == inputs.__name__:
            names[name] = FunctionType(source.__code__, names)
    return SimpleNamespace(**names)


of = _on_tensors()


class _Table:
    """An array that tensors may index."""

    def __init__(self, array: Array) -> None:
        self.array = array

    def __getitem__(self, indices: tuple[Tensor, ...]) -> Any:
        return look_up(self.array, *indices)


class _Outlook:
    """Only the differences of its values are read, and those are too fine for one float of 16 bits."""

    def __init__(self, array: Array) -> None:
        self.coarse = np.round(array * COARSE) / COARSE
        self.fine = array - self.coarse

    def __getitem__(self, indices: tuple[Tensor, ...]) -> "_Value":
        return _Value(look_up(self.coarse, *indices), look_up(self.fine, *indices))


class _Value(NamedTuple):
    """The sum of a part that any float holds exactly, and a small remainder."""

    coarse: Any
    fine: Any

    def __sub__(self, other: "_Value | float") -> Tensor:
        coarse, fine = other if isinstance(other, _Value) else (other, 0)
        return (self.coarse - coarse) + (self.fine - fine)


def table_logits(network: Tables, weights: Mapping[str, Array], moves: GraphMoves) -> Tensor:
    """The outcomes' biases are left out. They add the same to each move, and in 16 bits drown the rest."""
    b: Any = GraphBackend({name: w * (not name.endswith("_out.bias")) for name, w in weights.items()})
    discards, cards = (network.scores(b, kind, x) for kind, x in table_inputs(b, moves).items())
    return moves.by_action(discards.reshape(-1, N_DISCARDS), cards)


def table_inputs(b: GraphBackend, moves: GraphMoves) -> dict[str, encoding.Moves]:
    board = _Outlook(b.weights["outlook.weight"]), _Table(b.weights["worth.weight"])
    return {"discard": _discards(moves.dealt, *board), "card": _cards(b, moves, *board)}


def _rows(layout: Layout, facts: Sequence[Tensor]) -> Tensor:
    """`layout.rows`, by [case, look-up]."""
    rows: list[Any] = layout.starts.tolist()
    for place, fact, low, high, stride in layout.terms.tolist():
        rows[place] += (facts[fact].clip(low, high) - low) * stride
    return join(*rows)


def _needs(views: Views) -> tuple[Tensor, Tensor]:
    """`on_board`, for a game that goes on."""
    excess = (views.my_need.maximum(views.their_need) - MAX_NEED).maximum(0)
    return (views.my_need - excess).maximum(1), (views.their_need - excess).maximum(1)


def _discards(views: Views, outlook: _Outlook, worth: _Table) -> encoding.Moves:
    zero, (need, theirs) = 0 * views.dealer, _needs(views)
    at = of.position_of(
        views.dealer, zero, zero + 4, need, theirs, of.USUAL_SHOW, zero + of.USUAL_SHOW, zero + of.USUAL_CRIB
    )
    unit = of.point_worth(outlook, worth, at.role, need, theirs, at.short)

    # From here on, the axes are [view, discard, starter].
    each = Discards.of(views)
    kept, thrown, shows = ranks_of(each.hands, 4), each.thrown, each.shows
    role, need, theirs = (x[:, None] + 0 * thrown for x in (at.role, need, theirs))
    means = list(map(each.mean, of.with_starter(outlook, role, need, theirs, shows, mean_count(each.cribs))))
    best = [total.max(1)[:, None] for total in of.discard_totals(means)]
    least = where(each.unseen, shows, COUNTS).min(2)[..., None]
    suits = look_up(SUIT, each.hands), look_up(SUIT, each.pairs)
    flush, suited = (s.max(2).equals(s.min(2))[..., None] for s in suits)
    dense = join(*of.discard_inputs(means, best, unit[:, None], least, flush, suited))

    sets = [part_of(*ranks) for ranks in (*combinations(kept, 2), kept[:3], kept[1:])]
    board = need, theirs, need - least, where(role, need, theirs) // 3
    rows = _rows(of.DISCARD, of.Discard(role, hand_row(each.hands), thrown, *kept, *sets, *board))
    owners = (1 + 0 * thrown).nonzero()[:, 0]
    position = _rows(of.DISCARD_POSITION, at), join(*of.position_inputs(outlook, worth, at, zero))
    moves = rows.reshape(-1, len(of.DISCARD.starts)), dense.reshape(-1, of.DISCARD_SIZE)
    return encoding.Moves(*position, *moves, owners, None)


def _reading(views: Views) -> tuple[Any, Tensor]:
    """The facts for the belief, and the rank of their fourth card."""
    ranks, zero = ranks_of(views.plays, 8), 0 * views.dealer
    met, (top, under, count) = [], (zero + UNKNOWN, zero + UNKNOWN, zero)
    for rank in ranks:
        fits = look_up(FITS, count, rank)
        top, under, count = where(fits, top, UNKNOWN), where(fits, under, UNKNOWN), fits * count
        met.append((rank, top, under, count))
        top, under, count = rank, top, count + look_up(PIPS, rank)
    # By [view, play, their turn]: whether that play was that turn.
    turns = ((views.theirs @ np.tri(8).T).rounded() * views.theirs - 1).one_hot(4)
    cards, on, on_two, counts = (
        columns(((join(*by_play) - none)[..., None] * turns).sum(1) + none, 4)
        for by_play, none in zip(zip(*met, strict=True), (UNKNOWN, UNKNOWN, UNKNOWN, 0), strict=True)
    )
    left, starter = 4 - total(views.theirs), look_up(RANK, views.starter)
    head = views.dealer, *_needs(views), left, starter, views.thrown, part_of(*cards[:3])
    laid = zero, zero + 1, zero + 2, *cards[:3], *on[:3], *on_two[:3], *counts[:3]
    return of.Reading(*head, *laid, *ranks[:4]), cards[3]


def _cards(b: GraphBackend, moves: GraphMoves, outlook: _Outlook, worth: _Table) -> encoding.Moves:
    views, owners = moves.in_play, moves.owners
    (read, fourth), every_rank = _reading(views), moves.every_rank
    possible = (views.possible * (read.left > 0)) @ np.eye(13, LANES)

    def exp(logits: Tensor) -> Tensor:
        """Less the highest that counts, since float16 overflows above the exponential of 11."""
        return (logits - where(possible, logits, -np.inf).max(1)[:, None]).minimum(0).apply("Exp")

    shares = belief_of(b.sum_rows("belief_rows", _rows(of.BELIEF, read)), possible, exp)
    shares = where(possible, shares, 0)  # in float16, no possible rank makes 0 / 0
    belief, starter = shares[:, :13], views.starter

    three = read.card1, read.card2, read.card3
    with_rank, whole = (chance_row(part_of(*three, last), starter) for last in (every_rank, fourth))
    goal = read.theirs - total(nobs(views.plays, starter) * views.theirs)
    their_show = where(read.left, total(belief * mean_count(with_rank)), mean_count(whole))
    counts_out = where(read.left, total(belief * reaches(with_rank, goal)), reaches(whole, goal))
    played, crib = total(views.laid), mean_count(chance_row(read.thrown, starter))
    at = of.position_of(read.role, played, read.left, read.need, read.theirs, views.show, their_show, crib)
    dense = of.position_inputs(outlook, worth, at, (counts_out * (goal < COUNTS)).maximum(goal <= 0))
    position = _rows(of.CARD_POSITION, at + read), join(*dense, read.left * shares)

    # From here on, there is a row for each card.
    at, views, rank = of.Standing(*(fact[owners] for fact in at)), moves.by_card, moves.ranks[:, None]
    belief, with_rank, goal = belief[owners], with_rank[owners], goal[owners]
    rest, before, is_rank = views.left_after(rank), views.pile, rank.equals(every_rank)
    pegs, pile, held = before.pegs(rank), before.after(rank), total(join(*rest) < UNKNOWN)
    sets = part_of(*rest), read.their_set[owners], total(views.unseen * is_rank)
    board = at.need - pegs, at.theirs, at.short - pegs
    card = of.Card(
        at.role, at.played, at.left, rank, pegs, pile.count, *before.ranks[:-3:-1], held, *rest, *sets, *board
    )

    points, replied = pile.pegs(every_rank), pile.after(every_rank)
    answer = replied.most_pegged(rest)
    stuck = (held > 0) * (replied.count < MAX_COUNT) * (1 - replied.fits(rest[0]))
    gain = reaches(with_rank, goal - points) - reaches(with_rank, goal)
    kinds = of.quiet_reply(card, answer, stuck), of.scoring_reply(card, answer, stuck, points, gain)
    weights = belief * pile.fits(every_rank) * points.equals(0), belief * (points > 0)
    quiet, scoring = (join(*(total(w * x) for x in kind)) for kind, w in zip(kinds, weights, strict=True))
    if_quiet, if_scoring, go = of.reply_weights(at.left, quiet[:, :1], scoring[:, :1])
    paired = total(belief * is_rank)
    empty = Pile([0 * rank + UNKNOWN] * 6, 0 * rank)
    scores = belief * (empty.after(every_rank).most_pegged(rest) > 0)
    afresh = [total(scores * fits) for fits in (pile.fits(every_rank), 1 - pile.fits(every_rank))]
    others = of.card_inputs(card, go, pile.most_pegged(rest), pile.fits(rest[0]), paired, afresh)
    dense = join(if_quiet * quiet, if_scoring * scoring, *others)
    return encoding.Moves(*position, _rows(of.CARD, card), dense, owners, None)
