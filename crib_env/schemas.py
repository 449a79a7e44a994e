"""The JSON of game records and entered games. These check its form, and leave the rules to the engine.

They use pydantic's core, which loads in a fifth of the time that its models take. Even so, this module is
imported only when a record is read.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from pydantic_core import CoreSchema, SchemaValidator, ValidationError, core_schema

from crib_env.cards import Cards, parse_card, parse_cards, scan_cards
from crib_env.errors import CribError, unknown
from crib_env.jsontext import unquoted
from crib_env.rules import get_rules, is_whole

_BLANK: tuple[Any, ...] = (None, "", [])


class Key(NamedTuple):
    schema: CoreSchema
    must_be: str = ""  # for the message, unless a function that reads the value gives its own
    required: bool = False


class JsonObject:
    def __init__(self, what: str, newest: int = 0, **keys: Key) -> None:
        """With a `newest` format, that key is checked first, since a newer one may have changed the rest."""
        formats = Key(whole(1, newest), " or ".join(map(str, range(1, newest + 1))), required=True)
        self._what, self._keys = what, {"format": formats} | keys if newest else keys
        fields = {
            n: core_schema.typed_dict_field(k.schema, required=k.required) for n, k in self._keys.items()
        }
        self._validator = SchemaValidator(core_schema.typed_dict_schema(fields, extra_behavior="forbid"))

    def read(self, data: Any) -> dict[str, Any]:
        """The values but the format, or a CribError that names the key. A blank value counts as left out."""
        if not isinstance(data, dict):
            raise CribError(f"Expected {self._what} as a JSON object in braces, not {data!r:.40}.")
        given = {key: value for key, value in data.items() if value not in _BLANK}
        if data.get("deals") == []:  # the one empty list that says something
            given["deals"] = []
        try:
            read = self._validator.validate_python(given)
            read.pop("format", None)
            return read
        except ValidationError as error:
            problem = error.errors()[0]
        if problem["loc"] == ("format",) and problem["type"] == "less_than_equal":
            found, newest = given["format"], problem["ctx"]["le"]
            raise CribError(f"This is format {found}, newer than format {newest}. Upgrade cribbage-rl.")
        for key in given:  # before a missing key, which is most often a misspelt one
            if key not in self._keys:
                raise unknown("key", key, self._keys)
        key = str(problem["loc"][0])
        if key not in given:
            raise CribError(f"The key {key!r} is missing from {self._what}.")
        if problem["type"] == "value_error":
            raise CribError(f"{'.'.join(map(str, problem['loc']))}: {problem['ctx']['error']}")
        raise CribError(f"{key} must be {self._keys[key].must_be}, not {given[key]!r:.60}.")


def whole(low: int | None = None, high: int | None = None) -> CoreSchema:
    number = core_schema.int_schema(ge=low, le=high, strict=True)
    return core_schema.no_info_before_validator_function(unquoted, number)


def _read_by(function: Callable[..., Any], **options: Any) -> CoreSchema:
    return core_schema.no_info_plain_validator_function(partial(function, **options))


def _by_seat(each: CoreSchema, must_be: str = "two lists of cards, one for each seat") -> Key:
    return Key(core_schema.tuple_schema([each, each]), must_be)


def _noted(given: Any, count: int, what: str) -> Cards:
    """Cards of an entered game, or none. One may lack its suit, and then be written as a number."""
    if given in _BLANK and count > 1:
        return ()
    cards = given if isinstance(given, list) else [given]
    return scan_cards([str(card) if is_whole(card, 2, 10) else card for card in cards], count, what)


def _thrown(given: Any) -> Cards | None:
    return None if given in _BLANK else parse_cards(given, 2, "the discards")


_SCORES = _by_seat(whole(0), "two whole numbers from 0 up, by seat")
_NOTED_CARD = _read_by(lambda given: _noted(given, 1, "the card")[0])
_NOTED_PLAYS = core_schema.tuple_variable_schema(core_schema.tuple_schema([whole(0, 1), _NOTED_CARD]))
_GAME = {
    "rules": Key(_read_by(lambda given: get_rules(unquoted(given))), required=True),
    "first_dealer": Key(whole(0, 1), "0 or 1", required=True),
    "start_scores": _SCORES,
    "players": _by_seat(core_schema.str_schema(), "two names, by seat"),
    "deals": Key(core_schema.list_schema(), "a list", required=True),
}
_KIND = Key(core_schema.str_schema(pattern=r"(?i)^\s*entered\s*$"), "'entered', or left out for a whole game")

RECORD = JsonObject("a game record", 1, **_GAME, seed=Key(whole(), "a whole number"))
DEAL = JsonObject(
    "a deal",
    hands=_by_seat(_read_by(parse_cards, count=6, what="a hand"))._replace(required=True),
    discards=_by_seat(_read_by(_thrown)),
    starter=Key(_read_by(parse_card)),
    plays=Key(_read_by(parse_cards)),
)
ENTERED_GAME = JsonObject("an entered game", 2, **_GAME, kind=_KIND._replace(required=True))
ENTERED_DEAL = JsonObject(
    "a deal",
    dealt=Key(_read_by(_noted, count=6, what="a hand")),
    kept=_by_seat(_read_by(_noted, count=4, what="a hand")),
    discards=_by_seat(_read_by(_noted, count=2, what="the discards")),
    starter=Key(_NOTED_CARD),
    plays=Key(_NOTED_PLAYS, 'each card with its seat: [[1, "4"]]'),
    scores=_SCORES,
)
