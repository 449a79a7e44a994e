"""A training run from start to finish: update, now and then measure and save, and stop when asked."""

import json
import os
import platform
import signal
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch

from crib_agents.players.specs import is_sb3_model, load, path_named
from crib_agents.policy.agent import PolicyAgent
from crib_agents.policy.file import Policy, read_model_file
from crib_agents.policy.tensorfile import DamagedError
from crib_agents.training import checkpoint
from crib_agents.training.actor_critic import DivergedError
from crib_agents.training.config import Config, NetworkConfig
from crib_agents.training.curves import Curves
from crib_agents.training.distributed import join_ranks, pick_device
from crib_agents.training.evaluator import Evaluator
from crib_agents.training.folder import TrainingFolder
from crib_agents.training.launcher import under_torchrun
from crib_agents.training.league import SELF, SNAPSHOTS
from crib_agents.training.learner import Learner
from crib_env.errors import CribError
from crib_env.model import Model, first_model

LIBRARIES = ("cribbage-rl", "torch", "sb3-contrib", "numba", "numpy")
_NO_MEMORY = ("DefaultCPUAllocator", "bad_alloc", "out of memory")  # in torch's plain RuntimeErrors

# Told the steps so far, the steps in all, and the latest figures. Only rank 0 calls it.
Watcher = Callable[[int, int, dict[str, float]], None]


@dataclass(frozen=True)
class Outcome:
    steps: int
    stopped_by: int  # the number of a signal, or 0 if the run finished
    leads: bool  # whether this process is rank 0


def train(
    config: Config,
    out: Path,
    resume: bool = False,
    watch: Watcher = lambda *_: None,
    trust_pickle: bool = False,
    request: Mapping[str, Any] | None = None,
) -> Outcome:
    """A new run keeps `request`, by which the command that started it is known again."""
    torch.set_num_threads(config.threads)
    device, folder = pick_device(config.device), TrainingFolder(out)
    with _within_memory(config), ExitStack() as stack:
        ranks = stack.enter_context(join_ranks(device))
        config, start = ranks.by_leader(lambda: _starting_point(config, folder))
        model = ranks.by_leader(lambda: _starting_model(config, folder, start))
        specs = {name: name for name in config.opponents.keys() - {SELF, SNAPSHOTS}} | {"rival": config.rival}
        agents = {
            name: stack.enter_context(closing(load(spec, trust_pickle=trust_pickle)))
            for name, spec in specs.items()
        }
        stack.callback(folder.release)
        config = ranks.by_leader(lambda: folder.claim(config, resume, request))

        finished = ranks.by_leader(lambda: _is_finished(folder))
        saved = None if finished else ranks.by_leader(lambda: checkpoint.read_latest(folder, say))
        learner = Learner(config, agents, ranks, device, model if saved is None else checkpoint.model(saved))
        if start is not None:
            learner.layers.restore(start.weights)
        if finished:
            return Outcome(learner.total_steps, 0, ranks.leads)
        evaluator = Evaluator(config, agents["rival"])
        if saved is not None:
            evaluator.best = checkpoint.restore(learner, saved)
        run = Run(learner, evaluator, folder, watch)
        try:
            stopped_by = run.go()
        except DivergedError as error:
            raise CribError(
                f"{error} The run ended after {learner.steps:,} steps, and its last good checkpoint is in "
                f"{folder.checkpoints}. Try a lower ppo.learning_rate in a new folder."
            ) from None
        return Outcome(learner.steps, stopped_by, ranks.leads)


def say(news: str) -> None:
    print(news, file=sys.stderr)


class Run:
    """Every rank runs this in step. The clock decides only when to save, never what is learned."""

    def __init__(
        self, learner: Learner, evaluator: Evaluator, folder: TrainingFolder, watch: Watcher
    ) -> None:
        self.learner, self.evaluator, self.folder, self.watch = learner, evaluator, folder, watch
        self.config, self.ranks = learner.config, learner.ranks
        self.ranks.by_leader(self._begin_files)

    def go(self) -> int:
        """Train to the end, or until a signal, whose number is then returned."""
        learner, ranks = self.learner, self.ranks
        with _caught_signals() as signals:
            self._save(keep_last=False)  # the last is this one again, or is damaged
            while learner.updates < learner.total_updates:
                began, steps = time.perf_counter(), learner.steps
                figures = learner.update()
                figures["speed/decisions_a_second"] = (learner.steps - steps) / (time.perf_counter() - began)
                ranks.by_leader(lambda: self._report(figures))  # noqa: B023 (called at once)
                due = time.monotonic() - self._saved_at >= self.config.checkpoint_seconds
                anyone_due, stopped_by = map(max, zip(*ranks.gather((due, max(signals))), strict=True))
                if anyone_due or stopped_by or learner.updates == learner.total_updates:
                    self._save()
                if stopped_by:
                    return stopped_by
            ranks.by_leader(self._finish)
        return 0

    def _begin_files(self) -> None:
        if not self.folder.about.exists():
            about = {"format": 1, "ranks": self.ranks.size, "python": platform.python_version()}
            about |= {"platform": platform.platform()} | {name: version(name) for name in LIBRARIES}
            self.folder.write(self.folder.about, json.dumps(about, indent=2).encode())
        with self.folder.writing():
            self._curves = Curves(self.folder.curves, self.learner.steps)
        self.watch(self.learner.steps, self.learner.total_steps, {})

    def _report(self, figures: dict[str, float]) -> None:
        learner, times = self.learner, self.config.evaluation.times
        if (
            learner.updates * times // learner.total_updates
            > (learner.updates - 1) * times // learner.total_updates
        ):
            policy = learner.policy()
            figures |= self.evaluator.measure(policy)
            self.folder.write(self.folder.stage(policy.steps), policy.to_bytes())
        with self.folder.writing():
            self._curves.add(learner.steps, figures)
        self.watch(learner.steps, learner.total_steps, figures)

    def _save(self, keep_last: bool = True) -> None:
        self._saved_at = time.monotonic()
        positions, folder = self.ranks.gather(self.learner.games.positions()), self.folder

        def write() -> None:
            packed = checkpoint.pack(self.learner, positions, self.evaluator.best)
            if keep_last:
                folder.keep_state()
            folder.write(folder.state, packed)

        self.ranks.by_leader(write)

    def _finish(self) -> None:
        self.folder.write(self.folder.policy, (self.evaluator.best or self.learner.policy()).to_bytes())


@contextmanager
def _caught_signals() -> Iterator[list[int]]:
    """Note Ctrl-C and SIGTERM, so that the run can stop between updates. A second Ctrl-C stops it at once."""
    caught = [0]

    def note(number: int, _: object) -> None:
        if number == signal.SIGINT and number in caught and not under_torchrun():
            raise KeyboardInterrupt  # under torchrun, one Ctrl-C arrives twice
        caught.append(int(number))

    previous = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield caught
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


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


def _is_finished(folder: TrainingFolder) -> bool:
    """Whether the run's policy is there, and whole."""
    if not folder.policy.exists():
        return False
    try:
        Policy.read(folder.policy)
    except DamagedError as error:
        say(f"{error.fault} Making it again.")
        return False
    return True


def _starting_point(config: Config, folder: TrainingFolder) -> tuple[Config, Policy | None]:
    """A run takes the network and observation of its `start_from`, which it needs only until it has saved."""
    if config.start_from is None:
        return config, None
    observation: str
    if folder.states() and folder.config.exists():
        saved = folder.read_config()
        start, network, observation = None, saved.network, saved.env.observation
    else:
        if (path := path_named(config.start_from)) and is_sb3_model(path):
            raise CribError(
                f"start_from must name a trained policy from crib train. {path} is a "
                "Stable-Baselines3 model, with another network. It can be the rival or an opponent."
            )
        with closing(load(config.start_from)) as agent:
            if not isinstance(agent, PolicyAgent):
                raise CribError(f"start_from must name a trained policy, not {agent.name!r}.")
        start, observation = agent.policy, agent.policy.network.encoder.name
        network = NetworkConfig.model_validate({"kind": start.kind, "width": start.network.width})
    env = config.env.model_copy(update={"observation": observation})
    return config.model_copy(update={"network": network, "env": env}), start


def _starting_model(config: Config, folder: TrainingFolder, start: Policy | None) -> Model:
    """Once a run has saved, its checkpoint carries the model, and no other file is needed."""
    if config.model is not None and not folder.states():
        return read_model_file(os.path.expanduser(config.model))
    return first_model() if start is None else start.model
