"""`python_cribbage`: the whole game, with a chance node for the first dealer and for each card."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from crib_env.cards import DECK, RANKS, card_names
from crib_env.core import engine
from crib_env.core.actions import N_DISCARDS, THROWN
from crib_env.core.deck import NO_CARD
from crib_env.core.engine import CUT, DEAL, GAME, OVER, PLAY
from crib_env.core.view import view_of
from crib_env.encoders import CARD_UNIT, get_encoder
from crib_env.envs.options import STAKES, option
from crib_env.errors import CribError
from crib_env.games import Games, resample
from crib_env.jit import Array, Record
from crib_env.openspiel.base import CHANCE, TERMINAL, EngineGame, EngineState, game_type, line
from crib_env.rules import get_rules
from crib_env.seat import SeatView
from crib_env.statistics import default_statistics

DEFAULTS: dict[str, Any] = {
    "rules": "standard",
    "target": 0,
    "reward": "win",
    "observation": "features",
    "recall": "game",
}
FIRST_DEALER = len(DECK)  # chance outcomes below this are cards, and FIRST_DEALER + p has player p deal first
# A deal's history is player 0's six cards, player 1's, each one's discard, the starter, and the play.
DEALT = 12
RECALLED = 13  # numbers for each earlier deal: eight cards laid, the four of the crib, and the starter


class CribbageGame(EngineGame):
    TYPE = game_type("python_cribbage", "Python Cribbage", DEFAULTS)
    FIRST_ACTION = 0

    def __init__(self, params: Mapping[str, Any] | None = None) -> None:
        params = DEFAULTS | dict(params or {})
        rules = get_rules(params["rules"])
        self.rules = replace(rules, target=params["target"] or rules.target)
        self.encoder = get_encoder(params["observation"])
        self.pays_game_points = STAKES[option("reward", params["reward"], STAKES)] == "game_points"
        self.recalls_game = option("recall", params["recall"], ("deal", "game")) == 1
        self.most_deals = 2 * self.rules.target - 1  # somebody pegs for the last card of each
        most_won = self.rules.game_points[-1] if self.pays_game_points else 1
        super().__init__(params, self.rules, FIRST_DEALER + 2, most_won, 10 * self.most_deals)
        engine.start_at(self.blank[0], 0, 0, 0)

    def new_initial_state(self) -> "CribbageState":
        return CribbageState(self)

    def max_chance_nodes_in_history(self) -> int:
        return 1 + (DEALT + 1) * self.most_deals

    def state_of(self, view: Record, key: int, player: int) -> "CribbageState":
        """The history begins with this deal."""
        seen = SeatView.from_core(view)
        if seen.rules != self.rules:
            raise CribError(
                f"This agent's OpenSpiel game has the rules {self.rules.to_json()!r}, and was asked to play "
                f"by {seen.rules.to_json()!r}. Give both the same rules."
            )
        game, rng = Games.from_view(seen, 1, key).core[0], np.random.default_rng(key)
        seats = [player, 1 - player]  # of OpenSpiel's players in `game`, where the viewer has seat 0
        history = [FIRST_DEALER + seats[game["dealer"]]]
        for seat in seats:
            laid = game["plays"][game["played_by"] == seat]  # dealt first, so that they are the ones to go
            history += [*laid.tolist(), *rng.permutation(np.setdiff1d(game["dealt"][seat], laid)).tolist()]
        if game["starter_up"]:
            history += [*(_discard_action(game, seat) for seat in seats), int(game["starter"])]
            history += [N_DISCARDS + card // 4 for card in game["plays"][: game["n_played"]].tolist()]
        elif player == 1:  # player 0 discards first, unseen
            history.append(int(rng.integers(N_DISCARDS)))
        pegged = self.replay(history, (0, 0)).core["score"][0]
        return self.replay(history, tuple((game["score"][seats] - pegged).tolist()))

    def replay(self, history: list[int], start_scores: tuple[int, ...] | None) -> "CribbageState":
        state = self.new_initial_state()
        state.start_scores = start_scores
        state.apply_all(history)
        return state


class CribbageState(EngineState):
    def __init__(self, game: CribbageGame) -> None:
        super().__init__(game)
        self.start_scores: tuple[int, ...] | None = None  # only for a state that was made from a view
        self.started = False  # whether the first dealer is settled
        self.drawn = 0  # the bit set of this deal's cards; empty between deals
        self.deal_at = 0  # where this deal begins in the history
        self.earlier = b""  # the GAME record of each earlier deal, as it ended

    def chance_outcomes(self) -> list[tuple[int, float]]:
        if not self.started:
            return [(FIRST_DEALER, 0.5), (FIRST_DEALER + 1, 0.5)]
        chance = 1 / (len(DECK) - self.drawn.bit_count())
        return [(card, chance) for card in range(len(DECK)) if not self.drawn >> card & 1]

    def apply_chance(self, outcome: int) -> None:
        game = self.core[0]
        if not self.started and outcome - FIRST_DEALER in (0, 1):
            self.started = True
            if self.start_scores is None:
                engine.start_game(game, outcome - FIRST_DEALER)
            else:
                engine.start_at(game, outcome - FIRST_DEALER, *self.start_scores)
            return
        if not (self.started and 0 <= outcome < len(DECK)) or self.drawn >> outcome & 1:
            raise self.illegal(outcome)
        if game["phase"] == DEAL:
            self.earlier += self.core.tobytes() if game["deals"] else b""
            self.deal_at = self.move_number()
            engine.deal_cards(game)
            game["dealt"], game["starter"] = NO_CARD, NO_CARD  # the chance nodes deal instead of the seed
        if game["phase"] == CUT:
            game["starter"] = outcome
            engine.turn_starter(game)
        else:
            player, place = divmod(self.drawn.bit_count(), 6)
            hand = game["dealt"][player, : place + 1]
            hand[place] = outcome
            hand.sort()
        self.drawn |= 1 << outcome

    def apply_move(self, action: int) -> None:
        game = self.core[0]
        if action < N_DISCARDS:
            engine.discard(game, self.turn, *game["dealt"][self.turn][THROWN[action]].tolist())
        else:
            # Of two cards of one rank, the one dealt first goes: a fair draw that chance has made already.
            held, dealt = game["held"][self.turn].tolist(), self.history()[self.deal_at :][:DEALT]
            engine.lay(game, next(c for c in dealt if c // 4 == action - N_DISCARDS and c in held))
        if game["phase"] == DEAL:
            self.drawn = 0

    def next_turn(self) -> int:
        game = self.core[0]
        if game["phase"] == OVER:
            return TERMINAL
        return CHANCE if game["phase"] == CUT or self.drawn.bit_count() < DEALT else engine.seat_to_act(game)

    def returns(self) -> list[float]:
        if self.turn != TERMINAL:
            return [0.0, 0.0]
        game = self.core[0]
        won = float(engine.game_points_won(game) if self.get_game().pays_game_points else 1)
        return [won, -won] if game["winner"] == 0 else [-won, won]

    def _action_to_string(self, player: int, action: int) -> str:
        if player == CHANCE:
            return (
                f"Deal {DECK[action]}" if action < FIRST_DEALER else f"p{action - FIRST_DEALER} deals first"
            )
        if action >= N_DISCARDS:
            return f"Lay {RANKS[action - N_DISCARDS]}"
        hand = self.core["dealt"][0, player]
        if NO_CARD in hand:
            return "Discard places {} and {}".format(*THROWN[action])
        return f"Discard {_names(hand[THROWN[action]])}"

    def text(self, player: int, perfect_recall: bool) -> str:
        if not self.started:
            return f"p{player} before the cut for deal"
        earlier = list(self._recalled()) if perfect_recall and self.get_game().recalls_game else []
        deals = [_describe(deal.tobytes(), player) for deal in (*earlier, self.core)]
        return "\n".join(deals) + self.whose_turn()

    def arrays(self, player: int, perfect_recall: bool) -> dict[str, Array]:
        game = self.get_game()
        parts = {"observation": game.encoder.encode(self.views(player), default_statistics())[0]}
        if perfect_recall and game.recalls_game:
            deals = self._recalled()[::-1]
            laid = (deals["plays"] + 1) * np.where(deals["played_by"] == player, 1, -1)
            mine, theirs = deals["discards"][:, player] + 1, deals["discards"][:, 1 - player] + 1
            parts["earlier_deals"] = recalled = np.zeros((game.most_deals - 1, RECALLED), np.float32)
            recalled[: len(deals)] = np.column_stack([laid, mine, -theirs, deals["starter"] + 1]) / CARD_UNIT
        return parts

    def _recalled(self) -> Array:
        if self.start_scores is not None:
            raise CribError(
                "An agent sees only the deal under way, so its information state lacks the earlier deals. "
                "Train and play on a game that leaves them out: load it with {'recall': 'deal'}."
            )
        return np.frombuffer(self.earlier, GAME)

    def redrawn(self, player: int, rng: np.random.Generator) -> "CribbageState":
        """The opponent's deal and discard are drawn until they would have laid the very cards seen.

        Earlier deals were shown, so they stay.
        """
        if not self.drawn:
            return self.clone()
        while True:
            state = self.get_game().replay(self._redrawn_history(player, rng), self.start_scores)
            if (state.core["plays"] == self.core["plays"]).all():
                return state

    def _redrawn_history(self, player: int, rng: np.random.Generator) -> list[int]:
        opponent, core = 1 - player, self.core.copy()
        if core["phase"][0] == PLAY:
            resample(core, np.array([player]), int(rng.integers(2**63)))
            cards, discard = core["dealt"][0, opponent], _discard_action(core[0], opponent)
        else:
            cards = np.setdiff1d(range(len(DECK)), core["dealt"][0, player])
            discard = int(rng.integers(N_DISCARDS))
        first = self.deal_at + 6 * opponent
        changes = dict(zip(range(first, first + 6), rng.permutation(cards).tolist(), strict=False))
        changes[self.deal_at + DEALT + opponent] = discard
        return [changes.get(at, action) for at, action in enumerate(self.history())]


def _discard_action(game: Record, seat: int) -> int:
    return THROWN.tolist().index(np.searchsorted(game["dealt"][seat], game["discards"][seat]).tolist())


def _names(cards: Array) -> str:
    return " ".join(card_names(cards.tolist()))


@lru_cache(maxsize=1024)
def _describe(record: bytes, player: int) -> str:
    """One deal as the player sees it, from the bytes of a GAME record."""
    game = np.frombuffer(bytearray(record), GAME)[0]
    seen = SeatView.from_core(view_of(game, player)[0])
    parts = {
        f"p{player}": "dealer" if seen.dealer else "pone",
        "score": f"{seen.my_score}-{seen.opp_score}",
        "hand": " ".join(seen.hand),
        "thrown": " ".join(seen.discards),
        "starter": seen.starter,
        "played": ", ".join(f"{who} {card}" for who, card in seen.played),
        "count": seen.count,
        "opp threw": game["phase"] == DEAL and _names(game["discards"][1 - player]),  # seen in the show
    }
    return line(parts)
