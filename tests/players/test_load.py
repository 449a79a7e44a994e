import copy
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from types import ModuleType

import bots
import gymnasium as gym
import pytest
from policies import write_policy, write_run

from crib_agents import load, wrap
from crib_agents.arena.match import play_match
from crib_env import CribError, SeatView

EXAMPLE = Path(__file__).parents[2] / "examples" / "bot.py"
SIX = SeatView.build("AS 2D 5H 5C 9S KD", dealer=True)


def test_importing_the_package_imports_no_library():
    code = "import sys, crib_agents; sys.exit('numpy' in sys.modules or 'torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_built_in_name_wins_over_a_folder_of_that_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_run(tmp_path / "greedy", 5)
    assert not hasattr(load(" Greedy"), "steps")
    assert load("./greedy").steps == load(Path("greedy")).steps == 5


def test_a_policy_loads_from_its_file_or_its_run(tmp_path):
    run = write_run(tmp_path / "a run:1", 10, 20)
    assert load(str(run)).steps == 20
    assert load(run / "checkpoints" / "step-000000000010.safetensors").steps == 10


def test_search_wraps_a_policy(tmp_path):
    from crib_agents.players.searching import SearchAgent

    spec = f"{write_policy(tmp_path / 'p.safetensors')}+search"
    agent = load(spec)
    assert isinstance(agent, SearchAgent) and agent.name == spec


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("heuristc", "Did you mean 'heuristic'"),
        ("", "Unknown agent"),
        (None, "by text or a path"),
        ("runs/none", "no policy file or run folder runs/none"),
        (".", "holds no policy.safetensors"),
        ("greedy+search", "needs a policy"),
        pytest.param("cmd:", "Give a command", marks=pytest.mark.posix),
        pytest.param("cmd:no-such-program x", "Cannot run 'no-such-program'", marks=pytest.mark.posix),
        pytest.param("cmd:python 'open", "No closing quotation", marks=pytest.mark.posix),
        ("nowhere:Bot", "no module nowhere"),
        ("nowhere.py:Bot", "no module nowhere.py"),
        ("bots:Lowst", "Did you mean 'Lowest'"),
        ("bots:os", "not an agent"),
        ("bots:answer", r"calling bots:answer\(\). TypeError"),
        ("broken.py:Bot", r"No module named 'absent' \(.*broken.py, line 1\)"),
        ("broken.py", "broken.py:MyBot"),
    ],
)
def test_a_bad_name_is_explained(spec, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    Path("broken.py").write_text("import absent")
    with pytest.raises(CribError, match=message):
        load(spec)


def test_an_attribute_may_be_a_class_an_object_or_a_function(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    Path("my_own.py").write_text("from bots import Lowest\nmade = Lowest()\ndef make(): return made")
    for spec in ("my_own:Lowest", "my_own:made", "my_own:make", "my_own.py:make"):
        assert SIX.ask(load(spec)) == ("AS", "2D")


def test_files_of_one_name_in_two_folders_are_two_agents(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    for at in (0, 4):
        (tmp_path / str(at)).mkdir()
        code = f"import bots\nclass Bot(bots.Lowest):\n  def discard(self, v): return v.hand[{at}:][:2]"
        (tmp_path / str(at) / "bot.py").write_text(code)
    moves = [SIX.ask(load(f"{tmp_path}/{at}/bot.py:Bot")) for at in (0, 4)]
    assert moves == [("AS", "2D"), ("9S", "KD")]


def test_the_example_bot_is_twenty_lines_and_beats_random(monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    assert len(EXAMPLE.read_text().splitlines()) <= 20
    assert play_match(load(f"{EXAMPLE}:Bot"), load("random"), games=20).win_rate > 0.7


@pytest.mark.posix
def test_a_copy_of_a_running_program_has_a_process_of_its_own():
    agent = load(bots.spec())
    move = SIX.ask(agent)
    twin = copy.deepcopy(agent)
    agent.close()
    assert SIX.ask(twin) == move
    twin.close()


def test_a_zip_is_not_opened_unless_trusted(tmp_path, crib):
    (tmp_path / "model.zip").write_text("not a zip")
    status, _, err = crib("evaluate", tmp_path / "model.zip")
    assert status == 2 and "--trust-pickle" in err
    status, _, err = crib("evaluate", tmp_path / "model.zip", "--trust-pickle")
    assert status == 2 and "Cannot open" in err


@pytest.mark.parametrize(
    ("policy", "options"),
    [
        ("MlpPolicy", {}),
        ("MlpPolicy", {"observation": "cards"}),
        ("MultiInputPolicy", {"mask_in_observation": True}),
    ],
)
@pytest.mark.slow
def test_a_trusted_zip_makes_the_moves_of_its_model(policy, options, tmp_path):
    from sb3_contrib import MaskablePPO

    env = gym.make("crib_env:Cribbage-v0", **options)
    model = MaskablePPO(policy, env, seed=0, n_steps=64)
    model.save(tmp_path / "model.zip")
    agent = load(tmp_path / "model.zip", trust_pickle=True)
    (obs, info), done = env.reset(seed=1), False
    while not done:
        action = model.predict(obs, action_masks=info["action_mask"], deterministic=True)[0]
        assert agent.predict(obs)[0] == action
        obs, _, done, _, info = env.step(action)


TRAINING_AIDS = """
import torch
from stable_baselines3.common.buffers import RolloutBuffer
def schedule(left): return left / 10
class Optimiser(torch.optim.SGD): pass
class Buffer(RolloutBuffer): pass
class Activation(torch.nn.ReLU): pass
"""


def test_a_zip_needs_only_the_modules_that_its_network_does(tmp_path, monkeypatch):
    from stable_baselines3 import DQN, PPO

    monkeypatch.setitem(sys.modules, "aids", aids := ModuleType("aids"))
    exec(TRAINING_AIDS, vars(aids))
    env, schedules = gym.make("crib_env:Cribbage-v0"), {"learning_rate": aids.schedule}
    keywords = {"policy_kwargs": {"optimizer_class": aids.Optimiser}, **schedules}
    models = {
        "ppo": PPO("MlpPolicy", env, clip_range=aids.schedule, rollout_buffer_class=aids.Buffer, **keywords),
        "dqn": DQN("MlpPolicy", env, buffer_size=8, **keywords),
    }
    for name, model in models.items():
        model.save(tmp_path / name)
    PPO("MlpPolicy", env, policy_kwargs={"activation_fn": aids.Activation}).save(tmp_path / "own")
    monkeypatch.setitem(sys.modules, "aids", None)
    for name, model in models.items():
        agent = load(tmp_path / f"{name}.zip", trust_pickle=True)
        assert (agent.probabilities(SIX) == wrap(model).probabilities(SIX)).all()
    with pytest.raises(CribError, match=r"needs aids\.Activation"):
        load(tmp_path / "own.zip", trust_pickle=True)


def test_a_zip_from_another_environment_is_refused(tmp_path):
    from sb3_contrib import MaskablePPO

    MaskablePPO("MlpPolicy", gym.make("CartPole-v1"), n_steps=64).save(tmp_path / "pole.zip")
    with pytest.raises(CribError, match="not trained on Cribbage-v0"):
        load(tmp_path / "pole.zip", trust_pickle=True)


@pytest.mark.parametrize("name", ["ppo_lr0.001", "my_model"])
def test_a_model_is_known_by_the_name_that_it_was_saved_under(name, tmp_path, monkeypatch):
    from sb3_contrib import MaskablePPO

    monkeypatch.chdir(tmp_path)
    MaskablePPO("MlpPolicy", gym.make("crib_env:Cribbage-v0"), n_steps=64).save(name)
    for spec in (name, tmp_path / name):
        with pytest.raises(CribError, match="--trust-pickle"):
            load(spec)
        assert type(load(spec, trust_pickle=True)).__name__ == "WrappedAgent"


@pytest.mark.posix
def test_threads_can_share_a_program():
    envs = gym.make_vec("crib_env:Cribbage-v0", num_envs=8)
    batches = [envs.reset(seed=seed)[0] for seed in range(40)]
    with closing(load(bots.spec())) as agent, ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda batch: agent.predict(batch)[0].tolist(), batches))
        assert together == [agent.predict(batch)[0].tolist() for batch in batches]
