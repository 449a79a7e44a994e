"""What both tables say about advice: the move, a reason for it, and the figures with what they mean."""

import json
from collections.abc import Callable
from typing import NamedTuple

from crib_agents.analysis.advice import Advice, Option
from crib_agents.analysis.analyst import SETTLED
from crib_agents.ui.estimates import KIND_NAMES, say_opponent, say_what_is_borrowed, show
from crib_agents.ui.reasons import reason
from crib_env.cards import spell
from crib_env.rules import Rules

RANKED_BY = {
    "win": "the chance to win",
    "points": "game points",
    "skunk": "the chance to skunk them",
    "skunked": "the chance to escape a skunk",
}
SLIGHT = 0.0005  # a chance that would be shown as 0.0%
MOST_NAMED = 3


class Column(NamedTuple):
    heading: str
    meaning: str
    cell: Callable[[Option], str]
    extra: bool = False  # it may be left out for want of room


def situation(advice: Advice) -> list[str]:
    """The position as it was understood."""
    position = advice.position
    role = "dealer" if position.dealer else "pone"
    lines = [f"{spell(position.hand)} as {role}, with {position.my_score} against {position.opp_score}."]
    if position.rules != Rules():
        lines.append(f"The rules are {json.dumps(position.rules.to_json())}.")
    if position.played:
        laid = ", ".join(f"{who} {spell([card])}" for who, card in position.played)
        lines.append(f"Played: {laid}. The count is {advice.view.count}.")
    return lines


def omissions(advice: Advice, to_give: str) -> list[str]:
    """What was made of anything left out. `to_give` names the places for the starter and the discards."""
    notes = []
    if advice.position.cards_missing:
        notes.append(f"Give both {to_give} for closer figures: these average over guesses at them.")
    if advice.position.suits_missing:
        notes.append("Suits were ignored where none was given, so those cards count no flush and no nobs.")
    return notes


def sentences(advice: Advice, agent: str) -> list[str]:
    """The move, then the reason, then whatever qualifies them."""
    best, chosen, verb = advice.best, advice.chosen, "throw" if advice.view.discarding else "play"
    lines = [f"{verb.capitalize()} {spell(best.cards)}.", reason(advice)]
    equals = [spell(option.cards) for option in advice.equals if option.cards != best.cards]
    if equals and len(advice.equals) < len(advice.distinct):
        more = f", or {len(equals) - MOST_NAMED} more" * (len(equals) > MOST_NAMED)
        lines.append(f"Too close to tell from it: {', or '.join(equals[:MOST_NAMED])}{more}.")
    if advice.rank != "win":
        chances = [option.win_chance for option in advice.options]
        settled = max(chances) - min(chances) < SETTLED
        why = "No move changes the chance to win, so the moves" if settled else "The moves"
        lines.append(f"{why} are ranked by {RANKED_BY[advice.rank]}.")
    lines += [*_dissent(advice, verb), *say_what_is_borrowed(advice.analyst)]
    agrees = chosen.cards == best.cards
    return [*lines, f"{agent} agrees." if agrees else f"{agent} would {verb} {spell(chosen.cards)}."]


def _dissent(advice: Advice, verb: str) -> list[str]:
    """A move that is better against one kind of opponent, unless its gain is too small to print."""
    dissent, unit = advice.dissent, " game points" * (advice.rank == "points")
    least = 0.005 if unit else SLIGHT
    if dissent is None or dissent.gain <= least:
        return []
    move, gains = (
        spell(dissent.option.cards),
        f"gains {show(advice.rank, dissent.gain, dissent.gain_ci)}{unit}",
    )
    [other] = (name for kind, name in KIND_NAMES.items() if kind != dissent.against)
    loses = f"loses {show(advice.rank, dissent.cost, dissent.cost_ci)}{unit} against {other} one"
    clearly = dissent.cost_ci[0] > least
    if dissent.against == advice.against:
        but = f"it {loses}" if clearly else "that may not hold against others"
        return [f"{move} {gains} against a player with the champion's very habits, but {but}."]
    though = f"though it {loses}" if clearly else f"and is too close to call against {other} one"
    return [f"Against {KIND_NAMES[dissent.against]} player, {verb} {move} instead: that {gains}, {though}."]


def columns(advice: Advice, *, brief: bool) -> list[Column]:
    """The figures that follow an option's cards. If `brief`, skunks are left out unless they rank it."""
    found = _of_discards(advice.view.dealer) if advice.view.discarding else _OF_PLAYS
    win = f"your chance to win the game after the move, against {say_opponent(advice.analyst)}"
    win += f", ± its 95% interval from playing out {advice.samples:,} hands"
    found = [*found, Column("Win", win, _estimate("win"))]
    if advice.rank == "win" and (brief or not advice.skunks_matter):
        return found
    points = "the game points that you can expect to win, less those that you lose"
    found.append(Column("Points", points, _estimate("points", sign="+"), advice.rank != "points"))
    for rank, meaning in (("skunk", "your chance to skunk them"), ("skunked", "their chance to skunk you")):
        if advice.rank == rank or max(option.figure(rank).value for option in advice.options) >= SLIGHT:
            found.append(Column(rank.capitalize(), meaning, _estimate(rank), extra=advice.rank != rank))
    return found


def _estimate(rank: str, sign: str = "") -> Callable[[Option], str]:
    return lambda option: show(rank, *option.figure(rank), sign=sign)


def _figure(form: str) -> Callable[[Option], str]:
    return lambda option: form.format(**option.figures, net_mean=option.net_mean)


def _of_discards(dealer: bool) -> list[Column]:
    return [
        Column("Hand", "what the four cards kept count, on average", _figure("{hand_mean:.2f}")),
        Column("Range", "the least and the most that they can count", _figure("{hand_min}-{hand_max}"), True),
        Column(
            "Crib",
            f"what {'your' if dealer else 'their'} crib counts, on average",
            _figure("{crib_mean:.2f}"),
        ),
        Column("Net", f"Hand {'plus' if dealer else 'less'} Crib", _figure("{net_mean:z.2f}"), True),
    ]


_OF_PLAYS = [
    Column("Count", "where your card takes the count", _figure("{count}")),
    Column("Pegs", "what it pegs for you", _figure("{points:.2g}")),
    Column("Reply", "what their next card pegs, on average", _figure("{reply_mean:.2f}")),
    Column("Net", "Pegs less Reply", _figure("{net_mean:z.2f}"), True),
]
