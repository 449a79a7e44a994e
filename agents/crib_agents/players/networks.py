"""Finding the class of a user's network. Importing it runs code, so the user must allow that."""

from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from crib_agents.players.failure import printable
from crib_agents.players.imported import import_attribute
from crib_agents.policy.agent import PolicyAgent
from crib_agents.policy.file import Policy
from crib_agents.policy.user_network import UserNetwork
from crib_env.errors import CribError, within


def load_policy(path: Path, trusted: bool, factory: type | None = None) -> PolicyAgent:
    """The agent in a policy file. If `factory` is given, it replaces the class that the file names."""
    policy = Policy.read(path)
    if not isinstance(network := policy.network, UserNetwork):
        if factory is not None:
            raise CribError(f"{path} holds the built-in {policy.kind} network, and not a class of yours.")
        return PolicyAgent(policy, path.stem)
    if factory is None and not trusted:
        raise CribError(
            f"{path} needs the class {printable(network.module):.200}, and importing that runs its code. "
            "If you trust it, pass --trust-pickle. In Python, give crib_agents.load the class as network=."
        )
    with within(str(path)):
        network = replace(network, factory=network_class(factory or network.module))
        agent = PolicyAgent(replace(policy, network=network), path.stem)
        # Build it now, so that weights that do not fit stop us before any game.
        if fault := cast(Any, agent.backend).saving_fault():
            raise CribError(fault)
    return agent


def network_class(given: Any) -> type:
    """The torch module's class that `given` is, or names."""
    from torch import nn

    if isinstance(given, str) and ":" not in given:
        raise CribError(f"Name a network as file.py:Class or module:Class, not {given!r:.100}.")
    try:
        found = import_attribute(given) if isinstance(given, str) else given
    except CribError as error:
        if not (given.startswith("__main__:") or "<locals>" in given):
            raise
        raise CribError(
            f"{error} A class from a script, a notebook or a function must be given itself, as network=. For "
            "commands, put it in a file, and save the agent with module='file.py:Class'."
        ) from error.__cause__
    if not (isinstance(found, type) and issubclass(found, nn.Module)):
        raise CribError(f"A network must be a subclass of torch.nn.Module itself; {given!r:.100} is not.")
    return found
