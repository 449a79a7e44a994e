import io
import json
import re
import runpy
import subprocess
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnxruntime.transformers.float16 import convert_float_to_float16

import crib_agents
from crib_agents.exporter import views
from crib_agents.exporter.graph import FLOAT, Graph, GraphBackend
from crib_agents.exporter.legacy import scored_rows
from crib_agents.exporter.policies import Exportable
from crib_agents.exporter.tables import table_inputs
from crib_agents.players.program import requests_for
from crib_agents.players.searching import SearchAgent
from crib_agents.policy.adapter import observe, varied_views
from crib_agents.policy.agent import PolicyAgent
from crib_agents.policy.file import NETWORKS, Policy
from crib_agents.policy.legacy.scoring import Scoring
from crib_agents.policy.network import NumpyBackend, UserNetwork
from crib_agents.policy.user_backend import UserBackend, weights_of
from crib_env import CribError, Games, Rules, SeatView
from crib_env.core.actions import masks_of
from crib_env.core.view import least_need
from crib_env.encoders import CARDS, FEATURES
from crib_env.statistics import default_statistics

ROOT = Path(__file__).parents[2]
FIXTURE = ROOT / "tests/fixtures/onnx-format-1.onnx"
EXAMPLE = ROOT / "examples/onnx_player.py"
BUILT_IN = [(kind, CARDS) for kind in NETWORKS if kind != "structured"]
BUILT_IN += [(kind, FEATURES) for kind in NETWORKS if kind != "scoring"]
ROUNDING = 1e-4  # float32 has seven digits, and the logits here reach about 100

# Rare positions: runs of seven, five and six to be pegged, four of a kind, and a count of 28.
FOUR_THREES = ("3S 4H 9D", "JH KS", "2H", ["3C", "3D", "3H"], True)
RARE = [
    ("7D", "KH KS", "9C", ["AC", "3D", "2H", "5S", "4C", "6D"], False),
    ("5D 8H", "KH KS", "JC", ["AC", "3D", "2H", "4S"], False),
    ("AS 6H", "KH KS", "JC", ["4C", "3D", "2H", "5S", "7C"], True),
    FOUR_THREES,
    ("AS 2H", "3H 4H", "5H", ["KC", "QD", "8H"], False),
]


def rare_view(hand, discards, starter, cards, dealer):
    played = [("opp" if i % 2 != dealer else "me", card) for i, card in enumerate(cards)]
    return SeatView.build(hand, dealer=dealer, discards=discards, starter=starter, played=played).to_core()


@cache
def fresh_views():
    """Decisions that the command's own check has not seen."""
    seen, player = [rare_view(*position) for position in RARE], crib_agents.load("greedy")
    seen.append(SeatView.build("5C 5D 5H 5S JC KD", dealer=True, my_score=90).to_core())
    for rules in ("traditional", "short", Rules(target=200, game_points=(2, 5, 9))):
        games = Games(10, rules, seed=7)
        while (live := games.to_act >= 0).any():
            games = games.select(live)
            seen.append(games.views())
            games.step(games.ask(player))
    return np.concatenate(seen, dtype=seen[0].dtype)


def untrained(kind, temperature=0.5, width=8, encoder=CARDS):
    network, rng = NETWORKS[kind](encoder, width), np.random.default_rng(0)
    shapes = network.weight_shapes().items()
    weights = {name: rng.normal(0, 0.3, shape).astype("f4") for name, shape in shapes}
    if kind == "tables":  # its inputs divide by what these say that a point is worth
        champion = crib_agents.load("champion-4").policy.weights
        weights |= {f"{name}.weight": champion[f"{name}.weight"] for name in network.constants()}
    weights = network.unpacked(network.packed(weights))
    return PolicyAgent(Policy(network, weights, temperature=temperature), kind)


def player_in(path):
    session = onnxruntime.InferenceSession(path)
    (given,) = session.get_inputs()
    return lambda observations: session.run(
        ["probabilities"], {given.name: observations[:, : given.shape[1]]}
    )[0]


def assert_plays_as(agent, path):
    """On any batch, the file gives the probabilities with which the agent plays."""
    play, observations = player_in(path), FEATURES.encode(fresh_views(), default_statistics())
    wanted, discarding = agent.move_probabilities(fresh_views()), masks_of(fresh_views())[:, 0]
    for rows in (slice(None), slice(0), slice(1), slice(-1, None), discarding, ~discarding):
        np.testing.assert_allclose(play(observations[rows]), wanted[rows], atol=ROUNDING)
    assert not play(observations)[~masks_of(fresh_views())].any()


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    return crib_agents.export(untrained("afterstate"), tmp_path_factory.mktemp("onnx") / "agent.onnx")


@pytest.mark.parametrize(("kind", "encoder"), BUILT_IN, ids=lambda x: getattr(x, "name", x))
def test_a_built_in_network_plays_the_same_in_onnxruntime(kind, encoder, crib, tmp_path):
    agent = untrained(kind, encoder=encoder)
    (tmp_path / "policy.safetensors").write_bytes(agent.policy.to_bytes())
    status, out, err = crib("export", tmp_path, tmp_path / "agent.onnx")
    assert status == 0 and "Wrote" in out, err
    onnx.checker.check_model(tmp_path / "agent.onnx", full_check=True)
    assert_plays_as(agent, tmp_path / "agent.onnx")
    wanted = "view" if kind == "tables" or encoder is CARDS else "observation"
    assert (
        onnx.load(tmp_path / "agent.onnx").graph.input[0].name == wanted and f"input is the {wanted}" in out
    )
    assert str(tmp_path.parent).encode() not in (tmp_path / "agent.onnx").read_bytes()


def in_16_bits(model, kind):
    """A session that rounds every float, given or computed, to that kind."""
    graph = (model := onnx.shape_inference.infer_shapes(model)).graph
    floats = {v.name for v in (*graph.input, *graph.value_info) if v.type.tensor_type.elem_type == FLOAT}
    floats |= {constant.name for constant in graph.initializer if constant.data_type == FLOAT}
    nodes, rounded = [], set()
    for node in graph.node:
        for i, name in enumerate(node.input):
            if name in floats - rounded:
                nodes.append(onnx.helper.make_node("Cast", [name], [f"{name}/16"], to=kind))
                nodes.append(onnx.helper.make_node("Cast", [f"{name}/16"], [f"{name}/32"], to=FLOAT))
                rounded.add(name)
            node.input[i] = f"{name}/32" if name in floats else name
        nodes.append(node)
    graph.CopyFrom(onnx.helper.make_graph(nodes, "rounded", graph.input, graph.output, graph.initializer))
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def converted(model):
    half = convert_float_to_float16(model, keep_io_types=True)
    return onnxruntime.InferenceSession(half.SerializeToString())


@pytest.mark.parametrize("name", ["champion-4", "champion-3", "champion-1"])
def test_a_champion_makes_its_moves_in_16_bits_too(name):
    """Such floats can neither count the rows of its tables nor tell its board values apart."""
    agent = crib_agents.load(name)
    if name == "champion-4":  # this changes no move, but would drown the differences between them
        biases = {key: w + 20 for key, w in agent.policy.weights.items() if key.endswith("_out.bias")}
        shifted = PolicyAgent(replace(agent.policy, weights=agent.policy.weights | biases))
    exportable = Exportable.of(shifted if name == "champion-4" else agent)
    model, wanted = exportable.model(), agent.move_probabilities(fresh_views())
    outputs = agent.logits(fresh_views()) * (agent.policy.temperature or 1)
    behind = np.where(masks_of(fresh_views()), outputs.max(axis=1, keepdims=True) - outputs, 0)
    for session, least in (
        (in_16_bits(model, onnx.TensorProto.BFLOAT16), 0.98),
        (in_16_bits(model, onnx.TensorProto.FLOAT16), 0.995),
        (converted(model), 0.995),
    ):
        (found,) = session.run(None, {exportable.input: exportable.inputs(fresh_views())})
        assert least < np.minimum(found, wanted).sum(axis=1).mean() and abs(found - wanted).max() > 1e-3
        assert ((found - wanted) * behind).sum(axis=1).max() < 0.3  # and its other moves are near ties


def test_no_integers_are_reduced_since_openvino_garbles_that():
    for kind, encoder in BUILT_IN:
        graph = onnx.shape_inference.infer_shapes(
            Exportable.of(untrained(kind, encoder=encoder)).model()
        ).graph
        types = {value.name: value.type.tensor_type.elem_type for value in graph.value_info}
        assert {types[node.output[0]] for node in graph.node if node.op_type.startswith("Reduce")} == {FLOAT}


def decisions():
    """Those of the varied views that have a move to make."""
    varied = varied_views()
    return varied[masks_of(varied).any(axis=1) & (least_need(varied) > 0)]


def computed(graph, tensors, given):
    model = graph.model(graph.input, "same", 26)
    model.graph.output.extend(onnx.helper.make_empty_tensor_value_info(t.name) for t in tensors)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return session.run([t.name for t in tensors], {"view": observe(given)[:, :26]})


@pytest.mark.parametrize("kind", ["discard", "card"])
def test_the_graph_has_every_row_and_input_of_the_tables_network(kind):
    given, graph = np.concatenate([fresh_views(), decisions()]), Graph("view", 26)
    policy = crib_agents.load("champion-4").policy
    moves = views.GraphMoves(views.read_views(graph.input)[0])
    built = table_inputs(GraphBackend(policy.weights), moves)[kind]
    wanted = policy.network.prepare(NumpyBackend(policy.weights), given, None).moves[kind]
    for name, array in zip(built._fields, computed(graph, built[:4], given), strict=False):
        expected = getattr(wanted, name).T if name.endswith("facts") else getattr(wanted, name)
        np.testing.assert_allclose(array, expected, atol=1e-4, err_msg=name)


def test_the_graph_has_every_input_of_the_scoring_network():
    """A rare input may hardly move the probabilities, so each is compared by itself."""
    given, graph = np.concatenate([fresh_views(), decisions()]), Graph("view", 26)
    built = scored_rows(views.GraphMoves(views.read_views(graph.input)[0]))
    tensors = {n: t for part in built for n, t in part._asdict().items() if t and n != "card_owners"}
    found = computed(graph, tensors.values(), given)
    rows, more = Scoring(CARDS, 8).prepare(NumpyBackend({}), given, None)
    for name, array in zip(tensors, found, strict=True):
        np.testing.assert_allclose(array, (rows._asdict() | more._asdict())[name], atol=1e-5, err_msg=name)


def test_an_agent_that_does_not_mix_gives_its_softmax_and_says_so(tmp_path):
    agent = untrained("mlp", temperature=None)
    assert_plays_as(agent, path := crib_agents.export(agent, tmp_path / "move.onnx"))
    assert json.loads(onnx.load(path).metadata_props[0].value)["mixes"] is False
    move, session = runpy.run_path(str(EXAMPLE))["move"], onnxruntime.InferenceSession(path)
    for view, request in zip(fresh_views()[:30], requests_for(fresh_views()[:30]), strict=True):
        (cards,) = move(session, request, np.random.default_rng(0)).values()
        assert SeatView.from_core(view).action_for(cards) == agent.predict(SeatView.from_core(view))[0]


def test_a_finished_game_has_no_moves(exported):
    observations = observe(fresh_views())
    observations[:, 20] = observations[:, 21]  # the opponent has reached the target
    assert not player_in(exported)(observations).any()


@pytest.mark.parametrize(
    "changes",
    [
        pytest.param({0: 9}, id="not divided by 64"),
        pytest.param({19: 0.01}, id="not a whole score"),
        pytest.param({19: np.nan}, id="NaN"),
        pytest.param({21: 0}, id="no target"),
        pytest.param({19: 122 / 128}, id="past the target"),
        pytest.param({0: 35 / 64}, id="unsorted"),
        pytest.param({8: 12 / 64}, id="a card twice"),
        pytest.param({2: 0}, id="a card missing"),
        pytest.param({6: 0, 7: 0}, id="no discards"),
        pytest.param({8: 0}, id="no starter"),
        pytest.param({11: 0, 12: -11 / 64}, id="a gap in the plays"),
        pytest.param({10: -10 / 64}, id="my card as theirs"),
        pytest.param({17: 4 / 8}, id="a pile after the plays"),
        pytest.param({9: -49 / 64, 10: 50 / 64, 11: -51 / 64, 12: -45 / 64}, id="past 31"),
    ],
)
def test_a_row_that_is_no_view_gives_nan_and_spoils_no_other(changes, exported):
    observations = observe(rare_view(*FOUR_THREES).repeat(2))
    observations[0, list(changes)] = list(changes.values())
    bad, good = player_in(exported)(observations)
    assert np.isnan(bad).all() and good.sum() == pytest.approx(1)


@pytest.mark.parametrize(("version", "encoder"), [(1, CARDS), (2, FEATURES)])
def test_the_file_keeps_the_layout_of_its_format(version, encoder, tmp_path):
    path = crib_agents.export(untrained("mlp", encoder=encoder), tmp_path / "a.onnx")
    old, new = onnx.load(FIXTURE.with_name(f"onnx-format-{version}.onnx")), onnx.load(path)
    (was,), (now,) = ([(p.key, json.loads(p.value)) for p in model.metadata_props] for model in (old, new))
    assert now == (was[0], was[1] | {"agent": "mlp"})
    assert (new.graph.input, new.graph.output) == (old.graph.input, old.graph.output)
    assert {node.domain for node in new.graph.node} == {""}  # only standard operators


def test_the_metadata_is_enough_to_read_a_view_and_an_action():
    layout = json.loads(onnx.load(FIXTURE).metadata_props[0].value)
    view = SeatView.build("AS 2D 5H 5C 9S KD", dealer=True, my_score=30, opp_score=7, rules="traditional")
    packed = observe(view.to_core())[0]
    read = {f["name"]: (packed[f["start"] :][: f["size"]] * f["unit"]).tolist() for f in layout["view"]}
    hand = [layout["cards"][int(card) - 1] for card in read["hand"]]
    assert tuple(hand) == view.hand
    assert (read["my_score"], read["opp_score"], read["game_points"]) == ([30], [7], [1, 1, 2])
    assert tuple(hand[place] for place in layout["actions"][7]["discard"]) == view.cards_for(7)
    assert layout["actions"][25] == {"play": "J"}


@pytest.mark.parametrize(
    ("agent", "file", "reason"),
    [
        ("champion-2", "a.onnx", "hand-written code (look_ahead, count_outs)"),
        ("champion-1+search", "a.onnx", "Leave out +search"),
        ("heuristic", "a.onnx", "plays by code"),
        (f"{ROOT}/examples/bot.py:Bot", "a.onnx", "plays by code"),
        ("champion-1", "policy.safetensors", "must end in .onnx"),
    ],
)
def test_it_says_why_not_and_keeps_the_old_file(agent, file, reason, crib, tmp_path, monkeypatch):
    monkeypatch.setattr(SearchAgent, "act", lambda _, views, __: masks_of(views).argmax(axis=1))  # no warm-up
    (tmp_path / file).write_bytes(old := FIXTURE.read_bytes())
    status, _, err = crib("export", agent, tmp_path / file)
    assert (status, (tmp_path / file).read_bytes()) == (2, old) and reason in err


def test_it_names_the_extra_that_is_missing(crib, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    status, _, err = crib("export", "champion", tmp_path / "a.onnx")
    assert status == 2 and "needs onnxruntime" in err and "cribbage-rl[onnx]" in err


@pytest.mark.parametrize("temperature", [0.5, None])
def test_a_graph_with_one_wrong_entry_in_a_table_is_not_written(temperature, tmp_path, monkeypatch):
    fits = views.FITS.copy()
    fits[29, 1] = 0  # a two makes 31
    monkeypatch.setattr(views, "FITS", fits)
    with pytest.raises(CribError, match="does not play as it does"):
        crib_agents.export(untrained("mlp", temperature), tmp_path / "a.onnx")
    assert not any(tmp_path.iterdir())


def test_the_check_meets_every_kind_of_position():
    tried = decisions()
    hands, starters, last = tried["hand"], tried["starter"], tried["n_played"] - 1
    in_play, before_last = starters >= 0, tried["mine"][np.arange(len(tried)), last]
    kinds = {
        "three for last": tried["three_for_last"],
        "a finish": tried["target"] - tried["my_score"] <= 3,
        "a go": (tried["count"] > 0) & (before_last == 1),
        "a pile of five, the longest with a choice": tried["n_played"] - tried["pile_start"] == 5,
        "a flush to keep": ~in_play & ((hands % 4 == hands[:, :1] % 4).sum(axis=1) >= 4),
        "nobs": in_play & (hands == 40 + starters[:, None] % 4).any(axis=1),
    }
    assert [kind for kind, found in kinds.items() if found.sum() < 10] == []


def test_the_example_builds_the_views_of_the_environment_and_plays(capsys, monkeypatch):
    assert not re.search(r"(import|from) crib", EXAMPLE.read_text("utf-8"))
    requests = list(requests_for(fresh_views()))
    monkeypatch.setattr(sys, "stdin", io.StringIO("\n".join(map(json.dumps, requests[:50]))))
    monkeypatch.setattr(sys, "argv", ["", str(FIXTURE), "--bot"])
    view_of = runpy.run_path(str(EXAMPLE), run_name="__main__")["view_of"]
    assert np.array_equal([view_of(request) for request in requests], observe(fresh_views())[:, :26])
    replies, chances = capsys.readouterr().out.splitlines(), player_in(FIXTURE)(observe(fresh_views()))
    for view, reply, row in zip(fresh_views()[:50], map(json.loads, replies), chances[:50], strict=True):
        assert row[SeatView.from_core(view).action_for(*reply.values())] > 0
    monkeypatch.setattr(sys, "argv", ["", str(FIXTURE)])
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    assert "it lays" in capsys.readouterr().out


@pytest.mark.slow
def test_a_policy_with_a_users_own_network(tmp_path):
    import torch
    from nets import Awkward

    with torch.random.fork_rng():
        torch.manual_seed(0)
        network = UserNetwork(CARDS, module="nets:Awkward", factory=Awkward)
        weights = weights_of(UserBackend(network).module, network.module)
    agent = PolicyAgent(Policy(network, weights, temperature=0.1))
    path = crib_agents.export(agent, tmp_path / "a.onnx")
    assert_plays_as(agent, path)
    assert b"nets.py" not in path.read_bytes()


@pytest.mark.slow
def test_no_path_is_left_in_a_subgraph(tmp_path):
    import torch

    class Net(torch.nn.Linear):
        def forward(self, observations):
            logits = super().forward(observations)
            return torch.cond(observations.abs().sum() >= 0, lambda x: x.sin(), lambda x: x.tanh(), [logits])

    with torch.random.fork_rng():
        torch.manual_seed(0)
        agent = crib_agents.wrap(Net(FEATURES.size, 28), name=str(tmp_path / "mine"))
    assert_plays_as(agent, path := crib_agents.export(agent, tmp_path / "a.onnx"))
    assert "If" in {node.op_type for node in onnx.load(path).graph.node}
    assert not re.search(rb"\w\.py\b|site-packages|" + re.escape(tmp_path.name).encode(), path.read_bytes())


@pytest.mark.slow
def test_a_wrapped_module_that_gives_probabilities_is_exported_and_left_in_training(tmp_path):
    import torch

    class Net(torch.nn.Linear):
        def forward(self, observations):
            rows = torch.nn.functional.dropout(observations.view(len(observations), -1), 0.5, self.training)
            return super().forward(rows).softmax(dim=1)

    with torch.random.fork_rng():
        torch.manual_seed(0)
        agent = crib_agents.wrap(module := Net(CARDS.size, 28), outputs="probabilities")
    assert_plays_as(agent, crib_agents.export(agent, tmp_path / "a.onnx"))
    assert module.training


@pytest.mark.slow
@pytest.mark.parametrize("options", [{"observation": "cards"}, {}, {"mask_in_observation": True}])
def test_a_stable_baselines_model_takes_its_normaliser_with_it(options, tmp_path):
    from sb3_contrib import MaskablePPO
    from stable_baselines3.common.vec_env import VecNormalize

    from crib_agents.training.vec_env import CribbageVecEnv

    env = VecNormalize(CribbageVecEnv(8, **options), clip_obs=2)
    env.seed(0)
    env.reset()  # which gives it a mean and a variance
    policy = "MultiInputPolicy" if "mask_in_observation" in options else "MlpPolicy"
    agent = crib_agents.wrap(MaskablePPO(policy, env, seed=0, device="cpu"), sample=True)
    assert_plays_as(agent, crib_agents.export(agent, tmp_path / "a.onnx"))


@pytest.mark.slow
def test_code_that_a_graph_cannot_hold_is_refused_in_one_message(tmp_path, capsys):
    import torch

    class Branching(torch.nn.Linear):
        def forward(self, observations):
            return super().forward(observations if observations.sum() > 0 else -observations)

    with pytest.raises(CribError, match=r"Cannot export Branching.*torch\.where"):
        crib_agents.export(crib_agents.wrap(Branching(CARDS.size, 28)), tmp_path / "a.onnx")
    with pytest.raises(CribError, match="half precision"):
        crib_agents.export(crib_agents.wrap(torch.nn.Linear(CARDS.size, 28).bfloat16()), tmp_path / "a.onnx")
    with pytest.raises(CribError, match="Python function"):
        crib_agents.export(crib_agents.wrap(lambda _, masks: masks, "cards"), tmp_path / "a.onnx")
    assert capsys.readouterr() == ("", "") and not any(tmp_path.iterdir())


def test_an_agents_own_rules_are_in_the_metadata(tmp_path):
    (agent := untrained("mlp")).own_rules = Rules(target=61)
    rules = json.loads(onnx.load(crib_agents.export(agent, tmp_path / "a.onnx")).metadata_props[0].value)[
        "rules"
    ]
    assert Rules(**rules) == agent.own_rules


@pytest.mark.parametrize(
    ("code", "library", "variable"),
    [
        ("import crib_agents; crib_agents.export('champion-3', 'a.onnx')", "onnxruntime", "ORT"),
        (f"import runpy; runpy.run_path({str(EXAMPLE)!r})", "onnxruntime", "ORT"),
        (
            f"import runpy; runpy.run_path({str(EXAMPLE.with_name('track_with_mlflow.py'))!r})",
            "mlflow",
            "MLFLOW",
        ),
    ],
    ids=["export", "player", "tracker"],
)
def test_telemetry_is_off_before_a_library_is_imported(code, library, variable, tmp_path, monkeypatch):
    """A stand-in for the library reports the setting, and ends the process."""
    name = f"{variable}_DISABLE_TELEMETRY"
    monkeypatch.delenv(name, raising=False)
    (tmp_path / f"{library}.py").write_text(f"import os; print(os.getenv({name!r}), flush=True); os._exit(0)")
    ran = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert ran.stdout.strip() in ("1", "true"), ran.stderr
