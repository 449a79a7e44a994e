"""The `equilibrium` agent."""

from crib_agents.solver.solution import solution_of
from crib_agents.solver.strategy import StrategyAgent
from crib_env.agent import Baseline
from crib_env.envs.pegging.game import FULL_GAME


class EquilibriumAgent(StrategyAgent):
    """Pegs by the equilibrium, and discards as `heuristic` does. It ignores the board."""

    name = "equilibrium"

    def __init__(self) -> None:
        super().__init__(solution_of(FULL_GAME).strategy, Baseline("heuristic"))
