"""Fit the search's model of its opponent (see crib_agents/search/kernels/habits.py) to a policy's own play.

The heuristic plays a few of the deals, so that the model also allows for plainer players.

    python scripts/habits.py champion agents/crib_agents/search/habits.safetensors [DEALS]
"""

import sys
from pathlib import Path

import numpy as np
from safetensors.numpy import save

from crib_agents import load
from crib_agents.search.kernels.habits import HABITS, MOST_TERMS, N_WEIGHTS, TURN, fill_chances, fill_terms
from crib_env.agent import Agent
from crib_env.core import engine
from crib_env.core.actions import N_DISCARDS, take_action
from crib_env.core.deck import HANDS, copies, hand_index, rank_of, tally_of
from crib_env.core.engine import EVENT_POINTS, EVENT_REASON, EVENT_SEAT
from crib_env.core.jit import Array, kernel
from crib_env.core.scoring import points_by_rank
from crib_env.core.tables import HAND_WAYS, MOST_PEGGED, SURVEY, bundled_survey
from crib_env.core.view import VIEW, fill_view
from crib_env.rules import Rules, blank_games

PLAIN_SHARE = 0.1
PRIOR_DEALS = 100  # a hand's pegging starts as this many deals of the core's survey
GAMES = 4096  # at a time
CHOICE = np.dtype([("turn", TURN), ("row", np.int64), ("rank", np.int64)])


@kernel
def next_views(games: Array, views: Array, seed: int, counts: tuple[Array, ...]) -> None:
    """Count each finished deal and deal again; then give the view of each seat on turn."""
    for i in range(len(games)):
        game = games[i]
        if game["phase"] == engine.DEAL or game["phase"] == engine.OVER:
            if game["deals"]:
                count_deal(games[i : i + 1], *counts)
            if game["phase"] == engine.OVER or not game["deals"]:
                engine.new_game(game, seed + i)
            engine.deal_cards(game)
        fill_view(views[i], game, engine.seat_to_act(game))


@kernel
def count_deal(games: Array, keeps: Array, throws: Array, pegs: Array) -> None:
    game, pegged = games[0], np.zeros(2, np.int64)
    for event in game["events"][: game["n_events"]]:
        if engine.PEG_COUNT <= event[EVENT_REASON] <= engine.PEG_GO:
            pegged[event[EVENT_SEAT]] += event[EVENT_POINTS]
    for seat in range(2):
        a, b, c, d = game["kept"][seat]
        role, row = int(seat == game["dealer"]), hand_index(a, b, c, d)
        keeps[role, row] += 1
        throws[role, rank_of(game["discards"][seat, 0]), rank_of(game["discards"][seat, 1])] += 1
        if game["n_played"] == 8:
            for side in range(2):
                pegs[role, row, side, min(pegged[seat ^ side], MOST_PEGGED - 1)] += 1


@kernel
def play_moves(games: Array, actions: Array, choices: Array) -> Array:
    """Make the moves, and return the part of `choices` that describes the cards laid."""
    n = 0
    for i in range(len(games)):
        game, seat = games[i], engine.seat_to_act(games[i])
        if actions[i] >= N_DISCARDS:
            a, b, c, d = game["kept"][seat]
            choices[n]["row"], choices[n]["rank"] = hand_index(a, b, c, d), actions[i] - N_DISCARDS
            turn, n = choices[n]["turn"], n + 1
            turn["pile"], turn["count"], turn["role"] = game["pile"], game["count"], seat == game["dealer"]
            turn["laid"] = tally_of(game["kept"][seat]) - tally_of(game["held"][seat])
            turn["n_laid"] = (game["held"][seat] < 0).sum()
            turn["need"] = game["target"] - game["score"][seat]
            turn["other_need"] = game["target"] - game["score"][1 - seat]
        take_action(game, seat, actions[i])
    return choices[:n]


@kernel
def fit(habits: Array, choices: Array, squares: Array, rate: float) -> float:
    """One pass of Adagrad on the likelihood. Returns the mean chance that the model gave the card laid."""
    chances, terms, weights, total = np.empty(4), np.empty(MOST_TERMS, np.int64), habits[0]["weights"], 0.0
    for n in range(len(choices)):
        turn, row = choices[n]["turn"], choices[n]["row"]
        places = fill_chances(chances, terms, turn, row, habits[0])
        for place in range(4):
            if places >> place & 1:
                laid = HANDS[row, place] == choices[n]["rank"]
                total, slope = total + laid * chances[place], laid - chances[place]
                points = copies(points_by_rank(turn["pile"], turn["count"]), HANDS[row, place])
                for term in terms[: fill_terms(terms, turn, row, place, points)]:
                    squares[term] += slope * slope
                    weights[term] += rate * slope / np.sqrt(squares[term])
    return total / len(choices)


def watch(agent: Agent, deals: int, counts: tuple[Array, ...], seed: int) -> list[Array]:
    """Add about `deals` of self-play to `counts`, and return the choices made in the play."""
    games, views = blank_games(Rules(), GAMES), np.zeros(GAMES, VIEW)
    seen: list[Array] = []
    until = counts[0].sum() + 2 * deals
    while counts[0].sum() < until:
        next_views(games, views, seed + GAMES * len(seen), counts)
        seen.append(play_moves(games, agent.act(views, np.zeros(GAMES, np.int64)), np.zeros(GAMES, CHOICE)))
    return seen


def main(spec: str, out: str, deals: str = "1000000") -> None:
    keeps, throws, pegs = counts = tuple(np.zeros(SURVEY[name]) for name in ("keeps", "throws", "pegs"))
    seen = watch(load(spec), int(int(deals) * (1 - PLAIN_SHARE)), counts, seed=1 << 50)
    seen += watch(load("heuristic"), int(int(deals) * PLAIN_SHARE), counts, seed=1 << 51)
    choices = np.concatenate(seen)
    choices = choices[np.random.default_rng(0).permutation(len(choices))]
    held_out, choices = np.split(choices, [len(choices) // 50])

    habits, squares = np.zeros(1, HABITS), np.ones(N_WEIGHTS)
    for rate in (0.6, 0.4, 0.2):
        fit(habits, choices, squares, rate)
    print(f"Mean chance given to a held-out card: {fit(habits, held_out, squares, 0.0):.3f}")

    # As in the core's survey, a floor keeps odd choices possible.
    played = keeps[0].sum()
    habits["keeps"] = 0.02 + keeps / played * HAND_WAYS.sum() / HAND_WAYS
    habits["throws"] = 0.02 + (throws + throws.transpose(0, 2, 1)) / played * 1326 / (16 - 4 * np.eye(13))
    pegs = pegs + PRIOR_DEALS * bundled_survey()["pegs"] + 1e-9
    habits["pegs"] = pegs / pegs.sum(axis=-1, keepdims=True)
    Path(out).write_bytes(save({name: np.ascontiguousarray(habits[name][0]) for name in HABITS.names or ()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
