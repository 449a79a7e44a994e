"""Whether the reasons of advice are true, by deals that agents play out from hidden cards dealt at random."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import cycle, islice

import numpy as np

from benchmarks.figure import Figure
from benchmarks.played_out import SEED, Rng, close_finish, elsewhere, late, positions, skunk_line
from benchmarks.playouts import finished_deals
from crib_agents import advise, load
from crib_agents.analysis.advice import Advice
from crib_agents.analysis.valuation import board_for
from crib_agents.rollouts.playouts import effects, endings_of
from crib_agents.ui.reasons import reason
from crib_env import Agent, SeatView
from crib_env.cards import scan_cards
from crib_env.core import engine
from crib_env.jit import Array

POSITIONS, DEALS, FOLDS = 2000, 512, 16
ERRORS = 4  # a true claim is this many standard errors out about once in 1,000

_REASON = re.compile(
    r"(?P<goals>(?:[^:.]+\. )*)(?P<claim>[^:.]+): (?P<words>\D+?) (?P<mine>[-+<>\d.±%]+) [a-z ]+, "
    r"against (?P<theirs>\S+) after (?:throwing )?(?P<rival>.+)\."
)
# Each claim, and the cause that it names.
_CAUSES = {
    "it is better for pegging out": "pegging out",
    "it is better at stopping them": "their pegging out",
    "it pegs": "pegging",
    "it gives away less": "their pegging",
    "no card makes fifteen": "their pegging",
    "it keeps a better hand": "hand",
    "it makes a better crib": "crib",
    "it gives their crib less": "crib",
}


def measure() -> Iterator[Figure]:
    found = list(islice(verdicts(np.random.default_rng(SEED)), POSITIONS))
    false = [fault for _, fault in found if fault]
    for fault in false:
        print(fault)
    yield Figure(f"false reasons, in {POSITIONS:,} positions", 100 * len(false) / POSITIONS, "%", at_most=0.5)
    for cause, n in Counter(cause for cause, _ in found).most_common():
        yield Figure(f"  the cause is {cause}", n, "times")


def verdicts(rng: Rng, samples: int | None = None) -> Iterator[tuple[str, str | None]]:
    """Each reason's cause, and what is false in it. Three in four are near the finish or a skunk line."""
    champion = load("champion")
    for setting in cycle((close_finish, skunk_line, late, elsewhere)):
        decision, hidden = next(positions(champion, champion, setting, DEALS, rng))
        advice = advise(SeatView.from_core(decision.view[0]), samples=samples)
        cause, fault = check(advice, hidden, champion)
        yield cause, fault and f"{fault}: {reason(advice)} {advice.position}"


def check(advice: Advice, hidden: Array, champion: Agent) -> tuple[str, str | None]:
    """It goes by the words, and not by what they were made from. `hidden` are games at the position."""
    view, said = advice.view, reason(advice)

    def played(cards: tuple[str, ...]) -> Array:
        return finished_deals(hidden, view.action_for(cards), champion, champion)

    if said.endswith("wins the game."):
        return "none", None if (played(advice.best.cards)["winner"] == 0).all() else "it does not win"
    if not (parts := _REASON.fullmatch(said)):
        return "none", None if said.startswith("No ") else "it cannot be read"
    [cause] = (cause for claim, cause in _CAUSES.items() if claim in parts["claim"].lower())
    both = played(advice.best.cards), played(scan_cards(parts["rival"]))

    for who, need, skunk in re.findall(r"(You|They) need (\d+)( to escape)?", parts["goals"]):
        if int(need) + 30 * bool(skunk) != view.rules.target - (view.my_score, view.opp_score)[who == "They"]:
            return cause, "the need is wrong"
    if cause in ("hand", "crib") and not any(_counted(games, cause).any() for games in both):
        return cause, f"the {cause} is never counted"
    for games, text in zip(both, (parts["mine"], parts["theirs"]), strict=True):
        values = _figure(parts["words"], games, view)
        if values is not None and not _agrees(text, values, advice.samples):
            return cause, f"it was {values.mean():.3f}"

    board = board_for(advice.rank, view.rules, "strong")
    one, other = (endings_of(games, np.ones(len(games)), view.to_core()[0]) for games in both)
    folds = [effects(one[n::FOLDS].copy(), other[n::FOLDS].copy(), board) for n in range(FOLDS)]
    for rival in folds[0]:
        excess = np.array([fold[rival] - fold[cause] for fold in folds])  # type: ignore[index]
        if excess.mean() > ERRORS * excess.std(ddof=1) / FOLDS**0.5 + 1e-9:
            return cause, f"{rival} matters more"
    return cause, None


def _events(games: Array) -> tuple[Array, ...]:
    """Each column of the engine's log, by [game, event]. An event that did not happen has the reason -1."""
    seats, reasons, points, laid = np.moveaxis(games["events"], 2, 0)
    return seats, np.where(np.arange(seats.shape[1]) < games["n_events"][:, None], reasons, -1), points, laid


def _counted(games: Array, part: str) -> Array:
    seats, reasons, _, _ = _events(games)
    mine = (reasons == engine.SHOW_HAND) & (seats == 0)
    return np.asarray((mine if part == "hand" else reasons == engine.SHOW_CRIB).any(axis=1))


def _figure(words: str, games: Array, view: SeatView) -> Array | None:
    """In each game, what the words speak of. Chances of the whole game are left to `calibration`."""
    seats, reasons, points, laid = _events(games)
    seat, in_show = int("they" in words or "their" in words), (reasons >= engine.SHOW_HAND).any(axis=1)
    pegged = points * (seats == seat) * (reasons >= engine.PEG_COUNT) * (reasons <= engine.PEG_GO)
    if words.endswith(" out"):
        return 100.0 * (games["winner"] == seat) * (in_show == ("count" in words))
    if words.endswith(" peg"):
        return (pegged * (laid > len(view.played))).sum(axis=1)
    if words == "their next card pegs":
        return (pegged * (laid == len(view.played) + 2) * (reasons != engine.PEG_GO)).sum(axis=1)
    if words == "your hand counts":
        return np.array([engine.hand_points(game, 0, game["starter"]) for game in games])
    if words == "the crib counts":
        return np.array([engine.crib_points(game, game["starter"]) for game in games])
    return None


def _agrees(text: str, values: Array, samples: int) -> bool:
    """Both are samples. Once hands are weighed, the advice's may be worth only an eighth of their number."""
    spread = max(values.std(), 10 if "%" in text else 0.5)
    error = spread * (1 / len(values) + 8 / samples) ** 0.5
    return bool(abs(float(text.rstrip("%")) - values.mean()) <= ERRORS * error + 0.05)
