"""Draw the strength of some runs' checkpoints against the processor time that they took.

python scripts/plot_strength.py docs/images/strength.png runs/quick runs/ppo runs/plain --games 3000
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

import crib_agents
from crib_agents.arena.page import COLOURS, INK, styled
from crib_agents.training.folder import TrainingFolder, read_seconds

OPPONENT, SEED, POINTS = "champion-1", 2028, 4


def curve(folder: TrainingFolder, games: int) -> list[tuple[float, float, float, float]]:
    """(minutes, low, percent won, high) for checkpoints about evenly spread on a logarithmic axis."""
    stages, seconds, points = list(folder.stages().items()), read_seconds(folder), []
    for place in sorted({round(x) for x in np.geomspace(1, len(stages), POINTS)}):
        steps, file = stages[place - 1]
        wins = crib_agents.evaluate(file, OPPONENT, games=games, seed=SEED).estimate("adjusted_win_rate")
        points.append((seconds[steps] / 60, 100 * wins.low, 100 * wins.value, 100 * wins.high))
        print(folder.path.name, *(f"{x:.1f}" for x in points[-1]), flush=True)
    return points


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("runs", type=Path, nargs="+")
    parser.add_argument("--games", type=int, default=6000)
    args = parser.parse_args()
    with styled():
        figure = Figure((6.4, 3.4), layout="constrained")
        axes = figure.subplots()
        for run, colour in zip(args.runs, COLOURS, strict=False):
            minutes, low, wins, high = zip(*curve(TrainingFolder(run), args.games), strict=True)
            axes.plot(minutes, wins, marker="o", ms=3, color=colour, label=run.name)
            axes.fill_between(minutes, low, high, color=colour, alpha=0.15, linewidth=0)
        axes.axhline(50, color=INK, linewidth=0.8)
        axes.set(xscale="log", xlabel="processor minutes of training", ylabel=f"% won against {OPPONENT}")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
        axes.grid()
        axes.legend(loc="lower right")
        figure.savefig(args.out, dpi=130)


if __name__ == "__main__":
    main()
