"""What our own training asks of the games, `make_vec` offers too."""

from collections import Counter

import numpy as np
import pytest
from playing import make, make_vec
from runs import tiny

from crib_agents import load, wrap
from crib_agents.training.games import TrainingGames
from crib_agents.training.vec_env import CribbageVecEnv
from crib_env import CribError, pettingzoo_env
from crib_env.envs.render import HEIGHT, WIDTH

DEALS = {"reward": "luck_free", "episode": "deal"}


def walk(envs, steps, between=lambda step: None):
    """What each step gave, when the first legal action is always taken."""
    info, seen = envs.reset(seed=1)[1], []
    for step in range(steps):
        between(step)
        seen.append(envs.step(info["action_mask"].argmax(1)))
        info = seen[-1][-1]
    return seen


def test_it_gives_the_very_games_and_rewards_of_our_training():
    ours = TrainingGames(tiny("rules=traditional", "env.stakes=game_points"))
    ours.seed(np.random.default_rng(1))
    ours.face([None, load("greedy")], np.arange(32) // 24)
    options = {"late_starts": 0.3, "point_bonus": 0.001, "scale_rewards": True, "level_rewards": True}
    options |= {
        "board": "measured",
        "rules": "traditional",
        "stakes": "game_points",
        "autoreset_mode": "SameStep",
    }
    envs = make_vec(32, **DEALS, **options)
    for observations, rewards, ended, _, info in walk(
        envs, 40, lambda step: step or envs.set_opponents({"self": 3, "greedy": 1})
    ):
        acting = ours.seats()
        after = ours.play(ours.action_masks().argmax(1))
        by_seat, ends = after["rewards"], after["done"]
        assert np.array_equal(observations, ours.observations()) and np.array_equal(ended, ends)
        assert np.array_equal(info["rewards"], by_seat) and np.array_equal(info["seat"], ours.seats())
        assert np.array_equal(rewards, by_seat[np.arange(32), acting])
    assert info["opponent"].tolist() == [0] * 24 + [1] * 8 and not info["seat"][24:].any()


def test_late_starts_are_their_share_of_the_games():
    scores = make_vec(1000, late_starts=0.3).reset(seed=0)[0][:, 19:21] * 128
    late = scores.any(axis=1)
    assert 0.25 < late.mean() < 0.35 and scores[late].min() == 121 - 32
    assert make(late_starts=1).reset(seed=0)[0][19] and CribbageVecEnv(2, late_starts=1).reset()[:, 19].all()


def test_self_play_is_the_game_that_one_policy_would_play_against_itself():
    both = walk(make_vec(1, opponent="self", reward="points"), 120)
    one = walk(make_vec(1, opponent=wrap(lambda o, m: m.argmax(1)), reward="points"), 60)
    end, alone = (next(i for i, step in enumerate(steps) if step[2][0]) for steps in (both, one))
    margin = one[alone][-1]["margin"][0]
    assert sum(step[-1]["rewards"][0] for step in both[: end + 1]).tolist() == [margin, -margin]


def test_a_mix_can_change_between_steps_and_a_bad_one_changes_nothing():
    asked = Counter()
    old, new = (wrap(lambda o, m, name=name: asked.update({name: len(o)}) or m.argmax(1)) for name in "ab")
    envs = make_vec(8, opponent=[old, "random"])
    with pytest.raises(CribError):
        envs.set_opponents([new, "gredy"])
    walk(envs, 1)
    assert asked.keys() == {"a"}
    before = asked["a"]
    envs.set_opponents({old: 0, new: 1})
    assert (
        envs.step(envs.action_masks().argmax(1))[-1]["opponent"].all()
        and asked["a"] == before < asked.total()
    )


def test_a_seat_that_is_taken_over_in_mid_deal_is_paid_as_if_it_had_always_been():
    always, late = (
        make_vec(16, opponent="self", **DEALS),
        make_vec(16, opponent=wrap(lambda o, m: m.argmax(1)), **DEALS),
    )
    walk(late, 1)
    late.set_opponents("self")
    seen = walk(always, 2)
    in_step = seen[-1][-1]["seat"] == 0  # the games in which both now wait for seat 0's lead
    paid = [
        np.array([envs.step(envs.action_masks().argmax(1))[-1]["rewards"][in_step] for _ in range(5)])
        for envs in (always, late)
    ]
    assert np.array_equal(*paid) and paid[0][..., 1].any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"opponent": "champion"}, r"opponent=crib_agents.load\('champion'\)"),
        ({"opponent": []}, "A mix of opponents"),
        ({"opponent": {"mine": load("greedy")}}, "its share of the games"),
        ({"opponent": ["random"] * 3}, "higher num_envs"),
        ({"late_starts": 30}, "from 0 to 1"),
        ({"level_rewards": "no"}, "True or False"),
        ({"point_bonus": 0.001}, "needs the reward win_chance or luck_free"),
        ({"level_rewards": True, "reward": "win_chance"}, "needs episode='deal'"),
        ({"model": "champion"}, "agent's .model"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(CribError, match=message):
        make_vec(2, **options)


def test_only_make_vec_has_room_for_self_play_and_a_misspelt_option_is_a_type_error():
    for one_seat in (lambda: make(opponent="self"), lambda: CribbageVecEnv(2, opponent=["self", "random"])):
        with pytest.raises(CribError, match="make_vec"):
            one_seat()
    with pytest.raises(TypeError, match="Did you mean 'late_starts'"):
        make_vec(2, late_start=0.3)


def test_a_picture_shows_the_seats_own_cards_and_no_hidden_ones():
    def frame(mine, theirs, starter):
        env.reset(options={"hands": [mine, theirs], "starter": starter, "dealer": 1})
        return env.render()

    env, mine, theirs, others = (
        make(render_mode="rgb_array"),
        "AS 2D 5H 5C 9S KD",
        "3C 4C 7H 8H JD QS",
        "AC 2C 3D 4D 6H TS",
    )
    first = frame(mine, theirs, "6D")
    assert first.shape == (HEIGHT, WIDTH, 3) and first.dtype == np.uint8
    assert np.array_equal(first, frame(mine, others, "7D")) and (first != frame(others, theirs, "6D")).any()
    env.reset(seed=0, options={"scores": [118, 118]})
    while not env.step(env.unwrapped.action_masks().argmax())[2]:
        assert env.render().shape == first.shape
    envs, both = make_vec(2, render_mode="rgb_array"), pettingzoo_env(render_mode="rgb_array")
    envs.reset(seed=0), both.reset(seed=0)
    assert [f.shape for f in (env.render(), *envs.render(), both.render())] == [first.shape] * 4
