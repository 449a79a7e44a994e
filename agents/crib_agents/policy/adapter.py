"""The contract for a user's policy, and the adapter that holds a function, a module or a model to it.

A module returns logits. A function returns actions, or probabilities whose rows sum to 1. Anything else needs
`outputs`, and is refused without it. Each row is answered by itself, with no state from earlier calls.
The positions on which a policy is tried are made here too.
"""

import re
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np

from crib_env.agent import as_array, check_actions, softmax
from crib_env.core.actions import N_DISCARDS, masks_of
from crib_env.core.view import least_need
from crib_env.encoders import CARDS, Encoder
from crib_env.envs.adapters import with_mask, without_mask
from crib_env.envs.options import option
from crib_env.errors import CribError, IllegalMoveError
from crib_env.games import Games
from crib_env.jit import Array
from crib_env.rules import MAX_TARGET, PRESETS, Rules
from crib_env.seat import SeatView
from crib_env.statistics import default_statistics

PROBABILITIES, LOGITS = OUTPUTS = ("probabilities", "logits")
ROUNDING = 0.01  # how far from 1 probabilities may sum, as they do in half precision
NO_STATE = (
    "Agents here keep no state between moves, and need none, since an observation recalls all that the "
    "player has seen in the deal. A recurrent layer may run over one observation's cards, from a fresh state."
)
GAMES_PER_RULES = 100  # from which `varied_views` are drawn, for each set of rules
PER_PILE, PER_STAGE = 6, 200  # views kept of each length and count of the pile, and of each stage of a game


class Adapter:
    """Gives the chance of each legal action, in any game whose masks it is shown."""

    def __init__(self, given: Any, name: str, outputs: str | None = None, normalizer: Any = None) -> None:
        if outputs is not None:
            option("outputs", outputs, OUTPUTS)
        if normalizer is not None and not hasattr(normalizer, "normalize_obs"):
            raise CribError(f"vec_normalize must be a VecNormalize, not {normalizer!r:.60}.")
        self.function, self.name, self.normalizer = given, name, normalizer
        self._stated = outputs is not None
        self.gives_actions = self.gives_distribution = False  # of a module, these are known once it is tried
        if is_sb3_algorithm(given):
            from crib_agents.policy.torch_module import Sb3Function

            if outputs == PROBABILITIES:
                raise CribError("A Stable-Baselines3 model gives logits. To draw from them, use sample=True.")
            if hasattr(given.policy, "lstm_actor"):
                raise CribError(f"This model's {type(given.policy).__name__} is recurrent. {NO_STATE}")
            self.function = Sb3Function(given.policy)
            self.normalizer = normalizer or given.get_vec_normalize_env()
            self.gives_distribution = not self.function.gives_values
        elif is_module(given):
            from crib_agents.policy.torch_module import ModuleFunction

            self.function = ModuleFunction(given)
        elif isinstance(given, type) or not callable(given):
            raise CribError(
                f"Cannot wrap {given!r:.60}. Give a function of observations and masks, an instance of a "
                "torch module, or a Stable-Baselines3 model. crib_agents.load opens names and files."
            )
        self.outputs = outputs or (PROBABILITIES if self.function is given else LOGITS)

    def chances(self, observations: Array, masks: Array) -> Array:
        answer = self._answer(observations, masks)
        if answer.ndim == 1:
            return np.eye(masks.shape[1])[check_actions(self.name, answer, masks)]
        if self.outputs == PROBABILITIES and not np.isnan(answer[masks]).any():
            if not (self._stated or are_probabilities(answer)):
                raise IllegalMoveError(
                    f"{self.name} returned neither actions nor probabilities whose rows sum to 1. Say what "
                    "its numbers are: outputs='probabilities' for weights to draw by, or outputs='logits'."
                )
            if (answer[masks] < 0).any():
                raise IllegalMoveError(f"{self.name} gave a negative probability. Say outputs='logits'.")
        with np.errstate(all="ignore"):
            chances = softmax(np.log(answer) if self.outputs == PROBABILITIES else answer, masks)
        if not np.isfinite(chances).all():
            raise IllegalMoveError(f"{self.name} gave NaN or infinity, or no chance to any legal action.")
        return chances

    def try_module(self, observations: Array, masks: Array) -> None:
        """Refuse a module that breaks the contract in these positions."""
        from torch.distributions import Categorical

        from crib_agents.policy.torch_module import takes_masks, torch_seeded

        module, three = self.function.module, np.array([0, len(masks) // 2, -1])
        with tried(module, self.name), torch_seeded(0):
            numbers = self._answer(observations, masks)
            first, *rest = self.function.outputs(observations[three], masks[three])
            middles = []  # one row's answers, after different calls and between different rows
            for rows in (three, three[[1, 0, 1]], three[[2, 1, 1]]):  # a state would settle on one row
                with torch_seeded(0):  # a module may add noise even as it plays
                    middles.append(self._answer(observations[rows], masks[rows])[1])
        if not np.allclose(middles[0], middles[2], 1e-4, 1e-6, equal_nan=True):
            raise CribError(f"{self.name} depends on other rows or on earlier calls. {NO_STATE}")
        if _has_recurrent_layer(module) and any(getattr(x, "shape", 0) not in ((3,), (3, 1)) for x in rest):
            raise CribError(f"{self.name} is recurrent, and returns more than logits and values. {NO_STATE}")
        self.gives_actions, self.gives_distribution = numbers.ndim == 1, isinstance(first, Categorical)
        if self._stated or self.gives_distribution or self.gives_actions:
            return
        numbers = numbers[masks] if takes_masks(module) else numbers
        if numbers.any() and (numbers >= 0).all():
            raise CribError(
                f"{self.name} returns no negative number, so these could be probabilities or logits. Return "
                "torch.distributions.Categorical(probs=...) or Categorical(logits=...). Outside training, "
                "you may instead say outputs='probabilities' or outputs='logits'."
            )

    def _answer(self, observations: Array, masks: Array) -> Array:
        """An action for each row, or a number for each action."""
        if self.normalizer is not None:
            has_mask = isinstance(getattr(self.normalizer, "obs_rms", None), dict)
            observations = self.normalizer.normalize_obs(
                with_mask(observations, masks) if has_mask else observations
            )
        given = self.function(observations, masks.copy())
        answer = as_array(given[0] if isinstance(given, tuple) and given else given)  # a value may follow
        if answer.shape == masks.shape[:1] and answer.dtype.kind in "iu":
            return answer
        if answer.shape != masks.shape or answer.dtype.kind not in "fiub":
            raise IllegalMoveError(
                f"{self.name} must return {len(masks)} whole numbers, or probabilities or logits of shape "
                f"{masks.shape}; not {answer.dtype} of shape {answer.shape}."
            )
        return answer.astype(np.float64)


def are_probabilities(rows: Array) -> bool:
    return bool((rows >= 0).all() and (abs(rows.sum(axis=1) - 1) < ROUNDING).all())


def is_module(found: object) -> bool:
    return _is_a(found, "torch.nn", "Module")


def is_sb3_algorithm(found: object) -> bool:
    return _is_a(found, "stable_baselines3.common.base_class", "BaseAlgorithm")


def _is_a(found: object, module: str, name: str) -> bool:
    """It imports nothing: if a library is not loaded, no object can be one of its own."""
    return module in sys.modules and isinstance(found, getattr(sys.modules[module], name))


def last_given(model: Any) -> Array | None:
    """Observations that a Stable-Baselines3 model has kept from its training, before any VecNormalize."""
    return without_mask(model._last_obs if model._last_original_obs is None else model._last_original_obs)


def refuse_scaled(
    model: Any, bounds: tuple[float, float], is_raw: Callable[[Array], bool], normalized: bool
) -> None:
    """A Stable-Baselines3 model does not hold the scaling of its inputs, but shows that there was some.

    Gymnasium's wrappers change the `bounds` of its space, and it keeps the last observations that it saw,
    both before and after any VecNormalize. `normalized` says that it will be asked through that.
    """
    space, last = without_mask(model.observation_space), without_mask(model._last_obs)
    given, original = last_given(model), model._last_original_obs
    in_commands = "Commands take that agent as file.py:attribute."
    has_other_bounds = (space.low != bounds[0]).any() or (space.high != bounds[1]).any()
    if has_other_bounds or not (given is None or is_raw(given)):
        raise CribError(
            "This model was trained on scaled observations, as by NormalizeObservation or "
            "RescaleObservation, and does not hold the scaling. With a torch module `scale` that does the "
            "same, and the model's policy `p`, use crib_agents.wrap(nn.Sequential(scale, "
            f"p.mlp_extractor.policy_net, p.action_net), outputs='logits'). {in_commands}"
        )
    if not (normalized or original is None or (last is not None and is_raw(last))):  # or only rewards were
        if_not = " If it was not, load it without an environment, which erases the signs." * (last is None)
        raise CribError(
            "This model was trained under VecNormalize, and does not hold its statistics. Use "
            "crib_agents.wrap(MaskablePPO.load(FILE), vec_normalize=VecNormalize.load(STATISTICS, env)). "
            f"{in_commands}{if_not}"
        )


@contextmanager
def blamed(network: str, failure: str) -> Iterator[None]:
    """Report an exception from a user's network as a CribError, in place of a traceback through our code."""
    try:
        yield
    except (CribError, MemoryError):
        raise
    except Exception as error:
        raise CribError(f"The network {network:.200} {failure}. {describe(error)}") from error


def describe(error: BaseException) -> str:
    """An exception from someone else's code in one line, with the place that raised it."""
    frames = [f for f in traceback.extract_tb(error.__traceback__) if not f.filename.startswith("<frozen")]
    where = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error!s:.500}{'' if isinstance(error, SyntaxError) else where}"


@contextmanager
def tried(module: Any, name: str) -> Iterator[None]:
    """Report the failure of a module's first calls. With a recurrent layer, it has likely missed a state."""
    try:
        with blamed(name, "failed"):
            yield
    except CribError as error:
        if _has_recurrent_layer(module):
            raise CribError(f"{error} It has a recurrent layer. {NO_STATE}") from error.__cause__
        raise


def _has_recurrent_layer(module: Any) -> bool:
    """TorchScript keeps only the name of a layer's class."""
    kinds = (getattr(part, "original_name", type(part).__mro__) for part in module.modules())
    return any(re.search(r"\b(RNN|LSTM|GRU)(Cell)?\b", str(kind)) for kind in kinds)


def trial_positions(encoder: Encoder) -> tuple[Array, Array]:
    """The observations and masks of a discard in each role, and of a card to lay."""
    views = [SeatView.build("AS 2D 5H 5C 9S KD", dealer=dealer) for dealer in (True, False)]
    views.append(SeatView.build("2D 5H 5C KD", dealer=False, discards="AS 9S", starter="6D", my_score=70))
    core = np.concatenate([view.to_core() for view in views])
    return encoder.encode(core, default_statistics()), masks_of(core)


@cache
def varied_views(*more: Rules) -> Array:
    """Those on which a saved module or an exported graph is compared with its agent.

    They are both seats' views of random games under many rules, with rare kinds well represented.
    """
    rules = [*PRESETS.values(), Rules(target=12), Rules(target=MAX_TARGET, game_points=(3, 7, 30)), *more]
    rng = np.random.default_rng(0)
    views = rng.permutation(np.concatenate([_views_of_games(some, rng) for some in rules]))
    masks, need = masks_of(views), least_need(views)
    piles = np.column_stack([views["n_played"], views["pile_start"], views["count"]])
    piles *= masks.any(axis=1, keepdims=True)
    stages = np.column_stack([masks[:, 0], views["dealer"], np.digitize(need, [1, 8, 30])])
    return views[_first_of_each(piles, PER_PILE) | _first_of_each(stages, PER_STAGE)]


def observe(views: Array) -> Array:
    return CARDS.encode(views, default_statistics())


def _views_of_games(rules: Rules, rng: np.random.Generator) -> Array:
    games, views = Games(GAMES_PER_RULES, rules, int(rng.integers(2**32))), []
    while (live := games.to_act >= 0).any():
        masks = games.masks()
        preferences = rng.random(masks.shape)
        preferences[::2, N_DISCARDS - 1] = 1  # throwing the highest cards makes long piles, with long runs
        games = games.select(live)
        games.step((masks * preferences)[live].argmax(axis=1))
        views += [games.views(0), games.views(1)]
    return np.concatenate(views)


def _first_of_each(kinds: Array, most: int) -> Array:
    """Which rows are among the first `most` that are equal."""
    keys = np.ravel_multi_index(tuple(kinds.T), tuple(kinds.max(axis=0) + 1))
    order = np.argsort(keys, kind="stable")
    chosen = np.empty(len(keys), bool)
    chosen[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order]) < most
    return chosen
