"""Agents by name: baselines, policies, Python objects, and programs that speak the bot protocol."""

import re
from collections.abc import Callable

from crib_env.agent import Agent
from crib_env.errors import CribError
from crib_env.jit import Array


class Wrapper(Agent):
    """An agent that plays by asking another, whose name, rules and use of keys it takes."""

    def __init__(self, inner: Agent) -> None:
        self.inner, self.name, self.own_rules, self.keyed = inner, inner.name, inner.own_rules, inner.keyed


class Proxy(Wrapper):
    """Plays just as `inner` does. It can be renamed or closed, and that leaves `inner` as it is."""

    def act(self, views: Array, keys: Array) -> Array:
        return self._ask(self.inner.act, views, keys)

    def sample(self, views: Array, keys: Array) -> Array:
        return self._ask(self.inner.sample, views, keys)

    def move_probabilities(self, views: Array) -> Array:
        return self._ask(self.inner.move_probabilities, views)

    def act_probabilities(self, views: Array) -> Array:
        return self._ask(self.inner.act_probabilities, views)

    def _ask(self, method: Callable[..., Array], views: Array, *keys: Array) -> Array:
        return method(views, *keys)


class MoveError(CribError):
    """An agent crashed, hung or moved illegally when given a batch: at the view `index`, if that is known."""

    def __init__(self, message: str, index: int | None = None) -> None:
        super().__init__(message)
        self.index = index


def printable(text: str) -> str:
    """`text` with the characters that could steer a terminal written as escapes."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def without_controls(text: str) -> str:
    """`text` with a plain space for every kind of space, and nothing that could steer a terminal."""
    return "".join(filter(str.isprintable, re.sub(r"\s", " ", text)))
