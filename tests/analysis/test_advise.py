import json
from itertools import combinations
from statistics import fmean

import naive
import pytest

from crib_agents import load
from crib_env import SeatView
from crib_env.cards import DECK

SIX = ["2H", "5H", "5C", "9H", "JH", "QS"]

pytestmark = pytest.mark.usefixtures("few_samples")


@pytest.fixture
def advise(crib):
    def advise(*args):
        outcome = crib("advise", *args, "--agent", "heuristic", "--json")
        assert outcome.status == 0, outcome.err
        return json.loads(outcome.out)["options"]

    return advise


def test_all_15_discards_have_exact_hand_figures_and_come_best_first(advise):
    options = advise(*SIX, "--dealer", "--against", "ordinary")
    assert {frozenset(o["discard"]) for o in options} == set(map(frozenset, combinations(SIX, 2)))
    for option in options:
        kept = [card for card in SIX if card not in option["discard"]]
        counts = [sum(naive.show(kept, starter).values()) for starter in DECK if starter not in SIX]
        assert option["hand_mean"] == pytest.approx(fmean(counts))
        assert (option["hand_min"], option["hand_max"]) == (min(counts), max(counts))
    chances = [option["win_chance"] for option in options]
    assert chances == sorted(chances, reverse=True)
    assert 0.4 < chances[-1] < chances[0] < 0.85
    against_strong = [option["win_chance"] for option in advise(*SIX, "--dealer")]
    assert 0.4 < min(against_strong) < max(against_strong) < 0.8
    assert max(options, key=lambda option: option["crib_mean"])["discard"] == ["5C", "5H"]


def test_the_agents_own_choice_is_marked_even_when_it_is_poor(crib):
    options = json.loads(crib("advise", *SIX, "--pone", "--agent", "random", "--json").out)["options"]
    marked = [tuple(option["discard"]) for option in options if option["agent_choice"]]
    assert marked == [SeatView.build(SIX, dealer=False).ask(load("random"))]


def test_the_score_moves_the_chance_to_win(advise):
    behind, ahead = (advise(*SIX, "--pone", "--score", score)[0] for score in ("60:100", "100-60"))
    assert behind["win_chance"] < 0.1 < 0.9 < ahead["win_chance"]


@pytest.mark.parametrize(
    "typed",
    ["th 5d 5c js 2h 9c", "10♥,5♦,5♣,J♠,2♡,9♧", "HT D5 C5 SJ H2 C9", "10h5d5cJs2h9c", "T♥\ufe0f5D5CJS2H9C"],
)
def test_every_spelling_gets_the_same_advice(advise, typed):
    assert advise(typed, "--dealer") == advise("TH 5D 5C JS 2H 9C", "--dealer")


def test_ranks_alone_count_no_flush_or_nobs_and_say_so(advise, crib):
    options = advise("555J23", "--pone")
    [kept_fives] = [option for option in options if option["discard"] == ["2", "3"]]
    # 14 with most starters, 20 with each of 12 other tens, 22 with each of 3 jacks, and 28 with a five.
    assert kept_fives["hand_mean"] == pytest.approx((30 * 14 + 12 * 20 + 3 * 22 + 28) / 46)
    assert len({(o["win_chance"], o["crib_mean"]) for o in options if o["discard"] == ["5", "J"]}) == 1
    out = crib("advise", "555J23", "--pone").out
    assert "Suits were ignored" in out
    assert not set(out) & set("♣♦♥♠")


@pytest.mark.slow
def test_advice_that_is_not_the_highest_mean_shows_the_trade(advise, crib):
    # The pone counts first and needs 7, so a bigger hand is worth a richer crib for the dealer.
    position = ("5H 5C 7D 8S 8H 2C", "--pone", "--score", "114:113", "--samples", 512)
    options = advise(*position)
    assert options[0]["net_mean"] < max(option["net_mean"] for option in options)
    out = " ".join(crib("advise", *position).out.split())
    assert "You need 7, and count first." in out
    assert max(map(len, crib("advise", *position).out.splitlines())) <= 80


def test_in_the_play_the_card_that_pegs_out_wins_for_certain(advise):
    options = advise("5H 9C 4D 2S", "--dealer", "--played", "KC", "--score", "119:120")
    assert [options[0][key] for key in ("card", "count", "points", "win_chance")] == ["5H", 15, 2, 1]
    assert len(options) == 4
    assert options[1]["win_chance"] < 1


def test_a_lead_is_a_position_too_and_a_five_invites_the_biggest_reply(advise):
    options = advise("5H 9C 4D 2S", "--pone", "--starter", "KD", "--discards", "QC QD")
    assert max(options, key=lambda option: option["reply_mean"])["card"] == "5H"


def test_who_laid_each_card_follows_from_the_goes_or_may_be_said(advise, crib):
    worked_out = advise("2D 5C", "--dealer", "--played", "4C KD 3C 5H 8H")
    assert worked_out == advise("2D 5C", "--dealer", "--played", "opp 4C, me: KD, 3C, Me 5H 8H")
    assert [option["count"] for option in sorted(worked_out, key=lambda option: option["card"])] == [2, 5]
    assert (
        "Played: me K, opp Q, me 9. The count is 29." in crib("advise", "A2", "--pone", "--played", "KQ9").out
    )


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["5H 5H 2C 3C 4C 9D", "--dealer"], "5H appears twice"),
        (["5H 2C 3C 4C 9D", "--dealer"], "Expected 6 cards"),
        (["555552", "--dealer"], "A pack has only four"),
        (SIX, "--dealer (yours) or --pone"),
        ([*SIX, "--dealer", "--pone"], "--dealer (yours) or --pone"),
        ([*SIX, "--pone", "--score", "121:3"], "each below 121"),
        ([*SIX, "--pone", "--score", "ten"], "MINE:THEIRS"),
        ([*SIX, "--pone", "--played", "KC"], "1 to 4 cards"),
        (["5H 9C 4D 2S", "--dealer", "--played", "5H"], "5H appears twice"),
        (["5H 9C 4D 2S", "--pone", "--played", "KC"], "Check who deals"),
        (["5H 9C 4D", "--dealer", "--played", "me KC opp 2C"], "other player's turn"),
        (["9", "--dealer", "--played", "8 7 Q 2 A J K"], "more than one way"),
    ],
)
def test_a_bad_position_is_explained(crib, args, message):
    outcome = crib("advise", *args)
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err
