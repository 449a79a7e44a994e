"""Measuring board values from the players' own deals. docs/board-values.md gives the method and its error.

Single deals are played from scores all over the board. If the values are right, a deal leaves the chance of
each result unchanged on average. Requiring this of the deals near each knot gives one linear equation for
each knot. This is least-squares temporal-difference learning (Bradtke and Barto, 1996).

The unknowns are corrections to the values of two heuristics, which are known exactly. The heuristics replay
every deal as a control variate, which takes out the luck that both plays of the cards share.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from crib_env.agent import Agent, Baseline
from crib_env.core.engine import DEAL, NOBODY
from crib_env.envs.driver import Driver
from crib_env.jit import Array
from crib_env.model import first_model
from crib_env.model.board import DEALER, MAX_NEED, PONE, SIZE
from crib_env.model.results import WINS, results_ignoring_the_score
from crib_env.rules import Rules

# Near the finish every need has a correction of its own. Between later knots they are interpolated.
FINISH = 16
KNOTS = np.array(
    [*range(1, FINISH + 1), 18, 20, 22, 25, 28, 32, 36, 41, 47, 54, 62, 70, 78, 86, 94, 103, 112, 121]
)
FINISH_ODDS = 4  # how many times more deals begin there, where one deal's result is noisiest
# Deals start more often where a result is in doubt. Doubt about a skunk counts this much, and about a win 1.
SKUNK_SHARE = 0.15
BATCH = 4096
STANDARD = Rules(MAX_NEED)
CONTROL_WEIGHT = 0.55  # about the correlation between the players' result of a deal and the heuristics'
# The precisions of a Gaussian prior on the corrections, which are to the log-odds: on their size, and on
# their differences between neighbouring knots, which are larger where knots are far apart, and at the end.
SIZE_PRECISION = 0.1
STEP_PRECISIONS = np.interp(KNOTS[1:], [3, 12], [5.0, 100.0]) / np.diff(KNOTS)

_SHARES = np.column_stack([np.interp(np.arange(SIZE), KNOTS, knot) for knot in np.eye(len(KNOTS))])


class Steps(NamedTuple):
    """Deals as the player saw them. A row is (my role in the coming deal, my need, their need)."""

    before: Array
    after: Array
    control: Array  # where two heuristics went from `before` with the same cards


def measure(
    player: Agent, opponent: Agent, deals: int, rng: np.random.Generator, rules: Rules = STANDARD
) -> Array:
    """The results of `player` against `opponent`, as in `crib_env.model.results`."""
    return fit(play(player, opponent, deals, rng, rules), equals=player is opponent)


def play(
    player: Agent, opponent: Agent, deals: int, rng: np.random.Generator, rules: Rules = STANDARD
) -> Steps:
    """Deals begin evenly over the knots, but more often at the finish and where a result is in doubt."""
    known = _heuristic_results()
    spread = np.sqrt(known * (1 - known))
    density = _SHARES[1:] @ (1 / _SHARES[1:].sum(axis=0))
    odds = np.maximum(spread[WINS], SKUNK_SHARE * spread.max(axis=0))[:, 1:, 1:] * np.outer(density, density)
    odds[:, :FINISH, :FINISH] *= FINISH_ODDS
    odds[:, rules.target :] = odds[:, :, rules.target :] = 0
    places = rng.choice(odds.size, deals, p=(odds / odds.sum()).ravel())
    before = np.column_stack(np.unravel_index(places, odds.shape)) + np.array([0, 1, 1])
    seeds, heuristic = rng.integers(2**63, size=deals), Baseline("heuristic")

    def ends(*players: Agent) -> Array:
        parts = (slice(at, at + BATCH) for at in range(0, deals, BATCH))
        return np.concatenate([_one_deal(players, before[part], seeds[part], rules) for part in parts])

    return Steps(before, ends(player) if player is opponent else ends(player, opponent), ends(heuristic))


def _one_deal(players: tuple[Agent, ...], before: Array, seeds: Array, rules: Rules) -> Array:
    driver, roles = Driver(len(before), rules, one_deal=True), before[:, 0]
    driver.seat(players, np.tile([0, len(players) - 1], (len(before), 1)))
    games = driver.slots["game"]
    games["seed"], games["phase"], games["winner"] = seeds, DEAL, NOBODY
    games["first_dealer"], games["score"] = roles == PONE, rules.target - before[:, 1:]
    driver.begin()
    return np.column_stack([DEALER - roles, rules.target - games["score"]])


def fit(steps: Steps, equals: bool) -> Array:
    """Fit the results. If both players are the same (`equals`), each deal also counts from the other seat."""
    if equals:
        steps = Steps(*(np.concatenate([rows, _from_other_seat(rows)]) for rows in steps))
    known, n = _heuristic_results(), len(KNOTS)
    shares = sparse.csr_array(sparse.kron(sparse.eye(2), sparse.kron(_SHARES, _SHARES)))  # [position, knot]
    along = sparse.csr_array(np.diff(np.eye(n), axis=0))
    one_axis = along.T @ sparse.diags(STEP_PRECISIONS) @ along
    prior = SIZE_PRECISION * sparse.eye(2 * n * n) + sparse.kron(
        sparse.eye(2), sparse.kronsum(one_axis, one_axis)
    )

    before, after, control = (np.ravel_multi_index(tuple(rows.T), known.shape[1:]) for rows in steps)
    moves = sparse.csr_array((np.ones(len(before)), (before, after)), shape=(shares.shape[0],) * 2)
    leaving = sparse.diags(moves.sum(axis=1)) - moves
    results = []
    for values in known.reshape(len(known), -1):
        effects = sparse.diags(values * (1 - values)) @ shares  # of each correction, to first order
        luck = CONTROL_WEIGHT * (values[control] - values[before])
        drift = np.bincount(before, values[after] - values[before] - luck, len(values))
        corrections = spsolve(sparse.csc_array(prior + shares.T @ leaving @ effects), shares.T @ drift)
        results.append(values + effects @ corrections)
    return _made_monotone(np.reshape(results, known.shape).clip(0, 1))


def _heuristic_results() -> Array:
    return results_ignoring_the_score(first_model().packed["board"][0].clip(0, 1))


def _from_other_seat(rows: Array) -> Array:
    return np.column_stack([DEALER - rows[:, 0], rows[:, 2], rows[:, 1]])


def _made_monotone(results: Array) -> Array:
    """Remove noise that makes a point seem harmful, or a better result likelier than a worse one.

    It returns the mean of the least monotone array above `results` and the greatest one below it.
    """
    upper = lower = results[::-1, :, :0:-1, 1:]  # chances should rise along every axis but the role
    for axis in (0, 2, 3):
        upper = np.maximum.accumulate(upper, axis)
        lower = np.flip(np.minimum.accumulate(np.flip(lower, axis), axis), axis)
    results[::-1, :, :0:-1, 1:] = (upper + lower) / 2
    return results
