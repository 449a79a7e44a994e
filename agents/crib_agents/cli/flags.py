"""What the commands share: flags, handing them on as keywords, and stopping at Ctrl-C."""

import json
import re
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from typer import BadParameter, Context, Exit, Option

from crib_env.errors import CribError
from crib_env.jsontext import parse_json, unquoted
from crib_env.rules import Rules, get_rules
from crib_env.start import MAX_SEED


def keywords(context: Context, *left_out: str, **changed: Any) -> dict[str, Any]:
    """A command's arguments and flags, as keywords for the public function of its name."""
    options = context.params | changed
    return {name: value for name, value in options.items() if name not in ("as_json", *left_out)}


def print_json(document: Any) -> None:
    print(json.dumps(document, indent=2, allow_nan=False))


@contextmanager
def stoppable(show: Callable[[str], None], farewell: Callable[[], str]) -> Iterator[Callable[[str], None]]:
    """Ctrl-C or SIGTERM in the body ends the command with the signal's status, after any `farewell`.

    The body gets `show` as its `progress`, which interrupts again, in case a library swallowed the first.
    """
    signals: list[int] = []

    def stop(number: int, _: object) -> None:
        signals.append(number)
        raise KeyboardInterrupt

    def progress(line: str) -> None:
        if signals:
            raise KeyboardInterrupt
        show(line)

    previous = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield progress
    except BaseException:
        if not signals:  # on its way out of compiled code, the interrupt may have become another exception
            raise
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
    if signals:
        if words := farewell():
            print(words, file=sys.stderr)
        raise Exit(128 + signals[0])


def whole(low: int, high: int | None = None, *, help: str) -> Any:
    """A flag that takes a whole number, however it is spelled: 10000, 10,000, 10_000 or 1e4."""

    def parse(text: str) -> int:
        number = unquoted(str(text))
        if type(number) is not int or number < low or (high is not None and number > high):
            span = f"of {low} or more" if high is None else f"from {low} to {high}"
            raise BadParameter(f"Give a whole number {span}, not {text!r:.40}.")
        return number

    return Option(parser=parse, metavar="N", help=help)


def parse_rules(text: str | None) -> Rules | None:
    """The rules that `--rules` names."""
    if text is None:
        return None
    if text.lstrip().startswith("{"):
        return get_rules(unquoted(parse_json(text)))
    options: dict[str, Any] = {}
    for part in re.split(r",(?!\s*\d)", text):  # at commas, except those inside a list of numbers
        key, value = map(str.strip, part.split("=", 1) if "=" in part else ("preset", part))
        key = key.lower().replace("-", "_")
        if key in options:
            raise CribError(f"--rules gives {key} twice. Write it like traditional,target=61.")
        items = re.split("[:,]", value.strip("[]()"))
        options[key] = items if len(items) > 1 else {"yes": True, "no": False}.get(value.lower(), value)
    return get_rules(unquoted(options))


_RULES = (
    "A preset (standard, tournament, traditional, short), with any overrides as in "
    "traditional,target=61,game_points=1:2:3; or a JSON object. By default, any that the agents were "
    "trained for, and else standard."
)
_TRUST = "Let files run code: an sb3-contrib .zip, or a policy, config or sweep file that names some."
_AGAINST = "The opponent that the figures expect. For any but strong, the best move is the best response."
_SEED = whole(0, MAX_SEED, help="The same seed gives the same cards.")

Json = Annotated[bool, Option("--json", help="Print one JSON document and nothing else.")]
Seed = Annotated[int, _SEED]
OptionalSeed = Annotated[int | None, _SEED]
RulesFlag = Annotated[
    Rules | None, Option("--rules", metavar="RULES", parser=str, callback=parse_rules, help=_RULES)
]
Force = Annotated[
    bool, Option("--force", help="Replace a file even if it is not an earlier output of the same kind.")
]
Trust = Annotated[bool, Option("--trust-pickle", help=_TRUST)]
Against = Annotated[str, Option(metavar="strong|ordinary|AGENT", help=_AGAINST)]
Rank = Annotated[
    str, Option(metavar="win|points", help="What the figures play for: the win, or game points.")
]
