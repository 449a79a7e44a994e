"""What happened in each play-out, and which part of it makes one move better than another."""

from typing import Literal, get_args

import numpy as np

from crib_agents.evaluators.board import after_show
from crib_env.core import engine, hidden
from crib_env.core.engine import EVENT_PLAYED, EVENT_POINTS, EVENT_REASON, EVENT_SEAT
from crib_env.jit import Array, Record, kernel
from crib_env.jit.bits import lowest_bit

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
