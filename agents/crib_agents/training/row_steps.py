"""RMSprop for tables of summed rows. It keeps one mean square a row, and touches only the rows used.

torch never holds these tables' gradients. The backend keeps each sum that it made, and the gradient of a sum
is that of every row in it.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch

from crib_agents.policy.rows import blank_table
from crib_agents.training.backend import TorchBackend
from crib_agents.training.distributed import ProcessGroup
from crib_env.envs.threads import on_threads
from crib_env.jit import Array, kernel
from crib_env.jit.memory import LANES, add_lanes

FORGETTING = 0.02  # of a row's mean square, at each step that uses it
FLOOR = 0.05  # about the gradient from one decision. Smaller ones are not scaled up.


class RowSteps:
    def __init__(self, layers: TorchBackend, optimizer: torch.optim.Optimizer, ranks: ProcessGroup) -> None:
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
        table = self._layers.numbers(name)
        places, used, n = np.full(len(table), -1, np.int32), np.empty(len(table), np.int32), 0
        gradients = self._gradients[name]
        for rows, of_sums in pieces:
            n = _gather(gradients, places, used, n, rows, np.ascontiguousarray(of_sums))
        _descend(table, self._squares[name], used[:n], gradients, rate, floor)


@kernel
def _gather(gradients: Array, places: Array, used: Array, n: int, rows: Array, of_sums: Array) -> int:
    """Add to `gradients[k]`, which is that of the row `used[k]`. Returns how many rows are used now."""
    width = gradients.shape[1]
    for case in range(len(of_sums)):
        for look_up in range(len(rows)):
            row = rows[look_up, case]
            if places[row] < 0:
                places[row], used[n], gradients[n], n = n, row, 0, n + 1
            for column in range(0, width, LANES):
                add_lanes(gradients, places[row] * width + column, of_sums, case * width + column, 1)
    return n


@kernel
def _descend(table: Array, squares: Array, used: Array, gradients: Array, rate: float, floor: float) -> None:
    width = table.shape[1]
    for k, row in enumerate(used):
        size = np.float32(0)
        for column in range(width):
            size += gradients[k, column] * gradients[k, column]
        squares[row] += FORGETTING * (size / width - squares[row])
        step = -rate / np.sqrt(squares[row] + floor * floor)
        for column in range(0, width, LANES):
            add_lanes(table, row * width + column, gradients, k * width + column, step)
