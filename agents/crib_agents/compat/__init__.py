"""What only `champion-2`, and policies trained like it, need: a look-ahead among its inputs, and a rule.

A policy file names them, and `policy.file` finds them here by those names. Nothing else imports this package.
Every number is pinned.
"""

from crib_agents.compat.count_outs import CountOuts
from crib_agents.compat.look_ahead import LookAhead

INPUTS = {LookAhead.name: LookAhead()}
RULES = {CountOuts.name: CountOuts()}
