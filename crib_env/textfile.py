"""Reading text files however they were saved: UTF-8, -16 or -32, with or without a BOM, any line ends."""

import codecs
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

from crib_env.errors import CribError

PathLike: TypeAlias = str | os.PathLike[str]

_BOMS = (  # UTF-32 comes first, since its little-endian mark begins with UTF-16's
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
)


def _as_windows_1252(error: Any) -> tuple[str, int]:
    """Bytes that are not UTF-8 are most likely accented letters from a Windows editor."""
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("crib_env.cp1252", _as_windows_1252)


def read_text(path: PathLike, max_bytes: int) -> str:
    """The whole text of a file of at most `max_bytes`, with every line end as a line feed."""
    with _reading(path) as file:
        data = file.read(max_bytes + 1)
        if len(data) > max_bytes:
            raise CribError(f"{path} is larger than the limit of {max_bytes:,} bytes. Is it the right file?")
        return _checked(_decoded(io.BytesIO(data), data).read(), path)


def read_pieces(path: PathLike, size: int) -> Iterator[str]:
    """The text of a file of any size, a line at a time. A line longer than `size` comes in pieces."""
    with _reading(path) as file, _decoded(file, file.peek(4)) as text:
        for piece in iter(lambda: text.readline(size), ""):
            yield _checked(piece, path).lstrip("\ufeff")  # joining files leaves their BOMs inside


@contextmanager
def _reading(path: PathLike) -> Iterator[io.BufferedReader]:
    try:
        with open(path, "rb") as file:
            yield file
    except OSError as error:
        raise CribError(f"Cannot read {path}: {error.strerror or error}. Check the path.") from None
    except UnicodeError:
        raise CribError(f"{path} is cut off or is not text. Save it again as UTF-8.") from None


def _decoded(file: io.BufferedReader | io.BytesIO, head: bytes) -> io.TextIOWrapper:
    for marks, encoding in _BOMS:
        if head.startswith(marks):
            return io.TextIOWrapper(file, encoding)
    if head[:2].count(0) == 1:  # UTF-16 without a BOM: one byte of an ASCII character is zero
        return io.TextIOWrapper(file, "utf-16-le" if head[0] else "utf-16-be")
    return io.TextIOWrapper(file, "utf-8-sig", "crib_env.cp1252")


def _checked(text: str, path: PathLike) -> str:
    if "\0" in text:
        raise CribError(f"{path} is not a text file. Is it the right file?")
    return text
