"""What a learner is paid. Every reward is the change in a running measure of how the game stands."""

from crib_env.core.actions import THROWN
from crib_env.core.deck import rank_of
from crib_env.core.engine import OVER, discard, game_points_won
from crib_env.core.jit import Record, kernel
from crib_env.core.scoring import heels_points
from crib_env.model.board import game_value, value_with_cards
from crib_env.model.discarding import best_mean_discard

REWARDS = ("win", "game_points", "points", "win_chance", "luck_free")
WIN, GAME_POINTS, POINTS, WIN_CHANCE, LUCK_FREE = range(5)


@kernel
def standing(game: Record, seat: int, reward: int, model: Record) -> float:
    """The measure whose change is paid."""
    if reward == POINTS:
        return game["score"][seat] - game["score"][1 - seat]
    if reward in (WIN_CHANCE, LUCK_FREE):
        return game_value(game, model, seat, reward == LUCK_FREE and game["starter_up"])
    if game["phase"] != OVER:
        return 0.0
    return (1 if game["winner"] == seat else -1) * (game_points_won(game) if reward == GAME_POINTS else 1)


@kernel
def forfeit_reward(game: Record, reward: int) -> float:
    """No more than any lawful way of ending the episode could pay."""
    if reward == POINTS:
        return -game["target"]
    if reward == GAME_POINTS:
        return -game["game_points"][2]
    return -2.0 if reward == LUCK_FREE else -1.0


@kernel
def _value_at_cut(game: Record, seat: int, mine: int, theirs: int, starter: int, model: Record) -> float:
    heels = heels_points(rank_of(starter))
    if game["dealer"] == seat:
        return value_with_cards(game, model, mine - heels, theirs, starter, 0)
    return 1 - value_with_cards(game, model, theirs - heels, mine, starter, 0)


@kernel
def _mean_over_cuts(game: Record, seat: int, mine: int, theirs: int, model: Record) -> float:
    dealt = 0
    for i in range(6):
        dealt |= 1 << game["dealt"][0, i] | 1 << game["dealt"][1, i]
    total = 0.0
    for starter in range(52):
        if not dealt >> starter & 1:
            total += _value_at_cut(game, seat, mine, theirs, starter, model)
    return total / 40


@kernel
def luck_free_start(game: Record, spare: Record, seat: int, mine: int, theirs: int, model: Record) -> float:
    """The standing from which the luck-free reward measures a deal, once both have discarded.

    It is the value with the real cards, less what the seat's discard gained over the heuristic's on average
    over the 40 starters. So the deal's rewards sum to the new value, less terms whose mean no choice can
    move. `mine` and `theirs` are the needs when the deal began. `spare` is a game to overwrite.
    """
    start = _value_at_cut(game, seat, mine, theirs, game["starter"], model)
    six = game["dealt"][seat]
    usual = best_mean_discard(six, game["dealer"] == seat, model)
    first, second = six[THROWN[usual, 0]], six[THROWN[usual, 1]]
    if first == game["discards"][seat, 0] and second == game["discards"][seat, 1]:
        return start
    spare["dealer"] = game["dealer"]
    for player in range(2):
        for i in range(6):
            spare["dealt"][player, i] = game["dealt"][player, i]
    discard(spare, seat, first, second)
    discard(spare, 1 - seat, game["discards"][1 - seat, 0], game["discards"][1 - seat, 1])
    gain = _mean_over_cuts(game, seat, mine, theirs, model) - _mean_over_cuts(
        spare, seat, mine, theirs, model
    )
    return start - gain
