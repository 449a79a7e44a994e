"""Safetensors files with a JSON header and a checksum: policies, models and checkpoints. None runs code."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from crib_env.errors import CribError
from crib_env.files import FileKind
from crib_env.jit import Array
from crib_env.rules import is_whole

HEADER_KEY = "cribbage-rl"

# It changes a header and its tensors in place, and is told the path of their file.
Migration: TypeAlias = Callable[[dict[str, Any], dict[str, Array], Path], None]


class ForeignError(CribError):
    """A file that is not of the kind that was asked for, or has lost all signs of it."""


class DamagedError(CribError):
    """A file that was cut off or overwritten. Its argument says so, without advice."""

    def __str__(self) -> str:
        return f"{self.args[0]} Copy or download it again."


@dataclass(frozen=True)
class FileFormat:
    """One kind of file. Each of the `migrations` is for the files of that version or an earlier one."""

    kind: str
    version: int
    checksums_since: int
    max_bytes: int = 1 << 30
    migrations: Mapping[int, Migration] = field(default_factory=dict)

    @property
    def output(self) -> FileKind:
        """How to tell an earlier file of this kind, even one that is damaged."""
        header = rf'.{{8}}\{{"__metadata__":\{{"{HEADER_KEY}":"(\\.|[^"\\])*?\\"kind\\": \\"{self.kind}\\"'
        return FileKind(f"a {self.kind} file", header.encode())

    def pack(self, header: Mapping[str, Any], tensors: Mapping[str, Array]) -> bytes:
        """The same arguments always give the same bytes."""
        header = {"kind": self.kind, "format": self.version, **header}
        arrays = {name: np.ascontiguousarray(t) for name, t in tensors.items()}
        text = json.dumps(header | {"checksum": _checksum(header, arrays)}, sort_keys=True)
        return save(arrays, {HEADER_KEY: text})

    def unpack(self, path: Path) -> tuple[dict[str, Any], dict[str, Array]]:
        """The header and tensors of a file, as this version would have them."""
        try:
            self._check_outline(path)
            with safe_open(path, "numpy") as file:
                if (text := (file.metadata() or {}).get(HEADER_KEY)) is None:
                    raise self._foreign(path, "it is a safetensors file from another program")
                tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
        except OSError as error:
            raise CribError(f"Cannot read {path}: {error.strerror or error}.") from None
        except (SafetensorError, TypeError, AttributeError) as error:  # the last two: types that NumPy lacks
            raise DamagedError(f"{path} is cut off or damaged ({error}).") from None
        header = self._header(path, text, tensors)
        for latest, migrate in self.migrations.items():
            if header["format"] <= latest:
                migrate(header, tensors, path)
        return header, tensors

    def _check_outline(self, path: Path) -> None:
        if path.stat().st_size > self.max_bytes:
            raise CribError(
                f"{path} is larger than the limit of {self.max_bytes:,} bytes for a {self.kind} file."
            )
        with path.open("rb") as file:
            start = file.read(9)
        if len(start) < 9 or not any(start):  # a power cut can leave a file of zeros
            raise DamagedError(f"{path} is empty or cut off.")
        if start[8:] != b"{":
            raise self._foreign(path, "it is not in the safetensors format")

    def _header(self, path: Path, text: str, tensors: Mapping[str, Array]) -> dict[str, Any]:
        try:
            header = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise DamagedError(f"{path} is damaged: its header cannot be read ({error}).") from None
        if not isinstance(header, dict):
            raise DamagedError(f"{path} is damaged: its header is {header!r:.40}.")
        stored, found = header.pop("checksum", None), header.get("format")
        newer = is_whole(found, self.version + 1, 10**9) and (
            f"is in {self.kind} format {found}, newer than format {self.version}. Upgrade cribbage-rl."
        )
        if stored is not None and stored != _checksum(header, tensors):
            either = f" Or else it {newer}" if newer else ""
            raise DamagedError(f"{path} is damaged: its contents do not match its checksum.{either}")
        if header.get("kind") != self.kind:
            raise self._foreign(path, f"its kind is {header.get('kind')!r:.40}")
        if newer:
            raise CribError(f"{path} {newer}")
        if not is_whole(found, 1, self.version):
            raise DamagedError(f"{path} is damaged: its format is {found!r:.40}.")
        if stored is None and header["format"] >= self.checksums_since:
            raise DamagedError(f"{path} is damaged: its checksum is missing.")
        return header

    def _foreign(self, path: Path, reason: str) -> ForeignError:
        return ForeignError(f"{path} is not a {self.kind} file: {reason}.")


def under(prefix: str, tensors: Mapping[str, Array]) -> dict[str, Array]:
    """The tensors named `prefix/...`, without the prefix."""
    return {name.split("/", 1)[1]: t for name, t in tensors.items() if name.startswith(f"{prefix}/")}


def named(prefix: str, tensors: Mapping[str, Array]) -> dict[str, Array]:
    return {f"{prefix}/{name}": t for name, t in tensors.items()}


def check_tensors(tensors: Mapping[str, Array], shapes: Mapping[str, tuple[int, ...]] | None) -> None:
    """Check that the tensors are finite; and with `shapes`, that they are float32 of those names and shapes.

    An error's message is worded to follow "FILE is damaged:".
    """
    for name in sorted(tensors.keys() ^ shapes.keys()) if shapes else ():
        raise CribError(f"the tensor {name!r:.60} is {'missing' if name not in tensors else 'unknown'}.")
    for name, tensor in tensors.items():
        if shapes and (tensor.shape != shapes[name] or tensor.dtype != np.float32):
            raise CribError(f"{name} is {tensor.dtype} {tensor.shape}, not float32 {shapes[name]}.")
        if not np.isfinite(tensor).all():
            raise CribError(f"{name} holds numbers that are not finite.")


def _checksum(header: Mapping[str, Any], tensors: Mapping[str, Array]) -> str:
    """The SHA-256 of the header, and of each tensor's name, type, shape and bytes."""
    names = sorted(tensors)
    layout = [(name, tensors[name].dtype.name, tensors[name].shape) for name in names]
    digest = hashlib.sha256(json.dumps([header, layout], sort_keys=True).encode())
    for name in names:
        digest.update(tensors[name].data)
    return digest.hexdigest()
