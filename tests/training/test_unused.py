"""A setting that does nothing gets a warning, and the warning is true."""

from pathlib import Path

import pytest
from policies import write_policy
from runs import TINIEST

import crib_agents
from crib_agents.training.config import FIELDS
from crib_agents.training.config_file import bundled_configs, dump_config
from crib_agents.training.folder import TrainingFolder
from crib_agents.training.request import Request

FOLDER = TrainingFolder(Path("run"))


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def notices(request, ranks=1):
    return request.notices(request.config(), FOLDER, False, ranks)


ALWAYS_READ = """format seed steps rules start_from model opponents device precision threads
checkpoint_seconds env.games env.stakes env.late_starts env.threads network.module network.args signal.kind
ppo.rollout_steps ppo.batch_size ppo.epochs ppo.optimizer ppo.learning_rate ppo.entropy ppo.weight_decay
ppo.value_weight ppo.max_grad_norm
evaluation.times evaluation.games evaluation.rival_games evaluation.equilibrium_deals"""


def test_every_key_says_when_it_is_unused():
    one_step = {"steps": 1, "ppo.batch_size": 128, "ppo.averaging": 1, "opponents": {"random": 1}}
    runs = [
        {"signal.kind": "every_move", "network.kind": "tables"},
        {"env.reward": "points", "network.module": "nets:Plain", **one_step},
    ]
    configs = [Request.of(TINIEST, changes).config() for changes in runs]
    read = {key for key in FIELDS if not any(config.why_unused(key, ranks=1) for config in configs)}
    assert read == set(ALWAYS_READ.split()), "Give a new key its cases in config.py, or list it here."


@pytest.mark.filterwarnings("ignore:.*has no effect")
@pytest.mark.parametrize(
    ("base", "ignored"),
    [
        (
            {"signal.kind": "every_move", "opponents": {"random": 1}},
            {"env.reward": "win", "env.episode": "game", "env.level_rewards": False, "rival": "greedy"}
            | {"ppo.gamma": 0.5, "ppo.gae_lambda": 0.1}
            | {"league.both_seats": True, "league.size": 1, "league.focus": 0}
            | {"league.snapshot_steps": 1, "ppo.averaging": 0.5},
        ),
        (
            {"env.reward": "points", "steps": 128, "ppo.batch_size": 128, "opponents": {"self": 1}},
            {"env.point_bonus": 0.5, "env.level_rewards": False, "ppo.clip_range": 0.01}
            | {"ppo.final_entropy": 1, "ppo.final_learning_rate": 1}
            | {"signal.temperature": 1, "signal.discards": 9},
        ),
    ],
)
def test_the_keys_that_are_warned_of_change_no_weight(base, ignored):
    assert {notice.key for notice in notices(Request.of(TINIEST, base, ignored))} == ignored.keys()
    plain, changed = (
        crib_agents.train(TINIEST, name, set=base | more, progress=False).policy.weights
        for name, more in (("plain", {}), ("changed", ignored))
    )
    assert all((plain[name] == changed[name]).all() for name in plain)


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ("quick env.reward=luck_free", ["env.reward has no effect"]),
        ("quick env.observation=cards", ["env.observation has no effect"]),
        ("quick start_from=start.safetensors", []),
        ("quick start_from=start.safetensors network.width=256", ["network.width has no effect"]),
        ("smoke network.module=nets:Awkward", []),
        ("smoke network.module=nets:Awkward network.depth=3", ["network.depth has no effect"]),
        ("smoke opponents={self:_1,_greedy:_1e-4}", ["The opponent greedy is never played"]),
        ("smoke steps=5e5", ["The snapshots opponent is only ever the untrained network"]),
        ("smoke league.snapshot_steps=1 steps=65536", ["The snapshots opponent"]),  # 16 updates
        ("smoke league.snapshot_steps=1 steps=65537", []),
    ],
)
def test_only_what_the_user_gave_is_warned_of(args, expected):
    write_policy(Path("start.safetensors"))
    source, *overrides = (word.replace(":_", ": ").replace(",_", ", ") for word in args.split())
    texts = [notice.text for notice in notices(Request(source, overrides))]
    assert len(texts) == len(expected) and all(map(str.startswith, texts, expected))


def test_more_ranks_make_fewer_updates():
    request = Request("smoke", ["league.snapshot_steps=1", "steps=131072"])
    assert not notices(request) and notices(request, ranks=2)


@pytest.mark.parametrize("name", bundled_configs())
def test_a_bundled_config_and_its_runs_config_are_not_warned_of(name):
    request = Request(name)
    assert not notices(request)
    config = request.config().model_copy(update={"start_from": None})
    FOLDER.claim(config, False, request.to_json())
    FOLDER.release()
    assert not notices(Request(str(FOLDER.config)))


def test_a_full_config_is_warned_of_only_where_it_leaves_the_defaults():
    config = Request(None, ["signal.kind=every_move", "ppo.gamma=0.9"]).config()
    Path("mine.yaml").write_text(dump_config(config))
    for request in (Request("mine.yaml"), Request.of(config.model_dump())):
        assert [notice.key for notice in notices(request)] == ["ppo.gamma"]


def test_python_and_the_command_both_warn_and_still_train(crib):
    changes = {"signal.discards": 5, "opponents": {"self": 1}, "steps": 1}
    with pytest.warns(UserWarning, match="signal.discards has no effect") as warned:
        crib_agents.train(TINIEST, "run", set=changes, progress=False)
    assert [w.filename for w in warned] == [__file__]
    status, _, err = crib("train", "run/config.yaml", "--resume")
    assert status == 0 and err.count("Warning: ") == err.count("Warning: signal.discards has no effect") == 1
