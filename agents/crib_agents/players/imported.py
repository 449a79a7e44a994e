"""Agents and networks named as `module:attribute`. An agent gets a time limit, and a crash is reported."""

import importlib
import os
import signal
import sys
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import module_from_spec
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle
import numpy as np

from crib_agents.players import MoveError, Proxy
from crib_agents.policy.adapter import describe
from crib_env.agent import Agent, seeded
from crib_env.cards import CardsLike
from crib_env.errors import CribError, IllegalMoveError, unknown
from crib_env.jit import Array
from crib_env.seat import DRAWS, CardAgent, SeatView

_BY_PATH = "_crib_agent_"  # begins the name of a module that was imported by the path of its file


def is_named_by_path(module: str) -> bool:
    return module.startswith(_BY_PATH)


def import_attribute(spec: str) -> Any:
    """What `module:attribute` or `file.py:attribute` names."""
    source, _, attribute = spec.rpartition(":")
    try:
        with redirect_stdout(sys.stderr):
            module = _import(source)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{source}.".startswith(f"{error.name}."):
            raise CribError(f"There is no module {source} in this folder or on Python's path.") from None
        raise CribError(f"Cannot import {source}. {describe(error)}") from error
    try:
        return attrgetter(attribute)(module)
    except AttributeError:
        names = [name for name in vars(module) if not name.startswith("_")]
        raise unknown(f"attribute of {source}", attribute, names) from None


@seeded(0)  # so that every worker makes the same agent
def import_agent(spec: str, timeout: float) -> Agent:
    """The attribute may be an agent, or a class or function that makes one from no arguments."""
    found = import_attribute(spec)
    if isinstance(found, type) or (callable(found) and not _is_player(found)):
        try:
            with redirect_stdout(sys.stderr):
                found = found()
        except (Exception, SystemExit) as error:
            raise CribError(f"Cannot make an agent by calling {spec}(). {describe(error)}") from error
    if not _is_player(found):
        raise CribError(
            f"{spec} gives {found!r:.60}, which is not an agent. "
            "Subclass crib_env.CardAgent, and define discard(view) and play(view); or use crib_agents.wrap."
        )
    return ImportedAgent(found if isinstance(found, Agent) else _AsCardAgent(found), timeout)


def network_class(given: Any) -> type:
    """The torch module's class that `given` is, or names."""
    from torch import nn

    if isinstance(given, str) and ":" not in given:
        raise CribError(f"Name a network as file.py:Class or module:Class, not {given!r:.100}.")
    try:
        found = import_attribute(given) if isinstance(given, str) else given
    except CribError as error:
        if not (given.startswith("__main__:") or "<locals>" in given):
            raise
        raise CribError(
            f"{error} A class from a script, a notebook or a function must be given itself, as network=. For "
            "commands, put it in a file, and save the agent with module='file.py:Class'."
        ) from error.__cause__
    if not (isinstance(found, type) and issubclass(found, nn.Module)):
        raise CribError(f"A network must be a subclass of torch.nn.Module itself; {given!r:.100} is not.")
    return found


def _import(source: str) -> ModuleType:
    """A module by its name, or by the path of its file."""
    path = Path(source).expanduser().resolve() if source.endswith(".py") else None
    if path is not None and not path.is_file():
        raise ModuleNotFoundError(name=source)
    folder = os.getcwd() if path is None else str(path.parent)
    if folder not in sys.path:
        sys.path.append(folder)  # last, so that no file there can stand in for a library
    importlib.invalidate_caches()
    if path is None:
        return importlib.import_module(source)
    name = f"{_BY_PATH}{zlib.crc32(os.fsencode(path)):08x}"  # two folders may each hold a bot.py
    module = module_from_spec(ModuleSpec(name, loader := SourceFileLoader(name, str(path)), origin=str(path)))
    module.__file__ = str(path)
    sys.modules[name] = module
    cloudpickle.register_pickle_by_value(module)  # no other process could import it by that name
    loader.exec_module(module)
    return module


def _is_player(found: Any) -> bool:
    return isinstance(found, Agent) or all(callable(getattr(found, m, None)) for m in ("discard", "play"))


class _AsCardAgent(CardAgent):
    """For an object that has the two methods without being a CardAgent."""

    def __init__(self, player: Any) -> None:
        self._player = player

    def discard(self, view: SeatView) -> CardsLike:
        return self._player.discard(view)

    def play(self, view: SeatView) -> str:
        return self._player.play(view)


class _Overtime(BaseException):
    """Not an Exception, so that the agent's own `except Exception` lets it through."""


class ImportedAgent(Proxy):
    """Turns a crash or a hang of `inner` into a MoveError, and sends what it prints to standard error."""

    def __init__(self, inner: Agent, timeout: float) -> None:
        super().__init__(inner)
        self._timeout, self.keyed = timeout, False  # whatever it says, its code may use global generators

    def close(self) -> None:
        with redirect_stdout(sys.stderr):
            self.inner.close()

    def _ask(self, method: Callable[..., Array], views: Array, *keys: Array) -> Array:
        """Call `method` with a time limit, which for most agents covers the whole batch.

        A CardAgent is timed view by view. Its probabilities take DRAWS moves, and get the time of as many.
        """
        self.inner.name = self.name
        if not (isinstance(self.inner, CardAgent) and len(views)):
            with self._watch(None, self._timeout):
                return method(views, *keys)
        answers = []
        for i in range(len(views)):
            with self._watch(i, self._timeout if keys else DRAWS * self._timeout):
                answers.append(method(*(array[i : i + 1] for array in (views, *keys))))
        return np.concatenate(answers)

    @contextmanager
    def _watch(self, index: int | None, seconds: float) -> Iterator[None]:
        try:
            with _supervised(seconds):
                yield
        except _Overtime:
            message = f"made no move within {seconds:g} seconds. If it is only slow, raise --timeout."
            raise MoveError(f"{self.name} {message}", index or 0) from None
        except IllegalMoveError as error:
            raise MoveError(str(error), index) from None
        except (Exception, SystemExit) as error:
            raise MoveError(f"{self.name} crashed. {describe(error)}", index) from error


@contextmanager
def _supervised(seconds: float) -> Iterator[None]:
    """Limit the time and divert the output. Both belong to the whole process, so only the main thread may."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    with redirect_stdout(sys.stderr):
        if not hasattr(signal, "setitimer") or signal.getitimer(signal.ITIMER_REAL)[0]:  # none, or in use
            yield
            return
        previous = signal.signal(signal.SIGALRM, _raise_overtime)
        signal.setitimer(signal.ITIMER_REAL, seconds, seconds)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, previous)


def _raise_overtime(*_: object) -> None:
    raise _Overtime
