"""`crib play`: whole games through the real program, and its prompts in this process."""

import os
import re
import shlex
import subprocess
from contextlib import suppress

import pytest
from ui.sitting import CRIB, example_game, in_order, match_at, new_match, play_game

from crib_env import GameRecord, read_records, write_records
from crib_env.cards import pretty

SHORT = ["play", "greedy", "--seed", "1", "--rules", "short"]
MISTAKES = ["q", "xyzzy", "5h 5h", "A 2 3", "go", "\x1b[A", "🂡", "[bold]", "9" * 2000]
SPELLINGS = [
    " ".join,
    lambda cards: "".join(cards).lower(),
    lambda cards: ", ".join(card[::-1] for card in cards),
    pretty,
    lambda cards: pretty(cards).replace("♥", "♡").replace("♠", "♠\ufe0f"),
]


def run(*args, typed, **environment):
    done = subprocess.run(
        [*CRIB, *args],
        input=typed,
        capture_output=True,
        env=os.environ | environment,
        timeout=600,
        check=False,
    )
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout


@pytest.fixture
def last_card(tmp_path):
    """The options that resume a deal in which the person has only 5C left, and will count 6 and 3."""
    path = tmp_path / "deal.jsonl"
    write_records(path, [GameRecord.of(example_game(), ("you", "greedy"))])
    path.write_text(path.read_text().replace(', "5C"]}', "]}"))
    return "play", "--resume", "--record", path


@pytest.mark.slow
def test_a_whole_match_from_a_pipe_with_mistakes_hints_and_reviews(tmp_path, games):
    match, lines = new_match(tmp_path / "expected.jsonl", goal=3), ["hint", "board", "help"]
    while True:
        for n, move in enumerate(play_game(match)):
            lines += [MISTAKES[n % len(MISTAKES)] * 2, SPELLINGS[n % len(SPELLINGS)](move)]
        lines += ["revue", "review"]
        if match.standing.winner is not None:
            break
        lines.append("next")
        match.go_on()
    typed = b"\xef\xbb\xbf" + "\r\n".join(lines).encode().replace(b"xyzzy", b"\xff")
    out = run(*SHORT, "--match", "3", typed=typed, PYTHONIOENCODING="utf-8").decode()

    [saved] = games.glob("*.jsonl")
    assert saved.read_text() == match.file.path.read_text()
    assert out.count("Luck: ") == len(match.games) > 1
    for text in (
        "The cut for deal",
        "Hand: what the four cards kept",
        "Go.",
        "Fifteen two, fifteen four",
        match.standing.words,
    ):
        assert text in out
    *table, command = out.splitlines()
    assert command == f"crib review {saved}"
    assert max(map(len, table)) <= 80
    assert "\x1b" not in out


@pytest.mark.slow
def test_a_game_that_is_killed_resumes_and_ends_the_same_even_in_ascii(tmp_path, games):
    match = new_match(tmp_path / "expected.jsonl")
    lines = [" ".join(move) + "\n" for move in play_game(match)]
    with subprocess.Popen([*CRIB, *SHORT], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write("".join([*lines[:7], "help\n"]).encode())
        process.stdin.flush()
        assert any(line.rstrip().endswith(b"> help") for line in process.stdout)
        process.kill()
    out = run("play", "--resume", typed="".join(lines[7:]).encode(), PYTHONIOENCODING="ascii").decode("ascii")
    [saved] = games.glob("*.jsonl")
    assert saved.read_text() == match.file.path.read_text()
    assert match.calls[-1].words in out
    assert "?" not in out


@pytest.mark.parametrize("colour", [True, False])
@pytest.mark.posix
@pytest.mark.slow
def test_on_a_terminal_cards_have_colours_unless_they_are_turned_off(colour):
    import pty

    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm-256color", "PYTHONIOENCODING": "utf-8"}
    command = [*CRIB, *SHORT, *["--no-color"] * (not colour)]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, env=environment) as process:
        os.close(theirs)
        os.write(ours, b"quit\n")
        out = b""
        with suppress(OSError):  # how Linux says that the program has gone
            while chunk := os.read(ours, 4096):
                out += chunk
    os.close(ours)
    assert process.returncode == 0
    assert "K♥" in out.decode()
    assert bool(re.search(r"38;5;160;107mK♥", out.decode())) == colour
    assert bool(re.search(rb"\x1b\[[\d;]*m", out)) == colour


def test_counting_your_own_hand_shows_what_you_missed_before_it_is_pegged(typing, last_card):
    out = typing(*last_card, "--count", lines=["", "lots", "30", "four", "3"]).out
    asked, answered = out.split("Your hand: ")[1].split("> four")
    assert asked.count("a number from 0 to 29") == 2
    assert "ifteen" not in asked
    assert "You said 4, but it is 6. You missed 2: a fifteen, or a pair." in answered
    assert re.search(r"a pair +5♣ 5♥ +2", answered)
    assert "Right: 3." in answered
    assert next(read_records(last_card[-1])).replay().scores == example_game().scores


def test_ranks_alone_say_when_a_suit_was_chosen_for_you(typing, tmp_path):
    path = tmp_path / "g.jsonl"
    hands = '[["AS","2D","5H","5C","9S","KD"], ["3C","4C","7H","8H","JD","QS"]]'
    for typed, ignored in (("5k", True), ("x 5", True), ("55", False), ("5h kd", False)):
        path.write_text(
            f'{{"format": 1, "rules": "short", "first_dealer": 0, "deals": [{{"hands": {hands}}}]}}'
        )
        out = typing("play", "greedy", "--resume", "--record", path, lines=[typed]).out
        assert "You throw" in out
        assert ("Suits were ignored" in out) == ignored


def test_the_two_discards_may_come_on_two_lines(typing):
    thrown = re.search("You throw .*", typing(*SHORT, lines=["2 3"]).out)[0]
    assert thrown in typing(*SHORT, lines=["2", "board", "3"]).out
    assert thrown in typing(*SHORT, lines=["4", "2 3"]).out
    assert "does not hold another 2" in typing(*SHORT, lines=["2", "2"]).out


def test_leaving_before_a_move_saves_nothing_and_after_one_is_mentioned_next_time(typing, games):
    assert "nothing was saved" in typing(*SHORT, lines=["QUIT"]).out
    assert not games.exists()
    command = typing(*SHORT, "--count", lines=["2 3"]).out.splitlines()[-1]
    assert command.startswith("crib play --count --resume --record")
    assert f"unfinished. To go on with it instead: {command}" in typing(*SHORT, "--count").out
    assert "against Greedy.\nRandom now takes the place" in typing("play", "random", "--resume").out


def test_a_game_that_was_resumed_by_name_is_the_latest_even_without_a_move(typing, games):
    match_at(example_game(laid=1), games / "a.jsonl").save()
    match_at(example_game(laid=3), games / "b.jsonl").save()
    in_order(games)
    assert typing("play", "--resume").out.endswith("b.jsonl\n")
    assert typing("play", "--resume", "--record", games / "a.jsonl").out.endswith("a.jsonl\n")
    assert typing("play", "--resume").out.endswith("a.jsonl\n")


def test_asking_for_the_standard_rules_does_not_resume_a_short_game(typing):
    typing(*SHORT, lines=["2 3"])
    assert "not begun with this --rules" in typing("play", "--resume", "--rules", "standard").err
    assert "Cribbage to 61" in typing("play", "--resume").out


@pytest.mark.posix
def test_a_program_can_be_the_opponent_and_is_named_in_the_command_that_resumes(typing):
    bot = "cmd:" + shlex.join([*CRIB, "bot", "greedy"])
    out = typing("play", bot, "--seed", "1", lines=["2 3", "4"]).out
    assert "against greedy." in out
    assert "The starter is" in out
    _, *args = shlex.split(out.splitlines()[-1])
    assert args[:3] == ["play", bot, "--resume"]
    assert "You hold 6♠ 8♥ 10♦" in typing(*args).out


def test_hints_and_the_command_that_resumes_follow_the_opponent_and_ranking_chosen(typing):
    plain, chosen = (
        " ".join(typing(*SHORT, *options, lines=["hint", "2 3"]).out.split())
        for options in ([], ["--against", "ordinary", "--rank", "points"])
    )
    for words in (
        "after the move, against an ordinary",
        "Points: ",
        "play --against ordinary --rank points --",
    ):
        assert (words in plain, words in chosen) == (False, True)


def test_the_default_opponent_is_the_champion(typing):
    assert "against Champion" in typing("play").out


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--resume"], "no unfinished game"),
        (["--port", "8000"], "Add --web"),
        (["greedy", "--against", "weak"], "strong, ordinary"),
        (["gready"], "greedy"),
        (["--rules", "shrot"], "short"),
        (["greedy", "--record", "DEAL"], "exists already"),
        (["greedy", "--record", "DEAL/inside.jsonl"], "Cannot write"),
        (["--resume", "--record", "DEAL", "--rules", "short"], "not begun with this --rules"),
        (["--resume", "--record", "DEAL", "--seed", "9"], "not begun with this --seed"),
    ],
)
def test_a_bad_command_is_explained_and_loses_nothing(typing, last_card, args, message):
    path = last_card[-1]
    before = path.read_bytes()
    outcome = typing("play", *(arg.replace("DEAL", str(path)) for arg in args))
    assert outcome.status == 2
    assert message in outcome.err
    assert path.read_bytes() == before
