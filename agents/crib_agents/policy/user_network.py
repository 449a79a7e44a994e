"""A user's own torch module as a `Network`. A policy file names its class, which only a caller supplies."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from crib_agents.policy.adapter import blamed
from crib_agents.policy.network import Network
from crib_env.errors import CribError
from crib_env.jit import Array

if TYPE_CHECKING:
    from crib_agents.policy.user_backend import UserBackend


@dataclass(frozen=True)
class UserNetwork(Network):
    """Its backend is the whole module. Until it has a `factory`, it can be stored but not run."""

    width: int = 0
    depth: int = 0
    module: str = ""  # as in nets.py:Small
    args: Mapping[str, Any] = field(default_factory=dict)
    factory: type | None = None
    reading: str | None = None  # of a module that was wrapped: which of `adapter.OUTPUTS` it returns

    def layers(self) -> dict[str, tuple[int, int]]:
        return {}

    def prepare(self, b: Any, views: Array, observations: Array) -> Any:
        return b.inputs(observations)

    def outputs(self, b: Any, x: Any) -> tuple[Any, Any]:
        return b(x)

    def logits(self, b: Any, x: Any) -> Any:
        return b(x)[0]

    def values(self, b: Any, x: Any) -> Any:
        return b(x)[1]

    def backend(self, weights: Mapping[str, Array]) -> Any:
        from crib_agents.policy.user_backend import LOADING_SEED, UserBackend

        backend = UserBackend(self._new_module, self.module, self.encoder, LOADING_SEED, reading=self.reading)
        backend.restore(weights)
        return backend.eval().requires_grad_(False)

    def build(self, *args: Any) -> "UserBackend":
        """A backend to train, with new weights from torch's seed. `args` are a device and a precision."""
        import torch

        from crib_agents.policy.user_backend import UserBackend

        return UserBackend(self._new_module, self.module, self.encoder, torch.initial_seed(), *args)

    def _new_module(self) -> Any:
        from torch.nn import Sequential

        from crib_agents.policy.torch_module import sequential_of

        if self.factory is None:
            raise CribError(f"This policy needs the class {self.module}. Open it with crib_agents.load.")
        factory: Any = sequential_of if self.factory is Sequential else self.factory
        first = next(iter(inspect.signature(factory).parameters.values()), None)
        needs_size = (
            first is not None
            and first.kind in (first.POSITIONAL_ONLY, first.POSITIONAL_OR_KEYWORD)
            and first.default is first.empty
            and first.name not in self.args
        )
        with blamed(self.module, f"could not be made from the arguments {dict(self.args)!r:.200}"):
            return factory(*([self.encoder.size] if needs_size else []), **self.args)
