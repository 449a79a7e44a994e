import io

import pytest


@pytest.fixture
def typing(crib, monkeypatch):
    """Run `crib` with `lines` as its input."""

    def run(*args, lines=()):
        monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{line}\n" for line in lines)))
        return crib(*args)

    return run
