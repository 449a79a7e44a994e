"""The look-ahead among `champion-2`'s inputs: one play-out of each card against each hand that may be held.

The opponent's next card follows a fixed opponent model. After that, both players lay whatever pegs most.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from safetensors.numpy import load_file

from crib_agents.compat.laying import MOST_TERMS, drop_rare, fill_chances
from crib_agents.compat.opponent_model import packed
from crib_agents.compat.root import (
    ME,
    NODE,
    ROOT,
    THEM,
    is_over,
    lay,
    leaf,
    play_out,
    set_root,
    set_turn,
    skip_goes,
)
from crib_env.core.actions import N_ACTIONS, N_DISCARDS
from crib_env.core.deck import HANDS, copies
from crib_env.core.scoring import FITTING
from crib_env.core.view import least_need
from crib_env.encoders.observation import point_worth
from crib_env.jit import Array, Record, kernel
from crib_env.jit.memory import scratch

LOOKING_NEED = 16  # it looks ahead once a player needs at most this, but never for the opening lead
FAR_BEHIND = 12  # a card's gap to the best card is capped at this many points
RARE = 0.25  # a card that they lay less often than this is not followed
# A hand is left out if its chance, times the change in value that SWING points either way would make against
# it, is below NEGLIGIBLE.
NEGLIGIBLE, SWING = 1e-3, 6


@dataclass(frozen=True)
class LookAhead:
    """The inputs are a flag that the look-ahead ran, and each card's gap to the best card, at two scales.

    It runs on only a `share` of the decisions at the finish, which are picked by the starter's suit.
    """

    name: ClassVar[str] = "look_ahead"
    sizes: ClassVar[tuple[int, int, int, int]] = (0, 1, 0, 2)
    share: float = 1.0

    def at_share(self, share: float) -> "LookAhead":
        return LookAhead(share)

    def fill(self, x: Any, views: Array, observations: Array) -> None:
        late = (least_need(views) <= LOOKING_NEED) & (views["n_played"] > 0)
        if (looks := late & (views["starter"] % 4 < 4 * self.share)).any():
            _fill(x, views, observations, looks, np.empty(1, ROOT), *fixed_knowledge())


@cache
def fixed_knowledge() -> tuple[Array, Array]:
    """The board values and the opponent model that `champion-2` was trained with."""
    arrays = load_file(Path(__file__).with_suffix(".safetensors"))
    return arrays["board"], packed(arrays)


@kernel
def _fill(
    x: Any, views: Array, observations: Array, looks: Array, roots: Array, board: Array, opponents: Array
) -> None:
    gaps, last = scratch(13, np.float64), -1
    for c in range(len(x.cards)):
        owner, rank = x.card_owners[c], x.card_places[c] % N_ACTIONS - N_DISCARDS
        row = x.rows[len(x.discards) + owner]
        if not looks[row]:
            continue
        if row != last:
            fill_gaps(gaps, views[row], roots[0], board, opponents[0])
            x.plays[owner, -1], last = 1, row
        gap = gaps[rank] / point_worth(observations[row])
        x.cards[c, -2], x.cards[c, -1] = min(gap, FAR_BEHIND) / 4, min(gap, 1)


@kernel
def fill_gaps(out: Array, view: Record, root: Record, board: Array, opponent: Record) -> None:
    """Set `out[rank]` to how far its value is behind the best, for each rank that may be laid.

    Only the hands that matter are played out, so the same view always gives the same gaps.
    """
    nodes, chances, terms = scratch(3, NODE), scratch(4, np.float64), scratch(MOST_TERMS, np.int64)
    start, after, end = nodes[0], nodes[1], nodes[2]
    set_root(root, start, view, opponent)
    _keep_hands_that_matter(root, end, board)
    for rank in range(13):
        out[rank] = 0
        if not copies(start["held"] & FITTING[start["count"]], rank):
            continue
        lay(after, start, rank)
        skip_goes(after)
        set_turn(root, after)
        they_choose = after["turn"] == THEM and after["n_laid"] < 3 and not is_over(root, after)
        for i in range(root["n_hands"]):
            row, weight = root["rows"][i], root["belief"][i]
            if not (they_choose and fill_chances(chances, terms, root["turn"], row, opponent)):
                lay(end, start, rank)
                out[rank] += weight * play_out(root, end, row, board)
                continue
            drop_rare(chances, RARE)
            for place in range(4):
                if chances[place] > 0:
                    lay(end, after, HANDS[row, place])
                    out[rank] += weight * chances[place] * play_out(root, end, row, board)
    best = out.max()
    for rank in range(13):
        out[rank] = best - out[rank]


@kernel
def _keep_hands_that_matter(root: Record, node: Record, board: Array) -> None:
    n = 0
    for i in range(root["n_hands"]):
        row, weight = root["rows"][i], root["belief"][i]
        node["gained"][ME], node["gained"][THEM] = SWING, 0
        swing = leaf(root, node, row, board)
        node["gained"][ME], node["gained"][THEM] = 0, SWING
        root["rows"][n], root["belief"][n] = row, weight
        n += weight * (swing - leaf(root, node, row, board)) >= NEGLIGIBLE
    root["n_hands"] = n
