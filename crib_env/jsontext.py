"""JSON from outside: strict about what is ambiguous, lenient about spelling, and bounded in cost."""

import json
import re
from collections.abc import Collection, Iterator
from decimal import Decimal
from itertools import accumulate
from typing import Any

from crib_env.errors import CribError, unknown
from crib_env.textfile import PathLike, read_lines

MAX_DEPTH = 20
MAX_DIGITS = 30

_NOT_BRACKETS = re.compile(r'"(?:[^"\\]|\\.)*+"?|[^"\[\]{}]+')
_NUMBER = re.compile(r"\+?(\d+(_\d+)*|\d{1,3}(,\d{3})+)(\.\d*)?([eE][+-]?\d{1,3})?")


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
        raise CribError(f"Not valid JSON near {near!r}: {error.msg}.") from None


def split_json_lines(path: PathLike, max_chars: int) -> Iterator[tuple[int, str]]:
    """The text of each value in a JSON Lines file, with its line number. A value may go on over lines."""
    lines: list[str] = []
    first = depth = size = 0
    for number, line in read_lines(path, max_chars):
        if not line.strip():
            continue
        if lines and line.startswith("{") and '"format"' in line.lower():  # the one before was cut off
            yield first, "".join(lines)
            lines = []
        if not lines:
            first, depth, size = number, 0, 0
        lines.append(line)
        size += len(line)
        if size > max_chars:
            raise CribError(f"{path}, line {first}: no end within the limit of {max_chars:,} characters.")
        depth += [0, *_depths(line)][-1]
        if depth <= 0:
            yield first, "".join(lines)
            lines = []
    if lines:
        yield first, "".join(lines)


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
    return accumulate(1 if bracket in "[{" else -1 for bracket in _NOT_BRACKETS.sub("", text))


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = {}
    for given, value in pairs:
        key = re.sub("[ -]", "_", given.strip().lower())
        if key in found:
            raise CribError(f"Duplicate key {given!r:.40}. Keep one.")
        found[key] = value
    return found


def _number(text: str) -> int | float:
    """Exactly, where the number is whole: a float would round a long seed."""
    if len(text) > 2 * MAX_DIGITS or not 10.0**-MAX_DIGITS < abs(float(text)) < 10.0**MAX_DIGITS:
        return 0 if float(text) == 0 else float(text)
    exact = Decimal(text)
    return int(exact) if exact == exact.to_integral_value() else float(text)
