"""What the `structured` and `afterstate` networks make of `features`, inside a graph.

This follows `policy/inputs.py` and `policy/afterstate_features.py`. The features are the graph's input.
"""

from typing import Any

import numpy as np

from crib_agents.exporter.afterstates import Moves, spread
from crib_agents.exporter.graph import INT, INT64, Tensor, join, look_up, where
from crib_agents.exporter.scoring import columns, last_of
from crib_agents.exporter.views import PIPS, RANK, Views
from crib_agents.policy.afterstate_features import GOING_OUT, MEAN_COUNTS, SHORT, UNKNOWN
from crib_agents.policy.afterstates import REACH
from crib_agents.policy.networks.afterstate import Rows
from crib_env.core.actions import KEPT, N_DISCARDS, THROWN
from crib_env.core.scoring import MAX_COUNT
from crib_env.encoders import feature_layout as f
from crib_env.encoders.observation import DISCARDS_AT, STARTER_AT, point_worth


def structured_rows(moves: Moves) -> tuple[Tensor, ...]:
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


def afterstate_rows(moves: Moves) -> Rows:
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
