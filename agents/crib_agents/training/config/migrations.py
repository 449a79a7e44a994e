"""Bringing the settings of an older config format up to today's, one format at a time."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any, TypeAlias

Settings: TypeAlias = dict[str, Any]  # nested as in a file: without defaults, and not yet checked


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


# STEPS[n - 1] changes settings of format n, in place, into format n + 1. It may drop or rename keys.
STEPS: list[Callable[[Settings], None]] = [_from_1]
FORMAT = len(STEPS) + 1


def migrated(settings: Settings) -> Settings:
    """`settings` in today's format, which is also that of settings with no `format`."""
    if settings.get("format") not in range(1, FORMAT):
        return settings
    settings = deepcopy(settings)
    for step in STEPS[int(settings["format"]) - 1 :]:
        step(settings)
    return settings | {"format": FORMAT}
