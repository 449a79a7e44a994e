"""How long `champion+search` takes over a move: in this process, and through `crib bot`."""

import shlex
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from statistics import mean

from benchmarks.figure import Figure
from crib_agents import load
from crib_env import Agent, Game

SPEC, GAMES = "champion+search", 40


def measure() -> Iterator[Figure]:
    bot = "cmd:" + shlex.join([sys.executable, "-m", "crib_agents", "bot", SPEC])
    for where, spec in (("", SPEC), (" through crib bot", bot)):
        with closing(load(spec, timeout=600)) as agent:
            move_times(agent, seed=0)  # starts up
            times = [1000 * seconds for seed in range(1, GAMES + 1) for seconds in move_times(agent, seed)]
        yield Figure(f"a move{where}, on average", mean(times), "ms", at_most=2)
        yield Figure(f"the slowest of {len(times):,}", max(times), "ms", at_most=50)


def move_times(agent: Agent, seed: int) -> list[float]:
    """The seconds for each move of one game against itself, asked singly. Forced cards are not counted."""
    game, times = Game(seed=seed), []
    while game.winner is None:
        if (seat := game.to_act) is None:
            game.deal()
            continue
        view = game.view(seat)
        move = view.legal[:1]
        if len({card[0] for card in view.legal}) > 1:
            start = time.perf_counter()
            move = view.ask(agent)
            times.append(time.perf_counter() - start)
        game.move(seat, move)
    return times
