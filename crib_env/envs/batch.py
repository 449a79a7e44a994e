"""A batch of games with the opponents inside. The Gymnasium and SB3 environments are adapters over it."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, cast

import numba
import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from crib_env.agent import Agent, Baseline, checked_actions
from crib_env.core import episodes
from crib_env.core.actions import N_ACTIONS, N_DISCARDS, legal_in_game
from crib_env.core.episodes import LEARNER, OUTSIDE, SLOT
from crib_env.core.feature_layout import LIMIT
from crib_env.core.jit import Array
from crib_env.core.observation import OBSERVATION_SIZES, OBSERVATIONS
from crib_env.core.rewards import LUCK_FREE, REWARDS
from crib_env.core.tables import TABLES, WIN, bundled_tables
from crib_env.errors import CribError, IllegalMoveError, unknown
from crib_env.rules import RulesLike, blank_games, get_rules, is_whole

MAX_GAMES = 1 << 20


class NotResetError(CribError, ResetNeeded):
    """A step or a picture was asked for with no episode under way."""


def option(what: str, given: object, valid: Sequence[str]) -> int:
    """Where `given` stands among the `valid` names."""
    if not isinstance(given, str) or given not in valid:
        raise unknown(what, given, valid)
    return valid.index(given)


def observation_space(kind: int) -> spaces.Box:
    return spaces.Box(-LIMIT, LIMIT, (OBSERVATION_SIZES[kind],), np.float32)


@cache
def _begin_step() -> Callable[..., int]:
    """`episodes.begin_step` for contiguous arrays. Looking up their types is a tenth of one game's step."""
    if not numba.extending.is_jitted(kernel := cast(Any, episodes.begin_step)):
        return episodes.begin_step
    arrays = [np.empty(0, kind) for kind in (SLOT, np.int64, TABLES)]
    arrays += [np.empty((0, 0), kind) for kind in (np.float32, np.int8)]
    return kernel.compile(tuple(map(numba.typeof, arrays)))


class Batch:
    """`n` games, each between a learner in seat 0 and an opponent.

    `step` and `observe` return observations and int8 masks, in new arrays unless `step` is handed an earlier
    pair as `out`. The rest of a step's outcome is in `slots` (see core.episodes.SLOT), which the next step
    overwrites. A slot whose episode has ended spends its next step on beginning another, unless
    `restart_at_once`.
    """

    def __init__(
        self,
        n: int,
        *,
        opponent: str | Agent = "heuristic",
        rules: RulesLike = "standard",
        reward: str = "win",
        episode: str = "game",
        observation: str = "features",
        on_illegal: str = "forfeit",
        stakes: str = "win",
        late_starts: float = 0.0,
        restart_at_once: bool = False,
    ) -> None:
        if not is_whole(n, 1, MAX_GAMES):
            raise CribError(f"num_envs must be a whole number from 1 to {MAX_GAMES}, not {n!r}.")
        self.rules = get_rules(rules)
        self.raises = option("on_illegal", on_illegal, ("forfeit", "raise")) == 1
        self.stakes = (WIN, self.rules.game_points)[option("stakes", stakes, ("win", "game_points"))]
        self.tables = bundled_tables(self.stakes)
        kind = option("observation", observation, OBSERVATIONS)
        self.observation_space = observation_space(kind)
        self._shape = n, OBSERVATION_SIZES[kind]

        self.slots = slots = np.zeros(n, SLOT)
        slots["game"] = blank_games(self.rules, n)
        slots["reward_kind"], slots["observation_kind"] = option("reward", reward, REWARDS), kind
        slots["one_deal"] = option("episode", episode, ("game", "deal"))
        slots["late_starts"], slots["restart_at_once"] = late_starts, restart_at_once
        if slots["reward_kind"][0] == LUCK_FREE and episode != "deal":
            raise CribError(
                "The luck_free reward is a fair judge only of single deals. Set episode to 'deal'."
            )
        self.seeded = False
        self.seat_opponents([opponent], np.zeros(n, np.int64))

    def seat_opponents(self, opponents: Sequence[str | Agent], choice: Array) -> None:
        """From now on, game i is played against `opponents[choice[i]]`."""
        agents = [Baseline(o) if isinstance(o, str) else o for o in opponents]
        for agent in agents:
            if not isinstance(agent, Agent):
                raise CribError(
                    f"An opponent must be a baseline's name or a crib_env.Agent, not {agent!r:.80}."
                )
        numbers = [a.index if type(a) is Baseline else OUTSIDE + i for i, a in enumerate(agents)]
        self._outside, self._plays_outside = agents, max(numbers) >= OUTSIDE
        self.slots["opponent"] = np.array(numbers)[choice]

    def seed(self, rng: np.random.Generator) -> None:
        """Give every slot a new stream of games, and start the first."""
        self.slots["stream"], self.slots["games"] = rng.integers(2**63, size=len(self.slots)), 0
        self.seeded = True
        self.begin(fresh=True)

    def begin(self, chosen: Array | None = None, *, fresh: bool = False) -> None:
        """Begin an episode in the `chosen` slots (bool; by default all): the next deal, or a new game."""
        chosen = np.ones(len(self.slots), bool) if chosen is None else np.ascontiguousarray(chosen, bool)
        episodes.begin_episodes(self.slots, chosen, fresh, self.tables)

    def adopt(self, index: int) -> None:
        """Call this after writing a game into a slot by hand, with its cards dealt and no discard made."""
        episodes.begin_deal(self.slots[index], self.tables[0])

    def observe(self) -> tuple[Array, Array]:
        observations, masks = self._new_arrays()
        episodes.observe_slots(self.slots, self.tables, observations, masks)
        return observations, masks

    def step(self, actions: Array, out: tuple[Array, Array] | None = None) -> tuple[Array, Array]:
        """Play `actions` (one a slot) and the opponents' answers. An error changes nothing."""
        if not self.seeded:
            raise NotResetError("Call reset() before step().")
        actions = np.ascontiguousarray(actions, np.int64)
        if self.raises and (index := episodes.first_illegal(self.slots, actions)) >= 0:
            raise self._illegal(index, int(actions[index]))
        observations, masks = out or self._new_arrays()
        before = self.slots.view(np.uint8).copy() if self._plays_outside else None
        waiting = _begin_step()(self.slots, actions, self.tables, observations, masks)
        try:
            while waiting:
                waiting = episodes.answer(self.slots, self._ask_opponents(), self.tables, observations, masks)
        except BaseException:
            if before is not None:
                self.slots.view(np.uint8)[:] = before
            raise
        return observations, masks

    def _new_arrays(self) -> tuple[Array, Array]:
        return np.empty(self._shape, np.float32), np.empty((self._shape[0], N_ACTIONS), np.int8)

    def _ask_opponents(self) -> Array:
        actions = np.zeros(len(self.slots), np.int64)
        waiting = np.flatnonzero(self.slots["waiting"])
        numbers = self.slots["opponent"][waiting]
        for number in np.unique(numbers):
            asked = waiting[numbers == number]
            views, keys = self.slots["view"][asked], self.slots["key"][asked]
            actions[asked] = checked_actions(self._outside[number - OUTSIDE], views, keys)
        return actions

    def _illegal(self, index: int, action: int) -> IllegalMoveError:
        game = self.slots["game"][index]
        bits = legal_in_game(game, LEARNER)
        if not 0 <= action < N_ACTIONS:
            cause = f"actions run from 0 to {N_ACTIONS - 1}"
        elif bits & 1 or action < N_DISCARDS:
            cause = "it is time to discard" if bits & 1 else "the discard is already made"
        elif action - N_DISCARDS in game["held"][LEARNER] >> 2:
            cause = f"it would take the count from {game['count']} past 31"
        else:
            cause = "the hand holds no card of that rank"
        where = f" in game {index}" if len(self.slots) > 1 else ""
        legal = [a for a in range(N_ACTIONS) if bits >> a & 1]
        return IllegalMoveError(
            f"Action {action} is illegal{where}: {cause}. The action mask allows {legal}."
        )

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "tables"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.tables = bundled_tables(self.stakes)
