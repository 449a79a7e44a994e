import json
import random
from functools import reduce
from itertools import chain, combinations, permutations
from pathlib import Path

import naive
import numba
import numpy as np
import pytest
from playing import in_play

from crib_env import count_hand
from crib_env.cards import card_number
from crib_env.core import scoring
from crib_env.core.scoring import show_points

DATA = Path(__file__).parents[1] / "data"
CASES = json.loads((DATA / "cases.json").read_text())  # model-labelled


@pytest.mark.parametrize("case", CASES["show"], ids=lambda case: case["id"])
def test_show_cases(case):
    show = count_hand(case["hand"], case["starter"], crib=case["crib"])
    assert (show.total, show.parts) == (case["total"], case["parts"]), case["why"]
    assert show_points(*map(card_number, [*case["hand"], case["starter"]]), case["crib"]) == case["total"]


@pytest.mark.parametrize("case", CASES["pegging"], ids=lambda case: case["id"])
def test_pegging_cases(case):
    game = in_play(case["pone"], case["dealer"])
    points = [sum(event.points for event in game.play(card) if not event.show) for card in case["plays"]]
    assert points == case["points"], case["why"]


@numba.njit
def tally_shows(hands):
    tally = np.zeros((2, 30), np.int64)
    for i in range(len(hands)):
        a, b, c, d = hands[i, 0], hands[i, 1], hands[i, 2], hands[i, 3]
        for starter in range(52):
            if starter != a and starter != b and starter != c and starter != d:
                tally[0, show_points(a, b, c, d, starter, False)] += 1
                tally[1, show_points(a, b, c, d, starter, True)] += 1
    return tally


def test_every_hand_and_crib_gives_the_known_frequencies():
    hands = np.fromiter(chain.from_iterable(combinations(range(52), 4)), np.int64).reshape(-1, 4)
    known = json.loads((DATA / "frequencies.json").read_text())
    assert tally_shows(hands).tolist() == [
        [known[kind][str(n)] for n in range(30)] for kind in ("hand", "crib")
    ]


def test_each_combination_is_what_it_claims_and_none_is_missed():
    rng = random.Random(0)
    for pack in [naive.PACK, naive.PACK[8:28], naive.PACK[::4]] * 300:  # any cards; close ranks; one suit
        *hand, starter = rng.sample(pack, 5)
        crib = rng.random() < 0.5
        show = count_hand(hand, starter, crib=crib)
        assert show.parts == naive.show(hand, starter, crib)
        assert len(set(show.combinations)) == len(show.combinations)
        for combination in show.combinations:
            cards = combination.cards
            assert set(cards) <= {*hand, starter}
            assert {
                "fifteen": naive.value(*cards) == 15,
                "pair": [card[0] for card in cards] == [cards[0][0]] * 2,
                "run": naive.is_run(cards) and len(cards) == combination.points,
                "flush": len({card[1] for card in cards}) == 1 and len(cards) == combination.points,
                "nobs": cards == ("J" + starter[1],),
            }[combination.kind]


@pytest.mark.parametrize(
    ("hand", "starter", "total"), [("555J", "5", 28), ("JJJJ", "2", 12), ("2468", "QH", 0)]
)
def test_ranks_alone_score_no_flush_or_nobs(hand, starter, total):
    show = count_hand(hand, starter)
    assert (show.total, show.suits_ignored) == (total, True)


def test_the_look_up_for_every_next_card_agrees_with_laying_each():
    piles = [(scoring.EMPTY_PILE, 0)]
    for _ in range(6):
        longer = []
        for pile, count in piles[:: len(piles) // 3000 + 1]:
            points = scoring.points_by_rank(pile, count)
            for rank in range(13):
                after = scoring.push(pile, rank), count + min(rank + 1, 10)
                assert points >> 4 * rank & 15 == (scoring.peg_points(*after) if after[1] <= 31 else 0)
                longer += [after] * (after[1] <= 31)
        piles = longer
    for order in permutations(range(7)):  # the longest run, where the last three cards do not tell
        assert (
            scoring.points_by_rank(reduce(scoring.push, order[:6], 0), 27 - order[6]) >> 4 * order[6] & 15
            == 7
        )
