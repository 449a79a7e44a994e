"""What goes wrong when an agent is asked to move."""

import traceback

from crib_env.errors import CribError


class MoveError(CribError):
    """An agent crashed, hung or moved illegally when given a batch: at the view `index`, if that is known."""

    def __init__(self, message: str, index: int | None = None) -> None:
        super().__init__(message)
        self.index = index


def describe(error: BaseException) -> str:
    """An exception from someone else's code in one line, with the place that raised it."""
    frames = [f for f in traceback.extract_tb(error.__traceback__) if not f.filename.startswith("<frozen")]
    where = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error!s:.500}{'' if isinstance(error, SyntaxError) else where}"


def printable(text: str) -> str:
    """`text` with the characters that could steer a terminal written as escapes."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
