"""Writing a file whole or not at all. Everything that the project stores goes through here."""

import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from crib_env.errors import CribError
from crib_env.textfile import PathLike

PARTIAL = ".partial"  # ends the name of a file that is still being written


class WriteError(CribError):
    """A file could not be written. Whatever was at its path is still there."""


def is_stream(path: PathLike) -> bool:
    """Whether `path` is a device, a pipe, or a name such as /dev/stdout for a file that is open already."""
    opened = os.path.abspath(path).startswith(("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/"))
    return opened or (os.path.exists(path) and not os.path.isfile(path))


def write_whole(path: PathLike, data: bytes) -> None:
    with writing_whole(path) as file:
        file.write(data)


@contextmanager
def writing_whole(path: PathLike) -> Iterator[BinaryIO]:
    """A file that replaces `path` once the body ends without an error and its bytes are on the disk.

    A link is followed, and the old file's permissions are kept. A device or a pipe is written as it is.
    """
    try:
        if is_stream(path):
            with open(path, "wb") as file:
                yield file
            return
        target = Path(os.path.realpath(path))
        partial = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}{PARTIAL}")
        try:
            with partial.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            with suppress(OSError):
                partial.chmod(stat.S_IMODE(target.stat().st_mode))
            partial.replace(target)
        finally:
            with suppress(OSError):
                partial.unlink()
    except OSError as error:
        raise WriteError(f"Cannot write {path}: {error.strerror or error}.") from None
