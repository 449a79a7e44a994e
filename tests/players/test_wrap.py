import pickle

import gymnasium as gym
import numpy as np
import pytest
import torch
from playing import make
from torch import nn

from crib_agents import evaluate, load, wrap
from crib_env import Agent, CribError, IllegalMoveError, SeatView

SIX = SeatView.build("AS 2D 5H 5C 9S KD", dealer=True)


def positions(**options):
    """Observations and masks from all through a deal."""
    envs = gym.make_vec("crib_env:Cribbage-v0", num_envs=32, **options)
    seen = [envs.reset(seed=0)]
    for _ in range(3):
        observations, *_, info = envs.step(seen[-1][1]["action_mask"].argmax(1))
        seen.append((observations, info))
    return np.concatenate([o for o, _ in seen]), np.concatenate([i["action_mask"] for _, i in seen]) > 0


@pytest.mark.parametrize("options", [{}, {"observation": "cards"}], ids=str)
def test_a_function_sees_what_its_environment_showed_whatever_the_agent_is_shown(options):
    observations, masks = positions(rules="traditional", **options)
    seen = []
    agent = wrap(lambda *given: seen.extend(given) or given[1].argmax(1), **options)
    chances = agent.probabilities(positions(rules="traditional")[0])
    assert np.array_equal(seen[0], observations) and np.array_equal(seen[1], masks) and seen[1].dtype == bool
    assert np.array_equal(chances, np.eye(28)[masks.argmax(1)])


def test_probabilities_are_drawn_from_and_the_highest_logit_is_played():
    weights = np.zeros(28)
    weights[[0, 1, 27]] = 0.1, 0.3, 0.6  # the last is illegal at a discard
    stated, logits = (
        lambda o, m, row=row: np.tile(row, (len(o), 1)) for row in (weights, np.log(weights + 1e-12))
    )
    views, keys = SIX.to_core().repeat(100), np.arange(100) * 2**32 // 100 + 2**20
    for agent, share in [
        (wrap(stated), 0.75),
        (wrap(stated, sample=False), 1),
        (wrap(logits, outputs="logits"), 1),
        (wrap(logits, outputs="logits", sample=True), 0.75),
    ]:
        assert agent.probabilities(SIX)[[0, 1, 27]] == pytest.approx([0.25, 0.75, 0])
        assert agent.act(views, keys).mean() == share and agent.sample(views, keys).mean() == 0.75


def constant(row):
    return lambda o, m: np.tile(row, (len(o), 1)) * m


@pytest.mark.filterwarnings("error")
def test_outputs_says_how_the_numbers_are_read():
    weights = np.eye(28)[:2].T @ [0.25, 0.75]
    for scale in (0.1, 1, 40):  # masked after a softmax, whole, and counts
        agent = wrap(constant(scale * weights), outputs="probabilities")
        assert agent.act_probabilities(SIX.to_core())[0] == pytest.approx(weights)
    values = wrap(constant(weights), outputs="logits")
    assert values.probabilities(SIX)[1] == pytest.approx(np.exp(0.75) / np.exp(weights[:15]).sum())
    assert values.act_probabilities(SIX.to_core())[0, 1] == 1
    with pytest.raises(IllegalMoveError, match="negative probability"):
        SIX.ask(wrap(constant(-weights), outputs="probabilities"))
    with pytest.raises(CribError, match="Did you mean 'logits'"):
        wrap(constant(weights), outputs="logit")


@pytest.mark.parametrize("sample", [None, True, False])
@pytest.mark.parametrize(
    "function",
    [
        constant(np.arange(1, 29) / 406),  # masked after a softmax
        lambda o, m: 100 * m / m.sum(axis=1, keepdims=True),
        lambda o, m: m,
        constant(-np.arange(28.0)),
        lambda o, m: np.where(m[:, :1], m / 15, -1.0),  # only the discards' rows sum to 1
    ],
)
def test_a_function_that_returns_other_numbers_must_say_what_they_are(function, sample):
    with pytest.raises(CribError, match=r"outputs='probabilities'.*outputs='logits'"):
        evaluate(wrap(function, sample=sample), games=2)


@pytest.mark.parametrize("name", ["random", "greedy", "heuristic", "champion-1"])
def test_an_agents_probabilities_are_how_often_it_samples_each_move(name):
    agent, (observations, masks) = load(name), positions()
    chances = agent.probabilities(observations)
    assert np.allclose(chances.sum(axis=1), 1) and not chances[~masks].any()
    np.random.seed(0)
    drawn = agent.predict(observations[::8].repeat(300, axis=0), deterministic=False)[0]
    assert abs(np.eye(28)[drawn].reshape(-1, 300, 28).mean(axis=1) - chances[::8]).max() < 0.1
    assert np.allclose(agent.probabilities(observations[5]), chances[5], atol=1e-5)


def test_a_finished_game_has_no_probabilities():
    env, done = make(rules={"target": 10}), False
    info = env.reset(seed=0)[1]
    while not done:
        observation, _, done, _, info = env.step(info["action_mask"].argmax())
    assert not load("random").probabilities(observation).any()


class TwoHeads(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(363, 29), nn.Dropout(0.5)).double()

    def forward(self, x, masks):
        out = self.body(x)
        return out[:, :28].masked_fill(~masks, -torch.inf), out[:, 28]


def test_a_torch_module_plays_with_its_present_weights_and_stays_in_training_mode():
    module, (observations, masks) = TwoHeads(), positions(observation="cards")
    agent = wrap(module)
    nn.init.normal_(module.body[0].weight)
    state, actions = torch.get_rng_state(), agent.predict(observations)[0]
    assert module.body[1].training and torch.equal(state, torch.get_rng_state()) and agent.name == "TwoHeads"
    assert np.array_equal(
        actions, module.eval()(torch.tensor(observations).double(), torch.tensor(masks))[0].argmax(1)
    )
    assert wrap(nn.Linear(521, 28)).probabilities(SIX)[:15].all()


@pytest.mark.filterwarnings("ignore:.*torch.jit")
@pytest.mark.parametrize(
    "wrapper",
    [lambda module: torch.compile(module, backend="eager"), nn.DataParallel, torch.jit.script],
    ids=["compiled", "parallel", "scripted"],
)
@pytest.mark.slow
def test_a_module_gets_its_masks_through_torchs_wrappers(wrapper):
    module = TwoHeads()
    assert wrap(wrapper(module)).probabilities(SIX) == pytest.approx(wrap(module).probabilities(SIX))


@pytest.mark.parametrize("last", [nn.Softmax(1), nn.Sigmoid(), nn.ReLU()], ids=str)
def test_a_module_that_may_not_return_logits_must_say_what_it_does(last):
    module = nn.Sequential(nn.Linear(521, 28), last)
    with pytest.raises(CribError, match=r"could be probabilities or logits.*outputs="):
        wrap(module)
    weights = module(torch.tensor(observation := positions()[0][:1])).detach().numpy()[0, :15]
    found = wrap(module, outputs="probabilities").probabilities(observation)[0, :15]
    assert found == pytest.approx(weights / weights.sum())


def test_a_live_sb3_model_plays_through_its_vec_normalize(tmp_path, monkeypatch):
    from sb3_contrib import MaskablePPO
    from stable_baselines3.common.vec_env import VecNormalize

    from crib_agents.arena.pool import for_a_worker
    from crib_agents.training.vec_env import CribbageVecEnv

    monkeypatch.setenv("SB3_LOGDIR", str(tmp_path))
    env = VecNormalize(CribbageVecEnv(8, observation="cards"))
    model = MaskablePPO("MlpPolicy", env, n_steps=8, n_epochs=1, seed=0).learn(64)
    (observations, masks), count = positions(observation="cards"), env.obs_rms.count
    wanted, raw = (
        model.predict(given, action_masks=masks, deterministic=True)[0]
        for given in (env.normalize_obs(observations), observations)
    )
    assert np.array_equal(wrap(model).predict(observations)[0], wanted) and (raw != wanted).any()
    assert np.array_equal(pickle.loads(for_a_worker(wrap(model))).predict(observations)[0], wanted)
    assert env.obs_rms.count == count
    with pytest.raises(CribError, match="not trained on the features of"):
        wrap(model, "features")


def test_a_dqn_plays_its_best_legal_action():
    from stable_baselines3 import DQN

    model, (observations, masks) = DQN("MlpPolicy", make(), buffer_size=1), positions()
    values = model.q_net(torch.tensor(observations)).detach().numpy()
    assert np.array_equal(wrap(model).predict(observations)[0], np.where(masks, values, -np.inf).argmax(1))


def test_it_fits_an_environment_a_match_and_a_command(crib, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import crib_agents\nagent = crib_agents.wrap(lambda o, m: m / m.sum(1)[:, None])"
    )
    spec = f"{tmp_path}/mine.py:agent"
    assert load(spec).probabilities(SIX)[:15] == pytest.approx([1 / 15] * 15)
    assert evaluate(spec, "greedy", games=40).margins == evaluate("random", "greedy", games=40).margins
    assert np.array_equal(positions(opponent=load(spec).inner)[0], positions(opponent="random")[0])


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda o, m: np.full(len(o), 27), "chose action 27"),
        (lambda o, m: m[:, :5], r"shape \(1, 28\)"),
        (lambda o, m: None, "whole numbers"),
        (lambda o, m: m * np.nan, "NaN"),
        (lambda o, m: np.eye(28)[[27]], "no chance to any legal action"),
    ],
)
def test_a_bad_answer_is_named(function, message):
    with pytest.raises(IllegalMoveError, match=f"mine.*{message}"):
        SIX.ask(wrap(function, name="mine"))


@pytest.mark.parametrize("given", ["champion", TwoHeads, 3])
def test_what_is_no_policy_is_refused(given):
    with pytest.raises(CribError, match="Cannot wrap"):
        wrap(given)


def test_an_agent_that_defines_its_own_sample_is_still_taken_to_act_as_it_does():
    class Careful(Agent):
        def act(self, views, keys):
            return np.full(len(views), 14)

        def sample(self, views, keys):
            return keys % 15

        def move_probabilities(self, views):
            return np.tile(np.arange(28) < 15, (len(views), 1)) / 15

    assert Careful().act_probabilities(SIX.to_core())[0, 14] == 1 and Careful().predict(SIX)[0] == 14
