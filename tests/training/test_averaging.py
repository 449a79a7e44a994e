import signal

import numpy as np
from runs import results, tiny, train

import crib_agents
from crib_agents.policy.file import Policy

FOUR_UPDATES = ("steps=512", "evaluation={times: 4, games: 0, rival_games: 0}")


def test_the_result_is_the_mean_of_the_last_weights_even_if_the_run_was_stopped(tmp_path):
    train(tiny(*FOUR_UPDATES), tmp_path / "plain")
    last = [Policy.read(path).weights for path in sorted(tmp_path.glob("plain/checkpoints/step-*"))[1:]]
    config = tiny(*FOUR_UPDATES, "ppo.averaging=0.75")
    train(config, tmp_path / "whole")
    for name, weight in crib_agents.load(tmp_path / "whole").policy.weights.items():
        np.testing.assert_allclose(weight, np.mean([weights[name] for weights in last], axis=0), atol=1e-6)

    train(
        config,
        tmp_path / "parts",
        watch=lambda steps, *_: steps == 384 and signal.raise_signal(signal.SIGTERM),
    )
    train(config, tmp_path / "parts", resume=True)
    assert results(tmp_path / "parts") == results(tmp_path / "whole")
