import pytest

from crib_agents.solver import solve


@pytest.fixture
def solution():
    """A pack with fifteens, pairs, runs, 31s, and goes that an ace may or may not follow."""
    return solve(ranks="A789")
