"""An agent that fails ends the match with its name, the request and a record, and leaves no process."""

import json
import re
import sys
import tempfile

import bots
import numpy as np
import pytest

from crib_agents import load
from crib_agents.arena.match import MatchError, play_match
from crib_agents.players.program import read_request
from crib_env import Agent, GameRecord, SeatView


@pytest.fixture(autouse=True)
def records_in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


def failed_position(message, record_line, name):
    """The request of the message, once the record is seen to stop at that very position."""
    view, _ = read_request(re.search("^Request: (.*)", message, re.M)[1].encode())
    record = GameRecord.from_line(record_line)
    assert record.replay().view(record.players.index(name)) == view
    return view


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("crash", "exited with status 1.*out of cheese"),
        ("close", "closed its output"),
        ("hang", "gave no reply within 1 seconds"),
        ("errors", "gave no reply within 1 seconds"),
        ("flood", "flooded its output"),
        ("blanks", "flooded its output"),
        ("twice", "illegal reply|more lines than it was sent"),
        ("illegal", "illegal reply.*the hand is"),
        ("prose", r"illegal reply 'Thinking...\\x1b"),
    ],
)
@pytest.mark.posix
def test_a_failing_program_ends_the_match(fault, cause, crib, tmp_path):
    spec = bots.spec(fault, 70, tmp_path / "pids")
    timeout = 1 if "seconds" in cause else 30
    status, out, err = crib("evaluate", "greedy", spec, "--games", 10, "--timeout", timeout)
    assert (status, out) == (2, "")
    assert spec in err and re.search(cause, err, re.S) and "\x1b" not in err and len(err) < 20_000
    (file,) = tmp_path.glob("crib-failure-*")
    assert str(file) in err and crib("replay", file).status == 0
    assert failed_position(err, file.read_text(), spec).opp_score > 0
    assert not bots.running(tmp_path / "pids")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("Raises", r"crashed. KeyError: 'oops' \(.*bots.py, line"),
        ("Exits", "crashed. SystemExit"),
        pytest.param("Hangs", "made no move within 1 seconds", marks=pytest.mark.posix),
        ("Cheats", "made an illegal move"),
    ],
)
def test_a_failing_python_agent_ends_the_match(name, cause):
    play_match(load("bots:Lowest"), load("greedy"), games=2)  # so that no compiling is timed
    with pytest.raises(MatchError, match=f"bots:{name} {cause}") as caught:
        play_match(load(f"bots:{name}", timeout=1), load("greedy"), games=20)
    view = failed_position(str(caught.value), caught.value.record, f"bots:{name}")
    assert view.my_score > 30 and view.count == 10


@pytest.mark.slow
def test_the_view_that_an_array_agent_failed_on_is_found():
    class Careless(Agent):
        def act(self, views, keys):
            return np.where(views["count"] == 13, 0, load("random").act(views, keys))

    with pytest.raises(MatchError, match="chose action 0") as caught:
        play_match(load("greedy"), Careless(), games=100)
    assert failed_position(str(caught.value), caught.value.record, "agent").count == 13


@pytest.mark.slow
def test_a_failure_reads_the_same_from_a_worker_and_keeps_earlier_matches(crib):
    args = ("evaluate", "greedy", "random", "bots:Raises", "--games", 20, "--json")
    alone, pooled = crib(*args), crib(*args, "--workers", 2)
    assert alone.status == pooled.status == 2 and alone.out == pooled.out
    assert alone.err.split("To see")[0] == pooled.err.split("To see")[0]
    report = json.loads(alone.out)
    assert not report["complete"] and [match["opponent"] for match in report["results"]] == ["random"]


@pytest.mark.slow
def test_a_worker_that_dies_is_reported(crib):
    status, _, err = crib("evaluate", "bots:KillsPython", "greedy", "--games", 20, "--workers", 2)
    assert status == 2 and "status 7 while it played bots:KillsPython against greedy" in err


@pytest.mark.posix
def test_a_program_plays_as_the_same_moves_do_in_python_however_it_chatters(tmp_path):
    program = load(bots.spec("noisy", 0, tmp_path / "pids"))
    results = [play_match(agent, load("random"), games=30) for agent in (program, load("bots:Lowest"))]
    program.close()
    assert results[0].margins == results[1].margins
    assert not bots.running(tmp_path / "pids")


@pytest.mark.posix
@pytest.mark.slow
def test_a_batch_larger_than_the_pipes_does_not_deadlock():
    views = SeatView.build("AS 2D 5H 5C 9S KD", dealer=True).to_core().repeat(8000)
    program = load(bots.spec())
    assert program.act(views, np.zeros(8000, int)).tolist() == [0] * 8000
    program.close()


@pytest.mark.posix
@pytest.mark.slow
def test_crib_bot_plays_as_its_agent_does():
    program = load(f"cmd:{sys.executable} -m crib_agents bot heuristic", timeout=300)
    served, direct = (
        play_match(agent, load("greedy"), games=20, rules="traditional")
        for agent in (program, load("heuristic"))
    )
    program.close()
    assert served.margins == direct.margins


def test_what_a_python_agent_prints_stays_out_of_the_json(crib):
    _, out, err = crib("evaluate", "bots:Chatty", "random", "--games", 2, "--json")
    assert json.loads(out)["games"] == 2 and "thinking" in err
