"""Advice in words, for both tables: the move, one reason for it, and a column for each figure.

The reason is the cause of the best move's lead over the most tempting move that is clearly worse. The
roll-outs give the cause. Here it is put into words, with the figure that shows it best.
"""

import json
from collections.abc import Callable, Iterator
from math import inf
from typing import NamedTuple

from crib_agents.analysis.advice import Advice, Contrast, Option
from crib_agents.analysis.analyst import SETTLED
from crib_agents.analysis.valuation import result_weights_for
from crib_agents.ui.words import KIND_NAMES, say_opponent, say_what_is_borrowed, show
from crib_env.cards import spell, spell_play
from crib_env.core.engine import SKUNK_MARGIN
from crib_env.core.scoring import MAX_SHOW, count_points
from crib_env.rules import Rules
from crib_env.statistics.board import NO_SKUNK, SKUNKS, WINS

LOW = 4  # the highest card that cannot be taken to fifteen

CLAIMS = {
    "pegging out": "is better for pegging out",
    "their pegging out": "is better at stopping them from pegging out",
    "pegging": "pegs better",
    "their pegging": "gives away less in the play",
    "hand": "keeps a better hand",
    "your crib": "makes a better crib for you",
    "their crib": "gives their crib less",
}
# By ranking: how a sentence gives the figure that orders the moves.
OUTCOMES = {
    "win": "you win {} of the time",
    "points": "you can expect {} game points",
    "skunk": "you skunk them {} of the time",
    "skunked": "you are skunked {} of the time",
}

RANKED_BY = {
    "win": "the chance to win",
    "points": "game points",
    "skunk": "the chance to skunk them",
    "skunked": "the chance to escape a skunk",
}
SLIGHT = 0.0005  # a chance that would be shown as 0.0%
MOST_NAMED = 3


def situation(advice: Advice) -> list[str]:
    """The position as it was understood."""
    position = advice.position
    role = "dealer" if position.dealer else "pone"
    lines = [f"{spell(position.hand)} as {role}, with {position.my_score} against {position.opp_score}."]
    if position.rules != Rules():
        lines.append(f"The rules are {json.dumps(position.rules.to_json())}.")
    if position.played:
        lines.append(f"Played: {spell_play(position.played)}. The count is {advice.view.count}.")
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
    move = spell(dissent.option.cards)
    gains = f"gains {show(advice.rank, dissent.gain, dissent.gain_ci)}{unit}"
    [other] = (name for kind, name in KIND_NAMES.items() if kind != dissent.against)
    loses = f"loses {show(advice.rank, dissent.cost, dissent.cost_ci)}{unit} against {other} one"
    clearly = dissent.cost_ci[0] > least
    if dissent.against == advice.against:
        but = f"it {loses}" if clearly else "that may not hold against others"
        return [f"{move} {gains} against a player with the champion's very habits, but {but}."]
    though = f"though it {loses}" if clearly else f"and is too close to call against {other} one"
    return [f"Against {KIND_NAMES[dissent.against]} player, {verb} {move} instead: that {gains}, {though}."]


# The reason


class Evidence(NamedTuple):
    """A figure of the best move and of its rival, as they are printed."""

    words: str  # with a place for the first
    mine: str
    theirs: str
    goal: str = ""  # a sentence that comes before
    is_mean: bool = False


def reason(advice: Advice) -> str:
    best, view, contrast = advice.best, advice.view, advice.contrast
    if not view.discarding and (points := _sure_points(best)) >= view.rules.target - view.my_score:
        return f"It pegs {points}, and that wins the game."
    if len({tuple(card[0] for card in option.cards) for option in advice.options}) == 1:
        return "You have no other choice."
    if contrast is None:
        if len(advice.equals) < len(advice.distinct):
            return "No other move is clearly better against every kind of player."
        return "No move is measurably better than another here."
    rival = contrast.rival
    words, mine, theirs, goal, is_mean = next(each for each in _evidence(advice, contrast) if each)
    taken, offered = (option.figures.get("points", 0) for option in (best, rival))
    passes = f"It passes up {offered:.2g} with {spell(rival.cards)}." * (offered > taken)
    other = f"{'throwing ' * view.discarding}{spell(rival.cards)}"
    why = f"{_claim(advice, contrast, is_mean)}: {words.format(mine)}, against {theirs} after {other}."
    return " ".join(filter(None, (goal, passes, why)))


def _claim(advice: Advice, contrast: Contrast, by_mean: bool) -> str:
    best, rival, cause = advice.best, contrast.rival, contrast.cause
    if cause == "pegging" and _explains(contrast, "points") and isinstance(best.figures["points"], int):
        return f"It pegs {best.figures['points']}, for {_scored(advice)}"
    leads_low = not advice.view.discarding and best.figures["count"] <= LOW < rival.figures["count"]
    if cause == "their pegging" and _explains(contrast, "reply_mean") and leads_low and not advice.view.pile:
        return f"No card makes fifteen from {best.figures['count']}"
    claim = CLAIMS[f"{'your' if advice.view.dealer else 'their'} crib" if cause == "crib" else cause]
    return f"It {claim}" if by_mean or "pegging out" in cause else f"At this score it {claim}"


def _explains(contrast: Contrast, key: str) -> bool:
    """Whether the next card makes at least half of the difference to what a player pegs in all."""
    if key not in contrast.best.figures:
        return False
    mine, theirs = contrast.means[contrast.cause]
    gap = contrast.best.figures[key] - contrast.rival.figures[key]
    return (gap if key == "points" else -gap) >= max(abs(mine - theirs) / 2, 0.1)


def _evidence(advice: Advice, contrast: Contrast) -> Iterator[Evidence | None]:
    """From the most telling: a way to win or lose this deal, a skunk, a mean, and the figure that ranks."""
    view, cause, (best, rival) = advice.view, contrast.cause, (advice.best, contrast.rival)
    need, their_need = (view.rules.target - score for score in (view.my_score, view.opp_score))
    weights, first = result_weights_for(advice.rank, view.rules), ", and count first"
    mine = cause in ("pegging out", "pegging", "hand") or (cause == "crib" and view.dealer)
    who, sign, goal = ("you", 1, f"You need {need}") if mine else ("they", -1, f"They need {their_need}")

    def chance(words: str, pair: tuple[float, float], sign: int, weight: float, goal: str) -> Evidence | None:
        """If it favours the best move by enough to account for half of the cause's effect."""
        gap, shown = sign * (pair[0] - pair[1]), [show("win", each) for each in pair]
        enough = gap > 0 and gap * weight >= contrast.effect / 2 and shown[0] != shown[1]
        return Evidence(words, shown[0], shown[1], goal) if enough else None

    def points(words: str, pair: tuple[float, float]) -> Evidence | None:
        shown = [f"{each:.1f}" for each in pair]
        enough = sign * (pair[0] - pair[1]) > 0 and shown[0] != shown[1]
        return Evidence(f"{words} {{}} on average", shown[0], shown[1], is_mean=True) if enough else None

    def of_both(name: str) -> tuple[float, float]:
        return (best.figures | vars(best))[name], (rival.figures | vars(rival))[name]

    if "pegging out" in cause:
        yield chance(f"{who} peg out {{}} of the time", contrast.means[cause], sign, inf, f"{goal}.")
    else:
        counts = contrast.means["counting out" if mine else "their counting out"]
        goal += first * (mine != view.dealer)
        yield chance(f"{who} count out {{}} of the time", counts, sign, weights[WINS], f"{goal}.")
    short = need - SKUNK_MARGIN
    escape = f"You need {short} to escape the skunk." * (0 < short <= MAX_SHOW)
    yield chance(OUTCOMES["skunked"], of_both("skunked_chance"), -1, weights[NO_SKUNK], escape)
    yield chance(OUTCOMES["skunk"], of_both("skunk_chance"), 1, weights[SKUNKS], "")
    if cause in ("hand", "crib"):
        yield points("your hand counts" if cause == "hand" else "the crib counts", of_both(f"{cause}_mean"))
    elif cause == "their pegging" and _explains(contrast, "reply_mean"):
        yield points("their next card pegs", of_both("reply_mean"))
    elif "pegging out" not in cause:
        yield points(f"{'from here ' * (not view.discarding)}{who} peg", contrast.means[cause])
    figures = (
        show(advice.rank, *each.figure(advice.rank), sign="+" * (advice.rank == "points"))
        for each in (best, rival)
    )
    yield Evidence(OUTCOMES[advice.rank], next(figures), next(figures))


def _sure_points(option: Option) -> int:
    """Its points are a whole number, unless they are a mean over what some ten-cards may be."""
    points = option.figures["points"]
    return points if isinstance(points, int) else int(count_points(int(option.figures["count"])))


def _scored(advice: Advice) -> str:
    """The names of what the best card pegs."""
    count, points = int(advice.best.figures["count"]), int(advice.best.figures["points"])
    made = ["fifteen" if count == 15 else "31"] if count_points(count) else []
    if rest := points - count_points(count):
        paired = advice.view.pile[-1][0] == advice.position.guessed(advice.best.cards)[0][0]
        made.append({2: "a pair", 6: "three of a kind", 12: "four of a kind"}[rest] if paired else "a run")
    return " and ".join(made)


# The figures


class Column(NamedTuple):
    heading: str
    meaning: str
    cell: Callable[[Option], str]
    extra: bool = False  # it may be left out for want of room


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
    crib = f"what {'your' if dealer else 'their'} crib counts, on average"
    return [
        Column("Hand", "what the four cards kept count, on average", _figure("{hand_mean:.2f}")),
        Column("Range", "the least and the most that they can count", _figure("{hand_min}-{hand_max}"), True),
        Column("Crib", crib, _figure("{crib_mean:.2f}")),
        Column("Net", f"Hand {'plus' if dealer else 'less'} Crib", _figure("{net_mean:z.2f}"), True),
    ]


_OF_PLAYS = [
    Column("Count", "where your card takes the count", _figure("{count}")),
    Column("Pegs", "what it pegs for you", _figure("{points:.2g}")),
    Column("Reply", "what their next card pegs, on average", _figure("{reply_mean:.2f}")),
    Column("Net", "Pegs less Reply", _figure("{net_mean:z.2f}"), True),
]
