"""Hand-made features of a view, version 1. Trained policies depend on every number here.

To improve them, add a new version beside this one. Amounts "in points" come from the board table: a change
of value, divided by what a point is worth at this position.
"""

import numpy as np

from crib_env.core.actions import N_DISCARDS, THROWN, legal_actions
from crib_env.core.board import UNKNOWN_SHOW, on_board
from crib_env.core.deck import FULL_PACK, NO_CARD, copies, hand_index, one, pips, rank_of, tally_of
from crib_env.core.discarding import STARTERS, crib_extra, kept_cards
from crib_env.core.jit import Array, Record, kernel
from crib_env.core.replies import chance_of_none, fill_odds, fill_replies, passed_over
from crib_env.core.scoring import (
    FITTING,
    MAX_COUNT,
    RANK_POINTS,
    peg_points,
    points_by_rank,
    push,
    suit_points,
)
from crib_env.core.tables import MOST_PEGGED
from crib_env.core.view import is_discarding, opp_cards_left, opp_go_room, own_show, pile_of, unseen_tally

FEATURE_VERSION = 1
LIMIT = 5.0  # no feature lies outside -LIMIT..LIMIT
LEAST_WORTH = 2e-4  # added to the worth of every point, so that a decided game is played for points

KNOTS = np.array([1, 2, 3, 4, 6, 9, 13, 18, 25, 34, 46, 62, 90, 121])  # needs, dense near the finish
GAINS = np.array([1, 2, 4, 7])

# The board block.
DISCARDING, DEALING, VALUE, LEVERAGE, MY_SHOW, COUNTS_OUT, SHORT_BY = range(7)
MY_GAINS = 7  # what each of GAINS is worth to me, in points a point
THEIR_GAINS = MY_GAINS + len(GAINS)
MY_NEED = THEIR_GAINS + len(GAINS)  # spread over the two nearest knots
THEIR_NEED = MY_NEED + len(KNOTS)
BOARD_SIZE = THEIR_NEED + len(KNOTS)
LEVERAGE_SCALE = 20.0  # LEVERAGE is the worth of a point times this

# The play block. The first six parts have an entry for each rank.
HELD, I_PLAYED, THEY_PLAYED, THEY_HOLD, LAST_CARD, CARD_BEFORE = range(0, 78, 13)
THEY_HAVE_LEFT = 78  # one-hot, 0..4
COUNT, PILE_LENGTH, THEY_SAID_GO = range(83, 86)
PLAY_SIZE = 86

# A block for each of the 15 discards. GAP entries are the distance behind the best discard.
(
    BOARD_GAP,  # in points: hand and crib, starter by starter
    FULL_GAP,  # the same with the pegging that these ranks bring
    MEAN_GAP,  # mean hand, plus or minus the mean crib
    HAND_MEAN,
    HAND_SPREAD,
    HAND_LEAST,
    CRIB_MEAN,
    PEGS_FOR,
    PEGS_AGAINST,
    PEG_OUT,  # the chance to peg all that I need
    PEGGED_OUT,  # and that they do
    REACH,  # the chance that the hand is all that I need
    REACH_NEARLY,  # or within 3 of it
    PEG_THE_REST,  # the chance that hand and pegging together are
) = range(14)
DISCARD_SIZE = 14

# A block for each of the 13 ranks, zero unless it may be laid.
(
    NET,  # in points: this card, the reply, and my best answer to that
    POINTS,
    REPLY,  # expected points of their best reply
    ANSWER,  # expected points of my best answer
    GO,  # the chance that they cannot reply
    FOLLOW_UP,  # my best next card in that case, times its chance
    STUCK,  # the chance that I cannot answer
    REPLY_SCORES,  # the chance that the reply scores
    REPLY_WINS,
    WINS,
    NEW_COUNT,
    LEGAL,
) = range(12)
RANK_SIZE = 12

# Where each block starts.
BOARD_AT = 0
PLAY_AT = BOARD_AT + BOARD_SIZE
DISCARDS_AT = PLAY_AT + PLAY_SIZE
RANKS_AT = DISCARDS_AT + N_DISCARDS * DISCARD_SIZE
FEATURES_SIZE = RANKS_AT + 13 * RANK_SIZE


@kernel
def fill_features(out: Array, view: Record, tables: Record) -> None:
    """Write the features of `view` into `out`, which must hold zeros."""
    in_play = view["starter"] != NO_CARD
    show = own_show(view) if in_play else UNKNOWN_SHOW
    worth = _fill_board(out, view, tables, show)
    if is_discarding(view):
        _fill_discards(out, view, tables, worth)
    elif in_play:
        _fill_play(out, view, tables, show, worth)


@kernel
def _clip(x: float) -> float:
    return min(max(x, -LIMIT), LIMIT)


@kernel
def _needs(view: Record) -> tuple[int, int]:
    return on_board(view["target"] - view["my_score"], view["target"] - view["opp_score"])


@kernel
def _outlook(view: Record, tables: Record, show: int, my_gain: int, their_gain: int) -> float:
    """My value if I peg `my_gain` and then they peg `their_gain`, with some of the play still to come."""
    mine, theirs = _needs(view)
    mine = max(mine - my_gain, 0)
    if mine > 0:
        theirs = max(theirs - their_gain, 0)
    role = int(view["dealer"])
    to_come = 1.0 if show == UNKNOWN_SHOW else max(6 - view["n_played"], 0) / 7
    value = to_come * tables["before_play"][role, mine, theirs, show]
    value += (1 - to_come) * tables["before_show"][role, mine, theirs, show]
    return value + LEAST_WORTH * (my_gain - their_gain)


@kernel
def _fill_board(out: Array, view: Record, tables: Record, show: int) -> float:
    """Returns what a point is worth here."""
    mine, theirs = _needs(view)
    now = _outlook(view, tables, show, 0, 0)
    swing = _outlook(view, tables, show, 4, 0) - _outlook(view, tables, show, 0, 4)
    swing += 2 * (_outlook(view, tables, show, 2, 0) - _outlook(view, tables, show, 0, 2))
    worth = max(swing / 16, LEAST_WORTH)
    out[DISCARDING], out[DEALING] = is_discarding(view), view["dealer"]
    out[VALUE], out[LEVERAGE] = 2 * now - 1, _clip(LEVERAGE_SCALE * worth)
    if show != UNKNOWN_SHOW:
        out[MY_SHOW], out[COUNTS_OUT] = show / 12, show >= mine
        out[SHORT_BY] = 1 / (mine - show) if show < mine else 0.0
    for i, gain in enumerate(GAINS):
        out[MY_GAINS + i] = _clip((_outlook(view, tables, show, gain, 0) - now) / (gain * worth))
        out[THEIR_GAINS + i] = _clip((now - _outlook(view, tables, show, 0, gain)) / (gain * worth))
    for start, need in ((MY_NEED, max(mine, 1)), (THEIR_NEED, max(theirs, 1))):
        knot = 1
        while KNOTS[knot] < need:
            knot += 1
        upper = (need - KNOTS[knot - 1]) / (KNOTS[knot] - KNOTS[knot - 1])
        out[start + knot - 1], out[start + knot] = 1 - upper, upper
    return worth


@kernel
def _fill_discards(out: Array, view: Record, tables: Record, worth: float) -> None:
    six, role, sign = view["hand"], int(view["dealer"]), 1 if view["dealer"] else -1
    mine, theirs = _needs(view)
    unseen, held = unseen_tally(view), 0
    for i in range(6):
        held |= 1 << six[i]
    values, slopes = tables["before_play"][role, mine, theirs], tables["crib_slope"][role, mine, theirs]
    tails = tables["peg_tails"]

    for option in range(N_DISCARDS):
        a, b, c, d = kept_cards(six, option)
        row = hand_index(a, b, c, d)
        x, y = rank_of(six[THROWN[option, 0]]), rank_of(six[THROWN[option, 1]])
        extra = crib_extra(six, option, role, tables)
        by_suit = 0  # packed like a tally
        for suit in range(4):
            by_suit += suit_points(a, b, c, d, suit, False) << (4 * suit)

        # Sums over the starters. Where suits score nothing, the cards of a rank go together.
        value = crib = rest = 0.0
        total = squares = reach = nearly = 0
        least = 99
        for starter in range(0, 52, 1 if by_suit else 4):
            rank = rank_of(starter)
            n = 1 - (held >> starter & 1) if by_suit else copies(unseen, rank)
            if n == 0:
                continue
            show = RANK_POINTS[row, rank] + copies(by_suit, starter & 3)
            this_crib = tables["crib_means"][role, x, y, rank] + extra
            value += n * (values[show] + slopes[show] * (this_crib - tables["mean_crib"]))
            crib, total, squares = crib + n * this_crib, total + n * show, squares + n * show * show
            least = min(least, show)
            if mine - show < MOST_PEGGED:
                reach, nearly = reach + n * (show >= mine), nearly + n * (show + 3 >= mine)
                rest += n * tails[role, row, 0, max(mine - show, 0)]

        mean, crib = total / STARTERS, crib / STARTERS
        pegs_for, pegs_against = tables["peg_means"][role, row, 0], tables["peg_means"][role, row, 1]
        in_points = (value / STARTERS - values[UNKNOWN_SHOW] + LEAST_WORTH * (mean + sign * crib)) / worth
        at = DISCARDS_AT + option * DISCARD_SIZE
        out[at + BOARD_GAP] = in_points
        out[at + FULL_GAP] = in_points + out[MY_GAINS] * pegs_for - out[THEIR_GAINS] * pegs_against
        out[at + MEAN_GAP] = mean + sign * crib
        out[at + HAND_MEAN], out[at + HAND_LEAST] = (mean - 8) / 4, (least - 5) / 4
        out[at + HAND_SPREAD] = np.sqrt(max(squares / STARTERS - mean * mean, 0.0)) - 2
        out[at + CRIB_MEAN] = (crib - 4.75) / 2
        out[at + PEGS_FOR], out[at + PEGS_AGAINST] = (
            _clip(pegs_for - 2 - role),
            _clip(pegs_against - 3 + role),
        )
        out[at + PEG_OUT] = tails[role, row, 0, mine] if mine < MOST_PEGGED else 0.0
        out[at + PEGGED_OUT] = tails[role, row, 1, theirs] if theirs < MOST_PEGGED else 0.0
        out[at + REACH], out[at + REACH_NEARLY] = reach / STARTERS, nearly / STARTERS
        out[at + PEG_THE_REST] = rest / STARTERS

    for gap in (BOARD_GAP, FULL_GAP, MEAN_GAP):
        best = -np.inf
        for at in range(DISCARDS_AT + gap, RANKS_AT, DISCARD_SIZE):
            best = max(best, out[at])
        for at in range(DISCARDS_AT + gap, RANKS_AT, DISCARD_SIZE):
            out[at] = _clip(out[at] - best)


@kernel
def _best_card(left: int, pile: int, count: int) -> int:
    """The most that a card in the tally `left` pegs on `pile`; -1 if none fits."""
    held = (left | left >> 1 | left >> 2) & (FULL_PACK >> 2) & FITTING[count]  # 1 for each rank
    if not held:
        return -1
    points, best = points_by_rank(pile, count) & 15 * held, 0
    while points:
        best, points = max(best, points & 15), points >> 4
    return best


@kernel
def _fill_play(out: Array, view: Record, tables: Record, show: int, worth: float) -> None:
    scratch = np.empty((2, 13))
    odds, chances = scratch[0], scratch[1]
    whole, held = fill_odds(odds, view, tables, passed_over(view)), opp_cards_left(view)
    hand, n = tally_of(view["hand"]), view["n_played"]
    for rank in range(13):
        out[PLAY_AT + HELD + rank] = copies(hand, rank)
        out[PLAY_AT + THEY_HOLD + rank] = 2 * (1 - chance_of_none(odds[rank], whole, held)) * (odds[rank] > 0)
    for i in range(n):
        out[PLAY_AT + (I_PLAYED if view["mine"][i] else THEY_PLAYED) + rank_of(view["plays"][i])] += 1
    for back, start in ((1, LAST_CARD), (2, CARD_BEFORE)):
        if n - back >= view["pile_start"]:
            out[PLAY_AT + start + rank_of(view["plays"][n - back])] = 1
    out[PLAY_AT + THEY_HAVE_LEFT + held] = 1
    out[PLAY_AT + COUNT], out[PLAY_AT + PILE_LENGTH] = view["count"] / MAX_COUNT, (n - view["pile_start"]) / 4
    out[PLAY_AT + THEY_SAID_GO] = opp_go_room(view) / 5

    mine, theirs = _needs(view)
    now, legal = _outlook(view, tables, show, 0, 0), legal_actions(view)
    for rank in range(13):
        if not legal >> (N_DISCARDS + rank) & 1:
            continue
        pile, count, left = push(pile_of(view), rank), view["count"] + pips(rank), hand - one(rank)
        points = peg_points(pile, count)
        replies = fill_replies(chances, odds, whole, held, pile, count)
        at = RANKS_AT + rank * RANK_SIZE
        quiet = _outlook(view, tables, show, points, 0)
        go, value, replied, answered, stuck, scores, wins = 1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
        for reply in range(13):
            chance, pegs = chances[reply], copies(replies, reply)
            if chance == 0:
                continue
            answer = _best_card(left, push(pile, reply), count + pips(reply))
            go, stuck = go - chance, stuck + chance * (answer < 0)
            replied, answered = replied + chance * pegs, answered + chance * max(answer, 0)
            scores, wins = scores + chance * (pegs > 0), wins + chance * (pegs >= theirs)
            gain = points + (max(answer, 0) if pegs < theirs else 0)
            value += chance * (
                quiet if gain == points and pegs == 0 else _outlook(view, tables, show, gain, pegs)
            )
        follow_up = max(_best_card(left, pile, count), 0)
        value += go * _outlook(view, tables, show, points + max(follow_up, int(count < MAX_COUNT)), 0)
        out[at + NET] = _clip((value - now) / worth / 2)
        out[at + POINTS], out[at + WINS] = _clip(points / 2), points >= mine
        out[at + REPLY], out[at + ANSWER] = _clip(replied / 2), _clip(answered / 2)
        out[at + STUCK], out[at + REPLY_SCORES], out[at + REPLY_WINS] = stuck, scores, wins
        out[at + GO], out[at + FOLLOW_UP] = go, _clip(go * follow_up / 2)
        out[at + NEW_COUNT], out[at + LEGAL] = count / MAX_COUNT, 1
