"""Files as each release wrote them. The fixtures never change."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from runs import read_config, tiny, train

import crib_agents
from crib_agents.arena.roster import digest
from crib_agents.policy.file import Policy, model_file, read_model, shape_of
from crib_agents.sweeps.jobs import _policy_digest
from crib_agents.training.config_file import dump_config
from crib_agents.training.folder import TrainingFolder
from crib_agents.training.request import Request
from crib_env import CribError
from crib_env.statistics import default_statistics

FIXTURES = Path(__file__).parents[1] / "fixtures"
BOTH, NEITHER = ("look_ahead", "count_outs"), (None, None)


def extras(policy):
    return shape_of(policy.network)["inputs"], policy.rule and policy.rule.name


@pytest.mark.parametrize("version", [2, 3, 4])
def test_a_run_with_a_checkpoint_of_each_later_format_resumes(tmp_path, version):
    folder, seen = Path(shutil.copytree(FIXTURES / f"run-format-{version}", tmp_path / "run")), []
    config = read_config(str(folder / "config.yaml"))
    train(config, folder, True, lambda steps, *_: seen.append(steps))
    policy = crib_agents.load(folder).policy
    assert seen == [384, 512, 640] and policy.steps > 0


def test_a_stopped_run_of_tables_in_config_format_3_resumes(tmp_path):
    shutil.unpack_archive(FIXTURES / "run-tables-config-format-3.zip", tmp_path)
    config, seen = read_config(str(tmp_path / "config.yaml")), []
    train(config, tmp_path, True, lambda steps, *_: seen.append(steps))
    assert seen == [128, 256] and crib_agents.load(tmp_path).policy.kind == "tables"


def test_a_stopped_every_move_run_of_config_format_1_resumes_with_its_original_command(crib, tmp_path):
    folder = Path(shutil.copytree(FIXTURES / "run-every-move-config-format-1", tmp_path / "run"))
    changes = "steps=512 env.games=32 network.width=8 ppo.batch_size=32 signal.hands=4 evaluation.games=0"
    flags = [f"--set={change}" for change in changes.split()]
    status, _, err = crib("train", "quick", *flags, "--out", folder, "--resume")
    assert status == 0 and "network.inputs was look_ahead" in err
    assert (
        err.count("Dropped signal.solver, signal.drills, ") == err.count("signal.hands: every_move no") == 1
    )
    assert err.count("Learning by every_move") == 1
    assert sorted(TrainingFolder(folder).stages()) == [384, 512]  # it did not begin again
    assert extras(crib_agents.load(folder).policy) == BOTH


@pytest.mark.parametrize(
    ("settings", "board", "named"),
    [
        ("", "measured", NEITHER),
        ("network.kind=afterstate", "measured", NEITHER),
        ("format=1", "solved", NEITHER),
        ("format=1 network.kind=afterstate", "solved", BOTH),
        ("format=1 network.kind=afterstate signal.kind=every_move", "measured", BOTH),
        ("format=1 network.kind=afterstate env.observation=cards", "solved", NEITHER),
        (
            "format=1 network.kind=afterstate network.rule=null env.board=measured",
            "measured",
            ("look_ahead", None),
        ),
        ("format=2 network.kind=afterstate", "measured", NEITHER),
    ],
)
def test_only_a_config_that_says_format_1_gets_what_that_implied(tmp_path, settings, board, named):
    config = read_config(None, settings.split())
    assert (config.format, config.env.board) == (3, board)
    assert (config.network.inputs, config.network.rule) == named
    (tmp_path / "saved.yaml").write_text(dump_config(config))
    assert read_config(str(tmp_path / "saved.yaml")).model_dump() == config.model_dump()


@pytest.mark.parametrize("first_line", ["", "format: 1", "format: 2"])
def test_a_config_that_names_teachers_opens_and_says_what_it_dropped(tmp_path, first_line):
    teachers = "solver: true, drills: 0, discard_teacher: champion-2"
    (path := tmp_path / "old.yaml").write_text(f"{first_line}\nsignal: {{kind: every_move, {teachers}}}")
    request = Request(str(path))
    (notice,) = request.notices(config := request.config(), TrainingFolder(tmp_path / "run"), False)
    assert notice.text.startswith("Dropped signal.solver, signal.discard_teacher: ")
    assert config.signal.model_dump() == {"kind": "every_move", "temperature": 0.02, "discards": 3}


def test_a_policy_has_the_extras_that_its_config_names_or_that_it_started_with(tmp_path):
    def trained(name, *changes):
        short = ("steps=1", "evaluation.rival_games=0", "opponents={self: 1}", "network.kind=afterstate")
        return extras(train(tiny(*short, *changes), tmp_path / name).policy)

    assert trained("bare") == NEITHER
    assert trained("both", "network.inputs=look_ahead", "network.rule=count_outs") == BOTH
    assert trained("from both", f"start_from={tmp_path / 'both'}") == BOTH
    assert trained("from bare", "format=1", f"start_from={tmp_path / 'bare'}") == NEITHER
    with pytest.raises(CribError, match="count_outs"):
        tiny("network.rule=count_out")


def test_a_model_file_opens_with_its_statistics():
    old, *later = (FIXTURES / f"model-format-{version}.safetensors" for version in (1, 2, 3))
    assert len({model_file(read_model(file)) for file in (old, *later)}) == 1
    model, first = read_model(old), default_statistics()
    assert all(np.array_equal(model.arrays[name], array) for name, array in first.arrays.items())


@pytest.mark.parametrize("version", [3, 4])
def test_a_stored_sweep_still_knows_a_policy_that_it_was_given_in_python(version):
    file = FIXTURES / f"policy-format-{version}.safetensors"
    assert _policy_digest(Policy.read(file)) == digest(file)
