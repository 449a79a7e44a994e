"""The `scoring` network, which is `champion-3`'s.

Each row of bare cards is followed by what the rules say of its cards. Nothing here is fitted to any player:
where a card is hidden, every unseen one counts alike.
"""

from typing import Any, NamedTuple

import numpy as np

from crib_agents.policy.legacy import bare
from crib_agents.policy.legacy.bare import Afterstates, MoveScorer, Rows, afterstates_of, residual, spread
from crib_agents.policy.network import Backend
from crib_agents.policy.parts import AT_MOST, COUNTS, PART_INDEX, UNKNOWN, count_chances
from crib_env.core.actions import N_ACTIONS, N_DISCARDS, THROWN
from crib_env.core.deck import NO_CARD, copies, hand_index, one, pips, rank_of, suit_of
from crib_env.core.hidden import card_set
from crib_env.core.scoring import (
    FITTING,
    MAX_COUNT,
    RANK_POINTS,
    nobs_points,
    points_by_rank,
    push,
    suit_points,
)
from crib_env.core.view import opp_cards_left, opp_go_room, own_show, pile_of, unseen_tally
from crib_env.encoders.features import answers, left_after
from crib_env.jit import Array, Record, kernel
from crib_env.jit.intrinsics import borrowed, scratch
from crib_env.statistics.discarding import STARTERS, kept_cards

# The board: both needs again on finer knots, and how many points I am behind.
FINE = np.arange(16, 122, 3)
LEADS = np.array([-45, -30, -20, -14, -9, -4, 0, 4, 9, 14, 20, 30, 45])
MY_FINE, THEIR_FINE, BEHIND = (bare.BOARD_SIZE + i * len(FINE) for i in range(3))
BOARD_SIZE = BEHIND + len(LEADS)

# A discard, over the 46 starters. First the chance that the hand counts at least each of LEVELS, and that it
# comes within each of NEARLY of my need.
LEVELS = np.array([1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 15, 17, 20])
NEARLY = np.array([0, 1, 2, 3, 4, 6, 9])
AT_LEAST = bare.DISCARD_SIZE
WITHIN = AT_LEAST + len(LEVELS)
(
    HAND_MEAN,
    HAND_GAP,  # behind the best discard's mean
    CRIB_MEAN,
    CRIB_SHIFT,  # what my own six cards, by being gone, do to that
    TOGETHER,  # the covariance of hand and crib
    WITH_CRIB,  # for the dealer: the chance that hand and crib are all that I need
    NEARLY_WITH_CRIB,  # the same, but for 3 points
    OUT_GAP,  # the chance to count out, behind the best discard's
    SURE,  # whether it counts out with every starter
    GIVES_UP,  # whether it does not, though another discard does
    DISCARD_SIZE,
) = range(WITHIN + len(NEARLY), WITHIN + len(NEARLY) + 11)

# The play. By rank: how many of it they would hold by chance, what it would add to their hand's mean count,
# and the chance that their hand would then count out. Then how far short of the finish each show leaves.
SHORT = np.array([-8, -3, 0, 1, 2, 3, 4, 5, 7, 9, 12, 16, 22, 30])
THEY_HOLD, WOULD_ADD, WOULD_COUNT_OUT, AFTER_MY_HAND = (bare.PLAY_SIZE + 13 * i for i in range(4))
AFTER_THEIR_HAND, AFTER_THE_CRIB, THEIRS_WITHIN = (AFTER_MY_HAND + len(SHORT) * i for i in (1, 2, 3))
MY_SHOW, THEIR_SHOW, THEY_ARE_SUITED, PLAY_SIZE = (THEIRS_WITHIN + len(NEARLY) + i for i in range(4))

# A card: what it pegs, and the most that another of mine would peg straight after it. Then one-hot, from 0 to
# CLOSE: what I would still need, and what I would need after counting my hand.
CLOSE = 4
PEGS, CAN_FOLLOW, FOLLOW_UP, MY_NEED = range(bare.CARD_SIZE, bare.CARD_SIZE + 4)
MY_SHORT = MY_NEED + CLOSE + 1
CARD_SIZE = MY_SHORT + CLOSE + 1

# The facts of each rank as the reply to a card. Each is multiplied by THEY_HOLD. My *answer* is the most that
# a card left in my hand would peg on the reply.
(
    FITS,
    REPLY_PEGS,
    REPLY_SCORES,
    REPLY_WINS,
    REPLY_COUNTS_OUT,  # what its points add to the chance that their hand counts out
    ANSWER_TO_POINTS,
    ANSWER_TO_NONE,
    ANSWER_WINS,
    ANSWER_COUNTS_OUT,  # whether my hand counts out with the answer's points, and not without
    NO_ANSWER,
    FACTS,
) = range(11)

SIZES = (BOARD_SIZE, PLAY_SIZE, DISCARD_SIZE, CARD_SIZE)
# The rows of the network's tables. Each has one half for the pone and one for the dealer.
KEPT_ROWS, THROWN_ROWS, PART_ROWS = AT_MOST[4] - AT_MOST[3], AT_MOST[2], AT_MOST[3]

# Constant matrices: one repeats 13 numbers for each fact of the replies, and one sums each fact over ranks.
_FOR_EACH_FACT = np.tile(np.eye(13, dtype=np.float32), FACTS)
_OVER_RANKS = np.eye(FACTS, dtype=np.float32).repeat(13, axis=0)


class Scored(NamedTuple):
    """What `scoring` reads besides its `Afterstates`. All but the first are rows of its tables."""

    replies: Any  # (c, FACTS * 13): by fact, then by rank
    kept: Any  # (d, 15)
    thrown: Any  # (d, 15)
    they_laid: Any  # (n - d,): the cards that they have laid, or none once they have laid all
    left: Any  # (c,): the cards that I still hold after this one


class Scoring(MoveScorer):
    """Like `Afterstate`, from the view and what the rules say that its cards score.

    Each set of ranks that is kept, thrown, laid or left has a learned embedding. The position weighs the 13
    ranks that may come in reply, which lets the network learn a belief about the opponent's hand.
    """

    OUTCOMES = 16

    @property
    def reads_observations(self) -> bool:
        return False

    @property
    def _depths(self) -> dict[str, int]:
        """Discards get fewer layers, and half the width, since there are 15 to score."""
        return {"discard": max(self.depth - 1, 1), "card": self.depth}

    def layers(self) -> dict[str, tuple[int, int]]:
        full, board, play = self.width, BOARD_SIZE, PLAY_SIZE
        layers = {"card_play": (full, play), "belief_out": (13, full), "belief_direct_out": (13, play)}
        layers |= {"replies": (full, FACTS), "replies_out": (self.OUTCOMES, FACTS)}
        for name, size, width in (("discard", DISCARD_SIZE, full // 2), ("card", CARD_SIZE, full)):
            depth = self._depths[name]
            layers |= {f"{name}_board": (full, board), f"{name}_position_2": (full, full)}
            layers |= {f"{name}_position": (width, full), f"{name}_weights": (self.OUTCOMES, full)}
            layers |= {f"{name}_{i}": (width, size if i == 1 else width) for i in range(1, depth + 1)}
            layers |= {f"{name}_out": (self.OUTCOMES, width), f"{name}_direct_out": (self.OUTCOMES, size)}
        return layers | {"critic_board": (32, board), "critic_play": (32, play), "critic_out": (1, 32)}

    def tables(self) -> dict[str, tuple[int, int, int]]:
        full, half = (2, PART_ROWS, self.width), self.width // 2
        discards = {"kept": (2, KEPT_ROWS, half), "thrown": (2, THROWN_ROWS, half)}
        return discards | {"they_laid": full, "left": full}

    def prepare(self, b: Backend, views: Array, observations: Array) -> tuple[Rows, Scored]:
        x, more = scored(views)
        return Rows.of(b, x), Scored(*map(b.convert, more))

    def rows_of(self, x: tuple[Rows, Scored]) -> Rows:
        return x[0]

    def move_scores(self, b: Backend, both: tuple[Rows, Scored]) -> tuple[Any, Any]:
        x, more = both
        position = residual(b, "discard_position", b.linear("discard_board", x.discard_boards), 2)
        hidden = b.look_up("kept", more.kept) + b.look_up("thrown", more.thrown)
        hidden += b.linear("discard_1", x.discards)
        discards = self._scores(b, "discard", x.discards, position, lambda shared: shared[:, None], hidden)

        def to_cards(shared: Any) -> Any:
            return b.take(shared, x.card_owners)

        position = b.linear("card_board", x.play_boards) + b.linear("card_play", x.plays)
        position = residual(b, "card_position", position + b.look_up("they_laid", more.they_laid), 2)
        belief = b.relu(1 + b.linear("belief_out", position) + b.linear("belief_direct_out", x.plays))
        replies = (more.replies * to_cards(belief @ b.convert(_FOR_EACH_FACT))) @ b.convert(_OVER_RANKS)
        hidden = b.linear("replies", replies) + b.look_up("left", more.left) + b.linear("card_1", x.cards)
        cards = self._scores(b, "card", x.cards, position, to_cards, hidden, b.linear("replies_out", replies))
        return discards, cards


def scored(views: Array) -> tuple[Afterstates, Scored]:
    x = afterstates_of(views, SIZES)
    d, p, c = len(x.discards), len(x.plays), len(x.cards)
    rows = (np.empty(shape, np.int64) for shape in ((d, N_DISCARDS), (d, N_DISCARDS), p, c))
    more = Scored(np.zeros((c, FACTS * 13), np.float32), *rows)
    _fill(views, count_chances(), x, more)
    return x, more


@kernel
def _fill(views: Array, chances: Array, x: Afterstates, more: Scored) -> None:
    chances, boards, plays = borrowed(chances), borrowed(x.boards), borrowed(x.plays)
    discards, cards = borrowed(x.discards), borrowed(x.cards)
    replies, kept, thrown = borrowed(more.replies), borrowed(more.kept), borrowed(more.thrown)
    d, c, with_rank = len(discards), 0, scratch(13, np.int64)
    for i in range(len(x.rows)):
        view = views[x.rows[i]]
        mine, theirs = view["target"] - view["my_score"], view["target"] - view["opp_score"]
        spread(boards[i], MY_FINE, FINE, 1.0 * mine)
        spread(boards[i], THEIR_FINE, FINE, 1.0 * theirs)
        spread(boards[i], BEHIND, LEADS, 1.0 * (mine - theirs))
        if i < d:
            _fill_discards(discards[i], kept[i], thrown[i], view, chances)
            continue
        play, half, show = plays[i - d], PART_ROWS * view["dealer"], own_show(view)
        part, their_short = _fill_play(play, with_rank, view, show, chances)
        more.they_laid[i - d] = half + part * (part < PART_ROWS)
        outs = chances[:, rank_of(view["starter"])]
        while c < len(cards) and x.card_owners[c] == i - d:
            rank = x.card_places[c] % N_ACTIONS - N_DISCARDS
            more.left[c] = half + _fill_card(cards[c], view, rank, show)
            _fill_replies(replies[c], view, rank, show, play, outs, with_rank, their_short)
            c += 1


@kernel
def _reaches(chances: Array, need: int) -> float:
    """The chance of counting `need` or more, from a row of `count_chances`."""
    return 1.0 if need <= 0 else chances[min(need, COUNTS - 1)]


@kernel
def _fill_discards(out: Array, kept: Array, thrown: Array, view: Record, chances: Array) -> None:
    six, need, dealt = view["hand"], view["target"] - view["my_score"], card_set(view["hand"])
    best_mean = most_outs = 0.0
    for option in range(N_DISCARDS):
        a, b, c, d = kept_cards(six, option)
        pair = PART_INDEX[rank_of(six[THROWN[option, 0]]), rank_of(six[THROWN[option, 1]]), UNKNOWN, UNKNOWN]
        kept[option] = KEPT_ROWS * view["dealer"] + hand_index(a, b, c, d)
        thrown[option] = THROWN_ROWS * view["dealer"] + pair
        _fill_discard(out[option], (a, b, c, d), dealt, need, view["dealer"], chances[pair])
        best_mean, most_outs = max(best_mean, out[option, HAND_MEAN]), max(most_outs, out[option, WITHIN])
    for option in range(N_DISCARDS):
        row = out[option]
        row[HAND_GAP], row[HAND_MEAN] = (row[HAND_MEAN] - best_mean) / 2, (row[HAND_MEAN] - 8) / 4
        row[OUT_GAP] = 4 * (row[WITHIN] - most_outs)
        row[SURE], row[GIVES_UP] = row[WITHIN] == 1, most_outs == 1 and row[WITHIN] < 1


@kernel
def _fill_discard(
    out: Array, hand: tuple[int, int, int, int], dealt: int, need: int, dealer: bool, cribs: Array
) -> None:
    """`dealt` is the bit set of my six cards, and `cribs` has the chances of the two that I throw."""
    a, b, c, d = hand
    points, starters = RANK_POINTS[hand_index(a, b, c, d)], scratch(COUNTS, np.int64)
    for count in range(COUNTS):
        starters[count] = 0
    shows = crib = both = any_crib = reach = nearly = 0.0
    for suit in range(4):
        extra = suit_points(a, b, c, d, suit, False)
        for rank in range(13):
            unseen, show, mean = 1 - (dealt >> (4 * rank + suit) & 1), points[rank] + extra, cribs[rank, 0]
            starters[min(show, COUNTS - 1)] += unseen
            shows, crib, both = shows + unseen * show, crib + unseen * mean, both + unseen * show * mean
            any_crib += mean
            if dealer and need - show < COUNTS + 3:
                reach += unseen * _reaches(cribs[rank], need - show)
                nearly += unseen * _reaches(cribs[rank], need - show - 3)
    for count in range(COUNTS - 2, -1, -1):  # from the starters that give a count, to those that reach it
        starters[count] += starters[count + 1]
    for k in range(len(LEVELS)):
        out[AT_LEAST + k] = starters[LEVELS[k]] / STARTERS
    for k in range(len(NEARLY)):
        out[WITHIN + k] = starters[min(max(need - NEARLY[k], 0), COUNTS - 1)] / STARTERS
    shows, crib = shows / STARTERS, crib / STARTERS
    out[HAND_MEAN], out[CRIB_MEAN], out[CRIB_SHIFT] = shows, (crib - 4.5) / 2, 8 * (crib - any_crib / 52)
    out[TOGETHER] = (both / STARTERS - shows * crib) / 2
    out[WITH_CRIB], out[NEARLY_WITH_CRIB] = reach / STARTERS, nearly / STARTERS


@kernel
def _fill_play(out: Array, with_rank: Array, view: Record, show: int, chances: Array) -> tuple[int, int]:
    """Returns the part that they have laid, and their need less any nobs in it.

    It sets `with_rank[r]` to that part with one more card, of rank r.
    """
    a = b = c = d = UNKNOWN
    theirs, starter, suits = view["target"] - view["opp_score"], rank_of(view["starter"]), 0
    for i in range(view["n_played"]):
        if not view["mine"][i]:
            a, b, c, d = rank_of(view["plays"][i]), a, b, c
            theirs -= nobs_points(view["plays"][i], view["starter"])
            suits |= 1 << suit_of(view["plays"][i])
    part, held, room = PART_INDEX[a, b, c, d], opp_cards_left(view), opp_go_room(view)
    laid, unseen, total = chances[part, starter], unseen_tally(view), 0
    if view["discards"][0] == NO_CARD:  # a position of the play game, where no starter is seen either
        unseen += one(starter)
    for rank in range(13):
        total += copies(unseen, rank) * (pips(rank) > room)
    for rank in range(13 if held else 0):
        with_rank[rank] = PART_INDEX[a, b, c, rank]
        longer = chances[with_rank[rank], starter]
        out[THEY_HOLD + rank] = 2 * held * copies(unseen, rank) * (pips(rank) > room) / max(total, 1)
        out[WOULD_ADD + rank] = (longer[0] - laid[0]) / 3
        out[WOULD_COUNT_OUT + rank] = _reaches(longer, theirs)
    for k in range(len(NEARLY)):
        out[THEIRS_WITHIN + k] = _reaches(laid, theirs - NEARLY[k])

    x, y = min(rank_of(view["discards"][0]), UNKNOWN), min(rank_of(view["discards"][1]), UNKNOWN)
    mine = view["target"] - view["my_score"] - show
    crib = chances[PART_INDEX[x, y, UNKNOWN, UNKNOWN], starter, 0]
    spread(out, AFTER_MY_HAND, SHORT, 1.0 * mine)
    spread(out, AFTER_THEIR_HAND, SHORT, 1.0 * theirs - laid[0])
    spread(out, AFTER_THE_CRIB, SHORT, (1.0 * mine if view["dealer"] else 1.0 * theirs - laid[0]) - crib)
    out[MY_SHOW], out[THEIR_SHOW] = (show - 8) / 8, (laid[0] - 5) / 8
    out[THEY_ARE_SUITED] = (4 - held) / 4 * (suits & (suits - 1) == 0)  # at most one bit is set
    return part, theirs


@kernel
def _fill_card(out: Array, view: Record, rank: int, show: int) -> int:
    """Returns the part that is left in my hand."""
    pile, count, left = pile_of(view), view["count"], left_after(view, rank)
    pegs = copies(points_by_rank(pile, count), rank)
    following = points_by_rank(push(pile, rank), count + pips(rank))
    out[PEGS], out[CAN_FOLLOW] = pegs / 2, copies(FITTING[count + pips(rank)], left[0]) > 0
    most = max(copies(following, left[0]), copies(following, left[1]), copies(following, left[2]))
    out[FOLLOW_UP] = most / 2
    need = view["target"] - view["my_score"] - pegs
    for at, short in ((MY_NEED, need), (MY_SHORT, need - show)):
        if short <= CLOSE:
            out[at + max(short, 0)] = 1
    return PART_INDEX[left[0], left[1], left[2], UNKNOWN]


@kernel
def _fill_replies(
    out: Array,
    view: Record,
    rank: int,
    show: int,
    play: Array,
    outs: Array,
    with_rank: Array,
    their_short: int,
) -> None:
    """`play` is the position's row, and `outs` has the `count_chances` of each part with this starter."""
    pile, count, left = pile_of(view), view["count"], left_after(view, rank)
    need = view["target"] - view["my_score"] - copies(points_by_rank(pile, count), rank)
    pile, count, theirs = push(pile, rank), count + pips(rank), view["target"] - view["opp_score"]
    replies = points_by_rank(pile, count)
    first, second, third = answers(left, pile, count)
    for reply in range(13 if need > 0 else 0):
        weight = play[THEY_HOLD + reply]
        if weight == 0 or count + pips(reply) > MAX_COUNT:
            continue
        pegs = copies(replies, reply)
        answer = max(copies(first, reply), copies(second, reply), copies(third, reply)) * (pegs < theirs)
        out[13 * FITS + reply] = weight / 4
        if pegs:
            out[13 * REPLY_PEGS + reply], out[13 * REPLY_SCORES + reply] = weight * pegs / 2, weight
            out[13 * REPLY_WINS + reply] = weight * (pegs >= theirs)
            gain = _reaches(outs[with_rank[reply]], their_short - pegs) - play[WOULD_COUNT_OUT + reply]
            out[13 * REPLY_COUNTS_OUT + reply] = 2 * weight * gain
        if answer:
            out[13 * (ANSWER_TO_POINTS if pegs else ANSWER_TO_NONE) + reply] = weight * answer / 2
            out[13 * ANSWER_WINS + reply] = weight * (answer >= need)
            out[13 * ANSWER_COUNTS_OUT + reply] = weight * (0 < need - show <= answer)
        if left[0] == UNKNOWN or count + pips(reply) + pips(left[0]) > MAX_COUNT:
            out[13 * NO_ANSWER + reply] = weight / 4
