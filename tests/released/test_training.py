"""Every released config key and sweep key is accepted, and what `train` and `sweep` give keeps its names."""

from pathlib import Path

import pytest
import yaml
from torch import nn

import crib_agents

CONFIGS = Path(__file__).parents[2] / "configs"
EVERY_KEY = yaml.safe_load("""
format: 1
seed: 0
steps: 32
rules: standard
start_from: null
model: null
opponents: {self: 0.5, snapshots: 0.15, heuristic: 0.35}
rival: heuristic
device: cpu
threads: 1
precision: auto
checkpoint_seconds: 20
env: {games: 8, threads: 1, reward: luck_free, episode: deal, observation: features, stakes: win,
  late_starts: 0.3, point_bonus: 0.001, level_rewards: true}
network: {kind: structured, width: 8, depth: 2, module: null, args: {}}
signal: {kind: sampled, temperature: 0.02, discards: 3, hands: 0, solver: false, drills: 0,
  solver_iterations: 0, solver_after: 0}
ppo: {rollout_steps: 4, batch_size: 32, epochs: 1, optimizer: muon, weight_decay: 0, learning_rate: 0.002,
  final_learning_rate: 0, entropy: 0.05, final_entropy: 0.01, averaging: 0, gamma: 1, gae_lambda: 0.8,
  clip_range: 0.2, value_weight: 0.5, max_grad_norm: 1}
league: {snapshot_steps: 1000000, size: 12, both_seats: false, focus: 50}
evaluation: {times: 1, games: 0, rival_games: 0, equilibrium_deals: 0}
""")
RUN_FILES = """policy.safetensors config.yaml request.json run.json timing.json tensorboard
checkpoints/resume.safetensors"""
REPORT_FILES = """table.tex table.md settings.csv runs.csv curves.csv report.json steps.pdf steps.png
seconds.pdf seconds.png results.pdf results.png"""


class Small(nn.Module):
    def __init__(self, observation_size, outputs):
        super().__init__()
        self.body = nn.Linear(observation_size, outputs)

    def forward(self, observations):
        out = self.body(observations)
        return out[:, :28], out[:, 28]


def test_a_run_is_trained_extended_and_started_from(tmp_path):
    run, seen = tmp_path / "run", []
    agent = crib_agents.train(EVERY_KEY, run, seed=1, progress=lambda *update: seen.append(update))
    steps, total, figures = seen[-1]
    assert agent.steps == steps == total == 32 and "speed/processor_seconds" in figures
    assert [name for name in RUN_FILES.split() if not (run / name).exists()] == []

    longer = crib_agents.train(EVERY_KEY, run, seed=1, set={"steps": 64}, resume=True, progress=False)
    assert longer.steps == crib_agents.load(run).steps == 64
    changes = {"start_from": longer, "opponents": {"rival": 1, agent: 1}}
    assert crib_agents.train(EVERY_KEY, tmp_path / "next", set=changes, progress=False).steps == 96


@pytest.mark.parametrize(
    "changes",
    [
        {"network.kind": "mlp", "env.observation": "cards", "ppo.optimizer": "adam", "precision": "float32"},
        {"env.stakes": "game_points", "rules": "traditional", "precision": "bfloat16", "ppo.averaging": 0.5},
        {"network.kind": "afterstate", "signal.kind": "every_move", "signal.hands": 2},
        {"network.kind": "scoring", "env.observation": "cards", "signal.kind": "every_move"}
        | {"signal.search_from": 8, "signal.discard_teacher": "champion-2", "signal.card_removal": False},
    ],
    ids=lambda changes: str(next(iter(changes.values()))),
)
@pytest.mark.slow
def test_the_other_choices_train(changes, tmp_path):
    assert crib_agents.train(EVERY_KEY, tmp_path / "run", set=changes, progress=False).steps == 32


def test_your_own_network(tmp_path):
    changes = {"network.module": Small, "network.args": {"outputs": 29}}
    crib_agents.train(EVERY_KEY, tmp_path / "run", set=changes, progress=False)
    assert crib_agents.load(tmp_path / "run", network=Small).steps == 32


@pytest.mark.slow
def test_a_sweep_file(tmp_path):
    keys = {"format": 1, "config": EVERY_KEY, "set": {"network.kind": "mlp"}, "variants": {"only": {}}}
    keys |= {"grid": {"ppo.epochs": [1]}, "seeds": [4], "seconds": None, "opponents": ["weak=random"]}
    keys |= {"games": 2, "curve_games": 2, "equilibrium": False}
    (tmp_path / "sweep.yaml").write_text(yaml.safe_dump(keys))
    result = crib_agents.sweep(tmp_path / "sweep.yaml", tmp_path / "out", workers=1, progress=False)
    assert list(result.settings) == [setting["name"] for setting in result.to_json()["settings"]]
    assert len(result.settings) == 1 and not result.failures and result.folder == tmp_path / "out"
    assert all(result.plot(kind).axes for kind in ("steps", "seconds", "results"))
    assert [name for name in REPORT_FILES.split() if not (result.folder / "report" / name).exists()] == []
    assert len(list(result.folder.glob("runs/*/seed-4/scores.json"))) == 1


def test_the_bundled_configs():
    released = "smoke quick vs-heuristic selfplay champion traditional exploit sweeps/ablations"
    released += " ppo plain"
    assert [name for name in released.split() if not (CONFIGS / f"{name}.yaml").is_file()] == []
