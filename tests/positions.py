"""Positions for tests of policies and search."""

import numpy as np

from crib_env import SeatView
from crib_env.agent import Baseline
from crib_env.envs.cribbage import Batch
from crib_env.envs.options import Options


def views_from_play(games=8, steps=30, **options):
    """The heuristic's views, from games against random moves, so that odd positions arise too."""
    batch, seen = Batch(games, Options("random", **options), restart_at_once=True), []
    batch.seed(np.random.default_rng(0))
    for _ in range(steps):
        seen.append(batch.views.copy())
        batch.step(Baseline("heuristic").act(seen[-1], np.zeros(games)))
    return np.concatenate(seen)


def in_the_play(hand, played, dealer, my_score, opp_score, discards="KC KD", starter="QS"):
    """`played` is written like "opp 7C, me 2D"."""
    plays = [entry.split() for entry in played.split(",") if entry]
    scores = {"my_score": my_score, "opp_score": opp_score}
    return SeatView.build(hand, dealer=dealer, discards=discards, starter=starter, played=plays, **scores)
