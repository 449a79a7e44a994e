"""Tables of summed rows, and the network that is made of them."""

import numpy as np
import pytest
import torch
from positions import in_the_play, views_from_play
from runs import tiny, train

import crib_agents
from crib_agents.policy.file import POLICY, Policy
from crib_agents.policy.network import NumpyBackend
from crib_agents.policy.parts import count_chances
from crib_agents.policy.rows import Layout, from_int8, sum_rows, to_int8
from crib_agents.policy.tables import Tables, belief_of, encoding, inputs
from crib_agents.training import optimizers
from crib_agents.training.backend import TorchBackend
from crib_agents.training.distributed import ProcessGroup
from crib_agents.training.optimizers import Muon
from crib_env import CribError
from crib_env.core.actions import masks_of
from crib_env.encoders import CARDS

QUIET = ("checkpoint_seconds=100", "evaluation={times: 1, games: 0, rival_games: 0}", "opponents={self: 1}")
FLAT = [np.full(shape, 0.5, np.float32) for shape in inputs.CONSTANTS.values()]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """By PPO, since other tests train this network by `every_move`."""
    folder = tmp_path_factory.mktemp("tables")
    changes = (
        "steps=32768",
        "env.games=256",
        "ppo.batch_size=256",
        "ppo.learning_rate=0.01",
        "network.width=20",
    )
    return folder, train(tiny("network.kind=tables", *changes, *QUIET), folder).policy


def test_each_combination_of_facts_has_a_row_of_its_own():
    layout = Layout(("a", "b1", "b2"), {"a": 2, "b": 3}, "a:-1..0", "a b#")
    rows = layout.rows(np.array([[-5, 0, 1, 1], [0, 0, 2, 1], [0, 1, 2, 2]], np.int32))
    assert layout.size == 2 + 6 and rows.tolist() == [[0, 1, 1, 1], [2, 2, 7, 5], [2, 4, 7, 7]]


def test_rows_are_summed_and_survive_int8():
    rng = np.random.default_rng(0)
    table, rows = rng.normal(size=(50, 32)).astype(np.float32), rng.integers(50, size=(7, 9), dtype=np.int32)
    table[3], table[4] = 0, 0.01 * table[4]
    np.testing.assert_allclose(sum_rows(table, rows), table[rows].sum(axis=0), atol=1e-5)
    numbers, exponents = to_int8(table)
    rounded = from_int8(numbers, exponents)
    assert len(numbers) == 49 and (abs(rounded - table) <= abs(table).max(axis=1, keepdims=True) / 127).all()
    assert np.array_equal(from_int8(*to_int8(rounded)), rounded)


@pytest.mark.parametrize(("shape", "outputs"), [((0, 3), 16), ((1, 29), 1), ((13, 32), 20), ((4, 15, 7), 48)])
def test_a_layer_that_plays_is_a_matrix_product(shape, outputs):
    rng = np.random.default_rng(0)
    x, weight, bias = (
        rng.normal(size=size).astype(np.float32) for size in (shape, (outputs, shape[-1]), outputs)
    )
    found = NumpyBackend({"a.weight": weight, "a.bias": bias}).linear("a", x)
    np.testing.assert_allclose(found, x @ weight.T + bias, atol=1e-5)


def test_narrowing_keeps_the_wanted_logits_and_skips_the_rest(run):
    policy, views = run[1], views_from_play(8)
    network, layers = policy.network, TorchBackend(policy.network, torch.device("cpu"))
    layers.restore(policy.weights)
    wanted = torch.from_numpy(masks_of(views) & (np.random.default_rng(0).random((len(views), 28)) < 0.5))
    x = network.prepare(layers, views, None)
    whole, narrow = network.logits(layers, x), network.logits(layers, network.narrowed(x, wanted))
    assert whole[~wanted].any()
    torch.testing.assert_close(narrow, whole * wanted)


def test_a_step_on_the_rows_is_rmsprop_on_the_gradient_that_torch_would_find():
    layers, rng = TorchBackend(Tables(CARDS, 16), torch.device("cpu")), np.random.default_rng(0)
    steps = optimizers.RowSteps(layers, Muon([], False, 0), ProcessGroup())
    dense = torch.zeros(layers.numbers("card_rows").shape, requires_grad=True)
    for _ in range(2):
        rows, slopes = rng.integers(30, size=(5, 40), dtype=np.int32), torch.randn(40, 16)
        (layers.sum_rows("card_rows", rows) * slopes).sum().backward()
        (dense[rows].sum(dim=0) * slopes).sum().backward()
    steps.step(0.1, decisions=4, threads=1)
    squares = optimizers.SQUARE_DECAY * dense.grad.square().mean(dim=1, keepdim=True)
    expected = -0.1 * dense.grad / (squares + (optimizers.LEAST_GRADIENT / 4) ** 2).sqrt()
    np.testing.assert_allclose(layers.numbers("card_rows"), expected, atol=1e-5)
    (0 * layers.sum_rows("card_rows", rows)).sum().backward()
    steps.step(0.1, decisions=4, threads=1)  # no gradient is left over from the last step
    np.testing.assert_allclose(layers.numbers("card_rows"), expected, atol=1e-5)


def test_a_card_is_told_what_the_believed_reply_pegs_and_what_answers_it():
    """With two fives held against a sure five, laying one gives away a pair and takes three of a kind."""
    views, belief = in_the_play("5H 5S 9D KH", "", False, 0, 0).to_core(), np.eye(16, dtype=np.float32)[[4]]
    moves = encoding.cards(views, belief, *FLAT, count_chances())
    scoring = moves.inputs[:, inputs.QUIET_SIZE : inputs.REPLY_SIZE] / 2
    assert (moves.actions - 15).tolist() == [4, 8, 12]
    np.testing.assert_allclose(
        scoring[:, [0, 1, 6]], [[1, 2 / 2, 8 / 2], [0, 0, 0], [1, 2 / 2, 2 / 2]], atol=1e-4
    )


def test_the_belief_rules_out_seen_cards_and_those_that_a_go_denies():
    view = in_the_play("AD 2D", "me KH, opp KS, me 5H", False, 0, 0).to_core()
    belief = belief_of(np.zeros((1, 16), np.float32), encoding.readings(view)[1])[0]
    assert not belief[:6].any() and belief[6:12].all() and belief.sum() == pytest.approx(1)
    assert belief[12] == 0 and belief[11] < belief[10]  # every king has been seen, and one queen


@pytest.mark.slow
def test_ppo_teaches_it_to_play_and_to_read_the_opponents_hand(run):
    agent, views = crib_agents.load(run[0]), views_from_play(games=64)
    assert crib_agents.evaluate(agent, "random", games=200).win_rate > 0.8
    facts, possible = encoding.readings(views[views["starter"] >= 0])
    logits = sum_rows(agent.policy.weights["belief_rows.weight"], inputs.BELIEF.rows(facts))
    assert (
        belief_of(logits, possible)[:, 4].mean() > belief_of(0 * logits, possible)[:, 4].mean()
    )  # fives are kept


@pytest.mark.slow
def test_it_plays_the_same_from_its_file_and_in_torch(run):
    (folder, policy), views = run, views_from_play(games=16)
    stored, layers = crib_agents.load(folder), TorchBackend(policy.network, torch.device("cpu"))
    assert stored.policy.to_bytes() == policy.to_bytes() == (folder / "policy.safetensors").read_bytes()
    layers.restore(policy.weights)
    logits, masks = (
        policy.network.logits(layers, policy.network.prepare(layers, views, None)),
        masks_of(views),
    )
    np.testing.assert_allclose(logits.detach().numpy()[masks], stored.logits(views)[masks], atol=1e-4)


@pytest.mark.slow
def test_a_file_whose_tables_do_not_fit_is_named_as_damaged(run, tmp_path):
    header, tensors = POLICY.unpack(run[0] / "policy.safetensors")
    tensors["weights/card_rows.int8"] = tensors["weights/card_rows.int8"][:-1]
    (tmp_path / "cut").write_bytes(POLICY.pack(header, tensors))
    with pytest.raises(CribError, match="damaged: its tables cannot be read"):
        Policy.read(tmp_path / "cut")
