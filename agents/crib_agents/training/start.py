"""All that comes before a run's first update: its device and ranks, agents, folder, checkpoint and learner.

Whatever can be wrong with a run is tried before the folder is claimed, so that a bad one leaves no files.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import torch
from threadpoolctl import threadpool_limits

from crib_agents.players.specs import opened, with_champion
from crib_agents.policy.file import Policy, read_model
from crib_agents.training import checkpoint
from crib_agents.training.backend import DivergedError
from crib_agents.training.config import RIVAL, SELF, SNAPSHOTS, Config
from crib_agents.training.distributed import join_ranks, pick_device
from crib_agents.training.every_move import EveryMoveLearner
from crib_agents.training.folder import TrainingFolder
from crib_agents.training.learner import Learner, Stream, seed_for
from crib_agents.training.recorder import Recorder, Selection
from crib_agents.training.request import RunSpec, factory_of
from crib_agents.training.user_module import UserModule
from crib_env.agent import Agent
from crib_env.errors import CribError
from crib_env.statistics import Statistics, default_statistics

_NO_MEMORY = ("DefaultCPUAllocator", "bad_alloc", "out of memory")  # in torch's plain RuntimeErrors


@contextmanager
def started(spec: RunSpec, watch: Callable[..., None]) -> Iterator[tuple[Learner, Recorder | None]]:
    """The run's learner, as its last checkpoint left it; and its recorder, unless it has already finished."""
    folder, device = spec.folder, pick_device(spec.config.device)
    with ExitStack() as stack:
        stack.enter_context(_within_memory(spec.config))
        _set_up_torch(spec.config.threads, device, stack)
        ranks = stack.enter_context(join_ranks(device))

        config, start = ranks.by_leader(spec.starting_point)
        module = None
        if factory := factory_of(config, spec.live):
            is_new = not ranks.by_leader(folder.states)
            module = UserModule(config, factory, seed_for(config, Stream.WEIGHTS), device, is_new)
        statistics = ranks.by_leader(_starting_statistics, config, folder, start)
        agents = _open_agents(spec, ranks.by_leader(folder.champion), stack)

        stack.callback(folder.release)
        config = ranks.by_leader(folder.claim, config, spec.resume, spec.request)
        before = ranks.by_leader(lambda: folder.steps_before() if start is None else start.steps)
        longer = ranks.by_leader(folder.is_extended_by, config.steps, before)
        finished = not longer and ranks.by_leader(lambda: folder.is_finished(aloud=True))
        saved = None if finished else ranks.by_leader(checkpoint.read_latest, folder)

        statistics = statistics if saved is None else checkpoint.statistics_in(saved)
        learner = learner_class(config)(config, agents, ranks, device, statistics, module)
        selection = Selection(config, agents)
        if start is not None:
            learner.layers.restore(start.weights)
        if saved is not None:
            selection.best = checkpoint.restore(learner, saved)
        if longer:
            ranks.by_leader(folder.extend, config.steps, learner.steps)
        try:
            yield learner, None if finished else Recorder(learner, selection, folder, before, watch)
        except DivergedError as error:
            raise CribError(
                f"{error} The run ended after {learner.steps:,} steps, and its last good checkpoint is in "
                f"{folder.checkpoints}. Try a lower ppo.learning_rate in a new folder."
            ) from None


def learner_class(config: Config) -> type[Learner]:
    if config.signal.kind == "every_move":
        return EveryMoveLearner
    from crib_agents.training.ppo import PpoLearner  # Stable-Baselines3 is slow and large to import

    return PpoLearner


def _starting_statistics(config: Config, folder: TrainingFolder, start: Policy | None) -> Statistics:
    """Once a run has saved, its checkpoint carries them, and no other file is needed."""
    if config.model is not None and not folder.states():
        return read_model(os.path.expanduser(config.model))
    return default_statistics() if start is None else start.statistics


def _open_agents(spec: RunSpec, champion: str, stack: ExitStack) -> dict[str, Agent]:
    """The fixed opponents and the rival, by their names among the opponents."""
    agents = {}
    for name in spec.config.opponents.keys() - {SELF, SNAPSHOTS} | {RIVAL}:
        text = spec.config.rival if name == RIVAL else name
        given = spec.live.get(text, with_champion(text, champion))
        agents[name] = stack.enter_context(opened(given, trust_pickle=spec.trusted))
    return agents


def _set_up_torch(threads: int, device: torch.device, stack: ExitStack) -> None:
    """Until the `stack` closes."""
    before = torch.get_num_threads()
    # NumPy's spare threads would slow training several times as soon as another process wants a core.
    stack.enter_context(threadpool_limits(1, user_api="blas"))
    stack.callback(torch.set_num_threads, before)
    torch.set_num_threads(threads)
    # On CUDA, some gradients are summed in no fixed order unless torch and cuBLAS are told otherwise.
    if device.type == "cuda" and not torch.are_deterministic_algorithms_enabled():
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        stack.callback(torch.use_deterministic_algorithms, False)
        torch.use_deterministic_algorithms(True, warn_only=True)  # a user's module may need one that has none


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
