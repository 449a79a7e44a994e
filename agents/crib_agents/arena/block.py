"""A block of mirrored games: the unit of work. Blocks are fixed, so any worker gets the same result."""

import json
from dataclasses import dataclass

import numpy as np

from crib_agents.arena.kernels import games as kernels
from crib_agents.arena.kernels import luck
from crib_agents.players.failure import MoveError, describe
from crib_agents.players.protocol import requests_for
from crib_env.agent import Agent, checked_actions
from crib_env.core.engine import GAME
from crib_env.core.jit import Array
from crib_env.core.tables import bundled_tables
from crib_env.core.view import VIEW
from crib_env.errors import CribError
from crib_env.game import Deal
from crib_env.record import GameRecord
from crib_env.rules import Rules, blank_games

BLOCK_PAIRS = 250


@dataclass(frozen=True)
class Deals:
    """Which games a block holds: `pairs` pairs of the match's `seed`, from number `first_pair`."""

    rules: Rules
    seed: int
    first_pair: int
    pairs: int


@dataclass(frozen=True)
class Block:
    """What happened, from the agent's side. The first axis of each array is the pair."""

    deals: Deals
    margins: Array  # [pair, 0 as first pone or 1 as first dealer]: the agent's score less the opponent's
    game_points: Array  # [pair, game]: won by the agent, or less those won by the opponent
    points: Array  # see kernels.games.count_points
    chances: Array
    luck: Array  # [pair, term]: see kernels.luck
    records: str = ""  # JSON Lines, if they were asked for

    @property
    def wins(self) -> Array:
        """The share of each pair that the agent won: 0, 0.5 or 1."""
        return (self.margins > 0).mean(axis=1)


class MatchError(CribError):
    """An agent failed to move. `record` is the game up to that moment, as a line of JSON."""

    def __init__(self, message: str, record: str = "") -> None:
        super().__init__(message)
        self.record = record


def play_block(agent: Agent, opponent: Agent, deals: Deals, *, record: bool = False) -> Block:
    table = _Table((agent, opponent), deals)
    games, tables = table.games, bundled_tables()
    points, chances = np.zeros((2, deals.pairs, 2, 2, len(kernels.SOURCES)), np.int32)
    lucks = np.zeros((deals.pairs, luck.TERMS))
    sample, spare, view = np.zeros((luck.FOLDS, luck.SAMPLE), GAME), np.zeros(1, GAME), np.zeros(1, VIEW)
    luck.fill_sample(sample, deals.seed, deals.first_pair, view, tables)

    while kernels.deal_all(games):
        before = games["score"].copy()
        deal = table.play_deal()
        kernels.count_points(games, deal, points, chances)
        luck.add_luck(lucks, games, deal, before, sample, spare, view, tables)

    margins = (games["score"][..., 0] - games["score"][..., 1]) * [1, -1]
    by_role = np.where(games["first_dealer"][:, :1] == 1, margins, margins[:, ::-1])
    lines = (table.record(pair, seat) + "\n" for pair, seat in np.ndindex(games.shape)) if record else ()
    return Block(deals, by_role, kernels.game_points_gained(games), points, chances, lucks, "".join(lines))


class _Table:
    """The games of a block and their two players. All games play the same deal at once, for large batches."""

    def __init__(self, players: tuple[Agent, Agent], deals: Deals) -> None:
        self._players, self._rules = players, deals.rules
        self.games = blank_games(deals.rules, 2 * deals.pairs).reshape(-1, 2)
        kernels.start_pairs(self.games, deals.seed, deals.first_pair)
        self._finished: list[Array] = []  # the games as each deal left them

    def play_deal(self) -> int:
        """Play the deal that has been dealt, and return its number."""
        while self._move(0) + self._move(1):
            pass
        self._finished.append(self.games.view(np.uint8).copy().view(GAME))  # as bytes is far quicker
        return len(self._finished)

    def record(self, pair: int, seat: int) -> str:
        """The record so far of the game of `pair` where the agent has `seat`."""
        game = self.games[pair, seat]
        deals = [
            Deal.from_core(games[pair, seat]) for games in [*self._finished, self.games][: game["deals"]]
        ]
        names = self._players[seat].name, self._players[1 - seat].name
        first_dealer, seed = int(game["first_dealer"]), int(game["seed"])
        return GameRecord(self._rules, first_dealer, tuple(deals), seed=seed, players=names).to_line()

    def _move(self, side: int) -> int:
        """Let one side move in every game where it can. Returns how many those were."""
        size = self.games.size
        places, views, keys = np.empty((size, 2), np.int64), np.zeros(size, VIEW), np.empty(size, np.int64)
        n = kernels.gather(self.games, side, places, views, keys)
        if n == 0:
            return 0
        try:
            actions = checked_actions(self._players[side], views[:n], keys[:n])
        except Exception as error:
            kernels.gather(self.games, side, places, views, keys)  # the agent may have written on them
            i, cause = _blame(self._players[side], views[:n], keys[:n], error)
            request = json.dumps(next(requests_for(views[i : i + 1])))
            raise MatchError(f"{cause}\nRequest: {request}", self.record(*places[i])) from error
        kernels.move_all(self.games, side, places, actions)
        return n


def _blame(agent: Agent, views: Array, keys: Array, error: Exception) -> tuple[int, str]:
    """Which view the agent failed on, and how. Unless the error says, ask again one view at a time."""
    if isinstance(error, MoveError) and error.index is not None:
        return error.index, str(error)
    index = 0
    for i in range(len(views)):
        try:
            checked_actions(agent, views[i : i + 1].copy(), keys[i : i + 1].copy())
        except Exception as again:
            index, error = i, again
            break
    return index, str(error) if isinstance(error, CribError) else f"{agent.name} crashed. {describe(error)}"
