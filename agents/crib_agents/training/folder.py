"""A run folder: one run at a time, never overwritten, and each file written whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from crib_agents.players.specs import RUN_POLICY
from crib_agents.training.config import Config
from crib_agents.training.configfile import dump_config, read_config
from crib_env.errors import CribError

# These may differ when a run is resumed, though the last two can change how the weights are rounded.
FREE_KEYS = ("checkpoint_seconds", "threads", "device")


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.yaml"
        self.about = path / "run.json"
        self.policy = path / RUN_POLICY  # written last, so it marks a finished run
        self.checkpoints = path / "checkpoints"
        self.state = self.checkpoints / "resume.safetensors"
        self.curves = path / "tensorboard"
        self._lock = FileLock(path / ".lock", timeout=0)  # the system frees it however the process ends

    def checkpoint(self, steps: int) -> Path:
        return self.checkpoints / f"step-{steps:012d}.safetensors"

    def claim(self, config: Config, resume: bool) -> None:
        """Take the folder for a new run, or with `resume` for the same run as before."""
        if self.path.is_file():
            raise CribError(f"{self.path} is a file. Name a folder with --out.")
        with self.writing():
            self.path.mkdir(parents=True, exist_ok=True)
            try:
                self._lock.acquire()
            except Timeout:
                raise CribError(
                    f"Another run is using {self.path}. Stop it, or choose another --out."
                ) from None
        ours = self.config, self.policy, self.state, self.about, *self.checkpoints.glob("step-*")
        found = [path for path in ours if path.exists()]
        if found and not resume:
            raise CribError(
                f"{self.path} already holds a run ({found[0].name}). "
                "Add --resume to go on with it, choose another folder with --out, or delete this one."
            )
        if found:
            self._check_same(config)
        else:
            self.write(self.config, dump_config(config).encode())

    def read_config(self) -> Config:
        return read_config(Config, str(self.config))

    def release(self) -> None:
        self._lock.release()

    def write(self, path: Path, data: bytes) -> None:
        partial = path.with_name(f".{path.name}.partial")
        with self.writing():
            try:
                path.parent.mkdir(exist_ok=True)
                with partial.open("wb") as file:
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
                partial.replace(path)
            finally:
                with suppress(OSError):
                    partial.unlink()

    @contextmanager
    def writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise CribError(
                f"Cannot write to {self.path}: {error.strerror or error}. "
                "Any checkpoint there is intact: mend the cause, then add --resume."
            ) from None

    def _check_same(self, config: Config) -> None:
        if not self.config.exists():
            raise CribError(f"{self.path} holds a run but not its {self.config.name}. Choose another --out.")
        before, now = _flat(self.read_config()), _flat(config)
        changes = [
            f"{k} was {before[k]}, not {v}" for k, v in now.items() if v != before[k] and k not in FREE_KEYS
        ]
        if changes:
            raise CribError(
                f"{self.path} holds a run with other settings: {'; '.join(changes)}. "
                f"Go on with: crib train {self.config} --resume. Or choose another --out."
            )


def _flat(config: Config) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in config:
        flat |= {f"{key}.{k}": v for k, v in value} if hasattr(value, "model_dump") else {key: value}
    return flat
