import pytest
from ui.sitting import example_game

from crib_agents.ui.calls import calls_of, judge_claim, phrases, say_show, skunk_lines
from crib_agents.ui.terminal.table import board
from crib_env import Game, count_hand


@pytest.mark.parametrize(
    ("hand", "starter", "words"),
    [
        ("5H 5D KC 2S", "9D", "Fifteen two, fifteen four, and a pair is six."),
        ("7H 8D KC 2S", "QD", "Fifteen two."),
        ("2H 4D 6C 8S", "QD", "Nineteen: no score."),
        ("2H 4D 6C JS", "QS", "One for his nobs."),
        ("2H 4H 8H QH", "KS", "A flush is four."),
        ("QH QD QC 2S", "4D", "A pair royal is six."),
        ("9H TD JC JS", "2D", "A pair is two, a run of three is five, and a run of three is eight."),
        (
            "5H 5D 5C JS",
            "5S",
            "Fifteen two, fifteen four, fifteen six, fifteen eight, fifteen ten, fifteen twelve, fifteen "
            "fourteen, fifteen sixteen, a double pair royal is twenty-eight, and one for his nobs is "
            "twenty-nine.",
        ),
    ],
)
def test_a_hand_is_counted_as_players_say_it(hand, starter, words):
    show = count_hand(hand, starter)
    assert say_show(show) == words
    assert sum(phrase.points for phrase in phrases(show)) == show.total


@pytest.mark.parametrize(
    ("hand", "starter", "claim", "verdict"),
    [
        ("5H 5D KC 2S", "9D", 6, "Right: 6."),
        ("5H 5D KC 2S", "9D", 8, "You said 8, but it is only 6: 2 too many."),
        ("5H 5D KC 2S", "9D", 4, "You said 4, but it is 6. You missed 2: a fifteen, or a pair."),
        ("5H 5D KC 2S", "9D", 5, "You said 5, but it is 6. You missed 1."),
        ("2H 4D 6C 8S", "QD", 19, "Right: nineteen, or no score."),
        ("7H 8D KC 2S", "QD", 19, "You said 19, which means no score, but it is 2. You missed 2: a fifteen."),
        ("5H 5D 5C 5S", "9D", 19, "You said 19, but it is 20. You missed 1."),
        ("5H 2D 4C JS", "QS", 4, "You said 4, but it is 5. You missed 1: his nobs."),
        ("9H TD JC JS", "2D", 2, "You said 2, but it is 8. You missed 6: two runs of three."),
    ],
)
def test_a_claim_is_told_what_it_missed(hand, starter, claim, verdict):
    assert judge_claim(count_hand(hand, starter), claim) == verdict


def test_each_phrase_has_a_short_form_with_its_running_total():
    said = phrases(count_hand("9H TH JH 5H", "JD")) + phrases(count_hand("QH QD QC JS", "4S"))
    assert ", ".join(phrase.short for phrase in said) == (
        "15-2, 15-4, 15-6, pair 8, run 11, run 14, flush 18, pair royal 6, nobs 7"
    )


def test_the_play_is_called_with_its_goes():
    said = [(c.seat, c.words) for c in calls_of(example_game(), "Bot") if c.kind not in ("cut", "discard")]
    assert said[:11] == [
        (0, "You deal."),
        (0, "The starter."),
        (1, "Four."),
        (0, "Fourteen."),
        (1, "Seventeen."),
        (0, "Twenty-two."),
        (1, "Thirty."),
        (0, "Go."),
        (1, "One for the go."),
        (0, "Two."),
        (1, "Nine."),
    ]


def test_all_that_a_card_scores_is_said_and_pegged_at_once():
    game = Game(first_dealer=0)
    game.deal(["5H 6H 2C 3C KD KS", "4C TC 9H 9D QD QS"], "JD")
    game.discard(0, "KD KS")
    game.discard(1, "QD QS")
    for card in ("4C", "5H", "9H", "3C", "TC"):
        game.play(card)
    assert calls_of(game, "Bot")[-1].words == "Thirty-one for two."
    game = Game(first_dealer=1)
    game.deal(["4H 6H 2C 3C KD KS", "5C TC 9H 9D QD QS"], "JD")
    game.discard(0, "KD KS")
    game.discard(1, "QD QS")
    for card in ("4H", "5C", "6H"):
        game.play(card)
    calls = calls_of(game, "Bot")
    assert (calls[-1].words, calls[-1].points) == ("Fifteen two, and a run of three is five.", 5)
    assert calls[-1].pegs == ((5, 0), (2, 0))
    assert "Two for his heels." in [call.words for call in calls]


def test_the_back_peg_leaps_over_the_front_one():
    # Seat 0 pegs 1 for last card, then counts 6 in hand and 3 in the crib.
    moved = [c.pegs[0] for c in calls_of(example_game(), "Bot") if c.points and c.seat == 0]
    assert moved == [(1, 0), (1, 7), (10, 7)]


@pytest.mark.parametrize(
    ("loser", "result"),
    [
        (91, "1 game point"),
        (90, "a skunk, 2 game points"),
        (61, "a skunk, 2 game points"),
        (60, "a double skunk, 3 game points"),
    ],
)
def test_the_result_names_a_skunk_on_the_right_side_of_the_line(loser, result):
    game = Game(first_dealer=0, scores=(120, loser))
    game.deal(["2H 3H 4H 5H 6H 7H", "2C 3C 4C 5C 6C 7C"], "JD")
    game.discard(0, "2H 3H")
    game.discard(1, "2C 3C")
    assert calls_of(game, "Bot")[-1].words == f"You win, 121 to {loser}: {result}."


def test_the_text_board_has_every_hole_both_pegs_and_the_skunk_lines():
    lines = [line.plain for line in board(((88, 93), (121, 3)), 121)]
    yours, theirs = ("".join(c for line in lines[row::3] for c in line if c in "·●○|") for row in (1, 2))
    assert yours == "·" * 60 + "|" + "·" * 27 + "○··|··●" + "·" * 28
    assert theirs == "··○" + "·" * 57 + "|" + "·" * 30 + "|" + "·" * 30 + "●"
    assert skunk_lines(61) == {"skunk": 30}


def test_the_text_board_fits_80_columns_at_any_target():
    for target in range(1, 501):
        assert max(len(line.plain.rstrip()) for line in board(((0, 0), (0, 0)), target)) <= 80
