"""What a run leaves behind: its checkpoints, the policies that it evaluates and keeps, and its curves."""

import platform
import textwrap
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.hparams.summary_v2 import hparams_pb
from tensorboard.plugins.text.summary_v2 import text_pb
from tensorboard.summary.writer.record_writer import RecordWriter

from crib_agents.arena.estimates import ratio_estimate, ratio_sums
from crib_agents.arena.match import play_match
from crib_agents.arena.reports import versions
from crib_agents.arena.result import MatchResult
from crib_agents.exploiter.pegging_loss import equilibrium_loss
from crib_agents.players.specs import split_name
from crib_agents.policy.agent import PolicyAgent
from crib_agents.policy.file import Policy
from crib_agents.process import say
from crib_agents.training import checkpoint
from crib_agents.training.config import RIVAL, Config, flat
from crib_agents.training.config_file import dump_config
from crib_agents.training.folder import TrainingFolder, read_seconds
from crib_agents.training.learner import Learner, Stream, seed_for
from crib_env.agent import Agent, Baseline
from crib_env.envs.driver import positions_of
from crib_env.jit import Array
from crib_env.statistics.baselines import BASELINES

CURVE_MEASURES = ("win_rate", "adjusted_win_rate", "skunk_rate", "net_game_points")
ABOUT_FORMAT = TIMING_FORMAT = 1
RECENT_TIMINGS = 3  # timings kept besides those of the stages: enough for both checkpoints, and one cut short


class Recorder:
    """Rank 0 alone writes. Every rank calls `begin` and `save` in step, since they hold all the games.

    Its policies and curves count the steps from those of the policy that the run started from.
    """

    def __init__(
        self,
        learner: Learner,
        selection: "Selection",
        folder: TrainingFolder,
        steps_before: int,
        watch: Callable[[int, int, dict[str, float]], None],
    ) -> None:
        self.learner, self.folder, self.steps_before = learner, folder, steps_before
        self.latest: dict[str, float] = {}  # the last point of every curve
        self._selection, self._watch = selection, watch
        self._config, self._ranks = learner.config, learner.ranks

    @property
    def steps(self) -> int:
        return self.steps_before + self.learner.steps

    def policy(self) -> Policy:
        return replace(self.learner.result(), steps=self.steps)

    def begin(self) -> None:
        """Before the first update, whether the run is new or resumed."""
        self._ranks.by_leader(self._open_files)
        if not self.learner.updates:
            self._ranks.by_leader(self._evaluate_start)
        self.save(keep_last=False)  # the last is this one again, or is damaged

    def record(self, figures: dict[str, float], seconds: float) -> None:
        """After an update, which took these processor `seconds`. Any evaluation adds to its `figures`."""
        if self._timing.total is not None:
            self._timing.total += seconds
            figures["speed/processor_seconds"] = self._timing.total
        times, done, total = self._config.evaluation.times, self.learner.updates, self.learner.total_updates
        if done * times // total > (done - 1) * times // total:  # the evaluations are evenly spread
            policy = self.policy()
            figures |= self._selection.measure(policy)
            self.folder.write(self.folder.stage(policy.steps), policy.to_bytes())
            self._timing.note(policy.steps)
        self._draw(figures)

    def is_due(self) -> bool:
        """Whether it is time to save."""
        return time.monotonic() - self._saved_at >= self._config.checkpoint_seconds

    def save(self, keep_last: bool = True) -> None:
        self._saved_at = time.monotonic()
        positions = self._ranks.gather(positions_of(self.learner.games))
        self._ranks.by_leader(self._write_checkpoint, positions, keep_last)

    def write_stopped(self) -> None:
        self.folder.write(self.folder.stopped, self.policy().to_bytes())

    def write_result(self) -> None:
        best = self._selection.best or self.policy()
        self.folder.write(self.folder.policy, best.to_bytes())
        if best.steps == self.steps_before:
            say(
                f"Training made the policy worse against {self._config.rival}, so the result has the "
                f"weights of {self._config.start_from}. The trained ones are in {self.folder.checkpoints}."
            )

    def _write_checkpoint(self, positions: list[dict[str, Array]], keep_last: bool) -> None:
        packed = checkpoint.pack(self.learner, positions, self._selection.best)
        if keep_last:
            self._timing.note(self.steps)
            self._timing.write()
            self.folder.keep_state()
        self.folder.write(self.folder.state, packed)

    def _open_files(self) -> None:
        folder, learner, resumed = self.folder, self.learner, self.learner.updates > 0
        if not folder.about.exists():
            about = {"format": ABOUT_FORMAT, "ranks": self._ranks.size, "platform": platform.platform()}
            folder.write_about(
                **about, **versions(), champion=folder.champion(), steps_before=self.steps_before
            )
        elif folder.steps_before() != self.steps_before:
            folder.write_about(steps_before=self.steps_before)
        if resumed and folder.start.exists():
            start = Policy.read(folder.start)
            self._selection.start = replace(learner.policy(), weights=start.weights, steps=start.steps)
        self._timing = Timing(folder, self.steps, fresh=not resumed)
        with folder.writing():
            folder.stopped.unlink(missing_ok=True)
            self._curves = Curves(folder.curves, self.steps + resumed, self._config)
        self._watch(learner.steps, learner.total_steps, {})

    def _evaluate_start(self) -> None:
        policy = self.policy()
        if competes := self._config.start_from is not None and self._config.evaluation.rival_games > 0:
            self._selection.start = policy
            self.folder.write(self.folder.start, policy.to_bytes())
        if figures := self._selection.measure(policy, competes=competes):
            self._draw(figures)

    def _draw(self, figures: dict[str, float]) -> None:
        with self.folder.writing():
            self._curves.add(self.steps, figures)
        self.latest |= figures
        self._watch(self.learner.steps, self.learner.total_steps, figures)


class Selection:
    """Evaluates policies, and keeps the best. Its deals are not those of training or of `crib evaluate`."""

    def __init__(self, config: Config, agents: Mapping[str, Agent]) -> None:
        """`agents` are the run's fixed opponents and its rival, by their names in the config."""
        self.config, self.rival = config, agents[RIVAL]
        # Each of these gets a curve. So does the rival, from its own games if it has any.
        self._opponents: dict[str, Agent] = {name: Baseline(name) for name in BASELINES}
        for name in config.opponents_met:
            if name in agents and not (name == RIVAL and config.evaluation.rival_games):
                self._opponents[split_name(name)[0]] = agents[name]
        self.best: Policy | None = None
        self.start: Policy | None = None  # what a fine-tune began with
        self._matches: dict[int, MatchResult] = {}  # against the rival, by the policy's steps

    def measure(self, policy: Policy, *, competes: bool = True) -> dict[str, float]:
        """Figures for the curves. If it `competes`, `policy` also gets its chance to become `best`.

        It must not be surely worse than `start` either, or small losses could add up to a large one.
        """
        settings, figures = self.config.evaluation, dict[str, float]()
        for name, opponent in self._opponents.items() if settings.games else ():
            figures |= _figures(self._play(policy, opponent, settings.games, Stream.CURVES), name)
        if deals := settings.equilibrium_deals:
            loss = equilibrium_loss(PolicyAgent(policy), deals, seed_for(self.config, Stream.CURVES))
            figures["equilibrium/loss"] = loss.value
        drawn = settings.games and type(self.rival) is Baseline
        match = self._play_rival(policy) if settings.rival_games and (competes or not drawn) else None
        standards = [earlier for earlier in (self.best, self.start) if earlier and earlier is not policy]
        if competes and (match is None or not any(self._surely_worse(match, other) for other in standards)):
            self.best = policy
        kept = {other.steps for other in (self.best, self.start) if other}
        self._matches = {steps: match for steps, match in self._matches.items() if steps in kept}
        return figures if match is None or drawn else figures | _figures(match, RIVAL)

    def _surely_worse(self, match: MatchResult, earlier: Policy) -> bool:
        """Training improves a policy more often than not, so the later one has the benefit of the doubt."""
        before = self._play_rival(earlier)
        if self.config.env.stakes == "win":
            return match.lead_over(before).high < 0
        both = zip(match.blocks, before.blocks, strict=True)
        leads = np.concatenate([(new.game_points - old.game_points).sum(axis=1) for new, old in both])
        most = 2 * match.rules.game_points[-1]
        return ratio_estimate(ratio_sums(leads, np.array(2)), len(leads), -most, most).high < 0

    def _play_rival(self, policy: Policy) -> MatchResult:
        if policy.steps not in self._matches:
            games = self.config.evaluation.rival_games
            self._matches[policy.steps] = self._play(policy, self.rival, games, Stream.SELECTION)
        return self._matches[policy.steps]

    def _play(self, policy: Policy, opponent: Agent, games: int, stream: Stream) -> MatchResult:
        seed, rules = seed_for(self.config, stream), self.config.rules
        return play_match(PolicyAgent(policy), opponent, games=games, seed=seed, rules=rules, keep_pairs=True)


def _figures(match: MatchResult, opponent: str) -> dict[str, float]:
    return {f"{measure}/{opponent}": match.estimate(measure).value for measure in CURVE_MEASURES}


class Curves:
    """For TensorBoard, written as they come: a full disk is then an error here, not in a hidden thread."""

    def __init__(self, folder: Path, first: int, config: Config) -> None:
        """Begin a new file. TensorBoard drops the points that earlier ones hold from step `first` on."""
        folder.mkdir(exist_ok=True)
        self._path = folder / f"events.out.tfevents.{time.time_ns()}"
        simple = {key: v if isinstance(v, int | float) else str(v) for key, v in flat(config).items()}
        self._append(
            Event(file_version="brain.Event:2"),
            Event(step=first, session_log=SessionLog(status=SessionLog.START)),
            Event(step=first, summary=text_pb("config", textwrap.indent(dump_config(config), "    "))),
            Event(step=first, summary=hparams_pb(simple, trial_id=str(folder.parent))),
        )

    def add(self, steps: int, figures: Mapping[str, float]) -> None:
        values = [Summary.Value(tag=tag, simple_value=value) for tag, value in figures.items()]
        self._append(Event(step=steps, summary=Summary(value=values)))

    def _append(self, *events: Event) -> None:
        with self._path.open("ab") as file:
            for event in events:
                event.wall_time = time.time()
                RecordWriter(file).write(event.SerializeToString())


class Timing:
    """The processor time of a run's updates. It is kept out of checkpoints, which the seed alone decides.

    `total` is over every rank and every sitting, or None where an earlier sitting kept no record.
    """

    def __init__(self, folder: TrainingFolder, steps: int, *, fresh: bool) -> None:
        self._folder = folder
        self._seconds = {at: seconds for at, seconds in read_seconds(folder).items() if at <= steps}
        self.total = 0.0 if fresh else self._seconds.get(steps)

    def note(self, steps: int) -> None:
        if self.total is not None:
            self._seconds[steps] = round(self.total, 6)

    def write(self) -> None:
        kept = self._folder.stages().keys() | sorted(self._seconds)[-RECENT_TIMINGS:]
        seconds = {steps: self._seconds[steps] for steps in sorted(kept & self._seconds.keys())}
        self._folder.write_json(self._folder.timing, {"format": TIMING_FORMAT, "seconds": seconds})
