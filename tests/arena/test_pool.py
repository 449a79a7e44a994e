"""The process pool."""

import os
import time
import warnings
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import count, islice

import psutil
import pytest

from crib_agents.arena.pool import Pool


@pytest.mark.slow
@pytest.mark.posix
def test_a_worker_gives_back_results_errors_and_warnings_and_its_death_costs_only_its_own_job():
    jobs = [
        lambda: print("noise") or os.getpid(),
        partial(divmod, 1, 0),
        partial(warnings.warn, "careful", RuntimeWarning),
        partial(os._exit, 3),
        os.getpid,
    ]
    with ThreadPoolExecutor(1) as thread, closing(Pool(executor=thread)) as pool:
        outcomes = pool.outcomes(jobs, ahead=2)
        first = next(outcomes)()
        with pytest.raises(ZeroDivisionError, match="In the worker"):
            next(outcomes)()
        with pytest.warns(RuntimeWarning, match="careful"):
            next(outcomes)()
        with pytest.raises(BrokenExecutor, match="died with status 3"):
            next(outcomes)()
        after = next(outcomes)()
    assert len({os.getpid(), first, after}) == 3
    with pytest.raises(ProcessLookupError):
        os.kill(after, 0)


@pytest.mark.posix
def test_closing_interrupts_a_running_job_which_may_clean_up_and_begins_no_other(tmp_path):
    def endless():
        try:
            (tmp_path / "begun").touch()
            while True:
                time.sleep(0.01)
        finally:
            (tmp_path / "saved").touch()

    with ThreadPoolExecutor(1) as thread, closing(Pool(executor=thread, patience=60)) as pool:
        next(pool.outcomes([endless, (tmp_path / "next").touch], ahead=2))
        deadline = time.monotonic() + 120
        while not (tmp_path / "begun").exists() and time.monotonic() < deadline:
            time.sleep(0.01)
    assert sorted(os.listdir(tmp_path)) == ["begun", "saved"]


@pytest.mark.slow
def test_a_worker_on_the_callers_executor_ends_once_it_is_idle(monkeypatch):
    monkeypatch.setattr("crib_agents.arena.pool.LINGER", 0.1)
    with ThreadPoolExecutor(1) as thread, closing(Pool(executor=thread)) as pool:
        first = next(pool.outcomes([os.getpid], ahead=1))()
        deadline = time.monotonic() + 60
        while psutil.pid_exists(first) and time.monotonic() < deadline:
            time.sleep(0.05)
        assert not psutil.pid_exists(first) and next(pool.outcomes([os.getpid], ahead=1))() != first


def test_in_this_process_no_job_is_done_before_it_is_wanted():
    done = []
    for outcome in islice(Pool().outcomes((partial(done.append, i) for i in count()), ahead=8), 3):
        outcome()
    assert done == [0, 1, 2]
