"""Fitting a model to any agent, by watching it play itself."""

import numpy as np

from crib_env.agent import Agent
from crib_env.core.jit import Array
from crib_env.envs.driver import Driver
from crib_env.errors import CribError
from crib_env.model import Model, first_model
from crib_env.model.fit_opponent import fit_opponent
from crib_env.model.fit_statistics import fit_statistics
from crib_env.rules import Rules, is_whole

GAMES = 4096  # at a time
FEWEST_DEALS, MOST_DEALS = 1000, 10**7


def fit_model(agent: Agent, deals: int = 1_000_000, seed: int = 0) -> Model:
    """Statistics from `deals` first deals, and an opponent model from as many deals of whole games."""
    if not is_whole(deals, FEWEST_DEALS, MOST_DEALS):
        raise CribError(f"deals must be a whole number from {FEWEST_DEALS:,} to {MOST_DEALS:,}, not {deals}.")
    rng = np.random.default_rng(seed)
    statistics = fit_statistics(watch(agent, deals, rng, first_deals=True)[0], first_model().statistics)
    return Model(statistics, fit_opponent(*watch(agent, deals, rng), statistics))


def watch(
    agent: Agent, deals: int, rng: np.random.Generator, *, first_deals: bool = False, late_starts: float = 0.0
) -> tuple[Array, Array]:
    """At least `deals` finished deals of self-play as GAME records, and the needs at which each began."""
    n = max(min(GAMES, deals // 40), 1)  # few enough that each slot plays several whole games
    driver = Driver(n, Rules(), one_deal=True, late_starts=late_starts)
    driver.seat([agent], np.zeros((n, 2), np.int64))
    driver.seed(rng)
    games: list[Array] = []
    needs: list[Array] = []
    while n * len(games) < deals:
        driver.begin(fresh=first_deals)
        games.append(driver.copy_games())
        needs.append(driver.slots["needs"].copy())
    return np.concatenate(games), np.concatenate(needs)
