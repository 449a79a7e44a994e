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
from crib_agents.arena.roster import Entrant, Roster
from crib_agents.arena.surroundings import Probes, digest, of_solution
from crib_agents.arena.tables import Json
from crib_agents.exploiter.pegging_loss import equilibrium_loss
from crib_agents.players.specs import load, with_champion
from crib_agents.policy import STRONGEST
from crib_agents.policy.adapter import describe
from crib_agents.policy.agent import PolicyAgent
from crib_agents.policy.file import Policy
from crib_agents.policy.tensorfile import HEADER_KEY
from crib_agents.training.config import SELF, SNAPSHOTS, Config
from crib_agents.training.config_file import find_config
from crib_agents.training.folder import TrainingFolder, read_json, read_seconds
from crib_agents.training.request import Request, factory_of
from crib_agents.training.run import carry_out
from crib_env.agent import Agent
from crib_env.errors import CribError

FORMAT = 1  # of a file of scores
MEASURES = ("adjusted_win_rate", "win_rate", "net_game_points")
EQUILIBRIUM_LOSS = "equilibrium_loss"
DEALS, CURVE_DEALS = 50_000, 10_000  # in each role, for the loss to the equilibrium
# A trial run lasts for a share of the budget, up to MOST_TIMED seconds, and at least LEAST_TIMED updates.
TIMED_SHARE, LEAST_TIMED, MOST_TIMED = 0.15, 5, 30.0


def read_stored(path: Path) -> Json:
    """A file of scores. One that is missing, damaged or of another format reads as empty."""
    stored = read_json(path)
    return stored if isinstance(stored, dict) and stored.get("format") == FORMAT else {"format": FORMAT}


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


class _TimedError(Exception):
    """Ends a run once its speed is known."""


@dataclass(frozen=True)
class TimeSetting:
    """Finds the steps that fit in `seconds` of processor time, from the first updates of a trial run."""

    request: Request  # for more steps than it will ever take
    seconds: float
    trust_pickle: bool

    def __call__(self) -> int:
        spent: list[float] = []

        def watch(_: int, __: int, figures: dict[str, float]) -> None:
            if "speed/decisions_a_second" in figures:
                spent.append(figures["speed/processor_seconds"])
            if len(spent) > LEAST_TIMED and spent[-1] - spent[0] >= min(
                TIMED_SHARE * self.seconds, MOST_TIMED
            ):
                raise _TimedError

        with tempfile.TemporaryDirectory(prefix="crib-timing-") as folder, suppress(_TimedError):
            carry_out(self.request.spec(folder, trusted=self.trust_pickle), watch)
        an_update = float(np.median(np.diff(spent)))  # without the first update, which warms up
        return max(round(self.seconds / an_update), 1) * self.request.config().rollout


@dataclass(frozen=True)
class ScoringPlan:
    opponents: list[Entrant]
    games: int
    curve_games: int
    equilibrium: bool


@dataclass(frozen=True)
class DoRun:
    """Trains a run to its end, and scores its result and its checkpoints. It skips what is already done."""

    request: Request
    path: Path
    scoring: ScoringPlan
    trust_pickle: bool

    def __call__(self) -> Json:
        folder, scoring = TrainingFolder(self.path), self.scoring
        if not folder.is_finished():
            if not folder.states():
                self.path.mkdir(parents=True, exist_ok=True)
                kept = {"format": FORMAT, "inputs": self._digests(self.request.config())}
                folder.write(folder.scores, json.dumps(kept, indent=2).encode())
            carry_out(self.request.spec(self.path, resume=True, trusted=self.trust_pickle))
        factory = factory_of(folder.read_config(), self.request.live)
        stages, seconds = folder.stages(), read_seconds(folder)
        with (
            closing(Roster(scoring.opponents, trust_pickle=self.trust_pickle)) as roster,
            threadpool_limits(1),
        ):
            scorer = _Scorer(folder, roster, scoring.equilibrium, partial(load, network=factory))
            result = scorer.scores(folder.policy, scoring.games, DEALS)
            curve = [
                {"steps": steps, "seconds": seconds.get(steps)}
                | scorer.scores(file, scoring.curve_games, CURVE_DEALS)
                for steps, file in stages.items()
                if scoring.curve_games
            ]
        steps = max(stages, default=None)
        return {"steps": steps, "seconds": seconds.get(steps or 0), **result, "curve": curve}

    def changed_inputs(self) -> list[str]:
        """The names of the agents and files that have changed since the run began with them."""
        folder = TrainingFolder(self.path)
        if not folder.config.is_file():
            return []
        config, then = folder.read_config(), read_stored(folder.scores).get("inputs", {})
        return [name for name, now in self._digests(config).items() if then.get(name, now) != now]

    def has_older_champion(self) -> bool:
        """Whether the run names `champion`, and began when that meant another agent."""
        folder = TrainingFolder(self.path)
        if not folder.config.is_file() or folder.champion() == STRONGEST:
            return False
        return any(with_champion(name, STRONGEST) != name for name in _inputs(folder.read_config()))

    def probes(self) -> Probes:
        """What a worker elsewhere must have, to do this run as it would be done here."""
        config, source = self.request.config(), self.request.source
        names = [*_inputs(config), *filter(None, [config.network.module])]
        inputs = [Entrant.of(name) for name in names if name not in self.request.live]
        probes = {
            need: probe for e in (*inputs, *self.scoring.opponents) for need, probe in e.probes().items()
        }
        if source is not None:
            probes[f"the same config {source}"] = partial(_config_digest, source)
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


def _policy_digest(policy: Policy) -> str:
    """Of its bytes in policy format 3 or 4. Stored sweeps hold that, so it cannot follow later formats."""
    data = policy.to_bytes()
    outline = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    header = json.loads(outline["__metadata__"][HEADER_KEY]) | {"format": 4 if policy.reading else 3}
    text = json.dumps({key: header[key] for key in header.keys() - {"rules", "checksum"}}, sort_keys=True)
    return hashlib.sha256(safetensors.save(safetensors.load(data), {HEADER_KEY: text})).hexdigest()


def _config_digest(source: str) -> str:
    return digest(find_config(source))


def _inputs(config: Config) -> list[str]:
    """The names of the agents and files that decide what a run learns."""
    opponents = config.opponents_met
    rival = config.rival if config.evaluation.rival_games or "rival" in opponents else None
    names = config.start_from, config.model, rival, *opponents
    return [name for name in names if name is not None and name not in (SELF, SNAPSHOTS, "rival")]


class _Scorer:
    """Scores a run on the deals of its own seed, so that all settings meet the same deals for one seed."""

    def __init__(
        self, folder: TrainingFolder, roster: Roster, equilibrium: bool, load: Callable[[Path], Agent]
    ) -> None:
        self._folder, self._roster, self._equilibrium, self._load = folder, roster, equilibrium, load
        self._config, self._known = folder.read_config(), read_stored(folder.scores)

    def scores(self, file: Path, games: int, deals: int) -> Json:
        """Each measure against each opponent is under MEASURE/OPPONENT."""
        scores, policy = Json(), digest(file)[:16]
        for i, opponent in enumerate(self._roster.entrants):
            # Only a file or a built-in name is sure to be the same opponent next time.
            lasting = opponent.spec is not None and (opponent.file is not None or opponent.spec.isalpha())
            key = f"{policy} {games} {opponent.spec} {opponent.sha256}" if lasting else None
            found = self._cached(key, lambda: self._play(file, self._roster[i], games))  # noqa: B023 (called at once)
            scores |= {f"{measure}/{opponent.name}": found[measure] for measure in MEASURES}
        if self._equilibrium:
            scores |= self._cached(f"{policy} {deals}", lambda: self._loss(file, deals))
        return scores

    def _play(self, file: Path, opponent: Agent, games: int) -> Json:
        match = play_match(
            self._load(file), opponent, games=games, seed=self._config.seed, rules=self._config.rules
        )
        return {measure: match.estimate(measure).value for measure in MEASURES}

    def _loss(self, file: Path, deals: int) -> Json:
        return {EQUILIBRIUM_LOSS: equilibrium_loss(self._load(file), deals, self._config.seed).value}

    def _cached(self, key: str | None, measure: Callable[[], Json]) -> Json:
        if key is None:
            return measure()
        if key not in self._known:
            self._known[key] = measure()
            self._folder.write(self._folder.scores, json.dumps(self._known, indent=2).encode())
        return self._known[key]
