"""Text such as "no" is true in Python, so a switch that is given as text must be refused."""

import pytest

import crib_agents
import crib_env


@pytest.mark.parametrize(
    ("function", "args", "name"),
    [
        ("benchmark", ["random"], "swaps"),
        ("benchmark", ["random"], "exploit"),
        ("evaluate", ["random"], "sprt"),
        ("load", ["random"], "trust_pickle"),
        ("wrap", [max], "sample"),
        ("train", ["smoke"], "resume"),
        ("sweep", ["smoke"], "equilibrium"),
        *((function, ["smoke"], "progress") for function in ("train", "sweep")),
        *((function, ["random"], "progress") for function in ("benchmark", "exploit")),
        ("count_hand", ["AS 2S 3S 4S", "5H"], "crib"),
    ],
)
def test_a_switch_must_be_a_bool(tmp_path, monkeypatch, function, args, name):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(crib_env.CribError, match=f"{name} must be True or False"):
        (getattr(crib_env, function, None) or getattr(crib_agents, function))(*args, **{name: "no"})


def test_the_benchmark_can_be_told_to_show_no_progress(capsys):
    assert 0 <= crib_agents.benchmark("random", fraction=1e-4, swaps=False, progress=False).score <= 1
    assert capsys.readouterr().err == ""
