"""`sweep`: check the plan, do its runs, and write the report."""

import json
import uuid
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, Executor
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

from crib_agents.arena.outputs import Progress, shown_by, take_lock
from crib_agents.arena.pool import Pool
from crib_agents.arena.roster import Field, Roster, entrants_of
from crib_agents.arena.surroundings import Probes, digest, of_libraries
from crib_agents.arena.tables import Json
from crib_agents.players import printable
from crib_agents.players.specs import MAX_WORKERS, runs_code
from crib_agents.process import say
from crib_agents.solver.solution import free_memory
from crib_agents.sweeps.jobs import ENDLESS, MATCH_MEASURES, Run, ScoringPlan, attempt, steps_that_fit
from crib_agents.sweeps.plan import Setting, keys_of, read_plan
from crib_agents.sweeps.report import Outcomes, SweepResult, report_of
from crib_agents.training.config import CONFIG_FORMAT, Config
from crib_agents.training.folder import TrainingFolder, read_json
from crib_agents.training.request import ConfigLike, Notice, code_in, refuse_unless_given
from crib_env.envs.options import whole_option
from crib_env.errors import CribError, flags_as_keywords, within
from crib_env.files import PathLike, write_whole

# This file marks a sweep's folder. It holds the steps that fit a budget in seconds, and the format in which
# the sweep reads a config that states none. Format 1 of the file left that out, and it was 1.
BUDGETS_FILE, FOLDER_FORMAT = "sweep.json", 2
LOCK, MARK = ".lock", ".mark"
TRAINING_LIBRARIES = ("torch", "sb3-contrib", "stable-baselines3")
SECONDS_TO_SAVE = 120  # for an interrupted worker, which first finishes its update
RUN_BYTES, EQUILIBRIUM_BYTES = 1.0e9, 1.2e9  # rounded up from the peaks of the bundled configs
MOST_IN_A_WARNING = 6  # settings or runs in one warning


@flags_as_keywords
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
    libraries = of_libraries(*TRAINING_LIBRARIES)  # so that a light install fails here, and not in every run
    with shown_by(say if progress is True else progress) as show:
        work = Sweep(config, given, out, trust_pickle, lambda news: show(printable(news)))
        if workers is None and executor is None:
            workers = runs_that_fit(work.configs, work.plan.equilibrium)
        runs = len(work.settings) * len(work.plan.seeds)
        at_a_time = runs if workers is None else min(whole_option("workers", workers, MAX_WORKERS), runs)
        pool = Pool(at_a_time if executor is None else 1, executor, SECONDS_TO_SAVE)
        result = work.do(pool, at_a_time, libraries)
    for failure in result.failures:
        warnings.warn(failure, RuntimeWarning, stacklevel=3)
    return result


def runs_that_fit(configs: Sequence[Config], equilibrium: bool) -> int:
    """As many as both the cores and the free memory allow, within a container's quotas, and at least one."""
    from loky import cpu_count  # only a sweep with no `workers` needs it

    threads = max(max(config.threads, config.env.threads) for config in configs)
    scored = equilibrium or any(config.evaluation.equilibrium_deals for config in configs)
    memory = RUN_BYTES + EQUILIBRIUM_BYTES * scored
    return max(min(cpu_count() // threads, int(free_memory() / memory)), 1)


class Sweep:
    """The constructor checks all that it can, and writes nothing. `do` does the work."""

    def __init__(
        self, source: ConfigLike, given: Json, out: PathLike | None, trusted: bool, tell: Progress
    ) -> None:
        plan, name = read_plan(source, given)
        self.plan, self._trusted, self._tell = plan, trusted, tell
        self.folder = Path("runs", f"{name}-sweep") if out is None else Path(out).expanduser()
        self._budgets, self._warned = self._read_budgets(), set[str]()
        self.settings = plan.settings(name, self._budgets["config_format"])
        self._outdated: dict[str, Config] = {}  # by setting: what its runs began with, under old defaults

        # What the user gave, and no file. An iterator among it is spent, but the plan has its values.
        tried = [getattr(plan, key) for key in ("grid", "variants") if given[key] is not None]
        self._refuse_code = partial(refuse_unless_given, given=[source, given["set"], tried], file=source)
        opponents = entrants_of(plan.opponents)
        if not trusted and given["opponents"] is None:
            self._refuse_code(filter(runs_code, (opponent.spec or "" for opponent in opponents)))
        if not opponents or len({opponent.name for opponent in opponents}) < len(opponents):
            raise CribError("Name at least one opponent to score the runs against, and each only once.")
        with closing(Roster(opponents, trusted)) as roster:
            self._opponents = roster.describe()  # loading them now finds a bad name early
        self._scoring = ScoringPlan(opponents, plan.games, plan.curve_games, plan.equilibrium)
        self.configs = [self._checked(setting) for setting in self.settings]
        _refuse_changed_inputs(self._runs())

    def do(self, pool: Pool, at_a_time: int, libraries: Probes) -> SweepResult:
        self.folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            refusal = f"Another sweep is using {self.folder}. Wait for it, stop it, or choose another --out."
            stack.callback(take_lock(self.folder / LOCK, refusal).release)
            self._budgets = self._read_budgets()  # another sweep may have just added to it
            self._write_budgets()
            self._begin_like_their_siblings()
            self._warn()
            if pool.is_borrowed:  # a worker shares the folder if it can read a mark that is written there now
                write_whole(mark := self.folder / MARK, uuid.uuid4().bytes)
                stack.callback(mark.unlink, missing_ok=True)
                probes = libraries | {f"to share the folder {self.folder.absolute()}": partial(digest, mark)}
                for run in self._runs()[: len(self.settings)]:
                    probes |= run.probes()
                pool.require(probes)
            stack.callback(pool.close)
            failed = self._time_settings(pool, at_a_time) if self.plan.seconds else {}
            if self.plan.seconds:
                self._warn()  # only now are the steps known
            done = self._do_runs(pool, at_a_time, failed)
            if all(isinstance(outcome, CribError) for outcome in done.values()):
                raise CribError(f"Every run failed. {next(iter(done.values()))}")
            report = report_of(self.plan, self.settings, self._opponents, done, self._warn())
            (result := SweepResult(report, self.folder)).write()
        return result

    def _runs(self) -> list[Run]:
        """Every setting's first seed, then every setting's second, and so on."""
        return [self._run(setting, seed) for seed in self.plan.seeds for setting in self.settings]

    def _run(self, setting: Setting, seed: int) -> Run:
        budget = {"steps": self._budgets.get(self._budget_key(setting), ENDLESS)} if self.plan.seconds else {}
        folder = TrainingFolder(self.folder / "runs" / setting.folder_name / f"seed-{seed}")
        return Run(setting, seed, setting.request(seed=seed, **budget), folder, self._scoring, self._trusted)

    def _checked(self, setting: Setting) -> Config:
        """Raise if the setting is bad, or differs from what its runs began with."""
        with within(f"The setting {setting.name!r:.100}"):
            request, outdated = setting.request(), list[str]()
            config = request.config()
            if not self._trusted:
                self._refuse_code(name for name in code_in(config) if name not in request.live)
                request.check_trust(config)
            for run in (self._run(setting, seed) for seed in self.plan.seeds):
                if not run.folder.has_begun:
                    continue
                resumed = run.request.config_to_resume(run.folder, outdated.append)
                if resumed.steps != run.folder.read_config().steps:  # more would change the schedule
                    raise CribError(
                        f"{run.folder.path} holds a run with another budget. Choose another --out."
                    )
                if not self._trusted:
                    request.check_trust(resumed, run.folder.config)
            if outdated:
                self._tell(outdated[0])
                self._outdated[setting.name] = resumed
        return config

    def _begin_like_their_siblings(self) -> None:
        """Where a setting's runs began under other defaults than today's, its other seeds get them too."""
        for run in self._runs():
            if run.setting.name in self._outdated and not run.folder.has_begun:
                config = self._outdated[run.setting.name].model_copy(update={"seed": run.seed})
                run.folder.claim(config, True, run.request.to_json())
                run.folder.release()

    def _time_settings(self, pool: Pool, at_a_time: int) -> dict[str, CribError]:
        """Give each setting the steps that fit the budget in seconds. Returns the failures, by setting."""
        seconds, failed = self.plan.seconds or 0, {}
        untimed = [setting for setting in self.settings if self._budget_key(setting) not in self._budgets]
        if untimed:
            self._tell(f"Finding the steps that fit in {seconds:g} processor seconds")
        trials = [partial(steps_that_fit, setting, seconds, self._trusted) for setting in untimed]
        for setting, steps in zip(untimed, _outcomes(pool, trials, at_a_time), strict=True):
            if isinstance(steps, CribError):
                failed[setting.name] = steps
                continue
            self._budgets[self._budget_key(setting)] = steps
            self._write_budgets()
            self._tell(f"  {setting.name}: {steps:,}")
        return failed

    def _do_runs(self, pool: Pool, at_a_time: int, failed: dict[str, CribError]) -> Outcomes:
        done: Outcomes = {(name, seed): error for name, error in failed.items() for seed in self.plan.seeds}
        runs = [run for run in self._runs() if run.setting.name not in failed]
        first = self._opponents[0]["name"]
        where = "on the executor" if pool.is_borrowed else f"{at_a_time} at a time"
        self._tell(f"{len(runs):,} runs in {self.folder}, {where}")
        for n, (run, outcome) in enumerate(zip(runs, _outcomes(pool, runs, at_a_time), strict=True), 1):
            done[run.setting.name, run.seed] = outcome
            rate = None if isinstance(outcome, CribError) else outcome[f"{MATCH_MEASURES[0]}/{first}"]
            summary = "failed" if rate is None else f"{rate:.1%} against {first}"
            self._tell(f"{n}/{len(runs)}  {run}: {summary}")
        return done

    def _warn(self) -> list[str]:
        """The warnings as things stand. Each is issued when it is first found."""
        runs = self._runs()
        found = [*self.plan.warnings(self.settings), *_unused(runs[: len(self.settings)], self.plan.seconds)]
        if older := [str(run) for run in runs if run.has_older_champion()]:
            found.append(
                "champion has changed since some runs began with it, so later runs are not comparable with "
                f"them: {_listed(older)}. Delete those runs' folders, or choose another --out."
            )
        for text in found:
            if text not in self._warned:
                self._warned.add(text)
                warnings.warn(text, stacklevel=5)  # the caller of sweep, past its decorator
        return found

    def _budget_key(self, setting: Setting) -> str:
        return f"{setting.folder_name} in {self.plan.seconds} seconds"

    def _read_budgets(self) -> Json:
        if self.folder.is_file():
            raise CribError(f"{self.folder} is a file. Name a folder with --out.")
        others = self.folder.is_dir() and any(not path.name.startswith(".") for path in self.folder.iterdir())
        if others and not (self.folder / BUDGETS_FILE).exists():
            raise CribError(f"{self.folder} holds files, and no sweep. Choose another folder with --out.")
        stored = read_json(self.folder / BUDGETS_FILE)
        if not stored:
            return {"format": FOLDER_FORMAT, "config_format": CONFIG_FORMAT}
        if stored.get("format") not in (1, FOLDER_FORMAT):
            raise CribError(
                f"{self.folder} is in a newer format than this version reads. Upgrade cribbage-rl."
            )
        return {"config_format": 1} | stored | {"format": FOLDER_FORMAT}

    def _write_budgets(self) -> None:
        write_whole(self.folder / BUDGETS_FILE, json.dumps(self._budgets, indent=2).encode())


def _outcomes(pool: Pool, jobs: Sequence[Callable[[], Any]], at_a_time: int) -> Iterator[Any]:
    """Each job's result or its CribError, in order."""
    ahead = at_a_time if pool.is_borrowed else len(jobs)  # our own pool limits itself
    for outcome in pool.outcomes((partial(attempt, job) for job in jobs), ahead):
        try:
            yield outcome()
        except BrokenExecutor as error:
            yield CribError(f"{error}. If memory ran out, use fewer --workers.")


def _refuse_changed_inputs(runs: Sequence[Run]) -> None:
    """Runs that are still to do must learn from the same files as those that have begun."""
    if all(run.folder.policy.exists() for run in runs):
        return
    for run in runs:
        if run.folder.has_begun and (changed := run.changed_inputs()):
            raise CribError(
                f"{changed[0]} has changed since the run in {run.folder.path} began, so more runs would not "
                "be comparable with it. Put it back, delete that folder, or choose another --out."
            )


def _unused(runs: Sequence[Run], seconds: float | None) -> Iterator[str]:
    """Warnings from one run of each setting. A key that they all share gets one only if none uses it."""
    found = [run.request.notices(run.request.config(), run.folder, run.trusted) for run in runs]
    for run, notices in zip(runs, found, strict=True):
        if seconds and "steps" in keys_of(run.setting.changes) | keys_of(run.setting.shared):
            notices.append(Notice.no_effect("steps", "the budget in seconds decides the steps"))
    unused_by_all = set.intersection(*({notice.key for notice in notices} for notices in found))
    names = defaultdict(list)
    for run, notices in zip(runs, found, strict=True):
        for key, text in notices:
            if key is None or key in unused_by_all or key in keys_of(run.setting.changes):
                names[text].append(run.setting.name)
    for text, some in names.items():
        yield text if len(some) == len(runs) else f"In {_listed(some)}: {text}"


def _listed(names: Sequence[str]) -> str:
    more = len(names) - MOST_IN_A_WARNING
    return "; ".join(names[:MOST_IN_A_WARNING]) + (f"; and {more:,} more" if more > 0 else "")
