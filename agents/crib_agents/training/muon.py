"""Muon for the hidden layers, and Adam for the rest.

Muon steps along the momentum with its singular values evened out, so rare inputs learn as fast as others.
torch's own Muon computes in bfloat16, which is many times slower on processors that lack it.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.95
STEP_SIZE = 0.3  # of an update's entries, which is about what Adam gives: one learning rate serves both


def orthogonalise(matrix: Tensor) -> Tensor:
    """Bring the singular values near 1, by five Newton-Schulz steps."""
    tall = matrix.shape[0] > matrix.shape[1]
    x = matrix.T if tall else matrix
    x = x / (x.norm() + 1e-12)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.T if tall else x


class Muon(torch.optim.Optimizer):
    """With `matrices` false, it is plain AdamW."""

    def __init__(self, params: Iterable[Tensor], matrices: bool, weight_decay: float) -> None:
        super().__init__(params, {"lr": 0.0, "weight_decay": weight_decay})
        for weight in self.param_groups[0]["params"]:
            self.state[weight] = {"mean": torch.zeros_like(weight)}
            if not (matrices and weight.ndim == 2 and min(weight.shape) > 1):
                self.state[weight] |= {"square": torch.zeros_like(weight), "steps": torch.zeros(1)}

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for weight in group["params"]:
            state = self.state[weight]
            update = _adam(weight.grad, **state) if "square" in state else _muon(weight.grad, **state)
            weight.mul_(1 - group["lr"] * group["weight_decay"]).sub_(update, alpha=group["lr"])


def _muon(grad: Tensor, mean: Tensor) -> Tensor:
    mean.lerp_(grad, 1 - MOMENTUM)
    return orthogonalise(grad.lerp(mean, MOMENTUM)) * (STEP_SIZE * max(grad.shape) ** 0.5)


def _adam(grad: Tensor, mean: Tensor, square: Tensor, steps: Tensor) -> Tensor:
    n = steps.add_(1).item()
    mean.lerp_(grad, 0.1)
    square.lerp_(grad * grad, 0.01)
    return mean / (square.sqrt() + 1e-8) * ((1 - 0.99**n) ** 0.5 / (1 - 0.9**n))
