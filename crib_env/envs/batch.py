"""The driver with an environment's options checked, and observations. Each environment adapts it."""

from collections.abc import Sequence

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from crib_env.agent import Agent, Baseline
from crib_env.core.actions import N_ACTIONS, N_DISCARDS, legal_in_game
from crib_env.core.jit import Array
from crib_env.encoders import get_encoder
from crib_env.encoders.feature_layout import LIMIT
from crib_env.envs import episodes
from crib_env.envs.driver import Driver
from crib_env.envs.rewards import LUCK_FREE, REWARDS
from crib_env.envs.threads import MAX_THREADS
from crib_env.errors import CribError, IllegalMoveError, unknown
from crib_env.model import WIN, Model, first_model
from crib_env.rules import RulesLike, get_rules, is_whole

MAX_GAMES = 1 << 20


class NotResetError(CribError, ResetNeeded):
    """A step or a picture was asked for with no episode under way."""


def option(what: str, given: object, valid: Sequence[str]) -> int:
    """Where `given` stands among the `valid` names."""
    if not isinstance(given, str) or given not in valid:
        raise unknown(what, given, valid)
    return valid.index(given)


class Batch(Driver):
    """`n` games, each between a learner in seat 0 and an opponent.

    A slot whose episode has ended spends its next step on beginning another, unless `restart_at_once`.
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
        threads: int = 1,
        model: Model | None = None,
        stakes: str = "win",
        point_bonus: float = 0.0,
        late_starts: float = 0.0,
        restart_at_once: bool = False,
    ) -> None:
        if not is_whole(n, 1, MAX_GAMES):
            raise CribError(f"num_envs must be a whole number from 1 to {MAX_GAMES}, not {n!r}.")
        if not is_whole(threads, 1, MAX_THREADS):
            raise CribError(f"threads must be a whole number from 1 to {MAX_THREADS}, not {threads!r:.40}.")
        reward_kind, one_deal = (
            option("reward", reward, REWARDS),
            option("episode", episode, ("game", "deal")),
        )
        if reward_kind == LUCK_FREE and not one_deal:
            raise CribError(
                "The luck_free reward is a fair judge only of single deals. Set episode to 'deal'."
            )
        super().__init__(
            int(n),
            get_rules(rules),
            int(threads),
            reward_kind=reward_kind,
            one_deal=one_deal,
            late_starts=late_starts,
            restart_at_once=restart_at_once,
        )
        for_game_points = option("stakes", stakes, ("win", "game_points"))
        model = (model or first_model()).with_stakes(self.rules.game_points if for_game_points else WIN)
        self.use_model(model, point_bonus)
        self.raises = option("on_illegal", on_illegal, ("forfeit", "raise")) == 1
        self.encoder = get_encoder(observation)
        self.observation_space = spaces.Box(-LIMIT, LIMIT, (self.encoder.size,), np.float32)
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
        self.seat([None, *agents], np.column_stack([np.zeros_like(choice), choice + 1]))

    def seat_caller_twice(self) -> None:
        """From now on, `step` takes the moves of both seats: in each game, those of its slot's `seat`."""
        self.seat([None], np.zeros((len(self.slots), 2), np.int64))

    def seed(self, rng: np.random.Generator) -> None:
        """Give every slot a new stream of games, and start the first."""
        super().seed(rng)
        self.seeded = True
        self.begin()

    def adopt(self, chosen: Array) -> None:
        """Call this after writing games into the `chosen` slots, with cards dealt and no discard made."""
        self.slots["needs"][chosen] = self.rules.target - self.slots["game"]["score"][chosen]
        self.take_up(chosen)
        self.seeded = True

    def step(self, actions: Array) -> None:
        """Play `actions` (one a slot) and the opponents' answers. An error changes nothing."""
        if not self.seeded:
            raise NotResetError("Call reset() before step().")
        if self.raises and (index := episodes.first_illegal(self.slots, actions.astype(np.int64))) >= 0:
            raise self._illegal(index, int(actions[index]))
        self.advance(actions)

    def observations(self) -> Array:
        """A new array, with an observation for the seat to act in each game."""
        return self.observe(self.encoder)

    def restart_finished(self, observations: Array) -> None:
        """Begin a new episode wherever the last step ended one, and overwrite those `observations`."""
        done = self.slots["done"].copy()
        self.begin(done)
        observations[done] = self.encoder.encode(self.views[done], self.model)

    def _illegal(self, index: int, action: int) -> IllegalMoveError:
        game, seat = self.slots["game"][index], self.slots["seat"][index]
        bits = legal_in_game(game, seat)
        if not 0 <= action < N_ACTIONS:
            cause = f"actions run from 0 to {N_ACTIONS - 1}"
        elif bits & 1 or action < N_DISCARDS:
            cause = "it is time to discard" if bits & 1 else "the discard is already made"
        elif action - N_DISCARDS in game["held"][seat] >> 2:
            cause = f"it would take the count from {game['count']} past 31"
        else:
            cause = "the hand holds no card of that rank"
        where = f" in game {index}" if len(self.slots) > 1 else ""
        legal = [a for a in range(N_ACTIONS) if bits >> a & 1]
        return IllegalMoveError(
            f"Action {action} is illegal{where}: {cause}. The action mask allows {legal}."
        )
