"""Playing each move to the end of the deal, on the same hands and with the same random numbers.

What happened in each play-out is its *ending*. Those of two moves show why one did better than the other.
"""

from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from crib_agents.rollouts.posterior import PLAY_STREAM, Hands, probabilities
from crib_env.agent import Agent
from crib_env.core import engine, hidden
from crib_env.core.actions import N_ACTIONS, take_action
from crib_env.core.deck import JACK, NO_CARD, rank_of
from crib_env.core.engine import crib_points, hand_points
from crib_env.core.rng import derive, uniform, weighted_index
from crib_env.core.scoring import HEELS_POINTS, heels_points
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
    _play(games, np.arange(len(games)), 0, np.eye(N_ACTIONS), np.ascontiguousarray(moves), keys)
    while ((seats := seats_to_act(games)) >= 0).any():
        # The games that are least far on go first, so that those with the same view are asked together.
        turn = games["n_played"] == games["n_played"][seats >= 0].min()
        for seat, agent in enumerate(agents):
            if len(asked := np.flatnonzero(turn & (seats == seat))):
                _play(
                    games, asked, seat, *probabilities(agent, views_of(games.take(asked), seats[asked])), keys
                )

    mine, theirs = games["target"] - games["score"].T
    results = values_after_play(board, games["dealer"] == 0, mine, theirs, 0, 0)
    if len(discards := np.flatnonzero(views["starter"][owners] == NO_CARD)):
        luck = np.zeros((len(discards), len(board)))
        _fill_starter_luck(luck, games.take(discards), views.take(owners[discards]), board)
        cells = 2 * (owners * N_ACTIONS + moves) + groups % 2
        results[discards] -= _slopes(results[discards], luck, cells[discards]) * luck
    return results


@kernel
def value_after_play(
    board: Array, dealing: bool, mine: int, theirs: int, my_show: int, their_show: int
) -> float:
    """My value when the play leaves these needs. The dealer's show is hand and crib, and comes second.

    `board` is by [my role in the coming deal, my need, their need].
    """
    for my_turn in (not dealing, dealing):
        if mine > 0 and theirs > 0:
            mine, theirs = mine - my_show * my_turn, theirs - their_show * (not my_turn)
    mine, theirs = on_board(mine, theirs)
    return board[int(not dealing), mine, theirs]


def values_after_play(boards: Array, *arguments: ArrayLike) -> Array:
    """`value_after_play` for arrays of its arguments, which broadcast. A last axis is added for `boards`."""
    cases = np.array(np.broadcast_arrays(*arguments), np.int64)
    values = np.empty((cases[0].size, len(boards)))
    _fill_values(values, boards, cases.reshape(len(cases), -1))
    return values.reshape(*cases.shape[1:], len(boards))


@kernel
def _fill_values(values: Array, boards: Array, cases: Array) -> None:
    for i in range(len(values)):
        dealing, mine, theirs = cases[0, i] == 1, cases[1, i], cases[2, i]
        for n in range(len(boards)):
            values[i, n] = value_after_play(boards[n], dealing, mine, theirs, cases[3, i], cases[4, i])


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
def _play(games: Array, rows: Array, seat: int, chances: Array, which: Array, keys: Array) -> None:
    """Draw a move in each of `games[rows]`, by `chances[which]`.

    A seat's first, second and third cards each have one random number, whichever move is being valued.
    """
    for i in range(len(rows)):
        game = games[rows[i]]
        held = hidden.size_of(hidden.card_set(game["held"][seat]))
        key = derive(derive(keys[rows[i]], PLAY_STREAM), 2 * held + seat)
        take_action(game, seat, weighted_index(chances[which[i]], N_ACTIONS, uniform(key)))


@kernel
def _fill_starter_luck(luck: Array, games: Array, views: Array, board: Array) -> None:
    """A control variate with mean 0: what the shows are worth with this starter, less their mean over all."""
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
                value = value_after_play(board[result], dealing, mine, theirs, my_show, their_show)
                luck[i, result] += value * ((starter == game["starter"]) - share)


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


def _values(endings: Array, board: Array) -> Array:
    dealer, crib = endings["dealer"], endings["crib"]
    needs = endings["need"] - endings["pegging"], endings["their_need"] - endings["their_pegging"]
    shows = endings["hand"] + crib * dealer, endings["their_hand"] + crib * ~dealer
    return values_after_play(board[None], dealer, *needs, *shows)[:, 0]


def endings_of(games: Array, weights: Array, view: Record) -> Array:
    """`games` began at the view, in seat 0, and have been played to the end of the deal."""
    endings, before_cut = np.zeros(len(games), ENDING), bool(view["starter"] == NO_CARD)
    endings["weight"], endings["dealer"] = weights, view["dealer"]
    heels = HEELS_POINTS * (before_cut & (games["starter"] // 4 == JACK))
    endings["need"] = view["target"] - view["my_score"] - heels * view["dealer"]
    endings["their_need"] = view["target"] - view["opp_score"] - heels * ~view["dealer"]
    _fill_points(endings, games, int(view["n_played"]), before_cut)
    return endings


@kernel
def _fill_points(endings: Array, games: Array, laid: int, before_cut: bool) -> None:
    """Write the shows, and what was pegged after so many cards had been `laid`."""
    for i in range(len(games)):
        ending, game, starter = endings[i], games[i], games[i]["starter"]
        ending["hand"], ending["their_hand"] = hand_points(game, 0, starter), hand_points(game, 1, starter)
        ending["crib"] = crib_points(game, starter)
        ending["crib_mean"] = crib_mean(game) if before_cut else ending["crib"]
        for n in range(game["n_events"]):
            theirs, reason = game["events"][n, engine.EVENT_SEAT], game["events"][n, engine.EVENT_REASON]
            points, later = (
                game["events"][n, engine.EVENT_POINTS],
                game["events"][n, engine.EVENT_PLAYED] - laid,
            )
            if engine.PEG_COUNT <= reason <= engine.PEG_GO and later > 0:
                ending["pegging"] += points * (1 - theirs)
                ending["their_pegging"] += points * theirs
                ending["reply"] += points * theirs * (later == 2 and reason != engine.PEG_GO)


@kernel
def crib_mean(game: Record) -> float:
    """Over the 40 cards that neither player was dealt."""
    starters = hidden.PACK & ~hidden.card_set(game["dealt"][0]) & ~hidden.card_set(game["dealt"][1])
    total = 0
    while starters:
        total, starters = total + crib_points(game, lowest_bit(starters)), starters & (starters - 1)
    return total / 40
