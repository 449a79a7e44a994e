"""The flags of `crib train`."""

from crib_agents.cli.flags import Json as JsonOption
from crib_agents.cli.flags import OptionalSeed as OptionalSeedOption
from crib_agents.cli.flags import Trust as TrustOption
from crib_agents.cli.flags import print_json

__all__ = ["JsonOption", "OptionalSeedOption", "TrustOption", "print_json"]
