"""From the text that names an agent to the agent. Kinds that are slow to import are imported when named."""

import os
import re
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeAlias

from crib_agents.players import printable
from crib_agents.players.imported import import_agent, network_class
from crib_agents.policy import BUNDLED, RunFolder
from crib_agents.policy.agent import PolicyAgent
from crib_agents.policy.file import Policy
from crib_agents.policy.network import UserNetwork
from crib_env.agent import Agent, Baseline
from crib_env.errors import CribError, switch, unknown, within
from crib_env.statistics.baselines import BASELINES

AgentLike: TypeAlias = str | os.PathLike[str] | Agent

PROGRAM = "cmd:"
SEARCH = "+search"
EQUILIBRIUM = "equilibrium"
TIMEOUT = 30.0  # seconds for one move
MAX_WORKERS = 256  # processes, each with its own copy of the agents

_IMPORTED = re.compile(r"(.+\.py|[\w.]+):[\w.]+")
_SHORT_NAME = re.compile(r"([^=:/\\]+)=(.+)", re.DOTALL)


def load(
    spec: str | os.PathLike[str],
    *,
    trust_pickle: bool = False,
    timeout: float = TIMEOUT,
    network: type | None = None,
) -> Agent:
    """The agent that `spec` names, or a CribError. Call its `close` when you are done with it.

    `spec` is a baseline, a bundled agent, a policy file, a run folder, `module:attribute` or `cmd:COMMAND`,
    and `+search` after a trained agent adds look-ahead. An sb3-contrib `.zip` can run code as it is opened,
    so it needs `trust_pickle`. A program or a Python object may take `timeout` seconds over a move.
    `NAME=` before any of these gives the agent that name.

    A policy with a user's own network needs its class: give it as `network`, or allow with `trust_pickle`
    that the class named in the file is imported.
    """
    switch("trust_pickle", trust_pickle)
    if not isinstance(spec, str | os.PathLike):
        raise CribError(f"Name an agent by text or a path, such as 'heuristic', not {spec!r:.60}.")
    if not (isinstance(timeout, int | float) and 0 < timeout <= 1e6):
        raise CribError(f"The timeout must be above 0 and at most a million seconds, not {timeout!r}.")
    name, text = split_name(spec)
    if isinstance(spec, os.PathLike):
        agent = _from_path(Path(_as_saved(os.fspath(spec))), trust_pickle, network)
    elif text.startswith(PROGRAM):
        from crib_agents.players.program import ProgramAgent

        agent = ProgramAgent(text.removeprefix(PROGRAM), timeout)
    elif text.lower().endswith(SEARCH):
        agent = _with_search(load(text[: -len(SEARCH)], trust_pickle=trust_pickle, network=network))
    elif text.lower() in BASELINES:
        agent = Baseline(text.lower())
    elif text.lower() == EQUILIBRIUM:
        from crib_agents.solver import EquilibriumAgent

        agent = EquilibriumAgent()
    elif path_named(text) is None and _IMPORTED.fullmatch(text):
        agent = import_agent(text, timeout)
    elif path_named(text) or os.sep in text or "." in text:
        agent = _from_path(path_named(text) or Path(text), trust_pickle, network)
    else:
        raise CribError(
            f"{unknown('agent', text, [*BASELINES, EQUILIBRIUM, *BUNDLED])} "
            "Or give a policy file, a run folder, module:attribute or cmd:COMMAND."
        )
    agent.name = name
    return agent


@contextmanager
def opened(given: AgentLike, *, trust_pickle: bool = False, timeout: float = TIMEOUT) -> Iterator[Agent]:
    """An agent as it is, or the one that a name loads, which is closed afterwards."""
    if isinstance(given, str | os.PathLike):
        with closing(load(given, trust_pickle=trust_pickle, timeout=timeout)) as agent:
            yield agent
    else:
        yield checked_agent(given)


def checked_agent(given: object) -> Agent:
    if not isinstance(given, Agent):
        raise CribError(
            f"Expected an agent or the name of one, not {given!r:.60}. "
            "crib_agents.wrap makes an agent of a function, a torch module or a Stable-Baselines3 model."
        )
    return given


def split_name(spec: str | os.PathLike[str]) -> tuple[str, str]:
    """The agent's name in reports, and the text that loads it. An existing path is never split at a `=`."""
    text = os.fspath(spec).strip()
    short = _SHORT_NAME.fullmatch(text) if isinstance(spec, str) else None
    if short is None or path_named(text) or os.path.isfile(text.rpartition(":")[0]):
        return text, text
    return short[1].strip(), short[2].strip()


def with_champion(spec: str, champion: str) -> str:
    """`spec`, with the alias `champion` replaced by the given numbered champion."""
    name, text = split_name(spec)
    if text.lower().removesuffix(SEARCH).strip() != "champion":
        return spec
    return f"{name}={champion}{SEARCH if text.lower().endswith(SEARCH) else ''}"


def path_named(spec: str) -> Path | None:
    """The file or folder that `spec` loads, if any. A built-in name wins over a file of that name."""
    text = spec.strip()
    if text.lower() in (*BASELINES, EQUILIBRIUM) or text.startswith(PROGRAM):
        return None
    if text.lower() in BUNDLED:
        return BUNDLED[text.lower()]
    if os.path.exists(path := _as_saved(os.path.expanduser(text))):
        return Path(path)
    return path_named(text[: -len(SEARCH)]) if text.lower().endswith(SEARCH) else None


def runs_code(spec: str) -> bool:
    """Whether `spec` names a program or a Python object, which loading it would run."""
    text = split_name(spec)[1]
    if text.startswith(PROGRAM):
        return True
    if text.lower().endswith(SEARCH):
        return runs_code(text[: -len(SEARCH)])
    return path_named(text) is None and _IMPORTED.fullmatch(text) is not None


def is_sb3_model(path: Path) -> bool:
    """Whether `path` is a Stable-Baselines3 model, judged without unpickling anything.

    The suffix is not enough, since Stable-Baselines3 adds no `.zip` to a name such as `ppo_lr0.001`.
    """
    with (
        suppress(OSError, ValueError, NotImplementedError, zipfile.BadZipFile),
        zipfile.ZipFile(path) as archive,
    ):
        if {"data", "policy.pth"} <= set(archive.namelist()):
            return True
    return path.suffix.lower() == ".zip" and path.is_file()


def _as_saved(path: str) -> str:
    """Stable-Baselines3 saves `my_model` as `my_model.zip`, and loads it by either name."""
    return f"{path}.zip" if not os.path.exists(path) and os.path.isfile(f"{path}.zip") else path


def _from_path(path: Path, trust_pickle: bool, network: type | None) -> Agent:
    if not os.path.exists(path):
        raise CribError(f"There is no policy file or run folder {path}. Check the path.")
    if path.is_dir():
        policy = RunFolder(path).result
        if not policy.is_file():
            raise CribError(
                f"The folder {path} holds no {policy.name}. "
                "Name a finished run or a stopped one, or else a step file in its checkpoints folder."
            )
        path = policy
    if path.suffix.lower() == ".py":
        raise CribError(f'Name the agent in it, as in {path}:MyBot, or run it with "cmd:python {path}".')
    if is_sb3_model(path):
        if not trust_pickle:
            raise CribError(
                f"{path} holds pickles, which can run any code as they are opened. If you trust it, "
                "pass --trust-pickle (in Python, trust_pickle=True)."
            )
        from crib_agents.players.wrapped import wrap
        from crib_agents.policy.torch_module import read_sb3_model

        model = read_sb3_model(path)
        with within(str(path)):
            return wrap(model, name=path.stem, sample=False)
    return _from_policy_file(path, trust_pickle, network)


def _from_policy_file(path: Path, trusted: bool, factory: type | None) -> PolicyAgent:
    """A `factory` replaces the class that the file names. Importing that runs code, so it needs trust."""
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
        agent: Any = PolicyAgent(policy.with_class(network_class(factory or network.module)), path.stem)
        if fault := agent.backend.saving_fault():  # made now, so that weights that do not fit stop no game
            raise CribError(fault)
    return agent


def _with_search(agent: Agent) -> Agent:
    if not isinstance(agent, PolicyAgent):
        raise CribError(
            f"{SEARCH} needs a policy from crib train or crib_agents.save, as in champion{SEARCH}; "
            f"not {agent.name}."
        )
    from crib_agents.players.searching import SearchAgent

    return SearchAgent(agent)
