"""One walk of the tree for one role, with a vector over each player's hands at every node.

Going down, `reach[hand]` is how likely the opponent is to hold that hand and to have played this way. Coming
up, `value[hand]` is the role's counterfactual value: its net points, summed over the opponent's reach.

Card removal is exact. The number of ways to deal two hands is a product over their cards of the copies of
that rank not yet laid, divided by the factorial of how often each rank repeats in each hand. The product is
taken as the cards are laid, and the division is applied to the reach at the root.
"""

import threading
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from math import factorial
from typing import Any, NamedTuple

import numpy as np

from crib_agents.solver.tree import BRANCHES, GO, LANES, MOST_HANDS, N_HANDS, NONE, ROOT, Tree
from crib_env.core.deck import FULL_PACK, copies, one
from crib_env.envs.threads import cores
from crib_env.jit import Array, Record, kernel
from crib_env.jit.intrinsics import borrowed, highest_bit, scratch
from crib_env.statistics import HAND_COPIES
from crib_env.statistics.board import PONE

# What a walk does with the role's choices.
(
    IMPROVE,  # follow the regrets in `mine` and update them; add the opponent's play to the average in `out`
    RESPOND,  # take the best moves
    RECORD,  # take the best moves, and write them into `out`
    COST,  # follow `mine`, and write into `out` how much worse than that each move is
    WEIGH,  # count deals instead of points, and divide `out` by the count; NaN where there are none
) = range(5)

ZERO = np.float32(0)
DEEPEST = 16  # eight cards, and fewer goes
SHARED_LEVELS = 2  # each node this deep is a task for a thread
REPEATS = np.array([factorial(n) for n in range(5)])[HAND_COPIES].prod(axis=1)

FRAME = np.dtype(
    [
        ("state", np.int64),
        ("at", np.int64),  # where the node's weights begin
        ("unlaid", np.int64),  # a tally
        ("net", np.int64),  # the pone's points so far, less the dealer's
        ("waiting", np.int64),  # the actions not yet walked, as a bit set
        ("ways", np.float32, (BRANCHES,)),  # the copies of each rank to lay; 0 for an action never taken
        ("reach", np.float32, (MOST_HANDS,)),
        ("value", np.float32, (MOST_HANDS,)),
    ]
)


class Walk(NamedTuple):
    """A walk. The strategies are float32, and may be one array: the two roles' weights never overlap."""

    mode: int
    role: int
    mine: Array
    theirs: Array
    out: Array
    # For IMPROVE: what positive and negative regrets keep of themselves, and the weight in the average.
    keep_positive: float = 1.0
    keep_negative: float = 1.0
    weight: float = 0.0


def walk(tree: Tree, job: Walk, keeps: Array) -> float:
    """The role's value over all deals, where a deal weighs the product of its `keeps` and its ways."""
    root = np.zeros(1, FRAME)
    root["state"], root["unlaid"], root["reach"] = ROOT, FULL_PACK, keeps[1 - job.role] / REPEATS
    arrays = job, tree.states, tree.moves
    payoffs = tree.payoffs[job.role]
    stacks: dict[int, Array] = defaultdict(lambda: np.zeros((DEEPEST, BRANCHES), FRAME))

    def walk_below(frame: Array) -> None:
        frames = stacks[threading.get_ident()]
        frames[0, :1] = frame
        _depth_first(frames, payoffs, *arrays)
        frame["value"] = frames[0, 0]["value"]

    pool = ThreadPoolExecutor(cores())
    try:
        _begin(root, SHARED_LEVELS, lambda frame: pool.submit(walk_below, frame), arrays)()
    finally:
        pool.shutdown(cancel_futures=True)
    return float(root["value"][0] @ (keeps[job.role] / REPEATS))


def _begin(
    frame: Array, levels: int, submit: Callable[[Array], Future[None]], arrays: tuple[Walk, Array, Array]
) -> Callable[[], object]:
    """Set the subtree going. What is returned waits for it, and leaves its value in `frame`.

    As a closure of `walk`, this would refer to itself, and keep whole strategies in memory after the walk.
    """
    if levels == 0:
        return submit(frame).result
    children = np.zeros(BRANCHES, FRAME)
    _open(frame[0], children, *arrays)
    live = np.flatnonzero(frame[0]["ways"])
    waits = [_begin(children[action : action + 1], levels - 1, submit, arrays) for action in live]

    def finish() -> None:
        for wait in waits:
            wait()
        _close(frame[0], children, *arrays)

    return finish


@kernel
def _depth_first(frames: Array, payoffs: Array, job: Walk, states: Array, moves: Array) -> None:
    """Walk the subtree of `frames[0, 0]`. `frames[d, path[d]]` is the node at depth d of the present line."""
    frames, payoffs, states, moves = borrowed(frames), borrowed(payoffs), borrowed(states), borrowed(moves)
    mine, theirs, out = borrowed(job.mine), borrowed(job.theirs), borrowed(job.out)
    job = Walk(job.mode, job.role, mine, theirs, out, job.keep_positive, job.keep_negative, job.weight)
    path, depth, arriving = np.zeros(DEEPEST, np.int64), 0, True
    while depth >= 0:
        frame = frames[depth, path[depth]]
        if states[frame["state"]]["ending"] != NONE:
            _settle(frame, states[frame["state"]], payoffs, job.role, job.mode)
            depth, arriving = depth - 1, False
            continue
        if arriving:
            _open(frame, frames[depth + 1], job, states, moves)
        arriving = frame["waiting"] != 0
        if arriving:
            depth += 1
            path[depth] = highest_bit(frame["waiting"])
            frame["waiting"] -= 1 << path[depth]
        else:
            _close(frame, frames[depth + 1], job, states, moves)
            depth -= 1


@kernel
def share(strategy: Array, first: int, options: int, option: int, total: Any) -> Any:
    """The chance of one of a hand's moves, given their `total_weight`. With no weight, all are alike."""
    weight = max(np.float32(strategy[np.uint64(first + option)]), ZERO)
    idle = np.float32(total == 0)  # arithmetic, since a branch here is mispredicted half the time
    return (weight + idle) * (np.float32(1) / (total + idle * np.float32(options)))


@kernel
def total_weight(strategy: Array, first: int, options: int) -> Any:
    total = ZERO
    for option in range(options):
        total += max(np.float32(strategy[np.uint64(first + option)]), ZERO)
    return total


@kernel
def _open(frame: Record, children: Array, job: Walk, states: Array, moves: Array) -> None:
    """Set up the node's children. Those that the opponent never goes to are not walked."""
    state, live = states[frame["state"]], 0
    mine, held = state["turn"] == job.role, state["held"][1 - job.role]
    if not mine:
        _spread(frame, children, job, state, moves)
    for action in range(BRANCHES):
        child, laid = children[action], int(action != GO)
        ways = copies(frame["unlaid"], action) if laid else 1
        if state["child"][action] == NONE or not (mine or _any(child["reach"], N_HANDS[held - laid])):
            ways = 0
        frame["ways"][action] = ways
        if ways:
            child["state"], child["at"] = state["child"][action], frame["at"] + state["offset"][action]
            child["unlaid"] = frame["unlaid"] - laid * one(action)
            child["net"] = frame["net"] + state["points"][action]
            for hand in range(N_HANDS[held] if mine else 0):
                child["reach"][hand] = frame["reach"][hand]
            live |= 1 << action
    frame["waiting"] = live


@kernel
def _any(reach: Array, hands: int) -> bool:
    found = False
    for hand in range(hands):
        found |= reach[hand] > 0
    return found


@kernel
def _spread(frame: Record, children: Array, job: Walk, state: Record, moves: Array) -> None:
    """Share the opponent's reach among the children."""
    for action in range(BRANCHES):
        if state["child"][action] != NONE:
            for hand in range(N_HANDS[state["held"][state["turn"]] - int(action != GO)]):
                children[action]["reach"][hand] = 0
    i, first, at = 0, state["moves_at"], frame["at"]
    while i < state["n_weights"]:
        options = moves[np.uint64(first + i)]["options"]
        if options == 2:  # most hands: a constant lets the compiler unroll the loops
            _spread_hand(frame, children, job, moves, first + i, at + i, 2)
            i += 2
        else:
            _spread_hand(frame, children, job, moves, first + i, at + i, options)
            i += options
    for forced in range(first + i, first + state["n_moves"]):
        move = moves[np.uint64(forced)]
        children[move["action"]]["reach"][move["rest"]] = frame["reach"][move["hand"]]


@kernel
def _spread_hand(
    frame: Record, children: Array, job: Walk, moves: Array, first: int, at: int, options: int
) -> None:
    reach, total = frame["reach"][moves[np.uint64(first)]["hand"]], total_weight(job.theirs, at, options)
    for option in range(options):
        move, part = moves[np.uint64(first + option)], reach * share(job.theirs, at, options, option, total)
        children[move["action"]]["reach"][move["rest"]] = part
        if job.weight:
            job.out[np.uint64(at + option)] += np.float32(job.weight) * part


@kernel
def _worth(frame: Record, children: Array, moves: Array, number: int) -> Any:
    move = moves[np.uint64(number)]
    return frame["ways"][move["action"]] * children[move["action"]]["value"][move["rest"]]


@kernel
def _close(frame: Record, children: Array, job: Walk, states: Array, moves: Array) -> None:
    """Work out the node's values from its children's."""
    state, value = states[frame["state"]], frame["value"]
    hands = N_HANDS[state["held"][job.role]]
    for hand in range(hands):
        value[hand] = 0
    if state["turn"] != job.role:
        for action in range(BRANCHES):
            ways, child = frame["ways"][action], children[action]
            for hand in range(hands if ways else 0):
                value[hand] += ways * child["value"][hand]
        return
    i, first, at = 0, state["moves_at"], frame["at"]
    while i < state["n_weights"]:
        move = moves[np.uint64(first + i)]
        if move["options"] == 2:
            value[move["hand"]] = _choose(frame, children, job, moves, first + i, at + i, 2)
            i += 2
        else:
            value[move["hand"]] = _choose(frame, children, job, moves, first + i, at + i, move["options"])
            i += move["options"]
    for forced in range(first + i, first + state["n_moves"]):
        value[moves[np.uint64(forced)]["hand"]] = _worth(frame, children, moves, forced)


@kernel
def _choose(
    frame: Record, children: Array, job: Walk, moves: Array, first: int, at: int, options: int
) -> Any:
    """The value of a hand that has a choice."""
    worths = scratch(4, np.float32)
    for option in range(options):
        worths[option] = _worth(frame, children, moves, first + option)
    if job.mode == RESPOND or job.mode == RECORD:
        return _best(worths, job, at, options)
    return _follow(worths, job, at, options)


@kernel
def _best(worths: Array, job: Walk, at: int, options: int) -> Any:
    best, most, least = 0, worths[0], worths[0]
    for option in range(1, options):
        best = option if worths[option] > most else best
        most, least = max(most, worths[option]), min(least, worths[option])
    if job.mode == RECORD and most > least:
        for option in range(options):
            job.out[at + option] = option == best
    return most


@kernel
def _follow(worths: Array, job: Walk, at: int, options: int) -> Any:
    value, total = ZERO, total_weight(job.mine, at, options)
    for option in range(options):
        value += share(job.mine, at, options, option, total) * worths[option]
    for option in range(options):
        place, gain = np.uint64(at + option), worths[option] - value
        if job.mode == IMPROVE:
            regret = job.mine[place] + gain
            job.mine[place] = max(regret, ZERO) * job.keep_positive + min(regret, ZERO) * job.keep_negative
        elif job.mode == COST:
            job.out[place] = -gain
        else:
            job.out[place] = job.out[place] / value if value > 0 else np.nan
    return value


@kernel
def _settle(frame: Record, state: Record, payoffs: Array, role: int, mode: int) -> None:
    """The values where each holds at most one card."""
    table, unlaid = payoffs[state["ending"]], frame["unlaid"]
    i_hold, they_hold = state["held"][role], state["held"][1 - role]
    sums, total = scratch(LANES, np.float32), np.float32(0)
    for mine in range(LANES):
        sums[mine] = 0
    for theirs in range(N_HANDS[they_hold]):
        weight = frame["reach"][theirs] * np.float32(copies(unlaid, theirs) if they_hold else 1)
        total += weight
        for mine in range(LANES):
            sums[mine] += weight * np.float32(table[theirs, mine])
    scale, net = np.float32(mode != WEIGH), np.float32(frame["net"] if role == PONE else -frame["net"])
    base = net if mode != WEIGH else np.float32(1)
    for mine in range(N_HANDS[i_hold]):
        value = base * total + scale * sums[mine]
        if i_hold and they_hold:  # my card of their rank leaves them one copy fewer
            value -= frame["reach"][mine] * (base + scale * np.float32(table[mine, mine]))
        frame["value"][mine] = value * np.float32(copies(unlaid, mine) if i_hold else 1)
