"""Proximal policy optimisation (Schulman et al., arXiv 1707.06347), by sb3-contrib's MaskablePPO.

The loss and the update are MaskablePPO's own. It is given a custom policy and a custom rollout buffer, and
that buffer is filled here, since a `VecEnv` has no room for the rewards of two seats.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBufferSamples
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor

from crib_agents.policy.agent import draw_legal
from crib_agents.training.backend import finite, masked_log_softmax
from crib_agents.training.learner import Learner, Minibatches, means_of
from crib_agents.training.user_module import UserModule
from crib_env.core.actions import N_ACTIONS
from crib_env.jit import Array, kernel


class Decisions(NamedTuple):
    """One decision in every game. Each array is by game."""

    seats: Array
    masks: Array
    actions: Array
    log_probs: Array
    values: Array


class Rollout:
    """The decisions of one update and their advantages, by [step, game]. Either seat may have made each.

    MaskablePPO makes it in place of its own, which follows one seat and copies each observation three times.
    """

    def __init__(
        self, steps: int, *_: Any, gamma: float, gae_lambda: float, n_envs: int, minibatches: Minibatches
    ) -> None:
        self._discounts, self._minibatches, shape = (gamma, gae_lambda), minibatches, (steps, n_envs)
        self.masks = np.zeros((*shape, N_ACTIONS), np.bool_)
        self.actions, self.seats = np.zeros((2, *shape), np.int64)
        self.log_probs, self.values, self.advantages, self.returns = np.zeros((4, *shape), np.float32)
        self.rewards, self.ends = np.zeros((*shape, 2), np.float32), np.zeros(shape, np.bool_)

    def add(self, step: int, made: Decisions, rewards: Array, ends: Array) -> None:
        """`rewards` is by game and seat."""
        self.seats[step], self.masks[step], self.actions[step] = made.seats, made.masks, made.actions
        self.log_probs[step], self.values[step] = made.log_probs, made.values
        self.rewards[step], self.ends[step] = rewards, ends

    def finish(self, seats: Array, values: Array) -> None:
        """Work out the advantages. `seats` are now on turn, and the critic gives them `values`."""
        taken = self.seats, self.values, self.rewards, self.ends
        fill_advantages(self.advantages, *taken, seats, values, *self._discounts)
        np.add(self.advantages, self.values, out=self.returns)

    def get(self, _batch_size: int) -> Iterator[MaskableRolloutBufferSamples]:
        arrays = self.actions, self.values, self.log_probs, self.advantages, self.returns, self.masks
        for inputs, tensors in self._minibatches.epoch(arrays):
            self.latest = MaskableRolloutBufferSamples(inputs, *tensors)
            yield self.latest


@kernel
def fill_advantages(
    out: Array,
    seats: Array,
    values: Array,
    rewards: Array,
    ends: Array,
    last_seats: Array,
    last_values: Array,
    gamma: float,
    gae_lambda: float,
) -> None:
    """Generalised advantage estimation (Schulman et al., arXiv 1506.02438), along each seat's own decisions.

    A decision earns all that its seat is paid until that seat's next. Where the rollout stops off a seat's
    turn there is no value to bootstrap from, so that seat's last decision gets an advantage of 0.
    """
    for game in range(out.shape[1]):
        for seat in range(2):
            known, following, earned = last_seats[game] == seat, 1.0 * last_values[game], 0.0
            for step in range(len(out) - 1, -1, -1):
                if ends[step, game]:
                    known, following, earned = True, 0.0, 0.0
                earned += rewards[step, game, seat]
                if seats[step, game] == seat:
                    advantage = earned + gamma * following - values[step, game] if known else 0.0
                    out[step, game] = advantage
                    known, following, earned = True, values[step, game] + gae_lambda * advantage, 0.0


class ActorCritic(MaskableActorCriticPolicy):
    """A learner's network as MaskablePPO's policy. Its observations are the network's prepared inputs."""

    def __init__(
        self, observation_space: Box, action_space: Discrete, lr_schedule: Schedule, learner: "PpoLearner"
    ) -> None:
        self._learner = learner
        super().__init__(observation_space, action_space, lr_schedule, net_arch=[])

    def _build(self, lr_schedule: Schedule) -> None:
        self.layers, self.optimizer = self._learner.layers, cast(Any, self._learner.optimizer)

    def evaluate_actions(
        self, obs: Any, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        logits, values = (output.float() for output in self._learner.outputs(obs))
        log_probs = masked_log_softmax(logits, action_masks)
        entropy = -(log_probs.exp() * log_probs).sum(dim=1)
        chosen = log_probs.gather(1, actions[:, None])[:, 0]
        self._learner.stop_if_strayed(chosen.detach())
        return values, chosen, entropy


class PpoLearner(Learner):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        settings = self.config.ppo
        self.minibatches = self.minibatches_of(slice(0, self.config.env.games), settings.batch_size)
        self._privileged = isinstance(self.layers, UserModule) and self.layers.has_critic
        self._extra_losses: list[dict[str, Tensor]] = []
        self.ppo = MaskablePPO(
            ActorCritic,
            env=None,  # type: ignore[arg-type]
            n_steps=settings.rollout_steps,
            batch_size=settings.batch_size,
            n_epochs=settings.epochs,
            gamma=settings.gamma,
            gae_lambda=settings.gae_lambda,
            clip_range=settings.clip_range,
            vf_coef=settings.value_weight,
            max_grad_norm=np.inf,  # the optimiser's hook clips, once it has averaged over the ranks
            rollout_buffer_class=Rollout,  # type: ignore[arg-type]
            rollout_buffer_kwargs={"minibatches": self.minibatches},
            policy_kwargs={"learner": self},
            device=self.device,
            _init_setup_model=False,
        )
        # With no environment, it is told the spaces and then set up, as in its own `load`.
        self.ppo.observation_space, self.ppo.action_space = self.games.observation_space, Discrete(N_ACTIONS)
        self.ppo.n_envs = self.config.env.games
        self.ppo._setup_model()
        self.ppo.set_logger(Logger(None, []))

    def outputs(self, inputs: Any) -> tuple[Tensor, Tensor]:
        """The logits and the values, for the inputs that the minibatches gave last."""
        if not self._privileged:
            return self.network.outputs(self.layers, inputs)
        logits = self.network.logits(self.layers, inputs)
        return logits, self.layers.privileged_values(*self.minibatches.labelled)

    def stop_if_strayed(self, log_probs: Tensor) -> None:
        """Each rank's MaskablePPO would stop by itself, so it is given a target that settles the matter."""
        rollout: Any = self.ppo.rollout_buffer
        log_ratios = log_probs - rollout.latest.old_log_prob
        strayed = self.has_strayed([(log_ratios.expm1() - log_ratios).mean()])
        self.ppo.target_kl = -np.inf if strayed else None

    def _before_step(self, *_: Any) -> None:
        """MaskablePPO's loop knows nothing of the network's own losses."""
        self._extra_losses.append(self.add_extra_gradient(self.layers, self.minibatches, 1))
        super()._before_step()

    def _collect(self, rng: np.random.Generator) -> None:
        games, rollout, self.minibatches.rng = self.games, self.ppo.rollout_buffer, rng
        assert isinstance(rollout, Rollout)
        for step in range(self.config.ppo.rollout_steps):
            inputs = self.minibatches.add(step, games.views, self.observations())
            logits, values = map(finite, self.outputs(inputs))
            masks = games.action_masks()
            actions, log_probs = draw_legal(logits, masks, rng.random(len(masks)))
            made = Decisions(games.seats(), masks, actions, log_probs, values)
            after = games.play(actions)
            rollout.add(step, made, after["rewards"], after["done"])
        inputs = self.prepare(games.views, self.observations())
        if self._privileged:
            labels = torch.as_tensor(games.labels(), device=self.device)
            last_values = self.layers.privileged_values(inputs, labels)
        else:
            last_values = self.network.values(self.layers, inputs)
        rollout.finish(games.seats(), finite(last_values))

    def _learn(self, learning_rate: float, entropy: float) -> dict[str, float]:
        self.ppo.lr_schedule, self.ppo.ent_coef = lambda _: learning_rate, entropy
        self._extra_losses = []
        self.ppo.train()
        figures = {name: float(value) for name, value in self.ppo.logger.name_to_value.items()}
        del figures["train/n_updates"]  # MaskablePPO's own count starts again with each resume
        return figures | means_of(self._extra_losses) | {"train/entropy": -figures["train/entropy_loss"]}
