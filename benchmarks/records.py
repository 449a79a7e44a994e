"""How long `crib replay --json` takes over a game, and whether `crib review` minds the games before one."""

import random
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.figure import Figure, compared, in_turns, rate
from benchmarks.releases import CHECKOUT, FIRST, first_release, running
from benchmarks.workloads import crib
from crib_env import Game, GameRecord, write_records

GAMES = 200


def measure() -> Iterator[Figure]:
    with TemporaryDirectory() as folder:
        path, copies = Path(folder, "games.jsonl"), Path(folder, "copies.jsonl")
        write_records(copies, [_random_game(0)] * GAMES)
        last, first = in_turns(*(partial(_review_time, copies, number) for number in (GAMES, 1)))
        yield compared(f"crib review --game {GAMES}", last, "ms", first, "--game 1", at_most=1.5)

        write_records(path, map(_random_game, range(GAMES)))
        with (
            running(first_release(), "replay", str(path)) as old,
            running(CHECKOUT, "replay", str(path)) as new,
        ):
            now, before = in_turns(new, old)
        yield compared("crib replay --json", now, "games/s", before, FIRST, at_least=10)


def _review_time(path: Path, number: int) -> float:
    def work() -> int:
        crib("review", str(path), "--game", str(number), "--json")
        return 1

    return 1000 / rate(work, 0.2, time.process_time)


def _random_game(seed: int) -> GameRecord:
    game, rng = Game(seed=seed), random.Random(seed)
    while game.winner is None:
        if (seat := game.to_act) is None:
            game.deal()
        else:
            game.move(seat, rng.choice(game.legal_moves(seat)))
    return GameRecord.of(game)
