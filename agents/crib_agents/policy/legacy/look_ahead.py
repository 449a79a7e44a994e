"""The look-ahead among `champion-2`'s inputs: one play-out of each card against each hand that may be held.

The opponent's next card follows a fixed opponent model. After that, both players lay whatever pegs most.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import ClassVar

import numpy as np
from safetensors.numpy import load_file

from crib_agents.policy.legacy.bare import Afterstates
from crib_agents.policy.legacy.opponent_model import (
    HAND_TALLIES,
    MOST_TERMS,
    PAIRS,
    SHOW_COUNTS,
    TURN,
    drop_rare,
    fill_chances,
    fill_crib,
    fill_throws,
    flush_chance,
    list_hands,
    nobs_chances,
    packed,
)
from crib_agents.rollouts.playouts import value_after_play
from crib_env.core.actions import N_ACTIONS, N_DISCARDS
from crib_env.core.deck import HANDS, JACK, copies, one, pips, rank_of, ranks_in, tally_of
from crib_env.core.engine import turn_after
from crib_env.core.scoring import EMPTY_PILE, FITTING, RANK_POINTS, go_points, points_by_rank, push
from crib_env.core.view import least_need, opp_cards_left, opp_laid_tally, own_show, pile_of, unseen_tally
from crib_env.encoders import point_worth
from crib_env.jit import Array, Record, kernel
from crib_env.jit.intrinsics import lowest_bit, scratch

LOOKING_NEED = 16  # it looks ahead once a player needs at most this, but never for the opening lead
FAR_BEHIND = 12  # a card's gap to the best card is capped at this many points
RARE = 0.25  # a card that they lay less often than this is not followed
# A hand is left out if its chance, times the change in value that SWING points either way would make against
# it, is below NEGLIGIBLE.
NEGLIGIBLE, SWING = 1e-3, 6

MOST_GAINED = 48  # by one player in one play
ME, THEM = 0, 1
GO = 13  # saying go, numbered as a move after the 13 ranks

# A position. Unlike the engine's game, it does not know the opponent's cards.
NODE = np.dtype(
    [
        ("pile", np.int64),
        ("count", np.int64),
        ("held", np.int64),  # the tally of my cards
        ("laid", np.int64),  # the tally of the cards that they have laid
        ("n_laid", np.int64),
        ("gained", np.int64, (2,)),  # by player, since the root
        ("turn", np.int64),
        ("last", np.int64),  # who laid the last card
        ("stuck", np.int64),  # a bit for each player who has said go in this count
    ]
)

ROOT = np.dtype(
    [
        ("needs", np.int64, (2,)),  # by player, at the root
        ("dealing", np.bool_),  # whether I deal
        ("kept", np.int64),  # the tally of my four cards
        ("turn", TURN),  # see _set_turn
        ("my_show", np.int64),
        ("throws", np.float64, (len(PAIRS),)),
        ("flush", np.float64),
        ("cribs", np.float64, (SHOW_COUNTS,)),
        ("n_hands", np.int64),  # see list_hands
        ("rows", np.int64, (len(HANDS),)),
        ("belief", np.float64, (len(HANDS),)),
        ("shows", np.int64, (len(HANDS),)),  # by row: what their hand counts, without flush or nobs
        ("nobs", np.float64, (len(HANDS),)),  # by row: the chance that their hand has nobs
        ("leaves", np.float64, (MOST_GAINED, MOST_GAINED, SHOW_COUNTS)),  # see _after_play
        ("known", np.int64, (MOST_GAINED, MOST_GAINED)),  # bit sets of the `leaves` that are computed
    ],
    align=True,
)


@dataclass(frozen=True)
class LookAhead:
    """The inputs are a flag that the look-ahead ran, and each card's gap to the best card, at two scales.

    It runs on only a `share` of the decisions at the finish, which are picked by the starter's suit.
    """

    name: ClassVar[str] = "look_ahead"
    sizes: ClassVar[tuple[int, int, int, int]] = (0, 1, 0, 2)
    share: float = 1.0

    def fill(self, x: Afterstates, views: Array, observations: Array) -> None:
        late = (least_need(views) <= LOOKING_NEED) & (views["n_played"] > 0)
        if (looks := late & (views["starter"] % 4 < 4 * self.share)).any():
            _fill(x, views, observations, looks, np.empty(1, ROOT), *fixed_knowledge())


@cache
def fixed_knowledge() -> tuple[Array, Array]:
    """The board values and the opponent model that `champion-2` was trained with."""
    arrays = load_file(Path(__file__).with_suffix(".safetensors"))
    return arrays["board"], packed(arrays)


@kernel
def _fill(
    x: Afterstates,
    views: Array,
    observations: Array,
    looks: Array,
    roots: Array,
    board: Array,
    opponents: Array,
) -> None:
    gaps, last = scratch(13, np.float64), -1
    for c in range(len(x.cards)):
        owner, rank = x.card_owners[c], x.card_places[c] % N_ACTIONS - N_DISCARDS
        row = x.rows[len(x.discards) + owner]
        if not looks[row]:
            continue
        if row != last:
            fill_gaps(gaps, views[row], roots[0], board, opponents[0])
            x.plays[owner, -1], last = 1, row
        gap = gaps[rank] / point_worth(observations[row])
        x.cards[c, -2], x.cards[c, -1] = min(gap, FAR_BEHIND) / 4, min(gap, 1)


@kernel
def fill_gaps(out: Array, view: Record, root: Record, board: Array, opponent: Record) -> None:
    """Set `out[rank]` to how far its value is behind the best, for each rank that may be laid.

    Only the hands that matter are played out, so the same view always gives the same gaps.
    """
    nodes, chances, terms = scratch(3, NODE), scratch(4, np.float64), scratch(MOST_TERMS, np.int64)
    start, after, end = nodes[0], nodes[1], nodes[2]  # so assigning to `nodes` copies one to another
    _set_root(root, start, view, opponent)
    _keep_hands_that_matter(root, end, board)
    for rank in range(13):
        out[rank] = 0
        if not copies(start["held"] & FITTING[start["count"]], rank):
            continue
        nodes[1] = start
        _lay(after, rank)
        _set_turn(root, after)
        they_choose = after["turn"] == THEM and after["n_laid"] < 3 and not _is_over(root, after)
        for i in range(root["n_hands"]):
            row, weight = root["rows"][i], root["belief"][i]
            if not (they_choose and fill_chances(chances, terms, root["turn"], row, opponent)):
                nodes[2] = after
                out[rank] += weight * _play_out(root, end, row, board)
                continue
            drop_rare(chances, RARE)
            for place in range(4):
                if chances[place] > 0:
                    nodes[2] = after
                    _lay(end, HANDS[row, place])
                    out[rank] += weight * chances[place] * _play_out(root, end, row, board)
    best = out.max()
    for rank in range(13):
        out[rank] = best - out[rank]


@kernel
def _keep_hands_that_matter(root: Record, node: Record, board: Array) -> None:
    n = 0
    for i in range(root["n_hands"]):
        row, weight = root["rows"][i], root["belief"][i]
        node["gained"][ME], node["gained"][THEM] = SWING, 0
        swing = _leaf(root, node, row, board)
        node["gained"][ME], node["gained"][THEM] = 0, SWING
        root["rows"][n], root["belief"][n] = row, weight
        n += weight * (swing - _leaf(root, node, row, board)) >= NEGLIGIBLE
    root["n_hands"] = n


@kernel
def _lay(node: Record, rank: int) -> None:
    """The player on turn lays `rank`, or says GO. Then the turn passes to whoever may be able to lay."""
    player = node["turn"]
    if rank == GO:
        node["stuck"] |= 1 << player
    else:
        node["gained"][player] += copies(points_by_rank(node["pile"], node["count"]), rank)
        node["pile"], node["count"] = push(node["pile"], rank), node["count"] + pips(rank)
        node["last"] = player
        if player == ME:
            node["held"] -= one(rank)
        else:
            node["laid"], node["n_laid"] = node["laid"] + one(rank), node["n_laid"] + 1
    _skip_goes(node)


@kernel
def _skip_goes(node: Record) -> None:
    """Call the goes that I can foresee, and end the count if neither player can follow."""
    # Both are bit sets of players: those with no cards left, and those who cannot lay on this count.
    out = (node["held"] == 0) << ME | (node["n_laid"] == 4) << THEM
    stuck = node["stuck"] | out | (node["held"] & FITTING[node["count"]] == 0) << ME
    last, other = node["last"], 1 - node["last"]
    node["turn"], count_ends = turn_after(
        last, stuck >> last & 1 == 0, stuck >> other & 1 == 0, out >> other & 1 == 0
    )
    node["stuck"] = stuck
    if count_ends and node["count"] > 0:
        node["gained"][last] += go_points(node["count"])
        node["pile"], node["count"], node["stuck"] = EMPTY_PILE, 0, out


@kernel
def _set_root(root: Record, node: Record, view: Record, opponent: Record) -> None:
    """Make `node` the position of `view`, and fill `root` with what holds for all that follow it."""
    node["pile"], node["count"], node["held"] = pile_of(view), view["count"], tally_of(view["hand"])
    node["laid"], node["n_laid"], node["turn"] = opp_laid_tally(view), 4 - opp_cards_left(view), ME
    node["stuck"] = node["gained"][ME] = node["gained"][THEM] = 0
    root["needs"][ME] = view["target"] - view["my_score"]
    root["needs"][THEM] = view["target"] - view["opp_score"]
    root["kept"] = node["held"] + tally_of(view["plays"]) - node["laid"]
    root["dealing"] = view["dealer"]
    root["my_show"], root["flush"] = own_show(view), flush_chance(view)
    root["turn"]["role"], root["turn"]["starter"] = not view["dealer"], rank_of(view["starter"])
    root["known"][:] = 0

    root["n_hands"], odds = list_hands(root["rows"], root["belief"], view, opponent)
    starter, role, (shown, for_a_jack) = view["starter"], 1 - int(view["dealer"]), nobs_chances(view)
    fill_throws(root["throws"], odds, role, unseen_tally(view), node["laid"], opponent)
    fill_crib(root["cribs"], view["discards"][0], view["discards"][1], starter, root["throws"], for_a_jack)
    for i in range(root["n_hands"]):
        row = root["rows"][i]
        root["shows"][row] = RANK_POINTS[row, rank_of(starter)]
        root["nobs"][row] = shown + for_a_jack * copies(HAND_TALLIES[row] - node["laid"], JACK)


@kernel
def _set_turn(root: Record, node: Record) -> None:
    """Make `root["turn"]` what the opponent sees at `node`."""
    turn, needs, gained = root["turn"], root["needs"], node["gained"]
    turn["pile"], turn["count"], turn["n_laid"] = node["pile"], node["count"], node["n_laid"]
    turn["laid"], turn["other_laid"] = node["laid"], root["kept"] - node["held"]
    turn["need"], turn["other_need"] = needs[THEM] - gained[THEM], needs[ME] - gained[ME]


@kernel
def _is_over(root: Record, node: Record) -> bool:
    gained, needs = node["gained"], root["needs"]
    # The bit set `stuck` is 3 when neither player has a card left.
    return node["stuck"] == 3 or gained[ME] >= needs[ME] or gained[THEM] >= needs[THEM]


@kernel
def _play_out(root: Record, node: Record, row: int, board: Array) -> float:
    """My value if they kept `row`, and from `node` both players lay whatever pegs most. It changes `node`."""
    while not _is_over(root, node):
        cards = node["held"] if node["turn"] == ME else HAND_TALLIES[row] - node["laid"]
        _lay(node, _top_scoring(cards, node))
    return _leaf(root, node, row, board)


@kernel
def _top_scoring(cards: int, node: Record) -> int:
    """The highest of the ranks in the tally `cards` that peg most, or GO."""
    cards = ranks_in(cards & FITTING[node["count"]])
    if cards & (cards - 1) == 0:  # there is no choice
        return lowest_bit(cards) >> 2 if cards else GO  # a tally has four bits for each rank
    points, best, most = points_by_rank(node["pile"], node["count"]), GO, 0
    while cards:
        rank, cards = lowest_bit(cards) >> 2, cards & (cards - 1)  # take the lowest rank out of the tally
        if copies(points, rank) >= most:
            best, most = rank, copies(points, rank)
    return best


@kernel
def _leaf(root: Record, node: Record, row: int, board: Array) -> float:
    """My value when the play is over, if they kept `row`."""
    mine, theirs, show = node["gained"][ME], node["gained"][THEM], root["shows"][row]
    value = _after_play(root, mine, theirs, show, board)
    if root["nobs"][row] > 0:
        value += root["nobs"][row] * (_after_play(root, mine, theirs, show + 1, board) - value)
    return value


@kernel
def _after_play(root: Record, mine: int, theirs: int, show: int, board: Array) -> float:
    """My value when the play has given us these points, and their hand counts `show` without a flush."""
    if not root["known"][mine, theirs] >> show & 1:
        me, them = root["needs"][ME] - mine, root["needs"][THEM] - theirs
        value, dealing = 0.0, root["dealing"]
        for extra, share in ((0, 1 - root["flush"]), (4, root["flush"])):
            for crib in range(SHOW_COUNTS):
                chance = share * root["cribs"][crib]
                if chance > 0:
                    my_show = root["my_show"] + crib * dealing
                    their_show = show + extra + crib * (not dealing)
                    value += chance * value_after_play(board, dealing, me, them, my_show, their_show)
        root["leaves"][mine, theirs, show] = value
        root["known"][mine, theirs] |= 1 << show
    return root["leaves"][mine, theirs, show]
