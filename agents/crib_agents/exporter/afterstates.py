"""The rows of bare cards that `policy/afterstates.py` describes, inside a graph."""

import numpy as np

from crib_agents.exporter.graph import INT, Tensor, join, laid_out, look_up
from crib_agents.exporter.views import PIPS, Views
from crib_agents.policy import afterstates as bare
from crib_agents.policy.networks.afterstate import Rows
from crib_env.core.actions import KEPT, N_DISCARDS, THROWN
from crib_env.core.scoring import MAX_COUNT
from crib_env.encoders.observation import DISCARDS_AT, PLAYS_AT, STARTER_AT
from crib_env.jit import Array


class Moves:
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
