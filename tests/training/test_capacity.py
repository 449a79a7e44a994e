from types import SimpleNamespace

import pytest
from runs import read_config

from crib_agents.solver import solution
from crib_agents.sweeps import runs_that_fit
from crib_agents.training.config import Config

OLDER = {
    "memory/memory.limit_in_bytes": "5000000000",
    "memory/memory.stat": "rss 1\ntotal_rss 1500000000",
}


@pytest.mark.parametrize(
    ("quota", "changes", "equilibrium", "runs"),
    [
        ({}, [], False, 8),
        ({}, ["env.threads=3"], False, 2),
        ({}, [], True, 5),
        ({"memory.max": "max", "memory.stat": "anon 1"}, [], False, 8),
        ({"memory.max": "5000000000", "memory.stat": "anon 500000000\nfile 4000000000"}, [], False, 4),
        ({"memory.max": "500000000", "memory.stat": "anon 1"}, [], False, 1),
        (OLDER, [], False, 3),
    ],
)
def test_the_runs_at_a_time_with_8_cores_and_12_gb(quota, changes, equilibrium, runs, tmp_path, monkeypatch):
    (tmp_path / "memory").mkdir()
    for name, text in quota.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(solution, "_CONTAINER", tmp_path)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=12 * 10**9))
    monkeypatch.setattr("loky.cpu_count", lambda: 8)
    assert runs_that_fit([Config(), read_config(None, changes)], equilibrium) == runs
