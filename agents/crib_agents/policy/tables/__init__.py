"""The layers of the `tables` network."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from crib_agents.policy.network import Backend, Network
from crib_agents.policy.parts import count_chances
from crib_agents.policy.rows import Layout, sum_rows
from crib_agents.policy.tables import encoding
from crib_agents.policy.tables import inputs as of
from crib_agents.policy.tables.encoding import Moves
from crib_env.core.actions import N_ACTIONS, masks_of
from crib_env.core.view import VIEW, VIEW_BYTES
from crib_env.envs.driver import OPPONENT_HAND
from crib_env.jit import Array
from crib_env.jit.intrinsics import LANES

OUTCOMES = 16
BELIEF_GAIN = 8.0  # on the belief's logits, so that it learns faster than the policy that reads it
_SUM = np.ones(LANES, np.float32)  # a product with this is several times quicker than `sum`


class MoveKind(NamedTuple):
    """A kind of move: the rows and the number of dense inputs, of a position and of a move."""

    position: Layout
    position_size: int
    move: Layout
    size: int


KINDS = {
    "discard": MoveKind(of.DISCARD_POSITION, of.POSITION_SIZE, of.DISCARD, of.DISCARD_SIZE),
    "card": MoveKind(of.CARD_POSITION, of.POSITION_SIZE + LANES, of.CARD, of.CARD_SIZE),
}


class Inputs(NamedTuple):
    n: int
    places: dict[str, Array]  # by the kind of move: the views that make one, if there are any
    moves: dict[str, Moves]  # with rows in place of facts
    belief_rows: Array | None
    possible: Array | None


@cache
def _chances() -> Array:
    """Stored by the count, since most positions read only its mean. That part then stays in the cache."""
    return np.asfortranarray(count_chances())


def belief_of(logits: Any, possible: Any, exp: Callable[[Any], Any] = np.exp) -> Any:
    """Each rank's share of the opponent's hand: its unseen cards, reweighted by what the play has shown."""
    weights = possible * exp((BELIEF_GAIN * logits).clip(-20, 20))
    return weights / (weights @ _SUM + of.TINY**2)[:, None]


class Tables(Network):
    """Its first layers are sums of table rows, which makes it cheap enough to learn from self-play alone.

    A move's layers give a few OUTCOMES, and its position says what each is worth. So what is learned about
    the cards holds at every score. In the play, a *belief* about the opponent's ranks weighs their replies.
    That is a softmax over summed rows, which learns from the hidden cards and not from the policy's loss.
    """

    @property
    def reads_observations(self) -> bool:
        return False

    @property
    def reads_labels(self) -> bool:
        return True

    def layers(self) -> dict[str, tuple[int, int]]:
        width, layers = self.width, dict[str, tuple[int, int]]()
        for kind, (_, position, _, size) in KINDS.items():
            layers |= {f"{kind}_position": (width, position), f"{kind}_context": (width, width)}
            layers |= {f"{kind}_{i}": (width, size if i == 1 else width) for i in range(1, self.depth + 1)}
            layers |= {f"{kind}_out": (OUTCOMES, width), f"{kind}_direct_out": (OUTCOMES, size)}
            layers |= {f"{kind}_weights": (OUTCOMES, width)}
            layers |= {f"{kind}_critic": (32, position), f"{kind}_critic_out": (1, 32)}
        return layers

    def row_tables(self) -> dict[str, tuple[int, int]]:
        tables, width = {"belief_rows": (of.BELIEF.size, LANES)}, self.width + -self.width % LANES
        for kind, (position, _, move, _) in KINDS.items():
            tables |= {f"{kind}_rows": (move.size, width), f"{kind}_position_rows": (position.size, width)}
        return tables

    def constants(self) -> dict[str, tuple[int, ...]]:
        return dict(of.CONSTANTS)

    def prepare(self, b: Backend, views: Array, observations: Array) -> Inputs:
        masks, places, moves, rows, possible = masks_of(views), {}, {}, None, None
        known = b.numbers("outlook"), b.numbers("worth"), _chances()
        for kind, chosen in (("discard", masks[:, 0]), ("card", views["starter"] >= 0)):
            if not len(at := np.flatnonzero(chosen)):
                continue
            some = views.view(VIEW_BYTES)[at].view(VIEW)
            if kind == "discard":
                x = encoding.discards(some, *known)
            else:
                facts, possible = encoding.readings(some)
                rows = of.BELIEF.rows(facts)
                x = encoding.cards(
                    some, belief_of(sum_rows(b.numbers("belief_rows"), rows), possible), *known
                )
                x = x._replace(position_facts=np.concatenate([x.position_facts, facts]))
            places[kind] = at
            moves[kind] = Moves(
                KINDS[kind].position.rows(x.position_facts),
                b.convert(x.position_inputs),
                KINDS[kind].move.rows(x.facts),
                b.convert(x.inputs),
                b.convert(x.owners),
                b.convert(at[x.owners] * N_ACTIONS + x.actions),
            )
        return Inputs(len(views), places, moves, rows, possible)

    def narrowed(self, x: Inputs, wanted: Any) -> Inputs:
        def narrow(m: Moves) -> Moves:
            at = wanted.ravel()[m.actions].nonzero()[:, 0]
            inputs, owners, actions = (each.index_select(0, at) for each in (m.inputs, m.owners, m.actions))
            return m._replace(facts=m.facts.take(at.cpu(), 1), inputs=inputs, owners=owners, actions=actions)

        return x._replace(moves={kind: narrow(moves) for kind, moves in x.moves.items()})

    def logits(self, b: Backend, x: Inputs) -> Any:
        logits = b.zeros(x.n * N_ACTIONS)
        for kind, moves in x.moves.items():
            logits[moves.actions] = self.scores(b, kind, moves)
        return logits.reshape(x.n, N_ACTIONS)

    def scores(self, b: Backend, kind: str, x: Moves) -> Any:
        """One for each move."""
        position = b.linear(f"{kind}_position", x.position_inputs)
        position += b.sum_rows(f"{kind}_position_rows", x.position_facts)[:, : self.width]
        position = b.relu(position)
        hidden = b.linear(f"{kind}_1", x.inputs)
        hidden += b.sum_rows(f"{kind}_rows", x.facts)[:, : self.width]
        hidden += b.take(b.linear(f"{kind}_context", position), x.owners)
        for i in range(2, self.depth + 1):
            hidden = b.linear(f"{kind}_{i}", b.relu(hidden))
        outcomes = b.linear(f"{kind}_out", b.relu(hidden))
        outcomes += b.linear(f"{kind}_direct_out", x.inputs)
        weights = (1 + b.linear(f"{kind}_weights", position)) / 4
        return (outcomes * b.take(weights, x.owners)) @ b.convert(_SUM)

    def values(self, b: Backend, x: Inputs) -> Any:
        values = b.zeros(x.n)
        for kind, moves in x.moves.items():
            hidden = b.relu(b.linear(f"{kind}_critic", moves.position_inputs))
            values[b.convert(x.places[kind])] = b.linear(f"{kind}_critic_out", hidden)[:, 0]
        return values

    def extra_losses(self, b: Backend, x: Inputs, labels: Any) -> dict[str, Any]:
        """The cross-entropy of the belief, for each card that the opponent holds."""
        if x.belief_rows is None or x.possible is None:
            return {}
        held = labels[b.convert(x.places["card"]), OPPONENT_HAND].reshape(-1, 13, 4).sum(2)
        logits = BELIEF_GAIN * b.sum_rows("belief_rows", x.belief_rows).float()
        logits = logits + b.convert(np.log(x.possible + of.TINY**2))
        return {"belief": -(held * logits.log_softmax(1)[:, :13]).sum() / x.n}
