"""Our networks as a policy that MaskablePPO can train."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import Tensor, nn

from crib_agents.policy.network import Network
from crib_env.core.jit import Array
from crib_env.errors import CribError

ILLEGAL = -50.0  # a logit's distance behind the best: never drawn, yet its exponential is no denormal


class DivergedError(CribError):
    """The network's numbers are no longer finite."""


class TorchBackend(nn.ModuleDict):
    """The layers of a `Network`, by name."""

    def __init__(self, network: Network, device: torch.device) -> None:
        super().__init__({name: nn.Linear(n_in, n_out) for name, (n_out, n_in) in network.layers().items()})
        for name, weight in self.named_parameters():
            if name.endswith(("bias", "out.weight")):
                nn.init.zeros_(weight)
            else:
                nn.init.normal_(weight, std=weight.shape[1] ** -0.5)
        self.device = device
        self.to(device)

    def linear(self, layer: str, x: Tensor) -> Tensor:
        return self[layer](x)

    def relu(self, x: Tensor) -> Tensor:
        return x.relu_()

    def zeros(self, n: int) -> Tensor:
        return torch.zeros(n, device=self.device)

    def convert(self, array: Array) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    def export(self) -> dict[str, Array]:
        return {name: tensor.detach().cpu().numpy().copy() for name, tensor in self.state_dict().items()}

    def restore(self, weights: Mapping[str, Array]) -> None:
        self.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})


class ActorCritic(MaskableActorCriticPolicy):
    """Has the three methods that MaskablePPO calls to learn. To play, use `PolicyAgent`."""

    def __init__(self, *args: Any, network: Network, device: torch.device, **kwargs: Any) -> None:
        self.network, self._device = network, device
        super().__init__(*args, **kwargs)

    def _build(self, lr_schedule: Callable[[float], float]) -> None:
        self.layers = TorchBackend(self.network, self._device)
        self.optimizer = self.optimizer_class(self.parameters(), **self.optimizer_kwargs)

    def forward(
        self, obs: Any, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        log_chances, values = self._judge(obs, action_masks)
        if not (log_chances.sum() + values.sum()).isfinite():
            raise DivergedError("The network's outputs are no longer finite.")
        totals = log_chances.exp().cumsum(dim=1)
        draws = torch.rand(len(totals), 1, device=totals.device).clamp(1e-7, 1 - 1e-6) * totals[:, -1:]
        actions = torch.searchsorted(totals, draws)
        return actions[:, 0], values, log_chances.gather(1, actions)[:, 0]

    def evaluate_actions(
        self, obs: Any, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        log_chances, values = self._judge(obs, action_masks)
        entropy = -(log_chances.exp() * log_chances).sum(dim=1)
        return values, log_chances.gather(1, actions[:, None])[:, 0], entropy

    def predict_values(self, obs: Any) -> Tensor:
        return self.network.values(self.layers, self.network.prepare(self.layers, obs.cpu().numpy()))

    def _judge(self, obs: Tensor, masks: Tensor | Array) -> tuple[Tensor, Tensor]:
        """The log of each action's chance, and the critic's values."""
        x = self.network.prepare(self.layers, obs.cpu().numpy())
        legal = torch.as_tensor(masks, device=obs.device, dtype=torch.bool)
        logits = torch.where(legal, self.network.logits(self.layers, x), -np.inf)
        logits = (logits - logits.detach().amax(dim=1, keepdim=True)).clamp(min=ILLEGAL)
        return logits.log_softmax(dim=1), self.network.values(self.layers, x)
