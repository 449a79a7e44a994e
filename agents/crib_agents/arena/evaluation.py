"""`evaluate` and `tournament`. Each makes a `Contest`, which adds up the blocks that a pool plays.

The blocks come back in the order asked for, so the workers change no result.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, Executor
from contextlib import closing, nullcontext
from dataclasses import dataclass, field, replace
from itertools import chain, combinations, tee
from math import ceil
from typing import NamedTuple, TypedDict, Unpack, overload

import numpy as np
from threadpoolctl import threadpool_limits

from crib_agents.arena import reports
from crib_agents.arena.estimates import SPRT_MARGIN, Estimate, Ratings, Stopping, product_sums, with_interval
from crib_agents.arena.match import LONGEST_MATCH, Job, split_deals
from crib_agents.arena.outputs import Outputs, Progress, RecordFile, games_counter, shown_by
from crib_agents.arena.pool import Pool
from crib_agents.arena.result import Block, Deals, MatchResult, MatchResults
from crib_agents.arena.roster import Entrant, Field, Roster, entrants_of, is_one, probes_of, with_checkpoints
from crib_agents.arena.tables import Json, Reported, Row, Table, latex_report, markdown_report, rows_of_kind
from crib_agents.players.specs import TIMEOUT, AgentLike
from crib_env.errors import CribError, flags_as_keywords, unknown
from crib_env.files import PathLike
from crib_env.jit import Array
from crib_env.rules import Rules, RulesLike, checked_scores, is_whole

REPORT_FORMAT = 1  # its keys are kept for as long as this is
MATCH_GAMES, TOURNAMENT_GAMES = 10_000, 4_000
MAX_AGENTS = 200
AHEAD_EACH = 8  # blocks that may be submitted for each worker, which bounds the memory
AHEAD_IN_ALL = 64  # the same for an executor whose size is unknown

Pairing = tuple[int, int]  # the agent's and the opponent's places in the roster
Several = list[AgentLike] | tuple[AgentLike, ...] | Mapping[str, AgentLike]
OnReport = Callable[[Json], object]


class _Options(TypedDict, total=False):
    """The keywords of `evaluate`, for a type checker."""

    games: int | None
    seed: int
    rules: RulesLike | None
    scores: Sequence[int] | None
    precision: float | None
    sprt: bool
    margin: float | None
    keep_pairs: bool
    workers: int
    executor: Executor | None
    html: PathLike | None
    csv: PathLike | None
    record: PathLike | None
    force: bool
    trust_pickle: bool
    timeout: float
    progress: Progress | bool | None
    on_report: OnReport | None


@overload
def evaluate(agent: AgentLike, opponent: AgentLike = ..., **options: Unpack[_Options]) -> MatchResult: ...
@overload
def evaluate(agent: AgentLike, opponent: Several, **options: Unpack[_Options]) -> MatchResults: ...
@flags_as_keywords
def evaluate(
    agent: AgentLike,
    opponent: AgentLike | Field = "heuristic",
    *,
    games: int | None = None,
    seed: int = 0,
    rules: RulesLike | None = None,
    scores: Sequence[int] | None = None,
    precision: float | None = None,
    sprt: bool = False,
    margin: float | None = None,
    keep_pairs: bool = False,
    workers: int = 1,
    executor: Executor | None = None,
    html: PathLike | None = None,
    csv: PathLike | None = None,
    record: PathLike | None = None,
    force: bool = False,
    trust_pickle: bool = False,
    timeout: float = TIMEOUT,
    progress: Progress | bool | None = None,
    on_report: OnReport | None = None,
) -> MatchResult | MatchResults:
    """Play mirrored pairs of games, as `crib evaluate` does. Its flags are the keywords here.

    A list or a dict of opponents gives a dict of results, by the opponents' names. `keep_pairs` keeps each
    pair's outcome, for a result's `pair_wins` and `lead_over`. `scores` are the agent's and the opponent's
    at the start of every game. An `executor` plays the games, with the same results, and is left open.

    `progress` is True for a line on standard error, or a function to call often with that line. `on_report`
    is called with the JSON report. With it, finished blocks are reported even after Ctrl-C or a failure.
    """
    if margin is not None and not sprt:
        raise CribError("--margin belongs to the sequential test. Add --sprt.")
    stopping = Stopping(precision, SPRT_MARGIN if sprt and margin is None else margin)
    if not (opponents := _distinct(entrants_of(opponent))):
        raise CribError("Name at least one opponent, such as heuristic.")
    games = MATCH_GAMES if games is None and not stopping else games
    pool, outputs = Pool(workers, executor), Outputs(force, html=html, csv=csv, record=record)
    with closing(Roster([Entrant.of(agent), *opponents], trust_pickle, timeout)) as roster:
        rules = roster.rules(rules)
        start = None if scores is None else checked_scores(scores, rules.target)
        if sprt and start and start[0] != start[1]:
            raise CribError(
                "--sprt tests against a win rate of 50%, which equal agents have only from level scores. "
                "Give level --scores, or use --precision."
            )
        contest = Contest(roster, pool, outputs, rules, seed, games, stopping, start, keep_pairs)
        contest.run(progress, on_report)
    results = MatchResults({result.names[1]: result for result in contest.standings.results.values()})
    return results[opponents[0].name] if is_one(opponent) else results


@dataclass(frozen=True, repr=False)
class TournamentResult(Reported):
    results: dict[tuple[str, str], MatchResult]  # by the agent's and the opponent's names, in the order given
    ratings: dict[str, Estimate]  # Elo, the best first

    def rows(self, kind: str = "ratings") -> list[Row]:
        """A row for each agent, the best first; or with "matches", for each match."""
        matches = (row for result in self.results.values() for row in result.rows())
        return rows_of_kind(kind, ratings=self._report["ratings"], matches=matches)

    def _tables(self) -> list[Table]:
        return reports.tournament_tables(self._report)

    def __repr__(self) -> str:
        return replace(reports.ratings_table(self._report), notes=[reports.conditions(self._report)]).text()


@flags_as_keywords
def tournament(
    agents: Field,
    *,
    games: int | None = None,
    seed: int = 0,
    rules: RulesLike | None = None,
    precision: float | None = None,
    checkpoints: int | None = None,
    anchor: str | None = None,
    workers: int = 1,
    executor: Executor | None = None,
    html: PathLike | None = None,
    csv: PathLike | None = None,
    markdown: PathLike | None = None,
    latex: PathLike | None = None,
    force: bool = False,
    trust_pickle: bool = False,
    timeout: float = TIMEOUT,
    progress: Progress | bool | None = None,
    on_report: OnReport | None = None,
) -> TournamentResult:
    """Play a round robin, as `crib tournament` does. A dict of agents gives them short names."""
    if checkpoints is not None and not is_whole(checkpoints, 0, 10**9):
        raise CribError(f"checkpoints must be a whole number of 0 or more, not {checkpoints!r:.40}.")
    stages = (with_checkpoints(entrant, checkpoints) for entrant in entrants_of(agents))
    entrants = _distinct(list(chain.from_iterable(stages)))
    names = [entrant.name for entrant in entrants]
    if len(names) < 2:
        name = names[0] if names else "champion"
        raise CribError(f"A tournament needs two agents or more, as in: crib tournament {name} greedy random")
    if len(names) > MAX_AGENTS:
        raise CribError(f"{len(names)} agents are over the limit of {MAX_AGENTS}. Try --checkpoints 10.")
    if anchor is not None and anchor not in names:
        raise CribError(f"The anchor must be one of the agents. {unknown('agent', anchor, names)}")
    stopping = Stopping(precision)
    games = TOURNAMENT_GAMES if games is None and not stopping else games
    pool = Pool(workers, executor)
    outputs = Outputs(force, html=html, csv=csv, markdown=markdown, latex=latex)
    with closing(Roster(entrants, trust_pickle, timeout)) as roster:
        contest = Contest(
            roster, pool, outputs, roster.rules(rules), seed, games, stopping, round_robin=True, anchor=anchor
        )
        report = contest.run(progress, on_report)
    results = {result.names: result for result in contest.standings.results.values()}
    return TournamentResult(report, results, {name: elo for name, elo, _ in contest.ranking()})


def _distinct(entrants: list[Entrant]) -> list[Entrant]:
    for name, times in Counter(entrant.name for entrant in entrants).most_common(1):
        if times > 1:
            raise CribError(f"{name} is entered {times} times. Name each agent once.")
    return entrants


class Standings(NamedTuple):
    """The results so far. They are replaced and never changed, so Ctrl-C cannot leave them half updated."""

    results: dict[Pairing, MatchResult]
    sums: Array | int = 0  # what `Ratings` takes


@dataclass
class Contest:
    """The roster's first agent against each of the others, or a round robin. All on the same deals."""

    roster: Roster
    pool: Pool
    outputs: Outputs
    rules: Rules
    seed: int
    games: int | None  # with a rule for `stopping`, an upper limit, or None for none
    stopping: Stopping
    scores: tuple[int, int] | None = None  # from which every game starts: see `Deals`
    keep_pairs: bool = False
    round_robin: bool = False
    anchor: str | None = None  # the agent whose rating is 0
    standings: Standings = field(default_factory=lambda: Standings({}))

    def run(self, progress: Progress | bool | None, on_report: OnReport | None) -> Json:
        """Load the agents, check the files, play, and write the files. Returns the report."""
        next(self._deals())  # which checks the games and the seed
        agents, complete = self.roster.describe(), False
        self.outputs.check(self.roster.files)
        try:
            with shown_by(progress) as show, threadpool_limits(1):  # one thread, as in a worker
                self._play(show)
            complete = True
        finally:
            if complete or (on_report and self.standings.results):
                report = self._report(agents, complete)
                if on_report:
                    on_report(report)
                self._write(report)
        return report

    def _play(self, progress: Progress) -> None:
        players: list[Entrant] = self.roster
        if self.pool.is_borrowed:
            players = [player.portable() for player in players]
            self.pool.require(probes_of(players))
        places, path = range(len(players)), self.outputs.paths.get("record")
        groups = [list(combinations(places, 2))] if self.round_robin else [[(0, i)] for i in places[1:]]
        total = None if self.stopping or not self.games else sum(map(len, groups)) * 2 * ceil(self.games / 2)
        count_in = games_counter(progress, total)
        with closing(self.pool), closing(RecordFile(path)) if path else nullcontext() as records:
            for group in groups:
                jobs = (Job(players[i], players[j], d, bool(path)) for d in self._deals() for i, j in group)
                self._add_up(group, play_jobs(self.pool, jobs, count_in), records)

    def _add_up(self, group: list[Pairing], blocks: Iterator[Block], records: RecordFile | None) -> None:
        """The matches of a group advance together: a block counts once all of them have played it."""
        for deals in self._deals():
            results, wins = dict(self.standings.results), np.zeros((deals.pairs, len(self.roster)))
            for (i, j), block in zip(group, blocks, strict=False):
                names = self.roster[i].name, self.roster[j].name
                result = replace(MatchResult.of(block, keep=self.keep_pairs), names=names)
                results[i, j] = results[i, j] + result if (i, j) in results else result
                wins[:, [i, j]] += np.column_stack([block.wins, 1 - block.wins])
            standings = Standings(results, self.standings.sums + product_sums(wins))
            if records:  # only an evaluation has them, and its groups are of one match
                records.add(block.records.encode())
            self.standings = standings
            rates = (results[pairing].estimate("adjusted_win_rate") for pairing in group)
            if self.stopping and all(map(self.stopping.reached, rates)):
                return

    def _deals(self) -> Iterator[Deals]:
        games = LONGEST_MATCH if self.games is None else self.games
        return split_deals(self.rules, self.seed, games, self.scores)

    def ranking(self) -> list[tuple[str, Estimate, Estimate | None]]:
        """Each agent of a round robin, the best first, with its Elo and its lead over the next."""
        names = [entrant.name for entrant in self.roster]
        anchor = None if self.anchor is None else names.index(self.anchor)
        ratings = Ratings(np.asarray(self.standings.sums), anchor)
        order = sorted(range(len(names)), key=lambda i: -round(ratings.rating(i).value, 6))
        leads = [*map(ratings.lead, order, order[1:]), None]
        return [(names[i], ratings.rating(i), lead) for i, lead in zip(order, leads, strict=True)]

    def _report(self, agents: list[Json], complete: bool) -> Json:
        results = self.standings.results.values()
        report = {
            "format": REPORT_FORMAT,
            "agents": agents,
            "rules": self.rules.to_json(),
            "seed": self.seed,
            "games": sum(result.games for result in results),
            "complete": complete,
            "versions": reports.versions(),
            "results": [
                {"agent": result.names[0], "opponent": result.names[1], **result.figures()}
                | self.stopping.verdict(result.estimate("adjusted_win_rate"))
                | {"margins": {str(margin): games for margin, games in result.margins.items()}}
                for result in results
            ],
        }
        if self.round_robin:
            report["anchor"] = self.anchor
            report["ratings"] = [
                {"agent": name, **with_interval("elo", elo), **with_interval("lead_over_next", lead)}
                for name, elo, lead in self.ranking()
            ]
        return report

    def _write(self, report: Json) -> None:
        def html() -> str:
            from crib_agents.arena.page import html_text  # Matplotlib is slow to import

            return html_text(report)

        self.outputs.write(
            html=html,
            csv=lambda: reports.csv_text(report),
            markdown=lambda: markdown_report(reports.tournament_tables(report)),
            latex=lambda: latex_report(reports.tournament_tables(report)),
        )


def play_jobs(pool: Pool, jobs: Iterable[Job], count_in: Callable[[int], None]) -> Iterator[Block]:
    """The block of each job, in order. `jobs` may be endless, and the caller may stop at any point."""
    ahead = AHEAD_EACH * pool.workers
    if pool.is_borrowed:  # the caller's `workers` is then how many blocks the executor is given
        ahead = pool.workers if pool.workers > 1 else AHEAD_IN_ALL
    sent, awaited = tee(jobs)
    for job, outcome in zip(awaited, pool.outcomes(sent, ahead), strict=True):
        try:
            block = outcome()
        except MemoryError:
            raise CribError("A match ran out of memory. Free some, or use fewer --workers.") from None
        except BrokenExecutor as error:
            raise CribError(
                f"{error} while it played {job.agent.name} against {job.opponent.name}. "
                "If memory ran out, use fewer --workers. Run an agent that crashes Python as a cmd: agent."
            ) from None
        count_in(block.margins.size)
        yield block
