"""Decisions that `quick` trains on in a processor second, beside the first release."""

from collections.abc import Iterator

import torch

from benchmarks.figure import Figure, compared, in_turns
from benchmarks.releases import FIRST, both_releases
from crib_agents.training.actor_critic import pick_precision


def measure() -> Iterator[Figure]:
    with both_releases("train") as releases:
        now, before = in_turns(*releases, rounds=7)
    precision = str(pick_precision("auto", torch.device("cpu"))).removeprefix("torch.")
    yield compared(f"training quick, in {precision}", now, "decisions/s", before, FIRST, at_least=2)
