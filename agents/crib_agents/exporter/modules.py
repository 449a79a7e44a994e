"""A user's torch module or Stable-Baselines3 model as an ONNX model, by torch's own exporter."""

import io
import logging
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from typing import Any

import onnx
import torch
from torch import Tensor, nn
from torch.distributions import Distribution

from crib_agents.exporter.graph import OPSET
from crib_agents.policy.torch_module import ModuleFunction, Sb3Function, playing, unwrapped
from crib_env.core.actions import N_ACTIONS
from crib_env.errors import CribError

EXAMPLES = 7  # rows in the batch that is traced
_TRACING = threading.Lock()  # torch's exporter keeps global state


class _Player(nn.Module):
    """Calls the module just as the agent does."""

    def __init__(self, function: ModuleFunction | Sb3Function) -> None:
        super().__init__()
        self.module = unwrapped(function.module)
        self.function = function if isinstance(function, Sb3Function) else ModuleFunction(self.module)

    def forward(self, observations: Any, masks: Any) -> Tensor:
        return self.function(observations, masks)


def traced(function: ModuleFunction | Sb3Function, size: int) -> onnx.ModelProto:
    """A model from a batch of observations of that `size`, and masks, to the module's 28 numbers for each."""
    player = _Player(function)
    if isinstance(player.module, torch.jit.ScriptModule):
        raise CribError("torch no longer exports TorchScript. Wrap the module that it was made from.")
    if any(weight.dtype in (torch.float16, torch.bfloat16) for weight in player.parameters()):
        raise CribError("Its weights are in half precision, which runtimes round differently. Call .float().")
    with _tracing(), playing(player):
        try:
            program = torch.onnx.export(
                _program(player, size), opset_version=OPSET, dynamo=True, verbose=False
            )
        except Exception as error:
            cause = error.__cause__ if isinstance(error, torch.onnx.OnnxExporterError) else None
            first_line = str(cause or error).strip().partition("\n")[0]
            raise CribError(
                f"torch cannot turn its module into a graph ({first_line:.300}). Write forward in tensor "
                "operations alone: no NumPy, no .item(), no loop over the batch, and torch.where in place of "
                "an if on a tensor."
            ) from error
    assert program is not None
    return program.model_proto


def _program(player: _Player, size: int) -> torch.export.ExportedProgram:
    masks = torch.float32 if isinstance(player.function, Sb3Function) else torch.bool  # it may scale them
    examples = torch.zeros(EXAMPLES, size), torch.ones(EXAMPLES, N_ACTIONS, dtype=masks)
    shapes = ({0: torch.export.Dim.DYNAMIC},) * 2
    try:
        return torch.export.export(player, examples, dynamic_shapes=shapes, strict=False)
    except Exception:  # running forward fixes len(batch) as a number; `strict` reads its bytecode instead
        return torch.export.export(player, examples, dynamic_shapes=shapes, strict=True)


@contextmanager
def _tracing() -> Iterator[None]:
    """Silence torch's pages of logs, and its checks of a Categorical, which branch on the numbers in it."""
    with _TRACING, warnings.catch_warnings(action="ignore"), redirect_stderr(io.StringIO()):
        level, validates = logging.root.manager.disable, Distribution._validate_args
        logging.disable()
        Distribution.set_default_validate_args(False)
        try:
            yield
        finally:
            logging.disable(level)
            Distribution.set_default_validate_args(validates)
