"""What the opponent is likely to hold, by sequential importance sampling.

Each hand that is drawn replays the deal. Its weight is the opponent's probability, with that hand and at the
score of the time, of keeping the cards that it has laid and of laying them as it did.
"""

import numpy as np

from crib_agents.evaluators.rollouts.asking import probabilities
from crib_agents.evaluators.rollouts.sampling import DISCARD_STREAM, THINNING_STREAM, Hands, drawn_hands
from crib_agents.evaluators.rollouts.tallies import GROUPS
from crib_env.agent import Agent
from crib_env.core import engine, hidden
from crib_env.core.actions import N_DISCARDS, THROWN, legal_in_game
from crib_env.core.deck import NO_CARD, rank_of
from crib_env.core.rng import derive, uniform, weighted_index
from crib_env.core.view import opp_go_room
from crib_env.games import views_of
from crib_env.jit import Array, kernel

# With a floor this low, a move that the opponent would make with none of the hands is no evidence at all.
LEAST_FLOOR = 1e-9
# If a card leaves fewer effective hands than this, or than one in 16 of the samples, then the opponent hardly
# ever plays so, and is probably another sort of player. The floor under that card is doubled, up to 7 times.
ENOUGH_HANDS, DOUBLINGS = 128, 7


def likely_hands(views: Array, keys: Array, opponent: Agent, samples: int, floor: float) -> Hands:
    """Up to about `samples` games for each view, at that view, in which the opponent has discarded."""
    hands, floor = drawn_hands(views, keys, samples), max(floor, LEAST_FLOOR)
    sizes = np.bincount(hands.owners)
    _discard(hands, views, _asked(opponent, hands.games), floor)
    for turn in range(views["n_played"].max()):
        theirs = (turn < views["n_played"]) & (views["mine"][:, turn] == 0)
        hands = _thinned(hands, sizes, theirs)
        rows, cards = np.flatnonzero(theirs[hands.owners]), views["plays"][hands.owners, turn]
        games, owners = hands.games.take(rows), hands.owners[rows]
        likelihoods = hands.weights[rows] * _likelihoods(games, cards[rows], _asked(opponent, games))
        hands.weights[rows] = _with_floor(likelihoods, owners, floor, min(ENOUGH_HANDS, samples / 16))
        _lay(hands.games, cards)
    return _thinned(hands, np.full(len(views), samples), views["n_played"] > 0)


def _asked(opponent: Agent, games: Array) -> Array:
    views = views_of(games, np.ones(len(games), np.int64))
    for name in ("my_score", "opp_score"):
        views[name] = views[name].clip(0)
    return probabilities(opponent, views)


def _with_floor(weights: Array, owners: Array, floor: float, enough: float) -> Array:
    """Mix two rows of weights: those if the opponent chose its card, and those if it laid one at random."""
    floors = np.full(len(np.bincount(owners)), floor)
    for _ in range(DOUBLINGS + 1):
        mixed = weights[0] + floors[owners] * (weights[1] - weights[0])
        few = np.bincount(owners, mixed) ** 2 < enough * np.bincount(owners, mixed**2)
        if not few.any():
            break
        floors[few] = np.minimum(2 * floors[few], 1)
    return mixed


def _thinned(hands: Hands, sizes: Array, which: Array) -> Hands:
    """At most about `sizes` hands for each view that `which` marks."""
    least = which * np.bincount(hands.owners, hands.weights) / sizes
    _roulette(hands, least)
    return hands.select(np.flatnonzero(hands.weights))


@kernel
def _roulette(hands: Hands, least: Array) -> None:
    """Russian roulette: a weight below its view's `least` is raised to that or cut to 0, and keeps its mean.

    The draws are systematic within a group, and independent between groups.
    """
    last, credit = -1, 0.0
    for i in range(len(hands.weights)):
        owner = hands.owners[i]
        if owner * GROUPS + hands.groups[i] != last:
            last = owner * GROUPS + hands.groups[i]
            credit = uniform(derive(derive(hands.keys[i], THINNING_STREAM), hands.games[i]["n_played"]))
        if hands.weights[i] < least[owner]:
            credit += hands.weights[i] / least[owner]
            hands.weights[i] = least[owner] if credit >= 1 else 0
            credit %= 1


@kernel
def _discard(hands: Hands, views: Array, chances: Array, floor: float) -> None:
    """Draw each hand's discard from those that agree with the view, and weigh it by their probability."""
    weights = np.empty(N_DISCARDS)
    for i in range(len(hands.games)):
        game, view = hands.games[i], views[hands.owners[i]]
        six, laid = game["dealt"][1], hidden.laid_by(view, False)
        must_throw = hidden.card_set(six) & ~laid & hidden.cards_up_to(opp_go_room(view))
        for action in range(N_DISCARDS):
            thrown = 1 << six[THROWN[action, 0]] | 1 << six[THROWN[action, 1]]
            chance = (1 - floor) * chances[i, action] + floor / N_DISCARDS if laid else chances[i, action]
            weights[action] = 0 if thrown & laid or must_throw & ~thrown else chance
        action = weighted_index(weights, N_DISCARDS, uniform(derive(hands.keys[i], DISCARD_STREAM)))
        hands.weights[i] = weights.sum() if laid else 1
        engine.discard(game, 1, six[THROWN[action, 0]], six[THROWN[action, 1]])
        if game["phase"] == engine.CUT:
            engine.turn_starter(game)


@kernel
def _likelihoods(games: Array, cards: Array, chances: Array) -> Array:
    """The chance of each game's card: first by the opponent's `chances`, and then by a move at random.

    An agent chooses a rank. Each card of that rank in its hand is taken to be as likely to be laid.
    """
    found = np.empty((2, len(games)))
    for i, game in enumerate(games):
        rank, alike = rank_of(cards[i]), 0
        for place in range(4):
            alike += rank_of(game["held"][1, place]) == rank
        found[0, i] = chances[i, N_DISCARDS + rank] / alike
        found[1, i] = 1 / hidden.size_of(legal_in_game(game, 1)) / alike
    return found


@kernel
def _lay(games: Array, cards: Array) -> None:
    for i in range(len(games)):
        if cards[i] != NO_CARD:
            engine.lay(games[i], cards[i])
