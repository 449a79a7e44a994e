"""A game gone over afterwards: what each decision cost, and how much was luck.

The chance to win, or the game points to expect, moves from where it starts to where the record stops. A
decision takes away what it gave up, from only what the player knew, if another move was clearly better
against both kinds of opponent. What the players' decisions do not explain is luck.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from crib_agents.analysis.analyst import Analyst
from crib_agents.analysis.finding import PERSON
from crib_agents.analysis.mistakes import name_mistake
from crib_agents.analysis.moments import Moment, moments_of
from crib_agents.analysis.moves import Moves
from crib_agents.analysis.position import Position
from crib_agents.analysis.valuation import Estimate, Interval, Valuation
from crib_env.agent import Agent
from crib_env.cards import Cards, spell
from crib_env.entered import EnteredGame
from crib_env.game import Game
from crib_env.record import AnyRecord, result_of
from crib_env.replay import Result

MISTAKE = 0.001  # a smaller cost is not worth a player's thought


@dataclass(frozen=True, repr=False)
class Choice:
    """A decision with more than one rank to choose from."""

    deal: int
    position: Position
    played: Cards
    agent: Cards
    best: Cards
    win_chance: float  # after the move played
    cost: float  # given up against `best`; 0 unless that is clearly better against both kinds of opponent
    mistake: str | None  # the kind of mistake, if it is one
    win_chance_ci: Interval | None  # each is a 95% interval, if its figure was rolled out
    cost_ci: Interval | None

    @property
    def kind(self) -> str:
        return "discard" if self.position.discarding else "play"

    @property
    def pile(self) -> Cards:
        laid = [card for _, card in self.position.played]
        return tuple(laid[len(laid) - len(self.position.guesses[0].view.pile) :])

    @property
    def count(self) -> int:
        return self.position.guesses[0].view.count

    def __repr__(self) -> str:
        return f"<Choice: {self}, cost {self.cost:.4f}>"

    def __str__(self) -> str:
        verb = "throwing" if self.kind == "discard" else "playing"
        instead = f" instead of {spell(self.best)}" if self.best != self.played else ""
        return f"deal {self.deal}, {verb} {spell(self.played)}{instead}"

    def to_json(self) -> dict[str, Any]:
        position = self.position
        names = (
            "pile",
            "played",
            "agent",
            "best",
            "win_chance",
            "win_chance_ci",
            "cost",
            "cost_ci",
            "mistake",
        )
        return {
            "deal": self.deal,
            "kind": self.kind,
            "dealer": position.dealer,
            "scores": [position.my_score, position.opp_score],
            "hand": position.hand,
            **{name: getattr(self, name) for name in names},
        }


@dataclass(frozen=True)
class Swing:
    """How the value moved over a deal or a game: `before + skill + opponent + luck == after`."""

    before: float
    after: float
    skill: float  # what the player's decisions gave up, so at most 0
    opponent: float  # what the opponent's gave away, so at least 0

    @property
    def luck(self) -> float:
        return self.after - self.before - self.skill - self.opponent

    def to_json(self) -> dict[str, float]:
        return {**vars(self), "luck": self.luck}


@dataclass(frozen=True, repr=False)
class GameReview:
    record: AnyRecord
    seat: int
    analyst: Analyst
    choices: tuple[Choice, ...]  # the costliest first, and equal ones in the order played
    deals: tuple[Swing, ...]
    whole: Swing
    their_decisions: int  # how many of the opponent's are known
    file: Path | None = None
    number: int = 1  # in the file

    @property
    def player(self) -> str | None:
        return self.record.players and self.record.players[self.seat]

    @property
    def result(self) -> Result:
        return result_of(self.record)

    @property
    def mistakes(self) -> list[Choice]:
        return [choice for choice in self.choices if choice.mistake]

    @property
    def cost(self) -> float:
        return sum(choice.cost for choice in self.choices)

    @property
    def means(self) -> dict[str, float]:
        """Figures that, unlike the sums over a game, stay within the range of a value."""
        return {
            "cost_a_decision": self.cost / max(len(self.choices), 1),
            "their_cost_a_decision": self.whole.opponent / max(self.their_decisions, 1),
            "luck_a_deal": self.whole.luck / max(len(self.deals), 1),
        }

    def __repr__(self) -> str:
        scores = self.result.scores
        return (
            f"<GameReview: {scores[self.seat]}-{scores[1 - self.seat]}, {len(self.mistakes)} of "
            f"{len(self.choices)} decisions were mistakes, cost {self.cost:.3f}, luck {self.whole.luck:+.3f}>"
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "file": self.file and str(self.file),
            "game": self.number,
            "seat": self.seat,
            "scores": self.result.scores,
            "winner": self.result.winner,
            **self.whole.to_json(),
            **self.means,
            "their_decisions": self.their_decisions,
            "deals": [deal.to_json() for deal in self.deals],
            "decisions": [choice.to_json() for choice in self.choices],
        }


class _Verdict(NamedTuple):
    valuation: Valuation  # the best that was made, against the opponent expected
    better: int | None = None  # the move that the player is charged against


def review_game(record: AnyRecord, seat: int, agent: Agent, analyst: Analyst) -> GameReview:
    """Go over the game for `seat`, beside what `agent` would have done.

    A deal that is still open may be played on. Its decisions count only in the reader's review of their own
    seat, since a figure for any other would tell of cards that are hidden from them.
    """
    game = None if isinstance(record, EnteredGame) else record.replay()
    open_deal = len(record.deals) if game and game.phase not in ("deal", "over") else None
    reader = record.players.index(PERSON) if record.players and PERSON in record.players else 0
    choices, their_decisions = [], 0
    lost = [[0.0, 0.0] for _ in record.deals]  # by deal and seat
    latest: dict[int, float] = {}  # by deal, the value after its last decision
    for moment in moments_of(record):
        if moment.deal == open_deal and not moment.seat == seat == reader:
            continue
        moves = Moves(moment.position)
        if len({tuple(card[0] for card in move) for move in moves.cards}) == 1:
            continue
        played = moves.index(moment.move)
        verdict = _judge(moves, played, analyst)
        cost = (
            Estimate(0.0, None) if verdict.better is None else verdict.valuation.gain(verdict.better, played)
        )
        lost[moment.deal - 1][moment.seat] += cost.value
        value = analyst.search(moves).figures(analyst.rank)[played].value
        latest[moment.deal] = value if moment.seat == seat else analyst.for_opponent(value)
        if moment.seat == seat:
            choices.append(_choice(moment, verdict, cost, agent))
        else:
            their_decisions += 1

    if game and game.phase == "play" and game.to_act == seat == reader:
        figures = analyst.search(Moves(Position.of(game.view(seat)))).figures(analyst.rank)
        latest[len(record.deals)] = max(figure.value for figure in figures)
    ends = _ends(record, game, seat, analyst, latest)
    deals = [
        Swing(before, after, 0.0 - costs[seat], costs[1 - seat])
        for before, after, costs in zip(ends, ends[1:], lost, strict=False)
    ]
    whole = Swing(ends[0], ends[-1], sum(d.skill for d in deals), sum(d.opponent for d in deals))
    choices.sort(key=lambda choice: -choice.cost)
    return GameReview(record, seat, analyst, tuple(choices), tuple(deals), whole, their_decisions)


def _judge(moves: Moves, played: int, analyst: Analyst) -> _Verdict:
    """A move is suspect if the search prefers another. One rival must then beat it against every opponent."""
    verdict, others = _Verdict(analyst.search(moves)), analyst.second_opinions
    if all(each.search(moves).equal[played] for each in (analyst, *others)):
        return verdict
    better = analyst.rivals(moves, played) if analyst.rolls_out(moves) else moves.every
    # An ordinary opponent is the quickest to roll out, and each opponent leaves fewer rivals for the next.
    for each in sorted([analyst, *others], key=lambda each: each.opponent.kind == "strong"):
        valuation = each.value(moves, better | moves.named(played))
        verdict = _Verdict(valuation) if each is analyst else verdict
        if not (better := better & valuation.beats[:, played]).any():
            return verdict
    return _Verdict(verdict.valuation, verdict.valuation.best_of(better))


def _choice(moment: Moment, verdict: _Verdict, cost: Estimate, agent: Agent) -> Choice:
    position, played, moves = moment.position, moment.move, verdict.valuation.moves
    asked = moves.cards[moves.choice_of(agent)[1]]
    theirs = played if moves.index(asked) == moves.index(played) else asked
    best = played if verdict.better is None else moves.cards[verdict.better]
    chance = verdict.valuation.figures("win")[moves.index(played)]
    mistake = name_mistake(position, played, best) if cost.value >= MISTAKE else None
    return Choice(
        moment.deal, position, played, theirs, best, chance.value, cost.value, mistake, chance.ci, cost.ci
    )


def _ends(
    record: AnyRecord, game: Game | None, seat: int, analyst: Analyst, latest: dict[int, float]
) -> list[float]:
    """The value before the first deal and after each. A deal that stops early ends with what was known."""
    if isinstance(record, EnteredGame):
        board = record.board
    elif game:
        after = {0: record.start_scores or (0, 0)} | {event.deal: event.scores for event in game.events}
        board = [*after.values()][: None if game.phase in ("deal", "over") else -1]
    ends = [
        analyst.before_deal(record.rules, at[seat], at[1 - seat], (record.first_dealer + n) % 2 == seat)
        for n, at in enumerate(board)
    ]
    return ends if len(ends) > len(record.deals) else [*ends, latest.get(len(record.deals), ends[-1])]
