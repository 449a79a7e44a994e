"""Looking ahead to the end of the play, by expectimax over what the seat will know.

A node holds every hand that the opponent may have there, with its chance. Their move splits the hands by the
card laid. Mine is one choice for all the hands, since I cannot tell them apart: solving each as if it lay
open would overrate risky cards. It is either the best card, or the one that the player would lay: by a model
of them, or by asking their policy.
A node's value is summed over its hands, not averaged.
"""

from typing import Any

import numpy as np

from crib_agents.search.kernels.belief import (
    SHOWS,
    fill_belief,
    fill_crib,
    flush_chance,
    nobs_chances,
    their_laid,
)
from crib_agents.search.kernels.board import after_show
from crib_agents.search.kernels.node import GO, ME, NODE, THEM, highest_rank, lay, skip_goes
from crib_agents.search.kernels.questions import MOST_ASKED, QUESTIONS, add_branch, add_view
from crib_env.core.actions import N_DISCARDS
from crib_env.core.deck import HANDS, JACK, copies, one, rank_of, tally_of
from crib_env.core.jit import Array, Record, kernel
from crib_env.core.scoring import FITTING, RANK_POINTS, fits
from crib_env.core.view import opp_cards_left, own_show, pile_of, unseen_tally
from crib_env.model.keeping import PAIRS, WAYS, fill_throws
from crib_env.model.laying import HAND_TALLIES, MOST_TERMS, TURN, fill_chances

MOST_DEPTH = 26  # eight cards, and two goes for each count
MOST_GAINED = 48  # by one player in one play
MY_RARE, RARE = 0.35, 0.04  # a card that I, or they, lay less often than this is not followed
NEGLIGIBLE = 1e-4  # nor is any but its likeliest card, where the line's whole chance is below this
WORTH_ASKING = 0.003  # the least chance of a choice of mine that is put to a policy

LEVELS = 10
PLAY_WORK = np.dtype(
    [
        ("nodes", NODE, (MOST_DEPTH,)),
        ("follows", np.bool_),  # whether my later cards follow the player's model, or are the best
        ("asks", np.bool_),  # and whether a policy is to be asked for the chief of them
        ("questions", QUESTIONS),
        ("turn", TURN),
        ("terms", np.int64, (MOST_TERMS,)),
        ("chances", np.float64, (4,)),
        ("my_chances", np.float64, (MOST_DEPTH, 4)),
        ("needs", np.int64, (2,)),  # by player, at the root
        ("dealer", np.int64),  # which player deals
        ("row", np.int64),  # of HANDS: my four
        ("my_show", np.int64),
        ("liking", np.float64, (len(WAYS),)),
        ("throws", np.float64, (len(PAIRS),)),
        ("flush", np.float64),
        ("cribs", np.float64, (SHOWS,)),
        ("belief", np.float64, (len(HANDS),)),
        ("shows", np.int64, (len(HANDS),)),  # by row: their count, but for suits
        ("nobs", np.float64, (len(HANDS),)),  # and the chance of one more
        ("leaves", np.float64, (MOST_GAINED, MOST_GAINED, SHOWS)),  # see _after_play
        ("known", np.int64, (MOST_GAINED, MOST_GAINED)),  # which of them are worked out, as bit sets
        ("sizes", np.int64, (LEVELS, GO + 1)),
        ("rows", np.int16, (LEVELS, GO + 1, len(HANDS))),
        ("weights", np.float32, (LEVELS, GO + 1, len(HANDS))),
    ],
    align=True,
)


@kernel
def fill_play_values(
    out: Array, view: Record, work: Record, board: Array, opponent: Record, player: Record
) -> None:
    """Replace each entry of `out` that is not NaN with the value of laying that rank."""
    _set_root(work, view, opponent)
    for rank in range(13):
        if not np.isnan(out[N_DISCARDS + rank]):
            lay(work["nodes"][1], work["nodes"][0], rank)
            work["questions"]["current"] = rank
            depth: Any = np.int64(1)  # a literal would compile the recursion a second time
            out[N_DISCARDS + rank] = _value(work, depth, board, opponent, player)


@kernel
def _set_root(work: Record, view: Record, opponent: Record) -> None:
    root = work["nodes"][0]
    root["pile"], root["count"], root["held"] = pile_of(view), view["count"], tally_of(view["hand"])
    root["laid"], root["n_laid"], root["turn"] = their_laid(view), 4 - opp_cards_left(view), ME
    root["stuck"] = root["level"] = root["branch"] = root["gained"][ME] = root["gained"][THEM] = 0
    work["needs"][ME] = view["target"] - view["my_score"]
    work["needs"][THEM] = view["target"] - view["opp_score"]
    work["row"] = _row_of(root["held"] + tally_of(view["plays"]) - root["laid"])
    work["dealer"] = ME if view["dealer"] else THEM
    work["my_show"], work["flush"] = own_show(view), flush_chance(view)
    work["known"][:] = 0
    work["questions"]["n_views"], work["questions"]["n_branches"] = 0, 13

    fill_belief(work["belief"], work["liking"], view, opponent)
    starter, role, (shown, for_a_jack) = view["starter"], 1 - int(view["dealer"]), nobs_chances(view)
    fill_throws(work["throws"], work["liking"], role, unseen_tally(view), root["laid"], opponent)
    fill_crib(work["cribs"], view["discards"][0], view["discards"][1], starter, work["throws"], for_a_jack)
    work["turn"]["starter"], work["sizes"][0, 0] = rank_of(starter), 0
    for row in range(len(HANDS)):
        if work["belief"][row] > 0:
            _add(work, 0, 0, row, work["belief"][row])
            work["shows"][row] = RANK_POINTS[row, rank_of(starter)]
            work["nobs"][row] = shown + for_a_jack * copies(HAND_TALLIES[row] - root["laid"], JACK)


@kernel
def _row_of(tally: int) -> int:
    row = 0
    while HAND_TALLIES[row] != tally:
        row += 1
    return row


@kernel
def _value(work: Record, depth: int, board: Array, opponent: Record, player: Record) -> float:
    node, child = work["nodes"][depth], work["nodes"][depth + 1]
    skip_goes(node)
    total, level, branch = 0.0, node["level"], node["branch"]
    if _is_over(work, node):
        for i in range(work["sizes"][level, branch]):
            row = work["rows"][level, branch, i]
            total += work["weights"][level, branch, i] * _leaf(work, node, row, board)
        return total

    follows = node["turn"] == ME and work["follows"] and node["n_laid"] < 4
    if follows and _is_worth_asking(work, node):
        questions, legal = work["questions"], node["held"] & FITTING[node["count"]]
        parent, view = questions["current"], add_view(questions, work["nodes"], depth)
        for rank in range(13):
            if copies(legal, rank):
                lay(child, node, rank)
                added = add_branch(questions, parent, view, rank)
                added["value"] = _value(work, depth + 1, board, opponent, player)
        questions["current"] = parent
        return 0.0
    if follows:
        _set_turn(work, node)
        chances = work["my_chances"][depth]
        fill_chances(chances, work["terms"], work["turn"], work["row"], player)
        _drop_rare(chances, MY_RARE)
        for place in range(4):
            if chances[place] > 0:
                lay(child, node, HANDS[work["row"], place])
                total += chances[place] * _value(work, depth + 1, board, opponent, player)
        return total
    if node["turn"] == ME:
        best, legal = 0.0, node["held"] & FITTING[node["count"]]
        while legal:
            rank = highest_rank(legal)
            legal -= copies(legal, rank) * one(rank)
            lay(child, node, rank)
            best = max(best, _value(work, depth + 1, board, opponent, player))
        return best
    if node["n_laid"] == 3 and (node["held"] == 0 or node["held"] == one(highest_rank(node["held"]))):
        return _last_cards(work, node, child, board)

    _split_hands(work, node, opponent)
    for move in range(GO + 1):
        if work["sizes"][level + 1, move]:
            lay(child, node, move)
            child["level"], child["branch"] = level + 1, move
            total += _value(work, depth + 1, board, opponent, player)
    return total


@kernel
def _last_cards(work: Record, node: Record, end: Record, board: Array) -> float:
    """Most of the tree is here, where nobody has a choice left. So each hand is simply played out."""
    level, branch, total = node["level"], node["branch"], 0.0
    for i in range(work["sizes"][level, branch]):
        row = work["rows"][level, branch, i]
        theirs = highest_rank(HAND_TALLIES[row] - node["laid"])
        lay(end, node, theirs if fits(node["count"], theirs) else GO)
        skip_goes(end)
        while not _is_over(work, end):
            rank = highest_rank(end["held"]) if end["turn"] == ME else theirs
            lay(end, end, rank if fits(end["count"], rank) else GO)
            skip_goes(end)
        total += work["weights"][level, branch, i] * _leaf(work, end, row, board)
    return total


@kernel
def _is_over(work: Record, node: Record) -> bool:
    gained, needs = node["gained"], work["needs"]
    return node["stuck"] == 3 or gained[ME] >= needs[ME] or gained[THEM] >= needs[THEM]


@kernel
def _is_worth_asking(work: Record, node: Record) -> bool:
    legal, chance = node["held"] & FITTING[node["count"]], 0.0
    if not work["asks"] or work["questions"]["n_views"] == MOST_ASKED:
        return False
    for i in range(work["sizes"][node["level"], node["branch"]]):
        chance += work["weights"][node["level"], node["branch"], i]
    return chance >= WORTH_ASKING and legal % one(highest_rank(legal)) > 0


@kernel
def _set_turn(work: Record, node: Record) -> None:
    """What the player on turn sees."""
    turn, who = work["turn"], node["turn"]
    laid = HAND_TALLIES[work["row"]] - node["held"], node["laid"]
    turn["pile"], turn["count"], turn["role"] = node["pile"], node["count"], work["dealer"] == who
    turn["laid"], turn["other_laid"], turn["n_laid"] = (
        laid[who],
        laid[1 - who],
        laid[who] % 15,
    )  # its digits' sum
    turn["need"] = work["needs"][who] - node["gained"][who]
    turn["other_need"] = work["needs"][1 - who] - node["gained"][1 - who]


@kernel
def _drop_rare(chances: Array, rare: float) -> None:
    """Share out the chances below `rare` among the rest. The likeliest always stays."""
    least, kept = min(rare, max(chances[0], chances[1], chances[2], chances[3])), 0.0
    for place in range(4):
        chances[place] *= chances[place] >= least
        kept += chances[place]
    for place in range(4):
        chances[place] /= kept


@kernel
def _split_hands(work: Record, node: Record, opponent: Record) -> None:
    """List the node's hands one level down, by the card that each lays."""
    turn, chances, level = work["turn"], work["chances"], node["level"]
    _set_turn(work, node)
    for branch in range(GO + 1):
        work["sizes"][level + 1, branch] = 0
    for i in range(work["sizes"][level, node["branch"]]):
        row, weight = work["rows"][level, node["branch"], i], work["weights"][level, node["branch"], i]
        if not fill_chances(chances, work["terms"], turn, row, opponent):
            _add(work, level + 1, GO, row, weight)
            continue
        _drop_rare(chances, max(RARE, NEGLIGIBLE / weight))
        for place in range(4):
            if chances[place] > 0:
                _add(work, level + 1, HANDS[row, place], row, weight * chances[place])


@kernel
def _add(work: Record, level: int, branch: int, row: int, weight: float) -> None:
    n = work["sizes"][level, branch]
    work["rows"][level, branch, n], work["weights"][level, branch, n] = row, weight
    work["sizes"][level, branch] = n + 1


@kernel
def _leaf(work: Record, node: Record, row: int, board: Array) -> float:
    """My value when the play is over, if they kept `row`."""
    mine, theirs, show = node["gained"][ME], node["gained"][THEM], work["shows"][row]
    value = _after_play(work, mine, theirs, show, board)
    if work["nobs"][row] > 0:
        value += work["nobs"][row] * (_after_play(work, mine, theirs, show + 1, board) - value)
    return value


@kernel
def _after_play(work: Record, mine: int, theirs: int, show: int, board: Array) -> float:
    """My value when the play has given us these points, and their hand counts `show` without a flush."""
    if not work["known"][mine, theirs] >> show & 1:
        me, them = work["needs"][ME] - mine, work["needs"][THEM] - theirs
        value, dealing = 0.0, work["dealer"] == ME
        for extra, share in ((0, 1 - work["flush"]), (4, work["flush"])):
            for crib in range(SHOWS):
                chance = share * work["cribs"][crib]
                if chance > 0:
                    my_show, their_show = (
                        work["my_show"] + crib * dealing,
                        show + extra + crib * (not dealing),
                    )
                    value += chance * after_show(board, dealing, me, them, my_show, their_show)
        work["leaves"][mine, theirs, show] = value
        work["known"][mine, theirs] |= 1 << show
    return work["leaves"][mine, theirs, show]
