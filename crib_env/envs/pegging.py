"""`Pegging-v0`, single and vector. An action is the rank to lay, and an episode is one deal."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.spaces import Discrete
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from crib_env.agent import Agent, Baseline, forbidden
from crib_env.cards import RANKS
from crib_env.envs.batch import NotResetError
from crib_env.envs.driver import rank_labels_of
from crib_env.envs.options import MAX_GAMES, SELF, Forfeits, whole_option
from crib_env.envs.play_game import (
    N_RANKS,
    SIZE,
    PeggingDeals,
    PlayGame,
    Policy,
    PolicyPegger,
    observations_of,
)
from crib_env.envs.render import RENDER_MODES, checked_render_mode, render
from crib_env.envs.spaces import (
    GymnasiumAdapter,
    Observation,
    row_of,
    sampling_legally,
    space_with_mask,
    with_mask,
)
from crib_env.envs.vector import (
    StepLimit,
    checked_autoreset_mode,
    final_observations,
    info_where,
    refuse_ended,
    split_reset_mask,
)
from crib_env.errors import CribError, switch, unknown
from crib_env.jit import Array
from crib_env.statistics.baselines import BASELINES

# JOINED
# A batch of deals with an opponent and rewards. The single and the vector environment both wrap it.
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
        self.deals, self.started = PeggingDeals(game, n), False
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


class PeggingEnv(GymnasiumAdapter, gymnasium.Env[Observation, Any]):
    metadata = {"render_modes": RENDER_MODES, "render_fps": 1}  # noqa: RUF012 (Gymnasium's own attribute)

    def __init__(
        self,
        opponent: str | Agent | Policy = "heuristic",
        ranks: str = RANKS,
        hands: str = "kept",
        on_illegal: str | None = None,
        render_mode: str | None = None,
        labels: bool = False,
        mask_in_observation: bool = False,
    ) -> None:
        self._batch = PeggingBatch(
            1, PlayGame(ranks, hands), opponent, on_illegal, labels, mask_in_observation
        )
        self.render_mode = checked_render_mode(render_mode)
        self._fix(opponent=opponent, ranks=ranks, hands=hands, on_illegal=on_illegal, labels=labels)
        self._fix(mask_in_observation=mask_in_observation)
        self.observation_space = self._batch.observation_space
        self.action_space = sampling_legally(Discrete(N_RANKS), self._batch.action_masks)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        _refuse(options)
        super().reset(seed=seed)
        self._batch.begin(np.arange(1), self.np_random)
        return row_of(self._batch.observations(), 0), self._info()

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        batch = self._batch
        if batch.done[0]:
            raise NotResetError("The deal is over. Call reset() before step().")
        reward = batch.step(_checked_actions(action, ()), self.np_random).item()
        return row_of(batch.observations(), 0), reward, batch.done.item(), False, self._info()

    def action_masks(self) -> Array:
        """Which ranks are legal, as bool. This is the method that sb3-contrib looks for."""
        return self._batch.action_masks()[0]

    def render(self) -> Any:
        return self._batch.render(0, self.render_mode)

    def _info(self) -> dict[str, Any]:
        if self.render_mode == "human":
            self.render()
        return {key: rows[0] if rows.ndim > 1 else rows.item() for key, rows in self._batch.info().items()}


class PeggingVectorEnv(GymnasiumAdapter, VectorEnv):
    metadata = PeggingEnv.metadata

    def __init__(
        self,
        num_envs: int = 1,
        opponent: str | Agent | Policy = "heuristic",
        ranks: str = RANKS,
        hands: str = "kept",
        on_illegal: str | None = None,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        labels: bool = False,
        mask_in_observation: bool = False,
    ) -> None:
        self.autoreset_mode = checked_autoreset_mode(autoreset_mode)
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        self._batch = PeggingBatch(
            num_envs, PlayGame(ranks, hands), opponent, on_illegal, labels, mask_in_observation
        )
        self.render_mode = checked_render_mode(render_mode)
        self._fix(opponent=opponent, ranks=ranks, hands=hands, on_illegal=on_illegal, labels=labels)
        self._fix(mask_in_observation=mask_in_observation, num_envs=int(num_envs))
        self._fix(autoreset_mode=self.autoreset_mode, max_episode_steps=max_episode_steps)
        self._limit = StepLimit(max_episode_steps, self.num_envs)
        self.single_observation_space = self._batch.observation_space
        self.single_action_space = Discrete(N_RANKS)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        actions = batch_space(self.single_action_space, self.num_envs)
        self.action_space = sampling_legally(actions, self._batch.action_masks)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """One seed serves all the deals. `options["reset_mask"]` resets only some of them."""
        options, chosen = split_reset_mask(options, seed, self.num_envs, self._batch.started)
        _refuse(options)
        super().reset(seed=seed)
        where = np.arange(self.num_envs) if chosen is None else np.flatnonzero(chosen)
        self._batch.begin(where, self.np_random)
        self._limit.reset(chosen)
        return self._batch.observations(), self._info()

    def step(self, actions: Any) -> tuple[Observation, Array, Array, Array, dict[str, Any]]:
        batch, restarting, ending = self._batch, self._batch.ended, {}
        if self.autoreset_mode is AutoresetMode.DISABLED and batch.started:
            refuse_ended(restarting)
        rewards = batch.step(_checked_actions(actions, (self.num_envs,)), self.np_random)
        if self._limit:
            batch.truncated = self._limit.count(restarting, batch.done)
        terminated, truncated, ended = batch.done, batch.truncated.copy(), batch.ended
        if self.autoreset_mode is AutoresetMode.SAME_STEP and ended.any():
            final_obs = final_observations(batch.observations(), ended)
            ending = info_where(ended, final_obs=final_obs, final_info=info_where(ended, **batch.info()))
            batch.begin(np.flatnonzero(ended), self.np_random)
        return batch.observations(), rewards, terminated, truncated, self._info() | ending

    def action_masks(self) -> Array:
        """Which ranks are legal: bool, shape (num_envs, 13)."""
        return self._batch.action_masks()

    def render(self) -> Any:
        frames = tuple(self._batch.render(index, self.render_mode) for index in range(self.num_envs))
        return None if frames[0] is None else frames

    def _info(self) -> dict[str, Any]:
        if self.render_mode == "human":
            self.render()
        return info_where(np.ones(self.num_envs, np.bool_), **self._batch.info())


def _refuse(options: object) -> None:
    if options:
        raise CribError(f"Pegging-v0 takes no options in reset, and was given {options!r:.60}.")


def _checked_actions(actions: Any, shape: tuple[int, ...]) -> Array:
    array = np.asarray(actions)
    if array.shape != shape or array.dtype.kind not in "iu":
        wanted = f"{shape[0]} whole numbers, one for each deal" if shape else "one whole number"
        raise CribError(f"Give {wanted}, from 0 (ace) to {N_RANKS - 1} (king); not {actions!r:.60}.")
    return array.reshape(-1)
