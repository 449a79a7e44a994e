"""The play game walked as plainly as possible, hand by hand, to check the solver against."""

from collections import Counter, defaultdict
from functools import cache
from itertools import combinations_with_replacement
from math import comb, prod
from typing import NamedTuple

import numpy as np
from naive import RANKS, pegs, value

PONE, DEALER = 0, 1


class Play(NamedTuple):
    held: tuple[str, str]  # by role
    turn: int | None = PONE
    pile: str = ""
    laid: tuple[str, str] = ("", "")
    net: int = 0  # the pone's points, less the dealer's

    def legal(self, role):
        return _legal(self.held[role], self.pile)

    def after(self, rank):
        role, held, laid = self.turn, list(self.held), list(self.laid)
        held[role], laid[role] = held[role].replace(rank, "", 1), laid[role] + rank
        pile = self.pile + rank
        points = _points(pile)
        if not any(_legal(hand, pile) for hand in held):
            points, pile = points + (value(*pile) < 31), ""
        turn = next((who for who in (1 - role, role) if _legal(held[who], pile)), None)
        return Play(tuple(held), turn, pile, tuple(laid), self.net + (points if role == PONE else -points))

    def seen(self):
        """All that the player on turn knows."""
        return self.held[self.turn], self.laid[self.turn], self.laid[1 - self.turn], self.pile, self.turn


@cache
def _legal(hand, pile):
    return sorted({rank for rank in hand if value(*pile, rank) <= 31}, key=RANKS.index)


@cache
def _points(pile):
    return sum(points for _, points in pegs(pile))


def observation(hand, mine, theirs, pile, role):
    """As docs/environment.md lays it out."""
    cards = [card for part in (mine, theirs, pile[::-1][:4]) for card in part.ljust(4)]
    one_hots = [card == rank for card in cards for rank in RANKS]
    count = [value(*pile) == n for n in range(32)]
    return np.array([*map(hand.count, RANKS), *one_hots, *count, role], np.float32)


def chances_of(policy):
    """A function from a Play to the chance of each rank that its player may lay."""

    @cache
    def ask(hand, mine, theirs, pile, role):
        legal = _legal(hand, pile)
        if len(legal) == 1:
            return {legal[0]: 1.0}
        mask = np.array([rank in legal for rank in RANKS])
        row = policy(observation(hand, mine, theirs, pile, role)[None], mask[None])[0]
        return {rank: float(chance) for rank, chance in zip(RANKS, row, strict=True) if chance}

    return lambda play: ask(*play.seen())


def deals(ranks, keep=lambda role, hand: 1):
    """(chance, Play) for each pair of hands."""
    hands, found = list(map("".join, combinations_with_replacement(ranks, 4))), []
    for pones in hands:
        for dealers in hands:
            ways = prod(comb(4, n) for n in Counter(pones).values())
            ways *= prod(comb(4 - pones.count(rank), n) for rank, n in Counter(dealers).items())
            found.append((ways * keep(PONE, pones) * keep(DEALER, dealers), Play((pones, dealers))))
    total = sum(weight for weight, _ in found)
    return [(weight / total, play) for weight, play in found if weight]


def pone_net(worlds, pone, dealer):
    def net(play):
        if play.turn is None:
            return play.net
        chances = (pone, dealer)[play.turn](play)
        return sum(chance * net(play.after(rank)) for rank, chance in chances.items())

    return sum(chance * net(play) for chance, play in worlds)


def best_response(worlds, role, opponent):
    """What `role` nets at best. It must choose alike in the worlds that it cannot tell apart."""
    total, mine, theirs = 0.0, defaultdict(list), []
    for chance, play in worlds:
        if play.turn is None:
            total += chance * (play.net if role == PONE else -play.net)
        elif play.turn == role:
            mine[play.seen()].append((chance, play))
        else:
            theirs += [(chance * part, play.after(rank)) for rank, part in opponent(play).items()]
    for alike in mine.values():
        total += max(
            best_response([(chance, play.after(rank)) for chance, play in alike], role, opponent)
            for rank in alike[0][1].legal(role)
        )
    return total + (best_response(theirs, role, opponent) if theirs else 0)


def at_random(observations, masks):
    return masks / masks.sum(axis=1, keepdims=True)


_WHIMS = np.random.default_rng(0).normal(size=(202, 13))


def whimsical(observations, masks):
    """A policy on which every number of the observation has some effect."""
    weights = np.exp(observations @ _WHIMS / 2) * masks
    return weights / weights.sum(axis=1, keepdims=True)


def highest(observations, masks):
    return np.eye(13)[(masks * np.arange(1, 14)).argmax(axis=1)]
