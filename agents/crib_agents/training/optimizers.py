"""Muon (Jordan et al., 2024) for the hidden layers, RMSprop for tables of summed rows, and Adam for the rest.

Muon steps along the momentum with its singular values evened out, so rare inputs learn as fast as others.
torch's own Muon always computes in bfloat16, which is many times slower on processors that lack it.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from crib_agents.policy.rows import AHEAD, blank_table
from crib_agents.training.backend import TorchBackend
from crib_agents.training.distributed import ProcessGroup
from crib_env.envs.threads import on_threads
from crib_env.jit import Array, kernel
from crib_env.jit.intrinsics import LANES, add_lanes, prefetch

MOMENTUM = 0.95
STEP_SIZE = 0.3  # the size of an update's entries. It is about Adam's, so one learning rate serves both.
SQUARE_DECAY = 0.02  # of a row's mean square, at each step that uses it
LEAST_GRADIENT = 0.05  # about the gradient from one decision. Smaller ones are not scaled up.


def orthogonalise(matrix: Tensor, precision: torch.dtype = torch.float32) -> Tensor:
    """Bring the singular values near 1, by five Newton-Schulz steps."""
    tall = matrix.shape[0] > matrix.shape[1]
    x = matrix.T if tall else matrix
    x = (x / (x.norm() + 1e-12)).to(precision)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return (x.T if tall else x).to(matrix.dtype)


class Muon:
    """With `matrices` false, it is plain AdamW. `precision` is that of the Newton-Schulz steps.

    It is used like a `torch.optim.Optimizer`. Making one of those imports torch's compiler, which is large.
    """

    def __init__(
        self,
        weights: Sequence[Tensor],
        matrices: bool,
        weight_decay: float,
        precision: torch.dtype = torch.float32,
        before_step: Callable[[], None] = lambda: None,
    ) -> None:
        self.weights, self.precision, self._before_step = weights, precision, before_step
        self.param_groups = [{"lr": 0.0, "weight_decay": weight_decay}]
        self.state = {weight: {"mean": torch.zeros_like(weight)} for weight in weights}
        for weight in weights:
            if not (matrices and weight.ndim == 2 and min(weight.shape) > 1):
                self.state[weight] |= {"square": torch.zeros_like(weight), "steps": torch.zeros(1)}

    def zero_grad(self) -> None:
        for weight in self.weights:
            weight.grad = None

    @torch.no_grad()
    def step(self) -> None:
        with torch.enable_grad():
            self._before_step()
        (group,) = self.param_groups
        used: list[Any] = [weight for weight in self.weights if weight.grad is not None]
        others = [weight for weight in used if "square" in self.state[weight]]
        matrices = [weight for weight in used if "square" not in self.state[weight]]
        updates = _adam([weight.grad for weight in others], [self.state[weight] for weight in others])
        updates += [_muon(weight.grad, self.precision, **self.state[weight]) for weight in matrices]
        if group["weight_decay"]:
            torch._foreach_mul_(used, 1 - group["lr"] * group["weight_decay"])
        torch._foreach_sub_(others + matrices, updates, alpha=group["lr"])


def _muon(grad: Tensor, precision: torch.dtype, mean: Tensor) -> Tensor:
    mean.lerp_(grad, 1 - MOMENTUM)
    return orthogonalise(grad.lerp(mean, MOMENTUM), precision) * (STEP_SIZE * max(grad.shape) ** 0.5)


def _adam(grads: list[Tensor], states: list[dict[str, Tensor]]) -> list[Tensor]:
    """All at once, since these tensors are so small that calling torch costs more than the sums."""
    if not grads:
        return []
    means, squares, steps = ([state[name] for state in states] for name in ("mean", "square", "steps"))
    torch._foreach_add_(steps, 1)
    torch._foreach_lerp_(means, grads, 0.1)
    torch._foreach_lerp_(squares, torch._foreach_mul(grads, grads), 0.01)
    sizes = torch._foreach_add(torch._foreach_sqrt(squares), 1e-8)
    # Each has its own count, since a network may skip a layer for some batches.
    corrections = [(1 - 0.99**n) ** 0.5 / (1 - 0.9**n) for n in torch.cat(steps).tolist()]
    return list(torch._foreach_mul(torch._foreach_div(means, sizes), corrections))


class RowSteps:
    """RMSprop that keeps one mean square a row, and touches only the rows that were used.

    torch never holds these tables' gradients. The backend keeps each sum that it made, and the gradient of a
    sum is that of every row in it.
    """

    def __init__(self, layers: TorchBackend, optimizer: Muon, ranks: ProcessGroup) -> None:
        """The mean squares are kept with the `optimizer`'s own state."""
        self._layers, self._ranks, self._squares = layers, ranks, {}
        for name in layers.row_tables:
            square = torch.zeros(len(layers.numbers(name)))
            optimizer.state[layers.weight(name)], self._squares[name] = {"square": square}, square.numpy()
        self._gradients = {name: blank_table(*layers.numbers(name).shape) for name in layers.row_tables}

    def zero_grad(self) -> None:
        self._layers.sums.clear()

    def step(self, learning_rate: float, decisions: int, threads: int) -> None:
        """Learn from the sums made since the last step, whose losses were means over so many `decisions`."""
        made = [
            (name, rows, sums.grad.numpy()) for name, rows, sums in self._layers.sums if sums.grad is not None
        ]
        self.zero_grad()
        by_table = defaultdict(list)
        for of_rank in self._ranks.gather(made):
            for name, *piece in of_rank:
                by_table[name].append(piece)
        floor = LEAST_GRADIENT / decisions
        # The most work goes first, so that the threads end together.
        names = sorted(by_table, key=lambda name: -sum(rows.size for rows, _ in by_table[name]))
        on_threads(lambda name: self._step(name, by_table[name], learning_rate, floor), names, threads)

    def _step(self, name: str, pieces: Sequence[Sequence[Array]], rate: float, floor: float) -> None:
        table, gradients = self._layers.numbers(name), self._gradients[name]
        used = np.zeros(len(table), np.bool_)
        for rows, of_sums in pieces:
            _gather(gradients, used, rows, np.ascontiguousarray(of_sums))
        _descend(table, self._squares[name], np.flatnonzero(used), gradients, rate, floor)


@kernel
def _gather(gradients: Array, used: Array, rows: Array, of_sums: Array) -> None:
    """The reverse of `sum_rows`: add the gradient of each sum to those of its rows, and mark them `used`."""
    n, width = of_sums.shape
    for case in range(n):
        later = np.uint64(min(case + AHEAD, n - 1))
        for look_up in range(len(rows)):
            row = rows[look_up, case]
            used[np.uint64(row)] = True
            for column in range(0, width, LANES):
                prefetch(gradients, rows[look_up, later] * width + column)
                add_lanes(gradients, row * width + column, of_sums, case * width + column, 1)


@kernel
def _descend(table: Array, squares: Array, used: Array, gradients: Array, rate: float, floor: float) -> None:
    """It leaves the gradients at zero again."""
    width, flat = table.shape[1], gradients.ravel()
    for k, row in enumerate(used):
        for column in range(0, width, LANES):
            prefetch(table, used[min(k + AHEAD, len(used) - 1)] * width + column)
        size, first = np.float32(0), np.uint64(row * width)
        for column in range(np.uint64(width)):
            size += flat[first + column] ** 2
        squares[row] += SQUARE_DECAY * (size / width - squares[row])
        step = -rate / np.sqrt(squares[row] + floor * floor)
        for at in range(row * width, (row + 1) * width, LANES):
            add_lanes(table, at, flat, at, step)
            add_lanes(flat, at, flat, at, -1)
