"""The quick look ahead, and the inputs that the afterstate network gets from it."""

from functools import cache

import numpy as np
import pytest
from positions import in_the_play, views_from_play

from crib_agents.policy.legacy import afterstate
from crib_agents.policy.legacy.afterstate import Afterstate
from crib_agents.policy.legacy.look_ahead import LOOKING_NEED, ROOT, LookAhead, fill_gaps, fixed_knowledge
from crib_agents.policy.network import NumpyBackend
from crib_env import SeatView
from crib_env.cards import RANKS
from crib_env.core.actions import N_DISCARDS, masks_of
from crib_env.core.view import least_need
from crib_env.encoders import FEATURES
from crib_env.statistics import default_statistics


def gaps_of(views):
    gaps, root, (board, opponent) = np.zeros((len(views), 13)), np.empty(1, ROOT)[0], fixed_knowledge()
    for out, view in zip(gaps, views, strict=True):
        fill_gaps(out, view, root, board, opponent[0])
    return np.where(masks_of(views)[:, N_DISCARDS:], gaps, np.inf)


def inputs_of(views, share=1):
    network = Afterstate(FEATURES, 8, extra=LookAhead(share))
    return network.prepare(NumpyBackend({}), views, FEATURES.encode(views, default_statistics()))


@cache
def at_the_finish():
    views = views_from_play(games=256, steps=12, late_starts=1)
    return views[(least_need(views) <= LOOKING_NEED) & (views["n_played"] > 0)]


def test_only_the_card_that_pegs_out_has_no_gap():
    gaps = gaps_of(in_the_play("2D 8H 9S JC", "opp 7C", True, 119, 118).to_core())[0]
    assert np.flatnonzero(gaps < 0.05).tolist() == [RANKS.index("8")]


@pytest.mark.parametrize("share", [0, 0.75, 1])
def test_a_share_of_the_cards_at_the_finish_are_looked_ahead(share):
    x = inputs_of(at_the_finish(), share)
    looked = x.plays[:, -1] == 1
    assert looked.mean() == pytest.approx(share, abs=0.1 * (0 < share < 1))
    assert not x.cards[~looked[x.card_owners], -2].any()
    assert x.cards[:, -2].any() == (share > 0)


def test_a_discard_is_marked_as_sure_to_count_out_or_as_giving_that_up():
    def marks(need):
        view = SeatView.build("5C 5D 5H 2S 8C 9D", dealer=False, my_score=121 - need, opp_score=109)
        discards = inputs_of(view.to_core()).discards[0]
        return discards[:, [afterstate.SURE, afterstate.GIVES_UP]].sum(axis=0).tolist()

    assert marks(8) == [3, 12]  # the three fives, with any fourth card
    assert marks(20) == [0, 0]
