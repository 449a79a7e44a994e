"""A run folder in use: one run at a time, never overwritten, and each file written whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from crib_agents.policy.run_folder import RunFolder
from crib_agents.training.config import Config
from crib_agents.training.configfile import dump_config, read_config
from crib_env.errors import CribError
from crib_env.files import PARTIAL, WriteError, write_whole

# These may differ when a run is resumed, though the last two can change how the weights are rounded.
FREE_KEYS = ("checkpoint_seconds", "env.threads", "threads", "device")


class TrainingFolder(RunFolder):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._lock = FileLock(self.lock, timeout=0)  # the system frees it however the process ends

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
        for partial in (*self.path.glob(f".*{PARTIAL}"), *self.checkpoints.glob(f".*{PARTIAL}")):
            with suppress(OSError):
                partial.unlink()  # left by a process that was killed
        found = self.contents()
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
        with self.writing():
            path.parent.mkdir(exist_ok=True)
            write_whole(path, data)

    @contextmanager
    def writing(self) -> Iterator[None]:
        try:
            yield
        except (OSError, WriteError) as error:
            cause = (
                f"Cannot write to {self.path}: {error.strerror or error}."
                if isinstance(error, OSError)
                else error
            )
            raise CribError(f"{cause} Any checkpoint is intact: mend the cause, then add --resume.") from None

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
