"""Control variates for a match. Each measures luck in win chance, and has mean zero for any agent.

The idea is that of AIVAT (Burch and others, 2018), used here for the chance events alone.

The luck of the deal: the heuristic plays the same cards for both seats, and the position that it reaches is
compared with those that it reaches from a sample of other deals. The real deal and the sample's are drawn
alike, independently of the score, so the difference has mean zero however poor the board values are. It is
taken twice: with the heuristic's own pegging, and with typical pegging, for agents that peg differently.

The luck of the cut: what the real discards gain over the heuristic's with the real starter, less the mean of
that gain over all 40 starters. Nobody has seen the starter when they discard.
"""

import numpy as np

from crib_env.agent import Baseline
from crib_env.core import engine
from crib_env.core.deck import rank_of
from crib_env.core.engine import DEAL, EVENT_POINTS, EVENT_SEAT
from crib_env.core.rng import derive, derive_each
from crib_env.core.scoring import heels_points
from crib_env.envs.driver import Driver
from crib_env.jit import Array, Record, kernel
from crib_env.rules import MAX_TARGET, Rules
from crib_env.statistics import ARRAY_SHAPES
from crib_env.statistics.board import DEALER, PONE, after_pegging, after_show, on_board

GAMES_STREAM, SAMPLE_STREAM = range(2)  # what a match's seed is used for
FOLDS = 2  # pair i belongs to fold i % FOLDS, and the folds share no random numbers
SAMPLE = 256  # other deals, for each fold of a block
# Each real deal is compared with as many others as the statistics have typical outcomes of the play.
COMPARED = ARRAY_SHAPES["pegging_left"][1]
PEGGINGS = 4  # of those outcomes, over which a cut is judged

TERMS = 3
DEAL_PLAYED, DEAL_SHOWN, THE_CUT = range(TERMS)


@kernel
def _value_after(replay: Record, dealer: int, pone: int, stats: Record) -> float:
    """The dealer's win chance, had a deal that began at these needs scored as `replay` did."""
    dealer_gets, pone_gets = replay["score"][replay["dealer"]], replay["score"][1 - replay["dealer"]]
    if dealer_gets < dealer and pone_gets < pone:
        return 1 - stats["board"][on_board(pone - pone_gets, dealer - dealer_gets)]
    for i in range(replay["n_events"]):
        if replay["events"][i, EVENT_SEAT] == replay["dealer"]:
            dealer -= replay["events"][i, EVENT_POINTS]
        else:
            pone -= replay["events"][i, EVENT_POINTS]
        if dealer <= 0 or pone <= 0:
            break
    return 1.0 if dealer <= 0 else 0.0


@kernel
def _value_at_cut(game: Record, starter: int, dealer: int, pone: int, pegs: range, stats: Record) -> float:
    """The dealer's win chance with these discards and `starter`, over some typical outcomes of the play."""
    dealer -= heels_points(rank_of(starter))
    if dealer <= 0:
        return 1.0
    pone_show = engine.hand_points(game, 1 - game["dealer"], starter)
    dealer_show = engine.hand_points(game, game["dealer"], starter) + engine.crib_points(game, starter)
    pegging, value = stats["pegging_left"], 0.0
    for i in pegs:
        d, p = after_pegging(dealer, pone, pegging[0, i, PONE], pegging[0, i, DEALER])
        value += after_show(stats["board"], d, p, pone_show, dealer_show)
    return value / len(pegs)


@kernel
def _deal_luck(replay: Record, others: Array, dealer: int, pone: int, stats: Record) -> tuple[float, float]:
    """The luck of the deal with the heuristic's own pegging, and with typical pegging.

    For the second, each of the other deals is given one typical outcome of the play.
    """
    first = (replay["seed"] % SAMPLE + replay["deals"] * COMPARED) % SAMPLE  # shared by a pair's two games
    played = _value_after(replay, dealer, pone, stats)
    shown = _value_at_cut(replay, replay["starter"], dealer, pone, range(COMPARED), stats)
    for i in range(COMPARED):
        other = others[(first + i) % SAMPLE]
        played -= _value_after(other, dealer, pone, stats) / COMPARED
        shown -= _value_at_cut(other, other["starter"], dealer, pone, range(i, i + 1), stats) / COMPARED
    return played, shown


@kernel
def _cut_luck(game: Record, replay: Record, dealer: int, pone: int, stats: Record) -> float:
    dealt, alike = 0, True
    for seat, i in np.ndindex(2, 6):
        dealt |= 1 << game["dealt"][seat, i]  # a set of cards, with one bit for each
        alike &= game["discards"][seat, i & 1] == replay["discards"][seat, i & 1]  # i & 1 is i % 2
    luck = 0.0
    for starter in range(0 if alike else 52):
        if not dealt >> starter & 1:  # it is not among the twelve dealt
            gain = _value_at_cut(game, starter, dealer, pone, range(PEGGINGS), stats)
            gain -= _value_at_cut(replay, starter, dealer, pone, range(PEGGINGS), stats)
            luck += gain * ((starter == game["starter"]) - 1 / 40)
    return luck


@kernel
def add_luck(
    luck: Array, games: Array, deal: int, before: Array, replay: Array, sample: Array, packed: Array
) -> None:
    """Add the agent's luck in deal number `deal`, now played, to `luck[pair, term]`: a mean of two games.

    `before[pair, game, seat]` is the score when the deal began. `replay[pair]` is the heuristic's play of the
    same cards, and `sample[fold]` its play of others.
    """
    for pair in range(len(games)):
        for seat in range(2):
            game = games[pair, seat]
            if game["deals"] != deal:
                continue
            dealer = game["target"] - before[pair, seat, game["dealer"]]
            pone = game["target"] - before[pair, seat, 1 - game["dealer"]]
            played, shown = _deal_luck(replay[pair], sample[pair % FOLDS], dealer, pone, packed[0])
            share = 0.5 if game["dealer"] == seat else -0.5
            luck[pair, DEAL_PLAYED] += share * played
            luck[pair, DEAL_SHOWN] += share * shown
            luck[pair, THE_CUT] += share * _cut_luck(game, replay[pair], dealer, pone, packed[0])


class HeuristicDeals:
    """Replays up to `n` deals at a time with the heuristic in both seats, from 0:0: the baseline of luck."""

    def __init__(self, n: int) -> None:
        self._driver = Driver(n, Rules(target=MAX_TARGET), one_deal=True)  # no deal reaches this target
        self._driver.seat([Baseline("heuristic")], np.zeros((n, 2), np.int64))

    def of(self, pairs: Array, deal: int) -> Array:
        """Play deal number `deal` of each pair of games that lasted that long."""
        wanted = (pairs["deals"] == deal).any(axis=1)
        return self.play(pairs["seed"][:, 0], pairs["first_dealer"][:, 0], deal, wanted)

    def play(self, seeds: Array, first_dealers: Array | int, deal: int, wanted: Array | None = None) -> Array:
        games = self._driver.slots["game"]
        games["seed"], games["first_dealer"], games["deals"] = seeds, first_dealers, deal - 1
        games["score"], games["phase"] = 0, DEAL
        self._driver.begin(wanted)
        return self._driver.copy_games()


def comparison_deals(seed: int, first_pair: int) -> Array:
    """The random deals with which a block's deals are compared: GAME records of shape (FOLDS, SAMPLE)."""
    seeds = derive_each(derive(derive(seed, SAMPLE_STREAM), first_pair), np.arange(FOLDS * SAMPLE))
    return HeuristicDeals(len(seeds)).play(seeds, 0, 1).reshape(FOLDS, SAMPLE)
