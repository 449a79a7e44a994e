"""Every kind of agent states how it plays in a match, and gives its likeliest move when asked for one."""

from dataclasses import replace

import numpy as np
import pytest
from positions import views_from_play

from crib_agents import load, wrap
from crib_agents.players.imported import ImportedAgent
from crib_agents.policy.agent import PolicyAgent
from crib_agents.policy.file import Policy
from crib_agents.policy.network import Mlp
from crib_agents.solver import solve
from crib_agents.solver.strategy import StrategyAgent
from crib_env import CardAgent, CribError, IllegalMoveError, SeatView
from crib_env.agent import keys_for
from crib_env.encoders import CARDS
from crib_env.statistics import default_statistics

SIX = SeatView.build("AS 2D 5H 5C 9S KD", dealer=True)
KEYS = ((np.arange(200) + 0.5) / 200 * 2**32).astype(np.int64)  # evenly spread, so shares are within 1/200


def logits(observations, masks):
    return np.tile(-np.arange(28) % 5 - 2.0, (len(masks), 1))


def policy(temperature=None):
    network, rng = Mlp(CARDS, 8), np.random.default_rng(0)
    weights = {
        name: rng.normal(0, 0.3, shape).astype("f4") for name, shape in network.weight_shapes().items()
    }
    return PolicyAgent(Policy(network, weights, temperature=temperature))


AGENTS = {
    "random": lambda: load("random"),
    "heuristic": lambda: load("heuristic"),
    "a policy": policy,
    "a policy that mixes": lambda: policy(1.0),
    "logits": lambda: wrap(logits, outputs="logits"),
    "sampled logits": lambda: wrap(logits, outputs="logits", sample=True),
    "probabilities": lambda: wrap(lambda o, m: np.exp(logits(o, m)), outputs="probabilities"),
    "imported logits": lambda: ImportedAgent(wrap(logits, outputs="logits"), 300),
    "an imported policy that mixes": lambda: ImportedAgent(policy(1.0), 300),
    "a solution": lambda: StrategyAgent(solve(ranks="A789").strategy, wrap(logits, outputs="logits")),
}


@pytest.mark.parametrize("kind", AGENTS)
@pytest.mark.slow
def test_act_follows_its_probabilities_and_predict_and_ask_give_the_likeliest(kind):
    agent, lead = AGENTS[kind](), SeatView.build("AC 7C 8D 9H", dealer=False, discards="KC KD", starter="QS")
    views = np.concatenate([views_from_play(4, 4), lead.to_core()])
    chances = agent.act_probabilities(views)
    made = agent.act(views.repeat(len(KEYS)), np.tile(KEYS, len(views))).reshape(len(views), -1)
    assert np.eye(28)[made].mean(axis=1) == pytest.approx(chances, abs=0.006)
    seats = [SeatView.from_core(view) for view in views]
    for actions in (
        agent.predict(CARDS.encode(views, default_statistics()))[0],
        [agent.predict(seat)[0] for seat in seats],
        [seat.action_for(seat.ask(agent)) for seat in seats],
    ):
        assert chances[np.arange(len(views)), actions] == pytest.approx(chances.max(axis=1), abs=1e-5)


@pytest.mark.parametrize("name", ["random", "greedy"])
def test_a_baseline_breaks_its_ties_by_the_view_in_predict_and_by_a_key_of_0_in_ask(name):
    agent, views = load(name), views_from_play()
    predicted = agent.predict(CARDS.encode(views, default_statistics()))[0]
    assert np.array_equal(predicted, agent.act(views, keys_for(views)))
    assert all(seat.ask(agent) == seat.ask(agent, 0) for seat in map(SeatView.from_core, views[:20]))


class Slips(CardAgent):
    """Throws its first two cards, but one time in five its last two. It lays its lowest card."""

    asked = 0

    def discard(self, view):
        return view.hand[-2:] if self.rng.random() < 0.2 else view.hand[:2]

    def play(self, view):
        self.asked += 1
        return view.legal[0]


@pytest.mark.parametrize("imported", [False, True])
def test_an_agent_in_cards_is_asked_again_only_where_it_draws(imported):
    slips, views = Slips(), views_from_play(32, 4)
    chances = (ImportedAgent(slips, 300) if imported else slips).act_probabilities(views)
    discarding = views["starter"] < 0
    assert slips.asked == (~discarding).sum() and (chances[~discarding].max(axis=1) == 1).all()
    # Over 512 draws or more, 0.06 is three standard errors.
    assert chances[discarding, 14].mean() == pytest.approx(0.2, abs=0.06)
    assert (chances[discarding, 14] < 1).all()


@pytest.mark.parametrize("given", [[SIX], {"hand": 1}, "AS 2D", None])
def test_what_is_no_observation_is_refused(given):
    with pytest.raises(CribError, match="observation"):
        load("random").predict(given)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_network_that_gives_nan_makes_no_move():
    sound = policy().policy
    broken = PolicyAgent(replace(sound, weights={name: w * np.nan for name, w in sound.weights.items()}))
    with pytest.raises(IllegalMoveError, match="NaN"):
        broken.act(SIX.to_core(), KEYS[:1])
