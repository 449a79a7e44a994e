"""The truth that advice is checked against: random positions, and how the games went from each.

`python -m benchmarks.played_out` plays them into played_out.jsonl, which is kept because that is slow. It
goes on from where the file ends, so delete the file when either player of the advice changes.
"""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.playouts import AskedOnce, Decision, margins, reach, worlds
from crib_agents import load
from crib_env import Agent, SeatView
from crib_env.core.actions import masks_of
from crib_env.core.engine import SKUNK_MARGIN
from crib_env.jit import Array
from crib_env.model.board import MAX_NEED

FILE = Path(__file__).with_suffix(".jsonl")
PLAYER = "champion-2"
OPPONENTS = {"strong": PLAYER, "ordinary": "heuristic"}
SEED = 2718  # the models are fitted with another
CLOSE = 8  # at a close finish, neither player needs more
LATE = 30  # late in the game, the leader needs no more

Rng = np.random.Generator
Setting = tuple[Array, bool, int]  # both needs, whether the player deals, and how many moves they have made


def close_lead(rng: Rng) -> Setting:
    return rng.integers(1, CLOSE + 1, 2), False, 1


def close_other(rng: Rng) -> Setting:
    dealer, turns = [(False, 0), (False, 2), (False, 3), (True, 0), (True, 1), (True, 2)][rng.integers(6)]
    return rng.integers(1, CLOSE + 1, 2), dealer, turns


def elsewhere(rng: Rng) -> Setting:
    """Scores are about as far apart as in real games."""
    while True:
        needs = rng.integers(1, MAX_NEED + 1) + rng.normal(0, 11, 2).round().astype(int)
        if needs.min() >= 1 and CLOSE < needs.max() <= MAX_NEED:
            return needs, bool(rng.integers(2)), int(rng.integers(3))


def late(rng: Rng) -> Setting:
    """The part of `elsewhere` in which roll-outs give way to the search."""
    while (setting := elsewhere(rng))[0].min() > LATE:
        pass
    return setting


class Kind(NamedTuple):
    setting: Callable[[Rng], Setting]
    positions: int
    moves: int  # that are tried in each position, on the same cards
    games: int  # for each move


KINDS = {
    "leads at a close finish": Kind(close_lead, 60, 4, 1000),
    "other moves at a close finish": Kind(close_other, 100, 3, 1000),
    "moves elsewhere": Kind(elsewhere, 160, 1, 1500),
    "those late in the game": Kind(late, 100, 2, 1000),
}


class Played(NamedTuple):
    """One position. The champion plays on for the player."""

    against: str
    kind: str
    view: SeatView
    games: int
    actions: list[int]
    chances: Array  # by [move, result]: the share of games not lost by a skunk, won, and won by a skunk
    differing: Array  # by move: the share of games whose winner is not the one after the first move


def read() -> list[Played]:
    lines = map(json.loads, FILE.read_text().splitlines())
    return [
        Played(
            line["against"],
            line["kind"],
            SeatView.build(**line["view"]),
            line["games"],
            line["actions"],
            np.array(line["results"]) / line["games"],
            np.array(line["differing"]) / line["games"],
        )
        for line in lines
    ]


def positions(
    player: Agent, opponent: Agent, setting: Callable[[Rng], Setting], games: int, rng: Rng
) -> Iterator[tuple[Decision, Array]]:
    """Decisions with a choice, each with so many games that stand at it."""
    while True:
        decision = reach(player, opponent, *setting(rng), rng)
        if decision is not None and masks_of(decision.view).sum() > 1:
            hidden = worlds(decision, opponent, games, rng)
            if hidden is not None:
                yield decision, hidden


def play(player: Agent, opponent: Agent, kind: Kind, rng: Rng) -> dict[str, Any]:
    """The champion's move is tried, and others at random. Half of the time, a single move is a random one."""
    decision, hidden = next(positions(player, opponent, kind.setting, kind.games, rng))
    own, legal = player.act(decision.view, rng.integers(2**32, size=1)), masks_of(decision.view)[0]
    others = rng.permutation(np.setdiff1d(np.flatnonzero(legal), own))
    actions = np.r_[own, others][rng.integers(2) if kind.moves == 1 else 0 :][: kind.moves]
    leads = np.array([margins(hidden, action, player, opponent) for action in actions])
    view = vars(SeatView.from_core(decision.view[0]))
    names = "hand", "dealer", "my_score", "opp_score", "discards", "starter", "played"
    return {
        "view": {name: view[name] for name in names},
        "games": kind.games,
        "actions": actions.tolist(),
        "results": np.sum([leads >= -SKUNK_MARGIN, leads > 0, leads > SKUNK_MARGIN], axis=2).T.tolist(),
        "differing": ((leads > 0) != (leads[0] > 0)).sum(axis=1).tolist(),
    }


def main() -> None:
    """The kinds take turns, so that a file that stops early is still a fair sample."""
    agents = {PLAYER: AskedOnce(load(PLAYER)), "heuristic": load("heuristic")}
    jobs = sorted(
        (i / kind.positions, i, k, name, o, against)
        for k, (name, kind) in enumerate(KINDS.items())
        for o, against in enumerate(OPPONENTS)
        for i in range(kind.positions)
    )
    FILE.touch()
    for _, i, k, name, o, against in jobs[len(read()) :]:
        rng = np.random.default_rng([SEED, o, k, i])
        line = {"against": against, "kind": name}
        line |= play(agents[PLAYER], agents[OPPONENTS[against]], KINDS[name], rng)
        with FILE.open("a") as file:
            print(json.dumps(line, separators=(",", ":")), file=file)


if __name__ == "__main__":
    main()
