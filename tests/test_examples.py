import runpy
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.mark.parametrize(
    ("name", "args", "printed"),
    [
        ("maskable_ppo.py", ["512"], "of 20 games against random"),
        ("custom_opponent.py", [], "Random moves"),
        ("pettingzoo_loop.py", [], "player_1:"),
        ("pegging_self_play.py", ["5", "A5K"], "Trained: exploitability"),
        ("load_champion.py", [], "of 50 games"),
    ],
)
def test_an_example_runs_to_its_result(name, args, printed, capsys, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "argv", [name, *args])
    monkeypatch.setenv("SB3_LOGDIR", str(tmp_path))
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")
    assert printed in capsys.readouterr().out
