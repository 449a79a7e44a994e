"""What the roll-outs say of a position's moves, and which of the differences their error supports.

A *ranking* is what a player plays for. By it, a move's *worth* is on 0..1, and more is better. Its *figure*
is the chance or the game points that are shown.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import product
from statistics import NormalDist
from threading import Lock
from typing import NamedTuple

import numpy as np

from crib_agents.analysis.moves import Figures, PositionMoves
from crib_agents.players.searching import close_margin
from crib_agents.rollouts import MoveValues, RolloutEvaluator, Rollouts
from crib_agents.rollouts.playouts import Cause, effects, mean
from crib_env.core.actions import N_ACTIONS
from crib_env.jit import Array
from crib_env.rules import Rules
from crib_env.statistics import WIN
from crib_env.statistics.board import NO_SKUNK, RESULTS, SKUNKS, WINS, measured_results, result_weights

# Each ranking's figure, by its name in `Option`. A player plays to avoid the last.
RANKINGS = {
    "win": "win_chance",
    "points": "game_points",
    "skunk": "skunk_chance",
    "skunked": "skunked_chance",
}
_RESULT_OF = {"win": WINS, "skunk": SKUNKS, "skunked": NO_SKUNK}

DIGITS = 6  # moves that differ by less are equal
TAIL = 0.025  # the chance of missing the truth on each side of an interval
Z = NormalDist().inv_cdf(1 - TAIL)

Interval = tuple[float, float]

_ONE_AT_A_TIME = Lock()  # the web table has threads, and an opponent that is a program has only one pipe


def result_weights_for(rank: str, rules: Rules) -> Array:
    """What the chance of each of RESULTS adds to the worth."""
    return result_weights(rules.game_points) if rank == "points" else np.eye(len(RESULTS))[_RESULT_OF[rank]]


@lru_cache(maxsize=32)
def board_for(rank: str, rules: Rules, kind: str) -> Array:
    """The worth between deals against a kind of opponent, by [my role in the next, my need, their need]."""
    return np.tensordot(result_weights_for(rank, rules), measured_results(kind), 1)


def figure_of(worths: Array, rank: str, rules: Rules) -> Array:
    """A chance, or the game points to expect: those won less those lost."""
    if rank == "points":
        return (2 * worths - 1) * rules.game_points[2]
    return 1 - worths if rank == "skunked" else worths


class Forecast(NamedTuple):
    value: float
    ci: Interval  # its 95% interval, which has no width if the value is certain


@dataclass(frozen=True, eq=False)
class Valuation:
    """The moves of a position, for a player who plays for `rank`. A move is its index in `moves`."""

    moves: PositionMoves
    rank: str
    results: Array  # the board values
    samples: int  # on how many hands each move was rolled out
    rollouts: Sequence[Rollouts]  # one for each of the first guesses at the position
    endings: dict[int, Array]  # by move, over all those guesses

    @classmethod
    def of(cls, moves: PositionMoves, rank: str, evaluator: RolloutEvaluator, wanted: Array) -> "Valuation":
        """The guesses share the samples. Those that differ only in suits are too alike to be worth that."""
        n = len(moves.cores) if moves.position.ranks_missing else 1
        each, rollouts, endings = replace(evaluator, samples=-(-evaluator.samples // n)), [], []
        for i, actions in enumerate(moves.actions[:n, wanted]):
            asked = np.isin(range(N_ACTIONS), actions)
            with _ONE_AT_A_TIME:
                found, ended = replace(each, seed=i).trace(moves.cores[[i]], asked)
            ended["weight"] /= ended["weight"].sum(axis=0)
            rollouts.append(found)
            endings.append(ended[:, np.unique(actions, return_inverse=True)[1]])
        by_move = dict(zip(np.flatnonzero(wanted).tolist(), np.concatenate(endings).T.copy(), strict=True))
        return cls(moves, rank, evaluator.board, n * each.hands, rollouts, by_move)

    @cached_property
    def worths(self) -> Array:
        """What orders the moves, on 0..1. It is NaN for a move that was not rolled out."""
        return self._ranges(self.rank)[0]

    def figures(self, rank: str) -> list[Forecast]:
        """Each move's figure for any ranking, such as its chance to skunk while playing to win."""
        worths, errors, least, most = self._ranges(rank)
        ranges = (worths + Z * errors * [[0], [-1], [1]]).clip(least, most)
        return [_estimate(*each) for each in figure_of(ranges, rank, self.moves.position.rules).T]

    def points(self) -> list[Figures]:
        """What each move is worth in points: exactly where the cards tell, or else by its play-outs."""

        def means(name: str) -> Array:
            return self.moves.shared(np.array([mean(each, each[name]) for each in self.endings.values()]))

        pegging = means("pegging") - means("their_pegging")
        of_discards = {"crib_mean": means("crib_mean"), "pegging_mean": pegging}
        found = of_discards if self.moves.position.discarding else {"reply_mean": means("reply")}
        exact = self.moves.figures()
        return [each | {key: float(found[key][i]) for key in found} for i, each in enumerate(exact)]

    def gain(self, move: int, over: int) -> Forecast:
        """How much better a move is than another, in the units of the ranking."""
        worths, _, least, most = self._ranges(self.rank)
        gaps = worths[move] - worths[over] + Z * self._gap_errors[move, over] * np.array([0, -1, 1])
        worst, best = figure_of(np.array([0, 1]), self.rank, self.moves.position.rules)
        return _estimate(*abs(best - worst) * gaps.clip(least[move] - most[over], most[move] - least[over]))

    def cause(self, move: int, over: int) -> tuple[Cause, float]:
        """What accounts for the most of a move's lead over another, and how much worth that is."""
        board = np.tensordot(self._weights(self.rank), self.results, 1)
        return max(effects(self.endings[move], self.endings[over], board).items(), key=lambda item: item[1])

    @cached_property
    def beats(self) -> Array:
        """By [move, other]: whether the move is clearly the better.

        The gap must exceed its sampling error, with Bonferroni's correction for the choice among rivals. It
        must also exceed `close_margin`, which allows for the board values.
        """
        return self._ahead(TAIL / max(len(set(self.moves.cards)) - 1, 1))

    @cached_property
    def confirms(self) -> Array:
        """Like `beats`, for a move that was chosen by other roll-outs: a one-sided test at 5%."""
        return self._ahead(2 * TAIL)

    def _ahead(self, tail: float) -> Array:
        worths, errors = self.worths[:, None], NormalDist().inv_cdf(1 - tail) * self._gap_errors
        stakes = self.moves.position.rules.game_points if self.rank == "points" else WIN
        return worths - self.worths > np.maximum(errors, close_margin(worths, stakes))

    def _weights(self, rank: str) -> Array:
        return result_weights_for(rank, self.moves.position.rules)

    def _ranges(self, rank: str) -> tuple[Array, Array, Array, Array]:
        """By move: its worth, the standard error of that, and the least and the most that it can be."""
        worths, errors = self._over_guesses(*self._by_guess(rank))
        least, most = self._weights(rank) @ self._limits
        return worths.clip(least, most).round(DIGITS), errors, least, most

    @cached_property
    def _limits(self) -> Array:
        return self.moves.limits(self.results)

    def _by_guess(self, rank: str) -> MoveValues:
        """By [guess at the position, move]: the worths for this ranking, and their standard errors."""
        found = np.array([rollouts.values(self._weights(rank)) for rollouts in self.rollouts])[:, :, 0]
        return MoveValues(self.moves.by_move(found[:, 0]), self.moves.by_move(found[:, 1]))

    @cached_property
    def _gap_errors(self) -> Array:
        """Moves that share a name get the mean of their errors, which is at least the error of their mean."""
        weights, worths = self._weights(self.rank), self._by_guess(self.rank).values
        errors = np.full((*worths.shape, N_ACTIONS), np.nan)
        for (guess, rollouts), move in product(enumerate(self.rollouts), self.endings):
            errors[guess, move] = rollouts.gains(self.moves.actions[[guess], move], weights).errors
        errors = self.moves.shared(self.moves.by_move(errors).swapaxes(1, 2))
        return self._over_guesses(worths[:, :, None] - worths[:, None], errors).errors

    def _over_guesses(self, values: Array, errors: Array) -> MoveValues:
        """The mean over the first axis. Guesses at an unknown card are a sample, which has an error too."""
        n = len(values)
        errors = np.sqrt((errors**2).sum(axis=0)) / n
        if self.moves.position.guesses_are_a_sample:  # widened as by Student's t, to first order
            errors = np.maximum(errors, values.std(axis=0, ddof=1) / np.sqrt(n) * (1 + 1.2 / (n - 1)))
        return MoveValues(values.mean(axis=0), errors)


def _estimate(*figures: float) -> Forecast:
    value, *ends = (round(float(figure), DIGITS) for figure in figures)
    return Forecast(value, (min(ends), max(ends)))
