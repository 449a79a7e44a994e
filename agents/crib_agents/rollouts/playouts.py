"""Playing each move to the end of the deal, on the same hands and with the same random numbers.

What happened in each play-out is its *ending*. Those of two moves show why one did better than the other.
"""

from typing import Literal, get_args

import numpy as np

from crib_agents.rollouts.posterior import PLAY_STREAM, Hands, probabilities
from crib_env.agent import Agent
from crib_env.core import engine, hidden
from crib_env.core.actions import N_ACTIONS, take_action
from crib_env.core.deck import NO_CARD, rank_of
from crib_env.core.engine import (
    EVENT_PLAYED,
    EVENT_POINTS,
    EVENT_REASON,
    EVENT_SEAT,
    crib_points,
    hand_points,
)
from crib_env.core.rng import derive, uniform, weighted_index
from crib_env.core.scoring import heels_points
from crib_env.games import seats_to_act, views_of
from crib_env.jit import Array, Record, kernel
from crib_env.jit.intrinsics import lowest_bit
from crib_env.statistics.board import on_board

PONE_PEGS, DEALER_PEGS = 2, 3  # about, in a deal; only the control variate assumes it

# From the view on, for the viewer. Each show is as it would count, even if the game ended before it.
ENDING = np.dtype(
    [
        ("weight", np.float32),  # of the hidden hand
        ("crib_mean", np.float32),  # over the starters that may yet be cut
        ("need", np.int16),  # as the play goes on, after any heels
        ("their_need", np.int16),
        ("pegging", np.int8),
        ("their_pegging", np.int8),
        ("reply", np.int8),  # what their next card pegs, if it follows mine on the same count
        ("hand", np.int8),
        ("their_hand", np.int8),
        ("crib", np.int8),
        ("dealer", np.bool_),
    ]
)

Cause = Literal["pegging out", "their pegging out", "pegging", "their pegging", "hand", "crib"]
CAUSES: tuple[Cause, ...] = get_args(Cause)


def play_out(views: Array, hands: Hands, moves: Array, agents: tuple[Agent, Agent], board: Array) -> Array:
    """Make a move in each of `hands.games`, and finish the deal. Returns the chances by [game, result]."""
    games, owners, groups, _, keys = hands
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
    return results


@kernel
def after_show(board: Array, dealing: bool, mine: int, theirs: int, my_show: int, their_show: int) -> float:
    """My value when the play leaves these needs. The dealer's show is hand and crib, and comes second.

    `board` is by [my role in the coming deal, my need, their need].
    """
    for my_turn in (not dealing, dealing):
        if mine > 0 and theirs > 0:
            mine, theirs = mine - my_show * my_turn, theirs - their_show * (not my_turn)
    mine, theirs = on_board(mine, theirs)
    return board[int(not dealing), mine, theirs]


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
            results[i, result] = after_show(board[result], game["dealer"] == 0, mine, theirs, 0, 0)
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


def mean(endings: Array, values: Array) -> float:
    return float(np.average(values, weights=endings["weight"]))


def pegs_out(endings: Array) -> tuple[Array, Array]:
    """Whether I go out before the show, and whether they do."""
    return endings["pegging"] >= endings["need"], endings["their_pegging"] >= endings["their_need"]


def counts_out(endings: Array) -> tuple[Array, Array]:
    """Whether I go out in the show, and whether they do."""
    dealer, shown = endings["dealer"], ~np.logical_or(*pegs_out(endings))
    mine = endings["pegging"] + endings["hand"] + endings["crib"] * dealer >= endings["need"]
    theirs = endings["their_pegging"] + endings["their_hand"] + endings["crib"] * ~dealer
    theirs = theirs >= endings["their_need"]
    return shown & mine & ~(theirs & dealer), shown & theirs & ~(mine & ~dealer)


def effects(one: Array, other: Array, board: Array) -> dict[Cause, float]:
    """How much of one move's lead over another each cause accounts for. Both were played on the same hands.

    Where a player pegs out after only one of the moves, that is the cause. Elsewhere, each part of the deal
    is exchanged between the two play-outs, both ways, and its effect is the mean change in their values. So
    a hand that is never counted has none.
    """
    mine, theirs = np.not_equal(pegs_out(one), pegs_out(other))
    lead = _values(one, board) - _values(other, board)
    found = [lead * mine / (1 + theirs), lead * theirs / (1 + mine)]
    for part in ("pegging", "their_pegging", "hand", "crib"):
        without, given = one.copy(), other.copy()
        without[part], given[part] = other[part], one[part]
        found.append(~(mine | theirs) * (lead + _values(given, board) - _values(without, board)) / 2)
    means = {cause: mean(one, effect) for cause, effect in zip(CAUSES, found, strict=True)}
    # A move can also gain with no better chance of pegging out, by the loser's score when that happens.
    oftener = [mean(one, a.astype(float) - b) for a, b in zip(pegs_out(one), pegs_out(other), strict=True)]
    if oftener[0] <= 0 < means["pegging out"]:
        means["their pegging"] += means.pop("pegging out")
    if -oftener[1] <= 0 < means["their pegging out"]:
        means["pegging"] += means.pop("their pegging out")
    return dict.fromkeys(CAUSES, 0.0) | means


@kernel
def _values(endings: Array, board: Array) -> Array:
    values = np.empty(len(endings))
    for i, ending in enumerate(endings):
        dealer, crib = ending["dealer"], ending["crib"]
        mine, theirs = ending["need"] - ending["pegging"], ending["their_need"] - ending["their_pegging"]
        shows = ending["hand"] + crib * dealer, ending["their_hand"] + crib * (not dealer)
        values[i] = after_show(board, dealer, mine, theirs, shows[0], shows[1])
    return values


@kernel
def endings_of(games: Array, weights: Array, view: Record) -> Array:
    """`games` began at the view, in seat 0, and have been played to the end of the deal."""
    endings, before_cut = np.zeros(len(games), ENDING), view["starter"] < 0
    for i, game in enumerate(games):
        ending, starter = endings[i], game["starter"]
        ending["weight"], ending["dealer"] = weights[i], view["dealer"]
        ending["need"] = view["target"] - view["my_score"]
        ending["their_need"] = view["target"] - view["opp_score"]
        ending["hand"] = engine.hand_points(game, 0, starter)
        ending["their_hand"] = engine.hand_points(game, 1, starter)
        ending["crib"] = engine.crib_points(game, starter)
        ending["crib_mean"] = crib_mean(game) if before_cut else ending["crib"]
        for event in game["events"][: game["n_events"]]:
            theirs, reason, points = event[EVENT_SEAT] == 1, event[EVENT_REASON], event[EVENT_POINTS]
            later = event[EVENT_PLAYED] - view["n_played"]  # cards laid since the view
            if reason == engine.HEELS and before_cut:
                ending["need"] -= points * (not theirs)
                ending["their_need"] -= points * theirs
            elif engine.PEG_COUNT <= reason <= engine.PEG_GO and later > 0:
                ending["pegging"] += points * (not theirs)
                ending["their_pegging"] += points * theirs
                ending["reply"] += points * (theirs and later == 2 and reason != engine.PEG_GO)
    return endings


@kernel
def crib_mean(game: Record) -> float:
    """Over the 40 cards that neither player was dealt."""
    starters = hidden.PACK & ~hidden.card_set(game["dealt"][0]) & ~hidden.card_set(game["dealt"][1])
    total = 0
    while starters:
        total, starters = total + engine.crib_points(game, lowest_bit(starters)), starters & (starters - 1)
    return total / 40
