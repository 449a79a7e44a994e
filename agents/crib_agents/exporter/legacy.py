"""The inputs of the `scoring` network, which `policy/scored.py` describes, inside a graph.

Here a number for each case has the shape (n, 1), so that it broadcasts over ranks or starters.
"""

from typing import Any

import numpy as np

from crib_agents.exporter.graph import INT, INT64, Tensor, join, laid_out, look_up, where
from crib_agents.exporter.views import (
    PIPS,
    RANK,
    Views,
    chance_row,
    columns,
    go_room,
    hand_row,
    last_of,
    left_after,
    mean_count,
    most_pegged,
    nobs,
    own_show,
    part_of,
    pile_of,
    reaches,
    show_points,
)
from crib_agents.policy.legacy import afterstates as bare
from crib_agents.policy.legacy import scoring as at
from crib_agents.policy.legacy.afterstate import GOING_OUT, MEAN_COUNTS, SHORT, UNKNOWN, Rows
from crib_agents.policy.legacy.afterstates import REACH
from crib_agents.policy.parts import COUNTS
from crib_env.core.actions import KEPT, N_DISCARDS, THROWN
from crib_env.core.scoring import MAX_COUNT
from crib_env.encoders import DISCARDS_AT, PLAYS_AT, STARTER_AT, point_worth
from crib_env.encoders import feature_layout as f
from crib_env.jit import Array


# JOINED
# The rows of bare cards that `policy/afterstates.py` describes, inside a graph.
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

    def rows(self) -> Rows:
        """The places of the moves are left out, since `by_action` has them."""
        boards = _boards(self.dealt), _boards(self.in_play)
        moves = _discards(self.dealt), _cards(self.by_card, self.ranks)
        return Rows(*boards, _plays(self.in_play), *moves, self.owners, None, None, None)

    def by_action(self, discards: Tensor, cards: Tensor) -> Tensor:
        """Scores of shape (d, 15) and (c,) as one of shape (n, 28), not yet masked."""
        by_discard = self._views.masks[:, :N_DISCARDS].put(self._discarding, discards)
        by_rank = self._views.layable.put(self._playing, self.in_play.layable.put(self._legal, cards))
        return join(by_discard, by_rank)


def spread(x: Tensor, knots: Array) -> Tensor:
    """`bare.spread`, from shape (n, 1) to (n, knots)."""
    passed = ((x - knots[:-1]) / np.diff(knots)).clip(0, 1)  # how much of each gap between knots
    each = np.eye(len(knots))
    return passed @ np.diff(each, axis=0) + each[0]  # passing a gap moves the weight on to the next knot


def _boards(views: Views) -> Tensor:
    return join(views.dealer, spread(views.my_need, bare.KNOTS), spread(views.their_need, bare.KNOTS))


def _discards(views: Views) -> Tensor:
    ranks, suits = views.ranks[:, :DISCARDS_AT], views.suits[:, :DISCARDS_AT]
    kept = ranks[:, KEPT].sum(2)
    return laid_out(
        {
            bare.KEPT_RANKS: kept,
            bare.KEPT_TWICE: (kept - 1).clip(0, 3),
            bare.THROWN_RANKS: ranks[:, THROWN].sum(2),
            bare.KEPT_SUITED: suits[:, KEPT].sum(2).max(2).equals(4)[..., None],
            bare.THROWN_SUITED: suits[:, THROWN].sum(2).max(2).equals(2)[..., None],
        }
    )


def _latest(views: Views, of_plays: Tensor) -> Tensor:
    """From a row for each place of the plays, those of the RECENT latest cards, the last first."""
    places = views.laid.sum(1)[:, None] - np.arange(1, bare.RECENT + 1)
    return places.one_hot(8) @ of_plays


def _plays(views: Views) -> Tensor:
    plays, mine, theirs = views.ranks[:, PLAYS_AT:], views.mine, views.theirs
    return laid_out(
        {
            bare.HELD: views.held,
            bare.I_LAID: (plays * mine[..., None]).sum(1),
            bare.I_THREW: views.ranks[:, DISCARDS_AT:STARTER_AT].sum(1),
            bare.THEY_LAID: (plays * theirs[..., None]).sum(1),
            bare.STARTER: views.ranks[:, STARTER_AT],
            bare.LEAD: plays[:, 0],
            bare.LATEST: _latest(views, join(plays, mine[..., None], views.in_pile[..., None])).flatten(),
            bare.COUNT: views.count.one_hot(MAX_COUNT),
            bare.THEY_HAVE_LEFT: (4 - theirs.sum(1)).one_hot(5),
        }
    )


def _cards(views: Views, ranks: Tensor) -> Tensor:
    """A row for each view, in which the rank beside it is laid."""
    rank = ranks.one_hot(13)
    left, unseen = views.held - rank, views.unseen
    in_pile = _latest(views, views.ranks[:, PLAYS_AT:] * views.in_pile[..., None])
    # Shape (c, 13, SPAN). A product with it turns numbers by rank into numbers by distance from the card.
    near = (np.arange(13) - ranks[:, None] + bare.REACH).one_hot(bare.SPAN)
    return laid_out(
        {
            bare.RANK: rank,
            bare.LEFT: left,
            bare.NEW_COUNT: (views.count + look_up(PIPS, ranks) - 1).one_hot(MAX_COUNT),
            bare.NEAR_LATEST: (in_pile @ near).flatten(),
            bare.NEAR_LEFT: (left[:, None] @ near).flatten(),
            bare.NEAR_UNSEEN: (unseen[:, None] / 4 @ near).flatten(),
        }
    )


def scored_rows(moves: GraphMoves) -> tuple[Rows, at.Scored]:
    x, play = moves.rows(), _Play(moves.in_play)
    discards, kept, thrown = _scored_discards(moves.dealt)
    cards, replies, left = _scored_cards(moves, play)
    rows = x._replace(
        discard_boards=join(x.discard_boards, _scored_boards(moves.dealt)),
        play_boards=join(x.play_boards, _scored_boards(moves.in_play)),
        plays=join(x.plays, play.tail),
        discards=join(x.discards, discards),
        cards=join(x.cards, cards),
    )
    return rows, at.Scored(replies, kept, thrown, play.they_laid, left)


def _scored_boards(views: Views) -> Tensor:
    mine, theirs = views.my_need, views.their_need
    return join(spread(mine, at.FINE), spread(theirs, at.FINE), spread(mine - theirs, at.LEADS))


def _scored_discards(views: Views) -> tuple[Tensor, Tensor, Tensor]:
    """The tail of each discard's row, and its rows of the tables `kept` and `thrown`."""
    six, need, dealer = views.cards[:, :DISCARDS_AT], views.my_need[:, None], views.dealer[:, None]
    starters, hands = six.graph.constant(np.arange(1, 53)), six[:, KEPT]
    pairs = part_of(*columns(look_up(RANK, six[:, THROWN]), 2))
    unseen = 1 - six[..., None].equals(starters).sum(1)[:, None]

    def averaged(by_starter: Tensor) -> Tensor:
        return (by_starter.floats() * unseen).sum(2)[..., None] / at.STARTERS

    shows, cribs = show_points(hands, starters), chance_row(pairs, look_up(RANK, starters))  # (d, 15, 52)
    crib_means, zeros = mean_count(cribs), 0 * shows
    hand, crib = averaged(shows), averaged(crib_means)
    # How many starters give each count, and from that, how many reach each of NEARLY.
    counts = np.arange(COUNTS)[:, None]
    by_count = zeros.apply(
        "ScatterElements", shows.clip(0, COUNTS - 1), zeros + unseen, axis=2, reduction="add"
    )[..., :COUNTS]
    within = by_count @ (need - at.NEARLY <= counts)
    outs = within[..., :1]
    most_outs, sure = outs.max(1)[:, None], outs.equals(at.STARTERS)
    in_reach = dealer * (need - shows < COUNTS + 3)
    tail = {
        at.AT_LEAST: by_count @ (counts >= at.LEVELS) / at.STARTERS,
        at.WITHIN: within / at.STARTERS,
        at.HAND_MEAN: (hand - 8) / 4,
        at.HAND_GAP: (hand - hand.max(1)[:, None]) / 2,
        at.CRIB_MEAN: (crib - 4.5) / 2,
        at.CRIB_SHIFT: 8 * (crib_means * (unseen / at.STARTERS - 1 / 52)).sum(2)[..., None],
        at.TOGETHER: averaged((shows - hand) * (crib_means - crib)) / 2,
        at.WITH_CRIB: averaged(in_reach * reaches(cribs, need - shows)),
        at.NEARLY_WITH_CRIB: averaged(in_reach * reaches(cribs, need - shows - 3)),
        at.OUT_GAP: 4 * (outs - most_outs) / at.STARTERS,
        at.SURE: sure,
        at.GIVES_UP: most_outs.equals(at.STARTERS) * (1 - sure),
    }
    kept, thrown = at.KEPT_ROWS * dealer + hand_row(hands), at.THROWN_ROWS * dealer + pairs
    return laid_out(tail), kept[..., 0], thrown[..., 0]


class _Play:
    """The tail of each play's row, and what its cards' rows take from it."""

    def __init__(self, views: Views) -> None:
        starter = views.cards[:, [STARTER_AT]]
        starter_rank, every_rank = look_up(RANK, starter), starter.graph.constant(np.arange(13))
        self.show = own_show(views)

        theirs = last_of(views.plays, views.theirs, 8, 4)
        ranks, held = columns(look_up(RANK, theirs), 4), 4 - views.theirs.sum(1)[:, None]
        part, holds_any = part_of(*ranks), held > 0
        self.they_laid = (at.PART_ROWS * views.dealer + part * (part < at.PART_ROWS))[:, 0]
        self.their_short = short = views.their_need - nobs(theirs, starter).sum(1)[:, None]
        laid = chance_row(part, starter_rank)
        self.with_rank = chance_row(part_of(*ranks[:3], every_rank), starter_rank)
        possible = views.unseen * (go_room(views) < PIPS[:13])
        self.they_hold = 2 * held * possible / possible.sum(1)[:, None].maximum(1)

        thrown = part_of(*columns(look_up(RANK, views.cards[:, DISCARDS_AT:STARTER_AT]), 2))
        their_mean, crib = mean_count(laid), mean_count(chance_row(thrown, starter_rank))
        after_mine, after_theirs = views.my_need - self.show, short - their_mean
        suits = ((views.suits[:, PLAYS_AT:] * views.theirs[..., None]).sum(1) > 0).sum(1)[:, None]
        tail = {
            at.THEY_HOLD: self.they_hold,
            at.WOULD_ADD: holds_any * (mean_count(self.with_rank) - their_mean) / 3,
            at.WOULD_COUNT_OUT: holds_any * reaches(self.with_rank, short),
            at.AFTER_MY_HAND: spread(after_mine, at.SHORT),
            at.AFTER_THEIR_HAND: spread(after_theirs, at.SHORT),
            at.AFTER_THE_CRIB: spread(where(views.dealer, after_mine, after_theirs) - crib, at.SHORT),
            at.THEIRS_WITHIN: reaches(laid, short - at.NEARLY),
            at.MY_SHOW: (self.show - 8) / 8,
            at.THEIR_SHOW: (their_mean - 5) / 8,
            at.THEY_ARE_SUITED: (4 - held) / 4 * (suits <= 1),
        }
        self.tail = laid_out(tail)


def _scored_cards(moves: GraphMoves, play: _Play) -> tuple[Tensor, Tensor, Tensor]:
    """The tail of each card's row, the facts of the replies to it, and its row of the table `left`."""
    views, rank, show = moves.by_card, moves.ranks[:, None], play.show[moves.owners]
    left, before = left_after(views, rank), pile_of(views)
    pegs, pile = before.pegs(rank), before.after(rank)
    need = views.my_need - pegs
    tail = {
        at.PEGS: pegs / 2,
        at.CAN_FOLLOW: pile.fits(left[0]),
        at.FOLLOW_UP: most_pegged(pile, left) / 2,
        at.MY_NEED: need.maximum(0)[:, 0].one_hot(at.CLOSE + 1),
        at.MY_SHORT: (need - show).maximum(0)[:, 0].one_hot(at.CLOSE + 1),
    }

    reply = rank.graph.constant(np.arange(13))
    points, replied, theirs = pile.pegs(reply), pile.after(reply), views.their_need
    answer, scores = most_pegged(replied, left) * (points < theirs), points > 0
    with_rank, short = play.with_rank[moves.owners], play.their_short[moves.owners]
    facts = {
        at.FITS: 1 / 4,
        at.REPLY_PEGS: points / 2,
        at.REPLY_SCORES: scores,
        at.REPLY_WINS: points >= theirs,
        at.REPLY_COUNTS_OUT: 2 * (reaches(with_rank, short - points) - reaches(with_rank, short)),
        at.ANSWER_TO_POINTS: scores * answer / 2,
        at.ANSWER_TO_NONE: (1 - scores) * answer / 2,
        at.ANSWER_WINS: answer >= need,
        at.ANSWER_COUNTS_OUT: (need > show) * (answer >= need - show),
        at.NO_ANSWER: (1 - replied.fits(left[0])) / 4,
    }
    weight = play.they_hold[moves.owners] * pile.fits(reply) * (need > 0)
    replies = laid_out({fact: weight * value for fact, value in facts.items()})
    return laid_out(tail), replies, (at.PART_ROWS * views.dealer + part_of(*left))[:, 0]


# JOINED
# What the `structured` and `afterstate` networks make of `features`, inside a graph.
#
# This follows `policy/inputs.py` and `policy/afterstate_features.py`. The features are the graph's input.
def structured_rows(moves: GraphMoves) -> tuple[Tensor, ...]:
    """The arguments of `Structured.move_scores`."""
    dealt, in_play, views, ranks = moves.dealt, moves.in_play, moves.by_card, moves.ranks
    six, blocks = dealt.ranks[:, :DISCARDS_AT], _rank_blocks(in_play)
    discards = join(_discard_blocks(dealt), six[:, KEPT].sum(2), six[:, THROWN].sum(2))

    nets = where(in_play.layable, blocks[..., f.NET], -np.inf)
    best = nets.graph.apply("ArgMax", [nets], INT64, axis=1, keepdims=0).cast(INT)
    summary = in_play.features(0, f.DISCARDS_AT), in_play.count.one_hot(MAX_COUNT), _of_rank(blocks, best)

    held = views.features(f.PLAY_AT + f.HELD, 13) - ranks.one_hot(13)
    neighbours = join(*(_near(x, ranks, 2)[..., None] for x in (held, _they_hold(views)))).flatten()
    new_count = (views.count + look_up(PIPS, ranks) - 1).one_hot(MAX_COUNT)
    cards = join(_of_rank(_rank_blocks(views), ranks), ranks.one_hot(13), new_count, neighbours)
    return dealt.features(0, f.BOARD_SIZE), join(*summary), discards, cards, moves.owners


def afterstate_rows(moves: GraphMoves) -> Rows:
    x, views, ranks = moves.rows(), moves.by_card, moves.ranks
    block, short = _of_rank(_rank_blocks(views), ranks), _short_after_my_hand(views)
    enough = (short > 0) * (short <= 2 * block[:, [f.POINTS]])
    return x._replace(
        discard_boards=join(x.discard_boards, moves.dealt.features(0, f.MY_NEED)),
        play_boards=join(x.play_boards, moves.in_play.features(0, f.MY_NEED)),
        plays=join(x.plays, _play_tail(moves.in_play)),
        discards=join(x.discards, _discard_tail(moves.dealt)),
        cards=join(x.cards, block, _near(_they_hold(views), ranks, REACH), enough),
    )


def _discard_tail(views: Views) -> Tensor:
    formula: Any = getattr(point_worth, "py_func", point_worth)
    blocks, worth = _discard_blocks(views), formula(views.given.apply("Transpose")).reshape(-1, 1, 1)
    chances, reach = blocks[..., list(GOING_OUT)], blocks[..., [f.REACH]]
    gaps = ((chances.max(1)[:, None] - chances) / worth).minimum(4) / 2
    one_is_sure = reach.max(1)[:, None].equals(1)
    return join(blocks, one_is_sure * (reach >= 1), one_is_sure * (reach < 1), gaps)


def _play_tail(views: Views) -> Tensor:
    ranks = look_up(RANK, views.cards)
    starter, thrown = ranks[:, [STARTER_AT]], columns(ranks[:, DISCARDS_AT:STARTER_AT], 2)
    laid = columns(look_up(RANK, last_of(views.plays, views.theirs, 8, 4)), 4)
    mine, theirs = _short_after_my_hand(views), views.their_need - look_up(MEAN_COUNTS, *laid, starter)
    crib = look_up(MEAN_COUNTS[:, :, UNKNOWN, UNKNOWN], *thrown, starter)
    shorts = (spread(x, SHORT) for x in (mine, theirs, where(views.dealer, mine, theirs) - crib))
    return join(_they_hold(views), views.features(f.PLAY_AT + f.THEY_SAID_GO), *shorts)


def _discard_blocks(views: Views) -> Tensor:
    return views.features(f.DISCARDS_AT, N_DISCARDS * f.DISCARD_SIZE).reshape(-1, N_DISCARDS, f.DISCARD_SIZE)


def _rank_blocks(views: Views) -> Tensor:
    return views.features(f.RANKS_AT, 13 * f.RANK_SIZE).reshape(-1, 13, f.RANK_SIZE)


def _of_rank(blocks: Tensor, ranks: Tensor) -> Tensor:
    return (blocks * ranks.one_hot(13)[..., None]).sum(1)


def _near(by_rank: Tensor, ranks: Tensor, reach: int) -> Tensor:
    """From numbers by rank, those of the ranks within `reach` of each case's own."""
    return (by_rank[:, None] @ (np.arange(13) - ranks[:, None] + reach).one_hot(2 * reach + 1)).flatten()


def _they_hold(views: Views) -> Tensor:
    return views.features(f.PLAY_AT + f.THEY_HOLD, 13)


def _short_after_my_hand(views: Views) -> Tensor:
    return views.my_need - (12 * views.features(f.MY_SHOW)).rounded()
