"""What advice, reviews and charts judge moves by, and which move they call the best."""

import os
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

import numpy as np

from crib_agents.analysis.moves import PositionMoves
from crib_agents.analysis.position import read_position
from crib_agents.analysis.valuation import RANKINGS, Forecast, Valuation, board_for, figure_of
from crib_agents.players.searching import FLOOR, LAST_DEAL_NEED, PANEL, member, shortlist
from crib_agents.players.searching import warm_up as warm_up_roll_outs
from crib_agents.players.specs import AgentLike, opened
from crib_agents.rollouts import RolloutEvaluator, check_samples
from crib_env.agent import Agent, Baseline
from crib_env.errors import CribError, unknown
from crib_env.jit import Array
from crib_env.rules import Rules
from crib_env.statistics.board import measured_results, on_board

PLAYED_BY = {"strong": "champion", "ordinary": "heuristic"}  # each kind of player, in roll-outs

SETTLED = 0.001  # a difference in the chance to win that is too small to play for
ZERO_SUM = ("win", "points")  # the rankings in which one player's loss is the other's gain

# Hands for a discard, the opening lead and a later card, while the leader needs no more than so many. The
# nearer the finish, the more a single hand can swing. A lead costs least, since no hand has to be weighed.
USUAL_SAMPLES = {LAST_DEAL_NEED: (1024, 1536, 1024), 32: (640, 768, 384), np.inf: (640, 768, 256)}
LEADERS = 4  # moves that are tried against a second opponent, where each would cost a roll-out


@dataclass(frozen=True, eq=False)
class ExpectedOpponent:
    """Only the two kinds have board values. A `given` agent borrows those of a kind."""

    kind: str
    given: Agent | None = None

    @property
    def name(self) -> str:
        return self.kind if self.given is None else self.given.name

    @property
    def agent(self) -> Agent:
        return member(PLAYED_BY[self.kind]) if self.given is None else self.given

    @property
    def results(self) -> Array:
        """The board values: see `crib_env.statistics.board`."""
        return measured_results(self.kind)


KINDS = {kind: ExpectedOpponent(kind) for kind in PLAYED_BY}
STRONG, ORDINARY = KINDS.values()


@cache
def panel() -> list[ExpectedOpponent]:
    """Those against whom a move must be better to displace the champion's: both kinds, and then others."""
    others = (name for name in PANEL if name not in PLAYED_BY.values())
    return [*KINDS.values(), *(ExpectedOpponent(PANEL[name], member(name)) for name in others)]


@contextmanager
def expecting(against: AgentLike, *, trust_pickle: bool = False) -> Iterator[ExpectedOpponent]:
    """`against` is a kind, an agent or its name. A baseline counts as ordinary, and any other as strong."""
    if isinstance(against, str) and against.lower() in KINDS:
        yield KINDS[against.lower()]
        return
    with ExitStack() as stack:
        try:
            agent = stack.enter_context(opened(against, trust_pickle=trust_pickle))
        except CribError as error:
            named = os.fspath(against) if isinstance(against, os.PathLike) else against
            raise CribError(
                f"Cannot expect the opponent {named!r:.60}: give {', '.join(KINDS)} or an agent. {error}"
            ) from None
        yield ExpectedOpponent(ORDINARY.kind if isinstance(agent, Baseline) else STRONG.kind, agent)


@dataclass(frozen=True)
class Analyst:
    """The opponent to expect, what to play for, and how many hands to roll out, if not the usual number."""

    opponent: ExpectedOpponent = STRONG
    rank: str = "win"
    samples: int | None = None

    def __post_init__(self) -> None:
        if self.rank not in tuple(RANKINGS):
            raise unknown("ranking", self.rank, RANKINGS)
        if self.samples is not None:
            check_samples(self.samples)

    @classmethod
    def of_games(cls, opponent: ExpectedOpponent, rank: str, samples: int | None = None) -> "Analyst":
        """For reviews and charts, whose figures must have a meaning for both players."""
        if rank not in ZERO_SUM:
            raise unknown("ranking", rank, ZERO_SUM)
        return cls(opponent, rank, samples)

    def to_json(self) -> dict[str, str]:
        return {"against": self.opponent.name, "board_values": self.opponent.kind, "rank": self.rank}

    def value(self, moves: PositionMoves, wanted: Array) -> Valuation:
        """Roll out the `wanted` moves. A move's figures are the same whichever others are wanted."""
        position, opponent = moves.position, self.opponent
        usual = next(hands for need, hands in USUAL_SAMPLES.items() if position.least_need <= need)
        hands = self.samples or usual[0 if position.discarding else 2 if position.played else 1]
        evaluator = RolloutEvaluator(STRONG.agent, opponent.agent, opponent.results, hands, floor=FLOOR)
        return Valuation.of(moves, self.rank, evaluator, wanted)

    def before_deal(self, rules: Rules, mine: int, theirs: int, dealer: bool) -> float:
        """The ranking's figure from the scores alone."""
        board = board_for(self.rank, rules, self.opponent.kind)[int(dealer)]
        return float(figure_of(board[on_board(rules.target - mine, rules.target - theirs)], self.rank, rules))

    def for_opponent(self, figure: float) -> float:
        """What a position is worth to the other player."""
        return 1 - figure if self.rank == "win" else -figure


@dataclass(frozen=True, eq=False)
class Judgement:
    """An analyst's opinion of one position. It rolls out only what each answer needs.

    Hints, reviews, the graph and the charts all ask this, so they name the same best move.
    """

    analyst: Analyst
    moves: PositionMoves
    _valued: dict[ExpectedOpponent, Valuation] = field(default_factory=dict)

    def ranked_by(self, rank: str) -> "Judgement":
        """With the same roll-outs."""
        valued = {opponent: replace(each, rank=rank) for opponent, each in self._valued.items()}
        return Judgement(replace(self.analyst, rank=rank), self.moves, valued)

    def valuation(self, wanted: Array, opponent: ExpectedOpponent | None = None) -> Valuation:
        """Of at least the `wanted` moves; by default against the opponent that is expected."""
        opponent = opponent or self.analyst.opponent
        if (known := self._valued.get(opponent)) is None or np.isnan(known.worths[wanted]).any():
            analyst = replace(self.analyst, opponent=opponent)
            known = self._valued[opponent] = analyst.value(self.moves, wanted)
        return known

    @cached_property
    def contenders(self) -> Array:
        """The moves that may be the best.

        The champion's network knows only how to beat a strong player. Before the finish it does that so well
        that roll-outs add nothing to its choice.
        """
        if (self.analyst.opponent, self.analyst.rank) != (STRONG, "win"):
            return self.moves.every
        if self.moves.position.least_need > LAST_DEAL_NEED:
            return self.moves.named(self._own)
        listed = self.moves.by_move(shortlist(self.moves.cores)).mean(axis=0) >= 0.25  # of the guesses
        return listed | self.moves.named(self._own)

    @cached_property
    def best(self) -> int:
        """The champion's move, unless another is clearly better against the whole panel.

        The champion plays only to win. For any other aim it is the move that does best against both kinds of
        player, on average. Against an agent, or an ordinary player, it is simply the best response.
        """
        if self.analyst.opponent is not STRONG:
            return self._best_of(self.contenders, [self.analyst.opponent])
        if self.analyst.rank != "win":
            return self._best_of(self.leaders | self.moves.named(self._own), KINDS.values())
        better = self._clearly_better(self._own, panel())
        return self._best_of(better, panel()) if better.any() else self._own

    @cached_property
    def leaders(self) -> Array:
        """The few moves with the best figures."""
        worths = self.valuation(self.moves.every).worths
        return worths >= np.sort(worths)[-LEADERS:][0]

    def beside(self, move: int) -> Valuation:
        """Of a move and the contenders."""
        return self.valuation(self.contenders | self.moves.named(move))

    def figure(self, move: int, rank: str) -> Forecast:
        return self.beside(move).figures(rank)[move]

    def cost(self, move: int) -> Forecast | None:
        """What a move gives up beside the best, unless it is sound.

        To be unsound, it must also be clearly worse than some one move against both kinds of player.
        """
        if self._clearly_better(move, KINDS.values()).any() and self.beside(move).beats[self.best, move]:
            return self.beside(move).gain(self.best, move)
        return None

    def _best_of(self, among: Array, opponents: Collection[ExpectedOpponent]) -> int:
        """Ties go to game points, and then to the champion's move."""
        found = [self.valuation(among, opponent) for opponent in opponents]
        worths = np.mean([each.worths for each in found], axis=0)
        points = np.mean([replace(each, rank="points").worths for each in found], axis=0).round(4)
        return int(np.lexsort((~self.moves.named(self._own), -points, -worths, ~among))[0])

    def _clearly_better(self, move: int, opponents: Collection[ExpectedOpponent]) -> Array:
        """Marks the contenders that beat `move` against each of the opponents."""
        better = self.contenders & ~self.moves.named(move)
        # Each leaves fewer for the next, so those that are known go first, and then the quickest.
        for opponent in sorted(opponents, key=lambda each: (each not in self._valued, each is not ORDINARY)):
            if better.any():
                there = self.valuation(better | self.moves.named(move), opponent)
                better &= (there.beats if opponent is STRONG else there.confirms)[:, move]
        return better

    @cached_property
    def _own(self) -> int:
        """The champion's move. When it is all but sure to win it may dally, so a certain win comes first."""
        moves, (chances, own) = self.moves, self.moves.choice_of(STRONG.agent)
        pegs_out, wins = moves.certain_wins(STRONG.results)
        among = next(each for each in (pegs_out, wins, moves.every) if each.any())
        return own if among[own] else int(np.where(among, chances, -1).argmax())


def warm_up() -> None:
    """Load the roll-outs, or compile them, so that no move has to wait for that."""
    warm_up_roll_outs(STRONG.agent)
    moves = PositionMoves(read_position("AC 2C 3C 4C 5C 6C", score="110-110*"))
    valuation = Analyst(samples=1).value(moves, moves.every)
    valuation.figures("win")
    valuation.cause(0, 1)
