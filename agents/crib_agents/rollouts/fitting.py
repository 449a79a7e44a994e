"""Fitting board values and statistics to any agents, from their own deals. docs/methods.md has the method.

For board values, single deals are played from scores all over the board. If the values are right, a deal
leaves the chance of each result unchanged on average. Requiring this of the deals near each knot gives one
linear equation for each knot. This is least-squares temporal-difference learning (Bradtke and Barto, 1996).
The unknowns are corrections to the values of two heuristics, which are known exactly. The heuristics replay
every deal as a control variate, which takes out the luck that both plays of the cards share.

Statistics are counted from first deals of self-play.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from crib_env.agent import Agent, Baseline
from crib_env.core import engine
from crib_env.core.deck import HAND_INDEX
from crib_env.core.engine import DEAL, EVENT_PLAYED, EVENT_POINTS, EVENT_REASON, EVENT_SEAT, GAME, NOBODY
from crib_env.envs.driver import Driver
from crib_env.errors import CribError
from crib_env.jit import Array, kernel
from crib_env.rules import Rules, check_seed, is_whole
from crib_env.statistics import (
    ARRAY_SHAPES,
    HAND_WAYS,
    MOST_IN_DEAL,
    MOST_PEGGED,
    Statistics,
    default_statistics,
)
from crib_env.statistics.board import DEALER, MAX_NEED, PONE, SIZE, WINS, results_ignoring_the_score

# Near the finish every need has a correction of its own. Between later knots they are interpolated.
EACH_NEED = 16
KNOTS = np.array(
    [*range(1, EACH_NEED + 1), 18, 20, 22, 25, 28, 32, 36, 41, 47, 54, 62, 70, 78, 86, 94, 103, 112, 121]
)
FINISH_ODDS = 4  # how many times more deals begin there, where one deal's result is noisiest
# Deals start more often where a result is in doubt. Doubt about a skunk counts this much, and about a win 1.
SKUNK_SHARE = 0.15
BATCH = 4096  # games at a time
STANDARD = Rules(MAX_NEED)
CONTROL_WEIGHT = 0.55  # about the correlation between the players' result of a deal and the heuristics'
# The precisions of a Gaussian prior on the corrections, which are to the log-odds: on their size, and on
# their differences between neighbouring knots, which are larger where knots are far apart, and at the end.
SIZE_PRECISION = 0.1
STEP_PRECISIONS = np.interp(KNOTS[1:], [3, 12], [5.0, 100.0]) / np.diff(KNOTS)

_SHARES = np.column_stack([np.interp(np.arange(SIZE), KNOTS, knot) for knot in np.eye(len(KNOTS))])

LEAST_ODDS = 0.02  # added to how often ranks are kept or thrown, so that unusual choices stay possible
PRIOR_DEALS = 100  # the prior on a hand's pegging weighs as much as this many deals
FEWEST_DEALS, MOST_DEALS = 1000, 10**7


class Steps(NamedTuple):
    """Deals as the player saw them. A row is (my role in the coming deal, my need, their need)."""

    before: Array
    after: Array
    control: Array  # where two heuristics went from `before` with the same cards


def measure(
    player: Agent, opponent: Agent, deals: int, rng: np.random.Generator, rules: Rules = STANDARD
) -> Array:
    """The results of `player` against `opponent`, as in `crib_env.statistics.board`."""
    return fit(play(player, opponent, deals, rng, rules), equals=player is opponent)


def play(
    player: Agent, opponent: Agent, deals: int, rng: np.random.Generator, rules: Rules = STANDARD
) -> Steps:
    """Deals begin evenly over the knots, but more often at the finish and where a result is in doubt."""
    known = _heuristic_results()
    spread = np.sqrt(known * (1 - known))
    density = _SHARES[1:] @ (1 / _SHARES[1:].sum(axis=0))
    odds = np.maximum(spread[WINS], SKUNK_SHARE * spread.max(axis=0))[:, 1:, 1:] * np.outer(density, density)
    odds[:, :EACH_NEED, :EACH_NEED] *= FINISH_ODDS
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
    return results_ignoring_the_score(default_statistics().packed["board"][0].clip(0, 1))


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


def fit_statistics(agent: Agent, deals: int, seed: int = 0) -> Statistics:
    """From `deals` first deals of self-play."""
    if not is_whole(deals, FEWEST_DEALS, MOST_DEALS):
        raise CribError(f"deals must be a whole number from {FEWEST_DEALS:,} to {MOST_DEALS:,}, not {deals}.")
    check_seed(seed)
    played = watch(agent, deals, np.random.default_rng(seed))
    counts = {name: np.zeros(ARRAY_SHAPES[name]) for name in ("totals", "goes_out", "hands", "cribs")}
    _count_scores(played, *counts.values())
    found = {name: count / len(played) for name, count in counts.items()} | _fit_keeps(played)
    found["pegging_left"] = np.stack([_typical(left) for left in _pegging_left(played)])
    return Statistics({name: np.ascontiguousarray(found[name], np.float32) for name in ARRAY_SHAPES})


def watch(agent: Agent, deals: int, rng: np.random.Generator) -> Array:
    """At least `deals` finished deals of the agent against itself from 0:0, as GAME records."""
    n = max(min(BATCH, deals // 40), 1)
    driver, games = Driver(n, Rules(), one_deal=True), list[Array]()
    driver.seat([agent], np.zeros((n, 2), np.int64))
    driver.seed(rng)
    while n * len(games) < deals:
        driver.begin(fresh=True)
        games.append(driver.copy_games().view(f"V{GAME.itemsize}"))
    return np.concatenate(games).view(GAME)


def _fit_keeps(deals: Array) -> dict[str, Array]:
    """`keeps`, `throws` and `pegs`. The default statistics stand in for ranks that are seldom kept."""
    keeps, throws, pegs = (np.zeros(ARRAY_SHAPES[name]) for name in ("keeps", "throws", "pegs"))
    pegged, whole = _pegging_left(deals)[0].clip(max=MOST_PEGGED - 1), deals["n_played"] == 8
    for role in range(2):
        where = np.arange(len(deals)), deals["dealer"] ^ role ^ 1  # the seat that has this role
        rows = HAND_INDEX[tuple(deals["kept"][where].T >> 2)]  # card >> 2 is its rank
        np.add.at(keeps[role], rows, 1 / len(deals))
        np.add.at(throws[role], tuple(deals["discards"][where].T >> 2), 1 / len(deals))
        for side in range(2):
            np.add.at(pegs[role, :, side], (rows[whole], pegged[whole, role ^ side]), 1)
    pegs += PRIOR_DEALS * default_statistics().arrays["pegs"] + 1e-9
    # The chance of two ranks among two random cards. A pair's is doubled, as adding the transpose doubles its
    # count.
    pair_chances = (16 - 4 * np.eye(13)) / 1326
    return {
        "keeps": LEAST_ODDS + keeps * HAND_WAYS.sum() / HAND_WAYS,
        "throws": LEAST_ODDS + (throws + throws.transpose(0, 2, 1)) / pair_chances,
        "pegs": pegs / pegs.sum(axis=-1, keepdims=True),
    }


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
    n, rng = ARRAY_SHAPES["pegging_left"][1], np.random.default_rng(0)
    outcomes = outcomes[:200_000].astype(float)
    moments = np.column_stack([2 * outcomes, outcomes.prod(axis=1) / 8, *(outcomes > k for k in range(9))])
    wanted, chosen = moments.mean(axis=0), rng.integers(len(outcomes), size=n)
    for step in range(20 * n):
        rest = moments[chosen].sum(axis=0) - moments[chosen[step % n]]
        candidates = np.append(rng.integers(len(outcomes), size=200), chosen[step % n])
        chosen[step % n] = candidates[(((rest + moments[candidates]) / n - wanted) ** 2).sum(axis=1).argmin()]
    return outcomes[chosen]
