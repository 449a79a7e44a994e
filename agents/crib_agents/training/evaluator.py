"""Measuring a policy during a run: curves against the baselines, and which checkpoint to keep."""

import numpy as np

from crib_agents.arena.estimates import ratio_estimate, ratio_sums
from crib_agents.arena.match import play_match
from crib_agents.arena.result import MatchResult
from crib_agents.policy.agent import PolicyAgent
from crib_agents.policy.file import Policy
from crib_agents.training.config import Config
from crib_agents.training.learner import CURVES, SELECTION, seed_for
from crib_env.agent import Agent, Baseline
from crib_env.model.baselines import BASELINES


class Evaluator:
    """Its deals are its own: neither those trained on, nor those of `crib evaluate`."""

    def __init__(self, config: Config, rival: Agent) -> None:
        self.config, self.rival = config, rival
        self.best: Policy | None = None
        self._best_match: MatchResult | None = None

    def measure(self, policy: Policy) -> dict[str, float]:
        """Figures for the curves. `policy` also gets its chance to become `best`."""
        figures: dict[str, float] = {}
        if games := self.config.evaluation.games:
            for name in BASELINES:
                match = self._play(policy, Baseline(name), games, CURVES)
                figures |= {f"win_rate/{name}": match.win_rate, f"skunk_rate/{name}": match.skunk_rate}
        if not self.config.evaluation.rival_games:
            self.best = policy
            return figures
        match = self._play_rival(policy)
        if not self._surely_worse(match):
            self.best, self._best_match = policy, match
        return figures | {"win_rate/rival": match.win_rate, "skunk_rate/rival": match.skunk_rate}

    def _surely_worse(self, match: MatchResult) -> bool:
        """Training improves a policy more often than not, so the later one has the benefit of the doubt."""
        if self.best is None:
            return False
        self._best_match = self._best_match or self._play_rival(self.best)
        if self.config.env.stakes == "win":
            return match.lead_over(self._best_match).high < 0
        both = zip(match.blocks, self._best_match.blocks, strict=True)
        leads = np.concatenate([(new.game_points - old.game_points).sum(axis=1) for new, old in both])
        most = 2 * match.rules.game_points[-1]
        return ratio_estimate(ratio_sums(leads, np.array(2)), len(leads), -most, most).high < 0

    def _play_rival(self, policy: Policy) -> MatchResult:
        return self._play(policy, self.rival, self.config.evaluation.rival_games, SELECTION)

    def _play(self, policy: Policy, opponent: Agent, games: int, purpose: int) -> MatchResult:
        seed, rules = seed_for(self.config, purpose), self.config.rules
        return play_match(PolicyAgent(policy), opponent, games=games, seed=seed, rules=rules, keep_pairs=True)
