"""Every environment, used without its mask or given an option too late, ends in an error and not a number."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Discrete, MultiDiscrete
from playing import make, make_vec
from stable_baselines3.common.evaluation import evaluate_policy

from crib_agents.training.vec_env import CribbageVecEnv
from crib_env import CribError, IllegalMoveError, pettingzoo_env

NEVER_LEGAL = 99
GYMNASIUM = {
    "single": make,
    "vector": lambda n=1, **options: make_vec(n, **options),
    "pegging": lambda **options: gym.make("crib_env:Pegging-v0", **options),
    "pegging vector": lambda n=1, **options: gym.make_vec("crib_env:Pegging-v0", n, **options),
}
ALL = GYMNASIUM | {"pettingzoo": pettingzoo_env, "sb3": lambda n=1, **options: CribbageVecEnv(n, **options)}
CLONES = [lambda env: env, copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))]


def forfeit(env):
    env.reset()
    env.step(np.full(env.num_envs, NEVER_LEGAL) if hasattr(env, "num_envs") else NEVER_LEGAL)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ALL)
def test_the_fifth_forfeit_raises_unless_forfeits_were_asked_for(kind):
    env, lenient = ALL[kind](), ALL[kind](on_illegal="forfeit")
    for _ in range(4):
        forfeit(env)
    for _ in range(2):
        with pytest.raises(IllegalMoveError, match="mask is probably not in use"):
            forfeit(env)
    for _ in range(20):
        forfeit(lenient)


@pytest.mark.parametrize("kind", ["vector", "pegging vector", "sb3"])
def test_the_forfeits_of_a_batch_count_together_and_the_step_that_raises_changes_nothing(kind):
    env = ALL[kind](3)
    forfeit(env)
    with pytest.raises(IllegalMoveError, match="illegal in game 0"):
        forfeit(env)
    before = env.action_masks()
    assert before.any(axis=1).all()
    env.step(np.array([NEVER_LEGAL, *before[1:].argmax(axis=1)]))  # the fourth


@pytest.mark.parametrize("kind", ["single", "sb3"])
def test_an_evaluation_without_masks_gives_no_number(kind):
    class Unmasked:
        def predict(self, observation, **_):
            return np.array([27]), None

    with pytest.raises(IllegalMoveError, match=r"maskable\.evaluation\.evaluate_policy"):
        evaluate_policy(Unmasked(), ALL[kind](), warn=False)


@pytest.mark.parametrize("clone", CLONES)
@pytest.mark.parametrize("kind", GYMNASIUM)
def test_a_sample_with_no_mask_is_any_legal_action(kind, clone):
    env = clone(GYMNASIUM[kind](on_illegal="raise", **{"n": 3} if "vector" in kind else {}))
    env.reset(seed=0)
    env.action_space.seed(0)
    drawn = np.array([env.action_space.sample() for _ in range(300)]).reshape(300, -1)
    assert set(drawn[:, 0]) == set(np.flatnonzero(np.atleast_2d(env.action_masks())[0]))
    ends = 0
    for _ in range(200):
        action = env.action_space.sample()
        assert action in env.action_space
        ends += np.sum(ended := env.step(action)[2])
        if ended is True:
            env.reset()
    assert ends > 1


@pytest.mark.parametrize("clone", CLONES)
def test_each_pettingzoo_player_samples_its_own_legal_actions(clone):
    env = clone(pettingzoo_env(on_illegal="raise"))
    env.reset(seed=0)
    for player in env.agent_iter():
        env.step(None if env.last()[2] else env.action_space(player).sample())
    assert not env.agents


def test_a_space_obeys_a_mask_that_is_given_and_is_pickled_as_a_plain_one():
    env, envs = make(), make_vec(2)
    env.reset(seed=0)
    assert env.action_space.sample(np.eye(28, dtype=np.int8)[20]) == 20
    for space, plain in ((env.action_space, Discrete(28)), (envs.action_space, MultiDiscrete([28, 28]))):
        assert b"crib_env" not in (stored := pickle.dumps(space))
        assert pickle.loads(stored) == plain == space


@pytest.mark.parametrize("clone", CLONES)
@pytest.mark.parametrize("kind", ALL)
def test_an_option_can_be_read_but_not_set(kind, clone):
    env = clone(ALL[kind](labels=True))
    own = ("ranks", "hands") if "pegging" in kind else ("rules", "reward", "observation", "board", "episode")
    batched = ("autoreset_mode", "max_episode_steps", "num_envs") if "vector" in kind else ()
    for name in ("opponent", "on_illegal", "labels", "mask_in_observation", *own, *batched):
        with pytest.raises(CribError, match=f"Cannot set '{name}'"):
            setattr(env, name, getattr(env, name))
    assert env.labels is True
    env.notes = "anything else is the user's own"


def test_nor_can_it_be_set_through_wrappers():
    env = gym.wrappers.RecordEpisodeStatistics(make(rules="short"))
    for setter in (
        env.set_wrapper_attr,
        make_vec(2, vectorization_mode="sync").set_attr,
        ALL["sb3"]().set_attr,
    ):
        for name in ("rules", "opponent", "reward"):
            with pytest.raises(CribError, match="Make a new one"):
                setter(name, "random")
    assert env.get_wrapper_attr("rules").target == 61


@pytest.mark.parametrize("kind", [*GYMNASIUM, "sb3"])
def test_an_unknown_keyword_is_refused_in_the_words_that_torchrl_looks_for(kind):
    with pytest.raises(TypeError, match="unexpected keyword argument 'frameskip'"):
        ALL[kind](frameskip=1)


@pytest.mark.parametrize("kind", ["vector", "pegging vector"])
def test_without_autoreset_only_the_chosen_games_begin_again(kind):
    envs = ALL[kind](2, autoreset_mode="Disabled")
    with pytest.raises(CribError, match="first reset them all"):
        envs.reset(options={"reset_mask": np.array([False, True])})
    first, info = envs.reset(seed=0, options={"reset_mask": np.array([True, True])})
    assert np.array_equal(first, envs.reset(seed=0)[0])
    before, _, ended, _, _ = envs.step(np.array([info["action_mask"][0].argmax(), NEVER_LEGAL]))
    with pytest.raises(CribError, match="Game 1 has ended"):
        envs.step(np.array([0, 0]))
    after, info = envs.reset(options={"reset_mask": ended})
    assert np.array_equal(after[0], before[0]) and info["action_mask"][1].any()
