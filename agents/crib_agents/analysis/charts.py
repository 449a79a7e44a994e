"""The tables that players study: the crib for each throw, the worth of each score, and the best leads."""

import random
from collections import defaultdict
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from crib_agents.analysis.analyst import STRONG, Analyst, Judgement
from crib_agents.analysis.moves import PositionMoves
from crib_agents.analysis.position import Position
from crib_agents.analysis.valuation import DIGITS
from crib_agents.rollouts.playouts import crib_mean
from crib_env.cards import DECK, RANKS, Cards
from crib_env.core import engine
from crib_env.core.actions import THROWN
from crib_env.core.deck import HANDS, rank_of
from crib_env.games import Games
from crib_env.jit import Array, kernel
from crib_env.rules import Rules
from crib_env.statistics import HAND_WAYS, default_statistics
from crib_env.statistics.board import PONE

CRIB_HANDS = 40_000  # deals for each role; every throw of each is counted
COMMON_HANDS = 12


@dataclass(frozen=True)
class ChartBasis:
    """Where the player stands before the deal, and what moves are judged by."""

    rules: Rules
    mine: int
    theirs: int
    analyst: Analyst

    def position(self, hand: Cards, starter: str | None = None, thrown: Cards = ()) -> PositionMoves:
        """The pone's discards, or leads."""
        return PositionMoves(Position(hand, False, self.mine, self.theirs, self.rules, (), starter, thrown))

    def costs(self, leads: PositionMoves) -> dict[str, float]:
        """What each rank gives up beside the lead that advice gives, which comes first."""
        judgement = Judgement(self.analyst, leads)
        figures = [each.value for each in judgement.valuation(leads.every).figures(self.analyst.rank)]
        order = sorted(range(len(figures)), key=lambda move: (move != judgement.best, -figures[move]))
        return {leads.cards[move][0][0]: round(figures[order[0]] - figures[move], DIGITS) for move in order}

    def __str__(self) -> str:
        return f"at {self.mine}-{self.theirs}"


@dataclass(frozen=True)
class ChartGrid:
    """A figure for each row and column, for the player in one `role`."""

    role: str
    title: str
    down: str  # what the rows are
    across: str
    rows: list[str]
    columns: list[str]
    values: Array
    is_chance: bool = False

    def show(self, value: float) -> str:
        return f"{100 * value:.0f}" if self.is_chance else f"{value:z.1f}"


class Grids(NamedTuple):
    dealer: ChartGrid
    pone: ChartGrid

    def to_json(self) -> dict[str, Any]:
        figures = {grid.role: grid.values.round(4).tolist() for grid in self}
        return {"rows": self.dealer.rows, "columns": self.dealer.columns, **figures}


class RankLed(NamedTuple):
    rank: str
    held: int  # by how many of the hands
    best: float  # the share of those from which it is the best lead
    cost: float  # the mean that leading it from them gives up


class HandLed(NamedTuple):
    hand: str  # its ranks
    costs: dict[str, float]  # of leading each, the best first


@dataclass(frozen=True)
class Leads:
    setting: ChartBasis
    hands: int  # that had a choice of lead
    ranks: list[RankLed]
    common: list[HandLed]

    def to_json(self) -> dict[str, Any]:
        ranks, common = ([each._asdict() for each in rows] for rows in (self.ranks, self.common))
        return {"hands": self.hands, "ranks": ranks, "common": common}


def crib_chart(setting: ChartBasis) -> Grids:
    """The mean crib for each two ranks, over the hands from which they could be thrown."""
    grids, names = [], [rank.replace("T", "10") for rank in RANKS]
    for role, whose in (("dealer", "your own"), ("pone", "their")):
        scores, dealer = (setting.mine, setting.theirs), int(role != "dealer")
        games = Games(CRIB_HANDS, setting.rules, seed=0, first_dealer=dealer, scores=scores)
        games.step(np.zeros(len(games), np.int64))  # any discard will do for the opponent to make its own
        sums, counts = _cribs(games.core, games.ask(setting.analyst.opponent.agent))
        title = f"The mean of {whose} crib for each throw, {setting}"
        means = (sums + sums.T) / (counts + counts.T)
        grids.append(ChartGrid(role, title, "one card", "the other", names, names, means))
    return Grids(*grids)


@kernel
def _cribs(games: Array, discards: Array) -> tuple[Array, Array]:
    """By the ranks of seat 0's throw: the sum of the cribs' means with seat 1's `discards`, and how many."""
    sums, counts = np.zeros((13, 13)), np.zeros((13, 13))
    for i, game in enumerate(games):
        mine, theirs = game["dealt"][0], game["dealt"][1]
        engine.discard(game, 1, theirs[THROWN[discards[i], 0]], theirs[THROWN[discards[i], 1]])
        for low, high in THROWN:
            engine.discard(game, 0, mine[low], mine[high])
            sums[rank_of(mine[low]), rank_of(mine[high])] += crib_mean(game)
            counts[rank_of(mine[low]), rank_of(mine[high])] += 1
    return sums, counts


def board_chart(setting: ChartBasis) -> Grids:
    """The value before a deal at every score, from the setting's on."""
    rules, analyst, grids = setting.rules, setting.analyst, []
    mine, theirs = range(setting.mine, rules.target), range(setting.theirs, rules.target)
    is_chance = analyst.rank == "win"
    for role, who in (("dealer", "you deal"), ("pone", "they deal")):
        values = [analyst.before_deal(rules, *scores, role == "dealer") for scores in product(mine, theirs)]
        title = f"Your {'chance to win (%)' if is_chance else 'net game points'} when {who} next"
        axes = "your score", "their score", [*map(str, mine)], [*map(str, theirs)]
        grids.append(ChartGrid(role, title, *axes, np.reshape(values, (len(mine), -1)), is_chance))
    return Grids(*grids)


def lead_chart(setting: ChartBasis, hands: int) -> Leads:
    """Each rank as a lead, over so many hands from which the pone has made the champion's discard."""
    by_rank, with_choice, rng = defaultdict(list), 0, random.Random(0)
    for _ in range(hands):
        cards = tuple(rng.sample(DECK, 7))  # six, and a starter
        discards = setting.position(cards[:6])
        move = discards.choice_of(STRONG.agent)[1]
        costs = setting.costs(setting.position(discards.kept[move], cards[6], discards.cards[move]))
        if len(costs) > 1:
            with_choice += 1
            for place, (rank, cost) in enumerate(costs.items()):
                by_rank[rank].append((place == 0, cost))
    ranks = [RankLed(r, len(by_rank[r]), *np.mean(by_rank[r], 0).tolist()) for r in RANKS if by_rank[r]]
    often_kept = default_statistics().arrays["keeps"][PONE] * HAND_WAYS
    common = ["".join(RANKS[r] for r in HANDS[row]) for row in sorted(np.argsort(-often_kept)[:COMMON_HANDS])]
    by_hand = [HandLed(hand, setting.costs(setting.position(tuple(hand)))) for hand in common]
    return Leads(setting, with_choice, ranks, by_hand)
