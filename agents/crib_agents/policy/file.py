"""The policy file: a network's weights, and the survey from which its features are worked out."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from crib_agents.policy import tensorfile
from crib_agents.policy.network import NETWORKS, Network
from crib_env.core.feature_layout import FEATURE_VERSION
from crib_env.core.jit import Array
from crib_env.core.observation import OBSERVATIONS
from crib_env.core.tables import MOST_IN_DEAL, SURVEY, WIN, bundled_survey
from crib_env.errors import CribError
from crib_env.rules import Rules, is_whole
from crib_env.textfile import PathLike

FORMAT = 1
MAX_BYTES = 1 << 30
MAX_WIDTH = 4096


@dataclass(frozen=True)
class Policy:
    """All that a policy file holds. `stakes` is what a win, a skunk and a double skunk are worth to it."""

    network: Network
    weights: Mapping[str, Array]
    stakes: tuple[int, int, int] = WIN
    steps: int = 0
    survey: Mapping[str, Array] = field(default_factory=bundled_survey)

    @property
    def kind(self) -> str:
        return type(self.network).__name__.lower()

    def to_bytes(self) -> bytes:
        header = {
            "features": FEATURE_VERSION,
            "network": self.kind,
            **vars(self.network),
            "stakes": self.stakes,
            "steps": self.steps,
        }
        tensors = tensorfile.named("weights", self.weights) | tensorfile.named("survey", self.survey)
        return tensorfile.pack("policy", FORMAT, header, tensors)

    @classmethod
    def read(cls, path: PathLike) -> "Policy":
        header, tensors = tensorfile.unpack(Path(path), "policy", FORMAT, MAX_BYTES)
        if is_whole(header.get("features"), FEATURE_VERSION + 1, 10**9):
            raise CribError(
                f"{path} needs features of version {header['features']}, newer than {FEATURE_VERSION}. "
                "Upgrade cribbage-rl."
            )
        try:
            network = _network(header)
            weights, survey = tensorfile.under("weights", tensors), tensorfile.under("survey", tensors)
            _check_tensors(weights, network.weight_shapes())
            _check_tensors(survey, SURVEY)
            if any(array.min() < 0 or not 0 < array.max() < MOST_IN_DEAL**2 for array in survey.values()):
                raise CribError("its survey is out of range.")
            if survey["pegging_left"].max() > MOST_IN_DEAL:
                raise CribError("its survey pegs more than a deal can.")
            stakes = Rules(game_points=header.get("stakes", ())).game_points
        except CribError as error:
            raise CribError(f"{path} is damaged: {error}") from None
        return cls(network, weights, stakes, header["steps"], survey)


def _network(header: Mapping[str, Any]) -> Network:
    sound = {
        "features": is_whole(header.get("features"), 1, FEATURE_VERSION),
        "network": header.get("network") in list(NETWORKS),
        "observation": header.get("observation")
        in OBSERVATIONS[: 2 if header.get("network") == "mlp" else 1],
        "width": is_whole(header.get("width"), 4, MAX_WIDTH),
        "steps": is_whole(header.get("steps"), 0, 2**63),
    }
    for key, is_sound in sound.items():
        if not is_sound:
            raise CribError(f"its header gives {key} as {header.get(key)!r:.40}.")
    return NETWORKS[header["network"]](header["observation"], header["width"])


def _check_tensors(tensors: Mapping[str, Array], shapes: Mapping[str, tuple[int, ...]]) -> None:
    for name in sorted(tensors.keys() ^ shapes.keys()):
        raise CribError(f"the tensor {name!r:.60} is {'missing' if name in shapes else 'unknown'}.")
    for name, tensor in tensors.items():
        if tensor.shape != shapes[name] or tensor.dtype != np.float32:
            raise CribError(f"{name} is {tensor.dtype} {tensor.shape}, not float32 {shapes[name]}.")
        if not np.isfinite(tensor).all():
            raise CribError(f"{name} holds numbers that are not finite.")
