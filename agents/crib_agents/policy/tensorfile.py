"""Safetensors files with a JSON header and a checksum: policies, models and checkpoints. None runs code."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from crib_env.errors import CribError
from crib_env.files import FileKind
from crib_env.jit import Array
from crib_env.jsontext import parse_json
from crib_env.rules import is_whole

HEADER_KEY = "cribbage-rl"
_FIRST_WITH_CHECKSUM = {"policy": 5, "model": 3, "checkpoint": 4}  # formats, by kind


class ForeignError(CribError):
    """A file that is not of the kind that was asked for, or has lost all signs of it."""


class DamagedError(CribError):
    """A file that was cut off or overwritten. `fault` says so without advice."""

    def __init__(self, fault: str) -> None:
        super().__init__(f"{fault} Copy or download it again.")
        self.fault = fault

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return type(self), (self.fault,)


def output_of(kind: str) -> FileKind:
    """How to tell an earlier file of `kind`, even one that is damaged."""
    header = rf'.{{8}}\{{"__metadata__":\{{"{HEADER_KEY}":"(\\.|[^"\\])*?\\"kind\\": \\"{kind}\\"'
    return FileKind(f"a {kind} file", header.encode())


def pack(kind: str, version: int, header: Mapping[str, Any], tensors: Mapping[str, Array]) -> bytes:
    """The same arguments always give the same bytes."""
    header = {"kind": kind, "format": version, **header}
    arrays = {name: np.ascontiguousarray(t) for name, t in tensors.items()}
    text = json.dumps(header | {"checksum": _checksum(header, arrays)}, sort_keys=True)
    return save(arrays, {HEADER_KEY: text})


def unpack(path: Path, kind: str, version: int, max_bytes: int) -> tuple[dict[str, Any], dict[str, Array]]:
    """The header and tensors of a file of this `kind`, in format `version` or an earlier one."""
    try:
        _check_outline(path, kind, max_bytes)
        with safe_open(path, "numpy") as file:
            if (text := (file.metadata() or {}).get(HEADER_KEY)) is None:
                raise ForeignError(
                    f"{path} is not a {kind} file: it is a safetensors file from another program."
                )
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
    except OSError as error:
        raise CribError(f"Cannot read {path}: {error.strerror or error}.") from None
    except (SafetensorError, TypeError, AttributeError) as error:  # the last two: types that NumPy lacks
        raise DamagedError(f"{path} is cut off or damaged ({error}).") from None
    return _header(path, text, tensors, kind, version), tensors


def under(prefix: str, tensors: Mapping[str, Array]) -> dict[str, Array]:
    """The tensors named `prefix/...`, without the prefix."""
    return {name.split("/", 1)[1]: t for name, t in tensors.items() if name.startswith(f"{prefix}/")}


def named(prefix: str, tensors: Mapping[str, Array]) -> dict[str, Array]:
    return {f"{prefix}/{name}": t for name, t in tensors.items()}


def check_tensors(
    tensors: Mapping[str, Array],
    shapes: Mapping[str, tuple[int, ...]],
    types: Mapping[str, Any] | None = None,
) -> None:
    """Check the tensors' names, shapes and types, which are float32 unless `types` are given.

    An error's message is worded to follow "FILE is damaged:".
    """
    for name in sorted(tensors.keys() ^ shapes.keys()):
        raise CribError(f"the tensor {name!r:.60} is {'missing' if name in shapes else 'unknown'}.")
    for name, tensor in tensors.items():
        dtype = np.dtype(types[name] if types else np.float32)
        if tensor.shape != shapes[name] or tensor.dtype != dtype:
            raise CribError(f"{name} is {tensor.dtype} {tensor.shape}, not {dtype} {shapes[name]}.")
        if not np.isfinite(tensor).all():
            raise CribError(f"{name} holds numbers that are not finite.")


def _check_outline(path: Path, kind: str, max_bytes: int) -> None:
    if path.stat().st_size > max_bytes:
        raise CribError(f"{path} is larger than the limit of {max_bytes:,} bytes for a {kind} file.")
    with path.open("rb") as file:
        start = file.read(9)
    if len(start) < 9 or not any(start):  # a power cut can leave a file of zeros
        raise DamagedError(f"{path} is empty or cut off.")
    if start[8:] != b"{":
        raise ForeignError(f"{path} is not a {kind} file: it is not in the safetensors format.")


def _checksum(header: Mapping[str, Any], tensors: Mapping[str, Array]) -> str:
    """The SHA-256 of the header, and of each tensor's name, type, shape and bytes."""
    names = sorted(tensors)
    layout = [(name, tensors[name].dtype.name, tensors[name].shape) for name in names]
    digest = hashlib.sha256(json.dumps([header, layout], sort_keys=True).encode())
    for name in names:
        digest.update(tensors[name].data)
    return digest.hexdigest()


def _header(path: Path, text: str, tensors: Mapping[str, Array], kind: str, version: int) -> dict[str, Any]:
    try:
        header = parse_json(text)
    except CribError as error:
        raise DamagedError(f"{path} is damaged: its header cannot be read. {error}") from None
    if not isinstance(header, dict):
        raise DamagedError(f"{path} is damaged: its header is {header!r:.40}.")
    written = json.loads(text)  # with its keys and numbers as they were spelled
    stored, found = written.pop("checksum", None), header.get("format")
    fits = stored is not None and stored == _checksum(written, tensors)
    newer = is_whole(found, version + 1, 10**9) and (
        f"is in {kind} format {found}, newer than format {version}. Upgrade cribbage-rl."
    )
    if stored is not None and not fits:
        either = f" Or else it {newer}" if newer else ""
        raise DamagedError(f"{path} is damaged: its contents do not match its checksum.{either}")
    if header.get("kind") != kind:
        raise ForeignError(f"{path} is not a {kind} file: its kind is {header.get('kind')!r:.40}.")
    if newer:
        raise CribError(f"{path} {newer}")
    if not is_whole(found, 1, version):
        raise DamagedError(f"{path} is damaged: its format is {found!r:.40}.")
    if not fits and header["format"] >= _FIRST_WITH_CHECKSUM[kind]:
        raise DamagedError(f"{path} is damaged: its checksum is missing.")
    return header
