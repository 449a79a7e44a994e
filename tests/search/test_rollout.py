"""The quick look ahead, and the inputs that the afterstate network gets from it."""

from functools import cache

import numpy as np
import pytest
from positions import in_the_play, views_from_play

from crib_agents.lookahead.rollout import fill_rollout_gaps, fill_sampled_gaps
from crib_agents.lookahead.root import ROOT
from crib_agents.policy import afterstate_features as inputs
from crib_agents.search import move_values
from crib_env import SeatView
from crib_env.agent import Baseline
from crib_env.cards import RANKS
from crib_env.core.actions import N_DISCARDS, masks_of
from crib_env.core.view import least_need
from crib_env.encoders import FEATURES
from crib_env.model import first_model, fixed_model


def gaps_of(views, fill=fill_rollout_gaps, *args):
    gaps, root, model = np.zeros((len(views), 13)), np.empty(1, ROOT)[0], fixed_model()
    for out, view in zip(gaps, views, strict=True):
        fill(out, view, root, model.values, model.packed_opponent[0], *args)
    return np.where(masks_of(views)[:, N_DISCARDS:], gaps, np.inf)


def inputs_of(views, foresight=1):
    return inputs.with_features(views, FEATURES.encode(views, first_model()), foresight)


@cache
def at_the_finish():
    views = views_from_play(games=256, steps=12, late_starts=1)
    return views[(least_need(views) <= inputs.LOOKING_NEED) & (views["n_played"] > 0)]


def test_only_the_card_that_pegs_out_has_no_gap():
    gaps = gaps_of(in_the_play("2D 8H 9S JC", "opp 7C", True, 119, 118).to_core())[0]
    assert np.flatnonzero(gaps < 0.05).tolist() == [RANKS.index("8")]


def test_its_best_card_loses_far_less_than_the_heuristics_by_the_full_search():
    views = at_the_finish()
    values = move_values(views, fixed_model())
    lost, rows = np.nanmax(values, axis=1, keepdims=True) - values, np.arange(len(views))
    quick, heuristic = gaps_of(views).argmin(axis=1) + N_DISCARDS, Baseline("heuristic").act(views, rows)
    assert lost[rows, quick].mean() < lost[rows, heuristic].mean() / 3


def test_a_few_sampled_hands_are_right_on_average():
    views = at_the_finish()[:60]
    legal = masks_of(views)[:, N_DISCARDS:]

    def centred(draws, uniform):
        gaps = np.where(legal, gaps_of(views, fill_sampled_gaps, draws, uniform), np.nan)
        return (gaps - np.nanmean(gaps, axis=1, keepdims=True))[legal]

    errors = np.array([centred(4, uniform) for uniform in np.arange(0.005, 1, 0.01)]) - centred(10**6, 0.5)
    assert np.abs(errors.mean(axis=0)).mean() < np.abs(errors).mean() / 4


@pytest.mark.parametrize("foresight", [0, 0.75, 1])
def test_foresight_is_the_share_of_cards_at_the_finish_that_are_looked_ahead(foresight):
    x = inputs_of(at_the_finish(), foresight)
    looked = x.plays[:, inputs.LOOKED_AHEAD] == 1
    assert looked.mean() == pytest.approx(foresight, abs=0.1 * (0 < foresight < 1))
    assert not x.cards[~looked[x.card_owners], inputs.GAP].any()
    assert x.cards[:, inputs.GAP].any() == (foresight > 0)


def test_a_discard_is_marked_as_sure_to_count_out_or_as_giving_that_up():
    def marks(need):
        view = SeatView.build("5C 5D 5H 2S 8C 9D", dealer=False, my_score=121 - need, opp_score=109)
        return inputs_of(view.to_core()).discards[0][:, [inputs.SURE, inputs.GIVES_UP]].sum(axis=0).tolist()

    assert marks(8) == [3, 12]  # the three fives, with any fourth card
    assert marks(20) == [0, 0]
