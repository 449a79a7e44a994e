"""Muon (Jordan et al., 2024) for the hidden layers, and Adam for the rest.

Muon steps along the momentum with its singular values evened out, so rare inputs learn as fast as others.
torch's own Muon always computes in bfloat16, which is many times slower on processors that lack it.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.95
STEP_SIZE = 0.3  # the size of an update's entries. It is about Adam's, so one learning rate serves both.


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

    def step(self) -> None:
        self._before_step()
        self._descend()

    @torch.no_grad()
    def _descend(self) -> None:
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
