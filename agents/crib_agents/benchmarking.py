"""`benchmark`, which plays the protocol."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property, partial
from math import sqrt
from numbers import Real
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from crib_agents import exploiter as measuring
from crib_agents.arena.estimates import Estimate, Stopping, pooled, with_interval
from crib_agents.arena.match import Plan
from crib_agents.arena.outputs import Outputs, Progress, shown_by
from crib_agents.arena.reports import Json, mean, plain_text, rate, versions, versions_text
from crib_agents.arena.result import MatchResult, MatchResults
from crib_agents.arena.roster import Entrant, LazyAgent, Roster
from crib_agents.arena.tables import Cell, Grid, Publishable, Row, figure_of, flat
from crib_agents.arena.workers import Job, Workers
from crib_agents.exploiter import ExploitResult
from crib_agents.players import MoveError, printable
from crib_agents.players.specs import MAX_WORKERS, TIMEOUT, AgentLike
from crib_env.agent import Agent, checked_actions
from crib_env.core.actions import N_DISCARDS, masks_of
from crib_env.core.view import least_need
from crib_env.envs.options import whole_option
from crib_env.errors import CribError, flags_as_keywords, unknown
from crib_env.files import PathLike
from crib_env.jit import Array
from crib_env.rules import get_rules
from crib_env.start import MAX_SEED, check_seed

# JOINED
# The benchmark's protocol. Published scores depend on every number here, so any change needs a new VERSION.
#
# It reads only what never changes: the baselines, numbered champions, and the solved board values.
VERSION = 1
RULES = "standard"
BOARD = "solved"  # the board values that measure luck; the measured ones move with each new champion
SEED = 12_100_000  # far from the seeds that people choose for training


class RatedOpponent(NamedTuple):
    name: str
    games: int
    elo: int  # from its win rate against the reference, in the protocol's own games


REFERENCE = RatedOpponent(
    "champion-2", 10_000, 0
)  # it anchors the ratings, and its moves are the ones swapped in
OPPONENTS = (
    REFERENCE,
    RatedOpponent("champion-1", 10_000, -10),
    RatedOpponent("heuristic", 4_000, -42),
    RatedOpponent("greedy", 2_000, -163),
    RatedOpponent("random", 1_000, -905),
)
SCORED = OPPONENTS[:2]  # the score is the win rate over these matches

PARTS = ("discards", "pegging", "finish")  # every decision belongs to one
FINISH = 16  # a decision belongs to the finish once either player needs this many points or fewer


@dataclass(frozen=True)
class Settings:
    """How a run departs from the protocol. With the defaults, it does not."""

    fraction: float = 1.0
    seed: int = SEED
    swaps: bool = True

    def __post_init__(self) -> None:
        check_seed(self.seed)
        if (
            isinstance(self.fraction, bool)
            or not isinstance(self.fraction, Real)
            or not 0 < self.fraction <= 1
        ):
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


# JOINED
# An agent with one part of its game played by another. What it gains is what that part was costing.
DISCARDS, PEGGING, AT_THE_FINISH = range(len(PARTS))


def parts_of(views: Array) -> Array:
    """Which of PARTS each decision belongs to."""
    discarding = masks_of(views)[:, :N_DISCARDS].any(axis=1)
    return np.select([least_need(views) <= FINISH, discarding], [AT_THE_FINISH, DISCARDS], PEGGING)


class Swapped(Agent):
    """`agent`, except that `stand_in` makes the decisions of one part. It closes neither."""

    def __init__(self, agent: LazyAgent, stand_in: LazyAgent, part: str) -> None:
        self._agent, self._stand_in, self._part = agent, stand_in, PARTS.index(part)

    def act(self, views: Array, keys: Array) -> Array:
        actions, swapped = np.zeros(len(views), np.int64), parts_of(views) == self._part
        for player, which in ((self._agent, ~swapped), (self._stand_in, swapped)):
            if len(rows := np.flatnonzero(which)):
                try:
                    actions[rows] = checked_actions(player.get(), views[rows], keys[rows])
                except MoveError as error:
                    error.index = None if error.index is None else int(rows[error.index])
                    raise
        return actions


# JOINED
# The benchmark's JSON as tables for people, and as a row for a data frame.
RATES = {
    "win_rate": "wins",
    "adjusted_win_rate": "without luck",
    "skunk_rate": "skunks",
    "skunked_rate": "skunked",
}
EXPLOITED = ("win_rate", "equilibrium_loss", "best_response_gain")


def labels_of(report: Json) -> Row:
    """What every row carries."""
    return {
        "agent": report["agent"]["name"],
        "version": report["version"],
        "full_protocol": report["full_protocol"],
    }


def summary_row(report: Json) -> Row:
    """Every result has the same keys, so their rows can be stacked. What was not measured is None."""

    def column(name: str, entry: Json, key: str) -> Row:
        return flat({name: entry.get(key), f"{name}_ci": entry.get(f"{key}_ci")})

    row = labels_of(report) | {"departures": ", ".join(report["departures"])}
    row |= column("score", report, "score") | column("elo", report, "elo")
    for match in report["results"]:
        for key in RATES:
            row |= column(f"{key}/{match['opponent']}", match, key)
    swaps = {swap["part"]: swap for swap in report["swaps"]}
    for part in PARTS:
        row |= column(f"gain/{part}", swaps.get(part, {}), "gain")
    for key in EXPLOITED:
        row |= column(f"exploitability/{key}", report["exploitability"] or {}, key)
    return row


def grids_of(report: Json) -> list[Grid]:
    """The score comes last. A table may be printed alone, so each title marks a changed protocol."""
    name = printable(report["agent"]["name"])
    grids = [_matches(report, name)]
    if report["swaps"]:
        grids.append(_swaps(report, name))
    if report["exploitability"]:
        grids.append(_exploitability(report["exploitability"], name))
    grids.append(_score(report, name))
    mark = "" if report["full_protocol"] else " (not the full protocol)"
    return [grid._replace(title=grid.title + mark) for grid in grids]


def in_points(row: Row, key: str) -> Cell:
    """A difference of two rates, in points."""
    scaled = {name: row[name] and 100 * row[name] for name in (key, f"{key}_low", f"{key}_high")}
    return figure_of(scaled, key, "+z.1f")


def _matches(report: Json, name: str) -> Grid:
    rows = [
        (
            match["opponent"],
            [
                Cell(str(match["opponent_elo"])),
                Cell(f"{match['games']:,}"),
                *(rate(match, key) for key in RATES),
            ],
        )
        for match in report["results"]
    ]
    return Grid(f"Results of {name}", ("against", "Elo", "games", *RATES.values()), rows)


def _swaps(report: Json, name: str) -> Grid:
    rows = [(swap["part"], [in_points(flat(swap), "gain")]) for swap in report["swaps"]]
    note = (
        f"Points of win rate that it gains against {report['reference']}, if that agent plays the part for "
        f"it. The finish is every move once a player needs {FINISH} or fewer."
    )
    return Grid(f"Where {name} loses", ("part", "gain"), rows, [note])


def _exploitability(found: Json, name: str) -> Grid:
    rows = [
        ("the exploiter wins", [rate(found, "win_rate")]),
        ("points a deal lost to the equilibrium", [mean(found, "equilibrium_loss", "z.3f")]),
        ("points a deal lost to a best response", [mean(found, "best_response_gain", "z.3f")]),
    ]
    note = "The first and last are lower bounds. These are not frozen: a later release may find more."
    return Grid(f"Exploitability of {name}", ("measure", "value"), rows, [note])


def _score(report: Json, name: str) -> Grid:
    scored = " and ".join(opponent.name for opponent in SCORED)
    notes = [
        f"The score is the mean win rate against {scored}, without luck. "
        f"Elo has {report['reference']} at 0. Intervals are 95%.",
        f"{versions_text(report)}.",
    ]
    if report["departures"]:
        notes.append(f"This run departed from the protocol: {', '.join(report['departures'])}.")
    row = name, [mean(report, "elo", "+z.0f"), rate(report, "score")]
    return Grid(f"Benchmark, version {report['version']}", ("agent", "Elo", "score"), [row], notes)


# JOINED
# The result of the benchmark: its score and rating, and its JSON.
FORMAT = 1


@dataclass(frozen=True, repr=False)
class BenchmarkResult(Publishable):
    _agent: Json  # as the roster describes it
    _settings: Settings
    matches: MatchResults  # by opponent
    swaps: dict[str, Estimate]  # by part: the win rate gained when the reference plays that part
    exploitability: ExploitResult | None

    @property
    def version(self) -> int:
        """Of the protocol. Only scores of one version can be compared."""
        return VERSION

    @property
    def full_protocol(self) -> bool:
        return not self._settings.departures

    @property
    def score(self) -> float:
        """The mean win rate against the two champions, without luck."""
        return self._win_rate(SCORED).value

    @property
    def score_ci(self) -> tuple[float, float]:
        return self._win_rate(SCORED).ci

    @cached_property
    def elo(self) -> Estimate:
        """The rating that would expect the agent's wins over all the matches. The reference's is 0."""
        from crib_agents.arena.ratings import performance_rating  # SciPy is slow to import

        games = [self.matches[opponent.name].games for opponent in OPPONENTS]
        return performance_rating(self._win_rate(OPPONENTS), [opponent.elo for opponent in OPPONENTS], games)

    def _win_rate(self, opponents: Iterable[RatedOpponent]) -> Estimate:
        """Without luck, over all the games against these."""
        matches = [self.matches[opponent.name] for opponent in opponents]
        return pooled([m.estimate("adjusted_win_rate") for m in matches], [m.games for m in matches])

    def to_json(self) -> Json:
        """What `crib benchmark --json` prints."""
        settings, found = self._settings, self.exploitability
        return {
            "format": FORMAT,
            "version": VERSION,
            "full_protocol": self.full_protocol,
            "departures": settings.departures,
            "agent": dict(self._agent),
            **with_interval("score", self._win_rate(SCORED)),
            **with_interval("elo", self.elo),
            "reference": REFERENCE.name,
            "rules": RULES,
            "versions": versions(),
            "results": [
                {
                    "opponent": opponent.name,
                    "opponent_elo": opponent.elo,
                    "seed": settings.seed_against(opponent),
                }
                | self.matches[opponent.name].figures()
                for opponent in OPPONENTS
            ],
            "swaps": [{"part": part, **with_interval("gain", gain)} for part, gain in self.swaps.items()],
            "exploitability": found
            and {
                **with_interval("win_rate", found.win_rates[found.strongest]),
                **with_interval("equilibrium_loss", found.to_equilibrium.total),
                **with_interval("best_response_gain", found.to_best_response.total),
            },
        }

    def rows(self, kind: str = "summary") -> list[Row]:
        """The whole result as one row; or a row for each of the "matches", or of the "swaps"."""
        report = self.to_json()
        entries = {"matches": report["results"], "swaps": report["swaps"]}
        if kind == "summary":
            return [summary_row(report)]
        if kind not in entries:
            raise unknown("kind of row", kind, ("summary", *entries))
        return [labels_of(report) | flat(entry) for entry in entries[kind]]

    def _grids(self) -> list[Grid]:
        return grids_of(self.to_json())

    def __repr__(self) -> str:
        return "\n\n".join("\n".join([g.title, plain_text(g), *g.notes]) for g in self._grids())


# The roster holds the agent, then the opponents, and then the agent with each swap.
AGENT = 0
PLACES = {opponent: place for place, opponent in enumerate(OPPONENTS, 1)}


@flags_as_keywords()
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
) -> BenchmarkResult:
    """Play the benchmark's frozen protocol, as `crib benchmark` does. Its flags are the keywords here.

    `exploit` adds exploitability. `fraction`, `seed` and `swaps` depart from the protocol, and the result
    then says so. `progress` is True for a line on standard error, or a function to call often with that line.
    """
    settings, outputs = Settings(fraction, seed, swaps), Outputs(force, markdown=markdown, latex=latex)
    workers = whole_option("workers", workers, MAX_WORKERS)
    entrants = [Entrant.of(agent), *(Entrant.of(opponent.name) for opponent in OPPONENTS)]
    roster = Roster(entrants, trust_pickle=trust_pickle, timeout=timeout)
    with closing(roster), shown_by(progress) as show, threadpool_limits(1):  # one thread, as in a worker
        about = roster.describe()[AGENT]
        outputs.check(roster.files)
        matches, swapped = _play(roster, settings, workers, show)
        found = None
        if exploit:
            precision = min(measuring.PRECISION / sqrt(fraction), measuring.ROUGHEST)
            found = measuring.exploit(
                roster[AGENT], precision=precision, seed=seed, rules=RULES, progress=show
            )
    gains = {part: result.lead_over(matches[REFERENCE.name]) for part, result in swapped.items()}
    result = BenchmarkResult(about, settings, matches, gains, found)
    outputs.write(markdown=result.to_markdown, latex=result.to_latex)
    return result


def _play(
    roster: Roster, settings: Settings, workers: int, progress: Progress
) -> tuple[MatchResults, dict[str, MatchResult]]:
    """The agent's matches, by opponent; and its match against the reference with each part swapped."""
    swaps = {}
    for part in PARTS if settings.swaps else ():
        player = Swapped(roster.agents[AGENT], roster.agents[PLACES[REFERENCE]], part)
        swaps[part] = roster.add(Entrant(roster.entrants[AGENT].name, player))
    pairings = [(AGENT, opponent) for opponent in OPPONENTS] + [(at, REFERENCE) for at in swaps.values()]
    plan = partial(Plan, get_rules(RULES), stopping=Stopping())
    jobs = [
        Job(place, PLACES[opponent], deals, board=BOARD)
        for place, opponent in pairings
        for deals in plan(settings.seed_against(opponent), settings.games_against(opponent)).deals()
    ]
    results: dict[tuple[int, int], MatchResult] = {}
    played, total = 0, sum(2 * job.deals.pairs for job in jobs)
    with closing(Workers(roster, workers)) as pool:
        for job, block in zip(jobs, pool.play(jobs), strict=True):
            pairing, result = (job.agent, job.opponent), MatchResult.of(block, keep=True)
            results[pairing] = results[pairing] + result if pairing in results else result
            played += result.games
            progress(f"{played:,} of {total:,} games")
    matches = MatchResults({opponent.name: results[AGENT, place] for opponent, place in PLACES.items()})
    return matches, {part: results[place, PLACES[REFERENCE]] for part, place in swaps.items()}
