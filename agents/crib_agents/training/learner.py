"""MaskablePPO, set up from a config and taken one update at a time.

Each update seeds every generator from the run's seed and its own number, so a checkpoint need hold none.
"""

from collections.abc import Mapping
from typing import Any, cast

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger

from crib_agents.policy.file import Policy
from crib_agents.policy.network import NETWORKS
from crib_agents.training.actor_critic import ActorCritic, DivergedError, TorchBackend, pick_precision
from crib_agents.training.config import Config
from crib_agents.training.distributed import ProcessGroup
from crib_agents.training.games import TrainingGames
from crib_agents.training.league import League
from crib_agents.training.muon import Muon
from crib_agents.training.rollouts import Rollout
from crib_env.agent import Agent
from crib_env.encoders import get_encoder
from crib_env.model import Model

# What the run's seed is used for.
WEIGHTS, DEALS, LEAGUE, UPDATES, CURVES, SELECTION = range(6)


def seed_for(config: Config, *purpose: int) -> int:
    return int(np.random.SeedSequence(config.seed, spawn_key=purpose).generate_state(1)[0])


class _NoBuffer:
    """MaskablePPO makes its buffer as it is built. The learner then hands it a `Rollout`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        pass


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
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed_for(config, WEIGHTS))
            self.layers = TorchBackend(self.network, device, pick_precision(config.precision, device))
        self.ppo = MaskablePPO(
            ActorCritic,
            self.games,
            n_steps=ppo.rollout_steps,
            batch_size=ppo.batch_size,
            n_epochs=ppo.epochs,
            clip_range=ppo.clip_range,
            vf_coef=ppo.value_weight,
            max_grad_norm=np.inf,  # see _before_step
            rollout_buffer_class=cast(Any, _NoBuffer),
            policy_kwargs={
                "network": self.network,
                "layers": self.layers,
                "net_arch": [],
                "optimizer_class": Muon,
                "optimizer_kwargs": {"matrices": ppo.optimizer == "muon", "weight_decay": ppo.weight_decay},
            },
            device=device,
        )
        self.actor = cast(ActorCritic, self.ppo.policy)
        self.rollout = Rollout(
            ppo.rollout_steps, config.env.games, ppo.batch_size, self.actor.prepare, device
        )
        self.ppo.rollout_buffer = cast(Any, self.rollout)
        self.optimizer = self.actor.optimizer
        self._weights = list(self.layers.parameters())
        self.optimizer.register_step_pre_hook(self._before_step)
        self.ppo.set_logger(Logger(None, []))
        self.games.seed(seed_for(config, DEALS, ranks.rank))
        self.games.reset()

    @property
    def steps(self) -> int:
        return self.updates * self.config.rollout * self.ranks.size

    def policy(self) -> Policy:
        """A copy of the weights as they are now."""
        return Policy(self.network, self.layers.export(), self.games.model, self.steps)

    def update(self) -> dict[str, float]:
        """Gather one rollout and learn from it. Returns figures for the curves."""
        config, ppo, settings = self.config, self.ppo, self.config.ppo
        self.rollout.rng = np.random.default_rng(seed_for(config, UPDATES, self.updates, self.ranks.rank))
        done = self.updates / self.total_updates
        ppo.ent_coef = settings.entropy + done * (settings.final_entropy - settings.entropy)
        ppo.lr_schedule = lambda _: (
            settings.learning_rate + done * (settings.final_learning_rate - settings.learning_rate)
        )

        shared = np.random.default_rng(seed_for(config, LEAGUE, self.updates))  # the same on every rank
        opponents = self.league.opponents(self.policy(), self.updates, shared)
        self.games.seat(opponents, self.league.choice)
        self._gather()
        ppo.train()
        if not all(weight.isfinite().all() for weight in self._weights):
            raise DivergedError("The weights are no longer finite.")

        results = self.league.snapshot_results(self.games.played, self.games.won)
        self.league.record(*self.ranks.total(results).tolist())
        self.updates += 1
        figures = {name: float(value) for name, value in ppo.logger.name_to_value.items()}
        del figures["train/n_updates"]  # SB3's own count starts again with each resume
        return figures | {"train/entropy": -figures["train/entropy_loss"]}

    def _gather(self) -> None:
        games, rollout, settings = self.games, self.rollout, self.config.ppo
        self.actor.set_training_mode(False)
        for step in range(settings.rollout_steps):
            seats, made = (
                games.seats(),
                self.actor.decide(games.observations(), games.action_masks(), rollout.rng),
            )
            rollout.add(step, made, seats, *games.play(made.actions))
        values = self.actor.values_of(games.observations())
        rollout.finish(games.seats(), values, settings.gamma, settings.gae_lambda)

    def _before_step(self, *_: Any) -> None:
        """SB3 would clip each rank's own gradient. It is their average that must be clipped."""
        self.ranks.average_gradients(self._weights)
        torch.nn.utils.clip_grad_norm_(self._weights, self.config.ppo.max_grad_norm, foreach=True)
