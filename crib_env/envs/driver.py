"""The loop that steps a batch of games. Environments, matches, training and fitting all use it."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from crib_env.agent import Agent, Baseline, checked_actions
from crib_env.core import engine
from crib_env.core.actions import N_ACTIONS
from crib_env.core.deck import NO_CARD
from crib_env.core.engine import GAME, NOBODY, OVER, has_discarded
from crib_env.core.view import VIEW, VIEW_BYTES
from crib_env.encoders import Encoder
from crib_env.envs import episodes
from crib_env.envs.episodes import CALLER, SLOT
from crib_env.envs.rewards import POINTS
from crib_env.envs.threads import run_each, split
from crib_env.errors import CribError
from crib_env.jit import Array, Record, bind, kernel
from crib_env.rules import Rules, blank_games, replay_deal
from crib_env.statistics import STATS, Statistics, default_statistics, packed_with_measured_board
from crib_env.statistics.board import SIZE

# Labels are the cards that a seat cannot see, for a privileged critic or a belief head. They are made from
# the game, and observations from a view, so no label can reach a move. Trained networks depend on the layout:
# three planes of 52, each with a 1 at `4 * rank + suit` for a card that is there.
OPPONENT_HAND, OPPONENT_DISCARDS, STARTER = slice(0, 52), slice(52, 104), slice(104, 156)
LABELS_SIZE = STARTER.stop
_HAND, _DISCARDS, _STARTER = OPPONENT_HAND.start, OPPONENT_DISCARDS.start, STARTER.start

Player = Agent | None  # None is the caller, whose actions come through `advance`


class Driver:
    """`n` games, each with a player in either seat. It checks no options.

    The *caller* is the code that uses the driver and supplies actions, such as a learner. `slots` (see
    episodes.SLOT) holds each game, the seat that the caller must act for, and the rewards of the last step.
    `views` and `masks` are for that seat. The next step overwrites all three. Games do not affect each other,
    so any number of `threads` gives the same results.
    """

    def __init__(self, n: int, rules: Rules, threads: int = 1, **options: Any) -> None:
        """`options` are fields of SLOT."""
        self.rules = rules
        self.slots, self.views = np.zeros(n, SLOT), np.zeros(n, VIEW)
        self.masks = np.zeros((n, N_ACTIONS), np.int8)
        self.slots["game"] = blank_games(rules, n)
        self.slots["asked"], self.slots["ended"], self.slots["players"] = NOBODY, True, CALLER
        for name, value in options.items():
            self.slots[name] = value
        self.use_statistics(default_statistics())
        self._agents: dict[int, Agent] = {}
        self._parts, self._all, self._no_actions = split(n, threads), np.ones(n, bool), np.zeros(n, np.int64)

    def use_statistics(
        self, statistics: Statistics, point_bonus: float = 0.0, board: str = "measured"
    ) -> None:
        """Take rewards and observations from `statistics`.

        Rewards follow the measured board values, or with `board="solved"` those solved from `statistics`.
        They add `point_bonus` for each point of lead.
        """
        self.statistics, self.point_bonus, self.board = statistics, point_bonus, board
        self.reward_stats = statistics.packed if board == "solved" else packed_with_measured_board(statistics)
        if point_bonus:
            self.reward_stats = self.reward_stats.copy()
            needs = np.arange(SIZE)
            self.reward_stats["board"] += point_bonus * (needs - needs[:, None])
        self._baseline_stats = default_statistics().packed

    def seat(self, players: Sequence[Player], choice: Array) -> None:
        """From now on, seat s of game i is played by `players[choice[i, s]]`."""
        numbers = [
            CALLER if player is None else player.index if type(player) is Baseline else CALLER + 1 + i
            for i, player in enumerate(players)
        ]
        self._agents = {n: p for n, p in zip(numbers, players, strict=True) if p is not None and n > CALLER}
        self.slots["players"] = np.array(numbers)[choice]

    def seed(self, rng: np.random.Generator) -> None:
        """Give every slot a new stream of game seeds, and abandon the games under way."""
        self.slots["stream"], self.slots["games"] = rng.integers(2**63, size=len(self.slots)), 0
        self.slots["game"]["phase"] = OVER

    def begin(self, chosen: Array | None = None, *, fresh: bool = False) -> None:
        """Begin an episode in the `chosen` slots (bool; by default all), and play up to the caller's turn.

        A game that is between deals goes on to its next deal, unless `fresh` is true. Any other slot starts a
        new game. If the caller has no seat, this plays the whole episode.
        """
        where = slice(None) if chosen is None else chosen
        self.slots["ended"][where] = True
        if fresh:
            self.slots["game"]["phase"][where] = OVER
        self.advance(self._no_actions, chosen)

    def take_up(self, chosen: Array) -> None:
        """Call this after writing games and their `needs` into the `chosen` slots, with the caller to act."""
        episodes.take_up(self.slots, self.views, self.masks, chosen, self.reward_stats)

    def advance(self, actions: Array, chosen: Array | None = None) -> None:
        """Make the caller's moves (one a slot), and play on. If an agent fails, nothing changes.

        A slot whose episode has ended ignores its action, and begins another.
        """
        actions = np.ascontiguousarray(actions, np.int64)
        chosen = self._all if chosen is None else np.ascontiguousarray(chosen, bool)
        if not self._agents:
            self._advance_parts(actions, chosen)
            return
        state = [array.view(np.uint8) for array in (self.slots, self.views, self.masks)]
        before = [array.copy() for array in state]
        try:
            self._play(actions, chosen)
        except BaseException:
            for array, saved in zip(state, before, strict=True):
                array[:] = saved
            raise

    def play_out(self, slots: Array, actions: Array, caller: Agent) -> Array:
        """Play `actions` and the rest of the deal in `slots`, which are copies of ours, and return them.

        `caller` takes over the caller's seats. Copies of one slot give their agents the same random keys.
        """
        forks, n, number = Driver.__new__(Driver), len(slots), max([CALLER, *self._agents]) + 1
        vars(forks).update(vars(self), _agents=self._agents | {number: caller}, slots=slots)
        forks.views, forks.masks = np.zeros(n, VIEW), np.zeros((n, N_ACTIONS), np.int8)
        forks._parts, players = [slice(n)], forks.slots["players"]
        players[players == CALLER] = number
        forks.slots["one_deal"], forks.slots["restart_at_once"] = True, False
        forks.slots["reward_kind"] = POINTS  # nobody reads it, and this costs least
        forks._play(np.ascontiguousarray(actions, np.int64), np.ones(n, bool))
        return forks.slots

    def observe(self, encoder: Encoder) -> Array:
        """A new array, with an observation of each of `views`."""
        out = np.empty((len(self.views), encoder.size), np.float32)
        fill, packed = encoder.bound, self.statistics.packed
        if len(self._parts) == 1:
            fill(out, self.views, packed)
        else:
            run_each(lambda part: fill(out[part], self.views[part], packed), self._parts)
        return out

    def labels(self, part: slice = slice(None)) -> Array:
        """A new array, with the cards that are hidden from each of `views[part]`."""
        return labels_of(self.slots["game"][part], self.slots["seat"][part])

    def copy_games(self) -> Array:
        """A copy of the games. It copies raw bytes, since NumPy copies records slowly, field by field."""
        return self.slots["game"].view(f"V{GAME.itemsize}").copy().view(GAME)

    def ask(self, agent: Agent, indices: Array) -> Array:
        """The agent's legal actions in the slots at `indices`, which wait for it."""
        views = self.views.view(VIEW_BYTES)[indices].view(VIEW)
        return checked_actions(agent, views, self.slots["key"][indices])

    def _play(self, actions: Array, chosen: Array) -> None:
        asking = self._advance_parts(actions, chosen)
        while asking:
            asking = self._advance_parts(*self._ask_agents())

    def _advance_parts(self, actions: Array, chosen: Array) -> int:
        advance, rewards, baselines = _bound_advance(), self.reward_stats, self._baseline_stats
        if len(self._parts) == 1:
            return advance(self.slots, self.views, self.masks, chosen, actions, rewards, baselines)
        arrays = self.slots, self.views, self.masks, chosen, actions
        return sum(
            run_each(lambda part: advance(*[a[part] for a in arrays], rewards, baselines), self._parts)
        )

    def _ask_agents(self) -> tuple[Array, Array]:
        """The actions of all the agents that are waited for, and which slots those are."""
        seats = self.slots["asked"]
        waiting = np.flatnonzero(seats != NOBODY)
        numbers = self.slots["players"][waiting, seats[waiting]]
        actions = np.zeros(len(self.slots), np.int64)
        for number, agent in self._agents.items():
            if len(indices := waiting[numbers == number]):
                actions[indices] = self.ask(agent, indices)
        return actions, seats != NOBODY

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.endswith("_stats")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.use_statistics(self.statistics, self.point_bonus, self.board)


@cache
def _bound_advance() -> Callable[..., int]:
    slots, views, packed = np.empty(0, SLOT), np.empty(0, VIEW), np.empty(0, STATS)
    masks, chosen, actions = np.empty((0, 0), np.int8), np.empty(0, bool), np.empty(0, np.int64)
    return bind(episodes.advance, slots, views, masks, chosen, actions, packed, packed)


@kernel
def labels_of(games: Array, seats: Array) -> Array:
    """What is hidden from `seats[i]` in `games[i]`: a new float32 array of shape (n, LABELS_SIZE).

    The players discard unseen by each other, and the engine asks them in turn only for convenience. So until
    both have discarded, the opponent's hand is all its six cards, and labels mean the same in either seat.
    """
    labels = np.zeros((len(games), LABELS_SIZE), np.float32)
    for i in range(len(games)):
        game, other = games[i], 1 - seats[i]
        thrown = has_discarded(game, 0) and has_discarded(game, 1)
        for card in game["held"][other] if thrown else game["dealt"][other]:
            _mark(labels, i, _HAND, card)
        for k in range(2 if thrown else 0):
            _mark(labels, i, _DISCARDS, game["discards"][other, k])
        _mark(labels, i, _STARTER, game["starter"])
    return labels


@kernel
def _mark(labels: Array, i: int, plane: int, card: int) -> None:
    if card != NO_CARD:
        labels[i, plane + card] = 1


def positions_of(driver: Driver) -> dict[str, Array]:
    """The games in progress, as their seeds and moves, a row each. The caller must be on turn in all."""
    slots, games = driver.slots, driver.slots["game"]
    positions = {
        "stream": slots["stream"],  # the seeds of later games derive from it
        "games": slots["games"],  # how many have begun
        "seed": games["seed"],
        "first_dealer": games["first_dealer"],
        "deals": games["deals"],  # how many have begun
        "needs": slots["needs"],  # by seat: the points to go when this deal began
        "discards": games["discards"],
        "plays": games["plays"],
    }
    return {name: array.astype(np.int64) for name, array in positions.items()}


def restore_positions(driver: Driver, positions: Mapping[str, Array]) -> None:
    """Play the moves of `positions_of` again."""
    slots = driver.slots
    for name in ("stream", "games", "needs"):
        slots[name] = positions[name]
    for i, game in enumerate(slots["game"]):
        if not _replay(game, {name: array[i] for name, array in positions.items()}):
            raise CribError(f"Game {i} in progress is not one that its seed and the rules allow.")
    driver.take_up(np.ones(len(slots), bool))


def _replay(game: Record, position: Mapping[str, Any]) -> bool:
    """Whether every move was legal, and another is due."""
    scores = [int(game["target"]) - need for need in position["needs"]]
    if position["first_dealer"] not in (0, 1) or not 0 <= min(scores) <= max(scores) < game["target"]:
        return False
    game["seed"] = position["seed"]
    engine.start_at(game, position["first_dealer"], *scores)
    game["deals"] = position["deals"] - 1
    engine.deal_cards(game)
    legal = replay_deal(game, position["discards"].flatten(), position["plays"].copy())
    return legal and engine.seat_to_act(game) != NOBODY
