"""Export agents, and play their files in each ONNX runtime. `make runtimes` installs those, and runs this.

A file passes if it makes nearly all of the agent's moves, and does not do surely worse against `heuristic`.
"""

import argparse
import os
import subprocess
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import cv2
import numpy as np
import onnx
import onnxruntime
from onnxconverter_common.float16 import convert_float_to_float16

import crib_agents
from crib_agents.arena.match import play_match
from crib_agents.exporter.policies import Exportable
from crib_env.agent import Agent, draw, one_hot
from crib_env.jit import Array

LEAST_AGREED = 0.95
Run = Callable[[Array], Array]

# Answers each batch on standard input, which is its two dimensions and then its numbers.
WEB = """
const { InferenceSession, Tensor, env } = require("onnxruntime-web"), fs = require("node:fs");
env.wasm.numThreads = 1;
function read(array) {
  for (let at = 0, got; at < array.byteLength; at += got)
    if (!(got = fs.readSync(0, array, at, array.byteLength - at))) process.exit();
  return array;
}
InferenceSession.create(fs.readFileSync(process.argv[1])).then(async (session) => {
  for (;;) {
    const [n, size] = read(new Int32Array(2));
    const input = new Tensor("float32", read(new Float32Array(n * size)), [n, size]);
    fs.writeFileSync(1, (await session.run({ [session.inputNames[0]]: input })).probabilities.data);
  }
});
"""


def in_onnxruntime(path: Path) -> Run:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(path, options)
    return lambda x: session.run(None, {session.get_inputs()[0].name: x})[0]


def openvino_core() -> Any:
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # or the import calls home
    import openvino

    return openvino.Core()


def in_openvino(path: Path) -> Run:
    model = openvino_core().compile_model(path, "CPU", {"INFERENCE_NUM_THREADS": 1})
    return lambda x: model(x)[0]


def in_opencv(path: Path) -> Run:
    cv2.setNumThreads(1)
    net = cv2.dnn.readNetFromONNX(str(path))
    return lambda x: (net.setInput(x), net.forward())[1]


@contextmanager
def in_the_web(path: Path) -> Iterator[Run]:
    with subprocess.Popen(["node", "-e", WEB, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as node:

        def run(x: Array) -> Array:
            assert node.stdin and node.stdout
            node.stdin.write(np.array(x.shape, np.int32).tobytes() + x.tobytes())
            node.stdin.flush()
            return np.frombuffer(node.stdout.read(len(x) * 28 * 4), np.float32).reshape(len(x), 28)

        yield run


class Player(Agent):
    """Plays by a file, or else as the agent does, with the same random numbers. It notes how they agree."""

    def __init__(self, exported: Exportable, run: Run | None = None) -> None:
        self.exported, self.run, self.agreed, self.moves = exported, run, 0.0, 0

    def act(self, views: Array, keys: Array) -> Array:
        chances = own = self.exported.agent.act_probabilities(views)
        if self.run:
            found = self.run(np.ascontiguousarray(self.exported.inputs(views))).astype(np.float64)
            chances = found / found.sum(1, keepdims=True) if self.exported.mixes else one_hot(found.argmax(1))
        self.agreed, self.moves = self.agreed + np.minimum(chances, own).sum(), self.moves + len(views)
        return draw(chances, np.asarray(keys, np.int64))


def check(name: str, games: int, trusted: bool, folder: Path) -> bool:
    agent, heuristic = crib_agents.load(name, trust_pickle=trusted), crib_agents.load("heuristic")
    path, half = crib_agents.export(agent, folder / "agent.onnx"), folder / "half.onnx"
    with warnings.catch_warnings(action="ignore"):  # it tells of each constant that it clips
        onnx.save(convert_float_to_float16(onnx.load(path), keep_io_types=True), half)
    own, passed = play_match(Player(Exportable.of(agent)), heuristic, games=games, keep_pairs=True), True
    print(f"{name} wins {own.estimate('adjusted_win_rate').value:.1%} of {games:,} games against heuristic.")
    precision = openvino_core().get_property("CPU", "INFERENCE_PRECISION_HINT").get_type_name()
    with ExitStack() as stack:
        for runtime, run in {
            "onnxruntime": in_onnxruntime(path),
            "onnxruntime, as float16": in_onnxruntime(half),
            "onnxruntime-web": stack.enter_context(in_the_web(path)),
            f"OpenVINO, in {precision}": in_openvino(path),
            "OpenCV": in_opencv(path),
        }.items():
            player = Player(Exportable.of(agent), run)
            lead = play_match(player, heuristic, games=games, keep_pairs=True).lead_over(own)
            agreed = player.agreed / player.moves
            passed &= (good := bool(agreed >= LEAST_AGREED and lead.high > 0))
            print(
                f"  {runtime:<24} makes {agreed:7.2%} of its moves, and wins {100 * lead.value:+.1f} points "
                f"({100 * lead.low:+.1f} to {100 * lead.high:+.1f}){'' if good else '  FAILED'}",
                flush=True,
            )
    return passed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agents", nargs="*", default=["champion", "champion-3", "champion-1"])
    parser.add_argument("--games", type=int, default=1000)
    parser.add_argument("--trust-pickle", action="store_true")
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        results = [
            check(name, arguments.games, arguments.trust_pickle, Path(folder)) for name in arguments.agents
        ]
    sys.exit(not all(results))
