"""A match: pairs of games on the same cards, with the seats swapped.

    result = play_match(load("champion"), load("heuristic"), games=10_000, seed=1)
    result.win_rate, result.win_rate_ci, result.estimate("adjusted_win_rate")

It is played in blocks, whose results do not depend on the process that plays them. A block's games have
shape (pairs, 2), and in game [i, s] the agent has seat s. A *side* is 0 for the agent and 1 for its
opponent, so the player in `seat` of game [i, s] is side `seat ^ s`.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from crib_agents.arena import luck
from crib_agents.arena.luck import GAMES_STREAM
from crib_agents.arena.result import SOURCES, Block, Deals, MatchResult
from crib_agents.arena.roster import Entrant
from crib_agents.players import MoveError
from crib_agents.players.program import requests_for
from crib_agents.policy.adapter import describe
from crib_env.agent import Agent, checked_actions, rules_for
from crib_env.core import engine
from crib_env.core.engine import EVENT_POINTS, EVENT_REASON, EVENT_SEAT
from crib_env.core.rng import derive
from crib_env.envs.driver import Driver
from crib_env.envs.options import whole_option
from crib_env.errors import CribError, flags_as_keywords
from crib_env.game import Deal
from crib_env.jit import Array, kernel
from crib_env.record import GameRecord
from crib_env.rules import Rules, RulesLike, check_seed
from crib_env.statistics import default_statistics, packed_with_measured_board

LONGEST_MATCH = 10**12
BLOCK_PAIRS = 250
FROM_PEGGING, FROM_HAND, FROM_CRIB = range(len(SOURCES))


class MatchError(CribError):
    """An agent failed to move. `record` is the game up to that moment, as a line of JSON."""

    def __init__(self, message: str, record: str = "") -> None:
        super().__init__(message)
        self.record = record


@flags_as_keywords
def play_match(
    agent: Agent,
    opponent: Agent,
    *,
    games: int = 10_000,
    seed: int = 0,
    rules: RulesLike | None = None,
    keep_pairs: bool = False,
) -> MatchResult:
    """Play `games` games, rounded up to whole pairs, in this process. The same seed gives the same deals.

    `rules` are by default the agents' own. `keep_pairs` keeps each pair's outcome, for the result's
    `pair_wins` and `lead_over`.
    """
    for player in (agent, opponent):
        if not isinstance(player, Agent):
            raise CribError(f"Expected an agent, not {player!r:.60}. crib_agents.load makes one from a name.")
    rules = rules_for([agent, opponent], rules)
    blocks = (play_block(agent, opponent, deals) for deals in split_deals(rules, seed, games))
    return reduce(add, (MatchResult.of(block, keep=keep_pairs) for block in blocks))


def split_deals(
    rules: Rules, seed: int, games: int, scores: tuple[int, int] | None = None
) -> Iterator[Deals]:
    """The blocks of a match, in order."""
    pairs = (whole_option("games", games, LONGEST_MATCH) + 1) // 2
    check_seed(seed)
    for first in range(0, pairs, BLOCK_PAIRS):
        yield Deals(rules, int(seed), first, min(BLOCK_PAIRS, pairs - first), scores)


@dataclass(frozen=True)
class Job:
    """A block of games for any process to play. See `play_block`."""

    agent: Entrant
    opponent: Entrant
    deals: Deals
    record: bool = False
    board: str = "measured"

    def __call__(self) -> Block:
        agents = self.agent.load(), self.opponent.load()
        return play_block(*agents, self.deals, record=self.record, board=self.board)


def play_block(
    agent: Agent, opponent: Agent, deals: Deals, *, record: bool = False, board: str = "measured"
) -> Block:
    """Luck is judged by the "measured" `board` values, or by the "solved" ones, which never change."""
    mirrored = _MirroredGames((agent, opponent), deals)
    games = mirrored.games
    statistics = default_statistics()
    packed = statistics.packed if board == "solved" else packed_with_measured_board(statistics)
    points, times_counted = np.zeros((2, deals.pairs, 2, 2, len(SOURCES)), np.int32)
    lucks = np.zeros((deals.pairs, luck.TERMS))
    sample, heuristic = luck.comparison_deals(deals.seed, deals.first_pair), luck.HeuristicDeals(deals.pairs)

    while (games["phase"] != engine.OVER).any():
        before = games["score"].copy()
        deal = mirrored.play_deal()
        _count_points(games, deal, points, times_counted)
        luck.add_luck(lucks, games, deal, before, heuristic.of(games, deal), sample, packed)

    margins = (games["score"][..., 0] - games["score"][..., 1]) * [1, -1]
    by_role = np.where(games["first_dealer"][:, :1] == 1, margins, margins[:, ::-1])
    lines = (mirrored.record(pair, seat) + "\n" for pair, seat in np.ndindex(games.shape)) if record else ()
    game_points = _game_points_gained(games)
    names = agent.name, opponent.name
    return Block(deals, names, by_role, game_points, points, times_counted, lucks, "".join(lines))


class _MirroredGames(Driver):
    """The games of a block, by [pair, the agent's seat]. All play one deal at once, for large batches."""

    def __init__(self, players: tuple[Agent, Agent], deals: Deals) -> None:
        super().__init__(2 * deals.pairs, deals.rules, one_deal=True, one_game=True)
        self._players = players
        self.seat(players, np.tile([[0, 1], [1, 0]], (deals.pairs, 1)))
        self.games = self.slots["game"].reshape(-1, 2)
        _start_pairs(self.games, deals.seed, deals.first_pair)
        self._scores = deals.scores and (deals.scores, deals.scores[::-1])  # [the agent's seat][seat]
        if self._scores:
            for (_, seat), game in np.ndenumerate(self.games):
                engine.start_at(game, int(game["first_dealer"]), *self._scores[seat])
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


@kernel
def _start_pairs(games: Array, seed: int, first_pair: int) -> None:
    """A pair's games share a seed, which depends only on the match's seed and the pair's number."""
    for pair, seat in np.ndindex(games.shape):
        engine.new_game(games[pair, seat], derive(derive(seed, GAMES_STREAM), first_pair + pair))


@kernel
def _count_points(games: Array, deal: int, points: Array, times_counted: Array) -> None:
    """Add the points of deal number `deal` to `points`, and how often each source came up to `times_counted`.

    Both are by [pair, side, whether it deals, source]. Heels count as pegging.
    """
    for pair, seat in np.ndindex(games.shape):
        game = games[pair, seat]
        if game["deals"] != deal:
            continue
        for player in range(2):
            times_counted[pair, player ^ seat, int(player == game["dealer"]), FROM_PEGGING] += 1
        for i in range(game["n_events"]):
            player, reason = game["events"][i, EVENT_SEAT], game["events"][i, EVENT_REASON]
            source = (
                FROM_HAND
                if reason == engine.SHOW_HAND
                else FROM_CRIB
                if reason == engine.SHOW_CRIB
                else FROM_PEGGING
            )
            where = pair, player ^ seat, int(player == game["dealer"]), source
            points[where] += game["events"][i, EVENT_POINTS]
            times_counted[where] += source != FROM_PEGGING


@kernel
def _game_points_gained(games: Array) -> Array:
    """The game points that the agent won in each finished game, or less those that its opponent won."""
    gained = np.empty(games.shape, np.int64)
    for pair, seat in np.ndindex(games.shape):
        game = games[pair, seat]
        gained[pair, seat] = engine.game_points_won(game) * (1 if game["winner"] == seat else -1)
    return gained
