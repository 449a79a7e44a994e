"""What a sweep is to do: read from a file or from keywords, and laid out as settings and runs."""

import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import prod
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, ValidationError, field_validator

from crib_agents.training import config_file
from crib_agents.training.config import Section
from crib_agents.training.config_file import MAPPINGS, all_of, canonical, explain, read_value
from crib_agents.training.request import ConfigLike, Request
from crib_env.errors import CribError, unknown, within
from crib_env.rules import is_whole

PLAN_FORMAT = 1
MAX_RUNS = 10_000
MAX_FOLDER_NAME = 80


@dataclass(frozen=True)
class Setting:
    """One row of the report: a way to train, which is run once for each seed."""

    name: str
    config: ConfigLike
    shared: Mapping[str, Any]
    changes: Mapping[str, Any]  # what sets it apart
    format: int | None = None  # of a config that states none

    @property
    def folder_name(self) -> str:
        """The name of its runs' folder. It depends on no other setting, so more can be added later."""
        safe = re.sub(r"[^a-z0-9.=_+-]+", "_", self.name.lower()).strip("._")
        if safe == self.name.replace(", ", "_") and 0 < len(safe) <= MAX_FOLDER_NAME:
            return safe
        return f"{safe[:MAX_FOLDER_NAME]}-{hashlib.sha256(self.name.encode()).hexdigest()[:6]}".lstrip("-")

    def request(self, **more: Any) -> Request:
        return replace(Request.of(self.config, self.shared, self.changes, more), format=self.format)


class SweepPlan(Section):
    """The keys of a sweep file."""

    format: Literal[1] = 1
    config: Any
    set: dict[str, Any] = Field(default_factory=dict)
    variants: dict[str, dict[str, Any] | None] = Field(default_factory=dict)
    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(default_factory=dict)
    seeds: list[Annotated[int, Field(ge=0, lt=2**63)]] = Field(default=[1, 2, 3], min_length=1)
    seconds: float | None = Field(default=None, gt=0, le=1e9)
    opponents: Any = "champion-1"
    games: int = Field(default=10_000, ge=1, le=10**9)
    curve_games: int = Field(default=2_000, ge=0, le=10**9)
    equilibrium: bool = False
    _blank: tuple[str, ...] = ()  # the keys that the sweep file names and gives no value

    @field_validator("games", "curve_games", mode="before")
    @classmethod
    def _spelled_as_in_a_config(cls, number: Any) -> Any:
        return read_value(number, [int]) if isinstance(number, str) else number

    @field_validator("seeds", mode="before")
    @classmethod
    def _counted_or_listed(cls, seeds: Any) -> Any:
        if isinstance(seeds, str) and "," in seeds:  # a list without its brackets
            return [read_value(seed, [int]) for seed in seeds.strip().removesuffix(",").split(",")]
        seeds = cls._spelled_as_in_a_config(seeds)
        if not isinstance(seeds, int | float | np.number):
            return seeds
        if not is_whole(seeds, 1, 2**63):
            raise CribError(
                f"Give the number of seeds, 1 or more, or a list of them such as 4,5,6 or [0], not {seeds}."
            )
        return range(1, min(int(seeds), MAX_RUNS + 1) + 1)

    @field_validator("variants", mode="before")
    @classmethod
    def _named_by_text(cls, variants: Any) -> Any:
        return {str(name): v for name, v in variants.items()} if isinstance(variants, Mapping) else variants

    def settings(self, name: str, format: int | None = None) -> list[Setting]:
        """Every variant at every point of the grid. `name` is for a sweep that has neither."""
        if max(len(self.variants), 1) * prod(map(len, self.grid.values())) * len(self.seeds) > MAX_RUNS:
            raise CribError(f"That is more than {MAX_RUNS:,} runs. Give fewer values or seeds.")
        settings = []
        for (variant, own), *values in product((self.variants or {"": {}}).items(), *self.grid.values()):
            point = dict(zip(self.grid, values, strict=True))
            labels = [variant, *(f"{key}={label(value)}" for key, value in point.items())]
            changes = {**(own or {}), **point}
            if "seed" in map(canonical, (*changes, *self.set)):
                raise CribError("A sweep sets each run's seed itself. List them under seeds (--seeds 1,2,3).")
            config = changes.pop("config", self.config)
            title = ", ".join(filter(None, labels)) or name
            settings.append(Setting(title, config, self.set, changes, format))
        _refuse_twins("seed", self.seeds)
        _refuse_twins("setting", (setting.folder_name for setting in settings))
        return settings

    def warnings(self, settings: Sequence[Setting]) -> Iterator[str]:
        """Of values that are missing or overridden. The grid overrides a variant, and both override `set`.

        Mappings are left out, since they may be merged instead.
        """
        for key in self._blank:
            yield f"{key} is empty in the sweep file, so the defaults are used."
        overridden = keys_of(self.set).intersection(*(keys_of(setting.changes) for setting in settings))
        for key in sorted(overridden.difference(MAPPINGS)):
            yield f"{key} under set has no effect, because every setting gives its own."
        gridded = keys_of({key: values[0] for key, values in self.grid.items()}).difference(MAPPINGS)
        for name, changes in self.variants.items():
            for key in sorted(keys_of(changes or {}) & gridded):
                yield f"{key} in the variant {name} has no effect, because the grid replaces it."


def keys_of(changes: Mapping[str, object]) -> set[str]:
    """The whole names of the settings that these change."""
    return set(Request.of({}, {key: value for key, value in changes.items() if key != "config"}).given())


def label(value: Any) -> str:
    """A value as a name shows it."""
    if isinstance(value, str | os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return f"{{{', '.join(f'{label(key)}: {label(item)}' for key, item in value.items())}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(label, value))}]"
    if isinstance(value, bool | None):
        return json.dumps(value)
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return getattr(value, "__name__", None) or getattr(value, "name", None) or str(value)


def read_plan(source: ConfigLike, given: Mapping[str, Any]) -> tuple[SweepPlan, str]:
    """The plan and its name. `source` is a sweep file, or else a config. What is `given` takes precedence."""
    name, file = "run", None
    if not isinstance(source, Mapping):
        name, path = Path(source).stem, Path(source).expanduser()
        file = path if path.is_file() else bundled_sweeps().get(os.fspath(source).lower())
    stored = None if file is None else _read_file(file)
    keys: dict[str, Any] = {"config": source} if stored is None else stored
    for key, value in given.items():
        if value is not None:
            merges = key == "set" and isinstance(keys.get(key), dict) and isinstance(value, Mapping)
            keys[key] = keys[key] | dict(value) if merges else value
    try:
        plan = SweepPlan.model_validate({"config": {}} | {k: v for k, v in keys.items() if v is not None})
    except ValidationError as error:
        in_file = {key: f"{file}, " for key in stored or () if given.get(key) is None}
        raise all_of(
            f"{in_file.get(str(p['loc'][0]), '')}{'.'.join(map(str, p['loc']))}: {explain(p)}"
            for p in error.errors()
        ) from None
    plan._blank = tuple(key for key, value in keys.items() if value is None)
    return plan, name


def bundled_sweeps() -> dict[str, Path]:
    folders = {path.parent for path in config_file.bundled_configs().values()}
    return {path.stem: path for folder in folders for path in sorted(folder.glob("sweeps/*.yaml"))}


def _read_file(path: Path) -> dict[str, Any] | None:
    """A sweep file's keys, or None for a training config, which has none of a sweep's own keys."""
    root = config_file.read_yaml(path)
    if not isinstance(root, dict):
        return None
    keys = {canonical(key): value for key, value in config_file.typed(root).items()}
    if not keys.keys() & {"config", "grid", "variants", "seeds"}:
        return None
    if isinstance(stated := keys.get("format"), int) and stated > PLAN_FORMAT:
        raise CribError(f"{path} is in sweep format {stated}, newer than {PLAN_FORMAT}. Upgrade cribbage-rl.")
    if strangers := [key for key in root if canonical(key) not in SweepPlan.model_fields]:
        raise all_of(
            f"{key.place}: {unknown('key', key, SweepPlan.model_fields)} A run's settings go under set."
            for key in strangers
        )
    with within(str(path)):
        _refuse_twins("key", (canonical(key) for key in root))
    return keys


def _refuse_twins(what: str, items: Iterable[object]) -> None:
    for item, times in Counter(items).items():
        if times > 1:
            raise CribError(f"The {what} {item} is given twice. Keep one.")
