"""Which torch an installation gets. pip's commands are noted and not run."""

import importlib.util
import sys
import tomllib
import venv
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]
INDEX = "https://index.invalid/cpu"

spec = importlib.util.spec_from_file_location("install", ROOT / "scripts/install.py")
script = importlib.util.module_from_spec(spec)
spec.loader.exec_module(script)


def environment(folder, torch):
    """A virtual environment that claims to hold this version of torch, or none. Returns its Python."""
    venv.create(folder, symlinks=True)
    (folder / "bin/pip").touch()
    if torch:
        about = next(folder.glob("lib/*/site-packages")) / f"torch-{torch}.dist-info"
        about.mkdir()
        (about / "METADATA").write_text(f"Name: torch\nVersion: {torch}\n")
    return str(folder / "bin/python")


@pytest.mark.parametrize(
    ("inside", "outside", "options", "pinned", "from_index"),
    [
        (None, None, {}, True, False),
        (None, None, {"torch_index": INDEX}, True, True),
        ("2.9.1+cpu", None, {"torch_index": INDEX}, False, False),
        ("2.7.0", None, {}, True, False),
        (None, "2.10.0", {}, False, False),
        (None, "2.7.0", {}, True, False),
        (None, "2.10.0", {"isolated": True}, True, False),
        (None, "2.10.0", {"torch_index": INDEX}, True, True),
    ],
)
@pytest.mark.posix
def test_a_torch_that_is_there_is_kept(tmp_path, monkeypatch, inside, outside, options, pinned, from_index):
    python, commands = environment(tmp_path / "inside", inside), []
    monkeypatch.setattr(sys, "executable", environment(tmp_path / "out side", outside))
    monkeypatch.setattr(script, "run", lambda *command: commands.append(command))
    script.install(tmp_path / "inside", ["dev"], **options)
    assert all(command[0] == python and ("--constraint" in command) == pinned for command in commands)
    assert [INDEX in command for command in commands] == [True] * from_index + [False]
    assert commands[-1][-1] == f"{ROOT}[dev]"
    script.install(tmp_path / "inside", [""], **options)  # as `make recipes` does
    assert commands[-1][-1] == str(ROOT)


@pytest.mark.parametrize(
    ("system", "machine", "python", "applies"),
    [
        ("linux", "x86_64", "3.11", True),
        ("linux", "aarch64", "3.14", True),
        ("darwin", "arm64", "3.12", True),
        ("win32", "AMD64", "3.12", True),
        ("darwin", "x86_64", "3.11", False),
        ("linux", "x86_64", "3.15", False),
    ],
)
def test_the_pin_applies_only_on_its_platforms(system, machine, python, applies):
    pin = Requirement((ROOT / "constraints.txt").read_text().splitlines()[-1])
    assert (
        pin.marker.evaluate({"sys_platform": system, "platform_machine": machine, "python_version": python})
        == applies
    )


def test_the_script_and_the_project_agree_on_the_oldest_torch():
    needs = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert "torch>={}.{},<3".format(*script.OLDEST_TORCH) in needs
