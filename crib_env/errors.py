"""The errors that a user's input can cause. Commands print them as one message and exit 2."""

import inspect
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np

P = ParamSpec("P")
R = TypeVar("R")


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


def switch(what: str, given: object) -> bool:
    """Text such as "no" would count as true, so a switch must be a bool."""
    if not isinstance(given, bool | np.bool_):
        raise CribError(f"{what} must be True or False, not {given!r:.40}.")
    return bool(given)


def flags_as_keywords(function: Callable[P, R]) -> Callable[P, R]:
    """For a function that stands for a command. Its switches are checked, and an error that names a flag says
    how to read it.
    """
    parameters = inspect.signature(function).parameters.values()
    switches = {p.name: p.default for p in parameters if p.annotation in (bool, bool | None)}

    @wraps(function)
    def checked(*args: P.args, **keywords: P.kwargs) -> R:
        for name, default in switches.items():
            if keywords.get(name, default) is not default:
                switch(name, keywords[name])
        try:
            return function(*args, **keywords)
        except CribError as error:
            if re.search(r"(?<!\S)--[a-z]", str(error)) and not hasattr(error, "__notes__"):
                error.add_note(
                    "In Python a flag is a keyword: --games 100 is games=100, and --resume resume=True."
                )
            raise

    return checked


def refusal_to_set(name: str) -> CribError:
    """Options are read when a game or an environment is made, so setting one afterwards is refused."""
    swap = " An environment with an opponent also has set_opponents." * (name == "opponent")
    return CribError(
        f"Cannot set {name!r}: options are fixed when a game or an environment is made. "
        f"Make a new one with the options that you want.{swap}"
    )


class FixedOptions:
    """A base class whose options can be read as attributes, but not set."""

    _fixed: frozenset[str] = frozenset()

    def _fix(self, **options: Any) -> None:
        vars(self).update(options, _fixed=self._fixed.union(options))

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._fixed:
            raise refusal_to_set(name)
        super().__setattr__(name, value)
