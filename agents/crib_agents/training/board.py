"""The board values that a run learns by, and the tables that follow from them.

With `env.board: learned` they start from a guess, and temporal-difference learning fits them to the run's own
deals. A policy plays much the same at nearby scores, so each deal is also replayed at those. That smooths the
chances of a deal's points, and leaves every ridge of the values that those chances make.
"""

from collections.abc import Mapping

import numpy as np
from scipy.ndimage import gaussian_filter

from crib_agents.policy.tables.inputs import SPARE
from crib_env.core.deck import rank_of
from crib_env.core.engine import crib_points, hand_points
from crib_env.core.scoring import MAX_SHOW, heels_points
from crib_env.envs.driver import Driver
from crib_env.envs.play_game import pegged_by
from crib_env.jit import Array, kernel
from crib_env.statistics.board import DEALER, MAX_NEED, PONE, SIZE, after_pegging, after_show

PAST = 2 * SPARE  # `after_shows` runs down to a player who is this far past the finish
LEAST_WORTH = 0.002  # added to what a point is worth, since values are divided by that

# A deal as whole numbers. Pairs are by role, and heels count as pegging.
NEEDS_AT, PEGS_AT, HANDS_AT, CRIB_AT = 0, 2, 4, 6
REPLAY_REACH = 16  # a deal is replayed at needs that differ from its own by up to one in this many
MEMORY = 6  # a value moves by MEMORY / n of its error at its nth deal, so that early play is forgotten
FORGETTING = 0.01  # of the counts of hands, cribs and pegging, at each update
GUESS_COUNTS, MEASURED_COUNTS = 100, 10_000  # how many deals each first value counts as


class Board:
    """`values` is the dealer's, by [dealer's need, pone's need]. The games' rewards read the same array.

    `chances` has the chance of each count, for the parts of a deal from PEGS_AT to CRIB_AT. Unless it is to
    `guess`, it begins with the games' own values and chances.
    """

    def __init__(self, games: Driver, learned: bool, guess: bool = True) -> None:
        statistics, pegging = games.statistics.arrays, games.statistics.arrays["pegging_left"][0]
        self.values: Array = games.reward_stats["board"][0]
        pegs = [np.bincount(points.astype(int).clip(0, MAX_SHOW), None, MAX_SHOW + 1) for points in pegging.T]
        self.chances = np.array([*pegs, *statistics["hands"], statistics["cribs"]], np.float64)
        self.learned, self.deals = learned, np.full((SIZE, SIZE), GUESS_COUNTS if guess else MEASURED_COUNTS)
        if learned and guess:
            dealer, pone = np.ogrid[1:SIZE, 1:SIZE]
            self.values[1:, 1:] = 1 / (1 + np.exp((dealer - pone - 3) / (2 + np.sqrt(dealer + pone))))
            self.chances[:] = np.exp(-np.arange(MAX_SHOW + 1) / 5)
        self._derive()

    def learn(self, deals: Array) -> None:
        """`deals` are rows of `summaries`."""
        _replay(self.values, self.deals, deals)
        for chances, points in zip(self.chances, deals[:, PEGS_AT:].T, strict=True):
            chances += FORGETTING * (np.bincount(points.clip(0, MAX_SHOW), None, MAX_SHOW + 1) - chances)
        self._derive()

    def state(self) -> dict[str, Array]:
        """What a checkpoint must hold, if the values are learned."""
        return {"values": self.values, "chances": self.chances, "deals": self.deals}

    def restore(self, state: Mapping[str, Array]) -> None:
        for name, array in self.state().items():
            array[:] = state[name]
        self._derive()

    def _derive(self) -> None:
        """Set `constants`, as the `tables` network reads them, and `after_shows`.

        That is the dealer's value with the pegging to come, by what the [pone, dealer] will need once their
        shows are counted, plus PAST. The parts of a deal are taken to be independent.
        """
        chances = self.chances / self.chances.sum(axis=1, keepdims=True)
        pone_pegs, dealer_pegs, pone_hand, dealer_hand, crib = map(_scoring, chances)
        pone, dealer = np.ogrid[-PAST:SIZE, -PAST:SIZE]
        p, d = pone.clip(1), dealer.clip(1)
        ended = [self.values[d, 0], self.values[0, p]]
        ends = np.select([pone <= 0, dealer <= 0], ended, 1 - self.values[p, d])
        after = pone_pegs @ ends @ dealer_pegs.T
        self.after_shows = after.astype(np.float32)

        # The pone's hand counts for nothing unless the dealer fails to peg out first.
        survives = np.append(0, chances[DEALER].cumsum())[np.arange(SIZE).clip(0, MAX_SHOW + 1)]
        as_pone = survives * (1 - after[SPARE:] @ crib.T @ dealer_hand[PAST:].T)
        as_dealer = (pone_hand[PAST:] @ after @ crib[SPARE:].T).T
        by_dealer, by_pone = np.gradient(self.values[1:, 1:])
        worth = np.pad(gaussian_filter(by_pone - by_dealer, 2).clip(0) / 2, (1, 0), "edge") + LEAST_WORTH
        tables = {"outlook": [as_pone, as_dealer], "worth": [worth.T, worth]}
        self.constants = {name: np.array(by_role, np.float32) for name, by_role in tables.items()}


def _scoring(chances: Array) -> Array:
    """The matrix that takes values by need to their means before points are scored with these chances."""
    n = PAST + SIZE
    places = np.arange(n)[:, None]
    cells = n * places + (places - np.arange(len(chances))).clip(0)
    return np.bincount(cells.ravel(), np.tile(chances, n), n * n).reshape(n, n)


@kernel
def summaries(slots: Array) -> Array:
    """A row for each slot, whose deal is over."""
    deals = np.empty((len(slots), CRIB_AT + 1), np.int16)
    for i, slot in enumerate(slots):
        game, starter = slot["game"], slot["game"]["starter"]
        for role in (PONE, DEALER):
            seat = game["dealer"] ^ (role == PONE)
            deals[i, NEEDS_AT + role] = slot["needs"][seat]
            deals[i, HANDS_AT + role] = hand_points(game, seat, starter)
            deals[i, PEGS_AT + role] = pegged_by(game, seat) + role * heels_points(rank_of(starter))
        deals[i, CRIB_AT] = crib_points(game, starter)
    return deals


@kernel
def _replay(values: Array, seen: Array, deals: Array) -> None:
    for deal in deals:
        pone, dealer = deal[NEEDS_AT + PONE], deal[NEEDS_AT + DEALER]
        for d in range(dealer - dealer // REPLAY_REACH, min(dealer + dealer // REPLAY_REACH, MAX_NEED) + 1):
            for p in range(pone - pone // REPLAY_REACH, min(pone + pone // REPLAY_REACH, MAX_NEED) + 1):
                left = after_pegging(d, p, deal[PEGS_AT + PONE], deal[PEGS_AT + DEALER])
                shows = deal[HANDS_AT + PONE], deal[HANDS_AT + DEALER] + deal[CRIB_AT]
                value = after_show(values, left[0], left[1], shows[0], shows[1])
                seen[d, p] += 1
                values[d, p] += MEMORY / seen[d, p] * (value - values[d, p])
