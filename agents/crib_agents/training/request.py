"""What a user asked `train` for, kept apart from the defaults and bundled configs that filled it in.

Only the user's own settings are worth a warning, and only code that they named themselves is trusted. And
defaults may change with a release, while the command that started a run must still resume it.
"""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from crib_agents.arena.roster import unused_name
from crib_agents.players import printable
from crib_agents.players.imported import network_class
from crib_agents.players.specs import is_sb3_model, load, path_named, runs_code, with_champion
from crib_agents.policy.agent import PolicyAgent
from crib_agents.policy.file import Policy, shape_of
from crib_agents.policy.network import UserNetwork
from crib_agents.process import say
from crib_agents.training.config import (
    DEFAULTS,
    FIELDS,
    RIVAL,
    SECTIONS,
    SELF,
    SNAPSHOTS,
    TEACHERS,
    Config,
    NetworkConfig,
    flat,
)
from crib_agents.training.config_file import Settings, bundled_configs, canonical, find_config
from crib_agents.training.folder import FREE_KEYS, TrainingFolder, differences, read_json
from crib_agents.training.games import league_warnings
from crib_env.agent import Agent
from crib_env.errors import CribError
from crib_env.files import PathLike
from crib_env.rules import Rules

REQUEST_FORMAT = 1  # of request.json
SCHEDULES = {"ppo.learning_rate": "ppo.final_learning_rate", "ppo.entropy": "ppo.final_entropy"}  # their ends
_FROM_THE_START = ("network.", "env.observation")  # start_from decides these
# These keys decide which opponents are really played. Only a user who gave one is warned about opponents.
_SHAPE_THE_LEAGUE = {"steps", "opponents", "env.games", "ppo.rollout_steps"}
_SHAPE_THE_LEAGUE |= {"league.snapshot_steps", "league.size", "league.focus"}

ConfigLike: TypeAlias = PathLike | Mapping[str, Any]
Changes: TypeAlias = Mapping[str, Any] | Sequence[str]  # values by name, or the texts of `--set`


class Notice(NamedTuple):
    key: str | None  # the setting that does nothing, if it is a single one
    text: str

    @classmethod
    def no_effect(cls, key: str, reason: str) -> "Notice":
        return cls(key, f"{key} has no effect, because {reason}.")


@dataclass(frozen=True)
class Request:
    source: str | None  # a file, the name of a bundled config, or None for the defaults
    overrides: Sequence[str] = ()
    live: Mapping[str, Any] = field(default_factory=dict)  # the caller's agents and classes, by their names
    from_dict: int = 0  # how many of the first overrides stand for a dict that was given as the config
    format: int | None = None  # of a config that states none, if that is not today's

    @classmethod
    def of(cls, config: ConfigLike, *changes: Changes) -> "Request":
        source, live = os.fspath(config) if isinstance(config, str | os.PathLike) else None, dict[str, Any]()
        own = list(_overrides(config, live)) if source is None else []
        overrides = [override for some in changes for override in _overrides(some, live)]
        return cls(source, own + overrides, live, len(own))

    def spec(self, out: PathLike | None, resume: bool = False, trusted: bool = False) -> "RunSpec":
        """The run to do. It goes by default in runs/, but a run's own config.yaml stands for that run."""
        source = Path(self.source or "run").expanduser()
        folder = TrainingFolder(source.parent if out is None else Path(out).expanduser())
        if out is None and not (source == folder.config and folder.about.exists()):
            folder = TrainingFolder(Path("runs", source.stem))
        begun = resume and folder.has_begun
        config = self.config_to_resume(folder, say) if begun else self.config()
        if not trusted:
            self.check_trust(config, folder.config if begun else None)
        return RunSpec(config, folder, resume, trusted, self.live, self.to_json())

    def config(self) -> Config:
        """The settings of a new run. Those that the user left to a config give way to those they chose."""
        settings, changed = Settings(self.source, self.overrides), self._changed()
        now = flat(settings.config(self.format))
        for first, last in SCHEDULES.items():  # none rises unasked
            if last not in settings or (first in changed and last not in self.given()):
                settings[last] = min(now[first], now[last])
        games = "evaluation.rival_games"  # without them, a run could not tell that it has made a policy worse
        if changed.get("start_from") and games not in self.given():
            settings[games] = now[games] or DEFAULTS[games]
        return settings.config(self.format)

    def config_to_resume(self, folder: TrainingFolder, say: Callable[[str], None]) -> Config:
        """The config of the run in `folder`. It raises if this request asks for a different run."""
        saved, stated = folder.read_config(), self._stated()
        keys = {key for key in FIELDS if saved.start_from is None or not key.startswith(_FROM_THE_START)}
        stored, asked, steps = read_json(folder.request), self.to_json(), saved.steps
        if isinstance(stated.get("steps"), int) and stated["steps"] >= steps:  # the same run, perhaps longer
            stored, asked, steps = _without(["steps"], stored), _without(["steps"], asked), stated["steps"]
            keys.remove("steps")
        if not stored:  # then only what the user gives now can tell another run from this one
            folder.refuse(differences(saved, self.config(), keys & stated.keys()))
        elif stored != asked:
            folder.refuse(differences(saved, self.config(), keys))
        with suppress(CribError):
            if newer := differences(saved, self.config(), keys):
                say(f"The run in {folder.path} keeps its own settings: {'; '.join(newer)}.")
        now = DEFAULTS | Settings(self.source, self.overrides)
        return folder.read_config([f"steps={steps}", *(f"{key}={json.dumps(now[key])}" for key in FREE_KEYS)])

    def to_json(self) -> dict[str, Any]:
        """The request as a run stores it, without the keys that may change when the run is resumed."""
        whole = {
            "format": REQUEST_FORMAT,
            "bundled": self._bundled,
            "file": self._stated(0),
            "set": self.overrides,
        }
        return _without(FREE_KEYS, whole)

    def check_trust(self, config: Config, file: object = None) -> None:
        """Raise if `config` names code that came from a file, and not from the user."""
        given = [Settings(None, self.overrides), list(self.live)]
        refuse_unless_given(code_in(config), given, file or self.source)

    def given(self) -> dict[str, Any]:
        """The settings that the user chose, by their whole names.

        They are the overrides, and whatever the user's own config changes from the defaults. A run's own
        config.yaml lists every key, so it is compared with the bundled config that the run began from.
        """
        usual = flat(Request(self._origin).config())
        own = {key: value for key, value in self._stated(self.from_dict).items() if value != usual.get(key)}
        return own | self._changed()

    def notices(self, config: Config, folder: TrainingFolder, trusted: bool, ranks: int = 1) -> list[Notice]:
        """The user's settings that do nothing in a run of `config` in `folder`."""
        with suppress(CribError):  # the run itself will report a bad start_from
            config, _ = RunSpec(config, folder, trusted=trusted, live=self.live).starting_point()
        stated, given, used, found = self._stated(), self.given(), flat(config), []
        with suppress(CribError):
            stated |= {k: v for k, v in Settings(str(folder.config)).items() if k in TEACHERS}
        if teachers := [key for key in TEACHERS if stated.get(key)]:
            found.append(Notice(None, f"Dropped {', '.join(teachers)}: every_move no longer has teachers."))
        for key in (key for key in stated if key in FIELDS):
            if config.start_from is not None and key.startswith(_FROM_THE_START) and stated[key] != used[key]:
                found.append(
                    Notice.no_effect(key, f"the run takes it from start_from, where it is {used[key]}")
                )
            elif key in given and (reason := config.why_unused(key, ranks)):
                found.append(Notice.no_effect(key, reason))
        if _SHAPE_THE_LEAGUE & given.keys():
            found += [Notice(None, text) for text in league_warnings(config, ranks)]
        return found

    def _stated(self, overrides: int | None = None) -> Settings:
        """The settings in the user's own file, with all the overrides or only so many."""
        return Settings(None if self._bundled else self.source, self.overrides[:overrides])

    def _changed(self) -> Settings:
        """The settings that were given beside the config."""
        return Settings(None, self.overrides[self.from_dict :])

    @property
    def _origin(self) -> str | None:
        """The bundled config behind a run's own config.yaml, if that is the source."""
        path = Path(self.source or "").expanduser()
        folder = TrainingFolder(path.parent)
        name = read_json(folder.request).get("bundled") if path == folder.config else None
        return next((str(file) for known, file in bundled_configs().items() if known == name), None)

    @property
    def _bundled(self) -> str | None:
        path = None if self.source is None else find_config(self.source).resolve()
        return next((name for name, file in bundled_configs().items() if file == path), None)


@dataclass(frozen=True)
class RunSpec:
    """A run to do. A name in its config that is also in `live` stands for that agent or class."""

    config: Config
    folder: TrainingFolder
    resume: bool = False
    trusted: bool = False  # whether the files that it names may run code
    live: Mapping[str, Any] = field(default_factory=dict)
    request: Mapping[str, Any] | None = None  # a new run keeps it, to know its command again

    def starting_point(self) -> tuple[Config, Policy | None]:
        """The config with the network and observation of its `start_from`, and that policy.

        The run takes its rules too, unless the config gives any. Once it has saved, it needs no policy.
        """
        config = self.config
        if config.start_from is None:
            return config, None
        observation: str
        if self.folder.states() and self.folder.has_begun:
            saved = self.folder.read_config()
            start, network, observation, rules = None, saved.network, saved.env.observation, saved.rules
        else:
            start = self._policy_named(config.start_from)
            observation, shape = start.network.encoder.name, shape_of(start.network)
            if isinstance(start.network, UserNetwork):
                shape["module"] = config.network.module or shape["module"]
                start = start.with_class(None)  # each rank finds its own
            else:
                shape |= {"kind": start.kind, "rule": start.rule and start.rule.name}
            network = NetworkConfig.model_validate(shape)
            rules = start.rules.to_json() if start.rules else config.rules
        env = config.env.model_copy(update={"observation": observation})
        rules = config.rules if "rules" in config.model_fields_set else rules
        return config.model_copy(update={"network": network, "env": env, "rules": rules}), start

    def _policy_named(self, name: str) -> Policy:
        if (agent := self.live.get(name)) is None:
            name = with_champion(name, self.folder.champion())
            if (path := path_named(name)) and is_sb3_model(path):
                raise CribError(
                    f"start_from must name a trained policy from crib train. {path} is a "
                    "Stable-Baselines3 model, with another network. It can be the rival or an opponent."
                )
            agent = load(name, trust_pickle=self.trusted, network=factory_of(self.config, self.live))
            agent.close()  # a policy needs nothing that its agent holds
        if not isinstance(agent, PolicyAgent):
            raise CribError(f"start_from must name a trained policy, not {agent.name!r}.")
        return agent.policy


def factory_of(config: Config, live: Mapping[str, Any]) -> type | None:
    """The class that `config` names as its network, if any."""
    module = config.network.module
    return None if module is None else network_class(live.get(module, module))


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


def _without(keys: Sequence[str], request: Any) -> Any:
    """A request in JSON, less these settings."""
    with suppress(TypeError, KeyError, AttributeError):  # a stored one may be missing, or damaged
        return request | {
            "file": {key: value for key, value in request["file"].items() if key not in keys},
            "set": [text for text in request["set"] if canonical(text.partition("=")[0]) not in keys],
        }
    return request


def _overrides(changes: Any, live: dict[str, Any]) -> Iterator[str]:
    """Changes as `--set` would give them, so that there is one way to read them."""
    if isinstance(changes, list | tuple) and all(isinstance(text, str) for text in changes):
        yield from changes
        return
    if not isinstance(changes, Mapping):
        raise CribError(f"Expected a config's name, a file or a dict of settings, not {changes!r:.60}.")
    for key, value in changes.items():
        if canonical(str(key)) in SECTIONS and isinstance(value, Mapping):
            yield from _overrides({f"{key}.{name}": item for name, item in value.items()}, live)
        else:
            yield f"{key}={json.dumps(_as_data(value, live), ensure_ascii=False)}"


def _as_data(value: Any, live: dict[str, Any]) -> Any:
    """`value` as a config file would hold it. An agent or a class becomes its name, and is put in `live`."""
    if isinstance(value, PolicyAgent) and isinstance(network := value.policy.network, UserNetwork):
        live.setdefault(network.module, network.factory)  # for a run that starts from it
    if isinstance(value, Agent):
        taken = [name for name, other in live.items() if other is not value]
        name = unused_name(value.name, [*taken, SELF, SNAPSHOTS, RIVAL])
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
