"""What the opponent may hold in the play, and how they may answer a card."""

from crib_env.core.deck import FULL_PACK, copies, pips, rank_of, ranks_in
from crib_env.core.scoring import EMPTY_PILE, FITTING, fits, points_by_rank, push
from crib_env.core.view import opp_go_room, unseen_tally
from crib_env.jit import Array, Record, kernel
from crib_env.jit.intrinsics import lowest_bit
from crib_env.statistics import NO_RANK

HOLD_BACK = 0.15  # about how often a player holds back a card that would peg more
TINY = 1e-300


@kernel
def passed_over(view: Record) -> int:
    """The ranks that would have pegged more than a card the opponent laid, as a bit set."""
    pile, count, ranks = EMPTY_PILE, 0, 0
    for i in range(view["n_played"]):
        laid = rank_of(view["plays"][i])
        if not fits(count, laid):
            pile, count = EMPTY_PILE, 0
        if count > 0 and not view["mine"][i]:
            points = points_by_rank(pile, count)
            scoring = ranks_in(points)
            while scoring:
                # Take the lowest rank out of the tally, which has four bits for each rank.
                rank, scoring = lowest_bit(scoring) >> 2, scoring & (scoring - 1)
                ranks |= (copies(points, rank) > copies(points, laid)) << rank
        pile, count = push(pile, laid), count + pips(laid)
    return ranks


@kernel
def fill_odds(odds: Array, view: Record, stats: Record, doubted: int) -> float:
    """Set `odds[rank]` to its unseen cards, weighted by how often players keep it. Returns their sum.

    The opponent's cards are then treated as draws from a pack with these numbers of each rank. A go rules
    ranks out, and those in the bit set `doubted` become unlikely.
    """
    a = b = c = NO_RANK  # the opponent's lowest three ranks so far, in rising order
    for i in range(view["n_played"]):
        if not view["mine"][i]:
            rank = rank_of(view["plays"][i])
            a, b, c = min(a, rank), min(b, max(a, rank)), min(c, max(b, rank))
    unseen, room, role = unseen_tally(view), opp_go_room(view), 1 - int(view["dealer"])
    cards, weight = 0, 1e-9
    for rank in range(13):
        n = copies(unseen, rank) if pips(rank) > room else 0
        odds[rank] = n * stats["holds"][role, a, b, c, rank] * (HOLD_BACK if doubted >> rank & 1 else 1.0)
        cards, weight = cards + n, weight + odds[rank]
    for rank in range(13):
        odds[rank] *= cards / weight
    return float(cards)


@kernel
def chance_of_none(part: float, whole: float, draws: int) -> float:
    """The chance that `draws` cards, at most four, from `whole` miss all of `part`."""
    misses = ways = 1.0
    for i in range(4):  # a fixed length, which the compiler unrolls
        misses *= max(whole - part - i, 0.0) if i < draws else 1.0
        ways *= max(whole - i, 1e-9) if i < draws else 1.0
    return misses / ways


@kernel
def fill_replies(chances: Array, odds: Array, whole: float, held: int, pile: int, count: int) -> int:
    """Set `chances[rank]` to the chance of that reply from an opponent who takes the most points on offer.

    What is left of 1 is the chance of a go. Returns each reply's points, packed like a tally.
    """
    points, better, none_better = points_by_rank(pile, count), 0.0, 1.0
    for rank in range(13):
        chances[rank] = odds[rank] * fits(count, rank)
    left = ranks_in(points)
    quiet = (FITTING[count] & FULL_PACK >> 2) - left  # the ranks that fit and peg nothing
    while left:
        best, part = _top_scoring(points, left, odds)
        left, better = left - best, better + part
        none = chance_of_none(better, whole, held) if part > 0 else none_better
        while best:
            rank, best = lowest_bit(best) >> 2, best & (best - 1)
            chances[rank] *= (none_better - none) / max(part, TINY)
        none_better = none
    part = 0.0
    for rank in range(13):
        part += odds[rank] if copies(quiet, rank) else 0.0
    share = (none_better - chance_of_none(better + part, whole, held)) / part if part > 0 else 1.0
    for rank in range(13):
        chances[rank] *= share if copies(quiet, rank) else 1.0
    return points


@kernel
def mean_reply(odds: Array, whole: float, held: int, pile: int, count: int) -> float:
    """The mean points of the replies of `fill_replies`."""
    points, better, none_better, mean = points_by_rank(pile, count), 0.0, 1.0, 0.0
    left = ranks_in(points)
    while left:
        best, part = _top_scoring(points, left, odds)
        left, better = left - best, better + part
        none = chance_of_none(better, whole, held) if part > 0 else none_better
        mean, none_better = mean + (none_better - none) * copies(points, lowest_bit(best) >> 2), none
    return mean


@kernel
def _top_scoring(points: int, ranks: int, odds: Array) -> tuple[int, float]:
    """Those of the tally `ranks` that peg the most `points`, and the sum of their odds."""
    best, most, part = 0, 0, 0.0
    while ranks:
        rank, lowest = lowest_bit(ranks) >> 2, ranks & -ranks  # the lowest rank, and its own tally
        pegs, ranks = copies(points, rank), ranks - lowest
        # Without a branch: a rank that pegs more replaces the set, and one that pegs as much joins it.
        best = best * (pegs <= most) + lowest * (pegs >= most)
        part = (part if pegs <= most else 0.0) + (odds[rank] if pegs >= most else 0.0)
        most = max(most, pegs)
    return best, part
