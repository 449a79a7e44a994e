"""One seed gives one result, even for an agent that draws from the global generators."""

import random

import numpy as np
import pytest
import torch

import crib_agents
from crib_env import Agent, CardAgent, SeatView
from crib_env.core.actions import masks_of

DRAWS = {"random": random.random, "numpy": np.random.random, "torch": lambda: torch.rand(1).item()}
BOT = """
import random, numpy
class Bot:
    def __init__(self): self.turn = random.randrange(1000)
    def discard(self, view): return random.sample(view.hand, 2)
    def play(self, view): return view.legal[(self.turn + numpy.random.randint(2)) % len(view.legal)]
"""


class InCards(CardAgent):
    def __init__(self, draw):
        self.draw = draw

    def discard(self, view):
        return view.hand[:2] if self.draw() < 0.5 else view.hand[-2:]

    def play(self, view):
        return view.legal[int(self.draw() * len(view.legal))]


class InArrays(Agent):
    def __init__(self, draw):
        self.draw = draw

    def act(self, views, keys):
        return np.array(
            [legal[int(self.draw() * len(legal))] for legal in map(np.flatnonzero, masks_of(views))]
        )


def seed_all(seed):
    for seed_one in (random.seed, np.random.seed, torch.manual_seed):
        seed_one(seed)


@pytest.mark.parametrize("kind", [InCards, InArrays])
@pytest.mark.parametrize("generator", DRAWS)
def test_the_callers_generators_neither_decide_a_match_nor_are_moved_by_it(kind, generator):
    draw, results = DRAWS[generator], []
    for seed in (1, 2):
        seed_all(seed)
        results.append(crib_agents.evaluate(kind(draw), "random", games=10).margins)
        after = draw()
        seed_all(seed)
        assert after == draw()
    assert results[0] == results[1]


@pytest.mark.parametrize("generator", DRAWS)
def test_a_bot_that_mixes_by_them_is_seen_to_mix(generator):
    chances = InCards(DRAWS[generator]).probabilities(SeatView.build("AS 2H 3C 8C 9D KS", dealer=True))
    assert np.count_nonzero(chances) == 2


@pytest.mark.slow
def test_the_number_of_workers_changes_nothing(tmp_path):
    (tmp_path / "bot.py").write_text(BOT)
    match = {"opponent": "random", "games": 1002, "rules": {"target": 10}}
    alone, shared = (crib_agents.evaluate(f"{tmp_path}/bot.py:Bot", **match, workers=n) for n in (1, 2))
    assert alone.margins == shared.margins
