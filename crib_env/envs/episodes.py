"""The compiled half of the driver. One call plays every game up to the next move that Python must supply.

Each seat is played by a compiled baseline, by an agent that Python must ask, or by the *caller*, whose
actions come through `step`. Only the caller gets rewards. If the caller has only one seat, it is seat 0.
"""

import numpy as np

from crib_env.core.actions import fill_mask, is_legal, legal_in_game, take_action
from crib_env.core.engine import (
    DEAL,
    DISCARD,
    GAME,
    NOBODY,
    OVER,
    deal_cards,
    new_game,
    seat_to_act,
    start_at,
)
from crib_env.core.rng import START_STREAM, below, derive, uniform
from crib_env.core.view import decision_key, fill_view
from crib_env.envs.rewards import LUCK_FREE, forfeit_reward, luck_free_start, standing
from crib_env.jit import Array, Record, kernel
from crib_env.jit.intrinsics import borrowed
from crib_env.statistics.baselines import BASELINES, play_baselines

LEARNER, OPPONENT = 0, 1  # the seats of an environment
CALLER = len(BASELINES)  # the caller's player number; baselines have lower ones, and agents higher
LATE_NEED = 32  # a late start leaves each player needing at most this

# One game, and all that the driver keeps about it. Pairs are by seat.
SLOT = np.dtype(
    [
        # The results of the last step.
        ("rewards", np.float64, (2,)),
        ("margin", np.int16),  # seat 0's, if the step ended the game; otherwise 0
        ("done", np.bool_),  # whether it ended an episode
        ("forfeited", np.bool_),  # whether it was illegal
        # Who must decide.
        ("players", np.int16, (2,)),
        ("seat", np.int8),  # the seat that the caller must act for, or last acted for
        ("asked", np.int8),  # the seat of an agent that is waited for, or NOBODY
        ("ended", np.bool_),  # whether the next step must begin an episode
        ("owed", np.bool_),  # whether the caller has moved since the last reward
        ("before_cut", np.bool_),  # whether the last reward came before the starter
        # Options.
        ("reward_kind", np.int8),
        ("one_deal", np.bool_),  # whether an episode is a deal
        ("one_game", np.bool_),  # whether a finished game is left, and no new one begun
        ("restart_at_once", np.bool_),  # whether the step that ends an episode begins the next
        ("late_starts", np.float64),  # the share of games that start near the finish
        # The game.
        ("key", np.int64),  # the random key of the agent that is asked
        ("stream", np.int64),  # the seeds of this slot's games derive from it
        ("games", np.int64),  # how many games have begun
        ("standings", np.float64, (2,)),  # the value of rewards.standing at the last reward
        ("needs", np.int16, (2,)),  # the points that each seat needed when this deal began
        ("game", GAME),
    ],
    align=True,
)
SLOT_BYTES = f"V{SLOT.itemsize}"  # NumPy copies records slowly, field by field


@kernel
def advance(
    slots: Array, views: Array, masks: Array, chosen: Array, actions: Array, packed: Array, baselines: Array
) -> int:
    """Make the move that each `chosen` slot waits for, and play on. Returns how many now wait for an agent.

    The caller's illegal move forfeits; an agent's must be legal. `views` and `masks` are left as those of
    whoever must decide next. `packed` and `baselines` are the statistics of the rewards and of the baselines.
    """
    asking, masks = 0, borrowed(masks)
    for i in range(len(slots)):
        slot = slots[i]
        if chosen[i] and not (slot["one_game"] and slot["game"]["phase"] == OVER):
            _move(slot, actions[i])
            _play_on(slot, views[i], packed[0], baselines[0])
            _write_next_view(slot, views[i], masks[i])
            asking += slot["asked"] != NOBODY
    return asking


@kernel
def count_illegal(slots: Array, actions: Array) -> int:
    """How many of the caller's actions would forfeit."""
    count = 0
    for i in range(len(slots)):
        count += not slots[i]["ended"] and not is_legal(slots[i]["game"], slots[i]["seat"], actions[i])
    return count


@kernel
def take_up(slots: Array, views: Array, masks: Array, chosen: Array, packed: Array) -> None:
    """Go on from games that were written into the `chosen` slots, with `needs` set and the caller to act."""
    for i in range(len(slots)):
        if chosen[i]:
            _start_rewards(slots[i], packed[0])
            slots[i]["seat"], slots[i]["asked"] = seat_to_act(slots[i]["game"]), NOBODY
            _write_next_view(slots[i], views[i], masks[i])


@kernel
def _move(slot: Record, action: int) -> None:
    game, seat = slot["game"], slot["asked"]
    if seat == NOBODY:  # a step begins
        seat = slot["seat"]
        slot["rewards"][0] = slot["rewards"][1] = 0.0
        slot["margin"], slot["done"], slot["owed"] = 0, False, not slot["ended"]
        slot["forfeited"] = slot["owed"] and not is_legal(game, seat, action)
    if slot["forfeited"]:
        game["winner"], game["phase"], game["score"][1 - seat] = 1 - seat, OVER, game["target"]
    elif not slot["ended"]:
        take_action(game, seat, action)


@kernel
def _play_on(slot: Record, view: Record, stats: Record, baselines: Record) -> None:
    """Play and deal until an agent or the caller must decide, or an episode ends and is not to restart."""
    game, deals = slot["game"], slot["ended"]
    while True:
        if deals:
            _begin_deal(slot, stats)
        seat = play_baselines(game, slot["players"][0], slot["players"][1], view, baselines)
        slot["asked"] = seat if seat != NOBODY and slot["players"][seat] != CALLER else NOBODY
        if slot["asked"] != NOBODY:
            return
        if slot["owed"]:
            _pay(slot, stats)
        if seat != NOBODY:
            slot["seat"] = seat
            return
        if game["phase"] == OVER:
            slot["margin"] = game["score"][0] - game["score"][1]
        slot["done"] = slot["ended"] = game["phase"] == OVER or slot["one_deal"]
        deals = slot["restart_at_once"] or not slot["ended"]
        if not deals:
            return


@kernel
def _write_next_view(slot: Record, view: Record, mask: Array) -> None:
    game, seat = slot["game"], slot["seat"]
    if slot["asked"] != NOBODY:
        seat = slot["asked"]
        slot["key"] = decision_key(game, seat)
    fill_view(view, game, seat)
    fill_mask(mask, legal_in_game(game, seat))


@kernel
def _begin_deal(slot: Record, stats: Record) -> None:
    """Deal again if the game is between deals; otherwise start the slot's next game."""
    game = slot["game"]
    if game["phase"] != DEAL:
        seed = derive(slot["stream"], slot["games"])
        slot["games"] += 1
        new_game(game, seed)
        key = derive(seed, START_STREAM)
        if uniform(key) < slot["late_starts"]:
            most, top = min(LATE_NEED, game["target"]), game["target"] - 1
            start_at(
                game, game["dealer"], top - below(derive(key, 0), most), top - below(derive(key, 1), most)
            )
    deal_cards(game)
    for seat in range(2):
        slot["needs"][seat] = game["target"] - game["score"][seat]
    _start_rewards(slot, stats)


@kernel
def _start_rewards(slot: Record, stats: Record) -> None:
    """Note how the game stands now, since the next reward is the change from here."""
    slot["ended"], slot["before_cut"] = False, slot["game"]["phase"] == DISCARD
    for seat in range(_seats_paid(slot)):
        slot["standings"][seat] = standing(slot["game"], seat, slot["reward_kind"], stats)


@kernel
def _seats_paid(slot: Record) -> int:
    """For how many seats a reward is computed.

    Seat 1 is usually just paid the opposite of seat 0. In self-play with the luck-free reward, it has luck of
    its own to take out.
    """
    return 2 if slot["reward_kind"] == LUCK_FREE and slot["players"][1] == CALLER else 1


@kernel
def _pay(slot: Record, stats: Record) -> None:
    game, kind, rewards = slot["game"], slot["reward_kind"], slot["rewards"]
    slot["owed"] = False
    if slot["forfeited"]:
        rewards[slot["seat"]] = forfeit_reward(game, kind)
        rewards[1 - slot["seat"]] = -rewards[slot["seat"]]
        return
    cut = slot["before_cut"] and game["phase"] != DISCARD
    slot["before_cut"] = game["phase"] == DISCARD
    for seat in range(_seats_paid(slot)):
        if kind == LUCK_FREE and cut:
            mine, theirs = slot["needs"][seat], slot["needs"][1 - seat]
            slot["standings"][seat] = luck_free_start(game, seat, mine, theirs, stats)
        now = standing(game, seat, kind, stats)
        rewards[seat], slot["standings"][seat] = now - slot["standings"][seat], now
    if _seats_paid(slot) == 1:
        rewards[1] = 0.0 - rewards[0]
