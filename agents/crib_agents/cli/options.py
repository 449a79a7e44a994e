"""Options that several commands share.

def command(rules: RulesOption = "standard", seed: SeedOption = 0, as_json: JsonOption = False) -> None:
    game = Game(parse_rules(rules), seed)
"""

import json
from typing import Annotated, Any

import typer

from crib_agents.cli.numbers import whole_option
from crib_env.errors import CribError
from crib_env.jsontext import parse_json, unquoted
from crib_env.rules import Rules, get_rules
from crib_env.start import MAX_SEED

_SEED = whole_option("--seed", low=0, high=MAX_SEED, help="The same seed gives the same cards.")
_RULES = typer.Option(
    "--rules",
    metavar="RULES",
    help="A preset (standard, tournament, traditional, short), with any overrides as in "
    "traditional,target=61,game_points=1:2:3; or a JSON object. By default, any that the agents were "
    "trained for, and else standard.",
)

JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON document and nothing else.")]
SeedOption = Annotated[int, _SEED]
OptionalSeedOption = Annotated[int | None, _SEED]
RulesOption = Annotated[str, _RULES]
OptionalRulesOption = Annotated[str | None, _RULES]


def parse_rules(text: str) -> Rules:
    """The rules that `--rules` names."""
    if text.lstrip().startswith("{"):
        return get_rules(unquoted(parse_json(text)))
    options: dict[str, Any] = {}
    for part in _split_options(text):
        key, value = part.split("=", 1) if "=" in part else ("preset", part)
        key = key.strip().lower().replace("-", "_")
        if key in options:
            raise CribError(f"--rules gives {key} twice. Write it like traditional,target=61.")
        options[key] = _option_value(value.strip())
    return get_rules(unquoted(options))


def rules_if_given(text: str | None) -> Rules | None:
    return None if text is None else parse_rules(text)


def print_json(document: Any) -> None:
    print(json.dumps(document, indent=2, allow_nan=False))


def _split_options(text: str) -> list[str]:
    """Split at commas, except those inside a list of numbers."""
    parts: list[str] = []
    for part in text.split(","):
        if parts and part.strip()[:1].isdigit():
            parts[-1] += f":{part}"
        else:
            parts.append(part)
    return parts


def _option_value(text: str) -> Any:
    if ":" in text:
        return text.strip("[]()").split(":")
    return {"yes": True, "no": False}.get(text.lower(), text)
