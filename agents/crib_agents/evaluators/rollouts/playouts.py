"""Playing each move to the end of the deal, on the same hands and with the same random numbers."""

import numpy as np

from crib_agents.evaluators.board import after_show, next_deal
from crib_agents.evaluators.rollouts.asking import probabilities
from crib_agents.evaluators.rollouts.sampling import PLAY_STREAM, Hands
from crib_agents.evaluators.rollouts.tallies import GROUPS, Rollouts
from crib_env.agent import Agent
from crib_env.core import hidden
from crib_env.core.actions import N_ACTIONS, take_action
from crib_env.core.deck import NO_CARD, rank_of
from crib_env.core.engine import OVER, crib_points, hand_points
from crib_env.core.rng import derive, uniform, weighted_index
from crib_env.core.scoring import heels_points
from crib_env.games import seats_to_act, views_of
from crib_env.jit import Array, kernel
from crib_env.jit.bits import lowest_bit

PONE_PEGS, DEALER_PEGS = 2, 3  # about, in a deal; only the control variate assumes it


def play_out(
    views: Array, wanted: Array, hands: Hands, agents: tuple[Agent, Agent], board: Array
) -> tuple[Rollouts, Array]:
    """The tallies, and the finished games in order of hand and move. `agents` are by seat."""
    rows, moves = np.nonzero(wanted[hands.owners])
    games, owners, groups, weights, keys = hands.select(rows)
    _take(games, moves)
    while ((seats := seats_to_act(games)) >= 0).any():
        # The games that are least far on go first, so that those with the same view are asked together.
        turn = games["n_played"] == games["n_played"][seats >= 0].min()
        for seat, agent in enumerate(agents):
            if len(asked := np.flatnonzero(turn & (seats == seat))):
                chances = probabilities(agent, views_of(games.take(asked), seats[asked]))
                _play(games, asked, seat, chances, keys)

    results = _results(games, board)
    if len(discards := np.flatnonzero(views["starter"][owners] == NO_CARD)):
        luck = _starter_luck(games.take(discards), views.take(owners[discards]), board)
        cells = 2 * (owners * N_ACTIONS + moves) + groups % 2
        results[discards] -= _slopes(results[discards], luck, cells[discards]) * luck

    found = Rollouts.empty(wanted)
    np.add.at(found.weights, (hands.owners, hands.groups), hands.weights)
    np.add.at(found.squares, hands.owners, hands.weights**2)
    _add_up(found.sums, owners * GROUPS + groups, moves, weights[:, None] * results)
    found.ends[owners[games["phase"] == OVER], moves[games["phase"] == OVER]] = True
    return found, games


def _slopes(results: Array, luck: Array, cells: Array) -> Array:
    """How much of its luck shows in each result, by least squares.

    Cells 2i and 2i + 1 are independent halves of one move's play-outs. Each is given the slope of the other,
    which keeps the estimate unbiased.
    """

    def means(terms: Array) -> Array:
        return np.column_stack([np.bincount(cells, term) for term in terms.T]) / sizes

    sizes = np.bincount(cells).clip(1)[:, None]
    covariances = means(results * luck) - means(results) * means(luck)
    return (covariances / (means(luck**2) + 1e-12)).clip(0, 1)[cells ^ 1]


@kernel
def _take(games: Array, moves: Array) -> None:
    for i in range(len(games)):
        take_action(games[i], 0, moves[i])


@kernel
def _play(games: Array, rows: Array, seat: int, chances: Array, keys: Array) -> None:
    """A seat's first, second and third cards each have one random number, whichever move is being valued."""
    for i in range(len(rows)):
        game = games[rows[i]]
        held = hidden.size_of(hidden.card_set(game["held"][seat]))
        key = derive(derive(keys[rows[i]], PLAY_STREAM), 2 * held + seat)
        take_action(game, seat, weighted_index(chances[i], N_ACTIONS, uniform(key)))


@kernel
def _results(games: Array, board: Array) -> Array:
    results = np.empty((len(games), len(board)))
    for i in range(len(games)):
        game = games[i]
        mine, theirs = game["target"] - game["score"][0], game["target"] - game["score"][1]
        for result in range(len(board)):
            results[i, result] = next_deal(board[result], game["dealer"] == 0, mine, theirs)
    return results


@kernel
def _starter_luck(games: Array, views: Array, board: Array) -> Array:
    """A control variate with mean 0: what the shows are worth with this starter, less their mean over all."""
    luck = np.zeros((len(games), len(board)))
    for i in range(len(games)):
        game, view = games[i], views[i]
        starters = hidden.unseen_cards(view) & ~hidden.card_set(game["dealt"][1])
        share, dealing = 1 / hidden.size_of(starters), view["dealer"]
        while starters:
            starter, starters = lowest_bit(starters), starters & (starters - 1)
            pegs = DEALER_PEGS + heels_points(rank_of(starter))
            mine = max(view["target"] - view["my_score"] - (pegs if dealing else PONE_PEGS), 1)
            theirs = max(view["target"] - view["opp_score"] - (PONE_PEGS if dealing else pegs), 1)
            crib = crib_points(game, starter)
            my_show = hand_points(game, 0, starter) + (crib if dealing else 0)
            their_show = hand_points(game, 1, starter) + (0 if dealing else crib)
            for result in range(len(board)):
                value = after_show(board[result], dealing, mine, theirs, my_show, their_show)
                luck[i, result] += value * ((starter == game["starter"]) - share)
    return luck


@kernel
def _add_up(sums: Array, cells: Array, moves: Array, terms: Array) -> None:
    for i in range(len(cells)):
        for result in range(terms.shape[1]):
            sums[cells[i] // GROUPS, cells[i] % GROUPS, moves[i], result] += terms[i, result]
