"""From an agent to the graph that plays as it does, or to the reason why there is none."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx

from crib_agents.exporter.afterstates import Moves
from crib_agents.exporter.features import afterstate_rows, structured_rows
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
from crib_agents.policy.networks.structured import Structured
from crib_agents.policy.tables.network import Tables
from crib_agents.policy.trials import observe
from crib_agents.policy.user_network import UserNetwork
from crib_env.agent import Agent
from crib_env.core.actions import N_ACTIONS
from crib_env.encoders import CARDS, Encoder
from crib_env.encoders.observation import VIEW_SIZE
from crib_env.errors import CribError
from crib_env.jit import Array
from crib_env.seat import SeatView

OUTPUT = "probabilities"

# A discard and a play go before the rows given. So no tensor is ever empty, whatever the batch holds: some
# runtimes get the shapes of empty tensors wrong, as onnxruntime-web 1.31 does.
PADDING = (
    SeatView.build("AS 2D 5H 5C 9S KD", dealer=True),
    SeatView.build("2D 5H 5C KD", dealer=False, discards="AS 9S", starter="6D"),
)


@dataclass(frozen=True)
class Exportable:
    """An agent that a graph can stand for."""

    agent: PolicyAgent | WrappedAgent
    encoder: Encoder  # a graph works out `cards` from the view, but must be given `features`
    mixes: bool  # whether it draws its moves. If not, it makes the likeliest.

    @classmethod
    def of(cls, agent: Agent) -> "Exportable":
        if isinstance(agent, ImportedAgent):
            return cls.of(agent.inner)
        if isinstance(agent, WrappedAgent):
            return cls(agent, agent.encoder, agent.mixes)
        if isinstance(agent, SearchAgent):
            raise CribError("It searches ahead at each move, which a graph cannot do. Leave out +search.")
        if not isinstance(agent, PolicyAgent):
            raise CribError(
                "It plays by code, and not by a network. Export a policy from crib train, or a torch module "
                "or Stable-Baselines3 model given to crib_agents.wrap."
            )
        network, rule = agent.policy.network, agent.policy.rule
        if extras := [extra.name for extra in (getattr(network, "extra", None), rule) if extra]:
            raise CribError(
                f"Its moves depend on hand-written code ({', '.join(extras)}) as well as on its network. "
                "Export champion, or a policy that was trained without network.inputs and network.rule."
            )
        return cls(
            agent, CARDS if isinstance(network, Tables) else network.encoder, bool(agent.policy.temperature)
        )

    @property
    def input(self) -> str:
        return "view" if self.encoder is CARDS else "observation"

    def inputs(self, views: Array) -> Array:
        """What the graph must be given for these views."""
        if self.encoder is CARDS:
            return observe(views)[:, :VIEW_SIZE]
        if isinstance(self.agent, WrappedAgent):
            return self.agent.observe(views)
        return self.encoder.encode(views, self.agent.model)

    def model(self) -> onnx.ModelProto:
        padding = self.inputs(np.concatenate([view.to_core() for view in PADDING]))
        graph = Graph(self.input, padding.shape[1])
        views, sound = read_views(graph.constant(padding).apply("Concat", graph.input, axis=0))
        observations = views.observations() if self.encoder is CARDS else views.given
        if isinstance(self.agent, WrappedAgent):
            logits, temperature = _wrapped_logits(self.agent, observations, views.masks), None
        else:
            logits, temperature = (
                _policy_logits(self.agent, observations, views),
                self.agent.policy.temperature,
            )
        logits = where(views.masks, logits, -np.inf)
        logits = (logits - logits.max(1)[:, None]) / (temperature or 1)  # small numbers are rounded least
        chances = where(sound[:, None], where(views.masks, logits.apply("Softmax", axis=1), 0), np.nan)
        return graph.model(chances[len(PADDING) :], OUTPUT, N_ACTIONS)


def _policy_logits(agent: PolicyAgent, observations: Tensor, views: Views) -> Tensor:
    network = agent.policy.network
    if isinstance(network, Tables):
        return table_logits(network, agent.policy.weights, Moves(views))
    if isinstance(network, UserNetwork):
        from crib_agents.policy.torch_module import ModuleFunction

        backend: Any = agent.backend
        function, size = ModuleFunction(backend.module), network.encoder.size
        return _module_logits(function, size, observations, views.masks, backend.gives_probabilities)
    b: Any = GraphBackend(agent.policy.weights)
    if not isinstance(network, Structured | Scoring | Afterstate):
        return network.logits(b, observations)
    moves = Moves(views)
    rows: Any
    if isinstance(network, Structured):
        rows = structured_rows(moves)
    elif isinstance(network, Scoring):
        rows = scored_rows(moves)
    else:
        rows = afterstate_rows(moves) if network.reads_observations else moves.rows()
    return GAIN * moves.by_action(*network.move_scores(b, rows))


def _wrapped_logits(agent: WrappedAgent, observations: Tensor, masks: Tensor) -> Tensor:
    from crib_agents.policy.torch_module import ModuleFunction, Sb3Function

    adapter, inputs = agent.adapter, {"observation": observations, "action_mask": masks}
    if not isinstance(adapter.function, ModuleFunction | Sb3Function):
        raise CribError("It plays by a Python function. Give crib_agents.wrap the torch module itself.")
    if adapter.gives_actions:
        raise CribError("It returns actions. Return logits or probabilities in their place.")
    if (by := adapter.normalizer) is not None and by.norm_obs:
        for key, seen in (
            by.obs_rms if isinstance(by.obs_rms, dict) else {"observation": by.obs_rms}
        ).items():
            scaled = (inputs[key] - seen.mean) / np.sqrt(seen.var + by.epsilon)
            inputs[key] = scaled.clip(-by.clip_obs, by.clip_obs)
    observations, masks = inputs.values()
    return _module_logits(
        adapter.function, agent.encoder.size, observations, masks, adapter.outputs == PROBABILITIES
    )


def _module_logits(
    function: Any, size: int, observations: Tensor, masks: Tensor, gives_probabilities: bool
) -> Tensor:
    from crib_agents.exporter.modules import traced

    outputs = observations.graph.call(traced(function, size), observations, masks)
    return outputs.maximum(np.finfo(np.float32).tiny).apply("Log") if gives_probabilities else outputs
