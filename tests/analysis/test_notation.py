import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from playing import finished

from crib_agents.analysis.notation import parse_played, parse_score, who_laid
from crib_agents.analysis.position import read_position
from crib_env import CribError, Game, Rules, count_hand
from crib_env.cards import pretty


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
        ("9 9 (18-2)", False, "2TQ", "m9 o9"),
        ("9 9 [18 – 2]", False, "2TQ", "m9 o9"),
        ("9 9 18-2", False, "2TQ", "m9 o9"),
        ("9 9=18-2", False, "2TQ", "m9 o9"),
        ("9 9 for 2", False, "2TQ", "m9 o9"),
        ("9—9(18)−2", True, "2TQ", "o9 m9 o2"),
        ("(Ann leads) 9 9 (a pair (2), not the 6)", False, "2TQ", "m9 o9"),
        ("8 7 (15-2) 7 22-2", True, "2TQ", "o8 m7 o7"),
        ("play:\xa0\xa0 4\xa0 ?", True, "29TQ", "o4"),
        ("4 4!? (8-2)", False, "9TQ", "m4 o4"),
        ('["4C", "KD"]', False, "9TQ", "m4C oKD"),
    ],
)
def test_the_play_as_players_write_it(typed, dealer, held, expected):
    assert laid(typed, dealer=dealer, held=tuple(held)) == expected


def test_a_whole_play_is_read_from_the_cards_kept():
    assert laid("8 7 x 2 A J K 9", dealer=True, kept=("7", "2H", "J", "9")) == "o8 m7 oX m2 oA mJ oK m9"


@pytest.mark.parametrize("seed", range(20))
def test_any_whole_play_reads_back_as_an_annotated_game_prints_it(seed):
    """Each card that pegs is followed by the count and its points: "4  8  3 (15-2)  10  5 (30-1)"."""
    game = finished(Game(seed=seed), seed)
    turns = []
    for event in (event for event in game.events if event.deal == 1):
        if event.kind == "play":
            turns.append([event, 0])
        elif turns and event.kind not in ("hand", "crib"):
            turns[-1][1] += event.points
    line = "  ".join(pretty(e.cards) + f" ({e.count}–{points})" * bool(points) for e, points in turns)
    kept = tuple(e.cards[0] for e, _ in turns if e.seat == 0)
    plays = who_laid(parse_played(f"play: {line}"), dealer=game.first_dealer == 0, kept=kept)
    assert plays == tuple((("me", "opp")[e.seat], e.cards[0]) for e, _ in turns)


def test_every_part_of_a_position_may_have_notes_and_any_dash():
    noted = {"score": "96*−86 (after his heels)", "starter": "cut: J (2)", "discards": "(7‑9)"}
    plain = {"score": "96*-86", "starter": "J", "discards": "7 9"}
    assert read_position("3–5–10–10 (7–9)", played="4", **noted) == read_position("35TT", played="4", **plain)


@pytest.mark.parametrize(
    ("position", "message"),
    [
        ({"cards": "9 10 Q", "played": "5 9 K (25)"}, "count after K, card 3 of the play, is 24, not 25"),
        ({"cards": "9 10 Q", "played": "5 9 K (25-1)"}, "is 24, not 25"),
        ({"cards": "9 10 Q", "played": "5 9 K (24-1"}, "has no partner"),
        ({"cards": "9 10", "played": "5 9 K 24"}, "may be the count, or two cards"),
        ({"cards": "9 10 Q", "played": "5 ? K"}, "Cannot read"),
        ({"cards": "3-5-10-10 (7-9)"}, "got 4.* in brackets"),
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
@pytest.mark.slow
def test_any_play_gives_a_position_or_a_message(words, dealer):
    with contextlib.suppress(CribError):
        position = read_position("3 J", dealer=dealer, played=" ".join(words), starter="7", discards="88")
        assert all(guess.view.legal for guess in position.guesses)
