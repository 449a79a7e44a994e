"""JSON from outside: strict about what is ambiguous, lenient about spelling, and bounded in cost."""

import json
import re
from collections.abc import Collection, Iterator
from decimal import Decimal
from itertools import accumulate, chain
from typing import Any

from crib_env.errors import CribError, unknown
from crib_env.files import PathLike, read_pieces
from crib_env.rules import is_whole

MAX_DEPTH = 20
MAX_DIGITS = 30

_ESCAPE = re.compile(r"\\.")
_STEPS = {ord("["): 1, ord("{"): 1, ord("]"): -1, ord("}"): -1}
_NOT_BRACKETS = bytes(byte for byte in range(256) if byte not in _STEPS)
_BETWEEN_ITEMS = re.compile(r"[\s,]*")
_NUMBER = re.compile(r"\+?(\d+(_\d+)*|\d{1,3}(,\d{3})+)(\.\d*)?([eE][+-]?\d{1,3})?")


class JsonSyntaxError(CribError):
    """A syntax error in JSON, `lines_in` lines after the line on which the text begins."""

    def __init__(self, message: str, lines_in: int = 0) -> None:
        super().__init__(message)
        self.lines_in = lines_in


def parse_json(text: str) -> Any:
    """One JSON value. Keys come back in lower case, and numbers such as `1e2` or `121.0` as integers."""
    if max(_depths(text), default=0) > MAX_DEPTH:
        raise CribError(f"The JSON is nested deeper than the limit of {MAX_DEPTH} levels.")
    try:
        return json.loads(text, object_pairs_hook=_object, parse_float=_number, parse_int=_number)
    except json.JSONDecodeError as error:
        if error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated"):
            raise CribError(f"The JSON is cut off after {text.rstrip()[-30:]!r}.") from None
        near = text[max(0, error.pos - 20) : error.pos + 20].strip()
        before = text[: error.pos].rstrip() if "delimiter" in error.msg else text[: error.pos]
        raise JsonSyntaxError(f"Not valid JSON near {near!r}: {error.msg}.", before.count("\n")) from None


def split_json(path: PathLike, max_chars: int) -> Iterator[tuple[int, str]]:
    """The text of each value in a JSON Lines file, or in a file that is one list, with its first line."""
    pieces = read_pieces(path, max_chars + 1)
    for number, piece in enumerate(pieces, 1):
        if piece.strip():
            split = _split_list if piece.lstrip().startswith("[") else _split_lines
            yield from split(path, chain([piece], pieces), number, max_chars)


def placed(error: CribError, path: PathLike, line: int, item: str = "") -> CribError:
    """`error` with its place, given the `line` on which the value that caused it begins."""
    line += error.lines_in if isinstance(error, JsonSyntaxError) else 0
    return CribError(f"{path}, line {line}{item}: {error}")


def _split_lines(
    path: PathLike, pieces: Iterator[str], start: int, max_chars: int
) -> Iterator[tuple[int, str]]:
    """Split JSON Lines into values. One value may be spread over several lines."""
    lines: list[str] = []
    first = depth = size = 0
    for number, line in enumerate(pieces, start):
        if len(line) > max_chars:
            raise CribError(f"{path}, line {number}: longer than the limit of {max_chars:,} characters.")
        if not (lines or line.strip()):
            continue
        if lines and line.startswith("{") and '"format"' in line.lower():  # the one before was cut off
            yield first, "".join(lines)
            lines = []
        if not lines:
            first, depth, size = number, 0, 0
        lines.append(line)
        size += len(line)
        if size > max_chars:
            raise placed(_endless(max_chars), path, first)
        depth += [0, *_depths(line)][-1]
        if depth <= 0:
            yield first, "".join(lines)
            lines = []
    if lines:
        yield first, "".join(lines)


def _split_list(
    path: PathLike, pieces: Iterator[str], line: int, max_chars: int
) -> Iterator[tuple[int, str]]:
    """The list may be of any length, even on one line. More lists or values may follow it."""
    text, at, inside = "", 0, False
    while True:
        if len(text) - at <= max_chars and (more := _take(pieces, 2 * max_chars)):
            text, at = text[at:] + more, 0
        if at == len(text):
            break
        if text[at] == "[]"[inside]:
            end, inside = at + 1, not inside
        elif (end := _BETWEEN_ITEMS.match(text, at).end()) == at:  # type: ignore[union-attr]
            try:
                end = _end_of_value(text, at, max_chars)
            except CribError as error:
                raise placed(error, path, line) from None
            yield line, text[at:end]
        line, at = line + text.count("\n", at, end), end
    if inside:
        raise CribError(f"{path} is cut off: its list has no closing ].")


def _take(pieces: Iterator[str], chars: int) -> str:
    """At least `chars` characters, or all that are left."""
    taken = []
    while chars > 0 and (piece := next(pieces, None)) is not None:
        taken.append(piece)
        chars -= len(piece)
    return "".join(taken)


def _end_of_value(text: str, at: int, max_chars: int) -> int:
    try:
        end = json.JSONDecoder(parse_int=str).raw_decode(text, at)[1]
    except (json.JSONDecodeError, RecursionError) as error:
        end = getattr(error, "pos", at)
        if end - at < max_chars:
            parse_json(text[at : at + max_chars])  # which says what is wrong
    if not 0 < end - at < max_chars:
        raise _endless(max_chars)
    return end


def _endless(max_chars: int) -> CribError:
    return CribError(f"no end within the limit of {max_chars:,} characters.")


def check_keys(value: Any, what: str, required: Collection[str], optional: Collection[str]) -> None:
    """Check that `value` is an object with all the `required` keys, and no others but the `optional`."""
    if not isinstance(value, dict):
        raise CribError(f"Expected {what} as a JSON object in braces, not {value!r:.40}.")
    for key in value:
        if key not in required and key not in optional:
            raise unknown("key", key, [*required, *optional])
    for key in required:
        if value.get(key) is None:
            raise CribError(f"The key {key!r} is missing from {what}.")


def check_version(record: Any, known: int) -> None:
    """Check a record's `format` before its other keys, which a newer one may have changed."""
    version = unquoted(record.get("format", known)) if isinstance(record, dict) else known
    if is_whole(version, known + 1, 10**9):
        raise CribError(f"The record is in format {version}, newer than format {known}. Upgrade cribbage-rl.")
    if not is_whole(version, 1, known):
        raise CribError(f"format must be {' or '.join(map(str, range(1, known + 1)))}, not {version!r:.40}.")


def unquoted(value: Any) -> Any:
    """`value` with numbers and truth values that were written as text, such as "1_000", read as such."""
    if isinstance(value, list):
        return [unquoted(item) for item in value]
    if isinstance(value, dict):
        return {key: unquoted(item) for key, item in value.items()}
    if not isinstance(value, str):
        return value
    text = value.strip().lower()
    if _NUMBER.fullmatch(text):
        return _number(text.replace(",", ""))
    return {"true": True, "false": False}.get(text, value)


def _depths(text: str) -> Iterator[int]:
    """How deep the nesting is after each bracket."""
    outside_strings = "".join(_ESCAPE.sub("", text).split('"')[::2])
    brackets = outside_strings.encode("ascii", "ignore").translate(None, _NOT_BRACKETS)
    return accumulate(map(_STEPS.__getitem__, brackets))


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = {}
    for given, value in pairs:
        key = given.strip().lower().replace(" ", "_").replace("-", "_")
        if key in found:
            raise CribError(f"Duplicate key {given!r:.40}. Keep one.")
        found[key] = value
    return found


def _number(text: str) -> int | float:
    """The number in `text`. A whole number is read exactly, since a float would round a long seed."""
    if len(text) > 2 * MAX_DIGITS or not 10.0**-MAX_DIGITS < abs(float(text)) < 10.0**MAX_DIGITS:
        return 0 if float(text) == 0 else float(text)
    exact = Decimal(text)
    return int(exact) if exact == exact.to_integral_value() else float(text)
