"""How many runs this machine can do at once."""

from collections.abc import Sequence

from crib_agents.solver.memory import free_memory
from crib_agents.training.config.schema import Config

# Bytes, rounded up from the peaks of the bundled configs: a run, and scoring by the equilibrium.
RUN, EQUILIBRIUM = 1.0e9, 1.2e9


def runs_that_fit(configs: Sequence[Config], equilibrium: bool) -> int:
    """As many as both the cores and the free memory allow, within a container's quotas, and at least one."""
    from loky import cpu_count  # only a sweep with no `workers` needs it

    threads = max(max(config.threads, config.env.threads) for config in configs)
    memory = max(_memory(config, equilibrium) for config in configs)
    return max(min(cpu_count() // threads, int(free_memory() / memory)), 1)


def _memory(config: Config, equilibrium: bool) -> float:
    scored = equilibrium or config.evaluation.equilibrium_deals > 0
    return RUN + EQUILIBRIUM * scored
