"""A game gone over afterwards: what each decision cost, and how much was luck.

The chance to win moves from where it starts to where the record stops. Each decision takes away what it gave
up against the best move, from only what the player knew. What their decisions do not explain is luck.
"""

from dataclasses import dataclass
from typing import Any

from crib_agents.analysis.win_chances import DIGITS, chance_before_deal, move_chances
from crib_env.agent import Agent
from crib_env.cards import Cards
from crib_env.game import Game
from crib_env.record import GameRecord
from crib_env.seat import SeatView

MISTAKE = 0.001  # a smaller cost is within the error of the estimates


@dataclass(frozen=True)
class Choice:
    """A decision with more than one rank to choose from."""

    deal: int
    view: SeatView
    played: Cards
    agent: Cards
    best: Cards
    win_chance: float  # after the move played
    cost: float  # the chance given up against the best move

    def to_json(self) -> dict[str, Any]:
        view = self.view
        return {
            "deal": self.deal,
            "kind": "discard" if view.discarding else "play",
            "dealer": view.dealer,
            "scores": [view.my_score, view.opp_score],
            "hand": view.hand,
            "pile": view.pile,
            **{name: getattr(self, name) for name in ("played", "agent", "best", "win_chance", "cost")},
        }


@dataclass(frozen=True)
class Swing:
    """How the chance to win moved over a deal or a game: `before + skill + opponent + luck == after`."""

    before: float
    after: float
    skill: float  # what the player's decisions gave up, so at most 0
    opponent: float  # what the opponent's gave away, so at least 0

    @property
    def luck(self) -> float:
        return self.after - self.before - self.skill - self.opponent

    def to_json(self) -> dict[str, float]:
        return {**vars(self), "luck": self.luck}


@dataclass(frozen=True)
class Review:
    choices: tuple[Choice, ...]  # the costliest first, and equal ones in the order played
    deals: tuple[Swing, ...]
    whole: Swing

    @property
    def mistakes(self) -> list[Choice]:
        return [choice for choice in self.choices if choice.cost >= MISTAKE]

    def to_json(self) -> dict[str, Any]:
        return {
            **self.whole.to_json(),
            "deals": [deal.to_json() for deal in self.deals],
            "decisions": [choice.to_json() for choice in self.choices],
        }


def review(record: GameRecord, seat: int, agent: Agent) -> Review:
    """Go over the game for `seat`, beside what `agent` would have done."""
    choices = []
    lost = [[0.0, 0.0] for _ in record.deals]  # by deal and seat
    marks: dict[int, float] = {}  # the chance before each deal
    for game, mover, cards in record.decisions():
        deal, view = len(game.deals), game.view(mover)
        marks.setdefault(deal, _chance_at(game, seat))
        if len({card[0] for card in view.legal}) == 1:
            continue
        chances = move_chances(view)
        chance, top = chances[view.action_for(cards)], max(chances, key=chances.__getitem__)
        cost = round(chances[top] - chance, DIGITS)
        lost[deal - 1][mover] += cost
        latest = chance if mover == seat else 1 - chance
        if mover == seat:
            asked = game.ask(agent, seat)
            theirs = cards if view.action_for(asked) == view.action_for(cards) else asked
            choices.append(
                Choice(deal, view, cards, theirs, view.cards_for(top) if cost else cards, chance, cost)
            )

    final = record.replay()
    stops_at_discard = final.phase in ("discard", "cut") and len(final.deals) in marks
    ends = [*marks.values(), latest if stops_at_discard else _chance_at(final, seat)]
    deals = [
        Swing(before, after, 0.0 - costs[seat], costs[1 - seat])
        for before, after, costs in zip(ends, ends[1:], lost, strict=False)
    ]
    whole = Swing(ends[0], ends[-1], sum(d.skill for d in deals), sum(d.opponent for d in deals))
    return Review(tuple(sorted(choices, key=lambda choice: -choice.cost)), tuple(deals), whole)


def _chance_at(game: Game, seat: int) -> float:
    """The chance from the scores alone until the starter is turned, and in the play from the look-ahead."""
    if game.phase == "play":
        mover = int(game.core["to_play"])
        chance = max(move_chances(game.view(mover)).values())
        return chance if mover == seat else 1 - chance
    dealer = 1 - game.dealer if game.phase == "deal" and game.deals else game.dealer
    return chance_before_deal(game.rules.target, game.scores[seat], game.scores[1 - seat], dealer == seat)
