"""The opponent that advice expects: one of the two kinds of player, or any agent."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache

from crib_agents.players.panel import PANEL, member
from crib_agents.players.specs import AgentLike, opened
from crib_env.agent import Agent, Baseline
from crib_env.errors import CribError
from crib_env.jit import Array
from crib_env.model.results import measured_results

PLAYED_BY = {"strong": "champion", "ordinary": "heuristic"}  # each kind of player, in roll-outs


@dataclass(frozen=True, eq=False)
class ExpectedOpponent:
    """Only the two kinds have board values. A `given` agent borrows those of a kind."""

    kind: str
    given: Agent | None = None

    @property
    def name(self) -> str:
        return self.kind if self.given is None else self.given.name

    @property
    def agent(self) -> Agent:
        return member(PLAYED_BY[self.kind]) if self.given is None else self.given

    @property
    def results(self) -> Array:
        """The board values: see `crib_env.model.results`."""
        return measured_results(self.kind)


KINDS = {kind: ExpectedOpponent(kind) for kind in PLAYED_BY}
STRONG, ORDINARY = KINDS.values()


@cache
def panel() -> list[ExpectedOpponent]:
    """Those against whom a move must be better to displace the champion's: both kinds, and then others."""
    others = (name for name in PANEL if name not in PLAYED_BY.values())
    return [*KINDS.values(), *(ExpectedOpponent(PANEL[name], member(name)) for name in others)]


@contextmanager
def expecting(against: AgentLike, *, trust_pickle: bool = False) -> Iterator[ExpectedOpponent]:
    """`against` is a kind, an agent or its name. A baseline counts as ordinary, and any other as strong."""
    if isinstance(against, str) and against.lower() in KINDS:
        yield KINDS[against.lower()]
        return
    with ExitStack() as stack:
        try:
            agent = stack.enter_context(opened(against, trust_pickle=trust_pickle))
        except CribError as error:
            named = os.fspath(against) if isinstance(against, os.PathLike) else against
            raise CribError(
                f"Cannot expect the opponent {named!r:.60}: give {', '.join(KINDS)} or an agent. {error}"
            ) from None
        yield ExpectedOpponent(ORDINARY.kind if isinstance(agent, Baseline) else STRONG.kind, agent)
