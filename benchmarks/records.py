"""How long it takes to read a game's record, check it and work out its result."""

import random
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.figure import Figure, rates
from crib_env import Game, GameRecord, write_records
from crib_env.record import read_games, read_results

GAMES = 50
MOST_SHARE = 0.1


def measure() -> Iterator[Figure]:
    with TemporaryDirectory() as folder:
        path = Path(folder, "games.jsonl")
        write_records(path, map(_random_game, range(GAMES)))
        quick, full = rates(lambda: len(list(read_results(path))), lambda: len(list(read_games(path))))
    yield Figure(
        "crib replay --json",
        1000 / quick,
        "ms a game",
        at_most=MOST_SHARE,
        reference=1000 / full,
        against="replaying through Game",
    )


def _random_game(seed: int) -> GameRecord:
    game, rng = Game(seed=seed), random.Random(seed)
    while game.winner is None:
        if (seat := game.to_act) is None:
            game.deal()
        else:
            game.move(seat, rng.choice(game.legal_moves(seat)))
    return GameRecord.of(game)
