"""Agents by name: baselines, policies, Python objects, and programs that speak the bot protocol."""

from crib_env.agent import Agent
from crib_env.errors import CribError


class Wrapper(Agent):
    """An agent that plays by asking another, whose name, rules and use of keys it takes."""

    def __init__(self, inner: Agent) -> None:
        self.inner, self.name, self.own_rules, self.keyed = inner, inner.name, inner.own_rules, inner.keyed


class MoveError(CribError):
    """An agent crashed, hung or moved illegally when given a batch: at the view `index`, if that is known."""

    def __init__(self, message: str, index: int | None = None) -> None:
        super().__init__(message)
        self.index = index


def printable(text: str) -> str:
    """`text` with the characters that could steer a terminal written as escapes."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
