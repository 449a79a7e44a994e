import pytest


@pytest.fixture(autouse=True)
def games(tmp_path, monkeypatch):
    """The folder of saved games, so that no test touches the user's own."""
    monkeypatch.setenv("CRIB_GAMES", str(tmp_path / "games"))
    for name in ("FORCE_COLOR", "NO_COLOR", "TTY_COMPATIBLE", "COLUMNS"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "games"
