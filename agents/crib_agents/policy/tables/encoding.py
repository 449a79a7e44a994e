"""From views to the inputs of the `tables` network, in compiled loops. inputs.py says what each means."""

from typing import Any, NamedTuple

import numpy as np

from crib_agents.policy.parts import COUNTS, PART_INDEX, UNKNOWN
from crib_agents.policy.tables import inputs as of
from crib_agents.policy.tables.inputs import Card, Discard, Reading, Standing
from crib_env.core.actions import N_DISCARDS, THROWN
from crib_env.core.deck import FULL_PACK, copies, pips, rank_of, suit_of
from crib_env.core.engine import layable
from crib_env.core.scoring import (
    EMPTY_PILE,
    MAX_COUNT,
    RANK_POINTS,
    fits,
    four_cards,
    is_flush,
    nobs_points,
    points_after_each,
    points_by_rank,
    push,
)
from crib_env.core.view import is_discarding, opp_go_room, own_show, pile_of, unseen_tally
from crib_env.jit import Array, Record, kernel
from crib_env.jit.intrinsics import LANES, borrowed, lowest_bit, scratch, whole
from crib_env.statistics.board import on_board
from crib_env.statistics.discarding import STARTERS, kept_cards

SUIT_POINTS = 7  # the suits add less than this: at most a flush of five, and nobs
ONE_OF_EACH = FULL_PACK // 4  # a tally
_READING, _POSITION, _CARD, _DISCARD = (len(facts._fields) for facts in (Reading, Standing, Card, Discard))


class Moves(NamedTuple):
    """The m moves of n views, which are all discards or all plays. Facts are by [fact, case]."""

    position_facts: Any
    position_inputs: Any  # (n, inputs)
    facts: Any
    inputs: Any  # (m, inputs)
    owners: Any  # (m,): each move's view
    actions: Any  # (m,)


@kernel
def _blank(n: int, m: int, facts: int, position_size: int, size: int) -> Moves:
    positions = np.empty((_POSITION, n), np.int32), np.zeros((n, position_size), np.float32)
    moves = np.empty((facts, m), np.int32), np.empty((m, size), np.float32)
    return Moves(*(positions + moves + (np.empty(m, np.int64), np.empty(m, np.int64))))


@kernel
def _put(row: Array, at: int, values: tuple[Any, ...]) -> None:
    for i in range(len(values)):
        row[at + i] = values[i]


@kernel
def _add(row: Array, at: int, values: tuple[float, ...], weight: float) -> None:
    for i in range(len(values)):
        row[at + i] += weight * values[i]


@kernel
def _standing(view: Record) -> tuple[int, int, int]:
    """My role, my need and theirs."""
    need, theirs = on_board(view["target"] - view["my_score"], view["target"] - view["opp_score"])
    return 1 if view["dealer"] else 0, need, theirs


@kernel
def _set(a: int, b: int, c: int) -> int:
    return whole(PART_INDEX[a, b, c, UNKNOWN])


@kernel
def _thrown(first: int, second: int) -> int:
    return _set(rank_of(first), rank_of(second), UNKNOWN)


@kernel
def _from_top(pile: int, depth: int) -> int:
    return min((pile >> 4 * depth) - 1 & 15, UNKNOWN)  # below the bottom of the pile, the first is 15


@kernel
def point_worths(views: Array, outlook: Array, worth: Array) -> Array:
    worths = np.empty(len(views), np.float32)
    for i, view in enumerate(views):
        role, need, theirs = _standing(view)
        show = of.USUAL_SHOW if is_discarding(view) else own_show(view)
        worths[i] = of.point_worth(outlook, worth, role, need, theirs, need - show)
    return worths


@kernel
def discards(views: Array, outlook: Array, worth: Array, chances: Array) -> Moves:
    """`chances` is `count_chances()`."""
    x = _blank(len(views), N_DISCARDS * len(views), _DISCARD, of.POSITION_SIZE, of.DISCARD_SIZE)
    facts, inputs = borrowed(x.facts).T, borrowed(x.inputs)
    means, least = np.empty((N_DISCARDS, of.STARTER_SIZE)), scratch(N_DISCARDS, np.int64)
    for i, view in enumerate(views):
        (role, need, theirs), six = _standing(view), view["hand"]
        at = of.position_of(role, 0, 4, need, theirs, of.USUAL_SHOW, of.USUAL_SHOW, of.USUAL_CRIB)
        _put(x.position_facts[:, i], 0, at)
        _put(x.position_inputs[i], 0, of.position_inputs(outlook, worth, at, 0.0))

        best_value = best_points = -np.inf
        for option in range(N_DISCARDS):
            least[option] = _over_starters(means[option], view, option, at, outlook, chances)
            value, points = of.discard_totals(means[option])
            best_value, best_points = max(best_value, value), max(best_points, points)

        unit = of.point_worth(outlook, worth, role, need, theirs, at.short)
        for option in range(N_DISCARDS):
            a, b, c, d = kept_cards(six, option)
            first, second, move = six[THROWN[option, 0]], six[THROWN[option, 1]], N_DISCARDS * i + option
            head = role, four_cards(a, b, c, d, False)[0], _thrown(first, second)
            board = need, theirs, need - least[option], (need if role else theirs) // 3
            ranks = _ranks_and_sets(rank_of(a), rank_of(b), rank_of(c), rank_of(d))
            _put(facts[move], 0, Discard(*(head + ranks + board)))
            flush, suited = is_flush(a, b, c, d), suit_of(first) == suit_of(second)
            best = best_value, best_points
            _put(inputs[move], 0, of.discard_inputs(means[option], best, unit, least[option], flush, suited))
            x.owners[move], x.actions[move] = i, option
    return x


@kernel
def _ranks_and_sets(a: int, b: int, c: int, d: int) -> tuple[int, ...]:
    with_first = _set(a, b, UNKNOWN), _set(a, c, UNKNOWN), _set(a, d, UNKNOWN)
    others = _set(b, c, UNKNOWN), _set(b, d, UNKNOWN), _set(c, d, UNKNOWN), _set(a, b, c), _set(b, c, d)
    ranks = a, b, c, d
    return ranks + with_first + others


@kernel
def _over_starters(
    means: Array, view: Record, option: int, at: Standing, outlook: Array, chances: Array
) -> int:
    """Fill in the means of `with_starter` for one discard. Returns the least that its hand can count."""
    six, unseen, least = view["hand"], -1, COUNTS
    for card in six:
        unseen ^= 1 << card
    a, b, c, d = kept_cards(six, option)
    hand, by_suit = four_cards(a, b, c, d, False)
    thrown = _thrown(six[THROWN[option, 0]], six[THROWN[option, 1]])
    tallies, sums = scratch(SUIT_POINTS, np.int64), scratch(LANES, np.float64)
    tallies[:], sums[:] = 0, 0
    for suit in range(4):  # tally the starters by what their suit adds, which is mostly the same for all
        tallies[by_suit >> 4 * suit & 15] += unseen >> suit & ONE_OF_EACH
    for added in range(len(tallies)):
        for rank in range(13 if tallies[added] else 0):
            ways = copies(tallies[added], rank)
            if ways:
                show, crib = RANK_POINTS[np.uint64(hand), rank] + added, chances[thrown, rank, 0]
                _add(sums, 0, of.with_starter(outlook, at.role, at.need, at.theirs, show, crib), 1.0 * ways)
                least = min(least, show)
    for i in range(of.STARTER_SIZE):
        means[i] = sums[i] / STARTERS
    return least


@kernel
def readings(views: Array) -> tuple[Array, Array]:
    """The facts for the belief, and how many cards of each rank the opponent could hold: shape (n, LANES)."""
    facts, possible = np.empty((_READING, len(views)), np.int32), np.zeros((len(views), LANES), np.float32)
    by_view, plays = borrowed(facts).T, scratch(8, np.int64)
    cards, on, under = scratch(4, np.int64), scratch(4, np.int64), scratch(4, np.int64)
    counts = scratch(4, np.int64)
    for i, view in enumerate(views):
        pile, count, turn = EMPTY_PILE, 0, 0
        cards[:], on[:], under[:], counts[:], plays[:] = UNKNOWN, UNKNOWN, UNKNOWN, 0, UNKNOWN
        for k in range(view["n_played"]):
            rank = plays[k] = rank_of(view["plays"][k])
            if not fits(count, rank):
                pile, count = EMPTY_PILE, 0
            if not view["mine"][k]:
                cards[turn], on[turn], under[turn] = rank, _from_top(pile, 0), _from_top(pile, 1)
                counts[turn], turn = count, turn + 1
            pile, count = push(pile, rank), count + pips(rank)
        thrown, laid = _thrown(view["discards"][0], view["discards"][1]), _set(cards[0], cards[1], cards[2])
        head = 4 - turn, rank_of(view["starter"]), thrown, laid, 0, 1, 2, cards[0], cards[1], cards[2]
        met = on[0], on[1], on[2], under[0], under[1], under[2], counts[0], counts[1], counts[2]
        line = plays[0], plays[1], plays[2], plays[3]
        _put(by_view[i], 0, Reading(*(_standing(view) + head + met + line)))
        unseen, room = unseen_tally(view), opp_go_room(view)
        for rank in range(13 if turn < 4 else 0):
            possible[i, rank] = copies(unseen, rank) * (pips(rank) > room)
    return facts, possible


class _Theirs(NamedTuple):
    """The opponent's hand, as far as it is known."""

    belief: Array  # each rank's share of the cards that they hold
    parts: Array  # the set of the ranks laid, by one more rank
    chances: Array  # `count_chances()` with this starter, by [part, count]
    goal: int  # what its ranks must count for them to win


@kernel
def cards(views: Array, beliefs: Array, outlook: Array, worth: Array, chances: Array) -> Moves:
    m = 0
    for view in views:
        ranks = layable(view["hand"], view["count"])
        while ranks:
            m, ranks = m + 1, ranks & (ranks - 1)
    x, move = _blank(len(views), m, _CARD, of.POSITION_SIZE + LANES, of.CARD_SIZE), 0
    positions, position_inputs = borrowed(x.position_facts).T, borrowed(x.position_inputs)
    facts, inputs, beliefs = borrowed(x.facts).T, borrowed(x.inputs), borrowed(beliefs)
    laid, chances = scratch(4, np.int64), borrowed(chances)
    for i, view in enumerate(views):
        role, need, their_need = _standing(view)
        laid[:], left, goal = UNKNOWN, 4, their_need
        for k in range(view["n_played"]):
            if not view["mine"][k]:
                laid[4 - left], left = rank_of(view["plays"][k]), left - 1
                goal -= nobs_points(view["plays"][k], view["starter"])
        parts, with_starter = PART_INDEX[laid[0], laid[1], laid[2]], chances[:, rank_of(view["starter"])]
        theirs = _Theirs(beliefs[i], parts, with_starter, goal)
        shows = own_show(view), _believed(theirs, laid[3], 0)
        crib = with_starter[_thrown(view["discards"][0], view["discards"][1]), 0]
        at = of.position_of(role, view["n_played"], left, need, their_need, shows[0], shows[1], crib)
        counts_out = _believed(theirs, laid[3], goal) if 0 < goal < COUNTS else 1.0 * (goal <= 0)
        _put(positions[i], 0, at)
        _put(position_inputs[i], 0, of.position_inputs(outlook, worth, at, counts_out))
        for rank in range(13):
            position_inputs[i, of.POSITION_SIZE + rank] = left * beliefs[i, rank]

        ranks, pile, unseen = layable(view["hand"], view["count"]), pile_of(view), unseen_tally(view)
        while ranks:
            rank, ranks = lowest_bit(ranks), ranks & (ranks - 1)
            card = _card(view, at, pile, rank, _set(laid[0], laid[1], laid[2]), copies(unseen, rank))
            _put(facts[move], 0, card)
            _fill_card(inputs[move], card, push(pile, rank), theirs)
            x.owners[move], x.actions[move], move = i, N_DISCARDS + rank, move + 1
    return x


@kernel
def _believed(theirs: _Theirs, fourth: int, k: int) -> float:
    """`chances[their cards, k]`, with one more card drawn from the belief if they have any left."""
    total = 0.0 if fourth == UNKNOWN else theirs.chances[theirs.parts[fourth], k]
    for rank in range(13):
        total += theirs.belief[rank] * theirs.chances[theirs.parts[rank], k]
    return total


@kernel
def _counts_out(theirs: _Theirs, rank: int, pegged: int) -> float:
    """The chance that their hand reaches the finish, if they peg so much with a card of this rank."""
    goal = theirs.goal - pegged
    return theirs.chances[theirs.parts[rank], min(goal, COUNTS - 1)] if goal > 0 else 1.0


@kernel
def _left_over(hand: Array, rank: int, place: int) -> int:
    """The rank at `place` in a sorted hand, once a card of `rank` has left it."""
    return min(rank_of(hand[place + (rank_of(hand[place]) >= rank)]), UNKNOWN)


@kernel
def _card(view: Record, at: Standing, pile: int, rank: int, their_set: int, unseen: int) -> Card:
    hand, pegs = view["hand"], copies(points_by_rank(pile, view["count"]), rank)
    a, b, c = _left_over(hand, rank, 0), _left_over(hand, rank, 1), _left_over(hand, rank, 2)
    laid = rank, pegs, view["count"] + pips(rank), _from_top(pile, 0), _from_top(pile, 1)
    rest = (a != UNKNOWN) + (b != UNKNOWN) + (c != UNKNOWN), a, b, c, _set(a, b, c)
    others = their_set, unseen, at.need - pegs, at.theirs, at.short - pegs
    stage = at.role, at.played, at.left
    return Card(*(stage + laid + rest + others))


@kernel
def _fill_card(row: Array, card: Card, pile: int, theirs: _Theirs) -> None:
    """The means over the replies of each kind, times the chance of that kind; and then `card_inputs`."""
    count, replies, sums = card.total, points_by_rank(pile, card.total), scratch(LANES, np.float64)
    first = points_after_each(pile, count, card.rest1) if card.held > 0 else 0
    second = points_after_each(pile, count, card.rest2) if card.held > 1 else 0
    third = points_after_each(pile, count, card.rest3) if card.held > 2 else 0
    room = MAX_COUNT - count - (pips(card.rest1) if card.held else 0)  # a reply above this leaves me no card
    sums[:] = 0
    for reply in range(13 if count + 10 <= MAX_COUNT else MAX_COUNT - count):
        answer = max(copies(first, reply), copies(second, reply), copies(third, reply))
        points, stuck = copies(replies, reply), (room < pips(reply)) & (pips(reply) < MAX_COUNT - count)
        if points:
            near = theirs.goal - points < COUNTS
            gain = _counts_out(theirs, reply, points) - _counts_out(theirs, reply, 0) if near else 0.0
            _add(
                sums, of.QUIET_SIZE, of.scoring_reply(card, answer, stuck, points, gain), theirs.belief[reply]
            )
        else:
            _add(sums, 0, of.quiet_reply(card, answer, stuck), theirs.belief[reply])
    quiet, scoring, go = of.reply_weights(card.left, sums[0], sums[of.QUIET_SIZE])
    for i in range(of.REPLY_SIZE):
        row[i] = sums[i] * (quiet if i < of.QUIET_SIZE else scoring)
    follow_up = max(copies(replies, card.rest1), copies(replies, card.rest2), copies(replies, card.rest3))
    can_follow = card.held > 0 and fits(count, card.rest1)
    paired, afresh = theirs.belief[card.rank], _afresh(card, theirs.belief)
    _put(row, of.REPLY_SIZE, of.card_inputs(card, go, follow_up, can_follow, paired, afresh))


@kernel
def _afresh(card: Card, belief: Array) -> tuple[float, float]:
    scoring, fitting, others = 0, 0.0, 0.0
    for rank in (card.rest1, card.rest2, card.rest3):
        scoring |= points_after_each(EMPTY_PILE, 0, rank) if rank != UNKNOWN else 0
    while scoring:  # each rank that scores has one bit set, for its two points
        rank, scoring = lowest_bit(scoring) // 4, scoring & (scoring - 1)
        fitting += belief[rank] * fits(card.total, rank)
        others += belief[rank] * (not fits(card.total, rank))
    return fitting, others
