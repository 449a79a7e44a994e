"""The code of every page runs. Only its budgets are cut: steps, games and cores.

A page's blocks are taken in order, in an empty folder. One that begins with a comment such as `# nets.py` is
saved as that file. Python is run. Commands are run on the pages in RUN_WHOLE, and parsed on the others, where
they need a person, a long time or the reader's own files.
"""

import io
import re
import shlex
import sys
from pathlib import Path
from types import ModuleType

import pytest
import typer
from sb3_contrib import MaskablePPO

import crib_agents
import crib_env
from crib_agents import cli
from crib_agents import sweeps as running
from crib_agents.arena import match
from crib_agents.arena import match as contests
from crib_agents.solver import solution
from crib_agents.sweeps import figures, jobs
from crib_agents.training import config_file as configfile
from crib_agents.training.config import Config

ROOT = Path(__file__).parents[1]
PAGES = {path.stem: path for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
RUN_WHOLE = ("tutorial", "research")
MOST_GAMES, MOST_RANKS = 4, 7
TINY = ["steps=32", "env.games=8", "ppo={rollout_steps: 4, batch_size: 32}"]
TINY += ["evaluation={times: 1, games: 0, rival_games: 0}"]


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", PAGES[page].read_text("utf-8"), re.DOTALL | re.MULTILINE)


def commands(code):
    """The arguments of each `crib` in some lines of shell."""
    for line in code.replace("\\\n", " ").splitlines():
        for part in re.split(r" (?:&&|\||>) ", line):
            words = shlex.split(part, comments=True)
            starts = [i for i, word in enumerate(words) if (i, word) == (0, "crib") or word == "crib_agents"]
            if starts:
                yield words[starts[0] + 1 :]


@pytest.fixture
def small_budgets(monkeypatch):
    read, split, learn, solve = (
        configfile._read,
        match.split_deals,
        MaskablePPO.learn,
        solution.find_equilibrium,
    )

    def read_tiny(model, source, overrides, *more):
        return read(model, source, [*overrides, *TINY] if model is Config else overrides, *more)

    def solve_small(game, *args):
        assert len(game.ranks) <= MOST_RANKS, "A page's Python must not solve the whole play."
        return solve(game, *args)

    monkeypatch.setattr(configfile, "_read", read_tiny)
    for module in (match, contests):
        monkeypatch.setattr(
            module, "split_deals", lambda rules, seed, n: split(rules, seed, min(n, MOST_GAMES))
        )
    monkeypatch.setattr(MaskablePPO, "learn", lambda model, *_, **options: learn(model, 1, **options))
    monkeypatch.setattr(solution, "find_equilibrium", solve_small)
    monkeypatch.setattr(running, "runs_that_fit", lambda *_: 1)
    monkeypatch.setattr(jobs.TimeSetting, "__call__", lambda _: 32)
    monkeypatch.setattr(figures, "images_of", lambda _: {})  # slow, and tested with the sweeps


@pytest.mark.filterwarnings("ignore:.*has no effect")  # the small budgets replace the pages' settings
@pytest.mark.parametrize("page", PAGES)
@pytest.mark.slow
def test_the_code_of_a_page_runs(page, small_budgets, crib, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("CRIB_CACHE", "SB3_LOGDIR"):
        monkeypatch.setenv(name, str(tmp_path / name))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "page", module := ModuleType("page"))
    requests = re.findall(r'^\{"op".*\n', PAGES[page].read_text("utf-8"), re.MULTILINE)  # for the example bot
    monkeypatch.setattr(sys, "stdin", io.StringIO("".join(requests)))
    for language, code in blocks(page):
        if file := re.match(r"# (\S+\.(py|yaml))\n", code):
            Path(file[1]).write_text(code, "utf-8")
        elif language == "python":
            exec(compile(code, f"a block of {PAGES[page].name}", "exec"), vars(module))
        for args in commands(code) if language == "sh" else ():
            if page in RUN_WHOLE:
                status, _, err = crib(*args)
                assert status == 0, f"crib {shlex.join(args)}\n{err}"
            elif not {"-h", "--help"} & set(args):
                typer.main.get_command(cli._app(args[0])).commands[args[0]].make_context("crib", args[1:])


@pytest.mark.parametrize("package", [crib_agents, crib_env], ids=lambda package: package.__name__)
def test_the_reference_lists_every_public_name(package):
    text = PAGES["reference"].read_text("utf-8")
    assert [name for name in package.__all__ if not re.search(rf"`{name}\b", text)] == []
