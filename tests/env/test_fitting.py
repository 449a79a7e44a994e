"""A model fitted to a player with planted habits must find them."""

import pickle
import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from policies import write_policy
from positions import in_the_play, views_from_play

from crib_agents import load
from crib_agents.policy.agent import PolicyAgent
from crib_agents.policy.file import model_file, read_model_file
from crib_agents.search import SearchAgent, move_values
from crib_env import Agent, CribError
from crib_env.core.actions import N_DISCARDS, masks_of
from crib_env.core.deck import HANDS
from crib_env.envs.fitting import fit_model, watch
from crib_env.model import OPPONENTS, Model, first_model, opponent_model
from crib_env.model.fit.laying import choices_in, mean_chance
from crib_env.model.fit.seen import Seen
from crib_env.model.keeping import WAYS, liking_of
from crib_env.model.results import DOUBLE_SKUNKS, NO_DOUBLE_SKUNK, WINS

SCRIPTS = Path(__file__).parents[2] / "scripts"


class Switches(Agent):
    """Keeps and lays its highest cards; but its lowest once it needs 6 or fewer."""

    def act(self, views, keys):
        masks, low = masks_of(views), views["target"] - views["my_score"] <= 6
        first, last = masks.argmax(axis=1), masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1)
        return np.where(low == (views["starter"] < 0), last, first)


@pytest.fixture(scope="module")
def model():
    return fit_model(Switches(), 20_000)


def mean_rank_kept(model, need):
    liking = liking_of(0, need, 10, model.packed_opponent[0])
    return np.average(HANDS.mean(axis=1), weights=(liking * WAYS)[: len(HANDS)])


def test_keeps_depend_on_the_score(model):
    sixes = np.sort(np.random.default_rng(0).random((20_000, 52)).argsort()[:, :6] // 4)
    assert mean_rank_kept(model, 3) == pytest.approx(sixes[:, :4].mean(), abs=0.25)
    assert mean_rank_kept(model, 40) == pytest.approx(sixes[:, 2:].mean(), abs=0.25)


def test_the_cards_laid_in_new_deals_are_foreseen(model):
    choices = choices_in(Seen(*watch(Switches(), 1000, np.random.default_rng(1), any_score=True), 1))
    assert mean_chance(first_model().packed_opponent, choices) < 0.6
    assert mean_chance(model.packed_opponent, choices) > 0.9


def test_the_search_exploits_the_fitted_habit(model):
    # They need 2 and lay their lowest card, so they pair a 2 when they can, and all but never a queen.
    view = in_the_play("2D 6H 9S QC", "", False, 120, 119, "3C 3D", "KS").to_core()
    values = move_values(view, model)[0, N_DISCARDS:]
    assert values[11] > values[1] + 0.1


def test_statistics_and_board_values_agree_with_new_games(model):
    rng = np.random.default_rng(1)
    deals, _ = watch(Switches(), 10_000, rng, first_deals=True)
    dealers = deals["score"][np.arange(len(deals)), deals["dealer"]]
    totals = model.statistics["totals"].sum(axis=0)
    assert totals @ np.arange(len(totals)) == pytest.approx(dealers.mean(), abs=0.2)

    deals, needs = watch(Switches(), 20_000, rng, any_score=True)
    last = (needs.max(axis=1) <= 4) & (deals["winner"] >= 0)
    roles = (deals["dealer"][last] == 0).astype(int)
    foreseen, won = model.results[WINS][roles, *needs[last].T], deals["winner"][last] == 0
    for some in (foreseen < 0.5, foreseen >= 0.5):
        assert some.sum() > 300 and foreseen[some].mean() == pytest.approx(won[some].mean(), abs=0.05)


@pytest.mark.parametrize("name", OPPONENTS)
def test_bundled_results_are_ordered_and_exact_at_the_end(name):
    results = opponent_model(name).results
    assert (np.diff(results, axis=0) <= 0).all() and 0 <= results.min() <= results.max() <= 1
    assert results[:, 0, 0, [30, 31, 61]].T.tolist() == [[1, 1, 1, 0, 0], [1, 1, 1, 1, 0], [1] * 5]
    assert results[:, 0, [30, 31, 61], 0].T.tolist() == [[1, 1, 0, 0, 0], [1, 0, 0, 0, 0], [0] * 5]


def test_the_strong_opponent_is_an_equal_and_the_ordinary_one_is_weaker():
    strong, ordinary = (opponent_model(name).results for name in OPPONENTS)
    mirrored = 1 - strong[::-1, ::-1].swapaxes(2, 3)
    assert abs(strong[WINS] - mirrored[WINS])[:, 1:, 1:].max() < 0.001
    assert (
        abs(strong[DOUBLE_SKUNKS] - (1 - strong[NO_DOUBLE_SKUNK, ::-1].swapaxes(1, 2)))[:, 1:, 1:].max()
        < 0.001
    )
    assert 0.55 < ordinary[WINS, :, 121, 121].mean() < 0.62


def test_a_model_survives_its_file_and_pickling(model, tmp_path):
    (tmp_path / "model").write_bytes(model_file(model))
    views = views_from_play(games=1, steps=4)
    for again in (read_model_file(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(move_values(views, again), move_values(views, model))
    (tmp_path / "model").write_bytes(
        model_file(Model(model.statistics, model.opponent | {"board": model.opponent["board"] + 1}))
    )
    with pytest.raises(CribError, match="opponent model is out of range"):
        read_model_file(tmp_path / "model")


def test_a_refitted_policy_keeps_its_logits_and_searches_with_its_own_model(tmp_path):
    path, views = write_policy(tmp_path / "policy.safetensors"), views_from_play(games=1, steps=4)
    before, refit = PolicyAgent.load(path), runpy.run_path(SCRIPTS / "refit.py")["refit"]
    with pytest.raises(CribError, match="not the policy's own file"):
        refit(str(path), write_policy(tmp_path / "other.safetensors"), False, 1000, 0)
    refit(str(path), path, False, 1000, 0)
    after = load(f"{path}+search")
    np.testing.assert_array_equal(after.agent.logits(views), before.logits(views))
    assert not np.allclose(
        after.search(views).values, SearchAgent(before).search(views).values, equal_nan=True
    )
    assert replace(after.agent.policy, model=before.model).to_bytes() == before.policy.to_bytes()


@pytest.mark.parametrize(("deals", "seed", "message"), [(10, 0, "deals must be"), (1000, -1, "seed must be")])
def test_bad_sizes_are_refused(deals, seed, message):
    with pytest.raises(CribError, match=message):
        fit_model(Switches(), deals, seed)
