"""Coverage and error rates: exactly where outcomes can be enumerated, or else by seeded simulation."""

from itertools import combinations

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import binom, multinomial

from crib_agents.arena.estimates import (
    ELO,
    Estimate,
    Ratings,
    Stopping,
    adjusted_estimate,
    luck_sums,
    performance_rating,
    pooled,
    product_sums,
    ratio_estimate,
    ratio_sums,
    sprt_decision,
)
from crib_agents.arena.match import BLOCK_PAIRS

RATES = [0, 0.0002, 0.001, 0.003, 0.006, 0.01, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5]
RATES += [1 - rate for rate in RATES[:-1]]


def simulated_pairs(rng, rate, n):
    """Pairs with the given win rate, and three luck terms with mean zero: exact, noisy and useless."""
    room = min(rate, 1 - rate, 0.14)
    luck = rng.choice([-1.0, 0.0, 1.0], n, p=[0.25, 0.5, 0.25])
    mean = rate + room * luck
    swept = rng.random(n) < 2 * abs(mean - 0.5)
    wins = 0.5 + 0.5 * np.sign(mean - 0.5) * swept
    return wins, np.column_stack([luck, luck + rng.normal(size=n), rng.normal(size=n)])


@pytest.mark.parametrize("pairs", [1, 2, 3, 5, 8, 20, 100])
def test_the_interval_of_a_win_rate_covers_whatever_the_link_between_mirrored_games(pairs):
    counts = np.array(
        [(lost, pairs - lost - won, won) for lost in range(pairs + 1) for won in range(pairs + 1 - lost)]
    )
    ends = np.array(
        [ratio_estimate(c @ np.array([ratio_sums([x], 2) for x in range(3)]), pairs, 0, 1).ci for c in counts]
    )
    assert (ends[:, 1] > ends[:, 0]).all() and ends.min() >= 0 and ends.max() <= 1
    for rate in RATES:
        for split in np.array([0, 0.3, 0.6, 0.9, 0.99, 1]) * 2 * min(rate, 1 - rate):
            chances = np.clip([1 - rate - split / 2, split, rate - split / 2], 0, 1)
            covered = (ends[:, 0] <= rate) & (rate <= ends[:, 1])
            assert multinomial.pmf(counts[covered], pairs, chances).sum() >= 0.94, (rate, split)


@pytest.mark.parametrize("pairs", [30, 250, 5000])
@pytest.mark.parametrize("games", [1, 2])
def test_the_interval_of_a_rare_event_covers(pairs, games):
    """With one game a pair, this is the first dealer's rate; with two, a skunk in one game at most."""
    events = np.arange(pairs + 1)
    none, one = ratio_sums([0], games), ratio_sums([1], games)
    low, high = np.array([ratio_estimate(k * one + (pairs - k) * none, pairs, 0, 1).ci for k in events]).T
    for chance in np.concatenate([ladder := np.geomspace(1e-5, 0.5, 150), 1 - ladder]):
        covered = (low <= chance / games) & (chance / games <= high)
        assert binom.pmf(events[covered], pairs, chance).sum() >= 0.94, chance


def test_intervals_are_no_wider_than_they_need_be():
    wins = np.repeat([0, 1, 2], [1000, 8000, 1000])
    estimate = ratio_estimate(ratio_sums(wins, 2), len(wins), 0, 1)
    assert estimate.half_width == pytest.approx(1.96 * np.std(wins / 2) / 100, rel=0.01)


@pytest.mark.parametrize("pairs", [10, 500])
def test_the_interval_of_points_a_deal_covers(pairs):
    rng, covered = np.random.default_rng(0), []
    for _ in range(2000):
        deals = rng.integers(7, 12, pairs)
        low, high = ratio_estimate(ratio_sums(rng.negative_binomial(8 * deals, 0.5), deals), pairs, 0, 29).ci
        covered.append(low <= 8 <= high)
    assert np.mean(covered) >= 0.94


@pytest.mark.parametrize("rate", [0, 0.002, 0.03, 0.5, 0.7, 0.995, 1])
@pytest.mark.parametrize("pairs", [20, 110, 600])
@pytest.mark.slow
def test_the_adjusted_rate_is_unbiased_and_its_interval_covers(rate, pairs):
    rng = np.random.default_rng(pairs)
    value, low, high, _ = np.array(
        [adjusted_estimate(luck_sums(*simulated_pairs(rng, rate, pairs))) for _ in range(1200)]
    ).T
    assert np.mean((low <= rate) & (rate <= high)) >= 0.94 and (high > low).all()
    assert abs(value.mean() - rate) <= 3.5 * value.std() / len(value) ** 0.5


@pytest.mark.parametrize("elo", [-30, -900])
def test_the_pooled_rate_and_the_performance_rating_cover_and_are_not_much_too_wide(elo):
    opponents, pairs, rng = np.array([0, -40, -900]), [500, 500, 100], np.random.default_rng(0)
    rates, found = expit((elo - opponents) / ELO), []
    for _ in range(600):
        matches = [simulated_pairs(rng, rate, n) for rate, n in zip(rates, pairs, strict=True)]
        rate = pooled([adjusted_estimate(luck_sums(*match)) for match in matches], pairs)
        found.append([rate, performance_rating(rate, opponents, 2 * np.array(pairs))])
    truths = np.average(rates, weights=pairs), elo
    for truth, (value, low, high, _) in zip(truths, np.transpose(found, (1, 2, 0)), strict=True):
        assert np.mean((low <= truth) & (truth <= high)) >= 0.94
        assert np.mean(high - low) / 2 < 1.5 * 1.96 * value.std()  # the imaginary pairs add some width


def test_a_perfect_score_has_a_finite_performance_rating():
    rating = performance_rating(Estimate(1.0, 0.9, 1.0, 0.03), [100], [50])
    assert rating.value == pytest.approx(100 + 400 * np.log10(99))  # half a game of 50 is lost
    assert rating.low == pytest.approx(100 + 400 * np.log10(9))


def test_no_fold_is_adjusted_with_weights_fitted_on_itself():
    """A skewed term with a curved effect biases an ordinary regression by several errors."""
    rng, values = np.random.default_rng(0), []
    for _ in range(3000):
        luck = rng.exponential(size=100) - 1
        values.append(adjusted_estimate(luck_sums(luck**2 / 100, luck[:, None])).value)
    assert np.mean(values) == pytest.approx(0.01, abs=3 * np.std(values) / len(values) ** 0.5)


def stopped(stopping, rng, pool):
    """The estimate at which a match of blocks drawn from `pool` stops."""
    sums = pool[rng.integers(len(pool))]
    while not stopping.reached(estimate := adjusted_estimate(sums)):
        sums = sums + pool[rng.integers(len(pool))]
    return estimate


def block_pool(rng, rate):
    """Blocks to draw from, whose luck has mean zero, and their exact win rate."""
    wins, luck = simulated_pairs(rng, rate, 4000 * BLOCK_PAIRS)
    blocks = zip(np.split(wins, 4000), np.split(luck - luck.mean(axis=0), 4000), strict=True)
    return [luck_sums(*block) for block in blocks], wins.mean()


@pytest.mark.parametrize(("rate", "wrong"), [(0.5, "stronger"), (0.51, "not_stronger")])
@pytest.mark.slow
def test_the_sequential_test_errs_at_most_one_time_in_twenty(rate, wrong):
    rng = np.random.default_rng(1)
    pool, _ = block_pool(rng, rate)
    errors = np.mean(
        [sprt_decision(stopped(Stopping(margin=0.01), rng, pool), 0.01) == wrong for _ in range(1500)]
    )
    assert 0.005 < errors <= 0.05


@pytest.mark.parametrize("rate", [0.52, 0.99])
@pytest.mark.slow
def test_stopping_at_a_precision_keeps_the_coverage(rate):
    rng = np.random.default_rng(2)
    pool, truth = block_pool(rng, rate)
    _, low, high, _ = np.array([stopped(Stopping(precision=0.0075), rng, pool) for _ in range(1500)]).T
    assert (high - low).max() <= 0.015 and np.mean((low <= truth) & (truth <= high)) >= 0.94


def round_robin(rng, elos, pairs):
    """Each agent's total on each pair. Half of the games turn on a draw that every match shares."""
    scores, shared = np.zeros((pairs, len(elos))), rng.random((pairs, 2))
    for i, j in combinations(range(len(elos)), 2):
        draws = np.where(rng.random((pairs, 2)) < 0.5, shared, rng.random((pairs, 2)))
        wins = (draws < expit((elos[i] - elos[j]) / ELO)).mean(axis=1)
        scores[:, [i, j]] += np.column_stack([wins, 1 - wins])
    return scores


def test_winning_ten_games_in_eleven_is_400_elo():
    wins = np.repeat([1.0, 0.0], [100_000, 10_000])
    ratings = Ratings(product_sums(np.column_stack([wins, 1 - wins])))
    assert ratings.values == pytest.approx([200, -200], abs=0.01)


@pytest.mark.parametrize("elos", [(30, 10, -40), (330, 320, 150, -800)])
@pytest.mark.slow
def test_the_intervals_of_ratings_cover_though_matches_share_their_deals(elos):
    rng, covered = np.random.default_rng(3), []
    for _ in range(500):
        ratings = Ratings(product_sums(round_robin(rng, elos, 150)))
        estimates = [*map(ratings.rating, range(len(elos))), ratings.lead(0, 1)]
        truths = [*elos, elos[0] - elos[1]]
        covered.append([e.low <= truth <= e.high for e, truth in zip(estimates, truths, strict=True)])
    assert 0.94 <= np.mean(covered) <= 0.985


@pytest.mark.parametrize("scores", [(2, 1, 0), (1, 1, 1)])
@pytest.mark.parametrize("pairs", [1, 100_000])
def test_ratings_are_finite_and_their_intervals_open_when_every_pair_ends_alike(scores, pairs):
    ratings = Ratings(pairs * product_sums(np.array([scores], float)))
    assert all(-1e4 < e.low < e.value < e.high < 1e4 for e in map(ratings.rating, range(3)))
    assert np.sign(ratings.values.round(3)).tolist() == [score - 1 for score in scores]


def test_a_rate_without_luck_never_passes_1():
    rng = np.random.default_rng(0)
    luck = rng.normal(-0.2, 0.1, (200, 1))  # an unlucky sample, in which only the unluckiest pairs were split
    found = adjusted_estimate(luck_sums(np.where(luck[:, 0] < -0.33, 0.5, 1), luck))
    assert found.low < found.value == found.high == 1
