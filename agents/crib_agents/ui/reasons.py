"""One reason for the best move, that a learner can follow.

The look-ahead chooses the move. The reason is the first plain fact that sets it apart from the others.
"""

from collections.abc import Iterator

from crib_agents.analysis.advice import Advice, Option
from crib_env.cards import DECK, RANKS, TEN_CARD, Cards, spell
from crib_env.core.deck import pips
from crib_env.core.engine import SKUNK_MARGIN
from crib_env.core.scoring import fits
from crib_env.model.discarding import STARTERS
from crib_env.show import count_hand

NO_BETTER = "measurably better than another here."
NOTICEABLE = 0.1  # points, so that two means never read the same
PEGGABLE = 2  # points that a hand can fairly hope to peg
LOW = 4  # the highest card that cannot be taken to fifteen


def reason(advice: Advice) -> str:
    best, view = advice.best, advice.view
    if best.figures.get("points", 0) >= view.rules.target - view.my_score:
        return f"It pegs {best.figures['points']:.2g}, and that wins the game."
    others = [option for option in advice.distinct if _ranks(option) != _ranks(best)]
    if not others:
        return "You have no other choice."
    facts = _for_discard(advice) if view.discarding else _for_play(advice, others)
    if len(advice.equals) < len(advice.distinct):
        return next(facts)
    takes_most = best.net_mean >= advice.richest.net_mean and best.figures.get("points", 1) > 0
    return f"{next(facts)} But no move is {NO_BETTER}" if takes_most else f"No move is {NO_BETTER}"


def _ranks(option: Option) -> list[str]:
    return [card[0] for card in option.cards]


def _for_discard(advice: Advice) -> Iterator[str]:
    mine, rival, dealer = advice.best.figures, advice.richest.figures, advice.view.dealer
    hand, crib, other = mine["hand_mean"], mine["crib_mean"], f"throwing {spell(advice.richest.cards)}"
    given_up = advice.richest.net_mean - advice.best.net_mean
    points = f"on average {hand:.1f} in your hand"
    points += f" and {crib:.1f} in your crib" if dealer else f", for {crib:.1f} in their crib"
    if given_up < 0.005:
        yield f"It {'gives you the most points' if dealer else 'does best on balance'}: {points}."

    need, goal = _goal(advice)
    if need <= mine["hand_max"] and all(card[0] != TEN_CARD for card in advice.position.hand):
        enough, else_enough = (_cuts_that_make(need, advice, o.kept) for o in (advice.best, advice.richest))
        cuts = f"with {'all' if enough == STARTERS else enough} of the {STARTERS} starters"
        if enough > else_enough:
            yield f"{goal}. These four make it {cuts}, against {else_enough} after {other}."
    if rival["hand_min"] < mine["hand_min"] < need <= mine["hand_min"] + PEGGABLE:
        yield (
            f"{goal}. These four are sure of {mine['hand_min']}, which leaves only "
            f"{need - mine['hand_min']} to find from the cut or the play."
        )
    pegging = mine["pegging_mean"] - rival["pegging_mean"]
    pegs = f"It keeps better cards for the play than {other}: they peg about {pegging:.1f} more."
    if pegging >= max(given_up, NOTICEABLE):
        yield pegs
    if advice.richest.equal:
        yield f"It is one of the best for points: {points}."
    if hand >= rival["hand_mean"] + NOTICEABLE:
        yield (
            f"It keeps a better hand than {other}, {hand:.1f} on average against {rival['hand_mean']:.1f}, "
            "and at this score that matters more than the crib."
        )
    if (crib - rival["crib_mean"]) * (1 if dealer else -1) >= NOTICEABLE:
        yield (
            f"It gives {'your crib more' if dealer else 'their crib less'} than {other}, {crib:.1f} on "
            f"average against {rival['crib_mean']:.1f}, and at this score that matters more than the hand."
        )
    if pegging >= NOTICEABLE:
        yield pegs
    if mine["hand_min"] > rival["hand_min"]:
        yield f"It keeps a sure {mine['hand_min']}, where {other} may leave you {rival['hand_min']}."
    if mine["hand_max"] > rival["hand_max"]:
        yield f"With the right cut it makes {mine['hand_max']}, and {other} at most {rival['hand_max']}."
    yield f"It is within {max(given_up, 0.1):.1f} of the most points, and does better at this score."


def _goal(advice: Advice) -> tuple[int, str]:
    """The points that the player needs, as a number and in words."""
    best, view = advice.best, advice.view
    need, first = view.rules.target - view.my_score, ", and count first" * (not view.dealer)
    if advice.rank in ("points", "skunked") and need > SKUNK_MARGIN and best.skunked_chance > best.win_chance:
        return need - SKUNK_MARGIN, f"You need {need - SKUNK_MARGIN} to escape the skunk{first}"
    return need, f"You need {need}{first}"


def _cuts_that_make(need: int, advice: Advice, kept: Cards) -> int:
    letters = 1 if advice.position.suits_missing else 2  # no suit is made up
    hand = [card[:letters] for card in kept]
    return sum(count_hand(hand, cut[:letters]).total >= need for cut in DECK if cut not in advice.view.hand)


def _for_play(advice: Advice, others: list[Option]) -> Iterator[str]:
    best = advice.best
    count, points, reply = int(best.figures["count"]), best.figures["points"], _reply(best)
    greedy = max(others, key=lambda option: option.figures["points"])
    if greedy.figures["points"] > points:
        taking = f"Taking {greedy.figures['points']:.2g} with {spell(greedy.cards)}"
        if _reply(greedy) >= reply + NOTICEABLE:
            yield (
                f"{taking} invites a bigger reply, {_reply(greedy):.1f} on average against {reply:.1f}, and "
                "here it matters more to stop them than to peg."
            )
        yield f"{taking} would leave you worse cards for the rest of the play."
    if points and any(card[0] == TEN_CARD for card in advice.position.cards) and points != _of_count(count):
        yield f"It pegs {points:.2g}, on average over what the ten-cards may be."
    if points:
        yield f"It pegs {points:.0f}, for {_scored(advice, count, int(points))}."

    riskiest = max(others, key=_reply)
    if reply <= min(map(_reply, others)):
        yield from _safety(best, riskiest, "It is the safest card")
    rank, kept = best.cards[0][0], [card[0] for card in best.kept]
    if rank != TEN_CARD and rank in kept and fits(count + _pips(rank), RANKS.index(rank)):
        yield "If they pair it, you can lay a third for six."
    if 15 - count in (_pips(held) for held in kept if _pips(held) < 10):
        yield "If they make fifteen, you can pair their card."
    if _pips(lowest := min(kept, key=_pips)) <= LOW < _pips(rank):
        yield f"It saves your {lowest.replace('A', 'ace')} for a go or 31 later."
    yield from _safety(best, riskiest, "It is fairly safe")
    yield "It leaves you the best cards for the rest of the play."


def _safety(best: Option, riskiest: Option, claim: str) -> Iterator[str]:
    count = best.figures["count"]
    if count <= LOW:
        claim = f"No card makes fifteen from {count}"
    elif riskiest.figures["count"] < 15 < count:
        claim = "It takes the count past fifteen"
    if _reply(riskiest) >= _reply(best) + NOTICEABLE:
        yield (
            f"{claim}: their next card pegs {_reply(best):.1f} on average, against {_reply(riskiest):.1f} "
            f"after {spell(riskiest.cards)}."
        )


def _reply(option: Option) -> float:
    return option.figures["reply_mean"]


def _scored(advice: Advice, count: int, points: int) -> str:
    """The names of what the best card pegs."""
    made = ["fifteen" if count == 15 else "31"] if _of_count(count) else []
    if rest := points - _of_count(count):
        paired = advice.view.pile[-1][0] == advice.best.cards[0][0]
        made.append({2: "a pair", 6: "three of a kind", 12: "four of a kind"}[rest] if paired else "a run")
    return " and ".join(made)


def _of_count(count: int) -> int:
    """What reaching the count pegs by itself."""
    return 2 * (count in (15, 31))


def _pips(rank: str) -> int:
    return int(pips(RANKS.index(rank.replace(TEN_CARD, "K"))))
