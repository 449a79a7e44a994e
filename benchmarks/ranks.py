"""What a second rank adds to PPO at its default sizes, beside a second process that shares nothing."""

import os
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from datetime import timedelta
from multiprocessing import get_context
from tempfile import TemporaryDirectory

import torch
import torch.distributed as dist

from benchmarks.figure import Figure, compared, in_turns
from crib_agents import load
from crib_agents.training.config import Config, LeagueConfig
from crib_agents.training.distributed import ProcessGroup
from crib_agents.training.learner import Learner
from crib_agents.training.ppo import PpoLearner

ROUNDS, UPDATES = 5, 2


def measure() -> Iterator[Figure]:
    with TemporaryDirectory() as folder, ProcessPoolExecutor(2, get_context("spawn")) as pool:
        (one, apart, together), _ = pool.map(_rates, range(2), [f"{folder}/store"] * 2)
    yield compared("two processes that share nothing", apart, "decisions/s", one, "one")
    yield compared("two ranks", together, "decisions/s", one, "one")
    yield compared("two ranks", together, "decisions/s", apart, "two processes", at_least=0.9)


def _rates(rank: int, store: str) -> list[tuple[float, ...]]:
    """Both processes run this in step. It gives the decisions a second of the two, added up."""
    os.environ["GLOO_SOCKET_IFNAME"] = "lo" if sys.platform == "linux" else "lo0"
    torch.set_num_threads(1)
    patience = timedelta(minutes=5)  # for the other to compile
    dist.init_process_group("gloo", store=dist.FileStore(store, 2), rank=rank, world_size=2, timeout=patience)
    config, group = Config(league=LeagueConfig(both_seats=True)), ProcessGroup(rank, 2)
    alone, joined = (
        PpoLearner(config, {"heuristic": load("heuristic")}, ranks, torch.device("cpu"))
        for ranks in (ProcessGroup(), group)
    )

    def speed(learner: Learner, updates: int = UPDATES) -> float:
        start = time.perf_counter()
        for _ in range(updates):
            learner.update()
        return sum(group.gather(updates * config.rollout / (time.perf_counter() - start)))

    try:
        return in_turns(
            lambda: speed(alone, UPDATES * group.leads),
            lambda: speed(alone),
            lambda: speed(joined),
            rounds=ROUNDS,
        )
    finally:
        dist.destroy_process_group()
