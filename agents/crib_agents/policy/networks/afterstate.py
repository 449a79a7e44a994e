"""The `afterstate` network, which is `champion-2`'s."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from crib_agents.policy import afterstate_features, afterstates
from crib_agents.policy.network import Backend, Network
from crib_agents.policy.networks.layers import by_action, residual
from crib_env.encoders import FEATURES
from crib_env.jit import Array


class ExtraInputs(Protocol):
    """Numbers that an `Afterstate` network over `features` reads at the end of each of its rows."""

    @property
    def name(self) -> str: ...
    @property
    def sizes(self) -> tuple[int, ...]: ...
    def fill(self, x: afterstates.Afterstates, views: Array, observations: Array) -> None: ...
    def at_share(self, share: float) -> "ExtraInputs": ...


class Rows(NamedTuple):
    """`Afterstates` as a backend holds them, with the boards apart."""

    discard_boards: Any
    play_boards: Any
    plays: Any
    discards: Any
    cards: Any
    card_owners: Any
    rows: Any
    discard_places: Any
    card_places: Any

    @classmethod
    def of(cls, b: Backend, x: afterstates.Afterstates) -> "Rows":
        d = len(x.discards)
        moves = map(b.convert, (x.boards[:d], x.boards[d:], x.plays, x.discards, x.cards, x.card_owners))
        return cls(*moves, *map(b.convert, (x.rows, x.discard_places, x.card_places)))


@dataclass(frozen=True)
class Afterstate(Network):
    """Scores the position that each move leaves, from bare cards and, with `features`, from those too.

    Residual layers give each move a few OUTCOMES, which the position weighs. So "points for me" and
    "points for them" can be learned once, and traded off by the score.
    """

    OUTCOMES = 8

    extra: ExtraInputs | None = None

    def with_extra_inputs(self, share: float) -> Network:
        return replace(self, extra=self.extra and self.extra.at_share(share))

    @property
    def reads_observations(self) -> bool:
        return self.encoder is FEATURES

    @property
    def _depths(self) -> dict[str, int]:
        """The features say most of what a discard is worth, and there are 15 to score."""
        return {"discard": max(self.depth - self.reads_observations, 1), "card": self.depth}

    @property
    def _sizes(self) -> tuple[int, ...]:
        sizes = (afterstate_features if self.reads_observations else afterstates).SIZES
        return tuple(map(sum, zip(sizes, self.extra.sizes, strict=True))) if self.extra else sizes

    def layers(self) -> dict[str, tuple[int, int]]:
        board, play, *sizes = self._sizes
        width = self.width
        layers = {"discard_board": (width, board), "card_board": (width, board), "card_play": (width, play)}
        for (name, depth), size in zip(self._depths.items(), sizes, strict=True):
            layers |= {f"{name}_{i}": (width, size if i == 1 else width) for i in range(1, depth + 1)}
            layers |= {f"{name}_position": (width, width), f"{name}_weights": (self.OUTCOMES, width)}
            layers |= {f"{name}_out": (self.OUTCOMES, width), f"{name}_direct_out": (self.OUTCOMES, size)}
        return layers | {"critic_board": (32, board), "critic_play": (32, play), "critic_out": (1, 32)}

    def prepare(self, b: Backend, views: Array, observations: Array) -> Rows:
        if self.reads_observations:
            observations = np.ascontiguousarray(observations, np.float32)
            x = afterstate_features.with_features(views, observations, self._sizes)
            if self.extra:
                self.extra.fill(x, views, observations)
        else:
            x = afterstates.afterstates_of(views)
        return Rows.of(b, x)

    def logits(self, b: Backend, x: Rows) -> Any:
        return by_action(b, x, *self.move_scores(b, x))

    def move_scores(self, b: Backend, x: Rows) -> tuple[Any, Any]:
        """A score for each row of the discards, and for each of the cards."""
        board = b.linear("discard_board", x.discard_boards)
        play = b.linear("card_board", x.play_boards) + b.linear("card_play", x.plays)
        discards = self._scores(b, "discard", x.discards, board, lambda shared: shared[:, None])
        cards = self._scores(b, "card", x.cards, play, lambda shared: b.take(shared, x.card_owners))
        return discards, cards

    def _scores(
        self, b: Backend, name: str, moves: Any, position: Any, to_moves: Callable[[Any], Any]
    ) -> Any:
        position, hidden = b.relu(position), b.linear(f"{name}_1", moves)
        hidden += to_moves(b.linear(f"{name}_position", position))
        hidden = residual(b, name, hidden, self._depths[name])
        outcomes = b.linear(f"{name}_out", hidden) + b.linear(f"{name}_direct_out", moves)
        return (outcomes * to_moves(1 + b.linear(f"{name}_weights", position))).sum(-1) / self.OUTCOMES

    def values(self, b: Backend, x: Rows) -> Any:
        return critic(b, x)


def critic(b: Backend, x: Rows) -> Any:
    d, n, values = len(x.discard_places), len(x.rows), b.zeros(len(x.rows))
    discards = b.linear("critic_board", x.discard_boards)
    plays = b.linear("critic_board", x.play_boards) + b.linear("critic_play", x.plays)
    values[x.rows[:d]] = b.linear("critic_out", b.relu(discards))[:d, 0]
    values[x.rows[d:]] = b.linear("critic_out", b.relu(plays))[: n - d, 0]
    return values
