"""How far the figures that a person sees are from games played out, which `played_out` plays."""

from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np

from benchmarks import played_out
from benchmarks.figure import Figure
from benchmarks.played_out import SEED, Played, Rng, close_card, elsewhere, late, positions
from benchmarks.playouts import crib_counts
from crib_agents import advise, load
from crib_agents.analysis.analyst import KINDS, PLAYED_BY, Analyst
from crib_agents.analysis.moves import PositionMoves
from crib_agents.analysis.position import Position
from crib_env import Games, Rules, SeatView
from crib_env.jit import Array

TARGET, BOARD_TARGET = 1.5, 2.5
Z = 1.96


class Trial(NamedTuple):
    """One position's moves, as advised and as played."""

    played: Played
    advised: Array  # like `played.chances`
    reaches: Array  # by move: half the width of the interval of its chance to win
    claims: Array  # by move: 1 if advice calls it clearly better than the first, -1 if clearly worse, or 0


def measure() -> Iterator[Figure]:
    champion, rng = load("champion"), np.random.default_rng(SEED)
    for against, opponent in PLAYED_BY.items():
        trials = []
        for name, kind in played_out.KINDS.items():
            games = (played_out.play(champion, load(opponent), kind, rng) for _ in range(kind.positions))
            trials += (found := [trial(played, against) for played in games])
            (skunked, win, skunk), (_, spread, _) = 100 * errors(found)
            bias = np.mean([np.mean(t.advised - t.played.chances, axis=0)[1] for t in found])
            yield Figure(f"{against}: {name}", win, "points", at_most=TARGET)
            yield Figure(f"  its standard error, over {len(found)} positions", spread, "points")
            yield Figure("  advised less played", 100 * float(bias), "points")
            if name == "moves elsewhere":
                yield Figure("  the chance to skunk", skunk, "points", at_most=TARGET)
                yield Figure("  the chance to be skunked", skunked, "points", at_most=TARGET)
        inside, refuted = covered(trials), contradicted(trials)
        yield Figure(f"{against}: {len(inside)} intervals, that agree", 100 * inside.mean(), "%", at_least=93)
        yield Figure(f"{against}: {len(refuted)} claims, refuted", 100 * refuted.mean(), "%", at_most=2.5)
        error = 100 * board_error(against, 36, 2000, rng)
        yield Figure(f"{against}: the graph and chart between deals", error, "points", at_most=BOARD_TARGET)
        excess = crib_errors(against, 30, 4000, rng)
        yield Figure(f"{against}: Crib less real cribs", float(excess.mean()), "points", -0.04, 0.04)
        yield Figure("  the median size of its error", float(np.median(abs(excess))), "points")


def trial(played: Played, against: str) -> Trial:
    """Only the moves that were played are valued. Hints, reviews and the graph give each these figures."""
    moves = PositionMoves(Position.of(played.view))
    tried = [moves.actions[0].tolist().index(action) for action in played.actions]
    valuation = Analyst(KINDS[against]).value(moves, np.isin(moves.actions[0], played.actions))
    skunked, win, skunk = (
        [valuation.figures(rank)[i] for i in tried] for rank in ("skunked", "win", "skunk")
    )
    advised = np.array([[1 - a.value, b.value, c.value] for a, b, c in zip(skunked, win, skunk, strict=True)])
    reaches = np.array([max(value - ci[0], ci[1] - value) for value, ci in win])
    claims = valuation.beats[tried, tried[0]].astype(int) - valuation.beats[tried[0], tried]
    return Trial(played, advised, reaches, claims)


def errors(trials: Sequence[Trial]) -> Array:
    """For each chance: its root mean square error, and the standard error of that, by the bootstrap.

    The variance that comes of playing only so many games is taken out.
    """
    squares = np.array([np.mean((t.advised - t.played.chances) ** 2 - _noise(t.played), 0) for t in trials])
    again = np.random.default_rng(0).choice(squares, (200, len(squares))).mean(axis=1)
    return np.array([np.sqrt(squares.mean(axis=0).clip(0)), np.sqrt(again.clip(0)).std(axis=0)])


def covered(trials: Sequence[Trial]) -> Array:
    """For each interval shown: whether it holds the share of games won, once widened by its noise."""
    misses = np.concatenate([abs(t.advised - t.played.chances)[:, 1] for t in trials])
    reaches = np.concatenate([np.hypot(t.reaches, Z * np.sqrt(_noise(t.played)[:, 1])) for t in trials])
    return misses <= reaches + 1e-6


def contradicted(trials: Sequence[Trial]) -> Array:
    """For each claim that a move is better: whether the games say, beyond chance, that it is worse."""
    found = []
    for played, _, _, claims in trials:
        gaps = played.chances[:, 1] - played.chances[0, 1]
        reaches = Z * np.sqrt((played.differing - gaps**2) / played.games)
        found.append((claims * gaps < -reaches)[claims != 0])
    return np.concatenate(found)


def board_error(against: str, scores: int, n: int, rng: Rng) -> float:
    """The root mean square error of the chance before a deal, less the variance of the games."""
    agents, squares = (load("champion"), load(PLAYED_BY[against])), []
    for setting in islice(cycle((close_card, late, elsewhere)), scores):
        needs, dealer, _ = setting(rng)
        mine, theirs = (Rules().target - needs).tolist()
        games = Games(n, seed=int(rng.integers(2**62)), first_dealer=int(not dealer), scores=(mine, theirs))
        while (games.to_act >= 0).any():
            games.step(np.where(games.to_act == 0, games.ask(agents[0]), games.ask(agents[1])))
        won, shown = (
            (games.winner == 0).mean(),
            Analyst(KINDS[against]).before_deal(Rules(), mine, theirs, dealer),
        )
        squares.append((shown - won) ** 2 - won * (1 - won) / (n - 1))
    return float(np.sqrt(max(np.mean(squares), 0)))


def crib_errors(against: str, hands: int, games: int, rng: Rng) -> Array:
    """By [hand, discard]: the Crib column less the mean of real cribs."""
    opponent, excess = load(PLAYED_BY[against]), []
    found = positions(load("champion"), opponent, lambda rng: (*elsewhere(rng)[:2], 0), games, rng)
    for decision, hidden in islice(found, hands):
        view, real = SeatView.from_core(decision.view[0]), crib_counts(hidden, opponent).mean(axis=0)
        options = advise(view, against=against).options
        excess.append([o.figures["crib_mean"] - real[view.action_for(o.cards)] for o in options])
    return np.array(excess)


def _noise(played: Played) -> Array:
    """The variance of each share of the games."""
    return played.chances * (1 - played.chances) / (played.games - 1)
