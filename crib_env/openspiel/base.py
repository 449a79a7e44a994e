"""What the two OpenSpiel games share. A state wraps one record of the engine, which applies every rule."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pyspiel

from crib_env.core.actions import N_ACTIONS, legal_in_game
from crib_env.core.view import view_of
from crib_env.errors import CribError, IllegalMoveError
from crib_env.jit import Array, Record
from crib_env.rules import Rules, blank_games

CHANCE, TERMINAL = int(pyspiel.PlayerId.CHANCE), int(pyspiel.PlayerId.TERMINAL)


def game_type(short_name: str, long_name: str, defaults: Mapping[str, Any]) -> pyspiel.GameType:
    return pyspiel.GameType(
        short_name=short_name,
        long_name=long_name,
        dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
        chance_mode=pyspiel.GameType.ChanceMode.EXPLICIT_STOCHASTIC,
        information=pyspiel.GameType.Information.IMPERFECT_INFORMATION,
        utility=pyspiel.GameType.Utility.ZERO_SUM,
        reward_model=pyspiel.GameType.RewardModel.TERMINAL,
        max_num_players=2,
        min_num_players=2,
        provides_information_state_string=True,
        provides_information_state_tensor=True,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification=dict(defaults),
    )


def line(parts: Mapping[str, object]) -> str:
    """Each label with its value, leaving out those that are empty."""
    return "; ".join(f"{label} {value}" for label, value in parts.items() if value)


class EngineGame(pyspiel.Game):
    TYPE: pyspiel.GameType
    FIRST_ACTION: int  # the engine's action that this game numbers 0

    def __init__(
        self, params: dict[str, Any], rules: Rules, chance_outcomes: int, most_won: float, most_moves: int
    ) -> None:
        info = pyspiel.GameInfo(
            num_distinct_actions=N_ACTIONS - self.FIRST_ACTION,
            max_chance_outcomes=chance_outcomes,
            num_players=2,
            min_utility=-most_won,
            max_utility=most_won,
            utility_sum=0.0,
            max_game_length=most_moves,
        )
        super().__init__(self.TYPE, info, params)
        self.blank = blank_games(rules, 1)  # each new state begins with a copy

    def state_of(self, view: Record, key: int, player: int) -> "EngineState":
        """A state in which `player` is on turn and sees `view`. The hidden cards are drawn by `key`."""
        raise NotImplementedError

    def make_py_observer(self, kind: Any = None, params: Any = None) -> "Observer | None":
        """One player's observation or information state. None tells OpenSpiel that there is no such kind."""
        if not isinstance(kind, pyspiel.IIGObservationType):  # given no kind, OpenSpiel passes `params` first
            kind, params = pyspiel.IIGObservationType(perfect_recall=False), params or kind
        if params:
            raise CribError(f"This game's observers take no parameters, and were given {params!r:.60}.")
        if not kind.public_info or kind.private_info != pyspiel.PrivateInfoType.SINGLE_PLAYER:
            return None
        return Observer(self.new_initial_state(), kind.perfect_recall)

    def __reduce__(self) -> tuple[Any, ...]:
        """OpenSpiel's own pickle loses a Python game's attributes, and does not import its module."""
        return type(self), (self.get_parameters(),)


class EngineState(pyspiel.State):
    """Players are the engine's seats.

    OpenSpiel clones and serialises a state by its attributes, so they are few and cheap to copy.
    """

    def __init__(self, game: EngineGame) -> None:
        super().__init__(game)
        self.core = game.blank.copy()  # one GAME record, in an array
        self.turn = CHANCE

    # What each game defines, besides OpenSpiel's `chance_outcomes`, `returns` and `_action_to_string`

    def apply_chance(self, outcome: int) -> None:
        """Check `outcome`, and apply it."""
        raise NotImplementedError

    def apply_move(self, action: int) -> None:
        """Apply a legal action of the player on turn."""
        raise NotImplementedError

    def next_turn(self) -> int:
        raise NotImplementedError

    def text(self, player: int, perfect_recall: bool) -> str:
        raise NotImplementedError

    def arrays(self, player: int, perfect_recall: bool) -> dict[str, Array]:
        """The named parts of a tensor."""
        raise NotImplementedError

    def redrawn(self, player: int, rng: np.random.Generator) -> "EngineState":
        raise NotImplementedError

    def agent_views(self) -> Array:
        """Equally likely views for an agent that takes the turn."""
        return self.views(self.turn)

    # OpenSpiel's interface

    def current_player(self) -> int:
        return self.turn

    def is_terminal(self) -> bool:
        return self.turn == TERMINAL

    def _legal_actions(self, player: int) -> list[int]:
        legal = legal_in_game(self.core[0], player) >> self.get_game().FIRST_ACTION
        return [action for action in range(N_ACTIONS) if legal >> action & 1]

    def _apply_action(self, action: int) -> None:
        if self.turn == CHANCE:
            self.apply_chance(action)
        elif self.turn != TERMINAL and action in self._legal_actions(self.turn):
            self.apply_move(action)
        else:
            raise self.illegal(action)
        self.turn = self.next_turn()

    def resample_from_infostate(self, player_id: int, probability_sampler: Any) -> "EngineState":
        """A state that `player_id` cannot tell from this one, with the hidden cards drawn afresh."""
        if player_id not in (0, 1) or self.turn == TERMINAL:
            raise CribError("resample_from_infostate needs player 0 or 1, and a game that is not over.")
        return self.redrawn(int(player_id), np.random.default_rng(int(probability_sampler() * 2**53)))

    def __str__(self) -> str:
        return "\n".join(self.text(player, False) for player in range(2))

    def __reduce__(self) -> tuple[Any, ...]:
        return _deserialized, (self.get_game(), self.serialize())

    # For both games

    def views(self, player: int) -> Array:
        """An array of the player's one view."""
        return view_of(self.core[0], player)

    def whose_turn(self) -> str:
        return f"; p{self.turn} to act" if self.turn >= 0 else ""

    def apply_all(self, actions: Iterable[int]) -> None:
        for action in actions:
            self.apply_action(action)

    def illegal(self, action: int) -> IllegalMoveError:
        return IllegalMoveError(
            f"Action {action} is illegal here. Choose from {self.legal_actions()!r:.300}."
        )


def _deserialized(game: EngineGame, text: str) -> EngineState:
    return game.deserialize_state(text)


class Observer:
    """OpenSpiel's interface for tensors and strings. `dict` holds named views of `tensor`."""

    def __init__(self, state: EngineState, perfect_recall: bool) -> None:
        self._perfect_recall, parts = perfect_recall, state.arrays(0, perfect_recall)
        ends = np.cumsum([part.size for part in parts.values()])
        self.tensor = np.zeros(ends[-1], np.float32)
        pieces = zip(parts.items(), np.split(self.tensor, ends[:-1]), strict=True)
        self.dict = {name: piece.reshape(part.shape) for (name, part), piece in pieces}

    def set_from(self, state: EngineState, player: int) -> None:
        for name, part in state.arrays(player, self._perfect_recall).items():
            self.dict[name][:] = part

    def string_from(self, state: EngineState, player: int) -> str:
        return state.text(player, self._perfect_recall)
