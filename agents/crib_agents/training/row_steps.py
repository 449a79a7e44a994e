"""RMSprop for tables of summed rows. It keeps one mean square a row, and touches only the rows used.

torch never holds these tables' gradients. The backend keeps each sum that it made, and the gradient of a sum
is that of every row in it.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch

from crib_agents.policy.rows import AHEAD, blank_table
from crib_agents.training.backend import TorchBackend
from crib_agents.training.distributed import ProcessGroup
from crib_agents.training.muon import Muon
from crib_env.envs.threads import on_threads
from crib_env.jit import Array, kernel
from crib_env.jit.memory import LANES, add_lanes, prefetch

FORGETTING = 0.02  # of a row's mean square, at each step that uses it
FLOOR = 0.05  # about the gradient from one decision. Smaller ones are not scaled up.


class RowSteps:
    def __init__(self, layers: TorchBackend, optimizer: Muon, ranks: ProcessGroup) -> None:
        """The mean squares are kept with the `optimizer`'s own state."""
        self._layers, self._ranks, self._squares = layers, ranks, {}
        for name in layers.row_tables:
            square = torch.zeros(len(layers.numbers(name)))
            optimizer.state[layers.weight(name)], self._squares[name] = {"square": square}, square.numpy()
        self._gradients = {name: blank_table(*layers.numbers(name).shape) for name in layers.row_tables}

    def step(self, learning_rate: float, decisions: int, threads: int) -> None:
        """Learn from the sums made since the last step, whose losses were means over so many `decisions`."""
        made = [
            (name, rows, sums.grad.numpy()) for name, rows, sums in self._layers.sums if sums.grad is not None
        ]
        self._layers.sums.clear()
        by_table = defaultdict(list)
        for of_rank in self._ranks.gather(made):
            for name, *piece in of_rank:
                by_table[name].append(piece)
        floor = FLOOR / decisions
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
        squares[row] += FORGETTING * (size / width - squares[row])
        step = -rate / np.sqrt(squares[row] + floor * floor)
        for at in range(row * width, (row + 1) * width, LANES):
            add_lanes(table, at, flat, at, step)
            add_lanes(flat, at, flat, at, -1)
