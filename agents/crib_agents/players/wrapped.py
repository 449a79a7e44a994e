"""`wrap`, which makes an agent from a user's function, torch module or Stable-Baselines3 model."""

import base64
import io
import json
import pickle
import zipfile
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from crib_agents.policy.adapter import (
    PROBABILITIES,
    Adapter,
    is_module,
    is_sb3_algorithm,
    last_given,
    refuse_scaled,
    trial_positions,
)
from crib_env.agent import Agent, draw, is_unchanged, one_hot
from crib_env.core.actions import N_ACTIONS, masks_of
from crib_env.encoders import ENCODERS, FEATURES, Encoder, get_encoder, unpack_views
from crib_env.encoders.feature_layout import LIMIT
from crib_env.envs.adapters import without_mask
from crib_env.envs.options import STAKES, option
from crib_env.errors import CribError, flags_as_keywords
from crib_env.jit import Array
from crib_env.statistics import WIN, Stakes, Statistics, default_statistics

_KEPT = ("observation_space", "action_space", "_last_obs", "_last_original_obs")  # of a saved model
_UNUSED = ("optimizer_class", "optimizer_kwargs", "device")  # of its policy's keywords


@flags_as_keywords()
def wrap(
    policy: Any,
    observation: str | None = None,
    *,
    name: str | None = None,
    outputs: str | None = None,
    sample: bool | None = None,
    vec_normalize: Any = None,
    stakes: str = "win",
    model: Statistics | None = None,
) -> Agent:
    """An agent that plays by `policy`. It is not copied, so the agent's play changes as the policy learns.

    `policy` is a function of a batch of observations and bool masks, a torch module, or a Stable-Baselines3
    model. A function returns actions, or 28 probabilities that sum to 1, and a module returns 28 logits. For
    anything else `outputs` must say "probabilities", which then need not sum to 1, or "logits". Probabilities
    are drawn from and the highest logit is played, unless `sample` says otherwise.

    `observation`, `stakes` and `model` are the options of the environment that it learned in. By default the
    observation is the one that fits a network's input, or else `features`. `vec_normalize` is by default the
    `VecNormalize` around a Stable-Baselines3 model's environment, if there is one.
    """
    if isinstance(policy, Agent):
        return policy
    option("stakes", stakes, STAKES)
    name = name or str(getattr(policy, "__name__", type(policy).__name__)).replace("<lambda>", "policy")
    adapter = Adapter(policy, name, outputs, vec_normalize)
    encoder = _encoder_for(policy) if observation is None else get_encoder(observation)
    mixes = adapter.outputs == PROBABILITIES if sample is None else bool(sample)
    agent = WrappedAgent(adapter, encoder, (model or default_statistics()).with_stakes(WIN), stakes, mixes)
    if is_sb3_algorithm(policy):
        _check_sb3_model(policy, agent, "" if observation is None else f"the {observation} of ")
    elif is_module(policy):
        adapter.try_module(*trial_positions(encoder))
    return agent


class WrappedAgent(Agent):
    def __init__(
        self, adapter: Adapter, encoder: Encoder, stats: Statistics, stakes: str, mixes: bool
    ) -> None:
        self.adapter, self.encoder, self._statistics, self.mixes = adapter, encoder, stats, mixes
        self.name, self.for_game_points = adapter.name, stakes == "game_points"

    def act(self, views: Array, keys: Array) -> Array:
        return draw(self.act_probabilities(views), np.asarray(keys, np.int64))

    def sample(self, views: Array, keys: Array) -> Array:
        return draw(self.move_probabilities(views), np.asarray(keys, np.int64))

    def move_probabilities(self, views: Array) -> Array:
        return self.adapter.chances(self.observe(views), masks_of(views))

    def act_probabilities(self, views: Array) -> Array:
        chances = self.move_probabilities(views)
        return chances if self.mixes else one_hot(chances.argmax(axis=1))

    def statistics_for(self, game_points: Stakes) -> Statistics:
        """Those behind its observations, under rules with these game points."""
        return self._statistics.with_stakes(game_points) if self.for_game_points else self._statistics

    def observe(self, views: Array) -> Array:
        if not self.for_game_points:
            return self.encoder.encode(views, self._statistics)
        observations = np.empty((len(views), self.encoder.size), np.float32)
        for stakes in set(map(tuple, views["game_points"].tolist())):
            rows = (views["game_points"] == stakes).all(axis=1)
            observations[rows] = self.encoder.encode(views[rows], self.statistics_for(stakes))
        return observations


def _encoder_for(policy: Any) -> Encoder:
    """The one that fits a model's space or a module's first weight matrix, or else `features`."""
    size = None
    if is_sb3_algorithm(policy):
        size = next(iter(without_mask(policy.observation_space).shape or ()), None)
    elif is_module(policy):
        from torch.nn.parameter import is_lazy

        size = next((p.shape[1] for p in policy.parameters() if not is_lazy(p) and p.ndim == 2), None)
    return next((encoder for encoder in ENCODERS if encoder.size == size), FEATURES)


def _check_sb3_model(model: Any, agent: WrappedAgent, asked: str) -> None:
    """Refuse one that learned on other numbers than the agent would show it."""
    shape = without_mask(model.observation_space).shape
    if shape != (agent.encoder.size,) or getattr(model.action_space, "n", 0) != N_ACTIONS:
        raise CribError(
            f"This model was not trained on {asked}Cribbage-v0 as it comes: "
            f"it takes observations in {model.observation_space!s:.200} and acts in {model.action_space}. "
            "Give crib_agents.wrap a function of observations and masks that calls it."
        )
    refuse_scaled(model, (-LIMIT, LIMIT), is_unchanged, agent.adapter.normalizer is not None)
    seen = last_given(model)  # an observation holds its view, so ours can be made again and compared
    if seen is not None and not np.allclose(agent.observe(unpack_views(seen)), seen, atol=1e-4):
        raise CribError(
            "This model was trained on other features than it would be shown. Give crib_agents.wrap the "
            "stakes and model options of its environment, and commands that agent as file.py:attribute."
        )


def read_sb3_model(path: Path) -> Any:
    """The model in a file, with only what playing needs. Opening it unpickles, so it must be trusted.

    The algorithm's own `load` would also need the modules of its schedules, buffer and optimiser.
    """
    import torch
    from sb3_contrib import MaskablePPO

    try:
        with zipfile.ZipFile(path) as archive, torch.random.fork_rng(devices=[]):
            data = json.loads(archive.read("data"))
            kind, keywords = _value(data["policy_class"]), _value(data["policy_kwargs"])
            model = MaskablePPO(kind, None, device="cpu", _init_setup_model=False)  # type: ignore[arg-type]
            vars(model).update({name: _value(data.get(name)) for name in _KEPT})
            keywords = {name: value for name, value in keywords.items() if name not in _UNUSED}
            model.policy = kind(model.observation_space, model.action_space, lambda _: 0.0, **keywords)
            weights = torch.load(io.BytesIO(archive.read("policy.pth")), "cpu", weights_only=True)
            model.policy.load_state_dict(weights)
    except Exception as error:
        raise CribError(f"Cannot open {path} as a Stable-Baselines3 model: {error!s:.300}") from error
    return model


def _value(entry: Any) -> Any:
    """Stable-Baselines3 stores each attribute as JSON if it can, and otherwise as a pickle in base 64."""
    if isinstance(entry, dict) and ":serialized:" in entry:
        return _Unpickler(io.BytesIO(base64.b64decode(entry[":serialized:"]))).load()
    return entry


class _Unpickler(pickle.Unpickler):
    """A class that cannot be imported is an error only if it is called."""

    def find_class(self, module: str, name: str) -> Any:
        try:
            return super().find_class(module, name)
        except (ImportError, AttributeError) as error:
            return partial(_absent, f"it needs {module}.{name}, so put that on Python's path ({error}).")


def _absent(message: str, *_: Any, **__: Any) -> NoReturn:
    raise ImportError(message)
