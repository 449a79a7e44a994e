import copy
import pickle
from functools import partial

import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers.vector import DictInfoToList, RecordEpisodeStatistics
from playing import episode, first_legal, make, make_vec

from crib_env import CribError, IllegalMoveError
from crib_env.agent import Baseline
from crib_env.encoders import unpack_views
from crib_env.envs.cribbage import CribbageEnv, CribbageVectorEnv


def run(envs, info, n):
    steps = []
    for _ in range(n):
        steps.append(envs.step(first_legal(steps[-1][4] if steps else info)))
    return steps


@pytest.mark.parametrize("kind", ["game", "deal"])
@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_it_steps_as_gymnasiums_own_vector_of_single_environments_does(mode, kind):
    native = make_vec(1, episode=kind, autoreset_mode=mode)
    stock = make_vec(1, episode=kind, vectorization_mode="sync", vector_kwargs={"autoreset_mode": mode})
    assert isinstance(native, CribbageVectorEnv) and native.metadata["autoreset_mode"] is mode
    ours, theirs = (run(envs, envs.reset(seed=3)[1], 100) for envs in (native, stock))
    assert sum(step[2][0] for step in ours) >= 2
    assert data_equivalence(ours, theirs, exact=True)


def test_a_game_does_not_depend_on_the_others_in_its_batch():
    envs, env = make_vec(8, autoreset_mode="SameStep"), make()
    alone = episode(env, env.reset(seed=3)[1])
    together = run(envs, envs.reset(seed=3)[1], len(alone))
    assert np.array_equal([step[0] for step in alone[:-1]], [step[0][0] for step in together[:-1]])
    assert np.array_equal(alone[-1][0], together[-1][4]["final_obs"][0])
    assert np.array_equal(env.reset()[0], together[-1][0][0])
    assert len(np.unique(together[0][0], axis=0)) == 8


def test_an_agent_predicts_for_the_whole_batch_and_the_heuristic_beats_random():
    envs, agent = (
        DictInfoToList(RecordEpisodeStatistics(make_vec(32, opponent="random"))),
        Baseline("heuristic"),
    )
    obs, _ = envs.reset(seed=0)
    returns = []
    while len(returns) < 100:
        obs, _, _, _, infos = envs.step(agent.predict(obs)[0])
        returns += [info["episode"]["r"] for info in infos if "episode" in info]
    assert np.mean(returns) > 0.85


def test_an_illegal_action_forfeits_only_its_own_game_or_raises_before_any_moves():
    envs, strict = make_vec(3), make_vec(3, on_illegal="raise")
    envs.reset(seed=0), strict.reset(seed=0)
    obs, rewards, terminated, _, info = envs.step([0, 20, 0])
    assert rewards.tolist() == [0, -1, 0]
    assert terminated.tolist() == info["forfeited"].tolist() == [False, True, False]
    with pytest.raises(IllegalMoveError, match="Action 20 is illegal in game 1"):
        strict.step([5, 20, 5])
    assert np.array_equal(strict.step([0, 0, 0])[0][::2], obs[::2])


@pytest.mark.parametrize("actions", [[0, 0], [0.0, 0.0, 0.0], [[0, 0, 0]], None])
def test_actions_of_the_wrong_shape_or_type_are_refused(actions):
    envs = make_vec(3)
    envs.reset(seed=0)
    with pytest.raises(CribError, match="actions must be 3 whole numbers"):
        envs.step(actions)


def test_reset_options_apply_to_the_games_in_reset_mask():
    envs = make_vec(3)
    before, _ = envs.reset(seed=0, options={"scores": [10, 20]})
    after, _ = envs.reset(options={"reset_mask": np.array([False, True, False]), "scores": [30, 40]})
    assert unpack_views(after)["opp_score"].tolist() == [20, 40, 20]
    assert np.array_equal(after[::2], before[::2]) and len(np.unique(before, axis=0)) == 3


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda envs: pickle.loads(pickle.dumps(envs))])
def test_a_copy_plays_on_alone_and_alike(clone):
    envs = make_vec(4, render_mode="ansi")
    _, info = envs.reset(seed=0)
    twin = clone(envs)
    assert data_equivalence(run(envs, info, 50), run(twin, info, 50), exact=True)
    assert envs.render() == twin.render() and len(set(envs.render())) == 4


@pytest.mark.slow
def test_single_environments_work_in_async_vector_env():
    apart = make_vec(2, vectorization_mode="async", vector_kwargs={"context": "spawn"})
    try:
        steps = [
            run(envs, envs.reset(seed=0)[1], 50) for envs in (apart, make_vec(2, vectorization_mode="sync"))
        ]
    finally:
        apart.close()
    assert data_equivalence(*steps, exact=True)


@pytest.mark.slow
def test_single_environments_work_in_subproc_vec_env():
    from sb3_contrib.common.maskable.utils import get_action_masks
    from stable_baselines3.common.vec_env import SubprocVecEnv

    envs = SubprocVecEnv([partial(CribbageEnv, on_illegal="raise")], start_method="spawn")
    try:
        envs.seed(0)
        envs.reset()
        rewards = [envs.step(get_action_masks(envs).argmax(axis=1))[1][0] for _ in range(50)]
    finally:
        envs.close()
    env = make()
    alone = [step[1] for step in episode(env, env.reset(seed=0)[1])]
    assert rewards[: len(alone)] == alone


@pytest.mark.parametrize(("kind", "limit"), [("game", 7), ("game", 33), ("deal", 4)])
@pytest.mark.parametrize("mode", AutoresetMode)
def test_time_limits_and_autoreset_modes_act_as_gymnasiums_own(mode, kind, limit):
    def steps(envs):
        taken, info = [], envs.reset(seed=3)[1]
        for _ in range(150):
            *_, terminated, truncated, info = step = envs.step(first_legal(info))
            taken.append(step)
            if mode is AutoresetMode.DISABLED and (terminated | truncated).any():
                info = envs.reset(options={"reset_mask": terminated | truncated})[1]
        return taken

    options = {"episode": kind, "max_episode_steps": limit}
    native = make_vec(1, autoreset_mode=mode, **options)
    stock = make_vec(1, vectorization_mode="sync", vector_kwargs={"autoreset_mode": mode}, **options)
    ours = steps(native)
    assert native.autoreset_mode is mode and any(step[3][0] for step in ours)
    assert data_equivalence(ours, steps(stock), exact=True)


def test_without_autoreset_a_finished_game_must_be_reset():
    envs = make_vec(2, autoreset_mode="Disabled")
    envs.reset(seed=0)
    kept = envs.step(np.array([0, 27]))[0][0]
    with pytest.raises(CribError, match="Game 1 has ended"):
        envs.step(np.array([0, 0]))
    envs.np_random = np.random.default_rng(8)
    observations, _ = envs.reset(options={"reset_mask": np.array([False, True])})
    assert np.array_equal(observations, [kept, envs.reset(seed=8)[0][1]])
