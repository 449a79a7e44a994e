import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import Queue

import pytest

from crib_agents.solver import exploitability, solve
from crib_agents.solver import solution as caching
from crib_env.envs.play_game import PlayGame

FIXTURE = Path(__file__).parents[1] / "fixtures" / "solution-format-1.zip"
RANKS = "5K"


@pytest.fixture
def file(monkeypatch, tmp_path):
    monkeypatch.setenv("CRIB_CACHE", str(tmp_path))
    return caching.cache_file(PlayGame(RANKS))


def test_a_solution_is_solved_once(crib, file):
    first, second = (crib("solve", "--ranks", "k5", "--json") for _ in range(2))
    assert "iteration 1" in first.err
    assert (second.out, second.err) == (first.out, "")
    figures = json.loads(first.out)
    assert (figures["dealer_net"], figures["file"]) == (solve(ranks=RANKS).dealer_net, str(file))
    assert figures["exploitability"] <= 0.001
    again = crib("solve", "--ranks", RANKS, "--again")
    assert "iteration 1" in again.err
    assert f"{figures['dealer_net']:.3f} points a deal" in again.out


def test_a_file_of_the_first_format_is_read_and_is_still_an_equilibrium(file, capsys):
    shutil.copy(FIXTURE, file.with_name("play-kept-A5K-1.zip"))
    solution = solve(ranks="A5K")
    assert capsys.readouterr().err == ""
    assert exploitability(solution.strategy, ranks="A5K") == pytest.approx(solution.exploitability, abs=1e-5)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:-200] + bytes([data[-200] ^ 1]) + data[-199:],
        lambda data: data[:60] + bytes([data[60] ^ 16]) + data[61:],
    ],
)
@pytest.mark.slow
def test_a_damaged_file_is_rebuilt(file, damage, capsys):
    solve(ranks=RANKS)
    capsys.readouterr()
    file.write_bytes(damage(file.read_bytes()))
    solution = solve(ranks=RANKS)
    assert "Solving" in capsys.readouterr().err
    assert solve(ranks=RANKS).strategy.weights.tobytes() == solution.strategy.weights.tobytes()
    assert capsys.readouterr().err == ""


def test_the_file_of_another_game_is_not_used(file):
    kept = solve(ranks=RANKS)
    shutil.copy(file, caching.cache_file(PlayGame(RANKS, "uniform")))
    assert abs(solve(ranks=RANKS, hands="uniform").dealer_net - kept.dealer_net) > 0.05


def test_two_at_once_solve_once(file, monkeypatch):
    def solving(*args):
        others.append(pool.submit(caching.solution_of, PlayGame(RANKS), progress=lines.put))
        assert "Waiting" in lines.get(timeout=60)
        return find_equilibrium(*args)

    others, lines, find_equilibrium = [], Queue(), caching.find_equilibrium
    monkeypatch.setattr(caching, "find_equilibrium", solving)
    with ThreadPoolExecutor(1) as pool:
        first = solve(ranks=RANKS)
    assert [other.result().figures() for other in others] == [first.figures()]


def test_too_little_memory_is_said_before_any_work(crib, file, monkeypatch):
    monkeypatch.setattr(caching, "free_memory", lambda: 1000)
    status, _, err = crib("solve", "--ranks", RANKS)
    assert (status, file.exists()) == (2, False)
    assert "GB of memory" in err


def test_memory_that_runs_out_leaves_the_old_solution(crib, file, monkeypatch):
    def refuse(*_):
        raise MemoryError

    solve(ranks=RANKS)
    before = file.read_bytes()
    monkeypatch.setattr(caching, "find_equilibrium", refuse)
    status, _, err = crib("solve", "--ranks", RANKS, "--again")
    assert (status, file.read_bytes()) == (2, before)
    assert "the system refused it" in err


def test_a_cache_that_cannot_be_written_is_named_before_solving(crib, monkeypatch):
    monkeypatch.setenv("CRIB_CACHE", str(FIXTURE / "inside"))
    status, _, err = crib("solve", "--ranks", RANKS)
    assert status == 2
    assert "Set CRIB_CACHE" in err and "iteration" not in err


@pytest.mark.parametrize("fault", ["no folder", "no room"])
def test_other_work_goes_on_without_the_cache_and_solves_once(file, monkeypatch, capsys, fault):
    monkeypatch.setattr(caching, "_UNKEPT", {})
    if fault == "no folder":
        monkeypatch.setenv("CRIB_CACHE", str(FIXTURE / "inside"))
    else:
        file.mkdir()
    assert solve(ranks=RANKS) is solve(ranks=RANKS)
    assert capsys.readouterr().err.count("Set CRIB_CACHE") == 1


@pytest.mark.parametrize("option", ["--target=0", "--target=nan", "--ranks=A", "--hands=best"])
def test_a_bad_option_is_named(crib, option):
    status, out, err = crib("solve", option)
    assert (status, out) == (2, "")
    assert option[2:].partition("=")[0] in err
