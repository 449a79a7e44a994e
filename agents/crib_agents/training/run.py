"""A training run from start to finish: update, now and then measure and save, and stop when asked."""

import os
import platform
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from threadpoolctl import threadpool_limits

from crib_agents.players.specs import opened, with_champion
from crib_agents.policy.agent import PolicyAgent
from crib_agents.policy.file import Policy
from crib_agents.policy.torch_module import seeded
from crib_agents.policy.user_backend import UserBackend
from crib_agents.policy.user_network import UserNetwork
from crib_agents.training import checkpoint
from crib_agents.training.backend import DivergedError
from crib_agents.training.config import Config
from crib_agents.training.distributed import join_ranks, pick_device
from crib_agents.training.every_move import EveryMoveLearner
from crib_agents.training.folder import Stopwatch, Timing, TrainingFolder
from crib_agents.training.league import SELF, SNAPSHOTS
from crib_agents.training.learner import Learner, layers_of, network_of
from crib_agents.training.measuring import Curves, Selection
from crib_agents.training.start import factory_of, starting_model, starting_point, steps_before
from crib_agents.training.stopping import STOPPING, caught_signals
from crib_env import __version__
from crib_env.envs.driver import positions_of
from crib_env.errors import CribError

# JOINED
# What `train` shows its callback after each update, and how the callback stops the run.
if TYPE_CHECKING:
    from torch import nn


@dataclass(frozen=True)
class Update:
    """The steps count as the curves do, from those of the policy that the run started from."""

    steps: int
    total_steps: int
    figures: dict[str, float] = field(repr=False)  # the points that this update adds to the curves
    latest: dict[str, float] = field(
        repr=False
    )  # the last point of every curve, since the run began or resumed
    network: "nn.Module" = field(repr=False)  # the one in training, and no copy
    agent: PolicyAgent = field(repr=False)  # a copy of the policy as it is now


Callback = Callable[[Update], Any]


def asks_to_stop(answer: Any) -> bool:
    """False stops a run, as in Stable-Baselines3, and so does a false comparison in NumPy or torch.

    Anything else does not, so a callback may return whatever its last call did.
    """
    answer = answer.item() if getattr(answer, "shape", None) == () else answer
    return answer is False


LIBRARIES = ("torch", "sb3-contrib", "numba", "numpy")
_NO_MEMORY = ("DefaultCPUAllocator", "bad_alloc", "out of memory")  # in torch's plain RuntimeErrors

# Told the steps so far, the steps in all, and the latest figures. Only rank 0 calls it.
Watcher = Callable[[int, int, dict[str, float]], None]


@dataclass(frozen=True)
class Outcome:
    steps: int
    stopped_by: int  # the number of a signal, or 0 if the run finished or its callback stopped it
    leads: bool  # whether this process is rank 0
    steps_before: int = 0  # those of the policy that it started from
    policy: Policy | None = field(default=None, repr=False, compare=False)  # unless a signal came


def train(
    config: Config,
    out: Path,
    resume: bool = False,
    watch: Watcher = lambda *_: None,
    trust_pickle: bool = False,
    request: Mapping[str, Any] | None = None,
    live: Mapping[str, Any] | None = None,
    callback: Callback | None = None,
) -> Outcome:
    """A new run keeps `request`, by which the command that started it is known again.

    A name in `config` that is also in `live` stands for that agent or class.
    """
    device, folder, live = pick_device(config.device), TrainingFolder(out), live or {}
    with _within_memory(config), _threads(config.threads), _repeatable(device), ExitStack() as stack:
        ranks = stack.enter_context(join_ranks(device))
        champion = ranks.by_leader(folder.champion)
        config, start = ranks.by_leader(lambda: starting_point(config, folder, live, champion, trust_pickle))
        if factory := factory_of(config, live):
            # It is tried now, so that a faulty one leaves no files.
            network = network_of(config, factory)
            if isinstance(network, UserNetwork) and not ranks.by_leader(folder.states):
                with seeded(0, device):
                    network.build(device).check_contract()
            layers_of(network, config, device)
        model = ranks.by_leader(lambda: starting_model(config, folder, start))
        specs = {name: name for name in config.opponents.keys() - {SELF, SNAPSHOTS}} | {"rival": config.rival}
        agents = {
            name: stack.enter_context(
                opened(live.get(spec, with_champion(spec, champion)), trust_pickle=trust_pickle)
            )
            for name, spec in specs.items()
        }
        stack.callback(folder.release)
        config = ranks.by_leader(lambda: folder.claim(config, resume, request))

        before = ranks.by_leader(lambda: steps_before(folder, start))
        longer = ranks.by_leader(lambda: _is_longer(config, folder, before))
        finished = not longer and ranks.by_leader(lambda: folder.is_finished(say))
        saved = None if finished else ranks.by_leader(lambda: checkpoint.read_latest(folder, say))
        model = model if saved is None else checkpoint.model(saved)
        learner = learner_class(config)(config, agents, ranks, device, model, factory)
        if start is not None:
            learner.layers.restore(start.weights)
        steps, stopped_by, policy = learner.total_steps, 0, None
        if not finished:
            selection = Selection(config, agents)
            if saved is not None:
                selection.best = checkpoint.restore(learner, saved)
            if longer:
                ranks.by_leader(lambda: folder.extend(config.steps, learner.steps))
            run = Run(learner, selection, folder, watch, before, callback)
            stopped_by, steps = run.go(), learner.steps
            if not stopped_by and steps < learner.total_steps:
                weights = ranks.by_leader(lambda: run.policy().weights)  # running statistics differ by rank
                policy = replace(run.policy(), weights=weights)
        if not (stopped_by or policy):
            policy = replace(ranks.by_leader(lambda: Policy.read(folder.policy)), network=learner.network)
        return Outcome(steps, stopped_by, ranks.leads, before, policy)


def learner_class(config: Config) -> type[Learner]:
    if config.signal.kind == "every_move":
        return EveryMoveLearner
    from crib_agents.training.ppo import PpoLearner  # Stable-Baselines3 is slow and large to import

    return PpoLearner


def say(news: str) -> None:
    print(news, file=sys.stderr)


class Run:
    """Every rank runs this in step. The clock decides only when to save, never what is learned.

    Its policies and curves count the steps from those of the policy that it started from, `before`.
    """

    def __init__(
        self,
        learner: Learner,
        selection: Selection,
        folder: TrainingFolder,
        watch: Watcher,
        before: int,
        callback: Callback | None = None,
    ) -> None:
        self.learner, self.selection, self.folder, self.watch = learner, selection, folder, watch
        self.config, self.ranks, self._before = learner.config, learner.ranks, before
        self._callback, self._latest = callback, dict[str, float]()
        self._failure: Exception | None = None  # the callback's
        self.ranks.by_leader(self._begin_files)

    def go(self) -> int:
        """Train to the end, or until the callback or a signal stops it. Returns any signal's number."""
        learner, ranks = self.learner, self.ranks
        with caught_signals() as signals:
            if not learner.updates:
                ranks.by_leader(self._report_start)
            self._save(keep_last=False)  # the last is this one again, or is damaged
            while learner.updates < learner.total_updates:
                figures = self._update()
                stops = self._callback_stops(figures)
                due = time.monotonic() - self._saved_at >= self.config.checkpoint_seconds
                news = ranks.gather((due, max(signals), stops, self._failure is not None))
                anyone_due, stopped_by, stops, failed = map(max, zip(*news, strict=True))
                last = learner.updates == learner.total_updates
                if anyone_due or stopped_by or stops or last:
                    self._save()
                if stopped_by or failed or (stops and not last):
                    ranks.by_leader(lambda: self.folder.write(self.folder.stopped, self.policy().to_bytes()))
                if failed:
                    raise self._failure or CribError("The callback failed on rank 0. The run is saved.")
                if stopped_by:
                    STOPPING.set()
                    return stopped_by
                if stops and not last:
                    return max(ranks.gather(max(signals)))
            ranks.by_leader(self._finish)
        return max(ranks.gather(max(signals)))  # one may have come while the last files were written

    @property
    def _steps(self) -> int:
        return self._before + self.learner.steps

    def _update(self) -> dict[str, float]:
        """Returns its figures, to which rank 0 adds those of any evaluation."""
        learner = self.learner
        began, steps = time.perf_counter(), learner.steps
        try:
            with Stopwatch.running() as stopwatch:
                figures = learner.update()
        except DivergedError as error:
            raise CribError(
                f"{error} The run ended after {learner.steps:,} steps, and its last good checkpoint is in "
                f"{self.folder.checkpoints}. Try a lower ppo.learning_rate in a new folder."
            ) from None
        figures["speed/decisions_a_second"] = (learner.steps - steps) / (time.perf_counter() - began)
        seconds = float(self.ranks.total([round(stopwatch.seconds * 1e6)])[0]) / 1e6
        self.ranks.by_leader(lambda: self._report(figures, seconds))
        return figures

    def _callback_stops(self, figures: dict[str, float]) -> bool:
        """Only rank 0 calls it. Its own error is kept until the run is saved."""
        if self._callback is None or not self.ranks.leads:
            return False
        layers, total = self.learner.layers.eval(), self._before + self.learner.total_steps
        network = layers.module if isinstance(layers, UserBackend) else layers
        agent = PolicyAgent(self.policy(), f"{self.folder.path}@{self._steps}")
        update = Update(self._steps, total, dict(figures), dict(self._latest), network, agent)
        try:
            return asks_to_stop(self._callback(update))
        except Exception as error:
            error.add_note(f"The run was saved after {self._steps:,} steps. Pass resume=True to go on.")
            self._failure = error
            return True

    def _begin_files(self) -> None:
        folder, fresh = self.folder, not self.learner.updates
        if not folder.about.exists():
            about = {"format": 1, "ranks": self.ranks.size, "python": platform.python_version()}
            about |= {"platform": platform.platform(), "cribbage-rl": __version__}
            about |= {name: version(name) for name in LIBRARIES}
            folder.write_about(**about, champion=folder.champion(), steps_before=self._before)
        elif folder.read_about().get("steps_before", 0) != self._before:
            folder.write_about(steps_before=self._before)
        if folder.start.exists() and not fresh:
            start = Policy.read(folder.start)
            self.selection.start = replace(self.learner.policy(), weights=start.weights, steps=start.steps)
        self._timing = Timing(folder, self._steps, fresh=fresh)
        with folder.writing():
            folder.stopped.unlink(missing_ok=True)
            self._curves = Curves(folder.curves, self._steps + (not fresh), self.config)
        self.watch(self.learner.steps, self.learner.total_steps, {})

    def _report_start(self) -> None:
        policy = self.policy()
        if competes := self.config.start_from is not None and self.config.evaluation.rival_games > 0:
            self.selection.start = policy
            self.folder.write(self.folder.start, policy.to_bytes())
        if figures := self.selection.measure(policy, competes=competes):
            self._draw(figures)

    def _report(self, figures: dict[str, float], seconds: float) -> None:
        learner, times = self.learner, self.config.evaluation.times
        self._timing.add(seconds)
        if self._timing.total is not None:
            figures["speed/processor_seconds"] = self._timing.total
        if (
            learner.updates * times // learner.total_updates
            > (learner.updates - 1) * times // learner.total_updates
        ):
            policy = self.policy()
            figures |= self.selection.measure(policy)
            self.folder.write(self.folder.stage(policy.steps), policy.to_bytes())
            self._timing.note(policy.steps)
        self._draw(figures)

    def _draw(self, figures: dict[str, float]) -> None:
        with self.folder.writing():
            self._curves.add(self._steps, figures)
        self._latest |= figures
        self.watch(self.learner.steps, self.learner.total_steps, figures)

    def policy(self) -> Policy:
        return replace(self.learner.result(), steps=self._steps)

    def _save(self, keep_last: bool = True) -> None:
        self._saved_at = time.monotonic()
        positions, folder = self.ranks.gather(positions_of(self.learner.games)), self.folder

        def write() -> None:
            packed = checkpoint.pack(self.learner, positions, self.selection.best)
            if keep_last:
                self._timing.note(self._steps)
                self._timing.write()
                folder.keep_state()
            folder.write(folder.state, packed)

        self.ranks.by_leader(write)

    def _finish(self) -> None:
        best = self.selection.best or self.policy()
        self.folder.write(self.folder.policy, best.to_bytes())
        if best.steps == self._before:
            say(
                f"Training made the policy worse against {self.config.rival}, so the result has the weights "
                f"of {self.config.start_from}. The trained ones are in {self.folder.checkpoints}."
            )


@contextmanager
def _threads(n: int) -> Iterator[None]:
    """NumPy's spare threads would slow training several times as soon as another process wants a core."""
    before = torch.get_num_threads()
    with threadpool_limits(1, user_api="blas"):
        torch.set_num_threads(n)
        try:
            yield
        finally:
            torch.set_num_threads(before)


@contextmanager
def _repeatable(device: torch.device) -> Iterator[None]:
    """On CUDA, some gradients are summed in no fixed order unless torch and cuBLAS are told otherwise."""
    if device.type != "cuda" or torch.are_deterministic_algorithms_enabled():
        yield
        return
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.use_deterministic_algorithms(True, warn_only=True)  # a user's module may need one that has none
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(False)


@contextmanager
def _within_memory(config: Config) -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        of_torch = isinstance(error, torch.OutOfMemoryError) or any(sign in str(error) for sign in _NO_MEMORY)
        if not (of_torch or isinstance(error, MemoryError)):
            raise
        raise CribError(
            f"Out of memory. Free some, and add --resume. Or, in a new folder, lower env.games "
            f"({config.env.games:,}), ppo.rollout_steps ({config.ppo.rollout_steps:,}), ppo.batch_size "
            f"({config.ppo.batch_size:,}) or network.width ({config.network.width:,})."
        ) from None


def _is_longer(config: Config, folder: TrainingFolder, before: int) -> bool:
    """Whether `config` extends the run that is in `folder`, whose own config.yaml may have been edited."""
    done = max(folder.stages(), default=None)  # the last update always leaves a stage
    if done is not None and folder.policy.exists() and folder.states() and done - before < config.steps:
        return True
    longer = config.steps > folder.read_config().steps
    if longer and folder.policy.exists() and not folder.states():
        raise CribError(
            f"The run cannot be extended without its {folder.state}. "
            f"Start a new one from its result, with another --out and --set start_from={folder.path}."
        )
    return longer
