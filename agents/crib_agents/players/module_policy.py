"""The policy that a wrapped torch module amounts to, checked against the module itself."""

import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from torch import nn

from crib_agents.players.imported import is_named_by_path
from crib_agents.players.specs import network_class
from crib_agents.players.wrapped import WrappedAgent
from crib_agents.policy.adapter import decisions
from crib_agents.policy.agent import CHUNK, PolicyAgent
from crib_agents.policy.file import Policy
from crib_agents.policy.torch_module import ModuleFunction, arguments_of, is_plain, seeded, unwrapped
from crib_agents.policy.user_backend import check_finite, unsaved_tensors, weights_of
from crib_agents.policy.user_network import UserNetwork
from crib_env.agent import Agent
from crib_env.errors import CribError
from crib_env.files import write_whole
from crib_env.jit import Array
from crib_env.rules import RulesLike, get_rules


@seeded(0)  # which leaves the caller's generators as they were
def policy_of(
    agent: WrappedAgent, args: Mapping[str, Any], named: str | None, rules: RulesLike | None
) -> Policy:
    """The arguments are those of `save`. A CribError says why there is no such policy."""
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
    if not (isinstance(args, Mapping) and is_plain(dict(args))):
        raise CribError(f"args must be a dict of numbers, text, lists and dicts, not {args!r:.100}.")
    if agent.for_game_points and rules is None:
        raise CribError("A policy file plays for one set of game points. Say whose, as in rules='standard'.")
    chosen = get_rules("standard" if rules is None else rules)
    views = decisions(chosen)
    if agent.for_game_points:
        views["game_points"] = chosen.game_points
    factory = type(module) if named is None else network_class(named)
    name = named or _name_of(factory)
    network = UserNetwork(
        agent.encoder,
        module=name,
        args=arguments_of(module) | dict(args),
        factory=factory,
        reading=adapter.outputs,
    )
    weights = weights_of(module, name)
    check_finite(weights, name)
    model = agent.model_for(chosen.game_points)
    policy = Policy(
        network,
        weights,
        model,
        temperature=1.0 if agent.mixes else None,
        rules=None if rules is None else chosen,
    )
    saved: Any = _reloaded(policy, factory)
    # The second check finds a tensor that is outside the file, and came out the same only by its seed.
    if not _play_alike(agent, saved, views) or saved.backend.saving_fault():
        raise CribError(
            "It would play differently once it is made again, in float32, from its state_dict and the "
            f"arguments {network.args!r:.200}. Give any others as args, and keep no state between calls. "
            f"Use register_buffer for any other tensor{unsaved_tensors(module)}."
        )
    return policy


def _name_of(factory: type) -> str:
    """Where another program would import it from."""
    home: Any = "torch.nn" if getattr(nn, factory.__name__, None) is factory else factory.__module__
    if is_named_by_path(home):
        home = sys.modules[home].__file__
    return f"{home}:{factory.__qualname__}"


def _reloaded(policy: Policy, factory: type) -> PolicyAgent:
    with TemporaryDirectory() as folder:
        write_whole(path := Path(folder, "policy.safetensors"), policy.to_bytes())
        read = Policy.read(path)
    assert isinstance(read.network, UserNetwork)
    agent = PolicyAgent(replace(read, network=replace(read.network, factory=factory)))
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
