"""What a user asked `crib train` for, kept apart from the defaults and bundled configs that filled it in.

Those may change with a release. The command that started a run must still resume it, with its own settings.
"""

import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from pydantic import BaseModel

from crib_agents.arena.roster import unused_name
from crib_agents.policy.agent import PolicyAgent
from crib_agents.policy.user_network import UserNetwork
from crib_agents.training.config import SCHEDULES, TEACHERS, Config
from crib_agents.training.config_file import (
    bundled_configs,
    canonical,
    code_in,
    find_config,
    read_config,
    read_settings,
    refuse_unless_given,
)
from crib_agents.training.folder import FREE_KEYS, TrainingFolder, changes, flat
from crib_agents.training.league import SELF, SNAPSHOTS
from crib_agents.training.start import starting_point
from crib_agents.training.unused import Notice, notices
from crib_env.agent import Agent
from crib_env.errors import CribError
from crib_env.files import PathLike
from crib_env.rules import Rules

FORMAT = 1
ConfigLike: TypeAlias = PathLike | Mapping[str, Any]
_FROM_THE_START = ("network.", "env.observation")  # start_from decides these


@dataclass(frozen=True)
class Request:
    source: str | None  # a file, the name of a bundled config, or None for the defaults
    overrides: Sequence[str] = ()
    live: Mapping[str, Any] = field(default_factory=dict)  # the caller's agents and classes, by their names
    from_dict: int = 0  # how many of the first overrides stand for a dict that was given as the config
    format: int | None = None  # of a config that states none, if that is not today's

    @classmethod
    def of(cls, config: ConfigLike, *changes: Mapping[str, Any]) -> "Request":
        """A request from a config and dicts of changes, as Python callers give them."""
        source = os.fspath(config) if isinstance(config, str | os.PathLike) else None
        live: dict[str, Any] = {}
        overrides = [
            f"{key}={json.dumps(_as_data(value, live), ensure_ascii=False)}"
            for settings in ((config, *changes) if source is None else changes)
            for key, value in _by_whole_name(settings)
        ]
        return cls(source, overrides, live, 0 if source is not None else len(list(_by_whole_name(config))))

    def config(self) -> Config:
        """The settings of a new run. Those that the user left to a config give way to those they chose."""
        config = read_config(Config, self.source, self.overrides, self.format)
        now, given, changed, implied = flat(config), self.given(), self._changed(), {}
        for first, last in ((f"ppo.{first}", f"ppo.{last}") for first, last in SCHEDULES.items()):
            if first in changed and last not in given:
                implied[last] = min(now[first], now[last])
        if changed.get("start_from") and "evaluation.rival_games" not in given:
            # Without these games, a run could not tell that it has made the policy worse.
            implied["evaluation.rival_games"] = (
                config.evaluation.rival_games or Config().evaluation.rival_games
            )
        more = [f"{key}={value}" for key, value in implied.items() if value != now[key]]
        return read_config(Config, self.source, [*self.overrides, *more], self.format) if more else config

    def check_trust(self, config: Config, file: object = None) -> None:
        """Raise if `config` names code that came from a file, and not from the user."""
        given = [read_settings(Config, None, self.overrides, self.format), list(self.live)]
        refuse_unless_given(code_in(config), given, file or self.source)

    def given(self) -> dict[str, Any]:
        """The settings that the user chose, by their whole names.

        They are the overrides, and whatever the user's own config changes from the defaults. A run's own
        config.yaml lists every key, so it is compared with the bundled config that the run began from.
        """
        usual = flat(read_config(Config, self._origin))
        own = {key: value for key, value in self._stated(self.from_dict).items() if value != usual.get(key)}
        return own | self._changed()

    def notices(self, config: Config, folder: TrainingFolder, trusted: bool, ranks: int = 1) -> list[Notice]:
        """The user's settings that do nothing in a run of `config` in `folder`."""
        with suppress(CribError):  # the run itself will report a bad start_from
            config, _ = starting_point(config, folder, self.live, folder.champion(), trusted)
        used = flat(config)
        replaced = {
            key: Notice.no_effect(key, f"the run takes it from start_from, where it is {used[key]}")
            for key, value in self._stated(len(self.overrides)).items()
            if config.start_from is not None and key.startswith(_FROM_THE_START) and value != used[key]
        }
        others = notices(config, [key for key in self.given() if key not in replaced], ranks)
        return [*self._dropped(folder), *replaced.values(), *others]

    def _dropped(self, folder: TrainingFolder) -> Iterator[Notice]:
        """The teachers that this request names, or that the run in `folder` had."""
        stated = self._stated(len(self.overrides))
        with suppress(CribError):
            stated |= flat(read_settings(Config, str(folder.config))) if folder.config.is_file() else {}
        if used := [key for name in TEACHERS if stated.get(key := f"signal.{name}")]:
            yield Notice(None, f"Dropped {', '.join(used)}: every_move no longer has teachers.")

    def to_json(self) -> dict[str, Any]:
        """The request as a run stores it, without the keys that may change when the run is resumed."""
        own = self._stated(0)
        return {
            "format": FORMAT,
            "bundled": self._bundled,
            "file": {key: value for key, value in own.items() if key not in FREE_KEYS},
            "set": [text for text in self.overrides if canonical(text.partition("=")[0]) not in FREE_KEYS],
        }

    def config_to_resume(self, folder: TrainingFolder, say: Callable[[str], None]) -> Config:
        """The config to run in `folder`: that of the run that is there, or a new one if there is none.

        It raises if this request asks for a different run from the one that is there.
        """
        if not folder.config.is_file():
            return self.config()
        saved = folder.read_config()
        keys = {key for key in flat(saved) if saved.start_from is None or not key.startswith(_FROM_THE_START)}
        given = self._stated(len(self.overrides))
        stored, asked, steps = folder.read_request(), self.to_json(), saved.steps
        if isinstance(given.get("steps"), int) and given["steps"] >= steps:  # the same run, perhaps longer
            stored, asked, steps = _without_steps(stored), _without_steps(asked), given["steps"]
            keys.remove("steps")
        if stored is None:  # then only what the user gives now can tell another run from this one
            folder.refuse(changes(saved, self.config(), keys & given.keys()))
        elif stored != asked:
            folder.refuse(changes(saved, self.config(), keys))
        with suppress(CribError):
            if newer := changes(saved, self.config(), keys):
                say(f"The run in {folder.path} keeps its own settings: {'; '.join(newer)}.")
        now = flat(Config()) | flat(read_settings(Config, self.source, self.overrides, self.format))
        return folder.read_config([f"steps={steps}", *(f"{key}={json.dumps(now[key])}" for key in FREE_KEYS)])

    def _stated(self, overrides: int) -> dict[str, Any]:
        """The settings in the user's own file, with the first `overrides` of the overrides applied."""
        source = None if self._bundled else self.source
        return flat(read_settings(Config, source, self.overrides[:overrides], self.format))

    def _changed(self) -> dict[str, Any]:
        """The settings that were given beside the config."""
        return flat(read_settings(Config, None, self.overrides[self.from_dict :], self.format))

    @property
    def _origin(self) -> str | None:
        """The bundled config behind a run's own config.yaml, if that is the source."""
        path = Path(self.source or "").expanduser()
        folder = TrainingFolder(path.parent)
        stored = folder.read_request() if path == folder.config else None
        name = stored.get("bundled") if isinstance(stored, dict) else None
        return str(bundled_configs()[name]) if name in list(bundled_configs()) else None

    @property
    def _bundled(self) -> str | None:
        path = None if self.source is None else find_config(self.source).resolve()
        return next((name for name, file in bundled_configs().items() if file == path), None)


def _without_steps(request: Any) -> Any:
    with suppress(TypeError, KeyError, AttributeError):  # it may be unknown, or damaged
        return request | {
            "file": {key: value for key, value in request["file"].items() if key != "steps"},
            "set": [text for text in request["set"] if canonical(text.partition("=")[0]) != "steps"],
        }
    return request


def _by_whole_name(settings: Any) -> Iterator[tuple[str, Any]]:
    if not isinstance(settings, Mapping):
        raise CribError(f"Expected a config's name, a file or a dict of settings, not {settings!r:.60}.")
    for key, value in settings.items():
        known = Config.model_fields.get(canonical(str(key)))
        if known is not None and isinstance(known.default, BaseModel) and isinstance(value, Mapping):
            yield from ((f"{key}.{name}", item) for name, item in value.items())
        else:
            yield str(key), value


def _as_data(value: Any, live: dict[str, Any]) -> Any:
    """`value` as a config file would hold it. An agent or a class becomes its name, and is put in `live`."""
    if isinstance(value, PolicyAgent) and isinstance(network := value.policy.network, UserNetwork):
        live.setdefault(network.module, network.factory)  # for a run that starts from it
    if isinstance(value, Agent):
        taken = [name for name, other in live.items() if other is not value]
        name = unused_name(value.name, [*taken, SELF, SNAPSHOTS, "rival"])
        live[name] = value
        return name
    if isinstance(value, type):
        live[name := f"{value.__module__}:{value.__qualname__}"] = value
        return name
    if isinstance(value, Mapping):
        return {str(_as_data(key, live)): _as_data(item, live) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_data(item, live) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Rules):
        return value.to_json()
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, str | int | float | None):
        return value
    raise CribError(
        f"A config cannot hold {value!r:.60}. Give a network as its class, with network.args; "
        "crib_agents.wrap makes an opponent of a policy."
    )
