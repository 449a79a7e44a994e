"""The hand-made features, which `feature_layout` names. They come in three parts:

- the board: how the game stands, and what a few points either way are worth;
- the play so far, and each rank that may be laid;
- each of the 15 discards.
"""

import numpy as np

from crib_env.core.actions import N_DISCARDS, THROWN, legal_actions
from crib_env.core.deck import (
    FULL_PACK,
    JACK,
    KING,
    copies,
    hand_index,
    one,
    pips,
    rank_of,
    ranks_in,
    suit_of,
    tally_of,
)
from crib_env.core.scoring import (
    FITTING,
    MAX_COUNT,
    RANK_POINTS,
    RANKS_THAT_FIT,
    is_flush,
    points_after_each,
    points_by_rank,
    push,
    suit_points,
)
from crib_env.core.view import is_discarding, opp_cards_left, opp_go_room, pile_of, unseen_tally
from crib_env.encoders import feature_layout as f
from crib_env.jit import Array, Record, kernel
from crib_env.jit.intrinsics import highest_bit, lowest_bit, prefetch, scratch
from crib_env.statistics import HAND_COPIES, MOST_PEGGED, NO_RANK
from crib_env.statistics.board import SHOWS, SIZE, UNKNOWN_SHOW, on_board
from crib_env.statistics.discarding import STARTERS, crib_by_rank, crib_extra, kept_cards
from crib_env.statistics.replies import chance_of_none, fill_odds, fill_replies, passed_over

# My role, my hand's count, my need, their need, and the share of the play that is still to come.
Stage = tuple[int, int, int, int, float]

AS_FLOAT = np.arange(16.0)  # a look-up is quicker than a conversion, and never compiles to a branch
KNOT_ABOVE = np.searchsorted(f.KNOTS, np.arange(SIZE)).clip(min=1).astype(np.uint8)  # by need
LANES = 16  # the 15 discards, rounded up to a whole number of SIMD vectors
LEAST_GAP = np.float32(-f.LIMIT)
# A count in the low 16 bits and its square above them, so that one addition sums both.
MOMENTS = np.arange(32) + (np.arange(32) ** 2 << 16)

# For each row of HANDS, ignoring suits: the sum of MOMENTS over the 48 possible starters, and the bit set of
# the counts that the hand can reach.
ROW_SUMS = ((4 - HAND_COPIES) * MOMENTS[RANK_POINTS & 31]).sum(axis=1)
ROW_SHOWS = np.bitwise_or.reduce(1 << RANK_POINTS.astype(np.int64), axis=1)


# The board


@kernel
def clip(x: float) -> float:
    return min(max(x, -f.LIMIT), f.LIMIT)


@kernel
def needs_of(view: Record) -> tuple[int, int]:
    return on_board(view["target"] - view["my_score"], view["target"] - view["opp_score"])


@kernel
def stage_of(view: Record, show: int) -> Stage:
    mine, theirs = needs_of(view)
    to_come = 1.0 if show == UNKNOWN_SHOW else max(6 - view["n_played"], 0) / 7
    return int(view["dealer"]), show, mine, theirs, to_come


@kernel
def value_after(stage: Stage, stats: Record, my_gain: int, their_gain: int) -> float:
    """My value if I peg `my_gain` and then they peg `their_gain`, with some of the play still to come."""
    role, show, mine, theirs, to_come = stage
    mine = max(mine - my_gain, 0)
    theirs = max(theirs - their_gain * (mine > 0), 0)
    value = to_come * stats["stage_values"][role, show, mine, theirs, 0]
    value += (1 - to_come) * stats["stage_values"][role, show, mine, theirs, 1]
    return value + f.LEAST_WORTH * (my_gain - their_gain)


@kernel
def fetch_board(view: Record, stats: Record, show: int) -> None:
    """Prefetch the board values that `view` will read. They are too scattered to stay in the CPU cache."""
    role, _, mine, theirs, _ = stage_of(view, show)
    for gain in range(8):
        prefetch(stats["stage_values"][role, show, max(mine - gain, 0), theirs], 0)
    prefetch(stats["stage_values"][role, show, mine, max(theirs - 7, 0)], 0)
    for at in range(0, SHOWS + 1 if show == UNKNOWN_SHOW else 0, 16):
        prefetch(stats["before_play"][role, mine, theirs], at)
        prefetch(stats["crib_slope"][role, mine, theirs], at)


@kernel
def fill_board(out: Array, view: Record, stats: Record, show: int) -> float:
    """Write the board block. Returns how much one point changes the value of this position."""
    mine, theirs = needs_of(view)
    stage = stage_of(view, show)
    now = value_after(stage, stats, 0, 0)
    # Average the slope of the value over 4 points either way and over 2 points either way.
    swing = value_after(stage, stats, 4, 0) - value_after(stage, stats, 0, 4)
    swing += 2 * (value_after(stage, stats, 2, 0) - value_after(stage, stats, 0, 2))
    worth = max(swing / 16, f.LEAST_WORTH)
    out[f.DISCARDING], out[f.DEALING] = is_discarding(view), view["dealer"]
    out[f.VALUE], out[f.LEVERAGE] = 2 * now - 1, clip(f.LEVERAGE_SCALE * worth)
    if show != UNKNOWN_SHOW:
        out[f.MY_SHOW], out[f.COUNTS_OUT] = show / 12, show >= mine
        out[f.SHORT_BY] = 1 / (mine - show) if show < mine else 0.0
    for i, gain in enumerate(f.GAINS):
        out[f.MY_GAINS + i] = clip((value_after(stage, stats, gain, 0) - now) / (gain * worth))
        out[f.THEIR_GAINS + i] = clip((now - value_after(stage, stats, 0, gain)) / (gain * worth))
    for start, need in ((f.MY_NEED, max(mine, 1)), (f.THEIR_NEED, max(theirs, 1))):
        knot = KNOT_ABOVE[need]
        upper = (need - f.KNOTS[knot - 1]) / (f.KNOTS[knot] - f.KNOTS[knot - 1])
        out[start + knot - 1], out[start + knot] = 1 - upper, upper
    return worth


# The play


@kernel
def _best_card(left: tuple[int, int, int], pile: int, count: int) -> int:
    """The most that one of the ranks `left` pegs on `pile`; -1 if none fits."""
    # Add 1 to the points of each rank that fits, so that 0 means that it does not fit.
    marked = points_by_rank(pile, count) + (FITTING[count] & FULL_PACK >> 2)
    return max(copies(marked, left[0]), copies(marked, left[1]), copies(marked, left[2])) - 1


@kernel
def answers(left: tuple[int, int, int], pile: int, count: int) -> tuple[int, int, int]:
    """What each of the ranks `left` pegs after each reply, packed like a tally."""
    return _answer(left[0], pile, count), _answer(left[1], pile, count), _answer(left[2], pile, count)


@kernel
def _answer(rank: int, pile: int, count: int) -> int:
    return 0 if rank == NO_RANK else points_after_each(pile, count, rank)


@kernel
def left_after(view: Record, rank: int) -> tuple[int, int, int]:
    """The ranks still held after laying one of `rank`, then NO_RANK."""
    hand = view["hand"]
    a, b, c, d = rank_of(hand[0]), rank_of(hand[1]), rank_of(hand[2]), rank_of(hand[3])
    a, b, c = a if a < rank else b, b if b < rank else c, c if c < rank else d
    return min(a, NO_RANK), min(b, NO_RANK), min(c, NO_RANK)


@kernel
def fill_play(out: Array, view: Record, stats: Record, show: int, worth: float) -> None:
    odds, chances = scratch(13, np.float64), scratch(13, np.float64)
    whole, held = fill_odds(odds, view, stats, passed_over(view)), opp_cards_left(view)
    hand, n = tally_of(view["hand"]), view["n_played"]
    for rank in range(13):
        out[f.PLAY_AT + f.HELD + rank] = copies(hand, rank)
        holds = 1 - chance_of_none(odds[rank], whole, held)
        out[f.PLAY_AT + f.THEY_HOLD + rank] = 2 * holds * (odds[rank] > 0)
    for i in range(n):
        out[f.PLAY_AT + (f.I_PLAYED if view["mine"][i] else f.THEY_PLAYED) + rank_of(view["plays"][i])] += 1
    for back, start in ((1, f.LAST_CARD), (2, f.CARD_BEFORE)):
        rank = min(rank_of(view["plays"][(n - back) & 7]), KING)
        out[f.PLAY_AT + start + rank] = AS_FLOAT[int(n - back >= view["pile_start"])]
    out[f.PLAY_AT + f.THEY_HAVE_LEFT + held] = 1
    out[f.PLAY_AT + f.COUNT] = view["count"] / MAX_COUNT
    out[f.PLAY_AT + f.PILE_LENGTH] = (n - view["pile_start"]) / 4
    out[f.PLAY_AT + f.THEY_SAID_GO] = opp_go_room(view) / 5

    mine, theirs = needs_of(view)
    stage = stage_of(view, show)
    now, legal, pile_now = value_after(stage, stats, 0, 0), legal_actions(view), pile_of(view)
    legal, values = legal >> N_DISCARDS, scratch(13, np.float64)
    while legal:
        rank, legal = lowest_bit(legal), legal & (legal - 1)  # take the lowest rank out of the set
        pile, count, left = push(pile_now, rank), view["count"] + pips(rank), left_after(view, rank)
        points = copies(points_by_rank(pile_now, view["count"]), rank)
        replies = fill_replies(chances, odds, whole, held, pile, count)
        first, second, third = answers(left, pile, count)

        # Most replies peg nothing and allow no answer that does. They share one value.
        quiet = value_after(stage, stats, points, 0)
        for reply in range(13):
            values[reply] = quiet
        replied = answered = scores = wins = 0.0
        # Visit only the replies that peg, or that allow an answer that does.
        eventful = ranks_in(replies | first | second | third if theirs else FITTING[count])
        while eventful:
            # Take the lowest rank out of the tally, which has four bits for each rank.
            reply, eventful = lowest_bit(eventful) >> 2, eventful & (eventful - 1)
            chance, pegs = chances[reply], copies(replies, reply)
            answer = max(copies(first, reply), copies(second, reply), copies(third, reply))
            replied, answered = replied + chance * pegs, answered + chance * answer
            scores += chance * AS_FLOAT[int(pegs > 0)]
            wins += chance * AS_FLOAT[int(pegs >= theirs)]
            values[reply] = value_after(stage, stats, points + answer * (pegs < theirs), pegs)
        answerable = RANKS_THAT_FIT[min(count + pips(left[0]), MAX_COUNT)] if left[0] != NO_RANK else 0
        # Replies that fit, and leave no room for my lowest card.
        blocking = RANKS_THAT_FIT[count] & ~answerable
        go, value, stuck = 1.0, 0.0, 0.0
        for reply in range(13):
            go, value = go - chances[reply], value + chances[reply] * values[reply]
            stuck += chances[reply] * AS_FLOAT[blocking >> reply & 1]

        at = f.RANKS_AT + rank * f.RANK_SIZE
        follow_up = max(_best_card(left, pile, count), 0)
        value += go * value_after(stage, stats, points + max(follow_up, int(count < MAX_COUNT)), 0)
        out[at + f.NET] = clip((value - now) / worth / 2)
        out[at + f.POINTS], out[at + f.WINS] = clip(points / 2), points >= mine
        out[at + f.REPLY], out[at + f.ANSWER] = clip(replied / 2), clip(answered / 2)
        out[at + f.STUCK], out[at + f.REPLY_SCORES], out[at + f.REPLY_WINS] = stuck, scores, wins
        out[at + f.GO], out[at + f.FOLLOW_UP] = go, clip(go * follow_up / 2)
        out[at + f.NEW_COUNT], out[at + f.LEGAL] = count / MAX_COUNT, 1


# The discards


@kernel
def _suit_outcomes(six: Array, a: int, b: int, c: int, d: int) -> tuple[int, int, int]:
    """The least and most that flush and nobs add to four cards, and the tally of starters that add the most.

    Nothing lies between the two, since a flush can hold only the jack of its own suit.
    """
    if not is_flush(a, b, c, d) and JACK not in (rank_of(a), rank_of(b), rank_of(c), rank_of(d)):
        return 0, 0, 0
    low, high, suits = 9, 0, 0
    for suit in range(4):
        points = suit_points(a, b, c, d, suit, False)
        # `suits` is the bit set of the starter suits that add the most points so far.
        suits = 1 << suit if points > high else suits | (points == high) << suit
        low, high = min(low, points), max(high, points)
    if low == high:
        return low, high, 0
    lucky = 0
    for suit in range(4):
        lucky += (suits >> suit & 1) * (FULL_PACK // 4)  # one card of every rank for each such suit
    for i in range(6):
        lucky -= (suits >> suit_of(six[i]) & 1) * one(rank_of(six[i]))
    return low, high, lucky


@kernel
def fill_discards(out: Array, view: Record, stats: Record, worth: float) -> None:
    """Each stage loops over all the discards, so that the processor can work on several at once."""
    six, role, sign = view["hand"], int(view["dealer"]), 1 if view["dealer"] else -1
    mine, theirs = needs_of(view)
    extras, cribs = scratch(LANES, np.float64), scratch(LANES, np.float64)
    values = scratch(LANES, np.float64)
    means, spreads = scratch(LANES, np.float64), scratch(LANES, np.float64)
    for option in range(N_DISCARDS):
        extras[option] = crib_extra(six, option, role, stats)
        cribs[option] = crib_by_rank(six, option, role, stats) + extras[option]
    _sum_over_starters(out, values, means, spreads, extras, view, stats)

    usual = stats["before_play"][role, mine, theirs, UNKNOWN_SHOW]
    cribs[N_DISCARDS] = values[N_DISCARDS] = means[N_DISCARDS] = spreads[N_DISCARDS] = 0
    for option in range(LANES):
        means[option] = mean = means[option] / STARTERS
        spreads[option] = np.sqrt(max(spreads[option] / STARTERS - mean * mean, 0.0))
        value = values[option] / STARTERS - usual + f.LEAST_WORTH * (mean + sign * cribs[option])
        values[option] = value / worth

    best_board = best_full = best_mean = np.float32(-np.inf)
    for option in range(N_DISCARDS):
        a, b, c, d = kept_cards(six, option)
        row, block = hand_index(a, b, c, d), _block(out, option)
        pegs_for, pegs_against = stats["peg_means"][role, row, 0], stats["peg_means"][role, row, 1]
        block[f.BOARD_GAP] = values[option]
        block[f.FULL_GAP] = values[option] + out[f.MY_GAINS] * pegs_for - out[f.THEIR_GAINS] * pegs_against
        block[f.MEAN_GAP] = means[option] + sign * cribs[option]
        block[f.HAND_MEAN], block[f.HAND_SPREAD] = (means[option] - 8) / 4, spreads[option] - 2
        block[f.CRIB_MEAN] = (cribs[option] - 4.75) / 2
        block[f.PEGS_FOR], block[f.PEGS_AGAINST] = clip(pegs_for - 2 - role), clip(pegs_against - 3 + role)
        if mine < MOST_PEGGED:
            block[f.PEG_OUT] = stats["peg_tails"][role, row, 0, mine]
        if theirs < MOST_PEGGED:
            block[f.PEGGED_OUT] = stats["peg_tails"][role, row, 1, theirs]
        best_board, best_full = max(best_board, block[f.BOARD_GAP]), max(best_full, block[f.FULL_GAP])
        best_mean = max(best_mean, block[f.MEAN_GAP])
    for option in range(N_DISCARDS):
        block = _block(out, option)
        block[f.BOARD_GAP] = max(block[f.BOARD_GAP] - best_board, LEAST_GAP)
        block[f.FULL_GAP] = max(block[f.FULL_GAP] - best_full, LEAST_GAP)
        block[f.MEAN_GAP] = max(block[f.MEAN_GAP] - best_mean, LEAST_GAP)


@kernel
def _block(out: Array, option: int) -> Array:
    return out[f.DISCARDS_AT + option * f.DISCARD_SIZE :]


@kernel
def _sum_over_starters(
    out: Array, values: Array, totals: Array, squares: Array, extras: Array, view: Record, stats: Record
) -> None:
    """For each discard, sum its board value, the hand's count and the square of that over the starters.

    The hand's least count and its chances to go out are written straight into `out`.
    """
    six, role, unseen = view["hand"], int(view["dealer"]), unseen_tally(view)
    mine, theirs = needs_of(view)
    by_show, slopes, counts = scratch(SHOWS, np.float64), scratch(SHOWS, np.float64), scratch(13, np.float64)
    for show in range(SHOWS):
        by_show[show] = stats["before_play"][role, mine, theirs, show]
        slopes[show] = stats["crib_slope"][role, mine, theirs, show]
    for rank in range(13):
        counts[rank] = copies(unseen, rank)
    every_rank = ranks_in(unseen) == ranks_in(FULL_PACK)

    for option in range(N_DISCARDS):
        a, b, c, d = kept_cards(six, option)
        row, block = hand_index(a, b, c, d), _block(out, option)
        x, y = rank_of(six[THROWN[option, 0]]), rank_of(six[THROWN[option, 1]])
        points, cribs = RANK_POINTS[row], stats["crib_means"][role, x, y]
        shift = extras[option] - stats["mean_crib"]
        low, high, lucky = _suit_outcomes(six, a, b, c, d)
        value = 0.0
        if high == 0 and every_rank:  # the usual case, where suits score nothing
            for rank in range(13):
                show = points[rank] & 31
                value += counts[rank] * (by_show[show] + slopes[show] * (cribs[rank] + shift))
            sums, shows = ROW_SUMS[row] - MOMENTS[points[x] & 31] - MOMENTS[points[y] & 31], ROW_SHOWS[row]
        else:
            sums = shows = 0
            for starters, bonus in ((unseen - lucky, low), (lucky, high)):
                for rank in range(13):
                    n, show = copies(starters, rank), (points[rank] + bonus) & 31
                    value += AS_FLOAT[n] * (by_show[show] + slopes[show] * (cribs[rank] + shift))
                    sums, shows = sums + n * MOMENTS[show], shows | (n > 0) << show
        values[option], totals[option], squares[option] = value, sums & 0xFFFF, sums >> 16  # unpack MOMENTS
        block[f.HAND_LEAST] = (lowest_bit(shows) - 5) / 4
        if mine - highest_bit(shows) < MOST_PEGGED:
            tails = stats["peg_tails"][role, row, 0]
            _fill_reach(block, points, unseen - lucky, lucky, mine - low, mine - high, tails)


@kernel
def _fill_reach(
    block: Array, points: Array, plain: int, lucky: int, need: int, lucky_need: int, tails: Array
) -> None:
    """Write the chances to go out. `plain` and `lucky` are tallies of starters.

    The `lucky` ones add more for flush and nobs, so the ranks have only `lucky_need` left to score.
    """
    reach, nearly, rest = 0, 0, 0.0
    for kind in range(2 if lucky else 1):
        starters, left = (lucky, lucky_need) if kind else (plain, need)
        for rank in range(13):
            n, short = copies(starters, rank), left - points[rank]
            reach, nearly = reach + n * (short <= 0), nearly + n * (short <= 3)
            rest += n * (short < MOST_PEGGED) * tails[min(max(short, 0), MOST_PEGGED - 1)]
    block[f.REACH], block[f.REACH_NEARLY] = reach / STARTERS, nearly / STARTERS
    block[f.PEG_THE_REST] = rest / STARTERS
