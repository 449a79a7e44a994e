"""Any number of threads gives the same results."""

import threading
import time

import numpy as np
import pytest
from playing import make_vec
from runs import results, tiny, train

import crib_agents
from crib_agents.training.vec_env import CribbageVecEnv
from crib_env import CribError
from crib_env.envs.threads import run_each

GAMES, STEPS = 7, 60  # which no count of threads here divides; and enough for new games to begin


def played(envs, step):
    """The observations, rewards and ends of random moves, as bytes."""
    rng, seen = np.random.default_rng(0), []
    for _ in range(STEPS):
        seen.append(step((rng.random((GAMES, 28)) * envs.action_masks()).argmax(axis=1))[:3])
    assert any(ended.any() for _, _, ended in seen)
    return [array.tobytes() for arrays in seen for array in arrays]


@pytest.mark.parametrize(
    ("opponent", "options"),
    [("random", {"observation": "cards"}), ("champion-1", {"reward": "luck_free", "episode": "deal"})],
)
def test_environments(opponent, options):
    options, seen = options | {"opponent": crib_agents.load(opponent)}, []
    for threads in (1, 3, GAMES + 1):
        gymnasium, sb3 = (make(GAMES, threads=threads, **options) for make in (make_vec, CribbageVecEnv))
        gymnasium.reset(seed=0)
        sb3.seed(0)
        sb3.reset()
        seen.append([played(envs, envs.step) for envs in (gymnasium, sb3)])
    assert seen[0] == seen[1] == seen[2]


@pytest.mark.parametrize("change", ["league.both_seats=true", "signal.kind=every_move"])
def test_training(change, tmp_path):
    for threads in (1, 3):
        train(
            tiny(change, "steps=384", "evaluation.times=1", f"env.threads={threads}"), tmp_path / str(threads)
        )
    assert results(tmp_path / "1") == results(tmp_path / "3") != {}


@pytest.mark.parametrize("threads", [0, 1.5, "2", True, 10**6])
def test_a_bad_number_is_named(threads):
    with pytest.raises(CribError, match="threads must be a whole number"):
        make_vec(2, threads=threads)


def test_parts_run_at_once_and_none_runs_on_after_an_error():
    all_begun, finished = threading.Barrier(3, timeout=30), []

    def job(part):
        all_begun.wait()
        if part == 0:
            raise KeyboardInterrupt
        time.sleep(0.05)
        finished.append(part)

    with pytest.raises(KeyboardInterrupt):
        run_each(job, range(3))
    assert sorted(finished) == [1, 2]
