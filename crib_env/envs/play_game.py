"""The play game: four ranks each, scored as the pone's pegging less the dealer's.

It runs on the core's engine. Each deal is the first of a real game, from the starter on, so that any agent
can play it. The ranks kept are drawn first. Suits, discards and the starter are then drawn at random, and
only the pegging is counted.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from safetensors.numpy import load_file

from crib_env.agent import Agent, checked_actions, draw
from crib_env.cards import RANKS
from crib_env.core.actions import N_DISCARDS, card_for, legal_in_game, masks_of
from crib_env.core.deck import HANDS, NO_CARD, rank_of
from crib_env.core.engine import (
    EVENT_POINTS,
    EVENT_REASON,
    EVENT_SEAT,
    PEG_COUNT,
    PEG_GO,
    PLAY,
    deal_cards,
    discard,
    lay,
    start_at,
    turn_starter,
)
from crib_env.core.rng import PLAY_GAME_STREAM, below, derive, uniform
from crib_env.core.scoring import MAX_COUNT
from crib_env.core.view import VIEW, decision_key, fill_view
from crib_env.errors import CribError, unknown
from crib_env.jit import Array, Record, kernel
from crib_env.jit.intrinsics import highest_bit
from crib_env.rules import Rules, blank_games
from crib_env.statistics import HAND_WAYS

N_RANKS, ANY_RANK = len(RANKS), -1
WEIGHTINGS = ("kept", "uniform")
# Added to how much likelier than chance each hand is, so that unusual hands stay possible.
LEAST_ODDS = 0.005

_KEPT = Path(__file__).with_name("kept.safetensors")  # from scripts/count_keeps.py; it defines the game

# What a deal waits for.
TURN = np.dtype(
    [
        ("key", np.int64),
        ("net", np.int64),  # seat 0's pegging so far, less seat 1's
        ("seat", np.int64),  # who must lay a card; 0 once the deal is over
        ("over", np.bool_),
        ("mask", np.int8, (N_RANKS,)),
    ],
    align=True,
)

RECENT = 4  # how many cards of the current count are shown
# Where each part of an observation starts. It has the ranks held and laid, and no derived features.
HAND, I_LAID, THEY_LAID, PILE, COUNT, DEALING, OBSERVATION_SIZE = accumulate(
    [0, N_RANKS, 4 * N_RANKS, 4 * N_RANKS, RECENT * N_RANKS, MAX_COUNT + 1, 1]
)

# A function from observations and masks to a probability for each rank.
Policy: TypeAlias = Callable[[Array, Array], Any]
TOLERANCE = 0.02  # how far from 1 a row may sum, which allows for half precision


@dataclass(frozen=True)
class PlayGame:
    """`ranks` are those in the pack, in four suits each. `hands` says how likely each hand is."""

    ranks: str = RANKS
    hands: str = "kept"

    def __post_init__(self) -> None:
        if self.hands not in WEIGHTINGS:
            raise unknown("weighting of hands", self.hands, WEIGHTINGS)
        given = self.ranks.upper() if isinstance(self.ranks, str) else ""
        ranks = "".join(rank for rank in RANKS if rank in given)
        if not 2 <= len(ranks) == len(given):
            raise CribError(
                f"ranks must be two or more of {RANKS}, each once, as in 'A5TK'; not {self.ranks!r:.40}."
            )
        object.__setattr__(self, "ranks", ranks)

    @cached_property
    def pack(self) -> tuple[int, ...]:
        return tuple(map(RANKS.index, self.ranks))

    @cached_property
    def keeps(self) -> Array:
        """How much likelier than chance each role is to hold each row of HANDS: shape (2, 1820)."""
        keeps = np.ones((2, 1))
        if self.hands == "kept":
            counts = load_file(_KEPT)["counts"]
            keeps = LEAST_ODDS + counts / counts.sum(axis=1, keepdims=True) * HAND_WAYS.sum() / HAND_WAYS
        return keeps * np.isin(HANDS, self.pack).all(axis=1)


FULL_GAME = PlayGame()


class PeggingDeals:
    """`n` deals. A forced card is laid without asking the player, unless it is seat 0's first card."""

    def __init__(self, game: PlayGame, n: int) -> None:
        self.games, self.turns, self.views = blank_games(Rules(), n), np.zeros(n, TURN), np.zeros(n, VIEW)
        self._cumulative = np.cumsum(game.keeps * HAND_WAYS, axis=1)

    def deal(self, where: Array, dealers: Array, rng: np.random.Generator) -> None:
        """Begin new deals at the indices `where`. `dealers` holds the dealer's seat for each."""
        _deal_each(self.games, where, dealers, rng.integers(2**63, size=len(where)), self._cumulative)
        self.lay(where, np.full(len(where), ANY_RANK))

    def lay(self, where: Array, ranks: Array) -> None:
        """Lay one legal rank in each of the deals `where`."""
        _lay_each(self.games, self.turns, self.views, where, ranks)

    def waiting_for(self, seat: int) -> Array:
        return np.flatnonzero((self.turns["seat"] == seat) & ~self.turns["over"])

    def ask(self, agent: Agent, where: Array) -> Array:
        """The legal ranks that `agent` would lay in the deals `where`."""
        return checked_actions(agent, self.views[where], self.turns["key"][where]) - N_DISCARDS

    def let_play(self, agent: Agent, seat: int) -> None:
        """Play on until no deal waits for `seat`."""
        while len(where := self.waiting_for(seat)):
            self.lay(where, self.ask(agent, where))


@kernel
def draw_card(taken: int, rank: int, key: int) -> int:
    """A card of `rank`, or of ANY_RANK, that is not in the bit set `taken`. There must be one."""
    while True:
        key = derive(key, 0)
        card = below(key, 52) if rank == ANY_RANK else 4 * rank + below(key, 4)
        if not taken >> card & 1:
            return card


@kernel
def sort_first(cards: Array, n: int) -> None:
    for i in range(n):
        for j in range(i):
            if cards[i] < cards[j]:
                cards[i], cards[j] = cards[j], cards[i]


@kernel
def _draw_hand(cards: Array, cumulative: Array, key: int) -> int:
    """Put four cards at the start of `cards`, and return them as a bit set."""
    row, taken = np.searchsorted(cumulative, uniform(key) * cumulative[-1], side="right"), 0
    for i in range(4):
        cards[i] = draw_card(taken, HANDS[row, i], derive(key, i))
        taken |= 1 << cards[i]
    return taken


@kernel
def _deal_each(games: Array, where: Array, dealers: Array, seeds: Array, cumulative: Array) -> None:
    for i in range(len(where)):
        game, dealer, key = games[where[i]], dealers[i], seeds[i]
        game["seed"] = key
        start_at(game, dealer, 0, 0)
        deal_cards(game)
        taken, clash = 0, True
        while clash:  # both hands are drawn again, which leaves each pair its true chance
            taken, clash = 0, False
            for seat in range(2):
                key = derive(key, PLAY_GAME_STREAM)
                hand = _draw_hand(game["dealt"][seat], cumulative[int(seat == dealer)], key)
                taken, clash = taken | hand, taken & hand != 0
        for seat in range(2):
            dealt = game["dealt"][seat]
            for place in (4, 5):
                key = derive(key, PLAY_GAME_STREAM)
                dealt[place] = draw_card(taken, ANY_RANK, key)
                taken |= 1 << dealt[place]
            first, second = dealt[4], dealt[5]
            sort_first(dealt, 6)
            discard(game, seat, first, second)
        game["starter"] = draw_card(taken, ANY_RANK, derive(key, PLAY_GAME_STREAM))
        turn_starter(game)


@kernel
def _lay_each(games: Array, turns: Array, views: Array, where: Array, ranks: Array) -> None:
    """A rank of ANY_RANK lays only what is forced."""
    for i in range(len(where)):
        game, turn = games[where[i]], turns[where[i]]
        action = _forced(game) if ranks[i] == ANY_RANK else N_DISCARDS + ranks[i]
        while action:
            lay(game, card_for(game, action))
            action = _forced(game)
        turn["over"] = game["phase"] != PLAY
        turn["seat"] = seat = 0 if turn["over"] else game["to_play"]
        turn["key"], turn["net"] = decision_key(game, seat), pegged_by(game, 0) - pegged_by(game, 1)
        legal = legal_in_game(game, seat)
        for rank in range(N_RANKS):
            turn["mask"][rank] = legal >> (N_DISCARDS + rank) & 1
        fill_view(views[where[i]], game, seat)


@kernel
def _forced(game: Record) -> int:
    """The action to take unasked, or 0. Asking seat 0 for its first card gives every episode a step."""
    legal = legal_in_game(game, game["to_play"])
    has_choice = legal & (legal - 1) != 0  # more than one bit is set
    if legal == 0 or has_choice or (game["to_play"] == 0 and game["n_played"] < 2):
        return 0
    return highest_bit(legal)


@kernel
def pegged_by(game: Record, seat: int) -> int:
    """The seat's points from the play of this deal so far. Heels are not among them."""
    points = 0
    for i in range(game["n_events"]):
        if game["events"][i, EVENT_SEAT] == seat and PEG_COUNT <= game["events"][i, EVENT_REASON] <= PEG_GO:
            points += game["events"][i, EVENT_POINTS]
    return points


@kernel
def fill_observation(out: Array, view: Record) -> None:
    """`out` must be all zeros."""
    for i in range(4):
        if view["hand"][i] != NO_CARD:
            out[HAND + rank_of(view["hand"][i])] += 1
    mine, theirs, n = I_LAID, THEY_LAID, view["n_played"]
    for i in range(n):
        rank = rank_of(view["plays"][i])
        if view["mine"][i]:
            out[mine + rank], mine = 1, mine + N_RANKS
        else:
            out[theirs + rank], theirs = 1, theirs + N_RANKS
        if i >= max(view["pile_start"], n - RECENT):
            out[PILE + (n - 1 - i) * N_RANKS + rank] = 1
    out[COUNT + view["count"]], out[DEALING] = 1, view["dealer"]


@kernel
def observations_of(views: Array) -> Array:
    out = np.zeros((len(views), OBSERVATION_SIZE), np.float32)
    for i in range(len(views)):
        fill_observation(out[i], views[i])
    return out


def checked_probabilities(policy: Policy, observations: Array, masks: Array) -> Array:
    """What the policy answers, as float32, or a CribError if that is not a distribution over legal ranks."""
    answer = policy(observations, masks.copy())
    try:
        probabilities = np.ascontiguousarray(answer, np.float32)
    except (TypeError, ValueError, RuntimeError) as error:
        raise CribError(f"A policy must return an array of probabilities. {error}") from None
    if probabilities.shape != masks.shape:
        raise CribError(
            f"A policy must return a probability for each rank, in shape {masks.shape}, "
            f"not {probabilities.shape}. If it samples, return the probabilities that it draws from. "
            f"If it always picks the same one in a position, return np.eye({N_RANKS})[actions]."
        )
    if (row := _first_unsound(probabilities, masks)) >= 0:
        raise CribError(
            f"A policy's probabilities must sum to 1 over the legal actions, and be 0 elsewhere. With "
            f"{np.flatnonzero(masks[row]).tolist()} legal, it gave {np.round(probabilities[row], 3)}. "
            "Apply the mask before the softmax."
        )
    return probabilities


@kernel
def _first_unsound(probabilities: Array, masks: Array) -> int:
    for row in range(len(masks)):
        legal = total = np.float32(0)
        for rank in range(N_RANKS):
            legal += probabilities[row, rank] * masks[row, rank]
            total += abs(probabilities[row, rank])
        if not (abs(legal - 1) < TOLERANCE and total - legal < TOLERANCE**2):
            return row
    return -1


class PolicyPegger(Agent):
    """A policy as an agent that only pegs."""

    name = "the policy"

    def __init__(self, policy: Policy) -> None:
        self.policy = policy

    def act(self, views: Array, keys: Array) -> Array:
        masks = masks_of(views)[:, N_DISCARDS:].copy()
        probabilities = checked_probabilities(self.policy, observations_of(views), masks)
        return N_DISCARDS + draw(probabilities * masks, keys)
