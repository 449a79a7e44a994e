"""Settings that must be in place before NumPy and Numba are imported, and fixtures for all tests."""

import os
import signal
from collections.abc import Callable
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")
for library in ("OPENBLAS", "OMP", "MKL"):
    os.environ.setdefault(f"{library}_NUM_THREADS", "1")
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell starts background jobs ignoring Ctrl-C

# Property tests draw the same examples on every run. A first call may compile, so none has a deadline.
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


def pytest_runtest_setup(item: pytest.Item) -> None:
    if item.get_closest_marker("posix") and os.name != "posix":
        pytest.skip("This test needs a POSIX system.")


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def crib(capsys: pytest.CaptureFixture[str]) -> Callable[..., Outcome]:
    """Run the `crib` command in this process: `crib("count", "555J", "--starter", "5")`."""
    from crib_agents.cli import main

    def run(*args: object) -> Outcome:
        with pytest.raises(SystemExit) as stop:
            main([str(arg) for arg in args])
        return Outcome(int(stop.value.code or 0), *capsys.readouterr())

    return run


@pytest.fixture(autouse=True)
def games(tmp_path, monkeypatch):
    """The folders of saved games and of solutions, so that no test touches the user's own."""
    monkeypatch.setenv("CRIB_GAMES", str(tmp_path / "games"))
    monkeypatch.setenv("CRIB_CACHE", str(tmp_path.parent / "solutions"))  # shared: each pack is solved once
    for name in ("FORCE_COLOR", "NO_COLOR", "TTY_COMPATIBLE", "COLUMNS"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "games"


@pytest.fixture
def few_samples(monkeypatch):
    """Advice rolls out as few hands as it can, for tests that only need some advice."""
    from crib_agents.analysis import analyst

    monkeypatch.setattr(analyst, "USUAL_SAMPLES", dict.fromkeys(analyst.USUAL_SAMPLES, (1, 1, 1)))
