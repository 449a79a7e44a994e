"""`crib train`"""

from pathlib import Path
from typing import Annotated

import typer

from crib_agents.cli.options import JsonOption, OptionalSeedOption, TrustOption, print_json
from crib_agents.training.folder import TrainingFolder
from crib_agents.training.process import as_a_command, is_first_rank, world_size
from crib_agents.training.run import train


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
    with as_a_command():
        agent = train(config, out, seed=seed, set=overrides, resume=resume, trust_pickle=trust_pickle)
    if not is_first_rank():
        return
    run = TrainingFolder(Path(agent.name))
    steps, before = run.read_config().total_steps(world_size()), run.steps_before()
    if as_json:
        print_json({"policy": str(run.policy), "steps": steps} | ({"steps_before": before} if before else {}))
    else:
        after = f", after the {before:,} that it started from" if before else ""
        print(f"Trained for {steps:,} steps{after}. The policy is {run.policy}")
