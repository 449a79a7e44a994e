"""A game as it is called at the table: one call for each thing that a player does, says or pegs.

The engine finds the points. This only says them, in the words that players use.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, groupby
from typing import TypeAlias

from crib_agents.ui import OPPONENT, YOU
from crib_env.cards import Cards, Show, sort_cards
from crib_env.core.engine import DOUBLE_SKUNK_MARGIN, SKUNK_MARGIN
from crib_env.game import Event, Game, Result

NINETEEN = 19  # no hand can count it, so players say it for nothing

_SMALL = (
    *("nothing", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven"),
    *("twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"),
)
_TENS = {2: "twenty", 3: "thirty"}
_ALIKE = {2: "a pair", 3: "a pair royal", 4: "a double pair royal"}

Pegs: TypeAlias = tuple[tuple[int, int], tuple[int, int]]  # by seat, the holes of a player's two pegs

_SCORED_BY_A_CARD = ("fifteen", "thirty_one", "pair", "run")
_WORDS = {
    "three_for_last": "Three for last.",
    "heels": "Two for his heels.",
    "says_go": "Go.",
    "go": "One for the go.",
    "last_card": "One for last card.",
    "starter": "The starter.",
}


@dataclass(frozen=True)
class Call:
    """One thing that both players see and hear. It never holds a hidden card."""

    kind: str  # "cut" for the cut for deal, or else the kind of its first event
    seat: int
    deal: int
    words: str
    pegs: Pegs  # after the call
    points: int = 0
    cards: Cards = ()
    count: int = 0
    show: Show | None = None
    scoring: Cards = ()  # in the play, the cards that make its points

    @property
    def scores(self) -> tuple[int, int]:
        return max(self.pegs[0]), max(self.pegs[1])


@dataclass(frozen=True)
class Phrase:
    """One step in counting a hand, such as "fifteen four", with the cards that it is about."""

    name: str  # "a fifteen"
    words: str  # "fifteen four"
    short: str  # "15-4", for where there is little room
    cards: Cards
    points: int


@dataclass(frozen=True)
class Standing:
    """The game points of some games. With a `goal` they are a match, which the first to reach it wins."""

    games: Sequence[Game | Result]
    goal: int | None
    opponent: str = ""

    @property
    def points(self) -> list[int]:
        """By seat."""
        return [sum(game.game_points for game in self.games if game.winner == seat) for seat in range(2)]

    @property
    def winner(self) -> int | None:
        most = max(self.points)
        return self.points.index(most) if self.goal is not None and most >= self.goal else None

    @property
    def finished(self) -> bool:
        """Whether the match is won. With no goal, whether the latest game is over."""
        return (self.games[-1].winner if self.goal is None else self.winner) is not None

    @property
    def words(self) -> str:
        """They are empty for a single game that is not part of a match."""
        points = f"you {self.points[YOU]}, {self.opponent} {self.points[OPPONENT]}"
        if self.goal is None:
            return f"Game points: {points}." if len(self.games) > 1 else ""
        if self.winner is None:
            return f"Match to {self.goal}: {points}."
        return f"{_does(self.winner, self.opponent, 'win')} the match: {points}."


def calls_of(game: Game, opponent: str) -> list[Call]:
    """The game so far. Later moves only add calls to the list."""
    yours, theirs = game.start_scores or (0, 0)
    pegs: Pegs = ((yours, 0), (theirs, 0))
    first = _does(game.first_dealer, opponent, "deal") + " first."
    words = f"Low card deals. {first}" if game.cut else first
    calls = [Call("cut", game.first_dealer, 0, words, pegs, cards=game.cut or ())]
    for event, *scored in _grouped(game.events):
        last = (event, *scored)[-1]
        pegs = _leapfrog(pegs, event.seat, last.scores[event.seat])
        points = event.points + sum(score.points for score in scored)
        words = _words(game, event, scored, opponent)
        scoring = max((score.cards for score in scored), key=len, default=())  # all are ends of the pile
        said = event.kind, event.seat, event.deal, words
        calls.append(Call(*said, pegs, points, event.cards, event.count, event.show, scoring))
    return calls


def show_title(call: Call, opponent: str) -> str:
    """Such as "Your crib"."""
    return f"Your {call.kind}" if call.seat == YOU else f"{opponent}'s {call.kind}"


def skunk_lines(target: int) -> dict[str, int]:
    """The last hole in which a loser is skunked, and double skunked, where the board has one."""
    lines = {"skunk": target - SKUNK_MARGIN - 1, "double skunk": target - DOUBLE_SKUNK_MARGIN - 1}
    return {name: hole for name, hole in lines.items() if hole > 0}


def _grouped(events: list[Event]) -> list[list[Event]]:
    """A card and all that it scores are said, and pegged, as one."""
    groups: list[list[Event]] = []
    for event in events:
        if event.kind in _SCORED_BY_A_CARD:
            groups[-1].append(event)
        else:
            groups.append([event])
    return groups


def _leapfrog(pegs: Pegs, seat: int, score: int) -> Pegs:
    """The back peg jumps over the front one, which stays to show the score before."""
    first, second = pegs[seat]
    if score == max(first, second):
        return pegs
    moved = (score, second) if first <= second else (first, score)
    return (moved, pegs[OPPONENT]) if seat == YOU else (pegs[YOU], moved)


def _words(game: Game, event: Event, scored: list[Event], opponent: str) -> str:
    if event.show:
        return say_show(event.show)
    match event.kind:
        case "play":
            return say_play(event.count, scored)
        case "deal":
            return f"{_does(event.seat, opponent, 'deal')}."
        case "discard":
            return f"{_does(event.seat, opponent, 'throw')} two cards to the crib."
        case "win":
            return _result(game, event.seat, opponent)
    return _WORDS[event.kind]


def _result(game: Game, winner: int, opponent: str) -> str:
    won, lost = game.scores[winner], game.scores[1 - winner]
    short_of = [name for name, hole in skunk_lines(game.rules.target).items() if lost <= hole]
    skunk = f"a {short_of[-1]}, " if short_of else ""
    worth = plural(game.game_points, "game point")
    return f"{_does(winner, opponent, 'win')}, {won} to {lost}: {skunk}{worth}."


def _does(seat: int, opponent: str, verb: str) -> str:
    return f"You {verb}" if seat == YOU else f"{opponent} {verb}s"


def number(n: int) -> str:
    """A count or a score of up to 39, in words."""
    if n < len(_SMALL):
        return _SMALL[n]
    tens, units = divmod(n, 10)
    return _TENS[tens] + (f"-{_SMALL[units]}" if units else "")


def plural(n: int, thing: str) -> str:
    return f"{n} {thing}{'s' * (n != 1)}"


def phrases(show: Show) -> list[Phrase]:
    """The count of a hand or crib, with its running total. Three or four of a kind are said at once."""
    said: list[Phrase] = []
    total = 0
    for name, cards, points in _named(show):
        total += points
        short = f"{name.partition(' of ')[0].partition(' ')[2]} {total}"  # "a run of three" becomes "run"
        if name == "a fifteen":
            words, short = f"fifteen {number(total)}", f"15-{total}"
        elif name == "his nobs":
            words = "one for his nobs" + (f" is {number(total)}" if said else "")
        else:
            words = f"{name} is {number(total)}"
        said.append(Phrase(name, words, short, cards, points))
    return said


def say_show(show: Show) -> str:
    """Such as "Fifteen two, fifteen four, and a pair is six." """
    said = phrases(show)
    if not said:
        return "Nineteen: no score."
    words = [phrase.words for phrase in said]
    if len(said) > 1 and said[-1].name != "a fifteen":
        words[-1] = f"and {words[-1]}"
    return ", ".join(words).capitalize() + "."


def say_play(count: int, scored: Sequence[Event]) -> str:
    """What a player says on laying a card that makes `count` and has `scored`."""
    words, total = number(count), 0
    for event in scored:
        if event.kind in ("fifteen", "thirty_one"):
            words += f"{' for' * (event.kind == 'thirty_one')} {number(event.points)}"
        else:
            name = _name(event.kind, event.cards)
            words += f", and {name} {'is' if total else 'for'} {number(total + event.points)}"
        total += event.points
    return words.capitalize() + "."


def judge_claim(show: Show, claimed: int) -> str:
    """The answer to a player who counts `show` as `claimed`."""
    if claimed == NINETEEN and show.total == 0:
        return "Right: nineteen, or no score."
    said = f"You said {claimed}"
    if claimed == NINETEEN and show.total < NINETEEN / 2:  # for a bigger hand, 19 is more likely a miscount
        said, claimed = f"{said}, which means no score", 0
    short = show.total - claimed
    if short == 0:
        return f"Right: {show.total}."
    if short < 0:
        return f"{said}, but it is only {show.total}: {-short} too many."
    verdict = f"{said}, but it is {show.total}. You missed {short}"
    ways = _ways_to_miss(show, short)
    return f"{verdict}: {', or '.join(ways)}." if 0 < len(ways) <= 3 else f"{verdict}."


def _ways_to_miss(show: Show, points: int) -> list[str]:
    """Each choice of combinations that is worth `points`. A total cannot tell which was overlooked."""
    single = [(_name(c.kind, c.cards), c.points) for c in show.combinations]
    chosen = (some for n in range(1, len(single) + 1) for some in combinations(single, n))
    ways = dict.fromkeys(some for some in chosen if sum(worth for _, worth in some) == points)
    return [" and ".join(_several(name, len(list(same))) for (name, _), same in groupby(way)) for way in ways]


def _several(name: str, n: int) -> str:
    if n == 1:
        return name
    noun, of, length = name.removeprefix("a ").partition(" of ")
    return f"{number(n)} {noun}s{of}{length}"


def _named(show: Show) -> list[tuple[str, Cards, int]]:
    """The name, cards and points of each combination, with the pairs of one rank joined."""
    joined: dict[object, tuple[str, Cards, int]] = {}
    for found in show.combinations:
        key = found.cards[0][0] if found.kind == "pair" else found
        _, cards, points = joined.get(key, ("", (), 0))
        cards = sort_cards({*cards, *found.cards})
        joined[key] = _name(found.kind, cards), cards, points + found.points
    return list(joined.values())


def _name(kind: str, cards: Cards) -> str:
    if kind == "pair":
        return _ALIKE[len(cards)]
    if kind == "run":
        return f"a run of {number(len(cards))}"
    return "his nobs" if kind == "nobs" else f"a {kind}"
