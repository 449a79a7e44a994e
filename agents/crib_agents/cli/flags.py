"""What the commands share: flags, handing them on as keywords, and stopping at Ctrl-C."""

import json
import re
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from typer import BadParameter, Context, Exit, Option

from crib_agents.process import handling
from crib_env.errors import CribError
from crib_env.jsontext import parse_json, unquoted
from crib_env.rules import MAX_SEED, Rules, get_rules


def keywords(context: Context, *left_out: str, **changed: Any) -> dict[str, Any]:
    """A command's arguments and flags, as keywords for the public function of its name."""
    options = context.params | changed
    return {name: value for name, value in options.items() if name not in ("as_json", *left_out)}


def print_json(document: Any) -> None:
    print(json.dumps(document, indent=2, allow_nan=False))


@contextmanager
def stoppable(
    show: Callable[[str], None], farewell: Callable[[], str] = lambda: ""
) -> Iterator[Callable[[str], None]]:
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

    try:
        with handling([signal.SIGINT, signal.SIGTERM], stop):
            yield progress
    except BaseException:
        if not signals:  # on its way out of compiled code, the interrupt may have become another exception
            raise
    if signals:
        if words := farewell():
            print(words, file=sys.stderr)
        raise Exit(128 + signals[0])


def option(usage: str, help: str, default: Any = None, **checks: Any) -> Any:
    """A flag such as "--games N". One that takes no value is a switch, and is off by default."""
    name, _, value = usage.partition(" ")
    return Option(default if value else bool(default), name, metavar=value or None, help=help, **checks)


def whole(low: int, high: int | None = None) -> Callable[[str], int]:
    """A parser of whole numbers, however they are spelled: 10000, 10,000, 10_000 or 1e4."""

    def parse(text: str) -> int:
        number = unquoted(str(text))
        if type(number) is not int or number < low or (high is not None and number > high):
            span = f"of {low} or more" if high is None else f"from {low} to {high}"
            raise BadParameter(f"Give a whole number {span}, not {text!r:.40}.")
        return number

    return parse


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


def seed(default: int | None) -> Any:
    return option("--seed N", "The same seed gives the same cards.", default, parser=whole(0, MAX_SEED))


def timeout(default: float) -> Any:
    return option(
        "--timeout SECONDS", "How long a cmd: or module:attribute agent may take over a move.", default
    )


AGENT_KINDS = "A baseline, a bundled agent, a policy file, a run folder, module:attribute or cmd:COMMAND."
JSON = option("--json", "Print one JSON document and nothing else.")
FORCE = option("--force", "Replace a file even if it is not an earlier output of the same kind.")
TRUST = option(
    "--trust-pickle",
    "Let files run code: an sb3-contrib .zip, or a policy, config or sweep file that names some.",
)
RULES = option(
    "--rules RULES",
    "A preset (standard, tournament, traditional, short), with any overrides as in "
    "traditional,target=61,game_points=1:2:3; or a JSON object. By default, any that the agents were "
    "trained for, and else standard.",
    parser=str,
    callback=parse_rules,
)
