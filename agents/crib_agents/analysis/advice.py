"""Every move in a position, with its points, its chance to win and its game points."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from crib_agents.analysis.analyst import KINDS, SETTLED, Analyst, Judgement, expecting
from crib_agents.analysis.moves import Figures, PositionMoves, net_mean
from crib_agents.analysis.position import Position, read_position
from crib_agents.analysis.valuation import DIGITS, RANKINGS, Forecast, Interval, Valuation
from crib_agents.arena.tables import Row, Table, Tabular, flat
from crib_agents.players.specs import opened
from crib_agents.rollouts.playouts import Cause, counts_out, mean, pegs_out
from crib_env.agent import Agent, rules_for
from crib_env.cards import Cards, CardsLike, spell
from crib_env.errors import CribError
from crib_env.jit import Array
from crib_env.rules import RulesLike
from crib_env.seat import SeatView


@dataclass(frozen=True, repr=False)
class Option:
    """One move. Cards are named as the position names them, and chances are fractions.

    Each `_ci` is a 95% interval, which has no width if the figure is certain.
    """

    cards: Cards
    kept: Cards
    figures: Figures  # the keys of a discard or of a play, as `crib advise --json` prints them
    net_mean: float  # hand plus my crib or less theirs; or points pegged less the reply
    win_chance: float
    win_chance_ci: Interval
    game_points: float  # expected: those won less those lost
    game_points_ci: Interval
    skunk_chance: float
    skunk_chance_ci: Interval
    skunked_chance: float
    skunked_chance_ci: Interval
    equal: bool  # whether it is the best move, or too close to tell from it
    agent_choice: bool
    probability: float  # that the agent makes it

    def __repr__(self) -> str:
        return (
            f"<Option {spell(self.cards)}: win {self.win_chance:.1%}, game points {self.game_points:+z.2f}>"
        )

    def figure(self, rank: str) -> Forecast:
        """The figure that a ranking goes by."""
        return Forecast(getattr(self, RANKINGS[rank]), getattr(self, f"{RANKINGS[rank]}_ci"))

    def to_json(self) -> dict[str, Any]:
        move = {"discard": list(self.cards)} if len(self.cards) == 2 else {"card": self.cards[0]}
        rest = {name: value for name, value in vars(self).items() if name not in ("cards", "kept", "figures")}
        return move | self.figures | rest


class Dissent(NamedTuple):
    """A move that is clearly better than the best against one kind of opponent, in the ranking's units."""

    against: str
    option: Option
    gain: float  # over the best move, against that kind
    cost: float  # against the other kind
    gain_ci: Interval
    cost_ci: Interval


class Contrast(NamedTuple):
    """Why the best move is better than the `rival`: of those that it clearly beats, the richest in points."""

    best: Option
    rival: Option
    cause: Cause
    effect: float  # how much of the gap between their worths it accounts for
    means: dict[str, tuple[float, float]]  # over the play-outs of each: the chances of going out, and points


@dataclass(frozen=True, repr=False)
class Advice(Tabular):
    position: Position
    analyst: Analyst
    samples: int  # on how many hands each move was rolled out
    options: tuple[Option, ...]  # the best first
    dissent: Dissent | None
    contrast: Contrast | None

    @property
    def against(self) -> str:
        return self.analyst.opponent.name

    @property
    def rank(self) -> str:
        return self.analyst.rank

    @property
    def view(self) -> SeatView:
        """The position as a whole view, in which any card that was not given is a guess."""
        return self.position.guesses[0].view

    @property
    def best(self) -> Option:
        return self.options[0]

    @property
    def distinct(self) -> list[Option]:
        """Each move once, where cards without suits give several the same name."""
        first: dict[Cards, Option] = {}
        return [option for option in self.options if first.setdefault(option.cards, option) is option]

    @property
    def equals(self) -> list[Option]:
        return [option for option in self.distinct if option.equal]

    @property
    def chosen(self) -> Option:
        """The agent's move."""
        return next(option for option in self.options if option.agent_choice)

    @property
    def richest(self) -> Option:
        """The move with the highest mean in points."""
        return max(self.options, key=lambda option: round(option.net_mean, DIGITS))

    @property
    def skunks_matter(self) -> bool:
        """Whether the rules pay for a skunk, and there is a chance of one."""
        win, _, most = self.position.rules.game_points
        return most > win and any(o.skunk_chance + o.skunked_chance >= SETTLED for o in self.options)

    def __repr__(self) -> str:
        verb = "throw" if self.position.discarding else "play"
        return (
            f"<Advice: {verb} {spell(self.best.cards)}, win {self.best.win_chance:.1%}, "
            f"of {len(self.distinct)} moves by {self.rank}, against the {self.against} opponent>"
        )

    def rows(self) -> list[Row]:
        """A row for each move, the best first, with the keys of its JSON."""
        move = "discard" if self.position.discarding else "card"
        return [flat(option.to_json() | {move: spell(option.cards)}) for option in self.distinct]

    def _tables(self) -> list[Table]:
        position = self.position
        if position.discarding:
            forms = {"discard": "", "hand_mean": ".2f", "crib_mean": ".2f"}
        else:
            forms = {"card": "", "points": ".2g", "reply_mean": ".2f"}
        forms |= {"net_mean": "z.2f", "win_chance": ".1%", "game_points": "+z.2f"}
        forms.setdefault(RANKINGS[self.rank], ".1%")
        title = (
            f"{spell(position.hand)} as {'dealer' if position.dealer else 'pone'}, "
            f"with {position.my_score} against {position.opp_score}"
        )
        note = (
            f"Ranked by {RANKINGS[self.rank].replace('_', ' ')}, against the {self.against} opponent. "
            f"The agent chooses {spell(self.chosen.cards)}."
        )
        return [Table.of_rows(title, self.rows(), forms, note)]

    def to_json(self) -> dict[str, Any]:
        dissent = self.dissent and self.dissent._asdict() | {"option": self.dissent.option.to_json()}
        return {
            "rules": self.position.rules.to_json(),
            "suits_ignored": self.position.suits_missing,
            **self.analyst.to_json(),
            "samples": self.samples,
            "options": [option.to_json() for option in self.options],
            "dissent": dissent,
        }


def advise(
    position: CardsLike | SeatView | Position,
    agent: str | Agent = "champion",
    *,
    dealer: bool | None = None,
    score: str | tuple[int, int] | None = None,
    played: str | None = None,
    starter: str | None = None,
    discards: CardsLike | None = None,
    rules: RulesLike | None = None,
    against: str | Agent = "strong",
    rank: str | None = None,
    samples: int | None = None,
    trust_pickle: bool = False,
) -> Advice:
    """Every move of a position, the best first, with the move of `agent` marked.

    `position` is a `SeatView`, or cards with the keywords from `dealer` to `rules`, as `crib advise` takes
    them. By default the best move is one that is sound against any player, and the figures are against a
    "strong" one. With `against` as "ordinary" or any agent, it is the best response to that opponent. `rank`
    is "win", "points", "skunk" or "skunked"; by default it is "win", or "points" where no move changes the
    chance to win. `samples` sets the number of hands that each move is rolled out on.
    """
    setting = dict(dealer=dealer, score=score, played=played, starter=starter, discards=discards, rules=rules)
    setting = {key: value for key, value in setting.items() if value is not None}
    with (
        expecting(against, trust_pickle=trust_pickle) as opponent,
        opened(agent, trust_pickle=trust_pickle) as adviser,
    ):
        position = _as_position(position, setting, [adviser, opponent.given])
        return advice_for(position, adviser, Analyst(opponent, rank or "win", samples), keep_rank=bool(rank))


def advice_for(position: Position, agent: Agent, analyst: Analyst, *, keep_rank: bool = False) -> Advice:
    """Unless `keep_rank`, game points rank the moves where none changes the chance to win."""
    judgement = Judgement(analyst, moves := PositionMoves(position))
    if analyst.rank == "win" and not keep_rank and _only_points_differ(judgement):
        judgement = judgement.ranked_by("points")
    here, best = judgement.valuation(moves.every), judgement.best
    options = _options(here, best, agent)

    def place(i: int) -> tuple[float, ...]:
        option = options[i]
        points, mean = round(option.game_points, 4), round(option.net_mean, DIGITS)
        return not moves.named(best)[i], -here.worths[i], -points, -mean, not option.agent_choice

    ordered = tuple(options[i] for i in sorted(range(len(options)), key=place))
    dissent = None if analyst.opponent.given else _dissent(judgement, options)
    return Advice(position, judgement.analyst, here.samples, ordered, dissent, _contrast(here, options, best))


def _as_position(
    given: CardsLike | SeatView | Position, setting: dict[str, Any], agents: list[Agent | None]
) -> Position:
    if not isinstance(given, SeatView | Position):
        return read_position(given, rules=rules_for(agents, setting.pop("rules", None)), **setting)
    if setting:
        raise CribError(f"A {type(given).__name__} is a whole position. Leave out {', '.join(setting)}.")
    return Position.of(given) if isinstance(given, SeatView) else given


def _only_points_differ(judgement: Judgement) -> bool:
    wins = judgement.valuation(judgement.moves.every)
    return bool(np.ptp(wins.worths) < SETTLED <= np.ptp(replace(wins, rank="points").worths))


def _options(valuation: Valuation, best: int, agent: Agent) -> list[Option]:
    moves = valuation.moves
    probabilities, choice = moves.choice_of(agent)
    estimates: list[dict[str, Any]] = [{} for _ in moves.cards]
    for rank, name in RANKINGS.items():
        for fields, (value, ci) in zip(estimates, valuation.figures(rank), strict=True):
            fields |= {name: value, f"{name}_ci": ci}
    return [
        Option(
            moves.cards[i],
            moves.kept[i],
            figures,
            net_mean(figures, moves.position.dealer),
            **estimates[i],
            equal=not (valuation.beats[best, i] or valuation.beats[i, best]),
            agent_choice=i == choice,
            probability=float(probabilities[i]),
        )
        for i, figures in enumerate(valuation.points())
    ]


def _dissent(judgement: Judgement, options: list[Option]) -> Dissent | None:
    """It looks first at the kind that is expected, since the figures shown may put a move above the best."""
    best = judgement.best
    kinds = sorted(KINDS.values(), key=lambda kind: kind is not judgement.analyst.opponent)
    likeliest = judgement.leaders | judgement.moves.named(best)  # each discard costs a roll-out
    for kind, other in kinds, kinds[::-1]:
        there = judgement.valuation(likeliest, kind)
        if (better := likeliest & there.beats[:, best]).any():
            move = int(np.where(better, there.worths, -1).argmax())
            gain, cost = there.gain(move, best), judgement.valuation(likeliest, other).gain(best, move)
            return Dissent(kind.name, options[move], gain.value, cost.value, gain.ci, cost.ci)
    return None


def _contrast(valuation: Valuation, options: list[Option], best: int) -> Contrast | None:
    if not len(worse := np.flatnonzero(valuation.beats[best])):
        return None
    rival = int(max(worse, key=lambda move: round(options[move].net_mean, DIGITS)))

    def means(endings: Array) -> list[float]:
        columns = *pegs_out(endings), *counts_out(endings), endings["pegging"], endings["their_pegging"]
        return [mean(endings, column) for column in columns]

    names = [
        f"{whose}{way}" for way in ("pegging out", "counting out", "pegging") for whose in ("", "their ")
    ]
    pairs = zip(means(valuation.endings[best]), means(valuation.endings[rival]), strict=True)
    cause, effect = valuation.cause(best, rival)
    return Contrast(options[best], options[rival], cause, effect, dict(zip(names, pairs, strict=True)))
