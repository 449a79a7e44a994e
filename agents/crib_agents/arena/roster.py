"""Who takes part: the agents' names, where they come from, and the loaded agents."""

import hashlib
import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from crib_agents.players.specs import SEARCH, TIMEOUT, load, path_named
from crib_agents.policy.run_folder import RunFolder
from crib_env.agent import Agent


@dataclass(frozen=True)
class Entrant:
    name: str
    spec: str
    run: str | None = None  # the run folder that it is a stage of

    @property
    def file(self) -> Path | None:
        path = path_named(self.spec)
        return RunFolder(path).policy if path is not None and path.is_dir() else path


class Roster:
    """Loads each entrant when it is first needed. A pickled copy loads its own, so one can go to a worker."""

    def __init__(
        self, entrants: Sequence[Entrant], *, trust_pickle: bool = False, timeout: float = TIMEOUT
    ) -> None:
        self.entrants = list(entrants)
        self._trust_pickle, self._timeout = trust_pickle, timeout
        self._agents: dict[int, Agent] = {}

    def __getitem__(self, index: int) -> Agent:
        if index not in self._agents:
            entrant = self.entrants[index]
            self._agents[index] = load(entrant.spec, trust_pickle=self._trust_pickle, timeout=self._timeout)
            self._agents[index].name = entrant.name
        return self._agents[index]

    def describe(self) -> list[dict[str, Any]]:
        """What a report says of each entrant. It loads them all, so a bad name stops us before any game."""
        return [
            {
                "name": entrant.name,
                "run": entrant.run,
                "steps": getattr(self[i], "steps", None),
                "sha256": None if entrant.file is None else _digest(entrant.file),
            }
            for i, entrant in enumerate(self.entrants)
        ]

    def close(self) -> None:
        with ExitStack() as stack:  # all are closed, even if one fails to
            while self._agents:
                stack.callback(self._agents.popitem()[1].close)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_agents": {}}


def with_checkpoints(spec: str, most: int | None = None) -> list[Entrant]:
    """The entrants that `spec` stands for: if a run folder, `most` of its checkpoints and then its result."""
    folder = path_named(spec)
    if folder is None or not folder.is_dir() or spec.lower().endswith(SEARCH):
        return [Entrant(spec, spec)]
    saved, run, final = (
        list(RunFolder(folder).stages().items()),
        os.path.normpath(spec),
        RunFolder(folder).policy,
    )
    if final.is_file():
        digest = _digest(final)
        saved = [(steps, file) for steps, file in saved if _digest(file) != digest]
    if most is not None and most < len(saved):
        saved = [saved[i] for i in np.linspace(0, len(saved) - 1, most).round().astype(int)]
    stages = [Entrant(f"{run}@{steps}", str(file), run) for steps, file in saved]
    return [*stages, Entrant(run, spec, run)] if final.is_file() or not stages else stages


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
