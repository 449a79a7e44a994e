"""`evaluate` and `tournament`, and the session that they share with the commands of those names."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import Self, TypedDict, Unpack, overload

from threadpoolctl import threadpool_limits

from crib_agents.arena import reports as grids
from crib_agents.arena.block import Block
from crib_agents.arena.estimates import SPRT_MARGIN, Estimate, Stopping
from crib_agents.arena.match import Evaluation, Plan, Tournament
from crib_agents.arena.outputs import Outputs, RecordFile
from crib_agents.arena.reports import Json, csv_text, report_of
from crib_agents.arena.result import MatchResult, MatchResults
from crib_agents.arena.roster import Entrant, Field, Roster, entrants_of, is_one, with_checkpoints
from crib_agents.arena.tables import Grid, Publishable, Row, flat, latex_text, markdown_text
from crib_agents.arena.workers import Workers
from crib_agents.players.specs import MAX_WORKERS, TIMEOUT, AgentLike
from crib_env.envs.options import whole_option
from crib_env.errors import CribError, flags_as_keywords, unknown
from crib_env.files import PathLike
from crib_env.rules import RulesLike, is_whole
from crib_env.start import checked_scores

MATCH_GAMES, TOURNAMENT_GAMES = 10_000, 4_000
MAX_AGENTS = 200


class Session:
    """A contest with its players and its files. Entering it loads the agents, and checks the files."""

    def __init__(
        self,
        contest: Evaluation | Tournament,
        roster: Roster,
        workers: int = 1,
        executor: Executor | None = None,
        force: bool = False,
        **files: PathLike | None,
    ) -> None:
        workers = whole_option("workers", workers, MAX_WORKERS)
        self.contest, self.roster, self._pool = contest, roster, Workers(roster, workers, executor)
        self.outputs = Outputs(force, **files)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.callback(self._pool.close)
            self._agents = self.roster.describe()
            self.outputs.check(self.roster.files)
            stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.close()

    def play(self, on_block: Callable[[Block], object] = lambda _: None) -> None:
        with threadpool_limits(1), ExitStack() as stack:  # one thread, as in a worker
            path = self.outputs.paths.get("record")
            records = None if path is None else stack.enter_context(closing(RecordFile(path)))
            for block in self.contest.play(self._pool):
                if records is not None:
                    records.add(block.records.encode())
                on_block(block)

    def report(self, *, complete: bool = True) -> Json:
        return report_of(self.contest, self._agents, complete=complete)

    def write(self, report: Json) -> None:
        def html() -> str:
            from crib_agents.arena.page import html_text  # Matplotlib is slow to import

            return html_text(report)

        self.outputs.write(
            html=html,
            csv=lambda: csv_text(report),
            markdown=lambda: markdown_text(grids.tournament_grids(report)),
            latex=lambda: latex_text(grids.tournament_grids(report)),
        )

    def run(self) -> Json:
        """Play to the end, and write the files."""
        with self:
            self.play()
        self.write(report := self.report())
        return report

    def results(self) -> dict[tuple[str, str], MatchResult]:
        names = [entrant.name for entrant in self.roster.entrants]
        return {(names[i], names[j]): result for (i, j), result in self.contest.standings.results.items()}


def evaluation_of(
    roster: Roster,
    *,
    games: int | None,
    seed: int,
    rules: RulesLike | None,
    precision: float | None,
    sprt: bool,
    margin: float | None,
    record: bool = False,
    keep_pairs: bool = False,
    scores: Sequence[int] | None = None,
) -> Evaluation:
    """Of the roster's first agent."""
    if margin is not None and not sprt:
        raise CribError("--margin belongs to the sequential test. Add --sprt.")
    stopping = Stopping(precision, SPRT_MARGIN if sprt and margin is None else margin)
    most = MATCH_GAMES if games is None and not stopping else games
    if len(roster.entrants) == 1:
        raise CribError("Name at least one opponent, such as heuristic.")
    rules = roster.rules(rules)
    start = None if scores is None else checked_scores(scores, rules.target)
    if sprt and start and start[0] != start[1]:
        raise CribError(
            "--sprt tests against a win rate of 50%, which equal agents have only from level scores. "
            "Give level --scores, or use --precision."
        )
    plan = Plan(rules, seed, most, stopping, record, keep_pairs, scores=start)
    return Evaluation(len(roster.entrants), plan)


def tournament_of(
    agents: Field,
    *,
    games: int | None,
    seed: int,
    rules: RulesLike | None,
    precision: float | None,
    checkpoints: int | None,
    anchor: str | None,
    trust_pickle: bool,
    timeout: float,
) -> tuple[Tournament, Roster]:
    if checkpoints is not None and not is_whole(checkpoints, 0, 10**9):
        raise CribError(f"checkpoints must be a whole number of 0 or more, not {checkpoints!r:.40}.")
    stopping = Stopping(precision)
    most = TOURNAMENT_GAMES if games is None and not stopping else games
    entrants = [stage for entrant in entrants_of(agents) for stage in with_checkpoints(entrant, checkpoints)]
    _refuse_twins(entrants)
    if len(entrants) < 2:
        name = entrants[0].name if entrants else "champion"
        raise CribError(f"A tournament needs two agents or more, as in: crib tournament {name} greedy random")
    if len(entrants) > MAX_AGENTS:
        raise CribError(f"{len(entrants)} agents are over the limit of {MAX_AGENTS}. Try --checkpoints 10.")
    names = [entrant.name for entrant in entrants]
    if anchor is not None and anchor not in names:
        raise CribError(f"The anchor must be one of the agents. {unknown('agent', anchor, names)}")
    roster = Roster(entrants, trust_pickle=trust_pickle, timeout=timeout)
    place = None if anchor is None else names.index(anchor)
    return Tournament(len(entrants), Plan(roster.rules(rules), seed, most, stopping, anchor=place)), roster


def _refuse_twins(entrants: Sequence[Entrant]) -> None:
    for name, times in Counter(entrant.name for entrant in entrants).most_common(1):
        if times > 1:
            raise CribError(f"{name} is entered {times} times. Name each agent once.")


class _Options(TypedDict, total=False):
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


@overload
def evaluate(agent: AgentLike, opponent: AgentLike = ..., **options: Unpack[_Options]) -> MatchResult: ...


@overload
def evaluate(
    agent: AgentLike,
    opponent: list[AgentLike] | tuple[AgentLike, ...] | Mapping[str, AgentLike],
    **options: Unpack[_Options],
) -> MatchResults: ...


@flags_as_keywords()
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
) -> MatchResult | MatchResults:
    """Play mirrored pairs of games, as `crib evaluate` does. Its flags are the keywords here.

    A list or a dict of opponents gives a dict of results, by the opponents' names. `keep_pairs` keeps each
    pair's outcome, for a result's `pair_wins` and `lead_over`. `scores` are the agent's and the opponent's
    at the start of every game. An `executor` plays the games, with the same results, and is left open.
    """
    entrants = [Entrant.of(agent), *entrants_of(opponent)]
    _refuse_twins(entrants[1:])
    roster = Roster(entrants, trust_pickle=trust_pickle, timeout=timeout)
    contest = evaluation_of(
        roster,
        games=games,
        seed=seed,
        rules=rules,
        precision=precision,
        sprt=sprt,
        margin=margin,
        record=record is not None,
        keep_pairs=keep_pairs,
        scores=scores,
    )
    session = Session(contest, roster, workers, executor, force, html=html, csv=csv, record=record)
    session.run()
    results = MatchResults({name: result for (_, name), result in session.results().items()})
    return results[entrants[1].name] if is_one(opponent) else results


@dataclass(frozen=True, repr=False)
class TournamentResult(Publishable):
    results: dict[tuple[str, str], MatchResult]  # by the agent's and the opponent's names, in the order given
    ratings: dict[str, Estimate]  # Elo, the best first
    _report: Json

    def to_json(self) -> Json:
        """What `crib tournament --json` prints."""
        return self._report

    def rows(self, kind: str = "ratings") -> list[Row]:
        """A row for each agent, the best first; or with "matches", for each match."""
        if kind == "ratings":
            return [flat(entry) for entry in self._report["ratings"]]
        if kind == "matches":
            return [row for result in self.results.values() for row in result.rows()]
        raise unknown("kind of row", kind, ("ratings", "matches"))

    def _grids(self) -> list[Grid]:
        return grids.tournament_grids(self._report)

    def __repr__(self) -> str:
        return f"{grids.plain_text(grids.ratings_grid(self._report))}\n{grids.conditions(self._report)}"


@flags_as_keywords()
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
) -> TournamentResult:
    """Play a round robin, as `crib tournament` does. A dict of agents gives them short names."""
    from crib_agents.arena.ratings import Ratings  # SciPy is slow to import

    contest, roster = tournament_of(
        agents,
        games=games,
        seed=seed,
        rules=rules,
        precision=precision,
        checkpoints=checkpoints,
        anchor=anchor,
        trust_pickle=trust_pickle,
        timeout=timeout,
    )
    session = Session(
        contest, roster, workers, executor, force, html=html, csv=csv, markdown=markdown, latex=latex
    )
    report = session.run()
    assert contest.standings.scores is not None
    ratings = Ratings(contest.standings.scores, contest.plan.anchor)
    names = [entrant.name for entrant in roster.entrants]
    ranked = {entry["agent"]: ratings.rating(names.index(entry["agent"])) for entry in report["ratings"]}
    return TournamentResult(session.results(), ranked, report)
