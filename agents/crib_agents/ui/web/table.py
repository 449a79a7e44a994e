"""The one table that a server keeps, and all that the page may ask of it.

The page draws *frames* in order: the table as the person sees it after each call. They are made from the
calls and the person's own cards alone, so no hidden card can reach the page.
"""

import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from itertools import groupby
from typing import Any

from crib_agents.analysis.advice import advice_for
from crib_agents.analysis.analyst import KINDS, Analyst, Judgement
from crib_agents.analysis.moves import PositionMoves
from crib_agents.analysis.position import Position, in_order
from crib_agents.ui import BUILT_IN, YOU
from crib_agents.ui.calls import Call, Pegs, judge_claim, phrases, show_title, skunk_lines
from crib_agents.ui.match import Match, Opponent, adviser, resume
from crib_agents.ui.saves import SaveFile, Sitting, games_folder
from crib_agents.ui.web.study import (
    GIVEN,
    OnTable,
    PastGame,
    PastGames,
    Question,
    advice_json,
    digest,
    menu_name,
)
from crib_agents.ui.words import say_opponent, short_name
from crib_env.cards import Cards
from crib_env.errors import CribError, unknown
from crib_env.game import Game
from crib_env.record import result_of
from crib_env.rules import PRESETS
from crib_env.seat import SeatView

TableCards = tuple[tuple[int, str], ...]  # seat and card

_SAID = ("kind", "seat", "deal", "words", "points", "pegs", "scoring")  # what a frame takes from its call

POINTS_A_DEAL = 11  # points on the graph: two for each of the five moves, and one for the show


class StalePageError(CribError):
    """The page acted on a position that has passed: a second click, or another tab."""


@dataclass(frozen=True)
class Frame:
    id: int = 0  # the index of its call in the game
    kind: str = ""
    seat: int = YOU
    deal: int = 0
    words: str = ""
    points: int = 0
    pegs: Pegs = ((0, 0), (0, 0))
    standing: str = ""  # the game points, in words
    dealer: int = YOU
    cut: Cards = ()  # the cards cut for the first deal, by seat
    hand: Cards = ()
    opponent_holds: int = 0
    crib_holds: int = 0
    starter: str | None = None
    spent: TableCards = ()  # the cards of earlier counts
    pile: TableCards = ()
    count: int | None = None
    count_was: int | None = None  # the count that has just ended, when the person is to lead
    scoring: Cards = ()  # the cards of `pile` that make these points
    show: dict[str, Any] | None = None


class WebTable:
    def __init__(
        self,
        match: Match,
        options: Sequence[str] = ("--web",),
        analyst: Analyst | None = None,
        *,
        count_own: bool = False,
    ) -> None:
        """`options` are those of the command that a resumed game would need again."""
        self._options, self._count_own = options, count_own
        self.analyst = analyst or Analyst()
        self._expected = KINDS | {menu_name(self.analyst.opponent): self.analyst.opponent}
        self._folder = match.file.path.parent
        self.past = PastGames([self._folder, games_folder()])
        opponent = match.opponent
        self._opponents = {opponent.spec if opponent.spec in BUILT_IN else GIVEN: opponent}
        self._rules = dict(PRESETS)
        self._sit_down(match)

    def state(self) -> dict[str, Any]:
        """All that the page draws. The seed stays here, since every hidden card follows from it."""
        match, game = self.match, self.match.game
        calls, view = match.calls, match.view
        frames = frames_of(match, calls)
        turn = view and {
            "frame": asdict(turn_frame(frames[-1], view)),
            "legal": view.legal,
            "discarding": view.discarding,
        }
        return {
            "game": self._game_key,
            "step": self._step,
            "opponent": match.opponent.name,
            "target": game.rules.target,
            "skunk_lines": skunk_lines(game.rules.target),
            "frames": [asdict(frame) for frame in frames],
            "turn": turn,
            "phase": game.phase,
            "standing": match.standing.words,
            "match_over": match.standing.winner is not None,
            "leaving": _leaving(match, calls),
            "notes": match.notes,
            "to_resume": match.command_to_resume(self._options),
            "chances": chance_line(match, calls, self.analyst),
            "analyst": {"against": menu_name(self.analyst.opponent), "rank": self.analyst.rank},
            "save_warning": match.save_warning,
            "count_own": self._count_own,
            "menu": self._menu(),
        }

    def move(self, step: str, cards: list[str]) -> None:
        self._require(step)
        self.match.move(cards)
        if self.match.opponent_is_due:
            self._go_on()

    def go_on(self, step: str) -> None:
        self._require(step)
        self._go_on()
        if not self.match.file.written:  # the person has seen their cards, so a restart must find them
            self.match.save_if_possible()

    def new_match(self, opponent: str, rules: str, goal: int | None) -> None:
        """The names are looked up in the menus, so a request cannot name a file or a command."""
        file = SaveFile.dated(self._folder)
        match = Match.new(self._opponent(opponent), Game(_chosen("rules", rules, self._rules)), goal, file)
        self.match.retry_save()
        match.save_if_possible()
        self._sit_down(match)

    def go_back_to(self, key: str) -> None:
        """Resume a saved sitting. Its opponent must be one that the menu offers."""
        path = self.past.find(key).path
        spec, given = Sitting.read(path).opponent, self._opponents.get(GIVEN)
        opponent = given if given and given.spec == spec else None
        match = resume(path, self._opponent(spec) if spec in BUILT_IN else opponent)
        self.match.retry_save()
        match.remember()
        self._sit_down(match)

    def choose_analyst(self, against: str, rank: str) -> None:
        self.analyst = Analyst.of_games(_chosen("opponent", against, self._expected), rank)

    def hint(self) -> dict[str, Any]:
        view = self.match.view
        if view is None:
            raise CribError("Hints are for when you have cards to choose from.")
        advice = advice_for(Position.of(view), adviser().agent, self.analyst)
        return {"step": self._step, **advice_json(advice, adviser().name, brief=True)}

    def advice(self, asked: Question) -> dict[str, Any]:
        """Advice for any position. The game on the table is not touched."""
        position = asked.position(_chosen("rules", asked.rules, self._rules))
        analyst = Analyst(_chosen("opponent", asked.against, self._expected), asked.rank or "win")
        advice = advice_for(position, adviser().agent, analyst, keep_rank=bool(asked.rank))
        return advice_json(advice, adviser().name, brief=False, made=asked.made)

    def review(self, game: PastGame) -> dict[str, Any]:
        rules = next((name for name, rules in self._rules.items() if rules == game.record.rules), None)
        return self.past.review(game, self.analyst, rules)

    def claim(self, frame: int, points: int) -> dict[str, str]:
        """Judge the person's own count of the hand in a frame."""
        shows = {index: call.show for index, call in enumerate(self.match.calls) if call.show}
        if frame not in shows:
            raise CribError("There is no hand to count there.")
        return {"verdict": judge_claim(shows[frame], points)}

    def game_to_review(self, key: str | None) -> PastGame:
        """A saved game, or else the one on the table."""
        match = self.match
        if key:
            return self.past.find(key)
        return PastGame(match.file.path, len(match.games), match.record, result_of(match.record))

    def shown_at(self, game: str, frame: int) -> OnTable:
        """The game on the table, for a page that has drawn it as far as `frame`.

        The server scores a whole show at once, and the page then counts it out hand by hand.
        """
        match, calls = self.match, self.match.calls
        behind = game == self._game_key and 0 <= frame < len(calls) - 1
        return OnTable(match.file.path.resolve(), len(match.games), calls[frame].scores if behind else None)

    def _sit_down(self, match: Match) -> None:
        self.match, self._file_name = match, match.file.path.name
        if match.game.rules not in PRESETS.values():
            self._rules[GIVEN] = match.game.rules

    @property
    def _game_key(self) -> str:
        return digest(self._file_name, len(self.match.games), self.match.game.cut)

    @property
    def _step(self) -> str:
        """A hash of what the person can see. It is the same after a restart, and reveals no hidden card."""
        return digest(self._game_key, self.match.game.events, self.match.view)

    def _require(self, step: str) -> None:
        if step != self._step:
            raise StalePageError("This page was behind the game. Here is where it stands.")
        self.match.notes.clear()

    def _go_on(self) -> None:
        try:
            self.match.go_on()
        except CribError as error:
            if not self.match.opponent_is_due:
                raise
            print(f"Error: {error}", file=sys.stderr)  # it may quote the opponent's cards
            raise CribError(
                "The opponent failed to move. The terminal that runs the table says why."
            ) from None

    def _opponent(self, name: str) -> Opponent:
        if name not in self._opponents:
            if name not in BUILT_IN:
                raise unknown("opponent", name, self._menu()["opponents"])
            self._opponents[name] = Opponent.load(name)
        return self._opponents[name]

    def _menu(self) -> dict[str, Any]:
        match = self.match
        given = {GIVEN: self._opponents[GIVEN].name} if GIVEN in self._opponents else {}
        return {
            "opponents": {name: short_name(name) for name in BUILT_IN} | given,
            "against": {name: say_opponent(Analyst(each)) for name, each in self._expected.items()},
            "rules": {name: vars(rules) for name, rules in self._rules.items()},
            "chosen": {
                "opponent": next(name for name, o in self._opponents.items() if o is match.opponent),
                "rules": next(name for name, rules in self._rules.items() if rules == match.game.rules),
                "goal": match.goal,
            },
        }


def _leaving(match: Match, calls: list[Call]) -> dict[str, str]:
    """The warnings for someone who leaves for another game. An empty one means that none is needed.

    "lost" is set if saving has failed. Otherwise "behind" is for a page that is still drawing the deal, and
    is the same however the deal ends. "caught_up" is for a page that has drawn it all.
    """
    warnings = dict.fromkeys(("lost", "behind", "caught_up"), "")
    if not match.games[0].deals:
        return warnings
    if match.save_problem:
        return warnings | {
            "lost": f"Saving has failed, so leaving loses {match.unsaved}. {match.save_problem}"
        }
    leaves = f"This leaves your {'game' if match.goal is None else 'match'}"
    before = match.standing_at(calls[0]).words
    warnings["behind"] = f"{leaves} in the middle of a deal. {before} It stays saved."
    if not match.standing.finished:
        warnings["caught_up"] = f"{leaves} unfinished. {match.standing.words} It stays saved."
    return warnings


def _chosen(what: str, name: str, menu: Mapping[str, Any]) -> Any:
    if name not in menu:
        raise unknown(what, name, menu)
    return menu[name]


def frames_of(match: Match, calls: list[Call]) -> list[Frame]:
    """The frames of the latest deal."""
    deals = match.game.deals
    dealt, thrown = (deals[-1].hands[YOU], deals[-1].discards[YOU] or ()) if deals else ((), ())
    frames, frame = [], Frame()
    for index, call in enumerate(calls):
        if call.deal == len(deals):
            said = {name: getattr(call, name) for name in _SAID}
            said["standing"] = match.standing_at(call).words
            changes = _changes(frame, call, dealt, thrown, match.opponent.name)
            frame = replace(frame, id=index, **said, **changes)
            frames.append(frame)
    return frames


def turn_frame(last: Frame, view: SeatView) -> Frame:
    """The table as the person is to move. It differs from the `last` frame when they lead to a new count."""
    if view.discarding or view.pile:
        return last
    spent = last.spent + last.pile
    return replace(last, spent=spent, pile=(), count=0, count_was=last.count or None, scoring=())


def _changes(frame: Frame, call: Call, dealt: Cards, thrown: Cards, opponent: str) -> dict[str, Any]:
    def without(cards: Cards, n: int) -> dict[str, Any]:
        if call.seat == YOU:
            return {"hand": tuple(card for card in frame.hand if card not in cards)}
        return {"opponent_holds": frame.opponent_holds - n}

    if call.show:
        said = [asdict(phrase) for phrase in phrases(call.show)]
        show = {"title": show_title(call, opponent), "cards": call.cards, "phrases": said}
        crib_holds = 0 if call.kind == "crib" else frame.crib_holds
        return {"show": show, "spent": (), "pile": (), "count": None, "crib_holds": crib_holds}
    match call.kind:
        case "cut":
            return {"dealer": call.seat, "cut": call.cards}
        case "deal":
            return {"dealer": call.seat, "hand": dealt, "opponent_holds": len(dealt)}
        case "discard":
            return {**without(thrown, 2), "crib_holds": frame.crib_holds + 2}
        case "starter":
            return {"starter": call.cards[0], "count": 0}
        case "play":
            began_again = call.count <= (frame.count or 0)
            spent, pile = (frame.spent + frame.pile, ()) if began_again else (frame.spent, frame.pile)
            laid = (*pile, (call.seat, call.cards[0]))
            return {**without(call.cards, 1), "spent": spent, "pile": laid, "count": call.count}
    return {}


def chance_line(match: Match, calls: list[Call], analyst: Analyst) -> list[dict[str, float]]:
    """The person's chance to win, with each point's index in `calls`, and its place along the deals."""
    # An agent that is expected may be slow, and would hold up every move. Its kind stands in for it.
    line = dict(_points(match, calls, replace(analyst, opponent=KINDS[analyst.opponent.kind])))
    return [
        {"frame": index, "x": deal and deal - 1 + min(n / POINTS_A_DEAL, 1), "chance": line[index]}
        for deal, indices in groupby(line, lambda index: calls[index].deal)
        for n, index in enumerate(indices, 1)
    ]


def _points(match: Match, calls: list[Call], analyst: Analyst) -> Iterator[tuple[int, float]]:
    """The chance between deals, and before and after each of the person's moves, by the index of the call."""
    record, by_chance = match.record, replace(analyst, rank="win")
    decisions = ((game.view(YOU), cards) for game, seat, cards in record.decisions() if seat == YOU)
    for index, call in enumerate(calls):
        if call.kind in ("discard", "play") and call.seat == YOU:
            view, cards = next(decisions)
            yield index - 1, _chance(view, None, analyst)
            yield index, _chance(view, in_order(cards), analyst)
        elif call.kind in ("cut", "three_for_last", "crib", "win"):
            next_dealer = (record.first_dealer + call.deal) % 2
            yield index, by_chance.before_deal(record.rules, *call.scores, next_dealer == YOU)
    if match.view:
        yield len(calls) - 1, _chance(match.view, None, analyst)


@lru_cache(maxsize=1024)
def _chance(view: SeatView, cards: Cards | None, analyst: Analyst) -> float:
    """After the move of these `cards`, or else after the best move."""
    judgement = _judgement(view, analyst)
    return judgement.figure(judgement.moves.index(cards) if cards else judgement.best, "win").value


@lru_cache(maxsize=4)
def _judgement(view: SeatView, analyst: Analyst) -> Judgement:
    return Judgement(analyst, PositionMoves(Position.of(view)))
