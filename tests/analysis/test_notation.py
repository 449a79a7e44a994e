import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crib_agents.analysis.notation import parse_played, parse_score, who_laid
from crib_agents.analysis.position import read_position
from crib_env import CribError, Rules, count_hand


def laid(text, **known):
    return " ".join(f"{who[0]}{card}" for who, card in who_laid(parse_played(text), **known))


@pytest.mark.parametrize(
    ("typed", "dealer"),
    [("72:66", None), ("72 to 66", None), ("72-66*", False), ("72*-66", True), (" *72 66", True)],
)
def test_a_star_marks_the_dealer(typed, dealer):
    assert parse_score(typed, Rules()) == (72, 66, dealer)


@pytest.mark.parametrize(
    ("typed", "dealer", "held", "expected"),
    [
        ("5 9 K (24)", True, "9TQ", "o5 m9 oK"),
        ("5 (5) nine [14] King=24", True, "9TQ", "o5 m9 oK"),
        ("5 x 15-2 2", True, "9TQ", "o5 mX o2"),
        ("K Q J A 31 for 2 4", True, "9T", "oK mQ oJ mA o4"),
        ("3 9 Q 2 5 go", True, "78", "o3 m9 oQ m2 o5"),
        ("3 9 Q 2 5, he: go", False, "A", "m3 o9 mQ o2 m5"),
        ("me 4, you 2", False, "9TQ", "m4 o2"),
        ("you 4, opp 2", False, "9TQ", "m4 o2"),
        ("you 4", True, "29TQ", "o4"),
        ("him 4, I 2, him 3H", True, "9TQ", "o4 m2 o3H"),
        ("pone 4 dealer 2 3", True, "9TQ", "o4 m2 o3"),
        ("24", False, "9TQ", "m2 o4"),
    ],
)
def test_the_play_as_players_write_it(typed, dealer, held, expected):
    assert laid(typed, dealer=dealer, held=tuple(held)) == expected


def test_a_whole_play_is_read_from_the_cards_kept():
    assert laid("8 7 x 2 A J K 9", dealer=True, kept=("7", "2H", "J", "9")) == "o8 m7 oX m2 oA mJ oK m9"


@pytest.mark.parametrize(
    ("position", "message"),
    [
        ({"cards": "9 10 Q", "played": "5 9 K (25)"}, "count after K, card 3 of the play, is 24, not 25"),
        ({"cards": "A 8", "played": "3 9 Q 2 5 go"}, "no go at 29"),
        ({"cards": "A 8 9 9", "played": "go 3"}, "before any card"),
        ({"cards": "A23456", "score": "72-66*"}, "makes you the pone"),
        ({"cards": "A23456", "score": "72*-66*"}, "only one"),
        ({"cards": "xh xh xh xh xh 2"}, "5 ten-cards"),
    ],
)
def test_notes_are_checked(position, message):
    with pytest.raises(CribError, match=message):
        read_position(dealer=True, **position)


def shows(position):
    return {count_hand(guess.view.hand, guess.view.starter).total for guess in position.guesses}


def test_suits_that_were_not_typed_score_nothing_and_those_that_were_count():
    lead = {"dealer": False, "played": "", "discards": "K 6"}
    assert read_position("J 2 4 8", starter="9", **lead) == read_position("2 4 8 J", starter="9", **lead)
    assert shows(read_position("J 2 4 8", starter="9", **lead)) == {2}
    assert shows(read_position("JH 2 4 8", starter="9", **lead)) == {2}
    assert shows(read_position("JH 2 4 8", starter="9H", **lead)) == {3}
    assert shows(read_position("2S 4S 8S KS", starter="Q", **lead)) == {4}
    assert shows(read_position("2S 4S 8S K", starter="QS", **lead)) == {0}
    for guess in read_position("2S 4S 8S K Q 6", dealer=True).guesses:
        assert [card[1] for card in guess.hand].count("S") == 3


def test_x_is_each_ten_card_alike():
    ranks = [guess.hand[-1][0] for guess in read_position("x 5 5 2 3 9", dealer=True).guesses]
    assert sorted(ranks) == sorted("TJQK" * 4)
    assert {guess.hand[-1][0] for guess in read_position("x KKKK 9", dealer=True).guesses} == set("TJQ")


@given(st.lists(st.sampled_from([*"A25x9K(),", "go", "me", "you", "(15)", "31", "5H", "="])), st.booleans())
def test_any_play_gives_a_position_or_a_message(words, dealer):
    with contextlib.suppress(CribError):
        position = read_position("3 J", dealer=dealer, played=" ".join(words), starter="7", discards="88")
        assert all(guess.view.legal for guess in position.guesses)
