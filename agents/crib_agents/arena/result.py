"""The result of a block of games, and of a match. The latter holds only sums, so it does not grow."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from crib_agents.arena import estimates
from crib_agents.arena.estimates import Estimate, adjusted_estimate, luck_sums, ratio_sums, with_interval
from crib_agents.arena.tables import Row, Table, Tabular, flat
from crib_env.core.engine import DOUBLE_SKUNK_MARGIN, SKUNK_MARGIN
from crib_env.core.scoring import MAX_SHOW
from crib_env.errors import CribError
from crib_env.jit import Array
from crib_env.rules import Rules
from crib_env.statistics.board import ROLES

SIDES = ("agent", "opponent")
SOURCES = ("pegging", "hand", "crib")
SCORINGS = [
    (role, source) for role in ROLES[::-1] for source in SOURCES if (role, source) != ("pone", "crib")
]
RATES = {  # the main ones, with their headings
    "win_rate": "wins",
    "adjusted_win_rate": "without luck",
    "skunk_rate": "skunks",
    "skunked_rate": "skunked",
}


@dataclass(frozen=True)
class Deals:
    """Which games a block holds: `pairs` pairs of the match's `seed`, from number `first_pair`.

    Any starting `scores` are the agent's and the opponent's. They stay with the players as the seats swap.
    """

    rules: Rules
    seed: int
    first_pair: int
    pairs: int
    scores: tuple[int, int] | None = None


@dataclass(frozen=True)
class Block:
    """What happened, from the agent's side. The first axis of each array is the pair."""

    deals: Deals
    names: tuple[str, str]  # the agent's and the opponent's
    margins: Array  # [pair, 0 as first pone or 1 as first dealer]: the agent's score less the opponent's
    game_points: Array  # [pair, game]: won by the agent, negative where the opponent won them
    points: Array  # [pair, side, role, source]
    times_counted: Array  # the same: how often each source came up
    luck: Array  # [pair, term]: see luck.py
    records: str = ""  # JSON Lines, if they were asked for

    @property
    def wins(self) -> Array:
        """The share of each pair that the agent won: 0, 0.5 or 1."""
        return (self.margins > 0).mean(axis=1)


@dataclass(frozen=True, eq=False)
class MatchResult(Tabular):
    """How an agent fared against an opponent. The results of a match's blocks can be added with +."""

    rules: Rules
    names: tuple[str, str]  # the agent's and the opponent's
    pairs: int
    sums: dict[str, Array]
    blocks: tuple[Block, ...] = ()  # kept only on request
    scores: tuple[int, int] | None = None  # the agent's and the opponent's at the start, if they were given

    @classmethod
    def of(cls, block: Block, *, keep: bool = False) -> "MatchResult":
        margins, rules = block.margins, block.deals.rules
        by_game = {
            "win_rate": margins > 0,
            "skunk_rate": margins > SKUNK_MARGIN,
            "skunked_rate": margins < -SKUNK_MARGIN,
            "double_skunk_rate": margins > DOUBLE_SKUNK_MARGIN,
            "double_skunked_rate": margins < -DOUBLE_SKUNK_MARGIN,
            "first_dealer_win_rate": margins[:, 1:] > 0,
            "first_pone_win_rate": margins[:, :1] > 0,
            "game_points": block.game_points.clip(min=0),
            "opponent_game_points": (-block.game_points).clip(min=0),
            "net_game_points": block.game_points,
            "margin": margins,
        }
        sums = {name: ratio_sums(values.sum(axis=1), values.shape[1]) for name, values in by_game.items()}
        sums["points"] = ratio_sums(block.points, block.times_counted)
        sums["luck"] = luck_sums(block.wins, block.luck)
        sums["margins"] = np.bincount(margins.ravel() + rules.target, minlength=2 * rules.target + 1)
        return cls(rules, block.names, len(margins), sums, (block,) if keep else (), block.deals.scores)

    def __add__(self, other: "MatchResult") -> "MatchResult":
        sums = {name: value + other.sums[name] for name, value in self.sums.items()}
        return replace(self, pairs=self.pairs + other.pairs, sums=sums, blocks=self.blocks + other.blocks)

    def __repr__(self) -> str:
        plain, adjusted = (self.estimate(name).as_percent(2) for name in ("win_rate", "adjusted_win_rate"))
        start = " from {}:{}".format(*self.scores) if self.scores else ""
        return f"<MatchResult: {plain} of {self.games:,} games won{start}, {adjusted} without luck>"

    @property
    def games(self) -> int:
        return 2 * self.pairs

    @property
    def win_rate(self) -> float:
        return self.estimate("win_rate").value

    @property
    def win_rate_ci(self) -> tuple[float, float]:
        return self.estimate("win_rate").ci

    @property
    def skunk_rate(self) -> float:
        return self.estimate("skunk_rate").value

    @property
    def skunked_rate(self) -> float:
        return self.estimate("skunked_rate").value

    @property
    def measures(self) -> list[str]:
        """The names that `estimate` takes, which are also the keys of the reports."""
        by_game = [name for name in self.sums if name not in ("points", "luck", "margins")]
        return [by_game[0], "adjusted_win_rate", *by_game[1:]]

    def estimate(self, name: str) -> Estimate:
        """One of `measures`: a rate or a mean for each game, with its interval."""
        if name == "adjusted_win_rate":
            return adjusted_estimate(self.sums["luck"])
        most, target = self.rules.game_points[-1], self.rules.target
        ranges = {
            "game_points": (0, most),
            "opponent_game_points": (0, most),
            "net_game_points": (-most, most),
            "margin": (-target, target),
        }
        return estimates.ratio_estimate(self.sums[name], self.pairs, *ranges.get(name, (0, 1)))

    @property
    def luck_gain(self) -> float:
        """How many times as many mirrored games the plain win rate needs, to match the adjusted one."""
        return (self.estimate("win_rate").error / self.estimate("adjusted_win_rate").error) ** 2

    def points(self, side: str, role: str, source: str) -> Estimate | None:
        """The mean points from a source, over the deals that reached it; None if none did."""
        sums = self.sums["points"][SIDES.index(side), ROLES.index(role), SOURCES.index(source)]
        return estimates.ratio_estimate(sums, self.pairs, 0, MAX_SHOW) if sums[1] else None

    @property
    def margins(self) -> dict[int, int]:
        """How many games ended with each margin."""
        return {i - self.rules.target: n for i, n in enumerate(self.sums["margins"].tolist()) if n}

    def figures(self) -> dict[str, Any]:
        """Every estimate with its interval, under the keys of the reports."""
        found: dict[str, Any] = {"games": self.games}
        if self.scores:
            found["start_score"], found["opponent_start_score"] = self.scores
        for name in self.measures:
            found |= with_interval(name, self.estimate(name))
        for side, prefix in zip(SIDES, ("", "opponent_"), strict=True):
            for role, source in SCORINGS:
                found |= with_interval(f"{prefix}{role}_{source}", self.points(side, role, source))
        return found | {"luck_gain": self.luck_gain}

    def rows(self) -> list[Row]:
        """The match as one row."""
        return [flat(dict(zip(SIDES, self.names, strict=True)) | self.figures())]

    def _tables(self) -> list[Table]:
        return MatchResults({self.names[1]: self})._tables()

    @property
    def pair_wins(self) -> Array:
        """The share of each pair that the agent won. It needs `keep_pairs=True`."""
        return np.concatenate([block.wins for block in self._kept()])

    def lead_over(self, other: "MatchResult") -> Estimate:
        """A paired test: this win rate less that of another match on the same deals, with luck taken out.

        Both need the same `games`, `seed`, `rules` and `scores`, and `keep_pairs=True`.
        """
        if [block.deals for block in self._kept()] != [block.deals for block in other._kept()]:
            raise CribError("A paired test needs two matches with the same games, seed, rules and scores.")
        both = zip(self.blocks, other.blocks, strict=True)
        sums = np.sum([luck_sums(a.wins - b.wins, np.hstack([a.luck, b.luck])) for a, b in both], axis=0)
        return adjusted_estimate(sums, -1, 1)

    def _kept(self) -> tuple[Block, ...]:
        if not self.blocks:
            raise CribError("The outcomes of pairs were not kept. Pass keep_pairs=True.")
        return self.blocks


class MatchResults(dict[str, MatchResult], Tabular):
    """One agent's matches, by the opponents' names."""

    def rows(self) -> list[Row]:
        """A row for each match."""
        return [row for result in self.values() for row in result.rows()]

    def _tables(self) -> list[Table]:
        if not (rows := self.rows()):
            return []
        forms = {"opponent": "", "games": ",", **dict.fromkeys(RATES, ".1%"), "margin": "+z.1f"}
        note = f"Intervals are 95%. The adjusted win rate is without luck.{start_note(rows[0])}"
        return [Table.of_rows(f"Results of {rows[0]['agent']}", rows, forms, note)]


def start_note(match: Row) -> str:
    """A sentence to follow others, if the match began at given scores."""
    if "start_score" not in match:
        return ""
    return (
        f" The agent starts every game with {match['start_score']} against {match['opponent_start_score']}."
    )
