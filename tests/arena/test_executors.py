"""Matches and sweeps on executors of the caller's."""

import multiprocessing
import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from policies import write_policy
from runs import TINIEST, results

from crib_agents import evaluate, sweep, tournament
from crib_agents.arena import surroundings
from crib_agents.arena.roster import Entrant, probes_of
from crib_agents.sweeps.report import SweepResult
from crib_env import Agent, CribError
from crib_env.core.actions import masks_of

SHORT = {"rules": {"target": 10}}
SWEEP = {"seeds": 1, "opponents": "random", "games": 20, "curve_games": 0, "progress": False}


@pytest.fixture(autouse=True)
def in_an_empty_folder_without_reports(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(SweepResult, "write", lambda _: None)


@pytest.fixture
def dask(tmp_path_factory, monkeypatch):
    """One worker process, whose working directory is not ours."""
    from distributed import Client

    with monkeypatch.context() as elsewhere:
        elsewhere.chdir(folder := tmp_path_factory.mktemp("dask"))
        options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(folder)}
        client = Client(n_workers=1, threads_per_worker=1, **options)
    with client:
        yield client.get_executor()


@pytest.mark.slow
@pytest.mark.posix
def test_threads_share_no_global_state_and_leave_no_process_behind():
    class Seeding(Agent):
        def act(self, views, keys):
            np.random.seed(keys[0])
            Path(f"{os.getpid()}.pid").touch()  # which lets another thread run
            return (np.random.random((len(views), 28)) * masks_of(views)).argmax(axis=1)

    play = partial(tournament, [Seeding(), "greedy"], games=2000, **SHORT)
    with ThreadPoolExecutor(2) as threads:
        report = play(executor=threads).to_json()
        assert threads.submit(abs, -1).result() == 1  # it is left open
    workers = [int(path.stem) for path in Path().glob("*.pid")]
    assert report == play().to_json() and workers and os.getpid() not in workers
    for worker in workers:
        with pytest.raises(ProcessLookupError):
            os.kill(worker, 0)


@pytest.mark.slow
def test_a_policy_file_need_not_be_on_a_workers_disk():
    class WithoutTheFile(ProcessPoolExecutor):
        def submit(self, *job):
            Path("mine.safetensors").unlink(missing_ok=True)
            return super().submit(*job)

    write_policy(Path("mine.safetensors"))
    play = partial(evaluate, "mine.safetensors", "random", precision=0.02, scores=(3, 1), **SHORT)
    alone = play(record="alone.jsonl")
    with WithoutTheFile(1, multiprocessing.get_context("spawn")) as processes:
        assert play(record="there.jsonl", executor=processes).rows() == alone.rows()
    assert alone.games > 500 and Path("there.jsonl").read_bytes() == Path("alone.jsonl").read_bytes()


@pytest.mark.slow
def test_closing_the_callers_processes_does_not_wait_for_an_idle_worker():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as processes:
        processes.submit(exec, "from crib_agents.arena import pool; pool.LINGER = 120", {}).result()
        evaluate("random", "random", games=2, executor=processes, **SHORT)
        start = time.monotonic()
    assert time.monotonic() - start < 60


@pytest.mark.slow
def test_a_dask_cluster_gives_the_same_match_and_the_same_weights(dask):
    play = partial(evaluate, "greedy", ["random", "heuristic"], games=600, **SHORT)
    assert play(executor=dask).rows() == play().rows()
    there = sweep(TINIEST | SHORT, "there", **SWEEP, executor=dask).rows("runs")
    here = sweep(TINIEST | SHORT, "here", **SWEEP, workers=1).rows("runs")
    assert results(Path("there")) == results(Path("here")) != {}
    assert [row | {"seconds": 0} for row in there] == [row | {"seconds": 0} for row in here]


@pytest.mark.slow
def test_a_sweep_refuses_a_worker_with_a_disk_of_its_own():
    class WithoutTheFolder(ThreadPoolExecutor):
        def submit(self, *job):
            Path("out").rename("unseen")
            return super().submit(*job)

    with pytest.raises(CribError, match=r"needs to share the folder .*out\. Give"):
        sweep(TINIEST, "out", **SWEEP, executor=WithoutTheFolder())
    assert not Path("out").exists()


def test_other_files_code_or_libraries_are_named(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    names = "a_helper.py", "bot.py", "my bot.sh"
    for name in names:
        Path(name).touch()
    import_module("a_helper")
    probes = probes_of(map(Entrant.of, ["bot.py:Bot", "cmd:sh 'my bot.sh'", "champion"]))
    seen = surroundings.Surroundings(probes)
    del sys.modules["a_helper"]
    seen.check()
    for name in names:
        Path(name).write_text("# edited")
    monkeypatch.setattr(surroundings, "version", lambda _: "1.0")
    monkeypatch.setattr(surroundings, "PACKAGES", ["crib_env"])
    with pytest.raises(CribError, match=r"cribbage-rl; numpy .*file bot.py; .*file my bot.sh; .*a_helper\."):
        seen.check()


def test_line_ends_matter_in_a_binary_file_but_not_in_code(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(surroundings, "PACKAGES", ["lines"])
    Path("lines").mkdir()

    def check_out(end):
        for name in ("lines/__init__.py", "by_lines.py", "bot.py"):
            Path(name).write_bytes(b"x = 1" + end)
        Path("weights").write_bytes(b"\0" + end)

    check_out(b"\n")
    import_module("by_lines")
    seen = surroundings.Surroundings(probes_of([Entrant.of("cmd:python bot.py weights")]))
    check_out(b"\r\n")
    with pytest.raises(CribError, match=r"needs the same file weights\. "):
        seen.check()
    del sys.modules["by_lines"], sys.modules["lines"]


def test_what_is_no_executor_or_is_closed_is_refused():
    with pytest.raises(CribError, match=r"get_executor\(\)"):
        evaluate("random", executor=4)
    (closed := ThreadPoolExecutor()).shutdown()
    with pytest.raises(CribError, match="after shutdown"):
        evaluate("random", executor=closed)
