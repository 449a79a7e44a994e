"""The errors that a user's input can cause. Commands print them as one message and exit 2."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class CribError(ValueError):
    """Bad input. The message names the cause and the fix."""


class IllegalMoveError(CribError):
    """A move that the rules forbid. The game is left as it was."""


def unknown(what: str, given: object, valid: Iterable[str]) -> CribError:
    """The error for a name that is not among `valid`, with the nearest one that is."""
    names = list(valid)
    nearest = get_close_matches(str(given)[:100].lower(), names, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return CribError(f"Unknown {what} {given!r:.100}.{hint} Choose from: {', '.join(names)}.")


@contextmanager
def within(where: str) -> Iterator[None]:
    """Say where in some input any error arose."""
    try:
        yield
    except CribError as error:
        raise CribError(f"{where}: {error}") from None


@contextmanager
def flags_as_keywords() -> Iterator[None]:
    """For a function that shares its messages with a command: say how to read the flags that they name."""
    try:
        yield
    except CribError as error:
        if re.search(r"(?<!\S)--[a-z]", str(error)) and not hasattr(error, "__notes__"):
            error.add_note(
                "In Python a flag is a keyword: --games 100 is games=100, and --resume resume=True."
            )
        raise
