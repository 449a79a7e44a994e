"""Going over a game, a file of games or a folder of them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from crib_agents.analysis.analyst import Analyst, expecting
from crib_agents.analysis.finding import find_games, take_sides
from crib_agents.analysis.game_review import Choice, GameReview, review_game
from crib_agents.arena.tables import Row, Table, Tabular, flat
from crib_agents.players.specs import opened
from crib_env.agent import Agent
from crib_env.cards import spell
from crib_env.errors import CribError
from crib_env.files import PathLike
from crib_env.game import Game
from crib_env.record import AnyRecord
from crib_env.rules import check_seat, is_whole

# JOINED
# What several reviewed games have in common: where the cost lies, its trend, and the mistakes that recur.
SPANS = 5  # at most, in the trend
FEWEST = 5  # games from which to call a trend
SIGNIFICANT = 0.05
MOST_RECURRING = 5


@dataclass(frozen=True)
class Tally:
    """The mistakes and the cost of one group of decisions, such as the discards as dealer."""

    name: str
    decisions: int
    mistakes: int
    cost_a_decision: float
    cost_a_game: float

    @classmethod
    def of(cls, name: str, choices: Iterable[Choice], games: int) -> "Tally":
        chosen = list(choices)
        cost, mistakes = sum(choice.cost for choice in chosen), sum(bool(choice.mistake) for choice in chosen)
        return cls(name, len(chosen), mistakes, cost / max(len(chosen), 1), cost / max(games, 1))


class Recurring(NamedTuple):
    """A kind of mistake that was made more than once, and its costliest case."""

    tally: Tally
    game: GameReview
    worst: Choice


@dataclass(frozen=True)
class Totals:
    """Totals over the games in which the player made a decision."""

    games: int
    won: int
    lost: int
    whole: Tally
    parts: tuple[Tally, ...]  # discards and pegging, each as dealer and as pone
    trend: tuple[Tally, ...]  # runs of games, the oldest first
    direction: Literal["falling", "rising", "unclear"]  # of the cost a decision
    recurring: tuple[Recurring, ...]  # the costliest first

    @classmethod
    def of(cls, reviews: Sequence[GameReview]) -> "Totals":
        games = [game for game in reviews if game.choices]
        n, choices = len(games), [choice for game in games for choice in game.choices]
        parts = [
            Tally.of(
                f"{name} as {role}", (c for c in choices if (c.kind, c.position.dealer) == (kind, dealer)), n
            )
            for kind, name in (("discard", "Discards"), ("play", "Pegging"))
            for dealer, role in ((True, "dealer"), (False, "pone"))
        ]
        won = sum(game.result.winner == game.seat for game in games)
        lost = sum(game.result.winner == 1 - game.seat for game in games)
        whole = Tally.of("All", choices, n)
        return cls(n, won, lost, whole, tuple(parts), _trend(games), _direction(games), _recurring(games))

    def to_json(self) -> dict[str, Any]:
        return {
            **{name: getattr(self, name) for name in ("games", "won", "lost", "direction")},
            "whole": asdict(self.whole),
            "parts": [asdict(part) for part in self.parts],
            "trend": [asdict(span) for span in self.trend],
            "recurring": [
                {
                    **asdict(tally),
                    "file": game.file and str(game.file),
                    "game": game.number,
                    "worst": worst.to_json(),
                }
                for tally, game, worst in self.recurring
            ],
        }


def _trend(games: list[GameReview]) -> tuple[Tally, ...]:
    spans = [span.tolist() for span in np.array_split(np.arange(len(games)), SPANS) if len(span)]
    return tuple(
        Tally.of(
            f"Games {span[0] + 1} to {span[-1] + 1}" if len(span) > 1 else f"Game {span[0] + 1}",
            (choice for n in span for choice in games[n].choices),
            len(span),
        )
        for span in spans
    )


def _direction(games: list[GameReview]) -> Literal["falling", "rising", "unclear"]:
    """Test the trend by Kendall's rank correlation, so that a single blunder cannot decide it."""
    from scipy.stats import kendalltau  # slow to import

    costs = [game.means["cost_a_decision"] for game in games]
    if len(costs) < FEWEST or not (test := kendalltau(range(len(costs)), costs)).pvalue < SIGNIFICANT:
        return "unclear"
    return "rising" if test.statistic > 0 else "falling"


def _recurring(games: list[GameReview]) -> tuple[Recurring, ...]:
    cases = defaultdict(list)
    for game in games:
        for choice in game.mistakes:
            cases[str(choice.mistake)].append((game, choice))
    recurring = [
        Recurring(
            Tally.of(name, (choice for _, choice in found), len(games)),
            *max(found, key=lambda case: case[1].cost),
        )
        for name, found in cases.items()
        if len(found) > 1
    ]
    return tuple(sorted(recurring, key=lambda kind: -kind.tally.cost_a_game)[:MOST_RECURRING])


MOST_SHOWN = 10  # mistakes, in a notebook


@dataclass(frozen=True, repr=False)
class Review(Tabular):
    games: tuple[GameReview, ...]  # the oldest first
    analyst: Analyst
    skipped: tuple[str, ...] = ()  # what was left out of each damaged file of a folder, and why

    @property
    def player(self) -> str | None:
        """Whose decisions they are, if every game gives the same name."""
        names = {game.player for game in self.games}
        return names.pop() if len(names) == 1 else None

    @property
    def seat(self) -> int | None:
        """The player's seat, if it is the same in every game."""
        seats = {game.seat for game in self.games}
        return seats.pop() if len(seats) == 1 else None

    @cached_property
    def totals(self) -> Totals:
        return Totals.of(self.games)

    def __repr__(self) -> str:
        whole, n = self.totals.whole, len(self.games)
        return (
            f"<Review of {n} game{'s' * (n != 1)}: {whole.mistakes} of {whole.decisions} decisions were "
            f"mistakes, cost {whole.cost_a_decision:.4f} a decision and {whole.cost_a_game:.3f} a game>"
        )

    def rows(self) -> list[Row]:
        """A row for each decision, with the keys of its JSON: game by game, and the costliest first."""
        rows = []
        for game in self.games:
            for choice in game.choices:
                entry = {"file": game.file and str(game.file), "game": game.number, **choice.to_json()}
                entry["my_score"], entry["opp_score"] = entry.pop("scores")
                cards = {key: spell(entry[key]) for key in ("hand", "pile", "played", "agent", "best")}
                rows.append(flat(entry | cards))
        return rows

    def _tables(self) -> list[Table]:
        cost, unit = (".2%", "chance to win") if self.analyst.rank == "win" else (".3f", "game points")
        tallies = [asdict(tally) | {"": tally.name} for tally in (*self.totals.parts, self.totals.whole)]
        forms = {"": "", "decisions": ",", "mistakes": ",", "cost_a_decision": cost, "cost_a_game": cost}
        notes = f"Costs are in {unit}.", *self.skipped
        totals = Table.of_rows("Totals", tallies, forms, *notes)
        worst = sorted((row for row in self.rows() if row["mistake"]), key=lambda row: -row["cost"])
        forms = dict.fromkeys(("game", "deal", "hand", "pile", "played", "best", "mistake"), "")
        mistakes = Table.of_rows("The costliest mistakes", worst[:MOST_SHOWN], forms | {"cost": cost})
        return [totals, mistakes] if worst else [totals]

    def to_json(self) -> dict[str, Any]:
        games = [game.to_json() for game in self.games]
        return {
            "player": self.player,
            "seat": self.seat,
            **self.analyst.to_json(),
            "games": games,
            "totals": self.totals.to_json(),
            "skipped": self.skipped,
        }


def review(
    games: PathLike | Game | AnyRecord | Iterable[Game | AnyRecord],
    agent: str | Agent = "champion",
    *,
    player: str | None = None,
    seat: int | None = None,
    game: int | None = None,
    against: str | Agent = "strong",
    rank: str = "win",
    samples: int | None = None,
    trust_pickle: bool = False,
    on_game: Callable[[GameReview], object] | None = None,
) -> Review:
    """What each decision of one player cost, beside the move of `agent`, with totals over the games.

    `games` is a file of records, a folder of such files, or games or records themselves. `game` picks one of
    a file, counting from 1. Costs are in chance to win, or with `rank="points"` in game points, `against` a
    "strong" or an "ordinary" opponent, or any agent. A move costs nothing unless another is clearly better
    against both kinds. `samples` sets the number of hands that moves are rolled out on. `on_game` is called
    with each game's review as soon as it is made.

    `player` follows a name from seat to seat, and `seat` takes whoever sat there, with a warning if that
    mixes players. By default it is the player in seat 0; if the games have several, one of them is followed.
    """
    if seat is not None:
        check_seat(seat, "The seat")
    if player is not None and seat is not None:
        raise CribError("A player is followed from seat to seat. Give either the player or the seat.")
    if game is not None and not is_whole(game, 1, 10**12):
        raise CribError(f"game must be a whole number from 1 up, not {game!r:.40}.")
    found, skipped = find_games(games, game)
    sides = take_sides(found, player, seat)
    with (
        expecting(against, trust_pickle=trust_pickle) as opponent,
        opened(agent, trust_pickle=trust_pickle) as adviser,
    ):
        analyst, reviews = Analyst.of_games(opponent, rank, samples), []
        for (record, file, number), side in sides:
            reviews.append(replace(review_game(record, side, adviser, analyst), file=file, number=number))
            if on_game:
                on_game(reviews[-1])
    return Review(tuple(reviews), analyst, tuple(skipped))
