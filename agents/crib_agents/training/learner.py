"""What both learners share: the network, the optimiser, the games and the league, one update at a time.

Each update seeds every generator from the run's seed and its own number, so a checkpoint need hold none.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from enum import IntEnum
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from crib_agents.policy.adapter import blamed
from crib_agents.policy.file import RULES, Policy, built_in_network
from crib_agents.policy.network import Network
from crib_agents.policy.torch_module import torch_seeded
from crib_agents.training.backend import DivergedError, TorchBackend, pick_precision
from crib_agents.training.board import Board
from crib_agents.training.config import Config
from crib_agents.training.distributed import ProcessGroup
from crib_agents.training.games import League, TrainingGames
from crib_agents.training.optimizers import Muon, RowSteps
from crib_agents.training.user_module import UserModule
from crib_env.agent import Agent
from crib_env.core.view import VIEW
from crib_env.encoders import get_encoder
from crib_env.envs.driver import LABELS_SIZE
from crib_env.jit import Array
from crib_env.statistics import Statistics, default_statistics

# The share of training that has a network's extra inputs. Play-outs go without, so it must learn both ways.
EXTRA_INPUTS_SHARE = 0.75


class Stream(IntEnum):
    """What the run's seed is used for."""

    WEIGHTS, DEALS, LEAGUE, UPDATES, CURVES, SELECTION = range(6)


def seed_for(config: Config, stream: Stream, *more: int) -> int:
    return int(np.random.SeedSequence(config.seed, spawn_key=(stream, *more)).generate_state(1)[0])


class Learner(ABC):
    """Everything that decides the next weights. A method of learning adds `_collect` and `_learn`."""

    temperature: float | None = None  # of the policies that it makes

    def __init__(
        self,
        config: Config,
        fixed: Mapping[str, Agent],
        ranks: ProcessGroup,
        device: torch.device,
        statistics: Statistics | None = None,
        module: UserModule | None = None,
    ) -> None:
        """`module` is the network, if the config names a class of the user's."""
        self.config, self.ranks, self.device, ppo = config, ranks, device, config.ppo
        self.updates, self.average, self.agents = 0, Average(), fixed
        self._gradient_steps = 0  # in this update
        self.total_updates, self.total_steps = config.updates(ranks.size), config.total_steps(ranks.size)
        self.statistics = statistics or default_statistics()
        self.games = TrainingGames(config, self.statistics)
        self.games.seed(np.random.default_rng(seed_for(config, Stream.DEALS, ranks.rank)))
        self.league = League(config.opponents, fixed, config.league, config.env.games)

        shape, extras, precision = config.network, config.takes_extras, torch.float32
        self.rule = RULES[shape.rule] if shape.rule and extras else None
        self.network: Network
        self.layers: Any
        if module is None:
            encoder, inputs = get_encoder(config.env.observation), shape.inputs if extras else None
            self.network = built_in_network(shape.kind, encoder, shape.width, shape.depth, inputs)
            precision = pick_precision(config.precision, device)
            with torch_seeded(seed_for(config, Stream.WEIGHTS), device):
                self.layers = TorchBackend(self.network, device, precision)
        else:
            self.network, self.layers = module.network, module
        self._reads_labels = (self.network if module is None else module).reads_labels
        self._weights = [weight for weight in self.layers.parameters() if weight.requires_grad]
        matrices = ppo.optimizer == "muon"
        self.optimizer = Muon(self._weights, matrices, ppo.weight_decay, precision, self._before_step)
        self._rows = RowSteps(self.layers, self.optimizer, ranks) if self.network.row_tables() else None
        self.read_board()

    @abstractmethod
    def _collect(self, rng: np.random.Generator) -> None:
        """Play `ppo.rollout_steps` decisions in every game, and keep what is to be learned from them."""

    @abstractmethod
    def _learn(self, learning_rate: float, entropy: float) -> dict[str, float]:
        """Take the gradient steps of one update. Returns figures for the curves."""

    def update(self) -> dict[str, float]:
        """Collect one rollout and learn from it. Returns figures for the curves."""
        ppo, done = self.config.ppo, self.updates / self.total_updates
        seed = seed_for(self.config, Stream.UPDATES, self.updates, self.ranks.rank)
        league_seed = seed_for(self.config, Stream.LEAGUE, self.updates)  # the same on every rank
        rng, shared = np.random.default_rng(seed), np.random.default_rng(league_seed)
        # A user's module may draw on the global generators, as dropout does.
        with torch_seeded(seed, self.device) if isinstance(self.layers, UserModule) else nullcontext():
            self.league.choice, self._gradient_steps = self.league.seating(done), 0
            self.games.face(self.league.opponents(self.policy, self.updates, shared), self.league.choice)
            self.layers.eval()
            with torch.no_grad():
                self._collect(rng)
            self.layers.train()
            figures = self._learn(
                learning_rate=ppo.learning_rate + done * (ppo.final_learning_rate - ppo.learning_rate),
                entropy=ppo.entropy + done * (ppo.final_entropy - ppo.entropy),
            )
        if not all(weight.isfinite().all() for weight in self._weights):
            raise DivergedError("The weights are no longer finite.")

        results = self.league.snapshot_results(self.games.played, self.games.won)
        self.league.record(*np.sum(self.ranks.gather(results), axis=0).tolist())
        self.updates += 1
        if self.updates > self.total_updates * (1 - ppo.averaging):
            self.average.add(self.layers.export())
        else:
            self.average = Average()  # a run that was extended begins it again
        figures["train/gradient_steps"] = self._gradient_steps
        return figures | self.games.episodes.take() | self.league.figures()

    @property
    def steps(self) -> int:
        return self.updates * self.config.rollout * self.ranks.size

    @property
    def is_done(self) -> bool:
        return self.updates >= self.total_updates

    @cached_property
    def board(self) -> Board:
        """It is made on first use, since PPO needs it only for the `tables` network."""
        return Board(self.games, self.config.env.board == "learned", guess=self.config.start_from is None)

    def module(self) -> torch.nn.Module:
        """The network as a user would know it, in evaluation mode."""
        self.layers.eval()
        return self.layers.module if isinstance(self.layers, UserModule) else self.layers

    def prepare(self, views: Array, observations: Array) -> Any:
        """The network's inputs, as tensors."""
        return self.network.with_extra_inputs(EXTRA_INPUTS_SHARE).prepare(self.layers, views, observations)

    def observations(self) -> Array:
        """Of every game, if the network reads any."""
        reads = self.network.reads_observations
        return self.games.observations() if reads else np.empty((len(self.games.views), 0))

    def read_board(self) -> None:
        """Give the network what it reads of the board values."""
        for name in self.network.constants():
            self.layers.numbers(name)[:] = self.board.constants[name]

    def minibatches_of(self, games: slice, size: int) -> "Minibatches":
        """Somewhere to keep the positions of some of the `games`."""
        shape = self.config.ppo.rollout_steps, games.stop - games.start, size
        labels = partial(self.games.labels, games) if self._reads_labels else None
        return Minibatches(*shape, self.prepare, self.device, labels)

    def add_extra_gradient(self, layers: Any, batches: "Minibatches", share: float) -> dict[str, Tensor]:
        """Add that of the network's own losses on the latest of the `batches`, and return them by name."""
        losses = self.network.extra_losses(layers, *batches.labelled) if self._reads_labels else {}
        if any(loss.requires_grad for loss in losses.values()):
            module = self.config.network.module
            with blamed(module, "failed in the gradient of extra_loss") if module else nullcontext():
                (share * torch.stack(list(losses.values())).sum()).backward()
        return {f"extra_loss/{name}": loss.detach() for name, loss in losses.items()}

    def has_strayed(self, kls: Sequence[Tensor]) -> bool:
        """Whether the update must end before its next gradient step, by Stable-Baselines3's rule.

        `kls` are the divergences so far, on each part of the next minibatch. All the ranks decide alike.
        """
        target = self.config.ppo.target_kl
        if target is None or not self._gradient_steps:
            return False
        strayed = bool(np.mean(self.ranks.gather([kl.item() for kl in kls])) > 1.5 * target)
        if strayed and self._rows:
            self._rows.zero_grad()
        return strayed

    def policy(self) -> Policy:
        """A copy of the weights as they are now."""
        weights, statistics, rules = self.layers.export(), self.games.statistics, self.games.rules
        return Policy(self.network, weights, statistics, self.steps, self.temperature, self.rule, rules)

    def result(self) -> Policy:
        """The policy to judge and keep: with averaged weights, once the averaging has begun."""
        policy = self.policy()
        stored = self.network.packed(self.average.weights or policy.weights)  # rounded as its file will be
        return replace(policy, weights=self.network.unpacked(stored))

    def _before_step(self) -> None:
        """Before each step of the optimiser. It is the ranks' average gradient that must be clipped."""
        self._gradient_steps += 1
        if self._rows:
            rate, config = self.optimizer.param_groups[0]["lr"], self.config
            self._rows.step(rate, config.ppo.batch_size, config.env.threads)
        self.ranks.average_gradients(self._weights)
        torch.nn.utils.clip_grad_norm_(self._weights, self.config.ppo.max_grad_norm)


class Average:
    """Polyak averaging: the mean of the weights over a run's last updates has less noise than any one set."""

    def __init__(self, weights: Mapping[str, Array] | None = None, count: int = 0) -> None:
        self.weights, self.count = dict(weights or {}), count

    def add(self, weights: Mapping[str, Array]) -> None:
        """A tensor of whole numbers, which a user's module may hold, takes its latest value."""
        self.count += 1
        for name, new in weights.items():
            mean = self.weights.get(name, new)
            self.weights[name] = mean + (new - mean) / self.count if new.dtype.kind == "f" else new


class Minibatches:
    """Keeps the positions of one update, and deals them into minibatches.

    `prepare` turns views and their observations into a network's inputs. With `labels`, which gives the
    games' hidden cards as they are now, it keeps those too, apart from the inputs. `labelled` is then the
    inputs that it gave last, and their labels.
    """

    labelled: tuple[Any, Tensor]

    def __init__(
        self,
        steps: int,
        games: int,
        size: int,
        prepare: Callable[[Array, Array], Any],
        device: torch.device,
        labels: Callable[[], Array] | None = None,
    ) -> None:
        self._games, self._size, self._prepare, self._device = games, size, prepare, device
        self._by_step = size == games  # a minibatch is then one step, whose inputs can be used again
        self._kept: list[Any] = [None] * steps
        self._labels_now = labels
        self._labels = np.zeros((steps, games, LABELS_SIZE if labels else 0), np.bool_)
        self.rng = np.random.default_rng(0)  # for their order

    def add(self, step: int, views: Array, observations: Array) -> Any:
        """Keep one position from each game. Returns the network's inputs for them."""
        inputs = self._prepare(views, observations)
        self._kept[step] = inputs if self._by_step else (views.copy(), observations)
        if self._labels_now:
            self._labels[step] = self._labels_now()
            self._label(inputs, self._labels[step])
        return inputs

    def epoch(self, arrays: Sequence[Array]) -> Iterator[tuple[Any, list[Tensor]]]:
        """Each minibatch's inputs, with its rows of `arrays`, which are indexed by [step, game]."""
        steps, games = len(self._kept), self._games
        columns = [array.reshape(steps * games, *array.shape[2:]) for array in arrays]
        if self._by_step:
            batches = (
                (self._kept[s], slice(s * games, (s + 1) * games)) for s in self.rng.permutation(steps)
            )
        else:
            order = self.rng.permutation(steps * games).reshape(-1, self._size)
            batches = ((self._inputs_at(rows), rows) for rows in np.sort(order))
        for inputs, rows in batches:
            if self._labels_now:
                self._label(inputs, self._labels.reshape(steps * games, -1)[rows])
            yield inputs, [torch.as_tensor(column[rows], device=self._device) for column in columns]

    def clear(self) -> None:
        """Let go of the positions, which would add to the peak of memory as a checkpoint is written."""
        self._kept = [None] * len(self._kept)

    def _label(self, inputs: Any, labels: Array) -> None:
        self.labelled = inputs, torch.as_tensor(labels, dtype=torch.float32, device=self._device)

    def _inputs_at(self, rows: Array) -> Any:
        """`rows` are rising places in the flattened rollout."""
        steps, games = np.divmod(rows, self._games)
        parts = [[array[games[steps == s]] for array in self._kept[s]] for s in np.unique(steps)]
        views, observations = zip(*parts, strict=True)
        return self._prepare(np.concatenate(views, dtype=VIEW), np.concatenate(observations))


def means_of(history: Sequence[Mapping[str, Tensor]]) -> dict[str, float]:
    """For the curves: the mean of each figure, over the gradient steps that have it."""
    names = sorted(set().union(*history))
    return {
        name: torch.stack([each[name] for each in history if name in each]).mean().item() for name in names
    }
