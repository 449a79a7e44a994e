"""From an agent to the graph that plays as it does, or to the reason why there is none."""

from typing import Any

import numpy as np
import onnx

from crib_agents.exporter.afterstates import Moves
from crib_agents.exporter.graph import Graph, GraphBackend, Tensor, where
from crib_agents.exporter.scored import scored_rows
from crib_agents.exporter.tables import table_logits
from crib_agents.exporter.views import Views, read_views
from crib_agents.players.imported import ImportedAgent
from crib_agents.players.searching import SearchAgent
from crib_agents.players.wrapped import WrappedAgent
from crib_agents.policy.adapter import PROBABILITIES
from crib_agents.policy.agent import PolicyAgent
from crib_agents.policy.networks.afterstate import Afterstate
from crib_agents.policy.networks.layers import GAIN
from crib_agents.policy.networks.scoring import Scoring
from crib_agents.policy.tables.network import Tables
from crib_agents.policy.trials import observe
from crib_agents.policy.user_network import UserNetwork
from crib_env.agent import Agent
from crib_env.core.actions import N_ACTIONS
from crib_env.encoders import CARDS, Encoder
from crib_env.encoders.observation import VIEW_SIZE
from crib_env.errors import CribError
from crib_env.seat import SeatView

INPUT, OUTPUT = "view", "probabilities"

# A discard and a play go before the rows given. So no tensor is ever empty, whatever the batch holds: some
# runtimes get the shapes of empty tensors wrong, as onnxruntime-web 1.31 does.
PADDING = (
    SeatView.build("AS 2D 5H 5C 9S KD", dealer=True),
    SeatView.build("2D 5H 5C KD", dealer=False, discards="AS 9S", starter="6D"),
)


def model_of(agent: Agent) -> tuple[onnx.ModelProto, bool]:
    """The model, and whether the agent draws its moves from it. If not, it makes the likeliest."""
    graph = Graph(INPUT, VIEW_SIZE)
    padding = observe(np.concatenate([view.to_core() for view in PADDING]))[:, :VIEW_SIZE]
    views, sound = read_views(graph.apply("Concat", padding, graph.input, axis=0))
    logits, mixes = _logits(agent, views)
    chances = where(views.masks, logits, -np.inf).apply("Softmax", axis=1)
    chances = where(sound[:, None], where(views.masks, chances, 0), np.nan)
    return graph.model(chances[len(PADDING) :], OUTPUT, N_ACTIONS), mixes


def _logits(agent: Agent, views: Views) -> tuple[Tensor, bool]:
    """The logits of the agent's `probabilities`, and whether it draws from those in a match."""
    if isinstance(agent, ImportedAgent):
        return _logits(agent.inner, views)
    if isinstance(agent, PolicyAgent):
        temperature = agent.policy.temperature
        return _policy_logits(agent, views) / (temperature or 1), temperature is not None
    if isinstance(agent, WrappedAgent):
        return _wrapped_logits(agent, views)
    if isinstance(agent, SearchAgent):
        raise CribError("It searches ahead at each move, which a graph cannot do. Leave out +search.")
    raise CribError(
        "It plays by code, and not by a network. Export a policy from crib train, or a torch module or "
        "Stable-Baselines3 model given to crib_agents.wrap."
    )


def _policy_logits(agent: PolicyAgent, views: Views) -> Tensor:
    network = agent.policy.network
    b: Any = GraphBackend(agent.policy.weights)
    if isinstance(network, Tables):
        return table_logits(network, b, Moves(views))
    _check_encoder(network.encoder, agent.policy.rule)
    if isinstance(network, UserNetwork):
        from crib_agents.policy.torch_module import ModuleFunction

        backend: Any = agent.backend
        function = ModuleFunction(backend.module)
        return _module_logits(function, views.observations(), views.masks, backend.gives_probabilities)
    if not isinstance(network, Afterstate | Scoring):
        return network.logits(b, views.observations())
    moves = Moves(views)
    rows: Any = scored_rows(moves) if isinstance(network, Scoring) else moves.rows()
    return GAIN * moves.by_action(*network.move_scores(b, rows))


def _wrapped_logits(agent: WrappedAgent, views: Views) -> tuple[Tensor, bool]:
    from crib_agents.policy.torch_module import ModuleFunction, Sb3Function

    adapter = agent.adapter
    if not isinstance(adapter.function, ModuleFunction | Sb3Function):
        raise CribError("It plays by a Python function. Give crib_agents.wrap the torch module itself.")
    _check_encoder(agent.encoder)
    if adapter.gives_actions:
        raise CribError("It returns actions. Return logits or probabilities in their place.")
    observations = views.observations()
    if (by := adapter.normalizer) is not None and by.norm_obs:
        scaled = (observations - by.obs_rms.mean) / np.sqrt(by.obs_rms.var + by.epsilon)
        observations = scaled.clip(-by.clip_obs, by.clip_obs)
    logits = _module_logits(adapter.function, observations, views.masks, adapter.outputs == PROBABILITIES)
    return logits, agent.mixes


def _module_logits(function: Any, observations: Tensor, masks: Tensor, gives_probabilities: bool) -> Tensor:
    from crib_agents.exporter.modules import traced

    outputs = observations.graph.call(traced(function), observations, masks)
    return outputs.maximum(np.finfo(np.float32).tiny).apply("Log") if gives_probabilities else outputs


def _check_encoder(encoder: Encoder, rule: Any = None) -> None:
    if encoder is not CARDS:
        and_rule = f", and a hand-written rule, {rule.name}, changes its moves" if rule else ""
        raise CribError(
            f"Its network reads the observation {encoder.name}, which this package's compiled code works out "
            f"from fitted statistics{and_rule}. Export a tables network, such as crib train quick makes, "
            "or a network over cards."
        )
