"""A user's own module in training: what is checked first, and what it may do with the hidden cards.

Those go to two methods that only the trainer calls: `extra_loss`, and `privileged_values`, which is a critic.
Moves come from `forward`, which never gets them.
"""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from crib_agents.policy.adapter import Adapter, blamed, trial_positions
from crib_agents.policy.network import UserNetwork
from crib_agents.policy.torch_module import playing, torch_seeded, wants_masks
from crib_agents.policy.user_backend import UserBackend, check_finite, weights_of
from crib_agents.training.config import Config
from crib_agents.training.games import TrainingGames
from crib_env.core.actions import masks_of
from crib_env.encoders import get_encoder, unpack_views
from crib_env.errors import CribError
from crib_env.jit import Array

LOSS, CRITIC = "extra_loss", "privileged_values"
TRIAL_GAMES = 3


class UserModule(UserBackend):
    """The constructor refuses a module whose training would be wasted."""

    def __init__(self, config: Config, factory: type, seed: int, device: torch.device, is_new: bool) -> None:
        """One that is not new has been trained before, perhaps under an earlier contract."""
        encoder, sampled = get_encoder(config.env.observation), config.signal.kind == "sampled"
        network = UserNetwork(encoder, module=config.network.name, args=config.network.args, factory=factory)
        super().__init__(network, seed, device, half=config.precision == "bfloat16")
        self.has_loss, self.has_critic = (callable(getattr(self.module, n, None)) for n in (LOSS, CRITIC))
        if is_new:
            Adapter(self.module, self.name).try_module(*trial_positions(encoder))
        if self.has_critic and not sampled:
            unused = f"{CRITIC} of the network {self.name}"
            warnings.warn(f"{unused} has no effect, because every_move has no critic.", stacklevel=2)
            self.has_critic = False
        self.reads_labels, self._exports = self.has_loss or self.has_critic, 0
        if self.reads_labels:
            with torch_seeded(seed, device):  # these methods may have lazy layers of their own
                self._try_labels(config)
        check_finite(self.export(), self.name)
        if np.isnan(self.trial_outputs()).any():
            raise CribError(f"The network {self.name} gives NaN before any training. Check its forward.")
        if sampled and not (self.has_values or self.has_critic):
            raise CribError(
                f"The network {self.name} gives no values for PPO's critic. Return (logits, values) from "
                "its forward, or set signal.kind to every_move."
            )

    def export(self) -> dict[str, Array]:
        """A copy of the weights. The 1st, 2nd, 4th, 8th... copies are checked, so faults show early."""
        self._exports += 1
        is_power_of_two = self._exports.bit_count() == 1
        if is_power_of_two and (fault := self.saving_fault()):
            raise CribError(fault)
        return weights_of(self.module, self.name)

    def privileged_values(self, inputs: list[Tensor], labels: Tensor) -> Tensor:
        values, n = self._call(CRITIC, inputs, labels), len(labels)
        if not torch.is_tensor(values) or values.shape not in ((n,), (n, 1)):
            raise self._fault(CRITIC, f"values of shape ({n},)", _described(values))
        return values.float().reshape(-1)

    def extra_losses(self, inputs: list[Tensor], labels: Tensor) -> dict[str, Tensor]:
        given = self._call(LOSS, inputs, labels) if self.has_loss else {}
        losses = dict(given) if isinstance(given, Mapping) else {"total": given}
        for name, loss in losses.items():
            if not (torch.is_tensor(loss) and loss.numel() == 1):
                raise self._fault(LOSS, "one number as a tensor, or a dict of them by name", _described(loss))
            if not loss.isfinite():
                raise self._fault(LOSS, "a finite loss", f"{loss.item()} as {name}")
        return {str(name): loss.float().reshape(()) for name, loss in losses.items()}

    def _try_labels(self, config: Config) -> None:
        env = config.env.model_copy(update={"games": TRIAL_GAMES, "threads": 1})
        games = TrainingGames(config.model_copy(update={"env": env}))
        games.seed(np.random.default_rng(0))
        given = self.inputs(games.observations()), torch.as_tensor(games.labels(), device=self.device)
        with playing(self), torch.enable_grad():
            if self.has_critic:
                self.privileged_values(*given)
            if self.has_loss and not any(loss.requires_grad for loss in self.extra_losses(*given).values()):
                raise self._fault(LOSS, "a loss that depends on its weights", "one with no gradient")

    def _call(self, name: str, inputs: list[Tensor], labels: Tensor) -> Any:
        method, given = getattr(self.module, name), [inputs[0], labels]
        if wants_masks(method, place=2):
            masks = masks_of(unpack_views(inputs[0].cpu().numpy()))
            given.append(torch.as_tensor(masks, device=labels.device))
        with blamed(self.name, f"failed in {name}"), self.autocast():
            return method(*given)

    def _fault(self, method: str, wanted: str, found: str) -> CribError:
        return CribError(f"{method} of the network {self.name} must return {wanted}, not {found}.")


def _described(value: Any) -> str:
    return f"a tensor of shape {tuple(value.shape)}" if torch.is_tensor(value) else f"{value!r:.60}"
