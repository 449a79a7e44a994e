"""`sweep`: check the plan, do its runs, and write the report."""

import json
import sys
import uuid
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, Executor
from contextlib import ExitStack, closing
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from crib_agents.arena.outputs import Progress, shown_by
from crib_agents.arena.pool import Pool
from crib_agents.arena.roster import Entrant, Field, Roster, entrants_of
from crib_agents.arena.surroundings import Probes, digest, of_libraries
from crib_agents.arena.tables import Json
from crib_agents.players import printable
from crib_agents.players.specs import runs_code
from crib_agents.solver.solution import free_memory
from crib_agents.sweeps import jobs
from crib_agents.sweeps.jobs import DoRun, ScoringPlan, TimeSetting, attempt
from crib_agents.sweeps.plan import Setting, SweepPlan, read_plan
from crib_agents.sweeps.report import SweepResult, report_of
from crib_agents.training import config as migrations
from crib_agents.training.config import Config
from crib_agents.training.folder import TrainingFolder, read_json
from crib_agents.training.request import ConfigLike, Notice, Request, code_in, refuse_unless_given
from crib_env.errors import CribError, flags_as_keywords, within
from crib_env.files import PathLike, write_whole

# JOINED
# How many runs this machine can do at once.
# Bytes, rounded up from the peaks of the bundled configs: a run, and scoring by the equilibrium.
RUN, EQUILIBRIUM = 1.0e9, 1.2e9


def runs_that_fit(configs: Sequence[Config], equilibrium: bool) -> int:
    """As many as both the cores and the free memory allow, within a container's quotas, and at least one."""
    from loky import cpu_count  # only a sweep with no `workers` needs it

    threads = max(max(config.threads, config.env.threads) for config in configs)
    memory = max(_memory(config, equilibrium) for config in configs)
    return max(min(cpu_count() // threads, int(free_memory() / memory)), 1)


def _memory(config: Config, equilibrium: bool) -> float:
    scored = equilibrium or config.evaluation.equilibrium_deals > 0
    return RUN + EQUILIBRIUM * scored


# JOINED
# What a sweep warns of: settings that do nothing, and runs from before the present champion.
MOST_NAMED = 6  # settings or runs in one warning


def warnings_of(
    plan: SweepPlan, settings: Sequence[Setting], job: Callable[[Setting, int], DoRun]
) -> list[str]:
    return [
        *(f"{key} is empty in the sweep file, so the defaults are used." for key in plan.blank_keys),
        *_replaced(plan, settings),
        *_unused(plan, settings, job),
        *_older_champion(plan, settings, job),
    ]


def _replaced(plan: SweepPlan, settings: Sequence[Setting]) -> Iterator[str]:
    """Warn of values that are overridden. The grid overrides a variant, and both override `set`.

    Mappings are left out, since they may be merged instead.
    """
    mappings = {"opponents", "rules", "network.args"}
    for key in sorted(_keys(plan.set).intersection(*(_keys(s.changes) for s in settings)) - mappings):
        yield f"{key} under set has no effect, because every setting gives its own."
    gridded = _keys({key: values[0] for key, values in plan.grid.items()}) - mappings
    for name, changes in plan.variants.items():
        for key in sorted(_keys(changes or {}) & gridded):
            yield f"{key} in the variant {name} has no effect, because the grid replaces it."


def _unused(
    plan: SweepPlan, settings: Sequence[Setting], job: Callable[[Setting, int], DoRun]
) -> Iterator[str]:
    """A key that all the settings share is worth a warning only if none of them uses it."""
    found = {setting.name: _notices(plan, setting, job(setting, plan.seeds[0])) for setting in settings}
    unused_by_all = set.intersection(*({notice.key for notice in own} for own in found.values()))
    names = defaultdict(list)
    for setting in settings:
        for key, text in found[setting.name]:
            if key is None or key in unused_by_all or key in _keys(setting.changes):
                names[text].append(setting.name)
    for text, some in names.items():
        yield text if len(some) == len(settings) else f"In {_listed(some)}: {text}"


def _notices(plan: SweepPlan, setting: Setting, run: DoRun) -> list[Notice]:
    found = run.request.notices(run.request.config(), TrainingFolder(run.path), run.trust_pickle)
    if plan.seconds is not None and "steps" in _keys(setting.changes) | _keys(setting.shared):
        found.append(Notice.no_effect("steps", "the budget in seconds decides the steps"))
    return found


def _older_champion(
    plan: SweepPlan, settings: Sequence[Setting], job: Callable[[Setting, int], DoRun]
) -> Iterator[str]:
    runs = [
        f"{s.name}, seed {seed}" for s in settings for seed in plan.seeds if job(s, seed).has_older_champion()
    ]
    if runs:
        yield (
            "champion has changed since some runs began with it, so later runs are not comparable with them: "
            f"{_listed(runs)}. Delete those runs' folders, or choose another --out."
        )


def _keys(changes: Mapping[str, object]) -> set[str]:
    return set(Request.of({}, {key: value for key, value in changes.items() if key != "config"}).given())


def _listed(names: Sequence[str]) -> str:
    more = len(names) - MOST_NAMED
    return "; ".join(names[:MOST_NAMED]) + (f"; and {more:,} more" if more > 0 else "")


# This file marks a sweep's folder. It holds the steps that fit a budget in seconds, and the format in which
# the sweep reads a config that states none. Format 1 of the file left that out, and it was 1.
BUDGETS_FILE, FORMAT = "sweep.json", 2
LOCK, MARK = ".lock", ".mark"
LIBRARIES = ("torch", "sb3-contrib", "stable-baselines3")
PATIENCE = 120  # seconds for an interrupted worker to finish its update and save
ENDLESS = 10**15  # the steps of a setting that has yet to be timed
TRIAL = {"steps": ENDLESS, "evaluation.games": 0, "evaluation.rival_games": 0, "checkpoint_seconds": 1e9}


@flags_as_keywords()
def sweep(
    config: ConfigLike,
    out: PathLike | None = None,
    *,
    grid: Mapping[str, Iterable[Any]] | None = None,
    variants: Mapping[str, Mapping[str, Any]] | None = None,
    set: Mapping[str, Any] | None = None,
    seeds: int | Iterable[int] | None = None,
    seconds: float | None = None,
    opponents: Field | None = None,
    games: int | None = None,
    curve_games: int | None = None,
    equilibrium: bool | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    trust_pickle: bool = False,
    progress: Progress | bool | None = True,
) -> SweepResult:
    """Train every setting once for each seed, score the runs, and write a report to `out`/report.

    `config` is what `train` takes, or a sweep file, whose keys the keywords replace. Called again with the
    same `out`, it does only what is missing. A run that fails is warned of, and listed in `failures`.
    A setting that does nothing is warned of too, and the report repeats the warning.

    An `executor` does the runs, with the same results, and is left open. Its workers must share `out`.
    """
    given: Json = {"grid": grid, "variants": variants, "set": set, "seeds": seeds, "seconds": seconds}
    given |= {"opponents": opponents, "games": games, "curve_games": curve_games, "equilibrium": equilibrium}
    with shown_by(say if progress is True else progress) as tell:
        result = Sweep(config, given, out, workers, trust_pickle, tell, executor).run()
    for failure in result.failures:
        warnings.warn(failure, RuntimeWarning, stacklevel=3)
    return result


def say(news: str) -> None:
    print(printable(news), file=sys.stderr, flush=True)


class Sweep:
    """The constructor checks all that it can, and writes nothing. `run` does the work."""

    def __init__(
        self,
        source: ConfigLike,
        given: Mapping[str, Any],
        out: PathLike | None,
        workers: int | None,
        trust_pickle: bool,
        tell: Callable[[str], None],
        executor: Executor | None = None,
    ) -> None:
        self._libraries = of_libraries(*LIBRARIES)  # so that a light install fails here, and not in every run
        self.plan, name = read_plan(source, given)
        self.folder = Path("runs", f"{name}-sweep") if out is None else Path(out).expanduser()
        self._trust_pickle, self._tell = trust_pickle, tell
        self._budgets, self._warned = self._read_budgets(), list[str]()
        self.settings = self.plan.settings(name, self._budgets["config_format"])
        self._outdated: dict[str, Config] = {}  # by setting
        # What the user gave, and no file. An iterator among it is spent, but the plan has its values.
        rows = [getattr(self.plan, key) for key in ("grid", "variants") if given.get(key) is not None]
        own = [source, given.get("set"), rows]
        self._check_trust = partial(refuse_unless_given, given=own, file=source)
        opponents = entrants_of(self.plan.opponents)
        if not trust_pickle and given.get("opponents") is None:
            self._check_trust(filter(runs_code, (opponent.spec or "" for opponent in opponents)))
        self._scoring, self._opponents = _scoring(self.plan, opponents, trust_pickle)
        configs = [self._check(setting) for setting in self.settings]
        self._refuse_changed_inputs()
        self._pool = Pool(1 if workers is None else workers, executor, PATIENCE)
        runs = len(self.settings) * len(self.plan.seeds)
        self._at_a_time = min(
            workers or (runs if executor else runs_that_fit(configs, self.plan.equilibrium)), runs
        )
        if executor is None:
            self._pool = Pool(self._at_a_time, None, PATIENCE)

    def run(self) -> SweepResult:
        self.folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            try:  # the system frees the lock however this process ends
                stack.enter_context(FileLock(self.folder / LOCK, timeout=0))
            except Timeout:
                raise CribError(
                    f"Another sweep is using {self.folder}. Wait for it, stop it, or choose another --out."
                ) from None
            self._budgets = self._read_budgets()  # another sweep may have just added to it
            self._write_budgets()
            self._begin_like_their_siblings()
            self._warn()
            if self._pool.is_borrowed:
                stack.callback((self.folder / MARK).unlink, missing_ok=True)
                self._pool.require(self._probes())
            stack.callback(self._pool.close)
            done = self._do_runs()
            if all(isinstance(outcome, CribError) for outcome in done.values()):
                raise CribError(f"Every run failed. {next(iter(done.values()))}")
            report = report_of(self.plan, self.settings, self._opponents, done, self._path, self._warn())
            result = SweepResult(report, self.folder)
            result.write()
        return result

    def _probes(self) -> Probes:
        """A worker shares the folder if it can read a mark that is written there now."""
        write_whole(mark := self.folder / MARK, uuid.uuid4().bytes)
        probes = dict(self._libraries)
        probes[f"to share the folder {self.folder.absolute()}"] = partial(digest, mark)
        for setting in self.settings:
            probes |= self._job(setting, self.plan.seeds[0]).probes()
        return probes

    def _do_runs(self) -> dict[tuple[str, int], Json | CribError]:
        """Each run's scores or failure, by its setting's name and its seed."""
        untimed = self._time_settings()
        if self.plan.seconds is not None:
            self._warn()  # only now are the steps known
        done: dict[tuple[str, int], Json | CribError]
        done = {(name, seed): error for name, error in untimed.items() for seed in self.plan.seeds}
        runs = [(s, seed) for seed in self.plan.seeds for s in self.settings if s.name not in untimed]
        where = "on the executor" if self._pool.is_borrowed else f"{self._at_a_time} at a time"
        self._tell(f"{len(runs):,} runs in {self.folder}, {where}")
        outcomes = self._outcomes([self._job(*run) for run in runs])
        for n, ((setting, seed), outcome) in enumerate(zip(runs, outcomes, strict=True), 1):
            done[setting.name, seed] = outcome
            self._tell(f"{n}/{len(runs)}  {setting.name}, seed {seed}: {self._summary(outcome)}")
        return done

    def _warn(self) -> list[str]:
        """The warnings as things stand. Each is issued when it is first found."""
        found = warnings_of(self.plan, self.settings, self._job)
        for text in found:
            if text not in self._warned:
                self._warned.append(text)
                warnings.warn(text, stacklevel=5)  # the caller of sweep, past its decorator
        return found

    def _path(self, setting: Setting, seed: int) -> Path:
        return self.folder / "runs" / setting.folder_name / f"seed-{seed}"

    def _job(self, setting: Setting, seed: int) -> DoRun:
        budget = {} if self.plan.seconds is None else {"steps": self._timed_steps(setting) or ENDLESS}
        request = setting.request(seed=seed, **budget)
        return DoRun(request, self._path(setting, seed), self._scoring, self._trust_pickle)

    def _check(self, setting: Setting) -> Config:
        """Raise if the setting is bad, or differs from what its runs began with."""
        with within(f"The setting {setting.name!r:.100}"):
            request = setting.request()
            config = request.config()
            if not self._trust_pickle:
                self._check_trust(name for name in code_in(config) if name not in request.live)
                request.check_trust(config)
            folders = {seed: TrainingFolder(self._path(setting, seed)) for seed in self.plan.seeds}
            begun = {seed: folder for seed, folder in folders.items() if folder.config.is_file()}
            untimed = self.plan.seconds is not None and self._timed_steps(setting) is None
            outdated: list[str] = []
            for seed, folder in begun.items():
                resumed = self._job(setting, seed).request.config_to_resume(folder, outdated.append)
                if untimed or resumed.steps != folder.read_config().steps:  # more would change the schedule
                    raise CribError(f"{folder.path} holds a run with another budget. Choose another --out.")
                if not self._trust_pickle:
                    request.check_trust(resumed, folder.config)
            if outdated:
                self._tell(outdated[0])
                self._outdated[setting.name] = resumed
        return config

    def _refuse_changed_inputs(self) -> None:
        """Runs that are still to do must learn from the same files as those that have begun."""
        runs = [self._job(*run) for run in product(self.settings, self.plan.seeds)]
        if all(TrainingFolder(run.path).policy.exists() for run in runs):
            return
        for run in runs:
            for name in run.changed_inputs():
                raise CribError(
                    f"{name} has changed since the run in {run.path} began, so more runs would not be "
                    "comparable with it. Put it back, delete that folder, or choose another --out."
                )

    def _begin_like_their_siblings(self) -> None:
        """Where a setting's runs began under other defaults than today's, its other seeds get them too."""
        for setting, seed in product(self.settings, self.plan.seeds):
            job = self._job(setting, seed)
            if setting.name in self._outdated and not (folder := TrainingFolder(job.path)).config.exists():
                config = self._outdated[setting.name].model_copy(update={"seed": seed})
                folder.claim(config, True, job.request.to_json())
                folder.release()

    def _timed_steps(self, setting: Setting) -> int | None:
        return self._budgets.get(self._budget_key(setting))

    def _budget_key(self, setting: Setting) -> str:
        return f"{setting.folder_name} in {self.plan.seconds} seconds"

    def _time_settings(self) -> dict[str, CribError]:
        """Give each setting the steps that fit the budget in seconds. Returns the failures, by setting."""
        seconds, failures = self.plan.seconds, {}
        untimed = [setting for setting in self.settings if self._timed_steps(setting) is None]
        if seconds is None or not untimed:
            return {}
        self._tell(f"Finding the steps that fit in {seconds:g} processor seconds")
        trials = [TimeSetting(s.request(**TRIAL), seconds, self._trust_pickle) for s in untimed]
        for setting, steps in zip(untimed, self._outcomes(trials), strict=True):
            if isinstance(steps, CribError):
                failures[setting.name] = steps
                continue
            self._budgets[self._budget_key(setting)] = steps
            self._write_budgets()
            self._tell(f"  {setting.name}: {steps:,}")
        return failures

    def _read_budgets(self) -> Json:
        if self.folder.is_file():
            raise CribError(f"{self.folder} is a file. Name a folder with --out.")
        others = self.folder.is_dir() and any(not path.name.startswith(".") for path in self.folder.iterdir())
        if others and not (self.folder / BUDGETS_FILE).exists():
            raise CribError(f"{self.folder} holds files, and no sweep. Choose another folder with --out.")
        stored = read_json(self.folder / BUDGETS_FILE)
        if not isinstance(stored, dict):
            return {"format": FORMAT, "config_format": migrations.FORMAT}
        if stored.get("format") not in (1, FORMAT):
            raise CribError(
                f"{self.folder} is in a newer format than this version reads. Upgrade cribbage-rl."
            )
        return {"config_format": 1} | stored | {"format": FORMAT}

    def _write_budgets(self) -> None:
        write_whole(self.folder / BUDGETS_FILE, json.dumps(self._budgets, indent=2).encode())

    def _summary(self, outcome: Json | CribError) -> str:
        if isinstance(outcome, CribError):
            return "failed"
        name = self._opponents[0]["name"]
        return f"{outcome[f'{jobs.MEASURES[0]}/{name}']:.1%} against {name}"

    def _outcomes(self, work: Sequence[Callable[[], Any]]) -> Iterator[Any]:
        """Each job's result or its CribError, in order."""
        ahead = self._at_a_time if self._pool.is_borrowed else len(work)  # our own pool limits itself
        for outcome in self._pool.outcomes((partial(attempt, job) for job in work), ahead):
            try:
                yield outcome()
            except BrokenExecutor as error:
                yield CribError(f"{error}. If memory ran out, use fewer --workers.")


def _scoring(
    plan: SweepPlan, opponents: list[Entrant], trust_pickle: bool
) -> tuple[ScoringPlan, Sequence[Json]]:
    """How to score the runs, and the opponents' descriptions. Loading them now finds a bad name early."""
    if not opponents or len({opponent.name for opponent in opponents}) < len(opponents):
        raise CribError("Name at least one opponent to score the runs against, and each only once.")
    with closing(Roster(opponents, trust_pickle=trust_pickle)) as roster:
        return ScoringPlan(opponents, plan.games, plan.curve_games, plan.equilibrium), roster.describe()
