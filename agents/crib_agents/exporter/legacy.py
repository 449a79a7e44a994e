"""The inputs of the `scoring`, `afterstate` and `structured` networks, inside a graph.

This follows `policy/legacy/` and `policy/structured.py`. The `features` are the graph's input.
"""

from typing import Any

import numpy as np

from crib_agents.exporter.graph import INT, INT64, Tensor, join, laid_out, look_up, total, where
from crib_agents.exporter.views import (
    PIPS,
    RANK,
    Discards,
    GraphMoves,
    Views,
    chance_row,
    hand_row,
    last_of,
    mean_count,
    nobs,
    part_of,
    ranks_of,
    reaches,
)
from crib_agents.policy.legacy import bare, scoring
from crib_agents.policy.legacy.afterstate import GOING_OUT, MEAN_COUNTS, SHORT, UNKNOWN
from crib_agents.policy.legacy.bare import REACH, Rows
from crib_agents.policy.parts import COUNTS
from crib_env.core.actions import KEPT, N_DISCARDS, THROWN
from crib_env.core.scoring import MAX_COUNT
from crib_env.encoders import DISCARDS_AT, PLAYS_AT, STARTER_AT, point_worth
from crib_env.encoders import feature_layout as f
from crib_env.jit import Array
from crib_env.statistics.discarding import STARTERS


def bare_rows(moves: GraphMoves) -> Rows:
    """The places of the moves are left out, since `by_action` has them."""
    boards = _boards(moves.dealt), _boards(moves.in_play)
    rows = _plays(moves.in_play), _discards(moves.dealt), _cards(moves.by_card, moves.ranks)
    return Rows(*boards, *rows, moves.owners, None, None, None)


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
    places = total(views.laid) - np.arange(1, bare.RECENT + 1)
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
    left, in_pile = views.held - rank, _latest(views, views.ranks[:, PLAYS_AT:] * views.in_pile[..., None])
    return laid_out(
        {
            bare.RANK: rank,
            bare.LEFT: left,
            bare.NEW_COUNT: _new_count(views, ranks),
            bare.NEAR_LATEST: _near(in_pile, ranks),
            bare.NEAR_LEFT: _near(left[:, None], ranks),
            bare.NEAR_UNSEEN: _near(views.unseen[:, None] / 4, ranks),
        }
    )


def _new_count(views: Views, ranks: Tensor) -> Tensor:
    return (views.count + look_up(PIPS, ranks) - 1).one_hot(MAX_COUNT)


def _near(by_rank: Tensor, ranks: Tensor, reach: int = REACH) -> Tensor:
    """From rows of numbers by rank, shape (c, rows, 13), those within `reach` of each case's own rank."""
    return (by_rank @ (np.arange(13) - ranks[:, None] + reach).one_hot(2 * reach + 1)).flatten()


# What `scoring` adds


def scored_rows(moves: GraphMoves) -> tuple[Rows, scoring.Scored]:
    x, play = bare_rows(moves), _Play(moves)
    discards, kept, thrown = _scored_discards(moves.dealt)
    cards, replies, left = _scored_cards(moves, play)
    rows = x._replace(
        discard_boards=join(x.discard_boards, _scored_boards(moves.dealt)),
        play_boards=join(x.play_boards, _scored_boards(moves.in_play)),
        plays=join(x.plays, play.tail),
        discards=join(x.discards, discards),
        cards=join(x.cards, cards),
    )
    return rows, scoring.Scored(replies, kept, thrown, play.they_laid, left)


def _scored_boards(views: Views) -> Tensor:
    mine, theirs = views.my_need, views.their_need
    return join(
        spread(mine, scoring.FINE), spread(theirs, scoring.FINE), spread(mine - theirs, scoring.LEADS)
    )


def _scored_discards(views: Views) -> tuple[Tensor, Tensor, Tensor]:
    """The tail of each discard's row, and its rows of the tables `kept` and `thrown`."""
    each, need, dealer = Discards.of(views), views.my_need[:, None], views.dealer[:, None]
    unseen, shows, cribs = each.unseen, each.shows, each.cribs
    crib_means, zeros = mean_count(cribs), 0 * shows
    hand, crib = each.mean(shows), each.mean(crib_means)
    # How many starters give each count, and from that, how many reach each of NEARLY.
    counts = np.arange(COUNTS)[:, None]
    by_count = zeros.apply(
        "ScatterElements", shows.clip(0, COUNTS - 1), zeros + unseen, axis=2, reduction="add"
    )[..., :COUNTS]
    within = by_count @ (need - scoring.NEARLY <= counts)
    outs = within[..., :1]
    most_outs, sure = outs.max(1)[:, None], outs.equals(STARTERS)
    in_reach = dealer * (need - shows < COUNTS + 3)
    tail = {
        scoring.AT_LEAST: by_count @ (counts >= scoring.LEVELS) / STARTERS,
        scoring.WITHIN: within / STARTERS,
        scoring.HAND_MEAN: (hand - 8) / 4,
        scoring.HAND_GAP: (hand - hand.max(1)[:, None]) / 2,
        scoring.CRIB_MEAN: (crib - 4.5) / 2,
        scoring.CRIB_SHIFT: 8 * total(crib_means * (unseen / STARTERS - 1 / 52), 2),
        scoring.TOGETHER: each.mean((shows - hand) * (crib_means - crib)) / 2,
        scoring.WITH_CRIB: each.mean(in_reach * reaches(cribs, need - shows)),
        scoring.NEARLY_WITH_CRIB: each.mean(in_reach * reaches(cribs, need - shows - 3)),
        scoring.OUT_GAP: 4 * (outs - most_outs) / STARTERS,
        scoring.SURE: sure,
        scoring.GIVES_UP: most_outs.equals(STARTERS) * (1 - sure),
    }
    kept = scoring.KEPT_ROWS * dealer + hand_row(each.hands)
    thrown = scoring.THROWN_ROWS * dealer + each.thrown
    return laid_out(tail), kept[..., 0], thrown[..., 0]


class _Play:
    """The tail of each play's row, and what its cards' rows take from it."""

    def __init__(self, moves: GraphMoves) -> None:
        views, starter = moves.in_play, moves.in_play.starter
        theirs = last_of(views.plays, views.theirs, 8, 4)
        ranks, held = ranks_of(theirs, 4), 4 - total(views.theirs)
        part, holds_any = part_of(*ranks), held > 0
        self.they_laid = (scoring.PART_ROWS * views.dealer + part * (part < scoring.PART_ROWS))[:, 0]
        self.their_short = short = views.their_need - total(nobs(theirs, starter))
        self.with_rank = chance_row(part_of(*ranks[:3], moves.every_rank), starter)
        self.they_hold = 2 * held * views.possible / total(views.possible).maximum(1)

        laid = chance_row(part, starter)
        their_mean, crib = mean_count(laid), mean_count(chance_row(views.thrown, starter))
        after_mine, after_theirs = views.my_need - views.show, short - their_mean
        suits = total((views.suits[:, PLAYS_AT:] * views.theirs[..., None]).sum(1) > 0)
        tail = {
            scoring.THEY_HOLD: self.they_hold,
            scoring.WOULD_ADD: holds_any * (mean_count(self.with_rank) - their_mean) / 3,
            scoring.WOULD_COUNT_OUT: holds_any * reaches(self.with_rank, short),
            scoring.AFTER_MY_HAND: spread(after_mine, scoring.SHORT),
            scoring.AFTER_THEIR_HAND: spread(after_theirs, scoring.SHORT),
            scoring.AFTER_THE_CRIB: spread(
                where(views.dealer, after_mine, after_theirs) - crib, scoring.SHORT
            ),
            scoring.THEIRS_WITHIN: reaches(laid, short - scoring.NEARLY),
            scoring.MY_SHOW: (views.show - 8) / 8,
            scoring.THEIR_SHOW: (their_mean - 5) / 8,
            scoring.THEY_ARE_SUITED: (4 - held) / 4 * (suits <= 1),
        }
        self.tail = laid_out(tail)


def _scored_cards(moves: GraphMoves, play: _Play) -> tuple[Tensor, Tensor, Tensor]:
    """The tail of each card's row, the facts of the replies to it, and its row of the table `left`."""
    views, rank, show = moves.by_card, moves.ranks[:, None], moves.in_play.show[moves.owners]
    left, pegs, pile = views.left_after(rank), views.pile.pegs(rank), views.pile.after(rank)
    need, reply = views.my_need - pegs, moves.every_rank
    tail = {
        scoring.PEGS: pegs / 2,
        scoring.CAN_FOLLOW: pile.fits(left[0]),
        scoring.FOLLOW_UP: pile.most_pegged(left) / 2,
        scoring.MY_NEED: need.maximum(0)[:, 0].one_hot(scoring.CLOSE + 1),
        scoring.MY_SHORT: (need - show).maximum(0)[:, 0].one_hot(scoring.CLOSE + 1),
    }

    points, replied, theirs = pile.pegs(reply), pile.after(reply), views.their_need
    answer, scores = replied.most_pegged(left) * (points < theirs), points > 0
    with_rank, short = play.with_rank[moves.owners], play.their_short[moves.owners]
    facts = {
        scoring.FITS: 1 / 4,
        scoring.REPLY_PEGS: points / 2,
        scoring.REPLY_SCORES: scores,
        scoring.REPLY_WINS: points >= theirs,
        scoring.REPLY_COUNTS_OUT: 2 * (reaches(with_rank, short - points) - reaches(with_rank, short)),
        scoring.ANSWER_TO_POINTS: scores * answer / 2,
        scoring.ANSWER_TO_NONE: (1 - scores) * answer / 2,
        scoring.ANSWER_WINS: answer >= need,
        scoring.ANSWER_COUNTS_OUT: (need > show) * (answer >= need - show),
        scoring.NO_ANSWER: (1 - replied.fits(left[0])) / 4,
    }
    weight = play.they_hold[moves.owners] * pile.fits(reply) * (need > 0)
    replies = laid_out({fact: weight * value for fact, value in facts.items()})
    return laid_out(tail), replies, (scoring.PART_ROWS * views.dealer + part_of(*left))[:, 0]


# What `structured` and `afterstate` make of the features


def structured_rows(moves: GraphMoves) -> tuple[Tensor, ...]:
    """The arguments of `Structured.move_scores`."""
    dealt, in_play, views, ranks = moves.dealt, moves.in_play, moves.by_card, moves.ranks
    six, blocks = dealt.ranks[:, :DISCARDS_AT], _rank_blocks(in_play)
    discards = join(_discard_blocks(dealt), six[:, KEPT].sum(2), six[:, THROWN].sum(2))

    nets = where(in_play.layable, blocks[..., f.NET], -np.inf)
    best = nets.graph.apply("ArgMax", [nets], INT64, axis=1, keepdims=0).cast(INT)
    summary = in_play.features(0, f.DISCARDS_AT), in_play.count.one_hot(MAX_COUNT), _of_rank(blocks, best)

    held = views.features(f.PLAY_AT + f.HELD, 13) - ranks.one_hot(13)
    neighbours = join(*(_near(x[:, None], ranks, 2)[..., None] for x in (held, _they_hold(views)))).flatten()
    cards = join(
        _of_rank(_rank_blocks(views), ranks), ranks.one_hot(13), _new_count(views, ranks), neighbours
    )
    return dealt.features(0, f.BOARD_SIZE), join(*summary), discards, cards, moves.owners


def afterstate_rows(moves: GraphMoves) -> Rows:
    x, views, ranks = bare_rows(moves), moves.by_card, moves.ranks
    block, short = _of_rank(_rank_blocks(views), ranks), _short_after_my_hand(views)
    enough = (short > 0) * (short <= 2 * block[:, [f.POINTS]])
    return x._replace(
        discard_boards=join(x.discard_boards, moves.dealt.features(0, f.MY_NEED)),
        play_boards=join(x.play_boards, moves.in_play.features(0, f.MY_NEED)),
        plays=join(x.plays, _play_tail(moves.in_play)),
        discards=join(x.discards, _discard_tail(moves.dealt)),
        cards=join(x.cards, block, _near(_they_hold(views)[:, None], ranks), enough),
    )


def _discard_tail(views: Views) -> Tensor:
    formula: Any = getattr(point_worth, "py_func", point_worth)
    blocks, worth = _discard_blocks(views), formula(views.given.apply("Transpose")).reshape(-1, 1, 1)
    chances, reach = blocks[..., list(GOING_OUT)], blocks[..., [f.REACH]]
    gaps = ((chances.max(1)[:, None] - chances) / worth).minimum(4) / 2
    one_is_sure = reach.max(1)[:, None].equals(1)
    return join(blocks, one_is_sure * (reach >= 1), one_is_sure * (reach < 1), gaps)


def _play_tail(views: Views) -> Tensor:
    starter, thrown = look_up(RANK, views.starter), ranks_of(views.cards[:, DISCARDS_AT:STARTER_AT], 2)
    laid = ranks_of(last_of(views.plays, views.theirs, 8, 4), 4)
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


def _they_hold(views: Views) -> Tensor:
    return views.features(f.PLAY_AT + f.THEY_HOLD, 13)


def _short_after_my_hand(views: Views) -> Tensor:
    return views.my_need - (12 * views.features(f.MY_SHOW)).rounded()
