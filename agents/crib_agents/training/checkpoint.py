"""The state from which a run goes on exactly, as one safetensors file. Nothing in it is pickled."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import torch

from crib_agents.policy.file import Policy, statistics_among, statistics_tensors
from crib_agents.policy.tensorfile import DamagedError, FileFormat, ForeignError, named, under
from crib_agents.process import say
from crib_agents.training.folder import TrainingFolder
from crib_agents.training.games import Snapshot
from crib_agents.training.learner import Average, Learner
from crib_env.errors import CribError, within
from crib_env.jit import Array
from crib_env.statistics import Statistics, default_statistics

Saved: TypeAlias = tuple[dict[str, Any], dict[str, Array]]


def _keep_only_the_moves(header: dict[str, Any], tensors: dict[str, Array], path: Path) -> None:
    """Format 1 held every field of the engine's records, and always used the default statistics."""
    for name in ("seed", "first_dealer", "deals", "discards", "plays"):
        if f"games/game.{name}" in tensors:
            tensors[f"games/{name}"] = tensors[f"games/game.{name}"]
    tensors |= statistics_tensors(default_statistics())


CHECKPOINT = FileFormat(
    "checkpoint", 4, checksums_since=4, max_bytes=1 << 36, migrations={1: _keep_only_the_moves}
)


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
    tensors |= named("average", learner.average.weights) | statistics_tensors(learner.statistics)
    if learner.config.env.board == "learned":
        tensors |= named("board", learner.board.state())
    for name in positions_by_rank[0]:
        tensors[f"games/{name}"] = np.stack([positions[name] for positions in positions_by_rank])
    for i, snapshot in enumerate(league.snapshots):
        tensors |= named(f"snapshot{i}", snapshot.policy.weights)
    return CHECKPOINT.pack(header, tensors)


def read_latest(folder: TrainingFolder) -> Saved | None:
    """The latest checkpoint that is whole, or None if the run has saved none."""
    faults: list[str] = []
    for path in folder.states():
        try:
            saved = CHECKPOINT.unpack(path)
        except (DamagedError, ForeignError) as error:
            faults.append(error.args[0])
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


def statistics_in(saved: Saved) -> Statistics:
    with within("The checkpoint is damaged"):
        return statistics_among(saved[1])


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
            stored = torch.tensor(tensors[f"optimizer/{name}"])
            tensor.copy_(stored.view_as(tensor))  # a scalar is stored as (1,)
        if learner.config.env.board == "learned":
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
