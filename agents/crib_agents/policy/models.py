"""The fitted models that go with a policy, as tensors: in a policy file, a checkpoint or a model file."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from crib_agents.evaluators.opponent import SHAPES, STORED_AS, OpponentModel
from crib_agents.policy import tensorfile
from crib_agents.policy.tensorfile import check_tensors, named, under
from crib_env.errors import CribError
from crib_env.jit import Array
from crib_env.model import Model, statistics
from crib_env.textfile import PathLike

FORMAT = 3
MAX_BYTES = 1 << 30

# Older files have other names for two arrays of the opponent model, and hold board values that are not read.
_RENAMED = {"tastes": "score_factors", "traits": "rank_factors"}
_REPLACED = ("board", "corrections")


class Models(NamedTuple):
    model: Model  # for features and rewards
    opponent: OpponentModel | None = None  # for `+search`, which otherwise expects the bundled strong one

    def tensors(self) -> dict[str, Array]:
        own = self.opponent.arrays if self.opponent else {}
        return named("statistics", self.model.statistics) | named("opponent", own)

    @classmethod
    def among(cls, tensors: Mapping[str, Array]) -> "Models":
        """The models in a file's tensors, checked.

        An error's message is worded to follow "FILE is damaged:".
        """
        model = Model(under("statistics", tensors))
        check_tensors(model.statistics, statistics.STATISTICS)
        statistics.check_range(model.statistics)
        if not (stored := under("opponent", tensors)):
            return cls(model)
        arrays = {_RENAMED.get(name, name): array for name, array in stored.items() if name not in _REPLACED}
        check_tensors(arrays, SHAPES, dict.fromkeys(SHAPES, STORED_AS))
        if arrays["spared"].min() < 0.01 or arrays["spared"].max() > 1:
            raise CribError("its opponent model is out of range.")
        return cls(model, OpponentModel(arrays))

    def to_bytes(self) -> bytes:
        """A model file, for a config to name."""
        return tensorfile.pack("model", FORMAT, {}, self.tensors())

    @classmethod
    def read(cls, path: PathLike) -> "Models":
        _, tensors = tensorfile.unpack(Path(path), "model", FORMAT, MAX_BYTES)
        try:
            return cls.among(tensors)
        except CribError as error:
            raise CribError(f"{path} is damaged: {error}") from None
