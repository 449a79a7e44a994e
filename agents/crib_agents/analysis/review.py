"""Going over a game, a file of games or a folder of them."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

from crib_agents.analysis.analyst import Analyst
from crib_agents.analysis.finding import find_games, take_sides
from crib_agents.analysis.game_review import GameReview, review_game
from crib_agents.analysis.opponents import expecting
from crib_agents.analysis.totals import Totals
from crib_agents.arena.tabular import Grid, Row, Tabular, flat, grid_of_rows
from crib_agents.players.specs import opened
from crib_env.agent import Agent
from crib_env.cards import spell
from crib_env.errors import CribError
from crib_env.game import Game
from crib_env.record import AnyRecord
from crib_env.rules import is_whole
from crib_env.start import check_seat
from crib_env.textfile import PathLike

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

    def _grids(self) -> list[Grid]:
        cost, unit = (".2%", "chance to win") if self.analyst.rank == "win" else (".3f", "game points")
        tallies = [asdict(tally) | {"": tally.name} for tally in (*self.totals.parts, self.totals.whole)]
        forms = {"": "", "decisions": ",", "mistakes": ",", "cost_a_decision": cost, "cost_a_game": cost}
        notes = f"Costs are in {unit}.", *self.skipped
        totals = grid_of_rows("Totals", tallies, forms, *notes)
        worst = sorted((row for row in self.rows() if row["mistake"]), key=lambda row: -row["cost"])
        forms = dict.fromkeys(("game", "deal", "hand", "pile", "played", "best", "mistake"), "")
        mistakes = grid_of_rows("The costliest mistakes", worst[:MOST_SHOWN], forms | {"cost": cost})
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
