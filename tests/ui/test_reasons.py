"""A reason is the cause of the best move's lead. `python -m benchmarks reasons` checks many more."""

import re
from collections import Counter
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from benchmarks import reasons
from benchmarks.playouts import Decision, worlds
from crib_agents import advise, load
from crib_agents.ui.reasons import reason
from crib_env import Game, SeatView

KNOWN = {"starter": "JC", "discards": "JD QC"}
LEAD, REPLY = {"dealer": False, "played": "", **KNOWN}, {"dealer": True, **KNOWN}
SAMPLES = 512


def checked(six, dealer, mine, theirs):
    """The advice for a discard, and the games at its position."""
    view, game = (
        SeatView.build(six, dealer=dealer, my_score=mine, opp_score=theirs),
        Game(first_dealer=int(not dealer), scores=(mine, theirs)),
    )
    game.deal([six, "AD AH 2C 2D 3D 3H"], "7S")
    decision = Decision(np.array([game.core]), [], view.to_core())
    return advise(view, samples=SAMPLES), worlds(decision, load("champion"), 2048, np.random.default_rng(0))


@pytest.mark.slow
def test_the_reasons_in_random_positions_are_true():
    found = list(islice(reasons.verdicts(np.random.default_rng(0), samples=256), 120))
    assert [fault for _, fault in found if fault] == []
    causes = Counter(cause for cause, _ in found)
    assert len(causes) == 7 and causes["none"] < len(found) / 2


@pytest.mark.parametrize(
    "position",
    [
        ("KC 4D 4S KS 8C QC", True, 116, 117),
        ("JC 8H 9C 5C AC 9D", False, 86, 120),
        ("3C 8D TH 9S 6H 9C", True, 88, 118),
        ("TH 6S 6H 8C 7H 2S", True, 118, 120),
    ],
)
def test_a_hand_or_crib_that_is_seldom_counted_is_not_the_reason(position):
    advice, hidden = checked(*position)
    cause, fault = reasons.check(advice, hidden, load("champion"))
    assert cause not in ("hand", "crib") and fault is None
    assert not re.search("hand|crib", reason(advice))


def test_the_check_refutes_a_reason_that_names_the_wrong_cause():
    advice, hidden = checked("KC 4D 4S KS 8C QC", True, 116, 117)
    for cause in "hand", "crib":
        wrong = replace(advice, contrast=advice.contrast._replace(cause=cause))
        assert reasons.check(wrong, hidden, load("champion"))[1]


@pytest.mark.parametrize(
    ("cards", "setting", "words"),
    [
        (
            "5H 5C 5D JS 2C 9D",
            {"dealer": False},
            r"^It keeps a better hand: your hand counts 16\.7 on average",
        ),
        (
            "5H 5C 7D 8S 8H 2C",
            {"score": "109-106*"},
            r"^You need 12, and count first\. At this score it keeps",
        ),
        ("5H 5C 7D 8S 8H 2C", {"score": "79-112*"}, r"^You need 12 to escape the skunk\. .* you are skunked"),
        ("5H 9C 4D 2S", {**REPLY, "played": "KC", "score": "119-100"}, "^It pegs 2, and that wins"),
        ("5H 9C 8D 7S", {**REPLY, "played": "KC"}, r"^It pegs 2, for fifteen: from here you peg"),
        ("6H 9C KD", {**REPLY, "played": "3C 6D 6S"}, r"pegs 6, for three of a kind:"),
        ("6H 9C KD", {"dealer": False, "played": "4D 5S", **KNOWN}, "pegs 5, for fifteen and a run"),
        ("4D 4H 5H 5C", LEAD, "^No card makes fifteen from 4: their next card pegs .* after 5♣"),
        ("4C 4D", {**REPLY, "played": "KC KD 2H 2C 3S"}, "no other choice"),
        ("9D KS", {**REPLY, "played": "KC 2D 2H AC 3S", "score": "118-40", "rank": "win"}, "^No move is"),
    ],
)
def test_the_reason_gives_the_cause_with_the_figure_that_shows_it(cards, setting, words):
    assert re.search(words, reason(advise(cards, "greedy", samples=SAMPLES, **setting)))
