"""Bringing the settings of an older config format up to today's, one format at a time."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any, TypeAlias

Settings: TypeAlias = dict[str, Any]  # nested as in a file: without defaults, and not yet checked

# The keys of `signal` that format 3 drops.
TEACHERS = ["solver", "drills", "solver_iterations", "solver_after", "card_removal"]
TEACHERS += ["search_from", "discard_teacher", "hands"]


def _section(settings: Settings, name: str) -> Settings:
    """A section to read or change. One that is not a mapping is left for the schema to refuse."""
    section = settings.setdefault(name, {})
    return section if isinstance(section, dict) else {}


def _from_1(settings: Settings) -> None:
    """Format 1 had no keys for the board values, extra inputs or rule. Its other keys implied them."""
    env, network, signal = (_section(settings, name) for name in ("env", "network", "signal"))
    env.setdefault("board", "measured" if signal.get("kind") == "every_move" else "solved")
    built_in = network.get("module") is None
    if built_in and network.get("kind") == "afterstate" and env.get("observation") != "cards":
        network.setdefault("inputs", "look_ahead")
        network.setdefault("rule", "count_outs")


def _from_2(settings: Settings) -> None:
    """Format 2 had keys for the teachers of `every_move`, which now learns from its own play-outs alone."""
    for key in TEACHERS if "signal" in settings else ():
        _section(settings, "signal").pop(key, None)


# STEPS[n - 1] changes settings of format n, in place, into format n + 1. It may drop or rename keys.
STEPS: list[Callable[[Settings], None]] = [_from_1, _from_2]
FORMAT = len(STEPS) + 1


def migrated(settings: Settings) -> Settings:
    """`settings` in today's format, which is also that of settings with no `format`.

    The last step only drops keys, so it is taken for those too: a file from before formats may have them.
    """
    stated = settings.get("format", FORMAT)
    if stated not in range(1, FORMAT + 1):
        return settings
    settings = deepcopy(settings)
    for step in STEPS[min(int(stated), FORMAT - 1) - 1 :]:
        step(settings)
    return settings | {"format": FORMAT}
