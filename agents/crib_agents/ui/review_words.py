"""What both tables say about a review."""

import re
from typing import NamedTuple

from crib_agents.analysis.analyst import Analyst
from crib_agents.analysis.finding import PERSON, printable
from crib_agents.analysis.game_review import GameReview
from crib_agents.analysis.totals import Totals
from crib_agents.analysis.valuation import Interval
from crib_agents.ui.estimates import UNITS, say_opponent, say_what_is_borrowed, show
from crib_agents.ui.opponents import BUILT_IN, short_name
from crib_agents.ui.speech import plural
from crib_env.entered import EnteredGame
from crib_env.record import AnyRecord
from crib_env.replay import Result

LONGEST_NAME = 40
_PATH_OR_COMMAND = re.compile(r"cmd:.*|\S*[/\\]\S*|.*\.(safetensors|zip|py:\w+)(\+search)?")

TREND = {
    "falling": "The trend: your decisions cost less than they did.",
    "rising": "The trend: your decisions cost more than they did.",
    "unclear": "The trend: no change that stands out from chance, in this many games.",
}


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
    their_play = Verdict("Their play", show(rank, theirs, finer=finer), "given up in an average decision.")
    return [
        Verdict(
            "Your play",
            show(rank, yours, finer=finer),
            f"{unit} given up in an average decision; {mistakes}.",
        ),
        their_play
        if review.their_decisions
        else Verdict("Their play", "", "none of their decisions is known."),
        Verdict("Luck", show(rank, luck, sign="+"), f"for you in an average deal, from the cards{unknown}."),
    ]


def player_name(name: str) -> str:
    """An agent goes by the name that the tables give it. Any other name, such as a person's, stays whole."""
    if name in BUILT_IN or _PATH_OR_COMMAND.fullmatch(name):
        return short_name(name)
    name = printable(name)
    return name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 3]}..."


def for_whom(player: str | None) -> str:
    """Such as ", for Greedy"; nothing for the user's own games."""
    return "" if player in (None, PERSON) else f", for {player_name(str(player))}"


def title(review: GameReview) -> str:
    """Such as "Game 2, for Ann: Won 121-98 against Greedy"."""
    return (
        f"Game {review.number}{for_whom(review.player)}: {outcome(review.record, review.result, review.seat)}"
    )


def outcome(record: AnyRecord, result: Result, seat: int) -> str:
    """Such as "Won 121-98 against Greedy"."""
    ending = "Unfinished" if result.winner is None else "Won" if result.winner == seat else "Lost"
    against = f" against {player_name(record.players[1 - seat])}" if record.players else ""
    return f"{ending} {result.scores[seat]}-{result.scores[1 - seat]}{against}"


def place_of(review: GameReview) -> str:
    """Which game it is. A file's name must not be able to steer the terminal."""
    name = printable(review.file.stem) if review.file else ""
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
