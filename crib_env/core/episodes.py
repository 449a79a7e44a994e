"""A learner's steps through a batch of games. The learner sits in seat 0, and always discards first.

A step is `begin_step`, then `answer` for as long as outside opponents are waited for. Whichever call leaves
nobody waiting also pays the rewards and writes the observations.
"""

import numpy as np

from crib_env.core.actions import fill_mask, is_legal, legal_in_game, take_action
from crib_env.core.baselines import baseline_action
from crib_env.core.chance import START_STREAM, below, derive, uniform
from crib_env.core.engine import (
    DEAL,
    DISCARD,
    GAME,
    OVER,
    deal_cards,
    new_game,
    seat_to_act,
    start_at,
)
from crib_env.core.jit import Array, Record, kernel
from crib_env.core.observation import fill_observation
from crib_env.core.rewards import LUCK_FREE, forfeit_reward, luck_free_start, standing
from crib_env.core.view import VIEW, decision_key, fill_view

LEARNER, OPPONENT = 0, 1
OUTSIDE = 3  # opponents numbered from here up are played from Python; those below are baselines
LATE_NEED = 32  # a late start leaves each player needing at most this

# Everything about one seat at the table, so that a step passes few arrays.
SLOT = np.dtype(
    [
        ("game", GAME),
        ("spare", GAME),  # working space
        ("view", VIEW),  # the opponent's while `waiting`, otherwise the learner's
        ("key", np.int64),  # the opponent's random key while `waiting`
        ("stream", np.int64),  # the seeds of this slot's games derive from it
        ("games", np.int64),  # how many games have begun
        ("standing", np.float64),  # as in rewards.standing, when last paid
        ("reward", np.float64),  # of the last step
        ("late_starts", np.float64),  # the share of games that start near the finish
        ("needs", np.int16, (2,)),  # by seat, when this deal began
        ("opponent", np.int16),
        ("reward_kind", np.int8),
        ("observation_kind", np.int8),
        ("one_deal", np.bool_),  # whether an episode is a deal
        ("restart_at_once", np.bool_),  # whether the step that ends an episode begins the next
        ("discarding", np.bool_),  # whether this step began with the learner's discard
        ("resting", np.bool_),  # whether this step only begins a new episode
        ("waiting", np.bool_),
        ("done", np.bool_),  # whether the last step ended an episode
        ("ended", np.bool_),  # whether that episode is still on the table
        ("forfeited", np.bool_),  # whether the last step was illegal
        ("result", np.int16),  # the learner's margin if the last step ended the game, otherwise 0
    ],
    align=True,
)


@kernel
def begin_deal(slot: Record, tables: Record) -> None:
    """Start the books on a deal whose cards are dealt."""
    game = slot["game"]
    for seat in range(2):
        slot["needs"][seat] = game["target"] - game["score"][seat]
    slot["standing"] = standing(game, LEARNER, slot["reward_kind"], tables)
    slot["ended"] = False


@kernel
def begin_episode(slot: Record, fresh: bool, tables: Record) -> None:
    """Deal again if the game is between deals and not to be `fresh`; otherwise start the slot's next game."""
    game = slot["game"]
    if fresh or game["phase"] != DEAL:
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
    begin_deal(slot, tables)


@kernel
def begin_episodes(slots: Array, chosen: Array, fresh: bool, tables: Array) -> None:
    for i in range(len(slots)):
        if chosen[i]:
            begin_episode(slots[i], fresh, tables[0])


@kernel
def observe_slots(slots: Array, tables: Array, observations: Array, masks: Array) -> None:
    for i in range(len(slots)):
        _observe(slots[i], tables[0], observations[i], masks[i])


@kernel
def _observe(slot: Record, tables: Record, observation: Array, mask: Array) -> None:
    fill_view(slot["view"], slot["game"], LEARNER)
    fill_observation(observation, slot["view"], slot["observation_kind"], tables)
    fill_mask(mask, legal_in_game(slot["game"], LEARNER))


@kernel
def first_illegal(slots: Array, actions: Array) -> int:
    """The first slot whose action is illegal, or -1."""
    for i in range(len(slots)):
        if not slots[i]["ended"] and not is_legal(slots[i]["game"], LEARNER, actions[i]):
            return i
    return -1


@kernel
def begin_step(slots: Array, actions: Array, tables: Array, observations: Array, masks: Array) -> int:
    """Make the learners' moves; an illegal one forfeits. Returns how many wait for an outside opponent."""
    waiting = 0
    for i in range(len(slots)):
        slot, game = slots[i], slots[i]["game"]
        slot["resting"], slot["discarding"] = slot["ended"], game["phase"] == DISCARD
        slot["forfeited"] = not slot["resting"] and not is_legal(game, LEARNER, actions[i])
        if slot["forfeited"]:
            game["winner"], game["phase"], game["score"][OPPONENT] = OPPONENT, OVER, game["target"]
        elif not slot["resting"]:
            take_action(game, LEARNER, actions[i])
            waiting += _opponent_moves(slot, tables[0])
    if waiting == 0:
        _end_step(slots, tables[0], observations, masks)
    return waiting


@kernel
def answer(slots: Array, actions: Array, tables: Array, observations: Array, masks: Array) -> int:
    """Make the legal moves of the opponents that were waited for. Returns how many slots wait again."""
    waiting = 0
    for i in range(len(slots)):
        if slots[i]["waiting"]:
            take_action(slots[i]["game"], OPPONENT, actions[i])
            waiting += _opponent_moves(slots[i], tables[0])
    if waiting == 0:
        _end_step(slots, tables[0], observations, masks)
    return waiting


@kernel
def _opponent_moves(slot: Record, tables: Record) -> bool:
    """Play a baseline's moves until the learner must decide. Returns whether Python must supply one first."""
    game = slot["game"]
    slot["waiting"] = False
    while seat_to_act(game) == OPPONENT:
        fill_view(slot["view"], game, OPPONENT)
        slot["key"] = decision_key(game, OPPONENT)
        if slot["opponent"] >= OUTSIDE:
            slot["waiting"] = True
            break
        take_action(game, OPPONENT, baseline_action(slot["opponent"], slot["view"], slot["key"], tables))
    return slot["waiting"]


@kernel
def _end_step(slots: Array, tables: Record, observations: Array, masks: Array) -> None:
    for i in range(len(slots)):
        slot, game = slots[i], slots[i]["game"]
        slot["reward"], slot["done"], slot["result"] = 0.0, False, 0
        if slot["resting"]:
            begin_episode(slot, False, tables)
        else:
            _pay(slot, tables)
            if game["phase"] == OVER:
                slot["result"] = game["score"][LEARNER] - game["score"][OPPONENT]
            slot["done"] = slot["ended"] = game["phase"] == OVER or (
                game["phase"] == DEAL and slot["one_deal"]
            )
            if slot["restart_at_once"] if slot["done"] else game["phase"] == DEAL:
                begin_episode(slot, False, tables)
    for i in range(len(slots)):
        _observe(slots[i], tables, observations[i], masks[i])


@kernel
def _pay(slot: Record, tables: Record) -> None:
    game, kind = slot["game"], slot["reward_kind"]
    if slot["forfeited"]:
        slot["reward"] = forfeit_reward(game, kind)
        return
    if kind == LUCK_FREE and slot["discarding"]:
        mine, theirs = slot["needs"][LEARNER], slot["needs"][OPPONENT]
        slot["standing"] = luck_free_start(game, slot["spare"], LEARNER, mine, theirs, tables)
    now = standing(game, LEARNER, kind, tables)
    slot["reward"], slot["standing"] = now - slot["standing"], now
