"""From an agent to the graph that plays as it does, or to the reason why there is none.

`describe` adds what a program needs to use the file with no other documentation. `greatest_error` runs the
graph in onnxruntime beside its agent, on views of every kind.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

from crib_agents.exporter.graph import Graph, GraphBackend, Tensor, where
from crib_agents.exporter.legacy import afterstate_rows, bare_rows, scored_rows, structured_rows
from crib_agents.exporter.tables import table_logits
from crib_agents.exporter.views import FIELDS, SIZES, GraphMoves, Views, read_views
from crib_agents.players.imported import ImportedAgent
from crib_agents.players.searching import SearchAgent
from crib_agents.players.wrapped import WrappedAgent
from crib_agents.policy.adapter import PROBABILITIES, observe, varied_views
from crib_agents.policy.agent import PolicyAgent
from crib_agents.policy.legacy.afterstate import Afterstate
from crib_agents.policy.legacy.scoring import Scoring
from crib_agents.policy.network import GAIN, UserNetwork
from crib_agents.policy.structured import Structured
from crib_agents.policy.tables import Tables
from crib_agents.policy.tensorfile import HEADER_KEY
from crib_env import __version__
from crib_env.agent import Agent
from crib_env.cards import DECK, RANKS
from crib_env.core.actions import N_ACTIONS, N_DISCARDS, THROWN, masks_of
from crib_env.encoders import CARDS, UNITS, VIEW_SIZE, Encoder
from crib_env.errors import CribError
from crib_env.jit import Array
from crib_env.rules import Rules
from crib_env.seat import SeatView

OUTPUT = "probabilities"
FORMATS = {"view": 1, "observation": 2}  # by the input
ABOUT = (
    "A cribbage policy. Each row of the input is what one player knows: whole numbers, each divided by the "
    "unit of its field. A card is 1 + its place in the list of cards, and 0 is no card. The hand and the "
    "discards are sorted, with any zeros last. The plays are in the order laid, and the opponent's are "
    "negative; the current count begins at pile_start among them. Each row of the output is the probability "
    "of each action: all 0 if there is no move to make, and NaN if the row is not a view. The metadata "
    f"{HEADER_KEY} lists the fields, the cards and the actions, as JSON. If it says that the agent "
    "mixes, draw an action from the row; otherwise take the likeliest."
)
ABOUT_FEATURES = (
    " Here each row goes on after the view, with the features that the environment Cribbage-v0 gives."
)

# Sums in float32 differ by their order, and a temperature of 0.02 multiplies that by 50.
TOLERANCE = 1e-3
BATCH = 512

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
        encoder = CARDS if isinstance(network, Tables) else network.encoder
        return cls(agent, encoder, bool(agent.policy.temperature))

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
            logits = _policy_logits(self.agent, observations, views)
            temperature = self.agent.policy.temperature
        logits = where(views.masks, logits, -np.inf)
        logits = (logits - logits.max(1)[:, None]) / (temperature or 1)  # small numbers are rounded least
        chances = where(sound[:, None], where(views.masks, logits.apply("Softmax", axis=1), 0), np.nan)
        output = chances[len(PADDING) :]
        graph.prune(output)
        return graph.model(output, OUTPUT, N_ACTIONS)


def _policy_logits(agent: PolicyAgent, observations: Tensor, views: Views) -> Tensor:
    network = agent.policy.network
    if isinstance(network, Tables):
        return table_logits(network, agent.policy.weights, GraphMoves(views))
    if isinstance(network, UserNetwork):
        from crib_agents.policy.torch_module import ModuleFunction

        backend: Any = agent.backend
        function, size = ModuleFunction(backend.module), network.encoder.size
        return _module_logits(function, size, observations, views.masks, backend.gives_probabilities)
    b: Any = GraphBackend(agent.policy.weights)
    if not isinstance(network, Structured | Scoring | Afterstate):
        return network.logits(b, observations)
    moves = GraphMoves(views)
    rows: Any
    if isinstance(network, Structured):
        rows = structured_rows(moves)
    elif isinstance(network, Scoring):
        rows = scored_rows(moves)
    else:
        rows = afterstate_rows(moves) if network.reads_observations else bare_rows(moves)
    return GAIN * moves.by_action(*network.move_scores(b, rows))


def _wrapped_logits(agent: WrappedAgent, observations: Tensor, masks: Tensor) -> Tensor:
    from crib_agents.policy.torch_module import ModuleFunction, Sb3Function

    adapter, inputs = agent.adapter, {"observation": observations, "action_mask": masks}
    if not isinstance(adapter.function, ModuleFunction | Sb3Function):
        raise CribError("It plays by a Python function. Give crib_agents.wrap the torch module itself.")
    if adapter.gives_actions:
        raise CribError("It returns actions. Return logits or probabilities in their place.")
    if (by := adapter.normalizer) is not None and by.norm_obs:
        by_key = by.obs_rms if isinstance(by.obs_rms, dict) else {"observation": by.obs_rms}
        for key, seen in by_key.items():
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


def describe(model: onnx.ModelProto, exportable: Exportable, name: str, rules: Rules | None) -> None:
    version, encoder = FORMATS[exportable.input], exportable.encoder
    observation = {"name": encoder.name, "version": encoder.version, "size": encoder.size}
    header = {
        "kind": "onnx",
        "format": version,
        "agent": Path(name).name or name,  # it may be named by its path on this machine
        "mixes": exportable.mixes,
        **({"rules": vars(rules)} if rules else {}),
        **({"observation": observation} if version > 1 else {}),
        "view": [
            {"name": name, "start": start, "size": int(size), "unit": int(UNITS[start])}
            for (name, start, *_), size in zip(FIELDS, SIZES, strict=True)
        ],
        "cards": DECK,
        "actions": [{"discard": places} for places in THROWN.tolist()] + [{"play": rank} for rank in RANKS],
    }
    model.producer_name, model.producer_version = "cribbage-rl", __version__
    model.model_version, model.doc_string = version, ABOUT + ABOUT_FEATURES * (version > 1)
    onnx.helper.set_model_props(model, {HEADER_KEY: json.dumps(header)})


def greatest_error(model: bytes, exportable: Exportable) -> float:
    """How far any probability is from the agent's, or a CribError if that is more than the TOLERANCE."""
    inputs = exportable.inputs(views := varied_views())
    wanted, masks = exportable.agent.probabilities(observe(views)), masks_of(views)
    every = np.arange(len(views))
    discards, cards = every[masks[:, 0]], every[masks[:, N_DISCARDS:].any(axis=1)]
    batches = [discards[:1], cards[:1], discards[:50], cards[:50], *np.split(every, every[BATCH::BATCH])]
    rows = np.concatenate(batches)
    given, wanted = _run(model, [{exportable.input: inputs[batch]} for batch in batches]), wanted[rows]
    errors = abs(given - wanted).max(axis=1)
    if not (errors <= TOLERANCE).all():
        raise CribError(
            f"Its graph does not play as it does, in {(~(errors <= TOLERANCE)).sum():,} of {len(rows):,} "
            f"trials. Probabilities differ by up to {errors.max():.2g}, and {TOLERANCE:g} is allowed. "
            "A module must draw no random numbers, keep no state, and treat each row by itself."
        )
    return float(errors.max())


def _run(model: bytes, batches: list[dict[str, Array]]) -> Array:
    onnxruntime.disable_telemetry_events()  # in case the caller had already imported it
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4  # errors are raised, and not logged too
    try:
        session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        return np.concatenate([session.run(None, batch)[0] for batch in batches])
    except Exception as error:  # onnxruntime's errors share no narrower class
        raise CribError(f"onnxruntime cannot run its graph. {error!s:.500}") from error
