"""`crib sweep`"""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from crib_agents.cli.options import JsonOption, TrustOption, print_json, whole_option
from crib_agents.cli.running import stoppable
from crib_agents.players.specs import MAX_WORKERS
from crib_agents.sweeps import Sweep, say
from crib_agents.sweeps.plan import plain
from crib_agents.training.config_file import Text, parse_yaml
from crib_env.errors import CribError


def command(
    config: Annotated[str, typer.Argument(help="A sweep file, or a training config such as quick.")],
    grid: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=A,B", help="Try each value. Several of these are crossed."),
    ] = None,
    overrides: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting in every run.")
    ] = None,
    seeds: Annotated[
        str | None, typer.Option(metavar="N", help="Seeds 1 to N, or a list such as 4,5,6.  [default: 3]")
    ] = None,
    seconds: Annotated[
        float | None,
        typer.Option(metavar="S", help="Give each run the steps that fit in S processor seconds."),
    ] = None,
    opponents: Annotated[
        list[str] | None,
        typer.Option("--opponent", metavar="AGENT", help="Score against each.  [default: champion-1]"),
    ] = None,
    games: Annotated[int | None, whole_option(low=1, help="Games for each result.  [default: 10000]")] = None,
    curve_games: Annotated[
        int | None, whole_option(low=0, help="Games for each point of a curve; 0 for none.  [default: 2000]")
    ] = None,
    equilibrium: Annotated[
        bool, typer.Option("--equilibrium", help="Also score the pegging by its loss to the equilibrium.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The sweep's folder; by default runs/NAME-sweep.")
    ] = None,
    workers: Annotated[
        int | None,
        whole_option(low=1, high=MAX_WORKERS, help="Runs at a time; by default all that fit."),
    ] = None,
    trust_pickle: TrustOption = False,
    as_json: JsonOption = False,
) -> None:
    """Train each setting once for each seed, and compare them. The same command goes on after a stop.

    \b
    crib sweep quick --grid ppo.learning_rate=1e-3,3e-3 --grid network.width=64,128 --seeds 5
    """
    given = {
        "grid": _pairs("--grid", grid, listed=True),
        "set": _pairs("--set", overrides, listed=False),
        "seeds": None if seeds is None else _value("--seeds", seeds, listed=False),
        "seconds": seconds,
        "opponents": opponents,
        "games": games,
        "curve_games": curve_games,
        "equilibrium": equilibrium or None,
    }

    def tell(news: str) -> None:
        if signals:  # an agent or a library swallowed the interrupt
            raise KeyboardInterrupt
        say(news)

    with stoppable() as signals:
        result = Sweep(config, given, out, workers, trust_pickle, tell).run()
    if signals:
        print("Stopped, and saved. The same command goes on from here.", file=sys.stderr)
        raise typer.Exit(128 + signals[0])
    if as_json:
        print_json(result.to_json())
    else:
        print(f"{result!r}\nThe tables and figures are in {result.folder / 'report'}")
    if result.failures:
        raise CribError("\n".join(["These runs failed, and are left out:", *result.failures]))


def _pairs(flag: str, texts: list[str] | None, *, listed: bool) -> dict[str, Any] | None:
    pairs = {}
    for text in texts or ():
        key, equals, value = (part.strip() for part in text.partition("="))
        if not (key and equals):
            raise CribError(
                f"{flag} {text:.100}: write key=value, such as {flag} steps=1e6{',2e6' * listed}."
            )
        if listed and key in pairs:
            raise CribError(f"{flag} names {key} twice. List its values once, with commas.")
        pairs[key] = _value(f"{flag} {text:.100}", value, listed=listed)
    return pairs or None


def _value(place: str, text: str, *, listed: bool) -> Any:
    text = f"[{text}]" if listed else text
    node = parse_yaml(text, place, numbered=False) if text.startswith(("[", "{", '"', "'")) else None
    return plain(node or Text(place, text))
