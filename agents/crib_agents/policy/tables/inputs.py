"""What the `tables` network reads: facts, which choose rows of its tables, and a few dense inputs.

The kernels here are formulas, with no branch or loop. So encoding.py calls them on numbers, and the exporter
runs the same lines on the tensors of a graph. Trained policies depend on every one.

`need` and `theirs` are the points that each player needs. `short` is what a player will still need once the
hand has been counted. A rank is UNKNOWN where there is no such card, and a set of ranks is a row of PARTS.
"""

from typing import NamedTuple

from crib_agents.policy.parts import AT_MOST, UNKNOWN
from crib_agents.policy.rows import Layout
from crib_env.core.deck import HANDS
from crib_env.core.scoring import MAX_COUNT
from crib_env.jit import Array, kernel
from crib_env.jit.intrinsics import whole
from crib_env.statistics.board import MAX_NEED, SIZE

SPARE = 32  # the outlook runs down to a player who is this far past the finish
# From the board values. `outlook[role, SPARE + short, theirs]` is a seat's value, knowing only its own hand's
# count. `worth[role, need, theirs]` is what a point is worth before the deal.
CONSTANTS = {"outlook": (2, SPARE + SIZE, SIZE), "worth": (2, SIZE, SIZE)}
USUAL_SHOW, USUAL_CRIB = 8, 4.7
NEARLY_HALF = 0.4937  # for rounding a mean, which is often a half exactly
TINY = 1e-6  # added to a divisor that may be 0

# How many values each fact has, unless a row gives its range.
SIZES = {"role": 2, "played": 8, "left": 5, "held": 4, "copies": 5, "hand": len(HANDS)}
SIZES |= dict.fromkeys(("total", "on_count"), MAX_COUNT + 1) | dict.fromkeys(("rank", "starter", "kept"), 13)
SIZES |= dict.fromkeys(("top", "under", "rest", "card", "on", "on_two", "play"), UNKNOWN + 1)
SIZES |= dict.fromkeys(("thrown", "pair"), AT_MOST[2])
SIZES |= dict.fromkeys(("rest_set", "their_set", "low_three", "high_three"), AT_MOST[3])


class Reading(NamedTuple):
    """What tells of the opponent's hand. Their first three cards each come with the pile that they met."""

    role: int
    need: int
    theirs: int
    left: int  # their cards
    starter: int
    thrown: int  # by me
    their_set: int
    turn1: int  # 0, 1 and 2, so that the turns have rows of their own
    turn2: int
    turn3: int
    card1: int
    card2: int
    card3: int
    on1: int  # the card beneath
    on2: int
    on3: int
    on_two1: int  # the card beneath that
    on_two2: int
    on_two3: int
    on_count1: int
    on_count2: int
    on_count3: int
    play1: int  # the deal's first cards, whoever laid them
    play2: int
    play3: int
    play4: int


BELIEF = Layout(
    Reading._fields,
    SIZES,
    "role left need:1..8 theirs:1..12",
    "role left starter",
    "role thrown",
    "role their_set",
    "role card1 card2 card3",
    "role card1 need:1..5 theirs:1..8",
    "role turn#:0..2 on#",
    "role turn#:0..2 on# card#",
    "role turn#:0..2 on# on_two#",
    "role turn#:0..2 on_count# card#",
    "role play1 play2 play3",
    "role play1 play2 play3 play4",
)


class Standing(NamedTuple):
    role: int
    played: int
    left: int
    need: int
    theirs: int
    short: int
    theirs_short: int  # by the mean count of their hand
    crib: int  # its mean count
    dealer_short: int  # with the crib too
    short_in_fours: int
    theirs_in_fours: int


_BOARD = (
    "role need:1..24",
    "role theirs:1..48",
    "role short:-7..40",
    "role need:1..12 theirs:1..12",
    "role short:-1..14 theirs:1..24",
    "role short_in_fours:0..30 theirs_in_fours:0..30",
)
DISCARD_POSITION = Layout(Standing._fields, SIZES, *_BOARD)
CARD_POSITION = Layout(
    Standing._fields + Reading._fields,
    SIZES,
    *_BOARD,
    "role played left",
    "role left theirs_short:-9..22",
    "role dealer_short:-9..14",
    "role their_set",
    "role play1 play2 play3",
)


class Card(NamedTuple):
    """A card that may be laid, and how things stand once it has pegged."""

    role: int
    played: int
    left: int
    rank: int
    pegs: int
    total: int  # the count
    top: int  # the pile's last card before this one
    under: int
    held: int  # how many cards I still hold
    rest1: int
    rest2: int
    rest3: int
    rest_set: int
    their_set: int
    copies: int  # unseen cards of this rank
    need: int
    theirs: int
    short: int


CARD = Layout(
    Card._fields,
    SIZES,
    "role played rank",
    "total left held",
    "total rank",
    "total top rank",
    "under top rank",
    "copies left top",
    "their_set rank",
    "rest_set left",
    "rest_set total",
    "role rank rest_set",
    "top rank rest#",
    "total left rest#",
    "role held need:0..12 theirs:1..12",
    "role rank theirs:1..7 short:0..7",
    "total theirs:1..7 need:0..7",
    "role pegs:0..8 short:0..7",
)


class Discard(NamedTuple):
    role: int
    hand: int  # a row of HANDS
    thrown: int
    kept1: int
    kept2: int
    kept3: int
    kept4: int
    pair1: int  # each two of the cards kept
    pair2: int
    pair3: int
    pair4: int
    pair5: int
    pair6: int
    low_three: int
    high_three: int
    need: int
    theirs: int
    short: int  # with the worst starter
    dealer_need_in_threes: int


DISCARD = Layout(
    Discard._fields,
    SIZES,
    "role hand",
    "role thrown",
    "role thrown kept#",
    "role pair#",
    "role low_three",
    "role high_three",
    "role kept# need:1..9 theirs:1..9",
    "role short:-1..14 theirs:1..15",
    "role thrown dealer_need_in_threes:0..11",
)


@kernel
def prospect(outlook: Array, role: int, short: int, theirs: int) -> float:
    return outlook[role, SPARE + min(max(short, -SPARE), MAX_NEED), min(max(theirs, 1), MAX_NEED)]


@kernel
def slopes(outlook: Array, role: int, short: int, theirs: int) -> tuple[float, float]:
    """What a point of mine gains, and what one of theirs costs."""
    mine = prospect(outlook, role, short - 2, theirs) - prospect(outlook, role, short + 1, theirs)
    return mine / 3, (
        prospect(outlook, role, short, theirs + 1) - prospect(outlook, role, short, theirs - 2)
    ) / 3


@kernel
def point_worth(outlook: Array, worth: Array, role: int, need: int, theirs: int, short: int) -> float:
    """The unit of the network's outputs: about what one point is worth at a decision."""
    mine, others = slopes(outlook, role, short, theirs)
    return max(worth[role, need, theirs], TINY) / 2 + max(mine + others, 0) / 4


@kernel
def _near(points: float, scale: float) -> float:
    """1 at the finish, and falling to a quarter at `scale` points from it."""
    return (scale / (scale + max(points, 0))) ** 2


@kernel
def position_of(
    role: int, played: int, left: int, need: int, theirs: int, show: int, their_show: float, crib: float
) -> Standing:
    short, theirs_short, crib = (
        need - show,
        theirs - whole(their_show + NEARLY_HALF),
        whole(crib + NEARLY_HALF),
    )
    dealer_short = role * short + (1 - role) * theirs_short - crib
    fours = (short + 3) // 4, theirs // 4
    return Standing(role, played, left, need, theirs, short, theirs_short, crib, dealer_short, *fours)


@kernel
def _stakes(outlook: Array, worth: Array, at: Standing, short: int, theirs: int) -> tuple[float, ...]:
    """My value at these needs, and its slopes and bends in points."""
    role, here = at.role, prospect(outlook, at.role, short, theirs)
    unit, (mine, others) = (
        point_worth(outlook, worth, role, at.need, theirs, short),
        slopes(outlook, role, short, theirs),
    )
    my_bend = (
        prospect(outlook, role, short - 3, theirs)
        - here
        + (prospect(outlook, role, short + 3, theirs) - here)
    )
    their_bend = (
        prospect(outlook, role, short, theirs - 3)
        - here
        + (prospect(outlook, role, short, theirs + 3) - here)
    )
    return here - 0.5, mine / unit, others / unit, my_bend / (3 * unit), their_bend / (3 * unit)


@kernel
def position_inputs(outlook: Array, worth: Array, at: Standing, they_count_out: float) -> tuple[float, ...]:
    """The outlook supposes an ordinary crib and other hand, so it is read again for what is known of them."""
    richer = at.crib - whole(USUAL_CRIB + 0.5)
    theirs = at.theirs_short + USUAL_SHOW - (1 - at.role) * richer
    shifted = _stakes(
        outlook, worth, at, at.short - at.role * richer, min(max(theirs, min(at.theirs, 8)), MAX_NEED)
    )
    stage = at.role - 0.5, at.left / 4, at.played / 8, 1.0 * (at.short <= 0), they_count_out
    needs = _near(at.need, 5.0), _near(at.need, 20.0), _near(at.theirs, 5.0), _near(at.theirs, 20.0)
    shorts = _near(at.short, 5.0), _near(at.theirs_short, 5.0), _near(at.dealer_short, 5.0)
    return _stakes(outlook, worth, at, at.short, at.theirs) + shifted + stage + needs + shorts


POSITION_SIZE = 22
QUIET_SIZE, SCORING_SIZE = 5, 11
REPLY_SIZE = QUIET_SIZE + SCORING_SIZE
CARD_SIZE = REPLY_SIZE + 13


@kernel
def quiet_reply(card: Card, answer: int, stuck: bool) -> tuple[float, ...]:
    """Of a reply that pegs nothing. `answer` is the most that I then peg; if `stuck`, I must say go."""
    return 1.0, 1.0 * answer, 1.0 * (answer >= card.need), 1.0 * (answer >= max(card.short, 1)), 1.0 * stuck


@kernel
def scoring_reply(card: Card, answer: int, stuck: bool, points: int, counts_out: float) -> tuple[float, ...]:
    """`counts_out` is what the reply's `points` add to the chance that their hand reaches the finish."""
    goes_on = 1.0 * (points < card.theirs)
    return (
        1.0,
        points / 2,
        1.0 * (points >= 3),
        1.5 * (points >= 5),
        1.5 * (1 - goes_on),
        1.0 * (points + 1 >= card.theirs),
        goes_on * answer / 2,
        1.5 * goes_on * (answer >= card.need),
        goes_on * (answer >= max(card.short, 1)),
        stuck / 2,
        2.0 * counts_out,
    )


@kernel
def reply_weights(left: int, quiet: float, scoring: float) -> tuple[float, float, float]:
    """The weights of the sums over quiet and over scoring replies, and the chance of a go.

    Those ranks have the shares `quiet` and `scoring` of the belief, from which each of their `left` cards is
    taken to be drawn alone. A weight turns that share into the chance of such a reply, if they score whenever
    they can.
    """
    none_scores, none_fits = max(1 - scoring, 0) ** left, max(1 - scoring - quiet, 0) ** left
    return (none_scores - none_fits) / (quiet + TINY), 2 * (1 - none_scores) / (scoring + TINY), none_fits


@kernel
def card_inputs(
    card: Card, go: float, follow_up: int, can_follow: bool, paired: float, afresh: tuple[float, float]
) -> tuple[float, ...]:
    """After a `go`, I peg `follow_up` with my next card. `paired` is this rank's share of the belief.

    `afresh` has the shares of the ranks that would score with a card that I still hold, if a new count began
    with the two: of those that fit on this count, and of the others.
    """
    go = go * (card.total < MAX_COUNT)
    return (
        go,
        go * follow_up,
        go * (1 - can_follow),
        go * (follow_up + 1 >= card.need),
        go * (follow_up + 1 >= card.short) * (card.short > 0),
        card.pegs / 2,
        2.0 * (card.need <= 0),
        1.0 * (card.short <= 0) * (card.short + card.pegs > 0),
        2.0 * paired * card.left,
        card.total / MAX_COUNT,
        2.0 * afresh[0] * (card.left > 1),
        2.0 * afresh[1] * card.left,
        4.0 * afresh[1] * (1 - can_follow) * (card.held < 2) * (card.left < 2),
    )


STARTER_SIZE, DISCARD_SIZE = 10, 15


@kernel
def with_starter(
    outlook: Array, role: int, need: int, theirs: int, show: int, crib: float
) -> tuple[float, ...]:
    """Of a hand that counts `show` with one starter, when the two cards thrown make a mean of `crib`."""
    value = prospect(outlook, role, need - show, theirs)
    richer = prospect(outlook, role, need - show - 2 * role, theirs - 2 * (1 - role))
    short = need - show
    return (
        1.0 * (value - prospect(outlook, role, need - USUAL_SHOW, theirs)),  # which keeps its sums exact
        (richer - value) / 2 * (crib - USUAL_CRIB),
        1.0 * show,
        1.0 * show * show,
        (2 * role - 1) * (crib - USUAL_CRIB),
        2.0 * (short <= 0),
        2.0 * (short <= 1),
        2.0 * (short <= 2),
        2.0 * (short <= 3),
        2.0 * (short <= 5),
    )


@kernel
def discard_totals(means: Array) -> tuple[float, float]:
    """From the means of `with_starter`: a discard's value, and its points, each with the crib."""
    return means[0] + means[1], means[2] + means[4]


@kernel
def discard_inputs(
    means: Array, best: tuple[float, float], unit: float, least: int, flush: bool, suited: bool
) -> tuple[float, ...]:
    """`best` has the highest `discard_totals` among the 15 discards."""
    crib_value, show, square, crib = means[1], means[2], means[3], means[4]
    value, points = discard_totals(means)
    behind = (best[0] - value) / unit
    return (
        max(behind / -2, -8.0),
        _near(behind, 1.0),
        (points - best[1]) / 2,
        crib_value / unit,
        show / 4 - 2,
        (square - show * show) / 8,
        crib / 2,
        least / 4,
        1.0 * flush,
        1.0 * suited,
        1.0 * means[5],
        1.0 * means[6],
        1.0 * means[7],
        1.0 * means[8],
        1.0 * means[9],
    )
