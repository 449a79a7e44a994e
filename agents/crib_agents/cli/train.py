"""`crib train`"""

import os
import sys
import time
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn

from crib_agents.cli.contest import TrustOption
from crib_agents.cli.options import JsonOption, OptionalSeedOption, print_json
from crib_agents.policy.run_folder import RunFolder
from crib_agents.training.folder import TrainingFolder
from crib_agents.training.launcher import stop_with_launcher
from crib_agents.training.request import Request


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
    resume: Annotated[bool, typer.Option("--resume", help="Go on from the last checkpoint, if any.")] = False,
    trust_pickle: TrustOption = False,
    as_json: JsonOption = False,
) -> None:
    """Train an agent with MaskablePPO, and write it to DIR/policy.safetensors."""
    stop_with_launcher()
    request = Request(config, [*(overrides or ()), *([] if seed is None else [f"seed={seed}"])])
    source = Path(config).expanduser()
    home = RunFolder(source.parent)
    of_a_run = source == home.config and home.about.exists()
    folder = out.expanduser() if out else home.path if of_a_run else Path("runs", source.stem)
    settings = request.config_to_resume(TrainingFolder(folder), _say_once) if resume else request.config()

    from crib_agents.training.run import train  # torch takes seconds to import, so a bad config fails first

    with _Bar() as bar:
        outcome = train(settings, folder, resume, bar.show, trust_pickle, request.to_json())
    if outcome.stopped_by:
        if outcome.leads:
            print(
                f"Stopped after {outcome.steps:,} steps, and saved. Add --resume to go on.", file=sys.stderr
            )
        raise typer.Exit(128 + outcome.stopped_by)
    policy = RunFolder(folder).policy
    if outcome.leads and as_json:
        print_json({"policy": str(policy), "steps": outcome.steps})
    elif outcome.leads:
        print(f"Trained for {outcome.steps:,} steps. The policy is {policy}")


def _say_once(news: str) -> None:
    if os.environ.get("RANK", "0") == "0":
        print(news, file=sys.stderr)


class _Bar(Progress):
    """A progress bar on a terminal. Into a log file it writes a line for each evaluation, or each minute."""

    def __init__(self) -> None:
        console = Console(stderr=True)
        columns = (*Progress.get_default_columns(), TimeElapsedColumn())
        super().__init__(*columns, console=console, refresh_per_second=2, disable=not console.is_terminal)
        self._printed_at = time.monotonic()

    def show(self, steps: int, total: int, figures: dict[str, float]) -> None:
        if not self.tasks:
            self.add_task("", total=total, completed=steps)
        speed = f"{figures.get('speed/decisions_a_second', 0):,.0f} steps/s"
        self.update(self.task_ids[0], completed=steps, description=speed)
        wins = [f"{key[9:]} {rate:.1%}" for key, rate in figures.items() if key.startswith("win_rate/")]
        if wins or (self.disable and time.monotonic() - self._printed_at > 60):
            self._printed_at = time.monotonic()
            news = f"wins: {', '.join(wins)}" if wins else speed
            self.console.print(
                f"{steps:>{len(f'{total:,}')},} steps  {news}", highlight=False, soft_wrap=True
            )
