"""What the pages show for study: advice on any position, and the person's saved games to go over."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

from crib_agents.analysis.advice import Advice
from crib_agents.analysis.analyst import Analyst, ExpectedOpponent
from crib_agents.analysis.game_review import MISTAKE, GameReview, review_game
from crib_agents.analysis.notation import read_cards
from crib_agents.analysis.position import Position, read_position
from crib_agents.analysis.review import Totals, played_at
from crib_agents.ui import OPPONENT, YOU, words
from crib_agents.ui.calls import Standing
from crib_agents.ui.match import adviser
from crib_agents.ui.reasons import columns, omissions, sentences, situation
from crib_agents.ui.saves import SaveFile, is_dated, newest_first, say_date
from crib_env.cards import Cards, spell, spell_play
from crib_env.entered import EnteredGame
from crib_env.errors import CribError
from crib_env.game import Result
from crib_env.record import AnyRecord, read_any
from crib_env.rules import PRESETS, Rules

GIVEN = "given"  # stands in the menus for an agent or rules that only the command line can name

MOST_LISTED, MOST_TOTALLED = 500, 50


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


def menu_name(opponent: ExpectedOpponent) -> str:
    return GIVEN if opponent.given else opponent.kind


@dataclass(frozen=True)
class Question:
    """The fields of the page on which a position is set up."""

    cards: str = ""
    dealer: bool = False  # unless the score has a star
    score: str = "0-0"
    played: str | None = None
    starter: str | None = None
    discards: str | None = None
    rules: str = "standard"  # a name in the menu
    against: str = "strong"  # likewise
    rank: str | None = None
    made: str | None = None  # the move that the person made, when a review asks

    @classmethod
    def of(cls, position: Position, made: Cards, rules: str, analyst: Analyst) -> "Question":
        return cls(
            spell(position.hand),
            position.dealer,
            f"{position.my_score}-{position.opp_score}",
            spell_play(position.played) or None,
            position.starter and spell([position.starter]),
            spell(position.discards) or None,
            rules,
            menu_name(analyst.opponent),
            analyst.rank,
            spell(made),
        )

    def position(self, rules: Rules) -> Position:
        """Four cards or fewer are in the play, even if none has been laid."""
        if not self.cards.strip():
            raise CribError("Type or tap your cards: the six dealt, or those that you still hold.")
        leading = self.played is None and len(read_cards(self.cards, None, "the hand")) <= 4
        return read_position(
            self.cards,
            dealer=None if "*" in self.score else self.dealer,
            score=self.score,
            played="" if leading else self.played,
            starter=self.starter,
            discards=self.discards,
            rules=rules,
        )


def advice_json(advice: Advice, agent: str, *, brief: bool, made: str | None = None) -> dict[str, Any]:
    """`made` is a move to mark among the options."""
    shown = columns(advice, brief=brief)
    # In the play, one option stands for all the cards of a rank.
    letters = slice(None if advice.view.discarding else 1)
    marked = sorted(card[letters] for card in read_cards(made or "", None, "the move made"))
    return {
        "agent": agent,
        "dealer": advice.view.dealer,
        "discarding": advice.view.discarding,
        "situation": [*situation(advice), *omissions(advice, "the starter and your discards")],
        "chance": words.show("win", *advice.best.figure("win")),
        "summary": sentences(advice, agent),
        "columns": [{"heading": c.heading, "meaning": c.meaning, "extra": c.extra} for c in shown],
        "options": [
            {
                **asdict(option),
                "cells": [c.cell(option) for c in shown],
                "made": sorted(card[letters] for card in option.cards) == marked,
            }
            for option in advice.distinct
        ],
    }


class OnTable(NamedTuple):
    """The game that is being played."""

    path: Path
    number: int
    shown_scores: tuple[int, int] | None  # the scores on the page, if it has yet to draw the rest


class PastGame(NamedTuple):
    path: Path
    number: int
    record: AnyRecord
    result: Result
    opponent: str = ""
    standing: str = ""  # the game points after it, in words
    can_go_on: bool = False

    @property
    def key(self) -> str:
        """The page names a game by this hash, so a request cannot name any other file."""
        return digest(str(self.path), self.number)

    @property
    def can_review(self) -> bool:
        """The page reviews a game that is played here only once it is over."""
        return isinstance(self.record, EnteredGame) or self.result.winner is not None


class PastGames:
    def __init__(self, folders: Iterable[Path]) -> None:
        self._folders = {folder.resolve() for folder in folders}
        self._remembered, self._reviewing = lru_cache(maxsize=4 * MOST_LISTED)(review_game), Lock()

    def listing(self, on_table: OnTable) -> dict[str, Any]:
        """The games, the newest first, and what is wrong with any file of them that is damaged."""
        problems: list[str] = []
        rows = [
            {
                "key": game.key,
                "when": say_date(played_at(game.path)),
                "outcome": words.outcome(game.record, game.result, YOU),
                "rules": _say_rules(game.record.rules),
                "standing": game.standing,
                "can_review": game.can_review,
                "can_go_on": game.can_go_on and game.path != on_table.path,
            }
            for game in self._games(on_table, problems)
        ]
        return {"games": rows, "problems": problems}

    def find(self, key: str) -> PastGame:
        game = next((game for game in self._games(None, []) if game.key == key), None)
        if game is None:
            raise CribError("That game is no longer among those saved.")
        return game

    def review(self, game: PastGame, analyst: Analyst, rules: str | None) -> dict[str, Any]:
        """With the name of its `rules` in the menu, each decision comes with the question for its advice."""
        if not game.can_review:
            raise CribError("The review comes when the game is over.")
        reviewed = self._reviewed(game.record, analyst)
        return {
            **reviewed.to_json(),
            "game": game.number,
            "title": f"Game {game.number}: {words.outcome(game.record, reviewed.result, YOU)}",
            "agent": adviser().name,
            "mistake": MISTAKE,
            "verdicts": [verdict._asdict() for verdict in words.verdicts(reviewed)],
            "rank": analyst.rank,
            "cost_note": words.cost_note(analyst),
            "sums": words.sums_note(analyst),
            "questions": rules
            and [Question.of(c.position, c.played, rules, analyst) for c in reviewed.choices],
        }

    def totals(self, on_table: OnTable, analyst: Analyst) -> dict[str, Any]:
        """The totals of the reviews of the latest games."""
        latest = list(islice((game for game in self._games(on_table, []) if game.can_review), MOST_TOTALLED))
        totals = Totals.of([self._reviewed(game.record, analyst) for game in reversed(latest)])
        return {
            **totals.to_json(),
            "rank": analyst.rank,
            "standing": words.standing(totals, analyst),
            "trend_words": words.TREND[totals.direction],
        }

    def _reviewed(self, record: AnyRecord, analyst: Analyst) -> GameReview:
        """A game is judged once, even if a review and the totals ask for it at the same time."""
        with self._reviewing:
            return self._remembered(record, YOU, adviser().agent, analyst)

    def _games(self, on_table: OnTable | None, problems: list[str]) -> Iterator[PastGame]:
        files = (path for folder in self._folders for path in newest_first(folder))
        paths = sorted(files, key=lambda path: (played_at(path), path.stem), reverse=True)
        games = (game for path in paths for game in reversed(_yours(path, on_table, problems)))
        return islice(games, MOST_LISTED)


def _yours(path: Path, on_table: OnTable | None, problems: list[str]) -> list[PastGame]:
    """The person's games in a file, as far as it can be read. Any damage is added to `problems`."""
    games: list[PastGame] = []
    goal, errors = None, list[CribError]()
    try:
        for number, record, result in read_any(path, on_error=lambda _, error: errors.append(error)):
            if not record.players or record.players[YOU] != "you":
                break
            games.append(PastGame(path, number, record, result, words.player_name(record.players[OPPONENT])))
        goal = SaveFile(path).read_goal()
    except CribError as error:
        errors.append(error)
    if errors and (games or is_dated(path)):
        problems.append(str(errors[0]))
    if not any(game.record.deals for game in games):
        return []
    if on_table and on_table.shown_scores and (path, games[-1].number) == (on_table.path, on_table.number):
        games[-1] = games[-1]._replace(result=Result(on_table.shown_scores, None, 0))
    if errors:  # the match's score is unknown, and it cannot be resumed
        return games
    results = [game.result for game in games]
    resumable = not isinstance(games[-1].record, EnteredGame) and not Standing(results, goal).finished
    return [
        game._replace(
            standing=Standing(results[:n], goal, game.opponent).words, can_go_on=resumable and n == len(games)
        )
        for n, game in enumerate(games, 1)
    ]


def _say_rules(rules: Rules) -> str:
    """Such as "Short rules, to 61"."""
    name = next((name for name, preset in PRESETS.items() if preset == rules), "custom")
    return f"{name.capitalize()} rules, to {rules.target}"
