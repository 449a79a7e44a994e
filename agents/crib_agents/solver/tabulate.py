"""Writing down how a policy or an agent pegs, as a strategy."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

import numpy as np

from crib_agents.solver.strategy import CHOICE, Strategy
from crib_agents.solver.tree import GO, NONE, TALLIES, WITH_RANK, Tree, tree_of
from crib_agents.solver.walk import DEEPEST, share, total_weight
from crib_env.agent import Agent, checked_actions
from crib_env.core.actions import N_DISCARDS
from crib_env.core.deck import NO_CARD, one, rank_of, tally_of
from crib_env.core.engine import RULE_FIELDS
from crib_env.core.rng import derive
from crib_env.core.scoring import heels_points
from crib_env.core.view import VIEW
from crib_env.envs.play_game import (
    ANY_RANK,
    N_RANKS,
    TOLERANCE,
    PlayGame,
    Policy,
    checked_probabilities,
    draw_card,
    observations_of,
    sort_first,
)
from crib_env.errors import CribError
from crib_env.jit import Array, Record, kernel
from crib_env.jit.intrinsics import highest_bit
from crib_env.rules import Rules, blank_games
from crib_env.statistics import HAND_WAYS
from crib_env.statistics.board import DEALER, PONE

BATCH = 4096  # positions; it holds any one node's

MOST_ASKS = 32  # of an agent, in one position
MOST_CHANGED = 0.001  # the share of answers that may change on a second asking, as rounding can break a tie

Item = TypeVar("Item")


class Positions(NamedTuple):
    """Some at which a player has a choice, in the order of the play."""

    choices: Array
    views: Array  # ranks only, all in one suit; the scores are the points pegged
    masks: Array
    chances: Array  # of the position in a deal, if all the opponent's actions were alike


def tabulate_policy(policy: Policy, game: PlayGame) -> Strategy:
    """Exactly: the policy is asked at every position that its own play can lead to."""
    tree = tree_of(game.pack)
    weights = np.zeros(tree.size, np.float32)
    for level in levels_of(tree, weights, game.keeps):
        for i, (batch, observations) in enumerate(_ahead((b, observations_of(b.views)) for b in level)):
            if i == 0:
                _check_repeats(policy, observations, batch.masks)
            probabilities = checked_probabilities(policy, observations, batch.masks)
            _store(weights, batch.choices, probabilities, tree.moves)
    return Strategy(game, weights)


def _check_repeats(policy: Policy, observations: Array, masks: Array) -> None:
    """Refuse a policy that samples. One draw in each position is a pure strategy, and easier to exploit.

    It is asked in two orders, so that one that seeds a generator in each call is noticed too.
    """
    first = checked_probabilities(policy, observations.copy(), masks).copy()
    second = checked_probabilities(policy, observations[::-1].copy(), masks[::-1])[::-1]
    if (abs(first - second).max(axis=1) > TOLERANCE).mean() > MOST_CHANGED:
        raise CribError(
            "The policy gave different answers when it was asked twice about the same positions. Return the "
            "probabilities that it draws from, and not the move drawn. Put a network in evaluation mode."
        )


def tabulate_agent(
    agent: Agent, guess: Strategy, keeps: Array, scores: Array, deals: float, rng: np.random.Generator
) -> Strategy:
    """By sampling: each position is put to the agent as often as it would come up in `deals` deals a role.

    Each time it has new suits, discards and starter, and the deal began at one of `scores`, which are rows of
    (pone's, dealer's). Where a position is too rare to be asked, `guess` stands.
    """
    tree, weights = guess.tree, guess.weights.astype(np.float32)
    for level in levels_of(tree, weights, keeps, least=0.5 / deals):
        for batch in level:
            asks = np.ceil(deals * batch.chances - 0.5).clip(1, MOST_ASKS).astype(np.int64)
            which = np.arange(len(asks)).repeat(asks)
            views = _made_real(batch.views[which], scores[rng.integers(len(scores), size=len(which))], rng)
            ranks = checked_actions(agent, views, _spread_keys(asks, rng)) - N_DISCARDS
            counts = np.bincount(which * N_RANKS + ranks, minlength=len(asks) * N_RANKS)
            _store(weights, batch.choices, counts.reshape(-1, N_RANKS).astype(np.float32), tree.moves)
    return Strategy(guess.game, weights)


def _spread_keys(asks: Array, rng: np.random.Generator) -> Array:
    """Each position's keys are evenly spaced, so that the counts of an agent that mixes have little noise."""
    shares = np.arange(asks.sum()) / asks.repeat(asks) + rng.random(len(asks)).repeat(asks)
    return (shares % 1 * 2**32).astype(np.int64)


def _made_real(views: Array, scores: Array, rng: np.random.Generator) -> Array:
    game = blank_games(Rules(), 1)
    for name, *_ in RULE_FIELDS:
        views[str(name)] = game[str(name)]
    _draw_unseen(views, scores, rng.integers(2**63, size=len(views)))
    return views


def _ahead(items: Iterator[Item]) -> Iterator[Item]:
    """`items`, each made on another thread while the caller works on the one before."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item


def levels_of(tree: Tree, weights: Array, keeps: Array, least: float = 0.0) -> Iterator[Iterator[Positions]]:
    """The batches of each level of the tree, with only the positions whose chance is above `least`.

    The chances follow `weights`, which the caller may fill in with one level before it takes the next.
    """
    priors = keeps * HAND_WAYS
    priors /= priors.sum(axis=1, keepdims=True)
    arrays = tree.nodes, tree.states, tree.moves, tree.first_moves, weights, priors

    def batches(node: int, stop: int) -> Iterator[Positions]:
        while node < stop:
            masks = np.zeros((BATCH, N_RANKS), bool)
            batch = Positions(np.empty(BATCH, CHOICE), np.zeros(BATCH, VIEW), masks, np.empty(BATCH))
            node, n = _fill(batch, node, stop, least, arrays)
            if n:
                yield Positions(*(array[:n] for array in batch))

    start = 0
    while start < len(tree.nodes):
        stop = int(np.searchsorted(tree.nodes["parent"], start))
        yield batches(start, stop)
        start = stop


@kernel
def _fill(batch: Positions, start: int, stop: int, least: float, arrays: Any) -> tuple[int, int]:
    """Returns the first node that was not listed, and the number of positions."""
    choices, views, masks, chances = batch
    nodes, states, moves, first_moves, weights, priors = arrays
    n, public, own = 0, np.zeros(1, VIEW), np.empty(3, np.int64)
    line = np.empty(DEEPEST, np.int64)
    for node in range(start, stop):
        state = states[nodes[node]["state"]]
        if n + state["n_weights"] // 2 > len(choices):
            return node, n
        if state["n_weights"] == 0:
            continue
        line_chance = _retrace(public[0], own, line, node, nodes, states)
        role, laid, i = state["turn"], tally_of(public[0]["plays"]), 0
        held = state["held"][role]
        while i < state["n_weights"]:
            first = state["moves_at"] + i
            hand, options = int(moves[first]["hand"]), moves[first]["options"]
            tally = TALLIES[held, hand]
            chance = line_chance * _in_one_pack(laid + tally)
            for k in range(held, 4):  # take back this player's cards, the latest first
                after = nodes[own[3 - k]]
                hand = int(WITH_RANK[k, hand, after["action"]])
                if chance > least:
                    before = nodes[after["parent"]]
                    chance *= _chance_of(after["action"], hand, before, states, moves, first_moves, weights)
            chance *= priors[role, hand]
            if chance > least:
                choices[n]["at"], choices[n]["move"], chances[n] = nodes[node]["at"] + i, first, chance
                views[n] = public[0]
                _hold(views[n], tally)
                for option in range(options):
                    masks[n, moves[first + option]["action"]] = True
                n += 1
            i += options
    return stop, n


@kernel
def _retrace(view: Record, own: Array, line: Array, node: int, nodes: Array, states: Array) -> float:
    """Fill in all of `view` but the hand, and list in `own` the node after each card of the player on turn.

    Returns the chance of the opponent's actions.
    """
    role, depth = states[nodes[node]["state"]]["turn"], 0
    view["dealer"], view["count"] = role == DEALER, states[nodes[node]["state"]]["count"]
    view["my_score"] = view["opp_score"] = view["n_played"] = view["pile_start"] = 0
    for i in range(8):
        view["plays"][i], view["mine"][i] = NO_CARD, False
    while nodes[node]["parent"] != NONE:
        line[depth], node, depth = node, nodes[node]["parent"], depth + 1
    chance = 1.0
    for step in range(depth - 1, -1, -1):
        after = nodes[line[step]]
        state, action = states[nodes[after["parent"]]["state"]], after["action"]
        mine, net = state["turn"] == role, state["points"][action] * (1 if role == PONE else -1)
        view["my_score"] += max(net, 0)
        view["opp_score"] += max(-net, 0)
        if action != GO:
            view["plays"][view["n_played"]], view["mine"][view["n_played"]] = 4 * action, mine
            view["n_played"] += 1
        if states[after["state"]]["count"] == 0:
            view["pile_start"] = view["n_played"]
        if not mine:
            chance /= state["n_actions"]
        elif action != GO:
            own[4 - state["held"][role]] = line[step]
    return chance


@kernel
def _in_one_pack(tally: int) -> bool:
    """Whether no rank has over four cards. Adding 3 to a four-bit count of 5 to 8 sets its top bit."""
    return (tally + 0x3333333333333) & 0x8888888888888 == 0


@kernel
def _chance_of(
    action: int, hand: int, node: Record, states: Array, moves: Array, first_moves: Array, weights: Array
) -> float:
    state = states[node["state"]]
    first = first_moves[state["menu"], hand]
    if first >= state["n_weights"]:
        return 1.0
    at, options, option = node["at"] + first, moves[state["moves_at"] + first]["options"], 0
    while moves[state["moves_at"] + first + option]["action"] != action:
        option += 1
    return share(weights, at, options, option, total_weight(weights, at, options))


@kernel
def _hold(view: Record, tally: int) -> None:
    for place in range(6):
        view["hand"][place] = NO_CARD
        if tally:
            rank = highest_bit(tally & -tally) >> 2  # the lowest rank in the tally
            view["hand"][place], tally = 4 * rank, tally - one(rank)


@kernel
def _store(weights: Array, choices: Array, by_rank: Array, moves: Array) -> None:
    for i in range(len(choices)):
        at, first = choices[i]["at"], choices[i]["move"]
        for option in range(moves[first]["options"]):
            weights[at + option] = by_rank[i, moves[first + option]["action"]]


@kernel
def _draw_unseen(views: Array, scores: Array, keys: Array) -> None:
    for n in range(len(views)):
        view, key, taken, held = views[n], keys[n], 0, 0
        for i in range(view["n_played"]):
            view["plays"][i] = draw_card(taken, rank_of(view["plays"][i]), derive(key, i))
            taken |= 1 << view["plays"][i]
        while view["hand"][held] != NO_CARD:
            view["hand"][held] = draw_card(taken, rank_of(view["hand"][held]), derive(key, 8 + held))
            taken, held = taken | 1 << view["hand"][held], held + 1
        for i in range(2):
            view["discards"][i] = draw_card(taken, ANY_RANK, derive(key, 12 + i))
            taken |= 1 << view["discards"][i]
        view["starter"] = draw_card(taken, ANY_RANK, derive(key, 14))
        sort_first(view["hand"], held)
        sort_first(view["discards"], 2)
        role, heels, most = int(view["dealer"]), heels_points(rank_of(view["starter"])), view["target"] - 1
        view["my_score"] = min(view["my_score"] + scores[n, role] + heels * role, most)
        view["opp_score"] = min(view["opp_score"] + scores[n, 1 - role] + heels * (1 - role), most)
