"""What both tables say about advice and reviews: a move, its reason, and figures with their meanings."""

import json
import re
from collections.abc import Callable
from typing import NamedTuple

from crib_agents.analysis.advice import Advice, Option
from crib_agents.analysis.analyst import SETTLED, Analyst
from crib_agents.analysis.game_review import GameReview
from crib_agents.analysis.review import PERSON, Totals
from crib_agents.analysis.valuation import Interval
from crib_agents.players import without_controls
from crib_agents.ui.calls import plural
from crib_agents.ui.match import BUILT_IN, short_name
from crib_agents.ui.reasons import KIND_NAMES, UNITS, reason, say_opponent, say_what_is_borrowed, show
from crib_env.cards import spell
from crib_env.entered import EnteredGame
from crib_env.game import Result
from crib_env.record import AnyRecord
from crib_env.rules import Rules

RANKED_BY = {
    "win": "the chance to win",
    "points": "game points",
    "skunk": "the chance to skunk them",
    "skunked": "the chance to escape a skunk",
}
SLIGHT = 0.0005  # a chance that would be shown as 0.0%
MOST_NAMED = 3

LONGEST_NAME = 40
_PATH_OR_COMMAND = re.compile(r"cmd:.*|\S*[/\\]\S*|.*\.(safetensors|zip|py:\w+)(\+search)?")

TREND = {
    "falling": "The trend: your decisions cost less than they did.",
    "rising": "The trend: your decisions cost more than they did.",
    "unclear": "The trend: no change that stands out from chance, in this many games.",
}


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


class Verdict(NamedTuple):
    title: str
    figure: str
    meaning: str


def say_cost(analyst: Analyst, cost: float, ci: Interval | None = None) -> str:
    """The cost of a mistake, with as many digits as it takes not to read as nothing."""
    finer = next((n for n in range(6) if show(analyst.rank, cost, finer=n).strip("0.%")), 0)
    return show(analyst.rank, cost, ci, finer=finer)


def cost_note(analyst: Analyst) -> str:
    note = (
        f"Cost is the {UNITS[analyst.rank]} that a move gave up against {say_opponent(analyst)}, if another "
        "was clearly better against both strong and ordinary players, ± its 95% interval. Best is the move "
        "that advice gives."
    )
    return " ".join([note, *say_what_is_borrowed(analyst)])


def sums_note(analyst: Analyst) -> str:
    worth = "your chance to win" if analyst.rank == "win" else "the game points that you could expect"
    return (
        f"Before and After are {worth}, as each deal began and ended. The change is what your play cost, "
        "what the opponent's gave you, and luck."
    )


def verdicts(review: GameReview) -> list[Verdict]:
    """Skill and luck as means, since a game's sums can pass 100%: a chance given away can be won back."""
    yours, theirs, luck = review.means.values()
    mistakes = f"{plural(len(review.mistakes), 'mistake')} in {plural(len(review.choices), 'decision')}"
    unknown = ", and any play that was not entered" * isinstance(review.record, EnteredGame)
    rank = review.analyst.rank
    unit, finer = ("of chance to win", 0) if rank == "win" else ("game points", 1)
    their_play = show(rank, theirs, finer=finer), "given up in an average decision."
    if not review.their_decisions:
        their_play = "", "none of their decisions is known."
    your_play = show(rank, yours, finer=finer), f"{unit} given up in an average decision; {mistakes}."
    return [
        Verdict("Your play", *your_play),
        Verdict("Their play", *their_play),
        Verdict("Luck", show(rank, luck, sign="+"), f"for you in an average deal, from the cards{unknown}."),
    ]


def player_name(name: str) -> str:
    """An agent goes by the name that the tables give it. Any other name, such as a person's, stays whole."""
    if name in BUILT_IN or _PATH_OR_COMMAND.fullmatch(name):
        return short_name(name)
    name = without_controls(name)
    return name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 3]}..."


def for_whom(player: str | None) -> str:
    """Such as ", for Greedy"; nothing for the user's own games."""
    return "" if player in (None, PERSON) else f", for {player_name(str(player))}"


def title(review: GameReview) -> str:
    """Such as "Game 2, for Ann: Won 121-98 against Greedy"."""
    how = outcome(review.record, review.result, review.seat)
    return f"Game {review.number}{for_whom(review.player)}: {how}"


def outcome(record: AnyRecord, result: Result, seat: int) -> str:
    """Such as "Won 121-98 against Greedy"."""
    ending = "Unfinished" if result.winner is None else "Won" if result.winner == seat else "Lost"
    against = f" against {player_name(record.players[1 - seat])}" if record.players else ""
    return f"{ending} {result.scores[seat]}-{result.scores[1 - seat]}{against}"


def place_of(review: GameReview) -> str:
    """Which game it is. A file's name must not be able to steer the terminal."""
    name = without_controls(review.file.stem) if review.file else ""
    return f"{name} game {review.number}".strip()


def standing(totals: Totals, analyst: Analyst) -> str:
    unfinished = totals.games - totals.won - totals.lost
    words = (
        f"{plural(totals.games, 'game')}: {totals.won} won, {totals.lost} lost"
        f"{f', {unfinished} unfinished' * bool(unfinished)}. {cost_note(analyst)}"
    )
    if analyst.rank == "win":
        words += " A game's can pass 100%, since what is given away can be won back and given again."
    return words
