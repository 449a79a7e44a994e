"""`save`, which writes a wrapped torch module or a trained agent as a policy file."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from crib_agents.players.imported import ImportedAgent
from crib_agents.players.wrapped import WrappedAgent
from crib_agents.policy.adapter import is_module
from crib_agents.policy.agent import PolicyAgent
from crib_agents.policy.tensorfile import output_of
from crib_env.agent import Agent
from crib_env.errors import CribError, flags_as_keywords, within
from crib_env.files import PathLike
from crib_env.rules import RulesLike, is_whole


@flags_as_keywords()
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
            from crib_agents.players.module_policy import policy_of  # it needs torch

            policy = policy_of(agent, args or {}, module, rules)
        else:
            raise CribError(
                "A policy file holds a trained policy, or a torch module once crib_agents.wrap has made it "
                "an agent. Commands can name any other agent as file.py:attribute."
            )
    if steps is not None:
        policy = replace(policy, steps=int(steps))
    output_of("policy").write(Path(path).expanduser(), policy.to_bytes(), force)
