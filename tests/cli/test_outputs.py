"""No report or record costs the user a file, whatever its name and however full the disk."""

import os
import sys
from contextlib import closing, contextmanager
from pathlib import Path
from unittest.mock import patch

import pytest

import crib_agents
from crib_agents.arena.outputs import RecordFile
from crib_env import CribError, read_records, write_records
from crib_env.files import write_whole

BOT = """
class Bot:
    def discard(self, view): return view.hand[:2]
    def play(self, view): return view.legal[0]
"""
FIXTURES = Path(__file__).parents[1] / "fixtures"
MATCH = ("evaluate", "random", "random", "--games", 2)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.is_file()}


@contextmanager
def room_for(size):
    """No file can grow beyond `size` bytes, as if the disk were then full."""
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        with patch.object(sys, "dont_write_bytecode", True):  # Python would leave it cut off
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_bots_source_is_never_replaced(crib):
    Path("bot.py").write_text(BOT)
    status, _, err = crib("evaluate", "bot.py:Bot", "random", "--games", 2, "--csv", "bot.py")
    assert status == 2 and "would replace bot.py" in err and Path("bot.py").read_text() == BOT


@pytest.mark.parametrize("option", ["--html", "--csv", "--record"])
@pytest.mark.posix
@pytest.mark.slow
def test_only_an_empty_file_or_one_of_the_same_kind_is_replaced_and_only_whole(crib, option):
    Path("out").touch()
    assert crib(*MATCH, option, "out").status == 0
    before = files()
    for other in {"--html", "--csv", "--record"} - {option}:
        assert crib(*MATCH, other, "out").status == 2
    with room_for(500):
        status, _, err = crib(*MATCH, "--seed", 1, option, "out")
    assert status == 2 and "Cannot write out: " in err and files() == before
    assert crib(*MATCH, "--seed", 1, option, "out").status == 0 and files()["out"] != before["out"]


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("out", (*MATCH, "--csv")),
        ("out", (*MATCH, "--record")),
        ("out", ("tournament", "random", "greedy", "--games", 2, "--latex")),
        ("out", ("benchmark", "random", "--fraction", 1e-4, "--no-swaps", "--markdown")),
        *((f"out.{form}", ("chart", "cribs", "--plot")) for form in ("png", "svg", "pdf")),
        pytest.param("out.onnx", ("export", "champion-3"), marks=pytest.mark.slow),
    ],
)
def test_a_command_replaces_its_own_kind_of_file_and_another_only_by_force(crib, name, command):
    Path(name).write_text("mine")
    status, _, err = crib(*command, name)
    assert status == 2 and "--force" in err and files() == {name: b"mine"}
    assert crib(*command, name, "--force").status == 0 and files()[name] != b"mine"
    assert crib(*command, name).status == 0


@pytest.mark.parametrize(
    "write",
    [
        lambda **more: crib_agents.save(crib_agents.load("champion-1"), "out", **more),
        lambda **more: crib_agents.evaluate("random", "random", games=2, html="out", **more),
        lambda **more: write_records("out", read_records(FIXTURES / "record-format-1.jsonl"), **more),
    ],
    ids=["save", "evaluate", "write_records"],
)
def test_so_does_a_function(write):
    mine = (FIXTURES / "model-format-2.safetensors").read_bytes()
    Path("out").write_bytes(mine)
    for more in ({}, {"force": "no"}):
        with pytest.raises(CribError, match="force"):
            write(**more)
    assert files() == {"out": mine}
    write(force=True)
    write()
    assert files()["out"] != mine


def test_only_one_command_at_a_time_writes_a_file_of_records(crib):
    with closing(RecordFile(Path("games.jsonl"))):
        status, _, err = crib(*MATCH, "--record", "games.jsonl")
    assert status == 2 and "Another command is writing games.jsonl" in err and files() == {}
    assert crib(*MATCH, "--record", "games.jsonl").status == 0


@pytest.mark.parametrize("name", ["request.json", "timing.json"])
def test_training_leaves_a_file_of_the_users_in_its_folder(crib, name):
    Path(name).write_text("mine")
    assert crib("train", "smoke", "--out", ".").status == 2 and files()[name] == b"mine"


def test_every_earlier_set_of_records_is_kept_once(crib):
    written = []
    for seed in (0, 1, 1, 2):
        err = crib(*MATCH, "--seed", seed, "--record", "games.jsonl").err
        written.append(files()["games.jsonl"])
    assert "games.old-2.jsonl" in err
    assert files() == {
        "games.old-1.jsonl": written[0],
        "games.old-2.jsonl": written[1],
        "games.jsonl": written[3],
    }


@pytest.mark.posix
def test_a_full_disk_leaves_whole_games_in_a_new_record(crib):
    match = ("evaluate", "random", "random", "--rules", "target=5")
    crib(*match, "--games", 500, "--record", "one-block")
    with room_for(os.path.getsize("one-block") + 100):
        status, _, err = crib(*match, "--games", 1000, "--record", "games")
    assert status == 2 and "Cannot write games: " in err and len(list(read_records("games"))) == 500


@contextmanager
def stdout_to(path, mode):
    """As a shell's `>` or `>>` does it."""
    saved = os.dup(1)
    with open(path, mode) as file:
        os.dup2(file.fileno(), 1)
    try:
        yield
    finally:
        os.dup2(saved, 1)
        os.close(saved)


@pytest.mark.parametrize("option", ["--html", "--csv", "--record"])
@pytest.mark.posix
@pytest.mark.slow
def test_standard_output_is_added_to_and_holds_only_the_file(crib, option):
    Path("all").write_text("earlier\n")
    crib(*MATCH, option, "alone")
    with stdout_to("all", "ab"):
        status, out, err = crib(*MATCH, option, "/dev/stdout")
    assert (status, out) == (0, "") and "random" in err
    assert files()["all"].startswith(b"earlier\n" + files()["alone"][:15])
    assert files()["all"].count(b"\n") == 1 + files()["alone"].count(b"\n")


@pytest.mark.parametrize("mode", ["ab", "wb"])
@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1", "link"])
@pytest.mark.posix
def test_every_name_for_an_open_file_goes_on_from_where_it_is(name, mode):
    with stdout_to("all", mode):
        Path("link").symlink_to("/dev/stdout")
        os.write(1, b"a")
        write_whole(name, b"b")
        os.write(1, b"c")
    assert Path("all").read_bytes() == b"abc"


@pytest.mark.posix
def test_a_full_disk_takes_nothing_from_the_file_behind_a_stream(crib):
    Path("all").write_text("earlier\n")
    crib(*MATCH)  # so that nothing is left to compile
    with stdout_to("all", "ab"), room_for(500):
        status = crib(*MATCH, "--record", "/dev/stdout").status
    assert status == 2 and files()["all"].startswith(b"earlier\n")


@pytest.mark.posix
def test_json_is_not_mixed_with_a_file(crib):
    with stdout_to("all", "ab"):
        status, _, err = crib(*MATCH, "--record", "/dev/stdout", "--json")
    assert status == 2 and "Leave out --json" in err and files() == {"all": b""}
