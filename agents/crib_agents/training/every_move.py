"""Learning from the value of every move of each decision, in place of the return of one.

The network's outputs estimate those values, in points, and it plays by their softmax at a low temperature.
There is no reward, no critic and no teacher. One update plays on in every game (`_play`), values the moves of
those decisions by play-outs (vine.py), and takes a gradient step on each minibatch of them (`losses`).

The games are cut into parts, which threads share out. The parts depend on the config alone, and their
gradients are summed in order, so any number of threads gives the same weights.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from math import gcd
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from crib_agents.policy.agent import PolicyAgent, draw_legal
from crib_agents.training.backend import ILLEGAL, TorchBackend, finite
from crib_agents.training.board import summaries
from crib_agents.training.learner import Learner, means_of
from crib_agents.training.vine import Lines, keys_of, value_moves
from crib_env.agent import Agent, Baseline
from crib_env.core.actions import masks_of
from crib_env.core.view import VIEW, VIEW_BYTES
from crib_env.envs.episodes import SLOT, SLOT_BYTES
from crib_env.envs.threads import on_threads, split
from crib_env.jit import Array

T = TypeVar("T")
MEAN_PENALTY = 0.01  # the weight in the loss of the square of the outputs' mean
PART = 4096  # the fewest decisions of a minibatch that are worth a thread
VIEWS_AT_ONCE = 3000  # in a play-out, so that the network's tensors stay in the processor's cache
LEAST_ENTROPY = 0.01  # points. The loss divides by the entropy bonus, so this stands in for a smaller one.
# A run plays at FIRST_HEAT times the policy's temperature at first, and cools over the share COOLING of it.
FIRST_HEAT, COOLING = 3.0, 0.75
STRAY = 0.02  # the share of a main line's cards that are laid at random, so that no line is left unknown


class Minibatch(NamedTuple):
    """The last three are as in `vine.Targets`."""

    old_outputs: Tensor  # (n, 28): the network's, when the decisions were made
    values: Tensor
    trust: Tensor
    weights: Tensor


class Losses(NamedTuple):
    """Means over the decisions, under the names that Stable-Baselines3 gives its curves."""

    policy_gradient_loss: Tensor
    value_loss: Tensor
    entropy: Tensor  # this and the rest are only for the curves
    approx_kl: Tensor
    clip_fraction: Tensor

    def total(self, value_weight: float) -> Tensor:
        return self.policy_gradient_loss + value_weight * self.value_loss


def losses(outputs: Tensor, batch: Minibatch, entropy_bonus: float, clip_range: float) -> Losses:
    """For one decision, let z be the outputs, Q the moves' values and T the entropy bonus, all in points.

    With the policy p = softmax(z / T), and with z and Q each less their mean, the loss is

        - sum p(a) Q(a)  -  T H(p)  +  c sum (z(a) - Q(a))^2

    The first two terms are a policy gradient with an entropy bonus, summed over the moves instead of sampled.
    Since T log p is z less a constant, their gradient is that of PPO's clipped objective with the advantage
    Q - z. The third also teaches moves that the policy has given up. The gradient is 0 where z = Q.

    Nothing in that holds the mean of z, which would drift into the hundreds and leave too few digits for the
    differences. So the third term also has MEAN_PENALTY times the square of that mean.

    A move's probability is weighted by the trust in its value, so one with none counts for nothing. No move
    is sampled for the loss, so it needs no correction for games being played at another temperature.
    """
    n, prior = len(outputs), (batch.trust + 1e-30).log()
    log_probs, old_log_probs = (
        (z / entropy_bonus + prior).log_softmax(dim=1).clamp(min=ILLEGAL)
        for z in (outputs, batch.old_outputs)
    )
    old_probs, log_ratios = old_log_probs.exp(), log_probs - old_log_probs
    ratios, errors = log_ratios.exp(), batch.values - outputs
    advantages = _centred(errors.detach(), old_probs)
    clipped = torch.min(ratios * advantages, ratios.clamp(1 - clip_range, 1 + clip_range) * advantages)
    shares = batch.trust / batch.trust.sum(1, keepdim=True)
    spread = (batch.trust * _centred(errors, shares).square()).sum(1)
    squares = spread + MEAN_PENALTY * (shares * outputs).sum(1) ** 2
    return Losses(
        policy_gradient_loss=-(batch.weights @ (old_probs * clipped)).sum() / n,
        value_loss=batch.weights @ squares / n,
        entropy=-(old_probs * old_log_probs).sum() / n,
        approx_kl=-(old_probs * log_ratios.detach()).sum() / n,
        clip_fraction=(old_probs * ((ratios.detach() - 1).abs() > clip_range)).sum() / n,
    )


def _centred(x: Tensor, weights: Tensor) -> Tensor:
    """Less each row's weighted mean, since only the differences between moves matter."""
    return x - (x.detach() * weights).sum(dim=1, keepdim=True)


class LearnerAgent(Agent):
    """The network in training, as the player of the play-outs. That is where most of the time goes."""

    name, keyed = "the learner", True

    def __init__(self, learner: Learner, temperature: float) -> None:
        self.network, layers = learner.network.with_extra_inputs(0), learner.layers
        self.layers = layers.to_play() if isinstance(layers, TorchBackend) else layers
        self.statistics, self.temperature = learner.games.statistics, temperature

    def act(self, views: Array, keys: Array) -> Array:
        outputs = [self.outputs(views[at : at + VIEWS_AT_ONCE]) for at in range(0, len(views), VIEWS_AT_ONCE)]
        return self.choose(np.concatenate(outputs), masks_of(views), keys)

    @torch.no_grad()
    def outputs(self, views: Array) -> Array:
        inputs = self.network.prepare(self.layers, views, self.network.observe(views, self.statistics))
        return finite(self.network.logits(self.layers, inputs))

    def choose(self, outputs: Array, masks: Array, keys: Array) -> Array:
        return draw_legal(outputs / np.float32(self.temperature), masks, (keys + 0.5) / 2**32)[0]


class EveryMoveLearner(Learner):
    temperature: float

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        games, size = self.config.env.games, self.config.ppo.batch_size
        self.temperature = self.config.signal.temperature
        # A user's module or agent may keep state, or draw from a global generator, so it gets one thread.
        built_in = isinstance(self.layers, TorchBackend)
        n = gcd(games, size, 2 ** max((size // PART).bit_length() - 1, 0)) if built_in else 1
        opponents = [self.agents[name] for name in self.league.names if name in self.agents]
        stateless = all(agent.keyed and isinstance(agent, Baseline | PolicyAgent) for agent in opponents)
        self._threads = self.config.env.threads if stateless else 1
        self._parts, self._layers = split(games, n), [self.layers, *(self.layers.twin() for _ in range(1, n))]
        self._minibatches = [self.minibatches_of(part, size // n) for part in self._parts]
        self._targets: list[Sequence[Array]] = []  # by part: the arrays of a `Minibatch`, by [step, game]

    def _collect(self, rng: np.random.Generator) -> None:
        heat = FIRST_HEAT ** max(1 - self.updates / (COOLING * self.total_updates), 0)
        player, key = LearnerAgent(self, heat * self.temperature), int(rng.integers(2**62))
        board, discards = self.board, self.config.signal.discards
        lines = self._play(player, rng)

        def targets_of(i: int) -> Sequence[Array]:
            part, self._minibatches[i].rng = lines.part(self._parts[i]), np.random.default_rng(key)
            targets = value_moves(part, self.games, player, board, discards, key + i)
            return np.where(targets.trust > 0, part.outputs, 0), *targets

        self._targets = self._each_part(targets_of)

    def _play(self, player: LearnerAgent, rng: np.random.Generator) -> Lines:
        """Make `ppo.rollout_steps` decisions in every game."""
        games, steps = self.games, []
        for step in range(self.config.ppo.rollout_steps):
            before = games.slots.view(SLOT_BYTES).copy(), games.views.view(VIEW_BYTES).copy()
            outputs = np.concatenate(self._each_part(partial(self._outputs, step, self.observations())))
            masks = games.action_masks()
            strays = ~masks[:, :1] & (rng.random((len(masks), 1)) < STRAY)
            actions = player.choose(outputs * ~strays, masks, keys_of(games.slots))
            after = games.play(actions).view(SLOT_BYTES)
            steps.append((*before, np.where(masks, outputs, -np.inf), actions, after))
        slots, views, outputs, actions, ends = map(np.stack, zip(*steps, strict=True))
        is_last = ends.view(SLOT)["done"].copy()
        self._ended = ends[is_last].view(SLOT)

        def finish_in_copies(i: int) -> None:
            going = self._parts[i].start + np.flatnonzero(~is_last[-1, self._parts[i]])
            ended = games.play_out(slots[-1, going].view(SLOT), actions[-1, going], player)
            ends[-1, going], is_last[-1, going] = ended.view(SLOT_BYTES), True

        self._each_part(finish_in_copies)
        for step in reversed(range(len(ends) - 1)):
            ends[step, ~is_last[step]] = ends[step + 1, ~is_last[step]]
        return Lines(slots.view(SLOT), views.view(VIEW), outputs, actions, ends.view(SLOT), is_last)

    @torch.no_grad()
    def _outputs(self, step: int, observations: Array, i: int) -> Array:
        """For the views of a part. Their inputs are kept, to learn from."""
        part = self._parts[i]
        inputs = self._minibatches[i].add(step, self.games.views[part], observations[part])
        return finite(self.network.logits(self.layers, inputs))

    def _learn(self, learning_rate: float, entropy: float) -> dict[str, float]:
        ppo, history = self.config.ppo, []
        self.optimizer.param_groups[0]["lr"] = learning_rate
        epochs = [
            chain.from_iterable(map(part.epoch, [arrays] * ppo.epochs))
            for part, arrays in zip(self._minibatches, self._targets, strict=True)
        ]
        for _ in range(ppo.epochs * self.config.rollout // ppo.batch_size):
            self.optimizer.zero_grad()
            history += self._each_part(partial(self._add_gradient, epochs, max(entropy, LEAST_ENTROPY)))
            for twin in self._layers[1:]:
                self.layers.take_gradients(twin)
            if self.has_strayed([figures["train/approx_kl"] for figures in history[-len(epochs) :]]):
                break
            self.optimizer.step()
        if self.board.learned:
            self.board.learn(np.concatenate(self.ranks.gather(summaries(self._ended))))
            self.read_board()
        for part in self._minibatches:
            part.clear()
        self._targets = []
        means = means_of(history)
        return means | {"train/entropy_loss": -means["train/entropy"], "train/learning_rate": learning_rate}

    def _add_gradient(self, epochs: Sequence[Iterator[Any]], entropy: float, i: int) -> dict[str, Tensor]:
        """That of a part's share of the next minibatch. Returns figures for the curves."""
        ppo, layers, share = self.config.ppo, self._layers[i], 1 / len(self._parts)
        inputs, targets = next(epochs[i])
        batch = Minibatch(*targets)
        outputs = self.network.logits(layers, self.network.narrowed(inputs, batch.trust > 0))
        terms = losses(outputs.float(), batch, entropy, ppo.clip_range)
        loss = terms.total(ppo.value_weight)
        (share * loss).backward()
        figures = {
            f"train/{name}": term.detach() for name, term in (terms._asdict() | {"loss": loss}).items()
        }
        return figures | self.add_extra_gradient(layers, self._minibatches[i], share)

    def _each_part(self, job: Callable[[int], T]) -> list[T]:
        return on_threads(job, range(len(self._parts)), self._threads)
