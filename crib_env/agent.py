"""The interface of every agent. It maps a batch of views, each all that one seat may know, to actions."""

import json
import random
import sys
import threading
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import numpy as np

from crib_env.core.actions import N_ACTIONS, N_DISCARDS, masks_of
from crib_env.core.rng import uniform, weighted_index
from crib_env.core.view import all_sound, least_need
from crib_env.encoders import CARDS, ENCODERS, GAME_POINTS_AT, UNITS, VIEW_SIZE, unpack_views
from crib_env.errors import CribError, IllegalMoveError, switch, unknown
from crib_env.jit import Array, kernel
from crib_env.rules import Rules, RulesLike, get_rules
from crib_env.statistics import default_statistics
from crib_env.statistics.baselines import BASELINES, HEURISTIC, baseline_actions

_ONE_AT_A_TIME = threading.RLock()  # for the global random generators, which an agent may draw from
_KEY_WEIGHTS = np.random.default_rng(0).integers(2**62, size=VIEW_SIZE)


class Agent(ABC):
    """A player that fits any seat: an environment's opponent, a match or the table."""

    name: str = "agent"
    keyed: bool = False  # whether it draws only from its keys, so that the global generators need no seed
    own_rules: Rules | None = None  # those that it was trained for, if any: see `rules_for`

    @abstractmethod
    def act(self, views: Array, keys: Array) -> Array:
        """A legal action for each view. `keys` holds a random 32-bit integer for each, to draw from."""

    def sample(self, views: Array, keys: Array) -> Array:
        """Like `act`, but a trained policy draws from its probabilities instead of taking the likeliest."""
        return self.act(views, keys)

    def move_probabilities(self, views: Array) -> Array:
        """Shape (n, 28): the chance that `sample` takes each action. An agent that mixes should define it.

        By default it is 1 for the move that `act` makes with a key that depends only on the view. For an
        agent that mixes, that is a single draw, which is right only on average over many views.
        """
        return one_hot(checked_actions(self, views, keys_for(views)))

    def act_probabilities(self, views: Array) -> Array:
        """Like `move_probabilities`, but for `act`, which is how the agent plays in a match."""
        if type(self).sample is not Agent.sample:  # its `move_probabilities` are those of `sample` alone
            return Agent.move_probabilities(self, views)
        return self.move_probabilities(views)

    def probabilities(self, observation: Any) -> Array:
        """The chance of each action. It is 0 for an illegal action, and for all once the game is over.

        The shape is (n, 28) for a batch of observations, and (28,) for one observation or one `SeatView`.
        """
        views, one = _views_given(observation)
        chances = np.zeros((len(views), N_ACTIONS))
        if (live := _on_turn(views)).any():
            chances[live] = self.move_probabilities(views[live])
        return chances[0] if one else chances

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
        action_masks: Any = None,
    ) -> tuple[Array, Any]:
        """Stable-Baselines3's `predict`, for a `SeatView`, or one or a batch of `Cribbage-v0` observations.

        It gives the likeliest move if `deterministic`, and otherwise draws one. The observation holds the
        whole view, so the action is legal with or without `action_masks`.
        """
        views, one = _views_given(observation)
        switch("deterministic", deterministic)
        keys = keys_for(views) if deterministic else np.random.randint(2**32, size=len(views), dtype=np.int64)
        live = _on_turn(views)  # vector environments ignore the action given for a finished game
        if action_masks is not None:
            allowed = as_array(action_masks)
            if allowed.size != len(views) * N_ACTIONS:
                raise CribError(f"action_masks must have {N_ACTIONS} entries for each observation.")
            allowed = allowed.reshape(-1, N_ACTIONS)
            live &= allowed.any(axis=1)
        actions = np.zeros(len(views), np.int64)
        if live.any():
            asked = views[live], keys[live]
            actions[live] = likeliest(self, *asked) if deterministic else self.sample(*asked)
        if action_masks is not None and not allowed[live, actions[live]].all():
            raise CribError(
                "action_masks forbids a legal move that this agent chose. Pass the mask as it came."
            )
        return (actions[0] if one else actions), state

    def close(self) -> None:  # noqa: B027 (most agents hold nothing)
        """Release what the agent holds, such as a process."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"


class Baseline(Agent):
    """A scripted player: `random`, `greedy` or `heuristic`."""

    def __init__(self, name: str) -> None:
        if name not in BASELINES:
            raise unknown("baseline", name, BASELINES)
        self.name, self.keyed = name, type(self) is Baseline
        self.index = BASELINES.index(name)

    def act(self, views: Array, keys: Array) -> Array:
        stats = default_statistics().packed_without_board
        return baseline_actions(self.index, views, np.asarray(keys, np.int64), stats)

    def move_probabilities(self, views: Array) -> Array:
        """A baseline picks evenly among at most 15 moves, so 15 keys that are evenly spread find them all."""
        if self.index == HEURISTIC:  # it never mixes
            return one_hot(self.act(views, np.zeros(len(views))))
        picked = np.zeros((len(views), N_ACTIONS))
        for key in (np.arange(N_DISCARDS) + 0.5) / N_DISCARDS * 2**32:
            picked[np.arange(len(views)), self.act(views, np.full(len(views), int(key)))] = 1
        return picked / picked.sum(axis=1, keepdims=True)


def rules_for(agents: Iterable[Agent | None], given: RulesLike | None = None) -> Rules:
    """The `given` rules; or else the agents' own, which must agree; or else the standard ones."""
    if given is not None:
        return get_rules(given)
    owners = {agent.own_rules: agent.name for agent in agents if agent is not None and agent.own_rules}
    if len(owners) > 1:
        each = ", and ".join(f"{name} for {json.dumps(rules.to_json())}" for rules, name in owners.items())
        raise CribError(
            f"The agents were trained for different rules: {each}. Say which to play under with --rules."
        )
    return next(iter(owners), Rules())


def softmax(logits: Array, masks: Array | bool = True) -> Array:
    """Probabilities over the legal actions."""
    logits = np.where(masks, logits.astype(np.float64), -np.inf)
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


def one_hot(actions: Array) -> Array:
    """Probabilities that are 1 for these actions."""
    return np.eye(N_ACTIONS)[actions]


@kernel
def draw(weights: Array, keys: Array) -> Array:
    """A column for each row, drawn by its key in proportion to `weights`."""
    columns = np.empty(len(keys), np.int64)
    for row in range(len(keys)):
        columns[row] = weighted_index(weights[row], weights.shape[1], uniform(keys[row]))
    return columns


def likeliest(agent: Agent, views: Array, keys: Array) -> Array:
    """The move that `agent` makes most often in each view. `keys` break ties at random."""
    with seeded_for(agent, keys):
        chances = np.asarray(agent.act_probabilities(views))
    masks = masks_of(views)
    if chances.shape != masks.shape or not (chances[masks] >= 0).all():
        raise IllegalMoveError(f"{agent.name} must give probabilities of shape {masks.shape}, with no NaN.")
    is_best = chances == chances.max(axis=1, keepdims=True)
    return check_actions(agent.name, draw(is_best.astype(np.float64), keys), masks)


def keys_for(views: Array) -> Array:
    """A random-looking key for each view, always the same for the same view."""
    packed = CARDS.encode(views, default_statistics())[:, :VIEW_SIZE].astype(np.float64)
    # The view's numbers as integers, hashed by a product with random weights; the key is bits 16 to 47.
    return (packed * 128).astype(np.int64) @ _KEY_WEIGHTS >> 16 & 0xFFFFFFFF


def _on_turn(views: Array) -> Array:
    return masks_of(views).any(axis=1) & (least_need(views) > 0)


def _views_given(given: Any) -> tuple[Array, bool]:
    """The views in a `SeatView` or in observations, and whether it was one and not a batch."""
    if hasattr(given, "to_core"):
        return given.to_core(), True
    try:
        array = given["observation"] if isinstance(given, dict) else given  # PettingZoo's layout
        observations = as_array(array).astype(np.float32, copy=False)
    except (KeyError, TypeError, ValueError):
        raise CribError(f"Give a SeatView, an observation or a batch of them, not {given!r:.80}.") from None
    return _views_in(observations), observations.ndim == 1


def as_array(given: Any) -> Array:
    """`given` as a NumPy array, even if it is a torch tensor on another device or with a gradient."""
    return np.asarray(given.detach().cpu() if hasattr(given, "detach") else given)


def is_unchanged(observations: Array) -> bool:
    """Whether these could be observations just as the environment gave them.

    Extra numbers may follow each one, but stacked frames may not.
    """
    width = observations.shape[1]
    sizes = [encoder.size for encoder in ENCODERS]
    if width <= VIEW_SIZE or (width not in sizes and any(width % size == 0 for size in sizes)):
        return False
    if not np.isfinite(observations).all():
        return False
    counts = observations[:, :VIEW_SIZE] * UNITS
    flags, game_points = counts[:, UNITS == 1], counts[:, GAME_POINTS_AT:]
    return bool(
        (abs(counts - np.rint(counts)) < 0.01).all() and (flags < 1.5).all() and (game_points > 0.5).all()
    )


def _views_in(observations: Array) -> Array:
    if observations.ndim in (1, 2) and is_unchanged(np.atleast_2d(observations)):
        views = unpack_views(np.atleast_2d(observations))
        if all_sound(views):
            return views
    raise CribError(
        f"This array of shape {observations.shape} is not a cribbage observation. "
        "Pass observations as the environment gave them, not scaled, normalised or stacked."
    )


def checked_actions(agent: Agent, views: Array, keys: Array) -> Array:
    """`agent.act` as int64, or IllegalMoveError if it gave anything but one legal action for each view."""
    masks = masks_of(views)
    with seeded_for(agent, keys):
        return check_actions(agent.name, np.asarray(agent.act(views, keys)), masks)


def forbidden(actions: Array, masks: Array) -> Array:
    """Which rows' actions their masks do not allow."""
    nearest = actions.clip(0, masks.shape[1] - 1)
    return (nearest != actions) | (masks[np.arange(len(masks)), nearest] == 0)


def check_actions(name: str, actions: Array, masks: Array) -> Array:
    if actions.shape != (len(masks),) or actions.dtype.kind not in "iu":
        raise IllegalMoveError(
            f"{name} must return {len(masks)} whole numbers, not {actions.dtype} of shape {actions.shape}."
        )
    if (illegal := forbidden(actions, masks)).any():
        i = int(illegal.argmax())
        raise IllegalMoveError(
            f"{name} chose action {actions[i]}, but the legal ones are {np.flatnonzero(masks[i]).tolist()}."
        )
    return actions.astype(np.int64)


def seeded_for(agent: Agent, given: Array) -> AbstractContextManager[None]:
    """Ask an agent within this. Whatever it draws from a global generator then depends on `given` alone."""
    return nullcontext() if agent.keyed else seeded(zlib.crc32(np.asarray(given).tobytes()))


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed `random`, NumPy and, if it is loaded, torch, for one thread at a time. Restore them afterwards."""
    with _ONE_AT_A_TIME:
        of_torch = _torch_generator()
        states = random.getstate(), np.random.get_state(legacy=False), of_torch and of_torch.get_state()
        try:
            random.seed(seed)
            np.random.seed(seed % 2**32)
            if of_torch:
                of_torch.manual_seed(seed)
            yield
        finally:
            random.setstate(states[0])
            np.random.set_state(states[1])
            if of_torch:
                of_torch.set_state(states[2])


def next_draws() -> tuple[float, float, bytes]:
    """Under one seed, these differ only if something has drawn from a generator."""
    of_torch = _torch_generator()
    return random.random(), np.random.random(), of_torch.get_state().numpy().tobytes() if of_torch else b""


def _torch_generator() -> Any:
    return getattr(sys.modules.get("torch"), "default_generator", None)
