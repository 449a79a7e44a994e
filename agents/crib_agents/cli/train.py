"""`crib train`"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from crib_agents.cli.options import JsonOption, OptionalSeedOption, TrustOption, print_json
from crib_agents.policy import RunFolder
from crib_agents.training import carry_out, folder_for
from crib_agents.training.request import Request
from crib_agents.training.stopping import stop_with_launcher


def command(
    config: Annotated[str, typer.Argument(help="A YAML file, or the name of a bundled one, such as quick.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The run folder; by default runs/ and the config's name."),
    ] = None,
    seed: OptionalSeedOption = None,
    overrides: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change a setting: ppo.entropy=0.02."),
    ] = None,
    resume: Annotated[
        bool,
        typer.Option("--resume", help="Go on from the last checkpoint, if any. More steps extend the run."),
    ] = False,
    trust_pickle: TrustOption = False,
    as_json: JsonOption = False,
) -> None:
    """Train an agent, and write it to DIR/policy.safetensors."""
    stop_with_launcher()
    request = Request(config, [*(overrides or ()), *([] if seed is None else [f"seed={seed}"])])
    folder = folder_for(request, out)
    outcome = carry_out(request, folder, resume, trust_pickle)
    if outcome.stopped_by:
        if outcome.leads:
            print(
                f"Stopped after {outcome.steps:,} steps, and saved. Add --resume to go on.", file=sys.stderr
            )
        raise typer.Exit(128 + outcome.stopped_by)
    policy, before = RunFolder(folder).policy, outcome.steps_before
    if outcome.leads and as_json:
        print_json(
            {"policy": str(policy), "steps": outcome.steps} | ({"steps_before": before} if before else {})
        )
    elif outcome.leads:
        after = f", after the {before:,} that it started from" if before else ""
        print(f"Trained for {outcome.steps:,} steps{after}. The policy is {policy}")
