"""A match: pairs of games on the same cards, with the seats swapped.

result = play_match(load("champion"), load("heuristic"), games=10_000, seed=1)
result.win_rate, result.win_rate_ci, result.estimate("adjusted_win_rate")
"""

from collections.abc import Iterator
from functools import reduce
from operator import add

from crib_agents.arena.block import BLOCK_PAIRS, Deals, play_block
from crib_agents.arena.result import MatchResult
from crib_env.agent import Agent, rules_for
from crib_env.errors import CribError, flags_as_keywords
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
