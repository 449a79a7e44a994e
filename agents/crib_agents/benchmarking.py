"""`benchmark`: one frozen protocol of opponents and deals, which ends in one score.

Published scores depend on every number of the protocol, so any change needs a new VERSION. It reads only
what never changes: the baselines, numbered champions, and the solved board values.
"""

from contextlib import closing
from dataclasses import dataclass, replace
from math import sqrt
from numbers import Real
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from crib_agents.arena.estimates import Estimate, performance_rating, pooled, with_interval
from crib_agents.arena.evaluation import OnReport, play_jobs
from crib_agents.arena.match import Job, split_deals
from crib_agents.arena.outputs import Outputs, Progress, games_counter, shown_by
from crib_agents.arena.pool import Pool
from crib_agents.arena.reports import versions, versions_text
from crib_agents.arena.result import RATES, MatchResult, MatchResults
from crib_agents.arena.roster import Entrant, Roster
from crib_agents.arena.tables import Json, Reported, Row, Table, figure, flat, percent, rows_of_kind
from crib_agents.players import MoveError
from crib_agents.players.specs import TIMEOUT, AgentLike
from crib_env.agent import Agent, checked_actions
from crib_env.core.actions import N_DISCARDS, masks_of
from crib_env.core.view import least_need
from crib_env.errors import CribError, flags_as_keywords
from crib_env.files import PathLike
from crib_env.jit import Array
from crib_env.rules import MAX_SEED, check_seed, get_rules

if TYPE_CHECKING:
    from crib_agents.exploiter.report import ExploitResult

REPORT_FORMAT = 1
VERSION = 1
PRESET = "standard"
BOARD = "solved"  # the board values that measure luck; the measured ones move with each new champion
SEED = 12_100_000  # far from the seeds that people choose for training


class RatedOpponent(NamedTuple):
    name: str
    games: int
    elo: int  # from its win rate against the reference, in the protocol's own games


REFERENCE = RatedOpponent("champion-2", 10_000, 0)  # it anchors the ratings, and its moves are swapped in
OPPONENTS = (
    REFERENCE,
    RatedOpponent("champion-1", 10_000, -10),
    RatedOpponent("heuristic", 4_000, -42),
    RatedOpponent("greedy", 2_000, -163),
    RatedOpponent("random", 1_000, -905),
)
SCORED = 2  # the score is the win rate over the matches against this many of them, from the first

PARTS = ("discards", "pegging", "finish")  # every decision belongs to one
FINISH_NEED = 16  # a decision belongs to the finish once either player needs this many points or fewer


@dataclass(frozen=True)
class BenchmarkOptions:
    """How a run departs from the protocol. With the defaults, it does not."""

    fraction: float = 1.0
    seed: int = SEED
    swaps: bool = True

    def __post_init__(self) -> None:
        check_seed(self.seed)
        is_number = isinstance(self.fraction, Real) and not isinstance(self.fraction, bool)
        if not (is_number and 0 < self.fraction <= 1):
            raise CribError(f"--fraction is above 0 and at most 1, such as 0.1; not {self.fraction!r:.40}.")

    def games_against(self, opponent: RatedOpponent) -> int:
        return 2 * max(round(self.fraction * opponent.games / 2), 1)

    def seed_against(self, opponent: RatedOpponent) -> int:
        """Each match has deals of its own, so their errors are independent."""
        return (10 * int(self.seed) + OPPONENTS.index(opponent)) % (MAX_SEED + 1)

    @property
    def departures(self) -> list[str]:
        found = {
            f"only {100 * self.fraction:.10g}% of the games": self.fraction < 1,
            f"other deals (seed {self.seed})": self.seed != SEED,
            "no swaps": not self.swaps,
        }
        return [text for text, applies in found.items() if applies]


@dataclass(frozen=True, repr=False)
class BenchmarkResult(Reported):
    score: float  # the mean win rate against the two champions, without luck
    score_ci: tuple[float, float]
    elo: Estimate  # the rating that would expect the agent's wins over all the matches. The reference's is 0.
    full_protocol: bool
    matches: MatchResults  # by opponent
    swaps: dict[str, Estimate]  # by part: the win rate gained when the reference plays that part
    exploitability: "ExploitResult | None"
    version: int = VERSION  # of the protocol. Only scores of one version can be compared.

    def rows(self, kind: str = "summary") -> list[Row]:
        """The whole result as one row; or a row for each of the "matches", or of the "swaps"."""
        report = self._report
        rows = rows_of_kind(
            kind, summary=[summary_row(report)], matches=report["results"], swaps=report["swaps"]
        )
        return [_labels(report) | row for row in rows]

    def _tables(self) -> list[Table]:
        return tables_of(self._report)

    def __repr__(self) -> str:
        return "\n\n".join(f"{table.title}\n{table.text()}" for table in self._tables())


@flags_as_keywords
def benchmark(
    agent: AgentLike,
    *,
    exploit: bool = False,
    fraction: float = 1.0,
    seed: int = SEED,
    swaps: bool = True,
    workers: int = 1,
    markdown: PathLike | None = None,
    latex: PathLike | None = None,
    force: bool = False,
    trust_pickle: bool = False,
    timeout: float = TIMEOUT,
    progress: Progress | bool | None = None,
    on_report: OnReport | None = None,
) -> BenchmarkResult:
    """Play the benchmark's frozen protocol, as `crib benchmark` does. Its flags are the keywords here.

    `exploit` adds exploitability. `fraction`, `seed` and `swaps` depart from the protocol, and the result
    then says so. `progress` is True for a line on standard error, or a function to call often with that line.
    `on_report` is called with the JSON, before any file is written.
    """
    options, outputs = BenchmarkOptions(fraction, seed, swaps), Outputs(force, markdown=markdown, latex=latex)
    entrants = map(Entrant.of, [agent, *(opponent.name for opponent in OPPONENTS)])
    roster, pool = Roster(entrants, trust_pickle, timeout), Pool(workers)
    with closing(roster), shown_by(progress) as show, threadpool_limits(1):  # one thread, as in a worker
        about, found = roster.describe()[0], None
        outputs.check(roster.files)
        with closing(pool):
            matches = _play(roster, options, pool, show)
        if exploit:
            from crib_agents import exploiter  # a match need not import the solver

            precision = min(exploiter.PRECISION / sqrt(fraction), exploiter.ROUGHEST)
            player = roster[0].load()
            found = exploiter.exploit(player, precision=precision, seed=seed, rules=PRESET, progress=show)
    result = _result(about, options, matches, found)
    if on_report:
        on_report(result.to_json())
    outputs.write(markdown=result.to_markdown, latex=result.to_latex)
    return result


def _play(roster: Roster, options: BenchmarkOptions, pool: Pool, progress: Progress) -> MatchResults:
    """The agent's matches, by opponent; and by part, its match against the reference with that swapped."""
    agent, opponents = roster[0], dict(zip(OPPONENTS, roster[1:], strict=True))
    matches = {opponent.name: (agent, opponent) for opponent in OPPONENTS}
    for part in PARTS if options.swaps else ():
        matches[part] = Entrant(agent.name, Swapped(agent, opponents[REFERENCE], part)), REFERENCE
    jobs = {
        Job(player, opponents[opponent], deals, board=BOARD): name
        for name, (player, opponent) in matches.items()
        for deals in split_deals(
            get_rules(PRESET), options.seed_against(opponent), options.games_against(opponent)
        )
    }
    results, count_in = MatchResults(), games_counter(progress, sum(2 * job.deals.pairs for job in jobs))
    for name, block in zip(jobs.values(), play_jobs(pool, jobs, count_in), strict=True):
        result = MatchResult.of(block, keep=True)
        results[name] = results[name] + result if name in results else result
    return results


def _result(
    agent: Json, options: BenchmarkOptions, matches: MatchResults, found: "ExploitResult | None"
) -> BenchmarkResult:
    gains = {part: matches.pop(part).lead_over(matches[REFERENCE.name]) for part in PARTS if options.swaps}
    rates = [matches[opponent.name].estimate("adjusted_win_rate") for opponent in OPPONENTS]
    games = [matches[opponent.name].games for opponent in OPPONENTS]
    score = pooled(rates[:SCORED], games[:SCORED])
    elo = performance_rating(pooled(rates, games), [opponent.elo for opponent in OPPONENTS], games)
    report = {
        "format": REPORT_FORMAT,
        "version": VERSION,
        "full_protocol": not options.departures,
        "departures": options.departures,
        "agent": agent,
        **with_interval("score", score),
        **with_interval("elo", elo),
        "reference": REFERENCE.name,
        "rules": PRESET,
        "versions": versions(),
        "results": [
            {"opponent": each.name, "opponent_elo": each.elo, "seed": options.seed_against(each)}
            | matches[each.name].figures()
            for each in OPPONENTS
        ],
        "swaps": [{"part": part, **with_interval("gain", gain)} for part, gain in gains.items()],
        "exploitability": found and found.headlines(),
    }
    return BenchmarkResult(report, score.value, score.ci, elo, not options.departures, matches, gains, found)


def parts_of(views: Array) -> Array:
    """Which of PARTS each decision belongs to."""
    discarding = masks_of(views)[:, :N_DISCARDS].any(axis=1)
    discards, pegging, finish = range(len(PARTS))
    return np.select([least_need(views) <= FINISH_NEED, discarding], [finish, discards], pegging)


class Swapped(Agent):
    """`agent`, except that `stand_in` makes the decisions of one part. It closes neither.

    What the agent gains by that is what the part was costing it.
    """

    def __init__(self, agent: Entrant, stand_in: Entrant, part: str) -> None:
        self._agent, self._stand_in, self._part = agent, stand_in, PARTS.index(part)

    def act(self, views: Array, keys: Array) -> Array:
        actions, swapped = np.zeros(len(views), np.int64), parts_of(views) == self._part
        for player, which in ((self._agent, ~swapped), (self._stand_in, swapped)):
            if len(rows := np.flatnonzero(which)):
                try:
                    actions[rows] = checked_actions(player.load(), views[rows], keys[rows])
                except MoveError as error:
                    error.index = None if error.index is None else int(rows[error.index])
                    raise
        return actions


def summary_row(report: Json) -> Row:
    """Every result has the same keys, so their rows can be stacked. What was not measured is None."""
    swaps, found = {swap["part"]: swap for swap in report["swaps"]}, report["exploitability"] or {}
    columns = {key: (report, key) for key in ("score", "elo")}
    columns |= {f"{key}/{match['opponent']}": (match, key) for match in report["results"] for key in RATES}
    columns |= {f"gain/{part}": (swaps.get(part, {}), "gain") for part in PARTS}
    for key in ("win_rate", "equilibrium_loss", "best_response_gain"):
        columns[f"exploitability/{key}"] = found, key
    row = {name + end: entry.get(key + end) for name, (entry, key) in columns.items() for end in ("", "_ci")}
    return _labels(report) | {"departures": ", ".join(report["departures"])} | flat(row)


def _labels(report: Json) -> Row:
    """What every row carries."""
    return {"agent": report["agent"]["name"]} | {key: report[key] for key in ("version", "full_protocol")}


def tables_of(report: Json) -> list[Table]:
    """The score comes last. A table may be printed alone, so each title marks a changed protocol."""
    name = report["agent"]["name"]
    rows = []
    for match in report["results"]:
        elo, games = figure(match, "opponent_elo", ""), figure(match, "games", ",")
        rows.append([match["opponent"], elo, games, *(percent(match, key) for key in RATES)])
    tables = [Table(f"Results of {name}", ("against", "Elo", "games", *RATES.values()), rows)]
    if report["swaps"]:
        gains = [(swap["part"], figure(swap, "gain", "+z.1f", scale=100)) for swap in report["swaps"]]
        note = (
            f"Points of win rate that it gains against {report['reference']}, if that agent plays the part "
            f"for it. The finish is every move once a player needs {FINISH_NEED} or fewer."
        )
        tables.append(Table(f"Where {name} loses", ("part", "gain"), gains, [note]))
    if found := report["exploitability"]:
        measures = [
            ("the exploiter wins", percent(found, "win_rate")),
            ("points a deal lost to the equilibrium", figure(found, "equilibrium_loss", "z.3f")),
            ("points a deal lost to a best response", figure(found, "best_response_gain", "z.3f")),
        ]
        note = "The first and last are lower bounds. These are not frozen: a later release may find more."
        tables.append(Table(f"Exploitability of {name}", ("measure", "value"), measures, [note]))
    scored = " and ".join(opponent.name for opponent in OPPONENTS[:SCORED])
    notes = [
        f"The score is the mean win rate against {scored}, without luck. "
        f"Elo has {report['reference']} at 0. Intervals are 95%.",
        f"{versions_text(report)}.",
    ]
    if report["departures"]:
        notes.append(f"This run departed from the protocol: {', '.join(report['departures'])}.")
    score = name, figure(report, "elo", "+z.0f"), percent(report, "score")
    tables.append(Table(f"Benchmark, version {report['version']}", ("agent", "Elo", "score"), [score], notes))
    mark = "" if report["full_protocol"] else " (not the full protocol)"
    return [replace(table, title=table.title + mark) for table in tables]
