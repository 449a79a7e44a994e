"""Matches for the tables' tests, and a person who always takes the first legal move."""

import os
import sys

from crib_agents.ui.match import Match, Opponent
from crib_agents.ui.saves import SaveFile
from crib_agents.ui.terminal.entering import Entry
from crib_env import Game, Rules

CRIB = [sys.executable, "-m", "crib_agents"]


def new_match(path, seed=1, rules="short", goal=None, opponent="greedy", **start):
    return Match.new(Opponent.load(opponent), Game(rules, seed, **start), goal, SaveFile(path))


def first_move(view):
    return view.legal[: 2 if view.discarding else 1]


def play_game(match):
    """Play to the end of the game, and return the person's moves."""
    moves = []
    while match.game.phase != "over":
        if match.view:
            moves.append(match.move(first_move(match.view)))
        else:
            match.go_on()
    return moves


def example_game(laid=8, **start):
    """One deal, in which seat 0 deals and holds 2D 5H 5C KD, with 6D cut."""
    plays = ["4C", "KD", "3C", "5H", "8H", "2D", "7H", "5C"][:laid]
    return dealt_game("2D 5H 5C KD AS 9S", "3C 4C 7H 8H JD QS", "6D", plays, **start)


def dealt_game(mine, theirs, starter, plays, first_dealer=0, **start):
    """A deal in which each has thrown their last two cards, and `plays` have been laid."""
    game = Game("standard", 0, first_dealer=first_dealer, **start)
    game.deal([mine, theirs], starter)
    for seat, hand in enumerate((mine, theirs)):
        game.discard(seat, hand.split()[4:])
    for card in plays:
        game.play(card)
    return game


def match_at(game, path, goal=None):
    return Match.new(Opponent.load("greedy"), game, goal, SaveFile(path))


def in_order(folder):
    """Date the files in the order of their names."""
    for n, path in enumerate(sorted(folder.iterdir())):
        os.utime(path, (n, n))


def entered(*answers, rules=None):
    entry = Entry.new(rules or Rules(), "Ann")
    for answer in answers:
        entry = entry.answer(answer)
    return entry


def as_told(game, spelled):
    """The entry of a played game by someone who saw every card, and writes each as `spelled` does."""
    entry = entered(("me", "opp")[game.first_dealer], rules=game.rules)
    for number, deal in enumerate(game.deals, 1):
        events = [event for event in game.events if event.deal == number]
        theirs = [card for card in deal.hands[1] if card not in deal.discards[1]]
        answers = {
            "hand": spelled(deal.hands[0]),
            "discards": spelled(deal.discards[0]),
            "starter": spelled([deal.starter]),
            "play": " ".join(
                f"{('me', 'opp')[e.seat]} {spelled(e.cards)}" for e in events if e.kind == "play"
            ),
            "their hand": spelled(theirs),
            "crib": spelled(deal.discards[1]),
        }
        while entry.step != "score":
            entry = entry.answer(answers.pop(entry.step, ""))
        yield entry, events[-1].scores
        entry = entry.answer("{}-{}".format(*events[-1].scores))
    yield entry, None
