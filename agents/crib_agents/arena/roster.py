"""Who takes part: the agents' names, where they come from, and the loaded agents."""

import atexit
import os
import pickle
import shlex
import uuid
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import count
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from crib_agents.arena.pool import for_a_worker
from crib_agents.arena.surroundings import Probes, digest, of_solution
from crib_agents.players import Proxy, specs
from crib_agents.players.specs import PROGRAM, TIMEOUT, AgentLike
from crib_agents.policy import BUNDLED, RunFolder
from crib_env.agent import Agent, rules_for
from crib_env.rules import Rules, RulesLike

Field: TypeAlias = AgentLike | Iterable[AgentLike] | Mapping[str, AgentLike]  # a dict's keys are short names
_COPIES: dict[str, "Entrant"] = {}  # in a worker, by the id of the original


@dataclass(eq=False)
class Entrant:
    """An agent under a name, which is loaded when it is first needed.

    It goes to a worker with every job. Each process unpickles it only once, and keeps that copy until it
    exits, so a bot is started once for each worker.
    """

    name: str
    source: AgentLike  # what loads it, or the caller's own agent
    run: str | None = None  # the run that it is a checkpoint of
    trust_pickle: bool = False
    timeout: float = TIMEOUT
    _agent: Agent | None = field(default=None, init=False)

    @classmethod
    def of(cls, given: AgentLike) -> "Entrant":
        if isinstance(given, str):
            return cls(*specs.split_name(given))
        if isinstance(given, os.PathLike):
            return cls(os.fspath(given), given)
        is_unnamed = specs.checked_agent(given).name == Agent.name
        return cls(type(given).__name__ if is_unnamed else given.name, given)

    @property
    def spec(self) -> str | None:
        return None if isinstance(self.source, Agent) else os.fspath(self.source)

    @property
    def path(self) -> Path | None:
        """The file or folder that it comes from."""
        if isinstance(self.source, os.PathLike) and os.path.exists(self.source):
            return Path(self.source)
        return None if self.spec is None else specs.path_named(self.spec)

    @property
    def file(self) -> Path | None:
        path = self.path
        return RunFolder(path).result if path is not None and path.is_dir() else path

    @property
    def sha256(self) -> str | None:
        return None if self.file is None else digest(self.file)

    def load(self) -> Agent:
        if self._agent is None:
            if isinstance(self.source, Agent):
                self._agent = Proxy(self.source)  # the caller's own is neither renamed nor closed
            else:
                self._agent = specs.load(self.source, trust_pickle=self.trust_pickle, timeout=self.timeout)
            self._agent.name = self.name
        return self._agent

    def close(self) -> None:
        agent, self._agent = self._agent, None
        if agent is not None:
            agent.close()

    def portable(self) -> "Entrant":
        """For a worker that may not share our disk. An agent from a user's policy file goes to it loaded."""
        return self if self.file in (None, *BUNDLED.values()) else replace(self, source=self.load())

    @cached_property
    def _pickled(self) -> tuple[str, bytes]:
        fields = self.name, self.source, self.run, self.trust_pickle, self.timeout
        return uuid.uuid4().hex, for_a_worker(fields)

    def __reduce__(self) -> tuple[Any, ...]:
        return _copy_of, self._pickled


def _copy_of(original: str, pickled: bytes) -> Entrant:
    if original not in _COPIES:
        _COPIES[original] = Entrant(*pickle.loads(pickled))
        atexit.register(_COPIES[original].close)
    return _COPIES[original]


class Roster(list[Entrant]):
    """The entrants of a contest, which are closed together."""

    def __init__(self, given: Iterable[Entrant], trust_pickle: bool, timeout: float = TIMEOUT) -> None:
        super().__init__(replace(each, trust_pickle=trust_pickle, timeout=timeout) for each in given)

    @property
    def files(self) -> list[Path]:
        """Those that the agents come from."""
        return [entrant.file for entrant in self if entrant.file is not None]

    def rules(self, given: RulesLike | None) -> Rules:
        """The rules to play under. A program has none of its own, so it is not started for this."""
        loaded = (each.load() for each in self if not (each.spec or "").startswith(PROGRAM))
        return rules_for(loaded, given)

    def describe(self) -> list[dict[str, Any]]:
        """What a report says of each entrant. It loads them all, so a bad name stops us before any game."""
        agents = (each.source if isinstance(each.source, Agent) else each.load() for each in self)
        return [
            {"name": each.name, "spec": each.spec, "run": each.run}
            | {"steps": getattr(agent, "steps", None), "sha256": each.sha256}
            for each, agent in zip(self, agents, strict=True)
        ]

    def close(self) -> None:
        with ExitStack() as stack:  # all are closed, even if one fails to
            for entrant in self:
                stack.callback(entrant.close)


def is_one(agents: Field) -> bool:
    return isinstance(agents, str | Agent) or not isinstance(agents, Iterable) or callable(agents)


def entrants_of(agents: Field) -> list[Entrant]:
    """An entrant for each agent given. Agent objects that share a name are numbered."""
    if isinstance(agents, Mapping):
        return [replace(Entrant.of(given), name=str(name)) for name, given in agents.items()]
    several: Any = [agents] if is_one(agents) else agents
    entrants = [Entrant.of(given) for given in several]
    taken = {entrant.name for entrant in entrants if entrant.spec is not None}
    for entrant in entrants:
        if entrant.spec is None:
            entrant.name = unused_name(entrant.name, taken)
            taken.add(entrant.name)
    return entrants


def with_checkpoints(entrant: Entrant, most: int | None = None) -> list[Entrant]:
    """The entrants that one stands for. A run folder gives up to `most` checkpoints, then its result."""
    folder, spec = entrant.path, entrant.spec or ""
    if folder is None or not folder.is_dir() or spec.lower().endswith(specs.SEARCH):
        return [entrant]
    saved, final = list(RunFolder(folder).stages().items()), RunFolder(folder).result
    run = os.path.normpath(spec) if entrant.name == spec else entrant.name
    if final.is_file():
        result = digest(final)
        saved = [(steps, file) for steps, file in saved if digest(file) != result]
    if (most := most or 0) < len(saved):
        saved = [saved[i] for i in np.linspace(0, len(saved) - 1, most).round().astype(int)]
    stages = [Entrant(f"{run}@{steps}", str(file), run) for steps, file in saved]
    return [*stages, Entrant(run, entrant.source, run)] if final.is_file() or not stages else stages


def unused_name(name: str, taken: Iterable[str]) -> str:
    return next(new for n in count(1) if (new := name if n == 1 else f"{name}-{n}") not in taken)


def probes_of(entrants: Iterable[Entrant]) -> Probes:
    """What a worker elsewhere needs: the files that these load, or that a program's command mentions."""
    probes = Probes()
    for entrant in entrants:
        spec = entrant.spec or ""
        if spec.lower() == specs.EQUILIBRIUM:
            probes |= of_solution()
        names = [spec.rpartition(":")[0]]  # as in bot.py:Bot
        if spec.startswith(PROGRAM):
            names = shlex.split(spec.removeprefix(PROGRAM))
        elif entrant.file not in (None, *BUNDLED.values()):
            names = [str(entrant.file)]
        for file in filter(os.path.isfile, map(os.path.expanduser, names)):
            probes[f"the same file {file}"] = partial(digest, Path(file))
    return probes
