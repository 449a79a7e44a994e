"""Measuring a policy during a run: its curves against others, and which checkpoint to keep."""

from collections.abc import Mapping

import numpy as np

from crib_agents.arena.estimates import ratio_estimate, ratio_sums
from crib_agents.arena.match import play_match
from crib_agents.arena.result import MatchResult
from crib_agents.exploiter.pegging_loss import equilibrium_loss
from crib_agents.players.specs import split_name
from crib_agents.policy.agent import PolicyAgent
from crib_agents.policy.file import Policy
from crib_agents.training.config.schema import Config
from crib_agents.training.learner import CURVES, SELECTION, seed_for
from crib_env.agent import Agent, Baseline
from crib_env.model.baselines import BASELINES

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
