"""One reason for the best move: the cause of its lead over the most tempting move that is clearly worse.

The roll-outs give the cause. This puts it into words, with the figure that shows it best.
"""

from collections.abc import Iterator
from math import ceil, floor, inf
from typing import NamedTuple

from crib_agents.analysis.advice import Advice, Contrast, Option
from crib_agents.analysis.analyst import Analyst
from crib_agents.analysis.valuation import Interval, result_weights_for
from crib_agents.ui.match import short_name
from crib_env.cards import spell
from crib_env.core.engine import SKUNK_MARGIN
from crib_env.core.scoring import MAX_SHOW, count_points
from crib_env.statistics.board import NO_SKUNK, SKUNKS, WINS

UNITS = {"win": "chance to win", "points": "game points"}  # by ranking
KIND_NAMES = {"strong": "a strong", "ordinary": "an ordinary"}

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


def say_opponent(analyst: Analyst) -> str:
    """Such as "a strong player" or "Greedy"."""
    opponent = analyst.opponent
    return short_name(opponent.name) if opponent.given else f"{KIND_NAMES[opponent.kind]} player"


def say_what_is_borrowed(analyst: Analyst) -> list[str]:
    """An agent has no board values of its own, so a sentence says whose it was given."""
    lender = f"{KIND_NAMES[analyst.opponent.kind]} player"
    said = f"{say_opponent(analyst)} plays only this deal: later deals are valued as against {lender}."
    return [said] if analyst.opponent.given else []
