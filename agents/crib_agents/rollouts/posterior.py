"""What the opponent is likely to hold, by sequential importance sampling.

Their six cards are first drawn evenly from those that agree with the view. There are only 18,395 ways to hold
six ranks. They are put in order of what they are likely to count and to keep, and that order is cut into
strata of equal probability. Each stratum gets two systematic samples, which are independent, so the
difference between them measures the error. Suits are drawn at random.

Each hand then replays the deal. Its weight is the opponent's probability, with that hand and at the score of
the time, of keeping the cards that it has laid and of laying them as it did.
"""

from functools import cache
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from crib_env.agent import Agent, seeded_for
from crib_env.core import engine, hidden
from crib_env.core.actions import KEPT, N_ACTIONS, N_DISCARDS, THROWN, legal_in_game, masks_of
from crib_env.core.deck import HAND_INDEX, NO_CARD, copies, one, pips, rank_of
from crib_env.core.engine import GAME
from crib_env.core.rng import derive, uniform, weighted_index
from crib_env.core.scoring import RANK_POINTS
from crib_env.core.view import VIEW, opp_go_room, opp_laid_tally, unseen_tally
from crib_env.errors import CribError, IllegalMoveError
from crib_env.games import views_of
from crib_env.jit import Array, Record, kernel
from crib_env.jit.intrinsics import lowest_bit, scratch
from crib_env.rules import MAX_TARGET

STRATA = 32
GROUPS = 2 * STRATA
# How many hands are drawn for each one to be played out, by the number of cards that the opponent has laid.
# Most hands would not have laid those cards, and drop out.
OVERSAMPLING = np.array([1, 4, 8, 8, 8])
# Once it has laid cards, the same six ranks are often drawn several times running. Up to this many of them
# get the same suits, so that the opponent is asked about them only once.
MOST_ALIKE = 3
GOLDEN_RATIO = (1 + 5**0.5) / 2  # the fractions of its multiples are spread evenly
NO_STARTER = 13  # in place of a rank

# What a hand's key is used for. Each use has a stream of its own.
SUIT_STREAM, DISCARD_STREAM, THINNING_STREAM, PLAY_STREAM = range(4)

# With a floor this low, a move that the opponent would make with none of the hands is no evidence at all.
LEAST_FLOOR = 1e-9
# If a card leaves fewer effective hands than this, or than one in 16 of the samples, then the opponent hardly
# ever plays so, and is probably another sort of player. The floor under that card is doubled, up to 7 times.
ENOUGH_HANDS, DOUBLINGS = 128, 7


class Hands(NamedTuple):
    """Weighted guesses at the hidden cards of some views, in order of view and group."""

    games: Array  # GAME records, with the viewer in seat 0
    owners: Array  # which view each is for
    groups: Array  # groups 2s and 2s + 1 are the two samples of stratum s
    weights: Array
    keys: Array  # each hand's own random numbers derive from its key

    def select(self, which: Array) -> "Hands":
        """`take` copies records whole. An index copies them field by field, which is far slower."""
        return Hands(*(array.take(which) for array in self))


def likely_hands(views: Array, keys: Array, opponent: Agent, samples: int, floor: float) -> Hands:
    """Up to about `samples` games for each view, at that view, in which the opponent has discarded."""
    hands, floor = drawn_hands(views, keys, samples), max(floor, LEAST_FLOOR)
    sizes = np.bincount(hands.owners)
    _discard(hands, views, _asked(opponent, hands.games), floor)
    for turn in range(views["n_played"].max()):
        theirs = (turn < views["n_played"]) & (views["mine"][:, turn] == 0)
        hands = _thinned(hands, sizes, theirs)
        rows, cards = np.flatnonzero(theirs[hands.owners]), views["plays"][hands.owners, turn]
        games, owners = hands.games.take(rows), hands.owners[rows]
        likelihoods = hands.weights[rows] * _likelihoods(games, cards[rows], _asked(opponent, games))
        hands.weights[rows] = _with_floor(likelihoods, owners, floor, min(ENOUGH_HANDS, samples / 16))
        _lay(hands.games, cards)
    return _thinned(hands, np.full(len(views), samples), views["n_played"] > 0)


def probabilities(agent: Agent, views: Array) -> tuple[Array, Array]:
    """The agent's `act_probabilities` for the distinct views, and each view's row among those.

    It is never asked for a forced move.
    """
    keys, first, inverse = np.unique(view_keys(views, 0), return_index=True, return_inverse=True)
    distinct = views.take(first)
    masks = masks_of(distinct)
    chances, choice = masks.astype(np.float64), masks.sum(axis=1) > 1
    if choice.any():
        with seeded_for(agent, keys):
            given, masks = np.asarray(agent.act_probabilities(distinct.compress(choice))), masks[choice]
        if given.shape != masks.shape or not (
            (given >= 0).all() and (abs((given * masks).sum(axis=1) - 1) < 0.01).all()
        ):
            raise IllegalMoveError(
                f"{agent.name} must give {N_ACTIONS} probabilities for each view, "
                "which add up to 1 over the legal actions."
            )
        chances[choice] = given * masks
    return chances, inverse


@kernel
def view_keys(views: Array, key: int) -> Array:
    """A 63-bit hash of each view, which serves as its name and as its source of random numbers."""
    keys = np.empty(len(views), np.int64)
    for n in range(len(views)):
        view = views[n]
        mixed = derive(key, view["target"] << 32 | view["my_score"] << 16 | view["opp_score"])
        mixed = derive(
            mixed, _packed(view["game_points"]) << 2 | view["three_for_last"] << 1 | view["dealer"]
        )
        mixed = derive(mixed, _packed(view["hand"]) << 14 | _packed(view["discards"]))
        mixed = derive(mixed, _packed(view["plays"]) << 7 | view["starter"] & 127)
        keys[n] = derive(mixed, _packed(view["mine"]) << 4 | view["pile_start"])
    return keys


@kernel
def _packed(numbers: Record) -> int:
    """Up to eight small numbers in one integer, seven bits each."""
    packed = 0
    for i in range(len(numbers)):
        packed = packed << 7 | numbers[i] & 127
    return packed


def drawn_hands(views: Array, keys: Array, samples: int) -> Hands:
    """Games as they stood when the deal began, but for the viewer's discard, if that has been made."""
    sizes = samples * OVERSAMPLING[views["n_played"] - views["mine"].sum(axis=1)]
    n, owners = sizes.sum(), np.arange(len(views)).repeat(sizes)
    hands = Hands(np.zeros(n, GAME), owners, np.empty(n, np.int64), np.ones(n), np.empty(n, np.int64))
    for view, key, end, size in zip(views, keys, sizes.cumsum(), sizes, strict=True):
        part, start = slice(end - size, end), np.zeros(1, GAME)
        hidden.set_up(start[0], view, True)
        if view["starter"] != NO_CARD and not _rewind(start[0], view, np.zeros(1, VIEW)[0]):
            raise CribError("No game has this view. Check the order of the cards played.")
        hands.games[part] = start
        sixes = _sixes()[NO_STARTER if view["starter"] == NO_CARD else rank_of(view["starter"])]
        _draw(hands.games[part], hands.keys[part], view, sixes, np.empty(len(sixes)), key)
        hands.groups[part] = np.arange(GROUPS).repeat(size // GROUPS)
    return hands


@cache
def _sixes() -> Array:
    """Every way to hold six ranks, in one order for each rank of the starter and one for NO_STARTER."""
    sixes = np.array(list(combinations_with_replacement(range(13), 6)), np.int8)
    sixes = sixes[(sixes[:, 4:] != sixes[:, :2]).all(axis=1)]  # no rank has five cards
    counts = np.column_stack([RANK_POINTS, RANK_POINTS.mean(axis=1)])
    keeps = HAND_INDEX[tuple(sixes[:, KEPT].transpose(2, 0, 1))]
    usual = keeps[np.arange(len(sixes)), counts[keeps, NO_STARTER].argmax(axis=1)]
    return np.stack([sixes[np.lexsort((usual, count[usual].round()))] for count in counts.T])


@kernel
def _rewind(game: Record, view: Record, spare: Record) -> bool:
    """Take `game` from the view back to the start of its deal. Returns whether its cards can be replayed.

    A score that was typed may be less than the points pegged in this deal. It then starts below 0.
    """
    if not hidden.redraw(game, 0, spare, 0):
        return False
    theirs, thrown = hidden.card_set(game["dealt"][1]), hidden.card_set(game["discards"][1])
    _begin(game, view, 0, 0)
    hidden.give_cards(game, 1, theirs & ~thrown, 0, thrown)
    game["target"] = MAX_TARGET  # so that nobody goes out
    engine.turn_starter(game)
    for i in range(view["n_played"]):
        if not engine.may_lay(game, view["plays"][i]):
            return False
        engine.lay(game, view["plays"][i])
    on_turn = game["to_play"] == 0 and game["count"] == view["count"]
    _begin(game, view, view["my_score"] - game["score"][0], view["opp_score"] - game["score"][1])
    game["target"] = view["target"]
    return on_turn


@kernel
def _begin(game: Record, view: Record, my_score: int, opp_score: int) -> None:
    engine.start_at(game, game["dealer"], my_score, opp_score)
    kept = hidden.card_set(view["hand"]) | hidden.laid_by(view, True)
    hidden.give_cards(game, 0, kept, 0, hidden.card_set(view["discards"]))
    game["deals"], game["phase"], game["to_play"] = 1, engine.DISCARD, 1 - game["dealer"]
    game["starter"] = view["starter"]


@kernel
def _draw(games: Array, keys: Array, view: Record, sixes: Array, totals: Array, key: int) -> None:
    """Give the opponent six cards in each of `games`, group by group. `totals` is scratch space."""
    unseen, laid, laid_ranks = hidden.unseen_cards(view), hidden.laid_by(view, False), opp_laid_tally(view)
    unseen_ranks, room, total = unseen_tally(view), opp_go_room(view), 0.0
    for row in range(len(sixes)):
        total += _ways(sixes[row], laid_ranks, unseen_ranks, room)
        totals[row] = total

    size, six, first_row = len(games) // GROUPS, 0, 0
    for group in range(GROUPS):
        while totals[first_row] <= group // 2 / STRATA * total:  # on to where the stratum begins
            first_row += 1
        group_key, row = derive(key, group), first_row
        for j in range(size):
            n, last = group * size + j, row
            keys[n] = games[n]["seed"] = derive(group_key, 2 + j)  # the seed draws among cards of one rank
            share = (group // 2 + (j + uniform(derive(group_key, 0))) / size) / STRATA
            while totals[row] <= share * total:
                row += 1
            if j % MOST_ALIKE == 0 or row != last or not laid:
                six = _with_suits(sixes[row], laid, laid_ranks, unseen, derive(keys[n], SUIT_STREAM))
            hidden.give_cards(games[n], 1, six, 0, 0)
            if view["starter"] == NO_CARD:
                left = unseen & ~six
                share = (uniform(derive(group_key, 1)) + j * GOLDEN_RATIO) % 1
                for _ in range(int(share * hidden.size_of(left))):
                    left &= left - 1  # without its lowest card
                games[n]["starter"] = lowest_bit(left)


@kernel
def _ways(ranks: Array, laid: int, unseen: int, room: int) -> float:
    """How many sets of cards have these six ranks and hold those laid. `laid` and `unseen` are tallies.

    After a go with `room` to spare, any other card that would have fitted must be one of the two in the crib.
    """
    ways, added, fitting = 1.0, 0, 0
    for i in range(6):
        rank = ranks[i]
        if copies(laid, rank):
            laid -= one(rank)
        else:
            ways *= max(copies(unseen, rank) - copies(added, rank), 0) / (copies(added, rank) + 1)
            added, fitting = added + one(rank), fitting + (pips(rank) <= room)
    return ways if laid == 0 and fitting <= 2 else 0.0


@kernel
def _with_suits(ranks: Array, laid: int, laid_ranks: int, unseen: int, key: int) -> int:
    """A set of cards of these six ranks: those `laid`, and others drawn from `unseen`."""
    six = laid
    for i in range(6):
        if copies(laid_ranks, ranks[i]):
            laid_ranks -= one(ranks[i])
        else:
            of_rank = 15 << 4 * ranks[i]
            six |= hidden.draw_cards(unseen & of_rank & ~six, 1, derive(key, i))
    return six


def _asked(opponent: Agent, games: Array) -> Array:
    views = views_of(games, np.ones(len(games), np.int64))
    for name in ("my_score", "opp_score"):
        views[name] = views[name].clip(0)
    chances, rows = probabilities(opponent, views)
    return chances[rows]


def _with_floor(weights: Array, owners: Array, floor: float, enough: float) -> Array:
    """Mix two rows of weights: those if the opponent chose its card, and those if it laid one at random."""
    floors = np.full(len(np.bincount(owners)), floor)
    for _ in range(DOUBLINGS + 1):
        mixed = weights[0] + floors[owners] * (weights[1] - weights[0])
        few = np.bincount(owners, mixed) ** 2 < enough * np.bincount(owners, mixed**2)
        if not few.any():
            break
        floors[few] = np.minimum(2 * floors[few], 1)
    return mixed


def _thinned(hands: Hands, sizes: Array, which: Array) -> Hands:
    """At most about `sizes` hands for each view that `which` marks."""
    least = which * np.bincount(hands.owners, hands.weights) / sizes
    _roulette(hands, least)
    return hands.select(np.flatnonzero(hands.weights))


@kernel
def _roulette(hands: Hands, least: Array) -> None:
    """Russian roulette: a weight below its view's `least` is raised to that or cut to 0, and keeps its mean.

    The draws are systematic within a group, and independent between groups.
    """
    last, credit = -1, 0.0
    for i in range(len(hands.weights)):
        owner = hands.owners[i]
        if owner * GROUPS + hands.groups[i] != last:
            last = owner * GROUPS + hands.groups[i]
            credit = uniform(derive(derive(hands.keys[i], THINNING_STREAM), hands.games[i]["n_played"]))
        if hands.weights[i] < least[owner]:
            credit += hands.weights[i] / least[owner]
            hands.weights[i] = least[owner] if credit >= 1 else 0
            credit %= 1


@kernel
def _discard(hands: Hands, views: Array, chances: Array, floor: float) -> None:
    """Draw each hand's discard from those that agree with the view, and weigh it by their probability."""
    weights = scratch(N_DISCARDS, np.float64)
    for i in range(len(hands.games)):
        game, view = hands.games[i], views[hands.owners[i]]
        six, laid = game["dealt"][1], hidden.laid_by(view, False)
        must_throw, total = hidden.card_set(six) & ~laid & hidden.cards_up_to(opp_go_room(view)), 0.0
        for action in range(N_DISCARDS):
            thrown = 1 << six[THROWN[action, 0]] | 1 << six[THROWN[action, 1]]
            chance = (1 - floor) * chances[i, action] + floor / N_DISCARDS if laid else chances[i, action]
            weights[action] = 0 if thrown & laid or must_throw & ~thrown else chance
            total += weights[action]
        action = weighted_index(weights, N_DISCARDS, uniform(derive(hands.keys[i], DISCARD_STREAM)))
        hands.weights[i] = total if laid else 1
        engine.discard(game, 1, six[THROWN[action, 0]], six[THROWN[action, 1]])
        if game["phase"] == engine.CUT:
            engine.turn_starter(game)


@kernel
def _likelihoods(games: Array, cards: Array, chances: Array) -> Array:
    """The chance of each game's card: first by the opponent's `chances`, and then by a move at random.

    An agent chooses a rank. Each card of that rank in its hand is taken to be as likely to be laid.
    """
    found = np.empty((2, len(games)))
    for i, game in enumerate(games):
        rank, alike = rank_of(cards[i]), 0
        for place in range(4):
            alike += rank_of(game["held"][1, place]) == rank
        found[0, i] = chances[i, N_DISCARDS + rank] / alike
        found[1, i] = 1 / hidden.size_of(legal_in_game(game, 1)) / alike
    return found


@kernel
def _lay(games: Array, cards: Array) -> None:
    for i in range(len(games)):
        if cards[i] != NO_CARD:
            engine.lay(games[i], cards[i])
