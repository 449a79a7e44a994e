"""The tree of the play game's public histories, and where a strategy keeps each choice.

Millions of histories (*nodes*) lead to far fewer public *states*, and the subtree under a node depends only
on its state. So only states are stored. A *strategy* is a flat array with one weight for each move of each
hand that has a choice, at each node, in depth-first order. It moves in proportion to its positive weights.
A *menu* lists the moves of every possible hand. Many states share one.

A history is the play as an onlooker sees it. The engine looks in the hands to pass the turn. An onlooker
cannot, so here a player who might hold a card that fits is asked, and saying go is a move.
"""

from functools import cache, cached_property
from itertools import combinations_with_replacement

import numpy as np

from crib_env.core.deck import pips
from crib_env.core.engine import turn_after
from crib_env.core.scoring import EMPTY_PILE, MAX_COUNT, fits, go_points, peg_points, push
from crib_env.envs.play_game import N_RANKS
from crib_env.jit import Array, Record, kernel
from crib_env.jit.intrinsics import highest_bit
from crib_env.statistics.board import PONE

GO = N_RANKS  # an action is a rank or this
BRANCHES = GO + 1  # how many actions there are

# By the cards held. Hands of four are numbered as the rows of HANDS, and a hand of one by its rank.
HANDS_OF = [list(combinations_with_replacement(range(N_RANKS), held)) for held in range(5)]
N_HANDS = np.array([len(hands) for hands in HANDS_OF])
MOST_HANDS = len(HANDS_OF[4])
_NUMBERS = {hand: number for hands in HANDS_OF for number, hand in enumerate(hands)}

MOVE = np.dtype(
    [
        ("hand", np.uint16),
        ("rest", np.uint16),  # the hand that is left
        ("action", np.uint8),
        ("options", np.uint8),  # how many moves this hand has. They are side by side.
    ],
    align=True,
)

# All that the rest of the play depends on, besides the hands. Pairs are by role.
PUBLIC = np.dtype(
    [
        ("pile", np.int32),  # only the cards that may yet be part of a pair or a run
        ("count", np.int32),
        ("turn", np.int32),
        ("last", np.int32),  # who laid the last card
        ("held", np.int32, (2,)),
        ("lowest", np.int32, (2,)),  # the lowest rank that their goes leave possible
    ]
)
_LIMITS = (2**28, MAX_COUNT + 1, 2, 2, 5, 5, N_RANKS, N_RANKS)

NONE = -1
ROOT = 0
LANES = 16  # a row of payoffs is padded to this, to be summed by vector instructions

STATE = np.dtype(
    [
        ("turn", np.int8),
        ("held", np.int8, (2,)),
        ("count", np.int8),
        ("n_actions", np.int8),
        ("ending", np.int32),  # its place in `Tree.payoffs` if each holds at most one card; otherwise NONE
        ("menu", np.int32),  # its row of `Tree.first_moves`
        ("moves_at", np.int32),  # where its moves begin in `Tree.moves`
        ("n_moves", np.int32),
        ("n_weights", np.int32),  # how many of them are choices
        ("size", np.int32),  # the weights here and in the subtree below
        # By action:
        ("child", np.int32, (BRANCHES,)),  # a state, or NONE
        ("offset", np.int32, (BRANCHES,)),  # from this node's first weight to the child's
        ("points", np.int8, (BRANCHES,)),  # for the pone
    ],
    align=True,
)

NODE = np.dtype(
    [
        ("state", np.int32),
        ("at", np.int32),  # where its weights begin in a strategy
        ("parent", np.int32),
        ("action", np.int32),  # that led here
    ]
)
_KINDS = (BRANCHES, 5, BRANCHES)  # of menu: by the lowest rank, the cards held, and the ranks that fit


def _tables() -> tuple[Array, Array]:
    tallies, with_rank = np.zeros((5, MOST_HANDS), np.int64), np.zeros((4, N_HANDS[3], N_RANKS), np.int16)
    for hand, number in _NUMBERS.items():
        tallies[len(hand), number] = sum(16**rank for rank in hand)
        for place, rank in enumerate(hand):
            with_rank[len(hand) - 1, _NUMBERS[hand[:place] + hand[place + 1 :]], rank] = number
    return tallies, with_rank


# By [cards held, hand]: its tally; and by [cards held, hand, rank]: the hand with that rank added.
TALLIES, WITH_RANK = _tables()


@cache
def moves_of(ranks: tuple[int, ...], held: int, fitting: int) -> Array:
    """The moves of every hand of `held` of `ranks`, when the lowest `fitting` fit. Choices come first."""
    moves = []
    for hand in combinations_with_replacement(ranks, held):
        number, legal = _NUMBERS[hand], sorted({rank for rank in hand if rank < fitting})
        for rank in legal:
            place = hand.index(rank)
            moves.append((number, _NUMBERS[hand[:place] + hand[place + 1 :]], rank, len(legal)))
        if not legal:
            moves.append((number, number, GO, 1))
    return np.array(sorted(moves, key=lambda move: move[-1] == 1), MOVE)


def distinct(publics: Array) -> tuple[Array, Array]:
    """The different ones among `publics`, and where each of `publics` is among those."""
    keys = np.ravel_multi_index(tuple(publics.view(np.int32).reshape(len(publics), len(_LIMITS)).T), _LIMITS)
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return publics[first], inverse


@kernel
def ranks_that_fit(count: int) -> int:
    n = 0
    while n < N_RANKS and fits(count, n):
        n += 1
    return n


@kernel
def _may_lay(public: Record, role: int) -> bool:
    return public["held"][role] > 0 and fits(public["count"], public["lowest"][role])


@kernel
def _step(public: Record, action: int) -> int:
    """Take `action` for the player on turn. Returns the points that this nets the pone."""
    role, points = public["turn"], 0
    if action == GO:
        public["lowest"][role] = ranks_that_fit(public["count"])
    else:
        public["pile"], public["count"] = push(public["pile"], action), public["count"] + pips(action)
        public["last"], public["held"][role] = role, public["held"][role] - 1
        points = peg_points(public["pile"], public["count"])
    last = public["last"]
    public["turn"], count_ends = turn_after(
        last, _may_lay(public, last), _may_lay(public, 1 - last), public["held"][1 - last] > 0
    )
    if count_ends:
        points += go_points(public["count"])
        public["pile"], public["count"] = EMPTY_PILE, 0
    return points if last == PONE else -points


@kernel
def _live_cards(pile: int, to_come: int) -> int:
    """`pile` without the cards that can score no more: the fewer piles differ, the more states are shared."""
    live = present = n = 0
    repeated = False
    while pile >> 4 * n:
        card = pile >> 4 * n & 15  # counting back from the last card, at four bits each
        repeated |= present >> card & 1 == 1
        present, n = present | 1 << card, n + 1
        span = highest_bit(present) - highest_bit(present & -present) + 1  # from lowest rank to highest
        if span == 1 or (not repeated and span <= n + to_come):
            live = n
    return pile & (1 << 4 * live) - 1  # the last `live` cards


@kernel
def step_each(publics: Array, actions: Array) -> Array:
    """Take an action in each of `publics`, in place. Returns what each nets the pone."""
    points = np.empty(len(publics), np.int8)
    for i in range(len(publics)):
        public = publics[i]
        points[i] = _step(public, actions[i])
        held = public["held"]
        public["pile"] = _live_cards(public["pile"], held[0] + held[1])
        for role in range(2):
            if held[role] == 0 or max(held[0], held[1]) == 1:  # it no longer rules out any line
                public["lowest"][role] = 0
    return points


@kernel
def final_nets(endings: Array) -> Array:
    """What the rest nets the pone when each holds at most one card: by [ending, pone's hand, dealer's]."""
    nets, scratch = np.zeros((len(endings), N_RANKS, N_RANKS), np.int8), endings[:1].copy()
    for i in range(len(endings)):
        for pones in range(N_HANDS[endings[i]["held"][0]]):
            for dealers in range(N_HANDS[endings[i]["held"][1]]):
                scratch[0] = endings[i]
                public = scratch[0]
                while public["held"][0] + public["held"][1] > 0:
                    rank = pones if public["turn"] == PONE else dealers
                    nets[i, pones, dealers] += _step(public, rank if fits(public["count"], rank) else GO)
    return nets


@cache
def tree_of(pack: tuple[int, ...]) -> "Tree":
    return Tree(pack)


class Tree:
    """`states[ROOT]` is the pone's lead. `first_moves[menu, hand]` is where in a menu a hand's moves are."""

    def __init__(self, pack: tuple[int, ...]) -> None:
        self.pack = pack
        self._menus: dict[tuple[int, ...], int] = {}
        publics, levels, found = [np.zeros(1, PUBLIC)], [], 0
        publics[0]["held"] = 4
        while len(publics[-1]):
            found += len(publics[-1])
            states, children = self._expand(publics[-1], found)
            levels.append(states)
            publics.append(children)
        self.states = np.concatenate(levels, dtype=STATE)
        over = self.states["n_moves"] == 0
        self._endings, self.states["ending"][over] = distinct(np.concatenate(publics)[over])
        self._gather_moves()
        self._place_weights(np.cumsum([0, *map(len, levels)]))
        self.size = int(self.states[ROOT]["size"])

    @cached_property
    def payoffs(self) -> Array:
        """What an ending nets a role: by [role, ending, the other's hand, its own]."""
        nets = final_nets(self._endings)
        return np.pad([nets.transpose(0, 2, 1), -nets], [(0, 0)] * 3 + [(0, LANES - N_RANKS)])

    @cached_property
    def nodes(self) -> Array:
        """Every node with a choice at it or below it, level by level."""
        levels, found = [np.array([(ROOT, 0, NONE, NONE)], NODE)], 0
        child, offset = self.states["child"].copy(), self.states["offset"]
        child[self.states["size"][child] == 0] = NONE
        while len(level := levels[-1]):
            parents, actions = np.nonzero(child[level["state"]] != NONE)
            nodes, edges = np.empty(len(parents), NODE), (level["state"][parents], actions)
            nodes["state"], nodes["at"] = child[edges], level["at"][parents] + offset[edges]
            nodes["parent"], nodes["action"] = found + parents, actions
            levels.append(nodes)
            found += len(level)
        return np.concatenate(levels)

    def _expand(self, publics: Array, first_child: int) -> tuple[Array, Array]:
        """The states of one level, and the PUBLIC records of the next."""
        states = np.zeros(len(publics), STATE)
        for name in ("turn", "held", "count"):
            states[name] = publics[name]
        states["ending"] = states["child"] = NONE
        inner = np.flatnonzero(publics["held"].max(axis=1) > 1)
        turn = publics["turn"][inner]
        facts = (
            publics["lowest"][inner, turn],
            publics["held"][inner, turn],
            _FITTING[publics["count"][inner]],
        )
        kinds, kind_of = np.unique(np.ravel_multi_index(facts, _KINDS), return_inverse=True)
        possible = np.zeros((len(publics), BRANCHES), bool)
        for i, kind in enumerate(zip(*np.unravel_index(kinds, _KINDS), strict=True)):
            moves, where = self._moves_of(kind), inner[kind_of == i]
            states["menu"][where] = self._menus.setdefault(kind, len(self._menus))
            states["n_moves"][where], states["n_weights"][where] = len(moves), (moves["options"] > 1).sum()
            possible[where] = np.isin(range(BRANCHES), moves["action"])
        edges, states["n_actions"] = np.nonzero(possible), possible.sum(axis=1)
        children = publics[edges[0]]
        states["points"][edges] = step_each(children, edges[1].copy())
        children, numbers = distinct(children)
        states["child"][edges] = first_child + numbers
        return states, children

    def _moves_of(self, kind: tuple[int, ...]) -> Array:
        lowest, held, fitting = map(int, kind)
        return moves_of(tuple(rank for rank in self.pack if rank >= lowest), held, fitting)

    def _gather_moves(self) -> None:
        menus = [self._moves_of(kind) for kind in self._menus]
        self.moves = np.concatenate(menus, dtype=MOVE)
        self.states["moves_at"] = np.cumsum([0, *map(len, menus)])[self.states["menu"]]
        self.first_moves = np.full((len(menus), MOST_HANDS), NONE, np.int16)
        for first_moves, moves in zip(self.first_moves, menus, strict=True):
            hands, firsts = np.unique(moves["hand"], return_index=True)
            first_moves[hands] = firsts

    def _place_weights(self, bounds: Array) -> None:
        for start, stop in zip(bounds[-2::-1], bounds[:0:-1], strict=True):
            level = self.states[start:stop]
            sizes = np.where(level["child"] == NONE, 0, self.states["size"][level["child"]])
            ends = level["n_weights"][:, None] + sizes.cumsum(axis=1)
            level["offset"], level["size"] = ends - sizes, ends[:, -1]


_FITTING = np.array([ranks_that_fit(count) for count in range(MAX_COUNT + 1)])
