import os
import shutil
from pathlib import Path

import pytest
from ui.sitting import first_move, new_match, play_game

from crib_agents.ui.match import game_points
from crib_agents.ui.opponents import Opponent
from crib_agents.ui.resume import latest_unfinished, resume
from crib_agents.ui.saves import games_folder
from crib_env import CribError, read_records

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


def test_a_match_ends_when_someone_has_the_game_points(tmp_path):
    match = new_match(tmp_path / "m.jsonl", rules={"preset": "tournament", "target": 31}, goal=5)
    play_game(match)
    while match.winner is None:
        assert max(game_points(match.games)) < 5
        match = resume(match.file.path, None)
        match.go_on()
        play_game(match)
    games = [record.replay() for record in read_records(match.file.path)]
    assert sum(game.game_points for game in games if game.winner == match.winner) >= 5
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


def test_the_latest_unfinished_game_passes_over_finished_unplayed_and_foreign_files(games):
    assert latest_unfinished(games) is None
    begun(games / "0.jsonl")
    begun(games / "1.jsonl")
    play_game(new_match(games / "2.jsonl"))
    new_match(games / "3.jsonl").save()
    (games / "4.jsonl").write_text("shopping list")
    for n in range(5):
        os.utime(games / f"{n}.jsonl", (n, n))
    assert latest_unfinished(games) == games / "1.jsonl"


def test_games_go_to_the_users_data_folder_by_default(monkeypatch):
    monkeypatch.delenv("CRIB_GAMES")
    assert games_folder().parts[-2:] == ("cribbage-rl", "games")
    assert games_folder().is_absolute()
