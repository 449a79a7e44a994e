import shutil
from pathlib import Path

import pytest
from ui.sitting import first_move, in_order, new_match, play_game

from crib_agents.ui.match import Match, Opponent, resume
from crib_agents.ui.saves import find_sitting, games_folder, latest_unfinished
from crib_env import CribError, Game, read_records

FIXTURE = Path(__file__).parents[1] / "fixtures" / "match-format-1.jsonl"


def begun(path, **options):
    match = new_match(path, **options)
    match.go_on()
    match.move(first_move(match.view))
    return match


@pytest.mark.parametrize("rules", [{"preset": "traditional", "target": 31}, "short"])
def test_a_game_resumed_after_every_step_is_the_game_that_was_never_left(tmp_path, rules):
    whole = new_match(tmp_path / "whole.jsonl", rules=rules, opponent="random")
    play_game(whole)
    match = begun(tmp_path / "broken.jsonl", rules=rules, opponent="random")
    while match.game.phase != "over":
        calls, match = match.calls, resume(match.file.path, None)
        assert match.calls == calls
        match.move(first_move(match.view)) if match.view else match.go_on()
    assert match.file.path.read_text() == whole.file.path.read_text()


def test_a_card_that_is_named_is_laid_and_a_rank_alone_draws_its_suit(tmp_path):
    def led(typed, thrown):
        game = Game(seed=1, first_dealer=1)
        game.deal([f"5C 5S 8D 9D {thrown}", "AD 2D TD JD QD KD"], "3H")
        game.discard(0, thrown)
        game.discard(1, "AD 2D")
        match = Match.new(Opponent.load("random"), game, None, new_match(tmp_path / "m.jsonl").file)
        return match.move(typed)[0]

    throws = [f"{rank}C {rank}S" for rank in "A234678TJQK"]
    for typed, laid in {"5C": {"5C"}, "5♠": {"5S"}, "5": {"5C", "5S"}}.items():
        assert {led(typed, thrown) for thrown in throws} == laid


def test_a_match_ends_when_someone_has_the_game_points(tmp_path):
    match = new_match(tmp_path / "m.jsonl", rules={"preset": "tournament", "target": 31}, goal=5)
    play_game(match)
    while match.standing.winner is None:
        assert max(match.standing.points) < 5
        match = resume(match.file.path, None)
        match.go_on()
        play_game(match)
    games = [record.replay() for record in read_records(match.file.path)]
    assert sum(game.game_points for game in games if game.winner == match.standing.winner) >= 5
    assert len({game.seed for game in games}) == len(games) >= 3
    with pytest.raises(CribError, match="match is over"):
        match.go_on()
    with pytest.raises(CribError, match="is finished"):
        resume(match.file.path, None)


def test_a_match_saved_in_format_1_resumes(tmp_path):
    for suffix in ("", ".match"):
        shutil.copy(f"{FIXTURE}{suffix}", tmp_path / f"m.jsonl{suffix}")
    match = resume(tmp_path / "m.jsonl", None)
    assert (len(match.games), match.goal, match.opponent.spec) == (2, 5, "greedy")
    play_game(match)
    assert match.file.path.read_text().splitlines()[0] == FIXTURE.read_text().splitlines()[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [('{"format": 2}', "Upgrade"), ('{"format": 1, "game_points": 0}', "whole number"), ("{", "cut off")],
)
def test_a_bad_match_file_is_named(tmp_path, text, message):
    begun(tmp_path / "m.jsonl")
    (tmp_path / "m.jsonl.match").write_text(text)
    with pytest.raises(CribError, match=f"m.jsonl.match: .*{message}"):
        resume(tmp_path / "m.jsonl", None)


def test_a_saved_game_never_runs_the_command_that_it_names(tmp_path):
    path, trace = tmp_path / "m.jsonl", tmp_path / "ran"
    begun(path)
    path.write_text(path.read_text().replace("greedy", f"cmd:touch {trace.as_posix()}"))
    with pytest.raises(CribError, match="name the opponent again"):
        resume(path, None)
    assert not trace.exists()
    assert resume(path, Opponent.load("random")).opponent.spec == "random"


def test_two_tables_on_one_file_both_keep_their_game(tmp_path):
    first = begun(tmp_path / "m.jsonl", goal=9)
    second = resume(first.file.path, Opponent.load("random"))
    play_game(first)
    play_game(second)
    assert second.file.path == tmp_path / "m-2.jsonl"
    for match in (first, second):
        again = resume(match.file.path, None)
        assert (again.record, again.goal) == (match.record, 9)


def test_the_game_goes_on_when_it_cannot_be_saved_and_is_saved_once_it_can(tmp_path):
    (tmp_path / "folder").write_text("a file is in the way")
    match = begun(tmp_path / "folder" / "m.jsonl")
    assert "Cannot write" in match.save_problem
    (tmp_path / "folder").unlink()
    match.go_on()
    assert match.save_problem is None
    assert list(read_records(match.file.path)) == [match.record]


def test_leaving_tries_a_failed_save_again_and_says_what_is_lost(tmp_path):
    (folder := tmp_path / "folder").write_text("a file is in the way")
    match = begun(folder / "m.jsonl")
    assert match.farewell([]).startswith("Not saved: all that you have played here. Cannot write")
    folder.unlink()
    assert match.farewell([]).startswith("Saved.")
    assert list(read_records(match.file.path)) == [match.record]
    shutil.rmtree(folder)
    folder.write_text("a file is in the way")
    match.go_on()
    assert match.farewell([]).startswith("Not saved: your latest moves. Cannot write")


def test_a_finished_sitting_is_passed_over_aloud_or_opened_and_foreign_files_are_ignored(games):
    assert latest_unfinished(games) is None
    begun(games / "0.jsonl")
    begun(games / "1.jsonl")
    play_game(new_match(games / "2.jsonl"))
    (games / "3.jsonl").write_text("shopping list")
    in_order(games)
    path, [note] = find_sitting(games, [], even_finished=False)
    assert (path.name, note.endswith(f"crib review {games / '2.jsonl'}")) == ("1.jsonl", True)
    path, [note] = find_sitting(games, ["--web"], even_finished=True)
    assert (path.name, note.endswith(f"--web --resume --record {games / '1.jsonl'}")) == ("2.jsonl", True)


def test_a_sitting_left_at_the_first_discard_of_its_second_game_is_the_one_resumed(games):
    begun(games / "0.jsonl")
    match = new_match(games / "1.jsonl")
    play_game(match)
    match.go_on()
    match.go_on()
    in_order(games)
    assert match.view.discarding
    assert find_sitting(games, [], even_finished=False) == (match.file.path, [])


def test_a_damaged_latest_sitting_is_named_with_the_way_to_an_earlier_one(games):
    begun(games / "2026-01-01-120000.jsonl")
    latest = begun(games / "2026-01-02-120000.jsonl").file.path
    latest.write_bytes(latest.read_bytes()[:-20])
    in_order(games)
    with pytest.raises(CribError, match=r"01-02.*cut off.*crib play --web --resume --record .*01-01"):
        find_sitting(games, ["--web"], even_finished=True)


def test_another_opponent_is_announced_and_does_not_get_the_games_already_played(tmp_path):
    play_game(new_match(tmp_path / "m.jsonl", goal=9))
    assert len(resume(tmp_path / "m.jsonl", Opponent.load("greedy")).notes) == 1
    match = resume(tmp_path / "m.jsonl", Opponent.load("random"))
    assert match.notes[-1] == "Random now takes the place of Greedy."
    match.go_on()
    assert [record.players[1] for record in read_records(match.file.path)] == ["greedy", "random"]


def test_games_go_to_the_users_data_folder_by_default(monkeypatch):
    monkeypatch.delenv("CRIB_GAMES")
    assert games_folder().parts[-2:] == ("cribbage-rl", "games")
    assert games_folder().is_absolute()
