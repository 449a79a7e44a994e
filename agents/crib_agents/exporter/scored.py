"""The inputs of the `scoring` network, which `policy/scored.py` describes, inside a graph.

Here a number for each case has the shape (n, 1), so that it broadcasts over ranks or starters.
"""

import numpy as np

from crib_agents.exporter.afterstates import Moves, spread
from crib_agents.exporter.graph import Tensor, join, laid_out, look_up, where
from crib_agents.exporter.scoring import (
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
from crib_agents.exporter.views import PIPS, RANK, Views
from crib_agents.policy import scored as at
from crib_agents.policy.networks.afterstate import Rows
from crib_agents.policy.parts import COUNTS
from crib_env.core.actions import KEPT, THROWN
from crib_env.encoders.observation import DISCARDS_AT, PLAYS_AT, STARTER_AT


def scored_rows(moves: Moves) -> tuple[Rows, at.Scored]:
    x, play = moves.rows(), _Play(moves.in_play)
    discards, kept, thrown = _discards(moves.dealt)
    cards, replies, left = _cards(moves, play)
    rows = x._replace(
        discard_boards=join(x.discard_boards, _boards(moves.dealt)),
        play_boards=join(x.play_boards, _boards(moves.in_play)),
        plays=join(x.plays, play.tail),
        discards=join(x.discards, discards),
        cards=join(x.cards, cards),
    )
    return rows, at.Scored(replies, kept, thrown, play.they_laid, left)


def _boards(views: Views) -> Tensor:
    mine, theirs = views.my_need, views.their_need
    return join(spread(mine, at.FINE), spread(theirs, at.FINE), spread(mine - theirs, at.LEADS))


def _discards(views: Views) -> tuple[Tensor, Tensor, Tensor]:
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


def _cards(moves: Moves, play: _Play) -> tuple[Tensor, Tensor, Tensor]:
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
