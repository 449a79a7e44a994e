"""Data-parallel training under `torchrun`. Alone, a process is rank 0 of one, and nothing is sent."""

import atexit
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch
import torch.distributed as dist

from crib_agents.process import world_size
from crib_env.errors import CribError

T = TypeVar("T")
LONGEST_WAIT = timedelta(minutes=30)  # the others wait this long while rank 0 evaluates


@dataclass
class ProcessGroup:
    rank: int = 0
    size: int = 1
    group: Any = None  # torch's process group, if there are several ranks

    @property
    def leads(self) -> bool:
        """Rank 0 alone evaluates and touches the run folder, so machines need share no disk."""
        return self.rank == 0

    def average_gradients(self, weights: Sequence[torch.Tensor]) -> None:
        """A rank whose batch skipped a layer adds zeros. One that all skipped is left with no gradient."""
        if self.size == 1:
            return
        grads = [torch.zeros_like(weight) if weight.grad is None else weight.grad for weight in weights]
        used = grads[0].new_tensor([weight.grad is not None for weight in weights])
        flat = torch.cat([*(grad.flatten() for grad in grads), used])
        if not flat.is_cuda:
            flat = flat.cpu()  # gloo cannot reduce tensors on other devices, such as mps
        self._send(dist.all_reduce, flat)
        *means, used = (flat / self.size).split([*(grad.numel() for grad in grads), len(grads)])
        for weight, grad, mean, by_some in zip(weights, grads, means, used.tolist(), strict=True):
            weight.grad = grad.copy_(mean.view_as(grad)) if by_some else None

    def gather(self, value: T) -> list[T]:
        """Every rank's `value`, by rank."""
        values = [value] * self.size
        if self.size > 1:
            self._send(dist.all_gather_object, values, value)
        return values

    def by_leader(self, job: Callable[..., T], *args: Any) -> T:
        """Run `job` on rank 0. Every rank gets its result, or raises its error."""
        outcome: list[Any] = [None, None]
        if self.leads:
            try:
                outcome[0] = job(*args)
            except CribError as error:
                outcome[1] = str(error)
        if self.size > 1:
            self._send(dist.broadcast_object_list, outcome)
        if outcome[1] is not None:
            raise CribError(outcome[1])
        return outcome[0]

    def _send(self, collective: Callable[..., Any], *args: Any) -> None:
        try:
            collective(*args, group=self.group)
        except RuntimeError as error:
            raise CribError(
                f"Lost contact with another rank ({error!s:.200}). Start again with --resume."
            ) from None


def pick_device(name: str) -> torch.device:
    """Each rank on a machine takes a GPU of its own, counting up from the one that is named."""
    try:
        device = torch.device(name.lower())
        if device.type == "cuda":
            device = torch.device("cuda", (device.index or 0) + int(os.environ.get("LOCAL_RANK", 0)))
            name = str(device) if os.environ.get("LOCAL_RANK", "0") != "0" else name
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).splitlines()[0]
        raise CribError(f"Cannot use the device {name!r}: {reason:.200}. Set device to cpu.") from None
    return device


@contextmanager
def join_ranks(device: torch.device) -> Iterator[ProcessGroup]:
    """A group of all the ranks, for one run.

    torch's default group is made once in a process, unless the caller has made it, and is kept: a second one
    would read the first one's addresses from torchrun's store, and hang.
    """
    if world_size() == 1:
        yield ProcessGroup()
        return
    if device.type == "cuda":
        torch.cuda.set_device(device)
    if not dist.is_initialized():
        dist.init_process_group("gloo", timeout=LONGEST_WAIT)
        atexit.register(_leave)
    backend = "cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo"
    ranks = ProcessGroup(dist.get_rank(), world_size(), dist.new_group(backend=backend, timeout=LONGEST_WAIT))
    try:
        yield ranks
        with suppress(RuntimeError):  # no rank hangs up while another still reads the last message
            dist.barrier(ranks.group)
    finally:
        dist.destroy_process_group(ranks.group)
        # Its threads end with the last reference. One that freed a tensor as Python exited would abort it.
        ranks.group = None


def _leave() -> None:
    if dist.is_initialized():
        dist.destroy_process_group()
