"""Measuring a policy during a run: its curves against others, and which checkpoint to keep."""

import textwrap
import time
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.hparams.summary_v2 import hparams_pb
from tensorboard.plugins.text.summary_v2 import text_pb
from tensorboard.summary.writer.record_writer import RecordWriter

from crib_agents.arena.estimates import ratio_estimate, ratio_sums
from crib_agents.arena.match import play_match
from crib_agents.arena.result import MatchResult
from crib_agents.exploiter.pegging_loss import equilibrium_loss
from crib_agents.players.specs import split_name
from crib_agents.policy.agent import PolicyAgent
from crib_agents.policy.file import Policy
from crib_agents.training.config import Config
from crib_agents.training.config_file import dump_config
from crib_agents.training.folder import flat
from crib_agents.training.learner import CURVES, SELECTION, seed_for
from crib_env.agent import Agent, Baseline
from crib_env.statistics.baselines import BASELINES

MEASURES = ("win_rate", "adjusted_win_rate", "skunk_rate", "net_game_points")


class Selection:
    """Its deals are its own: neither those trained on, nor those of `crib evaluate`."""

    def __init__(self, config: Config, agents: Mapping[str, Agent]) -> None:
        """`agents` are the run's fixed opponents and its rival, by their names in the config."""
        self.config, self.rival = config, agents["rival"]
        # Each of these gets a curve. So does the rival, from its own games if it has any.
        self._opponents: dict[str, Agent] = {name: Baseline(name) for name in BASELINES}
        for name in config.opponents_met:
            if name in agents and not (name == "rival" and config.evaluation.rival_games):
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
            figures |= _figures(self._play(policy, opponent, settings.games, CURVES), name)
        if deals := settings.equilibrium_deals:
            loss = equilibrium_loss(PolicyAgent(policy), deals, seed_for(self.config, CURVES))
            figures["equilibrium/loss"] = loss.value
        drawn = settings.games and type(self.rival) is Baseline
        match = self._play_rival(policy) if settings.rival_games and (competes or not drawn) else None
        standards = [earlier for earlier in (self.best, self.start) if earlier and earlier is not policy]
        if competes and (match is None or not any(self._surely_worse(match, other) for other in standards)):
            self.best = policy
        kept = {other.steps for other in (self.best, self.start) if other}
        self._matches = {steps: match for steps, match in self._matches.items() if steps in kept}
        return figures if match is None or drawn else figures | _figures(match, "rival")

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
            self._matches[policy.steps] = self._play(policy, self.rival, games, SELECTION)
        return self._matches[policy.steps]

    def _play(self, policy: Policy, opponent: Agent, games: int, purpose: int) -> MatchResult:
        seed, rules = seed_for(self.config, purpose), self.config.rules
        return play_match(PolicyAgent(policy), opponent, games=games, seed=seed, rules=rules, keep_pairs=True)


def _figures(match: MatchResult, opponent: str) -> dict[str, float]:
    return {f"{measure}/{opponent}": match.estimate(measure).value for measure in MEASURES}


# JOINED
# TensorBoard curves, written as they come: a full disk is then an error here, not in a hidden thread.
class Curves:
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


# JOINED
# Showing how far a run has got.
class Bar(Progress):
    """A progress bar on a terminal. Into a log file it writes a line for each evaluation, or each minute."""

    def __init__(self, heading: str) -> None:
        """The `heading` is shown when the run begins."""
        console = Console(stderr=True)
        columns = (*Progress.get_default_columns(), TimeElapsedColumn())
        super().__init__(*columns, console=console, refresh_per_second=2, disable=not console.is_terminal)
        self._heading, self._printed_at = heading, time.monotonic()

    def show(self, steps: int, total: int, figures: dict[str, float]) -> None:
        if not self.tasks:
            self.console.print(self._heading, highlight=False, soft_wrap=True)
            self.add_task("", total=total, completed=steps)
        speed = f"{figures.get('speed/decisions_a_second', 0):,.0f} steps/s"
        self.update(self.task_ids[0], completed=steps, description=speed)
        wins = [f"{key[9:]} {rate:.1%}" for key, rate in figures.items() if key.startswith("win_rate/")]
        if wins or (self.disable and time.monotonic() - self._printed_at > 60):
            self._printed_at = time.monotonic()
            news = f"wins: {', '.join(wins)}" if wins else speed
            self.console.print(
                f"{steps:>{len(f'{total:,}')},} steps  {news}", highlight=False, soft_wrap=True
            )
