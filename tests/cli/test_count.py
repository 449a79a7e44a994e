import json

import pytest


@pytest.mark.parametrize("cards", [["5H", "5D", "5S", "JC"], ["5h5d5sjc"], ["5♥,5♦,", "♠5 ♣J"]])
def test_the_best_hand(crib, cards):
    status, out, _ = crib("count", *cards, "--starter", "5c", "--json")
    expected = {
        "total": 29,
        "fifteens": 16,
        "pairs": 12,
        "runs": 0,
        "flush": 0,
        "nobs": 1,
        "suits_ignored": False,
    }
    assert status == 0 and json.loads(out).items() >= expected.items()


def test_a_crib_flush_needs_the_starter(crib):
    args = "count", "2H 4H 6H 10H", "--starter", "KS"
    assert crib(*args).out.split()[-8:] == ["flush", "2♥", "4♥", "6♥", "10♥", "4", "total", "4"]
    assert crib(*args, "--crib").out.split()[-2:] == ["total", "0"]


def test_ranks_alone_say_that_suits_were_ignored_and_show_none(crib):
    out = crib("count", "555J", "--starter", "5").out
    assert "28" in out and "Suits were ignored" in out and not set(out) & set("♣♦♥♠")
    document = json.loads(crib("count", "555J", "--starter", "5", "--json").out)
    assert document["suits_ignored"] and document["combinations"][0]["cards"] == ["5", "5", "5"]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["5H 5D 5S", "--starter", "5C"], "Expected 4 cards for the hand, but got 3"),
        (["5H 5D 5S JC", "--starter", "5H"], "5H appears twice"),
        (["5H 5D 5S ZC", "--starter", "5C"], "Cannot read 'ZC'"),
        (["5H 5D 5S JC"], "--starter"),
    ],
)
def test_a_mistake_exits_2_with_its_cause(crib, args, message):
    status, out, err = crib("count", *args, "--json")
    assert (status, out) == (2, "") and message in err
