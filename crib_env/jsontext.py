"""JSON from outside: strict about what is ambiguous, lenient about spelling, and bounded in cost."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NamedTuple

from crib_env.errors import CribError
from crib_env.files import PathLike, open_text

MAX_DEPTH = 20
MAX_DIGITS = 30

_TOO_DEEP = f"The JSON is nested deeper than the limit of {MAX_DEPTH} levels."
_NUMBER = re.compile(r"\+?(\d+(_\d+)*|\d{1,3}(,\d{3})+)(\.\d*)?([eE][+-]?\d{1,3})?")
_BETWEEN_VALUES = re.compile(r"[\s,\ufeff]+")  # joining files leaves their BOMs inside
_NEXT_RECORD = re.compile(r'\n\ufeff?\{(\n|.*"format")', re.IGNORECASE)
_SKIMMER = json.JSONDecoder(parse_int=str)  # it only finds where a value ends


class JsonSyntaxError(CribError):
    lines_in = 0  # how many lines after the text's first


def parse_json(text: str) -> Any:
    """One JSON value. Keys come back in lower case, and numbers such as `1e2` or `121.0` as integers."""
    try:
        value = json.loads(text, object_pairs_hook=_object, parse_float=_number, parse_int=_number)
    except RecursionError:
        raise CribError(_TOO_DEEP) from None
    except json.JSONDecodeError as error:
        if error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated"):
            raise CribError(f"The JSON is cut off after {text.rstrip()[-30:]!r}.") from None
        near = text[max(0, error.pos - 20) : error.pos + 20].strip()
        before = text[: error.pos].rstrip() if "delimiter" in error.msg else text[: error.pos]
        mistake = JsonSyntaxError(f"Not valid JSON near {near!r}: {error.msg}.")
        mistake.lines_in = before.count("\n")
        raise mistake from None
    _check_depth([value], MAX_DEPTH)
    return value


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


class RecordText(NamedTuple):
    """One JSON value of a file, not yet parsed."""

    text: str
    path: PathLike
    line: int  # on which it begins
    number: int  # counting from 1
    shares_line: bool  # with the one before

    def placed(self, error: CribError) -> CribError:
        """`error`, which this text caused, with its file and line."""
        line = self.line + getattr(error, "lines_in", 0)
        game = f", game {self.number}" if self.shares_line else ""
        return CribError(f"{self.path}, line {line}{game}: {error}")


def split_records(path: PathLike, max_chars: int) -> Iterator[RecordText]:
    """Each value of a file of any size: JSON Lines, values of several lines each, or lists of values."""
    text, at, line, has_lists, in_list = "", 0, 1, False, False
    record = RecordText("", path, 0, 0, False)
    with open_text(path) as file:
        while True:
            if len(text) - at <= max_chars and (more := file.read(2 * max_chars)):
                text, at = text[at:] + more, 0
            if at == len(text):
                break
            if gap := _BETWEEN_VALUES.match(text, at):
                end = gap.end()
            elif text[at] == ("]" if in_list else "[") and (has_lists or not record.number):
                end, has_lists, in_list = at + 1, True, not in_list
            else:
                record = RecordText("", path, line, record.number + 1, line == record.line)
                try:
                    end = _end_of_value(text, at, max_chars, in_list)
                except CribError as error:
                    raise record.placed(error) from None
                yield record._replace(text=text[at:end])
            line, at = line + text.count("\n", at, end), end
    if in_list:
        raise CribError(f"{path} is cut off: its list has no closing ].")
    if not record.number:
        raise CribError(f"{path} holds no game records. Expected one JSON object a line.")


def _end_of_value(text: str, at: int, max_chars: int, in_list: bool) -> int:
    """Outside a list, a broken value ends where the next record begins, so that a reader can skip it."""
    try:
        end = _SKIMMER.raw_decode(text, at)[1]
    except (json.JSONDecodeError, RecursionError) as error:
        if in_list and getattr(error, "pos", at) - at < max_chars:
            parse_json(text[at : at + max_chars])  # which says what is wrong
        following = _NEXT_RECORD.search(text, at)
        end = following.start() if following else len(text)
    if end - at > max_chars:
        raise CribError(f"The record is longer than the limit of {max_chars:,} characters.")
    return end


def _check_depth(items: Any, levels: int) -> None:
    for item in items:
        if type(item) in (list, dict):
            if not levels:
                raise CribError(_TOO_DEEP)
            _check_depth(item.values() if type(item) is dict else item, levels - 1)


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
