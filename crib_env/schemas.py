"""The JSON of game records and entered games. The models check its form, and leave the rules to the engine.

Pydantic is slow to import, so this module is imported only when a record is read.
"""

from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, BeforeValidator, Field, PlainValidator, StrictInt, ValidationError

from crib_env.cards import Cards, parse_card, parse_cards, scan_cards
from crib_env.errors import CribError, unknown
from crib_env.jsontext import unquoted
from crib_env.rules import Rules, get_rules, is_whole

_BLANK: tuple[Any, ...] = (None, "", [])


class JsonObject(BaseModel, extra="forbid"):
    """Each field's `description` completes the message "KEY must be ..."."""

    WHAT: ClassVar[str]

    @classmethod
    def read(cls, data: Any) -> Self:
        """Check `data`, or raise a CribError that names the key. A blank value counts as left out."""
        if not isinstance(data, dict):
            raise CribError(f"Expected {cls.WHAT} as a JSON object in braces, not {data!r:.40}.")
        given = {key: value for key, value in data.items() if value not in _BLANK}
        if data.get("deals") == []:  # the one empty list that says something
            given["deals"] = []
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            problem = error.errors()[0]
        if problem["loc"] == ("format",) and problem["type"] == "less_than_equal":
            found, newest = given["format"], problem["ctx"]["le"]
            raise CribError(f"This is format {found}, newer than format {newest}. Upgrade cribbage-rl.")
        for key in given:  # before a missing key, which is most often a misspelt one
            if key not in cls.model_fields:
                raise unknown("key", key, cls.model_fields)
        key = str(problem["loc"][0])
        if key not in given:
            raise CribError(f"The key {key!r} is missing from {cls.WHAT}.")
        if problem["type"] == "value_error":
            raise CribError(f"{'.'.join(map(str, problem['loc']))}: {problem['ctx']['error']}")
        raise CribError(f"{key} must be {cls.model_fields[key].description}, not {given[key]!r:.60}.")


def format_key(newest: int) -> Any:
    """The field for `format`. Put it first, since a newer format may have changed the other keys."""
    return Field(ge=1, le=newest, description=" or ".join(map(str, range(1, newest + 1))))


def _noted(given: Any, count: int, what: str) -> Cards:
    """Cards of an entered game, or none. One may lack its suit, and then be written as a number."""
    if given in _BLANK and count > 1:
        return ()
    cards = given if isinstance(given, list) else [given]
    return scan_cards([str(card) if is_whole(card, 2, 10) else card for card in cards], count, what)


def _thrown(given: Any) -> Cards | None:
    return None if given in _BLANK else parse_cards(given, 2, "the discards")


Whole = Annotated[StrictInt, BeforeValidator(unquoted)]
Seat = Annotated[Whole, Field(ge=0, le=1)]
Score = Annotated[Whole, Field(ge=0)]
Hand = Annotated[Cards, PlainValidator(lambda given: parse_cards(given, 6, "a hand"))]
Thrown = Annotated[Cards | None, PlainValidator(_thrown)]
NotedCard = Annotated[str, PlainValidator(lambda given: _noted(given, 1, "the card")[0])]
NotedThrown = Annotated[Cards, PlainValidator(lambda given: _noted(given, 2, "the discards"))]
NotedKept = Annotated[Cards, PlainValidator(lambda given: _noted(given, 4, "a hand"))]

_BY_SEAT = "two lists of cards, one for each seat"
_SCORES = "two whole numbers from 0 up, by seat"


class _GameJson(JsonObject):
    format: int
    rules: Annotated[Rules, PlainValidator(lambda given: get_rules(unquoted(given)))]
    first_dealer: Seat = Field(description="0 or 1")
    start_scores: tuple[Score, Score] | None = Field(None, description=_SCORES)
    players: tuple[str, str] | None = Field(None, description="two names, by seat")
    deals: list[Any] = Field(description="a list")


class RecordJson(_GameJson):
    WHAT = "a game record"
    format: Whole = format_key(1)
    seed: Whole | None = Field(None, description="a whole number")


class DealJson(JsonObject):
    WHAT = "a deal"
    hands: tuple[Hand, Hand] = Field(description=_BY_SEAT)
    discards: tuple[Thrown, Thrown] = Field((None, None), description=_BY_SEAT)
    starter: Annotated[str | None, PlainValidator(lambda given: parse_card(given))] = None
    plays: Annotated[Cards, PlainValidator(lambda given: parse_cards(given))] = ()


class EnteredGameJson(_GameJson):
    WHAT = "an entered game"
    format: Whole = format_key(2)
    kind: str = Field(pattern=r"(?i)^\s*entered\s*$", description="'entered', or left out for a whole game")


class EnteredDealJson(JsonObject):
    WHAT = "a deal"
    dealt: Annotated[Cards, PlainValidator(lambda given: _noted(given, 6, "a hand"))] = ()
    kept: tuple[NotedKept, NotedKept] = Field(((), ()), description=_BY_SEAT)
    discards: tuple[NotedThrown, NotedThrown] = Field(((), ()), description=_BY_SEAT)
    starter: NotedCard | None = None
    plays: tuple[tuple[Seat, NotedCard], ...] = Field((), description='each card with its seat: [[1, "4"]]')
    scores: tuple[Score, Score] | None = Field(None, description=_SCORES)
