"""The built wheel, installed outside the checkout in a read-only place, on the dependencies already here."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from crib_agents.training.config_file import bundled_configs
from crib_env.files import PARTIAL
from crib_env.jit.cache import _folder

pytestmark = pytest.mark.slow

CHECKOUT = Path(__file__).parents[1]
PACKAGES = {"crib_env": "crib_env", "crib_agents": "agents/crib_agents", "crib_agents/configs": "configs"}


def python(*args, **options):
    done = subprocess.run([sys.executable, *map(str, args)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done


def files(folder):
    return {path.relative_to(folder): path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def site(tmp_path):
    """Where the wheel is installed. As with `pip install`, the wheel is built from the source archive."""
    site, dist = tmp_path / "site", tmp_path / "dist"
    python("-m", "build", "--no-isolation", "--outdir", dist, CHECKOUT)
    python("-m", "pip", "install", "--no-deps", "--no-index", "--target", site, *dist.glob("*.whl"))
    modes = {path: path.stat().st_mode for path in [site, *site.rglob("*")]}
    for path, mode in modes.items():
        path.chmod(mode & ~0o222)
    yield site
    for path, mode in modes.items():
        path.chmod(mode)


def lend_compiled_code(cache):
    """Save a minute by reusing the kernels that other tests compiled. A small one is left to be compiled."""
    left_out = shutil.ignore_patterns("count_illegal.*", f"*{PARTIAL}")
    shutil.copytree(_folder(), cache / "cribbage-rl" / "kernels", ignore=left_out, copy_function=os.symlink)


@pytest.mark.posix
def test_the_wheel_holds_every_file_of_the_packages_and_nothing_else(site):
    def sources(folder):
        return {path for path in files(folder) if "__pycache__" not in path.parts}

    expected = {name / path for name, folder in PACKAGES.items() for path in sources(CHECKOUT / folder)}
    installed = {path for path in sources(site) if not path.parts[0].endswith(".dist-info")}
    assert installed == {*expected, Path("bin/crib")}


def test_an_editable_install_finds_the_configs_in_its_checkout():
    assert bundled_configs()["quick"].samefile(CHECKOUT / "configs" / "quick.yaml")
    assert {"quick", "selfplay", "vs-heuristic", "smoke"} <= bundled_configs().keys()


@pytest.mark.posix
def test_installed_it_trains_evaluates_and_serves_the_table_and_compiles_only_once(site, tmp_path):
    work, cache = tmp_path / "work", tmp_path / "cache"
    work.mkdir()
    lend_compiled_code(cache)
    lent = files(cache)
    env = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    env |= {"PYTHONPATH": str(site), "XDG_CACHE_HOME": str(cache), "XDG_DATA_HOME": str(work)}
    crib, installed, there = site / "bin" / "crib", files(site), {"cwd": work, "env": env}

    where = "import crib_agents.training.config_file as c; print(c.bundled_configs()['quick'])"
    assert Path(python("-c", where, **there).stdout.strip()).is_relative_to(site.resolve())
    said = python(crib, "train", "smoke", "--set", "steps=4096", **there).stderr
    assert said.count("Compiling") == 1  # though this is no terminal
    assert (work / "runs" / "smoke" / "policy.safetensors").is_file()

    evaluate = (crib, "evaluate", "champion", "random", "--games", 20, "--json")
    assert json.loads(python(*evaluate, **there).stdout)["results"][0]["win_rate"] > 0.8
    compiled = files(cache)
    assert "Compiling" not in python(*evaluate, **there).stderr
    assert compiled.keys() > lent.keys() and files(cache) == compiled

    command = [sys.executable, crib, "play", "--web", "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **there) as server:
        try:
            url = next(found[0] for line in server.stdout if (found := re.search(r"http://\S+/", line)))
            with httpx.Client(base_url=url, trust_env=False, timeout=60) as browser:
                assets = re.findall(r'(?:src|href)="([^":]+\.(?:js|css))"', browser.get("/").text)
                assert assets and all(browser.get(asset).status_code == 200 for asset in assets)
        finally:
            server.terminate()
    assert files(site) == installed  # root may write anywhere, so look as well
