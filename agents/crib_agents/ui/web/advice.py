"""Advice as the pages ask for it and show it."""

from dataclasses import asdict, dataclass
from typing import Any

from crib_agents.analysis.advice import Advice
from crib_agents.analysis.analyst import Analyst
from crib_agents.analysis.notation import read_cards
from crib_agents.analysis.opponents import ExpectedOpponent
from crib_agents.analysis.position import Position, read_position
from crib_agents.ui.advice_words import columns, omissions, sentences, situation
from crib_agents.ui.estimates import show
from crib_env.cards import Cards, spell
from crib_env.errors import CribError
from crib_env.rules import Rules

GIVEN = "given"  # stands in the menus for an agent or rules that only the command line can name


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
            ", ".join(f"{who} {spell([card])}" for who, card in position.played) or None,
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
        "chance": show("win", *advice.best.figure("win")),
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
