"""Fitting the opponent model to finished deals, as GAME records, by maximum likelihood."""

from collections.abc import Mapping

import numpy as np

from crib_env.core.deck import HANDS, copies, hand_index, one, pips, rank_of
from crib_env.core.engine import EVENT_PLAYED, EVENT_POINTS, EVENT_SEAT
from crib_env.core.jit import Array, kernel
from crib_env.core.scoring import EMPTY_PILE, fits, points_by_rank, push
from crib_env.model.fit_statistics import fit_keeps
from crib_env.model.opponent import (
    MOST_TERMS,
    N_WEIGHTS,
    OPPONENT_MODEL,
    TURN,
    fill_chances,
    fill_terms,
    playable,
)

RATES = (0.6, 0.4, 0.2)  # one for each pass of Adagrad

# A card laid where there was another to lay: what the player saw, the row of HANDS kept, and the rank.
CHOICE = np.dtype([("turn", TURN), ("row", np.int64), ("rank", np.int64)])


def fit_opponent(deals: Array, needs: Array, prior: Mapping[str, Array]) -> dict[str, Array]:
    """`needs[i]` is what each seat needed when `deals[i]` began. `prior` is as for `fit_statistics`."""
    choices = choices_in(deals, needs)
    choices = choices[np.random.default_rng(0).permutation(len(choices))]
    packed, squares = np.zeros(1, OPPONENT_MODEL), np.ones(N_WEIGHTS)
    for rate in RATES:
        _climb(packed, choices, squares, rate)
    return {"weights": packed["weights"][0], **fit_keeps(deals, prior)}


def mean_chance(opponents: Array, choices: Array) -> float:
    """The mean chance that a packed opponent model gives to the cards laid."""
    return _climb(opponents.copy(), choices, np.ones(N_WEIGHTS), 0.0)


def choices_in(deals: Array, needs: Array) -> Array:
    choices = np.zeros(6 * len(deals) + 1, CHOICE)  # nobody chooses their last card
    return choices[: _list_choices(choices, deals, needs)]


@kernel
def _list_choices(choices: Array, deals: Array, needs: Array) -> int:
    n = 0
    for d in range(len(deals)):
        game, pile, count = deals[d], EMPTY_PILE, 0
        for i in range(game["n_played"]):
            seat, rank, turn = game["played_by"][i], rank_of(game["plays"][i]), choices[n]["turn"]
            if not fits(count, rank):
                pile, count = EMPTY_PILE, 0
            turn["pile"], turn["count"], turn["role"] = pile, count, seat == game["dealer"]
            turn["laid"] = turn["n_laid"] = 0
            for k in range(i):
                if game["played_by"][k] == seat:
                    turn["laid"] += one(rank_of(game["plays"][k]))
                    turn["n_laid"] += 1
            turn["need"], turn["other_need"] = needs[d, seat], needs[d, 1 - seat]
            for k in range(game["n_events"]):
                event = game["events"][k]
                if event[EVENT_PLAYED] <= i:
                    turn["need"] -= event[EVENT_POINTS] * (event[EVENT_SEAT] == seat)
                    turn["other_need"] -= event[EVENT_POINTS] * (event[EVENT_SEAT] != seat)
            kept = game["kept"][seat]
            choices[n]["row"], choices[n]["rank"] = hand_index(kept[0], kept[1], kept[2], kept[3]), rank
            places = playable(turn, choices[n]["row"])
            n += places & (places - 1) != 0
            pile, count = push(pile, rank), count + pips(rank)
    return n


@kernel
def _climb(opponents: Array, choices: Array, squares: Array, rate: float) -> float:
    """One pass of Adagrad on the likelihood. Returns the mean chance that the model gave the card laid."""
    chances, terms, weights, total = np.empty(4), np.empty(MOST_TERMS, np.int64), opponents[0]["weights"], 0.0
    for n in range(len(choices)):
        turn, row = choices[n]["turn"], choices[n]["row"]
        places = fill_chances(chances, terms, turn, row, opponents[0])
        for place in range(4):
            if places >> place & 1:
                laid = HANDS[row, place] == choices[n]["rank"]
                total, slope = total + laid * chances[place], laid - chances[place]
                points = copies(points_by_rank(turn["pile"], turn["count"]), HANDS[row, place])
                for i in range(fill_terms(terms, turn, row, place, points)):
                    squares[terms[i]] += slope * slope
                    weights[terms[i]] += rate * slope / np.sqrt(squares[terms[i]])
    return total / len(choices)
