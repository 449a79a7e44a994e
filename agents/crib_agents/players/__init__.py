"""Agents by name: baselines, policies, Python objects, and programs that speak the bot protocol."""

from crib_env.errors import CribError


class MoveError(CribError):
    """An agent crashed, hung or moved illegally when given a batch: at the view `index`, if that is known."""

    def __init__(self, message: str, index: int | None = None) -> None:
        super().__init__(message)
        self.index = index


def printable(text: str) -> str:
    """`text` with the characters that could steer a terminal written as escapes."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
