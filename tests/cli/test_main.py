import io
import os
import subprocess
import sys
import warnings
from pathlib import Path

import pytest
import yaml
from hatchling.metadata.core import ProjectMetadata
from hatchling.plugin.manager import PluginManager

from crib_agents.cli import COMMANDS, main
from crib_agents.cli.flags import parse_rules
from crib_env import CribError, Rules


@pytest.mark.parametrize(
    ("args", "shown"), [(["--help"], "tournament"), (["count", "5h5d5sjc", "--starter=5c"], "29")]
)
@pytest.mark.slow
def test_quick_commands_need_neither_torch_nor_a_unicode_terminal(args, shown):
    command = [sys.executable, "-X", "importtime", "-m", "crib_agents", *args]
    done = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0 and shown in done.stdout
    assert "typer" in imported and "torch" not in imported


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(crib, name):
    status, out, _ = crib(name, "--help")
    assert status == 0 and out.startswith(f"Usage: crib {name}")


def test_a_python_warning_is_one_line_on_standard_error(crib, monkeypatch):
    def command():
        warnings.warn("Two\nlines \x1b.", stacklevel=1)

    monkeypatch.setattr("crib_agents.cli.count.count", command)
    before = warnings.showwarning
    assert crib("count") == (0, "", "Warning: Two lines \\x1b.\n") and warnings.showwarning is before


def test_the_command_the_package_and_the_citation_have_one_version(crib):
    root = Path(__file__).parents[2]
    citation = yaml.safe_load((root / "CITATION.cff").read_text("utf-8"))
    assert crib("--version") == (0, f"cribbage-rl {citation['version']}\n", "")
    assert ProjectMetadata(str(root), PluginManager()).version == citation["version"]


def test_an_unknown_command_exits_2(crib):
    status, _, err = crib("cont")
    assert status == 2 and "No such command 'cont'" in err


@pytest.mark.parametrize(
    ("text", "rules"),
    [
        ("Short", Rules(61, False, (1, 2, 2))),
        ("traditional,target=61", Rules(61, True, (1, 1, 2))),
        ("three-for-last=yes, game_points=1:2:4", Rules(121, True, (1, 2, 4))),
        ("game_points=[1,2,4],target=91", Rules(91, False, (1, 2, 4))),
        ('{"preset": "tournament", "target": 6.1e1}', Rules(61, False, (2, 3, 3))),
    ],
)
def test_rules_option(text, rules):
    assert parse_rules(text) == rules


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("short,standard", "preset twice"),
        ("targt=61", "'target'"),
        ("target=x", "whole number"),
        ("{", "cut off"),
    ],
)
def test_a_bad_rules_option_is_named(text, message):
    with pytest.raises(CribError, match=message):
        parse_rules(text)


@pytest.mark.parametrize("name", ["train", "evaluate"])
@pytest.mark.slow
def test_the_scripts_keep_numpy_to_one_thread_as_crib_does(name):
    # Spare BLAS threads make training five times slower as soon as another process wants a core.
    report = "import atexit, os; atexit.register(lambda: print(os.environ.get('OPENBLAS_NUM_THREADS')))"
    script = str(Path(__file__).parents[2] / f"{name}.py")
    run = f"import runpy; runpy.run_path({script!r}, run_name='__main__')"
    env = {key: value for key, value in os.environ.items() if not key.endswith("_NUM_THREADS")}
    out = subprocess.check_output([sys.executable, "-c", f"{report}; {run}", "--help"], env=env, text=True)
    assert out.startswith(f"Usage: crib {name}") and out.split()[-1] == "1"


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_suits_are_letters_where_the_encoding_has_no_signs(encoding, monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(output := io.BytesIO(), encoding, write_through=True))
    with pytest.raises(SystemExit):
        main(["count", "5H 5D 10S JC", "--starter", "5C"])
    assert b"5H 5D 10S JC" in output.getvalue() and b"?" not in output.getvalue()
