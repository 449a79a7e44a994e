"""A user's function, torch module or Stable-Baselines3 model: `wrap` makes it an agent, and `save` a file."""

import os
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from crib_agents.players.imported import ImportedAgent, is_named_by_path, network_class
from crib_agents.policy.adapter import (
    PROBABILITIES,
    Adapter,
    is_module,
    is_sb3_algorithm,
    last_given,
    refuse_scaled,
    trial_positions,
    varied_views,
)
from crib_agents.policy.agent import CHUNK, PolicyAgent
from crib_agents.policy.file import POLICY, Policy
from crib_agents.policy.network import UserNetwork
from crib_env.agent import Agent, draw, is_unchanged, one_hot, seeded
from crib_env.core.actions import N_ACTIONS, masks_of
from crib_env.core.view import least_need
from crib_env.encoders import ENCODERS, FEATURES, Encoder, get_encoder, unpack_views
from crib_env.encoders.feature_layout import LIMIT
from crib_env.envs.adapters import without_mask
from crib_env.envs.options import STAKES, option
from crib_env.errors import CribError, flags_as_keywords, within
from crib_env.files import PathLike
from crib_env.jit import Array
from crib_env.rules import RulesLike, get_rules, is_whole
from crib_env.statistics import WIN, Stakes, Statistics, default_statistics


@flags_as_keywords
def wrap(
    policy: Any,
    observation: str | None = None,
    *,
    name: str | None = None,
    outputs: str | None = None,
    sample: bool | None = None,
    vec_normalize: Any = None,
    stakes: str = "win",
    model: Statistics | None = None,
) -> Agent:
    """An agent that plays by `policy`. It is not copied, so the agent's play changes as the policy learns.

    `policy` is a function of a batch of observations and bool masks, a torch module, or a Stable-Baselines3
    model. A function returns actions, or 28 probabilities that sum to 1, and a module returns 28 logits. For
    anything else `outputs` must say "probabilities", which then need not sum to 1, or "logits". Probabilities
    are drawn from and the highest logit is played, unless `sample` says otherwise.

    `observation`, `stakes` and `model` are the options of the environment that it learned in. By default the
    observation is the one that fits a network's input, or else `features`. `vec_normalize` is by default the
    `VecNormalize` around a Stable-Baselines3 model's environment, if there is one.
    """
    if isinstance(policy, Agent):
        return policy
    option("stakes", stakes, STAKES)
    name = name or str(getattr(policy, "__name__", type(policy).__name__)).replace("<lambda>", "policy")
    adapter = Adapter(policy, name, outputs, vec_normalize)
    encoder = _encoder_for(policy) if observation is None else get_encoder(observation)
    mixes = adapter.outputs == PROBABILITIES if sample is None else bool(sample)
    agent = WrappedAgent(adapter, encoder, (model or default_statistics()).with_stakes(WIN), stakes, mixes)
    if is_sb3_algorithm(policy):
        _check_sb3_model(policy, agent, "" if observation is None else f"the {observation} of ")
    elif is_module(policy):
        adapter.try_module(*trial_positions(encoder))
    return agent


class WrappedAgent(Agent):
    def __init__(
        self, adapter: Adapter, encoder: Encoder, stats: Statistics, stakes: str, mixes: bool
    ) -> None:
        self.adapter, self.encoder, self._statistics, self.mixes = adapter, encoder, stats, mixes
        self.name, self.for_game_points = adapter.name, stakes == "game_points"

    def act(self, views: Array, keys: Array) -> Array:
        return draw(self.act_probabilities(views), np.asarray(keys, np.int64))

    def sample(self, views: Array, keys: Array) -> Array:
        return draw(self.move_probabilities(views), np.asarray(keys, np.int64))

    def move_probabilities(self, views: Array) -> Array:
        return self.adapter.chances(self.observe(views), masks_of(views))

    def act_probabilities(self, views: Array) -> Array:
        chances = self.move_probabilities(views)
        return chances if self.mixes else one_hot(chances.argmax(axis=1))

    def statistics_for(self, game_points: Stakes) -> Statistics:
        """Those behind its observations, under rules with these game points."""
        return self._statistics.with_stakes(game_points) if self.for_game_points else self._statistics

    def observe(self, views: Array) -> Array:
        if not self.for_game_points:
            return self.encoder.encode(views, self._statistics)
        observations = np.empty((len(views), self.encoder.size), np.float32)
        for stakes in set(map(tuple, views["game_points"].tolist())):
            rows = (views["game_points"] == stakes).all(axis=1)
            observations[rows] = self.encoder.encode(views[rows], self.statistics_for(stakes))
        return observations


def _encoder_for(policy: Any) -> Encoder:
    """The one that fits a model's space or a module's first weight matrix, or else `features`."""
    size = None
    if is_sb3_algorithm(policy):
        size = next(iter(without_mask(policy.observation_space).shape or ()), None)
    elif is_module(policy):
        from torch.nn.parameter import is_lazy

        size = next((p.shape[1] for p in policy.parameters() if not is_lazy(p) and p.ndim == 2), None)
    return next((encoder for encoder in ENCODERS if encoder.size == size), FEATURES)


def _check_sb3_model(model: Any, agent: WrappedAgent, asked: str) -> None:
    """Refuse one that learned on other numbers than the agent would show it."""
    shape = without_mask(model.observation_space).shape
    if shape != (agent.encoder.size,) or getattr(model.action_space, "n", 0) != N_ACTIONS:
        raise CribError(
            f"This model was not trained on {asked}Cribbage-v0 as it comes: "
            f"it takes observations in {model.observation_space!s:.200} and acts in {model.action_space}. "
            "Give crib_agents.wrap a function of observations and masks that calls it."
        )
    refuse_scaled(model, (-LIMIT, LIMIT), is_unchanged, agent.adapter.normalizer is not None)
    seen = last_given(model)  # an observation holds its view, so ours can be made again and compared
    if seen is not None and not np.allclose(agent.observe(unpack_views(seen)), seen, atol=1e-4):
        raise CribError(
            "This model was trained on other features than it would be shown. Give crib_agents.wrap the "
            "stakes and model options of its environment, and commands that agent as file.py:attribute."
        )


@flags_as_keywords
def save(
    agent: Agent,
    path: PathLike,
    *,
    args: Mapping[str, Any] | None = None,
    module: str | None = None,
    rules: RulesLike | None = None,
    steps: int | None = None,
    force: bool = False,
) -> None:
    """Write a policy file for a trained agent, or for a torch module that `wrap` has made an agent.

    A module is stored as its weights, the name of its class, and its constructor's arguments. Give as `args`
    those that it does not keep as attributes of the same name. `module` says where the class can be imported,
    as in "nets.py:Small". `rules` become its own, and it plays for their game points if those are its
    stakes. `steps` are the decisions that it learned from, for reports.

    Nothing is written unless the file, when it is loaded again, plays as the agent does. It replaces an
    earlier policy file, and any other file only with `force`.
    """
    if not isinstance(path, str | os.PathLike) or Path(path).suffix.lower() in (".zip", ".py"):
        raise CribError(f"Give the path of a policy file, such as mine.safetensors, not {path!r:.100}.")
    if steps is not None and not is_whole(steps, 0, 2**62):
        raise CribError(f"steps must be a whole number, and at least 0; not {steps!r:.40}.")
    agent = agent.inner if isinstance(agent, ImportedAgent) else agent
    with within(f"Cannot save {agent.name if isinstance(agent, Agent) else type(agent).__name__}"):
        if isinstance(agent, PolicyAgent):
            if (args, module, rules) != (None, None, None):
                raise CribError("args, module and rules are for a wrapped module. This agent has its own.")
            policy = agent.policy
        elif isinstance(agent, WrappedAgent) and is_module(getattr(agent.adapter.function, "module", None)):
            policy = _policy_of(agent, args or {}, module, rules)
        else:
            raise CribError(
                "A policy file holds a trained policy, or a torch module once crib_agents.wrap has made it "
                "an agent. Commands can name any other agent as file.py:attribute."
            )
    if steps is not None:
        policy = replace(policy, steps=int(steps))
    POLICY.output.write(Path(path).expanduser(), policy.to_bytes(), force)


@seeded(0)  # which leaves the caller's generators as they were
def _policy_of(
    agent: WrappedAgent, args: Mapping[str, Any], named: str | None, rules: RulesLike | None
) -> Policy:
    """The policy that a wrapped module amounts to, checked against the module itself."""
    from crib_agents.policy import user_backend as stored  # only a module needs torch
    from crib_agents.policy.torch_module import ModuleFunction, unwrapped

    adapter = agent.adapter
    if not isinstance(adapter.function, ModuleFunction):
        raise CribError(
            "A policy file cannot hold a Stable-Baselines3 model. Use the model's own save, or wrap its "
            "actor's layers, as in nn.Sequential(policy.mlp_extractor.policy_net, policy.action_net)."
        )
    module = unwrapped(adapter.function.module)
    if adapter.gives_actions:
        raise CribError("It returns actions. Return logits or probabilities in their place.")
    if adapter.normalizer is not None:
        raise CribError(
            "A policy file cannot hold a VecNormalize. Normalise inside the module, with the mean and "
            "variance as buffers."
        )
    if hasattr(module, "original_name"):
        raise CribError("TorchScript has no class to make it from. Wrap the module that it was made of.")
    if not (isinstance(args, Mapping) and stored.is_plain(dict(args))):
        raise CribError(f"args must be a dict of numbers, text, lists and dicts, not {args!r:.100}.")
    if agent.for_game_points and rules is None:
        raise CribError("A policy file plays for one set of game points. Say whose, as in rules='standard'.")
    chosen = get_rules("standard" if rules is None else rules)
    views = varied_views(chosen)
    views = views[masks_of(views).any(axis=1) & (least_need(views) > 0)]  # those with a move to make
    if agent.for_game_points:
        views["game_points"] = chosen.game_points
    factory = type(module) if named is None else network_class(named)
    name = named or _name_of(factory)
    args = stored.arguments_of(module) | dict(args)
    network = UserNetwork(agent.encoder, module=name, args=args, factory=factory, reading=adapter.outputs)
    weights = stored.weights_of(module, name)
    stored.check_finite(weights, name)
    statistics, own_rules = agent.statistics_for(chosen.game_points), None if rules is None else chosen
    policy = Policy(network, weights, statistics, temperature=1.0 if agent.mixes else None, rules=own_rules)
    saved: Any = _reloaded(policy, factory)
    # The second check finds a tensor that is outside the file, and came out the same only by its seed.
    if not _play_alike(agent, saved, views) or saved.backend.saving_fault():
        raise CribError(
            "It would play differently once it is made again, in float32, from its state_dict and the "
            f"arguments {args!r:.200}. Give any others as args, and keep no state between calls. "
            f"Use register_buffer for any other tensor{stored.unsaved_tensors(module)}."
        )
    return policy


def _name_of(factory: type) -> str:
    """Where another program would import it from."""
    is_torchs = getattr(sys.modules["torch.nn"], factory.__name__, None) is factory
    home: Any = "torch.nn" if is_torchs else factory.__module__
    if is_named_by_path(home):
        home = sys.modules[home].__file__
    return f"{home}:{factory.__qualname__}"


def _reloaded(policy: Policy, factory: type) -> PolicyAgent:
    with TemporaryDirectory() as folder:
        path = Path(folder, "policy.safetensors")
        path.write_bytes(policy.to_bytes())
        agent = PolicyAgent(Policy.read(path).with_class(factory))
    try:
        _ = agent.backend
    except CribError as error:
        raise CribError(f"{error} Give save the constructor's arguments, as args={{...}}.") from error
    return agent


def _play_alike(agent: Agent, saved: Agent, views: Array) -> bool:
    """Whether they give the same probabilities, and the same likeliest move unless two tie by rounding."""
    answers = []
    for player in (agent, saved):
        with seeded(0):  # a module may add noise even as it plays
            parts = [player.move_probabilities(views[at : at + CHUNK]) for at in range(0, len(views), CHUNK)]
        answers.append(np.concatenate(parts))
    wanted, found = answers
    of_its_move = wanted[np.arange(len(found)), found.argmax(axis=1)]
    return np.allclose(found, wanted, 1e-3, 1e-6) and np.allclose(of_its_move, wanted.max(axis=1), 1e-5)
