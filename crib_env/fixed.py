"""Options are read when a game or an environment is made, so setting one afterwards is refused."""

from typing import Any

from crib_env.errors import CribError


def refusal_to_set(name: str) -> CribError:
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
