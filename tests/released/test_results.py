"""A program that uses each released function, and reads every attribute of its result that the docs showed.

Advice and the exploiter may be corrected, so only the names and shapes of their figures are held.
"""

import gymnasium as gym
import numpy as np
import pytest

import crib_agents
from crib_agents.solver import exploitability, solve
from crib_agents.training.vec_env import CribbageVecEnv
from crib_env import Game, SeatView

PACK, SIX = "A789", "5H 5C JD QS 2C 9D"


def first_legal(observations, masks):
    return masks.argmax(axis=1)


def lowest_rank(observations, masks):
    return np.eye(13)[masks.argmax(axis=1)]


def check_estimate(estimate):
    assert estimate.low <= estimate.value <= estimate.high and estimate.error > 0
    assert tuple(estimate.ci) == (estimate.low, estimate.high)


@pytest.mark.parametrize(
    "spec", ["random", "greedy", "heuristic", "champion", "champion-1", "champion-2", "champion+search"]
)
def test_load(spec):
    agent, view = crib_agents.load(spec), SeatView.build(SIX, dealer=True)
    assert agent.name == spec and len(view.ask(agent)) == 2
    assert agent.probabilities(view).shape == (28,) and agent.probabilities(view).sum() == pytest.approx(1)


def test_wrap():
    view = SeatView.build(SIX, dealer=True)
    first = crib_agents.wrap(first_legal, name="first")
    assert first.name == "first" and view.ask(first) == view.hand[:2]
    even = crib_agents.wrap(lambda observations, masks: masks / masks.sum(axis=1, keepdims=True), "cards")
    assert even.probabilities(view) == pytest.approx([1 / 15] * 15 + [0] * 13)
    rising = crib_agents.wrap(lambda observations, masks: masks * np.arange(28.0), outputs="logits")
    assert view.ask(rising) == view.hand[-2:]


def test_evaluate_and_tournament():
    result = crib_agents.evaluate("heuristic", "random", games=20, seed=1, keep_pairs=True)
    assert result.games == 2 * len(result.pair_wins) == 20
    assert result.win_rate_ci[0] <= result.win_rate <= result.win_rate_ci[1]
    assert result.skunked_rate < result.skunk_rate <= result.win_rate and result.lead_over(result).value == 0
    check_estimate(result.estimate("margin"))
    assert list(crib_agents.evaluate("greedy", ["random", "heuristic"], games=2)) == ["random", "heuristic"]

    field = crib_agents.tournament({"weak": "random", "best": crib_agents.load("heuristic")}, games=20)
    assert list(field.ratings) == ["best", "weak"] and field.results["weak", "best"].games == 20
    assert field.to_json()["ratings"][0]["agent"] == "best"


@pytest.mark.slow
def test_advise():
    advice = crib_agents.advise(SIX, "heuristic", dealer=True, score=(98, 104), against="ordinary")
    assert len(advice.options) == 15 and advice.best.cards == advice.options[0].cards
    assert advice.chosen.cards == SeatView.build(SIX, dealer=True).ask(crib_agents.load("heuristic"))
    for option in advice.options:
        assert 0 < option.win_chance < 1 and -3 < option.game_points < 3 and option.figures["crib_mean"] > 0
    play = {"played": "4C KD 3C", "starter": "6D", "discards": "AS 9S"}
    in_play = crib_agents.advise("2D 5H 8C", dealer=True, rules="traditional", rank="points", **play)
    assert sorted(option.cards for option in in_play.options) == [("2D",), ("5H",), ("8C",)]
    assert len(crib_agents.advise(SeatView.build(SIX, dealer=False)).options) == 15


def test_review():
    game = Game(seed=1)
    game.deal()
    game.discard(0, game.view(0).hand[:2])
    found = crib_agents.review(game, "heuristic", seat=0, against="ordinary", rank="points")
    assert len(found.games) == len(found.games[0].choices) == 1 and len(found.totals.parts) > 0
    assert (found.to_json()["against"], found.to_json()["rank"]) == ("ordinary", "points")


def test_the_solver():
    solution = solve(ranks=PACK)
    assert 0 <= exploitability(solution.strategy, ranks=PACK) <= 0.001
    # Any two solutions are each within their exploitability, 0.001, of the game's value.
    assert solution.dealer_net == pytest.approx(2.2384, abs=0.002)
    assert exploitability(lowest_rank, ranks=PACK, hands="uniform") == pytest.approx(2.71105, abs=1e-4)

    envs = gym.make_vec("crib_env:Pegging-v0", num_envs=3, opponent=solution.strategy, ranks=PACK)
    observations, info = envs.reset(seed=0)
    assert observations.shape == (3, 202) and info["dealer"].shape == (3,)
    assert solution.strategy(observations, info["action_mask"]).sum(axis=1) == pytest.approx([1, 1, 1])
    check_estimate(crib_agents.equilibrium_loss("random", deals=100, seed=1, ranks=PACK))


@pytest.mark.slow
def test_exploit():
    result = crib_agents.exploit("random", precision=0.2, ranks=PACK)
    assert result.equilibrium_loss > 0 and result.best_response_gain > 0
    assert result.win_rate_ci[0] <= result.win_rate <= result.win_rate_ci[1]


def test_the_options_of_the_environments():
    champion = crib_agents.load("champion")
    options = {"reward": "luck_free", "episode": "deal", "stakes": "game_points", "model": champion.model}
    options |= {"late_starts": 0.3, "point_bonus": 0.001, "scale_rewards": True, "level_rewards": True}

    env = gym.make("crib_env:Cribbage-v0", render_mode="rgb_array", on_illegal="forfeit", **options)
    assert env.reset(seed=0)[0].shape == (521,) and env.render().shape == (416, 640, 3)
    _, reward, ended, _, info = env.step(27)
    assert reward < 0 and ended and info["forfeited"] and "margin" in info

    batch = {"threads": 2, "max_episode_steps": 1, "autoreset_mode": "SameStep"}
    envs = gym.make_vec("crib_env:Cribbage-v0", 4, opponent={"self": 3, "heuristic": 1}, **batch, **options)
    _, info = envs.reset(seed=0)
    envs.unwrapped.set_opponents(["self", champion])
    *_, truncated, info = envs.step(info["action_mask"].argmax(axis=1))
    assert truncated.all() and envs.autoreset_mode == gym.vector.AutoresetMode.SAME_STEP
    assert {"seat", "opponent", "final_obs", "final_info"} <= info.keys() and info["rewards"].shape == (4, 2)
    disabled = gym.make_vec("crib_env:Cribbage-v0", 2, autoreset_mode="Disabled")
    assert disabled.autoreset_mode == gym.vector.AutoresetMode.DISABLED

    games = CribbageVecEnv(num_envs=2, opponent=["greedy", champion], threads=2, **options)
    games.set_options({"scores": [64, 32]})
    assert (games.reset()[:, 19:21] * 128).tolist() == [[64, 32]] * 2

    pegging = gym.make("crib_env:Pegging-v0", opponent=champion, on_illegal="raise", render_mode="ansi")
    _, info = pegging.reset(seed=0)
    assert pegging.render() and (pegging.unwrapped.action_masks() == info["action_mask"]).all()
