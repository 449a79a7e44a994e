"""Random positions, and what comes of each move in them when real agents play on.

Nothing here reads a model, a board value or the roll-out evaluator. Hidden cards are dealt at random, and a
deal is kept only if the opponent, given those cards, makes the very moves that were seen. Only ranks are
compared, since an agent chooses a rank and the game draws the suit.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import comb

from crib_env.agent import Agent
from crib_env.core import engine
from crib_env.core.actions import N_DISCARDS, THROWN
from crib_env.core.scoring import show_points
from crib_env.envs.driver import Driver
from crib_env.jit import Array, kernel
from crib_env.rules import Rules, blank_games

BATCH = 2048
RAREST = 100  # a position is passed over if it takes more deals than this to find one that agrees with it


class Decision(NamedTuple):
    """A turn of seat 0."""

    dealt: Array  # an array of one GAME, before the discards
    actions: list[int]  # seat 0's, since then
    view: Array  # an array of one VIEW


def reach(
    player: Agent, opponent: Agent, needs: Array, dealer: bool, turns: int, rng: np.random.Generator
) -> Decision | None:
    """The player's decision after `turns` others in a new deal, or None if the deal has too few."""
    dealt = blank_games(Rules(), 1)
    dealt["seed"] = rng.integers(2**62)
    engine.start_at(dealt[0], int(not dealer), *(Rules().target - needs))
    engine.deal_cards(dealt[0])
    driver, actions = _sit(dealt, None, opponent), []
    for _ in range(turns):
        actions.append(int(driver.ask(player, np.arange(1))[0]))
        driver.advance(np.array(actions[-1:]))
        if driver.slots["game"]["deals"][0] > 1 or driver.slots["done"][0]:
            return None
    return Decision(dealt, actions, driver.views.copy())


def worlds(decision: Decision, opponent: Agent, n: int, rng: np.random.Generator) -> Array | None:
    """`n` games that stand at the decision, with different hidden cards; None if they are too rare."""
    view, found = decision.view[0], []
    laid = view["plays"][(view["plays"] >= 0) & (view["mine"] == 0)]
    known = np.array([*laid, *[view["starter"]] * bool(decision.actions)], np.int8)
    unseen = np.setdiff1d(np.arange(52), [*decision.dealt["dealt"][0, 0], *known])
    for _ in range(RAREST * n // BATCH + 1):
        cards = np.hstack([np.tile(known, (BATCH, 1)), rng.permuted(np.tile(unseen, (BATCH, 1)), axis=1)])
        games = decision.dealt.repeat(BATCH)
        games["seed"], games["starter"] = rng.integers(2**62, size=BATCH), cards[:, len(laid)]
        games["dealt"][:, 1] = np.sort(np.delete(cards[:, :7], len(laid), axis=1), axis=1)
        driver = _sit(games, None, opponent)
        alike = rng.random(BATCH) * _ways_to_hold(laid, games["dealt"][:, 1]) < 1
        for action in decision.actions:
            driver.advance(np.full(BATCH, action), alike)
            shown = driver.views["plays"] >> 2
            alike &= ~driver.slots["done"] & ((shown < 0) | (shown == view["plays"] >> 2)).all(axis=1)
        for name in ("n_played", "mine", "count", "my_score", "opp_score"):
            alike &= (driver.views[name] == view[name]).reshape(BATCH, -1).all(axis=1)
        found.append(driver.copy_games()[alike])
        if sum(map(len, found)) >= n:
            return np.concatenate(found)[:n]
    return None


def _ways_to_hold(laid: Array, hands: Array) -> Array:
    """In how many ways each hand holds cards of the ranks laid.

    Dealing the laid cards first finds a hand that many times too often: a pair twice as often as one card.
    """
    ranks, copies = np.unique(laid >> 2, return_counts=True)
    return comb((hands[:, :, None] >> 2 == ranks).sum(axis=1), copies).prod(axis=1)


def margins(games: Array, action: int, player: Agent, opponent: Agent) -> Array:
    """Seat 0's lead at the end of each game, if it takes `action` now."""
    driver = _sit(games, player, opponent)
    driver.advance(np.full(len(games), action))
    return driver.slots["margin"].copy()


def finished_deals(games: Array, action: int, player: Agent, opponent: Agent) -> Array:
    """Each game at the end of this deal, if seat 0 takes `action` now."""
    driver = _sit(games, player, opponent, one_deal=True)
    driver.advance(np.full(len(games), action))
    return driver.copy_games()


def crib_counts(games: Array, opponent: Agent) -> Array:
    """By [game, seat 0's discard]: the mean count of the crib over the 40 starters."""
    driver = _sit(games, None, opponent)
    driver.advance(np.zeros(len(games), np.int64))
    return _crib_counts(games["dealt"].copy(), driver.slots["game"]["discards"][:, 1].copy())


@kernel
def _crib_counts(dealt: Array, thrown: Array) -> Array:
    counts = np.zeros((len(dealt), N_DISCARDS))
    for n in range(len(dealt)):
        for starter in range(52):
            if starter not in dealt[n, 0] and starter not in dealt[n, 1]:
                for option in range(N_DISCARDS):
                    x, y = dealt[n, 0, THROWN[option, 0]], dealt[n, 0, THROWN[option, 1]]
                    counts[n, option] += show_points(x, y, thrown[n, 0], thrown[n, 1], starter, True) / 40
    return counts


def _sit(games: Array, player: Agent | None, opponent: Agent, *, one_deal: bool = False) -> Driver:
    """A driver whose next step takes seat 0's action in each of `games`."""
    driver = Driver(len(games), Rules(), one_game=not one_deal, one_deal=one_deal)
    driver.seat([player, opponent], np.tile([0, 1], (len(games), 1)))
    driver.slots["game"], driver.slots["needs"] = games, games["target"][:, None] - games["score"]
    driver.take_up(np.ones(len(games), bool))
    return driver
