"""An agent that is another program, spoken to over the bot protocol."""

import json
import os
import shlex
import threading
from itertools import islice
from typing import Any

import numpy as np

from crib_agents.players.child import Child, ChildError
from crib_agents.players.failure import MoveError
from crib_agents.players.protocol import MAX_LINE, Request, read_reply, requests_for
from crib_env.agent import Agent
from crib_env.errors import CribError
from crib_env.jit import Array

_CHUNK = 64  # requests are written this many at a time, so that the program works while the rest are made


class ProgramAgent(Agent):
    """Runs `command` from its first move until `close`. Requests go out without waiting for replies."""

    keyed = True  # its generators are in another process

    def __init__(self, command: str, timeout: float) -> None:
        self.name = f"cmd:{command}"
        self._timeout = timeout
        self._child: Child | None = None
        self._lock = threading.RLock()  # replies carry no names, so threads must take turns
        try:
            self._words = [os.path.expanduser(word) for word in shlex.split(command)]
        except ValueError as error:
            raise CribError(f"Cannot read the command in {self.name}: {error}.") from None
        Child.check(self._words)

    def act(self, views: Array, keys: Array) -> Array:
        with self._lock:
            return self._act(views)

    def _act(self, views: Array) -> Array:
        actions: list[int] = []
        try:
            self._child = self._child or Child(self._words, self._timeout, MAX_LINE)
            self._exchange(self._child, views, actions)
        except BaseException as error:
            self.close(patience=0)  # its later replies would answer the wrong requests
            if isinstance(error, ChildError):
                raise MoveError(f"{self.name} {error}", min(len(actions), len(views) - 1)) from None
            raise
        return np.array(actions, np.int64)

    def _exchange(self, child: Child, views: Array, actions: list[int]) -> None:
        child.expect_silence()
        unsent = requests_for(views)
        requests: list[Request] = []
        while chunk := list(islice(unsent, _CHUNK)):
            child.send("".join(json.dumps(request) + "\n" for request in chunk).encode())
            requests += chunk
        for request, view in zip(requests, views, strict=True):
            line = child.read_line(many=len(views) - len(actions) > _CHUNK // 2)
            try:
                actions.append(read_reply(line, request, view))
            except CribError as error:
                reply = line.decode(errors="replace").strip()
                raise ChildError(f"gave the illegal reply {reply!r:.200}. {error}") from None
        child.expect_silence()

    def close(self, patience: float = 1.0) -> None:
        with self._lock:
            child, self._child = self._child, None
        if child is not None:
            child.stop(patience)

    def __getstate__(self) -> dict[str, Any]:
        """A copy starts a process of its own."""
        return {**vars(self), "_child": None, "_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.RLock())
