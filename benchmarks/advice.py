"""What the advised card costs, what `+search` gains, and how long hints and reviews take beside a release."""

import io
import json
import os
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.figure import Figure, SkippedError
from benchmarks.played_out import SEED, Rng, close_card, close_discard, decisions, elsewhere
from crib_agents import load
from crib_agents.analysis.analyst import Analyst, Judgement
from crib_agents.analysis.moves import PositionMoves
from crib_agents.analysis.position import Position
from crib_agents.players.searching import SearchAgent
from crib_agents.rollouts import RolloutEvaluator
from crib_env import Agent, Game, GameRecord, Games, SeatView
from crib_env.agent import one_hot
from crib_env.jit import Array
from crib_env.statistics.board import measured_results

ROOT, RELEASE = Path(__file__).parents[1], "01cd41d"  # the last with a hand-written search
OPPONENTS = ("heuristic", "champion-1", "champion-2")
UNEXPECTED = ("greedy", "champion-1", "champion-2")  # none is on the panel
FINISHES, SEARCH_GAMES, HINTS, REVIEWS = 200, 100, 8, 12
Z = 1.96

# It runs on either version, and prints the processor seconds of each job after one to warm up.
_TIMER = """
import json, sys, time
from crib_agents import advise, review
from crib_env import SeatView

def seconds(job):
    start = time.process_time()
    review(job) if isinstance(job, str) else advise(SeatView.build(**job))
    return time.process_time() - start

kinds = json.load(sys.stdin).items()
print(json.dumps({kind: [*map(seconds, [jobs[-1], *jobs])][1:] for kind, jobs in kinds}))
"""


def measure() -> Iterator[Figure]:
    for name in OPPONENTS:
        advised, own = 100 * costs(load(name), FINISHES, np.random.default_rng(SEED))
        yield Figure(
            f"the advised card's cost, against {name}",
            advised.mean(),
            "points",
            at_most=1,
            reference=own.mean(),
            against="the champion's",
        )
        yield Figure("  their difference, to within", Z * (advised - own).std() / FINISHES**0.5, "points")
    for name, gains in search_gains(SEARCH_GAMES, np.random.default_rng(SEED)):
        yield Figure(f"+search gains, against {name}", 100 * gains.mean(), "points a game", at_least=0)
        yield Figure("  to within", 100 * Z * gains.std() / len(gains) ** 0.5, "points")
    yield from timings()


def _truth(opponent: Agent, samples: int) -> RolloutEvaluator:
    """Roll-outs that know the real opponent, on other hands than those that chose the move."""
    results = measured_results("strong" if opponent.name.startswith("champion") else "ordinary")
    return RolloutEvaluator(load("champion"), opponent, results, samples, seed=SEED)


def costs(opponent: Agent, n: int, rng: Rng) -> Array:
    """At close finishes: what the advised card gives up against `opponent`, and what the champion's does."""
    champion = load("champion")
    views = np.concatenate([each.view for each in islice(decisions(champion, opponent, close_card, rng), n)])
    values, found = _truth(opponent, 512).roll_out(views).values().values, []
    for view, row in zip(views, values, strict=True):
        moves = PositionMoves(Position.of(SeatView.from_core(view)))
        cards = Judgement(Analyst(), moves).best, moves.choice_of(champion)[1]
        found.append(np.nanmax(row) - row[moves.actions[0, cards]])
    return np.transpose(found)


def search_gains(n: int, rng: Rng) -> Iterator[tuple[str, Array]]:
    """For each game of `+search`: the sum of what its moves gain over the policy's, against the opponent.

    By the performance difference lemma, the mean of that is the gain in win rate.
    """
    agent = load("champion+search")
    assert isinstance(agent, SearchAgent)
    for opponent in map(load, UNEXPECTED):
        games, gains = Games(n, seed=int(rng.integers(2**62))), np.zeros(n)
        while (games.to_act >= 0).any():
            actions = np.where(games.to_act == 0, games.ask(agent.inner), games.ask(opponent))
            mine = np.flatnonzero(games.to_act == 0)
            views, own = games.views()[mine], actions[mine]
            actions[mine] = made = agent.act(views, np.zeros(len(views)))
            if len(rows := np.flatnonzero(made != own)):
                found = _truth(opponent, 512).roll_out(views[rows], (one_hot(own) + one_hot(made))[rows] > 0)
                gains[mine[rows]] += found.gains(own[rows]).values[np.arange(len(rows)), made[rows]]
            games.step(actions)
        yield opponent.name, gains


def timings() -> Iterator[Figure]:
    """Every hint is compared with the release's at the finish, since only there did that roll out."""
    champion, rng = load("champion"), np.random.default_rng(SEED)
    names = "hand", "dealer", "my_score", "opp_score", "discards", "starter", "played"
    settings = {"a card at the finish": close_card, "a discard there": close_discard, "elsewhere": elsewhere}
    jobs: dict[str, list[object]] = {}
    for kind, setting in settings.items():
        views = (SeatView.from_core(each.view[0]) for each in decisions(champion, champion, setting, rng))
        jobs[kind] = [{name: getattr(view, name) for name in names} for view in islice(views, HINTS)]
    with TemporaryDirectory() as folder, _release() as release:
        files = [Path(folder, f"{n}.jsonl") for n in range(REVIEWS)]
        for n, file in enumerate(files):
            file.write_text(GameRecord.of(_game(SEED + n)).to_line())
        jobs["review"] = [*map(str, files)]
        first, old, second = (_timed(root, jobs) for root in (ROOT, release, ROOT))
    hint, review = median(old["a card at the finish"] + old["a discard there"]), median(old["review"])
    for kind in settings:
        new = median(first[kind] + second[kind])
        yield Figure(f"a hint: {kind}", new, "s", at_most=0.25, reference=hint, against=RELEASE)
    new = median(first["review"] + second["review"])
    yield Figure("a review of greedy's game", new, "s", at_most=0.5, reference=review, against=RELEASE)


@contextmanager
def _release() -> Iterator[Path]:
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True, check=False)
    if archive.returncode:
        raise SkippedError(f"the timings need a clone that has the commit {RELEASE}.")
    with TemporaryDirectory() as folder, tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
        yield Path(folder)


def _timed(root: Path, jobs: dict[str, list[object]]) -> dict[str, list[float]]:
    env = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (root, root / "agents")))}
    command = [sys.executable, "-c", _TIMER]
    return dict(
        json.loads(subprocess.check_output(command, input=json.dumps(jobs), text=True, cwd=root, env=env))
    )


def _game(seed: int) -> Game:
    """A weak player's game, which has many mistakes to check."""
    game, agents = Game(seed=seed), (load("greedy"), load("champion-2"))
    while game.phase != "over":
        if (seat := game.to_act) is None:
            game.deal()
        else:
            game.move(seat, game.ask(agents[seat], seat))
    return game
