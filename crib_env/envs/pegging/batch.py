"""A batch of deals with an opponent and rewards. The single and the vector environment both wrap it."""

from typing import Any

import numpy as np
from gymnasium import spaces

from crib_env.agent import Agent, Baseline, forbidden
from crib_env.envs.batch import NotResetError
from crib_env.envs.forfeits import Forfeits
from crib_env.envs.labels import rank_labels_of
from crib_env.envs.layout import Observation, space_with_mask, with_mask
from crib_env.envs.opponents import SELF
from crib_env.envs.options import MAX_GAMES, whole_option
from crib_env.envs.pegging.deals import Deals
from crib_env.envs.pegging.game import N_RANKS, PlayGame
from crib_env.envs.pegging.observation import SIZE, observations_of
from crib_env.envs.pegging.policy import Policy, PolicyPegger
from crib_env.envs.render import render
from crib_env.errors import CribError, switch, unknown
from crib_env.jit import Array
from crib_env.model.baselines import BASELINES

OPPONENT = 1  # its seat. In self-play, seat 0 is the pone.
FORFEIT = -40.0  # worse than the rest of any deal


class PeggingBatch:
    """`n` deals. Where one has ended, the next step ignores its action and begins another."""

    def __init__(
        self,
        n: int,
        game: PlayGame,
        opponent: str | Agent | Policy,
        on_illegal: str | None,
        labels: bool,
        mask_in_observation: bool,
    ) -> None:
        n = whole_option("num_envs", n, MAX_GAMES)
        self.opponent = _opponent(opponent)
        self._forfeits = Forfeits(on_illegal)
        self._gives_labels = switch("labels", labels)
        self._mask_inside = switch("mask_in_observation", mask_in_observation)
        box = spaces.Box(0, 4, (SIZE,), np.float32)
        self.observation_space: spaces.Space[Any] = (
            space_with_mask(box, N_RANKS) if self._mask_inside else box
        )
        self.deals, self.started = Deals(game, n), False
        self.forfeited, self._paid = np.zeros(n, bool), np.zeros(n, np.int64)
        self.truncated = np.zeros(n, bool)  # the vector environment sets it, at its limit of steps

    @property
    def done(self) -> Array:
        return self.deals.turns["over"] | self.forfeited

    @property
    def ended(self) -> Array:
        return self.done | self.truncated

    def set_opponents(self, given: str | Agent | Policy) -> None:
        opponent = _opponent(given)
        if (opponent is None) != (self.opponent is None):
            raise CribError(f"Pegging-v0 cannot change to or from {SELF!r}. Make a new environment.")
        self.opponent = opponent

    def begin(self, where: Array, rng: np.random.Generator) -> None:
        """Deal at the indices `where`, and play up to the learner's first card."""
        dealers = np.ones(len(where), np.int64) if self.opponent is None else rng.integers(2, size=len(where))
        self.deals.deal(where, dealers, rng)
        self.forfeited[where], self.truncated[where], self._paid[where] = False, False, 0
        self._let_opponent_play()

    def step(self, ranks: Array, rng: np.random.Generator) -> Array:
        """Lay `ranks`, and return the reward of whoever laid each. If it raises, no card is laid."""
        if not self.started:
            raise NotResetError("No episode is under way. Call reset() before step().")
        turns, ended = self.deals.turns, self.ended
        illegal, signs = forbidden(ranks, turns["mask"]) & ~ended, 1 - 2 * turns["seat"]
        if (count := np.count_nonzero(illegal)) > self._forfeits.left:
            cause = "lay a rank that is held and fits within 31"
            raise self._forfeits.error(ranks, turns["mask"], int(illegal.argmax()), cause)
        self._forfeits.left -= count
        self.forfeited |= illegal
        moving = np.flatnonzero(~illegal & ~ended)
        self.deals.lay(moving, ranks[moving].astype(np.int64))
        self._let_opponent_play()
        rewards = np.where(illegal, FORFEIT, signs * (turns["net"] - self._paid))
        self._paid[:] = turns["net"]
        if ended.any():
            self.begin(np.flatnonzero(ended), rng)
        return rewards

    def observations(self) -> Observation:
        observations = observations_of(self.deals.views)
        return with_mask(observations, self.masks()) if self._mask_inside else observations

    def masks(self) -> Array:
        """A new int8 array, all zeros for a deal that has ended."""
        return self.deals.turns["mask"] * ~self.forfeited[:, None]

    def action_masks(self) -> Array:
        return self.masks().astype(np.bool_)

    def info(self) -> dict[str, Any]:
        dealer = self.deals.views["dealer"].copy()
        info = {"action_mask": self.masks(), "dealer": dealer, "forfeited": self.forfeited.copy()}
        if self._gives_labels:
            info["labels"] = rank_labels_of(self.deals.games, self.deals.turns["seat"])
        return info

    def render(self, index: int, mode: str | None) -> str | Array | None:
        if not self.started:
            raise NotResetError("Call reset() before render().")
        return render(self.deals.games[index], self.deals.turns["seat"][index], mode)

    def _let_opponent_play(self) -> None:
        self.started = False  # an opponent that fails leaves deals that only a reset can mend
        if self.opponent is not None:
            self.deals.let_play(self.opponent, OPPONENT)
        self.started = True


def _opponent(given: object) -> Agent | None:
    if isinstance(given, str):
        if given not in (*BASELINES, SELF):
            raise CribError(
                f"{unknown('opponent', given, [*BASELINES, SELF])} "
                "For any other agent, pass crib_agents.load(NAME)."
            )
        return None if given == SELF else Baseline(given)
    if isinstance(given, Agent):
        return given
    if callable(given):
        return PolicyPegger(given)
    raise CribError(
        f"An opponent must be a baseline's name, {SELF!r}, a crib_env.Agent, or a function from observations "
        f"and masks to probabilities; not {given!r:.80}."
    )
