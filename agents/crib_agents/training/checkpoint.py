"""The state from which a run goes on exactly, as one safetensors file. Nothing in it is pickled."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import torch

from crib_agents.policy import tensorfile
from crib_agents.policy.file import Policy
from crib_agents.policy.tensorfile import named, under
from crib_agents.training.league import Snapshot
from crib_agents.training.learner import Learner
from crib_env.core.jit import Array
from crib_env.errors import CribError

FORMAT = 1
MAX_BYTES = 1 << 36

Saved: TypeAlias = tuple[dict[str, Any], dict[str, Array]]


def pack(learner: Learner, slots_by_rank: list[Array], best: Policy | None) -> bytes:
    league = learner.league
    header = {
        "updates": learner.updates,
        "ranks": learner.ranks.size,
        "best": None if best is None else best.steps,
        "playing": league.playing,
        "snapshots": [[s.policy.steps, s.played, s.won] for s in league.snapshots],
    }
    tensors = named("weights", learner.layers.export()) | named("best", best.weights if best else {})
    tensors |= named("optimizer", {name: t.cpu().numpy() for name, t in _optimizer_state(learner)})
    tensors |= named("games", dict(_fields(np.stack(slots_by_rank))))
    for i, snapshot in enumerate(league.snapshots):
        tensors |= named(f"snapshot{i}", snapshot.policy.weights)
    return tensorfile.pack("checkpoint", FORMAT, header, tensors)


def read(path: Path) -> Saved:
    return tensorfile.unpack(path, "checkpoint", FORMAT, MAX_BYTES)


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
        for name, tensor in _optimizer_state(learner):
            tensor.copy_(torch.tensor(tensors[f"optimizer/{name}"]))
        for name, field in _fields(learner.games.slots):
            field[...] = tensors[f"games/{name}"][learner.ranks.rank]
        learner.league.snapshots = [
            Snapshot(policy(f"snapshot{i}", steps), float(played), float(won))
            for i, (steps, played, won) in enumerate(header["snapshots"])
        ]
        return None if header["best"] is None else policy("best", header["best"])
    except (KeyError, ValueError, TypeError, RuntimeError) as error:
        raise CribError(f"The checkpoint is damaged, or belongs to another config: {error!r:.200}.") from None


def _optimizer_state(learner: Learner) -> Iterator[tuple[str, torch.Tensor]]:
    for layer, weight in learner.layers.named_parameters():
        for name, tensor in learner.optimizer.state[weight].items():
            yield f"{layer}.{name}", tensor


def _fields(records: Array, prefix: str = "") -> Iterator[tuple[str, Array]]:
    """Each plain field of a structured array, by name, so that the file does not depend on their layout."""
    for name in records.dtype.names or ():
        if records[name].dtype.names:
            yield from _fields(records[name], f"{prefix}{name}.")
        else:
            yield prefix + name, records[name]
