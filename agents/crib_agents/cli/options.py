"""Options that several commands share.

def command(rules: RulesOption = "standard", seed: SeedOption = 0, as_json: JsonOption = False) -> None:
    game = Game(parse_rules(rules), seed)
"""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from crib_agents.players.specs import MAX_WORKERS
from crib_agents.rollouts import MOST_SAMPLES
from crib_env.errors import CribError
from crib_env.jsontext import parse_json, unquoted
from crib_env.rules import Rules, get_rules
from crib_env.start import MAX_SEED


# JOINED
# Options that take a whole number, however it is spelled: 10000, 10,000, 10_000 or 1e4.
def whole_option(*names: str, low: int, high: int | None = None, help: str) -> Any:
    def parse(text: str) -> int:
        number = unquoted(str(text))
        if type(number) is not int or number < low or (high is not None and number > high):
            span = f"of {low} or more" if high is None else f"from {low} to {high}"
            raise typer.BadParameter(f"Give a whole number {span}, not {text!r:.40}.")
        return number

    return typer.Option(*names, parser=parse, metavar="N", help=help)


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


# JOINED
# Options of the commands that load agents and play matches. This module is quick to import.
WorkersOption = Annotated[
    int, whole_option(low=1, high=MAX_WORKERS, help="Processes to play in. Any N gives the same results.")
]
PrecisionOption = Annotated[
    float | None,
    typer.Option(metavar="P", help="Play until the win rate without luck is known to ±P, such as 0.005."),
]
HtmlOption = Annotated[Path | None, typer.Option(metavar="FILE", help="Write a web page with plots.")]
CsvOption = Annotated[Path | None, typer.Option(metavar="FILE", help="Write a spreadsheet, one row a match.")]
MarkdownOption = Annotated[Path | None, typer.Option(metavar="FILE", help="Write the tables as Markdown.")]
LatexOption = Annotated[Path | None, typer.Option(metavar="FILE", help="Write the tables as LaTeX.")]
ForceOption = Annotated[
    bool, typer.Option("--force", help="Replace a file even if it is not an earlier output of the same kind.")
]
TrustOption = Annotated[
    bool,
    typer.Option(
        "--trust-pickle",
        help="Let files run code: an sb3-contrib .zip, or a policy, config or sweep file that names some.",
    ),
]
TimeoutOption = Annotated[
    float,
    typer.Option(metavar="SECONDS", help="How long a cmd: or module:attribute agent may take over a move."),
]


def games_option(default: int) -> typer.models.OptionInfo:
    about = f"Games a match, rounded up to pairs; with a rule for stopping, a limit.  [default: {default}]"
    return whole_option(low=1, help=about)


# JOINED
# The options that say what moves are judged by.
AgainstOption = Annotated[
    str,
    typer.Option(
        "--against",
        metavar="strong|ordinary|AGENT",
        help="The opponent that the figures expect. For any but strong, the best move is the best response.",
    ),
]
RankOption = Annotated[
    str,
    typer.Option("--rank", metavar="win|points", help="What the figures play for: the win, or game points."),
]
SamplesOption = Annotated[
    int | None,
    whole_option(
        "--samples", low=1, high=MOST_SAMPLES, help="Roll moves out on N hands, in place of the usual number."
    ),
]
