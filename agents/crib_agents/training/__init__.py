"""`train`, and the steps that it shares with `crib train`."""

import signal
import sys
import warnings
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from crib_agents.policy import RunFolder
from crib_agents.policy.agent import PolicyAgent
from crib_agents.training.folder import TrainingFolder
from crib_agents.training.measuring import Bar
from crib_agents.training.request import ConfigLike, Request
from crib_agents.training.run import Callback
from crib_agents.training.stopping import is_first_rank, world_size
from crib_env.errors import CribError, flags_as_keywords, switch
from crib_env.files import PathLike

if TYPE_CHECKING:
    from crib_agents.training.run import Outcome, Watcher


@flags_as_keywords()
def train(
    config: ConfigLike = "quick",
    out: PathLike | None = None,
    *,
    seed: int | None = None,
    set: Mapping[str, Any] | None = None,
    resume: bool = False,
    trust_pickle: bool = False,
    progress: bool | Callable[[int, int, dict[str, float]], None] = True,
    callback: Callback | None = None,
) -> PolicyAgent:
    """Train as `crib train` does, and return the agent. Its flags are the keywords here.

    `config` is a YAML file, the name of a bundled one, or a dict that says what a file would. `set` changes
    settings by their whole names, as in {"ppo.entropy": 0.02}. Either may hold agents and classes themselves.
    A file that names a program, a Python object or a class runs it only with `trust_pickle`.
    `progress` goes to standard error, or to a function of the steps so far, the steps in all and the figures.

    `callback` is called after each update, on rank 0, with an object that has the `steps` and `total_steps`,
    this update's `figures`, the `latest` of every curve, the torch `network`, and the policy as an `agent`.
    If it returns False, the run is saved and stops, and that agent is returned. `resume` goes on from there.

    Ctrl-C or SIGTERM saves the run, and then goes on to the caller's own handler.
    """
    if callback is not None and (not callable(callback) or isinstance(callback, type)):
        raise CribError(f"callback must be a function of one argument, the update; not {callback!r:.80}.")
    if not (callable(progress) or progress is None):
        switch("progress", progress)
    request = Request.of(config, {**(set or {}), **({} if seed is None else {"seed": seed})})
    folder = folder_for(request, out)
    outcome = carry_out(request, folder, resume, trust_pickle, progress, callback=callback)
    pass_on_signal(outcome)
    assert outcome.policy is not None
    return PolicyAgent(outcome.policy, str(folder))


def pass_on_signal(outcome: "Outcome") -> None:
    """If a signal stopped the run, give it to the caller's own handler, now that the run is saved."""
    if outcome.stopped_by:
        signal.raise_signal(outcome.stopped_by)
        raise KeyboardInterrupt(f"Stopped after {outcome.steps:,} steps, and saved.")


def folder_for(request: Request, out: PathLike | None) -> Path:
    """The run folder: `out`, or else runs/ and the config's name. A run's own config.yaml gives that run."""
    if out is not None:
        return Path(out).expanduser()
    source = Path(request.source or "run").expanduser()
    home = RunFolder(source.parent)
    return home.path if source == home.config and home.about.exists() else Path("runs", source.stem)


def carry_out(
    request: Request,
    folder: Path,
    resume: bool,
    trust_pickle: bool,
    progress: "bool | Watcher" = True,
    *,
    warn: bool = True,
    callback: Callback | None = None,
) -> "Outcome":
    """Do the run. With `warn`, first warn of each setting that the user gave and the run ignores."""
    config = request.config_to_resume(TrainingFolder(folder), _say_once) if resume else request.config()
    if not trust_pickle:
        stored = TrainingFolder(folder).config
        request.check_trust(config, stored if resume and stored.is_file() else None)
    if warn and is_first_rank():
        for notice in request.notices(config, TrainingFolder(folder), trust_pickle, world_size()):
            warnings.warn(notice.text, stacklevel=4)  # the caller of train, past its decorator

    from crib_agents.training import run as loop  # torch takes seconds to import, so a bad config fails first

    with ExitStack() as stack:
        watch = (
            stack.enter_context(Bar(config.method)).show
            if progress is True
            else progress or (lambda *_: None)
        )
        asked = request.to_json()
        return loop.train(config, folder, resume, watch, trust_pickle, asked, request.live, callback)


def _say_once(news: str) -> None:
    if is_first_rank():
        print(news, file=sys.stderr)
