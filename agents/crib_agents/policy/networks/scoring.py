"""The `scoring` network, which is `champion-3`'s. policy/scored.py makes its inputs."""

from collections.abc import Callable
from typing import Any

import numpy as np

from crib_agents.policy import scored
from crib_agents.policy.network import Backend, Network
from crib_agents.policy.networks.afterstate import Rows, critic
from crib_agents.policy.networks.layers import by_action, residual
from crib_env.jit import Array

# Constant matrices: one repeats 13 numbers for each fact of the replies, and one sums each fact over ranks.
_FOR_EACH_FACT = np.tile(np.eye(13, dtype=np.float32), scored.FACTS)
_OVER_RANKS = np.eye(scored.FACTS, dtype=np.float32).repeat(13, axis=0)


class Scoring(Network):
    """Like `Afterstate`, from the view and what the rules say that its cards score.

    Each set of ranks that is kept, thrown, laid or left has a learned embedding. The position weighs the 13
    ranks that may come in reply, which lets the network learn a belief about the opponent's hand.
    """

    OUTCOMES = 16

    @property
    def reads_observations(self) -> bool:
        return False

    @property
    def _branches(self) -> dict[str, tuple[int, int, int]]:
        """The inputs, width and depth of a move's layers. Discards get less, since there are 15 to score."""
        discard = scored.DISCARD_SIZE, self.width // 2, max(self.depth - 1, 1)
        return {"discard": discard, "card": (scored.CARD_SIZE, self.width, self.depth)}

    def layers(self) -> dict[str, tuple[int, int]]:
        full, board, play = self.width, scored.BOARD_SIZE, scored.PLAY_SIZE
        layers = {"card_play": (full, play), "belief_out": (13, full), "belief_direct_out": (13, play)}
        layers |= {"replies": (full, scored.FACTS), "replies_out": (self.OUTCOMES, scored.FACTS)}
        for name, (size, width, depth) in self._branches.items():
            layers |= {f"{name}_board": (full, board), f"{name}_position_2": (full, full)}
            layers |= {f"{name}_position": (width, full), f"{name}_weights": (self.OUTCOMES, full)}
            layers |= {f"{name}_{i}": (width, size if i == 1 else width) for i in range(1, depth + 1)}
            layers |= {f"{name}_out": (self.OUTCOMES, width), f"{name}_direct_out": (self.OUTCOMES, size)}
        return layers | {"critic_board": (32, board), "critic_play": (32, play), "critic_out": (1, 32)}

    def tables(self) -> dict[str, tuple[int, int, int]]:
        full, half = (2, scored.PART_ROWS, self.width), self.width // 2
        discards = {"kept": (2, scored.KEPT_ROWS, half), "thrown": (2, scored.THROWN_ROWS, half)}
        return discards | {"they_laid": full, "left": full}

    def prepare(self, b: Backend, views: Array, observations: Array) -> tuple[Rows, scored.Scored]:
        x, more = scored.scored(views)
        return Rows.of(b, x), scored.Scored(*map(b.convert, more))

    def logits(self, b: Backend, both: tuple[Rows, scored.Scored]) -> Any:
        return by_action(b, both[0], *self.move_scores(b, both))

    def move_scores(self, b: Backend, both: tuple[Rows, scored.Scored]) -> tuple[Any, Any]:
        x, more = both
        position = residual(b, "discard_position", b.linear("discard_board", x.discard_boards), 2)
        hidden = b.look_up("kept", more.kept) + b.look_up("thrown", more.thrown)
        discards = self._scores(b, "discard", x.discards, hidden, 0, position, lambda shared: shared[:, None])

        def to_cards(shared: Any) -> Any:
            return b.take(shared, x.card_owners)

        position = b.linear("card_board", x.play_boards) + b.linear("card_play", x.plays)
        position = residual(b, "card_position", position + b.look_up("they_laid", more.they_laid), 2)
        belief = b.relu(1 + b.linear("belief_out", position) + b.linear("belief_direct_out", x.plays))
        replies = (more.replies * to_cards(belief @ b.convert(_FOR_EACH_FACT))) @ b.convert(_OVER_RANKS)
        hidden = b.linear("replies", replies) + b.look_up("left", more.left)
        cards = self._scores(b, "card", x.cards, hidden, b.linear("replies_out", replies), position, to_cards)
        return discards, cards

    def _scores(
        self,
        b: Backend,
        name: str,
        moves: Any,
        hidden: Any,
        outcomes: Any,
        position: Any,
        to_moves: Callable[[Any], Any],
    ) -> Any:
        """`hidden` and `outcomes` are what a move's other inputs add to its first layer and its last."""
        hidden += b.linear(f"{name}_1", moves)
        hidden += to_moves(b.linear(f"{name}_position", position))
        hidden = residual(b, name, hidden, self._branches[name][2])
        outcomes = outcomes + b.linear(f"{name}_out", hidden) + b.linear(f"{name}_direct_out", moves)
        return (outcomes * to_moves(1 + b.linear(f"{name}_weights", position))).sum(-1) / self.OUTCOMES

    def values(self, b: Backend, both: tuple[Rows, scored.Scored]) -> Any:
        return critic(b, both[0])
