"""Our agents as OpenSpiel's policies and bots, and the other way round."""

from contextlib import suppress
from inspect import getattr_static
from typing import Any

import numpy as np
import pyspiel
from open_spiel.python.policy import Policy

from crib_env.agent import Agent, Baseline, draw, keys_for, one_hot
from crib_env.core.actions import masks_of
from crib_env.core.deck import NO_CARD
from crib_env.envs import play_game
from crib_env.errors import CribError, IllegalMoveError
from crib_env.jit import Array, Record
from crib_env.openspiel.base import EngineGame, EngineState
from crib_env.openspiel.pegging import PeggingGame


def to_policy(agent: Agent | play_game.Policy, game: pyspiel.Game) -> Policy:
    """An OpenSpiel policy for both players of `game`, which plays as `agent` does in a match.

    In the play game, `agent` may also be a function of the observations and masks of `Pegging-v0`.
    """
    _check_game(game)
    if not (isinstance(agent, Agent) or (callable(agent) and isinstance(game, PeggingGame))):
        raise CribError(
            f"Expected an agent, not {agent!r:.60}. crib_agents.load opens a name or a file, and "
            "crib_agents.wrap makes an agent of a function or a network."
        )
    return _AgentPolicy(agent, game)


def to_bot(agent: Agent | play_game.Policy, game: pyspiel.Game, seed: int | None = None) -> pyspiel.Bot:
    """An OpenSpiel bot for either player, which draws its moves from `to_policy(agent, game)`."""
    return _PolicyBot(to_policy(agent, game), seed)


def to_agent(player: Any, game: pyspiel.Game, name: str | None = None) -> Agent:
    """An agent that plays by an OpenSpiel policy or bot for `game`, or by a list of one for each player.

    For each move, `player` is given a state that is built from the agent's view, with the hidden cards drawn
    at random. A player of the play game only pegs, and `heuristic` discards for it.
    """
    _check_game(game)
    pair = list(player) if isinstance(player, list | tuple) else [player, player]
    if len(pair) != 2:
        raise CribError(f"Give one policy or bot, or one for each of the two players, not {len(pair)}.")
    for one in pair:
        if not (isinstance(one, pyspiel.Bot) or hasattr(one, "action_probabilities")):
            raise CribError(f"Expected an OpenSpiel policy or bot, not {one!r:.60}.")
        if isinstance(own := getattr(one, "game", None), pyspiel.Game) and str(own) != str(game):
            raise CribError(f"This policy is for {own}, not {game}. Give the game that it was made for.")
        if isinstance(one, pyspiel.ISMCTSBot):
            raise CribError(
                "OpenSpiel's C++ ISMCTSBot cannot resample a game that is written in Python. "
                "Use open_spiel.python.algorithms.ismcts.ISMCTSBot."
            )
    return _OpenSpielAgent(pair, game, name or type(pair[0]).__name__)


def _check_game(game: object) -> None:
    if not isinstance(game, EngineGame):
        raise CribError(
            f"Expected a game from pyspiel.load_game('python_cribbage') or 'python_cribbage_pegging', "
            f"not {game!r:.60}."
        )


class _AgentPolicy(Policy):
    def __init__(self, agent: Agent | play_game.Policy, game: EngineGame) -> None:
        super().__init__(game, [0, 1])
        self._agent = agent

    def action_probabilities(self, state: EngineState, player_id: int | None = None) -> dict[int, float]:
        if not isinstance(state, EngineState) or not isinstance(state.get_game(), type(self.game)):
            raise CribError(f"This policy is for {self.game}, and was given a state of another game.")
        if state.turn < 0 or player_id not in (None, state.turn):
            return {}
        legal = state.legal_actions()
        if len(legal) == 1:  # as in a match, an agent is not asked for a forced card
            return {legal[0]: 1.0}
        if isinstance(self._agent, Agent):
            by_view = self._agent.act_probabilities(state.agent_views())
            chances = np.mean(by_view, axis=0)[self.game.FIRST_ACTION :]
        else:
            observations = state.arrays(state.turn, False)["observation"][None]
            masks = np.array([state.legal_actions_mask()], bool)
            chances = play_game.checked_probabilities(self._agent, observations, masks)[0]
        chances = chances[legal].astype(np.float64)
        return dict(zip(legal, (chances / chances.sum()).tolist(), strict=True))


class _PolicyBot(pyspiel.Bot):
    """OpenSpiel's own `PolicyBot` is tied to one player, and gives up where only action 0 is legal."""

    def __init__(self, policy: Policy, seed: int | None) -> None:
        super().__init__()
        self._policy, self._rng = policy, np.random.default_rng(seed)

    def restart_at(self, state: EngineState) -> None:
        """It remembers nothing."""

    def provides_policy(self) -> bool:
        return True

    def get_policy(self, state: EngineState) -> list[tuple[int, float]]:
        return list(self._policy.action_probabilities(state).items())

    def step_with_policy(self, state: EngineState) -> tuple[list[tuple[int, float]], int]:
        policy = self.get_policy(state)
        action = pyspiel.sample_action(policy, self._rng.random())[0] if policy else pyspiel.INVALID_ACTION
        return policy, action

    def step(self, state: EngineState) -> int:
        return self.step_with_policy(state)[1]


class _OpenSpielAgent(Agent):
    """In the play game each role is a player, so it needs both. In the whole game, either one will do."""

    def __init__(self, pair: list[Any], game: EngineGame, name: str) -> None:
        self._pair, self._game, self.name = pair, game, name
        self._by_role = isinstance(game, PeggingGame)
        first = self._fault(0)
        second = self._fault(1) if first or self._by_role else None
        if first and second:
            raise first
        if self._by_role and (fault := first or second):
            raise CribError(
                f"{fault} In the play game an agent moves for both players, so give to_agent a list: "
                "one made for player 0, the pone, and one for player 1."
            ) from fault
        self._player = 1 if first else 0

    def act(self, views: Array, keys: Array) -> Array:
        return draw(self.move_probabilities(views), np.asarray(keys, np.int64))

    def move_probabilities(self, views: Array) -> Array:
        """A bot's are 1 for the move that it makes this time."""
        masks, keys = masks_of(views), keys_for(views)
        chances = masks.astype(np.float64)
        unasked = (views["starter"] == NO_CARD) & self._by_role
        if unasked.any():
            chances[unasked] = one_hot(Baseline("heuristic").act(views[unasked], keys[unasked]))
        for i in np.flatnonzero(~unasked & (masks.sum(axis=1) > 1)):
            player = int(views["dealer"][i]) if self._by_role else self._player
            chances[i, masks[i]] = self._weights(views[i], int(keys[i]), player)
        return chances / chances.sum(axis=1, keepdims=True)

    def _fault(self, player: int) -> CribError | None:
        """Why it cannot move for `player`, if so. A bot may be made for one player, and not say which."""
        one, state = self._pair[player], self._game.new_initial_state()
        stated = [one.player_id()] if callable(getattr(one, "player_id", None)) else [0, 1]
        if player not in getattr(one, "player_ids", stated):
            return CribError(f"{self.name} was not made for player {player}.")
        while state.turn != player:
            legal = state.legal_actions()
            state.apply_action(legal[len(legal) // 2])
        try:
            self._weights(state.views(player)[0], 0, player)
        except CribError as error:
            return error
        return None

    def _weights(self, view: Record, key: int, player: int) -> Array:
        """One for each legal action. They may sum to less than 1, since Deep CFR's softmax has no mask."""
        state = self._game.state_of(view, key, player)
        legal = state.legal_actions()
        try:
            answer = _ask(self._pair[player], state)
            weights = np.array([answer.get(action, 0.0) for action in legal], np.float64).reshape(len(legal))
        except (CribError, MemoryError):
            raise
        except Exception as error:
            raise CribError(
                f"{self.name} failed as player {player} of {self._game}, with {error!r:.300}. "
                "Check that it was made for this game and this player."
            ) from error
        if not (weights.min() >= 0 and 0 < weights.sum() < 1 + play_game.TOLERANCE):
            raise IllegalMoveError(
                f"As player {player}, {self.name} must choose among the actions {legal}, "
                f"and gave {answer!r:.200}."
            )
        return weights


def _ask(player: Any, state: EngineState) -> dict[int, float]:
    if not isinstance(player, pyspiel.Bot):
        return player.action_probabilities(state)
    is_compiled = type(player) is pyspiel.Bot
    if is_compiled or getattr_static(player, "restart_at") is not getattr_static(pyspiel.Bot, "restart_at"):
        with suppress(NotImplementedError):
            player.restart_at(state)
    if is_compiled and player.provides_policy() and not player.get_policy(state):
        return {}  # its `step` would read past the end of that empty list
    # The C++ searches' own `step` releases the interpreter's lock, which a game in Python needs.
    return {pyspiel.Bot.step(player, state): 1.0}
