"""The built-in networks, by the names that `network.kind` gives them.

The actor and the critic share no weights. Layers whose names end in `out` start at zero.
"""

from collections.abc import Mapping

from crib_agents.policy.networks.afterstate import Afterstate
from crib_agents.policy.networks.mlp import Mlp
from crib_agents.policy.networks.scoring import Scoring
from crib_agents.policy.networks.structured import Structured
from crib_agents.policy.tables.network import Tables

NETWORKS: Mapping[str, type[Structured | Mlp | Afterstate | Scoring | Tables]] = {
    "tables": Tables,
    "structured": Structured,
    "mlp": Mlp,
    "afterstate": Afterstate,
    "scoring": Scoring,
}
