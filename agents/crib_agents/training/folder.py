"""A run folder in use: one run at a time, never overwritten, and each file written whole or not at all."""

import json
import os
import re
import socket
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import BaseFileLock

from crib_agents.arena.outputs import take_lock
from crib_agents.policy import CHAMPIONS, STRONGEST, RunFolder
from crib_agents.policy.file import Policy
from crib_agents.policy.tensorfile import DamagedError
from crib_agents.process import say
from crib_agents.training.config import Config, flat
from crib_agents.training.config_file import MAX_BYTES, Settings, dump_config
from crib_env.errors import CribError
from crib_env.files import PARTIAL, WriteError, read_text, write_whole
from crib_env.rules import is_whole

# These may differ when a run is resumed, though the last three can change how the weights are rounded.
FREE_KEYS = ("checkpoint_seconds", "env.threads", "threads", "device", "precision")

# The first release did not sort its default opponents. Runs that it started so must keep that order.
_FIRST_ORDER = {"self": 0.5, "snapshots": 0.15, "heuristic": 0.35}
_FIRST_ORDER_SAVED = "\nopponents:\n  self: 0.5\n  snapshots: 0.15\n  heuristic: 0.35\nrival: "


class TrainingFolder(RunFolder):
    _lock: BaseFileLock | None = None

    def claim(self, config: Config, resume: bool, request: Mapping[str, Any] | None = None) -> Config:
        """Take the folder for a new run, or with `resume` for the one that is here. Returns its config."""
        if self.path.is_file():
            raise CribError(f"{self.path} is a file. Name a folder with --out.")
        with self.writing():
            self.path.mkdir(parents=True, exist_ok=True)
            refusal = f"Another run is using {self.path}{self._holder()}. Stop it, or choose another --out."
            self._lock = take_lock(self.lock, refusal)
        with suppress(OSError):
            self.holder.write_text(f"process {os.getpid()} on {socket.gethostname()}")
        for partial in (*self.path.glob(f".*{PARTIAL}"), *self.checkpoints.glob(f".*{PARTIAL}")):
            with suppress(OSError):
                partial.unlink()  # left by a process that was killed
        found = self.contents()
        if found and not resume:
            raise CribError(
                f"{self.path} already holds a run ({found[0].name}). "
                "Add --resume to go on with it, choose another folder with --out, or delete this one."
            )
        if not found:
            with self.writing():
                self.request.unlink(missing_ok=True)
            if request is not None:
                self.write_json(self.request, request)
            self.write(self.config, dump_config(config).encode())
            return config
        if not self.has_begun:
            raise CribError(f"{self.path} holds a run but not its {self.config.name}. Choose another --out.")
        saved = self.read_config()
        longer = saved.model_copy(update={"steps": max(saved.steps, config.steps)})
        self.refuse(differences(longer, config))
        if _FIRST_ORDER_SAVED in self._config_text():
            return config.model_copy(update={"opponents": _FIRST_ORDER})
        return config

    def is_extended_by(self, steps: int, before: int) -> bool:
        """Whether so many `steps` make the run here a longer one. Its config.yaml may have been edited."""
        done = max(self.stages(), default=None)  # the last update always leaves a stage
        if done is not None and self.policy.exists() and self.states() and done - before < steps:
            return True
        longer = steps > self.read_config().steps
        if longer and self.policy.exists() and not self.states():
            raise CribError(
                f"The run cannot be extended without its {self.state}. "
                f"Start a new one from its result, with another --out and --set start_from={self.path}."
            )
        return longer

    def extend(self, steps: int, done: int) -> None:
        """Make a run that has `done` some steps an unfinished one of `steps`. Its result is still a stage."""
        extensions = [*read_json(self.about).get("extensions", ()), {"at": done, "to": steps}]
        with self.writing():
            self.policy.unlink(missing_ok=True)  # first, or a crash could leave it as the longer run's result
        if self.about.exists():
            self.write_about(extensions=extensions)
        text = re.sub(r"(?m)^steps:.*\n?", "", self._config_text())  # all else stays as it was
        self.write(self.config, f"{text.rstrip()}\nsteps: {steps}\n".encode())

    def is_finished(self, *, aloud: bool = False) -> bool:
        """Whether the run's policy is there, and whole."""
        if not self.policy.exists():
            return False
        try:
            Policy.read(self.policy)
        except DamagedError as error:
            if aloud:
                say(f"{error.args[0]} Making it again.")
            return False
        return True

    def write_about(self, **entries: Any) -> None:
        self.write_json(self.about, read_json(self.about) | entries)

    def refuse(self, found: Sequence[str]) -> None:
        """Raise if any `differences` were found from the run that is here."""
        if found:
            raise CribError(
                f"{self.path} holds a run with other settings: {'; '.join(found)}. "
                f"Go on with: crib train {self.config} --resume. Or choose another --out."
            )

    def read_config(self, overrides: Sequence[str] = ()) -> Config:
        return Settings(str(self.config), overrides).config()

    def steps_before(self) -> int:
        """Those of the policy that the run started from."""
        steps: Any = read_json(self.about).get("steps_before")
        return steps if is_whole(steps, 0, 2**62) else 0

    def champion(self) -> str:
        """The lasting name of what `champion` meant when the run here began, or means to a new one."""
        if self.about.exists():
            return str(read_json(self.about).get("champion", CHAMPIONS[0]))
        return CHAMPIONS[0] if self.has_begun and "\nsignal:" not in self._config_text() else STRONGEST

    def _config_text(self) -> str:
        return read_text(self.config, MAX_BYTES)

    def states(self) -> list[Path]:
        """The checkpoints that are here, the latest first."""
        return [path for path in (self.state, self.state_before) if path.exists()]

    def keep_state(self) -> None:
        """Make the latest checkpoint the one before too, so that another can replace it."""
        with self.writing():
            self.state_before.unlink(missing_ok=True)
            try:
                self.state_before.hardlink_to(self.state)
            except OSError:  # not every file system has links
                with suppress(FileNotFoundError):
                    self.state.rename(self.state_before)

    def release(self) -> None:
        if self._lock:
            with suppress(OSError):
                self.holder.unlink()
            self._lock.release()
            self._lock = None

    def write(self, path: Path, data: bytes) -> None:
        with self.writing():
            path.parent.mkdir(exist_ok=True)
            write_whole(path, data)

    def write_json(self, path: Path, document: Mapping[str, Any]) -> None:
        self.write(path, json.dumps(document, indent=2).encode())

    @contextmanager
    def writing(self) -> Iterator[None]:
        try:
            yield
        except (OSError, WriteError) as error:
            cause = str(error)
            if isinstance(error, OSError):
                cause = f"Cannot write to {self.path}: {error.strerror or error}."
            raise CribError(f"{cause} Any checkpoint is intact: mend the cause, then add --resume.") from None

    def _holder(self) -> str:
        with suppress(OSError, ValueError):
            return f" ({self.holder.read_text():.100})"
        return ""


def read_json(path: Path) -> dict[str, Any]:
    """The object in a file. It is empty if the file is missing or damaged."""
    with suppress(OSError, ValueError, TypeError, RecursionError):
        return {**json.loads(path.read_bytes())}
    return {}


def differences(saved: Config, config: Config, keys: Collection[str] | None = None) -> list[str]:
    """How `config` would make another run than `saved`, among `keys` or in all."""
    before, now = flat(saved), flat(config)
    return [
        f"{key} was {before[key]}, not {value}"
        for key, value in now.items()
        if value != before[key] and key not in FREE_KEYS and (keys is None or key in keys)
    ]


def read_seconds(folder: RunFolder) -> dict[int, float]:
    """The processor seconds that a run had taken, by steps. It is empty for a run that kept none."""
    with suppress(ValueError, KeyError, TypeError, AttributeError):
        stored = read_json(folder.timing)["seconds"]
        return {int(steps): float(seconds) for steps, seconds in stored.items()}
    return {}
