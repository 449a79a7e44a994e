"""Deals of the play game, on the core's own engine.

Each is the first deal of a real game, from the starter on, so that any agent can play it. The ranks kept are
drawn first. Suits, discards and the starter are then drawn at random, and only the pegging is counted.
"""

import numpy as np

from crib_env.agent import Agent, checked_actions
from crib_env.core.actions import N_DISCARDS, card_for, legal_in_game
from crib_env.core.deck import HANDS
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
from crib_env.core.view import VIEW, decision_key, fill_view
from crib_env.envs.pegging.game import N_RANKS, PlayGame
from crib_env.jit import Array, Record, kernel
from crib_env.jit.bits import highest_bit
from crib_env.model.statistics import HAND_WAYS
from crib_env.rules import Rules, blank_games

ANY_RANK = -1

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


class Deals:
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
def sort_cards(cards: Array, n: int) -> None:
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
            sort_cards(dealt, 6)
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
