"""MaskablePPO, set up from a config and taken one update at a time.

Each update seeds every generator from the run's seed and its own number, so a checkpoint need hold none.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer, MaskableRolloutBufferSamples
from stable_baselines3.common.logger import Logger

from crib_agents.policy.file import Policy
from crib_agents.policy.network import NETWORKS
from crib_agents.training.actor_critic import ActorCritic, DivergedError
from crib_agents.training.config import Config
from crib_agents.training.distributed import ProcessGroup
from crib_agents.training.games import TrainingGames
from crib_agents.training.league import League
from crib_agents.training.muon import Muon
from crib_env.agent import Agent
from crib_env.encoders import get_encoder
from crib_env.model import Model

# What the run's seed is used for.
WEIGHTS, DEALS, LEAGUE, UPDATES, CURVES, SELECTION = range(6)


def seed_for(config: Config, *purpose: int) -> int:
    return int(np.random.SeedSequence(config.seed, spawn_key=purpose).generate_state(1)[0])


class LeanBuffer(MaskableRolloutBuffer):
    """SB3's buffer without the copies of the observations that it makes to clear, flatten and batch them."""

    def reset(self) -> None:
        if hasattr(self, "observations"):
            self.pos, self.full = 0, False
        else:
            super().reset()

    def get(self, batch_size: int | None = None) -> Any:
        arrays = self.observations, self.actions, self.values, self.log_probs, self.advantages, self.returns
        tensors = [torch.from_numpy(array).flatten(0, 1) for array in (*arrays, self.action_masks)]
        # Neighbouring rows are different games at one moment, so a run of them is as good as a random draw.
        starts = range(0, len(tensors[0]), batch_size or len(tensors[0]))
        for start in np.random.permutation(starts):
            yield MaskableRolloutBufferSamples(
                *(t[start : start + starts.step].to(self.device) for t in tensors)
            )


class LeanPPO(MaskablePPO):
    def _update_info_buffer(self, infos: Any, dones: Any = None) -> None:
        """The training games fill no `info`, so a Python loop over each is wasted."""


class Learner:
    """Everything that decides the next weights: the network, the optimiser, the games and the league."""

    def __init__(
        self,
        config: Config,
        fixed: Mapping[str, Agent],
        ranks: ProcessGroup,
        device: torch.device,
        model: Model | None = None,
    ) -> None:
        self.config, self.ranks = config, ranks
        self.updates = 0
        self.total_updates = -(-config.steps // (config.rollout * ranks.size))
        self.total_steps = self.total_updates * config.rollout * ranks.size
        self.games = TrainingGames(config, model)
        self.league = League(config.opponents, fixed, config.league, config.env.games)
        self.network = NETWORKS[config.network.kind](
            get_encoder(config.env.observation), config.network.width
        )

        ppo = config.ppo
        torch.manual_seed(seed_for(config, WEIGHTS))
        self.ppo = LeanPPO(
            ActorCritic,
            self.games,
            n_steps=ppo.rollout_steps,
            batch_size=ppo.batch_size,
            n_epochs=ppo.epochs,
            gamma=ppo.gamma,
            gae_lambda=ppo.gae_lambda,
            clip_range=ppo.clip_range,
            vf_coef=ppo.value_weight,
            max_grad_norm=np.inf,  # see _before_step
            rollout_buffer_class=LeanBuffer,
            policy_kwargs={
                "network": self.network,
                "device": device,
                "net_arch": [],
                "optimizer_class": Muon,
                "optimizer_kwargs": {"matrices": ppo.optimizer == "muon", "weight_decay": ppo.weight_decay},
            },
            device=device,
        )
        actor_critic: Any = self.ppo.policy
        self.layers = actor_critic.layers
        self.optimizer = actor_critic.optimizer
        self.optimizer.register_step_pre_hook(self._before_step)
        self.ppo.set_logger(Logger(None, []))
        self.games.seed(seed_for(config, DEALS, ranks.rank))
        _, self._callback = self.ppo._setup_learn(config.steps)

    @property
    def steps(self) -> int:
        return self.updates * self.config.rollout * self.ranks.size

    def policy(self) -> Policy:
        """A copy of the weights as they are now."""
        return Policy(self.network, self.layers.export(), self.games.model, self.steps)

    def update(self) -> dict[str, float]:
        """Gather one rollout and learn from it. Returns figures for the curves."""
        config, ppo, settings = self.config, self.ppo, self.config.ppo
        seed = seed_for(config, UPDATES, self.updates, self.ranks.rank)
        torch.manual_seed(seed)
        np.random.seed(seed)  # for the order of the batches
        done = self.updates / self.total_updates
        ppo.ent_coef = settings.entropy + done * (settings.final_entropy - settings.entropy)
        ppo.lr_schedule = lambda _: (
            settings.learning_rate + done * (settings.final_learning_rate - settings.learning_rate)
        )

        shared = np.random.default_rng(seed_for(config, LEAGUE, self.updates))  # the same on every rank
        opponents = self.league.opponents(self.policy(), self.updates, shared)
        ppo._last_obs = self.games.seat(opponents, self.league.choice)
        ppo.collect_rollouts(self.games, self._callback, ppo.rollout_buffer, settings.rollout_steps)
        ppo.train()
        if not all(weight.isfinite().all() for weight in self.layers.parameters()):
            raise DivergedError("The weights are no longer finite.")

        results = self.league.snapshot_results(self.games.played, self.games.won)
        self.league.record(*self.ranks.total(results).tolist())
        self.updates += 1
        figures = {name: float(value) for name, value in ppo.logger.name_to_value.items()}
        del figures["train/n_updates"]  # SB3's own count starts again with each resume
        return figures | {"train/entropy": -figures["train/entropy_loss"]}

    def _before_step(self, *_: Any) -> None:
        """SB3 would clip each rank's own gradient. It is their average that must be clipped."""
        weights = list(self.layers.parameters())
        self.ranks.average_gradients(weights)
        torch.nn.utils.clip_grad_norm_(weights, self.config.ppo.max_grad_norm)
