"""Writing an agent as an ONNX graph, which takes views and gives probabilities without this package."""

import os
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from crib_agents.players.specs import AgentLike, opened
from crib_agents.policy import STRONGEST
from crib_env.errors import CribError, flags_as_keywords, within
from crib_env.files import FileKind, PathLike

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # onnxruntime reads it as it is imported, and otherwise calls home

LIBRARIES = ("onnx", "onnxruntime", "onnxscript")
EXPORTED = FileKind("an exported agent", rb"\x08.\x12\x0bcribbage-rl")  # the IR version, then the producer


@dataclass(frozen=True)
class Written:
    size: int  # bytes
    input: str
    mixes: bool
    views: int  # on which it was checked
    error: float  # the greatest, in a probability


@flags_as_keywords
def export(agent: AgentLike, path: PathLike, *, trust_pickle: bool = False, force: bool = False) -> Path:
    """Write `agent` to `path` as an ONNX graph, having checked that it plays the same, and return the path.

    The input `view` is float32 of shape (n, 26): the first 26 numbers of each observation. A network that
    reads `features` has the input `observation` in its place, which is the whole of each. The output
    `probabilities`, of shape (n, 28), is what `agent.probabilities` gives.

    It needs the extra `cribbage-rl[onnx]`. It replaces an earlier export, and another file only with `force`.
    """
    if not isinstance(path, str | os.PathLike):
        raise CribError(f"Give the path of the file to write, such as mine.onnx, not {path!r:.60}.")
    write_onnx(agent, path := Path(path).expanduser(), trust_pickle, force)
    return path


def write_onnx(given: AgentLike, path: Path, trust_pickle: bool, force: bool) -> Written:
    if path.suffix.lower() != ".onnx":
        raise CribError(f"The file to write must end in .onnx, and {path} does not. Name the agent first.")
    EXPORTED.check(path, force)
    if missing := [name for name in LIBRARIES if find_spec(name) is None]:
        raise CribError(
            f"Exporting needs {', '.join(missing)}. Install the extra: pip install 'cribbage-rl[onnx]', "
            "or in a clone, pip install -e '.[onnx]'."
        )
    from crib_agents.exporter.policies import Exportable, describe, greatest_error
    from crib_agents.policy.adapter import varied_views

    with opened(given, trust_pickle=trust_pickle) as agent, within(f"Cannot export {agent.name}"):
        model = (exportable := Exportable.of(agent)).model()
        describe(model, exportable, STRONGEST if given == "champion" else agent.name, agent.own_rules)
        data = model.SerializeToString()
        error = greatest_error(data, exportable)
    EXPORTED.write(path, data, force)
    return Written(len(data), exportable.input, exportable.mixes, len(varied_views()), error)
