import copy
import pickle
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from playing import episode, first_legal, make

from crib_env import Agent, CribError, IllegalMoveError, SeatView
from crib_env.agent import Baseline
from crib_env.encoders import unpack_views

HANDS = ["AS 2D 5H 5C 9S KD", "3C 4C 7H 8H JD QS"]


def seen(observation):
    return SeatView.from_core(unpack_views(observation[None])[0])


class Outside(Agent):
    """The heuristic, played from Python, until it is told to cheat."""

    cheats = False

    def act(self, views, keys):
        return np.full(len(views), 99) if self.cheats else Baseline("heuristic").act(views, keys)


@pytest.mark.parametrize(
    "options",
    [{}, {"observation": "cards", "reward": "points"}, {"episode": "deal", "reward": "luck_free"}],
    ids=str,
)
def test_both_checkers_pass_without_warnings(options):
    from stable_baselines3.common.env_checker import check_env as check_sb3_env

    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(make(**options).unwrapped)
        check_sb3_env(make(**options), skip_render_check=False)


@pytest.mark.parametrize("observation", ["features", "cards"])
@pytest.mark.parametrize("rules", ["standard", "short", {"target": 500, "game_points": [1, 2, 30]}], ids=str)
def test_every_step_is_a_real_choice_with_the_right_mask(rules, observation):
    env = make(rules=rules, observation=observation, opponent="random")
    env.action_space.seed(0)
    for seed in range(5):
        steps = episode(
            env, env.reset(seed=seed)[1], lambda info: env.action_space.sample(info["action_mask"])
        )
        assert all(step[0] in env.observation_space for step in steps)
        for obs, _, _, _, info in steps[:-1]:
            view = SeatView.build(**vars(seen(obs)))
            legal = set(range(15)) if view.discarding else set(map(view.action_for, view.legal))
            assert set(np.flatnonzero(info["action_mask"])) == legal and len(legal) > 1
        assert not steps[-1][4]["action_mask"].any()


def test_the_two_forms_of_the_mask_agree_and_are_the_callers_own():
    env = make()
    _, info = env.reset(seed=0)
    mask = env.unwrapped.action_masks()
    assert (info["action_mask"].dtype, mask.dtype) == (np.int8, bool)
    assert np.array_equal(mask, info["action_mask"])
    info["action_mask"][:] = mask[:] = 0
    assert env.unwrapped.action_masks().sum() == 15


def test_an_opponent_in_python_plays_the_same_game_as_in_the_core():
    inside, outside = make(opponent="heuristic"), make(opponent=Outside())
    assert data_equivalence(*(episode(env, env.reset(seed=4)[1]) for env in (inside, outside)), exact=True)


def test_an_opponents_illegal_move_raises_and_the_step_can_be_tried_again():
    opponent = Outside()
    env, untroubled = make(opponent=opponent), make()
    env.reset(seed=0), untroubled.reset(seed=0)
    opponent.cheats = True
    with pytest.raises(IllegalMoveError, match="chose action 99"):
        env.step(0)
    opponent.cheats = False
    assert data_equivalence(env.step(3), untroubled.step(3), exact=True)


@pytest.mark.parametrize(("reward", "worst"), [("win", -1), ("game_points", -3), ("points", -121)])
@pytest.mark.parametrize("action", [20, -1, 28])
def test_an_illegal_action_forfeits_with_the_worst_reward(reward, worst, action):
    env = make(reward=reward)
    env.reset(seed=0)
    _, paid, terminated, truncated, info = env.step(action)
    assert (paid, terminated, truncated, info["forfeited"]) == (worst, True, False, True)
    with pytest.raises(CribError, match="Call reset"):
        env.step(0)


@pytest.mark.parametrize(
    ("action", "message"), [(20, "time to discard"), (99, "0 to 27"), (1.5, "whole number"), (2**70, "whole")]
)
def test_an_action_that_raises_changes_nothing(action, message):
    env, untroubled = make(on_illegal="raise"), make()
    env.reset(seed=0), untroubled.reset(seed=0)
    with pytest.raises(CribError, match=message):
        env.step(action)
    assert data_equivalence(env.step(np.array(3)), untroubled.step(3), exact=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"opponent": "gready"}, "Did you mean 'greedy'"),
        ({"opponent": 3}, "An opponent must be"),
        ({"reward": "wins"}, "Did you mean 'win'"),
        ({"reward": "luck_free"}, "Set episode to 'deal'"),
        ({"episode": "hand"}, "Choose from: game, deal"),
        ({"observation": "card"}, "Did you mean 'cards'"),
        ({"on_illegal": "ignore"}, "Choose from: forfeit, raise"),
    ],
)
def test_an_unknown_option_is_named(options, message):
    with pytest.raises(CribError, match=message):
        make(**options)


def test_reset_starts_from_given_scores_dealer_and_cards():
    env = make(rules="traditional")
    obs, _ = env.reset(options={"scores": [100, 119], "dealer": 1, "hands": HANDS, "starter": "JC"})
    assert seen(obs) == SeatView.build(
        HANDS[0], dealer=False, my_score=100, opp_score=119, rules="traditional"
    )
    _, reward, terminated, _, info = env.step(0)
    assert (reward, terminated, info["margin"], info["forfeited"]) == (-1, True, -21, False)
    assert seen(env.reset(options={"dealer": 1})[0]).my_score == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"score": [1, 2]}, "Did you mean 'scores'"),
        ({"scores": [121, 0]}, "from 0 to 120"),
        ({"dealer": True}, "0 or 1"),
        ({"hands": HANDS, "starter": "AS"}, "AS appears twice"),
        ({"hands": HANDS[0]}, "one for each seat"),
    ],
)
def test_a_bad_reset_leaves_the_game_as_it_was(options, message):
    env, untroubled = make(), make()
    env.reset(seed=0), untroubled.reset(seed=0)
    with pytest.raises(CribError, match=message):
        env.reset(seed=1, options=options)
    assert data_equivalence(env.step(3), untroubled.step(3), exact=True)


def test_one_deal_episodes_continue_the_game_until_a_seed_is_given():
    env = make(episode="deal")
    first, info = env.reset(seed=0)
    end, after = seen(episode(env, info)[-1][0]), seen(env.reset()[0])
    assert (after.my_score, after.opp_score, after.dealer) == (end.my_score, end.opp_score, not end.dealer)
    assert after.my_score + after.opp_score > 0
    assert np.array_equal(env.reset(seed=0)[0], first)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("opponent", ["random", Baseline("greedy")])
def test_a_copy_plays_on_alone_and_alike(clone, opponent):
    env = make(opponent=opponent)
    info = env.step(first_legal(env.reset(seed=0)[1]))[4]
    twin = clone(env)
    assert data_equivalence(*((episode(each, info), each.reset()) for each in (env, twin)), exact=True)


def test_it_works_under_wrappers():
    env = gym.wrappers.RecordEpisodeStatistics(gym.wrappers.NormalizeObservation(make()))
    steps = episode(env, env.reset(seed=0)[1], lambda _: env.get_wrapper_attr("action_masks")().argmax())
    assert (steps[-1][4]["episode"]["l"], steps[-1][4]["forfeited"]) == (len(steps), False)


def test_rendering_shows_the_learners_cards_only(capsys):
    options = {"hands": HANDS, "starter": "6D", "dealer": 1}
    env = make(render_mode="ansi")
    env.reset(options=options)
    text = env.render()
    assert "AS 2D 5C 5H 9S KD" in text and not any(card in text for card in [*HANDS[1].split(), "6D"])
    make(render_mode="human").reset(options=options)
    assert capsys.readouterr().out.strip() == text


def test_a_step_or_a_picture_before_reset_raises_gymnasiums_own_error():
    env = make(render_mode="ansi")
    for call in (lambda: env.step(0), env.render):
        with pytest.raises(gym.error.ResetNeeded, match="Call reset"):
            call()


def test_stable_baselines3_makes_it_by_its_id():
    from stable_baselines3.common.env_util import make_vec_env

    assert make_vec_env("crib_env:Cribbage-v0", 4).reset().shape == (4, 521)


@pytest.mark.parametrize("kind", ["game", "deal"])
def test_a_generator_that_is_set_later_deals_the_next_game(kind):
    env = make(episode=kind)
    seeded, second = env.reset(seed=5)[0], env.reset()[0]
    env.unwrapped.np_random = np.random.default_rng(5)
    assert np.array_equal(env.reset()[0], seeded) and np.array_equal(env.reset()[0], second)


@pytest.mark.parametrize("observation", ["features", "cards"])
def test_predict_refuses_observations_that_were_scaled_or_stacked(observation):
    env, agent = make(observation=observation), Baseline("greedy")
    for obs, *_ in episode(env, env.reset(seed=0)[1]):
        for changed in (obs / 2, obs * 0.9, obs + 0.001, np.tile(obs, 4), np.tile(obs, (3, 2))):
            with pytest.raises(CribError, match="not scaled, normalised or stacked"):
                agent.predict(changed)
        assert agent.predict(np.append(obs, 7).astype(np.float16))[0] == agent.predict(obs)[0]


def test_predict_takes_torch_tensors():
    import torch

    (obs, info), agent = make().reset(seed=0), Baseline("greedy")
    given, mask = torch.tensor(obs, requires_grad=True), torch.tensor(info["action_mask"]).bool()
    assert agent.predict(given, action_masks=mask)[0] == agent.predict(obs)[0]
