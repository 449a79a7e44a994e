"""Cribbage agents: open, make, train, measure and consult them. docs/reference.md lists these functions.

Each loads on first use, so that importing this package costs nothing and only training imports torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from crib_agents.analysis.advice import advise as advise
    from crib_agents.analysis.review import review as review
    from crib_agents.arena.evaluation import evaluate as evaluate
    from crib_agents.arena.evaluation import tournament as tournament
    from crib_agents.benchmarking import benchmark as benchmark
    from crib_agents.exploiter import exploit as exploit
    from crib_agents.exploiter.pegging_loss import equilibrium_loss as equilibrium_loss
    from crib_agents.exporter import export as export
    from crib_agents.players.specs import load as load
    from crib_agents.players.wrapped import save as save
    from crib_agents.players.wrapped import wrap as wrap
    from crib_agents.sweeps import sweep as sweep
    from crib_agents.training.run import train as train

_HOMES = {
    "advise": "analysis.advice",
    "benchmark": "benchmarking",
    "equilibrium_loss": "exploiter.pegging_loss",
    "evaluate": "arena.evaluation",
    "exploit": "exploiter",
    "export": "exporter",
    "load": "players.specs",
    "review": "analysis.review",
    "save": "players.wrapped",
    "sweep": "sweeps",
    "tournament": "arena.evaluation",
    "train": "training.run",
    "wrap": "players.wrapped",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
