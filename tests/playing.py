"""Ways for tests to get a game or an environment going."""

import random

import gymnasium as gym
import numpy as np

from crib_env import Game
from crib_env.cards import DECK, parse_cards


def in_play(pone, dealer, starter=None, crib=None, **options):
    """A game whose starter has just been turned, with these cards kept. Seat 0 is the pone."""
    pone, dealer = parse_cards(pone), parse_cards(dealer)
    crib = parse_cards(crib or ())
    spare = [card for card in DECK if card not in (*pone, *dealer, *crib, starter) and card[0] != "J"]
    crib = crib or spare[:4]
    game = Game(first_dealer=1, **options)
    game.deal([(*pone, *crib[:2]), (*dealer, *crib[2:])], starter or spare[-1])
    game.discard(0, crib[:2])
    game.discard(1, crib[2:])
    return game


def lay(game, cards):
    """The events of playing `cards` in order."""
    return [event for card in parse_cards(cards) for event in game.play(card)]


def random_steps(game, seed):
    """Play `game` to its end at random, yielding it before each step."""
    rng = random.Random(seed)
    while game.winner is None:
        yield game
        if game.phase == "deal":
            game.deal()
        else:
            game.move(game.to_act, rng.choice(game.legal_moves(game.to_act)))


def finished(game, seed=0):
    for _ in random_steps(game, seed):
        pass
    return game


def make(**options):
    return gym.make("crib_env:Cribbage-v0", **options)


def make_vec(n, **options):
    return gym.make_vec("crib_env:Cribbage-v0", num_envs=n, **options)


def first_legal(info):
    """The lowest legal action of one environment, or of each in a vector."""
    return np.argmax(info["action_mask"], axis=-1)


def episode(env, info, choose=first_legal):
    """The result of each step to the end of the episode."""
    steps = []
    while not steps or not steps[-1][2]:
        steps.append(env.step(choose(steps[-1][4] if steps else info)))
    return steps
