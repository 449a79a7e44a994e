"""A model as tensors: in a policy file, a checkpoint, or a model file of its own."""

from collections.abc import Mapping
from pathlib import Path

from crib_agents.policy import tensorfile
from crib_agents.policy.tensorfile import check_tensors, named, under
from crib_env.errors import CribError
from crib_env.jit import Array
from crib_env.model import Model, statistics
from crib_env.textfile import PathLike

FORMAT = 3
MAX_BYTES = 1 << 30


def model_tensors(model: Model) -> dict[str, Array]:
    return named("statistics", model.statistics)


def model_among(tensors: Mapping[str, Array]) -> Model:
    """The model in a file's tensors, checked. An error's message is worded to follow "FILE is damaged:"."""
    model = Model(under("statistics", tensors))
    check_tensors(model.statistics, statistics.STATISTICS)
    statistics.check_range(model.statistics)
    return model


def model_file(model: Model) -> bytes:
    """For a config to name."""
    return tensorfile.pack("model", FORMAT, {}, model_tensors(model))


def read_model(path: PathLike) -> Model:
    _, tensors = tensorfile.unpack(Path(path), "model", FORMAT, MAX_BYTES)
    try:
        return model_among(tensors)
    except CribError as error:
        raise CribError(f"{path} is damaged: {error}") from None
