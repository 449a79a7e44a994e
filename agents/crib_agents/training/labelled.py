"""What a user's network may do with the hidden cards: add a loss of its own, and judge as a critic.

They go to two methods that only the trainer calls. Moves come from `forward`, which never gets them.
"""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from crib_agents.policy.adapter import blamed
from crib_agents.policy.torch_module import playing, wants_masks
from crib_agents.policy.user_backend import UserBackend
from crib_agents.training.config import Config
from crib_agents.training.games import TrainingGames
from crib_env.core.actions import masks_of
from crib_env.encoders import unpack_views
from crib_env.errors import CribError

LOSS, CRITIC = "extra_loss", "privileged_values"
TRIAL_GAMES = 3


class Labelled:
    """The methods of a run's network that take labels. A built-in network has none."""

    def __init__(self, layers: Any, config: Config) -> None:
        self._layers, self._config = layers, config
        self._module = layers.module if isinstance(layers, UserBackend) else None
        self.has_loss = self._defines(LOSS)
        self.has_critic = self._defines(CRITIC) and config.signal.kind == "sampled"

    def check(self) -> None:
        """Try the methods on a few new games, so that a fault shows before the run makes any file."""
        if self._defines(CRITIC) and not self.has_critic:
            unused = f"{CRITIC} of the network {self._layers.name}"
            warnings.warn(f"{unused} has no effect, because every_move has no critic.", stacklevel=2)
        if not (self.has_loss or self.has_critic):
            return
        env = self._config.env.model_copy(update={"games": TRIAL_GAMES, "threads": 1})
        games = TrainingGames(self._config.model_copy(update={"env": env}))
        games.seed(np.random.default_rng(0))
        inputs = self._layers.inputs(games.observations())
        labels = torch.as_tensor(games.labels(), device=self._layers.device)
        with playing(self._layers), torch.enable_grad():
            if self.has_critic:
                self.values(inputs, labels)
            if (
                self.has_loss
                and not sum(self._losses(inputs, labels).values(), torch.zeros(())).requires_grad
            ):
                raise self._fault(LOSS, "a loss that depends on its weights", "one with no gradient")

    def values(self, inputs: list[Tensor], labels: Tensor) -> Tensor:
        values, n = self._call(CRITIC, inputs, labels), len(labels)
        if not torch.is_tensor(values) or values.shape not in ((n,), (n, 1)):
            raise self._fault(CRITIC, f"values of shape ({n},)", _described(values))
        return values.float().reshape(-1)

    def add_gradient(self, inputs: list[Tensor], labels: Tensor) -> dict[str, Tensor]:
        """Add the gradient of its own losses on a minibatch to the learner's, and return them by name."""
        losses = self._losses(inputs, labels)
        if (total := sum(losses.values(), torch.zeros(()))).requires_grad:
            with blamed(self._layers.name, f"failed in the gradient of {LOSS}"):
                total.backward()
        return losses

    def _losses(self, inputs: list[Tensor], labels: Tensor) -> dict[str, Tensor]:
        given = self._call(LOSS, inputs, labels)
        losses = dict(given) if isinstance(given, Mapping) else {"total": given}
        for name, loss in losses.items():
            if not (torch.is_tensor(loss) and loss.numel() == 1):
                raise self._fault(LOSS, "one number as a tensor, or a dict of them by name", _described(loss))
            if not loss.isfinite():
                raise self._fault(LOSS, "a finite loss", f"{loss.item()} as {name}")
        return {str(name): loss.float().reshape(()) for name, loss in losses.items()}

    def _call(self, name: str, inputs: list[Tensor], labels: Tensor) -> Any:
        method, given = getattr(self._module, name), [inputs[0], labels]
        if wants_masks(method, place=2):
            masks = masks_of(unpack_views(inputs[0].cpu().numpy()))
            given.append(torch.as_tensor(masks, device=labels.device))
        with blamed(self._layers.name, f"failed in {name}"), self._layers.autocast():
            return method(*given)

    def _defines(self, name: str) -> bool:
        return callable(getattr(self._module, name, None))

    def _fault(self, method: str, wanted: str, found: str) -> CribError:
        return CribError(f"{method} of the network {self._layers.name} must return {wanted}, not {found}.")


def _described(value: Any) -> str:
    return f"a tensor of shape {tuple(value.shape)}" if torch.is_tensor(value) else f"{value!r:.60}"
