"""The `structured` network, over the hand-made features."""

from typing import Any

from crib_agents.policy import inputs
from crib_agents.policy.network import Backend, Network
from crib_agents.policy.networks.layers import by_action, from_hidden, perceptron
from crib_env.encoders.feature_layout import BOARD_SIZE
from crib_env.jit import Array


class Structured(Network):
    """Scores every move with one small network, so what it learns of one move holds for the rest.

    A move's score depends on its own features and on a summary of the position. A linear path from the
    features to the score lets the first updates find "take the points".
    """

    def layers(self) -> dict[str, tuple[int, int]]:
        full, half, quarter = self.width, self.width // 2, self.width // 4
        return {
            "board": (quarter, BOARD_SIZE),
            "discard_1": (quarter, inputs.DISCARD_SIZE),
            "discard_out": (1, quarter),
            "discard_direct_out": (1, inputs.DISCARD_SIZE),
            "position_1": (full, inputs.BEST_DISCARD_AT),
            "position_2": (half, full),
            "card_1": (half, inputs.CARD_SIZE),
            **{f"card_{i}": (quarter, half if i == 2 else quarter) for i in range(2, self.depth + 1)},
            "card_out": (1, quarter if self.depth > 1 else half),
            "card_direct_out": (1, inputs.CARD_SIZE),
            "critic_1": (half, inputs.DECISION_SIZE),
            "critic_2": (quarter, half),
            "critic_out": (1, quarter),
        }

    def prepare(self, b: Backend, views: Array, observations: Array) -> inputs.Inputs:
        return inputs.Inputs(*map(b.convert, inputs.arrange(observations)))

    def logits(self, b: Backend, x: inputs.Inputs) -> Any:
        d = len(x.discards)
        boards, plays = x.decisions[:d, :BOARD_SIZE], x.decisions[d:, : inputs.BEST_DISCARD_AT]
        return by_action(b, x, *self.move_scores(b, (boards, plays, x.discards, x.cards, x.card_owners)))

    def move_scores(self, b: Backend, rows: tuple[Any, ...]) -> tuple[Any, Any]:
        """A score for each row of the discards, and for each of the cards."""
        boards, plays, discards, cards, owners = rows
        board = b.linear("board", boards)
        hidden = b.linear("discard_1", discards) + board[:, None]
        by_discard = b.linear("discard_out", b.relu(hidden)) + b.linear("discard_direct_out", discards)

        position = b.relu(b.linear("position_1", plays))
        hidden = b.linear("card_1", cards)
        hidden += b.take(b.linear("position_2", position), owners)
        by_card = from_hidden(b, "card", hidden, self.depth) + b.linear("card_direct_out", cards)
        return by_discard[..., 0], by_card[..., 0]

    def values(self, b: Backend, x: inputs.Inputs) -> Any:
        values = b.zeros(len(x.rows))
        values[x.rows] = perceptron(b, "critic", x.decisions, 2)[:, 0]
        return values
