"""What a sweep warns of: settings that do nothing, and runs from before the present champion."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

from crib_agents.sweeps.jobs import DoRun
from crib_agents.sweeps.plan import Plan, Setting
from crib_agents.training.config.unused import Notice
from crib_agents.training.run.folder import TrainingFolder
from crib_agents.training.run.request import Request

MOST_NAMED = 6  # settings or runs in one warning


def warnings_of(plan: Plan, settings: Sequence[Setting], job: Callable[[Setting, int], DoRun]) -> list[str]:
    return [
        *(f"{key} is empty in the sweep file, so the defaults are used." for key in plan.blank_keys),
        *_replaced(plan, settings),
        *_unused(plan, settings, job),
        *_older_champion(plan, settings, job),
    ]


def _replaced(plan: Plan, settings: Sequence[Setting]) -> Iterator[str]:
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


def _unused(plan: Plan, settings: Sequence[Setting], job: Callable[[Setting, int], DoRun]) -> Iterator[str]:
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


def _notices(plan: Plan, setting: Setting, run: DoRun) -> list[Notice]:
    found = run.request.notices(run.request.config(), TrainingFolder(run.path), run.trust_pickle)
    if plan.seconds is not None and "steps" in _keys(setting.changes) | _keys(setting.shared):
        found.append(Notice.no_effect("steps", "the budget in seconds decides the steps"))
    return found


def _older_champion(
    plan: Plan, settings: Sequence[Setting], job: Callable[[Setting, int], DoRun]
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
