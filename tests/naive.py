"""Cribbage written as plainly as possible, sharing no code with the engine, to check the engine against."""

import random
from itertools import combinations

RANKS = "A23456789TJQK"
PACK = [rank + suit for rank in RANKS for suit in "CDHS"]


def rank(card):
    return RANKS.index(card[0]) + 1


def value(*cards):
    return sum(min(rank(card), 10) for card in cards)


def is_run(cards):
    ranks = sorted(map(rank, cards))
    return ranks == list(range(ranks[0], ranks[0] + len(ranks)))


def show(hand, starter, crib=False):
    five = [*hand, starter]
    runs = [n * sum(map(is_run, combinations(five, n))) for n in (5, 4, 3)]
    flush = 0
    if len({card[1] for card in five}) == 1:
        flush = 5
    elif len({card[1] for card in hand}) == 1 and not crib:
        flush = 4
    return {
        "fifteens": sum(2 for n in range(2, 6) for cards in combinations(five, n) if value(*cards) == 15),
        "pairs": sum(2 for a, b in combinations(five, 2) if a[0] == b[0]),
        "runs": next((points for points in runs if points), 0),
        "flush": flush,
        "nobs": int("J" + starter[1] in hand),
    }


def pegs(pile):
    """(kind, points) for all that the last card of `pile` scores."""
    found = []
    if value(*pile) in (15, 31):
        found.append(("fifteen" if value(*pile) == 15 else "thirty_one", 2))
    for n, points in ((4, 12), (3, 6), (2, 2)):
        if len(pile) >= n and len({card[0] for card in pile[-n:]}) == 1:
            found.append(("pair", points))
            break
    for n in range(len(pile), 2, -1):
        if is_run(pile[-n:]):
            found.append(("run", n))
            break
    return found


def game_points(preset, loser):
    return {
        "standard": 3 if loser <= 60 else 2 if loser <= 90 else 1,
        "tournament": 3 if loser <= 90 else 2,
        "traditional": 2 if loser <= 60 else 1,
        "short": 2 if loser <= 30 else 1,
    }[preset]


class _Out(Exception):
    pass


class RandomGame:
    """A whole game of random moves. `deals` is as in a record, and `log` holds (kind, seat, points)."""

    def __init__(self, preset, seed):
        self.rng = random.Random(seed)
        self.target = 61 if preset == "short" else 121
        self.first_dealer = dealer = self.rng.randrange(2)
        self.scores, self.deals, self.log = [0, 0], [], []
        self.rooms = []  # for each card laid: the most room below 31 at which the opponent has passed
        try:
            if preset == "traditional":
                self.peg("three_for_last", 1 - dealer, 3)
            while True:
                self.deal(dealer)
                dealer = 1 - dealer
        except _Out:
            self.winner = self.scores.index(self.target)
            self.game_points = game_points(preset, min(self.scores))

    def peg(self, kind, seat, points):
        self.log.append((kind, seat, points))
        self.scores[seat] = min(self.scores[seat] + points, self.target)
        if self.scores[seat] == self.target:
            raise _Out

    def deal(self, dealer):
        *cards, starter = self.rng.sample(PACK, 13)
        hands = [cards[:6], cards[6:]]
        discards, kept, plays = [hand[:2] for hand in hands], [hand[2:] for hand in hands], []
        self.deals.append({"hands": hands, "discards": discards, "starter": starter, "plays": plays})
        if starter[0] == "J":
            self.peg("heels", dealer, 2)
        self.play([list(hand) for hand in kept], 1 - dealer, plays)
        for seat in (1 - dealer, dealer):
            self.peg("hand", seat, sum(show(kept[seat], starter).values()))
        self.peg("crib", dealer, sum(show(discards[0] + discards[1], starter, crib=True).values()))

    def play(self, held, turn, plays):
        rooms = [0, 0]
        while held[0] or held[1]:
            pile, passed, last = [], set(), None
            while len(passed) < 2 and value(*pile) < 31:
                legal = [card for card in held[turn] if value(*pile, card) <= 31]
                if legal:
                    card, last = self.rng.choice(legal), turn
                    self.rooms.append(rooms[1 - turn] if held[1 - turn] else None)
                    held[turn].remove(card)
                    pile.append(card)
                    plays.append(card)
                    self.log.append(("play", turn, 0))
                    for kind, points in pegs(pile):
                        self.peg(kind, turn, points)
                elif turn not in passed:
                    if held[turn] and turn != last:
                        self.log.append(("says_go", turn, 0))
                    rooms[turn] = max(rooms[turn], 31 - value(*pile))
                    passed.add(turn)
                turn = 1 - turn
            if value(*pile) < 31:
                self.peg("go" if held[0] or held[1] else "last_card", last, 1)
            turn = 1 - last
