"""The scoring network's inputs say what the rules say."""

from itertools import product

import numpy as np
import pytest
from positions import in_the_play

from crib_agents.policy.legacy import scoring as s
from crib_agents.policy.parts import PART_INDEX, UNKNOWN, count_chances
from crib_env import SeatView
from crib_env.core.actions import KEPT
from crib_env.core.scoring import show_points


def test_the_chances_of_two_cards_are_those_of_every_way_to_complete_them():
    five, six, seven = 4, 5, 6
    counts = [
        show_points(4 * five, 4 * six + 1, 4 * a + 2, 4 * b + 2, 4 * seven + 3, False)
        for a, b in product(range(13), repeat=2)
    ]
    chances = count_chances()[PART_INDEX[six, UNKNOWN, five, UNKNOWN], seven]
    assert chances[0] == pytest.approx(np.mean(counts))
    np.testing.assert_allclose(chances[1:], [np.mean(np.array(counts) >= k) for k in range(1, 31)], atol=1e-6)


def test_a_discards_chances_are_over_the_46_starters_with_flush_and_nobs():
    views = SeatView.build("3H 5H 5S 9H JH KC", dealer=False, my_score=113).to_core()
    six, rows = views["hand"][0], s.scored(views)[0].discards[0]
    starters = [card for card in range(52) if card not in six]
    counts = np.array([[show_points(*six[kept], cut, False) for cut in starters] for kept in KEPT])
    at_least, within = ((counts[..., None] >= least).mean(axis=1) for least in (s.LEVELS, 8 - s.NEARLY))
    np.testing.assert_allclose(rows[:, s.AT_LEAST : s.WITHIN], at_least, atol=1e-6)
    np.testing.assert_allclose(rows[:, s.WITHIN : s.HAND_MEAN], within, atol=1e-6)
    sure = counts.min(axis=1) >= 8
    assert sure.any() and np.array_equal(rows[:, s.SURE], sure) and np.array_equal(rows[:, s.GIVES_UP], ~sure)


def test_the_facts_of_each_reply():
    # After their 4, I lay my 6 and keep 3, 7 and J. They need 5, and I need 4.
    x, more = s.scored(in_the_play("3D 6H 7S JC", "opp 4C", True, 117, 116).to_core())
    holds = x.plays[0, s.THEY_HOLD : s.WOULD_ADD]
    facts = more.replies[1].reshape(s.FACTS, 13) / holds

    def by_rank(fact):
        return {"A23456789TJQK"[rank]: round(float(x), 3) for rank, x in enumerate(facts[fact]) if x}

    assert holds.sum() == pytest.approx(2 * 3) and holds[12] == holds[0] / 2  # I threw two kings
    assert by_rank(s.REPLY_PEGS) == {"5": 2.5, "6": 1} and by_rank(s.REPLY_WINS) == {"5": 1}
    assert by_rank(s.ANSWER_TO_NONE) == {"2": 1, "3": 1, "7": 1, "8": 1.5, "J": 1}
    assert by_rank(s.ANSWER_TO_POINTS) == by_rank(s.ANSWER_WINS) == {}  # my run of four would come too late
