"""What a user asked `crib train` for, kept apart from the defaults and bundled configs that filled it in.

Those may change with a release. The command that started a run must still resume it, with its own settings.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from crib_agents.training.config import Config
from crib_agents.training.configfile import bundled_configs, find_config, read_config, read_settings
from crib_agents.training.configvalues import canonical
from crib_agents.training.folder import FREE_KEYS, TrainingFolder, changes, flat
from crib_env.errors import CribError

FORMAT = 1
_FROM_THE_START = ("network.kind", "network.width", "env.observation")  # start_from decides these


@dataclass(frozen=True)
class Request:
    source: str  # a file, or the name of a bundled config
    overrides: Sequence[str] = ()

    def config(self) -> Config:
        """The settings of a new run."""
        return read_config(Config, self.source, self.overrides)

    def to_json(self) -> dict[str, Any]:
        """It leaves out the keys that may change when a run is resumed."""
        own = {} if self._bundled else flat(read_settings(Config, self.source))
        return {
            "format": FORMAT,
            "bundled": self._bundled,
            "file": {key: value for key, value in own.items() if key not in FREE_KEYS},
            "set": [text for text in self.overrides if canonical(text.partition("=")[0]) not in FREE_KEYS],
        }

    def config_to_resume(self, folder: TrainingFolder, say: Callable[[str], None]) -> Config:
        """The settings of the run in `folder`, if this asks for that run, and else those of a new one."""
        if not folder.config.is_file():
            return self.config()
        saved = folder.read_config()
        keys = flat(saved).keys() - (() if saved.start_from is None else _FROM_THE_START)
        stored = folder.read_request()
        if stored is None:  # then only what the user gives now can tell another run from this one
            given = read_settings(Config, None if self._bundled else self.source, self.overrides)
            folder.refuse(changes(saved, self.config(), keys & flat(given).keys()))
        elif stored != self.to_json():
            folder.refuse(changes(saved, self.config(), keys))
        with suppress(CribError):
            if newer := changes(saved, self.config(), keys):
                say(f"The run in {folder.path} keeps its own settings: {'; '.join(newer)}.")
        now: Mapping[str, Any] = flat(Config()) | flat(read_settings(Config, self.source, self.overrides))
        return folder.read_config([f"{key}={json.dumps(now[key])}" for key in FREE_KEYS])

    @property
    def _bundled(self) -> str | None:
        path = find_config(self.source).resolve()
        return next((name for name, file in bundled_configs().items() if file == path), None)
