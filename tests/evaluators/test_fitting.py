"""A model fitted to a player with planted habits must find them."""

import numpy as np
import pytest

from crib_agents.policy.file import model_file, read_model
from crib_agents.rollouts.fitting import fit_statistics, watch
from crib_env import Agent, CribError
from crib_env.core.actions import masks_of


class Switches(Agent):
    """Keeps and lays its highest cards; but its lowest once it needs 6 or fewer."""

    def act(self, views, keys):
        masks, low = masks_of(views), views["target"] - views["my_score"] <= 6
        first, last = masks.argmax(axis=1), masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1)
        return np.where(low == (views["starter"] < 0), last, first)


@pytest.fixture(scope="module")
def model():
    return fit_statistics(Switches(), 20_000)


def test_statistics_agree_with_new_games(model):
    rng = np.random.default_rng(1)
    deals = watch(Switches(), 10_000, rng)
    dealers = deals["score"][np.arange(len(deals)), deals["dealer"]]
    totals = model.arrays["totals"].sum(axis=0)
    assert totals @ np.arange(len(totals)) == pytest.approx(dealers.mean(), abs=0.2)


def test_a_model_survives_its_file(model, tmp_path):
    (tmp_path / "model").write_bytes(model_file(model))
    np.testing.assert_equal(dict(read_model(tmp_path / "model").arrays), dict(model.arrays))


@pytest.mark.parametrize(("deals", "seed", "message"), [(10, 0, "deals must be"), (1000, -1, "seed must be")])
def test_bad_sizes_are_refused(deals, seed, message):
    with pytest.raises(CribError, match=message):
        fit_statistics(Switches(), deals, seed)
