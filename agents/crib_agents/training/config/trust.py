"""A file may name code to run only if the user trusts it, or has named the same code themselves."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from crib_agents.players.failure import printable
from crib_agents.players.specs import runs_code
from crib_agents.training.config.schema import Config
from crib_env.errors import CribError


def code_in(config: Config) -> list[str]:
    """The programs, Python objects and classes that a run of `config` starts or imports."""
    agents = config.start_from, config.rival, *config.opponents
    module = config.network.module
    return [name for name in agents if name and runs_code(name)] + ([] if module is None else [module])


def refuse_unless_given(code: Iterable[str], given: Any, file: object) -> None:
    """Raise for any of `code` that is not among the settings that the user has `given`."""
    if strange := sorted(set(code) - set(_names(given))):
        raise CribError(
            f"{file} names {printable(', '.join(strange)):.200}, and using that runs its code. "
            "If you trust it, pass --trust-pickle (in Python, trust_pickle=True)."
        )


def _names(given: Any) -> Iterator[str]:
    if isinstance(given, str):
        yield from (given, given.removeprefix("opponents."))
    elif isinstance(given, Iterable):
        for item in given.items() if isinstance(given, Mapping) else given:
            yield from _names(item)
