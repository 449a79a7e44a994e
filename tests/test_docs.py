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
from sb3_contrib import MaskablePPO
from typer.core import TyperCommand

import crib_agents
import crib_env
from crib_agents import solver
from crib_agents.solver import solution
from crib_env.cards import RANKS

ROOT = Path(__file__).parents[1]
PAGES = {path.stem: path for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
RUN_WHOLE = ("start", "training")
MOST_RANKS = 7
TINY = {"steps": 32, "env.games": 8, "ppo.rollout_steps": 4, "ppo.batch_size": 32}
TINY |= {"evaluation.times": 1, "evaluation.games": 0, "evaluation.rival_games": 0}
BUDGETS = {  # keywords of the public functions, which the commands call too, that replace a page's own
    "train": {"set": TINY},
    "sweep": {"set": TINY, "games": 4, "curve_games": 4, "workers": 1},
    "evaluate": {"games": 4},
    "tournament": {"games": 4},
    "benchmark": {"fraction": 0.0004},
}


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


def within_budget(function, budget):
    def call(*args, **options):
        own, options = options.get("set") or {}, options | budget
        if "set" in budget:  # `crib train` gives a list of its flags' texts
            texts = [f"{key}={value}" for key, value in TINY.items()]
            options["set"] = own | TINY if isinstance(own, dict) else [*own, *texts]
        return function(*args, **options)

    return call


def on_a_small_pack(function):
    def call(*args, ranks=RANKS, **options):
        assert len(ranks) <= MOST_RANKS, "A page's Python must not solve the whole play."
        return function(*args, ranks=ranks, **options)

    return call


@pytest.fixture
def small_budgets(monkeypatch):
    for name, budget in BUDGETS.items():
        monkeypatch.setitem(vars(crib_agents), name, within_budget(getattr(crib_agents, name), budget))
    for name in ("exploit", "equilibrium_loss"):
        monkeypatch.setitem(vars(crib_agents), name, on_a_small_pack(getattr(crib_agents, name)))
    for name in ("solve", "exploitability"):
        monkeypatch.setattr(solver, name, on_a_small_pack(getattr(solver, name)))
    find = solution.find_equilibrium  # an agent or a run may solve the play too

    def find_on_a_small_pack(game, *args):
        assert len(game.ranks) <= MOST_RANKS, "A page's Python must not solve the whole play."
        return find(game, *args)

    monkeypatch.setattr(solution, "find_equilibrium", find_on_a_small_pack)
    learn = MaskablePPO.learn
    monkeypatch.setattr(MaskablePPO, "learn", lambda model, *_, **options: learn(model, 1, **options))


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
    if page not in RUN_WHOLE:
        monkeypatch.setattr(TyperCommand, "invoke", lambda *_: None)
    for language, code in blocks(page):
        if file := re.match(r"# (\S+\.(py|yaml))\n", code):
            Path(file[1]).write_text(code, "utf-8")
        elif language == "python":
            exec(compile(code, f"a block of {PAGES[page].name}", "exec"), vars(module))
        for args in commands(code) if language == "sh" else ():
            status, _, err = crib(*args)
            assert status == 0, f"crib {shlex.join(args)}\n{err}"


@pytest.mark.parametrize("page", PAGES)
def test_every_link_of_a_page_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page].read_text("utf-8")):
        target = PAGES[page].parent / file if file else PAGES[page]
        assert target.exists(), file
        headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE) if anchor else []
        assert anchor in ["", *(re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings)], file


@pytest.mark.parametrize("package", [crib_agents, crib_env], ids=lambda package: package.__name__)
def test_the_reference_lists_every_public_name(package):
    text = PAGES["reference"].read_text("utf-8")
    assert [name for name in package.__all__ if not re.search(rf"`{name}\b", text)] == []
