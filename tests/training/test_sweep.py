import csv
import json
import os
import shutil
import signal
from contextlib import closing
from functools import partial
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import scipy.stats
import torch
import yaml
from markdown_it import MarkdownIt
from policies import write_policy
from runs import TINIEST, results

import crib_agents
from crib_agents.arena.estimates import Estimate
from crib_agents.process import caught_signals
from crib_agents.sweeps import figures, jobs
from crib_agents.sweeps.plan import bundled_sweeps, read_plan
from crib_agents.sweeps.report import SweepResult, across_seeds, shown
from crib_agents.training.folder import TrainingFolder
from crib_env import CribError

FIXTURES = Path(__file__).parents[1] / "fixtures"
QUICK = {"opponents": {"weak": "random"}, "games": 20, "curve_games": 4, "workers": 1, "progress": False}
WIN_RATE = "adjusted_win_rate/weak"
SHORT = TINIEST | {"rules": {"target": 20}}


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    out = tmp_path_factory.mktemp("sweep")
    return crib_agents.sweep(SHORT, out, grid={"ppo.learning_rate": [0, 0.02]}, seeds=[4, 5, 6], **QUICK)


@pytest.fixture(autouse=True)
def in_an_empty_folder_without_figures(swept, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(SweepResult, "plot", Mock())
    monkeypatch.setattr(figures, "images_of", lambda _: {})


@pytest.mark.slow
def test_a_run_is_the_one_that_train_makes_and_is_scored_as_evaluate_would(swept):
    run = swept.settings["ppo.learning_rate=0.02"]["runs"][1]
    agent = crib_agents.train(SHORT, "alone", seed=5, set={"ppo.learning_rate": 0.02}, progress=False)
    assert results(Path("alone")) == results(Path(run["folder"]))
    match = crib_agents.evaluate(agent, "random", games=20, seed=5, rules=SHORT["rules"])
    assert (
        run["win_rate/weak"] == match.win_rate and run[WIN_RATE] == match.estimate("adjusted_win_rate").value
    )
    assert [point["steps"] for point in run["curve"]] == [128, 256]
    assert 0 < run["curve"][0]["seconds"] < run["curve"][1]["seconds"] == run["seconds"]


def test_intervals_are_students_across_seeds(swept):
    first, second = swept.settings.values()
    rates = [np.array([run[WIN_RATE] for run in entry["runs"]]) for entry in (first, second)]
    assert rates[1].std() > 0 and second[WIN_RATE]["mean"] == pytest.approx(rates[1].mean())
    assert second[WIN_RATE]["ci"] == pytest.approx(scipy.stats.ttest_1samp(rates[1], 0).confidence_interval())
    assert second["lead"][WIN_RATE]["ci"] == pytest.approx(
        scipy.stats.ttest_rel(*rates[::-1]).confidence_interval()
    )


def test_the_files_hold_the_report(swept):
    folder, entry = swept.folder / "report", swept.settings["ppo.learning_rate=0.02"]
    rows = {
        name: list(csv.DictReader((folder / f"{name}.csv").read_text().splitlines()))
        for name in ("settings", "runs", "curves")
    }
    assert [len(found) for found in rows.values()] == [len(swept.rows(kind)) for kind in rows] == [2, 6, 4]
    assert swept.rows("runs")[-1][WIN_RATE] == entry["runs"][-1][WIN_RATE]
    assert float(rows["settings"][1][f"{WIN_RATE}_low"]) == entry[WIN_RATE]["ci"][0]
    assert json.loads((folder / "report.json").read_text()) == swept.to_json()
    mean, latex = f"{100 * entry[WIN_RATE]['mean']:.1f}", " ".join((folder / "table.tex").read_text().split())
    assert r"ppo.learning\_rate=0.02 & 3 & 256" in latex and rf"{mean} $\pm$" in latex and latex.isascii()
    assert f"{mean} ±" in repr(swept) and f"| {mean} ±" in (folder / "table.md").read_text("utf-8")
    assert f"<td>{mean} ±" in swept._repr_html_()
    for kind in ("steps", "seconds", "results"):
        assert (folder / f"{kind}.pdf").read_bytes()[:4] == b"%PDF" and (folder / f"{kind}.png").exists()
    (axes,) = figures.figure_of(swept.to_json(), shown(swept.to_json()), "seconds").axes
    drawn = [[point["seconds"], 100 * point[WIN_RATE]["mean"]] for point in entry["curve"]]
    assert axes.lines[1].get_xydata().tolist() == drawn and len(axes.collections) == 2


def test_a_second_call_does_only_what_is_missing_and_refuses_other_settings(swept, monkeypatch):
    shutil.copytree(swept.folder, "out")
    Path("out/runs/ppo.learning_rate=0/seed-5/policy.safetensors").unlink()
    monkeypatch.setattr(jobs, "carry_out", trained := Mock(wraps=jobs.carry_out))
    monkeypatch.setattr(jobs, "play_match", Mock(side_effect=AssertionError))
    again = partial(
        crib_agents.sweep, SHORT, "out", grid={"ppo.learning_rate": [0]}, seeds=[4, 5, 6], **QUICK
    )
    assert again().settings["ppo.learning_rate=0"]["curve"] == swept.settings["ppo.learning_rate=0"]["curve"]
    assert trained.call_count == 1
    for options, message in [
        ({"set": {"ppo.gamma": 0.5}}, "gamma was 1.0"),
        ({"set": {"steps": 512}}, "another budget"),
        ({"seconds": 1}, "another budget"),
    ]:
        with pytest.raises(CribError, match=message):
            again(**options)


def test_a_file_gives_variants_a_budget_in_seconds_and_the_loss_to_the_equilibrium(crib, monkeypatch):
    monkeypatch.setattr(jobs, "equilibrium_loss", lambda *_: Estimate(0.25, 0.2, 0.3, 0.02))
    monkeypatch.setattr("crib_agents.training.run.Stopwatch.running", lambda: closing(Mock(seconds=0.5)))
    Path("base.yaml").write_text(yaml.dump(SHORT))
    status, out, _ = crib("sweep", FIXTURES / "sweep-format-1.yaml", "--workers", 1, "--games", 2, "--json")
    report = json.loads(out)
    assert status == 0 and report["games"] == 2
    assert [(s["name"], s["steps"], s["seconds"]) for s in report["settings"]] == [
        ("As it is, network.width=4", 256, 1.0),
        ("more games, network.width=4", 512, 1.0),
    ]
    assert report["settings"][0]["equilibrium_loss"] == {"mean": 0.25, "ci": None}
    assert "greedy: 1.0" in Path(report["settings"][1]["runs"][0]["folder"], "config.yaml").read_text()


def test_the_stored_budgets_scores_and_report_of_format_1_are_read(swept):
    stored, run = FIXTURES / "sweep-folder-format-1", Path("out/runs/run/seed-1")
    crib_agents.train(SHORT, run, seed=1, set={"steps": 128}, progress=False)
    shutil.copy(FIXTURES / "policy-format-1.safetensors", run / "policy.safetensors")
    shutil.copy(stored / "scores.json", run)
    shutil.copy(stored / "sweep.json", "out")
    entry = crib_agents.sweep(SHORT, "out", seeds=1, seconds=2, **QUICK).settings["run"]
    assert (entry["steps"], entry[WIN_RATE]["mean"]) == (128, 0.125)

    report, today = json.loads((stored / "report.json").read_text()), swept.to_json()
    assert "69.4 ± 23.8" in repr(SweepResult(report, stored)) and today.keys() >= report.keys()
    assert {key.replace("weak", "greedy") for key in today["settings"][0]} >= report["settings"][0].keys()


def test_a_run_that_diverges_is_reported_and_the_others_go_on(crib):
    Path("base.yaml").write_text(yaml.dump(SHORT | {"steps": 2048}))
    flags = "--seeds 1 --opponent random --games 2 --curve-games 0 --workers 1 --set ppo.weight_decay=1"
    status, out, err = crib("sweep", "base.yaml", "--grid", "ppo.learning_rate=1e6,1e-3", *flags.split())
    assert status == 2 and "ppo.learning_rate=1000000, seed 1: " in err and "no longer finite" in err
    assert [line.split()[1] for line in out.splitlines()[1:3]] == ["0", "1"]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("smoke --grid ppo.lr=1,2", "Here it is ppo.learning_rate"),
        ("smoke --grid ppo.batch_size=512,7", "'ppo.batch_size=7': "),
        ("smoke --grid seed=1,2", "--seeds 1,2,3"),
        ("smoke --grid steps=1,1", "given twice"),
        ("smoke --grid steps", "write key=value"),
        ("smoke --seeds 0", "seeds: Give the number of seeds, 1 or more"),
        ("smoke --seeds 1e9", "10,000 runs"),
        ("smoke --opponent gredy", "Did you mean 'greedy'"),
        ("smoke --out .", "holds files, and no sweep"),
        ("typo.yaml", "typo.yaml, line 2: Unknown key 'gird'"),
        ("typo.yaml", "typo.yaml, line 3: Unknown key 'gmaes'"),
        ("nothing", "not a file"),
    ],
)
def test_a_mistake_stops_it_before_any_file_is_made(crib, args, message):
    Path("typo.yaml").write_text("config: smoke\ngird: {steps: [1]}\ngmaes: 2")
    status, _, err = crib("sweep", *args.split())
    assert status == 2 and message in err and os.listdir() == ["typo.yaml"]


def test_a_sweep_file_may_spell_numbers_and_lists_as_a_config_may():
    Path("s.yaml").write_text("config: smoke\ngames: 10,000\ncurve_games: 2 000\nseeds: 4, 5")
    plan, _ = read_plan("s.yaml", {})
    assert (plan.games, plan.curve_games, plan.seeds) == (10_000, 2_000, [4, 5])
    for seeds, meant in [(np.int64(2), [1, 2]), ("2", [1, 2]), ("2,", [2]), ([0], [0])]:
        assert read_plan("s.yaml", {"seeds": seeds})[0].seeds == meant


def test_names_stay_text_in_every_table(swept):
    name = r"*a* _b_ `c` [d](e) ![f](g) <b>h</b> ~~i~~ &amp; j|k \* l--m"
    report = swept.to_json() | {"settings": [swept.to_json()["settings"][0] | {"name": name}]}
    SweepResult(report | {"warnings": [name]}, Path()).write()
    files = {path.name: path.read_text("utf-8") for path in Path("report").iterdir()}
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(files["table.md"])
    texts = [[(part.type, part.content) for part in token.children] for token in tokens if token.children]
    assert [("text", name)] in texts and [("text", f"Warning: {name}")] in texts
    assert r"\textasciigrave{}c" in files["table.tex"] and "l-{}-m" in files["table.tex"]
    assert next(csv.DictReader(files["settings.csv"].splitlines()))["setting"] == f"'{name}"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("config:\nseeds: 1", ["config is empty in the sweep file"]),
        ("config: quick\ngrid: {env.reward: [win, points]}", ["env.reward has no effect"]),
        (
            "config: quick\ngrid: {network.width: [32, 256]}\nset: {start_from: champion-1}",
            ["network.width has no effect, because the run takes it from start_from"],
        ),
        ("config: quick\ngrid: {steps: [1e5, 2e5]}\nseconds: 5", ["steps has no effect"]),
        ("config: smoke\nset: {ppo.gamma: 0.9}\nvariants: {a: , b: {config: quick}}", []),
        ("grid: {ppo.gamma: [0.9]}\nvariants: {a: , b: {config: quick}}", ["In b, ppo.gamma=0.9: ppo.gamma"]),
        ("set: {ppo.gamma: 0.8}\ngrid: {ppo.gamma: [0.9]}", ["ppo.gamma under set has no effect"]),
        ("variants: {a: {ppo: {gamma: 0.8}}}\ngrid: {ppo.gamma: [0.9]}", ["ppo.gamma in the variant a"]),
    ],
)
def test_a_setting_that_does_nothing_is_warned_of_before_any_run(crib, monkeypatch, text, expected):
    Path("s.yaml").write_text(text)
    monkeypatch.setattr(jobs, "carry_out", Mock(side_effect=CribError("Not trained.")))
    err = crib("sweep", "s.yaml", "--workers", 1, "--opponent", "random").err
    warned = [line.removeprefix("Warning: ") for line in err.splitlines() if line.startswith("Warning: ")]
    assert len(warned) == len(expected) and all(map(str.startswith, warned, expected))


def test_no_more_seeds_are_trained_once_a_file_has_changed():
    config = SHORT | {"start_from": "start.safetensors", "network": {}, "opponents": {"self": 1}, "steps": 1}
    write_policy(Path("start.safetensors"))
    report = crib_agents.sweep(config, "out", seeds=1, **QUICK).to_json()
    write_policy(Path("start.safetensors"), steps=5)
    with pytest.raises(CribError, match=r"start\.safetensors has changed since the run in .*seed-1"):
        crib_agents.sweep(config, "out", seeds=2, **QUICK)
    assert crib_agents.sweep(config, "out", seeds=1, **QUICK).to_json() == report


def test_seeds_that_happen_to_agree_give_no_interval():
    assert across_seeds([1.0, 1.0]) == {"mean": 1.0, "ci": None}


def test_every_bundled_sweep_is_sound():
    for name in [*bundled_sweeps(), "smoke"]:
        assert all(setting.request().config() for setting in read_plan(name, {})[0].settings(name))


@pytest.mark.parametrize("workers", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_an_error_in_a_backward_pass_costs_only_its_own_run(workers):
    class Net(torch.nn.Module):
        def __init__(self, size, faulty):
            super().__init__()
            self.layer, self.faulty = torch.nn.Linear(size, 29), faulty

        def forward(self, observations):
            out = self.layer(observations)
            if self.faulty and out.requires_grad and len(out) == SHORT["ppo"]["batch_size"]:
                out.register_hook(lambda _: 1 / 0)
            return out[:, :28], out[:, 28]

    options = QUICK | {"workers": workers, "seeds": 1, "grid": {"network.args.faulty": [True, False]}}
    with pytest.warns(RuntimeWarning, match="ZeroDivisionError"):
        result = crib_agents.sweep(SHORT | {"network": {"module": Net}}, **options)
    assert [entry["seeds"] for entry in result.settings.values()] == [0, 1]
    assert "memory" not in result.failures[0]


def test_ctrl_c_as_a_run_ends_stops_the_sweep(monkeypatch):
    write = TrainingFolder.write

    def interrupted(folder, path, data):
        write(folder, path, data)
        if path == folder.policy:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(TrainingFolder, "write", interrupted)
    with pytest.raises(KeyboardInterrupt):
        crib_agents.sweep(SHORT, "out", seeds=2, **QUICK)
    assert os.listdir("out/runs/run") == ["seed-1"]


def test_ctrl_c_is_not_lost_in_another_error():
    def in_a_run_that_fails():
        with caught_signals():
            signal.raise_signal(signal.SIGINT)
            raise CribError("The weights are no longer finite.")

    def in_compiled_code():
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt as interrupt:
            raise SystemError from interrupt

    for job in (in_a_run_that_fails, in_compiled_code):
        with pytest.raises(KeyboardInterrupt):
            jobs.attempt(job)


def test_a_second_sweep_on_a_folder_is_refused_and_the_first_goes_on(monkeypatch):
    def start_another(*args, **options):
        with pytest.raises(CribError, match="Another sweep is using out"):
            crib_agents.sweep(SHORT, "out", seeds=1, **QUICK)
        return carry_out(*args, **options)

    carry_out = jobs.carry_out
    monkeypatch.setattr(jobs, "carry_out", start_another)
    assert not crib_agents.sweep(SHORT, "out", seeds=1, **QUICK).failures


@pytest.mark.parametrize(("version", "board"), [(1, "solved"), (2, "measured")])
def test_a_sweeps_folder_records_how_to_read_a_config_with_no_format(version, board):
    Path("out").mkdir()
    shutil.copy(FIXTURES / f"sweep-folder-format-{version}/sweep.json", "out")
    for seed in (1, 2):  # the second call reads the file as the first one wrote it
        crib_agents.sweep(SHORT, "out", seeds=[seed], **QUICK)
        assert TrainingFolder(Path(f"out/runs/run/seed-{seed}")).read_config().env.board == board


def test_more_seeds_get_the_defaults_that_the_first_began_with():
    crib_agents.sweep(SHORT, "out", seeds=1, **QUICK)
    first, second = (TrainingFolder(Path(f"out/runs/run/seed-{seed}")) for seed in (1, 2))
    first.config.write_text(first.config.read_text().replace("gamma: 1.0", "gamma: 0.9"))  # an old default
    assert crib_agents.sweep(SHORT, "out", seeds=2, **QUICK).settings["run"]["seeds"] == 2
    assert (second.read_config().seed, second.read_config().ppo.gamma) == (2, 0.9)
