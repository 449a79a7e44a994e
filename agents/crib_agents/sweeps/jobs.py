"""The work of a sweep, in pieces that any process can do: timing a setting, training and scoring a run."""

import hashlib
import json
import tempfile
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import numpy as safetensors
from threadpoolctl import threadpool_limits

from crib_agents.arena.match import play_match
from crib_agents.arena.roster import Entrant, Roster, probes_of
from crib_agents.arena.surroundings import Probes, digest, of_solution
from crib_agents.arena.tables import Json
from crib_agents.exploiter.pegging_loss import equilibrium_loss
from crib_agents.players.specs import load, with_champion
from crib_agents.policy import STRONGEST
from crib_agents.policy.adapter import describe
from crib_agents.policy.agent import PolicyAgent
from crib_agents.policy.file import Policy
from crib_agents.policy.tensorfile import HEADER_KEY
from crib_agents.sweeps.plan import Setting
from crib_agents.training.config import RIVAL, SELF, SNAPSHOTS, Config
from crib_agents.training.config_file import find_config
from crib_agents.training.folder import TrainingFolder, read_json, read_seconds
from crib_agents.training.request import Request, factory_of
from crib_agents.training.run import carry_out
from crib_env.errors import CribError

SCORES_FORMAT = 1
MATCH_MEASURES = ("adjusted_win_rate", "win_rate", "net_game_points")
EQUILIBRIUM_LOSS = "equilibrium_loss"
RESULT_DEALS, CURVE_DEALS = 50_000, 10_000  # in each role, for the loss to the equilibrium
# A trial run lasts for a share of the budget, up to MOST_TIMED seconds, and at least LEAST_TIMED updates.
TIMED_SHARE, LEAST_TIMED, MOST_TIMED = 0.15, 5, 30.0
ENDLESS = 10**15  # the steps of a setting that has yet to be timed


@dataclass(frozen=True)
class ScoringPlan:
    opponents: list[Entrant]
    games: int
    curve_games: int
    equilibrium: bool


@dataclass(frozen=True)
class Run:
    """One seed of one setting. Calling it trains and scores it, but for what is already done."""

    setting: Setting
    seed: int
    request: Request
    folder: TrainingFolder
    scoring: ScoringPlan
    trusted: bool

    def __str__(self) -> str:
        return f"{self.setting.name}, seed {self.seed}"

    def __call__(self) -> Json:
        """The scores of its result, and in `curve` those of its checkpoints."""
        folder, scoring = self.folder, self.scoring
        if not folder.is_finished():
            if not folder.states():
                folder.path.mkdir(parents=True, exist_ok=True)
                inputs = self._digests(self.request.config())
                folder.write_json(folder.scores, {"format": SCORES_FORMAT, "inputs": inputs})
            carry_out(self.request.spec(folder.path, resume=True, trusted=self.trusted))
        config, stages, seconds = folder.read_config(), folder.stages(), read_seconds(folder)
        with closing(Roster(scoring.opponents, self.trusted)) as roster, threadpool_limits(1):
            result = self._scores(folder.policy, config, roster, scoring.games, RESULT_DEALS)
            curve = [
                {"steps": steps, "seconds": seconds.get(steps)}
                | self._scores(file, config, roster, scoring.curve_games, CURVE_DEALS)
                for steps, file in stages.items()
                if scoring.curve_games
            ]
        steps = max(stages, default=None)
        about = {"seed": self.seed, "folder": str(folder.path), "steps": steps}
        return about | {"seconds": seconds.get(steps or 0)} | result | {"curve": curve}

    def _scores(self, file: Path, config: Config, roster: Roster, games: int, deals: int) -> Json:
        """By MEASURE/OPPONENT. The deals are those of the run's seed, so all settings share them."""
        agent = partial(load, file, network=factory_of(config, self.request.live))
        scores, stored, policy = Json(), self._stored(), digest(file)[:16]
        for opponent in roster:
            key = f"{policy} {games} {opponent.spec} {opponent.sha256}"
            if (found := stored.get(key)) is None:
                match = play_match(agent(), opponent.load(), games=games, seed=self.seed, rules=config.rules)
                found = {measure: match.estimate(measure).value for measure in MATCH_MEASURES}
                # Only a file or a built-in name is sure to be the same opponent next time.
                if opponent.spec is not None and (opponent.file is not None or opponent.spec.isalpha()):
                    stored[key] = found
                    self.folder.write_json(self.folder.scores, stored)
            scores |= {f"{measure}/{opponent.name}": found[measure] for measure in MATCH_MEASURES}
        if self.scoring.equilibrium:
            if (key := f"{policy} {deals}") not in stored:
                stored[key] = {EQUILIBRIUM_LOSS: equilibrium_loss(agent(), deals, self.seed).value}
                self.folder.write_json(self.folder.scores, stored)
            scores |= stored[key]
        return scores

    def _stored(self) -> Json:
        """Its file of scores. One that is missing, damaged or of another format reads as empty."""
        stored = read_json(self.folder.scores)
        return stored if stored.get("format") == SCORES_FORMAT else {"format": SCORES_FORMAT}

    def changed_inputs(self) -> list[str]:
        """The names of the agents and files that have changed since the run began with them."""
        then, now = self._stored().get("inputs", {}), self._digests(self.folder.read_config())
        return [name for name in now if then.get(name, now[name]) != now[name]]

    def has_older_champion(self) -> bool:
        """Whether the run names `champion`, and began when that meant another agent."""
        if not self.folder.has_begun or self.folder.champion() == STRONGEST:
            return False
        return any(with_champion(name, STRONGEST) != name for name in _inputs(self.folder.read_config()))

    def probes(self) -> Probes:
        """What a worker elsewhere must have, to do this run as it would be done here."""
        config, source = self.request.config(), self.request.source
        names = [*_inputs(config), *filter(None, [config.network.module])]
        inputs = [Entrant.of(name) for name in names if name not in self.request.live]
        probes = probes_of([*inputs, *self.scoring.opponents])
        if source is not None:
            probes[f"the same config {source}"] = lambda: digest(find_config(source))
        if config.evaluation.equilibrium_deals or self.scoring.equilibrium:
            probes |= of_solution()
        return probes

    def _digests(self, config: Config) -> dict[str, str]:
        """The SHA-256 of each input that is a file, or a trained agent of the caller's."""
        digests = {}
        for name in _inputs(config):
            if isinstance(agent := self.request.live.get(name), PolicyAgent):
                digests[name] = _policy_digest(agent.policy)
            elif agent is None and (file := Entrant.of(name).file) and file.is_file():
                digests[name] = digest(file)
        return digests


def _inputs(config: Config) -> list[str]:
    """The names of the agents and files that decide what a run learns."""
    opponents = config.opponents_met
    rival = config.rival if config.evaluation.rival_games or RIVAL in opponents else None
    names = config.start_from, config.model, rival, *opponents
    return [name for name in names if name is not None and name not in (SELF, SNAPSHOTS, RIVAL)]


def _policy_digest(policy: Policy) -> str:
    """Of its bytes in policy format 3 or 4. Stored sweeps hold that, so it cannot follow later formats."""
    data = policy.to_bytes()
    outline = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    header = json.loads(outline["__metadata__"][HEADER_KEY]) | {"format": 4 if policy.reading else 3}
    text = json.dumps({key: header[key] for key in header.keys() - {"rules", "checksum"}}, sort_keys=True)
    return hashlib.sha256(safetensors.save(safetensors.load(data), {HEADER_KEY: text})).hexdigest()


class _TimedError(Exception):
    """Ends a trial run once its speed is known."""


def steps_that_fit(setting: Setting, seconds: float, trusted: bool) -> int:
    """In so much processor time, going by the first updates of a trial run."""
    unmeasured = {"evaluation.games": 0, "evaluation.rival_games": 0, "checkpoint_seconds": 1e9}
    request = setting.request(steps=ENDLESS, **unmeasured)
    long_enough = min(TIMED_SHARE * seconds, MOST_TIMED)
    spent: list[float] = []

    def watch(_: int, __: int, figures: dict[str, float]) -> None:
        if "speed/decisions_a_second" in figures:
            spent.append(figures["speed/processor_seconds"])
        if len(spent) > LEAST_TIMED and spent[-1] - spent[0] >= long_enough:
            raise _TimedError

    with tempfile.TemporaryDirectory(prefix="crib-timing-") as folder, suppress(_TimedError):
        carry_out(request.spec(folder, trusted=trusted), watch)
    an_update = float(np.median(np.diff(spent)))  # without the first update, which warms up
    return max(round(seconds / an_update), 1) * request.config().rollout


def attempt(job: Callable[[], Any]) -> Any:
    """The job's result, or a CribError that says why it failed, so that one failure ends no other run."""
    try:
        return job()
    except (Exception, SystemExit) as error:
        cause: BaseException | None = error
        while cause := cause and cause.__context__:
            if isinstance(cause, KeyboardInterrupt):  # compiled code turns Ctrl-C into a SystemError
                raise cause from None
        return CribError(str(error) if isinstance(error, CribError) else f"It crashed. {describe(error)}")
