"""The state from which a run goes on exactly, as one safetensors file. Nothing in it is pickled."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import torch

from crib_agents.policy import tensorfile
from crib_agents.policy.file import Policy, model_among, model_tensors
from crib_agents.policy.tensorfile import DamagedError, ForeignError, named, under
from crib_agents.training.folder import TrainingFolder
from crib_agents.training.league import Snapshot
from crib_agents.training.learner import Average, Learner
from crib_env.errors import CribError
from crib_env.jit import Array
from crib_env.statistics import Statistics, default_statistics

FORMAT = 4
MAX_BYTES = 1 << 36

Saved: TypeAlias = tuple[dict[str, Any], dict[str, Array]]


def pack(learner: Learner, positions_by_rank: list[dict[str, Array]], best: Policy | None) -> bytes:
    league = learner.league
    header = {
        "updates": learner.updates,
        "ranks": learner.ranks.size,
        "best": None if best is None else best.steps,
        "averaged": learner.average.count,
        "playing": league.playing,
        "snapshots": [[s.policy.steps, s.played, s.won] for s in league.snapshots],
    }
    tensors = named("weights", learner.layers.export())
    tensors |= named("best", learner.network.packed(best.weights) if best else {})
    tensors |= named("optimizer", {name: t.cpu().numpy() for name, t in _optimizer_state(learner)})
    tensors |= named("average", learner.average.weights) | model_tensors(learner.model)
    tensors |= named("board", learner.board.state())
    for name in positions_by_rank[0]:
        tensors[f"games/{name}"] = np.stack([positions[name] for positions in positions_by_rank])
    for i, snapshot in enumerate(league.snapshots):
        tensors |= named(f"snapshot{i}", snapshot.policy.weights)
    return tensorfile.pack("checkpoint", FORMAT, header, tensors)


def read(path: Path) -> Saved:
    header, tensors = tensorfile.unpack(path, "checkpoint", FORMAT, MAX_BYTES)
    return header, _from_format_1(tensors) if header["format"] == 1 else tensors


def read_latest(folder: TrainingFolder, say: Callable[[str], None]) -> Saved | None:
    """The latest checkpoint that is whole, or None if the run has saved none."""
    faults: list[str] = []
    for path in folder.states():
        try:
            saved = read(path)
        except (DamagedError, ForeignError) as error:
            faults.append(error.fault if isinstance(error, DamagedError) else str(error))
            continue
        if faults:
            say(f"{faults[0]} Going on from the checkpoint before it, which leads to the same weights.")
        return saved
    if faults:
        raise CribError(
            f"{' '.join(faults)} No earlier checkpoint is left. To repeat the run, delete "
            f"{' and '.join(map(str, folder.states()))}, and add --resume. Or give a step file in "
            f"{folder.checkpoints} as the start_from of a new run."
        )
    return None


def model(saved: Saved) -> Statistics:
    try:
        return model_among(saved[1])
    except CribError as error:
        raise CribError(f"The checkpoint is damaged: {error}") from None


def restore(learner: Learner, saved: Saved) -> Policy | None:
    """Put `learner` back as it was. Returns the best policy so far."""
    header, tensors = saved
    if header.get("ranks") != learner.ranks.size:
        raise CribError(
            f"This run was started with {header.get('ranks')} rank(s), not {learner.ranks.size}. "
            "Resume it with the same number."
        )

    def policy(name: str, steps: int) -> Policy:
        return replace(learner.policy(), weights=under(name, tensors), steps=steps)

    try:
        learner.updates, learner.league.playing = header["updates"], header["playing"]
        learner.layers.restore(under("weights", tensors))
        learner.average = Average(under("average", tensors), int(header.get("averaged", 0)))
        for name, tensor in _optimizer_state(learner):
            tensor.copy_(
                torch.tensor(tensors[f"optimizer/{name}"]).view_as(tensor)
            )  # a scalar is stored as (1,)
        learner.board.restore(under("board", tensors))
        learner.games.restore({name: t[learner.ranks.rank] for name, t in under("games", tensors).items()})
        learner.league.snapshots = [
            Snapshot(policy(f"snapshot{i}", steps), float(played), float(won))
            for i, (steps, played, won) in enumerate(header["snapshots"])
        ]
        if header["best"] is None:
            return None
        best = policy("best", header["best"])
        return replace(best, weights=learner.network.unpacked(best.weights))
    except (KeyError, ValueError, IndexError, OverflowError, TypeError, RuntimeError) as error:
        raise CribError(f"The checkpoint is damaged, or belongs to another config: {error!r:.200}.") from None


def _optimizer_state(learner: Learner) -> Iterator[tuple[str, torch.Tensor]]:
    for layer, weight in learner.layers.named_parameters():
        for name, tensor in learner.optimizer.state.get(weight, {}).items():
            yield f"{layer}.{name}", tensor


def _from_format_1(tensors: dict[str, Array]) -> dict[str, Array]:
    """It held every field of the engine's records, the moves among them, and always used the first model."""
    moves = ("seed", "first_dealer", "deals", "discards", "plays")
    names = {f"games/game.{name}": f"games/{name}" for name in moves}
    return {names.get(name, name): t for name, t in tensors.items()} | model_tensors(default_statistics())
