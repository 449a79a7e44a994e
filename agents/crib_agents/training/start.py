"""What a run begins from: a network's class, and any earlier policy's weights, model and steps."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from crib_agents.players.specs import is_sb3_model, load, network_class, path_named, with_champion
from crib_agents.policy.agent import PolicyAgent
from crib_agents.policy.file import Policy, read_model, shape_of
from crib_agents.policy.user_network import UserNetwork
from crib_agents.training.config import Config, NetworkConfig
from crib_agents.training.folder import TrainingFolder
from crib_env.agent import Agent
from crib_env.errors import CribError
from crib_env.rules import is_whole
from crib_env.statistics import Statistics, default_statistics


def factory_of(config: Config, live: Mapping[str, Any]) -> type | None:
    """The class that `config` names as its network, if any."""
    module = config.network.module
    return None if module is None else network_class(live.get(module, module))


def steps_before(folder: TrainingFolder, start: Policy | None) -> int:
    steps = folder.read_about().get("steps_before") if start is None else start.steps
    return steps if steps and is_whole(steps, 0, 2**62) else 0


def starting_point(
    config: Config, folder: TrainingFolder, live: Mapping[str, Any], champion: str, trusted: bool
) -> tuple[Config, Policy | None]:
    """A run takes the network and observation of its `start_from`, which it needs only until it has saved.

    It takes its rules too, unless the config gives any.
    """
    if config.start_from is None:
        return config, None
    observation: str
    if folder.states() and folder.config.exists():
        saved = folder.read_config()
        start, network, observation, rules = None, saved.network, saved.env.observation, saved.rules
    else:
        given = live.get(config.start_from, with_champion(config.start_from, champion))
        start = _policy_of(given, trusted, factory_of(config, live))
        observation, shape = start.network.encoder.name, shape_of(start.network)
        if isinstance(start.network, UserNetwork):
            shape["module"] = config.network.module or shape["module"]
            start = replace(start, network=replace(start.network, factory=None))  # each rank finds its own
        else:
            shape |= {"kind": start.kind, "rule": start.rule and start.rule.name}
        network = NetworkConfig.model_validate(shape)
        rules = start.rules.to_json() if start.rules else config.rules
    env = config.env.model_copy(update={"observation": observation})
    rules = config.rules if "rules" in config.model_fields_set else rules
    return config.model_copy(update={"network": network, "env": env, "rules": rules}), start


def _policy_of(given: str | Agent, trusted: bool, factory: type | None) -> Policy:
    if isinstance(given, str) and (path := path_named(given)) and is_sb3_model(path):
        raise CribError(
            f"start_from must name a trained policy from crib train. {path} is a "
            "Stable-Baselines3 model, with another network. It can be the rival or an opponent."
        )
    agent = load(given, trust_pickle=trusted, network=factory) if isinstance(given, str) else given
    if not isinstance(agent, PolicyAgent):
        if agent is not given:
            agent.close()
        raise CribError(f"start_from must name a trained policy, not {agent.name!r}.")
    return agent.policy


def starting_model(config: Config, folder: TrainingFolder, start: Policy | None) -> Statistics:
    """Once a run has saved, its checkpoint carries the model, and no other file is needed."""
    if config.model is not None and not folder.states():
        return read_model(os.path.expanduser(config.model))
    return default_statistics() if start is None else start.model
