"""Fitting a model's statistics to any agent, by watching it play."""

from collections.abc import Mapping

import numpy as np

from crib_env.agent import Agent
from crib_env.core import engine
from crib_env.core.deck import HAND_INDEX
from crib_env.core.engine import EVENT_PLAYED, EVENT_POINTS, EVENT_REASON, EVENT_SEAT, GAME
from crib_env.envs.driver import Driver
from crib_env.errors import CribError
from crib_env.jit import Array, kernel
from crib_env.model import Model, first_model
from crib_env.model.statistics import HAND_WAYS, MOST_IN_DEAL, MOST_PEGGED, STATISTICS
from crib_env.rules import Rules, is_whole
from crib_env.start import check_seed

FLOOR = 0.02  # added to how often ranks are kept or thrown, so that unusual choices stay possible
PRIOR_DEALS = 100  # the prior on a hand's pegging weighs as much as this many deals
FEWEST_DEALS, MOST_DEALS = 1000, 10**7
GAMES = 4096  # at a time


def fit_model(agent: Agent, deals: int, seed: int = 0) -> Model:
    """From `deals` first deals of self-play."""
    if not is_whole(deals, FEWEST_DEALS, MOST_DEALS):
        raise CribError(f"deals must be a whole number from {FEWEST_DEALS:,} to {MOST_DEALS:,}, not {deals}.")
    check_seed(seed)
    return Model(fit_statistics(watch(agent, deals, np.random.default_rng(seed)), first_model().statistics))


def watch(agent: Agent, deals: int, rng: np.random.Generator) -> Array:
    """At least `deals` finished deals of the agent against itself from 0:0, as GAME records."""
    n = max(min(GAMES, deals // 40), 1)
    driver, games = Driver(n, Rules(), one_deal=True), list[Array]()
    driver.seat([agent], np.zeros((n, 2), np.int64))
    driver.seed(rng)
    while n * len(games) < deals:
        driver.begin(fresh=True)
        games.append(driver.copy_games().view(f"V{GAME.itemsize}"))
    return np.concatenate(games).view(GAME)


def fit_statistics(deals: Array, prior: Mapping[str, Array]) -> dict[str, Array]:
    """No deal may have ended its game. `prior` stands in for the pegging of ranks that are seldom kept."""
    counts = {name: np.zeros(STATISTICS[name]) for name in ("totals", "goes_out", "hands", "cribs")}
    _count_scores(deals, *counts.values())
    found = {name: count / len(deals) for name, count in counts.items()} | fit_keeps(deals, prior)
    found["pegging_left"] = np.stack([_typical(left) for left in _pegging_left(deals)])
    return {name: np.ascontiguousarray(found[name], np.float32) for name in STATISTICS}


def fit_keeps(deals: Array, prior: Mapping[str, Array]) -> dict[str, Array]:
    """The statistics `keeps`, `throws` and `pegs`."""
    keeps, throws, pegs = (np.zeros(STATISTICS[name]) for name in ("keeps", "throws", "pegs"))
    pegged, whole = _pegging_left(deals)[0].clip(max=MOST_PEGGED - 1), deals["n_played"] == 8
    for role in range(2):
        where = np.arange(len(deals)), deals["dealer"] ^ role ^ 1  # the seat that has this role
        rows = HAND_INDEX[tuple(deals["kept"][where].T >> 2)]  # card >> 2 is its rank
        np.add.at(keeps[role], rows, 1 / len(deals))
        np.add.at(throws[role], tuple(deals["discards"][where].T >> 2), 1 / len(deals))
        for side in range(2):
            np.add.at(pegs[role, :, side], (rows[whole], pegged[whole, role ^ side]), 1)
    pegs += PRIOR_DEALS * prior["pegs"] + 1e-9
    # The chance of two ranks among two random cards. A pair's is doubled, as adding the transpose doubles its
    # count.
    pair_chances = (16 - 4 * np.eye(13)) / 1326
    found = {
        "keeps": FLOOR + keeps * HAND_WAYS.sum() / HAND_WAYS,
        "throws": FLOOR + (throws + throws.transpose(0, 2, 1)) / pair_chances,
        "pegs": pegs / pegs.sum(axis=-1, keepdims=True),
    }
    return {name: array.astype(np.float32) for name, array in found.items()}


@kernel
def _count_scores(deals: Array, totals: Array, goes_out: Array, hands: Array, cribs: Array) -> None:
    score = np.empty(2, np.int64)
    for game in deals:
        score[0] = score[1] = 0
        for i in range(game["n_events"]):
            event = game["events"][i]
            role, points = int(event[EVENT_SEAT] == game["dealer"]), event[EVENT_POINTS]
            for _ in range(min(points, MOST_IN_DEAL - 1 - score[role])):
                score[role] += 1
                goes_out[role, score[role], score[1 - role]] += 1
            if event[EVENT_REASON] == engine.SHOW_HAND:
                hands[role, points] += 1
            elif event[EVENT_REASON] == engine.SHOW_CRIB:
                cribs[points] += 1
        totals[score[0], score[1]] += 1


@kernel
def _pegging_left(deals: Array) -> Array:
    """The points still to be pegged, by [cards laid, deal, role]."""
    left = np.zeros((9, len(deals), 2), np.int8)
    for n in range(len(deals)):
        for i in range(deals[n]["n_events"]):
            event = deals[n]["events"][i]
            if engine.PEG_COUNT <= event[EVENT_REASON] <= engine.PEG_GO:
                for laid in range(event[EVENT_PLAYED]):
                    left[laid, n, int(event[EVENT_SEAT] == deals[n]["dealer"])] += event[EVENT_POINTS]
    return left


def _typical(outcomes: Array) -> Array:
    """A few rows of `outcomes` whose means and low tails are close to those of all the rows."""
    n, rng = STATISTICS["pegging_left"][1], np.random.default_rng(0)
    outcomes = outcomes[:200_000].astype(float)
    moments = np.column_stack([2 * outcomes, outcomes.prod(axis=1) / 8, *(outcomes > k for k in range(9))])
    wanted, chosen = moments.mean(axis=0), rng.integers(len(outcomes), size=n)
    for step in range(20 * n):
        rest = moments[chosen].sum(axis=0) - moments[chosen[step % n]]
        candidates = np.append(rng.integers(len(outcomes), size=200), chosen[step % n])
        chosen[step % n] = candidates[(((rest + moments[candidates]) / n - wanted) ** 2).sum(axis=1).argmin()]
    return outcomes[chosen]
