"""`train`: read what the user asked for, and then update, record and save until the run ends or stops."""

import signal
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn

from crib_agents.policy.agent import PolicyAgent
from crib_agents.policy.file import Policy
from crib_agents.process import STOPPING, caught_signals, is_first_rank, say, world_size
from crib_agents.training.request import ConfigLike, Request, RunSpec
from crib_env.errors import CribError, flags_as_keywords, switch
from crib_env.files import PathLike
from crib_env.jit import watching_compiler

if TYPE_CHECKING:
    from torch import nn

    from crib_agents.training.learner import Learner
    from crib_agents.training.recorder import Recorder


@dataclass(frozen=True)
class Update:
    """What a callback is shown. Steps count as in the curves, from those that the run started with."""

    steps: int
    total_steps: int
    figures: dict[str, float] = field(repr=False)  # the points that this update adds to the curves
    latest: dict[str, float] = field(repr=False)  # every curve's last point, since the run began or resumed
    network: "nn.Module" = field(repr=False)  # the one in training, and no copy
    agent: PolicyAgent = field(repr=False)  # a copy of the policy as it is now


Callback = Callable[[Update], Any]
Watcher = Callable[[int, int, dict[str, float]], None]


@flags_as_keywords
def train(
    config: ConfigLike = "quick",
    out: PathLike | None = None,
    *,
    seed: int | None = None,
    set: Mapping[str, Any] | Sequence[str] | None = None,
    resume: bool = False,
    trust_pickle: bool = False,
    progress: bool | Watcher = True,
    callback: Callback | None = None,
) -> PolicyAgent:
    """Train as `crib train` does, and return the agent, named after its folder. The flags are keywords here.

    `config` is a YAML file, the name of a bundled one, or a dict that says what a file would. `set` changes
    settings by their whole names, as in {"ppo.entropy": 0.02} or ["ppo.entropy=0.02"]. Either dict may hold
    agents and classes themselves. A file that names a program, a Python object or a class runs it only with
    `trust_pickle`. `progress` goes to standard error, or to a function of the steps so far, the steps in all
    and the figures.

    `callback` is called after each update, on rank 0, with an object that has the `steps` and `total_steps`,
    this update's `figures`, the `latest` of every curve, the torch `network`, and the policy as an `agent`.
    If it returns False, the run is saved and stops, and that agent is returned. `resume` goes on from there.

    Ctrl-C or SIGTERM saves the run, and then goes on to the caller's own handler.
    """
    if callback is not None and (not callable(callback) or isinstance(callback, type)):
        raise CribError(f"callback must be a function of one argument, the update; not {callback!r:.80}.")
    if not callable(progress):
        progress = progress is not None and switch("progress", progress)
    request = Request.of(config, set or {}, {} if seed is None else {"seed": seed})
    spec = request.spec(out, resume, trust_pickle)
    if is_first_rank():
        for notice in request.notices(spec.config, spec.folder, trust_pickle, world_size()):
            warnings.warn(notice.text, stacklevel=3)  # the caller of train, past its decorator
    return PolicyAgent(carry_out(spec, progress, callback), str(spec.folder.path))


def carry_out(spec: RunSpec, progress: bool | Watcher = False, callback: Callback | None = None) -> Policy:
    """Do a run, with no warnings. Returns its result, or the policy with which its callback stopped it."""
    from crib_agents.training.start import started  # torch takes seconds, so a bad config fails first

    with ExitStack() as stack:
        watch = stack.enter_context(Bar(spec.config.method)).show if progress is True else progress
        learner, recorder = stack.enter_context(started(spec, watch or (lambda *_: None)))
        stopped_by = _loop(learner, recorder, callback) if recorder else 0
        if not stopped_by:
            return _result(learner, recorder, spec)
    news = f"Stopped after {learner.steps:,} steps, and saved."
    if progress is True:
        say(f"{news} Add --resume to go on.")
    signal.raise_signal(stopped_by)  # for the caller's own handler, now that the run is saved
    raise KeyboardInterrupt(news)


def _loop(learner: "Learner", recorder: "Recorder", callback: Callback | None) -> int:
    """Train to the end, or until the callback or a signal stops it. Returns any signal's number.

    Every rank runs this in step. The clock decides only when to save, never what is learned.
    """
    ranks, stops = learner.ranks, False
    with caught_signals() as signals:
        recorder.begin()
        while not (learner.is_done or stops):
            figures, seconds = _timed_update(learner)
            ranks.by_leader(recorder.record, figures, seconds)
            stops, failure = _ask(callback, recorder, figures) if callback and ranks.leads else (False, None)
            news = ranks.gather((recorder.is_due(), max(signals), stops, failure is not None))
            due, stopped_by, stops, failed = map(max, zip(*news, strict=True))
            if due or stopped_by or stops or learner.is_done:
                recorder.save()
            if stopped_by or failed or (stops and not learner.is_done):
                ranks.by_leader(recorder.write_stopped)
            if failed:
                raise failure or CribError("The callback failed on rank 0. The run is saved.")
            if stopped_by:
                STOPPING.set()
                return stopped_by
        if learner.is_done:
            ranks.by_leader(recorder.write_result)
    return max(ranks.gather(max(signals)))  # one may have come while the last files were written


def _result(learner: "Learner", recorder: "Recorder | None", spec: RunSpec) -> Policy:
    """Every rank gets the weights of rank 0, since a module's running statistics differ by rank."""
    by_leader = learner.ranks.by_leader
    if recorder and not learner.is_done:
        return replace(recorder.policy(), weights=by_leader(lambda: recorder.policy().weights))
    return replace(by_leader(Policy.read, spec.folder.policy), network=learner.network)


def _timed_update(learner: "Learner") -> tuple[dict[str, float], float]:
    """The figures of one update, and the processor seconds that it took on all the ranks."""
    began, steps = time.perf_counter(), learner.steps
    with Stopwatch.running() as stopwatch:
        figures = learner.update()
    figures["speed/decisions_a_second"] = (learner.steps - steps) / (time.perf_counter() - began)
    return figures, sum(learner.ranks.gather(stopwatch.seconds))


def _ask(
    callback: Callback, recorder: "Recorder", figures: dict[str, float]
) -> tuple[bool, Exception | None]:
    """Whether the callback stops the run; and its own error, which must wait until the run is saved."""
    steps, learner = recorder.steps, recorder.learner
    agent = PolicyAgent(recorder.policy(), f"{recorder.folder.path}@{steps}")
    total = recorder.steps_before + learner.total_steps
    update = Update(steps, total, dict(figures), dict(recorder.latest), learner.module(), agent)
    try:
        return asks_to_stop(callback(update)), None
    except Exception as error:
        error.add_note(f"The run was saved after {steps:,} steps. Pass resume=True to go on.")
        return True, error


def asks_to_stop(answer: Any) -> bool:
    """False stops a run, as in Stable-Baselines3, and so does a false comparison in NumPy or torch.

    Anything else does not, so a callback may return whatever its last call did.
    """
    answer = answer.item() if getattr(answer, "shape", None) == () else answer
    return answer is False


@dataclass
class Stopwatch:
    """Processor seconds of all this process's threads, less those spent compiling and loading kernels."""

    seconds: float = 0.0
    _depth: int = 0

    @classmethod
    @contextmanager
    def running(cls) -> Iterator["Stopwatch"]:
        watch = cls(-time.process_time())
        with watching_compiler(watch._pause, watch._go_on):
            yield watch
        watch.seconds += time.process_time()

    def _pause(self) -> None:
        self._depth += 1
        self.seconds += time.process_time() * (self._depth == 1)

    def _go_on(self) -> None:
        self.seconds -= time.process_time() * (self._depth == 1)
        self._depth = max(self._depth - 1, 0)


class Bar(Progress):
    """A progress bar on a terminal. Into a log file it writes a line for each evaluation, or each minute."""

    def __init__(self, heading: str) -> None:
        """The `heading` is shown when the run begins."""
        console = Console(stderr=True)
        columns = (*Progress.get_default_columns(), TimeElapsedColumn())
        super().__init__(*columns, console=console, refresh_per_second=2, disable=not console.is_terminal)
        self._heading, self._printed_at = heading, time.monotonic()

    def show(self, steps: int, total: int, figures: dict[str, float]) -> None:
        if not self.tasks:
            self.console.print(self._heading, highlight=False, soft_wrap=True)
            self.add_task("", total=total, completed=steps)
        speed = f"{figures.get('speed/decisions_a_second', 0):,.0f} steps/s"
        self.update(self.task_ids[0], completed=steps, description=speed)
        wins = [f"{key[9:]} {rate:.1%}" for key, rate in figures.items() if key.startswith("win_rate/")]
        if wins or (self.disable and time.monotonic() - self._printed_at > 60):
            self._printed_at = time.monotonic()
            news = f"wins: {', '.join(wins)}" if wins else speed
            width = len(f"{total:,}")
            self.console.print(f"{steps:>{width},} steps  {news}", highlight=False, soft_wrap=True)
