"""`crib enter`, and the records that it writes."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from playing import finished
from ui.sitting import as_told, entered

from crib_agents.ui.terminal.entering import Entry, fullest_record
from crib_env import CribError, Game, GameRecord, read_records
from crib_env.entered import EnteredGame
from crib_env.record import read_any

FIXTURE = Path(__file__).parents[1] / "fixtures" / "entered-format-1.jsonl"
WRITTEN = FIXTURE.read_text().splitlines()[0].replace('"format": 1', '"format": 2')  # its first game, today
# What the player typed to make the fixture's first game.
EVENING = [
    "95*-88",
    *("ace 2 5 5 9 King", "A 9", "6", "4 K 3 5 8 (30) go", "2 7 5", "", "105-99"),
    *("3H 4H 9H JH QS KD", "QS KD", "", "", "", "114-112"),
    *("2 3 x x 7 8", "7 8", "J", "5 x 5 x go", "", "", "118-121"),
]


@pytest.mark.parametrize("seed", range(6))
def test_with_every_card_the_scores_offered_are_the_engines_and_the_record_is_an_ordinary_one(seed):
    game = finished(Game(("short", "traditional")[seed % 2], seed), seed)
    *deals, (entry, _) = as_told(game, " ".join)
    assert [entry.counted for entry, _ in deals] == [scores for _, scores in deals]
    assert entry.game.result == (game.scores, game.winner, game.game_points)
    record = fullest_record(entry.game)
    if len(game.deals[-1].plays) == 8:  # otherwise their last cards were never seen
        assert record.replay().events == game.events
    else:
        assert isinstance(record, EnteredGame)


@pytest.mark.parametrize("seed", range(3))
def test_ranks_alone_are_saved_without_suits_and_read_back_the_same(seed):
    game = finished(Game("short", seed), seed)
    *_, (entry, _) = as_told(game, lambda cards: " ".join(card[0] for card in cards))
    line = fullest_record(entry.game).to_line()
    assert not set(line) & set("CDHS")
    assert EnteredGame.from_json(json.loads(line)) == entry.game


def test_a_suit_given_anywhere_is_kept_and_the_crib_may_be_given_whole():
    entry = entered("me", "A 2 5H 5 9 K", "AS 9", "6D", "4 KD 3 5C 8 2 7 5", "J 9C AS Q")
    assert sorted(entry.deal.kept[0]) == ["2", "5C", "5H", "KD"]
    assert (entry.deal.discards, entry.counted) == ((("AS", "9C"), ("J", "Q")), (9, 8))  # and no nobs


def test_a_miscount_on_the_board_is_kept():
    game = finished(Game("short", 0), 0)
    *_, (entry, _) = as_told(game, " ".join)
    first, *rest = entry.game.deals
    miscounted = replace(
        entry.game, deals=(replace(first, scores=(first.scores[0] + 1, first.scores[1])), *rest)
    )
    assert isinstance(fullest_record(entry.game), GameRecord)
    assert fullest_record(miscounted) is miscounted


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        (["perhaps"], "me or opp"),
        (["me", "A 2 3 4 5"], "six dealt"),
        (["me", "5 5 5 5 5 6"], "only four"),
        (["me", "A 2 5H 5C 9 K", "5 9"], "may be 5♥ 9, or 5♣ 9"),
        (["me", "A 2 5 J 9 K", "x 9"], "Say which"),
        (["me", "A 2 5 5 9 K", "A 8"], "does not hold A 8"),
        (["me", "A 2 5H 5C 9 K", "A 9", "5H"], "5H appears twice"),
        (["me", "A 2 5 5 9 K", "A 9", "6", "4 Q"], "cannot be laid in this order"),
        (["me", "A 2 5 5 9 K", "A 9", "6", "4 K (15)"], "is 14, not 15"),
        (["me", "A 2 5 5 9 K", "A 9", "6", "4 K", "", "3 7 8 9"], "does not hold 4"),
        (["me", "A 2 5 5 9 K", "A 9", "6", "", "", ""], "as in 23-18"),
        (["40*-30", "", "35-45"], "yours first"),
        (["me", "", "121-121"], "Only one"),
    ],
)
def test_an_answer_that_cannot_be_right_is_explained(answers, message):
    entry = entered(*answers[:-1])
    with pytest.raises(CribError, match=message):
        entry.answer(answers[-1])


def test_the_command_writes_the_fixture_whatever_was_mistyped_and_undone(typing, tmp_path):
    path, lines = tmp_path / "club.jsonl", ["undo"]
    for answer in EVENING:
        lines += ["xyzzy", answer, "undo", answer]
    out = typing("enter", path, "--opponent", "Ann", lines=lines).out
    assert path.read_text().splitlines() == [WRITTEN]
    assert "You lose, 118 to 121." in out
    assert out.splitlines()[-1] == f"crib review {path}"


def test_an_entry_left_at_any_answer_goes_on_and_takes_another_game(typing, games):
    typing("enter", "--opponent", "Ann", lines=EVENING[:1])
    for lines in EVENING[1:3], EVENING[3:5], EVENING[5:6], EVENING[6:10], EVENING[10:]:
        assert typing("enter", "--resume", lines=lines).status == 0
    [path] = games.glob("*.jsonl")
    assert path.read_text().splitlines() == [WRITTEN]
    result = json.loads(typing("enter", "--resume", "--json", lines=["opp", "", "9-14"]).out)
    assert [game["scores"] for game in result["games"]] == [[118, 121], [9, 14]]
    assert "no unfinished game" in typing("play", "--resume").err


def test_leaving_after_any_answer_loses_nothing_and_the_same_question_comes_next(typing, tmp_path):
    cards = ["4", "K", "3", "5", "8 (30)", "2", "7", "5"]  # after the 7, all four of theirs are known
    answers = ["me", "A 2 5 5 9 K", "A 9", "6", *cards, "J Q", "", "3 4 9 J", "Q K", "2", "3"]
    for n, answer in enumerate(answers, 1):
        typing("enter", tmp_path / "club", *["--resume"] * (n > 1), lines=[answer])
        [(_, saved, _)] = read_any(tmp_path / "club")
        unbroken = entered(*answers[:n])
        assert (saved.deals, Entry.resumed(saved).prompt) == (unbroken.game.deals, unbroken.prompt)


def test_six_cards_without_their_discards_are_format_2(typing, tmp_path):
    path, fixture = tmp_path / "club.jsonl", FIXTURE.with_name("entered-format-2.jsonl")
    typing("enter", path, "--opponent", "Ann", lines=EVENING[:9])
    assert path.read_text() == fixture.read_text()
    assert (
        typing("review", fixture).status == 0 and "is dealt 3♥ 4♥" in typing("replay", fixture, "--moves").out
    )
    assert "Your cards: 3♥ 4♥ 9♥ J♥ Q♠ K♦." in typing("enter", path, "--resume", lines=EVENING[9:]).out
    assert path.read_text().splitlines() == [WRITTEN]


def test_resuming_takes_the_rules_and_opponent_that_are_given_or_else_the_last_ones(typing, tmp_path):
    path, whole = tmp_path / "club.jsonl", ["me", "", "121-40"]
    typing("enter", path, "--rules", "short", "--opponent", "Ann", lines=whole[:1])
    assert "not begun with this --rules" in typing("enter", path, "--resume", "--rules", "standard").err
    for options, lines in ([], whole[1:]), ([], whole), (["--rules", "standard"], whole), ([], whole[:1]):
        typing("enter", path, "--resume", *options, lines=lines)
    typing("enter", path, "--resume", "--opponent", "Bo")
    saved = [(game.rules.target, game.players[1]) for _, game, _ in read_any(path)]
    assert saved == [(61, "Ann"), (61, "Ann"), (121, "Ann"), (121, "Bo")]


def test_a_deal_pastes_in_from_an_annotated_game_and_no_note_becomes_a_card():
    start = "96*–86", "3–9–10–10 (7–8)", "(7–8)", "cut: 2"
    assert entered(*start, "9 9 (18-2)").deal.plays == ((1, "9"), (0, "9"))
    whole = entered(*start, "play:  9  9 (18-2)  2  10 (30-1)  K  3  2 (15-2)  10 (25-1)")
    in_parts = entered(*start, '["9", "9"]', "(18-2)", "(my pair)", "2 10 go K 3 2 10")
    assert whole.deal == in_parts.deal and whole.deal.discards[0] == ("7", "8")
    assert whole.deal.laid_by(1) == ("9", "2", "K", "2")


def test_no_other_file_is_replaced(typing, tmp_path):
    path = tmp_path / "other"
    for text in "shopping list", GameRecord.of(Game()).to_line():
        path.write_text(text)
        for args in [], ["--resume"]:
            assert typing("enter", path, *args, lines=EVENING).status == 2
        assert path.read_text() == text


def test_replay_gives_the_noted_scores_and_what_needs_every_card_says_so(crib):
    games = json.loads(crib("replay", FIXTURE, "--json").out)["games"]
    assert games[0] == {"scores": [118, 121], "winner": 1, "game_points": 1}
    out = crib("replay", FIXTURE, "--moves").out
    assert {"you  play X", "you  hand 3♥ 4♥ 9♥ J♥", "The score is 105-99"} <= set(
        map(str.strip, out.splitlines())
    )
    with pytest.raises(CribError, match=r"line 1: .*crib review goes over it"):
        list(read_records(FIXTURE))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 3', "Upgrade"),
        ('"starter": "6"', '"dealt": "A 2 5 5 9 K"', "Give kept instead"),
        ('"entered"', '"seen"', "kind must be"),
        ("[105, 99]", "null", "Deal 1 has no scores"),
        ("[105, 99]", "[121, 99]", "Deal 1 ended the game"),
        ("[105, 99]", "[105, 999]", "Deal 1: scores must be"),
        ('[1, "4"]', '[0, "4"]', "does not hold|keeps only four"),
        ('[1, "4"]', '"4"', "with its seat"),
        ('"starter": "6"', '"starter": ["6", "7"]', "starter"),
    ],
)
def test_a_bad_record_is_explained(tmp_path, old, new, message):
    (tmp_path / "bad").write_text(FIXTURE.read_text().replace(old, new, 1))
    with pytest.raises(CribError, match=message):
        list(read_any(tmp_path / "bad"))
