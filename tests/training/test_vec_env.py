import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecMonitor

from crib_agents.training.vec_env import CribbageVecEnv
from crib_env import CribError
from crib_env.encoders import unpack_views


def test_stock_maskable_ppo_learns_on_it_and_sees_whole_episodes():
    model = MaskablePPO(
        "MlpPolicy", VecMonitor(CribbageVecEnv(4, on_illegal="raise")), n_steps=64, n_epochs=1
    )
    model.set_logger(Logger(None, []))
    model.learn(256)
    assert model.ep_info_buffer and all(abs(episode["r"]) == 1 for episode in model.ep_info_buffer)


def test_a_finished_game_reports_its_end_and_starts_again_in_the_same_step():
    env = CribbageVecEnv(3, opponent="random")
    env.seed(5)
    first = env.reset()
    kept, done = first.copy(), np.zeros(3, bool)
    while not done.any():
        observations, rewards, done, infos = env.step(env.action_masks().argmax(axis=1))
    i = done.argmax()
    (end,), start = unpack_views(infos[i]["terminal_observation"][None]), unpack_views(observations)[i]
    assert end["my_score"] - end["opp_score"] == infos[i]["margin"] and rewards[i] == np.sign(
        infos[i]["margin"]
    )
    assert start["my_score"] == start["opp_score"] == 0 and env.action_masks()[i].sum() == 15
    env.seed(5)
    assert np.array_equal(first, kept) and np.array_equal(env.reset(), kept)


def test_bad_calls_are_named():
    env = CribbageVecEnv(2)
    env.reset()
    with pytest.raises(CribError, match="2 whole numbers"):
        env.step(np.zeros(3, int))
    with pytest.raises(CribError, match="give it a mix"):
        env.env_method("set_opponents", "greedy", indices=[1])
    assert env.has_attr("action_masks") and not env.has_attr("nonsense")


@pytest.mark.parametrize(
    "make",
    [
        lambda **options: VecMonitor(CribbageVecEnv(2, **options)),
        lambda **options: make_vec_env("crib_env:Cribbage-v0", 2, env_kwargs=options),
        lambda **options: make_vec_env("crib_env:Pegging-v0", 2, env_kwargs=options),
    ],
    ids=["native", "single", "pegging"],
)
def test_env_method_changes_the_opponent(make):
    def play(env):
        env.seed(0)
        env.reset()
        return [env.step(np.argmax(env.env_method("action_masks"), axis=1))[0] for _ in range(20)]

    env = make(opponent="random")
    before = play(env)
    assert env.env_method("set_opponents", "greedy") == [None] * 2
    assert env.get_attr("opponent") == ["greedy"] * 2
    assert np.array_equal(play(env), play(make(opponent="greedy"))) and not np.array_equal(play(env), before)
    with pytest.raises(CribError, match="self"):
        env.env_method("set_opponents", "self")


def test_each_game_takes_its_own_options():
    env = CribbageVecEnv(3)
    env.set_options([{"scores": [100, 90]}, {}, {"scores": [5, 6]}])
    assert unpack_views(env.reset())["my_score"].tolist() == [100, 0, 5]
    env.set_options({"scores": [7, 8]})
    assert unpack_views(env.reset())["my_score"].tolist() == [7, 7, 7]
    env.set_options([{}, {}])
    with pytest.raises(CribError, match="a list of 3, not of 2"):
        env.reset()


def test_it_reports_episodes_as_a_monitor_would():
    def episodes(env):
        env.seed(0)
        env.reset()
        infos = [info for _ in range(100) for info in env.step(env.action_masks().argmax(axis=1))[3]]
        return [(info["episode"]["r"], info["episode"]["l"]) for info in infos if "episode" in info]

    own = episodes(CribbageVecEnv(3, reward="points"))
    assert len(own) > 3 and own == episodes(VecMonitor(CribbageVecEnv(3, reward="points")))
