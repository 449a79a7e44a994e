"""Chances and game points as text. One that is not certain has its interval."""

from math import ceil, floor

from crib_agents.analysis.analyst import Analyst
from crib_agents.analysis.valuation import Interval
from crib_agents.ui.opponents import short_name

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


def say_opponent(analyst: Analyst) -> str:
    """Such as "a strong player" or "Greedy"."""
    opponent = analyst.opponent
    return short_name(opponent.name) if opponent.given else f"{KIND_NAMES[opponent.kind]} player"


def say_what_is_borrowed(analyst: Analyst) -> list[str]:
    """An agent has no board values of its own, so a sentence says whose it was given."""
    lender = f"{KIND_NAMES[analyst.opponent.kind]} player"
    said = f"{say_opponent(analyst)} plays only this deal: later deals are valued as against {lender}."
    return [said] if analyst.opponent.given else []
