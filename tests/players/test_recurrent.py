import gymnasium as gym
import pytest
import torch
from runs import TINIEST
from torch import nn

from crib_agents import load, save, train, wrap
from crib_agents.solver import exploitability
from crib_env import CribError, SeatView

REFUSED = "(?s){}.*keep no state between moves"
pytestmark = pytest.mark.filterwarnings(
    "ignore:.*has no effect", "ignore:.*torch.jit", "ignore:The snapshots"
)


class OverCards(nn.Module):
    """It keeps no state, though it returns its last one and has an optional parameter."""

    def __init__(self, size):
        super().__init__()
        self.gru, self.head = nn.GRU(1, 4, batch_first=True), nn.Linear(4, 29)

    def forward(self, observations, scale: float = 1.0):
        out = scale * self.head(self.gru(observations[:, :6, None])[1][0])
        return out[:, :28], out[:, 28]


class Cell(nn.Module):
    state = None

    def __init__(self, size):
        super().__init__()
        self.cell, self.head = nn.LSTMCell(size, 4), nn.Linear(4, 28)


class Keeps(Cell):
    def forward(self, observations):
        self.state = self.cell(observations, self.state)
        return self.head(self.state[0])


class KeepsWhileItFits(Keeps):
    def forward(self, observations):
        self.state = self.state if self.state and len(self.state[0]) == len(observations) else None
        return super().forward(observations)


class Needs(Cell):
    def forward(self, observations, hx):
        return self.head((hx := self.cell(observations, hx))[0]), hx


class TakesBack(Cell):
    def forward(self, observations, masks, s=None):
        return self.head((s := self.cell(observations, s))[0]), s


class CleanRl(Cell):
    def get_action_and_value(self, x, lstm_state, done):
        return self.cell(x, lstm_state)


class AlongTheBatch(nn.LSTM):
    def __init__(self, size):
        super().__init__(size, 28)


class CentresTheBatch(Cell):
    def forward(self, observations):
        return self.head(self.cell(observations - observations.mean(0))[0])


@pytest.mark.parametrize(
    "kind", [Keeps, KeepsWhileItFits, Needs, TakesBack, CleanRl, AlongTheBatch, CentresTheBatch]
)
def test_a_module_with_state_is_refused_wherever_it_comes_in(kind, tmp_path):
    torch.manual_seed(0)
    for attempt in (
        lambda: wrap(kind(521)),
        lambda: exploitability(kind(202), ranks="A5K", sample=True),
        lambda: train(TINIEST, tmp_path / "run", set={"network.module": kind, "signal.kind": "every_move"}),
    ):
        with pytest.raises(CribError, match=REFUSED.format("")):
            attempt()
    assert not (tmp_path / "run").exists()


def test_recurrent_ppo_is_refused_live_and_saved(tmp_path):
    from sb3_contrib import RecurrentPPO

    def model(game):
        small = {"lstm_hidden_size": 2, "net_arch": []}
        return RecurrentPPO("MlpLstmPolicy", gym.make(f"crib_env:{game}-v0"), policy_kwargs=small)

    (whole := model("Cribbage")).save(tmp_path / "model.zip")
    for attempt in (
        lambda: wrap(whole),
        lambda: wrap(whole.policy),
        lambda: load(tmp_path / "model.zip", trust_pickle=True),
        lambda: exploitability(model("Pegging"), ranks="A5K"),
    ):
        with pytest.raises(CribError, match=REFUSED.format("recurrent")):
            attempt()


def test_a_recurrent_layer_over_one_observation_plays_trains_and_is_saved(tmp_path):
    view, module = SeatView.build("AS 2D 5H 5C 9S KD", dealer=True), OverCards(521)
    save(agent := wrap(module, outputs="logits"), tmp_path / "p")
    for same in (load(tmp_path / "p", network=OverCards), wrap(torch.jit.script(module), outputs="logits")):
        assert same.probabilities(view) == pytest.approx(agent.probabilities(view), abs=1e-6)
    assert train(TINIEST, tmp_path / "run", set={"network.module": OverCards}, progress=False).steps == 256
