import json
import signal
from pathlib import Path

import numpy as np
import pytest

import crib_agents
from crib_agents import benchmarking, exploiter
from crib_agents.arena.roster import Entrant
from crib_agents.benchmarking import PARTS, SEED, BenchmarkOptions, Swapped, parts_of
from crib_agents.players import MoveError
from crib_env import Agent, Games

TINY = ("--fraction", 0.001)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_command_gives_the_functions_result_in_every_form(crib):
    result = crib_agents.benchmark("mine=heuristic", fraction=0.001)
    status, out, _ = crib("benchmark", "mine=heuristic", *TINY, "--json", "--latex", "t.tex")
    assert status == 0 and json.loads(out) == result.to_json()
    assert Path("t.tex").read_text("utf-8") == result.to_latex()
    out = crib("benchmark", "mine=heuristic", *TINY, "--markdown", "t.md").out
    assert "Where mine loses (not the full protocol)" in out and f"{result.score:.1%}" in out
    assert Path("t.md").read_text("utf-8") == result.to_markdown()


def test_a_match_is_that_of_evaluate_with_its_seed_and_swaps_do_not_change_the_score():
    result = crib_agents.benchmark("greedy", fraction=0.002, seed=3, swaps=False)
    match = result.to_json()["results"][1]
    again = crib_agents.evaluate("greedy", "champion-1", games=20, seed=match["seed"])
    assert result.matches["champion-1"].margins == again.margins
    assert result.swaps == {} and result.rows()[0]["gain/pegging"] is None
    assert result.score_ci == crib_agents.benchmark("greedy", fraction=0.002, seed=3).score_ci


def test_every_departure_is_named():
    assert BenchmarkOptions(0.999).departures == ["only 99.9% of the games"]
    assert BenchmarkOptions(seed=0, swaps=False).departures == ["other deals (seed 0)", "no swaps"]
    assert BenchmarkOptions(1, SEED, True).departures == []


@pytest.mark.slow
def test_workers_give_the_same_result_for_an_agent_of_the_callers():
    agent = crib_agents.wrap(lambda observations, masks: masks.argmax(1), "cards")
    one, two = (crib_agents.benchmark(agent, fraction=0.001, workers=n).to_json() for n in (1, 2))
    assert one == two


class OneBadPart(Agent):
    """`champion-2`, but random in one part."""

    def __init__(self, part):
        self.part, self.good, self.bad = part, crib_agents.load("champion-2"), crib_agents.load("random")

    def act(self, views, keys):
        return np.where(parts_of(views) == self.part, self.bad.act(views, keys), self.good.act(views, keys))


def test_the_swaps_find_the_one_part_that_is_bad():
    result = crib_agents.benchmark(OneBadPart(PARTS.index("discards")), fraction=0.004)
    assert result.swaps["discards"].low > 0
    assert result.swaps["discards"].value == pytest.approx(0.5 - result.matches["champion-2"].win_rate)
    assert result.swaps["pegging"].value == result.swaps["finish"].value == 0


def test_a_failure_behind_a_swap_is_laid_to_the_right_view():
    class Failing(Agent):
        def act(self, views, keys):
            raise MoveError("failed", 0)

    views = np.concatenate([Games(2, scores=scores).views() for scores in ((110, 0), (0, 0))])
    swapped = Swapped(Entrant.of(Failing()), Entrant.of("greedy"), "finish")
    with pytest.raises(MoveError) as raised:
        swapped.act(views, np.arange(4))
    assert raised.value.index == 2


@pytest.mark.slow
def test_exploitability_is_that_of_exploit(crib, monkeypatch):
    found, exploit = [], exploiter.exploit

    def on_a_small_pack(agent, **options):
        found.append(exploit(agent, ranks="A789", **options))
        return found[0]

    monkeypatch.setattr(exploiter, "exploit", on_a_small_pack)
    report = json.loads(crib("benchmark", "random", *TINY, "--exploit", "--json", "--markdown", "t.md").out)
    assert report["exploitability"]["win_rate_ci"] == list(found[0].win_rate_ci)
    assert report["exploitability"]["best_response_gain"] == found[0].best_response_gain
    assert f"equilibrium | {found[0].equilibrium_loss:.3f} (" in Path("t.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["greedy", "--fraction", 0], "--fraction"),
        (["greedy", "--fraction", 10], "at most 1"),
        (["greedy", "--fraction", "nan"], "--fraction"),
        (["gready"], "'greedy'"),
        (["greedy", "--latex", "paper.tex"], "would replace paper.tex"),
        (["greedy", "--latex", "t", "--markdown", "t"], "another report"),
    ],
)
def test_a_mistake_is_named_before_any_game(crib, monkeypatch, args, message):
    Path("paper.tex").write_text("mine")
    monkeypatch.setattr(benchmarking, "_play", lambda *_: pytest.fail("It played."))
    status, out, err = crib("benchmark", *args)
    assert (status, out) == (2, "") and message in err and Path("paper.tex").read_text() == "mine"


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [("1 / 0", 2, "crib replay"), ("__import__('signal').raise_signal(2)", 128 + signal.SIGINT, "no score")],
)
def test_a_failure_or_an_interrupt_gives_no_score(crib, monkeypatch, tmp_path, body, status, message):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    Path("bot.py").write_text(f"class Bot:\n    def discard(self, view): {body}\n    play = discard\n")
    done = crib("benchmark", "bot.py:Bot", *TINY, "--json", "--markdown", "t.md")
    assert (done.status, done.out) == (status, "") and message in done.err and not Path("t.md").exists()
