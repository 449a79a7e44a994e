"""The commands that make agents: train, sweep and export."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

import crib_agents
from crib_agents.cli import flags
from crib_agents.cli.flags import keywords, print_json, stoppable, whole
from crib_agents.cli.train import command as train  # noqa: F401
from crib_agents.players.specs import MAX_WORKERS
from crib_agents.sweeps import say
from crib_agents.training.config_file import flag_value, typed
from crib_env.errors import CribError


def sweep(
    context: Context,
    config: Annotated[str, Argument(help="A sweep file, or a training config such as quick.")],
    grid: Annotated[
        list[str] | None, Option(metavar="KEY=A,B", help="Try each value. Several of these are crossed.")
    ] = None,
    overrides: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting in every run.")
    ] = None,
    seeds: Annotated[
        str | None, Option(metavar="N", help="Seeds 1 to N, or a list such as 4,5,6.  [default: 3]")
    ] = None,
    seconds: Annotated[
        float | None, Option(metavar="S", help="Give each run the steps that fit in S processor seconds.")
    ] = None,
    opponents: Annotated[
        list[str] | None,
        Option("--opponent", metavar="AGENT", help="Score against each.  [default: champion-1]"),
    ] = None,
    games: Annotated[int | None, whole(1, help="Games for each result.  [default: 10000]")] = None,
    curve_games: Annotated[
        int | None, whole(0, help="Games for each point of a curve; 0 for none.  [default: 2000]")
    ] = None,
    equilibrium: Annotated[
        bool, Option("--equilibrium", help="Also score the pegging by its loss to the equilibrium.")
    ] = False,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The sweep's folder; by default runs/NAME-sweep.")
    ] = None,
    workers: Annotated[
        int | None, whole(1, MAX_WORKERS, help="Runs at a time; by default all that fit.")
    ] = None,
    trust_pickle: flags.Trust = False,
    as_json: flags.Json = False,
) -> None:
    """Train each setting once for each seed, and compare them. The same command goes on after a stop.

    \b
    crib sweep quick --grid ppo.learning_rate=1e-3,3e-3 --grid network.width=64,128 --seeds 5
    """
    options = keywords(context, "overrides", opponents=opponents, equilibrium=equilibrium or None)
    options["grid"] = _pairs("--grid", grid, listed=True)
    options["set"] = _pairs("--set", overrides, listed=False)
    options["seeds"] = None if seeds is None else _value("--seeds", seeds, listed=False)
    with stoppable(say, lambda: "Stopped, and saved. The same command goes on from here.") as progress:
        result = crib_agents.sweep(**options, progress=progress)
    if as_json:
        print_json(result.to_json())
    else:
        print(f"{result!r}\nThe tables and figures are in {result.folder / 'report'}")
    if result.failures:
        raise CribError("The runs that failed are left out. The warnings above say why.")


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
    return typed(flag_value(f"[{text}]" if listed else text, place))


def export(
    agent: Annotated[
        str,
        Argument(
            help="A network: a bundled agent, a policy file, a run folder, an sb3-contrib .zip, "
            "or module:attribute for a wrapped module."
        ),
    ],
    file: Annotated[Path, Argument(metavar="FILE.onnx", help="The file to write.")],
    force: flags.Force = False,
    trust_pickle: flags.Trust = False,
) -> None:
    """Write an agent as an ONNX graph, which gives the probabilities of its moves without this package."""
    from crib_agents.exporter import write_onnx  # unlike `export`, it tells how the check went

    written = write_onnx(agent, file, trust_pickle, force)
    print(f"Wrote {file} ({written.size / 1e6:.2f} MB), having checked it on {written.views:,} views.")
    print(f"Its probabilities differ from the agent's by at most {written.error:.1g}.")
    how = "draw a move from them" if written.mixes else "take the likeliest move"
    print(f"Its input is the {written.input}. To play as the agent does, {how}.")
