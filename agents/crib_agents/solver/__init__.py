"""The play game solved: its equilibrium, and how far any policy is from one. See docs/evaluation.md."""

from typing import Any

import numpy as np

from crib_agents.policy.adapter import PROBABILITIES, Adapter, is_module, is_sb3_algorithm, refuse_scaled
from crib_agents.solver.solution import Solution, memory_for, solution_of
from crib_agents.solver.strategy import Strategy, StrategyAgent
from crib_agents.solver.tabulate import tabulate_policy
from crib_agents.solver.tree import tree_of
from crib_env.agent import Baseline
from crib_env.cards import RANKS
from crib_env.envs.adapters import without_mask
from crib_env.envs.options import switch
from crib_env.envs.play_game import FULL_GAME, N_RANKS, OBSERVATION_SIZE, PlayGame, Policy
from crib_env.errors import CribError, flags_as_keywords
from crib_env.jit import Array

__all__ = ["exploitability", "solve"]
_WANTED = (
    f"A policy of Pegging-v0 takes observations of {OBSERVATION_SIZE} numbers, and gives {N_RANKS} for each. "
    "To measure an agent, or what crib_agents.wrap makes of a network of Cribbage-v0, use crib exploit."
)


def solve(*, ranks: str = RANKS, hands: str = "kept") -> Solution:
    """The equilibrium of `Pegging-v0` with these options, from the cache if it is there."""
    return solution_of(PlayGame(ranks, hands))


@flags_as_keywords
def exploitability(
    policy: Any,
    *,
    ranks: str = RANKS,
    hands: str = "kept",
    outputs: str | None = None,
    sample: bool | None = None,
    vec_normalize: Any = None,
) -> float:
    """The points a deal that a best response nets against `policy`, as the mean of both roles. It is exact.

    `policy(observations, masks)` takes batches from `Pegging-v0` with these options, in shapes (n, 202) and
    (n, 13), and returns a probability for each rank. It is called on this thread. Nothing has to be solved.

    `policy` may also be a torch module or a Stable-Baselines3 model of that game, and `outputs` is as in
    `wrap`. `sample` says whether it draws its moves, or plays the highest. A distribution is drawn from and a
    DQN is greedy by default; of bare logits, it must be said.
    """
    policy = _as_policy(policy, outputs, sample, vec_normalize)
    game = PlayGame(ranks, hands)
    with memory_for(tree_of(game.pack)):
        if isinstance(policy, Strategy) and policy.game == game:
            return policy.exploitability()
        return tabulate_policy(policy, game).exploitability()


def _as_policy(given: Any, outputs: str | None, sample: bool | None, normalizer: Any) -> Policy:
    """A function with none of the options is a policy as it is."""
    is_model, untried = is_sb3_algorithm(given), is_module(given)
    if not is_model and (isinstance(given, type) or not callable(given)):
        raise CribError(f"Give a function, a torch module or a model, not {given!r:.60}. {_WANTED}")
    if not (is_model or untried) and (outputs, sample, normalizer) == (None, None, None):
        return given
    adapter = Adapter(given, getattr(given, "__name__", type(given).__name__), outputs, normalizer)
    sample = None if sample is None else switch("sample", sample)
    if is_model:
        shape = without_mask(given.observation_space).shape
        if shape != (OBSERVATION_SIZE,) or getattr(given.action_space, "n", 0) != N_RANKS:
            raise CribError(f"This model was not trained on Pegging-v0 as it comes. {_WANTED}")
        normalized = adapter.normalizer is not None
        refuse_scaled(given, (0, 4), lambda seen: not (seen % 1).any(), normalized)

    def policy(observations: Array, masks: Array) -> Array:
        nonlocal untried
        if untried:
            try:
                adapter.try_module(observations, masks > 0)
            except CribError as error:
                raise CribError(f"{error} {_WANTED}") from error.__cause__
            untried = False
        mixes = adapter.outputs == PROBABILITIES or adapter.gives_distribution
        if sample is None and not (mixes or is_model or adapter.gives_actions):
            raise CribError(
                f"{adapter.name} gives logits or action values, which can be played in two ways. Pass "
                "sample=True to measure draws from their softmax, or sample=False for the highest."
            )
        chances = adapter.chances(observations, masks > 0)
        return chances if (mixes if sample is None else sample) else np.eye(N_RANKS)[chances.argmax(axis=1)]

    return policy


class EquilibriumAgent(StrategyAgent):
    """Pegs by the equilibrium, and discards as `heuristic` does. It ignores the board."""

    name = "equilibrium"

    def __init__(self) -> None:
        super().__init__(solution_of(FULL_GAME).strategy, Baseline("heuristic"))
