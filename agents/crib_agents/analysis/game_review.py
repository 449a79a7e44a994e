"""A game gone over afterwards: what each decision cost, and how much was luck.

The chance to win, or the game points to expect, moves from where it starts to where the record stops. A
decision takes away what it gave up, from only what the player knew, if another move was clearly better
against both kinds of opponent. What the players' decisions do not explain is luck.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from crib_agents.analysis.analyst import Analyst, Judgement
from crib_agents.analysis.moves import PositionMoves
from crib_agents.analysis.position import Position, in_order
from crib_agents.analysis.valuation import Interval
from crib_agents.rollouts.playouts import Cause
from crib_env.agent import Agent
from crib_env.cards import RANKS, Cards, card_number, spell
from crib_env.core.deck import pips
from crib_env.core.scoring import count_points, fits, peg_points, push
from crib_env.core.view import opp_cards_left, pile_of
from crib_env.entered import EnteredGame, Scores
from crib_env.game import Game, Result
from crib_env.record import AnyRecord, result_of
from crib_env.seat import SeatView
from crib_env.statistics.discarding import hand_mean

PERSON = "you"  # the name under which the tables and `crib enter` record the user
MISTAKE = 0.001  # a smaller cost is not worth a player's thought


class Moment(NamedTuple):
    """A decision of a record, whole or entered, as its player saw it."""

    deal: int
    seat: int
    position: Position
    move: Cards


@dataclass(frozen=True, repr=False)
class Choice:
    """A decision with more than one rank to choose from."""

    deal: int
    position: Position
    played: Cards
    agent: Cards
    best: Cards  # the move that advice gives
    win_chance: float  # after the move played
    win_chance_ci: Interval  # each is a 95% interval
    cost: float  # given up against `best`; 0 for a move that is sound
    cost_ci: Interval | None  # if there is a cost
    mistake: str | None  # the kind of mistake, if it is one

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
        position, figures = self.position, {k: v for k, v in vars(self).items() if k != "position"}
        where = {
            "kind": self.kind,
            "dealer": position.dealer,
            "scores": [position.my_score, position.opp_score],
        }
        return {"deal": self.deal, **where, "hand": position.hand, "pile": self.pile} | figures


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
    latest: tuple[Judgement, int, int] | None = None  # the last deal's last decision, its move and its seat
    for moment in moments_of(record):
        hidden = moment.deal == open_deal and not moment.seat == seat == reader
        if hidden or len(moment.position.hand) == 1:
            continue
        moves = PositionMoves(moment.position)
        if len({tuple(card[0] for card in move) for move in moves.cards}) == 1:
            continue
        judgement, played = Judgement(analyst, moves), moves.index(moment.move)
        latest = (judgement, played, moment.seat) if moment.deal == len(record.deals) else None
        if moment.seat == seat:
            choices.append(_choice(moment, judgement, agent))
        else:
            their_decisions += 1
        if cost := judgement.cost(played):
            lost[moment.deal - 1][moment.seat] += cost.value

    if game and game.phase == "play" and game.to_act == seat == reader:
        judgement = Judgement(analyst, PositionMoves(Position.of(game.view(seat))))
        latest = judgement, judgement.best, seat
    ends = _ends(record, game, seat, analyst, latest)
    deals = [
        Swing(before, after, 0.0 - costs[seat], costs[1 - seat])
        for before, after, costs in zip(ends, ends[1:], lost, strict=False)
    ]
    whole = Swing(ends[0], ends[-1], sum(d.skill for d in deals), sum(d.opponent for d in deals))
    choices.sort(key=lambda choice: -choice.cost)
    return GameReview(record, seat, analyst, tuple(choices), tuple(deals), whole, their_decisions)


def moments_of(record: AnyRecord) -> Iterator[Moment]:
    """Every move whose position is known, in order, forced cards too."""
    if isinstance(record, EnteredGame):
        return (moment for n in range(len(record.deals)) for moment in _entered(record, n + 1))
    return (
        Moment(len(game.deals), seat, Position.of(game.view(seat)), in_order(cards))
        for game, seat, cards in record.decisions()
    )


def _entered(game: EnteredGame, number: int) -> Iterator[Moment]:
    deal, before, rules = game.deals[number - 1], game.board[number - 1], game.rules

    def setting(seat: int, scores: Scores) -> tuple[bool, int, int]:
        return deal.dealer == seat, scores[seat], scores[1 - seat]

    for seat, (kept, thrown) in enumerate(zip(deal.kept, deal.discards, strict=True)):
        if kept and thrown:
            position = Position((*kept, *thrown), *setting(seat, before), rules)
            yield Moment(number, seat, position, in_order(thrown))
    held = [list(kept) for kept in deal.kept]
    pegs = deal.pegging(before, rules.target)
    for n, ((seat, card), scores) in enumerate(zip(deal.plays, pegs, strict=False)):
        if held[seat] and rules.target not in scores:
            known = deal.played(seat)[:n], deal.starter, deal.discards[seat]
            position = Position(tuple(held[seat]), *setting(seat, scores), rules, *known)
            yield Moment(number, seat, position, (card,))
            held[seat].remove(card)


def _choice(moment: Moment, judgement: Judgement, agent: Agent) -> Choice:
    position, moves, played = moment.position, judgement.moves, judgement.moves.index(moment.move)
    chance, cost, mistake = judgement.figure(played, "win"), judgement.cost(played), None
    theirs, best = (
        moment.move if moves.cards[move] == moves.cards[played] else moves.cards[move]
        for move in (moves.choice_of(agent)[1], judgement.best)
    )
    if cost and cost.value >= MISTAKE:
        cause, _ = judgement.beside(played).cause(judgement.best, played)
        mistake = name_mistake(position, moment.move, best, cause)
    lost, lost_ci = cost or (0.0, None)
    return Choice(moment.deal, position, moment.move, theirs, best, *chance, lost, lost_ci, mistake)


def _ends(
    record: AnyRecord,
    game: Game | None,
    seat: int,
    analyst: Analyst,
    latest: tuple[Judgement, int, int] | None,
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
    if len(ends) > len(record.deals):
        return ends
    if latest is None:
        return [*ends, ends[-1]]
    judgement, move, mover = latest
    value = judgement.figure(move, analyst.rank).value
    return [*ends, value if mover == seat else analyst.for_opponent(value)]


# The names of mistakes


def name_mistake(position: Position, played: Cards, best: Cards, cause: Cause) -> str:
    """As a teacher would, so that mistakes which recur can be counted.

    It names the main `cause` of the cost, by the first thing that is true of `played` and not of `best`.
    """
    view, mine, better = position.guesses[0].view, position.guessed(played), position.guessed(best)
    if view.discarding:
        return next(_discards(view, mine, better, cause))
    return next(_plays(view, mine[0], better[0], cause))


def _only_of(played: list[str], best: list[str]) -> Iterator[str]:
    return (trait for trait in played if trait not in best)


def _discards(view: SeatView, played: Cards, best: Cards, cause: Cause) -> Iterator[str]:
    if cause == "hand":
        six = view.to_core()[0]["hand"]
        kept, better = (hand_mean(six, view.action_for(move)) for move in (played, best))
        yield "Keeping a weaker hand" if kept < better else "Keeping the wrong hand for the score"
    if cause == "crib" and not view.dealer:
        yield from (f"Throwing {gift} to their crib" for gift in _only_of(_gifts(played), _gifts(best)))
    yield {
        "crib": "Starving your own crib" if view.dealer else "Giving their crib more",
        "pegging out": "Keeping the wrong cards to peg out",
        "their pegging out": "Keeping cards that let them peg out",
        "pegging": "Keeping cards that peg less",
        "their pegging": "Keeping cards that give more away in the play",
    }[cause]


def _gifts(thrown: Cards) -> list[str]:
    a, b = (RANKS.index(card[0]) for card in thrown)
    gifts = {
        "a five": 5 in (pips(a), pips(b)),
        "a pair": a == b,
        "a fifteen": pips(a) + pips(b) == 15,
        "touching cards": abs(a - b) == 1,
    }
    return [gift for gift, given in gifts.items() if given]


def _plays(view: SeatView, played: str, best: str, cause: Cause) -> Iterator[str]:
    rank, better, pile = card_number(played) // 4, card_number(best) // 4, pile_of(view.to_core()[0])
    pegged, on_offer = (peg_points(push(pile, r), view.count + pips(r)) for r in (rank, better))
    if "pegging out" in cause:
        yield "Missing a chance to peg out" if cause == "pegging out" else "Letting them peg out"
    if cause == "pegging":
        yield "Passing up points in the play" if pegged < on_offer else "Spoiling your own later pegging"
    if not view.pile:
        yield f"Leading {'the wrong' if _lead(rank) == _lead(better) else 'a'} {_lead(rank)}"
    if pegged > on_offer:
        yield "Taking points that cost more later"
    yield from _only_of(_openings(view, rank), _openings(view, better))
    yield "Giving more away in the play"


def _lead(rank: int) -> str:
    if pips(rank) in (5, 10):
        return "five" if pips(rank) == 5 else "ten-card"
    return "low card" if pips(rank) < 5 else "6, 7, 8 or 9"


def _openings(view: SeatView, rank: int) -> list[str]:
    """What laying `rank` lets the opponent do next."""
    core, count = view.to_core()[0], view.count + int(pips(rank))
    pile = push(pile_of(core), rank)
    replies = [r for r in range(len(RANKS)) if opp_cards_left(core) and fits(count, r)]
    # What a reply of another rank pegs, beyond any fifteen or 31, can only be a run.
    totals = {r: count + pips(r) for r in replies if r != rank}
    runs = [r for r, total in totals.items() if peg_points(push(pile, r), total) > count_points(total)]
    openings = {
        "Leaving the count at 5 or 21, for a ten-card": bool(replies) and count in (5, 21),
        "Playing close enough for them to make a run": bool(runs),
    }
    return [opening for opening, given in openings.items() if given]
