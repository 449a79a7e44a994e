"""How both tables write figures and names, and what they say of a review."""

import re
from math import ceil, floor
from typing import NamedTuple

from crib_agents.analysis.analyst import Analyst
from crib_agents.analysis.game_review import GameReview
from crib_agents.analysis.review import PERSON, Totals
from crib_agents.analysis.valuation import Interval
from crib_agents.players import without_controls
from crib_agents.ui import BUILT_IN
from crib_agents.ui.calls import plural
from crib_env.entered import EnteredGame
from crib_env.game import Result
from crib_env.record import AnyRecord

MAX_NAME, LONGEST_NAME = 15, 40  # characters of an agent's name, and of a person's
_PATH_OR_COMMAND = re.compile(r"cmd:.*|\S*[/\\]\S*|.*\.(safetensors|zip|py:\w+)(\+search)?")

TREND = {
    "falling": "The trend: your decisions cost less than they did.",
    "rising": "The trend: your decisions cost more than they did.",
    "unclear": "The trend: no change that stands out from chance, in this many games.",
}

UNITS = {"win": "chance to win", "points": "game points"}  # by ranking
KIND_NAMES = {"strong": "a strong", "ordinary": "an ordinary"}


def show(rank: str, value: float, ci: Interval | None = None, *, sign: str = "", finer: int = 0) -> str:
    """Such as "45.5%", "45.5±2.1%" or "0.12", with `finer` more digits. `sign` is as in a format.

    An interval that ± would take past what is possible is given by its other end, as in ">99.6%".
    """
    scale, digits, unit = (1, 2 + finer, "") if rank == "points" else (100, 1 + finer, "%")
    form, step = f"{sign}z.{digits}f", 10**-digits
    if ci is None or ci[0] == ci[1]:
        return f"{scale * value:{form}}{unit}"
    low, middle, high = (scale * each for each in (ci[0], value, ci[1]))
    reach = max(round(max(middle - low, high - middle), digits), step)
    if unit and round(middle, digits) + reach > scale + step / 2:
        return f">{min(floor(low / step) * step, scale - step):{form}}{unit}"
    if unit and round(middle, digits) - reach < -step / 2 and low >= 0:
        return f"<{ceil(high / step) * step:{form}}{unit}"
    return f"{middle:{form}}±{reach:.{digits}f}{unit}"


def short_name(spec: str) -> str:
    """A name that fits a column and has no control characters. A long path or command keeps its last part."""
    name = without_controls(spec)
    if name in BUILT_IN:
        return name.capitalize()
    if len(name) > MAX_NAME:
        name = re.split(r"[\s/\\]", name.rstrip(" /\\'\""))[-1].replace(".safetensors", "")
    return name[:MAX_NAME] or "Opponent"


def player_name(name: str) -> str:
    """An agent goes by the name that the tables give it. Any other name, such as a person's, stays whole."""
    if name in BUILT_IN or _PATH_OR_COMMAND.fullmatch(name):
        return short_name(name)
    name = without_controls(name)
    return name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 3]}..."


def for_whom(player: str | None) -> str:
    """Such as ", for Greedy"; nothing for the user's own games."""
    return "" if player in (None, PERSON) else f", for {player_name(str(player))}"


def say_opponent(analyst: Analyst) -> str:
    """Such as "a strong player" or "Greedy"."""
    opponent = analyst.opponent
    return short_name(opponent.name) if opponent.given else f"{KIND_NAMES[opponent.kind]} player"


def say_what_is_borrowed(analyst: Analyst) -> list[str]:
    """An agent has no board values of its own, so a sentence says whose it was given."""
    lender = f"{KIND_NAMES[analyst.opponent.kind]} player"
    said = f"{say_opponent(analyst)} plays only this deal: later deals are valued as against {lender}."
    return [said] if analyst.opponent.given else []


# Reviews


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
        words += " A game's cost can pass 100%, since what is given away can be won back and given again."
    return words
