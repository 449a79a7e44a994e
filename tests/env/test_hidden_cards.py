"""Changing cards that a player cannot see never changes an observation, a mask or an `info`."""

import random

import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from playing import first_legal, make, make_vec

from crib_env import CardAgent, pettingzoo_env
from crib_env.cards import DECK
from crib_env.encoders import unpack_views


class Script(CardAgent):
    """Keeps the cards of `shown`, and lays them in that order for as long as they are legal."""

    def __init__(self, shown):
        self.shown = shown

    def discard(self, view):
        return [card for card in view.hand if card not in self.shown][:2]

    def play(self, view):
        return next((card for card in self.shown if card in view.legal), view.legal[0])


def two_worlds(seed):
    """Openings alike in one hand, the starter and two cards of the other hand, which come with them."""
    rng = random.Random(seed)
    shown = ["AC", "2C"]  # low, so that they can be laid at once
    pack = rng.sample(DECK[8:], 15)
    mine, starter, hidden = pack[:6], pack[6], (pack[7:11], pack[11:])
    scores = [rng.randrange(110), rng.randrange(110)]
    return shown, [{"hands": [mine, shown + rest], "starter": starter, "scores": scores} for rest in hidden]


@pytest.mark.parametrize("observation", ["features", "cards"])
@pytest.mark.parametrize("vector", [False, True])
@pytest.mark.parametrize("reward", ["win", "luck_free"])
def test_gymnasium(observation, vector, reward):
    for seed in range(20):
        shown, worlds = two_worlds(seed)
        options = {"opponent": Script(shown), "observation": observation, "reward": reward, "episode": "deal"}
        env = make_vec(2, **options) if vector else make(**options)
        seen = []
        # The seed is hidden too, except that it draws which of the learner's cards of one rank is laid.
        paired = len({card[0] for card in worlds[0]["hands"][0]}) < 6
        for world, opening in enumerate(worlds):
            seen.append([env.reset(seed=0 if paired else world, options={**opening, "dealer": 0})])
            for _ in range(2):
                obs, _, _, _, info = env.step(first_legal(seen[-1][-1][1]))
                seen[-1].append((obs, info))
        # A step runs on through forced cards, so the last is comparable only if it stopped after three cards.
        steps = 3 if all(only_shown_cards(world[-1][0]) for world in seen) else 2
        assert data_equivalence(seen[0][:steps], seen[1][:steps], exact=True)


def only_shown_cards(observations):
    return (unpack_views(np.atleast_2d(observations))["n_played"] == 3).all()


@pytest.mark.parametrize("observation", ["features", "cards"])
def test_the_starter_is_hidden_until_both_have_discarded(observation):
    env = pettingzoo_env(observation=observation)
    seen = []
    for starter in ("JC", "5S"):
        env.reset(seed=0, options={"hands": ["AS 2D 5H 5C 9S KD", "3C 4C 7H 8H JD QS"], "starter": starter})
        env.step(0)
        seen.append([(env.observe(player), env.infos[player]) for player in env.agents])
    assert data_equivalence(*seen, exact=True)


@pytest.mark.parametrize("observation", ["features", "cards"])
@pytest.mark.parametrize("seat", [0, 1])
def test_pettingzoo_on_and_off_turn(observation, seat):
    env, player = pettingzoo_env(observation=observation), f"player_{seat}"
    for seed in range(20):
        _, worlds = two_worlds(seed)
        seen = []
        for world, opening in enumerate(worlds):
            hands = opening["hands"][:: 1 if seat == 0 else -1]
            env.reset(seed=world, options={**opening, "hands": hands, "dealer": seat})
            seen.append([])
            for _ in range(4):  # two discards, the ace, and the player's answer
                seen[-1].append((env.observe(player), env.infos[player]))
                mask = env.observe(env.agent_selection)["action_mask"]
                env.step(14 - world if mask[0] and env.agent_selection != player else mask.argmax())
        assert data_equivalence(*seen, exact=True)
