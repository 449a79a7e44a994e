import pytest

from crib_agents.solver import solve


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("solutions")


@pytest.fixture(autouse=True)
def cache(shared_cache, monkeypatch):
    """One cache for all these tests, so that each pack is solved once, and never in the user's own."""
    monkeypatch.setenv("CRIB_CACHE", str(shared_cache))


@pytest.fixture
def solution(cache):
    """A pack with fifteens, pairs, runs, 31s, and goes that an ace may or may not follow."""
    return solve(ranks="A789")
