"""`wrap`, which makes an agent from a user's function, torch module or Stable-Baselines3 model."""

from typing import Any

import numpy as np

from crib_agents.policy.adapter import PROBABILITIES, Adapter, is_module, is_sb3_algorithm, last_given
from crib_env.agent import Agent, draw, one_hot
from crib_env.core.actions import masks_of
from crib_env.encoders import FEATURES, Encoder, get_encoder, unpack_views
from crib_env.envs.options import STAKES, option, switch
from crib_env.errors import CribError, flags_as_keywords
from crib_env.jit import Array
from crib_env.statistics import WIN, Stakes, Statistics, default_statistics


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
    encoder = None if observation is None else get_encoder(observation)
    if is_sb3_algorithm(policy):
        from crib_agents.players.sb3 import encoder_of

        encoder = encoder_of(policy, "This model", encoder, adapter.normalizer is not None)
    elif is_module(policy):
        from crib_agents.policy.torch_module import encoder_of_size, input_size
        from crib_agents.policy.user_backend import trial_positions

        encoder = encoder or encoder_of_size(input_size(policy)) or FEATURES
        adapter.try_module(*trial_positions(encoder))
    mixes = adapter.outputs == PROBABILITIES if sample is None else switch("sample", sample)
    agent = WrappedAgent(
        adapter, encoder or FEATURES, (model or default_statistics()).with_stakes(WIN), stakes, mixes
    )
    # An observation holds its view, so ours can be compared with those that a model was last given.
    seen = last_given(policy) if is_sb3_algorithm(policy) else None
    if seen is not None and not np.allclose(agent.observe(unpack_views(seen)), seen, atol=1e-4):
        raise CribError(
            "This model was trained on other features than it would be shown. Give crib_agents.wrap the "
            "stakes and model options of its environment, and commands that agent as file.py:attribute."
        )
    return agent


class WrappedAgent(Agent):
    def __init__(
        self, adapter: Adapter, encoder: Encoder, model: Statistics, stakes: str, mixes: bool
    ) -> None:
        self.adapter, self.encoder, self._model, self.mixes = adapter, encoder, model, mixes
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

    def model_for(self, game_points: Stakes) -> Statistics:
        """The model behind its observations, under rules with these game points."""
        return self._model.with_stakes(game_points) if self.for_game_points else self._model

    def observe(self, views: Array) -> Array:
        if not self.for_game_points:
            return self.encoder.encode(views, self._model)
        observations = np.empty((len(views), self.encoder.size), np.float32)
        for stakes in set(map(tuple, views["game_points"].tolist())):
            rows = (views["game_points"] == stakes).all(axis=1)
            observations[rows] = self.encoder.encode(views[rows], self.model_for(stakes))
        return observations
