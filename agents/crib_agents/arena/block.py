"""A block of mirrored games, which is the unit of work. Its result does not depend on the worker."""

import json
from dataclasses import dataclass

import numpy as np

from crib_agents.arena import luck
from crib_agents.arena import luck as kernels
from crib_agents.arena.luck import HeuristicDeals, comparison_deals
from crib_agents.players import MoveError
from crib_agents.players.program import requests_for
from crib_agents.policy.adapter import describe
from crib_env.agent import Agent, checked_actions
from crib_env.core.engine import OVER, start_at
from crib_env.envs.driver import Driver
from crib_env.errors import CribError
from crib_env.game import Deal
from crib_env.jit import Array
from crib_env.record import GameRecord
from crib_env.rules import Rules
from crib_env.statistics import default_statistics
from crib_env.statistics.results import packed_with_measured_board

BLOCK_PAIRS = 250


@dataclass(frozen=True)
class Deals:
    """Which games a block holds: `pairs` pairs of the match's `seed`, from number `first_pair`.

    Any starting `scores` are the agent's and the opponent's. They stay with the players as the seats swap.
    """

    rules: Rules
    seed: int
    first_pair: int
    pairs: int
    scores: tuple[int, int] | None = None


@dataclass(frozen=True)
class Block:
    """What happened, from the agent's side. The first axis of each array is the pair."""

    deals: Deals
    names: tuple[str, str]  # the agent's and the opponent's
    margins: Array  # [pair, 0 as first pone or 1 as first dealer]: the agent's score less the opponent's
    game_points: Array  # [pair, game]: won by the agent, negative where the opponent won them
    points: Array  # see kernels.games.count_points
    times_counted: Array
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


def play_block(
    agent: Agent, opponent: Agent, deals: Deals, *, record: bool = False, board: str = "measured"
) -> Block:
    """Luck is judged by the "measured" `board` values, or by the "solved" ones, which never change."""
    mirrored = _MirroredGames((agent, opponent), deals)
    games = mirrored.games
    models = (
        default_statistics().packed if board == "solved" else packed_with_measured_board(default_statistics())
    )
    points, times_counted = np.zeros((2, deals.pairs, 2, 2, len(kernels.SOURCES)), np.int32)
    lucks = np.zeros((deals.pairs, luck.TERMS))
    sample, heuristic = comparison_deals(deals.seed, deals.first_pair), HeuristicDeals(deals.pairs)

    while (games["phase"] != OVER).any():
        before = games["score"].copy()
        deal = mirrored.play_deal()
        kernels.count_points(games, deal, points, times_counted)
        luck.add_luck(lucks, games, deal, before, heuristic.of(games, deal), sample, models)

    margins = (games["score"][..., 0] - games["score"][..., 1]) * [1, -1]
    by_role = np.where(games["first_dealer"][:, :1] == 1, margins, margins[:, ::-1])
    lines = (mirrored.record(pair, seat) + "\n" for pair, seat in np.ndindex(games.shape)) if record else ()
    game_points = kernels.game_points_gained(games)
    names = agent.name, opponent.name
    return Block(deals, names, by_role, game_points, points, times_counted, lucks, "".join(lines))


class _MirroredGames(Driver):
    """The games of a block, by [pair, the agent's seat]. All play one deal at once, for large batches."""

    def __init__(self, players: tuple[Agent, Agent], deals: Deals) -> None:
        super().__init__(2 * deals.pairs, deals.rules, one_deal=True, one_game=True)
        self._players = players
        self.seat(players, np.tile([[0, 1], [1, 0]], (deals.pairs, 1)))
        self.games = self.slots["game"].reshape(-1, 2)
        kernels.start_pairs(self.games, deals.seed, deals.first_pair)
        self._scores = deals.scores and (
            deals.scores,
            deals.scores[::-1],
        )  # [the agent's seat][seat]
        if self._scores:
            for (_, seat), game in np.ndenumerate(self.games):
                start_at(game, int(game["first_dealer"]), *self._scores[seat])
        self._finished: list[Array] = []  # the games as each deal left them

    def play_deal(self) -> int:
        """Play the next deal of every game that is not over, and return its number."""
        self.begin()
        self._finished.append(self.copy_games().reshape(-1, 2))
        return len(self._finished)

    def record(self, pair: int, seat: int) -> str:
        """The record so far of the game of `pair` where the agent has `seat`."""
        game = self.games[pair, seat]
        deals = [
            Deal.from_core(games[pair, seat]) for games in [*self._finished, self.games][: game["deals"]]
        ]
        names = self._players[seat].name, self._players[1 - seat].name
        first_dealer, seed = int(game["first_dealer"]), int(game["seed"])
        scores = self._scores and self._scores[seat]
        return GameRecord(self.rules, first_dealer, tuple(deals), scores, seed, names).to_line()

    def ask(self, agent: Agent, indices: Array) -> Array:
        try:
            return super().ask(agent, indices)
        except Exception as error:
            views = self.views[indices]
            i, cause = _blame(agent, views, self.slots["key"][indices], error)
            request = json.dumps(next(requests_for(views[i : i + 1])))
            raise MatchError(f"{cause}\nRequest: {request}", self.record(*divmod(indices[i], 2))) from error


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
