"""A user's torch module, with what the trainer and a player ask of a backend."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.distributions import Categorical

from crib_agents.policy.adapter import PROBABILITIES, Adapter, are_probabilities, blamed, tried
from crib_agents.policy.torch_module import CPU, playing, seeded, takes_masks
from crib_env.core.actions import N_ACTIONS, masks_of
from crib_env.encoders import Encoder, unpack_views
from crib_env.errors import CribError
from crib_env.jit import Array
from crib_env.seat import SeatView
from crib_env.statistics import default_statistics

LOADING_SEED = 0  # for a module whose first weights will be replaced


def trial_positions(encoder: Encoder) -> tuple[Array, Array]:
    """The observations and masks of a discard in each role, and of a card to lay."""
    views = [SeatView.build("AS 2D 5H 5C 9S KD", dealer=dealer) for dealer in (True, False)]
    views.append(SeatView.build("2D 5H 5C KD", dealer=False, discards="AS 9S", starter="6D", my_score=70))
    core = np.concatenate([view.to_core() for view in views])
    return encoder.encode(core, default_statistics()), masks_of(core)


def weights_of(module: nn.Module, name: str) -> dict[str, Array]:
    """A copy of its `state_dict`, with real numbers as float32."""
    with blamed(name, "cannot be saved"):
        state = module.state_dict()
        for key, value in state.items():
            if not torch.is_tensor(value) or value.is_complex():
                raise CribError(
                    f"The network {name} cannot be saved, as a policy file holds only real tensors "
                    f"and {key} is not one. Keep it with register_buffer, in place of get_extra_state."
                )
        return {
            key: (t.float() if t.is_floating_point() else t).detach().cpu().numpy().copy()
            for key, t in state.items()
        }


def check_finite(weights: Mapping[str, Array], name: str) -> None:
    for key, array in weights.items():
        if not np.isfinite(array).all():
            raise CribError(
                f"The network {name} cannot be saved, as {key} holds NaN or infinity. "
                "Use a large finite number, or register a constant with persistent=False."
            )


def unsaved_tensors(module: nn.Module) -> str:
    """For a message: ", such as" and the tensors and arrays that are outside its `state_dict`, if any."""
    loose = [
        f"{path}.{name}".lstrip(".")
        for path, part in module.named_modules()
        for name, value in vars(part).items()
        if isinstance(value, Tensor | np.ndarray)
    ]
    return f", such as {', '.join(loose):.200}" if loose else ""


class UserBackend(nn.Module):
    """The constructor tries the module on three positions, which also initialises any lazy layers.

    A module that was wrapped comes with the `reading` of its outputs, and only the first of them is read.
    """

    def __init__(
        self,
        make: Callable[[], nn.Module],
        name: str,
        encoder: Encoder,
        seed: int,
        device: torch.device = CPU,
        half: bool = False,
        reading: str | None = None,
    ) -> None:
        super().__init__()
        self.name, self.device, self._reading = name, device, reading
        self._make, self._encoder, self._half, self._exports = make, encoder, half, 0
        with seeded(seed, device):
            self.module = make().float().to(device)
            self._takes_masks = takes_masks(self.module)
            with tried(self.module, name), playing(self):
                first, values = self._run(self._trial_inputs())
        self.has_values = values is not None
        # A stored run may end in a bare softmax, which a new one may not. It still plays, and still resumes.
        self.gives_probabilities = not isinstance(first, Categorical) and (
            reading == PROBABILITIES if reading else are_probabilities(first.float().cpu().numpy())
        )

    def inputs(self, observations: Array) -> list[Tensor]:
        masks = [masks_of(unpack_views(observations))] if self._takes_masks else []
        return [torch.as_tensor(array, device=self.device) for array in (observations, *masks)]

    def forward(self, x: list[Tensor]) -> tuple[Tensor, Tensor | None]:
        """The logits, and the values if the module gives any."""
        first, values = self._run(x)
        logits = (first.logits if isinstance(first, Categorical) else first).float()
        if self.gives_probabilities:
            logits = logits.clamp(min=torch.finfo(logits.dtype).tiny).log()
        if self._takes_masks:  # it may have put minus infinity there, which a squared error cannot take
            logits = torch.where(x[1], logits, 0)
        return logits, None if values is None else values.float().reshape(-1)

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, self._half)

    def export(self) -> dict[str, Array]:
        """A copy of the weights. The 1st, 2nd, 4th, 8th... copies are checked, so faults show early."""
        self._exports += 1
        # One bit is set in a power of two.
        if self._exports.bit_count() == 1 and (fault := self.saving_fault()):
            raise CribError(fault)
        return weights_of(self.module, self.name)

    def restore(self, weights: Mapping[str, Array]) -> None:
        with blamed(self.name, "does not fit the stored weights"):
            scalars = {name for name, tensor in self.module.state_dict().items() if tensor.ndim == 0}
            self.module.load_state_dict(  # a file holds a scalar as an array of one
                {name: torch.tensor(np.squeeze(a) if name in scalars else a) for name, a in weights.items()}
            )

    def check_for_training(self) -> None:
        """Refuse a new module whose training would be wasted."""
        check_finite(self.export(), self.name)
        if np.isnan(self._trial_outputs()).any():
            raise CribError(f"The network {self.name} gives NaN before any training. Check its forward.")

    def check_contract(self) -> None:
        Adapter(self.module, self.name).try_module(*trial_positions(self._encoder))

    def saving_fault(self) -> str | None:
        """What is wrong, if a new module with these weights would not give the outputs that this one does."""
        weights, settings = weights_of(self.module, self.name), (self.device, self._half, self._reading)
        copy = UserBackend(self._make, self.name, self._encoder, LOADING_SEED + 1, *settings)
        copy.restore(weights)
        same = np.allclose(self._trial_outputs(), copy._trial_outputs(), 1e-3, 1e-5, equal_nan=True)
        self.restore(weights)  # in case the trial moved a running statistic
        if same:
            return None
        return (
            f"The network {self.name} plays differently once it is saved and loaded, as it depends on "
            f"something that is not in its state_dict{unsaved_tensors(self.module)}. "
            "Keep tensors with register_buffer or nn.Parameter, and lists of layers in nn.ModuleList."
        )

    def _run(self, x: list[Tensor]) -> tuple[Any, Tensor | None]:
        """The module's two outputs as it gave them, with their shapes checked."""
        with blamed(self.name, "failed"), self.autocast():
            output = self.module(*x)
        parts, n = list(output) if isinstance(output, tuple | list) else [output], len(x[0])
        parts = parts[:1] if self._reading else parts
        tensors = [part.logits if isinstance(part, Categorical) else part for part in parts[:1]] + parts[1:]
        shapes: list[Any] = [tuple(t.shape) if torch.is_tensor(t) else type(t).__name__ for t in tensors]
        if shapes not in ([(n, N_ACTIONS)], [(n, N_ACTIONS), (n,)], [(n, N_ACTIONS), (n, 1)]):
            raise CribError(
                f"The network {self.name} must return logits of shape (n, {N_ACTIONS}) and "
                f"values of shape (n,). For n = {n} it returned {shapes!r:.200}."
            )
        return parts[0], parts[1] if len(parts) > 1 else None

    def _trial_inputs(self) -> list[Tensor]:
        return self.inputs(trial_positions(self._encoder)[0])

    def _trial_outputs(self) -> Array:
        with seeded(LOADING_SEED, self.device), playing(self):  # a module may add noise even as it plays
            outputs = self(self._trial_inputs())
        return torch.cat([output.ravel() for output in outputs if output is not None]).cpu().numpy()
