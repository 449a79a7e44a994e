"""Board values against whole games, played out from chosen scores on cards that did not measure them."""

from collections.abc import Iterator

import numpy as np

from benchmarks.figure import Figure
from crib_agents import load
from crib_env import Agent, Games
from crib_env.jit import Array
from crib_env.statistics import default_statistics
from crib_env.statistics.board import MAX_NEED, WINS, measured_results, results_ignoring_the_score

SEED = 31415
# By stage: the games from each position, and the positions as (whether I deal, my need, their need).
STAGES = {
    "at the finish": (
        12_000,
        [(1, 3, 7), (1, 2, 2), (1, 4, 3), (1, 5, 6), (1, 10, 10), (1, 12, 10), (1, 18, 15),
         (0, 3, 4), (0, 5, 2), (0, 7, 8), (0, 9, 6), (0, 11, 14), (0, 13, 21), (0, 16, 24)],
    ),
    "earlier": (8_000, [(1, 31, 26), (0, 38, 44), (1, 65, 58), (0, 121, 121)]),
}  # fmt: skip


def measure() -> Iterator[Figure]:
    champion = load("champion-2")
    solved = results_ignoring_the_score(default_statistics().packed["board"][0])[WINS]
    for against, opponent in (("strong", champion), ("ordinary", load("heuristic"))):
        tables = {"measured": measured_results(against)[WINS]} | (
            {"solved": solved} if against == "strong" else {}
        )
        for stage, (games, positions) in STAGES.items():
            won = np.array([win_rate(champion, opponent, games, *position) for position in positions])
            noise = won * (1 - won) / games
            for name, table in tables.items():
                errors, what = table[tuple(np.array(positions).T)] - won, f"{name}, {against}, {stage}"
                target = 1 if name == "measured" else None
                yield Figure(f"{what}: error", 100 * _net(errors, noise), "points", at_most=target)
                yield Figure(f"{what}: largest gap", 100 * abs(errors).max(), "points")
            yield Figure(f"the games' own noise, {stage}", 100 * noise.mean() ** 0.5, "points")


def _net(errors: Array, noise: Array) -> float:
    """The root mean square of the errors, less the variance that the games' luck accounts for."""
    return max(np.mean(errors**2 - noise), 0) ** 0.5


def win_rate(agent: Agent, opponent: Agent, n: int, deals: int, mine: int, theirs: int) -> float:
    scores = MAX_NEED - mine, MAX_NEED - theirs
    games = Games(n, seed=SEED + 1000 * mine + theirs, first_dealer=1 - deals, scores=scores)
    while (games.to_act >= 0).any():
        actions = np.zeros(n, np.int64)
        for seat, player in enumerate((agent, opponent)):
            if (turn := games.to_act == seat).any():
                actions[turn] = games.select(turn).ask(player)
        games.step(actions)
    return float((games.winner == 0).mean())
