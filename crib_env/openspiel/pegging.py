"""`python_cribbage_pegging`: the play game of `Pegging-v0` and the solver. Player 0 is the pone."""

from collections.abc import Mapping, Sequence
from functools import cache
from math import comb
from typing import Any

import numpy as np

from crib_env.cards import DECK, RANKS
from crib_env.core import engine
from crib_env.core.actions import N_DISCARDS, card_for
from crib_env.core.deck import HAND_INDEX, HANDS, NO_CARD
from crib_env.envs.pegging import FORFEIT
from crib_env.envs.play_game import N_RANKS, PlayGame, observations_of, pegged_by
from crib_env.errors import CribError
from crib_env.jit import Array, Record
from crib_env.openspiel.base import CHANCE, TERMINAL, EngineGame, EngineState, game_type, line
from crib_env.rules import Rules
from crib_env.statistics import HAND_COPIES
from crib_env.statistics.board import DEALER, PONE, ROLES

DEFAULTS = {"ranks": RANKS, "hands": "kept"}
FILLINGS = 32  # draws of the suits, discards and starter, which an agent needs and this game lacks

# The ways to give one player `a` of a rank's four cards, and the other `b`: indexed [a, b].
_WAYS = np.array([[comb(4, a) * comb(4 - a, b) for b in range(5)] for a in range(5)])


@cache
def _deal_chances(play: PlayGame) -> tuple[Array, Array]:
    """The rows of HANDS that the pack allows, and the chance of each pair of them: [pone's, dealer's]."""
    rows = np.flatnonzero(play.keeps[PONE])
    chances = np.outer(*play.keeps[:, rows])
    for held in HAND_COPIES[rows].T:
        chances *= _WAYS[held[:, None], held]
    return rows, chances / chances.sum()


class PeggingGame(EngineGame):
    TYPE = game_type("python_cribbage_pegging", "Python Cribbage: the play", DEFAULTS)
    FIRST_ACTION = N_DISCARDS

    def __init__(self, params: Mapping[str, Any] | None = None) -> None:
        params = DEFAULTS | dict(params or {})
        self.play = PlayGame(params["ranks"].replace("_", ""), params["hands"])
        # OpenSpiel would read `ranks=456` back from the game's name as a number.
        if self.play.ranks.isdigit():
            params["ranks"] = "_".join(self.play.ranks)
        super().__init__(params, Rules(), len(HANDS), -FORFEIT, 8)
        engine.start_at(self.blank[0], DEALER, 0, 0)

    def new_initial_state(self) -> "PeggingState":
        return PeggingState(self)

    def max_chance_nodes_in_history(self) -> int:
        return 2

    def weights(self, player: int, other_hand: int | None) -> tuple[Array, Array]:
        """The hands that `player` may be dealt, and a new array of weights in proportion to their chances."""
        rows, chances = _deal_chances(self.play)
        chances = chances.T if player == PONE else chances
        if other_hand is None:
            return rows, chances.sum(axis=0)
        return rows, chances[rows.searchsorted(other_hand)].copy()

    def state_of(self, view: Record, key: int, player: int) -> "PeggingState":
        """The viewer's role settles which player it is."""
        return self.drawn_for(view, True, np.random.default_rng(key))

    def drawn_for(self, view: Record, on_turn: bool, rng: np.random.Generator) -> "PeggingState":
        """A state that agrees with the ranks of `view`. The other hand is drawn by the deal's own chances."""
        player, laid = int(view["dealer"]), view["plays"][: view["n_played"]] // 4
        mine, held = view["mine"][: len(laid)] == 1, _ranks(view["hand"])
        if not {*held, *laid} <= set(self.play.pack):
            raise CribError(
                f"This agent's OpenSpiel game has only the ranks {self.play.ranks}, and it was dealt others. "
                "Play it in Pegging-v0 with the same ranks."
            )
        own = int(HAND_INDEX[(*held, *laid[mine])])
        rows, weights = self.weights(1 - player, own)
        weights *= (HAND_COPIES[rows] >= np.bincount(laid[~mine], minlength=N_RANKS)).all(axis=1)
        while weights.any():  # a hand that would not have said the same goes is struck out
            drawn = rng.choice(len(rows), p=weights / weights.sum())
            weights[drawn], state = 0, self.new_initial_state()
            state.apply_all((own, rows[drawn]) if player == PONE else (rows[drawn], own))
            for rank, is_mine in zip(laid.tolist(), mine, strict=True):
                if (state.turn == player) != is_mine or rank not in state.legal_actions():
                    break
                state.apply_action(rank)
            else:
                if (state.turn == player) == on_turn and state.core["count"][0] == view["count"]:
                    return state
        raise CribError(f"No hand from the ranks {self.play.ranks} explains the opponent's play.")


class PeggingState(EngineState):
    """Its history is the pone's hand and the dealer's, as rows of HANDS, and then the ranks laid."""

    def chance_outcomes(self) -> list[tuple[int, float]]:
        hands = self.history()
        rows, weights = self.get_game().weights(len(hands), hands[0] if hands else None)
        chances = (weights / weights.sum()).tolist()
        return [(row, chance) for row, chance in zip(rows.tolist(), chances, strict=True) if chance]

    def apply_chance(self, outcome: int) -> None:
        hands = [*self.history(), outcome]
        if not (
            0 <= outcome < len(HANDS)
            and self.get_game().play.keeps[PONE, outcome]
            and HAND_COPIES[hands].sum(axis=0).max() <= 4
        ):
            raise self.illegal(outcome)
        if len(hands) == 2:  # suits, discards and the starter do not count, so any cards will do
            game, kept = self.core[0], _cards_of(HANDS[hands].ravel().tolist())
            spare = [card for card in range(len(DECK)) if card not in kept]
            engine.deal_cards(game)
            for seat in range(2):
                thrown = spare[2 * seat : 2 * seat + 2]
                game["dealt"][seat] = sorted(kept[4 * seat : 4 * seat + 4] + thrown)
                engine.discard(game, seat, *thrown)
            game["starter"] = spare[4]  # too low to be a jack
            engine.turn_starter(game)

    def apply_move(self, action: int) -> None:
        game = self.core[0]
        engine.lay(game, card_for(game, N_DISCARDS + action))

    def next_turn(self) -> int:
        game = self.core[0]
        if game["phase"] == engine.PLAY:
            return int(game["to_play"])
        return TERMINAL if game["n_played"] else CHANCE

    def returns(self) -> list[float]:
        game = self.core[0]
        net = pegged_by(game, PONE) - pegged_by(game, DEALER) if self.turn == TERMINAL else 0
        return [float(net), float(-net)]

    def _action_to_string(self, player: int, action: int) -> str:
        return f"Deal {_spelled(HANDS[action])}" if player == CHANCE else f"Lay {RANKS[action]}"

    def text(self, player: int, perfect_recall: bool) -> str:
        game = self.core[0]
        laid = zip(game["played_by"].tolist(), _ranks(game["plays"]), strict=False)
        parts = {
            f"p{player}": ROLES[player],
            "hand": _spelled(_ranks(game["held"][player])),
            "played": ", ".join(f"{'me' if seat == player else 'opp'} {RANKS[rank]}" for seat, rank in laid),
            "count": int(game["count"]),
        }
        return line(parts) + self.whose_turn()

    def arrays(self, player: int, perfect_recall: bool) -> dict[str, Array]:
        return {"observation": observations_of(self.views(player))[0]}

    def redrawn(self, player: int, rng: np.random.Generator) -> "PeggingState":
        if self.turn != CHANCE:
            return self.get_game().drawn_for(self.views(player)[0], self.turn == player, rng)
        state = self.get_game().new_initial_state()  # neither player looks until both hands are dealt
        if self.history():
            hands, chances = zip(*state.chance_outcomes(), strict=True)
            state.apply_action(rng.choice(hands, p=chances))
        return state

    def agent_views(self) -> Array:
        """As in `Pegging-v0`, the suits, discards and starter are random. They reveal nothing."""
        views, rng = self.views(self.turn).repeat(FILLINGS), np.random.default_rng(0)
        held, laid = _ranks(views["hand"][0]), _ranks(views["plays"][0])
        shuffled = rng.permuted(np.tile(np.arange(len(DECK)).reshape(N_RANKS, 4), (FILLINGS, 1, 1)), axis=2)
        packs, known = shuffled.reshape(FILLINGS, -1), _cards_of(held + laid)
        views["hand"][:, : len(held)] = np.sort(packs[:, known[: len(held)]])
        views["plays"][:, : len(laid)] = packs[:, known[len(held) :]]
        others = rng.permuted(np.delete(packs, known, axis=1), axis=1)
        views["discards"], views["starter"] = np.sort(others[:, :2]), others[:, 2]
        return views


def _cards_of(ranks: list[int]) -> list[int]:
    """Different cards with these ranks, each of the lowest suit that is left."""
    return [4 * rank + ranks[:i].count(rank) for i, rank in enumerate(ranks)]


def _ranks(cards: Array) -> list[int]:
    return [card // 4 for card in cards.tolist() if card != NO_CARD]


def _spelled(ranks: Sequence[int]) -> str:
    return "".join(RANKS[rank] for rank in ranks)
