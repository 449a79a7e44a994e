"""A match: pairs of games on the same cards, with the seats swapped.

result = play_match(load("champion"), load("heuristic"), games=10_000, seed=1)
result.win_rate, result.win_rate_ci, result.estimate("adjusted_win_rate")
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce
from itertools import combinations, islice
from operator import add
from typing import NamedTuple

import numpy as np

from crib_agents.arena.block import BLOCK_PAIRS, Block, Deals, play_block
from crib_agents.arena.estimates import Stopping, product_sums
from crib_agents.arena.result import MatchResult
from crib_agents.arena.workers import Job, Workers
from crib_env.agent import Agent, rules_for
from crib_env.errors import CribError, flags_as_keywords
from crib_env.jit import Array
from crib_env.rules import Rules, RulesLike, is_whole
from crib_env.start import check_seed

MAX_GAMES = 10**12


@flags_as_keywords()
def play_match(
    agent: Agent,
    opponent: Agent,
    *,
    games: int = 10_000,
    seed: int = 0,
    rules: RulesLike | None = None,
    keep_pairs: bool = False,
) -> MatchResult:
    """Play `games` games, rounded up to whole pairs, in this process. The same seed gives the same deals.

    `rules` are by default the agents' own. `keep_pairs` keeps each pair's outcome, for the result's
    `pair_wins` and `lead_over`.
    """
    for player in (agent, opponent):
        if not isinstance(player, Agent):
            raise CribError(f"Expected an agent, not {player!r:.60}. crib_agents.load makes one from a name.")
    rules = rules_for([agent, opponent], rules)
    blocks = (play_block(agent, opponent, deals) for deals in split_deals(rules, seed, games))
    return reduce(add, (MatchResult.of(block, keep=keep_pairs) for block in blocks))


def split_deals(rules: Rules, seed: int, games: int) -> Iterator[Deals]:
    """The blocks of a match, in order."""
    if not is_whole(games, 1, MAX_GAMES):
        raise CribError(f"games must be a whole number from 1 to {MAX_GAMES:,}, not {games!r:.40}.")
    check_seed(seed)
    pairs = (int(games) + 1) // 2
    for first in range(0, pairs, BLOCK_PAIRS):
        yield Deals(rules, int(seed), first, min(BLOCK_PAIRS, pairs - first))


# JOINED
# The two contests: one agent against each of several, and a round robin.
#
# `play` yields each block once it is counted. The standings are valid at every moment, so it may be cut
# short.
Pairing = tuple[int, int]  # the agent's and the opponent's places in the roster


@dataclass(frozen=True)
class Plan:
    """How each match is played. With a rule for `stopping`, `games` is an upper limit, or None for none."""

    rules: Rules
    seed: int
    games: int | None
    stopping: Stopping
    record: bool = False
    keep_pairs: bool = False
    anchor: int | None = None  # of a round robin: the place in the roster whose rating is 0
    scores: tuple[int, int] | None = None  # from which every game starts: see `Deals`

    def deals(self) -> Iterator[Deals]:
        blocks = split_deals(self.rules, self.seed, MAX_GAMES if self.games is None else self.games)
        return (replace(deals, scores=self.scores) for deals in blocks)

    def settled(self, result: MatchResult) -> bool:
        return bool(self.stopping) and self.stopping.reached(result.estimate("adjusted_win_rate"))


class Standings(NamedTuple):
    """The results so far. They are replaced and never changed, so Ctrl-C cannot leave them half updated."""

    results: dict[Pairing, MatchResult]
    scores: Array | None = None  # of a round robin: what `Ratings` takes

    def with_block(self, pairing: Pairing, block: Block, keep: bool = False) -> MatchResult:
        result = MatchResult.of(block, keep=keep)
        return self.results[pairing] + result if pairing in self.results else result


class Evaluation:
    """The roster's first agent against each of the others in turn, on the same deals."""

    def __init__(self, entrants: int, plan: Plan) -> None:
        self.plan, self.standings = plan, Standings({})
        self.pairings = [(0, opponent) for opponent in range(1, entrants)]

    def play(self, workers: Workers) -> Iterator[Block]:
        for pairing in self.pairings:
            for block in workers.play(Job(*pairing, deals, self.plan.record) for deals in self.plan.deals()):
                result = self.standings.with_block(pairing, block, self.plan.keep_pairs)
                self.standings = Standings({**self.standings.results, pairing: result})
                yield block
                if self.plan.settled(result):
                    break


class Tournament:
    """Every agent against every other. A block counts once all the matches have played it."""

    def __init__(self, entrants: int, plan: Plan) -> None:
        self.plan, self.standings = plan, Standings({}, np.zeros((entrants + 1, entrants + 1)))
        self.pairings = list(combinations(range(entrants), 2))
        self._entrants = entrants

    def play(self, workers: Workers) -> Iterator[Block]:
        blocks = workers.play(
            Job(*pairing, deals) for deals in self.plan.deals() for pairing in self.pairings
        )
        for deals in self.plan.deals():
            results, scores = {}, np.zeros((deals.pairs, self._entrants))
            for pairing, block in zip(self.pairings, islice(blocks, len(self.pairings)), strict=True):
                results[pairing] = self.standings.with_block(pairing, block)
                scores[:, pairing] += np.column_stack([block.wins, 1 - block.wins])
                yield block
            self.standings = Standings(results, self.standings.scores + product_sums(scores))
            if all(map(self.plan.settled, results.values())):
                return
