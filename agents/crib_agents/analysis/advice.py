"""Every move in a position, with its points and its chance to win."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from crib_agents.analysis.win_chances import DIGITS, move_chances
from crib_env.agent import Agent
from crib_env.cards import DECK, RANKS, Cards, card_number, pretty
from crib_env.core.deck import copies, hand_index, pips, rank_of
from crib_env.core.scoring import RANK_POINTS, peg_points, push, show_points
from crib_env.core.view import opp_cards_left, pile_of
from crib_env.model import first_model
from crib_env.model.discarding import crib_mean
from crib_env.model.replies import fill_odds, fill_replies, passed_over
from crib_env.seat import SeatView


@dataclass(frozen=True)
class Option:
    """One move. `figures` has the keys of a discard or of a play, as `crib advise --json` prints them."""

    cards: Cards
    figures: dict[str, float]
    net_mean: float  # hand plus my crib or less theirs; or points pegged less the reply
    win_chance: float
    agent_choice: bool


@dataclass(frozen=True)
class Advice:
    view: SeatView
    options: tuple[Option, ...]  # the best chance to win first
    suits_ignored: bool

    @property
    def best(self) -> Option:
        return self.options[0]

    @property
    def chosen(self) -> Option:
        """The agent's move."""
        return next(option for option in self.options if option.agent_choice)

    @property
    def richest(self) -> Option:
        """The move with the highest mean in points."""
        return max(self.options, key=lambda option: round(option.net_mean, DIGITS))

    def names(self, cards: Cards) -> list[str]:
        """The cards without any suits that were made up for them."""
        return [card[0] if self.suits_ignored else card for card in cards]

    def spell(self, cards: Cards) -> str:
        return " ".join(self.names(cards)).replace("T", "10") if self.suits_ignored else pretty(cards)

    def summary(self, agent: str) -> list[str]:
        """The advice in sentences: the best move, the agent's, and what either trades against points."""
        verb = "throw" if self.view.discarding else "play"
        best, chosen = self.best, self.chosen
        lines = [f"Best: {verb} {self.spell(best.cards)}, for a chance to win of {best.win_chance:.1%}."]
        if self.spell(chosen.cards) == self.spell(best.cards):
            return [f"{lines[0]} {agent} agrees.", *self._trade(best)]
        other = f"{agent} would {verb} {self.spell(chosen.cards)} ({chosen.win_chance:.1%})."
        return [*lines, *self._trade(best), other, *self._trade(chosen)]

    def _trade(self, option: Option) -> list[str]:
        richest = self.richest
        given_up = richest.net_mean - option.net_mean
        if given_up < 0.005:
            return []
        before, after = richest.figures, option.figures
        changes = [
            f"{label} {after[key]:{form}} instead of {before[key]:{form}}"
            for key, (label, form) in _TRADED.items()
            if key in after and f"{after[key]:{form}}" != f"{before[key]:{form}}"
        ]
        return [
            f"That gives up {given_up:.2f} points against {self.spell(richest.cards)}, the highest mean, "
            f"for {option.win_chance - richest.win_chance:+z.2%} of win chance: {'; '.join(changes)}."
        ]


_TRADED = {
    "hand_mean": ("a mean hand of", ".2f"),
    "hand_min": ("a sure", "d"),
    "hand_max": ("at most", "d"),
    "crib_mean": ("a mean crib of", ".2f"),
    "pegging_mean": ("net pegging of", "+z.1f"),
    "points": ("it pegs", "d"),
    "reply_mean": ("a mean reply of", ".2f"),
}


def advise(views: Sequence[SeatView], agent: Agent, *, suits_ignored: bool = False) -> Advice:
    """Advice for a position. Several `views` are guesses at cards that were left out, and are averaged."""
    view = views[0]
    chances = [move_chances(guess) for guess in views]
    [(choice, _)] = Counter(guess.action_for(guess.ask(agent)) for guess in views).most_common(1)
    options = []
    for action in chances[0]:
        cards = view.cards_for(action)
        if view.discarding:
            figures = _discard_figures(view, action, suits_ignored)
            net_mean = figures["hand_mean"] + figures["crib_mean"] * (1 if view.dealer else -1)
        else:
            figures = _play_figures(views, RANKS.index(cards[0][0]))
            net_mean = figures["points"] - figures["reply_mean"]
        chance = round(fmean(guess[action] for guess in chances), DIGITS)
        options.append(Option(cards, figures, net_mean, chance, action == choice))
    if suits_ignored:
        options = [_without_suits(option, options) for option in options]
    options.sort(key=lambda o: (-o.win_chance, -round(o.net_mean, DIGITS), not o.agent_choice))
    return Advice(view, tuple(options), suits_ignored)


def _discard_figures(view: SeatView, action: int, suits_ignored: bool) -> dict[str, float]:
    thrown = view.cards_for(action)
    a, b, c, d = (card_number(card) for card in view.hand if card not in thrown)
    starters = [number for number, card in enumerate(DECK) if card not in view.hand]
    if suits_ignored:
        counts = [int(RANK_POINTS[hand_index(a, b, c, d), rank_of(starter)]) for starter in starters]
    else:
        counts = [int(show_points(a, b, c, d, starter, False)) for starter in starters]
    six = view.to_core()[0]["hand"]
    role, model = int(view.dealer), first_model().packed[0]
    pegged, given_up = model["peg_means"][role, hand_index(a, b, c, d)].tolist()
    return {
        "hand_mean": fmean(counts),
        "hand_min": min(counts),
        "hand_max": max(counts),
        "crib_mean": crib_mean(six, action, role, model),
        "pegging_mean": pegged - given_up,
    }


def _play_figures(views: Sequence[SeatView], rank: int) -> dict[str, float]:
    cores = [view.to_core()[0] for view in views]
    pile, count = push(pile_of(cores[0]), rank), views[0].count + int(pips(rank))
    odds, chances, means = np.empty(13), np.empty(13), []
    for core in cores:
        whole = fill_odds(odds, core, first_model().packed[0], passed_over(core))
        replies = fill_replies(chances, odds, whole, opp_cards_left(core), pile, count)
        means.append(sum(chances[reply] * copies(replies, reply) for reply in range(13)))
    return {"count": count, "points": int(peg_points(pile, count)), "reply_mean": fmean(means)}


def _without_suits(option: Option, options: list[Option]) -> Option:
    """Discards of the same ranks share their estimates, which would else differ by the made-up suits."""
    alike = [o for o in options if [c[0] for c in o.cards] == [c[0] for c in option.cards]]
    if len(alike) == 1:
        return option
    return replace(
        option,
        figures={**option.figures, "crib_mean": fmean(o.figures["crib_mean"] for o in alike)},
        net_mean=fmean(o.net_mean for o in alike),
        win_chance=round(fmean(o.win_chance for o in alike), DIGITS),
    )
